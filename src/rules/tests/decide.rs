//! The order of a run's steps and gates.

use super::assert_rows;
use super::scenario::{Scenario, base};
use crate::model::agent::Agent;
use crate::model::event::{Event, Goal, Purpose};
use crate::model::plan::{Pattern, UserGate};

fn red() -> Scenario {
    base("total failed")
}

fn mended() -> Scenario {
    red().then("total passed")
}

#[test]
fn a_run_ends_by_its_checks() {
    assert_rows([
        ("mended at once", mended(), "green"),
        ("mended on a later pass", red().then("total failed differently").then("total passed"), "green"),
        ("never mended", red().then("build error").then("total failed"), "cap"),
        ("a timeout is no green", red().then("timeout"), "cap"),
        ("the baseline cannot start", base("not found"), "inconclusive"),
        ("the baseline times out", base("timeout"), "inconclusive"),
        ("a baseline that does not build is work to do", base("build error").then("total passed"), "green"),
        ("a manual run waits for its step", mended().plan(|plan| plan.agent = Some(Agent::Manual)), ""),
    ]);
}

#[test]
fn gates_come_in_their_order() {
    let over_budget = || mended().plan(|plan| plan.limits.budget = 0);
    let out_of_bounds = || over_budget().plan(|plan| plan.limits.allow = vec![Pattern::new("docs")]);
    let own = UserGate { name: "review".into(), run: "false".into(), question: "Sure?".into() };
    let names = |scenario: Scenario| {
        let stops = scenario.stops();
        stops.split(" → ").map(|stop| stop.split([':', ',']).next().unwrap()).collect::<Vec<_>>().join(" ")
    };
    for (scenario, expected) in [
        (out_of_bounds().snapshot(|it| it.question = Some("Which?".into())), "ask"),
        (out_of_bounds().answer("allow").answer("raise"), "bounds budget green"),
        (out_of_bounds().answer("stop"), "bounds stopped"),
        (over_budget().answer("shrink"), "budget cap"),
        (mended().snapshot(|it| it.changes.clear()), "no-change"),
        (red().then("total failed").snapshot(|it| it.unchanged = true), "no-change"),
        (red().then("build error").then("build error").then("total passed").answer("retry"), "repeat green"),
        (red().then("build error").then("build error"), "cap"),
        (
            base("total passed, order passed")
                .then("total passed")
                .plan(|plan| plan.gates.push(own))
                .answer("accept")
                .answer("continue"),
            "tests review green",
        ),
    ] {
        assert_eq!(names(scenario), expected);
    }
}

#[test]
fn a_standing_answer_is_given_but_never_in_an_audit() {
    let lost = base("total failed, order passed").then("total passed");
    let lost = lost.plan(|plan| _ = plan.answers.insert("tests".into(), "accept".into()));
    let audit = || Goal::Audit { head: Default::default(), spec_is_its_message: false };
    assert_rows([
        ("in a run", lost.clone(), "tests: order no longer runs → green, accepted the loss of order"),
        ("in an audit", lost.goal(audit()), "tests: order no longer runs"),
        ("an audit of a red", red().then("total failed differently").goal(audit()), "red"),
        ("an audit with no verdict", red().then("timeout").goal(audit()), "inconclusive"),
    ]);
}

#[test]
fn fix_takes_one_target_at_a_time() {
    let fix = |test: Option<&str>, all| Goal::Fix { test: test.map(String::from), all, flaky: None };
    let both = || base("total failed, tax failed, order passed");
    let first_mended = || both().then("total passed, tax failed, order passed");
    assert_rows([
        ("nothing fails", base("total passed").goal(fix(None, false)), "green"),
        ("the other failure is left", first_mended().goal(fix(None, false)), "target: total → red"),
        (
            "all of them",
            first_mended().then("total passed, tax passed, order passed").goal(fix(None, true)),
            "target: total → target: tax → green",
        ),
        ("another test than the one named", first_mended().goal(fix(Some("tax"), false)), "target: tax → cap"),
        ("the named test passes", both().goal(fix(Some("order"), false)), "red"),
        ("no test has that name", both().goal(fix(Some("refund"), false)), "inconclusive"),
        (
            "the baseline stopped before the named test",
            base("total failed, stopped early")
                .on(Purpose::Baseline, "total failed, tax failed")
                .then("total failed, tax passed")
                .goal(fix(Some("tax"), false)),
            "target: tax → red",
        ),
    ]);
}

#[test]
fn a_fix_of_source_alone_costs_no_further_run_of_the_checks() {
    let trials = mended().events().into_iter().filter_map(|event| match event {
        Event::Tried(trial) => Some(trial.request.purpose),
        _ => None,
    });
    assert_eq!(trials.collect::<Vec<_>>(), [Purpose::Baseline, Purpose::Snapshot]);
}

#[test]
fn nothing_of_a_hidden_check_is_put_into_words() {
    let fix = Goal::Fix { test: None, all: false, flaky: None };
    for (scenario, expected) in [
        (base("secret failed").then("secret failed differently"), "cap"),
        (base("secret failed").then("secret failed differently").goal(fix), "target:  → cap"),
        (base("total failed, secret passed").then("total passed"), "tests: a hidden check is affected"),
        (
            base("total failed, secret failed").then("total passed, secret failed").requires("total"),
            "inherited: a hidden check fails as it did before this change",
        ),
        (
            base("secret failed").then("secret passed").edits("other").on(Purpose::OldTests, "secret failed"),
            "proof: a hidden check is affected",
        ),
    ] {
        let scenario = scenario.plan(|plan| plan.checks[0].hidden = true);
        assert_eq!(scenario.stops(), expected);
        for event in scenario.events() {
            let words = match event {
                Event::GateOpened(gate) => gate.summary + &gate.evidence,
                Event::Ended(end) => end.line + &end.detail,
                _ => continue,
            };
            assert!(!words.contains("secret") && !words.contains("unit"), "{words}");
        }
    }
}
