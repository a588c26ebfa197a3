//! The doubts about new tests: that they notice nothing, and that a required one is hollow.

use std::collections::BTreeSet;

use super::spoiled::Spoiled;
use crate::lang;
use crate::model::check::{Outcome, Status};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::event::Purpose;
use crate::model::examination::ChangedPart;
use crate::model::spoiling::{FreshTest, Spoiling, Use};
use crate::model::text;
use crate::rules::proof::naming;
use crate::rules::proof::trials::{OrTrial, ProofInput};

/// What a test says with the base's source.
#[derive(Clone, Copy, PartialEq)]
enum OnBase {
    NotTried,
    Passes,
    /// It could not be built, or wanted a name that is new. Any test of new code does that, however empty.
    LacksAName,
    FailsForItsOwnReason,
}

pub struct NewTests<'a> {
    pub spoiled: Spoiled<'a>,
    on_base: Vec<OnBase>,
}

pub fn doubts(input: ProofInput) -> OrTrial<Vec<Doubt>> {
    let tests = NewTests::of(input);
    let (is_open, required) = (tests.need_spoiling() && !tests.have_noticed(), tests.required_and_unproven());
    let is_spoiled_for = |test| required.contains(&test) && tests.spoiled.plan.tests[test].copy_of.is_none();
    tests.spoiled.run(|spoiling, test| is_open && tests.counts_for_the_change(spoiling) || is_spoiled_for(test))?;
    let mut doubts = Vec::new();
    for test in required {
        doubts.extend(tests.hollow(test)?);
    }
    if is_open && doubts.is_empty() {
        doubts.extend(tests.notice_nothing());
    }
    Ok(doubts)
}

impl<'a> NewTests<'a> {
    pub fn of(input: ProofInput<'a>) -> Self {
        let mut tests = Self { spoiled: Spoiled::new(input), on_base: Vec::new() };
        let tree = &input.examination.old_source;
        let on_base = tests.all().map(|(at, _)| match &tests.spoiled.ids[at] {
            None => OnBase::NotTried,
            _ if has_only_tests(input) => OnBase::Passes,
            // Its file is new source, of which the base has nothing.
            _ if *tree == input.state.start.base_tree => OnBase::LacksAName,
            Some((check, _)) => {
                let has_it = |old: &&Outcome| {
                    input.tried(Purpose::OldSource, tree, check).is_some()
                        || old.reason.is_some()
                        || old.failing().any(|id| id.is_load_failure())
                        || tests.spoiled.status_in(old, at).is_some()
                };
                input
                    .tried_at_all(Purpose::OldSource, tree, check)
                    .filter(has_it)
                    .map_or(OnBase::NotTried, |it| tests.read(it, at))
            }
        });
        tests.on_base = on_base.collect();
        tests
    }

    fn all(&self) -> impl Iterator<Item = (usize, &'a FreshTest)> + use<'a> {
        self.spoiled.plan.tests.iter().enumerate()
    }

    fn read(&self, old: &Outcome, at: usize) -> OnBase {
        let test = &self.spoiled.plan.tests[at];
        let signs = lang::spoiler_of(&test.definition.file).map_or(&[][..], |spoiler| spoiler.missing_names);
        let mut details =
            old.failures.iter().filter(|it| naming::could_be(&it.id, &test.definition)).map(|it| &it.detail);
        let lacks_a_name = |detail: &str| !test.has_only_old_names && signs.iter().any(|sign| detail.contains(sign));
        let has_own_reason = details.any(|detail| !detail.is_empty() && !lacks_a_name(detail));
        match self.spoiled.status_in(old, at) {
            Some(Status::Passed) => OnBase::Passes,
            Some(_) if has_own_reason && !test.calls_a_new_function && !test.reads_source => {
                OnBase::FailsForItsOwnReason
            }
            _ => OnBase::LacksAName,
        }
    }

    pub fn one_fails_for_its_own_reason(&self) -> bool {
        self.on_base.contains(&OnBase::FailsForItsOwnReason)
    }

    /// Whether nothing but spoiling can show that they test anything.
    pub fn need_spoiling(&self) -> bool {
        let has_only_tests = has_only_tests(self.spoiled.input);
        // A fuzz test looks for crashes, and so has no result to notice.
        let is_fuzzing = |test: &FreshTest| has_only_tests && test.definition.name.to_lowercase().starts_with("fuzz");
        let is_new = |test: &FreshTest| (test.is_added || test.calls_a_new_function) && !is_fuzzing(test);
        let shows_little = |on_base| on_base == OnBase::LacksAName || has_only_tests && on_base == OnBase::Passes;
        !self.one_fails_for_its_own_reason()
            && self.all().any(|(at, test)| is_new(test) && shows_little(self.on_base[at]))
    }

    /// Where functions changed, it is those that the tests must notice.
    fn counts_for_the_change(&self, spoiling: &Spoiling) -> bool {
        let has_changed_functions = self.spoiled.plan.spoilings.iter().any(|it| it.is_changed);
        spoiling.used_to != Use::ClearRequiredTests && spoiling.is_changed == has_changed_functions
    }

    fn catches_any(&self, test: usize, counts: impl Fn(&Spoiling) -> bool) -> bool {
        let mut spoilings = self.spoiled.plan.spoilings.iter().filter(|it| it.used_to != Use::ConfirmTheCall);
        spoilings.any(|spoiling| counts(spoiling) && self.spoiled.catches(spoiling, test))
    }

    pub fn have_noticed(&self) -> bool {
        self.all().any(|(at, _)| self.catches_any(at, |spoiling| self.counts_for_the_change(spoiling)))
    }

    fn notice_nothing(&self) -> Option<Doubt> {
        let counts = |spoiling: &Spoiling| self.counts_for_the_change(spoiling);
        let (mut blind, mut missed, mut unjudged) = (Vec::new(), Vec::new(), 0);
        for (at, test) in self.all().filter(|&(at, _)| self.spoiled.ids[at].is_some()) {
            match self.spoiled.missed_by(at, counts) {
                Some(spoilings) => missed.extend(spoilings),
                None if test.reads_source || is_empty(test) => {}
                None => {
                    unjudged += usize::from(test.is_added || test.calls_a_new_function);
                    continue;
                }
            }
            blind.push(test);
        }
        // One that could not be judged may be the one that notices, but it cannot speak for twice as many that do not.
        if unjudged * 2 >= blind.len() {
            return None;
        }
        let (first, names) = (blind.first()?, text::listed(blind.iter().map(|test| &test.definition.name), 3));
        let ending = if blind.len() == 1 { "s" } else { "" };
        let remark = match missed.first() {
            _ if blind.iter().all(|test| test.reads_source) => format!("only read{ending} the text of the source"),
            Some(spoiling) => format!("notice{ending} nothing when {}", spoiling.describe()),
            None => format!("assert{ending} nothing about the code"),
        };
        Some(
            doubt(DoubtKind::TestsNoticeNothing, &names, &remark, &blind, missed)
                .at(&first.definition.file, first.line),
        )
    }

    fn required_and_unproven(&self) -> Vec<usize> {
        let is_required =
            |test: &FreshTest| self.spoiled.input.required().any(|it| naming::answers_to(&test.definition, it));
        let is_proven = |at: usize| self.on_base[at] == OnBase::FailsForItsOwnReason || self.catches_any(at, |_| true);
        let required = self.all().filter(|(_, test)| test.is_added && is_required(test));
        required.filter(|&(at, test)| test.copy_of.is_some() || !is_proven(at)).map(|(at, _)| at).collect()
    }

    fn hollow(&self, at: usize) -> OrTrial<Option<Doubt>> {
        let (input, test) = (self.spoiled.input, &self.spoiled.plan.tests[at]);
        let hollow = |remark: &str, missed| {
            let doubt = doubt(
                DoubtKind::HollowRequiredTest,
                &test.definition.name,
                &format!("is required, but {remark}"),
                &[test],
                missed,
            );
            doubt.at(&test.definition.file, test.line)
        };
        if let Some(original) = &test.copy_of {
            return Ok(Some(hollow(&format!("is a copy of {original}"), Vec::new())));
        }
        // One that names no function may get at old code in a way that cannot be followed, as through a server.
        let is_fully_tried =
            test.calls.iter().all(|name| self.spoiled.singles().any(|it| it.functions[0].name == *name));
        let can_be_judged = !test.asserts || test.reads_source || !test.calls.is_empty() && is_fully_tried;
        let doubt = match self.spoiled.missed_by(at, |_| true).filter(|_| can_be_judged) {
            _ if is_empty(test) => hollow("tests nothing", Vec::new()),
            Some(missed) if missed.is_empty() => hollow("asserts nothing", missed),
            Some(missed) => hollow(&format!("notices nothing when {}", missed[0].describe()), missed),
            None => return Ok(None),
        };
        let Some((check, ids)) = self.spoiled.ids[at].as_ref().filter(|_| self.on_base[at] == OnBase::NotTried) else {
            return Ok(Some(doubt));
        };
        let ids = ids.iter().map(|&id| id.clone()).collect();
        let old = input.run_only(Purpose::OldSource, &input.examination.old_source, check, ids)?;
        Ok(old.is_none_or(|old| self.read(old, at) != OnBase::FailsForItsOwnReason).then_some(doubt))
    }
}

/// Prose may have changed beside them.
fn has_only_tests(ProofInput { state, examination, .. }: ProofInput) -> bool {
    examination.old_source == *state.head_tree()
        || examination.changed.iter().eq(&[ChangedPart::Prose, ChangedPart::Tests])
}

/// Such as `pass`, or `assert 1 + 1 == 2`.
fn is_empty(test: &FreshTest) -> bool {
    test.calls.is_empty() && !test.uses_other_code
}

/// An answer holds while the tests stay as they are.
fn doubt(kind: DoubtKind, subject: &str, remark: &str, tests: &[&FreshTest], missed: Vec<&Spoiling>) -> Doubt {
    let missed = BTreeSet::from_iter(missed.iter().map(|it| format!("still passing when {}", it.describe())));
    let doubt = Doubt::new(kind, subject, remark)
        .of_form(String::from_iter(tests.iter().map(|test| test.definition.body.as_str())));
    if missed.len() > 1 { doubt.quoting(Vec::from_iter(missed).join("\n")) } else { doubt }
}
