//! Points variables, and copied settings such as `.env`, at the worktree where they name the checkout.

use std::env::vars_os;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result};
use walkdir::WalkDir;

use super::ignored::is_dependency_directory;
use crate::git::Repo;
use crate::lang;
use crate::lang::ignored_kind::{IgnoredKind, is_build_directory};
use crate::lang::toolchain::{Site, expanded_commands};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::sys::disk::{self, Disk};
use crate::sys::environment::Environment;
use crate::sys::stat::Stat;

/// They say where the user, the shell or git is, or are lists that need another treatment.
const KEPT_VARIABLES: Names = Names("HOME PWD OLDPWD PATH _ TMPDIR XDG_* GIT_* DIRENV_* __MISE_* MISE_TRUSTED_*");
/// A larger file, or a directory of more files, holds data rather than settings.
const LARGEST_SETTINGS: u64 = 64 << 10;
const MOST_SETTINGS: usize = 200;

#[derive(Clone, Copy)]
pub struct Redirector<'a> {
    pub site: &'a Site<'a>,
    pub checkout: &'a Repo,
    /// The ignored paths of which the worktree gets a copy.
    pub copied: &'a [RepoPath],
}

impl Redirector<'_> {
    pub fn variables(self) -> Environment {
        let (mut env, relocation) = (Environment::default(), self.site.relocation);
        for (name, value) in vars_os() {
            let Some(name) = name.to_str().filter(|name| !KEPT_VARIABLES.has(name)) else { continue };
            if let Some(redirected) = self.text(value.as_bytes()).filter(|_| !names_a_tools_cache(name)) {
                env.set(name, OsStr::from_bytes(&redirected));
            }
        }
        for name in lang::facts().flat_map(|facts| facts.search_path_variables.iter()) {
            env.edit_paths(name, |entry| vec![relocation.path(&entry).unwrap_or(entry)]);
        }
        // An ignored program in the checkout is a tool, not the project's code, so it can still be found.
        env.edit_paths("PATH", |entry| relocation.path(&entry).into_iter().chain([entry]).collect());
        env
    }

    /// Rewrites the settings in the worktree's fresh copy of `path`.
    pub fn settings(self, path: &RepoPath) -> Result<()> {
        let entries = WalkDir::new(self.site.in_worktree(path)).follow_root_links(false).into_iter().flatten();
        for file in entries.filter(|entry| entry.file_type().is_file()).take(MOST_SETTINGS) {
            let (file, name) = (file.path(), RepoPath::from(file.file_name().as_bytes()));
            if IgnoredKind::of(&name) == IgnoredKind::Built
                || Stat::of(file).is_none_or(|it| it.size > LARGEST_SETTINGS)
            {
                continue;
            }
            let text = fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
            if let Some(redirected) = self.text(&text).filter(|_| !text.contains(&0)) {
                // The copy may be read-only.
                let permissions = file.metadata()?.permissions();
                disk::replace(file, &redirected)?;
                fs::set_permissions(file, permissions)?;
            }
        }
        Ok(())
    }

    fn text(self, text: &[u8]) -> Option<Vec<u8>> {
        self.site.relocation.in_text(text, |inside| self.belongs_to_the_worktree(inside))
    }

    /// Not so the user's own data and tools, which only the checkout has.
    pub fn belongs_to_the_worktree(self, path: &RepoPath) -> bool {
        if self.site.is_ignored(path) {
            return self.copied.iter().any(|copied| path.is_within(copied)) || is_built(self.site, path);
        }
        // The change may have deleted it.
        let is_tracked =
            || self.checkout.head_tree().and_then(|it| self.checkout.entry(&it, path)).is_ok_and(|it| it.is_some());
        let is_yet_to_be_made = !self.site.in_checkout(path).exists() && !self.site.relocation.is_ambiguous();
        self.site.in_worktree(path).exists() || is_yet_to_be_made || is_tracked()
    }
}

/// Whether an ignored path of the checkout is built from its code, or lies in a directory that is.
pub fn is_built(site: &Site, path: &RepoPath) -> bool {
    let entry = site.checkout_ignored.iter().find(|entry| path.is_within(entry));
    entry.is_some_and(|entry| {
        let is_build_cache = lang::is_cache(&Disk(site.checkout), entry) && !entry.name().starts_with(b".");
        // A script at the root is more likely a person's own tool.
        let is_generated = IgnoredKind::of(entry) == IgnoredKind::Built && entry.parents().count() > 1;
        (is_build_cache || is_generated || is_build_directory(entry)) && !is_dependency_directory(site.checkout, entry)
    })
}

/// CI often puts such a cache in the checkout, to keep it between jobs.
fn names_a_tools_cache(variable: &str) -> bool {
    let mut caches = lang::facts().flat_map(|facts| facts.sandbox.caches.iter());
    caches.any(|it| it.strip_prefix("${").and_then(|it| it.split([':', '}']).next()) == Some(variable))
}

/// Leaves a variable as it was where `commands` go through it to a file that only the checkout has, as
/// `cp $PROJECT/.env .` does.
pub fn keep_variables_needed_by(commands: impl FnOnce() -> Vec<String>, site: &Site, env: &mut Environment) {
    let originals = env.changes().filter_map(|(name, _)| Some((name.to_owned(), std::env::var_os(name)?)));
    // The others are a toolchain's, such as that of a virtualenv.
    let is_redirected = |(name, value): &(String, OsString)| {
        site.relocation.within(Path::new(value)).is_some_and(|it| !site.is_ignored(&it)) && !KEPT_VARIABLES.has(name)
    };
    let redirected: Vec<_> = originals.filter(is_redirected).collect();
    let commands = if redirected.is_empty() { Vec::new() } else { commands() };
    for (name, value) in redirected {
        // No word has this in it by itself.
        const MARK: &str = "\0";
        let mut marked = Environment::default();
        marked.set(&name, MARK);
        let is_only_there = |word: String| {
            let path = word.split_once(MARK).map(|(_, rest)| [value.clone(), rest.into()].join(OsStr::new("")));
            let inside = path.and_then(|path| site.relocation.within(Path::new(&path)));
            inside.is_some_and(|it| site.is_ignored(&it) && site.in_checkout(&it).exists() && !is_built(site, &it))
        };
        if commands.iter().flat_map(|command| expanded_commands(command, &marked)).flatten().any(is_only_there) {
            env.set(&name, &value);
        }
    }
}
