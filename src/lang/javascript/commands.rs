//! JavaScript's programs, and the scripts of `package.json`.

use serde_json::Value;

use crate::model::layout::{nearest, projects, resolve};
use crate::model::names::Names;
use crate::shell::programs::{Call, Programs, Task, Tasks};

const MANIFEST: &str = "package.json";

pub const PROGRAMS: Programs = Programs {
    launchers: Names("node npx pnpm bun bunx deno tsx ts-node c8 nyc"),
    test_runners: Names("jest vitest mocha node:--test bun:test deno:test npm:t ng:test playwright:test"),
    need_files: Names("prettier"),
    linters: Names("eslint prettier biome tsc node:--check"),
    utilities: Names("npm:install npm:i pnpm:add pnpm:install yarn:add"),
    endless: Names(
        "npm:dev npm:start npm:serve npm:test:watch pnpm:dev pnpm:start pnpm:serve pnpm:test:watch yarn:dev yarn:start \
        yarn:serve yarn:test:watch bun:dev bun:start bun:serve bun:test:watch --watchAll vitest:--ui \
        playwright:--ui cypress:open vite:preview next:dev next:start",
    ),
    others: Names("playwright turbo nx ng corepack"),
    complete_alone: Names("jest vitest mocha tsc"),
    ..Programs::NONE
};

/// Where a call reaches into a workspace, every member counts, whichever it selects.
pub fn tasks(call: &Call) -> Option<Tasks> {
    const FOR_WORKSPACES: Names =
        Names("turbo nx lerna -w -ws --workspace* workspace workspaces -r --recursive -F --filter*");
    // `bun test` is Bun's own runner, whatever the script of that name says.
    let is_a_runner = call.program == "bun" && call.arguments.first().is_some_and(|it| it == "test");
    if is_a_runner || !Names("npm yarn pnpm bun run-s run-p npm-run-all concurrently turbo nx lerna").has(call.program)
    {
        return None;
    }
    let start = resolve(call.directory, call.value(Names("--prefix --cwd --dir -C")).unwrap_or_default());
    let mut directories =
        Vec::from_iter(start.and_then(|start| nearest(call.files, &start.join(MANIFEST), Names(MANIFEST))));
    let files =
        directories.iter().flat_map(|it| [".npmrc", ".yarnrc", ".yarnrc.yml"].map(|name| it.join(name))).collect();
    if FOR_WORKSPACES.has(call.program) || call.arguments.iter().any(|word| FOR_WORKSPACES.has(word)) {
        directories.extend(projects(call.files, Names(MANIFEST), Names("node_modules")));
    }
    let mut tasks = Vec::new();
    for directory in directories {
        // The package manager refuses a manifest that does not parse, and then runs nothing.
        let text = call.files.text(&directory.join(MANIFEST)).unwrap_or_default();
        let manifest: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
        for (name, script) in manifest["scripts"].as_object().into_iter().flatten() {
            let mut stages = ["", "pre", "post"].into_iter().filter_map(|stage| name.strip_prefix(stage));
            if stages.any(|name| call.arguments.iter().any(|word| selects(word, name))) {
                let scripts = Vec::from_iter(script.as_str().map(String::from));
                tasks.push(Task { name: name.clone(), directory: directory.clone(), scripts });
            }
        }
    }
    Some(Tasks { files, tasks, are_in_a_manifest: true })
}

/// Whether an argument such as `test`, `test:*`, `npm:lint` or `--target=test` names the script.
fn selects(argument: &str, script: &str) -> bool {
    let name = argument.rsplit('=').next().unwrap_or_default().trim_start_matches("npm:");
    match name.split_once('*') {
        Some((start, _)) => !start.is_empty() && script.starts_with(start),
        None => name.split(' ').next() == Some(script) || (name, script) == ("t", "test"),
    }
}
