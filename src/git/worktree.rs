//! The linked worktrees that we own: making them, putting a tree in them, and removing them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;

use super::command::Git;
use super::index_writer::IndexWriter;
use super::private_work::HOLDS_WORK;
use super::snapshot::{Outputs, SizeLimit, Snapshots, Taken, Tracking, Untracked};
use super::{Item, Mode, Repo, private, submodules};
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::text::{listed, one_line};
use crate::sys::disk;
use crate::sys::lock::Lock;
use crate::sys::scan::Depth;
use crate::sys::stat::{SECOND, Stat};

/// Why the worktree is locked, as `git worktree list` shows it, and how we know our own.
const LOCK_REASON: &str = "in use by git loop";
/// Made in the worktree's git directory once its first checkout is whole.
const FILLED: &str = "loop/filled";

/// A worktree that only the holder of `lock` writes.
pub struct Worktree {
    pub snapshots: Snapshots,
    pub lock: Arc<Lock>,
    /// Where submodules' objects come from.
    pub submodule_sources: Vec<PathBuf>,
}

/// A linked worktree, as git has it on record.
pub struct Registration {
    pub root: PathBuf,
    pub git_dir: PathBuf,
}

impl Registration {
    fn read(git_dir: PathBuf) -> Option<Self> {
        let dot_git = git_dir.join(fs::read(git_dir.join("gitdir")).ok()?.trim_end().to_path().ok()?);
        Some(Self { root: dot_git.parent()?.to_owned(), git_dir })
    }
}

impl Repo {
    /// Writes or, for `None`, removes each file, on disk and in the index that `git` works on.
    pub fn write_files(&self, files: &[(RepoPath, Option<Item>)], git: impl Fn(&[&str]) -> Git) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        self.stage(files, &git)?;
        let is_file = |item: &Option<Item>| item.as_ref().is_some_and(|item| item.mode != Mode::Tree);
        for (path, _) in files.iter().filter(|(_, item)| !is_file(item)) {
            // A directory here is a submodule, or holds other files.
            if self.root().join(path.as_path()).symlink_metadata().is_ok_and(|it| !it.is_dir()) {
                disk::remove_and_prune(self.root(), path)?;
            }
        }
        let written = files.iter().filter(|(_, item)| is_file(item)).map(|(path, _)| path);
        git(&["checkout-index", "--force", "--index", "-z", "--stdin"]).paths(written).run().map(drop)
    }

    fn own_git_dirs(&self) -> impl Iterator<Item = PathBuf> {
        let git_dirs = fs::read_dir(self.common_dir().join("worktrees")).into_iter().flatten().flatten();
        let is_ours = |it: &PathBuf| fs::read(it.join("locked")).is_ok_and(|it| it.starts_with(LOCK_REASON.as_bytes()));
        git_dirs.map(|entry| entry.path()).filter(is_ours)
    }

    pub fn own_worktrees(&self) -> Vec<Registration> {
        self.own_git_dirs().filter_map(Registration::read).collect()
    }

    /// The main worktree and every linked one, whoever made it.
    pub fn worktree_roots(&self) -> Vec<PathBuf> {
        let main = self.common_dir().parent().filter(|_| self.common_dir().ends_with(".git")).map(Path::to_owned);
        let linked = disk::entries(&self.common_dir().join("worktrees")).into_iter().filter_map(Registration::read);
        main.into_iter().chain(linked.map(|it| it.root)).collect()
    }

    /// A directory for notes about this worktree, which goes when it does.
    pub fn memo(&self) -> PathBuf {
        self.git_dir().join("loop")
    }

    /// Makes git forget a worktree of ours. Its files stay, and what only its private repository holds is saved.
    pub fn unregister_worktree(&self, root: &Path) -> Result<()> {
        self.own_worktrees().iter().filter(|it| it.root == root).try_for_each(|it| self.unregister(it))
    }

    fn unregister(&self, worktree: &Registration) -> Result<()> {
        for git_dir in [&worktree.git_dir, &private::directory_in(&worktree.git_dir)] {
            submodules::move_repositories_into_submodules(&git_dir.join("modules"), &worktree.root)?;
        }
        self.save_private_work(worktree)?;
        // First, so that what a kill leaves of the private repository is not taken for damaged work.
        disk::remove(&worktree.git_dir.join(HOLDS_WORK))?;
        disk::remove(&worktree.git_dir)
    }

    /// For a worktree of ours: the stat of a file that was made when its first checkout was whole.
    pub fn filled(&self) -> Option<Stat> {
        Stat::of(&self.git_dir().join(FILLED))
    }

    /// Our worktree at `root`, if it is whole and belongs to this repository.
    pub fn open_worktree(&self, root: &Path) -> Option<Self> {
        Self::open(root).ok().filter(|it| {
            let has_head = || it.head().is_some() || it.branch().is_some();
            it.root() == root && it.common_dir() == self.common_dir() && it.filled().is_some() && has_head()
        })
    }

    /// Registers a worktree at `root` with no checkout. Files that are already there stay.
    pub fn add_worktree(&self, root: &Path, commit: &ObjectId) -> Result<Self> {
        // One `git worktree add` fails if it reads another's half-written record.
        let turn = Lock::wait(&self.common_dir().join("loop/worktrees.lock"))?;
        self.unregister_worktree(root)?;
        // A record that a power cut left blank is fatal to every git command that lists worktrees.
        let is_blank = |file: PathBuf| Stat::of(&file).is_none_or(|stat| stat.size == 0);
        let mut broken = self.own_git_dirs().filter(|it| is_blank(it.join("gitdir")) || is_blank(it.join("commondir")));
        broken.try_for_each(|git_dir| disk::remove(&git_dir))?;
        let aside = root.with_added_extension("aside");
        if root.exists() && !aside.exists() {
            disk::rename(root, &aside)?;
        }
        disk::remove(root)?;
        let add = Git::with_more_settings(self.root(), &["worktree.useRelativePaths=false"], &["worktree", "add"]);
        let add = add.args(["--quiet", "-ff", "--no-checkout", "--detach", "--lock", "--reason", LOCK_REASON]);
        self.without_hooks(add).arg(root).arg(commit).holding(&turn)?.unbroken().run()?;
        if aside.exists() {
            disk::remove(&aside.join(".git"))?;
            disk::rename(&root.join(".git"), &aside.join(".git"))?;
            disk::rename(&aside, root)?;
        }
        let added = Self::open(root)?;
        // Git copies a sparse checkout's patterns, but a verdict is about the whole tree.
        disk::remove(&added.git_dir().join("info/sparse-checkout"))?;
        disk::create_directory(&added.git_dir().join("loop"))?;
        self.copy_keys_to(&added)?;
        Ok(added)
    }
}

impl Worktree {
    pub fn new(
        repo: Repo,
        tracked: &ObjectId,
        outputs: Outputs,
        lock: Arc<Lock>,
        submodule_sources: Vec<PathBuf>,
    ) -> Self {
        Self {
            snapshots: Snapshots::open(Arc::new(repo), Tracking::Tree(tracked.clone()), outputs),
            lock,
            submodule_sources,
        }
    }

    pub fn repo(&self) -> &Repo {
        &self.snapshots.repo
    }

    pub fn root(&self) -> &Path {
        self.repo().root()
    }

    pub fn memo(&self) -> PathBuf {
        self.repo().memo()
    }

    /// Differs once the worktree has been removed and made again.
    pub fn identity(&self) -> Option<Stat> {
        self.repo().filled()
    }

    /// From now on the files are somebody's work, and [`Repo::open_worktree`] finds them.
    pub fn mark_filled(&self) -> Result<()> {
        let marker = self.repo().git_dir().join(FILLED);
        if marker.exists() { Ok(()) } else { disk::replace(&marker, b"") }
    }

    /// Makes the files on disk exactly `tree`, dropping any that differ. Ignored files stay.
    pub fn put(&mut self, tree: &ObjectId) -> Result<()> {
        // What is about to be dropped need not be stored, and may be a killed check's copy of an untracked file.
        let untracked = std::mem::replace(&mut self.snapshots.untracked, Untracked::HashOnly);
        let put = self.put_until_settled(tree);
        self.snapshots.untracked = untracked;
        put
    }

    fn put_until_settled(&mut self, tree: &ObjectId) -> Result<()> {
        // The second round mends what was written behind our back since the last look.
        for _ in 0..4 {
            let found = match self.snapshots.tree().cloned() {
                None => None,
                Some(known) if known == *tree => self.snapshots.take(SizeLimit::HoldBackLarge).ok(),
                Some(known) => self.put_changes(&known, tree).ok(),
            };
            // What we knew of the files can rest on objects that git has lost since.
            let found = found.map_or_else(|| crate::sys::signal::check().and_then(|()| self.put_afresh(tree)), Ok)?;
            found.held_back.iter().try_for_each(|(path, _)| disk::remove_and_prune(self.root(), path))?;
            if found.tree == *tree && found.held_back.is_empty() {
                return self.mark_filled();
            }
        }
        let differing = self.repo().differing_paths(tree, self.snapshots.tree().unwrap_or(tree))?;
        let message = format!("{} keeps changing in {}", listed(differing, 3), self.root().display());
        let hint = "end whatever writes there, or mend the filter that `.gitattributes` gives it";
        Err(Problem::new(Code::Inconclusive, message).hint(hint).into())
    }

    fn put_afresh(&mut self, tree: &ObjectId) -> Result<Taken> {
        for entry in fs::read_dir(self.root())?.flatten().filter(|entry| entry.file_name() != ".git") {
            disk::remove(&entry.path())?;
        }
        disk::remove(&self.repo().git_dir().join("index"))?;
        self.snapshots.forget();
        self.check_out(tree).map_err(cannot_check_out)?;
        self.snapshots.next_depth = Depth::Unreported;
        self.snapshots.adopt(tree, |_| true)
    }

    fn put_changes(&mut self, known: &ObjectId, tree: &ObjectId) -> Result<Taken> {
        let deltas = self.repo().diff_trees(known, tree)?;
        ensure!(deltas.iter().all(|delta| delta.path.is_safe_to_write()), "the tree has a path that git refuses");
        let mut replaced = Vec::new();
        for delta in &deltas {
            let path = self.root().join(delta.path.as_path());
            let before = Stat::of(&path);
            if delta.new.is_none() {
                disk::remove_and_prune(self.root(), &delta.path)?;
            } else if let Some(before) = before.filter(|_| !path.is_dir() || path.is_symlink()) {
                disk::remove(&path)?;
                replaced.push((path, before));
            }
        }
        let index = self.index_writer();
        let unindexed = match index.few_changes_to(tree) {
            Some(unindexed) if self.repo().write_unconverted(&deltas)? => Some(unindexed),
            _ => self.check_out(tree).map(|()| None)?,
        };
        replaced.iter().try_for_each(|(path, before)| outdate(path, before))?;
        let fresh: BTreeSet<RepoPath> = deltas.into_iter().map(|delta| delta.path).collect();
        std::thread::scope(|scope| {
            let updating = unindexed.map(|unindexed| scope.spawn(move || index.update(&unindexed, tree)));
            let taken = self.snapshots.adopt(tree, |path| fresh.contains(path));
            updating.and_then(|updating| updating.join().ok()).transpose().and(taken)
        })
    }

    /// Makes just these paths as `tree` has them.
    pub fn restore(&self, tree: &ObjectId, paths: &[RepoPath]) -> Result<()> {
        let unstored = self.snapshots.unstored();
        let stored = paths.iter().filter(|path| !unstored.contains(path));
        let files: Result<Vec<_>> = stored.map(|it| Ok((it.clone(), self.repo().entry(tree, it)?))).collect();
        disk::remove(&self.repo().git_dir().join("index.lock"))?;
        self.repo().write_files(&files?, |args| self.repo().git_with_plain_index(args))?;
        self.repo().fill_submodules(tree, &self.submodule_sources, Some(paths))
    }

    fn check_out(&self, tree: &ObjectId) -> Result<()> {
        self.index_writer().read_tree(&["-u"], tree)?;
        self.repo().fill_submodules(tree, &self.submodule_sources, None)
    }

    pub fn index_writer(&self) -> IndexWriter {
        IndexWriter { repo: self.snapshots.repo.clone(), lock: self.lock.clone() }
    }

    /// Moves the files to `to` with what is known about them. The caller then unregisters the worktree.
    pub fn retire(mut self, to: &Path) -> Result<()> {
        self.snapshots.save();
        for (name, file) in self.knowledge().into_iter().filter(|(_, file)| file.exists()) {
            disk::create_directory(to)?;
            fs::copy(&file, to.join(name)).with_context(|| format!("cannot copy {}", file.display()))?;
        }
        disk::rename(self.root(), &to.join("files"))
    }

    /// Takes over what is known about the files that [`retire`](Self::retire) left in `from`, once they are moved here.
    pub fn inherit(&mut self, from: &Path) -> Result<()> {
        for (name, file) in self.knowledge().into_iter().filter(|(name, _)| from.join(name).exists()) {
            fs::copy(from.join(name), &file).with_context(|| format!("cannot write {}", file.display()))?;
        }
        let Snapshots { repo, tracking, outputs, .. } = &self.snapshots;
        self.snapshots = Snapshots::open(repo.clone(), tracking.clone(), outputs.clone());
        Ok(())
    }

    fn knowledge(&self) -> [(&'static str, PathBuf); 2] {
        [("index", self.repo().git_dir().join("index")), ("scan", Snapshots::cache_path(self.repo()))]
    }
}

/// Git itself refused, as when a required filter fails. Other errors say more as they are.
fn cannot_check_out(error: anyhow::Error) -> anyhow::Error {
    let said = format!("{error:#}");
    if error.is::<Problem>() || !said.starts_with("git ") || said.contains("No space left") {
        return error;
    }
    let message = format!("a worktree cannot be given the tree's files: {}", one_line(&said));
    Problem::new(Code::Inconclusive, message).hint("make `git worktree add` work here, and try again").into()
}

/// Makes sure that a rewritten file's mtime is in a later second than before, since many caches look no closer.
fn outdate(path: &Path, before: &Stat) -> Result<()> {
    let next_second = before.mtime / SECOND + 1;
    if Stat::of(path).is_some_and(|now| !now.is_symlink() && now.mtime / SECOND < next_second) {
        let later = SystemTime::UNIX_EPOCH + Duration::from_secs(next_second.unsigned_abs());
        let set = fs::File::open(path).and_then(|file| file.set_modified(later));
        set.with_context(|| format!("cannot set the time of {}", path.display()))?;
    }
    Ok(())
}
