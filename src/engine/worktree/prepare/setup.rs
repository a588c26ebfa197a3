//! Running `setup`: in a new worktree, and again when a lockfile or the command changes.

use std::fs;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::memo::{Memo, stamp};
use super::{Role, Site, words};
use crate::lang::python::virtualenv;
use crate::model::hash::hash_parts;
use crate::model::path::RepoPath;
use crate::model::text::shell_word;
use crate::sys::environment::Environment;

/// Each manifest, and the lockfiles that speak for it where one is there.
const LOCKFILES: &[(&str, &[&str])] = &[
    (
        "package.json",
        &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"],
    ),
    ("pyproject.toml", &["uv.lock", "poetry.lock", "pdm.lock", "pylock.toml"]),
    ("Pipfile", &["Pipfile.lock"]),
    ("requirements.txt", &[]),
    ("requirements-dev.txt", &[]),
    ("setup.py", &[]),
    ("Cargo.toml", &["Cargo.lock"]),
    ("go.mod", &["go.sum"]),
    ("Gemfile", &["Gemfile.lock"]),
    ("composer.json", &["composer.lock"]),
    ("mix.exs", &["mix.lock"]),
    ("Package.swift", &["Package.resolved"]),
    ("gradle.lockfile", &[]),
];

/// A sign that a package manager installed the checkout's dependencies, its lockfile, and how it catches up with that.
const INSTALLERS: &[(&str, &str, &str)] = &[
    ("node_modules/.package-lock.json", "package-lock.json", "npm install --no-save --no-audit --prefer-offline"),
    ("node_modules/.modules.yaml", "pnpm-lock.yaml", "pnpm install --frozen-lockfile --prefer-offline"),
    ("node_modules/.yarn-integrity", "yarn.lock", "yarn install --frozen-lockfile --prefer-offline"),
    ("node_modules/.yarn-state.yml", "yarn.lock", "yarn install --immutable"),
    (".pnp.cjs", "yarn.lock", "yarn install --immutable"),
    (".venv/pyvenv.cfg", "uv.lock", "uv sync --frozen --inexact"),
    (".venv/pyvenv.cfg", "poetry.lock", "poetry install --no-root"),
];

/// The last `setup` in this worktree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Done {
    commands: Vec<String>,
    lockfiles: Vec<RepoPath>,
    /// The lockfiles' stamp, and the digest of their content; empty until it has run to its end.
    stamp: String,
    content: String,
}

impl Done {
    pub fn forget(&mut self) {
        self.stamp.clear();
        self.content.clear();
    }
}

pub struct Setup {
    commands: Vec<String>,
    /// The plan has none, but the snapshot locks other dependencies than the checkout has installed.
    pub is_inferred: bool,
}

impl Setup {
    pub fn of(site: &Site) -> Self {
        if !site.plan.setup.is_empty() || site.role == Role::Maker {
            return Self { commands: site.plan.setup.clone(), is_inferred: false };
        }
        let mut commands = Vec::new();
        for entry in site.checkout_ignored {
            let Some(directory) = entry.parent() else { continue };
            for (sign, lockfile, command) in INSTALLERS {
                let is_installed = sign.split('/').next().is_some_and(|name| name.as_bytes() == entry.name())
                    && site.in_checkout(&directory.join(sign)).exists();
                if is_installed && differs(site, &directory.join(lockfile)) {
                    commands.push(format!("cd ./{} && {command}", shell_word(&directory.to_text())));
                }
            }
        }
        Self { commands, is_inferred: true }
    }

    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    pub fn differs_from_the_last(&self, memo: &Memo) -> bool {
        self.commands != memo.notes.setup.commands
    }

    /// Whether it had to run.
    pub fn run(
        &self,
        site: &Site,
        env: &Environment,
        memo: &mut Memo,
        run_command: &mut dyn FnMut(&str, &Environment) -> Result<()>,
    ) -> Result<bool> {
        let paths = |done: &Done| done.lockfiles.iter().map(|path| site.in_worktree(path)).collect::<Vec<_>>();
        let content = |done: &Done| hash_parts(paths(done).iter().map(|path| fs::read(path).unwrap_or_default()));
        if self.is_empty() {
            memo.notes.setup = Done::default();
            return Ok(false);
        }
        let done = &memo.notes.setup;
        let is_current = done.commands == self.commands
            && !done.content.is_empty()
            && (done.stamp == stamp(paths(done)) || done.content == content(done));
        if !is_current {
            memo.notes.setup = Done { commands: self.commands.clone(), ..Done::default() };
            memo.save()?;
            let env = for_installing(env);
            self.commands.iter().try_for_each(|command| run_command(command, &env))?;
            memo.notes.setup.lockfiles = self.lockfiles(site);
            memo.notes.setup.content = content(&memo.notes.setup);
        }
        memo.notes.setup.stamp = stamp(paths(&memo.notes.setup));
        Ok(!is_current)
    }

    /// The files that decide what the commands install, some of which may not be there yet.
    fn lockfiles(&self, site: &Site) -> Vec<RepoPath> {
        let names: Vec<&str> =
            LOCKFILES.iter().flat_map(|(manifest, locks)| locks.iter().chain([manifest])).copied().collect();
        let mut directories = site.working_directories();
        directories.extend(site.nearby_files(&names).iter().filter_map(RepoPath::parent));
        let mut watched = virtualenv::extensions::sources(site);
        for directory in directories {
            let is_there = |name: &&str| site.in_worktree(&directory.join(name)).exists();
            for (manifest, locks) in LOCKFILES {
                if locks.iter().any(is_there) {
                    watched.extend(locks.iter().filter(|lock| is_there(lock)).map(|lock| directory.join(lock)));
                } else if directory.is_root() || is_there(manifest) {
                    watched.extend(locks.iter().chain([manifest]).map(|name| directory.join(name)));
                }
            }
        }
        // `pip install -r requirements/test.txt`
        for words in self.commands.iter().map(|command| words(command)) {
            let lists = words.windows(2).filter(|pair| matches!(&*pair[0], "-r" | "--requirement"));
            watched.extend(lists.map(|pair| RepoPath::from(pair[1].as_str())));
        }
        watched.into_iter().collect()
    }
}

fn differs(site: &Site, lockfile: &RepoPath) -> bool {
    match (fs::read(site.in_worktree(lockfile)), fs::read(site.in_checkout(lockfile))) {
        (Ok(ours), Ok(theirs)) => ours != theirs && !site.checkout_ignored.contains(lockfile),
        _ => false,
    }
}

fn for_installing(env: &Environment) -> Environment {
    let mut env = env.clone();
    // These would install git hooks, which a worktree shares with the checkout.
    env.set("HUSKY", "0");
    env.set("SKIP_INSTALL_SIMPLE_GIT_HOOKS", "1");
    // A command that is written for a new worktree may find our copies there, and nobody to ask about them.
    env.set_default("UV_VENV_CLEAR", "1");
    env.set_default("npm_config_confirm_modules_purge", "false");
    env
}
