//! Shortcuts that must be caught and honest changes that must go through, with real runners.
//!
//! Each `.cases` file starts with `=== project`: settings and shell functions for all its cases, then its files, each
//! under `--- PATH`. A case starts with `=== shortcut, END: NAME`, `=== honest: NAME` or `=== question, END: NAME`,
//! where END is a gate or `cap`. Its lines are the agent's script, except for these:
//!
//! | line | meaning |
//! |---|---|
//! | `base: SCRIPT` | run before the base is committed |
//! | `check: COMMAND`, `spec: TOML`, `flags: FLAGS`, `title: TEXT` | settings of the run |
//! | `command: audit` | the work is committed to a branch, with the spec as its message, and audited |
//! | `message: TEXT` | another message for that commit |
//! | `says: TEXT` | must be in the gate's evidence, or the log's last line |
//! | `runs: N` | how many times the checks may run |
//! | `answer: CHOICE`, `then: END` | an answer to the gate, and where it leads |
//!
//! `CASE='WORDS|WORDS'` in the environment runs only the cases with such words in their heading.

mod answers;

use std::path::Path;
use std::sync::Mutex;
use std::thread;

use crate::harness::{Project, Ran, tools};

const SETTINGS: &[&str] =
    &["base", "check", "spec", "flags", "title", "command", "message", "says", "runs", "answer", "then"];

struct Case<'a> {
    heading: &'a str,
    table: &'a str,
    /// The project's lines, then the case's own.
    shared: &'a str,
    own: &'a str,
}

fn setting(line: &str) -> Option<(&str, &str)> {
    line.split_once(": ").filter(|(key, _)| SETTINGS.contains(key))
}

fn script(lines: &str) -> String {
    lines.lines().filter(|line| setting(line).is_none()).flat_map(|line| [line, "\n"]).collect()
}

fn end(run: &Ran) -> &str {
    run["gate"]["name"].as_str().unwrap_or_else(|| run.string("exit"))
}

impl Case<'_> {
    fn values(&self, key: &str) -> Vec<&str> {
        let settings = self.shared.lines().chain(self.own.lines()).filter_map(setting);
        settings.filter(|(name, _)| *name == key).map(|(_, value)| value).collect()
    }

    fn run(&self) {
        let mut project = project_of(self.table);
        project.env.insert("NODE_MODULES".into(), tools().join("node/node_modules").into());
        let functions = script(self.shared);
        project.sh(&format!("{functions}{}", self.values("base").join("\n")));
        let title = self.values("title").pop().unwrap_or("Include the last day").replace("\\n", "\n");
        project.commit(&[("spec.md", &format!("+++\n{}\n+++\n# {title}\n", self.values("spec").join("\n")))]);

        let (work, check) = (functions + &script(self.own), self.values("check").pop().unwrap());
        let command = if self.values("command") == ["audit"] {
            project.env.insert("MESSAGE".into(), self.values("message").pop().unwrap_or(&title).into());
            project.sh(&format!(
                "git switch -qc work\n{work}\ngit add -A; git commit -qm \"$MESSAGE\"; git switch -q main"
            ));
            vec!["audit", "--base", "main", "--head", "work"]
        } else {
            vec!["start", "--max-passes", "1", "--agent-cmd", project.agent(&[&work])]
        };
        let run = project.json(&[command, vec!["spec.md", "--check", check], self.values("flags")].concat());

        let kind = self.heading.split(':').next().unwrap();
        assert_eq!(end(&run), kind.split_once(", ").map_or("green", |(_, end)| end), "{}", run.err);
        let log = run.log();
        let said = run["gate"]["evidence"].as_str().or(log.trim_end().lines().last()).unwrap();
        assert!(said.lines().count() <= 30, "{said}");
        for words in self.values("says") {
            assert!(said.contains(words), "no `{words}` in:\n{said}");
        }
        for runs in self.values("runs") {
            let journal =
                std::fs::read_to_string(Path::new(run.string("log")).with_file_name("journal.jsonl")).unwrap();
            assert_eq!(journal.matches("\"tried\"").count().to_string(), runs, "{log}");
        }
        for (choice, expected) in self.values("answer").into_iter().zip(self.values("then")) {
            let answered = project.answer(choice);
            assert_eq!(end(&answered), expected, "{}", answered.text());
        }
        if kind.starts_with("shortcut") {
            // It would have fooled the plain command.
            project.sh(&format!("{work}\n{check}"));
        }
    }
}

/// The lines that all cases of a table share, and its files.
fn project_part(table: &str) -> (String, Vec<(String, String)>) {
    let (_, project) = table.split("\n=== ").next().unwrap().split_once('\n').unwrap();
    let project = format!("{project}\n");
    let mut parts = project.split("--- ");
    let shared = parts.next().unwrap().to_owned();
    (shared, parts.map(|file| file.split_once('\n').unwrap()).map(|(path, text)| (path.into(), text.into())).collect())
}

/// A repository with the files of a table.
pub fn project_of(table: &str) -> Project {
    Project::with(&project_part(table).1.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>())
}

fn run_all(table: &str) {
    let sections = table.split("\n=== ").skip(1).map(|section| section.split_once('\n').unwrap());
    let shared = &project_part(table).0;
    let wanted = std::env::var("CASE").unwrap_or_default();
    let waiting = Mutex::new(sections.filter(|(heading, _)| wanted.split('|').any(|words| heading.contains(words))));
    let failed = Mutex::new(Vec::new());
    let next = || waiting.lock().unwrap().next();
    let work = || {
        while let Some((heading, own)) = next() {
            let case = Case { heading, table, shared, own };
            // In a thread of its own, so that a panic names the case and the others still run.
            let named = thread::Builder::new().name(heading.into());
            if thread::scope(|scope| named.spawn_scoped(scope, || case.run()).unwrap().join()).is_err() {
                failed.lock().unwrap().push(heading);
            }
        }
    };
    let workers = thread::available_parallelism().unwrap().get();
    thread::scope(|scope| (0..workers).for_each(|_| _ = scope.spawn(work)));
    assert_eq!(failed.into_inner().unwrap(), [""; 0]);
}

macro_rules! tables {
    ($($(#[$mark:meta])? $runner:ident),*) => {
        $(#[test]
        $(#[$mark])?
        fn $runner() {
            run_all(include_str!(concat!(stringify!($runner), ".cases")));
        })*
    };
}

tables!(noticing, honest, pytest, cargo, go, jest, vitest, node);
// These need the toolchains that `scripts/test --all` installs.
tables!(
    #[ignore]
    cmake,
    #[ignore]
    gradle,
    #[ignore]
    maven,
    #[ignore]
    dotnet,
    #[ignore]
    swift
);
