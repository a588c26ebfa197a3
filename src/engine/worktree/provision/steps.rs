//! The commands that make a worktree ready, split into those that follow its lockfiles and those that follow its tree.

use std::collections::BTreeSet;

use anyhow::Result;

use super::ignored::is_dependency_directory;
use crate::lang::facts::Facts;
use crate::lang::install::{Install, Lockfile, Usage};
use crate::lang::toolchain::{ProvisionRecord, Site};
use crate::lang::{self, LANGUAGES, TOOLCHAINS};
use crate::model::layout::resolve;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, CommandLine};
use crate::shell::line;
use crate::sys::disk;

/// In the order in which they run.
#[derive(Default)]
pub struct Steps {
    /// For the lockfiles that the checkout's dependencies do not match, and that `setup` does not install from.
    pub from_lockfiles: Vec<Install>,
    /// The start of `setup`, as far as it only installs packages.
    pub installs: Vec<String>,
    /// The rest of `setup`, which may read any file.
    pub builds: Vec<String>,
    /// The directory and the words of each install among `installs`.
    installed: Vec<(RepoPath, Vec<String>)>,
}

impl Steps {
    pub fn of(site: &Site, record: &mut ProvisionRecord) -> Result<Self> {
        let mut steps = Self::split(site, &site.plan.setup, &RepoPath::default());
        for (toolchain, lockfile) in lockfiles(site) {
            let Some(install) = TOOLCHAINS[toolchain].install(site, record, &lockfile)? else { continue };
            let by_check = |check: &Check| Self::split(site, &[check.run.to_string()], &check.cwd).does(&install);
            let is_done = steps.does(&install) || site.plan.checks.iter().all(by_check) && !site.plan.checks.is_empty();
            if !is_done && steps.from_lockfiles.iter().all(|known| known.command != install.command) {
                steps.from_lockfiles.push(install);
            }
        }
        Ok(steps)
    }

    pub fn all(&self) -> Vec<String> {
        let from_lockfiles = self.from_lockfiles.iter().map(|install| &install.command);
        from_lockfiles.chain(&self.installs).chain(&self.builds).cloned().collect()
    }

    fn does(&self, install: &Install) -> bool {
        self.installed.iter().any(|(directory, words)| {
            *directory == install.directory && install.done_by.is_some_and(|start| starts_as(words, start))
        })
    }

    /// `cd web && npm ci && npm run build` becomes `cd web && npm ci` and `cd web && npm run build`.
    fn split(site: &Site, commands: &[String], start: &RepoPath) -> Self {
        let mut steps = Self::default();
        for command in commands {
            let line = CommandLine::Shell(command.clone());
            let parts = line::steps(&line).unwrap_or_else(|| vec![command]);
            let (mut directory, mut carried, mut installing, known) =
                (start.clone(), Vec::new(), 0, steps.installed.len());
            for part in parts.iter().take_while(|_| steps.builds.is_empty()) {
                let mut within = directory.clone();
                let Some(installed) = only_installs(site, part, &mut within) else { break };
                if installed.is_empty() {
                    carried.push(*part);
                    directory = within;
                }
                steps.installed.extend(installed);
                installing += 1;
            }
            if installing == parts.len() {
                steps.installs.push(command.clone());
            } else if steps.installed.len() == known {
                steps.builds.push(command.clone());
            } else {
                steps.installs.push(parts[..installing].join(" && "));
                steps.builds.push([&carried, &parts[installing..]].concat().join(" && "));
            }
        }
        steps
    }
}

/// The installs in `script`, if all else in it only sets up the shell. It follows `cd` in `directory`.
fn only_installs(site: &Site, script: &str, directory: &mut RepoPath) -> Option<Vec<(RepoPath, Vec<String>)>> {
    let mut installed = Vec::new();
    for command in line::commands(script)? {
        let words = command.texts();
        let is_install = || {
            let is_listed = |facts: &Facts| facts.install_commands.iter().any(|start| starts_as(&words, start));
            let mut languages = LANGUAGES.iter().zip(TOOLCHAINS);
            languages
                .any(|(language, it)| is_listed(language.facts()) && !it.install_reads_source(site, directory, &words))
        };
        match (command.program(), words.last()) {
            _ if command.redirections.iter().any(|(_, to)| !Names("/dev/null 1 2").has(&to.text)) => return None,
            ("" | "export" | "set", _) => {}
            ("." | "source", Some(script)) if script.ends_with("activate") => {}
            ("cd", Some(to)) => *directory = resolve(directory, to)?,
            _ if is_install() => installed.push((directory.clone(), words)),
            _ => return None,
        }
    }
    Some(installed)
}

/// Whether the words that are no options match the patterns in `start`. A `$` there means that no more may follow.
fn starts_as(words: &[String], start: &'static str) -> bool {
    let mut words = words.iter().filter(|word| !word.starts_with('-')).map(|word| line::file_name(word));
    start.split(' ').all(|pattern| words.next().map_or(pattern == "$", |word| Names(pattern).has(word)))
}

/// The lockfiles where the checks run and where the checkout has dependencies, each with the index of its language.
fn lockfiles(site: &Site) -> Vec<(usize, Lockfile)> {
    let (words, working) = (site.check_words(), site.working_directories());
    let named = working
        .iter()
        .flat_map(|start| words.iter().filter(|it| !it.starts_with('/')).filter_map(|it| resolve(start, it)));
    let in_use = named.filter(|it| site.in_worktree(it).is_dir()).chain(working.iter().cloned());
    let in_use: BTreeSet<_> = in_use.flat_map(|directory| directory.lineage()).collect();
    let installed = site.checkout_ignored.iter().filter(|entry| is_dependency_directory(site.checkout, entry));
    let directories: BTreeSet<_> = installed.filter_map(RepoPath::parent).chain(in_use.iter().cloned()).collect();
    let is_named = |facts: &Facts| {
        let mut programs = words.iter().map(|word| line::file_name(word));
        !facts.programs.is_empty() && programs.any(|it| facts.programs.has(it) || facts.commands.launchers.has(it))
    };

    let mut found = Vec::new();
    for (language, facts) in lang::facts().enumerate() {
        for (directory, &(manifest, locks)) in
            directories.iter().flat_map(|it| facts.lockfiles.iter().map(move |pair| (it, pair)))
        {
            if !site.in_worktree(&directory.join(manifest)).is_file() {
                continue;
            }
            let usage = match in_use.contains(directory) {
                true if is_named(facts) => Usage::Certain,
                true if !lang::facts().any(is_named) => Usage::Possible,
                _ => Usage::Unlikely,
            };
            let tracked = |directory: &RepoPath| {
                let paths = locks.iter().map(|name| directory.join(name));
                paths.filter(|path| site.in_worktree(path).is_file() && !site.is_ignored(path)).collect::<Vec<_>>()
            };
            // A member of a workspace is installed with the whole.
            let is_manifest =
                locks.is_empty() || usage != Usage::Unlikely && directory.lineage().all(|it| tracked(&it).is_empty());
            for path in if is_manifest { vec![directory.join(manifest)] } else { tracked(directory) } {
                let is_changed = !disk::have_same_content(&site.in_worktree(&path), &site.in_checkout(&path));
                found.push((language, Lockfile { path, directory: directory.clone(), is_manifest, is_changed, usage }));
            }
        }
    }
    found
}
