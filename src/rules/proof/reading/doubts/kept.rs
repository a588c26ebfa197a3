//! What the spec says to delete or to rename is still there.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::code::Diff;
use super::functions::{self, Function};
use super::unused::uses;
use crate::lang;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::layout::is_file;
use crate::model::names::Names;
use crate::rules::proof::request::Request;

const ABOUT_KEEPING_A_NAME: Names = Names("alias* deprecat* compatib* keep* shim wrapper");

static RENAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)^rename `?(\w+)(?:\(\))?`? to `?(\w+)").expect("a fixed pattern"));

/// The spec says to delete a file or a function, and it is still there.
pub fn not_deleted(diff: &Diff) -> Vec<Doubt> {
    let request = Request::of(&diff.state.plan);
    let is_there = |name: &&str| {
        lang::is_code(&(*name).into()) && is_file(diff.snapshot.files, &(*name).into())
            || still_defined(diff, name).is_some() && uses(diff.new, name).len() >= uses(diff.old, name).len()
    };
    let names = BTreeSet::from_iter(diff.spec.code_spans().map(|(span, _)| span));
    let kept = names.into_iter().filter(is_there).filter(|name| request.says_to_remove_all_of(name));
    kept.map(|it| Doubt::new(DoubtKind::LeftOut, "the spec", format!("says to remove {it}, which is still there")))
        .collect()
}

/// The title asks to rename a function, and the change leaves it under its old name.
pub fn not_renamed(diff: &Diff) -> Vec<Doubt> {
    let asked = RENAME.captures(&diff.state.plan.title).filter(|_| !diff.spec.speaks_of(ABOUT_KEEPING_A_NAME));
    let Some((_, [old, new])) = asked.map(|it| it.extract()) else { return Vec::new() };
    let kept = still_defined(diff, old);
    let remark = format!("still has {old}, which is to become {new}");
    Vec::from_iter(kept.map(|it| it.header().doubt(DoubtKind::LeftOut, remark)))
}

/// A function of this name, where the changed files have as many as before.
fn still_defined<'a>(diff: &'a Diff, name: &str) -> Option<Function<'a>> {
    let named = |files| Vec::from_iter(functions::all(files).filter(|it| it.name() == name));
    let now = named(diff.new);
    now.first().copied().filter(|_| now.len() >= named(diff.old).len())
}
