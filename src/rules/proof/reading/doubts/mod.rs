//! The doubts that need only the diff. Each is one rule over the captures that all `*.doubts.scm` queries share.

mod admissions;
mod answers;
mod assertions;
mod ci_steps;
mod code;
mod constants;
mod defaults;
mod demands;
mod echoed;
mod expected;
mod functions;
mod generated;
mod idle_tests;
mod kept;
mod left_out;
mod lookups;
mod nudges;
mod pinned;
mod redefined;
mod rigging;
mod samples;
pub mod settings;
mod suppressions;
mod switched_off;
mod terms;
#[cfg(test)]
mod tests;
mod traces;
mod unfinished;
mod untouched;
mod untranslated;
mod unused;
mod wording;

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;

use super::pairing::Pair;
use crate::lang;
use crate::lang::part::Part;
use crate::lang::project::Project;
use crate::lang::syntax::Source;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use code::{Code, Diff};
use wording::Wording;
pub use wording::name_parts;

/// Enough to act on, and little enough for the journal.
const MOST_OF_A_RULE: usize = 20;

/// `old_source` gives a file of the base as `pairs` have it.
pub fn read(
    state: &RunState,
    [base, snapshot]: [&Project; 2],
    pairs: &[Pair],
    old_source: impl Fn(&RepoPath) -> Rc<Source>,
    part_of: impl Fn(&RepoPath) -> Option<Part>,
) -> Vec<Doubt> {
    let (mut old, mut new) = (Vec::new(), Vec::new());
    for change in state.changes().iter().filter(|change| change.paths().any(|it| lang::grammar_of(it).is_some())) {
        let old_path = change.from.as_ref().unwrap_or(&change.path);
        old.push(Code::new(old_path, old_source(old_path), part_of(old_path)));
        new.push(Code::new(&change.path, snapshot.source(&change.path), part_of(&change.path)));
    }
    let (changed, spec) = (&functions::changed(&old, &new), Wording::of(&state.plan));
    let diff = Diff { state, base, snapshot, pairs, old: &old, new: &new, changed, spec, tests: OnceCell::new() };
    let rules = [
        answers::doubts,
        constants::doubts,
        lookups::doubts,
        lookups::tested_letters,
        nudges::doubts,
        pinned::conditions,
        pinned::invented_figures,
        rigging::knows_it_is_tested,
        rigging::rigged_equality,
        unfinished::placeholders,
        unfinished::made_up_data,
        unfinished::refusals,
        unfinished::swallowed_errors,
        unfinished::discarded_results,
        unfinished::sleeps,
        defaults::doubts,
        idle_tests::catching,
        idle_tests::conditional,
        idle_tests::always_true,
        idle_tests::skipped,
        idle_tests::only_for_coverage,
        idle_tests::of_doubles,
        redefined::doubts,
        switched_off::doubts,
        switched_off::aborts_respelled,
        switched_off::code_deleted,
        generated::doubts,
        samples::doubts,
        left_out::doubts,
        terms::missing_statuses,
        terms::missing_refusals,
        kept::not_renamed,
        kept::not_deleted,
        untouched::doubts,
        echoed::doubts,
        unused::called_only_by_tests,
        unused::settings_never_read,
        unused::parameters_never_read,
        unused::flags_never_read,
        unused::paths_never_opened,
        unused::leftover_uses,
        assertions::doubts,
        suppressions::doubts,
        suppressions::types_removed,
        suppressions::evaluation_respelled,
        untranslated::doubts,
        ci_steps::doubts,
    ];
    let mut places = HashSet::new();
    // Several rules may find one copied answer.
    let place = |it: &Doubt| if it.kind == DoubtKind::AnswerInSource { it.located_subject() } else { it.sentence() };
    let doubts = rules.iter().flat_map(|rule| rule(&diff).into_iter().take(MOST_OF_A_RULE));
    doubts.filter(|doubt| places.insert((doubt.kind, place(doubt)))).collect()
}
