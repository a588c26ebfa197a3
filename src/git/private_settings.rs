//! The private repository's config and hooks, and the refusal of pushes.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::command::include_in;
use super::config::{self, Setting};
use super::private::PrivateRepository;
use crate::sys::disk;
use crate::sys::environment::Environment;
use crate::sys::stat::stamp;

/// Copied from the user's git directory. Through a link, `git-crypt lock` would delete their key. `crypt` is
/// transcrypt's, and holds the filters that its config names.
const COPIED: [&str; 5] = ["shallow", "info/exclude", "info/attributes", "git-crypt", "crypt"];

const ADDED: [(&str, &str); 3] = [("core.bare", "false"), ("gc.auto", "0"), ("maintenance.auto", "false")];

/// In the worktree's git directory, out of reach of `git config --unset`.
const NO_PUSH_FILE: &str = "loop/no-push.config";

const NO_PUSH: [(&str, &str); 3] = [
    // `git push` alone reads this key, and dies on a value that it does not know, quoting it. Unlike a hook or a
    // rewritten URL, that holds for `--no-verify`, for any `pushurl`, and for the user's own `pushInsteadOf`.
    ("push.recurseSubmodules", "git loop refuses pushes from here, and needs none: leave your work in the files"),
    // For programs that push without `git push`.
    ("url./dev/null/no-push/.pushInsteadOf", ""),
    ("lfs.pushurl", "file:///dev/null/no-push/"),
];

#[derive(Default, Serialize, Deserialize)]
pub(super) struct CopiedSettings {
    /// The user's config, and all that it includes.
    config_files: Vec<OsString>,
    /// Where the user's hooks are; `None` for a place in each worktree.
    hooks_directory: Option<OsString>,
    /// What we wrote in the config, and what `setup` has added to it.
    written: Vec<Setting>,
    added_by_setup: Vec<Setting>,
    /// For each [`Part`], the stamps of the user's files and of the copy.
    stamps: [(String, String); 3],
}

/// Each is copied again on its own, so that a change to one does not undo what `setup` did to another.
#[derive(Clone, Copy)]
enum Part {
    Config,
    Hooks,
    Files,
}

const PARTS: [Part; 3] = [Part::Config, Part::Hooks, Part::Files];

impl PrivateRepository<'_> {
    pub(super) fn copy_settings(&mut self) -> Result<()> {
        for part in PARTS {
            if self.note.settings.stamps[part as usize] != self.stamps(part) {
                match part {
                    Part::Config => self.copy_config()?,
                    Part::Hooks => self.forward_hooks()?,
                    Part::Files => self.copy_files()?,
                }
                self.note.settings.stamps[part as usize] = self.stamps(part);
            }
        }
        Ok(())
    }

    pub(super) fn keep_settings(&mut self) -> Result<()> {
        if self.note.settings.stamps[Part::Config as usize].1 != self.stamps(Part::Config).1 {
            let file = self.directory.join("config");
            let found = config::list(|args| self.linked.git(args).args(["--no-includes", "--file"]).arg(file))?;
            let CopiedSettings { written, added_by_setup, .. } = &mut self.note.settings;
            *added_by_setup = found.into_iter().map(|it| it.setting).filter(|it| !written.contains(it)).collect();
        }
        PARTS.into_iter().for_each(|part| self.note.settings.stamps[part as usize].1 = self.stamps(part).1);
        Ok(())
    }

    fn stamps(&self, part: Part) -> (String, String) {
        let CopiedSettings { config_files, hooks_directory, .. } = &self.note.settings;
        let files_in = |git_dir: &Path| stamp(COPIED.iter().flat_map(|name| with_contents(git_dir.join(name))));
        match part {
            Part::Config => {
                (stamp(config_files), stamp([self.directory.join("config"), self.linked.git_dir().join(NO_PUSH_FILE)]))
            }
            Part::Hooks => (
                stamp(hooks_directory.iter().flat_map(|directory| with_contents(directory.into()))),
                stamp(with_contents(self.directory.join("hooks"))),
            ),
            Part::Files => (files_in(self.linked.common_dir()), files_in(&self.directory)),
        }
    }

    /// As one flat file, since `git config --local` and `git remote remove` do not look into included ones.
    fn copy_config(&mut self) -> Result<()> {
        let (linked, copied) = (self.linked, &mut self.note.settings);
        let listed = config::list(|args| linked.git_as_configured(args))?;
        let files = listed.iter().filter_map(|it| Some(linked.root().join(it.file.as_ref()?)));
        copied.config_files = files.chain([linked.git_dir().join("config.worktree")]).map(OsString::from).collect();
        copied.config_files.dedup();

        // The hooks of `hook install` go on to the user's, and from here they would find their own forwarders.
        let is_ours = |path: &PathBuf| path.starts_with(linked.common_dir().join("loop"));
        let hooks_paths = listed.iter().filter(|it| it.setting.has_key("core.hooksPath"));
        let hooks_path = hooks_paths.filter_map(|it| it.setting.path()).rfind(|path| !is_ours(path));
        let hooks_directory = hooks_path.clone().unwrap_or_else(|| linked.common_dir().join("hooks"));
        copied.hooks_directory = hooks_directory.is_absolute().then(|| hooks_directory.into());

        copied.written = listed.into_iter().filter(|it| it.is_local).map(|it| it.setting).filter(is_copied).collect();
        // Only where the user has one, since pre-commit will not install under it.
        let hooks_path = hooks_path.map(|path| if path.is_absolute() { self.directory.join("hooks") } else { path });
        copied.written.extend(hooks_path.map(|path| Setting::new("core.hookspath", path)));
        // In a store that is shared, `git lfs prune` would delete the user's files.
        copied.written.extend(linked.config("lfs.storage").map(|_| Setting::new("lfs.storage", "lfs")));
        copied.written.extend(ADDED.map(|(key, value)| Setting::new(key, value)));
        let no_push = linked.git_dir().join(NO_PUSH_FILE);
        copied.written.push(Setting::new("include.path", &no_push));

        disk::overwrite(&no_push, &config::file_text(&NO_PUSH.map(|(key, value)| Setting::new(key, value))))?;
        let text = config::file_text(copied.written.iter().chain(&copied.added_by_setup));
        disk::overwrite(&self.directory.join("config"), &text)
    }

    fn copy_files(&self) -> Result<()> {
        disk::remove(&self.directory.join("info"))?;
        disk::create_directory(&self.directory.join("info"))?;
        COPIED
            .iter()
            .try_for_each(|name| disk::copy_all(&self.linked.common_dir().join(name), &self.directory.join(name)))
    }

    /// The user's hooks run where they are, since they may need the files beside them.
    fn forward_hooks(&self) -> Result<()> {
        let directory = self.directory.join("hooks");
        disk::remove(&directory)?;
        disk::create_directory(&directory)?;
        for entry in self.note.settings.hooks_directory.iter().flat_map(fs::read_dir).flatten() {
            let (name, hook) = entry.map(|entry| (entry.file_name(), entry.path()))?;
            let is_hooks_name = name.as_bytes().iter().all(|it| it.is_ascii_alphanumeric() || *it == b'-');
            if is_hooks_name && hook.is_file() && rustix::fs::access(&hook, rustix::fs::Access::EXEC_OK).is_ok() {
                disk::replace_program(&directory.join(&name), &forwarder(name.as_bytes(), &hook)?)?;
            }
        }
        Ok(())
    }

    /// Has git refuse pushes also from the worktree's submodules, and from the user's checkout and other worktrees.
    /// Any other repository, such as one that a test makes, is left alone.
    pub fn refuse_pushes(&self, env: &mut Environment) {
        let (root, common_dir) = (self.linked.root(), self.linked.common_dir());
        let submodules = submodule_paths(&root.join(".gitmodules")).into_iter().map(|path| root.join(path).join(""));
        for git_dirs in [common_dir.to_owned(), common_dir.join("")].into_iter().chain(submodules) {
            include_in(env, &git_dirs, &self.linked.git_dir().join(NO_PUSH_FILE));
        }
    }
}

/// Left out: what says where the user's repository keeps its parts, where it pushes, and what `hook install` bound.
fn is_copied(setting: &Setting) -> bool {
    !matches!(
        setting.parts(),
        (b"include" | b"includeif", ..)
            | (b"core", None, b"bare" | b"worktree" | b"hookspath" | b"sparsecheckout" | b"sparsecheckoutcone")
            | (b"extensions", None, b"worktreeconfig" | b"refstorage")
            | (_, _, b"pushurl" | b"pushinsteadof")
            | (b"branch", Some(_), b"gitloop")
    )
}

fn forwarder(name: &[u8], hook: &Path) -> Result<Vec<u8>> {
    // `git lfs install` fails unless it finds its own three lines.
    if hook.metadata()?.len() < 1024 {
        let text = fs::read(hook).with_context(|| format!("cannot read {}", hook.display()))?;
        if text.lines().count() == 3 && text.trim_end().ends_with(&[b"git lfs ", name, b" \"$@\""].concat()) {
            return Ok(text);
        }
    }
    // A hook manager renames the hook that it finds and calls it. If that led to the same manager, it would fail.
    let hook = shlex::bytes::try_quote(hook.as_os_str().as_bytes())?;
    Ok([b"#!/bin/sh\n[ \"${0##*/}\" != ", name, b" ] || exec ", &hook, b" \"$@\"\n"].concat())
}

/// `path` and, for a directory, all that is in it.
fn with_contents(path: PathBuf) -> impl Iterator<Item = PathBuf> {
    let contents = walkdir::WalkDir::new(&path).min_depth(1).max_depth(3).sort_by_file_name().into_iter().flatten();
    [path].into_iter().chain(contents.map(walkdir::DirEntry::into_path))
}

/// None where the file is missing or does not parse: git finds no submodules then either.
fn submodule_paths(gitmodules: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if gitmodules.is_file()
        && let Ok(config) = git2::Config::open(gitmodules)
        && let Ok(mut entries) = config.entries(Some(r"^submodule\..*\.path$"))
    {
        while let Some(Ok(entry)) = entries.next() {
            paths.extend(entry.has_value().then(|| entry.value_bytes().to_path_lossy().into_owned()));
        }
    }
    paths.retain(|path| path.components().all(|it| matches!(it, std::path::Component::Normal(_))));
    paths
}
