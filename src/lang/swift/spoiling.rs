//! Spoiling Swift, by the type that a function is declared to return.

use crate::lang::spoiler::{Function, Insertions, NUMBER, Spoiler, TEXT, split_types};
use crate::model::names::Names;
use crate::model::spoiling::Way;

pub const SPOILER: Spoiler = Spoiler {
    extensions: Names("swift"),
    query: include_str!("code.scm"),
    returns_nothing,
    insertions,
    missing_names: &["not implemented", "unimplemented"],
    ..Spoiler::NONE
};

fn returns_nothing(function: &Function) -> bool {
    matches!(function.returns, "" | "Void" | "()")
}

fn insertions(function: &Function, way: Way) -> Option<Insertions> {
    let is_boolean = function.returns == "Bool";
    let statement = match way {
        // A crash is slow, and ends every test, so it is kept for where nothing can be thrown.
        Way::Raise if function.text[function.range.start..function.body.start].contains(" throws") => {
            "struct Spoiled: Error {}; throw Spoiled()".into()
        }
        Way::Raise => format!("fatalError({TEXT})"),
        Way::OtherValue if is_boolean => return Some(function.negated()).filter(|it| !it.is_empty()),
        Way::OtherValue => format!("return {}", value(function.returns)?),
        Way::Nothing if is_boolean => "return true".into(),
        Way::Nothing => returns_nothing(function).then(|| "return ()".into())?,
    };
    // A statement before a body that is one expression would keep that from being returned.
    Some(function.enclosed(&format!("\n{statement}\n#if false\n"), "\n#endif\n"))
}

fn value(written: &str) -> Option<String> {
    let written = written.trim_end_matches(['?', '!']);
    if let Some(inside) = written.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
        let parts: Option<Vec<_>> = split_types(inside, ':').into_iter().map(value).collect();
        return Some(format!("[{}]", parts?.join(": ")));
    }
    const NUMBERS: &str =
        "Int Int8 Int16 Int32 Int64 UInt UInt8 UInt16 UInt32 UInt64 Double Float CGFloat Decimal TimeInterval";
    match written {
        "String" | "Substring" => Some(TEXT.into()),
        _ => Names(NUMBERS).has(written).then(|| NUMBER.into()),
    }
}
