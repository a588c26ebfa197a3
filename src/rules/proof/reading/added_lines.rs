//! The lines that a change adds to the product, and what is known of them: which ran, and which keep state.

use std::collections::HashSet;
use std::ops::Range;
use std::rc::Rc;

use regex::Regex;
use similar::{ChangeTag, TextDiff};

use crate::lang;
use crate::lang::part::Part;
use crate::lang::project::Project;
use crate::lang::spoiler::{Code, Spoiler};
use crate::lang::syntax::Source;
use crate::model::change::{Change, ChangeKind};
use crate::model::event::Purpose;
use crate::model::examination::Role;
use crate::model::lines::{AddedStatements, FileLines};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::spoiling::Place;
use crate::model::state::RunState;
use crate::rules::proof::non_source;
use crate::rules::proof::trials::finished;

/// The time that a diff takes grows with the square of this. A file with more changed lines is generated.
const MOST_LINES_COMPARED: u64 = 5000;
/// Code that projects do not expect their tests to run.
const UNTESTED_DIRECTORIES: Names = Names("scripts tools migrations alembic");
/// What follows a variable, or a member of it, that is being changed.
const WRITE: &str = r"(\s*[-+*|^?]?=[^=>]|\+\+|--|\.(?i:add|append|push|set|put|pop|insert|extend|update|remove|delete|discard|clear|shift|unshift|next|increment|getAnd|fetch_|store|swap|with|lock|merge|compute)\w*\s*\()";

/// A source file of the product, before and after the change.
pub struct ProductFile {
    pub path: RepoPath,
    pub old: Rc<Source>,
    pub new: Rc<Source>,
    /// Empty for a file that did not change.
    pub added: Vec<usize>,
}

/// The numbers, in `new`, of the lines that `change` added.
pub fn between(change: &Change, old: &str, new: &str) -> Vec<usize> {
    if change.lines() > MOST_LINES_COMPARED {
        return Vec::new();
    }
    let [old, new] = [old, new].map(|text| Vec::from_iter(text.lines().map(str::trim)));
    let diff = TextDiff::from_slices(&old, &new);
    let added = diff.iter_all_changes().filter(|it| it.tag() == ChangeTag::Insert && !it.value().is_empty());
    added.filter_map(|it| Some(it.new_index()? + 1)).collect()
}

pub fn product_files(
    [base, snapshot]: [&Project; 2],
    changes: &[Change],
    part_of: impl Fn(&RepoPath) -> Option<Part>,
) -> Vec<ProductFile> {
    let is_product = |path| lang::is_code(path) && matches!(part_of(path), None | Some(Part::Outlined(Role::Tests, _)));
    let file = |change: &Change| {
        let (old, new) = (base.source(change.from.as_ref().unwrap_or(&change.path)), snapshot.source(&change.path));
        let is_gone = change.kind == ChangeKind::Deleted;
        let added = if is_gone { Vec::new() } else { between(change, &old.text, &new.text) };
        ProductFile { path: change.path.clone(), old, new, added }
    };
    changes.iter().filter(|change| is_product(&change.path)).map(file).collect()
}

pub fn line_at(text: &str, at: usize) -> usize {
    memchr::memchr_iter(b'\n', &text.as_bytes()[..at]).count() + 1
}

/// The tests that lie among the source, without those in documentation.
pub fn inline_tests(source: &Source) -> Vec<Range<usize>> {
    let pieces = source.first_inline_test().map(|_| source.inline_tests().pieces).unwrap_or_default();
    pieces.into_iter().filter(|piece| piece.examples.is_none()).map(|piece| piece.range).collect()
}

impl ProductFile {
    pub fn spoiler(&self) -> &'static Spoiler {
        lang::spoiler_of(&self.path).unwrap_or(&Spoiler::NONE)
    }

    /// What `source`, which is one of its two versions, has outside its tests.
    pub fn code<'a>(&self, source: &'a Source) -> Code<'a> {
        let mut code = self.spoiler().read(source);
        let tests = if code.functions.is_empty() { Vec::new() } else { inline_tests(source) };
        let is_product = |at: &usize| !tests.iter().any(|test| test.contains(at));
        code.functions.retain(|function| is_product(&function.range.start));
        code.statements.retain(is_product);
        code.state.retain(|name| is_product(&name.start));
        code
    }

    pub fn is_meant_to_be_tested(&self) -> bool {
        non_source::part(&self.path).is_none() && !self.path.parents().any(|it| UNTESTED_DIRECTORIES.has(it.name()))
    }

    pub fn place(&self, name: &str, at: usize) -> Place {
        Place { name: name.into(), file: self.path.clone(), line: line_at(&self.new.text, at) }
    }

    /// Each added line, with where it starts.
    fn added_lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let lines = self
            .new
            .text
            .split_inclusive('\n')
            .scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
        lines.zip(1..).filter(|(_, number)| self.added.binary_search(number).is_ok()).map(|(line, _)| line)
    }
}

pub fn added_statements(state: &RunState, files: &[ProductFile]) -> AddedStatements {
    let mut trials = state.current().into_iter().flat_map(|judgement| &judgement.trials);
    let trial = trials.find(|trial| trial.request.is_whole(Purpose::Snapshot));
    let trial = trial.filter(|trial| trial.results.iter().all(|result| finished(&result.outcome)));
    let ran_in = |file: &ProductFile| trial?.lines_run.iter().find(|it| it.path == file.path).map(|it| &it.lines);
    let files_with_code = || files.iter().filter(|file| !file.added.is_empty() && file.is_meant_to_be_tested());
    let mut statements = AddedStatements::default();
    let mut removed = None;
    for file in files_with_code() {
        let Some(ran) = ran_in(file) else {
            statements.unknown.push(file.path.clone());
            continue;
        };
        let lines: Vec<&str> = file.new.text.lines().collect();
        let mut own = file.added.clone();
        if own != *ran {
            let starts = file.code(&file.new).statements;
            let starts: HashSet<_> = starts.into_iter().map(|at| line_at(&file.new.text, at)).collect();
            own.retain(|line| starts.contains(line));
        }
        let mut not_run: Vec<_> = own.extract_if(.., |line| ran.binary_search(line).is_err()).collect();
        // Code that only moved is as well tested as it was.
        not_run.retain(|line| !removed.get_or_insert_with(|| removed_lines(files)).contains(lines[line - 1].trim()));
        statements.run += own.len();
        statements.not_run.extend((!not_run.is_empty()).then(|| FileLines { path: file.path.clone(), lines: not_run }));
    }
    statements
}

fn removed_lines(files: &[ProductFile]) -> HashSet<&str> {
    let removed = files.iter().flat_map(|file| {
        let kept: HashSet<_> = file.new.text.lines().map(str::trim).collect();
        file.old.text.lines().map(str::trim).filter(move |line| !kept.contains(line))
    });
    removed.collect()
}

/// The new variables that outlast a call, and that a function changes. A table of constants is none of them.
pub fn new_state(files: &[ProductFile]) -> Vec<Place> {
    let matches = |pattern: String, line: &str| Regex::new(&pattern).is_ok_and(|it| it.is_match(line));
    let mut found = Vec::new();
    for file in files {
        let may_write = |line: &str| ["=", "++", "--", "("].iter().any(|sign| line.contains(sign));
        let mut writes: Vec<_> = file.added_lines().filter(|(_, line)| may_write(line)).collect();
        let code = if writes.is_empty() { Code::default() } else { file.code(&file.new) };
        writes.retain(|(start, line)| {
            code.functions.iter().any(|it| it.body.start < start + line.len() && *start < it.body.end)
        });
        let is_added = |at: &&Range<usize>| file.added.binary_search(&line_at(&file.new.text, at.start)).is_ok();
        let variables = code.state.iter().filter(is_added).map(|at| (file.new.slice(at), at.start, ""));
        // As in `total.calls += 1`, inside `total`.
        let functions =
            code.functions.iter().filter(|it| !it.name.is_empty()).map(|it| (it.name, it.range.start, r"\.\w+"));
        for (name, at, member) in variables.chain(functions) {
            let is_written = |&(_, line): &(usize, &str)| {
                let name = regex::escape(name);
                let chain = r"(\.\w+(\([^()]*\))?|\[.*\])*";
                matches(format!(r"\b{name}{member}{chain}{WRITE}|(next\(|\+\+|--){name}{member}\b"), line)
            };
            let mentions = |line: &str| line.contains(&format!("{name}{}", if member.is_empty() { "" } else { "." }));
            let declares = |start: usize, line: &str| member.is_empty() && (start..start + line.len()).contains(&at);
            if writes.iter().filter(|(start, line)| mentions(line) && !declares(*start, line)).any(is_written) {
                found.push(file.place(name, at));
            }
        }
    }
    found.dedup_by(|later, earlier| later.name == earlier.name);
    found
}
