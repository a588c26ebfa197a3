//! Spoiling Rust, by the type that a function is declared to return.

use crate::lang::spoiler::{Function, Insertions, NUMBER, Spoiler, TEXT, generic_parts, split_types};
use crate::model::names::Names;
use crate::model::spoiling::Way;

pub const SPOILER: Spoiler = Spoiler {
    extensions: Names("rs"),
    query: include_str!("code.scm"),
    returns_nothing,
    insertions,
    missing_names: &["not implemented", "not yet implemented"],
    ..Spoiler::NONE
};

fn returns_nothing(function: &Function) -> bool {
    value(function.returns).is_some_and(|value| value == "()" || value == "Ok(())")
}

fn insertions(function: &Function, way: Way) -> Option<Insertions> {
    let statement = match way {
        Way::Raise => format!("panic!({TEXT})"),
        Way::OtherValue if function.returns == "bool" => {
            return Some([function.enclosed(" let spoiled: bool = {", "}; !spoiled "), function.negated()].concat());
        }
        Way::Nothing if function.returns == "bool" => "return true".into(),
        Way::Nothing if !returns_nothing(function) => return None,
        _ => format!("return {}", value(function.returns)?),
    };
    Some(function.starting_with(&format!("if true {{ {statement}; }}")))
}

fn value(written: &str) -> Option<String> {
    let written = written.trim();
    if let Some(inside) = written.strip_prefix('(').and_then(|it| it.strip_suffix(')')) {
        let parts: Option<String> = split_types(inside, ',').into_iter().map(|it| Some(value(it)? + ",")).collect();
        return Some(format!("({})", parts?));
    }
    if written.starts_with('&') {
        return matches!(written.rsplit([' ', '&']).next(), Some("str")).then(|| TEXT.into());
    }
    let (name, mut arguments) = generic_parts(written);
    arguments.retain(|argument| !argument.starts_with('\''));
    let argument = |at: usize| value(arguments.get(at)?);
    Some(match name {
        "" => "()".into(),
        _ if Names("i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize").has(name) => NUMBER.into(),
        "f32" | "f64" => format!("{NUMBER}.0"),
        "char" => "'§'".into(),
        "String" | "PathBuf" | "OsString" => format!("{TEXT}.into()"),
        "Cow" | "Box" | "Rc" | "Arc" if arguments == ["str"] => format!("{TEXT}.into()"),
        "Duration" => format!("<{written}>::from_secs({NUMBER})"),
        "Option" => format!("Some({})", argument(0)?),
        "Result" => format!("Ok({})", argument(0)?),
        "Vec" | "VecDeque" | "HashSet" | "BTreeSet" => format!("core::iter::once({}).collect()", argument(0)?),
        "HashMap" | "BTreeMap" => format!("core::iter::once(({}, {})).collect()", argument(0)?, argument(1)?),
        _ => return None,
    })
}
