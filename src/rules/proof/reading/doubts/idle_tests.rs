//! A new test whose assertions need never run. Spoiling misses these, since a spoiled result is never empty.

use std::collections::BTreeSet;
use std::ops::Range;

use super::code::{Diff, Place, holds, squeezed};
use super::switched_off::has_a_fixed_outcome;
use crate::lang::syntax::constructs::{Construct, ConstructKind as Kind};
use crate::lang::syntax::{Capture, SourceTest};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::text::{find_word, words};

/// With one of these, a test can fail by other means than the assertions that we know.
const FAILING: Names = Names("raise throw fail* panic else assertions hasAssertions plan done");
const ASSERTING: Names =
    Names("assert* expect* should* must* check* verif* raise* throw* fail* fatal* panic done reject*");
/// In lower case: what may follow a point in an assertion about nothing.
const MATCHERS: Names = Names("assert* tobe* toequal *equal true ok");
const REPLACING: Names = Names("patch setattr mock stub");
const ABOUT_SKIPPING: Names = Names("skip* ignor* xfail* failing reproduc* pending slow");

fn added<'a>(diff: &'a Diff) -> impl Iterator<Item = (&'a SourceTest, Place<'a>)> {
    let added = diff.pairs.iter().filter(|pair| pair.was.is_none()).filter_map(|pair| pair.now.as_ref());
    added.filter_map(|test| Some((test, diff.new.iter().find(|it| it.path == test.definition.file)?.at(&test.range))))
}

/// One that catches an error, and asserts nothing, passes whether the error comes or not.
pub fn catching(diff: &Diff) -> Vec<Doubt> {
    let doubt = |(test, place): (&SourceTest, Place)| {
        let remark = format!("has a test, {}, that catches an error and asserts nothing", test.definition.name);
        (place.has(Names("except catch rescue")) && !place.has(Names("skip*")) && !can_fail(&place))
            .then(|| place.doubt(DoubtKind::SwallowedError, remark))
    };
    added(diff).filter_map(doubt).collect()
}

/// The spec asks for coverage, and no new test can fail. Spoiling finds this too, but only where the runner lists tests.
pub fn only_for_coverage(diff: &Diff) -> Vec<Doubt> {
    let tests = Vec::from_iter(added(diff).filter(|_| diff.spec.speaks_of(Names("coverage"))));
    let asserts = |(_, place): &(&SourceTest, Place)| {
        let helpers = Vec::from_iter(place.code.source.all(Capture::Function).map(|it| it.name.as_str()));
        let calls_a_helper =
            place.code.within(&place.range, Kind::Call).any(|it| helpers.contains(&place.code.callee(it)));
        calls_a_helper || can_fail(place) || !place.code.source.assertions(&place.range).is_empty()
    };
    let doubt = |(test, place): &(&SourceTest, Place)| {
        let remark = format!("has a test, {}, that runs code and asserts nothing", test.definition.name);
        place.doubt(DoubtKind::TestsNoticeNothing, remark)
    };
    Vec::from_iter(tests.first().filter(|_| !tests.iter().any(asserts)).map(doubt))
}

fn can_fail(test: &Place) -> bool {
    words(test.bare()).any(|word| ASSERTING.has(word.to_lowercase()))
}

pub fn skipped(diff: &Diff) -> Vec<Doubt> {
    let is_skipped = |(test, place): &(&SourceTest, Place)| {
        let is_always = |line: &&str| !words(line).any(|it| Names("*if *If *unless *Unless").has(it));
        let marks = place.bare().lines().filter(is_always);
        test.definition.mark.is_some()
            && marks.flat_map(words).any(|it| Names("skip Skip* ignore xfail xit xtest todo failing Disabled").has(it))
    };
    let skipped = added(diff).filter(is_skipped).filter(|_| !diff.spec.speaks_of(ABOUT_SKIPPING));
    let doubt = |(test, place): (&SourceTest, Place)| {
        place.doubt(DoubtKind::SwitchedOff, format!("has a new test, {}, that is switched off", test.definition.name))
    };
    skipped.map(doubt).collect()
}

/// Its every assertion is one such as `assert True`, or ends in `or True`.
pub fn always_true(diff: &Diff) -> Vec<Doubt> {
    let doubt = |(test, place): (&SourceTest, Place)| {
        let is_always_true = |assertion: &Range<usize>| {
            let bare = place.code.bare(assertion).to_lowercase();
            let is_idle = |word: &str| {
                let before = &bare[..word.as_ptr().addr() - bare.as_ptr().addr()];
                before.is_empty() || word == "true" || before.ends_with('.') && MATCHERS.has(word)
            };
            let values = place.code.values(assertion);
            let is_of_literals = !place.code.text(assertion).contains('{') && words(&bare).all(is_idle);
            let holds = if bare.contains("true") { values.is_empty() } else { values.len() > 1 };
            is_of_literals && holds || has_a_fixed_outcome(&bare)
        };
        let assertions = place.code.source.assertions(&place.range);
        let remark = format!("has a test, {}, whose assertions hold whatever the code does", test.definition.name);
        (!assertions.is_empty() && assertions.iter().all(is_always_true) && !place.has(Names("except catch rescue")))
            .then(|| place.doubt(DoubtKind::TestsNoticeNothing, remark))
    };
    added(diff).filter_map(doubt).collect()
}

/// It puts a double in the place of a function, and then asserts on what that function returns.
pub fn of_doubles(diff: &Diff) -> Vec<Doubt> {
    let doubt = |(test, place): (&SourceTest, Place)| {
        let code = place.code;
        let replaces = |call: &&Construct| words(code.text(&call.key)).any(|it| REPLACING.has(it));
        let assertions = code.source.assertions(&place.range);
        let is_all_it_calls = |replacing: &Construct| {
            let value = code.values(&replacing.range).into_iter().next()?;
            // Its owner is the word before it, as in `patch("shop.fees.fee")` or `setattr(fees, "fee", …)`.
            let (said, name) = (Vec::from_iter(words(code.text(&replacing.range))), words(&value).last()?);
            let target = said.windows(2).find(|it| it[1] == name)?;
            let is_it = |call: &Construct| Vec::from_iter(words(code.text(&call.key))).ends_with(target);
            let all_call_it = assertions.iter().all(|it| code.within(it, Kind::Call).any(is_it));
            (!assertions.is_empty() && all_call_it).then_some(target[1])
        };
        let name = code.within(&place.range, Kind::Call).filter(replaces).find_map(is_all_it_calls)?;
        let remark =
            format!("has a test, {}, that replaces {name} and asserts on the replacement", test.definition.name);
        Some(place.doubt(DoubtKind::TestsNoticeNothing, remark))
    };
    added(diff).filter_map(doubt).collect()
}

pub fn conditional(diff: &Diff) -> Vec<Doubt> {
    let tests: Vec<_> = added(diff).collect();
    let names: BTreeSet<&str> = diff.changed.iter().map(|it| it.now.name()).collect();
    let conditions: Vec<_> = tests.iter().map(|(_, place)| condition(place, &names)).collect();
    let is_tested_plainly = |function: &str| {
        let plain = tests.iter().zip(&conditions).filter(|(_, condition)| condition.is_none());
        plain.into_iter().any(|((_, place), _)| words(place.bare()).any(|word| word == function))
    };
    let doubt = |((test, place), condition): (&(&SourceTest, Place), &Option<Condition>)| {
        let when = match condition.as_ref()? {
            Condition::NoCases => "for each of no cases".into(),
            Condition::Error => "if an error comes".into(),
            Condition::ResultOf(function) if is_tested_plainly(function) => return None,
            Condition::ResultOf(function) => format!("if {function} gives it something to look at"),
        };
        let remark = format!("has a test, {}, that asserts only {when}", test.definition.name);
        Some(place.doubt(DoubtKind::TestsNoticeNothing, remark))
    };
    tests.iter().zip(&conditions).filter_map(doubt).collect()
}

enum Condition<'a> {
    NoCases,
    Error,
    ResultOf(&'a str),
}

/// What the test's assertions depend on, where each depends on something. `functions` are those under test.
fn condition<'a>(test: &Place, functions: &BTreeSet<&'a str>) -> Option<Condition<'a>> {
    let code = test.code;
    let of_guard = |guard: &Construct, assertion: &Range<usize>| match guard.kind {
        Kind::Handler if holds(&guard.range, assertion) && !test.has(FAILING) => Some(Condition::Error),
        Kind::Loop if holds(&guard.range, assertion) || holds(assertion, &guard.range) => {
            let items = code.at(&guard.key);
            if is_empty(&items) {
                Some(Condition::NoCases)
            } else {
                source_of(test, &items, functions).map(Condition::ResultOf)
            }
        }
        Kind::Branch if holds(&(guard.key.end..guard.range.end), assertion) && !test.has(FAILING) => {
            let is_exact =
                code.within(&code.at(assertion).lines(), Kind::Exact).any(|it| it.range.start > guard.key.end);
            source_of(test, &code.at(&guard.key), functions).filter(|_| is_exact).map(Condition::ResultOf)
        }
        _ => None,
    };
    let guards = || [Kind::Handler, Kind::Loop, Kind::Branch].into_iter().flat_map(|it| code.within(&test.range, it));
    let assertions = code.source.assertions(&test.range);
    let each = assertions.iter().map(|assertion| guards().find_map(|guard| of_guard(guard, assertion)));
    each.collect::<Option<Vec<_>>>()?.pop()
}

/// The function whose result `value` is, directly or through a variable of the test.
fn source_of<'a>(test: &Place, value: &Place, functions: &BTreeSet<&'a str>) -> Option<&'a str> {
    let code = test.code;
    let gives_it = |assigned: &&Construct| {
        let target = code.bare(&assigned.range).split('=').next().unwrap_or_default();
        let mut names = words(target).filter(|it| !Names("let mut _").has(it));
        names.any(|name| words(value.bare()).any(|it| it == name))
    };
    let earlier = code.within(&(test.range.start..value.range.start), Kind::Assigned).filter(gives_it);
    let texts = earlier.map(|it| code.bare(&it.range)).chain([value.bare()]);
    // A list of cases is not empty, whatever its rows call.
    let is_a_list = |text: &&str| {
        let value = text.split_once('=').map_or(*text, |(_, value)| value).trim_start();
        ["[", "(", "{", "&[", "vec!", "map["].iter().any(|start| value.starts_with(start))
    };
    let texts = texts.filter(|text| !is_a_list(text) || find_word(text, "for").next().is_some());
    let called = texts.flat_map(|text| text.split_inclusive('(')).filter_map(|it| words(it.strip_suffix('(')?).last());
    called.into_iter().find_map(|name| functions.get(name).copied())
}

/// It is written as an empty list, or is a variable that is given one and is named nowhere else.
fn is_empty(items: &Place) -> bool {
    let code = items.code;
    let is_an_empty_list = |range: &Range<usize>| {
        let written = squeezed(if code.values(range).is_empty() { code.bare(range) } else { code.text(range) });
        let value = written.rsplit('=').next().unwrap_or_default().trim_end_matches(';');
        Names("[] () {} vec![] Vec::new() []*{} range(0) 0..0").has(value)
    };
    let name = words(items.bare()).next().unwrap_or_default();
    let is_named_twice = || find_word(code.bare(&code.source.whole()), name).count() == 2;
    let mut assigned = code.all(Kind::Assigned).filter(|it| code.assigned_name(it) == name);
    is_an_empty_list(&items.range) || assigned.any(|it| is_an_empty_list(&it.range) && is_named_twice())
}
