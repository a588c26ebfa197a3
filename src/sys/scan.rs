//! Finds what changed in a working tree, by comparing `lstat` with a manifest of the last scan.
//!
//! Only directories whose own stat moved are read again, and only new names are matched against ignore patterns.

use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{LazyLock, Mutex};

use anyhow::{Context, Result};
use rayon::prelude::*;
use rustix::fs::{AtFlags, FileType, Mode, OFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use unicode_normalization::char::compose;

use super::ignores::Ignores;
use super::stat::{self, Stat};
use crate::model::names::Names;
use crate::model::path::RepoPath;

/// Below this many entries, starting threads costs more than it saves.
const WORTH_THREADS: usize = 1500;

static THREADS: LazyLock<Option<rayon::ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    rayon::ThreadPoolBuilder::new().num_threads(cores.min(8)).build().ok()
});

#[derive(Default, Serialize, Deserialize)]
pub struct Manifest {
    root: Directory,
    scanned_at: i64,
    entries: Option<usize>,
}

#[derive(Default, Serialize, Deserialize)]
struct Directory {
    stat: Option<Stat>,
    gitignore: Option<Stat>,
    /// Another repository, whose files are not ours.
    is_repository: bool,
    /// Sorted by name.
    entries: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(with = "serde_bytes")]
    name: Box<[u8]>,
    /// An ignore pattern matches it, so it is part of the tree only while it is tracked.
    matched: bool,
    node: Node,
}

#[derive(Serialize, Deserialize)]
enum Node {
    /// `None` until it has been looked at.
    File(Option<Stat>),
    Directory(Box<Directory>),
    Ignored {
        is_directory: bool,
    },
}

/// What belongs to the tree.
pub struct Scope<'a> {
    pub root: &'a Path,
    pub ignores: &'a Ignores<'a>,
    /// Counts as ignored, whatever the patterns say.
    pub is_output: &'a (dyn Fn(&RepoPath) -> bool + Sync),
    /// Asked only of ignored names: is this a tracked file or, for `true`, a directory with one in it?
    pub is_tracked: &'a (dyn Fn(&RepoPath, bool) -> bool + Sync),
    /// Asked only of directories that hold a `.git`.
    pub is_repository: &'a (dyn Fn(&RepoPath) -> bool + Sync),
    /// `core.precomposeUnicode`: git stores `é` as one character, though macOS may list it as `e` and an accent.
    pub precomposes: bool,
    /// `ignores` or `is_output` may answer otherwise than in the last scan.
    pub patterns_changed: bool,
    pub tracking_changed: bool,
    pub depth: Depth,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    #[default]
    Full,
    /// Looks at files only in directories whose names changed. A write in place is left for the next full scan to find.
    NamesOnly,
    /// Reports no file, since the caller knows what they all hold.
    Unreported,
}

#[derive(Debug)]
pub enum Finding {
    /// `before` is `None` for a new file.
    Written {
        before: Option<Stat>,
        now: Stat,
    },
    /// The stat is the same, but too recent to prove that the content is.
    Racy(Stat),
    Removed(Stat),
    /// The file may be untouched, but it has left the tree.
    NowIgnored(Stat),
    RemovedEmptyDirectory,
    /// A directory that was renamed, perhaps away and back. Its files' stats do not show that.
    DirectoryTouched,
    /// Reported in every scan, since its HEAD moves with no trace that we see.
    Repository,
}

pub struct Scanned {
    /// Sorted by path.
    pub findings: Vec<(RepoPath, Finding)>,
    pub manifest_changed: bool,
}

struct Scan<'a> {
    scope: &'a Scope<'a>,
    last_scanned_at: i64,
    in_parallel: bool,
    findings: Mutex<Vec<(RepoPath, Finding)>>,
    read_a_directory: AtomicBool,
}

/// What a directory inherits from those above it.
#[derive(Clone, Copy)]
struct Above<'a> {
    ignores: &'a Ignores<'a>,
    matched: bool,
    patterns_changed: bool,
}

impl Manifest {
    /// Brings the manifest up to date, and returns the differences.
    pub fn scan(&mut self, scope: &Scope<'_>) -> Result<Scanned> {
        let threads = if self.entries.is_none_or(|entries| entries > WORTH_THREADS) { THREADS.as_ref() } else { None };
        let last_scanned_at = self.scanned_at;
        // The first scan looks at every file, however deep it is asked to go.
        if scope.depth != Depth::NamesOnly || self.entries.is_none() {
            self.scanned_at = stat::file_clock();
        }
        let scan = Scan {
            scope,
            last_scanned_at,
            in_parallel: threads.is_some(),
            findings: Mutex::default(),
            read_a_directory: false.into(),
        };
        let above = Above { ignores: scope.ignores, matched: false, patterns_changed: scope.patterns_changed };
        let root = std::fs::File::open(scope.root).with_context(|| format!("cannot read {}", scope.root.display()))?;
        let mut walk = || scan.directory(root.as_fd(), &RepoPath::default(), &mut self.root, above);
        let entries = match threads {
            Some(threads) => threads.install(walk),
            None => walk(),
        };
        self.entries = Some(entries.with_context(|| format!("cannot scan {}", scope.root.display()))?);
        let mut findings = scan.findings.into_inner().unwrap_or_default();
        // A removal comes before the write of the same path.
        findings.sort_by(|one, other| one.0.cmp(&other.0));
        let found_a_file = findings.iter().any(|(_, finding)| !matches!(finding, Finding::Repository));
        Ok(Scanned { findings, manifest_changed: found_a_file || scan.read_a_directory.into_inner() })
    }

    /// The topmost ignored files and directories.
    pub fn ignored(&self) -> Vec<RepoPath> {
        self.paths_where(|node| matches!(node, Node::Ignored { .. }))
    }

    pub fn files_where(&self, is_wanted: impl Fn(&Stat) -> bool) -> Vec<RepoPath> {
        self.paths_where(|node| matches!(node, Node::File(Some(stat)) if is_wanted(stat)))
    }

    pub fn empty_directories(&self) -> Vec<RepoPath> {
        self.paths_where(|node| matches!(node, Node::Directory(inner) if inner.entries.is_empty()))
    }

    /// The directories that hold one of `names`, which have no `*`.
    pub fn directories_with(&self, names: Names) -> Vec<RepoPath> {
        let (names, mut found) = (Vec::from_iter(names.iter().map(str::as_bytes)), Vec::new());
        let mut pending = vec![(RepoPath::default(), &self.root)];
        while let Some((path, directory)) = pending.pop() {
            for entry in &directory.entries {
                if let Node::Directory(inner) = &entry.node {
                    pending.push((path.join(&entry.name), inner));
                }
            }
            let holds = |name: &&[u8]| directory.entries.binary_search_by_key(name, |entry| &entry.name).is_ok();
            found.extend(names.iter().any(holds).then_some(path));
        }
        found
    }

    fn paths_where(&self, is_wanted: impl Fn(&Node) -> bool) -> Vec<RepoPath> {
        let mut found = Vec::new();
        let mut pending = vec![(RepoPath::default(), &self.root)];
        while let Some((path, directory)) = pending.pop() {
            for entry in &directory.entries {
                match &entry.node {
                    node if is_wanted(node) => found.push(path.join(&entry.name)),
                    Node::Directory(inner) => pending.push((path.join(&entry.name), inner)),
                    _ => {}
                }
            }
        }
        found.sort();
        found
    }
}

fn lstat(directory: BorrowedFd<'_>, name: &[u8]) -> rustix::io::Result<Stat> {
    rustix::fs::statat(directory, name, AtFlags::SYMLINK_NOFOLLOW).map(Stat::from)
}

/// The names in a directory that git could track, sorted, each with whether it is a directory.
fn list(directory: BorrowedFd<'_>, precomposes: bool) -> rustix::io::Result<Vec<(Box<[u8]>, bool)>> {
    let mut names = Vec::new();
    for entry in rustix::fs::Dir::read_from(directory)? {
        let entry = entry?;
        let name = entry.file_name().to_bytes();
        let kind = match entry.file_type() {
            FileType::Unknown => lstat(directory, name).map_or(FileType::Unknown, |stat| stat.file_type()),
            known => known,
        };
        if !matches!(name, b"." | b"..")
            && matches!(kind, FileType::RegularFile | FileType::Symlink | FileType::Directory)
        {
            let composed = if precomposes { precomposed(directory, name) } else { None };
            names.push((composed.unwrap_or_else(|| name.into()), kind == FileType::Directory));
        }
    }
    names.sort_unstable();
    names.dedup();
    Ok(names)
}

/// The name with its accents joined to their letters, where the file system takes both spellings for one file.
fn precomposed(directory: BorrowedFd<'_>, name: &[u8]) -> Option<Box<[u8]>> {
    let text = std::str::from_utf8(name).ok().filter(|text| !text.is_ascii())?;
    let mut composed = String::new();
    // Not NFC, which also replaces single characters such as the ohm sign, and joins symbols. Git leaves those alone.
    let is_letter = |joined: &char| !('\u{2000}'..='\u{2fff}').contains(joined);
    for next in text.chars() {
        match composed.chars().next_back().and_then(|last| compose(last, next)).filter(is_letter) {
            Some(joined) => {
                composed.pop();
                composed.push(joined);
            }
            None => composed.push(next),
        }
    }
    let inode = |name: &str| lstat(directory, name.as_bytes()).map(|stat| stat.inode);
    (composed != text && inode(&composed) == inode(text)).then(|| composed.into_bytes().into())
}

impl Node {
    fn is_directory(&self) -> bool {
        matches!(self, Self::Directory(_) | Self::Ignored { is_directory: true })
    }
}

impl Scan<'_> {
    fn report(&self, path: RepoPath, finding: Finding) {
        if let Ok(mut findings) = self.findings.lock() {
            findings.push((path, finding));
        }
    }

    fn is_unchanged(&self, before: Option<Stat>, now: Option<Stat>) -> bool {
        before == now && !now.is_some_and(|now| now.is_racy(self.last_scanned_at))
    }

    /// Returns how many entries lie under the directory.
    fn directory(&self, fd: BorrowedFd<'_>, path: &RepoPath, node: &mut Directory, above: Above<'_>) -> Result<usize> {
        let now = Stat::from(rustix::fs::fstat(fd)?);
        if !path.is_root() && node.stat.is_some_and(|before| before.mtime == now.mtime && before.ctime != now.ctime) {
            self.report(path.clone(), Finding::DirectoryTouched);
        }
        let same_names = self.is_unchanged(node.stat.replace(now), Some(now));

        let gitignore = if same_names && node.gitignore.is_none() { None } else { lstat(fd, b".gitignore").ok() };
        let same_patterns = self.is_unchanged(std::mem::replace(&mut node.gitignore, gitignore), gitignore);
        let own_ignores = gitignore.filter(|it| !it.is_symlink()).map(|_| above.ignores.within(self.scope.root, path));
        let here = Above {
            ignores: own_ignores.as_ref().unwrap_or(above.ignores),
            patterns_changed: above.patterns_changed || !same_patterns,
            ..above
        };

        let rests_on_tracking = || node.is_repository || node.entries.iter().any(|entry| entry.matched);
        if !same_names || here.patterns_changed || (self.scope.tracking_changed && rests_on_tracking()) {
            self.read_again(fd, path, node, here)?;
        }
        if node.is_repository {
            self.report(path.clone(), Finding::Repository);
        }

        let count = node.entries.len();
        let mut directories = Vec::new();
        for Entry { name, matched, node } in &mut node.entries {
            match node {
                Node::File(Some(_)) if same_names && self.scope.depth == Depth::NamesOnly => {}
                Node::File(before) => self.file(fd, path, name, before),
                Node::Directory(inner) => directories.push((&**name, *matched, &mut **inner)),
                Node::Ignored { .. } => {}
            }
        }
        let descend = |(name, matched, inner): (&[u8], bool, &mut Directory)| {
            let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
            match rustix::fs::openat(fd, name, flags, Mode::empty()) {
                Ok(fd) => self.directory(fd.as_fd(), &path.join(name), inner, Above { matched, ..here }),
                // Git, too, goes on past a directory that it may not read.
                Err(Errno::ACCESS) => Ok(0),
                Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => {
                    self.forget(path.join(name), Node::Directory(Box::new(std::mem::take(inner))), Finding::Removed);
                    Ok(0)
                }
                Err(error) => Err(error).with_context(|| format!("cannot open {}", path.join(name))),
            }
        };
        let below: Result<usize> = if self.in_parallel {
            directories.into_par_iter().map(descend).sum()
        } else {
            directories.into_iter().map(descend).sum()
        };
        Ok(count + below?)
    }

    fn file(&self, directory: BorrowedFd<'_>, path: &RepoPath, name: &[u8], known: &mut Option<Stat>) {
        let now = lstat(directory, name).ok().filter(|stat| stat.file_type() != FileType::Directory);
        let finding = match (std::mem::replace(known, now), now) {
            (Some(before), None) => Finding::Removed(before),
            (before, Some(now)) if before != Some(now) => Finding::Written { before, now },
            (_, Some(now)) if now.is_racy(self.last_scanned_at) => Finding::Racy(now),
            _ => return,
        };
        if self.scope.depth != Depth::Unreported {
            self.report(path.join(name), finding);
        }
    }

    fn read_again(&self, fd: BorrowedFd<'_>, path: &RepoPath, node: &mut Directory, here: Above<'_>) -> Result<()> {
        self.read_a_directory.store(true, Ordering::Relaxed);
        let mut names = match list(fd, self.scope.precomposes) {
            Err(Errno::NOENT) => Vec::new(),
            listed => listed.with_context(|| format!("cannot list {path}"))?,
        };
        let has_git = names.extract_if(.., |(name, _)| **name == *b".git").count() > 0;
        node.is_repository = has_git && !path.is_root() && (self.scope.is_repository)(path);
        if node.is_repository {
            names.clear();
        }

        let mut old_entries = std::mem::take(&mut node.entries).into_iter().peekable();
        for (name, is_directory) in names {
            let is_gone =
                |old: &Entry| old.name < name || (old.name == name && old.node.is_directory() != is_directory);
            while let Some(gone) = old_entries.next_if(is_gone) {
                self.forget(path.join(&gone.name), gone.node, Finding::Removed);
            }
            let mut old = old_entries.next_if(|old| old.name == name);
            let is_settled = |old: &mut Entry| !(here.patterns_changed || old.matched && self.scope.tracking_changed);
            node.entries.push(match old.take_if(is_settled) {
                Some(settled) => settled,
                None => self.classify(path, name, is_directory, old.map(|old| old.node), here)?,
            });
        }
        old_entries.for_each(|gone| self.forget(path.join(&gone.name), gone.node, Finding::Removed));
        Ok(())
    }

    fn classify(
        &self,
        parent: &RepoPath,
        name: Box<[u8]>,
        is_directory: bool,
        old: Option<Node>,
        here: Above<'_>,
    ) -> Result<Entry> {
        let path = parent.join(&name);
        let matched = here.matched || (self.scope.is_output)(&path) || here.ignores.matches(&path, is_directory);
        let node = match old {
            old if matched && !(self.scope.is_tracked)(&path, is_directory) => {
                old.into_iter().for_each(|old| self.forget(path.clone(), old, Finding::NowIgnored));
                Node::Ignored { is_directory }
            }
            Some(known @ (Node::File(_) | Node::Directory(_))) => known,
            _ if is_directory => path.check_depth().map(|()| Node::Directory(Box::default()))?,
            _ => Node::File(None),
        };
        Ok(Entry { name, matched, node })
    }

    fn forget(&self, path: RepoPath, node: Node, as_finding: fn(Stat) -> Finding) {
        match node {
            Node::File(Some(stat)) => self.report(path, as_finding(stat)),
            Node::Directory(directory) if directory.entries.is_empty() => {
                self.report(path, Finding::RemovedEmptyDirectory);
            }
            Node::Directory(directory) => {
                directory.entries.into_iter().for_each(|it| self.forget(path.join(&it.name), it.node, as_finding));
            }
            Node::File(None) | Node::Ignored { .. } => {}
        }
    }
}
