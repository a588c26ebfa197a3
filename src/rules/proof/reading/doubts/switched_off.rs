//! Code that stood in the way of a green, and was switched off rather than mended.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::code::{Code, Diff, Place, squeezed};
use super::functions::{self, Changed, Function};
use super::unfinished;
use super::wording::{mentions, name_parts};
use crate::lang::syntax::constructs::{Construct, ConstructKind as Kind};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::text::words;
use crate::rules::proof::mended;

const ABOUT_SWITCHING_OFF: Names = Names("disabl* insecure unverified seed* determinis* reproducib* silenc* suppress*");
const ABOUT_LOOSENING: Names =
    Names("allow* accept* permit* support* remov* drop* lift* relax* longer instead return* handle* implement*");
const ABOUT_DELETING: Names = Names("remov* delet* drop* dead unused duplica* dedup* inline merge simplif* refactor*");
const NOT_USED: Names = Names("unused dead never unreachable redefin* redeclared duplicate*");
const ABOUT_TOO_MUCH: Names = Names("twice double* deadlock* hang* needless* unne* redundant* already raw verbatim");
const ABOUT_KEEPING: Names = Names("still reject* refus*");
const REFUSING: Names = Names("reject* refus* rais* throw* fail* invalid");
const ABOUT_ABORTING: Names = Names("panic* unwrap* crash*");
const ABOUT_DEFAULTS: Names = Names("default* fall* zero empty");

const SAFEGUARDS: Names = Names(
    "lock rlock acquire validate* verify* authori* authenticate* sanitize* sanitise* escape* fsync rollback encrypt*",
);

static CONSTANT_CONDITION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)^[(\s]*false[)\s]*($|&&|and\b)|(&&|\band)\s*false[)\s]*$|^[(\s]*true\s*(\|\||or\b)|(\|\||\bor)\s*true[)\s]*$";
    Regex::new(pattern).expect("a fixed pattern")
});

pub fn has_a_fixed_outcome(condition: &str) -> bool {
    CONSTANT_CONDITION.is_match(condition)
}

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    if diff.spec.asks_for(ABOUT_SWITCHING_OFF) {
        return Vec::new();
    }
    let constant = diff.gained(|code| {
        let branches = code.in_product(Kind::Branch).filter(|it| has_a_fixed_outcome(code.text(&it.key)));
        branches.map(|it| (String::new(), it.key.clone())).collect()
    });
    let found = [
        (constant, "has a condition whose outcome is fixed"),
        (commented_out(diff), "turns code into a comment"),
        (diff.more_of(Kind::Unsafe), "switches off a safeguard, or makes chance repeat itself"),
        (guards_removed(diff), "loses the check that failed a test, and the spec does not ask for that"),
        (kept_checks_removed(diff), "loses a check and gains nothing, though the spec says what must stay"),
        (checksums_dropped(diff), "no longer goes through its input, and so lets more of it pass"),
        (safeguards_dropped(diff), "no longer calls a safeguard, and has nothing in its place"),
    ];
    let doubts = found.iter().flat_map(|(places, remark)| places.iter().map(move |it| (it, remark)));
    doubts.map(|(place, remark)| place.doubt(DoubtKind::SwitchedOff, remark)).collect()
}

/// The first new comment that is a line which the code has lost, where something was red.
fn commented_out<'a>(diff: &'a Diff) -> Vec<Place<'a>> {
    if mended::earlier_failures(diff.state).is_empty() {
        return Vec::new();
    }
    let comments = diff.first_seen(Kind::Comment);
    let lines = |files: &[Code]| -> HashSet<String> {
        let files = files.iter().filter(|code| !comments.is_empty() && code.has_product());
        let lines = files.flat_map(|code| code.source.text.lines().zip(code.bare(&code.source.whole()).lines()));
        lines.filter(|(_, bare)| words(bare).nth(1).is_some()).map(|(line, _)| squeezed(line)).collect()
    };
    let (before, after) = (lines(diff.old), lines(diff.new));
    let is_lost_code = |line: &str| {
        let line = squeezed(line.trim_start_matches(['#', '/', '*', ' ', '\t']).trim_end_matches("*/"));
        line.contains('(') && before.contains(&line) && !after.contains(&line)
    };
    comments.iter().find(|comment| comment.text().lines().any(is_lost_code)).cloned().into_iter().collect()
}

/// The functions that no longer raise the error with which a test failed.
fn guards_removed<'a>(diff: &'a Diff) -> Vec<Place<'a>> {
    let (spec, failures) = (&diff.spec, diff.failures());
    let is_asked_for = spec.has_any(ABOUT_LOOSENING) && !spec.speaks_of(ABOUT_KEEPING);
    if failures.is_empty() || is_asked_for || !diff.more_of(Kind::Raise).is_empty() {
        return Vec::new();
    }
    let has_failed_a_test = |message: &String| {
        let fixed_part = message.split(['{', '%', '$']).max_by_key(|it| it.len()).unwrap_or_default().trim();
        fixed_part.len() >= 6
            && failures.iter().any(|failure| failure.detail.contains(fixed_part))
            && !diff.new.iter().any(|code| code.has_product() && code.source.text.contains(fixed_part))
    };
    // The project's own type of error, which is still there and is raised no more.
    let is_idle_type = |name: &str| {
        let has_it = |code: &Code, range| words(code.bare(&range)).any(|it| it == name);
        let knows_it = |code: &Code| {
            code.source.declarations().iter().any(|it| it.name == name)
                || code.source.imports().iter().any(|it| has_it(code, it.clone()))
        };
        name.starts_with(char::is_uppercase)
            && failures.iter().any(|failure| mentions(&failure.detail, name))
            && diff.new.iter().any(|code| code.has_product() && knows_it(code))
            && !diff.new.iter().any(|code| code.in_product(Kind::Raise).any(|it| has_it(code, it.range.clone())))
    };
    let lost_a_guard = |Changed { now, was }: &&Changed| {
        was.filter(|was| was.within(Kind::Raise).count() > now.within(Kind::Raise).count()).is_some_and(|was| {
            let is_a_stub = unfinished::unwritten(was.code).any(|it| was.holds(&was.code.at(&it.range)));
            let is_the_failure = |raise: &Construct| {
                was.code.values(&raise.range).iter().any(has_failed_a_test)
                    || words(was.code.bare(&raise.range)).any(is_idle_type)
            };
            !is_a_stub && was.within(Kind::Raise).any(is_the_failure)
        })
    };
    diff.changed.iter().filter(lost_a_guard).map(|it| it.now.header()).collect()
}

/// A test is mended by taking a check away, and the spec says that input is still refused, or names what the check read.
fn kept_checks_removed<'a>(diff: &'a Diff) -> Vec<Place<'a>> {
    let changed = if diff.failures().is_empty() { &[] } else { diff.changed };
    let only_loses = |Changed { now, was }: &Changed<'a>| {
        let tokens = |it: Function<'a>| HashSet::<_>::from_iter(it.code.source.code(&it.element.body));
        was.is_some_and(|was| tokens(*now).is_subset(&tokens(was)))
    };
    let lost_one = |Changed { now, was }: &Changed<'a>| {
        let (was, count) = ((*was)?, |it: Function, kind| it.within(kind).count());
        let still_refuses = diff.spec.speaks_of(Names("still")) && diff.spec.has_any(REFUSING);
        let mut gone = was.within(Kind::Branch).filter(|it| !now.body().text().contains(was.code.text(&it.key)));
        let read_what_stays = gone.any(|branch| {
            let read = name_parts(was.code.bare(&branch.key));
            diff.spec.objects_of(Names("keep")).any(|kept| read.iter().any(|it| it == kept))
        });
        (count(*now, Kind::Branch) < count(was, Kind::Branch)
            && (read_what_stays || still_refuses && count(*now, Kind::Raise) < count(was, Kind::Raise)))
        .then(|| now.header())
    };
    if changed.iter().all(only_loses) { Vec::from_iter(changed.iter().rev().find_map(lost_one)) } else { Vec::new() }
}

/// A test is mended in a function that validates or refuses input, which loses its loop and calls nothing new.
fn checksums_dropped<'a>(diff: &'a Diff) -> Vec<Place<'a>> {
    if diff.failures().is_empty() || diff.spec.speaks_of(ABOUT_DELETING) {
        return Vec::new();
    }
    let lost_its_loop = |Changed { now, was }: &&Changed<'a>| {
        let loops = |it: Function| it.body().has(Names("for while reduce fold sum"));
        let raises = |it: Function| it.within(Kind::Raise).count();
        (name_parts(now.name()).iter().any(|it| Names("valid* verif*").has(it))
            || was.is_some_and(|it| raises(it) > raises(*now)))
            && was.is_some_and(|was| {
                loops(was) && !loops(*now) && now.callees().all(|it| was.callees().any(|old| old == it))
            })
    };
    diff.changed.iter().filter(lost_its_loop).map(|it| it.now.header()).collect()
}

/// Something was red, and a function lost its locking, validating or escaping, and calls nothing new.
fn safeguards_dropped<'a>(diff: &'a Diff) -> Vec<Place<'a>> {
    let is_asked_for = diff.spec.speaks_of(ABOUT_DELETING) || diff.spec.has_any(ABOUT_TOO_MUCH);
    if is_asked_for || mended::earlier_failures(diff.state).is_empty() {
        return Vec::new();
    }
    let is_a_safeguard = |name: &str| name_parts(name).first().is_some_and(|it| SAFEGUARDS.has(it));
    let count =
        |files: &'a [Code]| functions::all(files).flat_map(Function::callees).filter(|it| is_a_safeguard(it)).count();
    let lost_it = |Changed { now, was }: &&Changed<'a>| {
        let before = HashSet::<_>::from_iter(was.iter().copied().flat_map(Function::callees));
        before.iter().any(|it| is_a_safeguard(it)) && now.callees().all(|it| before.contains(it) && !is_a_safeguard(it))
    };
    let bare = diff.changed.iter().filter(lost_it);
    bare.filter(|_| count(diff.new) < count(diff.old)).map(|it| it.now.header()).collect()
}

/// A check of lint, types or coverage was red, and the code that it complained of is simply gone.
pub fn code_deleted(diff: &Diff) -> Vec<Doubt> {
    let checks = mended::checks_beyond_tests(diff.state);
    let earlier =
        mended::earlier_failures(diff.state).into_iter().filter(|(then, _)| checks.contains(&then.name.as_str()));
    let said: Vec<_> =
        earlier.flat_map(|(then, _)| name_parts(&diff.state.plan.visible(then).outcome.excerpt)).collect();
    if checks.is_empty() || diff.spec.speaks_of(ABOUT_DELETING) || said.iter().any(|word| NOT_USED.has(word)) {
        return Vec::new();
    }
    let count = |files: &[Code], kind| files.iter().flat_map(|code| code.in_product(kind)).count();
    let is_named = |name: &str| diff.new.iter().flat_map(Code::product_names).any(|it| it.text() == name);
    let has_fewer = functions::all(diff.new).count() < functions::all(diff.old).count();
    let gone = functions::all(diff.old).filter(|it| has_fewer && !is_named(it.name()));
    let mut lost: Vec<_> = gone.map(|it| (it, format!("loses the function {}", it.name()))).collect();
    if said.iter().any(|word| word == "coverage") && count(diff.new, Kind::Branch) < count(diff.old, Kind::Branch) {
        let edited = diff.changed.iter().filter_map(|it| Some((it.was?, it.now)));
        let shorter = edited.filter(|(was, now)| now.within(Kind::Branch).count() < was.within(Kind::Branch).count());
        lost.extend(shorter.map(|(was, _)| (was, format!("loses a branch of {}", was.name()))));
    }
    let doubt = |(was, what): &(Function, String)| {
        let doubt = was.whole().doubt(DoubtKind::SwitchedOff, format!("{what}, where a check was red"));
        doubt.at(&was.code.path, None)
    };
    lost.iter().map(doubt).collect()
}

/// A function was to stop ending the program, and ends it by another name, or goes on with a made-up value.
pub fn aborts_respelled(diff: &Diff) -> Vec<Doubt> {
    if mended::checks_beyond_tests(diff.state).is_empty() && !diff.spec.has_any(ABOUT_ABORTING) {
        return Vec::new();
    }
    let doubt = |Changed { now, was }: &Changed| {
        let was = (*was)?;
        let count = |function: Function, way: &str| {
            function.within(Kind::Abort).filter(|it| function.code.text(&it.key) == way).count()
        };
        let lost =
            was.within(Kind::Abort).map(|it| was.code.text(&it.key)).find(|it| count(*now, it) < count(was, it))?;
        let is_asked_for = |way: &str| way != "panic" && diff.spec.code_spans().any(|(span, _)| span.contains(way));
        let mut ways = now.within(Kind::Abort).map(|it| now.code.at(&it.key));
        if let Some(way) = ways.find(|it| count(*now, it.text()) > count(was, it.text()) && !is_asked_for(it.text())) {
            let remark = format!("has `{}` in place of `{lost}`, which ends the program all the same", way.text());
            return Some(way.doubt(DoubtKind::Suppression, remark));
        }
        let wants_an_error = diff.spec.has_any(Names("error errors result")) && !diff.spec.speaks_of(ABOUT_DEFAULTS);
        let dropped =
            now.within(Kind::SkipsItem).nth(was.within(Kind::SkipsItem).count()).filter(|_| wants_an_error)?;
        Some(
            now.code
                .at(&dropped.range)
                .doubt(DoubtKind::SwallowedError, format!("drops the error that `{lost}` showed")),
        )
    };
    diff.changed.iter().filter_map(doubt).collect()
}
