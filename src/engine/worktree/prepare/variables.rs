//! Environment variables that would lead a tool back to the checkout, or to something that it shares with it.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};

use super::Site;
use crate::sys::environment::Environment;
use crate::sys::relocation::Relocation;

/// Lists of places where code is looked for. direnv and the like often point them into the checkout.
const SEARCH_PATHS: &[&str] = &[
    "PYTHONPATH",
    "MYPYPATH",
    "NODE_PATH",
    "GOWORK",
    "CLASSPATH",
    "RUBYLIB",
    "PERL5LIB",
    "BUNDLE_GEMFILE",
    "UV_PROJECT",
];

pub fn redirect(site: &Site, relocation: &Relocation, env: &mut Environment) {
    for name in SEARCH_PATHS {
        edit_list(env, name, |entry| vec![relocation.path(&entry).unwrap_or(entry)]);
    }
    // An ignored program in the checkout is a tool, not the project's code, so it can still be found.
    edit_list(env, "PATH", |entry| relocation.path(&entry).into_iter().chain([entry]).collect());

    let has = |name: &str| !site.top_files(&[name]).is_empty();
    // These link installed files to a store, and so to the checkout's copies of them.
    if has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") {
        env.set("npm_config_package_import_method", "clone-or-copy");
        env.set("pnpm_config_package_import_method", "clone-or-copy");
    }
    if cfg!(target_os = "linux") && has("pyproject.toml") {
        env.set("UV_LINK_MODE", "copy");
    }
    // Cargo tells fresh from stale by mtime, so in a shared directory one tree's build passes for another's.
    if has("Cargo.toml") && shares_cargo_builds(site, env) {
        let private = site.memo.join("cargo-target");
        env.set("CARGO_TARGET_DIR", &private);
        env.set("CARGO_BUILD_BUILD_DIR", &private);
    }
}

/// Replaces each entry of a list of paths, and leaves the variable alone where nothing changes.
pub fn edit_list(env: &mut Environment, name: &str, edit: impl FnMut(PathBuf) -> Vec<PathBuf>) {
    let Some(old) = env.get(name) else { return };
    if let Some(new) = join_paths(split_paths(&old).flat_map(edit)).ok().filter(|new| *new != old) {
        env.set(name, new);
    }
}

fn shares_cargo_builds(site: &Site, env: &Environment) -> bool {
    let homes = site.worktree.ancestors().map(|directory| directory.join(".cargo"));
    let home = env.get("CARGO_HOME").map(PathBuf::from).or_else(|| Some(Path::new(&env.get("HOME")?).join(".cargo")));
    let configs = homes.chain(home).flat_map(|home| ["config.toml", "config"].map(|name| home.join(name)));
    let moves_builds = |config: PathBuf| {
        let table = std::fs::read_to_string(&config).ok().and_then(|text| text.parse::<toml::Table>().ok());
        let setting = |key: &str| table.as_ref()?.get("build")?.get(key)?.as_str();
        let is_own =
            |place: &str| config.starts_with(site.worktree) && !place.starts_with(['/', '{']) && !place.contains("..");
        ["target-dir", "build-dir"].into_iter().filter_map(setting).any(|place| !is_own(place))
    };
    ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].iter().any(|name| env.get(name).is_some())
        || configs.into_iter().any(moves_builds)
}
