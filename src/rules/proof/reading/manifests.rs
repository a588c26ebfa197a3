//! Manifests: they configure the runner, which is the test side, and name dependencies, which are not.

use toml::{Table, Value};

use super::code::{Code, Language};
use super::outline::Outline;

const PYPROJECT: &[&str] = &[
    "tool.pytest",
    "tool.coverage",
    "tool.tox",
    "tool.poe",
    "tool.taskipy",
    "tool.pdm.scripts",
    "tool.hatch.envs.default.scripts",
    "tool.hatch.envs.test.scripts",
    "project.entry-points.pytest11",
];

const CARGO: &[&str] = &[
    "test",
    "package.autotests",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    // With these off, a panic on overflow or a `debug_assert!` no longer fails a test.
    "profile.test",
    "profile.dev.overflow-checks",
    "profile.dev.debug-assertions",
];

const PACKAGE_JSON: &[&str] = &["scripts", "jest", "vitest", "mocha", "ava", "tap", "c8", "nyc"];

/// A manifest whose test side is a set of keys.
#[derive(Clone, Copy)]
pub enum Keyed {
    Pyproject,
    Cargo,
    PackageJson,
}

impl Keyed {
    pub fn test_side(self, text: &str) -> String {
        if let Self::PackageJson = self {
            let own = members(text).into_iter().filter(|(name, _)| PACKAGE_JSON.contains(name));
            return own.map(|(_, member)| format!("{member}\n")).collect();
        }
        graft("", text, self.keys())
    }

    /// `host` with the test side of `donor`. With `and_tools`, also the packages that only the donor's tests need.
    pub fn splice(self, host: &str, donor: &str, and_tools: bool) -> String {
        match self {
            // Member by member, since the order of the keys under `exports` has a meaning.
            Self::PackageJson => {
                let kept = members(host).into_iter().filter(|(name, _)| !PACKAGE_JSON.contains(name));
                let given = members(donor).into_iter().filter(|(name, _)| PACKAGE_JSON.contains(name));
                format!("{{\n  {}\n}}\n", kept.chain(given).map(|(_, member)| member).collect::<Vec<_>>().join(",\n  "))
            }
            Self::Cargo if and_tools => graft(&graft(host, donor, CARGO), donor, &["dev-dependencies"]),
            _ => graft(host, donor, self.keys()),
        }
    }

    fn keys(self) -> &'static [&'static str] {
        if let Self::Cargo = self { CARGO } else { PYPROJECT }
    }
}

/// `host` with each of the dotted `keys` as `donor` has it; untouched where they agree.
fn graft(host: &str, donor: &str, keys: &[&str]) -> String {
    let (Ok(mut table), Ok(given)) = (host.parse::<Table>(), donor.parse::<Table>()) else { return donor.to_owned() };
    let before = table.clone();
    for key in keys {
        copy(&mut table, Some(&given), &key.split('.').collect::<Vec<_>>());
    }
    if table == before { host.to_owned() } else { table.to_string() }
}

fn copy(into: &mut Table, from: Option<&Table>, path: &[&str]) {
    let Some((&key, deeper)) = path.split_first() else { return };
    let given = from.and_then(|from| from.get(key));
    if deeper.is_empty() {
        into.remove(key);
        into.extend(given.map(|value| (key.to_owned(), value.clone())));
        return;
    }
    let mut inner = into.get(key).and_then(Value::as_table).cloned().unwrap_or_default();
    copy(&mut inner, given.and_then(Value::as_table), deeper);
    if !inner.is_empty() || into.contains_key(key) {
        into.insert(key.to_owned(), Value::Table(inner));
    }
}

/// The name and the whole text of each member of a JSON object.
fn members(text: &str) -> Vec<(&str, &str)> {
    let code = Code::new(text, Language::JavaScript);
    let mut members = Vec::new();
    let mut at = code.skip_space(text.find('{').map_or(text.len(), |open| open + 1));
    while let Some(end) = code.find_outside_brackets(at..text.len(), b",}").filter(|_| code.byte(at) == b'"') {
        members.push((code.slice(at + 1..code.past(at) - 1), code.slice(at..end).trim_end()));
        at = code.skip_space(end + 1);
    }
    members
}

pub fn setup_cfg(text: &str) -> Outline {
    let mut outline = Outline::appending(text);
    let headers = text.match_indices('[').map(|(at, _)| at).filter(|&at| at == 0 || text[..at].ends_with('\n'));
    let starts: Vec<usize> = headers.chain([text.len()]).collect();
    for section in starts.windows(2) {
        let name = text[section[0] + 1..].split(']').next().unwrap_or_default();
        if ["tool:pytest", "coverage:", "tox:", "testenv"].iter().any(|start| name.starts_with(start)) {
            outline.add("", name, section[0]..section[1], None);
        }
    }
    outline
}

pub fn pom(text: &str) -> Outline {
    let mut outline = Outline::default();
    outline.slots.extend(text.rfind("</plugins>").map(|at| (String::new(), at)));
    for (start, _) in text.match_indices("<plugin>") {
        let Some(length) = text[start..].find("</plugin>") else { break };
        let range = start..start + length + "</plugin>".len();
        if let Some(name) = ["surefire", "failsafe", "jacoco"].iter().find(|name| text[range.clone()].contains(*name)) {
            outline.add("", name, range, None);
        }
    }
    outline
}

/// Gradle's `test { … }` and `tasks.withType<Test> { … }`.
pub fn gradle(text: &str) -> Outline {
    let code = Code::new(text, Language::Braces);
    let mut outline = Outline::appending(text);
    let mut start = 0;
    while let Some(open) = code.find_outside_brackets(start..text.len(), b"{") {
        let head = code.line_start(open).max(start);
        start = code.past(open);
        if code.slice(head..open).split(|it: char| !it.is_alphanumeric()).any(|word| word.eq_ignore_ascii_case("test"))
        {
            outline.add("", "test", head..start, None);
        }
    }
    outline
}

/// What is inside the `test: { … }` of a Vite configuration.
pub fn vite_config(text: &str) -> Outline {
    let code = Code::new(text, Language::JavaScript);
    let mut outline = Outline::default();
    let keys = code.words(0..text.len()).filter(|&(at, word)| word == "test" && code.byte(at + word.len()) == b':');
    let open = keys.map(|(at, word)| code.skip_space(at + word.len() + 1)).find(|&open| code.byte(open) == b'{');
    if let Some(open) = open.filter(|&open| code.byte(code.past(open) - 1) == b'}') {
        outline.add("", "test", open + 1..code.past(open) - 1, None);
    }
    outline
}

/// Vitest's tests inside a source file: `if (import.meta.vitest) { … }`.
pub fn in_source_vitest(text: &str) -> Outline {
    let code = Code::new(text, Language::JavaScript);
    let mut outline = Outline::appending(text);
    for (at, _) in text.match_indices("if (import.meta.vitest)") {
        if let Some(open) = code.find_outside_brackets(at..text.len(), b"{").filter(|_| code.byte(at) == b'i') {
            outline.add("", "vitest", at..code.past(open), None);
        }
    }
    outline
}
