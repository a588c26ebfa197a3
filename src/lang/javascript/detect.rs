//! JavaScript: the project's own package manager and `test` script.

use regex::Regex;
use serde_json::Value;

use super::workspace_builds;
use crate::lang::folder::{DetectedCommand, Folder, detected};
use crate::model::names::Names;
use crate::model::plan::CommandLine;
use crate::shell::line;
use crate::shell::parser::parse;

const MANIFEST: &str = "package.json";

pub fn detect(folder: &Folder) -> Option<DetectedCommand> {
    if let Some(config) = folder.first_of(Names("deno.json deno.jsonc"))
        && package(folder).as_ref().and_then(test_script).is_none()
    {
        // The file may have comments, and `test` is also the key of the runner's own settings.
        let has_task = Regex::new(r#""test"\s*:\s*("|\{[^}]*"command")"#).expect("a fixed pattern");
        return detected(if has_task.is_match(&folder.text(config)) { "deno task test" } else { "deno test" }, config);
    }
    let Some(package) = package(folder) else {
        // The package manager will say what is wrong with the file. Leaving its tests out could give a false green.
        return detected(format!("{} test", manager(folder, &Value::Null)), MANIFEST).filter(|_| folder.has(MANIFEST));
    };
    let manager = manager(folder, &package);
    let tests = tests(folder, &package, manager)?;
    let is_workspace = package.get("workspaces").is_some() || folder.has("pnpm-workspace.yaml");
    match is_workspace.then(|| workspace_builds::command(folder, manager)).flatten() {
        Some(build) => detected(format!("{build} && {}", tests.command), MANIFEST),
        None => Some(tests),
    }
}

fn tests(folder: &Folder, package: &Value, manager: &'static str) -> Option<DetectedCommand> {
    let (command, flags) = match test_script(package) {
        Some(script) => match (
            manager,
            line::words(&CommandLine::Shell(script.into())).iter().map(String::as_str).collect::<Vec<_>>().as_slice(),
        ) {
            ("pnpm", ["pnpm", "-r" | "--recursive", "test"] | ["pnpm", "-r" | "--recursive", "run", "test"]) => {
                every_member(folder, manager)?
            }
            ("bun", _) => ("bun run test".to_owned(), flags(script)),
            _ => (format!("{manager} test"), flags(script)),
        },
        None if package.get("workspaces").is_some() || folder.has("pnpm-workspace.yaml") => {
            every_member(folder, manager)?
        }
        None => return without_script(package, manager),
    };
    let separator = if manager == "npm" { " -- " } else { " " };
    detected(if flags.is_empty() { command } else { format!("{command}{separator}{}", flags.join(" ")) }, MANIFEST)
}

pub fn package(folder: &Folder) -> Option<Value> {
    serde_json::from_str(folder.text(MANIFEST).trim_start_matches('\u{feff}')).ok()
}

fn test_script(package: &Value) -> Option<&str> {
    package["scripts"]["test"]
        .as_str()
        .filter(|script| !script.trim().is_empty() && !script.contains("no test specified"))
}

fn manager(folder: &Folder, package: &Value) -> &'static str {
    const SIGNS: [(&str, &str); 6] = [
        ("pnpm", "pnpm-lock.yaml"),
        ("pnpm", "pnpm-workspace.yaml"),
        ("yarn", "yarn.lock"),
        ("bun", "bun.lock"),
        ("bun", "bun.lockb"),
        ("npm", "package-lock.json"),
    ];
    let declared = package["packageManager"].as_str().and_then(|pinned| pinned.split('@').next());
    let sign =
        SIGNS.iter().find(|(name, _)| Some(*name) == declared).or_else(|| SIGNS.iter().find(|it| folder.has(it.1)));
    sign.map_or("npm", |(name, _)| name)
}

/// Flags go to every member's script, so they are given only where all members want the same.
fn every_member(folder: &Folder, manager: &str) -> Option<(String, Vec<&'static str>)> {
    let mut members = folder.children();
    members.extend(members.iter().flat_map(Folder::children).collect::<Vec<_>>());
    let mut wanted = members.iter().filter_map(|member| package(member).as_ref().and_then(test_script).map(flags));
    let first = wanted.next()?;
    let command = match manager {
        "pnpm" => "pnpm -r --no-bail run test",
        "yarn" if folder.has(".yarnrc.yml") => "yarn workspaces foreach -A run test",
        "yarn" => "yarn workspaces run test",
        "bun" => "bun run --filter '*' test",
        _ => "npm test --workspaces --if-present",
    };
    Some((command.to_owned(), if wanted.all(|flags| flags == first) { first } else { Vec::new() }))
}

fn without_script(package: &Value, manager: &str) -> Option<DetectedCommand> {
    let is_installed =
        |name: &&str| ["devDependencies", "dependencies"].iter().any(|list| package[list].get(name).is_some());
    let Some(runner) = ["vitest", "jest", "mocha"].into_iter().find(is_installed) else {
        return detected("bun test", MANIFEST).filter(|_| ["@types/bun", "bun-types"].iter().any(is_installed));
    };
    let launcher = match manager {
        "npm" => "npx --no-install",
        "pnpm" => "pnpm exec",
        "bun" => "bun run",
        _ => "yarn",
    };
    detected([vec![launcher, runner], flags(runner)].concat().join(" "), MANIFEST)
}

/// What makes a script's runner name each test, run them all, and end. Added words reach only its last command.
fn flags(script: &str) -> Vec<&'static str> {
    let words = parse(script).and_then(|mut script| script.commands.pop()).unwrap_or_default().texts();
    let runs = |name: &str| words.iter().any(|word| line::file_name(word).trim_end_matches(".js") == name);
    let has = |flag: &str| words.iter().any(|word| word.split('=').next() == Some(flag));
    let wanted: &[(bool, &'static str)] = if runs("vitest") {
        &[(!has("run") && !has("--run"), "--run"), (!has("--reporter"), "--reporter=verbose")]
    } else if runs("jest") || runs("react-scripts") || runs("craco") {
        &[
            (!has("--verbose"), "--verbose"),
            (has("--watch"), "--watch=false"),
            (has("--watchAll") || !runs("jest"), "--watchAll=false"),
            (has("--bail") || has("-b"), "--bail=0"),
        ]
    } else if runs("mocha") {
        &[(has("--bail") || has("-b"), "--no-bail"), (has("--watch") || has("-w"), "--no-watch")]
    } else {
        &[
            (runs("ng") && !has("--watch") && !has("--no-watch"), "--watch=false"),
            (runs("turbo") && !has("--continue"), "--continue"),
        ]
    };
    wanted.iter().filter(|(is_wanted, _)| *is_wanted).map(|(_, flag)| *flag).collect()
}
