//! The maker's worktree: where the agent works, and where snapshots come from.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use anyhow::Result;

use super::left_out;
use super::obstacles::obstacles;
use super::provision::outputs;
use super::set_aside::{DisposableMarker, set_aside};
use super::spares;
use crate::engine::workspace::{Workspace, declared_outputs};
use crate::git::diff::lines_by_size;
use crate::git::private::PrivateRepository;
use crate::git::snapshot::{SizeLimit, Taken, Tracking};
use crate::git::worktree::Worktree;
use crate::git::{Mode, Repo};
use crate::lang::provision_record::ProvisionRecord;
use crate::model::change::{Change, ChangeKind};
use crate::model::error::Problem;
use crate::model::event::Snapshot;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::progress::{Observer, Progress};
use crate::model::state::{Phase, RunState};
use crate::model::step::Rework;
use crate::model::text;
use crate::rules::{baseline, question};
use crate::store::layout::RunDirectory;
use crate::sys::lock::Lock;
use crate::sys::thread::joined;
use crate::sys::{disk, signal};

const LONGEST_QUESTION: u64 = 64 * 1024;
/// Of the files that a question names.
const MOST_NAMED: usize = 20;

pub struct Maker {
    pub worktree: Worktree,
    /// What the user should be told about how the worktree was found.
    pub notices: Vec<String>,
    /// The parent of the next snapshot.
    tip: ObjectId,
    /// Its second parent: a base that has moved, and that the branch does not have yet.
    new_base: Option<ObjectId>,
    branch: String,
    index_refresh: Option<JoinHandle<Result<()>>>,
    /// The index is written once this is dropped, so that the write happens during the next check and does not delay it.
    pub index_delay: Option<mpsc::Sender<()>>,
}

impl Maker {
    /// Opens the run's worktree. Where there is none, it is made from what git has.
    pub fn open(workspace: &Workspace, run: &RunDirectory, state: &RunState) -> Result<Self> {
        workspace.layout.private_directory("runs")?;
        let lock = Arc::new(Lock::wait(&run.worktree_lock())?);
        let (checkout, root, start) = (&workspace.checkout, workspace.layout.maker(run), &state.start);
        let as_worktree = |repo| {
            Worktree::new(repo, &start.base_tree, declared_outputs(&[]), lock.clone(), vec![checkout.root().to_owned()])
        };
        let disposable = DisposableMarker::of(&root);
        let was_in_use = run.last_worktree().exists() && !disposable.is_marked();
        let has_files = was_in_use && find_files(workspace, run)?;
        let mut notices = Vec::new();
        let (tip, is_damaged) = last_commit(checkout, state)?;
        // What the agent commits in its turn is squashed into its pass. Any other commit on the branch is work.
        let is_agents_turn = has_files && matches!(state.phase, Phase::AgentWorking | Phase::SnapshotDue);
        let tip = if is_agents_turn { tip } else { follow_branch(checkout, state, tip, has_files, &mut notices)? };

        let worktree = match checkout.open_worktree(&root).filter(|_| has_files) {
            Some(repo) => as_worktree(repo),
            None if has_files => {
                notices.push("git had lost track of the run's worktree; it is linked again, with its edits".into());
                let worktree = as_worktree(checkout.add_worktree(&root, &tip)?);
                worktree.index_writer().reset(&checkout.tree_of(&tip)?)?;
                worktree.index_writer().settle_on(&start.branch, &tip)?;
                worktree.mark_filled()?;
                worktree
            }
            None => {
                disposable.clear()?;
                if root.exists() {
                    let to = set_aside(&workspace.layout, &run.name, &root, [&RepoPath::default()])?;
                    notices.push(format!("files that were in the worktree's place are now in {}", to.display()));
                }
                if is_damaged {
                    let (lost, left) = (state.head().short(), tip.short());
                    notices.push(format!("git no longer has the run's commit {lost}, so it goes on from {left}"));
                } else if was_in_use {
                    let as_of = tip.short();
                    notices.push(format!("the run's worktree was gone; it is back as of {as_of}, without later edits"));
                }
                disposable.mark(&[])?;
                let mut worktree = spares::reuse_or_add(workspace, &root, &tip, as_worktree)?;
                let tree = checkout.tree_of(&tip)?;
                worktree.snapshots.tracking = Tracking::Tree(tree.clone());
                worktree.snapshots.outputs = outputs(ProvisionRecord::default(), &state.plan, &[]);
                worktree.put(&tree)?;
                worktree.snapshots.tracking = Tracking::Tree(start.base_tree.clone());
                worktree.snapshots.save();
                worktree.index_writer().settle_on(&start.branch, &tip)?;
                if !state.plan.is_manual() {
                    // Now, beside the baseline, rather than when the agent is due.
                    PrivateRepository::prepare(worktree.repo())?;
                }
                worktree
            }
        };
        if std::fs::read(run.last_worktree()).ok().as_deref() != Some(root.as_os_str().as_bytes()) {
            disk::replace(&run.last_worktree(), root.as_os_str().as_bytes())?;
        }
        disposable.unmark()?;

        let new_base = (!state.rebases.is_empty() && !checkout.reaches(&tip, &start.base)).then(|| start.base.clone());
        let branch = start.branch.clone();
        let mut maker = Self { worktree, notices, tip, new_base, branch, index_refresh: None, index_delay: None };
        if is_damaged && has_files {
            maker.recover(state)?;
        }
        // A kill can come between putting a question on record and removing its file.
        let asked = state.current().is_some_and(|judgement| judgement.snapshot.question.is_some());
        if asked && !is_agents_turn {
            disk::remove(&root.join(question::FILE))?;
        }
        Ok(maker)
    }

    /// Stores the files again, since git has lost objects that held them.
    fn recover(&mut self, state: &RunState) -> Result<()> {
        self.worktree.snapshots.forget();
        let taken = self.look(state, SizeLimit::HoldBackLarge)?;
        if self.worktree.repo().has_commit(&state.start.base_tree, state.head()) {
            self.tip = state.head().clone();
        } else {
            self.commit_if_changed(&taken.tree, &format!("{}: the worktree, as it was found\n", state.start.run))?;
        }
        self.notices.push(format!("git had lost part of {}; the worktree still had its files", state.head().short()));
        disk::remove(&self.worktree.repo().git_dir().join("index"))?;
        self.settle()
    }

    pub fn tip(&self) -> &ObjectId {
        &self.tip
    }

    pub fn root(&self) -> &Path {
        self.worktree.root()
    }

    /// What is on disk now.
    pub fn look(&mut self, state: &RunState, size: SizeLimit) -> Result<Taken> {
        self.finish_refresh()?;
        let learned = baseline::learned_outputs(state);
        self.worktree.snapshots.outputs = outputs(ProvisionRecord::open(&self.worktree.memo())?, &state.plan, &learned);
        self.mend_link()?;
        let (worktree, base_tree) = (&mut self.worktree, &state.start.base_tree);
        match worktree.take_with_staged(base_tree, size) {
            Ok(taken) if worktree.repo().has_tree(base_tree, &taken.tree) => Ok(taken),
            // After a power cut an object file can be empty. Git sees that it exists, and will not write it again.
            _ => {
                signal::check()?;
                worktree.repo().drop_blank_objects()?;
                worktree.snapshots.forget();
                worktree.take_with_staged(base_tree, size)
            }
        }
    }

    /// The `.git` file may have been removed, or left leading to the private repository by a kill.
    fn mend_link(&self) -> Result<()> {
        if !self.root().is_dir() {
            let message = format!("the run's worktree, {}, has been deleted", self.root().display());
            return Err(Problem::usage(message).hint("go on from the last snapshot: git loop resume").into());
        }
        self.worktree.repo().restore_link()
    }

    /// The text of the agent's question, if it left one.
    pub fn question(&self) -> Option<String> {
        let path = Some(self.root().join(question::FILE)).filter(|path| path.is_file())?;
        let mut bytes = Vec::new();
        std::fs::File::open(path).ok()?.take(LONGEST_QUESTION).read_to_end(&mut bytes).ok()?;
        Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
    }

    /// Files that exist, and new ones in a directory that does.
    fn files_named_in(&self, text: &str) -> Vec<RepoPath> {
        let is_a_file = |path: &RepoPath| {
            let (on_disk, parent) = (self.root().join(path.as_path()), path.parent().filter(|it| !it.is_root()));
            let has_a_home = parent.is_some_and(|parent| self.root().join(parent.as_path()).is_dir());
            on_disk.is_file() || (!on_disk.exists() && has_a_home && !path.extension().is_empty())
        };
        let named: BTreeSet<_> = question::paths_in(text).filter(|it| *it != question::FILE.into()).collect();
        named.into_iter().filter(is_a_file).take(MOST_NAMED).collect()
    }

    /// A commit on top of the last, which [`settle`](Self::settle) puts on the branch.
    fn commit(&mut self, tree: &ObjectId, message: &str) -> Result<ObjectId> {
        let new_base = self.new_base.take();
        let parents: Vec<_> = [&self.tip].into_iter().chain(&new_base).collect();
        self.tip = self.worktree.repo().commit(tree, &parents, message)?;
        Ok(self.tip.clone())
    }

    pub fn commit_if_changed(&mut self, tree: &ObjectId, message: &str) -> Result<()> {
        if *tree != self.worktree.repo().tree_of(&self.tip)? {
            self.commit(tree, message)?;
        }
        Ok(())
    }

    pub fn snapshot(&mut self, state: &RunState, taken: Taken, reworked: bool) -> Result<Snapshot> {
        let pass = state.passes() + u32::from(!reworked);
        let again = match (state.is_being_rebased(), reworked) {
            (true, _) => ", on the new base",
            (false, true) => ", reworked",
            (false, false) => "",
        };
        let commit = self.commit(&taken.tree, &format!("{}: pass {pass}{again}\n", state.start.run))?;
        let last = state.judgements_on_this_base().last().map(|judgement| &judgement.snapshot.tree);
        let since_last = last.map(|last| changes(self.worktree.repo(), last, &taken)).transpose()?;
        let changes = changes(self.worktree.repo(), &state.start.base_tree, &taken)?;
        let unchanged = !reworked && taken.tree == *state.head_tree() && taken.held_back.is_empty();
        let question = if reworked { None } else { self.question() };
        let asked_about = question.as_deref().map(|text| self.files_named_in(text)).unwrap_or_default();
        Ok(Snapshot {
            asked_about,
            pass,
            reworked,
            commit,
            tree: taken.tree,
            changes,
            since_last,
            unchanged,
            question,
            left_out: left_out::find(&self.worktree)?,
            checkout_moved: Vec::new(),
            written_tests: Vec::new(),
        })
    }

    /// Makes the branch, HEAD and index agree with the last commit. They are written in the background.
    pub fn settle(&mut self) -> Result<()> {
        self.finish_refresh()?;
        let writer = self.worktree.index_writer();
        let (branch, tip, tree) = (self.branch.clone(), self.tip.clone(), self.worktree.repo().tree_of(&self.tip)?);
        let (index_delay, go) = mpsc::channel();
        self.index_delay = Some(index_delay);
        self.index_refresh = Some(std::thread::spawn(move || {
            writer.settle_on(&branch, &tip)?;
            let _ = go.recv();
            writer.reset(&tree)
        }));
        Ok(())
    }

    /// Whether the branch is where the journal has it, which a kill can leave undone.
    pub fn is_settled(&self) -> bool {
        self.worktree.repo().head().as_ref() == Some(&self.tip)
            && self.worktree.repo().branch().as_ref() == Some(&self.branch)
    }

    pub fn finish_refresh(&mut self) -> Result<()> {
        self.index_delay = None;
        self.index_refresh.take().map_or(Ok(()), |thread| joined(thread.join()))
    }

    /// Changes the files as an answer asked. What it overwrites is in a commit, or is set aside.
    pub fn rework(
        &mut self,
        workspace: &Workspace,
        state: &RunState,
        rework: &Rework,
        observer: &dyn Observer,
    ) -> Result<Taken> {
        if matches!(rework, Rework::Retake { .. }) {
            return self.look(state, SizeLimit::HoldBackLarge);
        }
        let before = self.commit_edits(state)?;
        match rework {
            Rework::Rebase { .. } | Rework::Retake { .. } => {}
            Rework::StoreHeldBack => {
                observer.progress(Progress::Doing("storing the files that were held back for their size"));
                return self.look(state, SizeLimit::Any).inspect(|_| self.worktree.snapshots.save());
            }
            Rework::Adopt(tree) => {
                let paths = self.worktree.repo().differing_paths(state.head_tree(), tree)?;
                self.restore(workspace, state, tree, &paths, observer)?;
            }
            Rework::Revert(paths) => {
                let reverted: BTreeSet<_> = paths.iter().collect();
                let held: Vec<&RepoPath> =
                    before.held_back.iter().map(|(path, _)| path).filter(|it| reverted.contains(it)).collect();
                if !held.is_empty() {
                    let files = text::count(held.len(), "file");
                    let to = set_aside(&workspace.layout, &state.start.run, self.root(), held)?;
                    let notice = format!("{files}, too much to commit, moved to {}", to.display());
                    observer.progress(Progress::Notice(&notice));
                }
                let repo = self.worktree.repo();
                let is_in = |tree, path| !matches!(repo.entry(tree, path), Ok(None));
                let stored = paths.iter().filter(|it| is_in(&before.tree, it) || is_in(&state.start.base_tree, it));
                self.restore(workspace, state, &state.start.base_tree, &stored.cloned().collect::<Vec<_>>(), observer)?;
            }
        }
        self.look(state, SizeLimit::HoldBackLarge)
    }

    /// Makes all the files as `tree` has them. What it overwrites is in a commit, or is set aside.
    pub fn replace_files(
        &mut self,
        workspace: &Workspace,
        state: &RunState,
        tree: &ObjectId,
        observer: &dyn Observer,
    ) -> Result<()> {
        let before = self.commit_edits(state)?;
        self.restore(workspace, state, tree, &self.worktree.repo().differing_paths(&before.tree, tree)?, observer)
    }

    fn commit_edits(&mut self, state: &RunState) -> Result<Taken> {
        let before = self.look(state, SizeLimit::HoldBackLarge)?;
        self.commit_if_changed(&before.tree, &format!("{}: edits made at the gate\n", state.start.run))?;
        self.worktree.index_writer().settle_on(&self.branch, &self.tip).map(|()| before)
    }

    /// Makes `paths` as `tree` has them. Files in the way that are in no commit, such as ignored ones, are set aside.
    fn restore(
        &self,
        workspace: &Workspace,
        state: &RunState,
        tree: &ObjectId,
        paths: &[RepoPath],
        observer: &dyn Observer,
    ) -> Result<()> {
        let (repo, mut written, mut uncommitted) = (self.worktree.repo(), Vec::new(), Vec::new());
        for path in paths {
            written.extend(repo.file(tree, path)?.filter(|item| item.mode != Mode::Submodule).map(|_| path));
        }
        let committed = repo.tree_of(&self.tip)?;
        for path in obstacles(repo, written, &BTreeSet::new())? {
            uncommitted.extend(repo.file(&committed, &path)?.is_none().then_some(path));
        }
        if !uncommitted.is_empty() {
            let to = set_aside(&workspace.layout, &state.start.run, self.root(), &uncommitted)?;
            let files = text::listed(uncommitted, 5);
            observer.progress(Progress::Notice(&format!(
                "{files}, in the way and in no commit, moved to {}",
                to.display()
            )));
        }
        self.worktree.restore(tree, paths)
    }

    /// Finishes what is under way, and keeps what was learned about the files.
    pub fn close(mut self) -> Result<Worktree> {
        self.finish_refresh()?;
        self.worktree.snapshots.save();
        Ok(self.worktree)
    }
}

/// How the files differ from the base, those that were held back included.
pub fn changes(repo: &Repo, base_tree: &ObjectId, taken: &Taken) -> Result<Vec<Change>> {
    let mut changes = repo.changes(base_tree, &taken.tree)?;
    let held: BTreeSet<_> = taken.held_back.iter().map(|(path, _)| path).collect();
    changes.retain(|change| !held.contains(&change.path));
    changes.reserve_exact(taken.held_back.len());
    for (path, size) in taken.held_back.iter().cloned() {
        let kind = if repo.entry(base_tree, &path)?.is_none() { ChangeKind::Added } else { ChangeKind::Modified };
        changes.push(Change { path, kind, added: lines_by_size(size), held_back: true, ..Change::default() });
    }
    Ok(changes)
}

/// The files of the run's worktree that differ from its last snapshot; `None` where it has no worktree.
pub fn unjudged_edits(workspace: &Workspace, run: &RunDirectory, state: &RunState) -> Result<Option<Vec<RepoPath>>> {
    let is_in_use = run.last_worktree().exists() && !DisposableMarker::of(&workspace.layout.maker(run)).is_marked();
    if !is_in_use || !find_files(workspace, run)? {
        return Ok(None);
    }
    let mut maker = Maker::open(workspace, run, state)?;
    let taken = maker.look(state, SizeLimit::HoldBackLarge)?;
    let mut edited = maker.close()?.repo().differing_paths(state.head_tree(), &taken.tree)?;
    edited.extend(taken.held_back.into_iter().map(|(path, _)| path));
    Ok(Some(edited))
}

/// The files that commits on the run's branch have changed since its last snapshot.
pub fn unjudged_commits(checkout: &Repo, state: &RunState) -> Result<Vec<RepoPath>> {
    match checkout.branch_tip(&state.start.branch) {
        Some(tip)
            if tip != *state.head() && checkout.merge_base(&tip, state.head())?.as_ref() == Some(state.head()) =>
        {
            checkout.differing_paths(state.head_tree(), &checkout.tree_of(&tip)?)
        }
        _ => Ok(Vec::new()),
    }
}

/// The latest snapshot that git still has, and whether it has lost a later one, to a power cut or to `git gc`.
fn last_commit(checkout: &Repo, state: &RunState) -> Result<(ObjectId, bool)> {
    let (base, base_tree) = (&state.start.base, &state.start.base_tree);
    let snapshots = state.judgements.iter().rev().map(|judgement| &judgement.snapshot.commit);
    let mut commits = state.cleaned.iter().chain(snapshots).chain([base]);
    let Some(whole) = commits.find(|commit| checkout.has_commit(base_tree, commit)) else {
        let message = format!("git no longer has {}, the commit that {} started from", base.short(), state.start.run);
        return Err(Problem::usage(message).hint("fetch it from another clone, or start a new run").into());
    };
    let is_damaged = whole != state.cleaned.as_ref().unwrap_or(state.head());
    if is_damaged {
        checkout.drop_blank_objects()?;
    }
    Ok((whole.clone(), is_damaged))
}

/// The commit to go on from: the branch's own, where commits were added to `last`.
fn follow_branch(
    checkout: &Repo,
    state: &RunState,
    last: ObjectId,
    has_files: bool,
    notices: &mut Vec<String>,
) -> Result<ObjectId> {
    let branch = &state.start.branch;
    let Some(tip) = checkout.branch_tip(branch) else { return Ok(last) };
    if !has_files && checkout.branch().as_ref() == Some(branch) {
        let message = format!("{branch} is checked out in {}, and the run needs it", checkout.root().display());
        return Err(Problem::usage(message).hint("switch to another branch there, and try again").into());
    }
    if tip == last || !checkout.has_commit(&state.start.base_tree, &tip) {
        return Ok(last);
    }
    let shared = checkout.merge_base(&tip, &last)?;
    if shared.as_ref() == Some(&last) {
        return Ok(tip);
    }
    if !has_files && shared.as_ref() != Some(&tip) {
        let kept = format!("{branch}-at-{}", tip.short());
        checkout.set_branch(&kept, &tip)?;
        notices.push(format!("{branch} had been rewritten; that version is now the branch {kept}"));
    }
    Ok(last)
}

/// Whether the run's files are on disk. It brings them back from where a kill, or a move of the repository, left them.
pub fn find_files(workspace: &Workspace, run: &RunDirectory) -> Result<bool> {
    let (checkout, root) = (&workspace.checkout, workspace.layout.maker(run));
    let aside = root.with_added_extension("aside");
    if aside.exists() {
        disk::remove(&root)?;
        disk::rename(&aside, &root)?;
    }
    let old = PathBuf::from(OsString::from_vec(std::fs::read(run.last_worktree()).unwrap_or_default()));
    // One that opens as another repository's belongs to the original of which this one is a copy.
    let is_ours = || Repo::open(&old).ok().is_none_or(|it| it.common_dir() == checkout.common_dir());
    if !root.exists() && old.join(".git").is_file() && is_ours() {
        workspace.layout.private_directory("runs")?;
        checkout.unregister_worktree(&old)?;
        disk::rename(&old, &root)?;
        disk::remove(&root.join(".git"))?;
    }
    Ok(root.exists())
}
