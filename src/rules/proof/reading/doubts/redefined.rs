//! A test that takes the place of another, in a language that lets a name be defined twice.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::code::{Code, Diff};
use crate::lang;
use crate::lang::syntax::SourceTest;
use crate::model::doubt::{Doubt, DoubtKind};

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    for (old, new) in diff.old.iter().zip(diff.new) {
        if lang::of(&new.path).is_some_and(|it| it.facts().redefines_tests) {
            let earlier = LazyCell::new(|| redefined(old));
            let names = redefined(new).into_iter().filter(|name| !earlier.contains(name));
            let remark = "is defined twice, so only the later one runs";
            doubts.extend(names.map(|name| Doubt::new(DoubtKind::TestNotRun, name, remark).at(&new.path, None)));
        }
    }
    doubts
}

/// The test functions that have a namesake under the same line, such as `class TestCart:`, or both under none.
fn redefined(code: &Code) -> Vec<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let opening_line = |test: &SourceTest| {
        let depth = Some(indent(&test.text)).filter(|depth| *depth > 0)?;
        let above = code.source.text[..test.range.start].lines().rev();
        let mut lines = above.filter(|line| line.trim_start().starts_with(char::is_alphabetic));
        lines.find(|line| indent(line) < depth)
    };
    let (mut tests, mut seen) = (code.source.tests(&code.path), HashSet::new());
    tests.retain(|test| test.definition.name.starts_with("test") && !test.definition.name.contains(' '));
    let repeated = tests.iter().filter(|test| !seen.insert((&test.definition.name, opening_line(test))));
    repeated.map(|test| test.definition.name.clone()).collect()
}
