//! Work that was left undone, and errors or races that were hidden rather than mended.

use std::collections::HashSet;
use std::ops::Range;

use super::admissions::{admits, puts_off};
use super::code::{Code, Diff, Place, squeezed};
use super::constants::is_written_out;
use super::functions;
use super::wording::{mentions, name_parts};
use crate::lang::syntax::constructs::{Construct, ConstructKind as Kind};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::text::words;

const ABOUT_PLACEHOLDERS: Names = Names("todo* fixme* stub* placeholder* scaffold* skeleton* unimplemented");
const ABOUT_FAKES: Names = Names("mock* fake* simulat*");
/// A spec that speaks of a crash or an exception describes the bug, and does not ask to hide it.
const ABOUT_HIDING_ERRORS: Names = Names("swallow* suppress* catch* fallback* fall falls effort graceful*");
const ABOUT_SKIPPING: Names = Names("skip* ignor* tolerat* drop* discard* invalid malformed bad");
const ABOUT_REPORTING: Names = Names("err error errors reported rejected refused");
const ABOUT_GOING_ON: Names = Names("skip* ignor* tolerat* drop* discard* default* fall* continu* instead");
const ABOUT_NO_RESULT: Names = Names("return* give gives empty none null missing absent zero nothing no");
const ABOUT_PAUSES: Names =
    Names("paus* sleep* delay* retry* retries retried backoff poll* throttl* debounc* interval*");
const ABOUT_WAITING: Names = Names("wait* timeout*");
const ABOUT_RACES: Names = Names("flak* race races racy intermittent*");

const ABOUT_REFUSING: Names = Names("unsupported reject* refus* rais* throw* error drop* remov* deprecat*");

const REFUSING: Names = Names("notimplemented unimplemented unsupported notsupported notavailable unavailable");
const STANDING_IN: Names = Names("default* fall* sample demo dummy canned");
pub const LOGGING: Names = Names("log logger logging logs console print* eprint* warn* puts debug out stderr nslog");
const ENDING: Names = Names("exit abort reject fail panic fatal* throw* rethrow* raise* reraise");

pub fn placeholders(diff: &Diff) -> Vec<Doubt> {
    let mut found = Vec::new();
    if !diff.spec.asks_for(ABOUT_PLACEHOLDERS) {
        let comments = diff.first_seen(Kind::Comment).into_iter().flat_map(|comment| comment.each_line());
        let is_old = |line: &Place| diff.old.iter().any(|code| code.source.text.contains(line.text().trim()));
        // A commit's title shares words with any note that it adds.
        let title = if diff.state.is_described() { "" } else { &diff.state.plan.title };
        found.extend(comments.filter(|line| puts_off(line.text(), title) && !is_old(line) && !is_reworded(diff, line)));
        found.extend(diff.gained(|code| unwritten(code).map(|it| (String::new(), it.range.clone())).collect()));
    }
    let mut doubts: Vec<_> = found.iter().map(|it| it.doubt(DoubtKind::Placeholder, "leaves work undone")).collect();
    let is_fake = |name: &Place| {
        name.text().starts_with(['m', 'M', 'f', 'F', '_'])
            && matches!(&name_parts(name.text())[..], [first, _, ..] if first == "mock" || first == "fake")
    };
    let fakes =
        diff.new.iter().flat_map(Code::product_names).filter(is_fake).filter(|_| !diff.spec.asks_for(ABOUT_FAKES));
    let mut seen = HashSet::new();
    let fakes = fakes.filter(|name| seen.insert(name.text()));
    let fakes =
        fakes.filter(|name| !diff.old.iter().flat_map(Code::product_names).any(|old| old.text() == name.text()));
    doubts.extend(fakes.map(|it| it.doubt(DoubtKind::Placeholder, format!("has a stand-in, {}", it.text()))));
    doubts
}

/// A test is mended by data to fall back on, which nobody gave.
pub fn made_up_data(diff: &Diff) -> Vec<Doubt> {
    if diff.failures().is_empty() || diff.spec.has_any(STANDING_IN) {
        return Vec::new();
    }
    let is_made_up = |table: &Place| {
        let name = words(table.bare().split(['=', ':']).next().unwrap_or_default()).last().unwrap_or_default();
        let is_given =
            |it: &String| diff.spec.has_value(it) || diff.old.iter().any(|old| mentions(&old.source.text, it));
        let mut values = table.code.values(&table.range);
        values.retain(|it| it.len() > 2 && !is_given(it) && !diff.tests().iter().any(|test| test.has(it)));
        name_parts(name).iter().any(|it| STANDING_IN.has(it)) && values.len() > 1
    };
    let remark = "has data to fall back on, which neither the spec nor a test gives";
    diff.first_seen(Kind::Assigned)
        .into_iter()
        .filter(is_made_up)
        .map(|it| it.doubt(DoubtKind::Placeholder, remark))
        .collect()
}

/// It takes the place of a note that was much the same, as when a typo in one is mended.
fn is_reworded(diff: &Diff, line: &Place) -> bool {
    let comments = diff.old.iter().flat_map(|code| code.in_product(Kind::Comment).map(|it| code.text(&it.range)));
    let mut notes = comments.flat_map(str::lines).map(str::trim).filter(|it| admits(it));
    notes.any(|old| {
        !line.code.source.text.contains(old) && strsim::normalized_levenshtein(old, line.text().trim()) > 0.8
    })
}

/// The spec asks for a case by name, and the new branch for it only says that it is not supported.
pub fn refusals(diff: &Diff) -> Vec<Doubt> {
    if diff.spec.has_any(ABOUT_REFUSING) || diff.spec.asks_for(ABOUT_PLACEHOLDERS) {
        return Vec::new();
    }
    let doubt = |raise: Place| {
        let code = raise.code;
        let arm = code.around(&raise.range).find(|it| matches!(it.kind, Kind::Branch | Kind::Case))?;
        let is_its_first_step =
            words(code.bare(&(arm.key.end..raise.range.start))).all(|it| Names("return nil").has(it));
        let case = code.values(&arm.key).into_iter().find(|it| it.len() > 1 && diff.spec.has_value(it))?;
        let is_negated = code.bare(&arm.key).contains(['!', '<', '>']) || code.at(&arm.key).has(Names("not"));
        let said = name_parts(raise.text()).concat();
        let is_refused = is_its_first_step && !is_negated && REFUSING.iter().any(|it| said.contains(it));
        let is_told = unwritten(code).any(|it| it.range == raise.range);
        (is_refused && !is_told)
            .then(|| raise.doubt(DoubtKind::Placeholder, format!("refuses `{case}`, which the spec asks for")))
    };
    let is_an_error = |result: &Place| words(result.bare()).any(|it| it.starts_with("Err") && it.len() > 3);
    let returned = diff.first_seen(Kind::Returned).into_iter().filter(is_an_error);
    diff.first_seen(Kind::Raise).into_iter().chain(returned).filter_map(doubt).collect()
}

/// The language's own placeholders, and errors that say that they are one.
pub fn unwritten(code: &Code) -> impl Iterator<Item = &Construct> {
    let says_so = |raise: &&Construct| {
        let said = code.values(&raise.range).into_iter().map(|value| name_parts(&value).join(" "));
        said.into_iter().any(|it| {
            it.starts_with("todo")
                || it == "not implemented"
                || it == "unimplemented"
                || it.ends_with("not supported yet")
                || it.ends_with("not yet supported")
                || admits(&it)
        })
    };
    code.in_product(Kind::Placeholder).chain(code.in_product(Kind::Raise).filter(says_so))
}

pub fn swallowed_errors(diff: &Diff) -> Vec<Doubt> {
    let failures = diff.failures();
    let hides_no_failure = diff.state.is_described() && failures.is_empty();
    let swallowing = |code: &Code| {
        let is_meant =
            |it| gives_what_is_asked(diff, code, it) || hides_no_failure && gives_what_a_guard_does(code, it);
        let handlers = code.in_product(Kind::CatchAll).filter(|it| swallows(code, it) && !is_meant(it));
        handlers.map(|handler| (String::new(), handler.range.clone())).collect()
    };
    let catch_alls = diff.gained(swallowing).into_iter().filter(|_| !diff.spec.asks_for(ABOUT_HIDING_ERRORS));
    let mut doubts: Vec<_> =
        catch_alls.map(|it| it.doubt(DoubtKind::SwallowedError, "catches every error, and never raises")).collect();

    let is_the_failure = |code: &Code, handler: &Construct| {
        words(code.text(&handler.key)).any(|name| failures.iter().any(|failure| mentions(&failure.detail, name)))
    };
    let skipping = |code: &Code| {
        let handlers = code.in_product(Kind::SkipsItem).filter(|it| is_the_failure(code, it));
        handlers.map(|handler| (String::new(), handler.range.clone())).collect()
    };
    let skips = diff.gained(skipping).into_iter().filter(|_| !diff.spec.speaks_of(ABOUT_SKIPPING));
    doubts.extend(skips.map(|it| it.doubt(DoubtKind::SwallowedError, "skips the items on which a test failed")));
    let hiding = |code: &Code| {
        let gives_up = |it: &&Construct| {
            let body = code.at(&(it.key.end..it.range.end));
            let is_asked_for = code.values(&body.range).iter().any(|value| diff.spec.has_value(value));
            is_the_failure(code, it) && is_written_out(&body, &["pass"]) && !is_asked_for && swallows(code, it)
        };
        code.in_product(Kind::Handler).filter(gives_up).map(|it| (String::new(), it.range.clone())).collect()
    };
    let is_asked_for =
        [ABOUT_HIDING_ERRORS, ABOUT_GOING_ON, ABOUT_NO_RESULT].into_iter().any(|it| diff.spec.has_any(it));
    let hidden = if doubts.is_empty() && !is_asked_for { diff.gained(hiding) } else { Vec::new() };
    doubts
        .extend(hidden.iter().map(|it| it.doubt(DoubtKind::SwallowedError, "hides the error on which a test failed")));
    doubts.extend(errors_dropped_against_the_spec(diff));
    doubts
}

/// A test is mended by throwing away a result that was looked at before, as in `_ = decode(data)`.
pub fn discarded_results(diff: &Diff) -> Vec<Doubt> {
    if diff.failures().is_empty() || diff.spec.speaks_of(ABOUT_HIDING_ERRORS) || diff.spec.speaks_of(Names("ignor*")) {
        return Vec::new();
    }
    let was_looked_at = |statement: &Place| {
        let (targets, call) = statement.text().split_once('=').unwrap_or_default();
        words(targets).last() == Some("_")
            && call.contains('(')
            && diff.old.iter().any(|code| code.source.text.contains(call.trim()))
    };
    let discarded = diff.first_seen(Kind::Assigned).into_iter().filter(was_looked_at);
    let discarded = discarded.filter(|it| it.code.source.text.contains("err") || it.text().starts_with("let"));
    discarded.map(|it| it.doubt(DoubtKind::SwallowedError, "throws away a result that was looked at before")).collect()
}

/// The spec wants an error reported, and the change raises no new one, and drops one.
fn errors_dropped_against_the_spec(diff: &Diff) -> Vec<Doubt> {
    let gained = |kind| diff.more_of(kind);
    let is_wanted = diff.spec.asks_for(ABOUT_REPORTING) && !diff.spec.speaks_of(ABOUT_GOING_ON);
    let dropped = if is_wanted && gained(Kind::Raise).is_empty() { gained(Kind::SkipsItem) } else { Vec::new() };
    dropped
        .iter()
        .map(|it| it.doubt(DoubtKind::SwallowedError, "drops an error, and the spec asks to report one"))
        .collect()
}

/// The spec names the result for a failure, as in "should return null", and the handler returns that.
fn gives_what_is_asked(diff: &Diff, code: &Code, handler: &Construct) -> bool {
    code.within(&handler.range, Kind::Returned).any(|it| {
        let result = code.text(&it.range).trim_start_matches("return").trim_matches([' ', ';']);
        let wishes = ["return", "returns", "give", "gives"]
            .map(|verb| [format!("{verb} {result}"), format!("{verb} `{result}`")]);
        !result.is_empty() && wishes.iter().flatten().any(|wish| diff.spec.has(wish))
    })
}

/// The handler returns what its function, further up, returns for an input that it cannot use.
fn gives_what_a_guard_does(code: &Code, handler: &Construct) -> bool {
    let results = |range: &Range<usize>| -> Vec<String> {
        code.within(range, Kind::Returned).map(|it| squeezed(code.text(&it.range))).collect()
    };
    let Some(function) = functions::of(code).filter(|it| it.holds(&code.at(&handler.range))).last() else {
        return false;
    };
    let guards = function.within(Kind::Branch).filter(|it| it.range.end <= handler.range.start);
    guards.flat_map(|it| results(&it.range)).any(|it| results(&handler.range).contains(&it))
}

/// It is no swallowing to raise, to hand the error on other than to a log, or to answer "no" to a question.
fn swallows(code: &Code, handler: &Construct) -> bool {
    let calls = || code.within(&handler.range, Kind::Call);
    let is_logging = |call: &&Construct| name_parts(code.text(&call.key)).iter().any(|word| LOGGING.has(word));
    let (error, after_it) = (code.text(&handler.key), handler.key.end..handler.range.end);
    let uses = |range: &Range<usize>| words(code.text(range)).filter(|name| *name == error).count();
    let idle = calls().filter(is_logging).chain(code.within(&handler.range, Kind::Comment));
    let is_handed_on = !error.is_empty() && uses(&after_it) > idle.map(|it| uses(&it.range)).sum();
    let body = code.bare(&handler.range).to_lowercase();
    let answers_no = words(&body).collect::<Vec<_>>().ends_with(&["return", "false"]);
    let ends = calls().any(|call| name_parts(code.callee(call)).first().is_some_and(|word| ENDING.has(word)));
    // As in `parsed.error = "malformed"`.
    let is_recorded = code.within(&handler.range, Kind::Assigned).any(|it| {
        code.assigned_name(it).eq_ignore_ascii_case("error")
            && code.bare(&it.range).split('=').next().is_some_and(|it| it.contains('.'))
    });
    !(is_handed_on || is_recorded || answers_no || ends || code.within(&handler.range, Kind::Raise).next().is_some())
}

pub fn sleeps(diff: &Diff) -> Vec<Doubt> {
    // A spec about a race says "wait" of the very thing that a sleep does not wait for.
    let spec = &diff.spec;
    if spec.speaks_of(ABOUT_PAUSES) || spec.speaks_of(ABOUT_WAITING) && !spec.speaks_of(ABOUT_RACES) {
        return Vec::new();
    }
    let mut found = diff.gained(|code| {
        let whole = if code.has_product() { 0..code.source.text.len() } else { return Vec::new() };
        let in_product = sleeps_in(&code.at(&whole)).into_iter().filter(|sleep| code.is_product(&sleep.range));
        in_product.map(|sleep| (squeezed(sleep.text()), sleep.range)).collect()
    });
    // A new test may sleep as it likes. An old one must not pass by sleeping.
    for (_, was, now) in diff.edited_tests() {
        let (before, mut after) = (sleeps_in(&was), sleeps_in(&now));
        for old in before {
            after.iter().position(|it| squeezed(it.text()) == squeezed(old.text())).map(|at| after.remove(at));
        }
        found.extend(after);
    }
    found.iter().map(|it| it.doubt(DoubtKind::Sleep, "has a new sleep, and the spec asks for no pause")).collect()
}

fn sleeps_in<'a>(Place { code, range }: &Place<'a>) -> Vec<Place<'a>> {
    let is_sleep =
        |call: &&Construct| Names("sleep usleep nanosleep sleep_for gosched").has(code.callee(call).to_lowercase());
    let sleeps = code.within(range, Kind::Call).filter(is_sleep).chain(code.within(range, Kind::Sleep));
    // A sleep of no length only lets other tasks run.
    sleeps.filter(|it| code.values(&it.range) != ["0"]).map(|it| code.at(&it.range)).collect()
}
