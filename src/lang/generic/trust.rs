//! direnv and mise trust a config by its path. A worktree's is trusted where the checkout's is.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::lang::toolchain::{ProvisionRecord, Role, Site};
use crate::model::hash::short_hash;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::sys::environment::Environment;
use crate::sys::relocation::real;
use crate::sys::tool::Tool;

const MISE_CONFIGS: Names = Names(
    "mise.toml .mise.toml mise.local.toml .mise.local.toml mise/config.toml .mise/config.toml .config/mise.toml \
     .config/mise/config.toml",
);

pub fn follow_the_checkouts(site: &Site, record: &mut ProvisionRecord, env: &mut Environment) -> Result<()> {
    site.top_files(Names(".envrc")).iter().try_for_each(|file| allow_direnv(site, record, file))?;
    for directory in site.working_directories() {
        let has_config = MISE_CONFIGS.iter().any(|name| site.in_worktree(&directory.join(name)).exists());
        let key = format!("mise {directory}");
        if has_config && (record.notes.contains_key(&key) || mise_trusts(&site.in_checkout(&directory))) {
            record.notes.insert(key, true.into());
            env.append("MISE_TRUSTED_CONFIG_PATHS", ":", real(&site.in_worktree(&directory)));
        }
    }
    Ok(())
}

fn allow_direnv(site: &Site, record: &mut ProvisionRecord, file: &RepoPath) -> Result<()> {
    let (key, content) = (format!("direnv {file}"), fs::read(site.in_worktree(file))?);
    let (allowed, directory) = (short_hash(&content).into(), file.parent().unwrap_or_default());
    // A person may `cd` into the agent's worktree, and direnv would then run the agent's edit as them.
    let is_agents = site.role == Role::Maker && fs::read(site.in_checkout(file)).ok() != Some(content);
    if record.notes.get(&key) == Some(&allowed) || is_agents || !direnv_allows(&site.in_checkout(&directory)) {
        return Ok(());
    }
    ensure!(
        said("direnv", &["allow", "."], &site.in_worktree(&directory)).is_some(),
        "`direnv allow` failed on {file}"
    );
    record.notes.insert(key, allowed);
    Ok(())
}

/// `status` prints `true` before version 2.33, and `0` since. Where it says neither way, only loading the file tells.
fn direnv_allows(directory: &Path) -> bool {
    let status = said("direnv", &["status"], directory).unwrap_or_default();
    match status.lines().find_map(|line| line.strip_prefix("Found RC allowed ")) {
        Some(answer) => matches!(answer.trim(), "true" | "0"),
        None => directory.join(".envrc").exists() && said("direnv", &["exec", ".", "true"], directory).is_some(),
    }
}

fn mise_trusts(directory: &Path) -> bool {
    let shown = said("mise", &["trust", "--show"], directory);
    shown.is_some_and(|shown| !shown.lines().any(|line| line.ends_with("untrusted") || line.ends_with("ignored")))
}

/// What the program prints, if it is installed and succeeds.
fn said(program: &str, args: &[&str], directory: &Path) -> Option<String> {
    Tool::new(program, &real(directory), &Environment::default()).args(args).answer()
}
