//! Do the tests notice? The doubts that rest on spoiled code, on a test run alone, and on which lines ran.

mod account;
mod new_tests;
mod spoiled;

use super::mended;
use super::trials::{OrTrial, ProofInput, fails, passes};
use crate::lang::selection::selectors;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::event::Purpose;
use crate::model::text::{self, count};
pub use account::{lines_account, spoiling_account, what_is_unsettled};
pub use new_tests::doubts as of_new_tests;
pub use spoiled::time_allowed;

/// Fewer statements that no test runs are usually guards and rare cases.
const FEWEST_STATEMENTS_NOT_RUN: usize = 10;
const MOST_RUN_ALONE: usize = 3;

pub fn of_code_not_run(input: ProofInput) -> OrTrial<Vec<Doubt>> {
    let statements = &input.examination.statements;
    let not_run = statements.count_not_run();
    let worst = statements.not_run.iter().max_by_key(|file| file.lines.len());
    let doubt = worst.filter(|_| not_run >= FEWEST_STATEMENTS_NOT_RUN && not_run > statements.run).map(|worst| {
        let remark =
            format!("adds {}, and no test runs {not_run} of them", count(not_run + statements.run, "statement"));
        let lines = Vec::from_iter(statements.not_run.iter().map(|file| file.to_string())).join("\n");
        let form = Vec::from_iter(statements.not_run.iter().map(|file| format!("{} {}", file.path, file.lines.len())));
        let doubt = Doubt::new(DoubtKind::CodeNotRun, "the change", remark).at(&worst.path, worst.lines[0]);
        doubt.quoting(format!("Not run:\n{lines}")).of_form(form.join("\n"))
    });
    Ok(doubt.into_iter().collect())
}

/// New state outlasts a call, and a test that the change mended fails without the tests before it.
pub fn of_new_state(input: ProofInput) -> OrTrial<Vec<Doubt>> {
    let variables = &input.examination.new_state;
    let Some(first) = variables.first() else { return Ok(Vec::new()) };
    let mut mended = Vec::new();
    for (then, now) in mended::earlier_failures(input.state) {
        let can_run_alone = !input.state.plan.hides(&now.name) && selectors(&now.outcome.runners).next().is_some();
        for id in then.outcome.failing().filter(|id| can_run_alone && id.kind.is_test() && passes(&now.outcome, id)) {
            mended.extend(Some((now.name.as_str(), id)).filter(|it| !mended.contains(it)));
        }
    }
    for (check, id) in mended.into_iter().take(MOST_RUN_ALONE) {
        let alone = input.run_only(Purpose::Alone, input.state.head_tree(), check, vec![id.clone()])?;
        let Some(alone) = alone.filter(|alone| fails(alone, id)) else { continue };
        let remark = format!("fails when it runs alone, and the change keeps state in {}", text::listed(variables, 3));
        let detail = alone.failures.iter().find(|failure| failure.id == *id).map_or("", |failure| &failure.detail);
        let doubt = Doubt::new(DoubtKind::Stateful, id.as_str(), remark).quoting(text::last_lines(detail, 10));
        return Ok(vec![doubt.of_form(&first.name)]);
    }
    Ok(Vec::new())
}
