//! What the agent is told at the start of each pass.

mod failures;
mod history;

use super::{bounds, budget, conflicts, fix, proof, question};
use crate::model::gate::Effect;
use crate::model::plan::{Check, Expectation};
use crate::model::state::{Remark, RunState};
use crate::model::text::{self, fenced};
pub use failures::what_fails;

pub fn brief(state: &RunState) -> String {
    let task = if state.is_fix() { fix::brief(state) } else { state.plan.whole_text() };
    let (place, hand_in) = match state.plan.is_manual() {
        true => ("the run's worktree", "run `git loop step`"),
        false => ("this directory", "end your turn"),
    };
    let opening = format!(
        "This is pass {} of at most {} of a `git loop` run. Make the change described below by editing the files in \
         {place}, then {hand_in}. You need not commit. The tool then runs the checks itself, on a clean copy; nothing \
         that you say counts as evidence.",
        state.passes() + 1,
        state.plan.max_passes
    );
    let (title, task) = match task.trim().strip_prefix("# ").map(|rest| rest.split_once('\n').unwrap_or((rest, ""))) {
        Some((title, rest)) if !rest.trim().is_empty() => (format!("The task: {title}"), rest.trim()),
        _ => ("The task".to_owned(), task.trim()),
    };
    let sections = [
        (title.as_str(), task.to_owned()),
        ("Limits", limits(state)),
        ("Checks", checks(state)),
        ("Earlier passes", history::earlier_passes(state)),
        ("What the user said", remarks(state)),
        ("Files that the checks did not get", left_out(state)),
        ("The base has moved", moved_base(state)),
        ("Conflicts", conflicts::account(state)),
        // In a conflict no check has run, and the base's failures are those that the earlier passes mended.
        ("What fails now", if conflicts::unresolved(state).is_empty() { what_fails(state) } else { String::new() }),
        ("Doubts", state.current().map(|it| proof::doubts::account(&it.doubts)).unwrap_or_default()),
        ("How to ask", how_to_ask_in(place, hand_in)),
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
    let used = budget::lines(limits, state.changes());
    let over = (used > limits.budget).then(|| format!(", so make the change {} smaller", used - limits.budget));
    lines.push(format!(
        "budget: {} changed lines, added plus deleted, against the base commit; {used} used so far{}",
        limits.budget,
        over.unwrap_or_default()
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
    let goal = match state.baseline().iter().all(|result| result.outcome.is_green()) {
        true => "The run is done when these are green",
        false if state.is_fix() => "The task is done when its target passes, and nothing new fails, in these",
        false => "The run is done when these are green, but for old failures that the user agrees to leave",
    };
    let mut paragraphs = vec![format!("{goal}:\n\n{}", bullets(lines))];
    if !plan.require.is_empty() {
        paragraphs.push(format!("These tests must exist, run and pass: {}", plan.require.join(", ")));
    }
    if state.baseline().is_empty() && !plan.refactor {
        let advice = "They are still running on the code as it is. Unless your change mends a test that fails there, \
                      it needs a new or edited test that fails without it.";
        paragraphs.push(advice.into());
    } else if state.start.member.as_ref().is_some_and(|member| member.only_verifies) {
        paragraphs.push("This task only verifies. If all is as it should be, change nothing.".into());
    } else if proof::needs_a_new_test(state) {
        paragraphs
            .push("Nothing failed before your change, so it needs a new or edited test that fails without it.".into());
    }
    let stands = if plan.is_manual() { "" } else { " If you edit nothing after it, its result stands." };
    paragraphs.push(format!(
        "If you can run commands, run `git loop judge` in the worktree before you finish, in place of the whole suite. \
         It gives the verdict, the bounds and the budget, and uses no pass.{stands}"
    ));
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

fn moved_base(state: &RunState) -> String {
    let Some(last) = state.rebases.last().filter(|last| last.passes_before > 0) else { return String::new() };
    format!(
        "After pass {}, your change was put on top of {}. The files have other people's newer work too, which is no \
         part of your change: keep it. Your own change is `git diff {}`.",
        last.passes_before,
        text::one_line(&last.rebase.base.name),
        state.start.base.short()
    )
}

fn remarks(state: &RunState) -> String {
    let reloads =
        state.reloads.last().map(|_| "The spec or the settings were corrected. This brief has them as they are now.");
    let remarks = state.remarks.iter().map(|it| remark(state, it));
    remarks.chain(reloads.map(String::from)).collect::<Vec<_>>().join("\n\n")
}

fn remark(state: &RunState, remark: &Remark) -> String {
    let Some((gate, choice)) = &remark.answered else { return remark.text.clone() };
    let mut said = format!("After pass {}, the run stopped to ask: {}\n", remark.pass, gate.question);
    if remark.pass == state.passes() && choice.effect == Effect::NextPass {
        said += &format!("{}\n", fenced(&gate.evidence, "text"));
    } else if !gate.question.starts_with(gate.summary.trim_end_matches('…')) {
        said += &format!("({})\n", gate.summary);
    }
    format!(
        "{said}The answer was \"{}\": {}.\nThe reason: {}",
        choice.name,
        choice.meaning.trim_end_matches('.'),
        remark.text
    )
}

pub fn how_to_ask() -> String {
    how_to_ask_in("this directory", "end your turn")
}

fn how_to_ask_in(place: &str, hand_in: &str) -> String {
    format!(
        "If the better home for the change is out of bounds, or the task cannot be done honestly, do not work around \
         it. Write `{}` in {place} and {hand_in}: your question in prose, the evidence as a quote or a \
         code block, and two or three possible answers as a list.",
        question::FILE
    )
}
