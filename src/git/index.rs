//! Indexes, through git. Reading one takes no lock and writes nothing.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use bstr::ByteSlice;

use super::command::{Git, fields};
use super::{Item, Mode, Repo, private};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;

/// What the index tracks.
#[derive(Default)]
pub(super) struct Listing {
    /// Sorted, each with its tag from `ls-files -v`.
    entries: Vec<(RepoPath, u8)>,
}

impl Listing {
    pub fn read(repo: &Repo) -> Result<Self> {
        let output = repo.git(&["ls-files", "-z", "-v"]).run()?;
        Ok(Self { entries: fields(&output).filter_map(|line| Some((line.get(2..)?.into(), line[0]))).collect() })
    }

    fn tag(&self, path: &RepoPath) -> Option<u8> {
        self.entries.binary_search_by(|(known, _)| known.cmp(path)).ok().map(|index| self.entries[index].1)
    }

    pub fn has_file(&self, path: &RepoPath) -> bool {
        self.tag(path).is_some()
    }

    pub fn has_directory(&self, path: &RepoPath) -> bool {
        let prefix = path.join("");
        let first = self.entries.partition_point(|(known, _)| *known < prefix);
        self.entries.get(first).is_some_and(|(known, _)| known.as_bytes().starts_with(prefix.as_bytes()))
    }

    /// Whether git compares this file with the disk, which it does not for one marked assume-unchanged or
    /// skip-worktree.
    pub fn is_watched(&self, path: &RepoPath) -> bool {
        self.tag(path) == Some(b'H')
    }

    /// Left out by a sparse checkout, so its absence is no deletion.
    pub fn is_skipped(&self, path: &RepoPath) -> bool {
        matches!(self.tag(path), Some(b'S' | b's'))
    }

    pub fn is_sparse(&self) -> bool {
        self.entries.iter().any(|(_, tag)| matches!(tag, b'S' | b's'))
    }

    pub fn assumed_unchanged(&self) -> impl Iterator<Item = &RepoPath> {
        self.entries.iter().filter(|(_, tag)| *tag == b'h').map(|(path, _)| path)
    }
}

/// The entries of `ls-files --stage -z`.
pub(super) fn parse_staged(output: &[u8]) -> impl Iterator<Item = (RepoPath, Item)> {
    fields(output).filter_map(|line| {
        let (header, path) = line.split_once_str("\t")?;
        let mut words = header.to_str().ok()?.split(' ');
        let mode = Mode::from_bits(i32::from_str_radix(words.next()?, 8).ok()?);
        Some((path.into(), Item { mode, id: ObjectId::new(words.next()?) }))
    })
}

impl Repo {
    /// Sets or, for `None`, removes each entry in the index that `git` works on. No file is read or written.
    pub fn stage(&self, entries: &[(RepoPath, Option<Item>)], git: impl Fn(&[&str]) -> Git) -> Result<()> {
        let nothing = self.hash_blob(b"")?;
        let mut input = Vec::new();
        for (path, item) in entries {
            let item = item.as_ref().filter(|item| item.mode != Mode::Tree);
            let (mode, id) = item.map_or((0, &nothing), |item| (item.mode as i32, &item.id));
            input.extend([format!("{mode:o} {id}\t").as_bytes(), path.as_bytes(), b"\0"].concat());
        }
        git(&["update-index", "-z", "--index-info"]).input(input).run().map(drop)
    }

    /// Those of `paths` that git's ignore patterns match, tracked or not.
    pub fn ignored_among<'a>(&self, paths: impl IntoIterator<Item = &'a RepoPath>) -> Result<BTreeSet<RepoPath>> {
        // `./` keeps a name that starts with a colon from being read as a pathspec's magic.
        let paths: Vec<_> = paths.into_iter().map(|path| RepoPath::from(".").join(path.as_bytes())).collect();
        if paths.is_empty() {
            return Ok(BTreeSet::new());
        }
        let output = self.git(&["check-ignore", "--no-index", "-z", "--stdin"]).paths(&paths).output()?;
        ensure!(matches!(output.status.code(), Some(0 | 1)), "git check-ignore failed: {}", output.stderr.as_bstr());
        Ok(fields(&output.stdout).filter_map(|path| path.strip_prefix(b"./")).map(RepoPath::from).collect())
    }

    /// The worktree's index or, in a hook, the one that git is about to commit.
    pub fn index_being_committed(&self) -> std::path::PathBuf {
        let is_private = private::usual_git_dir(self.root()).is_some_and(|it| it == self.git_dir());
        let git_dir = if is_private { &self.private_directory() } else { self.git_dir() };
        self.root().join(std::env::var_os("GIT_INDEX_FILE").unwrap_or_else(|| git_dir.join("index").into()))
    }

    /// The tree that committing this index file would give.
    pub fn staged_tree(&self, index: &Path) -> Result<ObjectId> {
        let private = self.private_directory();
        if index.starts_with(&private) {
            // The staged files are among the private repository's objects.
            let write = self.git(&["write-tree"]).index(index).env("GIT_OBJECT_DIRECTORY", private.join("objects"));
            let tree = ObjectId::new(write.text()?);
            ensure!(self.import(&private, [&tree].into_iter())?, "git cannot read the staged files");
            return Ok(tree);
        }
        let head = self.head_tree()?;
        let args = ["diff-index", "--cached", "--raw", "-z", "--no-abbrev", "--ita-invisible-in-index"];
        let output =
            self.git(&args).args(["--no-renames", "--ignore-submodules=none"]).arg(&head).index(index).run()?;
        if fields(&output).step_by(2).any(|header| header.ends_with(b" U")) {
            let problem = crate::model::error::Problem::usage("the index has unmerged files");
            return Err(problem.hint("resolve the conflicts and `git add` them").into());
        }
        self.edit_tree(&head, &super::diff::parse_raw(&output)?.into_iter().map(|pair| (pair.path, pair.new)).collect())
    }
}
