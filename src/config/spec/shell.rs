//! Telling commands from prose, and checks from other commands.

use super::wording::{Wording, is_in};
use crate::lang;
use crate::lang::commands::{PROGRAMS, runs_tests};
use crate::lang::test_side::is_test_side;
use crate::model::files::Files;
use crate::model::layout::resolve;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::CommandLine;
use crate::model::text::shell_word;
use crate::shell::block;
use crate::shell::line::{self, file_name};
use crate::shell::programs::{Call, Programs};

const PROSE: &str = "the|a|an|as|is|are|should|must|sure|that|this|and|to|of|with|be|it|each|every|through|for|in|on|\
    after|before|when|if|missing|green|twice";
const SETS_UP: &str = "install|add|init|prep|prepare|setup|generate|seed";
const TASKS: &str = "test|lint|build|compile|check|checks|typecheck|vet|validate";
pub const PLAIN: &str = "|text|txt|plain|plaintext";
pub const SHELLS: &str =
    "sh|bash|zsh|shell|console|terminal|shell-session|shellsession|sh-session|fish|ksh|powershell|pwsh|ps1|cmd|bat";

/// The words from the program on, in text that may as well be prose.
fn words(command: &str) -> impl Iterator<Item = &str> {
    let is_name = |name: &str| name.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_');
    let words = command.trim_start_matches(['(', '!', ' ']).split_whitespace();
    words.skip_while(move |word| word.split_once('=').is_some_and(|(name, _)| is_name(name)))
}

fn is_script(program: &str) -> bool {
    program.ends_with(".sh")
        || program.contains("bin/")
        || (program.starts_with("./") && !file_name(program).contains('.'))
}

/// Whether text that is set as code starts with a program that we know, or a script.
pub fn is_command(code: &str) -> bool {
    let mut words = words(code);
    let Some(program) = words.next() else { return false };
    let name = file_name(program);
    let has_arguments = words.next().is_some();
    let is_script = is_script(program) && (has_arguments || name != program);
    let lists: [fn(&Programs) -> Names; 4] = [|it| it.launchers, |it| it.test_runners, |it| it.linters, |it| it.others];
    let is_known = lists.into_iter().any(|list| PROGRAMS.lists(list, name, &[]))
        || PROGRAMS.task_files(name).is_some()
        || lang::is_known(|facts| facts.programs, name);
    let runs_alone = PROGRAMS.lists(|it| it.complete_alone, name, &[]);
    (is_script && !name.is_empty()) || if has_arguments { is_known || program.starts_with("./") } else { runs_alone }
}

/// Whether text that is not set as code is a command all the same: "npm test", but not "make sure it works".
pub fn is_bare_command(text: &str) -> bool {
    let unquoted = text.split(['"', '\'']).step_by(2).flat_map(str::split_whitespace);
    let is_word = is_in(words(text).next().unwrap_or_default(), "test|diff|task|stack|mix|bundle|coverage|timeout|env");
    !is_a_choice(text)
        && is_command(text)
        && !unquoted.into_iter().any(|word| is_in(word, PROSE))
        && (!is_word || text.contains(" -"))
}

/// The slashes of "lint/typecheck/npm test" make no path.
pub fn is_a_choice(text: &str) -> bool {
    words(text).next().is_some_and(|program| program.contains('/') && !program.contains('.') && !is_script(program))
}

/// Whether it has the shape of a command, though we do not know its program.
pub fn may_be_command(code: &str) -> bool {
    let mut words = words(code);
    words.next().is_some_and(|it| regex::regex!(r"(?-u)^([a-z.][\w./-]*|[A-Z][a-z]+-[A-Z]\w+)$").is_match(it))
        && words.all(|word| !is_in(word, PROSE) && !is_in(word, "=|==|!=|<=|>=|->|=>|→|+|-|passed|failed"))
}

/// The words of each step but `cd` and the like.
fn steps(command: &str) -> Vec<Vec<String>> {
    let steps = line::commands(command).unwrap_or_default().into_iter();
    steps.filter(|step| !block::only_sets_context(step.program())).map(|step| step.texts()).collect()
}

fn joined(step: &[String]) -> String {
    step.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ")
}

/// Whether a program, its script or its task has one of these words, as `npm run test:e2e` has "test".
fn is_named(command: &str, table: &str) -> bool {
    steps(command).iter().any(|step| {
        let words = step.iter().take_while(|word| *word != "--").enumerate();
        let is_value = |at: usize| at > 0 && step[at - 1].len() == 2 && step[at - 1].starts_with('-');
        let is_name = |at, word: &str| {
            at == 0 || !word.contains(['/', '-']) || (at == 1 && (word.contains('.') || !word.contains('/')))
        };
        let words = words.filter(|(at, word)| !word.starts_with('-') && !is_value(*at) && is_name(*at, word));
        let names = Wording::of(&words.take(3).map(|(_, word)| file_name(word)).collect::<Vec<_>>().join(" "));
        let is_utility = step.first().is_some_and(|program| PROGRAMS.lists(|it| it.utilities, program, step));
        names.has(table) && !is_utility && !names.starts("git|echo|test")
    })
}

pub fn is_about_tests(command: &str) -> bool {
    (runs_tests(command)
        || command.ends_with(" --test")
        || is_named(command, "test|tests|verify|make ci|make check|run check|just check"))
        && !is_named(command, SETS_UP)
}

pub fn has_task(command: &str) -> bool {
    is_named(command, TASKS)
}

/// Whether it tests, lints or builds, rather than sets something up or shows it in use.
pub fn verifies(command: &str) -> bool {
    let lints =
        |step: &Vec<String>| step.iter().take(3).any(|word| PROGRAMS.lists(|it| it.linters, file_name(word), step));
    let is_check = has_task(command) || command.contains(" --check") || steps(command).iter().any(lints);
    is_about_tests(command) || (is_check && !is_named(command, SETS_UP))
}

/// Whether each of its steps verifies, and none rewrites files. `make test | tail` and `make test || true` cannot fail.
pub fn only_verifies(command: &str) -> bool {
    let is_dry = |step: &str| ["check", " -l", " -d", "--d"].iter().any(|it| step.contains(it));
    let fixes = |step: &str| step.split(' ').any(|word| is_in(word, "--fix|--write"));
    let formats =
        |step: &str| is_named(step, "format|fmt") || step.split(' ').any(|it| it == "format") && !is_about_tests(step);
    let rewrites = |step: &str| fixes(step) || formats(step) && !is_dry(step);
    steps(command).iter().map(|it| joined(it)).all(|step| verifies(&step) && !rewrites(&step))
}

/// Whether code that could as well be a name is a command that only verifies.
pub fn is_plainly_a_check(code: &str) -> bool {
    is_command(code) && verifies(code) && only_verifies(code)
}

/// Whether a step runs a program to see it work, as `cargo run` does. We cannot tell how that ends.
pub fn has_a_trial(command: &str) -> bool {
    let is_a_test_script = |word: &String| word.ends_with(".sh") && is_test_side(&word[..].into());
    steps(command).iter().any(|step| is_a_trial(step) && !step.iter().any(is_a_test_script))
}

fn is_a_trial(step: &[String]) -> bool {
    let is_plumbing = |program: &String| {
        PROGRAMS.lists(|it| it.utilities, program, step) || is_in(program, "test|[|[[|echo|printf|true|false|exit")
    };
    !step.first().is_none_or(is_plumbing) && !verifies(&joined(step))
}

/// As in `tests/test_{name}.py`. Braces that the shell or git would expand follow a sign or hold a comma.
pub fn has_a_placeholder_in_a_path(command: &str) -> bool {
    let in_braces = regex::regex!(r"(?-u)^[\w./-]*\{[[:alpha:]][\w-]*\}[\w./-]*$");
    command.split(' ').any(|word| word.contains(['/', '.']) && in_braces.is_match(word))
}

/// A block may quote a script rather than give commands.
pub fn may_be_a_piece(command: &str) -> bool {
    command.contains(['$', '\n']) || command.contains(" / ")
}

/// Whether it runs tests and selects none. In doubt it does not, and the project's own tests join it.
pub fn runs_whole_suite(command: &str) -> bool {
    let selects = |word: &String| {
        word.contains("filter")
            || is_in(word.split('=').next().unwrap_or(word), "-run|-k|-t|-w|--grep|--lib|--test|--package")
    };
    let is_whole = |step: &Vec<String>| {
        let last = step.iter().rfind(|word| !word.starts_with('-')).map_or("", |word| word.trim_end_matches('/'));
        let is_runner = PROGRAMS.lists(|it| it.test_runners, file_name(last), &[]);
        (is_runner || is_in(last, "test|tests|run") || is_in(last, ".|./...") && runs_tests(&step.join(" ")))
            && !step.iter().any(selects)
            && is_about_tests(&step.join(" "))
    };
    steps(command).iter().any(is_whole)
}

pub fn is_search(command: &str) -> bool {
    let searches = |step: &Vec<String>| step.iter().take(2).any(|word| is_in(word, "grep|rg"));
    !command.contains("! ") && !command.contains("||") && steps(command).last().is_some_and(searches)
}

/// Where each of its `cd` steps goes, in order.
pub fn directories(command: &str) -> Vec<String> {
    let steps = line::commands(command).unwrap_or_default().into_iter().filter(|it| is_in(it.program(), "cd|pushd"));
    steps.filter_map(|step| step.texts().into_iter().nth(1)).collect()
}

/// `cd web && make test` may be written "`make test` in `web/`".
pub fn spellings(command: &str) -> [String; 2] {
    let in_place = command.split_once(" && ").filter(|(first, _)| first.starts_with("cd "));
    [command, in_place.map_or(command, |(_, rest)| rest)].map(String::from)
}

const NEEDS_A_SERVER: &str = "it needs a running server";
const SERVES_OR_CALLS: &str = "it starts or needs a server";
const ONLY_SHOWS: &str = "it only shows something";
pub const ENDLESS: &str = "it never ends";
/// The reasons that make the rest of a block steps for a person.
pub const BY_HAND: [&str; 3] = [NEEDS_A_SERVER, SERVES_OR_CALLS, ENDLESS];

/// Why this command can be no check.
pub fn unfit(command: &str) -> Option<&'static str> {
    if command.ends_with(" &") {
        return Some(ENDLESS);
    }
    let all = line::commands(command).filter(|all| all.iter().all(|it| it.followed_by.as_deref() != Some("&")))?;
    all.iter().find_map(|step| {
        let words: Vec<_> = without_git_options(step.texts()).into_iter().filter(|word| word != "run").collect();
        let ((program, rest), is_alone) = (words.split_first()?, all.len() == 1);
        // The subcommand, or else the options before the first operand.
        let leading = &rest[..rest.len().min(rest.iter().take_while(|it| it.starts_with('-')).count().max(1))];
        let is = |list: fn(&Programs) -> Names| PROGRAMS.lists(list, program, leading);
        // `docker build` lacks its files, as `black --check` does.
        let subcommands = usize::from(!PROGRAMS.lists(|it| it.need_files, program, &[]));
        let has_files = rest.iter().filter(|it| !it.starts_with('-')).count() > subcommands;
        let decides = !is_alone || rest.iter().any(|it| is_in(it, "--check|--quiet|--exit-code|--verify"));
        let address = regex::regex!(r"(localhost|127\.0\.0\.1|0\.0\.0\.0):[0-9]|^--port(=|$)");
        let has_address = rest.iter().any(|it| address.is_match(it)) && is_a_trial(&step.texts());
        let reasons = [
            (is(|it| it.publishers), "it acts on the remote repository"),
            (is(|it| it.committers) && !is_about_tests(command), "it changes the repository"),
            (is(|it| it.reporters) && !decides, ONLY_SHOWS),
            (is_alone && is(|it| it.need_files) && !has_files, "it names no file"),
            (program.ends_with(".sh") && !step.texts()[0].contains('/'), "its script is named without its directory"),
            (program.len() > 1 && program.ends_with(':'), "it is a line of text"),
            (command.starts_with("$env:"), "it is for PowerShell"),
            (is_alone && is_in(program, "cd|pushd|popd"), "it only changes the directory"),
            (is(|it| it.need_a_server) && !is_about_tests(command), NEEDS_A_SERVER),
            (is_alone && command.contains("$?"), "it reads the result of the command before"),
            // A setting such as `CI=1` may make it end.
            (never_ends(&words) && step.assignments.is_empty(), ENDLESS),
            (has_address, SERVES_OR_CALLS),
        ];
        reasons.into_iter().find(|(applies, _)| *applies).map(|(_, why)| why)
    })
}

/// Whether it runs a script of a manifest that never ends. An option or a variable of its own may change that.
pub fn runs_an_endless_script(command: &str, files: &dyn Files) -> bool {
    let mut directory = RepoPath::default();
    let is_endless = |script: &String| !script.ends_with('&') && unfit(script) == Some(ENDLESS);
    let steps = line::commands(command).filter(|_| !command.contains('=')).unwrap_or_default();
    steps.iter().map(|it| it.texts()).any(|step| {
        let Some((program, arguments)) = step.split_first() else { return false };
        if let ("cd", [to]) = (program.as_str(), arguments) {
            directory = resolve(&directory, to).unwrap_or_default();
        }
        !arguments.iter().any(|word| word.starts_with('-'))
            && (PROGRAMS.tasks)(&Call { files, directory: &directory, program, arguments }).is_some_and(|it| {
                it.are_in_a_manifest && it.tasks.iter().flat_map(|task| &task.scripts).any(is_endless)
            })
    })
}

/// `vitest --watch`, `npm start`, `npx vitest --ui`, but not `npm test start` or `ng test --watch false`.
fn never_ends(words: &[String]) -> bool {
    let last = &words[words.len() - 1..];
    let argument_of = |at: usize| if at + 2 == words.len() || last[0].starts_with("--") { last } else { &[] };
    let is_listed = |(at, word): (usize, &String)| PROGRAMS.lists(|it| it.endless, word, argument_of(at));
    words.iter().enumerate().any(is_listed) && !words.iter().any(|it| it == "false")
}

/// `git -C web push` as `git push`.
fn without_git_options(mut words: Vec<String>) -> Vec<String> {
    while words.len() > 2 && words[0] == "git" && words[1].starts_with('-') {
        words.drain(1..if is_in(&words[1], "-C|-c") { 3 } else { 2 });
    }
    words
}

/// Whether a chain ends with a step that succeeds whatever it finds, as `go vet && gofmt -l .` does.
pub fn ends_with_a_report(command: &str) -> bool {
    let steps = line::steps(&CommandLine::Shell(command.into())).map(|it| it[it.len() - 1].to_owned());
    steps.is_some_and(|last| unfit(&last) == Some(ONLY_SHOWS))
}

pub fn first_line(block: &str) -> Option<&str> {
    block.lines().map(|line| line.trim().trim_start_matches("$ ")).find(|it| it.starts_with(|it| it != '#'))
}

pub fn is_script_block(language: &str, block: &str) -> bool {
    let runs = |line: &str| is_command(line) || line.starts_with("export ");
    is_in(language, SHELLS) || is_in(language, PLAIN) && first_line(block).is_some_and(runs)
}
