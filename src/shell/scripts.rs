//! What a check's command executes, followed through shell scripts, Makefiles and `package.json`.

use std::collections::BTreeSet;

use crate::lang::test_side;
use crate::model::files::{Files, Kind};
use crate::model::layout::{is_file, nearest, resolve};
use crate::model::path::RepoPath;
use crate::model::plan::Check;

/// Words after which the program is still to come.
const WRAPPERS: &[&str] = &[
    "if",
    "then",
    "else",
    "elif",
    "do",
    "while",
    "until",
    "!",
    "{",
    "exec",
    "time",
    "env",
    "nice",
    "command",
    "timeout",
    "xvfb-run",
    "npx",
    "uv",
    "poetry",
    "pipenv",
    "pdm",
    "hatch",
    "bundle",
    "run",
    "cross-env",
    "c8",
    "nyc",
    "coverage",
];
const SHELLS: &[&str] = &["sh", "bash", "dash", "zsh"];
const INTERPRETERS: &[&str] = &["python", "node", "ruby", "perl", "php", "tsx", "ts-node", "deno", "lua", "pwsh"];
/// Options whose value the runner loads.
const LOADING_OPTIONS: &[&str] =
    &["-r", "--require", "--import", "--loader", "-c", "--config", "--config-file", "-p", "--rcfile", "--bootstrap"];
const CHECKING_WORDS: &[&str] = &["test", "check", "verif", "valid", "lint", "bench", "smoke", "grade", "setup"];

#[derive(Debug, Default)]
pub struct Scripts {
    /// Files that decide what the check does. Some may not exist, but would be used if they did.
    pub files: BTreeSet<RepoPath>,
    /// The text of each `package.json` script that runs.
    pub package_scripts: Vec<String>,
    /// Paths that the commands' other words could mean.
    pub arguments: BTreeSet<RepoPath>,
    pub runs_tests: bool,
}

pub fn of(check: &Check, files: &dyn Files) -> Scripts {
    let mut reader = ScriptFollower { files, found: Scripts::default(), seen: BTreeSet::new() };
    reader.shell(&check.run.to_string(), Site::at(&check.cwd));
    reader.found
}

/// Whether `new` differs from `old` only by naming the source files in `added`, as a build must.
pub fn only_names_new_source(old: &str, new: &str, added: &[&RepoPath]) -> bool {
    let stem = |path: &str| std::path::Path::new(path).file_stem().map(ToOwned::to_owned);
    let names_one = |word: &str| {
        let is_built =
            matches!(word.rsplit('.').next().unwrap_or_default(), "c" | "cc" | "cpp" | "h" | "hpp" | "o" | "java");
        is_built && added.iter().any(|path| stem(&path.to_text()) == stem(word))
    };
    let words = |text| str::split_whitespace(text).filter(|word| *word != "\\" && !names_one(word));
    words(old).eq(words(new))
}

struct ScriptFollower<'a> {
    files: &'a dyn Files,
    found: Scripts,
    /// Files, and targets in them, that have been followed.
    seen: BTreeSet<(RepoPath, String)>,
}

/// Where a command stands.
#[derive(Clone)]
struct Site {
    cwd: RepoPath,
    /// The script's own directory, which a path that starts with a variable may mean.
    home: RepoPath,
    /// The script is itself a test, so a program that it feeds or loads is what is being tested.
    is_in_a_test: bool,
    /// So is a program whose output is kept or compared.
    is_compared: bool,
}

impl Site {
    fn at(cwd: &RepoPath) -> Self {
        Self { cwd: cwd.clone(), home: cwd.clone(), is_in_a_test: false, is_compared: false }
    }
}

impl ScriptFollower<'_> {
    fn shell(&mut self, text: &str, mut site: Site) {
        let mut text = text.replace("\\\n", " ").replace("||", ";").replace("2>&1", "").replace("$(MAKE)", "make");
        for own_directory in ["$(dirname \"$0\")", "$(dirname $0)", "$(dirname \"${BASH_SOURCE[0]}\")"] {
            text = text.replace(own_directory, "$HERE");
        }
        let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
        for pipeline in lines.flat_map(|line| line.split([';', '&'])) {
            let mut readers = pipeline.split('|').skip(1).filter_map(|next| next.split_whitespace().next());
            let is_compared = readers.any(|reader| matches!(reader, "grep" | "diff" | "cmp"));
            let mut is_substituted = false;
            for command in pipeline.split(['|', '(', ')', '`']) {
                let words: Vec<&str> = command.split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
                let is_kept = command.contains(" >") && !command.contains("/dev/null") && !command.contains(".log");
                site.is_compared = is_compared || is_substituted || is_kept;
                self.command(&words, &mut site);
                is_substituted = command.ends_with(['$', '<']);
            }
        }
    }

    fn command(&mut self, words: &[&str], site: &mut Site) {
        let is_lead = |word: &&str| {
            WRAPPERS.contains(word)
                || word.contains('=')
                || word.starts_with(|it: char| it == '-' || it.is_ascii_digit())
        };
        let words_before = words.iter().take_while(|word| is_lead(word)).count();
        let Some((&program, rest)) = words[words_before..].split_first() else { return };
        let operands: Vec<&str> = rest.iter().copied().filter(|word| !word.starts_with('-')).collect();
        let name = program.rsplit('/').next().unwrap_or(program);
        let has_inline_script = rest.first().is_some_and(|it| it.starts_with('-') && it.ends_with('c'));
        let cwd = &site.cwd.clone();
        self.options(words, cwd);
        match name.trim_end_matches(|it: char| it.is_ascii_digit() || (it == '.' && name != ".")) {
            "cd" => site.cwd = operands.first().and_then(|to| self.locate(to, site)).unwrap_or(cwd.clone()),
            "make" | "gmake" => self.make(rest, cwd, &["GNUmakefile", "makefile", "Makefile"]),
            "just" => self.make(rest, cwd, &["justfile", "Justfile", ".justfile"]),
            "npm" | "yarn" | "pnpm" | "bun" | "run-s" | "run-p" | "npm-run-all" => self.package(&operands, rest, cwd),
            "rake" => self.found.files.extend([cwd.join("Rakefile")]),
            "task" => self.found.files.extend([cwd.join("Taskfile.yml"), cwd.join("Taskfile.yaml")]),
            "tox" => self.found.files.extend([cwd.join("tox.ini"), cwd.join("tox.toml")]),
            "nox" => self.found.files.extend([cwd.join("noxfile.py")]),
            "for" => self.found.runs_tests |= rest.iter().any(|word| test_side::is_test_side(&(*word).into())),
            "source" | "." => self.execute(&operands, &Site { is_compared: site.is_in_a_test, ..site.clone() }),
            shell if SHELLS.contains(&shell) && has_inline_script => self.command(&rest[1..], site),
            shell if SHELLS.contains(&shell) => self.execute(&operands, site),
            interpreter if INTERPRETERS.contains(&interpreter) => match rest.iter().position(|word| *word == "-m") {
                Some(at) => {
                    let module = rest.get(at + 1).into_iter().flat_map(|name| module_paths(cwd, name));
                    self.found.files.extend(module.filter(|path| !site.is_compared && !is_product(self.files, path)));
                }
                None if rest.contains(&"--test") => {}
                None => self.execute(&operands, site),
            },
            _ if program.contains('/') || crate::lang::is_code(&program.into()) => {
                self.execute(&words[words_before..], site)
            }
            _ => {}
        }
    }

    fn options(&mut self, words: &[&str], cwd: &RepoPath) {
        let words: Vec<&str> =
            words.iter().flat_map(|word| word.split('=')).map(|word| word.trim_matches(['"', '\''])).collect();
        for pair in words.windows(2) {
            let (before, word) = (pair[0], pair[1].split("::").next().unwrap_or_default());
            if word.starts_with('-') || word.is_empty() {
                continue;
            }
            let meant = module_paths(cwd, word);
            if LOADING_OPTIONS.contains(&before) {
                let is_loaded = |path: &RepoPath| is_file(self.files, path) && !is_product(self.files, path);
                let is_manifest = |path: &RepoPath| crate::lang::test_settings(path).is_some();
                self.found.files.extend(meant.into_iter().filter(|path| is_loaded(path) && !is_manifest(path)));
                continue;
            }
            // Expected output that the command compares with.
            let is_expected = |path: &&RepoPath| {
                test_side::is_test_side(path) && !crate::lang::is_code(path) && is_file(self.files, path)
            };
            self.found.files.extend(meant.iter().filter(is_expected).cloned());
            self.found.arguments.extend(meant);
            self.found.arguments.extend((before == "--test").then(|| cwd.join(format!("tests/{word}.rs"))));
        }
    }

    fn locate(&self, word: &str, site: &Site) -> Option<RepoPath> {
        if !word.starts_with('$') {
            return resolve(&site.cwd, word).filter(|_| !word.starts_with('/'));
        }
        let rest = word.split_once('/').map_or("", |(_, rest)| rest);
        let starts = [&site.home, &site.cwd, &RepoPath::default()];
        starts.iter().filter_map(|from| resolve(from, rest)).find(|path| self.files.exists(path))
    }

    /// `words` are a file and its arguments.
    fn execute(&mut self, words: &[&str], site: &Site) {
        let Some(path) = words.first().and_then(|word| self.locate(word, site)) else { return };
        let Some(text) = self.files.text(&path) else { return };
        let first = text.lines().next().unwrap_or_default();
        let is_shell = matches!(path.extension(), b"sh" | b"bash")
            || if first.starts_with("#!") { first.contains("sh") } else { !crate::lang::is_code(&path) };
        let name = path.to_text().replace("latest", "");
        let is_for_tests = test_side::is_test_side(&path) || name.contains("test");
        self.found.runs_tests |= is_for_tests;
        let is_fed = words.len() > 1;
        let is_subject = site.is_compared
            || (site.is_in_a_test && is_fed && !name.starts_with("scripts/"))
            || (is_product(self.files, &path) && (!is_shell || is_fed || site.is_in_a_test));
        if is_subject && !is_for_tests && !is_named_for_checking(&path) {
            return;
        }
        self.found.files.insert(path.clone());
        if is_shell && self.seen.insert((path.clone(), String::new())) {
            let is_in_a_test = is_for_tests || name.contains("check") || name.contains("verif");
            self.shell(&text, Site { home: path.parent().unwrap_or_default(), is_in_a_test, ..site.clone() });
        }
    }

    fn make(&mut self, words: &[&str], cwd: &RepoPath, names: &[&str]) {
        let value = |option: &str| words.windows(2).find(|pair| pair[0] == option).map(|pair| pair[1]);
        let cwd = value("-C").and_then(|directory| resolve(cwd, directory)).unwrap_or(cwd.clone());
        let names = value("-f").map_or(names.to_vec(), |name| vec![name]);
        let candidates: Vec<RepoPath> = names.iter().filter_map(|name| resolve(&cwd, name)).collect();
        self.found.files.extend(candidates.iter().cloned());
        let Some(mut text) = candidates.iter().find_map(|path| self.files.text(path)) else { return };
        let includes = text.lines().filter_map(|line| line.trim_start_matches('-').strip_prefix("include "));
        for included in
            includes.flat_map(str::split_whitespace).filter_map(|name| resolve(&cwd, name)).collect::<Vec<_>>()
        {
            text.extend(["\n", &self.files.text(&included).unwrap_or_default()]);
            self.found.files.insert(included);
        }
        let rules = make_rules(&text);
        let is_target =
            |word: &&str| !word.starts_with('-') && !word.contains('=') && rules.iter().any(|rule| rule.makes(word));
        let mut targets: Vec<String> = words.iter().copied().filter(is_target).map(str::to_owned).collect();
        if targets.is_empty() {
            targets.extend(rules.iter().find(|rule| !rule.targets.starts_with('.')).map(|rule| rule.targets.clone()));
        }
        while let Some(target) = targets.pop() {
            if !self.seen.insert((cwd.clone(), format!("make {target}"))) {
                continue;
            }
            for rule in rules.iter().filter(|rule| rule.makes(&target)) {
                self.found.runs_tests |= target.starts_with("test");
                targets.extend(rule.needs.split_whitespace().map(str::to_owned));
                rule.recipe.iter().for_each(|line| self.shell(line, Site::at(&cwd)));
            }
        }
    }

    fn package(&mut self, operands: &[&str], words: &[&str], cwd: &RepoPath) {
        let prefix =
            words.windows(2).find(|pair| matches!(pair[0], "--prefix" | "--cwd" | "-C" | "-w" | "--workspace"));
        let start = prefix.and_then(|pair| resolve(cwd, pair[1])).unwrap_or(cwd.clone());
        let Some(directory) =
            nearest(self.files, &start.join("package.json"), crate::model::names::Names("package.json"))
        else {
            return;
        };
        let manifest = self.files.read(&directory.join("package.json")).unwrap_or_default();
        let manifest: serde_json::Value = serde_json::from_slice(&manifest).unwrap_or_default();
        self.found.files.extend([".npmrc", ".yarnrc", ".yarnrc.yml"].map(|name| directory.join(name)));
        for name in operands.iter().map(|&name| if name == "t" { "test" } else { name }) {
            for name in ["pre", "", "post"].map(|stage| format!("{stage}{name}")) {
                if let Some(script) = manifest["scripts"][&name].as_str()
                    && self.seen.insert((directory.clone(), name.clone()))
                {
                    self.found.runs_tests |= name.starts_with("test");
                    self.found.package_scripts.push(script.to_owned());
                    self.shell(script, Site::at(&directory));
                }
            }
        }
    }
}

struct Rule {
    targets: String,
    needs: String,
    recipe: Vec<String>,
}

impl Rule {
    fn makes(&self, target: &str) -> bool {
        self.targets == target || self.targets.split_whitespace().any(|own| own == target)
    }
}

fn make_rules(text: &str) -> Vec<Rule> {
    let mut rules: Vec<Rule> = Vec::new();
    let mut variables: Vec<(String, String)> = Vec::new();
    for line in text.replace("\\\n", " ").lines().filter(|line| !line.starts_with('#')) {
        let line = variables.iter().rev().fold(line.to_owned(), |line, (name, value)| {
            // Variables that double each other would otherwise grow without limit.
            if line.len() > 10_000 { line } else { line.replace(name, value) }
        });
        let assignment = line.split_once('=').map(|(name, value)| (name.trim_end_matches([':', '?', '+', ' ']), value));
        if line.starts_with(['\t', ' ']) {
            let command = line.trim_start_matches(['\t', ' ', '@', '-', '+']).replace("$$", "$");
            rules.last_mut().into_iter().for_each(|rule| rule.recipe.push(command.clone()));
        } else if let Some((name, value)) = assignment.filter(|(name, _)| !name.contains(':')) {
            variables.push((format!("$({name})"), value.trim().to_owned()));
        } else if let Some((targets, rest)) = line.split_once(':') {
            let (needs, command) = rest.split_once(';').unwrap_or((rest, ""));
            rules.push(Rule {
                targets: targets.trim().to_owned(),
                needs: needs.to_owned(),
                recipe: vec![command.to_owned()],
            });
        }
    }
    rules
}

/// The files that `word` could mean: a path, a JavaScript module, or a dotted Python one.
fn module_paths(directory: &RepoPath, word: &str) -> Vec<RepoPath> {
    if word.is_empty() || word.starts_with('/') {
        return Vec::new();
    }
    let spellings =
        [word.to_owned(), format!("{word}.js"), format!("{word}.ts"), format!("{}.py", word.replace('.', "/"))];
    spellings.iter().filter_map(|spelling| resolve(directory, spelling)).collect()
}

fn is_named_for_checking(path: &RepoPath) -> bool {
    let text = path.to_text().to_lowercase();
    CHECKING_WORDS.iter().any(|word| text.contains(word)) || text.split(['/', '.', '-', '_']).any(|word| word == "ci")
}

/// A program that a check runs because it is the thing being built.
pub fn is_product(files: &dyn Files, path: &RepoPath) -> bool {
    let text = path.to_text();
    let is_among_source =
        text.split('/').rev().skip(1).any(|part| matches!(part, "src" | "lib" | "app" | "bin" | "cmd"))
            || path.parent().is_some_and(|package| files.kind(&package.join("__init__.py")) == Some(Kind::File));
    is_among_source && !is_named_for_checking(path)
}
