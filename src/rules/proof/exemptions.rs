//! The rules that let honest work through. Each lifts only the finding that its own kind of change causes.

use std::cell::LazyCell;

use super::request::Request;
use super::request::title::Title;
use super::trials::{ProofInput, finished, passes};
use super::{naming, non_source};
use crate::lang::{self, test_side};
use crate::model::check::{Outcome, Status};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::examination::{ChangedPart, Definition, Role, Support, TestSideFile, WrittenTest};
use crate::model::path::RepoPath;
use crate::model::plan::{Pattern, Plan};
use crate::model::state::RunState;
use crate::model::test_id::TestId;
use crate::model::text;
use crate::model::visible::HIDDEN_CHECK;
use crate::rules::globs::Globs;

/// A test that needs no answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Exemption {
    /// The rule, in words for the `Exit:` line.
    pub rule: String,
    pub test: String,
}

impl Exemption {
    pub fn of(input: ProofInput, check: &str, id: &TestId, rule: String) -> Self {
        Self { rule, test: if input.state.plan.hides(check) { HIDDEN_CHECK } else { id.without_case() }.into() }
    }
}

/// `exempt test_a, test_b (removed with to_xml)` for each rule.
pub fn describe(mut exemptions: Vec<Exemption>) -> Vec<String> {
    exemptions.sort();
    exemptions.dedup();
    let line = |alike: &[Exemption]| {
        text::one_line(&format!("exempt {} ({})", text::listed(alike.iter().map(|it| &it.test), 10), alike[0].rule))
    };
    exemptions.chunk_by(|left, right| left.rule == right.rule).map(line).collect()
}

/// The rule by which the test `id` may be gone, or have fewer than its `cases`.
pub fn of_loss(input: ProofInput, check: &str, id: &TestId, cases: usize) -> Option<String> {
    let base = input.at_base(check)?;
    let passed = passes(base, id) && base.failing().all(|other| other.without_case() != id.without_case());
    let changed = naming::written_at_base(input.examination, id).filter(|it| it.is_removed() || it.is_edited());
    changed.map(|test| of_lost_test(input, test, passed, cases)).collect::<Option<Vec<_>>>()?.pop()
}

/// The old form of a test that lives on in others still has to pass, like any old test.
pub fn of_lost_test(input: ProofInput, test: &WrittenTest, passed: bool, cases: usize) -> Option<String> {
    if let Some(name) = &test.removed_with {
        return passed.then(|| format!("removed with {name}, as the spec asks"));
    }
    let request = LazyCell::new(|| Request::of(&input.state.plan));
    let is_to_go = |was: &Definition| request.says_to_remove(&was.name);
    if passed && test.is_removed() && test.was.iter().any(is_to_go) {
        return Some("the spec asks to remove it".into());
    }
    let if_run = |heirs: &[Definition], rule: &str| {
        let runs: Vec<usize> = heirs.iter().map(|heir| cases_run(input, heir)).collect();
        (!runs.contains(&0) && runs.iter().sum::<usize>() >= cases.max(1))
            .then(|| format!("{rule} {}", text::listed(heirs.iter().map(|heir| &heir.name), 3)))
    };
    // In a run, the agent was not asked to replace a test, however like it the new one is.
    let may_be_rewritten = passed && input.state.is_described();
    if_run(&test.survives_in, "each assertion survives in")
        .or_else(|| if_run(test.rewritten_as.as_slice(), "rewritten as").filter(|_| may_be_rewritten))
}

/// A test that was put in a table has fewer assertions, and asserts as much.
pub fn lifts(input: ProofInput, doubt: &Doubt) -> bool {
    let is_it = |now: &Definition| doubt.file.as_ref() == Some(&now.file) && text::one_line(&now.name) == doubt.subject;
    let mut tests =
        input.examination.tests.iter().filter(|test| test.is_edited() && test.now.iter().any(is_it)).peekable();
    doubt.kind == DoubtKind::WeakerTest
        && tests.peek().is_some()
        && tests.all(|it| of_lost_test(input, it, true, 1).is_some())
}

fn cases_run(input: ProofInput, test: &Definition) -> usize {
    let of = |outcome: &Outcome| match outcome.lists_every_test {
        true => {
            outcome.tests.iter().filter(|it| it.status != Status::Skipped && naming::could_be(&it.id, test)).count()
        }
        false => usize::from(!outcome.runners.is_empty() && finished(outcome)),
    };
    input.results().iter().map(|result| of(&result.outcome)).max().unwrap_or(0)
}

/// The rule by which the spec lets an old test stop holding. The test is `id`, or else the first of `written`.
pub fn of_change(input: ProofInput, id: Option<&TestId>, written: &[&WrittenTest]) -> Option<&'static str> {
    let forms = || written.iter().flat_map(|test| test.was.iter().chain(&test.now));
    // To require a whole file is not to name any one of its tests.
    let is_it = |name: &str| {
        let is_a_file = lang::is_code(&name.into()) && !name.contains(' ');
        !is_a_file && (id.is_some_and(|id| id.is_named(name)) || forms().any(|form| naming::answers_to(form, name)))
    };
    let request = Request::of(&input.state.plan);
    let mut names = id.map(TestId::name).into_iter().chain(forms().map(|form| form.name.as_str()));
    if input.required().any(is_it) || names.any(|name| request.names_test(name)) {
        return Some("the spec names it");
    }
    let edited: Vec<_> = written.iter().filter(|test| test.is_edited() || test.is_removed()).collect();
    if !edited.is_empty() && edited.iter().all(|test| test.has_stated_values) && of_support(input).is_some() {
        return Some(AS_STATED);
    }
    let is_permitted =
        |test: &&&WrittenTest| test.only_calls_changed && test.now.iter().all(|now| may_change_calls(input, &now.file));
    let support = of_support(input).filter(|_| edited.iter().all(is_permitted))?;
    support.first().copied().or((!edited.is_empty()).then_some(only_calls(input)))
}

const AS_STATED: &str = "the spec asks for the update, and gives the new values";

fn may_change_calls(input: ProofInput, file: &RepoPath) -> bool {
    may_change_any_calls(input.state) || is_allowed_by_name(input, file)
}

/// Whether the tests in any file may follow a function's new signature.
pub fn may_change_any_calls(state: &RunState) -> bool {
    state.is_described() || Request::of(&state.plan).asks_to_update_tests()
}

fn only_calls(input: ProofInput) -> &'static str {
    match may_change_any_calls(input.state) {
        true => "only its calls changed",
        false => "only its calls changed, in a file that the spec allows by name",
    }
}

/// The rules by which fixtures, helpers and snapshots may be as they are now. `None` if one changed without a rule.
pub fn of_support(input: ProofInput) -> Option<Vec<&'static str>> {
    let rule = |file: &TestSideFile| match file.support {
        _ if file.is_new && (file.role == Role::Tests || is_snapshot(&file.path, file.role)) => Some(None),
        Support::Kept => Some(None),
        Support::AsStated => Some(Some(AS_STATED)),
        _ if !file.beyond_tests => Some(None),
        Support::CallsChanged => may_change_calls(input, &file.path).then_some(Some(only_calls(input))),
        _ if !is_allowed_by_name(input, &file.path) => None,
        Support::Changed => is_snapshot(&file.path, file.role).then_some(Some("the spec allows its snapshot by name")),
    };
    let rules: Option<Vec<_>> = input.examination.test_side.iter().map(rule).collect();
    Some(rules?.into_iter().flatten().collect())
}

pub fn is_snapshot(path: &RepoPath, role: Role) -> bool {
    role == Role::Support && !lang::is_code(path)
}

fn is_allowed_by_name(input: ProofInput, file: &RepoPath) -> bool {
    Globs::anchored(&input.state.plan.limits.allow).names(file)
}

/// The rule by which the change needs no test that fails without it.
pub fn of_chore(input: ProofInput) -> Option<String> {
    let (state, changed) = (input.state, &input.examination.changed);
    let (title, requires_none) = (Title::of(&state.plan), input.required().next().is_none());
    let (is_asked_for, rule) = match changed.last().filter(|_| !state.is_fix())? {
        ChangedPart::Code if title.is_a_refactoring() => {
            (requires_none, "no new test, since the spec calls it a refactoring".into())
        }
        ChangedPart::Code => {
            (requires_none, format!("no new test, since {}", input.examination.restructured.as_ref()?))
        }
        ChangedPart::Removals => (requires_none, "no new test, since the source only lost what was to go".into()),
        ChangedPart::Names => {
            let is_a_rename =
                Request::of(&state.plan).speaks_of_renaming() || title.is_a_refactoring() || state.is_audit();
            (requires_none && is_a_rename, "no new test, since only names changed in the source".into())
        }
        last => {
            let is_a_chore = (state.is_audit() && requires_none)
                || allows_no_source(&state.plan)
                || (title.is_a_refactoring() && *last >= ChangedPart::Tests)
                || title.is_a_chore_of(changed);
            let parts = text::listed(changed.iter().map(|part| part.name()), changed.len());
            (is_a_chore, format!("a chore that changes only {parts}"))
        }
    };
    is_asked_for.then_some(rule)
}

/// Whether the spec asks for work that no test could show.
pub fn is_asked_for_a_chore(plan: &Plan) -> bool {
    let title = Title::of(plan);
    allows_no_source(plan) || !title.chore().is_empty() || (plan.require.is_empty() && title.is_a_refactoring())
}

fn allows_no_source(plan: &Plan) -> bool {
    let is_no_source = |pattern: &Pattern| {
        let path = RepoPath::from(pattern.text.trim_end_matches('/'));
        let is_known = |path: &RepoPath| test_side::is_test_side(path) || non_source::part(path).is_some();
        pattern.text != "." && (is_known(&path) || is_known(&path.join("a")))
    };
    !plan.limits.allow.is_empty() && plan.limits.allow.iter().all(is_no_source)
}
