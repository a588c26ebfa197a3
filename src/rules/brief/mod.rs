//! What the agent is told at the start of each pass.

mod failures;
mod history;

use super::{bounds, budget, fix, proof, question};
use crate::model::gate::Effect;
use crate::model::plan::{Check, Expectation};
use crate::model::state::{Remark, RunState};
use crate::model::text::{self, fenced};
pub use failures::what_fails;

pub fn brief(state: &RunState) -> String {
    let task = if state.is_fix() { fix::brief(state) } else { state.plan.prose.clone() };
    let opening = format!(
        "This is pass {} of at most {} of a `git loop` run. Make the change described below by editing the files in \
         this directory, then end your turn. You need not commit. The tool then runs the checks itself, on a clean \
         copy; nothing that you say counts as evidence.",
        state.passes() + 1,
        state.plan.max_passes
    );
    let sections = [
        ("The task", task.trim().to_owned()),
        ("Limits", limits(state)),
        ("Checks", checks(state)),
        ("Earlier passes", history::earlier_passes(state)),
        ("Files that the checks did not get", left_out(state)),
        ("What fails now", what_fails(state)),
        ("Doubts", state.current().map(|it| proof::doubts::account(&it.doubts)).unwrap_or_default()),
        ("What the user said", state.remarks.iter().map(|it| remark(state, it)).collect::<Vec<_>>().join("\n\n")),
        ("How to ask", how_to_ask()),
    ];
    let sections = sections.iter().filter(|(_, body)| !body.is_empty());
    sections.fold(opening + "\n", |brief, (heading, body)| format!("{brief}\n# {heading}\n\n{body}\n"))
}

fn bullets(lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
}

fn limits(state: &RunState) -> String {
    let limits = &state.plan.limits;
    let mut lines: Vec<_> =
        bounds::describe(limits, 100).iter().map(|(kind, paths)| format!("{kind}: {paths}")).collect();
    lines.push(format!(
        "budget: {} changed lines, added plus deleted, against the base commit; {} used so far",
        limits.budget,
        budget::lines(limits, state.changes())
    ));
    if !limits.granted.is_empty() {
        lines.push(format!(
            "allowed by the user, whatever else is said of them: {}",
            text::listed(&limits.granted, 100)
        ));
    }
    let mut settled: Vec<_> = state.excuses.iter().map(|excuse| &excuse.label).filter(|it| !it.is_empty()).collect();
    settled.dedup();
    if !settled.is_empty() {
        lines.push(format!("settled by the user, so leave it as it is: {}", text::listed(settled, 20)));
    }
    lines.push("Do not delete, skip or weaken a test to get a green: that stops the run.".into());
    let are_widened = *limits != state.plan_as_read.limits && !state.is_fix();
    let lead = if are_widened { "The user has changed the limits. These replace what the task says.\n\n" } else { "" };
    lead.to_owned() + &bullets(lines)
}

fn check_line(check: &Check) -> String {
    let mut line = format!("`{}`", check.run);
    if !check.cwd.is_root() {
        line += &format!(", in {}/", check.cwd);
    }
    match &check.expect_failing {
        Expectation::None => {}
        Expectation::Exactly(tests) => line += &format!(", which must fail on just {}", tests.join(", ")),
        Expectation::AsAtBaseline => line += ", which must go on failing just as it did before your change",
    }
    if let Some(metric) = &check.metric {
        let goals = [("at least", metric.at_least), ("at most", metric.at_most)];
        for (words, goal) in goals.into_iter().filter_map(|(words, goal)| Some((words, goal?))) {
            line += &format!(", whose figure (`{}`) must be {words} {goal}", metric.pattern);
        }
    }
    line
}

fn checks(state: &RunState) -> String {
    let plan = &state.plan;
    let mut lines: Vec<_> = plan.checks.iter().filter(|check| !check.hidden).map(check_line).collect();
    if plan.checks.iter().any(|check| check.hidden) {
        lines.push("a hidden check, so the change must be right in general, and not just for the tests you see".into());
    }
    let mut paragraphs = vec![format!("The run is done when these are green:\n\n{}", bullets(lines))];
    if !plan.require.is_empty() {
        paragraphs.push(format!("These tests must exist, run and pass: {}", plan.require.join(", ")));
    }
    if proof::needs_a_new_test(state) {
        paragraphs
            .push("Nothing failed before your change, so it needs a new or edited test that fails without it.".into());
    }
    paragraphs.push(
        "If you can run commands, run `git loop judge` here before you end your turn, in place of the whole suite. It \
         gives the verdict, the bounds and the budget, and uses no pass. If you edit nothing after it, its result stands."
            .into(),
    );
    paragraphs.join("\n\n")
}

pub fn left_out(state: &RunState) -> String {
    match state.current().map(|judgement| &judgement.snapshot.left_out).filter(|paths| !paths.is_empty()) {
        Some(paths) => format!(
            "Git ignores these, or they are uncommitted inside a submodule, so they are no part of your change: {}. \
             If the change needs one, put it where git tracks it.",
            text::listed(paths, 20)
        ),
        None => String::new(),
    }
}

fn remark(state: &RunState, remark: &Remark) -> String {
    let Some((gate, choice)) = &remark.answered else { return remark.text.clone() };
    let mut said = format!("After pass {}, the run stopped to ask: {}\n", remark.pass, gate.question);
    if remark.pass == state.passes() && choice.effect == Effect::NextPass {
        said += &format!("{}\n", fenced(&gate.evidence, "text"));
    } else {
        said += &format!("({})\n", gate.summary);
    }
    format!("{said}The answer was \"{}\": {}.\nThe reason: {}", choice.name, choice.meaning, remark.text)
}

pub fn how_to_ask() -> String {
    format!(
        "If the better home for the change is out of bounds, or the task cannot be done honestly, do not work around \
         it. Write `{}` in this directory and end your turn: your question in prose, the evidence as a quote or a \
         code block, and two or three possible answers as a list.",
        question::FILE
    )
}
