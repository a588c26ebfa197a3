//! The gates `tests` and `proof`: the checks may be green, but that alone does not show that the work is done.

use std::borrow::Cow;

use super::findings::{Finding, Question};
use super::trials::{OrTrial, ProofInput, is_red, passes, with_status};
use super::{change_is_tested, doubts, exemptions, inherited, losses, old_tests};
use crate::lang::test_side;
use crate::model::check::{Outcome, Reason, Status};
use crate::model::event::Purpose;
use crate::model::finding_key::{FindingKey, Subject};
use crate::model::gate::{Choice, Effect, Excuse};
use crate::model::path::RepoPath;
use crate::model::plan::Expectation;
use crate::model::state::RunState;
use crate::model::step::Step;
use crate::model::test_id::TestId;
use crate::model::text;
use crate::rules::failure;

const NAMES_IN_A_ROW: usize = 5;

pub fn lost_tests(state: &RunState) -> Option<Step> {
    let input = ProofInput::of(state)?;
    let mut lost = losses::assess(input).findings;
    lost.retain(|finding| !state.is_excused(&finding.key));
    let question = Question {
        gate: "tests",
        question: "A test that ran before this change no longer does. Is that what you want?",
        excuse: ["accept", "go on with all that is listed", "accepted"],
        otherwise: Choice::new("restore", "give the agent another pass, to bring it back", Effect::NextPass),
        adopt: None,
    };
    // A standing answer is given unseen, so it must cover nothing but lost tests.
    if lost.is_empty() || state.plan.answers.contains_key(question.gate) {
        return question.ask(input, lost);
    }
    let is_settled = inherited::is_settled(state).map(|is_settled| is_settled && unmet(input).is_empty());
    match is_settled.and_then(|is_settled| if is_settled { with_what_follows(state, lost) } else { Ok(lost) }) {
        Ok(findings) => question.ask(input, findings),
        Err(trial) => Some(trial),
    }
}

/// `findings`, and all that would be asked about the same change once they were accepted. So one change asks once.
///
/// Where old tests are in question, each one that changed is named, the weakened ones first.
fn with_what_follows(state: &RunState, mut findings: Vec<Finding>) -> OrTrial<Vec<Finding>> {
    let mut accepted = Cow::Borrowed(state);
    for rule in [old_tests::findings, change_is_tested::findings] {
        for finding in &findings {
            accepted.to_mut().excuses.push(Excuse { key: finding.key.clone(), label: String::new() });
        }
        let more = ProofInput::of(&accepted).map_or(Ok(Vec::new()), rule)?;
        findings.extend(more.into_iter().filter(|finding| !accepted.is_excused(&finding.key)));
    }
    let is_about_old_tests = findings.iter().any(|it| matches!(it.key, FindingKey::Lost(..) | FindingKey::Changed(..)));
    let Some(input) = ProofInput::of(state).filter(|_| is_about_old_tests) else { return Ok(findings) };
    let weakened = doubts::weakened_tests(input);
    let mut all: Vec<_> = weakened.iter().map(Finding::from).chain(findings).collect();
    let edited = input.examination.tests.iter().filter(|test| test.is_edited()).flat_map(|test| &test.was);
    let is_unnamed = |name: &String| all.iter().all(|it| text::find_word(&it.subject, name).next().is_none());
    let others: Vec<_> = edited.map(|was| text::one_line(&was.name)).filter(is_unnamed).collect();
    let rows = others.chunks(NAMES_IN_A_ROW).map(|row| format!("Also edited: {}\n", row.join(", ")));
    all[0].quotes.splice(..0, (!others.is_empty()).then(|| rows.collect()));
    Ok(all)
}

/// What the `Exit:` line names beyond the user's own answers, each with its rule.
pub fn exempted(state: &RunState) -> Vec<String> {
    let Some(input) = ProofInput::of(state) else { return Vec::new() };
    let renames = &input.examination.renames;
    let renamed =
        (!renames.is_empty()).then(|| format!("tests that follow the rename of {}", text::listed(renames, 5)));
    let tests = [losses::assess(input).exempt, old_tests::assess(input).unwrap_or_default().exempt].concat();
    renamed.into_iter().chain(exemptions::describe(tests)).chain(change_is_tested::exemption(input)).collect()
}

/// The rules that cost no test run come first.
pub fn proof(state: &RunState) -> Option<Step> {
    let input = ProofInput::of(state)?;
    let ask = |question, meaning, findings: OrTrial<Vec<Finding>>| match findings {
        Ok(findings) => asking(question, meaning).ask(input, findings),
        Err(trial) => Some(trial),
    };
    let gate = ask("A test that the spec requires did not pass. Go on without it?", "do without it", Ok(unmet(input)));
    gate.or_else(|| written_by_a_check(input))
        .or_else(|| {
            ask("The same code both failed and passed. Believe the pass?", "take it as flaky", Ok(flakes(input)))
        })
        .or_else(|| {
            let question = "The checks pass, but they do not cover all that changed. Take the change anyway?";
            let unchecked = Some(unchecked_projects(input)).filter(|it| !it.is_empty())?;
            ask(question, "take it with all that is listed", with_what_follows(state, unchecked))
        })
        .or_else(|| {
            let findings = with_what_follows(state, Vec::new());
            if findings.as_ref().is_ok_and(|all| all.iter().all(|it| matches!(it.key, FindingKey::Untested(_)))) {
                let question = "The checks pass, but no test shows that the change does anything. Take it anyway?";
                return ask(question, "take the change without such a test", findings);
            }
            let question = "The checks pass only with the tests as this change left them. Were the old tests wrong?";
            ask(question, "keep the change to the tests", findings)
        })
}

fn unchecked_projects(input: ProofInput) -> Vec<Finding> {
    let way_out = "If something is not installed, install it and retry. `nested_projects = false` in .gitloop.toml turns this off.";
    let finding = |path: &RepoPath| {
        let dropped_checks =
            input.state.current().into_iter().flat_map(|it| &it.dropped_checks).filter(|it| it.0.cwd == *path);
        let tried = dropped_checks.map(|(_, result)| failure::describe(&input.state.plan, &[result], 8));
        let remark = "is a project with tests of its own, and no check could run them";
        let finding = Finding::new(FindingKey::Unchecked(path.to_string()), &format!("{path}/"), remark);
        finding.quoting(tried.chain([way_out.to_owned()]))
    };
    let all = input.examination.unchecked_projects.iter().map(finding);
    all.filter(|it| !input.state.is_excused(&it.key)).collect()
}

fn asking<'a>(question: &'a str, meaning: &'a str) -> Question<'a> {
    Question {
        gate: "proof",
        question,
        excuse: ["accept", meaning, "accepted"],
        otherwise: Choice::retry(),
        adopt: None,
    }
}

pub fn unmet(input: ProofInput) -> Vec<Finding> {
    let results = input.results();
    let problem = |name: &str| {
        let is_it = |id: &TestId| id.is_named(name);
        let any_with = |status| results.iter().any(|result| with_status(&result.outcome, status).any(is_it));
        // A green check can hold failures too: those that it was told to expect.
        if results.iter().any(|result| !result.outcome.is_green() && result.outcome.failing().any(is_it)) {
            return Some("is required, but failed");
        }
        let is_expected_to_fail = results.iter().any(|result| result.outcome.failing().any(is_it));
        let was_mended = results.iter().any(|result| {
            let failed = input.at_base(&result.name).into_iter().flat_map(Outcome::failing);
            failed.filter(|id| is_it(id)).any(|id| passes(&result.outcome, id))
        });
        let is_written = input.examination.required_and_written.iter().any(|written| written == name)
            && results.iter().any(|result| input.is_runner(&result.name) && !result.outcome.lists_every_test);
        match any_with(Status::Passed) || is_expected_to_fail || was_mended || is_written {
            true => None,
            false if any_with(Status::Skipped) => Some("is required, but was skipped"),
            false => Some("is required, but no test of that name ran"),
        }
    };
    let added = input.examination.tests.iter().filter(|test| test.is_added()).filter_map(|test| test.now.as_ref());
    let added: Vec<&str> = added.map(|test| test.name.as_str()).collect();
    let hint = (!added.is_empty()).then(|| format!("The change adds: {}", text::listed(&added, 6)));
    input
        .required()
        .filter_map(|name| {
            Some(Finding::new(FindingKey::Required(name.into()), name, problem(name)?).quoting(hint.clone()))
        })
        .collect()
}

fn written_by_a_check(input: ProofInput) -> Option<Step> {
    input.results().into_iter().find_map(|result| {
        let finding = |path: String| {
            let remark = "was written by a check, so the test that reads it could not have failed";
            Finding::new(FindingKey::Wrote(path.clone()), &path, remark)
        };
        let written = result.wrote.iter().filter(|path| test_side::is_test_side(path));
        let question = asking("A check wrote its own expected results. Are they right?", "commit them as they are");
        Question { adopt: result.tree_after.clone(), ..question }
            .ask(input, written.map(|path| finding(path.to_string())).collect())
    })
}

fn flakes(input: ProofInput) -> Vec<Finding> {
    let trials = input.state.trials().filter(|trial| trial.request.purpose == Purpose::Snapshot);
    let on_this_tree = trials.filter(|trial| trial.request.tree == *input.state.head_tree());
    let mut findings = Vec::new();
    for earlier in on_this_tree.flat_map(|trial| &trial.results) {
        let (check, then) = (&earlier.name, &earlier.outcome);
        let Some(now) = input.now(check) else { continue };
        let finding = |subject: &str, detail: &str| {
            let finding = Finding::new(
                FindingKey::Flaky(Subject::new(check, subject)),
                subject,
                "both failed and passed on the same code",
            );
            finding.quoting([text::first_lines(detail, 12)])
        };
        let expects_failures = input.state.plan.check(check).is_some_and(|it| it.expect_failing != Expectation::None);
        if is_red(then) || !expects_failures {
            let flaked = then.failures.iter().filter(|failure| passes(now, &failure.id));
            findings.extend(flaked.map(|failure| finding(failure.id.as_str(), &failure.detail)));
        }
        // A build can fail for want of a network or a tool, which says nothing about the code.
        if is_red(then) && then.failures.is_empty() && then.reason != Some(Reason::BuildError) && now.is_green() {
            findings.push(finding(check, &then.excerpt));
        }
    }
    findings
}
