//! Whether a command runs tests, and which tracked scripts it reaches.
//!
//! Any program that we do not know may be a wrapper. So a command's words are read from left to right until one names
//! a test runner, or a program that is known not to run its arguments.

use std::collections::BTreeSet;
use std::ops::Range;

use super::line::{SHELLS, file_name};
use super::parser::{Command, Construct, parse};
use super::programs::{Call, Languages};
use super::state::ShellState;
use super::{make, staged, streams, unparsed};
use crate::model::files::Files;
use crate::model::layout::{files_under, is_file, resolve};
use crate::model::names::Names;
use crate::model::path::RepoPath;

/// Past this many scripts, tasks and functions inside each other, or this many commands, every script counts as reached.
const MAX_DEPTH: usize = 40;
const MAX_COMMANDS: usize = 50_000;

/// The shell's own commands. Later in a line, these words are more likely the names of services or tasks.
const BUILTINS: Names = Names("test [ [[ echo printf export local declare readonly unset set read type exit return");
/// Options whose value a runner or a linter loads.
const LOADING_OPTIONS: Names =
    Names("-r --require --import --loader -c --config --config-file -p --rcfile --bootstrap");
const CHECKING_WORDS: Names = Names("test check verif valid lint bench smoke grade setup");
const DATA_EXTENSIONS: Names = Names("yml yaml json toml ini cfg xml csv txt md");
/// Stands for the command's input, as in `find -exec`.
const INPUT: &str = "{}";

#[derive(Debug, Default)]
pub struct Scripts {
    /// Files that decide what the check does. Some may not exist, but would be used if they did.
    pub files: BTreeSet<RepoPath>,
    /// The text of each script of a manifest, such as `package.json`, that runs.
    pub package_scripts: Vec<String>,
    /// Paths that the commands' other words could mean.
    pub arguments: BTreeSet<RepoPath>,
    /// The words of each command that is reached.
    pub commands: Vec<Vec<String>>,
    pub runs_tests: bool,
    /// Where it starts a test runner, or a task called `test`.
    pub test_directories: BTreeSet<RepoPath>,
    pub reads_staged_files: bool,
    /// The arguments of the first test runner that it starts by name.
    pub runner_arguments: Option<Vec<String>>,
    /// Some other program runs before that one.
    pub has_earlier_steps: bool,
}

pub fn of(command: &str, cwd: &RepoPath, files: &dyn Files, languages: &Languages) -> Scripts {
    let mut follower =
        Follower { files, languages, found: Scripts::default(), seen: BTreeSet::new(), depth: 0, commands: 0 };
    follower.script(command, ShellState { cwd: cwd.clone(), home: cwd.clone(), ..ShellState::default() });
    if follower.commands > MAX_COMMANDS {
        let mut scripts = files_under(files, &RepoPath::default());
        scripts.retain(|path| follower.looks_like_a_script(path) && !is_product(files, languages, path));
        follower.found.files.extend(scripts);
    }
    follower.found
}

/// A program that a check runs because it is the thing being built.
pub fn is_product(files: &dyn Files, languages: &Languages, path: &RepoPath) -> bool {
    let is_among_source = path.parents().any(|directory| Names("src lib app bin cmd").has(directory.name()));
    (is_among_source || (languages.is_in_a_package)(files, path)) && !is_named_for_checking(path)
}

fn is_named_for_checking(path: &RepoPath) -> bool {
    let text = path.to_text().to_lowercase();
    CHECKING_WORDS.iter().any(|word| text.contains(word)) || text.split(['/', '.', '-', '_']).any(|word| word == "ci")
}

/// Who would run the next word of a command.
#[derive(Clone, Copy, PartialEq)]
enum Starter {
    /// It is the first word.
    System,
    Shell,
    /// `source`, which shares the shell's variables and functions.
    SameShell,
    Launcher,
    Unknown,
}

struct Follower<'a> {
    files: &'a dyn Files,
    languages: &'a Languages,
    found: Scripts,
    /// Scripts, functions and commands that have been read, each with the state that it was read in.
    seen: BTreeSet<String>,
    depth: usize,
    commands: usize,
}

impl Follower<'_> {
    fn script(&mut self, text: &str, mut state: ShellState) {
        if self.is_new(text, &state) {
            self.run(&commands_of(text), &mut state);
        }
    }

    fn is_new(&mut self, text: &str, state: &ShellState) -> bool {
        let is_used =
            |(name, _): &(&String, _)| *name == "@" || (!name.starts_with(char::is_numeric) && text.contains(*name));
        let variables: Vec<_> = state.variables.iter().filter(is_used).map(|(_, values)| values.last()).collect();
        self.seen.insert(format!("{:?}", (text, &state.cwd, &state.home, state.is_compared, variables)))
    }

    fn run(&mut self, commands: &[Command], state: &mut ShellState) {
        self.depth += 1;
        self.commands += if self.depth > MAX_DEPTH { MAX_COMMANDS + 1 } else { 0 };
        let (start, mut last_round) = (state.clone(), 0);
        for round in 0.. {
            if round > last_round || self.commands > MAX_COMMANDS {
                break;
            }
            self.commands += commands.len();
            *state = ShellState { round, last_round, ..start.clone() };
            // Where each `cd` went, and the part of the script for which that holds.
            let mut directories = vec![(0..usize::MAX, start.cwd.clone())];
            for command in commands {
                directories.retain(|(scope, _)| scope.contains(&command.range.start));
                state.cwd = directories.last().map_or(&start.cwd, |(_, directory)| directory).clone();
                state.is_compared = start.is_compared || streams::is_compared(command, commands);
                state.input = streams::input(command, commands, state, self.files, self.languages);
                state.input.extend_from_slice(&start.input);
                self.command(command, commands, state, &mut directories);
            }
            last_round = state.last_round;
        }
        self.depth -= 1;
    }

    fn command(
        &mut self,
        command: &Command,
        all: &[Command],
        state: &mut ShellState,
        directories: &mut Vec<(Range<usize>, RepoPath)>,
    ) {
        if let Some(name) = command.function().filter(|name| !state.functions.contains_key(*name)) {
            state.functions.insert(name.into(), all.iter().filter(|it| it.function() == Some(name)).cloned().collect());
        }
        state.assign(command, self.languages);
        let words = state.expand(&command.words, self.languages);
        let listed = command.assignments.iter().filter(|_| command.is_loop_head()).flat_map(|(_, values)| values);
        self.found.runs_tests |=
            listed.into_iter().any(|word| (self.languages.is_test_side)(&word.text.as_str().into()));
        let Some((program, rest)) = words.split_first() else { return };
        self.note_arguments(&words, state);
        self.found.commands.push(words.clone());
        self.found.reads_staged_files |= !BUILTINS.has(program) && staged::reads_staged_files(&words);
        match program.as_str() {
            "cd" | "popd" if rest.is_empty() || rest == ["-"] => drop(directories.pop()),
            "cd" | "pushd" => {
                let to = rest.last().map_or("", String::as_str);
                let is_scope = |it: &Construct| {
                    matches!(it, Construct::Subshell | Construct::Substitution | Construct::Function(_))
                };
                let scope =
                    command.within.iter().rfind(|(it, _)| is_scope(it)).map_or(0..usize::MAX, |it| it.1.clone());
                let mut found = state.locate(self.files, to);
                found.retain(|path| !is_file(self.files, path));
                directories
                    .extend(state.choose(&found).or(resolve(&state.cwd, to)).map(|directory| (scope, directory)));
            }
            "eval" => self.script(&rest.join(" "), state.clone()),
            "run-parts" => self.scan(&[format!("{}/*", rest.last().map_or(".", String::as_str))], state),
            "find" => self.scan(rest.splitn(2, |word| word.starts_with("-exec")).nth(1).unwrap_or_default(), state),
            name if BUILTINS.has(name) || (name == "command" && rest.first().is_some_and(|it| it == "-v")) => {}
            name => match state.functions.get(name).cloned() {
                // A call from its own body means the program of that name, or adds nothing.
                Some(body) if command.function() != Some(name) => {
                    let mut state = state.with_arguments(rest);
                    let text: Vec<_> = body.iter().flat_map(Command::texts).collect();
                    if self.is_new(&text.join(" "), &state) {
                        self.run(&body, &mut state);
                    }
                }
                _ => {
                    self.scan(&words, state);
                    self.found.has_earlier_steps |= self.found.runner_arguments.is_none();
                }
            },
        }
    }

    fn scan(&mut self, words: &[String], state: &mut ShellState) {
        let (mut starter, mut before) = (Starter::System, "");
        for (at, word) in words.iter().enumerate() {
            let option = std::mem::replace(&mut before, word);
            let (rest, is_value) = (&words[at + 1..], takes_a_value(option) || word.starts_with('-'));
            if starter == Starter::Launcher && takes_a_value(option) && word.contains(['(', ' ']) {
                self.program(word, None, state);
            }
            let word = match word.split_once('=') {
                Some((option, value)) if option.starts_with('-') => value,
                Some((name, _)) if !name.contains([' ', '/']) && starter != Starter::Shell => continue,
                _ if word.starts_with('-') || Names("run exec").has(word) => continue,
                _ => word,
            };
            if starter == Starter::Launcher && option == "-m" {
                let modules = (self.languages.files_named)(&state.cwd, option, word).into_iter();
                self.found
                    .files
                    .extend(modules.filter(|it| !state.is_compared && !is_product(self.files, self.languages, it)));
            }
            let is_loaded = starter == Starter::Launcher && LOADING_OPTIONS.has(option);
            let was_run = !is_loaded && self.run_word(word, rest, starter, is_value, state);
            let name = file_name(word);
            let lists = |list, arguments| self.languages.lists(list, name, arguments);
            let next = &rest[..rest.len().min(1)];
            let runs_tests = lists(|it| it.test_runners, rest);
            let only_reads = !runs_tests && (lists(|it| it.linters, next) || lists(|it| it.utilities, next));
            let is_launcher = lists(|it| it.launchers, &[]);
            self.found.runs_tests |= runs_tests;
            self.found.test_directories.extend(runs_tests.then(|| state.cwd.clone()));
            let has_tasks = self.tasks(name, rest, runs_tests, state);
            if runs_tests && !is_value && !has_tasks && self.languages.task_files(name).is_none() {
                self.found.runner_arguments.get_or_insert_with(|| rest.to_vec());
            }
            starter = match starter {
                _ if (runs_tests || only_reads) && !is_value && !was_run => return,
                _ if was_run || has_tasks || only_reads => Starter::Unknown,
                Starter::System if matches!(word, "." | "source") => Starter::SameShell,
                _ if SHELLS.has(name) => Starter::Shell,
                _ if is_launcher => Starter::Launcher,
                Starter::Launcher if is_value || word == "*" => starter,
                Starter::Shell | Starter::SameShell => starter,
                _ => Starter::Unknown,
            };
        }
        self.run_word(INPUT, &[], starter, false, state);
    }

    /// Follows a word that may name a script, or be one. Returns whether it did.
    fn run_word(
        &mut self,
        word: &str,
        rest: &[String],
        starter: Starter,
        is_value: bool,
        state: &mut ShellState,
    ) -> bool {
        if word == INPUT || is_only_wildcards(word) {
            let starter = if starter == Starter::System { Starter::Unknown } else { starter };
            for word in
                state.input.iter().filter(|word| !word.contains(char::is_whitespace) || starter == Starter::Shell)
            {
                self.run_word(word, rest, starter, true, &mut ShellState { input: Vec::new(), ..state.clone() });
            }
            return false;
        }
        let mut paths = state.locate(self.files, word);
        paths.retain(|path| is_file(self.files, path));
        if paths.is_empty() && !is_value {
            let mut places = state.on_the_path(word).into_iter();
            if places.any(|place| self.run_word(&place, rest, starter, false, state)) {
                return true;
            }
        }
        if paths.is_empty() && word.contains(char::is_whitespace) && starter != Starter::Launcher {
            self.script(word, state.with_arguments(rest));
            return starter == Starter::Shell;
        }
        let name = file_name(word);
        let is_named_as_a_test = name.replace("latest", "").contains("test") && (self.languages.is_code)(&name.into());
        self.found.runs_tests |= is_named_as_a_test && (starter != Starter::Unknown || name.ends_with(".sh"));
        // A pattern may come from a variable, as in `bin/$name`, and then matches more than is run.
        let starter = if is_only_wildcards(name) { Starter::Unknown } else { starter };
        paths.retain(|path| match starter {
            Starter::Shell | Starter::SameShell => true,
            Starter::System => word.contains('/') || (self.languages.is_code)(path),
            Starter::Launcher => !is_value || (self.languages.is_code)(path) || self.looks_like_a_script(path),
            Starter::Unknown => {
                self.looks_like_a_script(path) || (word.starts_with("./") && path.extension().is_empty())
            }
        });
        let may_be_wrappers: Vec<_> = paths.iter().map(|path| self.execute(path, word, rest, starter, state)).collect();
        // Its arguments have been followed into it, or are what it is fed.
        state.is_compared |= may_be_wrappers.contains(&false);
        !paths.is_empty()
    }

    /// What a wrapper could run, rather than only read.
    fn looks_like_a_script(&self, path: &RepoPath) -> bool {
        let is_among_tools =
            path.parents().any(|it| Names("ci .ci .github scripts script tools hack").has(it.as_bytes()));
        Names("sh bash awk jq").has(path.extension())
            || (is_among_tools && !path.extension().is_empty() && !DATA_EXTENSIONS.has(path.extension()))
            || self.files.read(path).is_some_and(|bytes| bytes.starts_with(b"#!"))
    }

    /// Returns whether the file is on the test side and cannot be read, so that it may run its arguments.
    fn execute(
        &mut self,
        path: &RepoPath,
        word: &str,
        arguments: &[String],
        starter: Starter,
        state: &mut ShellState,
    ) -> bool {
        // Such as each of `tests/*.sh`: a test that a loop collects, and no part of what runs the tests.
        let is_collected = file_name(word).contains('*') && (self.languages.is_test_side)(path);
        let text = self.files.text(path).unwrap_or_default();
        let is_shell = matches!(starter, Starter::Shell | Starter::SameShell)
            || match text.lines().next().and_then(|line| line.strip_prefix("#!")) {
                Some(line) => line.split(['/', ' ']).any(|word| SHELLS.has(word)),
                None => Names("sh bash").has(path.extension()) || (path.extension().is_empty() && !text.contains('\0')),
            };
        let name = path.to_text().replace("latest", "");
        let is_for_tests = (self.languages.is_test_side)(path) || name.contains("test");
        self.found.runs_tests |= is_for_tests;
        let is_fed = !arguments.is_empty();
        let is_subject = state.is_compared
            || (state.is_in_a_test && (starter == Starter::SameShell || (is_fed && !name.starts_with("scripts/"))))
            || (is_product(self.files, self.languages, path) && (!is_shell || is_fed || state.is_in_a_test));
        // Hundreds of tests must not use up the commands that we read.
        if (is_subject && !is_for_tests && !is_named_for_checking(path))
            || (is_collected && self.commands > MAX_COMMANDS / 10)
        {
            return false;
        }
        self.found.files.extend((!is_collected).then(|| path.clone()));
        if starter == Starter::SameShell && state.sourced.insert(path.clone()) {
            let mut after = ShellState { home: path.parent().unwrap_or_default(), ..state.clone() };
            self.run(&commands_of(&text), &mut after);
            (state.variables, state.functions, state.sourced) = (after.variables, after.functions, after.sourced);
        } else if is_shell && starter != Starter::SameShell {
            let is_in_a_test = is_for_tests || name.contains("check") || name.contains("verif");
            let (home, fresh) = (path.parent().unwrap_or_default(), state.with_arguments(arguments));
            let (functions, sourced) = Default::default();
            self.script(&text, ShellState { home, is_in_a_test, is_compared: false, functions, sourced, ..fresh });
        } else if !is_shell && !(self.languages.is_test_side)(path) {
            self.program(&text, Some(path), state);
        }
        !is_shell && !is_for_tests
    }

    /// Follows a program in another language into the scripts, and the modules beside it, that it names.
    /// It may as well be testing those, so only the ones named for checking count.
    fn program(&mut self, text: &str, file: Option<&RepoPath>, state: &ShellState) {
        let home = file.and_then(RepoPath::parent).unwrap_or(state.cwd.clone());
        let mut state = ShellState { is_compared: true, home: home.clone(), ..state.clone() };
        if self.depth > MAX_DEPTH || !self.is_new(text, &state) {
            return;
        }
        let (commands, runs_tests) = (unparsed::commands(text), self.found.runs_tests);
        let words: BTreeSet<_> = commands.iter().flat_map(Command::texts).collect();
        self.depth += 1;
        for word in &words {
            let mut paths = (self.languages.files_named)(&home, "", word);
            paths.retain(|module| file.is_some_and(|file| file.extension() == module.extension()));
            paths.extend(state.locate(self.files, word).into_iter().filter(|_| !file_name(word).contains(['*', '?'])));
            paths.retain(|path| is_file(self.files, path) && !(self.languages.is_test_side)(path));
            paths.retain(|path| is_named_for_checking(path) && self.looks_like_a_script(path));
            for path in paths {
                self.execute(&path, word, &[], Starter::Unknown, &mut state);
            }
        }
        self.depth -= 1;
        self.found.runs_tests = runs_tests;
    }

    /// Follows a task runner into its tasks. Returns whether it has any that we can read.
    fn tasks(&mut self, program: &str, arguments: &[String], is_test_runner: bool, state: &ShellState) -> bool {
        let call = Call { files: self.files, directory: &state.cwd, program, arguments };
        let (found, unread) =
            (make::tasks(&call).or_else(|| (self.languages.tasks)(&call)), self.languages.task_files(program));
        if found.is_none() && unread.is_none() {
            return false;
        }
        let found = found.unwrap_or_default();
        let is_named_for_tests = |name: &String| name.starts_with("test") || name == "verify";
        self.found.runs_tests |= found.tasks.is_empty() && arguments.iter().any(is_named_for_tests);
        self.found.files.extend(found.files);
        for path in unread.iter().flat_map(|names| names.iter()).map(|name| state.cwd.join(name)) {
            // We cannot tell which of its tasks run, so unless all are checks, only scripts named for checking count.
            let text = self.files.text(&path).unwrap_or_default();
            self.run(&unparsed::commands(&text), &mut ShellState { is_compared: !is_test_runner, ..state.clone() });
            self.found.files.insert(path);
        }
        for task in &found.tasks {
            self.found.runs_tests |= task.name.starts_with("test") && !task.name.contains('.');
            self.found.test_directories.extend((task.name == "test").then(|| task.directory.clone()));
            for script in &task.scripts {
                if found.are_in_a_manifest && !self.found.package_scripts.contains(script) {
                    self.found.package_scripts.push(script.clone());
                }
                let (cwd, home, variables) = (task.directory.clone(), task.directory.clone(), state.variables.clone());
                self.script(script, ShellState { cwd, home, variables, ..ShellState::default() });
            }
        }
        !found.tasks.is_empty()
    }

    /// Settings that a command loads, expected output that it compares with, and the other paths that it names.
    fn note_arguments(&mut self, words: &[String], state: &ShellState) {
        // A script is read once for each value of a variable, and most of its commands are the same each time.
        if !self.seen.insert(format!("{:?}", (words, &state.cwd))) {
            return;
        }
        let loads = !words.iter().any(|word| self.languages.lists(|it| it.utilities, file_name(word), words));
        let words: Vec<&str> = words.iter().flat_map(|word| word.split('=')).collect();
        for pair in words.windows(2).filter(|pair| !pair[1].starts_with('-')) {
            let mut meant =
                (self.languages.files_named)(&state.cwd, pair[0], pair[1].split("::").next().unwrap_or_default());
            let is_loaded = loads && LOADING_OPTIONS.has(pair[0]);
            self.found.arguments.extend(meant.iter().filter(|_| !is_loaded).cloned());
            meant.retain(|path| is_file(self.files, path));
            self.found.files.extend(meant.into_iter().filter(|path| match is_loaded {
                true => !is_product(self.files, self.languages, path),
                false => (self.languages.is_test_side)(path) && !(self.languages.is_code)(path),
            }));
        }
    }
}

fn commands_of(text: &str) -> Vec<Command> {
    parse(text).map_or_else(|| unparsed::commands(text), |script| script.commands)
}

fn is_only_wildcards(word: &str) -> bool {
    word.contains(['*', '?']) && !word.contains(char::is_alphanumeric)
}

fn takes_a_value(option: &str) -> bool {
    option.starts_with('-') && !option.contains('=') && !option.starts_with("--no-") && !matches!(option, "--" | "-m")
}
