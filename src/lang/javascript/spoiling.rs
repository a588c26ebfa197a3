//! Spoiling JavaScript and TypeScript. A helper runs the body, and so knows the type of what it returns.

use crate::lang::spoiler::{Function, Insertions, Spoiler, TEXT};
use crate::model::names::Names;
use crate::model::spoiling::Way;

pub const SPOILER: Spoiler = Spoiler {
    extensions: Names("js jsx mjs cjs ts mts cts tsx"),
    query: include_str!("code.scm"),
    header: "// @ts-nocheck\n",
    helper: include_str!("spoil.js.in"),
    returns_nothing,
    insertions,
    missing_names: &[
        "is not a function",
        "is not a constructor",
        "is not defined",
        "Cannot find module",
        "does not provide an export",
        "ot implemented",
    ],
};

fn returns_nothing(function: &Function) -> bool {
    function.has_block() && function.results.is_empty()
}

fn insertions(function: &Function, way: Way) -> Option<Insertions> {
    let start = function.text[function.range.start..function.body.start].split(['(', '=']).next().unwrap_or_default();
    let wait = if start.split([' ', '*']).any(|word| word == "async") { "async " } else { "" };
    let around = |before: String, after: &str| vec![(function.body.start, before), (function.body.end, after.into())];
    Some(match (way, function.has_block()) {
        (Way::OtherValue, true) if start.contains('*') => function.starting_with(&format!("yield {TEXT}; return;")),
        (Way::OtherValue, true) => function.enclosed(&format!(" return gitLoopSpoil({wait}() => {{"), "}); "),
        (Way::OtherValue, false) => around(format!("gitLoopSpoil({wait}() => "), ")"),
        (Way::Nothing, true) if returns_nothing(function) => function.starting_with("if (true) return;"),
        (Way::Nothing, true) => function.starting_with(&format!("if (true) return {TEXT};")),
        (Way::Nothing, false) => around(format!("true ? {TEXT} : ("), ")"),
        (Way::Raise, true) => function.starting_with(&format!("if (true) throw new Error({TEXT});")),
        (Way::Raise, false) => return None,
    })
}
