//! The state of a shell at some command, as far as it can be told without running anything.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::parser::Command;
use super::programs::Languages;
use super::word::Word;
use crate::model::files::Files;
use crate::model::layout::matching;
use crate::model::path::RepoPath;

#[derive(Clone, Default)]
pub struct ShellState {
    pub cwd: RepoPath,
    /// The script's own directory.
    pub home: RepoPath,
    /// The script is itself a test, so a program that it feeds or loads is what is being tested.
    pub is_in_a_test: bool,
    /// So is a program whose output is kept or compared.
    pub is_compared: bool,
    /// The files and text that reach the command through a pipe or a redirection.
    pub input: Vec<String>,
    /// Every value that each has had. We cannot tell which branch or round of a loop applies, so each is tried.
    pub variables: BTreeMap<String, Vec<String>>,
    pub functions: BTreeMap<String, Rc<[Command]>>,
    pub sourced: BTreeSet<RepoPath>,
    /// A script is read once for each value, and this counts from 0 to `last_round`.
    pub round: usize,
    pub last_round: usize,
}

impl ShellState {
    /// After a `shift`, `$1` may be any of them.
    pub fn with_arguments(&self, arguments: &[String]) -> Self {
        let mut state = self.clone();
        state.variables.extend(["@", "*"].map(|name| (name.into(), vec![arguments.join(" ")])));
        for number in 1..=9 {
            state.variables.insert(number.to_string(), arguments.get(number - 1..).unwrap_or_default().to_vec());
        }
        state
    }

    /// The one of `values` that this round tries.
    pub fn choose<T: Clone>(&mut self, values: &[T]) -> Option<T> {
        self.last_round = self.last_round.max(values.len().checked_sub(1)?);
        Some(values[self.round % values.len()].clone())
    }

    pub fn assign(&mut self, command: &Command, languages: &Languages) {
        for (name, words) in &command.assignments {
            let words = self.expand(words, languages);
            let values = if command.is_loop_head() { words } else { vec![words.join(" ")] };
            let known = self.variables.entry(name.clone()).or_default();
            known.retain(|value| !values.contains(value));
            // A value that doubles itself would otherwise grow without limit.
            known.extend(values.into_iter().filter(|value| value.len() < 10_000));
        }
    }

    pub fn expand(&mut self, words: &[Word], languages: &Languages) -> Vec<String> {
        let mut expanded: Vec<String> = Vec::new();
        for word in words {
            let text = word.expand(|name| match self.variables.get(name).cloned() {
                Some(values) => self.choose(&values),
                // An unset `$PYTHON` or `$(MAKE)` most likely stands for the program of that name.
                None => Some(name.to_lowercase()).filter(|program| {
                    let is_known = |list| languages.lists(list, program, &[]);
                    program == "make" || is_known(|it| it.launchers) || is_known(|it| it.utilities)
                }),
            });
            let is_inline_script = expanded.last().is_some_and(|flag| flag.starts_with('-') && flag.ends_with('c'));
            match word.text.starts_with('$') && !is_inline_script {
                true => expanded.extend(text.split_whitespace().map(String::from)),
                false => expanded.push(text),
            }
        }
        expanded
    }

    /// Where a bare `program` is looked for, if the script has added to `PATH`.
    pub fn on_the_path(&self, program: &str) -> Vec<String> {
        let directories = self.variables.get("PATH").into_iter().flatten().flat_map(|value| value.split(':'));
        let added = directories.filter(|directory| *directory != "*" && !program.contains('/'));
        added.map(|directory| format!("{directory}/{program}")).collect()
    }

    /// The existing paths that `word` may mean. An unknown start, as in `$HERE/a.sh`, is tried from several places.
    pub fn locate(&self, files: &dyn Files, word: &str) -> Vec<RepoPath> {
        let root = RepoPath::default();
        let (starts, pattern) = match word.strip_prefix("*/").or((word == "*").then_some("")) {
            Some(rest) => (vec![&self.home, &self.cwd, &root], rest),
            None if word.contains('/') => (vec![&self.cwd, &root], word),
            None => (vec![&self.cwd], word),
        };
        starts.iter().map(|start| matching(files, start, pattern)).find(|paths| !paths.is_empty()).unwrap_or_default()
    }
}
