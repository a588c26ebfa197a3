//! The part of `land` that writes the user's files, index and branch: all of it or, after an undo, none.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use crate::engine::worktree::set_aside::set_aside;
use crate::git::command::Git;
use crate::git::{Delta, Item, Mode, Repo};
use crate::lang;
use crate::model::error::Problem;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::progress::{Observer, Progress};
use crate::model::state::RunState;
use crate::model::text::{self, shell_word};
use crate::store::layout::Layout;
use crate::sys::disk::Disk;
use crate::sys::lock::Lock;
use crate::sys::stat::Stat;
use crate::sys::{disk, signal};

/// An editor that runs `git status` holds the index for a moment.
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

pub struct LandTransaction<'a> {
    pub repo: &'a Arc<Repo>,
    /// An earlier `land` of this run was killed, or ran out of disk, after it had begun to write.
    pub was_cut_off: bool,
    state: &'a RunState,
    layout: Layout,
    observer: &'a dyn Observer,
    /// Holds the index that is committed, the message and git's output. It is there just while files are half landed.
    scratch: PathBuf,
    turn: Lock,
}

/// A path that the landing changes, and what the checkout has there.
pub struct LandedPath {
    delta: Delta,
    on_disk: Option<Item>,
    staged: Option<Item>,
}

type Entries = Vec<(RepoPath, Option<Item>)>;

fn entries<'a>(
    found: impl IntoIterator<Item = &'a LandedPath>,
    pick: impl Fn(&LandedPath) -> &Option<Item>,
) -> Entries {
    found.into_iter().map(|it| (it.delta.path.clone(), pick(it).clone())).collect()
}

impl<'a> LandTransaction<'a> {
    /// Waits for any other landing here, and for a `git commit` that outlived a killed one.
    pub fn begin(
        repo: &'a Arc<Repo>,
        state: &'a RunState,
        layout: &Layout,
        observer: &'a dyn Observer,
    ) -> Result<Self> {
        let turn = Lock::wait(&repo.git_dir().join("loop/land.lock"))?;
        let scratch = repo.git_dir().join(format!("loop/landing-{}", state.start.run));
        let transaction =
            Self { repo, was_cut_off: scratch.exists(), state, layout: layout.clone(), observer, scratch, turn };
        transaction.drop_dead_locks()?;
        Ok(transaction)
    }

    /// `git commit` needs the terminal, so it dies with our process group, and can leave its locks on the user's refs.
    /// A live git holds one for a moment only, so one that dates from our commit and stays is the dead one's.
    fn drop_dead_locks(&self) -> Result<()> {
        let Some(began) = Stat::of(&self.scratch.join("message")) else { return Ok(()) };
        let branch = format!("refs/heads/{}", self.repo.branch().unwrap_or_default());
        let own = ["HEAD", "AUTO_MERGE", "CHERRY_PICK_HEAD", "REVERT_HEAD", "MERGE_RR", "reftable/tables.list"];
        let shared = [&branch, "packed-refs", "reftable/tables.list"];
        let own = own.into_iter().map(|name| self.repo.git_dir().join(name));
        let files = own.chain(shared.into_iter().map(|name| self.repo.common_dir().join(name)));
        let locks = files.map(|file| file.with_added_extension("lock")).filter_map(|it| Some((Stat::of(&it)?, it)));
        let locks: Vec<_> = locks.filter(|(stat, _)| stat.ctime >= began.mtime).collect();
        if !locks.is_empty() {
            signal::sleep(LOCK_PATIENCE)?;
        }
        locks.iter().filter(|(stat, it)| Stat::of(it) == Some(*stat)).try_for_each(|(_, lock)| disk::remove(lock))
    }

    pub fn finish(&self) -> Result<()> {
        disk::remove(&self.scratch)
    }

    fn scratch_index(&self) -> PathBuf {
        self.scratch.join("index")
    }

    /// A run from uncommitted work leaves the user's index alone.
    fn git(&self, args: &[&str]) -> Git {
        let git = match self.state.start.dirty {
            true => Git::with_plain_index(self.repo.root(), args).index(&self.scratch_index()),
            false => self.repo.git(args),
        };
        git.with_own_umask().unbroken()
    }

    fn await_index(&self) -> Result<()> {
        let (lock, began) = (self.repo.git_dir().join("index.lock"), Instant::now());
        while !self.state.start.dirty && lock.exists() {
            if began.elapsed() > LOCK_PATIENCE {
                let hint = format!("let the other git command finish; if there is none, remove {}", lock.display());
                return Err(Problem::refused("the index is locked").hint(hint).into());
            }
            signal::sleep(signal::TICK)?;
        }
        Ok(())
    }

    /// Each path must be as the landing expects it, or already as it would leave it, on disk and in the index.
    pub fn inspect(&self, on_disk: &ObjectId, deltas: &[Delta]) -> Result<Vec<LandedPath>> {
        let (repo, is_dirty) = (self.repo, self.state.start.dirty);
        self.await_index()?;
        let staged = if is_dirty { on_disk.clone() } else { repo.staged_tree(&repo.git_dir().join("index"))? };
        let by_hooks =
            (!is_dirty && self.scratch_index().exists()).then(|| repo.staged_tree(&self.scratch_index()).ok());
        let file = |tree, path| anyhow::Ok(repo.entry(tree, path)?.filter(|item| item.mode != Mode::Tree));
        let removed: BTreeSet<_> = deltas.iter().filter(|delta| delta.new.is_none()).map(|delta| &delta.path).collect();

        let (mut all, mut in_the_way) = (Vec::new(), BTreeSet::new());
        for delta @ Delta { path, old, new } in deltas {
            let found =
                LandedPath { delta: delta.clone(), on_disk: file(on_disk, path)?, staged: file(&staged, path)? };
            let is_ours = |item: &Option<Item>| {
                let is_a_hooks = |tree| file(tree, path).is_ok_and(|theirs| theirs == *item);
                self.was_cut_off && (self.is_torn(delta) || by_hooks.iter().flatten().any(is_a_hooks))
            };
            let is_expected = |item: &Option<Item>| item == old || item == new;
            if !(is_expected(&found.on_disk) || is_ours(&found.on_disk)) || !(is_dirty || is_expected(&found.staged)) {
                in_the_way.insert(path.clone());
            }
            if old.is_none() && found.on_disk.is_none() {
                in_the_way.extend(obstacles(repo, path).filter(|obstacle| !removed.contains(obstacle)));
            }
            all.push(found);
        }
        if in_the_way.is_empty() {
            return Ok(all);
        }
        let message = format!("landing would overwrite uncommitted work in {}", text::listed(in_the_way, 10));
        let run = shell_word(&self.state.start.run);
        let hint = match is_dirty {
            true => format!("they changed after the run started; take what you need from: git loop diff {run}"),
            false => "commit or move that work, and land again".into(),
        };
        Err(Problem::refused(message).hint(hint).into())
    }

    /// Whether the file is missing, or is only the start of one that we were writing.
    fn is_torn(&self, delta: &Delta) -> bool {
        let path = self.repo.root().join(delta.path.as_path());
        let is_start_of = |item: &Item| {
            std::fs::read(&path).is_ok_and(|part| self.repo.read_blob(&item.id).is_ok_and(|it| it.starts_with(&part)))
        };
        Stat::of(&path).is_none() || delta.old.iter().chain(&delta.new).any(is_start_of)
    }

    /// Writes the files, and for a run that is committed, the user's index.
    pub fn write(&self, found: &[LandedPath]) -> Result<()> {
        signal::check()?;
        disk::create_directory(&self.scratch)?;
        disk::remove(&self.scratch.join("index.lock"))?;
        let (stale, current): (Vec<_>, Vec<_>) = found.iter().partition(|it| it.on_disk != it.delta.new);
        let write = || {
            self.repo.write_files(&entries(stale, |it| &it.delta.new), |args| self.git(args))?;
            self.stage(&entries(current, |it| &it.delta.new))
        };
        write().inspect_err(|_| drop(self.undo(found)))
    }

    fn stage(&self, entries: &Entries) -> Result<()> {
        if entries.is_empty() { Ok(()) } else { self.repo.stage(entries, |args| self.git(args)) }
    }

    fn undo(&self, found: &[LandedPath]) -> Result<()> {
        if self.was_cut_off {
            self.repo.write_files(&entries(found, |it| &it.delta.old), |args| self.git(args))?;
        } else {
            self.repo.write_files(&entries(found, |it| &it.on_disk), |args| self.git(args))?;
            self.stage(&entries(found.iter().filter(|it| it.staged != it.on_disk), |it| &it.staged))?;
        }
        self.finish()
    }

    /// Commits through `git commit`, for the user's hooks and signing, from an index that holds just `tree`.
    /// `is_made` finds the commit where git was cut short after making it.
    pub fn commit(
        &self,
        found: &[LandedPath],
        parent: &ObjectId,
        tree: &ObjectId,
        message: &str,
        is_made: impl Fn() -> Result<Option<ObjectId>>,
    ) -> Result<ObjectId> {
        self.write(found)?;
        let stat = |it: &LandedPath| Stat::of(&self.repo.root().join(it.delta.path.as_path())).filter(Stat::is_file);
        let as_written: Vec<_> = found.iter().map(stat).collect();
        let committed = self.run_commit(parent, tree, message);
        signal::despite_interrupt(|| {
            let commit = if committed.is_ok() { self.repo.head() } else { is_made()? };
            if let Some(commit) = commit {
                // A hook may have reformatted files, and added them to our index.
                let landed = self.repo.tree_of(&commit)?;
                self.follow(&self.repo.diff_trees(tree, &landed)?)?;
                self.move_submodules(found.iter().map(|it| &it.delta))?;
                return Ok(commit);
            }
            // We cannot tell a formatter's edit from one that the user made while a slow hook ran.
            let edited =
                found.iter().zip(as_written).filter(|(it, before)| stat(it).is_some_and(|now| Some(now) != *before));
            let edited: Vec<_> = edited.map(|(it, _)| &it.delta.path).collect();
            if !edited.is_empty() {
                let to = set_aside(&self.layout, &self.state.start.run, self.repo.root(), edited.iter().copied())?;
                let files = text::listed(edited, 5);
                self.notice(&format!("{files} changed while git was committing; that version is in {}", to.display()));
            }
            self.undo(found)?;
            committed.and(Err(anyhow::anyhow!("git commit made no commit")))
        })
    }

    fn run_commit(&self, parent: &ObjectId, tree: &ObjectId, message: &str) -> Result<()> {
        let (index, message_file, log) = (self.scratch_index(), self.scratch.join("message"), self.scratch.join("log"));
        // With a copy's stat data, git need not read every file again.
        if std::fs::copy(self.repo.git_dir().join("index"), &index).is_err() {
            disk::remove(&index)?;
        }
        self.repo.git(&["read-tree", "--reset", "-i"]).arg(tree).index(&index).run()?;
        disk::replace(&message_file, message.as_bytes())?;
        signal::check()?;
        if self.repo.head().as_ref() != Some(parent) {
            return Err(Problem::refused("the branch moved while the run was landing").hint("land again").into());
        }
        // Maintenance can wait for the user's next commit: killed, it leaves a lock that silently ends it for good.
        let args = ["commit", "--quiet", "--cleanup=whitespace", "--file"];
        let commit = Git::with_settings(self.repo.root(), &["maintenance.auto=false"], &args).with_own_umask();
        if commit.arg(message_file).index(&index).holding(&self.turn)?.logged_to(&log)?.success() {
            return Ok(());
        }
        signal::check()?;
        let said = std::fs::read(&log).with_context(|| format!("cannot read {}", log.display()))?;
        Err(Problem::refused(format!("git commit failed\n{}", text::last_lines(&said.to_str_lossy(), 30)))
            .hint("nothing was changed; mend that and land again, with --message if it was about the message")
            .hint(format!("or commit it by hand: git merge --squash {}", shell_word(&self.state.start.branch)))
            .into())
    }

    /// Does what a kill just after `commit` was made has left undone.
    pub fn catch_up_with(&self, commit: &ObjectId) -> Result<()> {
        if !self.was_cut_off || self.repo.head().as_ref() != Some(commit) {
            return Ok(());
        }
        let parent = self.repo.resolve(&format!("{commit}^"))?;
        let deltas = self.repo.diff_trees(&self.repo.tree_of(&parent)?, &self.repo.tree_of(commit)?)?;
        self.follow(&deltas)?;
        self.move_submodules(&deltas)
    }

    fn follow(&self, deltas: &[Delta]) -> Result<()> {
        if !deltas.is_empty() {
            self.await_index()?;
            self.stage(&deltas.iter().map(|delta| (delta.path.clone(), delta.new.clone())).collect())?;
            self.git(&["update-index", "-q", "--refresh"]).output()?;
        }
        Ok(())
    }

    /// Left behind, a submodule would show as a change that undoes the run's.
    fn move_submodules<'d>(&self, deltas: impl IntoIterator<Item = &'d Delta>) -> Result<()> {
        for Delta { path, new, .. } in deltas {
            let Some(pointer) = new.as_ref().filter(|item| item.mode == Mode::Submodule) else { continue };
            let Ok(submodule) = Repo::open(&self.repo.root().join(path.as_path())) else { continue };
            let switch = submodule.git(&["checkout", "--quiet", "--detach", "--no-overwrite-ignore"]).arg(&pointer.id);
            if !switch.with_own_umask().unbroken().output()?.status.success() {
                self.notice(&format!("the submodule {path} is still where it was; move it: git submodule update"));
            }
        }
        Ok(())
    }

    fn notice(&self, text: &str) {
        self.observer.progress(Progress::Notice(text));
    }
}

/// Files on disk, ignored ones too, that a new file at `path` would replace: at it, under it, or in place of a parent.
fn obstacles(repo: &Repo, path: &RepoPath) -> impl Iterator<Item = RepoPath> {
    let is_file = |path: &RepoPath| repo.root().join(path.as_path()).symlink_metadata().is_ok_and(|it| !it.is_dir());
    let above = path.parents().filter(move |it| !it.is_root() && is_file(it));
    let relative = |entry: &walkdir::DirEntry| entry.path().strip_prefix(repo.root()).ok().map(RepoPath::from);
    let is_cache = move |entry: &walkdir::DirEntry| {
        entry.depth() > 0 && relative(entry).is_some_and(|path| lang::is_made_by_a_tool(&Disk(repo.root()), &path))
    };
    let below = walkdir::WalkDir::new(repo.root().join(path.as_path())).follow_root_links(false).into_iter();
    let files = below.filter_entry(move |entry| !is_cache(entry)).flatten().filter(|it| !it.file_type().is_dir());
    above.chain(files.filter_map(move |entry| relative(&entry)))
}
