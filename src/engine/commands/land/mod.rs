//! Puts a green run's work on the user's current branch.

mod commit;
pub mod history;
mod hook_edits;
mod message;
pub mod order;
mod subject;
mod ticks;
mod transaction;

use anyhow::Result;
use bstr::ByteSlice;

use crate::engine::run::driver::Driver;
use crate::engine::run::trial;
use crate::engine::workspace::survey;
use crate::engine::worktree::maker::{self, Maker};
use crate::git::Repo;
use crate::git::merge::Merged;
use crate::git::snapshot::Untracked;
use crate::model::check::CheckResult;
use crate::model::error::Problem;
use crate::model::event::{Event, HookEdit, Purpose, TrialRequest};
use crate::model::exit::Exit;
use crate::model::id::ObjectId;
use crate::model::list::GivenTask;
use crate::model::path::RepoPath;
use crate::model::progress::Progress;
use crate::model::state::RunState;
use crate::model::text::{self, shell_word};
use crate::rules::failure;
use crate::store::record::Record;
use crate::sys::signal;
use commit::{Committer, Position};
use history::EarlierLanding;
use transaction::{LandTransaction, LandedPath};

/// Files of the git directory that show an operation which a commit of ours would become part of.
const UNDER_WAY: [(&str, &str); 5] = [
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
];

/// How often to start over when others commit to the branch meanwhile.
const MOST_ATTEMPTS: usize = 3;
/// How often to run a pre-commit hook that fixes files and fails. One fixer's edit can give another work.
const MOST_HOOK_RUNS: usize = 4;

/// A file of tasks, with these marked as done.
pub type MarkDone = fn(&RepoPath, &[u8], &[GivenTask]) -> Result<Vec<u8>, Problem>;

pub struct Request<'a> {
    pub message: Option<&'a str>,
    /// Land the green snapshot even if the run's files have been edited since.
    pub as_judged: bool,
    pub mark_done: MarkDone,
}

pub struct Landing {
    pub onto: String,
    /// `None` where the work landed as uncommitted edits.
    pub commit: Option<ObjectId>,
    /// It had landed here before, and nothing was done.
    pub was_already_landed: bool,
    pub edited_by_hook: Vec<RepoPath>,
}

enum Attempt {
    Landed(Option<ObjectId>),
    /// Nothing has landed, since HEAD is no longer where the attempt found it.
    HeadMoved,
}

struct Lander<'a, 'd> {
    driver: &'a mut Driver<'d>,
    state: &'a RunState,
    transaction: &'a LandTransaction<'a>,
    request: &'a Request<'a>,
    hook_edits: Vec<HookEdit>,
}

/// Lands the run, or changes nothing. After a kill, calling it again finishes the job.
pub fn land(driver: &mut Driver<'_>, checkout: &std::sync::Arc<Repo>, request: &Request<'_>) -> Result<Landing> {
    let state = &driver.record.state.clone();
    let transaction = &LandTransaction::begin(checkout, state, &driver.workspace.layout, driver.observer)?;
    Lander { driver, state, transaction, request, hook_edits: Vec::new() }.land().map_err(|error| {
        if error.is::<Problem>() || !transaction.is_half_done() {
            return error;
        }
        let hint =
            format!("the landing is half done; to finish it, repeat: git loop land {}", shell_word(&state.start.run));
        Problem::usage(format!("{error:#}")).hint(hint).into()
    })
}

/// Call it before [`land`].
pub fn check_is_landable(state: &RunState, checkout: &Repo) -> Result<()> {
    let (run, word) = (&state.start.run, shell_word(&state.start.run));
    let problem = if !matches!(state.exit(), Some(Exit::Green | Exit::Red)) {
        let exit = state.exit().map_or("unfinished", Exit::name);
        Problem::refused(format!("{run} is not green ({exit}), so it cannot land"))
            .hint(format!("see where it stands: git loop status {word}"))
    } else if state.changes().is_empty() && state.start.member.is_none() {
        Problem::refused(format!("{run} changed nothing, so there is nothing to land"))
            .hint(format!("tidy up: git loop clean {word}"))
    } else if checkout.branch().as_ref() == Some(&state.start.branch) {
        Problem::refused("the current branch is the run's own").hint("switch to the branch that it should land on")
    } else {
        return check_nothing_is_under_way(checkout);
    };
    Err(problem.into())
}

fn check_nothing_is_under_way(checkout: &Repo) -> Result<()> {
    let Some((_, operation)) = UNDER_WAY.iter().find(|(file, _)| checkout.git_dir().join(file).exists()) else {
        return Ok(());
    };
    let problem = Problem::refused(format!("a {operation} is under way here"));
    Err(problem.hint(format!("finish it, or: git {operation} --abort")).into())
}

/// Whether the checks that made the run green may have run on another machine.
fn may_be_fetched(record: &Record) -> bool {
    let is_verdict = |event: &&Event| matches!(event, Event::Tried(it) if it.request.purpose == Purpose::Snapshot);
    let events = record.entries().iter().rev().map(|entry| &entry.event);
    events.take_while(|event| !is_verdict(event)).any(|it| matches!(it, Event::Cleaned { had_worktree: false, .. }))
}

impl Lander<'_, '_> {
    fn land(&mut self) -> Result<Landing> {
        let (state, transaction) = (self.state, self.transaction);
        let onto = Position::of(transaction.repo)?;
        let earlier = match state.landed || transaction.is_half_done() {
            true => history::earlier_landing(state, transaction.repo)?,
            false => None,
        };
        let was_already_landed = state.landed && earlier.is_some();
        let commit = match earlier {
            Some(EarlierLanding { commit, is_intact }) => {
                if !is_intact {
                    transaction.notice(&format!("later commits have changed some of what {} landed", commit.short()));
                }
                if transaction.is_half_done() {
                    transaction.follow(&commit)?;
                }
                Some(commit)
            }
            None => self.land_on(&onto)?,
        };
        let onto = onto.name().to_owned();
        let edited_by_hook = self.hook_edits.iter().map(|edit| edit.path.clone()).collect();
        if !was_already_landed {
            self.mark_done_on_disk()?;
            let hook_edits = std::mem::take(&mut self.hook_edits);
            self.driver.append(Event::Landed { onto: onto.clone(), commit: commit.clone(), hook_edits })?;
            self.driver.record.publish()?;
        }
        transaction.finish()?;
        Ok(Landing { onto, commit, was_already_landed, edited_by_hook })
    }

    fn land_on(&mut self, onto: &Position) -> Result<Option<ObjectId>> {
        self.recover_snapshot()?;
        self.check_for_later_edits()?;
        for _ in 0..MOST_ATTEMPTS {
            let position = Position::of(self.transaction.repo)?;
            if position.branch != onto.branch || (onto.branch.is_none() && position != *onto) {
                let message = format!("the checkout left {} while the run was landing", onto.name());
                return Err(Problem::refused(message).hint("it has not landed; land again where it should go").into());
            }
            match self.attempt(&position)? {
                Attempt::Landed(commit) => return Ok(commit),
                Attempt::HeadMoved => self.transaction.notice("HEAD moved while the run was landing"),
            }
        }
        Err(Problem::refused(format!("{} keeps moving", onto.name())).hint("it has not landed; land again").into())
    }

    /// Where git has lost the run's last snapshot, the worktree may still have its files.
    fn recover_snapshot(&self) -> Result<()> {
        let (workspace, run, state) = (&self.driver.workspace, &self.driver.record.directory, self.state);
        let is_whole = || workspace.checkout.has_tree(&state.start.base_tree, state.head_tree());
        if !is_whole() && maker::find_files(workspace, run)? {
            Maker::open(workspace, run, state)?.close()?;
        }
        // The checks run on the commit and we land the tree, so a fetched journal must be right about the two.
        let is_consistent = || workspace.checkout.tree_of(state.head()).ok().is_none_or(|it| it == *state.head_tree());
        if is_whole() && is_consistent() {
            return Ok(());
        }
        let message = format!("git no longer has the work of {}, the commit {}", run.name, state.head().short());
        let hint = format!("have it done again: git loop resume {} --why TEXT", shell_word(&run.name));
        Err(Problem::refused(message).hint(hint).into())
    }

    fn check_for_later_edits(&self) -> Result<()> {
        let (workspace, run, state) = (&self.driver.workspace, &self.driver.record.directory, self.state);
        // Once files are written, the user has settled this. After a landing, the run can be judged no more.
        if self.request.as_judged || self.transaction.is_half_done() {
            return Ok(());
        }
        let (place, edited) = match maker::unjudged_edits(workspace, run, state)? {
            Some(edited) => ("the run's worktree", edited),
            None => (state.start.branch.as_str(), maker::unjudged_commits(&workspace.checkout, state)?),
        };
        if edited.is_empty() {
            return Ok(());
        }
        let mut problem = Problem::refused(format!("{} changed in {place} after the green", text::listed(edited, 10)));
        let run = shell_word(&run.name);
        if !state.landed {
            problem = problem.hint(format!("have those edits judged, and land again: git loop resume {run}"));
        }
        Err(problem.hint(format!("to land without them: git loop land {run} --as-judged")).into())
    }

    fn attempt(&mut self, position: &Position) -> Result<Attempt> {
        let (state, transaction, checkout) = (self.state, self.transaction, self.transaction.repo);
        let is_dirty = state.start.dirty;
        let untracked = if is_dirty { Untracked::Store } else { Untracked::HashOnly };
        let look = || anyhow::Ok(survey(checkout, &state.plan.outputs, untracked)?.taken.tree);
        let on_disk = look()?;

        // A run from uncommitted work lands on the files as they are; any other, on HEAD.
        let (deltas, after) = if is_dirty {
            let deltas = checkout.diff_trees(&state.start.base_tree, state.head_tree())?;
            let after = checkout.graft(&on_disk, state.head_tree(), deltas.iter().map(|delta| &delta.path))?;
            (deltas, after)
        } else {
            let before = checkout.tree_of(&position.commit)?;
            let after = self.with_tasks_marked(self.merge_onto(position, &before)?, &before, &on_disk)?;
            (checkout.diff_trees(&before, &after)?, after)
        };
        if deltas.is_empty() || (is_dirty && after == on_disk) {
            return Ok(Attempt::Landed((!is_dirty).then(|| position.commit.clone())));
        }
        let mut found = transaction.inspect(&on_disk, &deltas)?;
        let why = match self.needs_checking(&after)? {
            true => Some(("the checkout has moved on since the run started", "merged with the current branch")),
            false => may_be_fetched(&self.driver.record).then_some(("the green may be another machine's", "here")),
        };
        if let Some((reason, how)) = why {
            self.check(&after, reason, how)?;
            if Position::of(checkout)? != *position {
                return Ok(Attempt::HeadMoved);
            }
            found = transaction.inspect(&look()?, &deltas)?;
        }
        let worktree = self.driver.workspace.layout.maker(&self.driver.record.directory);
        checkout.fetch_submodule_commits(&worktree, &after, &state.start.branch)?;
        let committer = (!is_dirty).then(|| transaction.committer()).transpose()?;
        transaction.check_room(&found)?;
        signal::check()?;

        let attempt = transaction.write(&found).and_then(|()| match &committer {
            Some(committer) => self.commit(committer, position, &found, &after),
            None => Ok(Attempt::Landed(None)),
        });
        signal::despite_interrupt(|| match (&attempt, &committer) {
            (Ok(Attempt::Landed(Some(commit))), Some(committer)) => {
                transaction.follow(commit).and_then(|()| committer.run_post_commit())
            }
            (Ok(Attempt::Landed(_)), _) => Ok(()),
            (Ok(Attempt::HeadMoved), _) => transaction.undo(&found),
            (Err(cause), _) => transaction.undo(&found).map_err(|error| anyhow::anyhow!("{cause:#}\n{error:#}")),
        })?;
        attempt
    }

    /// The run's changes, and only those, on top of `tree`.
    fn merge_onto(&self, position: &Position, tree: &ObjectId) -> Result<ObjectId> {
        let start = &self.state.start;
        let apply =
            |onto: &ObjectId| self.transaction.repo.apply_change(&start.base_tree, self.state.head_tree(), onto);
        let merged = match apply(tree)? {
            Merged::Conflicts { paths, .. } => apply(&self.without_hook_edits(tree, &paths)?)?,
            clean => clean,
        };
        match merged {
            Merged::Tree(merged) => Ok(merged),
            Merged::Conflicts { paths, .. } => {
                let message = format!("{} conflicts with the current branch in {}", start.run, text::listed(paths, 10));
                Err(Problem::refused(message).hint(self.rebase_hint(position, "resolve")).into())
            }
        }
    }

    fn rebase_hint(&self, position: &Position, verb: &str) -> String {
        let start = &self.state.start;
        let followed = start.base_branch.as_deref().map(|branch| branch.strip_prefix("refs/heads/"));
        let onto = match followed.is_none_or(|it| it.is_some() && it == position.branch.as_deref()) {
            true => String::new(),
            false => format!(" --onto {}", shell_word(position.branch.as_deref().unwrap_or("HEAD"))),
        };
        format!("it has not landed; have the agent {verb} that: git loop rebase {}{onto}", shell_word(&start.run))
    }

    /// Commits `judged`, whose files are on disk, with what the pre-commit hook makes of the run's own files.
    fn commit(
        &mut self,
        committer: &Committer<'_>,
        position: &Position,
        found: &[LandedPath],
        judged: &ObjectId,
    ) -> Result<Attempt> {
        let (transaction, checkout) = (self.transaction, self.transaction.repo);
        let hooked = self.pass_pre_commit(committer, found, judged);
        // A hook may well fail because the branch changed under it.
        if Position::of(checkout)? != *position {
            return signal::check().map(|()| Attempt::HeadMoved);
        }
        let tree = hooked?;
        if tree == checkout.tree_of(&position.commit)? {
            return Err(Problem::refused("the pre-commit hook undid the run's whole change").into());
        }
        self.hook_edits = hook_edits::between(checkout, judged, &tree)?;
        if tree != *judged {
            let edited = text::listed(checkout.differing_paths(judged, &tree)?, 5);
            self.check(&tree, &format!("the pre-commit hook changed {edited}"), "with the pre-commit hook's edits")?;
        }
        let texts = match self.request.message {
            Some(given) => vec![given.trim().to_owned()],
            None => subject::candidates(self.state, &checkout.recent_subjects(&position.commit)),
        };
        let message = committer.pass_message_hooks(texts.iter().map(|text| message::message(self.state, text)))?;
        let commit = committer.write_commit(&tree, &position.commit, &message)?;
        if Position::of(checkout)? != *position {
            return Ok(Attempt::HeadMoved);
        }
        check_nothing_is_under_way(checkout)?;
        transaction.stage_for_commit(found, &tree)?;
        let is_made =
            committer.move_branch(position, &commit, &message.lines().next().unwrap_or_default().to_str_lossy())?;
        Ok(if is_made { Attempt::Landed(Some(commit)) } else { Attempt::HeadMoved })
    }

    /// Runs the hook until it passes, as long as it fixes something each time that it fails.
    fn pass_pre_commit(&self, committer: &Committer<'_>, found: &[LandedPath], judged: &ObjectId) -> Result<ObjectId> {
        let (transaction, checkout) = (self.transaction, self.transaction.repo);
        let own_files = || found.iter().filter(|it| it.is_file()).map(|it| &it.delta.path);
        let (mut tree, mut runs) = (judged.clone(), 0);
        loop {
            committer.stage(&tree)?;
            let refusal = committer.run_hook("pre-commit", &[])?;
            runs += 1;
            let Some(refusal) = refusal else { break };
            let fixed = transaction.with_files_on_disk(&tree, own_files())?;
            if fixed == tree || runs == MOST_HOOK_RUNS {
                let run = shell_word(&self.state.start.run);
                let refusal = refusal.hint(format!("to have the agent mend it: git loop resume {run} --why TEXT"));
                return Err(refusal.hint(format!("if the branch has newer rules: git loop rebase {run}")).into());
            }
            tree = fixed;
        }
        let staged = committer.staged_tree()?;
        if staged == tree {
            return Ok(tree);
        }
        let edits: Result<_> = own_files().map(|path| Ok((path.clone(), checkout.file(&staged, path)?))).collect();
        let tree = checkout.edit_tree(&tree, &edits?)?;
        if tree != staged {
            let others = text::listed(checkout.differing_paths(&tree, &staged)?, 5);
            transaction
                .notice(&format!("the pre-commit hook also staged {others}; only the run's files are committed"));
            committer.stage(&tree)?;
        }
        Ok(tree)
    }

    /// The tree must do as well as the run's own did: green, but for failures that were let through.
    fn check(&mut self, tree: &ObjectId, reason: &str, how: &str) -> Result<()> {
        let (state, own) = (self.state, self.state.latest_results());
        self.transaction.notice(&format!("{reason}, so the checks run first"));
        let checks = state.plan.checks.iter().map(|check| check.name.clone()).collect();
        let thorough = own.iter().any(|result| !result.outcome.is_green());
        let request = TrialRequest::whole(Purpose::Merged, tree.clone(), checks, thorough);
        let trial =
            self.driver.with_checker(|context, checker, record| trial::run(context, checker, record, request))?;
        self.driver.observer.progress(Progress::Doing(""));

        let is_no_worse = |merged: &&CheckResult| {
            let known =
                |test| own.iter().any(|own| own.name == merged.name && own.outcome.failing().any(|it| it == test));
            merged.outcome.is_green() || (merged.outcome.only_tests_failed && merged.outcome.failing().all(known))
        };
        let worse: Vec<_> = trial.results.iter().filter(|result| !is_no_worse(result)).collect();
        if worse.is_empty() {
            return Ok(());
        }
        let message =
            format!("{how}, {} is not green\n{}", state.start.run, failure::describe(&state.plan, &worse, 30));
        let position = Position::of(self.transaction.repo)?;
        let hint = match self.transaction.repo.tree_of(&position.commit)? == state.start.base_tree {
            true => {
                format!("it has not landed; send it back: git loop resume {} --why TEXT", shell_word(&state.start.run))
            }
            false => self.rebase_hint(&position, "mend"),
        };
        Err(Problem::refused(message).hint(hint).into())
    }
}
