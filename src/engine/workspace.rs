//! The user's checkout, and the runs on record for its repository.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use bstr::ByteSlice;

use crate::git::Repo;
use crate::git::snapshot::{Outputs, SizeLimit, Snapshots, Taken, Tracking, Untracked};
use crate::lang;
use crate::model::error::Problem;
use crate::model::path::RepoPath;
use crate::model::plan::Pattern;
use crate::model::state::RunState;
use crate::model::{sandbox, text};
use crate::rules::globs::Globs;
use crate::store::layout::{Layout, RunDirectory};
use crate::store::run_list::RunList;
use crate::store::summary::Summary;
use crate::sys::scan::Depth;
use crate::sys::{disk, user};

#[derive(Clone)]
pub struct Workspace {
    /// The worktree in which the command was typed.
    pub here: Arc<Repo>,
    /// Where dependencies come from and work lands. In a run's worktree, it is the one that the run was started from.
    pub checkout: Arc<Repo>,
    pub layout: Layout,
}

/// A look at a worktree of the user's.
pub struct Survey {
    pub taken: Taken,
    /// The topmost ignored files and directories.
    pub ignored: Vec<RepoPath>,
    /// The untracked files that the tree names, and of which git has no copy.
    pub unstored: BTreeSet<RepoPath>,
}

/// The files that `outputs` patterns cover.
pub fn declared_outputs(patterns: &[Pattern]) -> Outputs {
    let globs = Globs::floating(patterns);
    let description = patterns.iter().map(|pattern| format!("{}\n", pattern.text)).collect();
    Outputs {
        description,
        covers: Arc::new(move |path| globs.covers(path)),
        is_made_by_a_tool: lang::is_made_by_a_tool,
    }
}

/// Only work on uncommitted files, as with `--dirty`, may store the untracked ones. It then gets all, however large.
pub fn survey(repo: &Arc<Repo>, outputs: &[Pattern], untracked: Untracked) -> Result<Survey> {
    look(repo, outputs, untracked, Depth::Full)
}

/// Just [`Survey::ignored`], for which no file needs a look.
pub fn ignored_in(repo: &Arc<Repo>, outputs: &[Pattern]) -> Result<Vec<RepoPath>> {
    Ok(look(repo, outputs, Untracked::HashOnly, Depth::NamesOnly)?.ignored)
}

fn look(repo: &Arc<Repo>, outputs: &[Pattern], untracked: Untracked, depth: Depth) -> Result<Survey> {
    let mut snapshots = Snapshots::open(repo.clone(), Tracking::Index, declared_outputs(outputs));
    (snapshots.next_depth, snapshots.untracked) = (depth, untracked);
    let taken =
        snapshots.take(if untracked == Untracked::Store { SizeLimit::Any } else { SizeLimit::HoldBackLarge })?;
    snapshots.save();
    Ok(Survey { taken, ignored: snapshots.manifest().ignored(), unstored: snapshots.unstored() })
}

impl Workspace {
    pub fn discover() -> Result<Self> {
        let here = Arc::new(Repo::discover()?);
        let workspace = Self { layout: Layout::new(here.common_dir())?, checkout: here.clone(), here };
        Ok(match workspace.run_here() {
            Some(run) => workspace.for_run(&run),
            None => workspace,
        })
    }

    /// For `check`. In a sandbox the user's repository is read-only, so it works on the worktree's private one, and
    /// shares only the checks' locks.
    pub fn discover_writable() -> Result<Self> {
        let users = Self::discover()?;
        if std::env::var_os(sandbox::VARIABLE).is_none() {
            return Ok(users);
        }
        let here = Arc::new(Repo::discover_as_git_does()?);
        if here.git_dir() != users.here.private_directory() {
            return Ok(users);
        }
        Ok(Self { layout: users.layout.with_private(users.here.memo().join("nested")), checkout: here.clone(), here })
    }

    /// The run whose worktree the command was typed in.
    pub fn run_here(&self) -> Option<RunDirectory> {
        self.layout.run_at(self.here.root())
    }

    /// With the checkout that the run was started from, while that is still there.
    pub fn for_run(&self, run: &RunDirectory) -> Self {
        let recorded = std::fs::read(run.checkout()).unwrap_or_default();
        let root = recorded.to_path().ok().filter(|root| !recorded.is_empty() && *root != self.checkout.root());
        let checkout =
            root.and_then(|root| Repo::open(root).ok()).filter(|it| it.common_dir() == self.here.common_dir());
        Self { checkout: checkout.map_or_else(|| self.checkout.clone(), Arc::new), ..self.clone() }
    }

    /// Makes `run` this user's latest, and ties it to this checkout.
    pub fn remember(&self, run: &RunDirectory) -> Result<()> {
        disk::replace(&run.checkout(), self.checkout.root().as_os_str().as_bytes())?;
        disk::replace(&self.layout.latest_run(), run.name.as_bytes())
    }

    /// A bare `answer`, `step` or `land` should mean the run that needs it.
    pub fn remember_most_urgent(&self, list: &RunList) -> Result<()> {
        disk::replace(&self.layout.latest_run(), list.most_urgent().run.run.as_bytes())
    }

    /// The list of this name, unless a run has it.
    pub fn find_list(&self, name: Option<&str>) -> Option<RunList> {
        RunList::named(&self.layout, name.filter(|name| !self.layout.run(name).exists())?)
    }

    pub fn list_of(&self, state: &RunState) -> Option<RunList> {
        RunList::load(&self.layout, &state.start.member.as_ref()?.list)
    }

    /// The named run, else the one whose worktree this is, else this user's latest.
    pub fn find_run(&self, name: Option<&str>) -> Result<RunDirectory> {
        let Some(name) = name else {
            return self.default_run().ok_or_else(|| {
                let problem = Problem::usage("you have no run in this repository yet");
                problem.hint("start one: git loop start SPEC --agent NAME").hint("see everyone's: git loop list").into()
            });
        };
        let run = self.layout.run(name.strip_prefix("loop/").unwrap_or(name));
        if Path::new(&run.name).file_name() == Some(run.name.as_ref()) && run.exists() {
            return Ok(run);
        }
        if let Some(list) = self.find_list(Some(name)) {
            let problem = Problem::usage(format!("{name} is a list, and this is for one run"));
            let runs = text::listed(list.tasks.iter().map(|task| &task.run.run), 8);
            return Err(problem.hint(format!("name one of its runs: {runs}")).into());
        }
        let mut problem = Problem::usage(format!("there is no run named `{name}`"));
        let runs = self.layout.all_runs();
        if let Some(nearest) = text::nearest(name, runs.iter().map(|run| run.name.as_str())) {
            problem = problem.hint(format!("did you mean {}?", text::shell_word(nearest)));
        }
        Err(problem.hint("see what there is: git loop list").into())
    }

    /// As [`find_run`](Self::find_run), but a list stands for its most urgent run.
    pub fn find_run_or_list(&self, name: Option<&str>) -> Result<RunDirectory> {
        self.find_list(name)
            .map_or_else(|| self.find_run(name), |list| Ok(self.layout.run(&list.most_urgent().run.run)))
    }

    pub fn default_run(&self) -> Option<RunDirectory> {
        let remembered = || Some(self.layout.run(&std::fs::read_to_string(self.layout.latest_run()).ok()?));
        let searched = || {
            let me = user::name();
            let summaries = self.layout.all_runs().into_iter().filter_map(|run| Summary::load(&self.layout, &run).ok());
            Some(self.layout.run(&summaries.filter(|it| it.user == me).max_by_key(|it| it.started_at)?.run))
        };
        self.run_here().or_else(|| remembered().filter(RunDirectory::exists)).or_else(searched)
    }
}
