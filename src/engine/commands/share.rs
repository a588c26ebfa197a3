//! Sends runs to a remote and brings them back, as refs. A journal only ever grows, so nobody's answer is lost.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::clean;
use super::outgoing::{Outgoing, Pushed};
use crate::engine::masking::{self, MaskedRun};
use crate::engine::run::driver::{Driver, claim};
use crate::engine::run::start;
use crate::engine::workspace::Workspace;
use crate::engine::worktree::maker;
use crate::git::command::Git;
use crate::model::error::Problem;
use crate::model::event::{End, Entry, Event};
use crate::model::exit::Exit;
use crate::model::hash::short_hash;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::progress::Unobserved;
use crate::model::state::{Phase, RunState};
use crate::model::text::{self, shell_word};
use crate::rules::{commands, decide};
use crate::secrets::{Masker, Secrets};
use crate::store::journal::Journal;
use crate::store::record::{self, Record};
use crate::store::{self, export};
use crate::sys::disk;
use crate::sys::lock::Lock;

const RUNS: &str = "refs/loop/runs";

pub struct Remote<'a> {
    workspace: &'a Workspace,
    /// A remote's name, or a URL that may hold a password.
    address: String,
    /// The address, fit to be shown.
    pub name: String,
    /// Takes the password out of what git says.
    masker: Masker,
    /// Held also by each git that we start, so that one which outlives a kill ends before the next begins.
    lock: Lock,
    /// Each run there, and the commit that holds its journal.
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
    /// Fetches the journal of one run, or of all. The default remote is the current branch's, else `origin`.
    pub fn read(workspace: &'a Workspace, address: Option<String>, run: Option<&str>) -> Result<Self> {
        let repo = &workspace.checkout;
        let of_branch = || repo.config(&format!("branch.{}.remote", repo.branch()?)).filter(|name| name != ".");
        let origin = || repo.config("remote.origin.url").map(|_| "origin".into());
        let Some(address) = address.or_else(of_branch).or_else(origin) else {
            let problem = Problem::usage("this repository has no remote named origin");
            return Err(problem.hint("name one with --remote, or add it: git remote add origin URL").into());
        };
        run.map_or(Ok(()), start::check_name)?;
        let mut secrets = Secrets::default();
        let urls = ["url", "pushurl"].map(|key| repo.config(&format!("remote.{address}.{key}")));
        for url in urls.iter().flatten().chain([&address]) {
            secrets.add_variable("URL", url);
            store::secrets::update(|known| known.add_variable("URL", url));
        }
        let masker = secrets.masker("");
        let name = masker.text(&without_login(&address)).into_owned();
        let lock = Lock::wait(&workspace.layout.shared().join(format!("remote-{}.lock", short_hash(&name))))?;
        let mut remote = Self { workspace, address, name, masker, lock, runs: Vec::new() };
        remote.drop_mirror_with_password()?;
        remote.refresh(run)?;
        Ok(remote)
    }

    /// Version 0.1 named a URL's refs after all of it.
    fn drop_mirror_with_password(&self) -> Result<()> {
        if self.name != self.address {
            let repo = &self.workspace.checkout;
            let deletions = repo.git(&["for-each-ref", "--format=delete %(refname)", &mirror(&self.address)]).run()?;
            repo.git(&["update-ref", "--stdin"]).input(deletions).run()?;
        }
        Ok(())
    }

    fn refresh(&mut self, run: Option<&str>) -> Result<()> {
        let (repo, mirror) = (&self.workspace.checkout, mirror(&self.name));
        // Only the holder of our lock writes these refs, so a lock on one was left by a kill.
        let files = std::fs::read_dir(repo.common_dir().join(&mirror)).into_iter().flatten().flatten();
        let mut locks = files.map(|file| file.path()).filter(|path| path.extension().is_some_and(|it| it == "lock"));
        locks.try_for_each(|path| disk::remove(&path))?;

        // A pattern, since git fails on a plain name that the remote lacks.
        let refspec = format!("+{RUNS}/{0}*:{mirror}/{0}*", run.unwrap_or_default());
        let flags = ["--prune", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc"];
        self.git("fetch", &flags, &[refspec])?.map_err(|said| anyhow::anyhow!("git fetch failed: {said}"))?;

        let listed = repo.git(&["for-each-ref", "--format=%(refname:lstrip=4) %(objectname)", &mirror]).text()?;
        let runs = listed.lines().filter_map(|line| line.split_once(' '));
        let runs = runs.filter(|(found, _)| run.is_none_or(|run| run == *found));
        self.runs = runs.map(|(run, id)| (run.to_owned(), ObjectId::new(id))).collect();
        Ok(())
    }

    /// Runs git against the remote. The inner error is what git said, where it failed.
    fn git(&self, verb: &str, flags: &[&str], refspecs: &[String]) -> Result<Result<(), String>> {
        let git = Git::as_user(self.workspace.checkout.root(), &[verb, "--quiet"]).args(flags);
        let output = git.args(["--", &self.address]).args(refspecs).holding(&self.lock)?.output()?;
        let said = [output.stdout, output.stderr].concat().to_str_lossy().replace(&self.address, &self.name);
        Ok(if output.status.success() { Ok(()) } else { Err(text::last_lines(&self.masker.text(&said), 10)) })
    }

    fn pushed(&self, run: &str) -> Result<Option<Pushed>> {
        let Some((_, commit)) = self.runs.iter().find(|(name, _)| name == run) else { return Ok(None) };
        let entries = export::unpack(&self.workspace.checkout, commit);
        let entries = entries.with_context(|| format!("cannot read the run {run} on {}", self.name))?;
        Ok(Some(Pushed { commit: commit.clone(), entries }))
    }

    /// Sends the run and its branch under the name `there`, unless somebody else has taken it further.
    /// `included` files are sent even where they look private.
    pub fn push(&mut self, record: &Record, there: &str, included: &[RepoPath]) -> Result<Transfer> {
        let masked = masking::for_others(self.workspace, record)?;
        loop {
            let said = match self.try_to_push(record, there, included, &masked)? {
                Ok(transfer) => return Ok(transfer),
                Err(said) => said,
            };
            // Another push may have got there first, such as an earlier one of ours that was killed.
            let before = self.runs.clone();
            if self.refresh(Some(there)).is_err() || self.runs == before {
                let problem = Problem::refused(format!("{} did not take the run\n{said}", self.name));
                return Err(problem
                    .hint("the run is still whole in this repository; push again once that is mended")
                    .into());
            }
        }
    }

    /// The inner error is what git said, where the remote did not take it.
    fn try_to_push(
        &self,
        record: &Record,
        there: &str,
        included: &[RepoPath],
        masked: &MaskedRun,
    ) -> Result<Result<Transfer, String>> {
        let (repo, state, here) = (&self.workspace.checkout, &record.state, &record.directory.name);
        let branch = state.start.branch.strip_suffix(here.as_str()).unwrap_or("loop/").to_owned() + there;
        let to_branch = |head: &ObjectId| format!("{head}:refs/heads/{branch}");
        let (ours, pushed) = (export::portable(record.entries()), self.pushed(there)?);
        if let Some(Pushed { entries: theirs, .. }) = &pushed {
            let shared = export::shared_length(&ours, theirs);
            if shared < theirs.len() {
                return Err(self.refusal(there, here, &ours, theirs).into());
            } else if shared == ours.len() {
                // A push that was not atomic may have stopped before the branch. One that has moved on is left alone.
                let sent = self.send(&["--porcelain"], &[to_branch(RunState::replay(theirs).head())])?;
                let sent = sent.or_else(|said| if said.contains("\t[rejected]") { Ok(()) } else { Err(said) });
                return Ok(sent.map(|()| Transfer::UpToDate));
            }
        }
        let mut entries = export::portable(&masked.entries);
        let replaced = Outgoing::new(repo, state, &masked.masker, included, pushed.as_ref())?.replacements(&entries)?;
        export::replace_objects(&mut entries, &replaced)?;
        export::rename(&mut entries, there, &branch);
        let head = replaced.get(state.head()).unwrap_or(state.head());
        let parents: Vec<_> = pushed.iter().map(|it| &it.commit).chain([head]).collect();
        let commit = export::pack(repo, &entries, &parents)?;

        // Never forced, so of two pushes that race, the remote takes one.
        let refspecs = [format!("{commit}:{RUNS}/{there}"), to_branch(head)];
        let sent = match self.send(&["--atomic"], &refspecs)? {
            // Some hosts have no atomic push. The run's ref settles a race, so it goes first.
            Err(said) if said.contains("--atomic") => match self.send(&[], &refspecs[..1])? {
                Ok(()) => self.send(&[], &refspecs[1..])?,
                refused => refused,
            },
            sent => sent,
        };
        Ok(sent.map(|()| if pushed.is_some() { Transfer::Updated } else { Transfer::New }))
    }

    fn send(&self, flags: &[&str], refspecs: &[String]) -> Result<Result<(), String>> {
        self.git("push", &[flags, &["--no-follow-tags"]].concat(), refspecs)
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
        let Some(Pushed { entries: mut theirs, .. }) = self.pushed(there)? else {
            let problem = Problem::usage(format!("{} has no run named `{there}`", self.name));
            return Err(problem.hint("get all that it has: git loop fetch").into());
        };
        let (repo, run) = (&self.workspace.checkout, self.workspace.layout.run(here));
        let lock = claim(self.workspace, &run)?;
        let known = run.exists().then(|| Record::open(run.clone())).transpose()?;
        let branch = known.as_ref().map_or_else(|| start::branch_for(repo, here), |it| it.state.start.branch.clone());
        export::rename(&mut theirs, here, &branch);
        let mut fetched = RunState::replay(&theirs);

        let (mut shared, mut is_approved, mut force) = (0, false, "");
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
                export::adopt_check_names(&mut theirs, &ours)?;
                fetched = RunState::replay(ours.iter().chain(&theirs[shared..]));
                is_approved = commands::listed(&fetched.plan) == commands::listed(&record.state.plan);
                let head = record.state.head().clone();
                let mut driver = Driver::new(self.workspace.for_run(&run), record, lock, &Unobserved);
                remove_worktree(&mut driver)?;
                // The run went on from a copy of our commits that lacks some files, so the originals get a branch.
                let was_copied = *RunState::replay(&theirs[..shared]).head() != head && *fetched.head() != head;
                if was_copied && repo.branch_tip(&branch).as_ref() == Some(&head) {
                    repo.set_branch(&format!("{branch}-at-{}", head.short()), &head)?;
                    force = "+";
                }
                Ok(driver)
            }
        };
        // Git refuses to drop a commit from the branch, or to move it under somebody's checkout.
        let refspec = format!("{force}{}:refs/heads/{branch}", fetched.head());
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
        record::note_unshown_gate(&run, record::gates_opened(&theirs))?;
        let mut journal =
            if shared == 0 { Journal::create(&run.journal(), &theirs[0])? } else { Journal::open(&run.journal())? };
        theirs.drain(shared.max(1)..).try_for_each(|entry| journal.append(entry))?;

        let mut record = Record::open(run)?;
        record.append(Event::Cleaned { head: fetched.head().clone(), had_worktree: false }, &Unobserved)?;
        record.publish()?;
        Ok((if shared == 0 { Transfer::New } else { Transfer::Updated }, record))
    }
}

/// The refs under which we keep what a remote has.
fn mirror(remote: &str) -> String {
    format!("refs/loop/remotes/{}", remote.replace(|it: char| !it.is_ascii_alphanumeric(), "-"))
}

/// `https://user:password@host/a` as `https://host/a`. The user of `ssh://git@host` is part of the address.
fn without_login(address: &str) -> String {
    let Some((scheme, rest)) = address.split_once("://") else { return address.to_owned() };
    match rest.rsplit_once('@').filter(|(login, _)| !login.contains('/') || login.contains(':')) {
        Some((login, place)) if login.contains(':') || scheme != "ssh" => format!("{scheme}://{place}"),
        _ => address.to_owned(),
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
