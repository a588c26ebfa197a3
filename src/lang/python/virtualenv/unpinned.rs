//! For a project without a tracked lockfile: the requirements that its `pyproject.toml` has gained.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use toml::{Table, Value};

use crate::model::names::Names;

/// Extras and groups that tests are likely to need.
const FOR_TESTS: Names = Names("test* dev*");

pub fn new_requirements(new: &Path, old: &Path) -> Vec<String> {
    let [new, old] = [new, old].map(|file| requirements(&fs::read_to_string(file).unwrap_or_default()));
    new.difference(&old).cloned().collect()
}

fn requirements(manifest: &str) -> BTreeSet<String> {
    let manifest: Table = manifest.trim_start_matches('\u{feff}').parse().unwrap_or_default();
    let project = |key| manifest.get("project").and_then(|project| project.get(key));
    let groups = [project("optional-dependencies"), manifest.get("dependency-groups")];
    let groups = groups.into_iter().flatten().filter_map(Value::as_table).flatten();
    let lists = groups.filter(|(name, _)| FOR_TESTS.has(name)).map(|(_, list)| list).chain(project("dependencies"));
    let all = lists.filter_map(Value::as_array).flatten().filter_map(Value::as_str);
    // One of the project's own extras would be looked for in the index.
    let own = project("name").and_then(Value::as_str).map(|name| format!("{name}["));
    all.filter(|it| own.as_ref().is_none_or(|own| !it.starts_with(own))).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn those_of_the_project_and_of_its_tests_count() {
        let manifest = "project.name = 'shop'\nproject.dependencies = ['rates>=2']\n\
            project.optional-dependencies = { tests = ['pytest', 'shop[docs]'], docs = ['sphinx'] }\n\
            dependency-groups.dev = ['ruff', { include-group = 'a' }]";
        assert_eq!(Vec::from_iter(requirements(manifest)), ["pytest", "rates>=2", "ruff"]);
    }
}
