//! The maker's worktree: where the agent works, and where snapshots come from.

use std::collections::BTreeSet;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::{Result, anyhow};
use bstr::ByteSlice;

use super::furnish::Furniture;
use super::spares;
use super::workspace::Workspace;
use crate::git::Repo;
use crate::git::diff::lines_by_size;
use crate::git::snapshot::{Outputs, Size, Taken, Tracking};
use crate::git::worktree::Worktree;
use crate::model::change::{Change, ChangeKind};
use crate::model::event::Snapshot;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::progress::{Observer, Progress};
use crate::model::state::{Phase, RunState};
use crate::model::step::Rework;
use crate::model::text;
use crate::rules::{baseline, question};
use crate::store::layout::RunDirectory;
use crate::sys::disk;
use crate::sys::lock::Lock;

const LONGEST_QUESTION: u64 = 64 * 1024;

pub struct Maker {
    pub worktree: Worktree,
    /// What the user should be told about how the worktree was found.
    pub notices: Vec<String>,
    /// The parent of the next snapshot.
    tip: ObjectId,
    branch: String,
    index_refresh: Option<JoinHandle<Result<()>>>,
}

pub fn joined<T>(thread: JoinHandle<Result<T>>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a background thread failed"))?
}

/// Moves something that we may not delete out of the way, and returns where to.
fn set_aside(workspace: &Workspace, run: &str, from: &Path, name: &Path) -> Result<PathBuf> {
    let directory = workspace.layout.private_directory("set-aside")?;
    let mut candidates = (1..).map(|n| directory.join(if n == 1 { run.to_owned() } else { format!("{run}.{n}") }));
    let to = candidates.find(|to| to.join(name).symlink_metadata().is_err()).unwrap_or(directory);
    disk::rename(from, &to.join(name))?;
    Ok(to)
}

impl Maker {
    /// Opens the run's worktree. Where there is none, it is made from what git has.
    pub fn open(workspace: &Workspace, run: &RunDirectory, state: &RunState) -> Result<Self> {
        workspace.layout.private_directory("runs")?;
        let lock = Arc::new(Lock::wait(&run.worktree_lock())?);
        let (checkout, root, start) = (&workspace.checkout, workspace.layout.maker(run), &state.start);
        let as_worktree = |repo| {
            Worktree::new(repo, &start.base_tree, Outputs::default(), lock.clone(), vec![checkout.root().to_owned()])
        };
        let mut notices = Vec::new();
        let mut tip = last_commit(workspace, state);
        let filling = root.with_added_extension("filling");

        let worktree = match checkout.open_worktree(&root).filter(|_| !filling.exists()) {
            Some(repo) => as_worktree(repo),
            None => {
                let has_begun = !state.base_trials.is_empty()
                    && (state.plan.is_manual() || state.phase != Phase::AgentDue || state.passes() > 0);
                let holds_work = has_begun && state.cleaned.is_none() && !filling.exists();
                if let Some(old) = left_by_a_move(run, &root).filter(|_| holds_work) {
                    checkout.unregister_worktree(&old)?;
                    disk::rename(&old, &root)?;
                }
                if root.exists() && holds_work {
                    notices.push("git had lost track of the run's worktree; it is linked again, with its edits".into());
                    let worktree = as_worktree(checkout.add_worktree(&root, &tip)?);
                    worktree.index_writer().reset(&checkout.tree_of(&tip)?)?;
                    worktree.mark_filled()?;
                    worktree
                } else {
                    if root.exists() && !filling.exists() {
                        let to = set_aside(workspace, &run.name, &root, Path::new("earlier"))?;
                        notices.push(format!("files that were in the worktree's place are now in {}", to.display()));
                    }
                    if holds_work {
                        notices.push(format!(
                            "the run's worktree was gone; it is back as of {}, without later edits",
                            tip.short()
                        ));
                    }
                    // Commits that were added to the branch by hand, or by `clean`, are work too.
                    let ahead = checkout.branch_tip(&start.branch).filter(|it| *it != tip);
                    tip = ahead
                        .filter(|it| checkout.merge_base(it, &tip).ok().flatten().as_ref() == Some(&tip))
                        .unwrap_or(tip);
                    disk::replace(&filling, b"")?;
                    let mut worktree = spares::reuse_or_add(workspace, &root, &tip, as_worktree)?;
                    let tree = checkout.tree_of(&tip)?;
                    worktree.snapshots.tracking = Tracking::Tree(tree.clone());
                    worktree.snapshots.outputs = Furniture::default().outputs(&state.plan, &[]);
                    worktree.put(&tree)?;
                    worktree.snapshots.tracking = Tracking::Tree(start.base_tree.clone());
                    worktree.snapshots.save();
                    worktree.index_writer().settle_on(&start.branch, &tip)?;
                    disk::remove(&filling)?;
                    worktree
                }
            }
        };
        if std::fs::read(run.last_worktree()).ok().as_deref() != Some(root.as_os_str().as_bytes()) {
            disk::replace(&run.last_worktree(), root.as_os_str().as_bytes())?;
        }
        Ok(Self { worktree, notices, tip, branch: start.branch.clone(), index_refresh: None })
    }

    pub fn root(&self) -> &Path {
        self.worktree.root()
    }

    /// What is on disk now.
    pub fn look(&mut self, state: &RunState, size: Size) -> Result<Taken> {
        self.finish_refresh()?;
        let learned = baseline::learned_outputs(state);
        self.worktree.snapshots.outputs = Furniture::of(&self.worktree).outputs(&state.plan, &learned);
        self.worktree.snapshots.take(size)
    }

    /// The text of the agent's question, if it left one.
    pub fn question(&self) -> Option<String> {
        let path = Some(self.root().join(question::FILE)).filter(|path| path.is_file())?;
        let mut bytes = Vec::new();
        std::fs::File::open(path).ok()?.take(LONGEST_QUESTION).read_to_end(&mut bytes).ok()?;
        Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    /// A commit on top of the last, which [`settle`](Self::settle) puts on the branch.
    pub fn commit(&mut self, tree: &ObjectId, message: &str) -> Result<ObjectId> {
        self.tip = self.worktree.repo().commit(tree, &[&self.tip], message)?;
        Ok(self.tip.clone())
    }

    pub fn snapshot(&mut self, state: &RunState, taken: Taken, reworked: bool) -> Result<Snapshot> {
        let pass = state.passes() + u32::from(!reworked);
        let again = if reworked { ", reworked" } else { "" };
        let commit = self.commit(&taken.tree, &format!("{}: pass {pass}{again}\n", state.start.run))?;
        let repo = self.worktree.repo();
        let mut changes = repo.changes(&state.start.base_tree, &taken.tree)?;
        let unchanged = !reworked && taken.tree == *state.head_tree() && taken.held_back.is_empty();
        let held: BTreeSet<_> = taken.held_back.iter().map(|(path, _)| path).collect();
        changes.retain(|change| !held.contains(&change.path));
        for (path, size) in taken.held_back {
            let is_new = repo.entry(&state.start.base_tree, &path)?.is_none();
            let kind = if is_new { ChangeKind::Added } else { ChangeKind::Modified };
            changes.push(Change { path, kind, added: lines_by_size(size), held_back: true, ..Change::default() });
        }
        let question = if reworked { None } else { self.question() };
        Ok(Snapshot {
            pass,
            reworked,
            commit,
            tree: taken.tree,
            changes,
            unchanged,
            question,
            checkout_moved: Vec::new(),
        })
    }

    /// Makes the branch, HEAD and index agree with the last commit. The index is written in the background.
    pub fn settle(&mut self) -> Result<()> {
        self.finish_refresh()?;
        let writer = self.worktree.index_writer();
        writer.settle_on(&self.branch, &self.tip)?;
        let tree = self.worktree.repo().tree_of(&self.tip)?;
        self.index_refresh = Some(std::thread::spawn(move || writer.reset(&tree)));
        Ok(())
    }

    /// Whether the branch is where the journal has it, which a kill can leave undone.
    pub fn is_settled(&self) -> bool {
        self.worktree.repo().head().as_ref() == Some(&self.tip)
            && self.worktree.repo().branch().as_ref() == Some(&self.branch)
    }

    pub fn finish_refresh(&mut self) -> Result<()> {
        self.index_refresh.take().map_or(Ok(()), joined)
    }

    /// Changes the files as an answer asked. What it overwrites is in a commit, or is set aside.
    pub fn rework(
        &mut self,
        workspace: &Workspace,
        state: &RunState,
        rework: &Rework,
        observer: &dyn Observer,
    ) -> Result<Taken> {
        let before = self.look(state, Size::Modest)?;
        if before.tree != *state.head_tree() {
            self.commit(&before.tree, &format!("{}: edits made at the gate\n", state.start.run))?;
        }
        match rework {
            Rework::StoreHeldBack => return self.look(state, Size::Any),
            Rework::Adopt(tree) => {
                self.worktree.restore(tree, &self.worktree.repo().differing_paths(state.head_tree(), tree)?)?;
            }
            Rework::Revert(paths) => {
                let reverted: BTreeSet<_> = paths.iter().collect();
                let held: Vec<&RepoPath> =
                    before.held_back.iter().map(|(path, _)| path).filter(|it| reverted.contains(it)).collect();
                let mut aside = None;
                for path in &held {
                    aside = Some(set_aside(
                        workspace,
                        &state.start.run,
                        &self.root().join(path.as_path()),
                        path.as_path(),
                    )?);
                    disk::remove_and_prune(self.root(), path)?;
                }
                if let Some(aside) = aside {
                    let files = text::count(held.len(), "file");
                    observer.progress(Progress::Notice(&format!(
                        "{files}, too much to commit, moved to {}",
                        aside.display()
                    )));
                }
                self.worktree.restore(&state.start.base_tree, paths)?;
            }
        }
        self.look(state, Size::Modest)
    }

    /// Finishes what is under way, and keeps what was learned about the files.
    pub fn close(mut self) -> Result<Worktree> {
        self.finish_refresh()?;
        self.worktree.snapshots.save();
        Ok(self.worktree)
    }
}

/// The latest snapshot that git still has: a power cut can take the last commit with it.
fn last_commit(workspace: &Workspace, state: &RunState) -> ObjectId {
    let commits = state.cleaned.iter().chain(state.judgements.iter().rev().map(|judgement| &judgement.snapshot.commit));
    commits.into_iter().find(|commit| workspace.checkout.has_object(commit)).unwrap_or(&state.start.base).clone()
}

/// A repository that was moved has a new data directory, and the run's worktree is still in the old one.
pub fn left_by_a_move(run: &RunDirectory, root: &Path) -> Option<PathBuf> {
    let old = std::fs::read(run.last_worktree()).ok()?.to_path().ok()?.to_owned();
    // A worktree that still opens belongs to the repository that this one was copied from.
    (!root.exists() && old.join(".git").is_file() && Repo::open(&old).is_err()).then_some(old)
}
