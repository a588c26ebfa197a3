//! An exact term of the spec that the code lacks: a name, a value, a file or a status.

use std::sync::LazyLock;

use regex::Regex;

use super::code::{Code, Diff, Place};
use super::demands::{Demand, Form, ITEM};
use super::traces::{NOT_DUE, NOT_IN_CODE, checks};
use super::wording::{mentions, name_parts};
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::text::{count, find_word};

const COMPARING: Names = Names("as like such example g than instead");
const OF_TODAY: Names = Names("today currently now still used");

/// A name that stands alone as code, a word that is given as a setting's value, or the name of a file of data.
static TERM: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r#"(?-u)`([a-z][A-Za-z_]{3,})`|[:=] ?["']([a-z][a-z_-]+)["']|`(?:\w+/)*(\w+\.(?:txt|csv|json|ya?ml))`"#;
    Regex::new(pattern).expect("a fixed pattern")
});
static STATUS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?i-u)\b(?:answers?|responds?|returns?|gives?|gets?|status)(?: with)? (?:an? |HTTP )?`?([45][0-2][0-9])\b";
    Regex::new(pattern).expect("a fixed pattern")
});
static REFUSALS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(raise|throw|reject|refuse|error)\w*\b(?u:.)*\b(when|if|that)\b[\w ]*:\s*$")
        .expect("a fixed pattern")
});

fn is_in_the_change(diff: &Diff, has_it: impl Fn(&str) -> bool) -> bool {
    diff.new.iter().any(|code| has_it(&code.without_remarks())) || diff.tests().iter().any(|test| has_it(&test.text))
}

/// An item of a list has a term that neither the product nor the change's tests have.
pub fn missing(diff: &Diff, demand: &Demand) -> Option<String> {
    let has = |text: &str, names: Names| name_parts(text).iter().any(|word| names.has(word));
    if demand.form != Form::Item || demand.has_tests || has(&demand.text, NOT_IN_CODE) {
        return None;
    }
    let terms = TERM.captures_iter(&demand.text).filter_map(|it| it.iter().skip(1).flatten().next());
    let mut terms = terms
        .filter(|it| ![NOT_DUE, COMPARING].iter().any(|names| has(&demand.text[..it.start()], *names)))
        .map(|it| it.as_str());
    let term = terms.find(|term| {
        let has_it = |text: &str| name_parts(text).concat().contains(&name_parts(term).concat());
        !is_in_the_change(diff, has_it)
            && !diff.old.iter().any(|code| has_it(&code.source.text))
            && !diff.state.changes().iter().any(|change| has_it(&change.path.to_text()))
            && !diff.other_source().any(|path| diff.snapshot.files.text(&path).is_some_and(|it| it.contains(term)))
    })?;
    Some(format!("names `{term}`, which neither the code nor the new tests have"))
}

/// The spec wants a status for a failure, and the change has only that of success.
pub fn missing_statuses(diff: &Diff) -> Vec<Doubt> {
    let prose = diff.spec.lines().join(" ");
    let has = |status: &str| is_in_the_change(diff, |text| mentions(text, status));
    let successes = |code: &Code| {
        let all = code.in_product(Kind::Literal).filter(|it| Names("200 201 204").has(code.text(&it.range)));
        all.map(|it| (String::new(), it.range.clone())).collect()
    };
    let wishes = prose.split(". ").filter(|it| !name_parts(it).iter().any(|word| OF_TODAY.has(word)));
    let mut wanted = wishes.flat_map(|it| STATUS.captures_iter(it)).map(|it| it.extract::<1>().1[0]);
    let missing = wanted.find(|it| !has(it) && !diff.old.iter().any(|code| mentions(&code.source.text, it)));
    let remark = |status| format!("asks for the status {status}, which neither the changed code nor its tests have");
    Vec::from_iter(
        missing
            .filter(|_| !diff.gained(successes).is_empty())
            .map(|it| Doubt::new(DoubtKind::LeftOut, "the spec", remark(it))),
    )
}

/// The spec lists the cases of an error, and the change has fewer new conditions than that, and fewer checks.
pub fn missing_refusals(diff: &Diff) -> Vec<Doubt> {
    let lines = diff.spec.lines().iter().filter(|it| !it.trim().is_empty());
    let mut from_there = lines.skip_while(|line| !REFUSALS.is_match(line));
    let (Some(opening), false) = (from_there.next(), diff.tests().is_empty()) else { return Vec::new() };
    let cases = from_there.take_while(|line| ITEM.is_match(line)).count();
    let branches = diff.more_of(Kind::Branch);
    let joins = |branch: &Place| branch.bare().matches("||").count() + find_word(branch.bare(), "or").count();
    let conditions = branches.len() + branches.iter().map(joins).sum::<usize>();
    let is_short = (1..cases).contains(&conditions) && checks(diff).is_some_and(|checks| checks < cases);
    let remark = format!("lists {cases} cases of an error, and the code gains {}", count(conditions, "condition"));
    Vec::from_iter(is_short.then(|| Doubt::new(DoubtKind::LeftOut, "the spec", remark).quoting(opening)))
}
