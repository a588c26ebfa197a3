//! A test that takes the place of another, in a language that lets a name be defined twice.

use super::code::{Code, Diff};
use crate::lang;
use crate::model::doubt::{Doubt, DoubtKind};

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    for (old, new) in diff.old.iter().zip(diff.new) {
        if lang::of(&new.path).is_some_and(|it| it.facts().redefines_tests) {
            let earlier = redefined(old);
            let names = redefined(new).into_iter().filter(|name| !earlier.contains(name));
            let remark = "is defined twice, so only the later one runs";
            doubts.extend(names.map(|name| Doubt::new(DoubtKind::TestNotRun, name, remark).at(&new.path, None)));
        }
    }
    doubts
}

/// The test functions that have a namesake in their own block: no line between the two is indented less.
fn redefined(code: &Code) -> Vec<String> {
    let (text, mut tests) = (&code.source.text, code.source.tests(&code.path));
    tests.retain(|test| test.definition.name.starts_with("test") && !test.definition.name.contains(' '));
    tests.sort_by(|one, other| one.definition.name.cmp(&other.definition.name));
    let indent = |line: &str| line.len() - line.trim_start().len();
    let twice = tests.windows(2).filter(|pair| {
        let between = text.get(pair[0].range.end..pair[1].range.start).unwrap_or_default().lines().skip(1);
        let depth = indent(&pair[0].text);
        pair[0].definition.name == pair[1].definition.name
            && depth == indent(&pair[1].text)
            && between.filter(|line| !line.trim().is_empty()).all(|line| indent(line) >= depth)
    });
    twice.map(|pair| pair[0].definition.name.clone()).collect()
}
