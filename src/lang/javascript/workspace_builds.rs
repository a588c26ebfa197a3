//! Packages of a workspace that the others use in their built form. A worktree has to build those itself, since the
//! checkout's build is of the checkout's code.

use std::collections::BTreeMap;

use serde_json::Value;

use super::detect::package;
use super::tsconfig::strings;
use crate::lang::folder::Folder;
use crate::model::text::shell_word;

/// Words of a test script that builds what it needs.
const BUILDING: [&str; 3] = ["build", "nx ", "tsc -b"];
/// Words of a runner's configuration that sends imports to the sources.
const ALIASING: [&str; 4] = ["alias", "tsconfigPaths", "moduleNameMapper", "conditions"];

/// The command that builds them, each after those that it uses.
pub fn command(root: &Folder, manager: &str) -> Option<String> {
    let mut folders = root.children();
    folders.extend(folders.iter().flat_map(Folder::children).collect::<Vec<_>>());
    let members: BTreeMap<String, (&Folder, Value)> = folders
        .iter()
        .filter_map(|folder| package(folder).map(|manifest| (folder, manifest)))
        .filter_map(|(folder, manifest)| Some((manifest["name"].as_str()?.to_owned(), (folder, manifest))))
        .collect();
    let top = package(root)?;
    if members.is_empty() || builds_its_own_dependencies(root, &top) {
        return None;
    }
    let mut order = Vec::new();
    let users = members
        .values()
        .filter(|(folder, it)| it["scripts"]["test"].is_string() && !builds_its_own_dependencies(folder, it));
    // Where the root runs the tests itself, any member may have some.
    let runs_at_the_top =
        users.clone().next().is_none() && members.values().all(|(_, it)| it["scripts"]["test"].is_null());
    let all = members.values().filter(|_| runs_at_the_top);
    for manifest in users.chain(all).map(|(_, manifest)| manifest).chain([&top]) {
        add_dependencies(manifest, &members, &mut Vec::new(), &mut order);
    }
    order.retain(|name| is_used_built(root, members[*name].0, &members[*name].1));
    let each = |form: &str, glue: &str| {
        order.iter().map(|it| form.replace("{}", &shell_word(it))).collect::<Vec<_>>().join(glue)
    };
    match manager {
        _ if order.is_empty() => None,
        "npm" => Some(format!("npm run build {}", each("-w {}", " "))),
        "pnpm" => Some(format!("pnpm {} run build", each("--filter {}", " "))),
        "yarn" => Some(each("yarn workspace {} run build", " && ")),
        _ => Some(each("bun run --filter {} build", " && ")),
    }
}

fn add_dependencies<'a>(
    manifest: &Value,
    members: &'a BTreeMap<String, (&Folder, Value)>,
    underway: &mut Vec<&'a str>,
    order: &mut Vec<&'a str>,
) {
    let lists =
        ["dependencies", "devDependencies", "peerDependencies"].iter().filter_map(|it| manifest[it].as_object());
    for (name, (_, member)) in lists.flatten().filter_map(|(name, _)| members.get_key_value(name)) {
        if !order.contains(&name.as_str()) && !underway.contains(&name.as_str()) {
            underway.push(name);
            add_dependencies(member, members, underway, order);
            order.push(name);
        }
    }
}

fn builds_its_own_dependencies(folder: &Folder, manifest: &Value) -> bool {
    let scripts = ["pretest", "test"].map(|name| manifest["scripts"][name].as_str().unwrap_or_default());
    let is_config =
        |name: &[u8]| [&b"vitest."[..], b"vite.config.", b"jest.config."].iter().any(|it| name.starts_with(it));
    let configs = folder.files.list(&folder.path).into_iter().filter(|(path, _)| is_config(path.name()));
    let mut settings = configs.filter_map(|(path, _)| folder.files.text(&path)).chain([manifest["jest"].to_string()]);
    scripts.iter().any(|script| BUILDING.iter().any(|word| script.contains(word)) || turbo_builds(folder, script))
        || settings.any(|text| ALIASING.iter().any(|word| text.contains(word)))
}

/// Turborepo builds first only if its `test` task says so, and `--parallel` has it ignore that.
fn turbo_builds(folder: &Folder, script: &str) -> bool {
    let waits_for_a_build = |config: Value| {
        let test = ["tasks", "pipeline"].map(|key| strings(&config[key]["test"]["dependsOn"]));
        test.into_iter().flatten().any(|task| task.contains("build"))
    };
    let config = || serde_json::from_str(&folder.text("turbo.json")).ok();
    script.contains("turbo") && !script.contains("--parallel") && config().is_some_and(waits_for_a_build)
}

/// Whether its entry point lies in an ignored directory that the checkout has.
fn is_used_built(root: &Folder, member: &Folder, manifest: &Value) -> bool {
    let ignored = root.text(".gitignore") + "\n" + &member.text(".gitignore");
    let is_ignored = |name: &str| {
        ignored.lines().any(|line| line.trim().trim_end_matches(['/', '*']).rsplit('/').next() == Some(name))
    };
    let entries = ["main", "module", "exports"].iter().flat_map(|key| strings(&manifest[key]));
    let mut homes = entries.filter_map(|entry| entry.trim_start_matches("./").split('/').next());
    manifest["scripts"]["build"].is_string() && homes.any(|home| is_ignored(home) && member.has(home))
}
