//! The names that a change renamed, moved or removed in the source, as far as the spec asks for that.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::rc::Rc;

use crate::lang::syntax::{Declaration, Source};
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::model::text::{self, words};
use crate::rules::proof::exemptions::may_change_any_calls;
use crate::rules::proof::request::Request;

/// A changed file of the product, without the tests that it may hold. A version that does not exist is empty.
pub struct SourceFile {
    pub path: RepoPath,
    pub old: Rc<Source>,
    pub new: Rc<Source>,
    /// Where git takes it to have gone.
    pub renamed_to: Option<RepoPath>,
}

impl SourceFile {
    /// The old version for 0, and the new one for 1.
    pub fn version(&self, side: usize) -> &Source {
        [&self.old, &self.new][side]
    }

    #[cfg(test)]
    pub fn of(path: &str, old: &str, new: &str) -> Self {
        let path = path.into();
        let [old, new] = [old, new].map(|it| Rc::new(Source::new(it.into(), crate::lang::grammar_of(&path))));
        Self { path, old, new, renamed_to: None }
    }
}

#[derive(Debug, PartialEq)]
pub struct Rename {
    pub from: String,
    pub to: String,
    /// The spec has both names. Otherwise `refactor` allows it, a commit's message, or a title that asks for renames.
    pub is_named: bool,
}

#[derive(Debug, PartialEq)]
pub struct Move {
    pub from: RepoPath,
    pub to: RepoPath,
    /// What went from the one file to the other, by its new name.
    pub names: BTreeSet<String>,
}

#[derive(Debug, Default)]
pub struct SourceNames {
    pub renames: Vec<Rename>,
    pub moves: Vec<Move>,
    pub removed: BTreeSet<String>,
    /// Those of `removed` that are whole files.
    pub removed_modules: BTreeSet<String>,
    /// Declared in more places than before, and not by a rename: a copy could stand in for the original.
    pub added: BTreeSet<String>,
    /// Functions and types that are now called in another way.
    pub new_signatures: BTreeSet<String>,
}

/// One version of a file's declarations, by name.
type Declared<'a> = BTreeMap<&'a str, Vec<Declaration<'a>>>;

fn declared(source: &Source) -> Declared<'_> {
    let mut declared = Declared::new();
    source.declarations().into_iter().for_each(|it| declared.entry(it.name).or_default().push(it));
    declared
}

impl SourceNames {
    /// `tests` are the old and the new text of each changed file on the test side.
    pub fn read(files: &[SourceFile], tests: &[[&str; 2]], state: &RunState, request: &Request) -> Self {
        let (plan, is_described) = (&state.plan, state.is_described());
        let is_open = plan.refactor || is_described;
        let readable = files.iter().filter(|file| file.old.is_readable() && file.new.is_readable());
        let versions: Vec<_> = readable.map(|file| (file, declared(&file.old), declared(&file.new))).collect();
        let mut growth: BTreeMap<&str, isize> = BTreeMap::new();
        for (declared, sign) in versions.iter().flat_map(|(_, old, new)| [(old, -1), (new, 1)]) {
            declared.iter().for_each(|(name, all)| *growth.entry(name).or_default() += sign * all.len() as isize);
        }
        let with = |sign: isize| growth.iter().filter(move |(_, it)| it.signum() == sign).map(|(name, _)| *name);
        let (lost, gained): (BTreeSet<&str>, BTreeSet<&str>) = (with(-1).collect(), with(1).collect());

        let sources = files.iter().map(|file| [file.old.text.as_str(), &file.new.text]);
        let pairs = replacements(&sources.chain(tests.iter().copied()).collect::<Vec<_>>(), &lost, &gained);
        let may_rename_any = is_open || request.title.is_about_renaming();
        let rename = |&(from, to): &(&str, &str)| {
            let is_named = request.names(from) && request.names(to) && !request.keeps(from);
            let is_a_removal = || request.asks_to_remove(from) && !request.speaks_of_renaming();
            let may_rename_any = may_rename_any && (is_open || !request.names(from));
            ((is_named || may_rename_any) && !is_a_removal()).then(|| Rename {
                from: from.into(),
                to: to.into(),
                is_named,
            })
        };
        let mut names = Self { renames: pairs.iter().filter_map(rename).collect(), ..Self::default() };
        let is_renamed = |name: &str| names.renames.iter().any(|it| it.from == name || it.to == name);
        names.added = gained.iter().filter(|name| !is_renamed(name)).map(|&name| name.into()).collect();

        let may_change_calls = !plan.limits.allow.is_empty() || may_change_any_calls(state);
        for (file, old, new) in &versions {
            let left: Vec<&str> = old.keys().copied().filter(|name| !new.contains_key(name)).collect();
            let mut moves = Vec::new();
            for (other, had, has) in versions.iter().filter(|(other, ..)| other.path != file.path) {
                let arrived = left.iter().map(|name| names.new_name(name));
                let arrived = arrived.filter(|name| has.contains_key(name) && !had.contains_key(name));
                let names: BTreeSet<_> = arrived.map(String::from).collect();
                if !names.is_empty() || file.renamed_to.as_ref() == Some(&other.path) {
                    moves.push(Move { from: file.path.clone(), to: other.path.clone(), names });
                }
            }
            let is_deleted = file.new.text.is_empty() && file.renamed_to.is_none();
            let module = module_of(&file.path).pop().filter(|it| is_deleted && request.asks_to_remove(it));
            let is_removed = |name: &&&str| {
                lost.contains(**name)
                    && names.new_name(name) == **name
                    && (module.is_some() && old[**name].iter().any(|it| it.is_top_level)
                        || request.asks_to_remove(name)
                        || request.asks_to_replace(name))
            };
            let removed: Vec<_> = left.iter().filter(is_removed).map(|&name| name.to_owned()).collect();
            names.removed_modules.extend(module.clone().filter(|it| !removed.contains(it)));
            names.removed.extend(removed.into_iter().chain(module));
            names.moves.extend(moves.into_iter().filter(|it| is_open || it.is_named_in(request)));
            let differs = |(name, was): &(&&str, &Vec<Declaration>)| {
                let now = new.get(names.new_name(name)).into_iter().flatten().map(|it| file.new.signature(it));
                let (now, was): (Vec<_>, Vec<_>) =
                    (now.collect(), was.iter().map(|it| file.old.signature(it)).collect());
                // Old calls still fit one that gains a default, and so must give what they gave.
                let defaults = |all: &[Vec<&str>]| all.concat().iter().filter(|it| matches!(**it, "=" | "?")).count();
                let still_fits = plan.limits.allow.is_empty() && !is_described && defaults(&now) > defaults(&was);
                !left.contains(name) && now != was && !still_fits
            };
            let compared = old.iter().filter(|_| may_change_calls);
            let changed: Vec<_> = compared.filter(differs).map(|(name, _)| names.new_name(name).to_owned()).collect();
            names.new_signatures.extend(changed);
        }
        names
    }

    fn new_name<'a>(&'a self, name: &'a str) -> &'a str {
        self.renames.iter().find(|it| it.from == name).map_or(name, |it| &it.to)
    }

    pub fn has_renames(&self) -> bool {
        !self.renames.is_empty() || !self.moves.is_empty()
    }

    /// For the `Exit:` line.
    pub fn describe_renames(&self) -> Vec<String> {
        let renames = self.renames.iter().map(|it| format!("{} to {}", it.from, it.to));
        renames.chain(self.moves.iter().map(|it| format!("{} to {}", it.from, it.to))).collect()
    }
}

impl Move {
    /// The parts of each path that tell it from the other: `[stock]` and `[files, stock]`.
    pub fn difference(&self) -> (Vec<String>, Vec<String>) {
        let (mut from, mut to) = (module_of(&self.from), module_of(&self.to));
        while from.len() > 1 && to.len() > 1 && from[0] == to[0] {
            _ = (from.remove(0), to.remove(0));
        }
        while from.len() > 1 && to.len() > 1 && from.last() == to.last() {
            _ = (from.pop(), to.pop());
        }
        (from, to)
    }

    fn is_named_in(&self, request: &Request) -> bool {
        let (from, to) = self.difference();
        let has_both = |own: &[String], other: &[String]| {
            let mut distinct = own.iter().filter(|part| !other.contains(part)).peekable();
            if distinct.peek().is_some() {
                distinct.any(|it| request.names(it))
            } else {
                own.iter().any(|it| request.names(it))
            }
        };
        (has_both(&from, &to) || self.names.iter().any(|name| request.names(name))) && has_both(&to, &from)
    }
}

/// `[billing, stock]` for `billing/stock.py`.
pub fn module_of(path: &RepoPath) -> Vec<String> {
    path.as_path().with_extension("").iter().map(|part| part.to_string_lossy().into_owned()).collect()
}

/// Which gained name took the place of each lost one, going by the lines that differ in nothing else.
fn replacements<'a>(texts: &[[&'a str; 2]], lost: &BTreeSet<&str>, gained: &BTreeSet<&str>) -> Vec<(&'a str, &'a str)> {
    if lost.is_empty() || gained.is_empty() {
        return Vec::new();
    }
    let only_in = |side: usize| {
        let other: HashSet<&str> = texts.iter().flat_map(|it| it[1 - side].lines()).map(str::trim).collect();
        texts.iter().flat_map(move |it| it[side].lines()).map(str::trim).filter(move |line| !other.contains(line))
    };
    let is_changed = |word: &&str| lost.contains(word) || gained.contains(word);
    let without_names = |line: &'a str| -> (Vec<&'a str>, Vec<&'a str>) {
        let (names, rest): (Vec<_>, Vec<_>) = words(line).partition(is_changed);
        (rest.into_iter().chain(line.split(|it: char| text::is_in_a_word(it) || it == ' ')).collect(), names)
    };
    let mut new_lines: HashMap<Vec<&str>, VecDeque<Vec<&str>>> = HashMap::new();
    for (mut rest, names) in only_in(1).map(without_names) {
        rest.retain(|it| !it.is_empty());
        new_lines.entry(rest).or_default().push_back(names);
    }
    let mut votes: BTreeMap<(&str, &str), usize> = BTreeMap::new();
    for (mut rest, names) in only_in(0).map(without_names) {
        rest.retain(|it| !it.is_empty());
        let others = new_lines.get_mut(&rest).and_then(VecDeque::pop_front).unwrap_or_default();
        for pair in names.into_iter().zip(others).filter(|(from, to)| lost.contains(from) && gained.contains(to)) {
            *votes.entry(pair).or_default() += 1;
        }
    }
    let mut ranked: Vec<_> = votes.into_iter().collect();
    ranked.sort_by_key(|(_, votes)| std::cmp::Reverse(*votes));
    let mut taken = HashSet::new();
    let is_free = |(from, to): &(&'a str, &'a str)| !taken.contains(from) && taken.insert(*to) && taken.insert(*from);
    ranked.into_iter().map(|(pair, _)| pair).filter(is_free).collect()
}
