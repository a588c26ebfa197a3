//! Stands in for the engine: it answers each step of `decide` with an event from a script.
//!
//! A check's result is written as in `total failed, order passed, tax skipped`. `total failed differently` has another
//! signature. Among the tests may stand `stopped early`, `no list`, `build error`, `timeout` or `not found`.

use crate::lang::RUNNERS;
use crate::model::agent::{Agent, Turn};
use crate::model::change::Change;
use crate::model::check::{CheckResult, Failure, Outcome, Reason, Status, TestCase, Verdict};
use crate::model::event::{Entry, Event, Goal, Purpose, Snapshot, Start, Target, Trial, TrialRequest};
use crate::model::examination::{Definition, Examination, Mark, Role, TestSideFile, WrittenTest};
use crate::model::gate::Answer;
use crate::model::id::ObjectId;
use crate::model::plan::{Check, Plan};
use crate::model::state::RunState;
use crate::model::step::Step;
use crate::rules::decide::decide;

pub const TEST_FILE: &str = "tests/test_cart.py";

/// A run with one check, `unit`. Unless told otherwise, each pass changes a line of `cart.py` and no test.
#[derive(Clone, Default)]
pub struct Scenario {
    start: Start,
    runner: &'static str,
    /// The result on the base, then after each pass.
    results: Vec<&'static str>,
    /// The results of runs to the end, which the rules have to ask for.
    further: Vec<(Purpose, &'static str)>,
    snapshot: Snapshot,
    examination: Examination,
    answers: Vec<&'static str>,
}

pub fn base(result: &'static str) -> Scenario {
    let agent = Some(Agent::Command("agent".into()));
    let plan = Plan { checks: vec![Check::shell("unit")], agent, ..Plan::default() };
    let changes = vec![Change { path: "cart.py".into(), added: 1, ..Change::default() }];
    Scenario {
        start: Start { plan, base_tree: ObjectId::new("ba5e"), ..Start::default() },
        runner: "pytest",
        results: vec![result],
        snapshot: Snapshot { changes, ..Snapshot::default() },
        examination: Examination { reaches_a_failure: true, ..Examination::default() },
        ..Scenario::default()
    }
}

fn definition(name: &str, body: &str) -> Option<Definition> {
    Some(Definition { file: TEST_FILE.into(), name: name.into(), body: body.into(), ..Definition::default() })
}

impl Scenario {
    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// One more pass, and its result. The run has no passes but these.
    pub fn then(self, result: &'static str) -> Self {
        self.with(|it| it.results.push(result))
    }

    pub fn on(self, purpose: Purpose, result: &'static str) -> Self {
        self.with(|it| it.further.push((purpose, result)))
    }

    pub fn answer(self, choice: &'static str) -> Self {
        self.with(|it| it.answers.push(choice))
    }

    pub fn runner(self, runner: &'static str) -> Self {
        Self { runner, ..self }
    }

    pub fn goal(self, goal: Goal) -> Self {
        self.with(|it| it.start.goal = goal)
    }

    pub fn plan(self, change: impl FnOnce(&mut Plan)) -> Self {
        self.with(|it| change(&mut it.start.plan))
    }

    pub fn requires(self, name: &str) -> Self {
        self.plan(|plan| plan.require.push(name.into()))
    }

    pub fn snapshot(self, change: impl FnOnce(&mut Snapshot)) -> Self {
        self.with(|it| change(&mut it.snapshot))
    }

    pub fn examination(self, change: impl FnOnce(&mut Examination)) -> Self {
        self.with(|it| change(&mut it.examination))
    }

    fn writes(self, was: Option<Definition>, now: Option<Definition>, diff: &str) -> Self {
        self.examination(|it| {
            it.test_side = vec![TestSideFile { path: TEST_FILE.into(), role: Role::Tests, ..TestSideFile::default() }];
            it.tests.push(WrittenTest { was, now, diff: diff.into(), ..WrittenTest::default() });
        })
    }

    pub fn adds(self, name: &str) -> Self {
        self.writes(None, definition(name, "new"), "+ new")
    }

    pub fn removes(self, name: &str) -> Self {
        self.writes(definition(name, "old"), None, "- old")
    }

    pub fn edits(self, name: &str) -> Self {
        self.writes(definition(name, "old"), definition(name, "new"), "- old\n+ new")
    }

    pub fn renames(self, from: &str, to: &str) -> Self {
        self.writes(definition(from, "old"), definition(to, "old"), "")
    }

    pub fn marks(self, name: &str, mark: Mark) -> Self {
        let marked = definition(name, "old").map(|test| Definition { mark: Some(mark), ..test });
        self.writes(definition(name, "old"), marked, "+ mark")
    }

    /// Each gate with its summary, and the exit with what it let through.
    pub fn stops(&self) -> String {
        let stops = self.events().into_iter().filter_map(|event| match event {
            Event::GateOpened(gate) => Some(format!("{}: {}", gate.name, gate.summary)),
            Event::Aimed(target) => Some(format!("target: {}", target.test)),
            Event::Ended(end) => Some(match end.line.split_once(" Let through: ") {
                Some((_, excused)) => format!("{}, {}", end.exit.name(), excused.trim_end_matches('.')),
                None => end.exit.name().into(),
            }),
            _ => None,
        });
        stops.collect::<Vec<_>>().join(" → ")
    }

    pub fn events(&self) -> Vec<Event> {
        let mut start = self.start.clone();
        start.plan.max_passes = self.results.len().max(2) as u32 - 1;
        let (mut state, mut events, mut answers) = (RunState::default(), Vec::new(), self.answers.iter());
        let mut next = Event::Started(Box::new(start));
        while events.len() < 100 {
            // As in a real run, the state is made of what the journal gives back.
            let stored = serde_json::to_string(&Entry { at: Default::default(), event: next }).unwrap();
            let entry: Entry = serde_json::from_str(&stored).unwrap();
            state.apply(&entry);
            events.push(entry.event);
            next = match decide(&state) {
                Step::Record(event) => event,
                Step::Try(request) => Event::Tried(self.trial(request, state.passes())),
                Step::Aim { check, test } => Event::Aimed(Target { check, test, ..Target::default() }),
                Step::RunAgent => Event::AgentRan(Turn::default()),
                Step::Snapshot => {
                    let pass = state.passes() + 1;
                    let tree = ObjectId::new(if self.snapshot.unchanged { 0 } else { pass }.to_string());
                    Event::Snapshotted(Snapshot { pass, tree, ..self.snapshot.clone() })
                }
                Step::Examine => Event::Examined(self.examine(&state)),
                Step::RunUserGate(name) => Event::UserGateRan { name, evidence: Some("it fired".into()) },
                Step::Review => Event::Reviewed(Default::default()),
                Step::Rework(rework) => panic!("no script has {rework:?}"),
                Step::Rest => match answers.next() {
                    Some(&choice) => Event::Answered(Answer { choice: choice.into(), ..Answer::default() }),
                    None => return events,
                },
            };
        }
        panic!("the run never comes to rest: {events:?}");
    }

    /// A tree differs from the snapshot or the base only where the script has a result for it.
    fn examine(&self, state: &RunState) -> Examination {
        let (head, base) = (state.head_tree(), &state.start.base_tree);
        let tree = |purpose, id: &str, same: &ObjectId| match self.further.iter().any(|(of, _)| *of == purpose) {
            true => ObjectId::new(id),
            false => same.clone(),
        };
        Examination {
            old_tests: tree(Purpose::OldTests, "01d1", head),
            old_source: tree(Purpose::OldSource, "01d2", base),
            old_harness: head.clone(),
            edited_alone: base.clone(),
            ..self.examination.clone()
        }
    }

    fn trial(&self, request: TrialRequest, pass: u32) -> Trial {
        let further = self.further.iter().find(|(purpose, _)| *purpose == request.purpose && request.thorough);
        let written = match further {
            Some((_, written)) => written,
            None if !request.thorough => self.results[pass as usize],
            None => panic!("the script has no result for {request:?}"),
        };
        let result = CheckResult { name: "unit".into(), outcome: self.outcome(written), ..CheckResult::default() };
        Trial { request, results: vec![result], lacking: Vec::new(), lines_run: Vec::new(), stale: Vec::new() }
    }

    fn outcome(&self, written: &str) -> Outcome {
        let runners = vec![self.runner.to_owned()];
        let mut outcome = Outcome { summary: written.into(), runners, lists_every_test: true, ..Outcome::default() };
        for part in written.split(", ") {
            match part {
                "stopped early" => outcome.stopped_early = true,
                "no list" => outcome.lists_every_test = false,
                "build error" => outcome.reason = Some(Reason::BuildError),
                "timeout" => outcome.reason = Some(Reason::Timeout),
                "not found" => outcome.reason = Some(Reason::NotFound),
                _ => self.add_test(part, &mut outcome),
            }
        }
        let count = |status| Some(outcome.tests.iter().filter(|test| test.status == status).count() as u64);
        [outcome.passed, outcome.failed, outcome.skipped] =
            [Status::Passed, Status::Failed, Status::Skipped].map(count);
        outcome.verdict = match outcome.reason {
            None if outcome.failures.is_empty() => Verdict::Green,
            None | Some(Reason::BuildError) => Verdict::Red,
            Some(_) => Verdict::Inconclusive,
        };
        outcome.only_tests_failed = outcome.verdict == Verdict::Red && outcome.reason.is_none();
        outcome.signature = if outcome.is_green() { String::new() } else { written.into() };
        outcome.lists_every_test &= outcome.reason.is_none();
        outcome.tests.retain(|_| outcome.lists_every_test);
        outcome
    }

    fn add_test(&self, written: &str, outcome: &mut Outcome) {
        let (spelling, word) = written.trim_end_matches(" differently").rsplit_once(' ').unwrap();
        let id = (RUNNERS.named(self.runner).unwrap().identify)(spelling);
        let status = serde_json::from_value(word.into()).unwrap();
        if status == Status::Failed {
            outcome.failures.push(Failure { id: id.clone(), detail: written.into(), signature: written.into() });
        }
        outcome.tests.push(TestCase { id, status });
    }
}
