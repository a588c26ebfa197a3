//! Sends runs to a remote and brings them back, as refs. A journal only ever grows, so nobody's answer is lost.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::clean;
use crate::engine::run::driver::{Driver, claim};
use crate::engine::run::start;
use crate::engine::workspace::Workspace;
use crate::engine::worktree::maker;
use crate::engine::worktree::pool;
use crate::git::command::Git;
use crate::model::error::Problem;
use crate::model::event::{End, Entry, Event};
use crate::model::exit::Exit;
use crate::model::id::ObjectId;
use crate::model::progress::Unobserved;
use crate::model::state::{Phase, RunState};
use crate::model::text::{self, shell_word};
use crate::rules::{commands, decide};
use crate::store::export;
use crate::store::journal::Journal;
use crate::store::layout::RunDirectory;
use crate::store::record::Record;
use crate::sys::{dirs, disk};

const RUNS: &str = "refs/loop/runs";

pub struct Remote<'a> {
    workspace: &'a Workspace,
    pub name: String,
    /// Each run there, and its parcel.
    pub runs: Vec<(String, ObjectId)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Transfer {
    New,
    Updated,
    UpToDate,
}

impl<'a> Remote<'a> {
    /// Fetches the parcel of one run, or of all. The default remote is the current branch's, else `origin`.
    pub fn read(workspace: &'a Workspace, name: Option<String>, run: Option<&str>) -> Result<Self> {
        let repo = &workspace.checkout;
        let of_branch = || repo.config(&format!("branch.{}.remote", repo.branch()?)).filter(|name| name != ".");
        let Some(name) = name.or_else(of_branch).or_else(|| repo.config("remote.origin.url").map(|_| "origin".into()))
        else {
            let problem = Problem::usage("this repository has no remote named origin");
            return Err(problem.hint("name one with --remote, or add it: git remote add origin URL").into());
        };
        run.map_or(Ok(()), start::check_name)?;
        let mirror = format!("refs/loop/remotes/{}", name.replace(|it: char| !it.is_ascii_alphanumeric(), "-"));
        // A pattern, since git fails on a plain name that the remote lacks.
        let refspec = format!("+{RUNS}/{0}*:{mirror}/{0}*", run.unwrap_or_default());
        let args =
            ["fetch", "--quiet", "--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--"];
        Git::as_user(repo.root(), &args).args([&name, &refspec]).run()?;

        let listed = repo.git(&["for-each-ref", "--format=%(refname:lstrip=4) %(objectname)", &mirror]).text()?;
        let runs = listed.lines().filter_map(|line| line.split_once(' '));
        let runs = runs.filter(|(found, _)| run.is_none_or(|run| run == *found));
        Ok(Self { workspace, name, runs: runs.map(|(run, id)| (run.to_owned(), ObjectId::new(id))).collect() })
    }

    fn parcel(&self, run: &str) -> Result<Option<(&ObjectId, Vec<Entry>)>> {
        let Some((_, commit)) = self.runs.iter().find(|(name, _)| name == run) else { return Ok(None) };
        let entries = export::unpack(&self.workspace.checkout, commit);
        Ok(Some((commit, entries.with_context(|| format!("cannot read the run {run} on {}", self.name))?)))
    }

    /// Sends the run and its branch under the name `there`, unless somebody else has taken it further.
    pub fn push(&self, record: &Record, there: &str) -> Result<Transfer> {
        let (repo, state, here) = (&self.workspace.checkout, &record.state, &record.directory.name);
        let mut ours = export::portable(record.entries());
        let known = self.parcel(there)?;
        if let Some((_, theirs)) = &known {
            match export::shared_length(&ours, theirs) {
                shared if shared < theirs.len() => return Err(self.refusal(there, here, &ours, theirs).into()),
                shared if shared == ours.len() => return Ok(Transfer::UpToDate),
                _ => {}
            }
        }
        let branch = state.start.branch.strip_suffix(here.as_str()).unwrap_or("loop/").to_owned() + there;
        export::rename(&mut ours, there, &branch);
        let parents: Vec<_> = known.iter().map(|(commit, _)| *commit).chain([state.head()]).collect();
        let commit = export::pack(repo, &ours, &self.places(&record.directory), &parents)?;

        // Never forced, so of two pushes that race, the remote takes one.
        let refspecs = [format!("{commit}:{RUNS}/{there}"), format!("{}:refs/heads/{branch}", state.head())];
        let args = ["push", "--quiet", "--atomic", "--no-follow-tags", "--", &self.name];
        let pushed = Git::as_user(repo.root(), &args).args(refspecs).output()?;
        if !pushed.status.success() {
            let said = text::last_lines(&pushed.stderr.to_str_lossy(), 10);
            return Err(Problem::refused(format!("{} did not take the run\n{said}", self.name))
                .hint(format!("nothing is lost; see whether it has moved on: git loop fetch {}", shell_word(there)))
                .into());
        }
        Ok(if known.is_some() { Transfer::Updated } else { Transfer::New })
    }

    fn places(&self, run: &RunDirectory) -> Vec<(String, &'static str)> {
        let Workspace { checkout, layout, .. } = self.workspace;
        let roots =
            pool::places(self.workspace).map(|(root, _)| root).chain([layout.maker(run), checkout.root().into()]);
        let others =
            [(layout.private().to_owned(), "$XDG_DATA_HOME/git-loop"), (dirs::home().unwrap_or_default(), "~")];
        let places = roots.map(|root| (root, ".")).chain(others);
        let mut places: Vec<_> = places.map(|(path, stand_in)| (path.display().to_string(), stand_in)).collect();
        places.retain(|(path, _)| path.len() > 1);
        places.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        places
    }

    /// For a remote journal that has entries which ours lacks.
    fn refusal(&self, there: &str, here: &str, ours: &[Entry], theirs: &[Entry]) -> Problem {
        let (remote, shared) = (&self.name, export::shared_length(ours, theirs));
        let fetch = format!("git loop fetch {}", shell_word(there));
        if shared == ours.len() {
            return Problem::refused(format!("{there} has gone further on {remote}"))
                .hint(format!("catch up: {fetch}"));
        }
        let answer = |entries: &[Entry]| match &entries[shared].event {
            Event::Answered(it) => format!(
                "{} answered `{}` ({})",
                it.by.as_deref().unwrap_or("a setting"),
                it.choice,
                text::one_line(&it.why)
            ),
            _ => "it went on in another way".to_owned(),
        };
        let message = match shared {
            0 => format!("{remote} has another run named {there}"),
            _ => format!("{there} has gone two ways: on {remote}, {}; here, {}", answer(theirs), answer(ours)),
        };
        Problem::refused(message)
            .hint(format!(
                "both are kept; to have theirs beside yours: {fetch} --as {}",
                shell_word(&format!("{there}-theirs"))
            ))
            .hint(format!(
                "to share yours too: git loop push {} --as {}",
                shell_word(here),
                shell_word(&format!("{here}-mine"))
            ))
    }

    /// Brings the run named `there` up to date here, under the name `here`. None of its commands runs.
    pub fn fetch(&self, there: &str, here: &str) -> Result<(Transfer, Record)> {
        start::check_name(here)?;
        let Some((_, mut theirs)) = self.parcel(there)? else {
            let problem = Problem::usage(format!("{} has no run named `{there}`", self.name));
            return Err(problem.hint("get all that it has: git loop fetch").into());
        };
        let (repo, run) = (&self.workspace.checkout, self.workspace.layout.run(here));
        let lock = claim(self.workspace, &run)?;
        let known = run.exists().then(|| Record::open(run.clone())).transpose()?;
        let branch = known.as_ref().map_or_else(|| start::branch_for(repo, here), |it| it.state.start.branch.clone());
        export::rename(&mut theirs, here, &branch);
        let fetched = RunState::replay(&theirs);

        let (mut shared, mut is_approved) = (0, false);
        let _holds_the_lock = match known {
            None => Err(lock),
            Some(record) => {
                let ours = export::portable(record.entries());
                shared = export::shared_length(&ours, &theirs);
                if shared == theirs.len() {
                    return Ok((Transfer::UpToDate, record));
                } else if shared < ours.len() {
                    return Err(self.refusal(there, here, &ours, &theirs).into());
                }
                let mut merged = RunState::replay(&ours);
                theirs[shared..].iter().for_each(|entry| merged.apply(entry));
                is_approved = commands::listed(&merged.plan) == commands::listed(&record.state.plan);
                let mut driver = Driver::new(self.workspace.for_run(&run), record, lock, &Unobserved);
                remove_worktree(&mut driver)?;
                Ok(driver)
            }
        };
        // Git refuses to drop a commit from the branch, or to move it under somebody's checkout.
        let refspec = format!("{}:refs/heads/{branch}", fetched.head());
        if let Err(error) = repo.git(&["fetch", "--quiet", "--no-write-fetch-head", "--no-tags", ".", &refspec]).run() {
            return Err(Problem::refused(format!(
                "cannot move the branch {branch} to what {} has: {error}",
                self.name
            ))
            .hint(format!("take the run under another name: git loop fetch {} --as NAME", shell_word(there)))
            .into());
        }
        if !is_approved {
            disk::replace(&run.unapproved(), b"")?;
        }
        let mut journal =
            if shared == 0 { Journal::create(&run.journal(), &theirs[0])? } else { Journal::open(&run.journal())? };
        theirs.drain(shared.max(1)..).try_for_each(|entry| journal.append(entry))?;

        let mut record = Record::open(run)?;
        record.append(Event::Cleaned { head: fetched.head().clone(), had_worktree: false }, &Unobserved)?;
        record.publish()?;
        Ok((if shared == 0 { Transfer::New } else { Transfer::Updated }, record))
    }
}

impl Driver<'_> {
    /// Leaves an answered run for `resume` to go on with, or ends it where that was the answer.
    pub fn pause(&mut self) -> Result<()> {
        let line = ". The gate is answered; resume the run here, or push it.".into();
        let end = match self.record.state.phase {
            Phase::StopDue => decide::stopped(&self.record.state),
            _ => End { exit: Exit::Interrupted, line, detail: String::new() },
        };
        self.append(Event::Ended(end))?;
        self.record.publish()
    }
}

/// Whether the run's worktree has edits that are in no snapshot, and so do not travel.
pub fn has_unjudged_edits(driver: &Driver<'_>) -> Result<bool> {
    let Driver { workspace, record, .. } = driver;
    Ok(maker::unjudged_edits(workspace, &record.directory, &record.state)?.is_some_and(|paths| !paths.is_empty()))
}

/// Removes the worktree, whose files are about to be out of date.
fn remove_worktree(driver: &mut Driver<'_>) -> Result<()> {
    if has_unjudged_edits(driver)? {
        let run = &driver.record.directory;
        let message = format!("{} has edits that no pass has taken", driver.workspace.layout.maker(run).display());
        let hint = format!(
            "keep them, and take the run under another name: git loop fetch {} --as NAME",
            shell_word(&run.name)
        );
        return Err(Problem::refused(message).hint(hint).into());
    }
    clean::clean(driver).map(drop)
}
