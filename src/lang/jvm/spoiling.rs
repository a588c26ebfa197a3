//! Spoiling Java and Kotlin, by the type that a function is declared to return.

use crate::lang::spoiler::{Function, Insertions, NUMBER, Spoiler, TEXT, generic_parts};
use crate::model::names::Names;
use crate::model::spoiling::Way;

const JAVA: Spoiler = Spoiler {
    extensions: Names("java"),
    query: include_str!("java_code.scm"),
    returns_nothing: |function| function.returns == "void",
    insertions: in_java,
    missing_names: &["UnsupportedOperationException", "NotImplemented", "NoSuchMethod", "ClassNotFound"],
    ..Spoiler::NONE
};

const KOTLIN: Spoiler = Spoiler {
    extensions: Names("kt"),
    query: include_str!("kotlin_code.scm"),
    // For a body that is an expression, whose type need not be written.
    helper: r#"@Suppress("UNCHECKED_CAST", "UNUSED")
private fun <T> gitLoopSpoil(value: T): T = when (value) {
    is Boolean -> !value
    is Int -> 113
    is Long -> 113L
    is Double -> 113.0
    is String -> "spoiled"
    is Unit -> Unit
    else -> error("spoiled")
} as T
"#,
    returns_nothing: returns_unit,
    insertions: in_kotlin,
    ..JAVA
};

pub const SPOILERS: &[Spoiler] = &[JAVA, KOTLIN];

fn in_java(function: &Function, way: Way) -> Option<Insertions> {
    let is_boolean = Names("boolean Boolean").has(function.returns);
    let statement = match way {
        Way::Raise => format!("throw new IllegalStateException({TEXT})"),
        Way::OtherValue if is_boolean => return Some(function.negated()),
        Way::OtherValue => format!("return {}", java_value(function.returns)?),
        Way::Nothing if is_boolean => "return true".into(),
        Way::Nothing => (function.returns == "void").then(|| "return".into())?,
    };
    Some(function.starting_with(&format!("if (true) {statement};")))
}

fn java_value(written: &str) -> Option<String> {
    if let Some(item) = written.strip_suffix("[]").filter(|item| !item.contains('<')) {
        return Some(format!("new {written} {{{}}}", java_value(item)?));
    }
    let (name, arguments) = generic_parts(written);
    let argument = |at: usize| java_value(arguments.get(at)?);
    Some(match name {
        "Optional" => format!("java.util.Optional.of({})", argument(0)?),
        "List" | "Collection" | "Iterable" => format!("java.util.Collections.singletonList({})", argument(0)?),
        "Set" => format!("java.util.Collections.singleton({})", argument(0)?),
        "Map" => format!("java.util.Collections.singletonMap({}, {})", argument(0)?, argument(1)?),
        "BigDecimal" | "BigInteger" => format!("{written}.valueOf({NUMBER})"),
        _ => plain_value(name)?,
    })
}

/// For the types whose literals both languages write alike.
fn plain_value(name: &str) -> Option<String> {
    Some(match name.to_ascii_lowercase().as_str() {
        "int" | "integer" | "short" | "byte" => NUMBER.into(),
        "long" => format!("{NUMBER}L"),
        "double" => format!("{NUMBER}.0"),
        "float" => format!("{NUMBER}f"),
        "char" | "character" => "'~'".into(),
        "string" | "charsequence" | "object" | "any" => TEXT.into(),
        _ => return None,
    })
}

fn returns_unit(function: &Function) -> bool {
    function.returns == "Unit" || (function.returns.is_empty() && function.has_block())
}

fn in_kotlin(function: &Function, way: Way) -> Option<Insertions> {
    let is_boolean = function.returns == "Boolean";
    let value = match way {
        Way::Raise => format!("error({TEXT})"),
        Way::OtherValue if is_boolean => return Some(function.negated()),
        Way::OtherValue if function.returns.is_empty() => {
            return Some(vec![(function.body.start, "gitLoopSpoil(".into()), (function.body.end, ")".into())]);
        }
        Way::OtherValue => kotlin_value(function.returns)?,
        Way::Nothing if is_boolean => "true".into(),
        Way::Nothing => returns_unit(function).then(|| "Unit".into())?,
    };
    // A constant condition would be a warning, which a build may take for an error.
    let condition = format!("if ({TEXT}.isNotEmpty())");
    Some(match (function.has_block(), way) {
        (true, Way::Raise) => function.starting_with(&format!("{condition} {value};")),
        (true, _) => function.starting_with(&format!("{condition} return {value};")),
        (false, _) => vec![(function.body.start, format!("{condition} {value} else "))],
    })
}

fn kotlin_value(written: &str) -> Option<String> {
    let (name, arguments) = generic_parts(written.trim_end_matches('?'));
    let argument = |at: usize| kotlin_value(arguments.get(at)?);
    Some(match name {
        "List" | "MutableList" | "Collection" | "Iterable" => format!("mutableListOf({})", argument(0)?),
        "Set" | "MutableSet" => format!("mutableSetOf({})", argument(0)?),
        "Map" | "MutableMap" => format!("mutableMapOf({} to {})", argument(0)?, argument(1)?),
        "Pair" => format!("Pair({}, {})", argument(0)?, argument(1)?),
        _ => plain_value(name)?,
    })
}
