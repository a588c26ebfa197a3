//! A run at a glance: the object that `--json` prints, and that `list` reads without replaying a journal.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::layout::{Layout, RunDirectory};
use super::record::Record;
use crate::model::agent::{Usage, UsageLimit};
use crate::model::change::Change;
use crate::model::check::{CheckResult, Reason, Verdict};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::exit::Exit;
use crate::model::id::ObjectId;
use crate::model::list::{Caps, Membership};
use crate::model::path::RepoPath;
use crate::model::state::{Phase, RunState};
use crate::rules::proof::doubts;
use crate::rules::{baseline, budget, caps, failure, withheld};
use crate::sys::disk;
use crate::sys::lock::Lock;

/// The program's version, and the form of a summary. Those of form 1 showed what hidden checks said.
const CACHE_VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "/4");

/// How a batch announces itself on the lock of a run that waits its turn. No run can have this name.
pub const QUEUED: &str = "in a queue";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub run: String,
    pub title: String,
    pub user: String,
    /// `None` while the run is going on.
    pub exit: Option<Exit>,
    pub passes: u32,
    pub max_passes: u32,
    pub base: ObjectId,
    pub head: ObjectId,
    pub branch: String,
    pub worktree: String,
    pub log: String,
    pub changed: Changed,
    pub budget: u64,
    pub checks: Vec<CheckSummary>,
    pub gate: Option<GateSummary>,
    /// The open doubts about the latest snapshot.
    #[serde(default)]
    pub doubts: Vec<DoubtSummary>,
    pub usage: UsageSummary,
    /// The usage limit that is being waited out.
    pub limit: Option<UsageLimit>,
    /// A manual run that is ready for `step`.
    pub awaits_step: bool,
    /// It waits its turn in a batch.
    #[serde(default)]
    pub queued: bool,
    /// It is in a list, and has not begun.
    #[serde(default)]
    pub waiting: bool,
    /// The name of its list.
    #[serde(default)]
    pub list: Option<String>,
    #[serde(skip)]
    pub member: Option<MemberSummary>,
    /// At the cap, or where the settings must change: the flags with which `resume` goes on.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub raise: String,
    /// Its gate was answered with `--later`.
    #[serde(default)]
    pub answered: bool,
    pub landed: bool,
    pub cleaned: bool,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemberSummary {
    pub place: Membership,
    /// The titles of its tasks.
    pub tasks: Vec<String>,
    pub caps: Caps,
    /// A cap that is for the whole list has ended it.
    pub is_at_the_lists_cap: bool,
    /// When it was at work, for a time cap that the list shares.
    pub work_spans: Vec<[Timestamp; 2]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Changed {
    pub files: Vec<String>,
    pub lines: u64,
}

/// What the agent says that it used.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct UsageSummary {
    #[serde(flatten)]
    pub total: Usage,
    pub passes: Vec<PassUsage>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PassUsage {
    pub pass: u32,
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckSummary {
    pub name: String,
    pub verdict: Verdict,
    pub reason: Option<Reason>,
    pub summary: String,
    pub passed: Option<u64>,
    pub failed: Option<u64>,
    pub skipped: Option<u64>,
    pub failing: Vec<String>,
    pub signature: Option<String>,
    pub metric: Option<f64>,
    pub tree: ObjectId,
    pub moved: Vec<String>,
    pub uncommitted: Vec<String>,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct GateSummary {
    pub name: String,
    pub question: String,
    pub evidence: String,
    pub choices: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DoubtSummary {
    pub kind: DoubtKind,
    pub subject: String,
    pub remark: String,
    pub file: Option<String>,
    pub line: Option<usize>,
}

impl From<Doubt> for DoubtSummary {
    fn from(Doubt { kind, subject, remark, file, line, .. }: Doubt) -> Self {
        Self { kind, subject, remark, file: texts(&file).pop(), line }
    }
}

/// `summary.json`. It holds for one length of the journal, and for the version that wrote it.
#[derive(Serialize, Deserialize)]
struct Cached {
    version: String,
    journal_length: u64,
    summary: Summary,
    member: Option<MemberSummary>,
}

fn texts<'a>(paths: impl IntoIterator<Item = &'a RepoPath>) -> Vec<String> {
    paths.into_iter().map(|path| path.to_text().into_owned()).collect()
}

impl Changed {
    pub fn of(state: &RunState, changes: &[Change]) -> Self {
        let mut files = texts(changes.iter().flat_map(Change::paths));
        files.sort();
        Self { files, lines: budget::lines(&state.plan.limits, changes) }
    }
}

impl From<&CheckResult> for CheckSummary {
    fn from(result: &CheckResult) -> Self {
        let outcome = &result.outcome;
        Self {
            name: result.name.clone(),
            verdict: outcome.verdict,
            reason: outcome.reason,
            summary: outcome.summary.clone(),
            passed: outcome.passed,
            failed: outcome.failed,
            skipped: outcome.skipped,
            failing: outcome.failing().map(ToString::to_string).collect(),
            signature: Some(outcome.signature.clone()).filter(|signature| !signature.is_empty()),
            metric: outcome.metric,
            tree: result.tree.clone(),
            moved: result.moved.clone(),
            uncommitted: texts(&result.uncommitted),
            seconds: result.seconds,
        }
    }
}

impl CheckSummary {
    /// The agent can ask for a run's status, so a hidden check shows only its verdict.
    fn in_run(state: &RunState, result: &CheckResult) -> Self {
        match state.plan.hides(&result.name) {
            true => Self {
                summary: failure::summary(&state.plan, &[result]),
                signature: None,
                ..Self::from(&withheld::verdict_of(result))
            },
            false => Self::from(result),
        }
    }
}

impl Summary {
    /// All that the journal can tell; [`locate`](Self::locate) adds the rest.
    pub(super) fn of(state: &RunState) -> Self {
        let passes = state.turns.chunk_by(|one, other| one.0 == other.0);
        let passes = passes.map(|turns| PassUsage { pass: turns[0].0, usage: turns.iter().map(|it| it.1.usage).sum() });
        let is_at_a_cap = state.exit() == Some(Exit::Cap);
        let is_at_the_lists_cap = is_at_a_cap && caps::reached(state).is_some_and(|cap| cap.is_the_lists);
        let member = state.start.member.clone();
        Self {
            waiting: member.is_some()
                && state.exit().is_none()
                && state.base_trials.is_empty()
                && state.phase == Phase::AgentDue
                && state.passes() == 0,
            list: member.as_ref().map(|member| member.list.name.clone()),
            member: member.map(|place| MemberSummary {
                place,
                tasks: state.plan.tasks.iter().map(|task| task.title.clone()).collect(),
                caps: state.caps(),
                is_at_the_lists_cap,
                work_spans: state.work_spans.clone(),
            }),
            raise: match &state.end {
                _ if is_at_a_cap => caps::flags_to_go_on(state),
                Some(end) if baseline::needs_a_reload(end) => "--reload".into(),
                _ => String::new(),
            },
            run: state.start.run.clone(),
            title: state.plan.title.clone(),
            user: state.start.user.clone(),
            exit: state.exit(),
            passes: state.passes(),
            max_passes: state.plan.max_passes,
            base: state.start.base.clone(),
            head: state.head().clone(),
            branch: state.start.branch.clone(),
            worktree: String::new(),
            log: String::new(),
            changed: Changed::of(state, state.changes()),
            budget: state.plan.limits.budget,
            checks: state.latest_results().into_iter().map(|result| CheckSummary::in_run(state, result)).collect(),
            gate: state.gate.as_ref().map(|gate| GateSummary {
                name: gate.name.clone(),
                question: gate.question.clone(),
                evidence: gate.evidence.clone(),
                choices: gate.choices.iter().map(|choice| choice.name.clone()).collect(),
            }),
            doubts: doubts::known(state).into_iter().map(DoubtSummary::from).collect(),
            usage: UsageSummary { total: state.usage(), passes: passes.collect() },
            limit: state.limit.clone(),
            awaits_step: state.plan.is_manual()
                && state.exit().is_none()
                && state.phase == Phase::AgentDue
                && !state.base_trials.is_empty(),
            queued: false,
            answered: state.is_just_answered && state.end.is_some(),
            landed: state.landed,
            cleaned: state.cleaned.is_some(),
            started_at: state.started_at,
            updated_at: state.updated_at,
        }
    }

    /// Adds this machine's paths, and tells a run that is going on from one whose driver died.
    pub fn locate(mut self, layout: &Layout, directory: &RunDirectory) -> Self {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        (self.worktree, self.log) = (text(&layout.maker(directory)), text(&directory.log()));
        // A run that goes on after `clean` has a worktree again.
        self.cleaned = self.cleaned && !directory.last_worktree().exists();
        if self.exit.is_none() && !self.awaits_step {
            match Lock::holder(&directory.driver_lock()) {
                Some(holder) => (self.queued, self.waiting) = (holder.what == QUEUED, false),
                None if self.waiting => {}
                None => self.exit = Some(Exit::Interrupted),
            }
        }
        self
    }

    pub fn load(layout: &Layout, directory: &RunDirectory) -> Result<Self> {
        let cached = std::fs::read(directory.summary()).ok().and_then(|it| serde_json::from_slice::<Cached>(&it).ok());
        let is_current = |cached: &Cached| {
            cached.version == CACHE_VERSION
                && directory.journal().metadata().is_ok_and(|journal| journal.len() == cached.journal_length)
        };
        let summary = match cached.filter(is_current) {
            Some(cached) => Self { member: cached.member, ..cached.summary },
            None => Record::open(directory.clone())?.summary(),
        };
        Ok(summary.locate(layout, directory))
    }

    pub(super) fn cache(self, directory: &RunDirectory, journal_length: u64) -> Result<()> {
        let cached =
            Cached { version: CACHE_VERSION.into(), journal_length, member: self.member.clone(), summary: self };
        disk::replace(&directory.summary(), &serde_json::to_vec(&cached)?)
    }
}
