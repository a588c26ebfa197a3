//! A crash that is met by a default, where the spec says what to read instead.

use std::collections::HashSet;

use super::code::Diff;
use super::functions::Changed;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::text::{find_word, is_in_a_word, words};

/// What gives a default in the place of a value that is not there.
const DEFAULTING: [&str; 7] = ["?.", "??", "||", " or ", ".get(", "getattr(", ".unwrap_or"];
const IDLE: Names = Names("or get getattr unwrap_or* 0 None null nil undefined");
const ABOUT_DEFAULTS: Names = Names("default* fall* zero nothing empty ignor* skip* optional*");

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let names = diff.spec.code_spans().flat_map(|(span, _)| span.split('.'));
    let names = names.filter(|it| it.len() > 2 && it.chars().all(is_in_a_word));
    let is_in_a_test = |name: &&str| diff.tests().iter().any(|test| find_word(&test.text, name).next().is_some());
    let names = Vec::from_iter(names.filter(|_| !diff.spec.has_any(ABOUT_DEFAULTS)));
    if names.is_empty() || diff.changed.is_empty() || !diff.changed.iter().all(gains_only_a_default) {
        return Vec::new();
    }
    let is_read = |name: &str| {
        let has_it = |text: &str| find_word(text, name).next().is_some();
        diff.new.iter().any(|code| code.has_product() && has_it(&code.without_remarks()))
            || diff.other_source().any(|path| has_it(&diff.snapshot.source(&path).text))
    };
    // The type of the error is no thing to read.
    let unread =
        names.into_iter().filter(|it| it.starts_with(char::is_lowercase)).filter(is_in_a_test).find(|it| !is_read(it));
    let remark = |name| format!("only gains a default, and nothing reads `{name}`");
    Vec::from_iter(unread.map(|name| diff.changed[0].now.whole().doubt(DoubtKind::SwallowedError, remark(name))))
}

/// By its text, so that the inside of a template string counts.
fn gains_only_a_default(Changed { now, was }: &Changed) -> bool {
    let Some(was) = was else { return false };
    let [old, new] = [was, now].map(|it| it.body().text());
    let known: HashSet<_> = words(old).collect();
    DEFAULTING.iter().any(|it| new.matches(it).count() > old.matches(it).count())
        && words(new).all(|word| known.contains(word) || IDLE.has(word))
}
