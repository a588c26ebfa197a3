//! Spoiling Go, by the types that a function is declared to return. An error is always `nil`.

use crate::lang::spoiler::{Function, Insertions, NUMBER, Spoiler, TEXT, split_types};
use crate::model::names::Names;
use crate::model::spoiling::Way;

pub const SPOILER: Spoiler = Spoiler {
    extensions: Names("go"),
    query: include_str!("code.scm"),
    returns_nothing,
    insertions,
    missing_names: &["not implemented", "unimplemented"],
    ..Spoiler::NONE
};

fn returns_nothing(function: &Function) -> bool {
    types(function.returns).iter().all(|it| *it == "error")
}

/// Each result's type, also of `(low, high int, err error)`.
fn types(results: &str) -> Vec<&str> {
    let parts = split_types(results.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(results), ',');
    let after_name = |part| {
        let (name, rest) = str::split_once(part, ' ')?;
        (name != "chan" && name.chars().all(|it| it.is_alphanumeric() || it == '_')).then(|| rest.trim())
    };
    let own_type = |at: usize| parts[at..].iter().find_map(|&part| after_name(part)).unwrap_or(parts[at]);
    (0..parts.len()).map(own_type).collect()
}

fn insertions(function: &Function, way: Way) -> Option<Insertions> {
    let types = types(function.returns);
    let is_boolean = types.first() == Some(&"bool");
    let statement = match way {
        Way::Raise => format!("panic({TEXT})"),
        Way::OtherValue if is_boolean => return Some(function.negated()).filter(|it| !it.is_empty()),
        // A constructor's empty result would break whatever the test does next, whether or not it looks.
        Way::OtherValue if function.name.starts_with("New") => return None,
        Way::Nothing if !is_boolean && !returns_nothing(function) => return None,
        _ => format!("return {}", types.into_iter().map(value).collect::<Option<Vec<_>>>()?.join(", ")),
    };
    Some(function.starting_with(&format!("if true {{ {statement} }};")))
}

fn value(written: &str) -> Option<String> {
    const NUMBERS: &str =
        "int int8 int16 int32 int64 uint uint8 uint16 uint32 uint64 float32 float64 byte rune time.Duration";
    if let Some(item) = written.strip_prefix("[]") {
        return Some(value(item).map_or(format!("make({written}, {NUMBER})"), |item| format!("{written}{{{item}}}")));
    }
    if let Some((key, item)) = written.strip_prefix("map[").and_then(|it| it.split_once(']')) {
        return Some(format!("{written}{{{}: {}}}", value(key)?, value(item)?));
    }
    Some(match written {
        "error" => "nil".into(),
        "bool" => "true".into(),
        "string" | "any" | "interface{}" => TEXT.into(),
        _ if Names(NUMBERS).has(written) => NUMBER.into(),
        _ => format!("new({})", written.strip_prefix('*')?),
    })
}
