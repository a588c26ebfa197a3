//! A workspace's packages, and making its task runner really run every task.

use serde_json::Value;

use crate::lang::check_run::FAILED_TASKS;
use crate::lang::toolchain::{CheckRun, Site};
use crate::model::files::Files;
use crate::model::layout::{holds, projects};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::sys::environment::Environment;

pub const SCRIPT_SHELL: &str = "script-shell";
/// Nx knows a project by the name in the second.
const MANIFESTS: Names = Names("package.json project.json");
const WORKSPACE_SIGNS: Names = Names("pnpm-workspace.yaml nx.json lerna.json turbo.json rush.json packages apps libs");

pub fn packages(files: &dyn Files) -> Vec<(String, RepoPath)> {
    // Turborepo's name for the root.
    let mut named = vec![("//".to_owned(), RepoPath::default())];
    let root = RepoPath::default();
    // A lone package is the usual case, and needs no search.
    let is_alone = files.text(&root.join("package.json")).is_some_and(|text| !text.contains("\"workspaces\""))
        && !holds(files, &root, WORKSPACE_SIGNS);
    let directories =
        if is_alone { vec![root] } else { projects(files, MANIFESTS, Names("node_modules dist build target")) };
    for directory in directories {
        for text in MANIFESTS.iter().filter_map(|name| files.text(&directory.join(name))) {
            let manifest: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
            named.extend(manifest["name"].as_str().map(|name| (name.to_owned(), directory.clone())));
        }
    }
    named
}

/// In a linked worktree these tools use the checkout's cache, where the user's own runs would find the agent's results.
pub fn keep_caches_apart(site: &Site, env: &mut Environment) {
    if !site.top_files(Names("turbo.json turbo.jsonc")).is_empty() {
        env.set("TURBO_CACHE_DIR", ".turbo/cache");
    }
    if let Some(root) = site.top_files(Names("nx.json")).first().and_then(RepoPath::parent) {
        env.set("NX_CACHE_DIRECTORY", site.in_worktree(&root.join(".nx/cache")));
        env.set("NX_WORKSPACE_DATA_DIRECTORY", site.in_worktree(&root.join(".nx/workspace-data")));
        // It would outlive the turn.
        env.set("NX_DAEMON", "false");
    }
}

/// These caches ignore what git ignores, so they can hold a result that this tree would not give. The variables mean
/// nothing to other programs, and so are set wherever the workspace may lie and however the command reaches it.
pub fn before_check(run: &mut CheckRun) {
    for (name, value) in [
        ("TURBO_FORCE", "true"),
        // Nothing is written either, here or to a team's cache.
        ("TURBO_CACHE", "local:,remote:"),
        // Its strict mode would keep the probes' variables from the tasks.
        ("TURBO_ENV_MODE", "loose"),
        ("TURBO_UI", "false"),
        ("NX_SKIP_NX_CACHE", "true"),
        ("NX_TUI", "false"),
    ] {
        run.env.set(name, value);
    }
    // On a terminal, Nx hides the output of tasks that pass.
    run.env.set_default("NX_DEFAULT_OUTPUT_STYLE", "static");
    if !run.setting.is_shown {
        // Where it runs one package at a time, pnpm would not say whose output is whose.
        run.env.set_default("pnpm_config_stream", "true");
    }
    if run.setting.thorough {
        run.env.set("NX_BAIL", "false");
        go_on_after_failing_tests(run);
    }
}

/// pnpm has no setting that keeps its order and runs the packages that depend on a failed one.
fn go_on_after_failing_tests(run: &mut CheckRun) {
    const VARIABLES: [&str; 2] = ["npm_config_script_shell", "pnpm_config_script_shell"];
    let settings = Names(".npmrc pnpm-workspace.yaml");
    let has_own_shell = VARIABLES.iter().any(|name| run.env.get(name).is_some())
        || ["script-shell", "scriptShell", "shell-emulator", "shellEmulator"]
            .iter()
            .any(|it| run.setting.mentions(settings, it));
    if run.setting.has(Names("pnpm-workspace.yaml")) && !has_own_shell {
        let shell = run.probes.join(SCRIPT_SHELL).to_string_lossy().into_owned();
        run.probe_options.extend(VARIABLES.map(|name| (name, shell.clone())));
        run.env.set("GIT_LOOP_FAILED_TASKS", run.reports.join(FAILED_TASKS));
    }
}
