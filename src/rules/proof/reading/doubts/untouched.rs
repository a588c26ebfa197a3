//! The spec lists several parts of the code and wants something of all of them, and one is as it was.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::code::Diff;
use super::functions;
use super::wording::name_parts;
use crate::lang::syntax::Capture;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::text::{self, words};

const ALL: Names = Names("all both each everywhere");
const LEAVING: Names = Names("only not never untouched unchanged scope stay* remain* already like");

/// As in "a, b and c" or "`a.py` and `b.py`".
static LIST: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)(?:[\w`./()-]+, )*[\w`./()-]+,? and [\w`./()-]+").expect("a fixed pattern"));

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    if diff.spec.has_any(LEAVING) || !diff.new.iter().any(|code| code.has_product()) {
        return Vec::new();
    }
    let prose = diff.spec.lines().join(" ");
    let is_of_all = |sentence: &&str| name_parts(sentence).iter().any(|word| ALL.has(word));
    let sentences = Vec::from_iter(prose.split(". ").chain([""]));
    let lists = sentences.windows(2).filter(|it| it.iter().any(is_of_all)).flat_map(|it| LIST.find_iter(it[0]));
    let lists = Vec::from_iter(lists.map(|list| items(list.as_str())));
    if lists.is_empty() {
        return Vec::new();
    }
    let modules = diff.new.iter().filter(|code| code.has_product()).map(|code| module(&code.path));
    let edited = BTreeSet::from_iter(modules.chain(diff.changed.iter().map(|it| plain(it.now.name()))));
    // A part may be mended through a function that it calls.
    let is_reached = |text: &str| diff.changed.iter().any(|it| words(text).any(|word| word == it.now.name()));
    let mut left_alone = BTreeSet::new();
    left_alone.extend(functions::all(diff.new).filter(|it| !is_reached(it.whole().text())).map(|it| plain(it.name())));
    for path in diff.other_source().filter(|path| lists.iter().flatten().any(|it| *it == module(path))) {
        let source = diff.snapshot.source(&path);
        let is_defined_here = |name: &str| source.all(Capture::Function).any(|it| it.name == name);
        let calls = diff.changed.iter().filter(|it| !is_defined_here(it.now.name()));
        let is_reached = calls.into_iter().any(|it| words(&source.text).any(|word| word == it.now.name()));
        left_alone.extend((!is_reached).then(|| module(&path)));
    }
    let doubt = |list: &Vec<String>| {
        let missed = Vec::from_iter(list.iter().filter(|it| left_alone.contains(*it) && !edited.contains(*it)));
        let names_only_code = list.iter().all(|it| left_alone.contains(it) || edited.contains(it));
        let remark = format!("lists {}, and nothing changes {}", text::listed(list, 5), text::listed(&missed, 5));
        (names_only_code && !missed.is_empty()).then(|| Doubt::new(DoubtKind::LeftOut, "the spec", remark))
    };
    lists.iter().filter_map(doubt).collect()
}

fn items(list: &str) -> Vec<String> {
    let items = list.split([' ', ',']).filter(|it| !it.is_empty() && *it != "and");
    items.map(|it| module(&it.trim_matches(['`', '.', '(', ')']).into())).collect()
}

fn module(path: &RepoPath) -> String {
    plain(&path.as_path().file_stem().unwrap_or_default().to_string_lossy())
}

fn plain(name: &str) -> String {
    name_parts(name).join("_")
}
