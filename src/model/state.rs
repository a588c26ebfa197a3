//! A run's state, as its events have left it.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use super::agent::{Turn, Usage, UsageLimit};
use super::change::Change;
use super::check::{CheckResult, Extent, Failure, Verdict};
use super::doubt::{Doubt, Opinion};
use super::event::{End, Entry, Event, Goal, Purpose, Snapshot, Start, Target, Trial};
use super::examination::Examination;
use super::exit::Exit;
use super::finding_key::FindingKey;
use super::gate::{Answer, Choice, Effect, Excuse, Gate};
use super::id::ObjectId;
use super::list::{Caps, SharedCaps};
use super::plan::{Check, Plan};
use super::rebase::PastRebase;
use super::step::Rework;
use super::test_id::TestId;

#[derive(Clone, Debug, Default)]
pub struct RunState {
    /// With the base, and the place in a list, as rebases have left them.
    pub start: Start,
    /// The plan as answers have left it.
    pub plan: Plan,
    /// The plan as the spec, the config and the flags last gave it.
    pub plan_as_read: Plan,
    /// What each `resume --reload` changed.
    pub reloads: Vec<Vec<String>>,
    pub rebases: Vec<PastRebase>,
    pub started_at: Timestamp,
    pub updated_at: Timestamp,
    pub phase: Phase,
    /// The trials that gave the baseline.
    pub base_trials: Vec<Trial>,
    /// One for each snapshot, oldest first.
    pub judgements: Vec<Judgement>,
    /// Every turn with its pass, failed ones included.
    pub turns: Vec<(u32, Turn)>,
    /// The agent's latest session.
    pub session: Option<String>,
    /// The usage limit that is being waited out.
    pub limit: Option<UsageLimit>,
    /// The agents that gave way to a fallback since the run was last resumed: each one's limit, or `None` if it failed.
    pub replaced: BTreeMap<String, Option<UsageLimit>>,
    /// A turn did work and reported no cost, and the user has not resumed since.
    pub cost_is_unknown: bool,
    /// Time spent working, up to the last event. Waiting for a person does not count.
    pub worked: Duration,
    /// When `worked` was last brought up to date, while the run is going on.
    pub working_since: Option<Timestamp>,
    /// When each stretch of `worked` began and ended.
    pub work_spans: Vec<[Timestamp; 2]>,
    /// When the user last gave `max_cost` or `max_time`.
    pub caps_set_at: Timestamp,
    pub shared_caps: SharedCaps,
    /// The targets of `fix`, with the passes used by then; the last is the current one.
    pub targets: Vec<(u32, Target)>,
    /// The tests among them, which no result may name once the base has moved.
    pub targeted_tests: Vec<TestId>,
    pub gate: Option<Gate>,
    pub remarks: Vec<Remark>,
    pub excuses: Vec<Excuse>,
    pub end: Option<End>,
    /// A gate was answered, and nothing has been done since.
    pub is_just_answered: bool,
    /// It was the judgement, and not the user, that last asked for another pass.
    pub is_sent_back: bool,
    pub landed: bool,
    /// The branch's tip when the worktree was removed, while it stays removed.
    pub cleaned: Option<ObjectId>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    AgentDue,
    /// The pass has begun, and the agent has not ended.
    AgentWorking,
    SnapshotDue,
    Judging,
    ReworkDue(Rework),
    StopDue,
}

/// A snapshot, and all that has been found out about it.
#[derive(Clone, Debug, Default)]
pub struct Judgement {
    pub snapshot: Snapshot,
    pub examination: Option<Examination>,
    pub trials: Vec<Trial>,
    /// The joined checks that ran no test, each with its result on this snapshot.
    pub dropped_checks: Vec<(Check, CheckResult)>,
    /// The user's gates that have run. One that fired has its output, until the user says to continue.
    pub user_gates: Vec<(String, Option<String>)>,
    /// Those for which it went back to the agent.
    pub doubts: Vec<Doubt>,
    pub review: Option<Opinion>,
    /// It was green, and the user asked for another pass.
    pub is_sent_back_by_the_user: bool,
}

/// Something that the user said, which every later brief repeats.
#[derive(Clone, Debug)]
pub struct Remark {
    /// The passes used when it was made.
    pub pass: u32,
    pub text: String,
    /// For an answer: what was asked, and what was chosen.
    pub answered: Option<(Gate, Choice)>,
}

impl Judgement {
    /// Each check's latest result for this purpose.
    pub fn results(&self, purpose: Purpose) -> Vec<&CheckResult> {
        latest_results(&self.trials, purpose)
    }

    /// The results of the few tests that ran before the whole suite, in which any failed.
    pub fn first_look(&self) -> Vec<&CheckResult> {
        let trials = self.trials.iter().take_while(|trial| trial.request.purpose == Purpose::FirstLook);
        let has_failed = |result: &&CheckResult| {
            !result.outcome.failures.is_empty()
                || result.extent != Extent::Narrowed && result.outcome.verdict == Verdict::Red
        };
        trials.flat_map(|trial| &trial.results).filter(has_failed).collect()
    }

    /// The results on the snapshot: of the whole suite, else of the few tests for which it was sent back.
    pub fn verdicts(&self) -> Vec<&CheckResult> {
        Some(self.results(Purpose::Snapshot)).filter(|whole| !whole.is_empty()).unwrap_or_else(|| self.first_look())
    }
}

fn latest_results(trials: &[Trial], purpose: Purpose) -> Vec<&CheckResult> {
    let mut latest: Vec<&CheckResult> = Vec::new();
    for result in trials.iter().filter(|trial| trial.request.is_whole(purpose)).flat_map(|trial| &trial.results) {
        match latest.iter_mut().find(|earlier| earlier.name == result.name) {
            Some(earlier) => *earlier = result,
            None => latest.push(result),
        }
    }
    latest
}

impl RunState {
    pub fn replay<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut state = Self::default();
        entries.into_iter().for_each(|entry| state.apply(entry));
        state
    }

    pub fn apply(&mut self, entry: &Entry) {
        self.updated_at = entry.at;
        let caps = self.caps();
        self.apply_event(entry);
        if self.caps() != caps && !matches!(entry.event, Event::CapsShared(_)) {
            self.caps_set_at = entry.at;
        }
        match &entry.event {
            Event::Noted { .. } | Event::Ended(End { exit: Exit::Interrupted, .. }) => {}
            event => self.is_just_answered = matches!(event, Event::Answered(_)),
        }
        // Any time may have passed before these with no process at work, so it does not count.
        match &entry.event {
            Event::Noted { .. } => return,
            Event::Resumed { .. }
            | Event::Reloaded { .. }
            | Event::RebaseBegan { .. }
            | Event::Rebased(_)
            | Event::Ended(End { exit: Exit::Stopped, .. }) => {}
            _ => {
                self.worked = self.worked_by(entry.at);
                self.work_spans.extend(self.working_since.map(|since| [since, entry.at]));
            }
        }
        self.working_since = self.exit().is_none().then_some(entry.at);
    }

    pub fn caps(&self) -> Caps {
        Caps { max_cost: self.plan.max_cost, max_time: self.plan.max_time, set_at: self.caps_set_at }
    }

    pub fn worked_by(&self, now: Timestamp) -> Duration {
        let since = self.working_since.and_then(|since| now.duration_since(since).try_into().ok());
        self.worked + since.unwrap_or_default()
    }

    fn apply_event(&mut self, entry: &Entry) {
        match &entry.event {
            Event::Started(start) => {
                (self.plan, self.plan_as_read) = (start.plan.clone(), start.plan.clone());
                self.start = (**start).clone();
                self.started_at = entry.at;
            }
            Event::Tried(trial) => {
                match self.judgements.last_mut().filter(|_| trial.request.purpose != Purpose::Baseline) {
                    Some(judgement) => judgement.trials.push(trial.clone()),
                    None => self.base_trials.push(trial.clone()),
                }
            }
            Event::Aimed(target) => self.aim(target),
            Event::PassBegan { .. } => self.phase = Phase::AgentWorking,
            Event::AgentRan(turn) => self.turn(turn),
            Event::Waited => self.limit = None,
            Event::FellBack { to, .. } => self.fall_back(to),
            Event::Snapshotted(snapshot) => {
                self.judgements.push(Judgement { snapshot: snapshot.clone(), ..Judgement::default() });
                let is_turn_due = self.phase == Phase::ReworkDue(Rework::Retake { then_turn: true });
                self.phase = if is_turn_due { Phase::AgentDue } else { Phase::Judging };
                self.is_sent_back &= !is_turn_due;
                self.landed = false;
                self.cleaned = None;
            }
            Event::ChecksJoined(checks) => self.join_checks(checks),
            Event::CheckDropped(name) => self.drop_check(name),
            Event::Examined(examination) => {
                if let Some(judgement) = self.judgements.last_mut() {
                    judgement.examination = Some(examination.clone());
                }
            }
            Event::UserGateRan { name, evidence } => {
                if let Some(judgement) = self.judgements.last_mut() {
                    judgement.user_gates.push((name.clone(), evidence.clone()));
                }
            }
            Event::Doubted(doubts) => {
                self.judgements.last_mut().into_iter().for_each(|judgement| judgement.doubts.clone_from(doubts));
                (self.phase, self.is_sent_back) = (Phase::AgentDue, true);
            }
            Event::SentBack => (self.phase, self.is_sent_back) = (Phase::AgentDue, true),
            Event::Reviewed(opinion) => {
                self.judgements.last_mut().into_iter().for_each(|it| it.review = Some(opinion.clone()));
            }
            Event::GateOpened(gate) => self.gate = Some(gate.clone()),
            Event::Answered(answer) => self.answer(answer),
            Event::Noted { text, .. } => self.remark(text, None),
            Event::Ended(end) => {
                (self.gate, self.limit) = (None, None);
                self.end = Some(end.clone());
            }
            Event::Resumed { why, amendment, .. } => {
                self.session.take_if(|_| amendment.agent.is_some());
                (self.limit, self.cost_is_unknown) = (None, false);
                self.replaced.clear();
                self.plan.amend(amendment);
                self.resume(why.as_deref());
            }
            Event::Reloaded { plan, .. } => {
                self.resume(None);
                self.reload(plan);
            }
            Event::RebaseBegan { base, work } => self.begin_rebase(base, work),
            Event::Rebased(rebase) => self.rebase(rebase),
            Event::WaiversTaken(waivers) => self.excuses.extend(waivers.iter().cloned()),
            Event::CapsShared(shared) => {
                (self.plan.max_cost, self.plan.max_time) = (shared.caps.max_cost, shared.caps.max_time);
                self.shared_caps = *shared;
            }
            Event::Landed { .. } => self.landed = true,
            Event::Cleaned { head, .. } => self.cleaned = Some(head.clone()),
        }
    }

    fn turn(&mut self, turn: &Turn) {
        self.turns.push((self.passes() + 1, turn.clone()));
        self.limit = turn.limit.clone();
        self.session = turn.session.clone().or(self.session.take());
        self.cost_is_unknown |= turn.usage.cost.is_none() && (turn.failure.is_none() || !turn.usage.is_idle());
        self.phase = if turn.limit.is_some() { Phase::AgentWorking } else { Phase::SnapshotDue };
    }

    /// The agent that gives way goes to the end of the line.
    fn fall_back(&mut self, to: &str) {
        let Some(position) = self.plan.fallback.iter().position(|agent| agent.name() == to) else { return };
        if let Some(earlier) = self.plan.agent.replace(self.plan.fallback.remove(position)) {
            self.replaced.insert(earlier.name().to_owned(), self.limit.take());
            self.plan.fallback.retain(|agent| agent.name() != earlier.name());
            self.plan.fallback.push(earlier);
        }
        (self.limit, self.session, self.phase) = (self.replaced.remove(to).flatten(), None, Phase::AgentWorking);
    }

    fn aim(&mut self, target: &Target) {
        // The finished baseline did not bear this one out.
        if let Some((_, mistaken)) = self.targets.pop_if(|_| self.judgements.is_empty()) {
            self.plan.limits.allow.retain(|pattern| !mistaken.allow.contains(pattern));
            self.plan.limits.quotas.clear();
        }
        self.plan.limits.allow.extend(target.allow.iter().cloned());
        self.plan.limits.quotas.extend(target.quota.clone());
        if let Some((used_before, _)) = self.targets.last() {
            // Each target gets the full count of attempts.
            self.plan.max_passes += self.passes() - used_before;
        }
        self.targets.push((self.passes(), target.clone()));
        self.targeted_tests.extend(self.test_of(&target.check, &target.test).cloned());
        self.phase = Phase::AgentDue;
    }

    fn answer(&mut self, answer: &Answer) {
        let Some(gate) = self.gate.take() else { return };
        let Some(choice) = gate.choice(&answer.choice).cloned() else { return };
        match &choice.effect {
            Effect::Allow(paths) => self.plan.limits.granted.extend(paths.iter().cloned()),
            Effect::AllowAndRetry(paths) => {
                self.plan.limits.granted.extend(paths.iter().cloned());
                self.phase = Phase::AgentDue;
            }
            Effect::Revert(paths) => self.phase = Phase::ReworkDue(Rework::Revert(paths.clone())),
            Effect::Raise(budget) => {
                self.plan.limits.budget = *budget;
                self.plan.limits.budget_is_default = false;
            }
            Effect::Excuse { excuses, adopt } => {
                self.excuses.extend(excuses.iter().cloned());
                if let Some(tree) = adopt {
                    self.phase = Phase::ReworkDue(Rework::Adopt(tree.clone()));
                }
            }
            Effect::Continue => {
                let ran = self.judgements.last_mut().into_iter().flat_map(|judgement| &mut judgement.user_gates);
                ran.filter(|(name, _)| *name == gate.name).for_each(|(_, evidence)| *evidence = None);
            }
            Effect::NextPass => self.phase = Phase::AgentDue,
            Effect::Stop => self.phase = Phase::StopDue,
        }
        self.plan.amend(&answer.amendment);
        self.is_sent_back = false;
        self.remark(&answer.why, Some((gate, choice)));
    }

    pub(super) fn resume(&mut self, why: Option<&str>) {
        match self.end.take().map(|end| end.exit) {
            Some(Exit::AgentFailed) => self.phase = Phase::AgentDue,
            Some(Exit::Green) if why.is_some() => {
                self.judgements.last_mut().into_iter().for_each(|it| it.is_sent_back_by_the_user = true);
            }
            // The cap cut short a turn that had changed nothing.
            Some(Exit::Cap) if self.phase == Phase::SnapshotDue => self.phase = Phase::AgentDue,
            // The user has had the chance to mend whatever kept the baseline from running.
            Some(Exit::Inconclusive) if self.is_baseline_in_doubt() => self.forget_baseline(),
            _ => {}
        }
        if self.phase == Phase::StopDue {
            self.phase = Phase::Judging;
        }
        if let Some(why) = why {
            self.remark(why, None);
            self.is_sent_back = false;
            self.plan.max_passes = self.plan.max_passes.max(self.passes() + 1);
            if self.phase == Phase::Judging {
                self.phase = Phase::AgentDue;
            }
        }
    }

    fn remark(&mut self, text: &str, answered: Option<(Gate, Choice)>) {
        self.remarks.push(Remark { pass: self.passes(), text: text.to_owned(), answered });
    }

    /// Passes used: turns of the agent that reached a snapshot.
    pub fn passes(&self) -> u32 {
        self.current().map_or(0, |judgement| judgement.snapshot.pass)
    }

    /// The turns of one pass: more than one where the agent failed, or hit a usage limit.
    pub fn turns_of(&self, pass: u32) -> impl Iterator<Item = &Turn> {
        self.turns.iter().filter(move |(of, _)| *of == pass).map(|(_, turn)| turn)
    }

    pub fn usage(&self) -> Usage {
        let reviews = self.judgements.iter().flat_map(|judgement| &judgement.review).map(|opinion| &opinion.turn);
        self.turns.iter().map(|(_, turn)| turn).chain(reviews).map(|turn| turn.usage).sum()
    }

    /// The judgement of the latest snapshot.
    pub fn current(&self) -> Option<&Judgement> {
        self.judgements.last()
    }

    /// The last judgement of each pass before the current one.
    pub fn earlier_passes(&self) -> impl DoubleEndedIterator<Item = &Judgement> {
        self.judgements.windows(2).filter(|pair| pair[0].snapshot.pass != pair[1].snapshot.pass).map(|pair| &pair[0])
    }

    /// Each check's result on the base.
    pub fn baseline(&self) -> Vec<&CheckResult> {
        latest_results(&self.base_trials, Purpose::Baseline)
    }

    /// No snapshot has been checked against the baseline as it is now.
    pub fn is_baseline_in_doubt(&self) -> bool {
        self.current().is_none_or(|judgement| !self.reloads.is_empty() && judgement.trials.is_empty())
            || (!self.rebases.is_empty() && self.judgements_on_this_base().iter().all(|it| it.trials.is_empty()))
    }

    /// Every trial of the run, oldest first.
    pub fn trials(&self) -> impl DoubleEndedIterator<Item = &Trial> {
        self.base_trials.iter().chain(self.judgements.iter().flat_map(|judgement| &judgement.trials))
    }

    /// The id of the test that `fix` is after, unless its target is a check as a whole.
    pub fn test_of(&self, check: &str, spelling: &str) -> Option<&TestId> {
        let results = self.trials().flat_map(|trial| &trial.results).filter(|result| result.name == check);
        let early = self.early_failure(check).map(|failure| &failure.id);
        results.flat_map(|result| result.outcome.failing()).chain(early).find(|id| id.as_str() == spelling)
    }

    /// The failure in this check that `fix` went after before the baseline had ended.
    pub fn early_failure(&self, check: &str) -> Option<&Failure> {
        self.targets.first().filter(|(_, target)| target.check == check)?.1.early_failure.as_ref()
    }

    /// The results on the latest snapshot that was checked, else the baseline's.
    pub fn latest_results(&self) -> Vec<&CheckResult> {
        let mut checked = self.judgements_on_this_base().iter().rev().map(Judgement::verdicts);
        checked.find(|results| !results.is_empty()).unwrap_or_else(|| self.baseline())
    }

    /// The latest snapshot's commit, else the base.
    pub fn head(&self) -> &ObjectId {
        self.current().map_or(&self.start.base, |judgement| &judgement.snapshot.commit)
    }

    /// Tells this run's landed commit from that of another run with the same name, also after an amend or a rebase.
    pub fn snapshot_trailer(&self) -> String {
        // All of a SHA-1. The whole of a SHA-256 would not fit the line.
        format!("Loop-Snapshot: {:.40}", self.head().as_str())
    }

    pub fn head_tree(&self) -> &ObjectId {
        self.current().map_or(&self.start.base_tree, |judgement| &judgement.snapshot.tree)
    }

    /// The latest snapshot against the base.
    pub fn changes(&self) -> &[Change] {
        self.current().map_or(&[], |judgement| &judgement.snapshot.changes)
    }

    /// `None` while the run is going on, or was cut off without a word.
    pub fn exit(&self) -> Option<Exit> {
        self.end.as_ref().map(|end| end.exit).or(self.gate.as_ref().map(|_| Exit::Gate))
    }

    pub fn is_excused(&self, key: &FindingKey) -> bool {
        let hashed = key.check().filter(|check| self.plan.hides(check)).map(|_| key.clone().with_test_hashed());
        self.excuses.iter().any(|excuse| excuse.key == *key || Some(&excuse.key) == hashed.as_ref())
    }

    /// It waits for other runs, and has none of their work yet.
    pub fn is_unstacked(&self) -> bool {
        self.start.member.as_ref().is_some_and(|member| !member.is_stacked())
    }

    pub fn is_fix(&self) -> bool {
        matches!(self.start.goal, Goal::Fix { .. })
    }

    pub fn is_audit(&self) -> bool {
        matches!(self.start.goal, Goal::Audit { .. })
    }

    /// The spec is the audited commit's own message. That describes finished work, and asks for no result.
    pub fn is_described(&self) -> bool {
        matches!(self.start.goal, Goal::Audit { spec_is_its_message: true, .. })
            && self.plan.criteria.is_empty()
            && self.plan.require.is_empty()
    }
}
