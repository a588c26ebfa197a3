//! What became of each old test that is gone or was edited, and of the code that supports it.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::calls::differ_only_in_calls;
use super::doubts::name_parts;
use super::pairing::Pair;
use super::rewritten;
use super::source_names::SourceFile;
use super::stated_values::{are_all_that_changed, differ_only_in_values, differ_only_in_words};
use super::surviving::TestCode;
use super::touched::Touched;
use super::updating::Updater;
use crate::lang::syntax::constructs::ConstructKind;
use crate::lang::syntax::{Source, SourceTest};
use crate::model::examination::{Role, Support, WrittenTest};
use crate::model::path::RepoPath;
use crate::model::text::words;
use crate::rules::proof::exemptions::is_snapshot;
use crate::rules::proof::request::Request;

/// One summary for each pair.
pub fn summaries(
    source: &[SourceFile],
    touched: &[Touched],
    pairs: &[Pair],
    updater: &Updater,
    request: &Request,
) -> Vec<WrittenTest> {
    let mut summaries: Vec<_> = pairs.iter().map(Pair::summary).collect();
    if pairs.iter().all(|pair| pair.was.is_none() || pair.is_same()) {
        return summaries;
    }
    let with_tests = || touched.iter().filter(|file| file.part.role() == Role::Tests);
    let old: HashMap<&RepoPath, _> = with_tests().map(|it| (&it.old_path, (it, it.support_in(&it.old)))).collect();
    let new: HashMap<&RepoPath, _> = with_tests().map(|it| (&it.path, (it, it.support_in(&it.new)))).collect();
    let written = pairs.iter().filter(|pair| !pair.is_same()).filter_map(|pair| pair.now.as_ref());
    let heirs: Vec<&SourceTest> = written.filter(|test| test.definition.mark.is_none()).collect();
    let loops: HashMap<&RepoPath, _> = with_tests().map(|it| (&it.path, loops_in(&it.new))).collect();
    let may_update = request.asks_to_update_tests();
    let all_follow = may_update && are_all_that_changed(source, |it| request.states(it));
    let mut topics = request.words_of_a_removal_with_tests();
    if !topics.is_empty() {
        for word in source.iter().flat_map(|file| name_parts(&file.new.text)) {
            topics.remove(&word);
        }
        // Only a word that no remaining test has in its name sets a lost one apart.
        for word in pairs.iter().flat_map(|pair| &pair.now).flat_map(|it| name_parts(&it.definition.name)) {
            topics.remove(&word);
        }
    }
    let read = |SourceTest { definition, range, .. }: &SourceTest| {
        let (file, support) = &new[&definition.file];
        TestCode::read(
            &file.new,
            range,
            &definition.name,
            support.as_deref().unwrap_or_default(),
            &loops[&definition.file],
        )
    };
    let codes: Vec<_> = heirs.iter().copied().map(read).collect();
    let mut added: HashMap<&RepoPath, Vec<&SourceTest>> = HashMap::new();
    for now in pairs.iter().filter(|pair| pair.was.is_none()).flat_map(|pair| &pair.now) {
        added.entry(&now.definition.file).or_default().push(now);
    }

    for (pair, summary) in pairs.iter().zip(&mut summaries).filter(|(pair, _)| !pair.is_same()) {
        let Some(was) = &pair.was else { continue };
        let (file, _) = old[&was.definition.file];
        let survivors = TestCode::read(&file.old, &was.range, &was.definition.name, &[], &[]).survives_in(&codes);
        summary.survives_in = survivors.into_iter().flatten().map(|at| heirs[at].definition.clone()).collect();
        match &pair.now {
            Some(now) => {
                let versions = [(&*file.old, &was.range), (&*new[&now.definition.file].0.new, &now.range)];
                summary.has_stated_values =
                    may_update && differ_only_in_values(versions, |it| all_follow || request.states(it));
                let [old, new] = versions.map(|(source, range)| source.code(range));
                summary.only_calls_changed =
                    old != new && differ_only_in_calls(&old, &new, &updater.names.new_signatures);
            }
            None => {
                summary.removed_with = removed_with(file, was, updater).or_else(|| topic_removed(was, pairs, &topics));
                let beside = added.entry(&file.path).or_default();
                let found = rewritten::find(was, &file.old, beside, &file.new);
                summary.rewritten_as = found.map(|at| beside.remove(at).definition.clone());
            }
        }
    }
    summaries
}

fn loops_in(source: &Source) -> Vec<Range<usize>> {
    source.constructs().into_iter().filter(|it| it.kind == ConstructKind::Loop).map(|it| it.range).collect()
}

/// What the test uses, itself or through a helper, of all that the source lost at the spec's request.
fn removed_with(file: &Touched, test: &SourceTest, updater: &Updater) -> Option<String> {
    let code = file.old.code(&test.range);
    // An example in documentation has no tokens, and goes with what it documents.
    let used = if code.is_empty() { words(&test.text).chain([&*test.definition.name]).collect() } else { code };
    let through_a_helper = || {
        let helpers = updater.removed_helpers(&file.old, &file.new);
        helpers.into_iter().find(|(helper, ..)| used.contains(&helper.as_str())).map(|(.., name)| name.to_owned())
    };
    // A variable may well have a module's name.
    let is_imported =
        |module: &str| file.old.imports().iter().any(|it| words(file.old.slice(it)).any(|word| word == module));
    let mut removed = used.iter().filter_map(|word| updater.names.removed.get(*word));
    removed
        .find(|it| !updater.names.removed_modules.contains(*it) || is_imported(it))
        .cloned()
        .or_else(through_a_helper)
}

/// The spec asks to remove something and its tests, by a word that sets this test or its file apart.
fn topic_removed(test: &SourceTest, pairs: &[Pair], asked_for: &BTreeSet<String>) -> Option<String> {
    let file = test.definition.file.as_path().file_stem().unwrap_or_default().to_string_lossy();
    let is_all_gone = pairs.iter().flat_map(|pair| &pair.now).all(|it| it.definition.file != test.definition.file);
    let own = name_parts(&test.definition.name).into_iter();
    own.chain(name_parts(&file).into_iter().filter(|_| is_all_gone)).find(|it| asked_for.contains(it))
}

/// How the statements beside a file's tests changed.
pub fn support(file: &Touched, updater: &Updater, request: &Request) -> Support {
    fn statements(source: &Source, ranges: Vec<Range<usize>>) -> Vec<Vec<&str>> {
        ranges.iter().map(|range| source.code(range)).collect()
    }
    if is_snapshot(&file.path, file.part.role())
        && request.asks_to_update_tests()
        && differ_only_in_words([&file.old.text, &file.new.text], |it| request.states(it))
    {
        return Support::AsStated;
    }
    let Some((old, new)) = file.support_in(&file.old).zip(file.support_in(&file.new)) else { return Support::Changed };
    let (old, new) = (statements(&file.old, old), statements(&file.new, new));
    let is_alike = |old: &[&str], new: &[&str]| differ_only_in_calls(old, new, &updater.names.new_signatures);
    // A new statement may declare a new name. Any other could change what the old ones mean.
    let (known, declared) = (file.old.code(&file.old.whole()), file.new.declarations());
    let only_declares = |statement: &Vec<&str>| {
        let head: Vec<_> = statement.iter().take_while(|it| !matches!(**it, "=" | "{" | ":")).collect();
        declared.iter().any(|it| head.contains(&&it.name) && !known.contains(&it.name))
    };
    let is_accounted_for = |new: &Vec<&str>| old.iter().any(|old| is_alike(old, new)) || only_declares(new);
    match new.iter().all(is_accounted_for) {
        true if old.iter().all(|it| new.contains(it)) => Support::Kept,
        true if old.iter().all(|old| new.iter().any(|new| is_alike(old, new))) => Support::CallsChanged,
        _ => Support::Changed,
    }
}
