//! What a lockfile pins, and whether a virtualenv has that installed.

use std::collections::{BTreeMap, BTreeSet};

use toml::{Table, Value};

use super::interpreter::Interpreter;
use crate::model::text::shell_word;
use crate::sys::disk::entries;

/// The version of each installed package, by its normalized name.
type Installed = BTreeMap<String, String>;

fn normalized(name: &str) -> String {
    name.trim().to_lowercase().replace(['_', '.'], "-")
}

/// `2.1.0+cpu` is a build of `2.1`.
fn release(version: &str) -> String {
    version.split('+').next().unwrap_or_default().trim_end_matches(".0").to_lowercase()
}

pub fn installed(interpreter: &Interpreter) -> Installed {
    // Last to first, so that a package in an earlier one wins.
    let records = interpreter.sites.iter().rev().flat_map(|site| entries(site));
    let packages = records.filter_map(|record| {
        let (name, version) = record.file_name()?.to_str()?.strip_suffix(".dist-info")?.rsplit_once('-')?;
        Some((normalized(name), release(version)))
    });
    packages.collect()
}

/// What a lockfile says about other people's packages.
#[derive(Default)]
pub struct Pins {
    /// There may be one for each platform.
    pub versions: BTreeMap<String, BTreeSet<String>>,
    /// Those that any install has, on any platform.
    required: Vec<String>,
    /// The option that asks for each extra or group, and the packages that it adds.
    optional: BTreeMap<String, Vec<Requirement>>,
    /// Sets of those options that exclude each other.
    conflicts: Vec<Vec<String>>,
}

#[derive(Default)]
struct Requirement {
    name: String,
    /// Where the lockfile has several.
    version: Option<String>,
    /// It is for some platforms only.
    has_marker: bool,
}

impl Requirement {
    fn any(name: &str) -> Self {
        Self { name: normalized(name), ..Self::default() }
    }

    fn is_met_by(&self, installed: &Installed) -> bool {
        installed.get(&self.name).is_some_and(|found| self.version.as_ref().is_none_or(|version| version == found))
    }
}

fn items(value: Option<&Value>) -> impl Iterator<Item = &Value> {
    value.and_then(Value::as_array).into_iter().flatten()
}

fn lists(value: Option<&Value>) -> impl Iterator<Item = (String, &Value)> {
    value.and_then(Value::as_table).into_iter().flatten().map(|(name, list)| (shell_word(name), list))
}

fn text<'a>(table: &'a Value, key: &str) -> &'a str {
    table.get(key).and_then(Value::as_str).unwrap_or_default()
}

impl Pins {
    pub fn read(lockfile: &str) -> Self {
        let (lockfile, mut pins) = (lockfile.trim_start_matches('\u{feff}'), Self::default());
        let Ok(lock) = lockfile.parse::<Table>() else {
            let plain = lockfile.lines().filter(|line| !line.contains([';', '*']));
            for (name, version) in plain.filter_map(|line| line.split_whitespace().next()?.split_once("==")) {
                let name = normalized(name.split('[').next().unwrap_or_default());
                pins.versions.entry(name).or_default().insert(release(version));
            }
            return pins;
        };
        for package in items(lock.get("package")) {
            let (name, source) = (normalized(text(package, "name")), package.get("source"));
            match source.and_then(|source| source.get("editable").or(source.get("virtual"))) {
                Some(place) if place.as_str() == Some(".") => pins.add_uv_project(package),
                Some(_) => {}
                None => {
                    pins.add_poetry_groups(&name, package);
                    pins.versions.entry(name).or_default().insert(release(text(package, "version")));
                }
            }
        }
        for (extra, list) in lists(lock.get("extras")) {
            let names = items(Some(list)).filter_map(Value::as_str).map(Requirement::any);
            pins.optional.insert(format!("--extras {extra}"), names.collect());
        }
        let option = |member: &Value| {
            let kind = ["extra", "group"].into_iter().find(|kind| member.get(kind).is_some())?;
            Some(format!("--{kind} {}", shell_word(text(member, kind))))
        };
        pins.conflicts =
            items(lock.get("conflicts")).map(|set| items(Some(set)).filter_map(option).collect()).collect();
        pins
    }

    fn add_uv_project(&mut self, project: &Value) {
        let requirement = |entry: &Value| Requirement {
            version: entry.get("version").and_then(Value::as_str).map(release),
            has_marker: entry.get("marker").is_some(),
            ..Requirement::any(text(entry, "name"))
        };
        self.required
            .extend(items(project.get("dependencies")).map(requirement).filter(|it| !it.has_marker).map(|it| it.name));
        for (key, option) in [("optional-dependencies", "--extra"), ("dev-dependencies", "--group")] {
            for (name, list) in lists(project.get(key)) {
                self.optional.insert(format!("{option} {name}"), items(Some(list)).map(requirement).collect());
            }
        }
    }

    fn add_poetry_groups(&mut self, name: &str, package: &Value) {
        let is_everywhere = package.get("markers").is_none() && package.get("optional") == Some(&Value::Boolean(false));
        for group in items(package.get("groups")).filter_map(Value::as_str).filter(|_| is_everywhere) {
            match group {
                "main" => self.required.push(name.into()),
                _ => self
                    .optional
                    .entry(format!("--with {}", shell_word(group)))
                    .or_default()
                    .push(Requirement::any(name)),
            }
        }
    }

    pub fn are_met_by(&self, installed: &Installed) -> bool {
        let is_pinned =
            |(name, version)| self.versions.get(name).is_none_or(|pinned| pinned.contains::<String>(version));
        installed.iter().all(is_pinned) && self.required.iter().all(|name| installed.contains_key(name))
    }

    /// Asks for the extras and groups that the user had installed under the `old` lockfile.
    pub fn options_for(&self, old: &Self, installed: &Installed) -> String {
        let was_installed = |option: &&String| {
            let (list, is_met) =
                (old.optional.get(*option).into_iter().flatten(), |it: &Requirement| it.is_met_by(installed));
            list.clone().any(is_met) && list.filter(|it| !it.has_marker).all(is_met)
        };
        let options: Vec<_> = self.optional.keys().filter(was_installed).collect();
        let is_in_doubt = |option: &String| {
            let mut sets = self.conflicts.iter().filter(|set| set.contains(option));
            sets.any(|set| set.iter().filter(|other| options.contains(other)).count() > 1)
        };
        options.iter().filter(|option| !is_in_doubt(option)).map(|option| format!(" {option}")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UV: &str = r#"
        conflicts = [[{ extra = "cpu" }, { extra = "gpu" }], [{ group = "old" }, { group = "new" }]]
        [[package]]
        name = "shop"
        source = { editable = "." }
        dependencies = [{ name = "Rate_Card" }, { name = "colorama", marker = "sys_platform == 'win32'" }]
        optional-dependencies.test = [{ name = "pytest" }]
        optional-dependencies.docs = [{ name = "sphinx" }, { name = "pytest" }]
        optional-dependencies.cpu = [{ name = "rate-card" }]
        optional-dependencies.gpu = [{ name = "rate-card" }]
        dev-dependencies.old = [{ name = "pytest", version = "7" }]
        dev-dependencies.new = [{ name = "pytest", version = "8", marker = "python_version > '3'" }]
        [[package]]
        name = "rate-card"
        version = "1.2.0"
    "#;
    const POETRY: &str = r#"
        [[package]]
        name = "rate.card"
        version = "1.2"
        optional = false
        groups = ["main"]
        [[package]]
        name = "pytest"
        version = "8"
        optional = false
        groups = ["test"]
    "#;

    #[test]
    fn a_virtualenv_is_compared_with_its_lockfile() {
        let with =
            |version: &str| Installed::from([("rate-card".into(), release(version)), ("pytest".into(), "8".into())]);
        for (lockfile, options) in
            [(UV, " --extra test --group new"), (POETRY, " --with test"), ("Rate_Card[x]==1.2 \\\r\n", "")]
        {
            let pins = Pins::read(lockfile);
            assert!(pins.are_met_by(&with("1.2.0+cpu")) && !pins.are_met_by(&with("1.3")), "{lockfile}");
            assert_eq!(pins.are_met_by(&Installed::new()), options.is_empty());
            assert_eq!(pins.options_for(&pins, &with("1.2")), options);
        }
    }
}
