//! The runner's part of `package.json` and of Vite's configuration.

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::lang::syntax::outline::Outline;
use crate::lang::syntax::{Capture, Source};
use crate::model::names::Names;

const TEST_KEYS: Names = Names("scripts jest vitest mocha ava tap c8 nyc");

/// Member by member, since the order of the keys under `exports` has a meaning.
pub fn package_json(host: &str, donor: &str, _forward: bool) -> String {
    if serde_json::from_str::<IgnoredAny>(donor.trim_start_matches('\u{feff}')).is_err() {
        return donor.to_owned();
    }
    let kept = members(host).filter(|(name, _)| !TEST_KEYS.has(name));
    let given = members(donor).filter(|(name, _)| TEST_KEYS.has(name));
    let members: Vec<_> = kept.chain(given).map(|(_, member)| member).collect();
    if members.is_empty() { String::new() } else { format!("{{\n  {}\n}}\n", members.join(",\n  ")) }
}

/// The name and the whole text of each member of a JSON object.
fn members(text: &str) -> impl Iterator<Item = (String, &str)> {
    fn value<T: DeserializeOwned>(text: &str) -> Option<(T, &str)> {
        let mut values = serde_json::Deserializer::from_str(text).into_iter();
        Some((values.next()?.ok()?, text[values.byte_offset()..].trim_start()))
    }
    let mut rest = text.trim_start_matches('\u{feff}').trim_start();
    std::iter::from_fn(move || {
        let member = rest.strip_prefix(['{', ','])?;
        let (name, after) = value(member)?;
        (IgnoredAny, rest) = value(after.strip_prefix(':')?)?;
        Some((name, member[..member.len() - rest.len()].trim()))
    })
}

/// What is inside each `test: { … }`, or all of a file that cannot be read.
pub fn vite_config(source: &Source) -> Outline {
    let mut outline = Outline::default();
    match source.is_readable() {
        true => source
            .all(Capture::Settings)
            .for_each(|it| outline.add("", "test", it.range.start + 1..it.range.end - 1, None)),
        false => outline.add("", "test", 0..source.text.len(), None),
    }
    outline
}
