//! Chooses the functions to spoil, the ways to spoil them, and the tests that should notice.

mod called;
mod fresh;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::added_lines::{ProductFile, line_at};
use super::pairing::Pair;
use super::trees::{Content, Edits};
use crate::lang;
use crate::lang::project::Project;
use crate::lang::spoiler::Function;
use crate::lang::syntax::{Capture, Source, SourceTest};
use crate::model::names::Names;
use crate::model::spoiling::{FreshTest, Spoiling, SpoilingPlan, Use, Way};
use crate::rules::proof::naming;
use fresh::TestText;

const MOST_FUNCTIONS: usize = 7;
/// In lower case. Raising an error in one of these fails every test that makes an object, whatever it goes on to look at.
const CONSTRUCTORS: Names = Names("new* default builder with_* of create");

struct Candidate<'a> {
    file: &'a ProductFile,
    function: Function<'a>,
    is_changed: bool,
    is_new: bool,
}

/// The plan, and for each of its spoilings the edits to the snapshot that make its tree.
pub fn plan(
    snapshot: &Project,
    changed: &[ProductFile],
    pairs: &[Pair],
    required: &[String],
) -> (SpoilingPlan, Vec<Edits>) {
    let fresh: Vec<_> = pairs
        .iter()
        .filter(|pair| !pair.is_same())
        .filter_map(|it| Some((it.now.as_ref()?, it.was.is_none())))
        .collect();
    if fresh.is_empty() {
        return Default::default();
    }
    let mut all_tests = BTreeMap::new();
    for file in fresh.iter().map(|(test, _)| &test.definition.file) {
        all_tests.entry(file).or_insert_with(|| snapshot.source(file).tests(file));
    }
    let files = fresh.iter().map(|&(test, _)| (test, &test.definition.file));
    let texts: Vec<_> =
        files.map(|(test, file)| TestText::new(test, snapshot.source(file), &all_tests[file])).collect();

    let mut candidates = functions_of(changed);
    candidates.retain(|it| it.file.is_meant_to_be_tested() || texts.iter().any(|text| text.names(it.function.name)));
    let has_changed_functions = candidates.iter().any(|it| it.is_changed);
    let is_required =
        |at: usize| fresh[at].1 && required.iter().any(|name| naming::answers_to(&fresh[at].0.definition, name));
    let followed: Vec<_> =
        (0..texts.len()).filter(|&at| is_required(at) || fresh[at].1 && !has_changed_functions).collect();
    let unchanged = unchanged_files(snapshot, changed, followed.iter().map(|&at| &texts[at]));
    candidates.extend(functions_of(&unchanged));
    let called: Vec<_> = followed.iter().map(|&at| (at, texts[at].called())).collect();
    let callers = |it: &Candidate| -> Vec<usize> {
        match it.is_changed {
            true => (0..texts.len()).filter(|&at| texts[at].names(it.function.name)).collect(),
            false => called.iter().filter(|(_, names)| names.contains(it.function.name)).map(|(at, _)| *at).collect(),
        }
    };
    let mut candidates: Vec<_> = candidates.into_iter().map(|it| (callers(&it), it)).collect();
    candidates.retain(|(callers, it)| it.is_changed || !callers.is_empty());
    candidates.sort_by_cached_key(|(callers, it)| {
        let is_asserted_on = callers.iter().any(|&at| texts[at].assertions_on(it.function.name).contains(&true));
        Reverse((!callers.is_empty(), it.is_changed, is_asserted_on, callers.len(), it.function.range.len()))
    });

    let gained = names_gained_in_bodies(changed);
    let tests = texts.iter().zip(&fresh).enumerate().map(|(at, (text, &(test, is_added)))| {
        let own = || candidates.iter().filter(move |(callers, _)| callers.contains(&at)).map(|(_, it)| it);
        let source = snapshot.source(&test.definition.file);
        FreshTest {
            definition: test.definition.clone(),
            line: line_at(&source.text, test.range.start),
            is_added,
            asserts: text.asserts(|name| own().any(|it| it.function.name == name)),
            // A language without a spoiler may call a function by its bare name.
            uses_other_code: lang::spoiler_of(&test.definition.file).is_none() || text.uses_other_code(),
            reads_source: text.reads_source(changed),
            calls: Vec::from_iter(BTreeSet::from_iter(own().map(|it| it.function.name.to_owned()))),
            calls_a_new_function: own().any(|it| it.is_new),
            has_only_old_names: gained.as_ref().is_some_and(|names| !names.iter().any(|it| text.names(it))),
            copy_of: is_required(at)
                .then(|| original(test, &source, &all_tests[&test.definition.file], &fresh))
                .flatten(),
        }
    });
    let tests: Vec<_> = tests.collect();
    candidates.truncate(MOST_FUNCTIONS);
    let (spoilings, edits) = spoilings(&candidates, &tests, &texts).into_iter().unzip();
    (SpoilingPlan { tests, spoilings }, edits)
}

/// `None` if anything changed outside the bodies of functions, where a name could be declared or exported.
fn names_gained_in_bodies(files: &[ProductFile]) -> Option<Vec<&str>> {
    fn outline(source: &Source) -> Vec<&str> {
        let bodies: Vec<_> = source.all(Capture::Function).map(|it| it.body.clone()).collect();
        source.outside(&bodies).into_iter().map(|(_, token)| token).collect()
    }
    let mut gained = Vec::new();
    for ProductFile { old, new, .. } in files {
        if !(old.is_readable() && new.is_readable()) || outline(old) != outline(new) {
            return None;
        }
        let known: HashSet<_> = old.code(&old.whole()).into_iter().collect();
        gained.extend(new.code(&new.whole()).into_iter().filter(|it| !known.contains(it)));
    }
    (!files.is_empty()).then_some(gained)
}

/// A function that only moved, or was renamed or reformatted, has not changed.
fn functions_of(files: &[ProductFile]) -> Vec<Candidate<'_>> {
    let form = |source: &Source, function: &Function| {
        Vec::from_iter(source.leaves(&function.body).map(|(_, it)| it)).join(" ")
    };
    let (mut old_names, mut old_bodies) = (HashSet::new(), HashSet::new());
    for file in files.iter().filter(|file| file.old.text != file.new.text) {
        for function in file.code(&file.old).functions {
            old_bodies.insert(form(&file.old, &function));
            old_names.insert(function.name);
        }
    }
    let mut candidates = Vec::new();
    // Text that is not UTF-8 could not be written back as it was.
    for file in files.iter().filter(|file| !file.new.text.contains('\u{fffd}')) {
        let functions = file.code(&file.new).functions;
        let lines = |it: &Function| line_at(it.text, it.range.start)..=line_at(it.text, it.range.end);
        // Each added line belongs to the innermost function around it that has a name, if any has.
        let spans: Vec<_> = functions.iter().map(lines).collect();
        let owner = |line| {
            (0..functions.len())
                .filter(|&at| spans[at].contains(line))
                .max_by_key(|&at| (!functions[at].name.is_empty(), at))
        };
        let owners: HashSet<_> = file.added.iter().filter_map(owner).collect();
        for (at, function) in functions.iter().enumerate() {
            let is_changed = owners.contains(&at) && !old_bodies.contains(&form(&file.new, function));
            let is_new = is_changed && !old_names.contains(function.name);
            candidates.push(Candidate { file, function: function.clone(), is_changed, is_new });
        }
    }
    candidates
}

fn unchanged_files<'a>(
    snapshot: &Project,
    changed: &[ProductFile],
    tests: impl Iterator<Item = &'a TestText<'a>>,
) -> Vec<ProductFile> {
    let mut names = BTreeMap::<_, BTreeSet<_>>::new();
    tests.for_each(|text| names.entry(&text.test.definition.file).or_default().extend(text.called()));
    let mut files: Vec<ProductFile> = Vec::new();
    for path in names.iter().flat_map(|(file, names)| called::files_with(snapshot, file, names)) {
        if !changed.iter().chain(&files).any(|file| file.path == path) {
            let source = snapshot.source(&path);
            files.push(ProductFile { path, old: source.clone(), new: source, added: Vec::new() });
        }
    }
    files
}

/// The test in the same group that `test` is a copy of. Of two new ones, the first is the original.
fn original(
    test: &SourceTest,
    source: &Source,
    others: &[SourceTest],
    fresh: &[(&SourceTest, bool)],
) -> Option<String> {
    let group = |it: &SourceTest| {
        source.all(Capture::Group).filter(|group| group.range.contains(&it.range.start)).last().map(|it| &it.range)
    };
    let is_new = |it: &SourceTest| fresh.iter().any(|(test, is_added)| *is_added && test.definition == it.definition);
    let mut twins =
        others.iter().filter(|it| it.whole == test.whole && it.range != test.range && group(it) == group(test));
    twins.find(|it| it.range.start < test.range.start || !is_new(it)).map(|it| it.definition.name.clone())
}

/// For the functions that tests name and then for the others: each one's main spoiling, and then their further ones.
/// Last comes the one that has all the main spoilings at once.
fn spoilings(
    candidates: &[(Vec<usize>, Candidate)],
    tests: &[FreshTest],
    texts: &[TestText],
) -> Vec<(Spoiling, Edits)> {
    let (mut ranked, mut together) = (Vec::new(), Vec::new());
    for (callers, candidate) in candidates {
        for (rank, (way, used_to, tests)) in ways(candidate, callers, tests, texts).into_iter().enumerate() {
            let can_be_spoiled = (candidate.file.spoiler().insertions)(&candidate.function, way).is_some();
            if can_be_spoiled && !tests.is_empty() {
                together.extend((rank == 0 && way != Way::Raise).then_some((candidate, way)));
                ranked.push(((callers.is_empty(), rank), spoiling(&[(candidate, way)], used_to, tests)));
            }
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    let has_changed_functions = together.iter().any(|(it, _)| it.is_changed);
    together.retain(|(it, _)| it.is_changed == has_changed_functions);
    let all = (together.len() > 1).then(|| spoiling(&together, Use::Catch, (0..tests.len()).collect()));
    ranked.into_iter().map(|(_, spoiling)| spoiling).chain(all).collect()
}

/// The main way first. Each comes with the tests whose failure would mean something.
fn ways(
    candidate: &Candidate,
    callers: &[usize],
    tests: &[FreshTest],
    texts: &[TestText],
) -> Vec<(Way, Use, Vec<usize>)> {
    let Candidate { function, is_changed, .. } = candidate;
    let spoiler = candidate.file.spoiler();
    let concerned: Vec<usize> = if *is_changed { (0..tests.len()).collect() } else { callers.to_vec() };
    let those = |holds: &dyn Fn(usize) -> bool| Vec::from_iter(concerned.iter().copied().filter(|&at| holds(at)));
    let asserts_on_result = |at: usize, wanted| texts[at].assertions_on(function.name).contains(&wanted);
    let mut ways = if (spoiler.returns_nothing)(function) {
        let used_to = if *is_changed { Use::ClearRequiredTests } else { Use::Catch };
        vec![
            (Way::Nothing, Use::Catch, concerned.clone()),
            (Way::Raise, used_to, those(&|at| asserts_on_result(at, true))),
        ]
    } else if (spoiler.insertions)(function, Way::OtherValue).is_some() {
        // A test may be about what the function does, and pay no attention to what it returns.
        let looks_at_effects =
            |at: usize| (callers.contains(&at) || tests[at].calls.is_empty()) && asserts_on_result(at, false);
        vec![(Way::OtherValue, Use::Catch, concerned.clone()), (Way::Nothing, Use::Catch, those(&looks_at_effects))]
    } else {
        let only_sets_up = |at: usize| CONSTRUCTORS.has(function.name.to_lowercase()) && tests[at].calls.len() > 1;
        return vec![(Way::Raise, Use::Catch, those(&|at| tests[at].asserts && !only_sets_up(at)))];
    };
    ways.extend((!is_changed).then(|| (Way::Raise, Use::ConfirmTheCall, those(&|at| tests[at].asserts))));
    ways
}

fn spoiling(spoiled: &[(&Candidate, Way)], used_to: Use, tests: Vec<usize>) -> (Spoiling, Edits) {
    let mut by_file = BTreeMap::<_, (&ProductFile, Vec<_>)>::new();
    for (candidate, way) in spoiled {
        by_file.entry(&candidate.file.path).or_insert((candidate.file, Vec::new())).1.push((&candidate.function, *way));
    }
    let edit = |(file, functions): (&ProductFile, Vec<_>)| {
        (file.path.clone(), Content::Text(file.spoiler().spoil(&file.new.text, &functions)))
    };
    let place = |Candidate { file, function, .. }: &Candidate| {
        file.place(if function.name.is_empty() { "a function" } else { function.name }, function.range.start)
    };
    let functions = spoiled.iter().map(|(candidate, _)| place(candidate)).collect();
    let (is_changed, way) = (spoiled[0].0.is_changed, spoiled[0].1);
    (
        Spoiling { functions, is_changed, way, used_to, tests, tree: Default::default() },
        by_file.into_values().map(edit).collect(),
    )
}
