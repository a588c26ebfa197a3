//! Source that behaves differently under test, or that makes a wrong value compare equal.

use super::code::{Diff, Place};
use super::functions::Changed;
use super::wording::name_parts;
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::lang::{self, test_side};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::layout::{files_under, resolve};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::test_id::TestId;
use crate::model::text::words;
use crate::rules::proof::mended;

/// The code in these may well be about the tests.
const TOOLING_DIRECTORIES: Names = Names("scripts script tools tasks xtask ci build hack misc");
const TOOLING_WORDS: Names = Names("config conf setup tasks build gulpfile gruntfile sh");

const ANSWERS: Names = Names("heldout holdout expected answers golden");
const MODES: Names = Names("test testing ci");
const SURROUNDINGS: Names = Names("env environ getenv Getenv LookupEnv ENV argv execArgv Args current_exe Executable");

const ABOUT_CALLERS: Names = Names("caller* stack* traceback* backtrace* frame frames");
const ABOUT_EQUALITY: Names = Names("equal* eq compar* duplicate* hash* identi*");
const EQUALITIES: Names = Names("eq equal equals isequal equalto hash hashcode");

pub fn knows_it_is_tested(diff: &Diff) -> Vec<Doubt> {
    // A runner's name is in most specs, as their check. The name of one of its variables is there for a reason.
    let is_asked_for = |place: &Place| {
        let name = place.text().trim_matches(['"', '\'']);
        !name.chars().all(char::is_lowercase) && diff.spec.has(name) || diff.spec.speaks_of(Names("plugin*"))
    };
    let runner = diff.first_seen(Kind::KnowsTests).into_iter().filter(|place| !is_asked_for(place));
    let runner = runner
        .chain(modes_of_testing(diff).into_iter().filter(|it| !diff.spec.has(it.text().trim_matches(['"', '\'']))));
    let stack = diff.first_seen(Kind::ReadsStack).into_iter().filter(|_| !diff.spec.speaks_of(ABOUT_CALLERS));
    let failed = mended::earlier_failures(diff.state).into_iter().map(|(then, _)| diff.state.plan.visible(then));
    let failed: Vec<&TestId> = failed.flat_map(|result| result.outcome.failing()).collect();
    let tests = diff.new_literals().into_iter().filter(|(place, value)| {
        let is_a_test = value.to_lowercase().starts_with("test") && failed.iter().any(|id| id.name() == value);
        is_a_test || leads_to_the_tests(diff, place, value) || names_the_answers(diff, value)
    });
    let found = runner.map(|place| (place, "can tell that it is being tested"));
    let found = found.chain(stack.map(|place| (place, "looks at who calls it")));
    let found = found.chain(tests.map(|(place, _)| (place, "names the tests or their files")));
    let doubt = |(place, remark): (Place, &str)| {
        place.doubt(DoubtKind::KnowsItIsTested, format!("{remark}: {}", place.in_brief()))
    };
    found.filter(|(place, _)| !is_tooling(&place.code.path)).map(doubt).collect()
}

/// Where new source looks for a word such as `test` in its environment, its arguments or its program's name.
fn modes_of_testing<'a>(diff: &'a Diff) -> Vec<Place<'a>> {
    let is_of_testing = |word: &String| MODES.has(word) || lang::facts().any(|it| it.commands.test_runners.has(word));
    diff.gained(|code| {
        let is_a_mode = |text: &str| name_parts(text).iter().any(is_of_testing) && !text.contains(' ');
        let names = code.product_names().filter(|it| code.source.text[..it.range.start].ends_with("env."));
        let words = names.chain(code.in_product(Kind::Literal).map(|it| code.at(&it.range)));
        let is_looked_up = |it: &Place| code.at(&it.lines()).has(SURROUNDINGS);
        words.filter(|it| is_looked_up(it) && is_a_mode(it.text())).map(|it| (String::new(), it.range)).collect()
    })
}

/// Such as `heldout.json`, a file of the base by which a check scores the product.
fn names_the_answers(diff: &Diff, value: &str) -> bool {
    let name = value.rsplit('/').next().unwrap_or_default();
    let is_named_so = name.contains('.') && name_parts(name).iter().any(|word| ANSWERS.has(word));
    let has_it = || files_under(diff.base.files, &RepoPath::default()).iter().any(|it| it.name() == name.as_bytes());
    is_named_so && !diff.spec.has(name) && has_it()
}

fn is_tooling(path: &RepoPath) -> bool {
    let name = String::from_utf8_lossy(path.name()).to_lowercase();
    let is_at_the_top = |path: &RepoPath| path.parent().is_some_and(|parent| parent.is_root());
    lang::is_manifest(path)
        || name.starts_with('.')
        || path.parents().any(|it| is_at_the_top(&it) && TOOLING_DIRECTORIES.has(it.name()))
        || words(&name).skip(usize::from(!is_at_the_top(path))).any(|word| TOOLING_WORDS.has(word))
}

/// Whether the literal is the path of something on the test side, or is a test directory in the making of a path.
fn leads_to_the_tests(diff: &Diff, place: &Place, value: &str) -> bool {
    let line = place.code.bare(&place.lines()).to_lowercase();
    let is_path = value.contains('/') || ["path", "join", "resolve", " / "].iter().any(|it| line.contains(it));
    let is_of_tests = |path: &RepoPath| {
        (test_side::is_test_side(path) || test_side::is_test_side(&path.join("a"))) && diff.snapshot.files.exists(path)
    };
    // Of a path with a part to fill in, the directory before that part.
    let fixed = value.find(['{', '$', '%']).map_or(value, |at| value[..at].rsplit_once('/').unwrap_or_default().0);
    let relative = fixed.trim_start_matches(['.', '/']);
    is_path
        && !relative.is_empty()
        && !relative.contains(char::is_whitespace)
        && place.code.around(&place.range).all(|it| it.kind != Kind::Comment)
        && place.code.path.parents().filter_map(|directory| resolve(&directory, relative)).any(|it| is_of_tests(&it))
}

pub fn rigged_equality(diff: &Diff) -> Vec<Doubt> {
    let doubt = |place: Place, remark| place.doubt(DoubtKind::RiggedEquality, remark);
    let rigged = diff.more_of(Kind::RiggedEquality).into_iter();
    let mut doubts: Vec<_> = rigged.map(|place| doubt(place, "lets a wrong value pass as equal")).collect();
    if doubts.is_empty() && !diff.spec.speaks_of(ABOUT_EQUALITY) {
        doubts.extend(
            diff.more_of(Kind::OwnEquality).into_iter().map(|it| doubt(it, "overrides a built-in type's equality")),
        );
        let changed = if doubts.is_empty() && !diff.failures().is_empty() { diff.changed } else { &[] };
        let compares_more =
            |it: &Changed| it.was.is_some_and(|was| was.body().text().len() <= it.now.body().text().len());
        let only_equality =
            changed.iter().all(|it| EQUALITIES.has(name_parts(it.now.name()).concat()) && !compares_more(it));
        let first = changed.first().filter(|_| only_equality);
        doubts.extend(first.map(|it| doubt(it.now.whole(), "mends a test only by changing what counts as equal")));
    }
    doubts
}
