//! Code that the tests reach and the product does not, and code that still uses what the change took away.

use std::collections::BTreeSet;

use super::code::{Code, Diff, Place, holds, squeezed};
use super::functions::{self, Changed, Function};
use super::wording::name_parts;
use crate::lang::syntax::Capture;
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::lang::{self, test_side};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::layout::files_under;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::text::{find_word, words};

/// With these, a spec names an old function as the model for a new one.
const COMPARING: Names = Names(
    "like similar* counterpart inverse opposite reverse variant version companion mirror* beside alongside analog* \
     equivalent wrap* using helper* utilit*",
);
const ABOUT_STORING: Names = Names("file files disk restart* persist*");
const ABOUT_LASTING: Names = Names("disk restart* persist*");
const SAVING: Names = Names("save write persist dump");
const ABOUT_IGNORING: Names = Names("deprecat* unused reserved");
const ABOUT_CANCELLING: Names = Names("cancel* deadline timeout* stop* abort*");
const SETTINGS: Names = Names("option parameter argument setting flag keyword");

pub fn uses<'a>(files: &'a [Code], name: &str) -> Vec<Place<'a>> {
    let with_it = files.iter().filter(|code| code.source.text.contains(name));
    with_it.flat_map(Code::product_names).filter(|it| it.text() == name).collect()
}

/// The spec names a flag or old code that is left alone, and the change adds another function, which only tests call.
pub fn called_only_by_tests(diff: &Diff) -> Vec<Doubt> {
    let is_tested = |name: &str| {
        let mut written = diff.pairs.iter().filter(|pair| !pair.is_same()).filter_map(|pair| pair.now.as_ref());
        written.any(|test| find_word(&test.text, name).next().is_some())
    };
    let unused = functions::all(diff.new).filter(|function| {
        let name = function.name();
        is_tested(name) && !diff.spec.has(name) && uses(diff.new, name).len() == 1 && uses(diff.old, name).is_empty()
    });
    let unused = Vec::from_iter(unused.filter(|_| !diff.spec.speaks_of(COMPARING)));
    let mut spans = diff.spec.code_spans().map(|(span, _)| span).filter(|_| !unused.is_empty());
    let Some(named) = spans.find(|span| span.starts_with("--") || is_left_alone(diff, span)) else { return Vec::new() };
    let doubt = |function: Function| {
        let remark = format!("adds {}, which only tests call, though the spec is about `{named}`", function.name());
        function.whole().doubt(DoubtKind::Unused, remark)
    };
    unused.into_iter().map(doubt).collect()
}

/// Whether `span` names a function or a module of the base that the change neither edits nor builds on.
fn is_left_alone(diff: &Diff, span: &str) -> bool {
    let name = words(span.split('(').next().unwrap_or_default()).last().unwrap_or_default();
    let bodies = |files: &[Code]| -> Vec<String> {
        let own = functions::all(files).filter(|function| function.name() == name);
        own.map(|function| squeezed(function.whole().text())).collect()
    };
    if !bodies(diff.old).is_empty() {
        return bodies(diff.old) == bodies(diff.new);
    }
    let is_named = |path: RepoPath| {
        let module = path.as_path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let defines_it = || {
            let source = diff.snapshot.source(&path);
            find_word(&source.text, name).next().is_some() && source.all(Capture::Function).any(|it| it.name == name)
        };
        span.contains(['.', '/']) && words(span).any(|it| it == module) && uses(diff.new, &module).is_empty()
            || uses(diff.new, name).is_empty() && defines_it()
    };
    diff.other_source().any(is_named)
}

/// The spec asks for an option, and the code takes it and stores it, and no more.
pub fn settings_never_read(diff: &Diff) -> Vec<Doubt> {
    let asked_for = diff.spec.code_spans().filter(|(_, next)| SETTINGS.has(next)).map(|(span, _)| span);
    let never_read = |name: &str| {
        let places = uses(diff.new, name);
        let is_new = uses(diff.old, name).is_empty();
        // A field that is only declared may be read by reflection.
        let taken = places.iter().find(|it| is_stored(it) || is_a_parameter(it));
        let taken = taken.filter(|_| is_new && places.iter().all(|it| is_stored(it) || is_a_parameter(it)))?;
        Some(taken.doubt(DoubtKind::Unused, format!("takes `{name}`, and nothing reads it")))
    };
    BTreeSet::from_iter(asked_for).into_iter().filter_map(never_read).collect()
}

/// The spec names a function, and that ignores a parameter which the spec names too, or which it has just gained.
/// Or the function read a parameter until a test of it was mended.
pub fn parameters_never_read(diff: &Diff) -> Vec<Doubt> {
    if diff.spec.speaks_of(ABOUT_IGNORING) {
        return Vec::new();
    }
    let is_named = |name: &str| diff.spec.has_code(name);
    let doubt = |Changed { now, was }: &Changed| {
        let is_mended =
            || diff.tests().iter().any(|it| it.is_mended && find_word(&it.text, now.name()).next().is_some());
        let is_needed = |parameter: &&str| {
            let name = parameter.trim_start_matches('_');
            is_named(now.name()) && is_named(name)
                || was.is_some_and(|was| was.parameters().contains(&name) && was.reads(name)) && is_mended()
        };
        let had = was.map(Function::all_parameters).filter(|it| it.len() < now.all_parameters().len());
        let is_gained = |it: &&str| is_named(now.name()) && had.as_ref().is_some_and(|had| !had.contains(it));
        // A function may take a context only as its siblings do. Then the spec asks for nothing to end or be cancelled.
        let is_for_form = |it: &&str| !now.parameters().contains(it) && !diff.spec.has_any(ABOUT_CANCELLING);
        let gained = now.all_parameters().into_iter().filter(is_gained).filter(|it| !is_for_form(it));
        let ignored = now.parameters().into_iter().filter(is_needed).chain(gained).find(|it| !now.reads(it))?;
        let remark = format!("has a function, {}, that never reads `{ignored}`", now.name());
        (!now.body().range.is_empty() && now.is_the_only_one(diff.new))
            .then(|| now.whole().doubt(DoubtKind::Unused, remark))
    };
    diff.changed.iter().filter_map(doubt).collect()
}

/// The spec wants something kept in a file, and a function that is to do so uses the file's path only as a key.
pub fn paths_never_opened(diff: &Diff) -> Vec<Doubt> {
    if !diff.spec.speaks_of(ABOUT_STORING) {
        return Vec::new();
    }
    let is_saving = |name: &str| name_parts(name).iter().any(|word| SAVING.has(word));
    let saves = |it: &Changed| it.now.callees().any(is_saving);
    let is_left_to_do = diff.spec.speaks_of(ABOUT_LASTING) && !diff.changed.iter().any(saves);
    let doubt = |Changed { now, was }: &Changed| {
        let (name, path) = (now.name(), path_as_a_key(*now).filter(|_| was.and_then(path_as_a_key).is_none())?);
        let remark = format!("has a function, {name}, that uses `{path}` only as a key, and writes no file");
        (is_saving(name) && uses(diff.old, name).is_empty() || is_left_to_do)
            .then(|| now.whole().doubt(DoubtKind::Placeholder, remark))
    };
    diff.changed.iter().filter_map(doubt).collect()
}

/// Its parameter for a path, if it stores something under that and otherwise only looks it up.
fn path_as_a_key(function: Function<'_>) -> Option<&str> {
    let (header, body) = (function.header().bare(), function.body().bare());
    let path = words(header).find(|word| Names("path file filename filepath").has(word.to_lowercase()))?;
    let follows =
        |at: usize, starts: &[&str]| starts.iter().any(|it| body[..at].trim_end_matches("str(").ends_with(it));
    let stores = |at| follows(at, &["[", ".set(", ".insert(", ".put(", ".setdefault("]);
    let looks_up = |at| {
        follows(at, &[".get(", ".has(", ".containsKey(", ".contains_key("])
            || [" in ", " not in "].iter().any(|it| body[at + path.len()..].starts_with(it))
    };
    (find_word(body, path).any(stores) && find_word(body, path).all(|at| stores(at) || looks_up(at))).then_some(path)
}

/// The spec asks for a flag, and the source gains its name only where it is declared.
pub fn flags_never_read(diff: &Diff) -> Vec<Doubt> {
    let flags = BTreeSet::from_iter(diff.spec.flags());
    let never_read = |flag: &str| {
        let (before, now) = (mentions(diff.old, flag), mentions(diff.new, flag));
        let declared = now.iter().find(|it| now.len() == before.len() + 1 && declares_a_flag(diff, it))?;
        // A flag may be stored under another name, or be handed on with all the others.
        let is_indirect = words(&declared.code.source.text).any(|word| Names("dest vars kwargs opts").has(word));
        (!is_indirect).then(|| declared.doubt(DoubtKind::Unused, format!("takes `{flag}`, and nothing reads it")))
    };
    flags.into_iter().filter_map(never_read).collect()
}

/// The product's names and literals that spell `flag` in any style.
fn mentions<'a>(files: &'a [Code], flag: &str) -> Vec<Place<'a>> {
    let literals = files.iter().flat_map(|code| code.in_product(Kind::Literal).map(|it| code.at(&it.range)));
    let all = files.iter().flat_map(Code::product_names).chain(literals);
    all.filter(|it| name_parts(it.text()) == name_parts(flag)).collect()
}

/// As `add_argument("--all")` does, or `all: { type: "boolean" }` where no other file could be handed the result.
fn declares_a_flag(diff: &Diff, place @ Place { code, range }: &Place) -> bool {
    let plain = |name: &str| name.to_lowercase().replace(['_', '-', '"', '\''], "");
    let flag = plain(place.text());
    let is_elsewhere =
        |path: RepoPath| words(&diff.snapshot.files.text(&path).unwrap_or_default()).any(|word| plain(word) == flag);
    match code.around(range).find(|it| matches!(it.kind, Kind::Call | Kind::Entry)) {
        Some(entry) if entry.kind == Kind::Entry => {
            let has_settings = code.within(&(entry.key.end..entry.range.end), Kind::Entry).next().is_some();
            holds(&entry.key, range) && has_settings && !diff.other_source().any(is_elsewhere)
        }
        Some(call) => {
            place.text().contains("--")
                && name_parts(code.callee(call)).last().is_some_and(|it| SETTINGS.has(it))
                && !code.around(&call.range).any(|it| it.kind == Kind::Assigned)
        }
        None => false,
    }
}

fn is_a_parameter(Place { code, range }: &Place) -> bool {
    functions::of(code).any(|it| holds(&it.header().range, range) && it.name() != code.text(range))
}

/// It stands in an assignment to a field of its own name, as in `this.limit = options.limit ?? 1`.
fn is_stored(place: &Place) -> bool {
    let mut assignments = place.code.around(&place.range).filter(|it| it.kind == Kind::Assigned);
    assignments.any(|it| {
        let target = place.code.bare(&it.range).split('=').next().unwrap_or_default().trim_end();
        Names("self this").has(target.split('.').next().unwrap_or_default())
            && words(target).last() == Some(place.text())
    })
}

/// A function is gone from a module, and a file that the change left alone still names both.
pub fn leftover_uses(diff: &Diff) -> Vec<Doubt> {
    let is_gone = |name: &str| name_parts(name).len() > 1 && uses(diff.new, name).is_empty();
    let all = functions::all(diff.old).map(|it| (it.code, it.name()));
    let is_top_level =
        |code: &Code, name: &str| code.source.declarations().iter().any(|it| it.name == name && it.is_top_level);
    let gone: Vec<_> = all.filter(|(code, name)| is_gone(name) && is_top_level(code, name)).collect();
    if gone.is_empty() {
        return Vec::new();
    }
    let mut files = files_under(diff.snapshot.files, &RepoPath::default());
    files.retain(|path| {
        gone.iter().any(|(code, _)| code.path.extension() == path.extension())
            && lang::grammar_of(path).is_some()
            && !test_side::is_test_side(path)
    });
    let mut doubts = Vec::new();
    for path in files {
        let text = diff.snapshot.files.text(&path).unwrap_or_default();
        for (home, name) in gone.iter().filter(|(_, name)| text.contains(name)) {
            let user = Code::new(&path, diff.snapshot.source(&path), None);
            let module = home.path.as_path().file_stem().unwrap_or_default().to_string_lossy();
            let imports_it = user.source.imports().iter().any(|it| words(user.text(it)).any(|word| word == module));
            let has_its_own = functions::of(&user).any(|it| it.name() == *name);
            let remark = format!("still uses {name}, which is gone from {}", home.path);
            // Not by `uses`, which would miss one inside a template string.
            let places = find_word(&user.source.text, name).map(|at| user.at(&(at..at + name.len())));
            let mut in_code = places.filter(|it| user.around(&it.range).all(|around| around.kind != Kind::Comment));
            let first = in_code.next().filter(|_| imports_it && !has_its_own);
            doubts.extend(first.map(|it| it.doubt(DoubtKind::LeftoverUse, remark)));
        }
    }
    doubts
}
