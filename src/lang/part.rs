//! How much of a file belongs to the test side.

use serde::de::{DeserializeOwned, IgnoredAny};
use toml::{Table, Value};

use super::syntax::Source;
use super::syntax::outline::{self, Outline};
use crate::model::examination::Role;
use crate::model::names::Names;

#[derive(Clone, Copy, Debug)]
pub enum Part {
    Whole(Role),
    Outlined(Role, fn(&Source) -> Outline),
    /// Some keys of a manifest. The function is its [`splice`](Self::splice).
    Keyed(fn(host: &str, donor: &str, forward: bool) -> String),
}

impl Part {
    pub fn role(self) -> Role {
        match self {
            Self::Whole(role) | Self::Outlined(role, _) => role,
            Self::Keyed(_) => Role::Harness,
        }
    }

    pub fn test_side(self, source: &Source) -> String {
        match self {
            Self::Outlined(_, outline) => outline(source).test_side(&source.text),
            _ => self.splice(&Source::default(), source, false),
        }
    }

    /// `host` with the test side of `donor`, which is the newer of the two where `forward` is set.
    pub fn splice(self, host: &Source, donor: &Source, forward: bool) -> String {
        match self {
            Self::Whole(_) => donor.text.clone(),
            Self::Outlined(_, of) => outline::splice(&host.text, &of(host), &donor.text, &of(donor)),
            Self::Keyed(splice) => splice(&host.text, &donor.text, forward),
        }
    }
}

/// `host` with each of the dotted `keys` as `donor` has it; untouched where they agree.
pub fn splice_toml(host: &str, donor: &str, keys: &str) -> String {
    let (Ok(mut table), Ok(given)) = (host.parse::<Table>(), donor.parse::<Table>()) else { return donor.to_owned() };
    let before = table.clone();
    keys.split_whitespace().for_each(|key| copy(&mut table, Some(&given), key));
    if table == before { host.to_owned() } else { table.to_string() }
}

fn copy(into: &mut Table, from: Option<&Table>, path: &str) {
    let Some((key, deeper)) = path.split_once('.') else {
        into.remove(path);
        return into.extend(from.and_then(|from| from.get(path)).map(|value| (path.to_owned(), value.clone())));
    };
    let mut inner = into.get(key).and_then(Value::as_table).cloned().unwrap_or_default();
    copy(&mut inner, from.and_then(|from| from.get(key)?.as_table()), deeper);
    if !inner.is_empty() || into.contains_key(key) {
        into.insert(key.to_owned(), Value::Table(inner));
    }
}

/// As [`splice_toml`], for top-level `keys` of JSON. It goes member by member, since the order of nested keys can matter.
pub fn splice_json(host: &str, donor: &str, keys: Names) -> String {
    if !donor.is_empty() && serde_json::from_str::<IgnoredAny>(donor.trim_start_matches('\u{feff}')).is_err() {
        return donor.to_owned();
    }
    let kept = members(host).filter(|(name, _)| !keys.has(name));
    let given = members(donor).filter(|(name, _)| keys.has(name));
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
