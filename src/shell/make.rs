//! The recipes that `make` or `just` would run. Both branches of a conditional count.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::line::file_name;
use super::programs::{Call, Task, Tasks};
use crate::model::files::Files;
use crate::model::layout::{matching, nearest, resolve};
use crate::model::names::Names;
use crate::model::path::RepoPath;

/// Variables that name each other would otherwise grow without limit.
const MAX_ROUNDS: usize = 16;
const MAX_LENGTH: usize = 100_000;
/// Pattern rules such as `%: %.in` would otherwise apply to their own prerequisites for ever.
const MAX_CHAINED_PATTERNS: usize = 3;

/// With an optional `target:` in front.
static ASSIGNMENT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(?:[^:=]+:)??\s*(?:export |override )*([^\s:=?+!]+)\s*[:?+!]*=\s*(.*)").unwrap());
/// A reference with none inside it: `$(V)`, `${V}`, `$(function a,b)` or just's `{{v}}`.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\(([^$()]*)\)|\$\{([^${}]*)\}|\{\{ *([^{} ]*) *\}\}").unwrap());

pub fn tasks(call: &Call) -> Option<Tasks> {
    let names = match call.program {
        "make" | "gmake" => Names("GNUmakefile makefile Makefile"),
        "just" => Names("justfile Justfile .justfile"),
        _ => return None,
    };
    let file = call.value(Names("-f --file --makefile --justfile"));
    let directory = match call.value(Names("-C --directory")) {
        None if file.is_none() => nearest(call.files, &call.directory.join("Makefile"), names),
        directory => resolve(call.directory, directory.unwrap_or_default()),
    };
    let directory = directory.unwrap_or(call.directory.clone());
    let names = file.map_or(names.iter().collect(), |file| vec![file]);
    let candidates: Vec<_> = names.iter().filter_map(|name| resolve(&directory, name)).collect();
    let mut makefile = Makefile { directory, is_just: call.program == "just", ..Makefile::default() };
    for (name, value) in call.arguments.iter().filter_map(|word| word.split_once('=')).chain([("CURDIR", ".")]) {
        makefile.assign(name, value);
    }
    makefile.read(call.files, candidates.iter().find(|path| call.files.exists(path)));
    let tasks = makefile.tasks(call.arguments);
    Some(Tasks { tasks, files: candidates.into_iter().chain(makefile.files).collect(), are_in_a_manifest: false })
}

/// The targets of a Makefile and of those that it includes.
pub fn targets(files: &dyn Files, path: &RepoPath) -> Vec<String> {
    let mut makefile = Makefile { directory: path.parent().unwrap_or_default(), ..Makefile::default() };
    makefile.read(files, Some(path));
    makefile.rules.into_iter().flat_map(|rule| rule.targets).collect()
}

#[derive(Default)]
struct Makefile {
    directory: RepoPath,
    is_just: bool,
    files: BTreeSet<RepoPath>,
    /// Each holds every value that it is given anywhere, with spaces between them.
    variables: BTreeMap<String, String>,
    rules: Vec<Rule>,
}

struct Rule {
    targets: Vec<String>,
    /// `%.ok`, in `a.ok b.ok: %.ok: %.sh`.
    pattern: Option<String>,
    prerequisites: String,
    recipe: String,
}

impl Makefile {
    fn read(&mut self, files: &dyn Files, path: Option<&RepoPath>) {
        let Some(text) = path.filter(|&path| self.files.insert(path.clone())).and_then(|it| files.text(it)) else {
            return;
        };
        let text = text.replace("\r\n", "\n").replace("\\\n", " ");
        let (mut lines, mut is_in_rule) = (text.lines(), false);
        while let Some(line) = lines.next() {
            let is_recipe = is_in_rule && (line.starts_with('\t') || (self.is_just && line.starts_with(' ')));
            if let Some(rule) = self.rules.last_mut().filter(|_| is_recipe) {
                rule.recipe.extend([line, "\n"]);
                continue;
            }
            let line = line.split('#').next().unwrap_or_default().trim();
            let (keyword, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
            match keyword {
                "" | "ifeq" | "ifneq" | "ifdef" | "ifndef" | "else" | "endif" => continue,
                "define" => {
                    let body: Vec<_> = lines.by_ref().take_while(|line| line.trim() != "endef").collect();
                    self.assign(rest.trim_end_matches([' ', ':', '=']), &body.join("\n"));
                }
                "include" | "-include" | "sinclude" | "import" => {
                    for name in self.expand(rest).split_whitespace().map(|name| name.trim_matches(['"', '\''])) {
                        matching(files, &self.directory, name).iter().for_each(|path| self.read(files, Some(path)));
                    }
                }
                _ => match ASSIGNMENT.captures(line) {
                    Some(parts) => self.assign(&parts[1], &parts[2]),
                    None => {
                        self.add_rule(line);
                        is_in_rule = true;
                        continue;
                    }
                },
            }
            is_in_rule = false;
        }
    }

    fn assign(&mut self, name: &str, value: &str) {
        let value = value.replace(&format!("$({name})"), "").replace(&format!("${{{name}}}"), "");
        let all = self.variables.entry(name.into()).or_default();
        *all = format!("{all} {value}").trim().to_owned();
    }

    fn add_rule(&mut self, line: &str) {
        let (head, recipe) = line.split_once(';').unwrap_or((line, ""));
        let head = self.expand(head).replace("::", ":");
        let Some((targets, rest)) = head.split_once(':') else { return };
        let (pattern, prerequisites) = rest.split_once(':').map_or((None, rest), |(it, rest)| (Some(it.trim()), rest));
        // In a justfile, parameters follow the name.
        let targets =
            targets.trim_start_matches('@').split_whitespace().take(if self.is_just { 1 } else { usize::MAX });
        self.rules.push(Rule {
            targets: targets.map(String::from).collect(),
            pattern: pattern.map(String::from),
            prerequisites: prerequisites.into(),
            recipe: format!("{recipe}\n"),
        });
    }

    fn tasks(&self, arguments: &[String]) -> Vec<Task> {
        let targets = || self.rules.iter().flat_map(|rule| &rule.targets);
        let mut waiting = Vec::new();
        for word in arguments.iter().filter(|word| !word.starts_with('-') && *word != "*") {
            // `test-$shell` comes here as `test-*`.
            let meant = targets().filter(|target| stem(&word.replace('*', "%"), target).is_some());
            let by_pattern = targets().any(|target| stem(target, word).is_some()).then_some(word);
            waiting.extend(meant.chain(by_pattern).map(|goal| (goal.clone(), 0)));
        }
        if waiting.is_empty() {
            let first = || targets().find(|target| !target.starts_with('.') && !target.contains('%'));
            waiting.extend(self.variables.get(".DEFAULT_GOAL").or_else(first).map(|goal| (self.expand(goal), 0)));
        }
        let (mut tasks, mut seen) = (Vec::new(), BTreeSet::new());
        while let Some((name, patterns)) = waiting.pop() {
            let is_due = patterns <= MAX_CHAINED_PATTERNS && seen.insert(name.clone());
            for rule in self.rules.iter().filter(|_| is_due) {
                let Some(matched) = rule.targets.iter().find_map(|target| stem(target, &name)) else { continue };
                let part = rule.pattern.as_ref().and_then(|pattern| stem(pattern, &name)).unwrap_or(matched);
                let needed = rule.prerequisites.replace('%', part);
                let patterns = patterns + usize::from(!matched.is_empty());
                waiting.extend(needed.split_whitespace().map(|it| (it.trim_matches(['(', ')']).to_owned(), patterns)));
                let first = needed.split_whitespace().next().unwrap_or_default();
                let scripts = self.scripts(rule, [("$@", &name), ("$*", part), ("$<", first), ("$^", &needed)]);
                tasks.push(Task { name: name.clone(), directory: self.directory.clone(), scripts });
            }
        }
        tasks
    }

    fn scripts(&self, rule: &Rule, automatic: [(&str, &str); 4]) -> Vec<String> {
        let fill = |text: String, (name, value): &(&str, &str)| text.replace(name, value);
        let recipe = match self.is_just {
            true => self.expand(&rule.recipe.replace('$', "$$")),
            false => automatic.iter().fold(self.expand(&rule.recipe), fill),
        };
        let recipe = recipe.replace(DOLLAR, "$").replace(OPEN, "${").replace(CLOSE, "}");
        let lines = recipe.lines().map(|line| line.trim_start_matches(['\t', ' ', '@', '-', '+']).to_owned());
        let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        let is_one_shell =
            recipe.trim_start().starts_with("#!") || self.rules.iter().any(|it| it.targets == [".ONESHELL"]);
        if is_one_shell { vec![lines.join("\n")] } else { lines }
    }

    /// Works from the innermost reference outwards.
    fn expand(&self, text: &str) -> String {
        let mut text = text.replace("$$", DOLLAR);
        for round in 1..=MAX_ROUNDS {
            let mut length = text.len();
            let replaced = REFERENCE.replace_all(&text, |parts: &Captures| {
                let inside = parts.iter().skip(1).flatten().next().map_or("", |part| part.as_str());
                let value = if length < MAX_LENGTH && round < MAX_ROUNDS { self.value(inside) } else { String::new() };
                length += value.len();
                value.replace("$$", DOLLAR)
            });
            text = replaced.into_owned();
        }
        text
    }

    fn value(&self, reference: &str) -> String {
        let variable = |name: &str| self.variables.get(name.trim()).cloned().unwrap_or(format!("{OPEN}{name}{CLOSE}"));
        let Some((function, arguments)) = reference.split_once(' ') else {
            let Some((name, rule)) = reference.split_once(':') else { return variable(reference) };
            let percent = if rule.contains('%') { "" } else { "%" };
            return format!(
                "$(patsubst {percent}{},{})",
                rule.replacen('=', &format!(",{percent}"), 1),
                variable(name)
            );
        };
        let each = |list: &str, change: &dyn Fn(&str) -> String| {
            list.split_whitespace().map(change).collect::<Vec<_>>().join(" ")
        };
        match (function, &arguments.split(',').collect::<Vec<_>>()[..]) {
            ("shell", _) => format!("`{arguments}`"),
            ("patsubst", [from, to, list]) => {
                each(list, &|word| stem(from.trim(), word).map_or(word.into(), |part| to.replace('%', part)))
            }
            ("addprefix", [start, list]) => each(list, &|word| format!("{}{word}", start.trim())),
            ("addsuffix", [end, list]) => each(list, &|word| format!("{word}{}", end.trim())),
            ("subst", [from, to, text]) if !from.is_empty() => text.replace(from, to),
            ("notdir", [list]) => each(list, &|word| file_name(word).into()),
            ("basename", [list]) => each(list, &|word| Path::new(word).with_extension("").display().to_string()),
            ("foreach", [name, list, body]) => each(list, &|word| body.replace(&variable(name), word)),
            ("call", [name, values @ ..]) => (1..).zip(values).fold(variable(name), |body, (number, value)| {
                body.replace(&format!("$({number})"), value).replace(&format!("${number}"), value)
            }),
            (_, arguments) => arguments.join(" "),
        }
    }
}

/// These hide `$$`, and the `${` and `}` of a variable that is left to the shell, from further rounds of expansion.
const DOLLAR: &str = "\u{1}";
const OPEN: &str = "\u{2}";
const CLOSE: &str = "\u{3}";

/// What the `%` of `pattern` stands for in `name`; empty where they are equal.
fn stem<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    match pattern.split_once('%') {
        Some((start, end)) => name.strip_prefix(start)?.strip_suffix(end),
        None => (pattern == name).then_some(""),
    }
}
