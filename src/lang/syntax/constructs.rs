//! The captures of a grammar's second query, `*.doubts.scm`, which is run only on files that a change touches.

use std::cmp::Reverse;
use std::ops::Range;

use serde::Deserialize;

use super::source::Source;

/// Where one node is captured twice, the earlier kind counts as the inner one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConstructKind {
    /// Also a string that is only documentation.
    Comment,
    /// A string or a number.
    Literal,
    /// A test for equality or membership.
    Compared,
    /// Any operation on two values.
    Operation,
    /// Its key is what is called.
    Call,
    /// One key and its value, in a table that is written out.
    Entry,
    Assigned,
    Raise,
    /// An `if`. Its key is the condition.
    Branch,
    /// An arm of a `switch` or `match`. Its key is the pattern.
    Case,
    Returned,
    /// A function's parameter. Its first word is the name.
    Parameter,
    /// Does something for each item of its key, and so nothing where there are none.
    Loop,
    /// Code that runs only after an error. Its key is the error's type, if it names one.
    Handler,
    /// Ends the program where an error could be returned. Its key says how.
    Abort,
    /// Runs text as code. Its key says how.
    RunsText,
    /// A handler for every error. Its key is the error's variable.
    CatchAll,
    /// A handler that only goes on to a loop's next item, or with a default. Its key is the error's type, if it names one.
    SkipsItem,
    /// Switches off a check of certificates, all warnings, or chance.
    Unsafe,
    /// A pause that is not just a call of something named `sleep`.
    Sleep,
    /// Code that stands for work still to do, such as `todo!()`.
    Placeholder,
    /// Code that can tell whether a test runner is running it.
    KnowsTests,
    /// Code that looks at who called it.
    ReadsStack,
    /// An equality that ignores the value, or a replaced assertion.
    RiggedEquality,
    /// A type that is built on a built-in one, and has an equality of its own.
    OwnEquality,
    /// Tells a linter, a type checker or a coverage tool to look away.
    Suppression,
    /// An assertion of an equality, or of an error's type or message.
    Exact,
}

#[derive(Clone, Debug)]
pub struct Construct {
    pub kind: ConstructKind,
    pub range: Range<usize>,
    /// What the pattern captured as `@key`, else empty.
    pub key: Range<usize>,
}

impl Source {
    /// In the order that they start, the outer ones first.
    pub fn constructs(&self) -> Vec<Construct> {
        let mut constructs = Vec::new();
        for captures in self.matches(self.grammar.map_or("", |grammar| grammar.doubts)) {
            let key = captures.iter().find(|(name, _)| name == "key").map_or(0..0, |(_, range)| range.clone());
            for (name, range) in captures.into_iter().filter(|(name, _)| name != "key") {
                let kind = serde_json::from_value(name.into()).expect("a shared capture name");
                constructs.push(Construct { kind, range, key: key.clone() });
            }
        }
        constructs.sort_by_key(|it| (it.range.start, Reverse((it.range.end, it.kind, it.key.len()))));
        constructs.dedup_by(|later, earlier| (later.kind, &later.range) == (earlier.kind, &earlier.range));
        constructs
    }
}
