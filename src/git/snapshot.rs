//! A working tree's content as a git tree, kept up to date by stat.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::command::fields;
use super::index::Listing;
use super::{Item, Mode, Repo};
use crate::model::files::Files;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::sys::disk::Disk;
use crate::sys::ignores::Ignores;
use crate::sys::scan::{Depth, Finding, Manifest, Scope};
use crate::sys::stat::Stat;
use crate::sys::{disk, user};

/// A cache of another version is made anew.
const CACHE_VERSION: u32 = 2;

/// Past these, new content is held back until a gate has let it through.
const MOST_NEW_FILES: usize = 5000;
const MOST_NEW_BYTES: u64 = 32 << 20;

/// Which ignored files are part of the tree all the same.
#[derive(Clone, Debug)]
pub enum Tracking {
    /// Those in the index: the user's checkout.
    Index,
    /// Those in this tree, and those given to [`Snapshots::include`]: a worktree of ours.
    Tree(ObjectId),
}

/// What becomes of the content of a file that is neither committed nor staged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Untracked {
    Store,
    /// The tree names it by its hash, and git gets no copy: it may be private, or a database that changes all day.
    HashOnly,
}

/// Untracked files that stay out of a snapshot.
#[derive(Clone)]
pub struct Outputs {
    /// Differs whenever `covers` does.
    pub description: String,
    pub covers: Arc<dyn Fn(&RepoPath) -> bool + Send + Sync>,
    /// Knows the names that tools use for their caches.
    pub is_made_by_a_tool: fn(&dyn Files, &RepoPath) -> bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SizeLimit {
    Any,
    /// Hold back what would swell the repository.
    HoldBackLarge,
}

pub struct Taken {
    pub tree: ObjectId,
    /// Written, removed or new since the last look, even where the content is as it was.
    pub touched: Vec<RepoPath>,
    /// On disk and not in `tree`, with their sizes.
    pub held_back: Vec<(RepoPath, u64)>,
}

/// What is known of one worktree's files.
pub struct Snapshots {
    pub repo: Arc<Repo>,
    pub tracking: Tracking,
    pub outputs: Outputs,
    /// For the next scan only.
    pub next_depth: Depth,
    pub untracked: Untracked,
    /// The index, once the current look has needed it.
    listing: OnceLock<Listing>,
    cache: Cache,
    repositories: Vec<RepoPath>,
    unsaved: bool,
}

#[derive(Default, Serialize, Deserialize)]
struct Cache {
    /// What the manifest's files amount to; `None` until that is known.
    tree: Option<ObjectId>,
    patterns: Vec<u8>,
    tracking: String,
    sparse: bool,
    held_back: Vec<(Vec<u8>, Stat)>,
    /// Files of `tree` that were hashed and not stored.
    unstored: BTreeSet<Vec<u8>>,
    /// Files that belong to the tree although their names would keep them out.
    included: BTreeSet<Vec<u8>>,
    manifest: Manifest,
}

type Findings = Vec<(RepoPath, Finding)>;

impl Default for Outputs {
    fn default() -> Self {
        Self { description: String::new(), covers: Arc::new(|_| false), is_made_by_a_tool: |_, _| false }
    }
}

impl Snapshots {
    pub fn open(repo: Arc<Repo>, tracking: Tracking, outputs: Outputs) -> Self {
        let parse = |bytes: Vec<u8>| match postcard::take_from_bytes::<u32>(&bytes) {
            Ok((CACHE_VERSION, rest)) => postcard::from_bytes::<Cache>(rest).ok(),
            _ => None,
        };
        let stored = std::fs::read(Self::cache_path(&repo)).ok().and_then(parse);
        // No ref points at the tree, so `git gc` may have taken it.
        let cache =
            stored.filter(|cache| cache.tree.as_ref().is_some_and(|it| repo.has_object(it))).unwrap_or_default();
        let untracked = if matches!(tracking, Tracking::Index) { Untracked::HashOnly } else { Untracked::Store };
        let listing = OnceLock::new();
        Self {
            repo,
            tracking,
            outputs,
            next_depth: Depth::Full,
            untracked,
            listing,
            cache,
            repositories: Vec::new(),
            unsaved: false,
        }
    }

    /// One for each user, since each has their own global ignore patterns.
    pub(super) fn cache_path(repo: &Repo) -> PathBuf {
        repo.git_dir().join(format!("loop/scan-{}", user::id()))
    }

    /// Keeps the manifest for the next process. Where that fails, the next one only takes longer.
    pub fn save(&mut self) {
        if std::mem::take(&mut self.unsaved) {
            let _ = disk::create_directory(&self.repo.git_dir().join("loop"));
            let _ = postcard::to_stdvec(&(CACHE_VERSION, &self.cache))
                .map(|bytes| disk::replace(&Self::cache_path(&self.repo), &bytes));
        }
    }

    pub fn manifest(&self) -> &Manifest {
        &self.cache.manifest
    }

    /// The other repositories, such as submodules, that the last look found.
    pub fn repositories(&self) -> Vec<RepoPath> {
        self.repositories.clone()
    }

    /// The tree as of the last look.
    pub fn tree(&self) -> Option<&ObjectId> {
        self.cache.tree.as_ref()
    }

    /// The files of [`tree`](Self::tree) of which git may have no copy.
    pub fn unstored(&self) -> BTreeSet<RepoPath> {
        self.cache.unstored.iter().map(|path| path[..].into()).collect()
    }

    pub(super) fn included(&self) -> BTreeSet<RepoPath> {
        self.cache.included.iter().map(|path| path[..].into()).collect()
    }

    pub(super) fn is_held_back(&self, path: &RepoPath) -> bool {
        self.cache.held_back.iter().any(|(held, _)| held == path.as_bytes())
    }

    /// From the next look on, these files belong to the tree whatever their names, in place of those given before.
    pub fn include(&mut self, paths: &BTreeSet<RepoPath>) {
        self.cache.included = paths.iter().map(|path| path.as_bytes().to_vec()).collect();
    }

    fn listing(&self) -> Result<&Listing> {
        match self.listing.get() {
            Some(listing) => Ok(listing),
            None => Listing::read(&self.repo).map(|listing| self.listing.get_or_init(|| listing)),
        }
    }

    pub fn forget(&mut self) {
        self.cache = Cache::default();
    }

    /// Looks at the disk.
    pub fn take(&mut self, size: SizeLimit) -> Result<Taken> {
        self.listing.take();
        let index = Stat::of(&self.repo.git_dir().join("index"));
        if matches!(self.tracking, Tracking::Index) && self.cache.tracking != format!("{index:?}") {
            // What a sparse checkout leaves out can change with no trace on the disk.
            let is_sparse = self.listing()?.is_sparse();
            if (self.cache.sparse || is_sparse) && self.cache.tree.is_some() {
                let touched = self.look(index, size)?.touched;
                self.forget();
                return Ok(Taken { touched, ..self.take(size)? });
            }
            self.cache.sparse = is_sparse;
        }
        self.look(index, size)
    }

    fn look(&mut self, index: Option<Stat>, size: SizeLimit) -> Result<Taken> {
        let known = self.cache.tree.take();
        if known.is_none() {
            self.cache.manifest = Manifest::default();
            self.cache.unstored.clear();
        }
        let findings = self.scan(index)?;
        match (known, self.tracking.clone()) {
            (Some(tree), _) => self.absorb(&tree, findings, size),
            (None, Tracking::Index) => self.start_from_index(findings, index, size),
            (None, Tracking::Tree(tree)) => self.start_from_tree(&tree, findings, size),
        }
    }

    /// Looks at the disk just after git has put `tree` there. The files that `is_fresh` names need no hashing.
    pub(super) fn adopt(&mut self, tree: &ObjectId, is_fresh: impl Fn(&RepoPath) -> bool) -> Result<Taken> {
        self.cache.tree = None;
        self.cache.unstored.retain(|path| !is_fresh(&path[..].into()));
        let mut findings = self.scan(None)?;
        findings.retain(|(path, finding)| matches!(finding, Finding::Repository) || !is_fresh(path));
        self.unsaved = true;
        self.absorb(tree, findings, SizeLimit::HoldBackLarge)
    }

    fn scan(&mut self, index: Option<Stat>) -> Result<Findings> {
        let (repo, listing, included) = (&*self.repo, &self.listing, &self.cache.included);
        let files =
            repo.user_file("core.excludesFile", "ignore").into_iter().chain([repo.common_dir().join("info/exclude")]);
        let excludes = files.map(|file| std::fs::read(file).unwrap_or_default()).collect::<Vec<_>>().join(&b'\n');
        let patterns = [&excludes, self.outputs.description.as_bytes()].concat();
        let tracking = match &self.tracking {
            Tracking::Index => format!("{index:?}"),
            Tracking::Tree(tree) => format!("{tree}{included:?}"),
        };

        let failure = OnceLock::new();
        let note_failure = |error| drop(failure.set(error));
        let listed = || listing.get_or_init(|| Listing::read(repo).map_err(note_failure).unwrap_or_default());
        let mode_in =
            |tree, path: &RepoPath| repo.entry(tree, path).map_err(note_failure).ok().flatten().map(|it| it.mode);
        let is_included = |path: &RepoPath, is_directory: bool| match is_directory {
            true => {
                let prefix = path.join("").as_bytes().to_vec();
                included.range(prefix.clone()..).next().is_some_and(|first| first.starts_with(&prefix))
            }
            false => included.contains(path.as_bytes()),
        };
        let is_tracked = |path: &RepoPath, is_directory: bool| match &self.tracking {
            Tracking::Index => listed().has_file(path) || (is_directory && listed().has_directory(path)),
            Tracking::Tree(tree) => {
                mode_in(tree, path).is_some_and(|mode| is_directory || mode != Mode::Tree)
                    || is_included(path, is_directory)
            }
        };
        // A repository that the agent made is just files: as a mere pointer, its work would be uncounted and lost.
        let is_repository = |path: &RepoPath| match &self.tracking {
            Tracking::Index => !listed().has_directory(path),
            Tracking::Tree(tree) => mode_in(tree, path) == Some(Mode::Submodule),
        };
        let outputs = &self.outputs;
        let scope = Scope {
            root: repo.root(),
            ignores: &Ignores::outermost(&excludes, repo.config_flag("core.ignoreCase") == Some(true)),
            is_output: &|path| (outputs.is_made_by_a_tool)(&Disk(repo.root()), path) || (outputs.covers)(path),
            is_tracked: &is_tracked,
            is_repository: &is_repository,
            precomposes: repo.config_flag("core.precomposeUnicode") == Some(true),
            patterns_changed: patterns != self.cache.patterns,
            tracking_changed: tracking != self.cache.tracking,
            depth: std::mem::take(&mut self.next_depth),
        };
        let scanned = self.cache.manifest.scan(&scope)?;
        self.unsaved |= scope.patterns_changed || scope.tracking_changed || scanned.manifest_changed;
        (self.cache.patterns, self.cache.tracking) = (patterns, tracking);
        let repositories = scanned.findings.iter().filter(|(_, finding)| matches!(finding, Finding::Repository));
        self.repositories = repositories.map(|(path, _)| path.clone()).collect();
        failure.into_inner().map_or(Ok(scanned.findings), Err)
    }

    /// With no manifest to go by, takes git's word for the files that the index vouches for, and hashes the rest.
    fn start_from_index(&mut self, mut findings: Findings, index: Option<Stat>, size: SizeLimit) -> Result<Taken> {
        let (head, listing) = (self.repo.head_tree()?, self.listing()?);
        let args = ["diff-index", "--name-only", "-z", "--no-renames", "--ignore-submodules=dirty"];
        let differing = self.repo.git(&args).arg(&head).run()?;
        let mut doubtful: BTreeSet<RepoPath> = fields(&differing).map(RepoPath::from).collect();
        doubtful.extend(listing.assumed_unchanged().cloned());
        let index_time = index.map_or(i64::MIN, |index| index.mtime);
        findings.retain(|(path, finding)| {
            let is_new = matches!(finding, Finding::Written { now, .. } if now.ctime >= index_time);
            doubtful.remove(path) || is_new || matches!(finding, Finding::Repository) || !listing.is_watched(path)
        });
        doubtful.retain(|path| !listing.is_skipped(path));
        self.start(&head, doubtful, findings, size)
    }

    fn start_from_tree(&mut self, tree: &ObjectId, findings: Findings, size: SizeLimit) -> Result<Taken> {
        let mut missing = self.repo.diff_trees(&self.repo.empty_tree()?, tree)?;
        missing.retain(|it| findings.binary_search_by(|(path, _)| path.cmp(&it.path)).is_err());
        let missing = missing.into_iter().map(|delta| delta.path).collect();
        self.start(tree, missing, findings, size)
    }

    fn start(
        &mut self,
        tree: &ObjectId,
        unseen: BTreeSet<RepoPath>,
        mut findings: Findings,
        size: SizeLimit,
    ) -> Result<Taken> {
        let mut removals = BTreeMap::new();
        for path in unseen {
            // An empty directory stands for a submodule that was never filled.
            let is_unfilled = self.repo.entry(tree, &path)?.is_some_and(|item| item.mode == Mode::Submodule)
                && self.repo.root().join(path.as_path()).is_dir();
            if !is_unfilled {
                removals.insert(path, None);
            }
        }
        let tree = self.repo.edit_tree(tree, &removals)?;
        for (path, finding) in &mut findings {
            // The first scan finds everything new, but only what the tree lacks can swell the repository.
            if let (SizeLimit::HoldBackLarge, Finding::Written { before, now }) = (size, finding) {
                *before = self.repo.entry(&tree, path)?.map(|_| *now);
            }
        }
        self.unsaved = true;
        self.absorb(&tree, findings, size)
    }

    fn absorb(&mut self, tree: &ObjectId, findings: Findings, size: SizeLimit) -> Result<Taken> {
        let held_before = std::mem::take(&mut self.cache.held_back);
        self.unsaved |= !held_before.is_empty();
        let mut grown: BTreeMap<RepoPath, Stat> =
            held_before.into_iter().map(|(path, it)| (path[..].into(), it)).collect();
        let mut files = Vec::new();
        let mut removed_sizes = HashMap::new();
        let mut edits = BTreeMap::new();
        let mut touched = BTreeSet::new();
        for (path, finding) in findings {
            if !matches!(finding, Finding::Racy(_) | Finding::Repository | Finding::RemovedEmptyDirectory) {
                touched.insert(path.clone());
            }
            match finding {
                Finding::Written { before, now } if before.is_none_or(|it| now.size > it.size + MOST_NEW_BYTES / 2) => {
                    grown.insert(path, now);
                }
                Finding::Written { now, .. } | Finding::Racy(now) => match grown.get_mut(&path) {
                    Some(held) => *held = now,
                    None => files.push((path, now)),
                },
                Finding::Removed(stat) | Finding::NowIgnored(stat) => {
                    if grown.remove(&path).is_none() {
                        *removed_sizes.entry(stat.size).or_insert(0_usize) += 1;
                    }
                    self.cache.unstored.remove(path.as_bytes());
                    edits.insert(path, None);
                }
                Finding::RemovedEmptyDirectory => {
                    if self.repo.entry(tree, &path)?.is_some_and(|item| item.mode == Mode::Submodule) {
                        edits.insert(path, None);
                    }
                }
                Finding::Repository => {
                    let head = Repo::open(&self.repo.root().join(path.as_path())).ok().and_then(|inner| inner.head());
                    let pointer = head.map(|id| Item { mode: Mode::Submodule, id });
                    if pointer.is_some() && pointer != self.repo.entry(tree, &path)? {
                        edits.insert(path, pointer);
                    }
                }
                Finding::DirectoryTouched => {}
            }
        }
        let mut held =
            if size == SizeLimit::HoldBackLarge { take_excess(&mut grown, removed_sizes) } else { Vec::new() };
        if !held.is_empty() && matches!(self.tracking, Tracking::Index) {
            // What a pull or a switch of branches brought, git has already.
            let listing = self.listing()?;
            files.extend(held.extract_if(.., |(path, _)| listing.has_file(path)));
        }
        files.extend(grown);
        let untracked = self.extract_untracked(&mut files)?;
        edits.append(&mut self.repo.store_files(tree, &files)?);
        edits.append(&mut self.repo.hash_files(tree, &untracked)?);
        touched.extend(edits.keys().cloned());
        self.unsaved |= !edits.is_empty();

        let tree = self.store_newly_tracked(self.repo.edit_tree(tree, &edits)?)?;
        self.cache.tree = Some(tree.clone());
        self.cache.held_back = held.iter().map(|(path, stat)| (path.as_bytes().to_vec(), *stat)).collect();
        let held_back = held.into_iter().map(|(path, stat)| (path, stat.size)).collect();
        Ok(Taken { tree, touched: touched.into_iter().collect(), held_back })
    }

    fn tracked_tree(&self) -> Result<ObjectId> {
        match &self.tracking {
            Tracking::Index => self.repo.head_tree(),
            Tracking::Tree(tree) => Ok(tree.clone()),
        }
    }

    fn may_store(&self, tracked: &ObjectId, path: &RepoPath) -> Result<bool> {
        Ok(self.untracked == Untracked::Store
            || self.repo.file(tracked, path)?.is_some()
            || matches!(self.tracking, Tracking::Index) && self.listing()?.has_file(path))
    }

    /// Takes out of `files` those that are only to be hashed.
    fn extract_untracked(&mut self, files: &mut Vec<(RepoPath, Stat)>) -> Result<Vec<(RepoPath, Stat)>> {
        if self.untracked == Untracked::HashOnly && !files.is_empty() {
            let tracked = self.tracked_tree()?;
            for (path, _) in files.iter() {
                if !self.cache.unstored.contains(path.as_bytes()) && !self.may_store(&tracked, path)? {
                    self.cache.unstored.insert(path.as_bytes().to_vec());
                    self.unsaved = true;
                }
            }
        }
        Ok(files.extract_if(.., |(path, _)| self.cache.unstored.contains(path.as_bytes())).collect())
    }

    /// Stores the files that were only hashed and have been staged since. Filters apply now, so ids may change.
    fn store_newly_tracked(&mut self, tree: ObjectId) -> Result<ObjectId> {
        let may_have_changed = self.untracked == Untracked::Store || self.listing.get().is_some();
        if self.cache.unstored.is_empty() || !may_have_changed {
            return Ok(tree);
        }
        let tracked = self.tracked_tree()?;
        let (mut files, mut as_committed) = (Vec::new(), BTreeMap::new());
        for path in self.unstored() {
            if self.may_store(&tracked, &path)? {
                self.cache.unstored.remove(path.as_bytes());
                self.unsaved = true;
                let Some(stat) = Stat::of(&self.repo.root().join(path.as_path())) else { continue };
                as_committed.insert(path.clone(), self.repo.file(&tracked, &path)?);
                files.push((path, stat));
            }
        }
        let tree = self.repo.edit_tree(&tree, &as_committed)?;
        self.repo.edit_tree(&tree, &self.repo.store_files(&tree, &files)?)
    }
}

/// Takes out of `grown` what is too much to store: a flood of files, or the largest ones.
fn take_excess(grown: &mut BTreeMap<RepoPath, Stat>, mut removed_sizes: HashMap<u64, usize>) -> Vec<(RepoPath, Stat)> {
    // A new file with the size of a removed one has most likely been moved, and takes no more room.
    let mut was_moved =
        |stat: &Stat| removed_sizes.get_mut(&stat.size).filter(|left| **left > 0).map(|left| *left -= 1);
    let mut new: Vec<_> =
        grown.iter().filter(|(_, it)| was_moved(it).is_none()).map(|(path, it)| (path.clone(), *it)).collect();
    if new.len() <= MOST_NEW_FILES {
        new.sort_by_key(|(_, stat)| stat.size);
        let mut stored = 0;
        new.retain(|(_, stat)| {
            stored += stat.size;
            stored > MOST_NEW_BYTES
        });
    }
    for (path, _) in &new {
        grown.remove(path);
    }
    new
}
