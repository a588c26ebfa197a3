//! Which files lead to which, in languages where code is used by its name and no import has to lead to its file.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::project::Project;
use crate::model::names::Names;
use crate::model::path::RepoPath;

#[derive(Debug)]
pub struct NameLinks {
    /// A query for each list of extensions, with these captures:
    ///
    /// | capture | is |
    /// |---|---|
    /// | `@name` | a name that the file defines for others to use |
    /// | `@supertype` | a type that it extends or implements |
    /// | `@loads` | the path of a file that it includes |
    /// | `@announced` | a name that it only announces, as a prototype does |
    pub queries: &'static [(Names, &'static str)],
    /// Words which show that code is started without being named: by a framework, by reflection or as a program.
    pub starts_anything: Names,
}

/// The sources of one build, by what they define.
#[derive(Default)]
struct Index<'a> {
    definers: HashMap<String, Vec<&'a RepoPath>>,
    subtypes: HashMap<String, Vec<&'a RepoPath>>,
    by_stem: HashMap<String, Vec<&'a RepoPath>>,
    files: HashMap<&'a RepoPath, FileNames>,
}

#[derive(Default)]
struct FileNames {
    defined: Vec<String>,
    supertypes: Vec<String>,
    loaded: Vec<String>,
    /// All its other words, also those in strings.
    used: HashSet<String>,
}

impl NameLinks {
    pub const NONE: Self = Self { queries: &[], starts_anything: Names::NONE };

    fn query(&self, path: &RepoPath) -> Option<&'static str> {
        self.queries.iter().find(|(extensions, _)| extensions.has(path.extension())).map(|(_, query)| *query)
    }

    pub fn can_read(&self, path: &RepoPath) -> bool {
        self.query(path).is_some()
    }

    /// Those of `sources` that `start`, which is one of them, leads to. `None` where that could be any, as when it
    /// loads a file in another language.
    pub fn follow(&self, project: &Project, sources: &[RepoPath], start: &RepoPath) -> Option<BTreeSet<RepoPath>> {
        let index = self.index(project, sources);
        let (mut reached, mut waiting) = (BTreeSet::from([start.clone()]), vec![(start, false)]);
        let mut seen = HashSet::new();
        while let Some((file, is_subtype)) = waiting.pop() {
            let names = index.files.get(file)?;
            if names.used.iter().any(|word| self.starts_anything.has(word)) {
                return None;
            }
            let named = names.used.iter().chain(&names.supertypes).filter_map(|name| index.definers.get(name));
            let loaded = names.loaded.iter().filter_map(|stem| index.by_stem.get(stem));
            // Code that uses an interface may be handed any class that implements it, directly or not.
            let types = names.used.iter().chain(names.defined.iter().filter(|_| is_subtype));
            let subtypes =
                types.filter(|name| index.definers.contains_key(*name)).filter_map(|it| index.subtypes.get(it));
            let subtypes = subtypes.flatten().filter(|path| !(project.is_test_side)(path)).map(|&path| (path, true));
            for next in named.chain(loaded).flatten().map(|&path| (path, false)).chain(subtypes) {
                if seen.insert(next) {
                    reached.insert(next.0.clone());
                    waiting.push(next);
                }
            }
        }
        Some(reached)
    }

    fn index<'a>(&self, project: &Project, sources: &'a [RepoPath]) -> Index<'a> {
        let mut index = Index::default();
        for path in sources {
            let stem = stem(&path.to_text());
            index.by_stem.entry(stem.clone()).or_default().push(path);
            let Some(names) = self.query(path).map(|query| read(project, path, query)) else { continue };
            // A grammar may miss a definition. Most are in a file of their own name.
            let by_file_name = stem.starts_with(char::is_uppercase).then_some(&stem);
            for name in names.defined.iter().chain(by_file_name) {
                index.definers.entry(name.clone()).or_default().push(path);
            }
            names.supertypes.iter().for_each(|name| index.subtypes.entry(name.clone()).or_default().push(path));
            index.files.insert(path, names);
        }
        index
    }
}

fn read(project: &Project, path: &RepoPath, query: &'static str) -> FileNames {
    let (source, mut names) = (project.source(path), FileNames::default());
    let mut rest = source.text.clone();
    for (capture, range) in source.matches(query).into_iter().flatten() {
        let text = source.slice(&range);
        match capture.as_str() {
            // Of `Shop.Cart`, the rest is a namespace that many files share.
            "name" => names.defined.extend(words(text).last()),
            "supertype" => names.supertypes.extend(words(text)),
            "loads" => {
                names.loaded.push(stem(text));
                continue;
            }
            "announced" => {}
            _ => continue,
        }
        rest.replace_range(range, &" ".repeat(text.len()));
    }
    FileNames { used: words(&rest).collect(), ..names }
}

fn words(text: &str) -> impl Iterator<Item = String> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty()).map(String::from)
}

/// `money`, of `"../src/money.h"`.
fn stem(path: &str) -> String {
    let name = path.rsplit('/').next().unwrap_or(path).trim_matches(['"', '\'', '<', '>']);
    name.split('.').next().unwrap_or(name).to_owned()
}
