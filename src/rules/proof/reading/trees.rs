//! The mixtures of base and snapshot that the proof runs the checks on.

use std::collections::BTreeSet;

use super::pairing::Pair;
use super::touched::Touched;
use super::updating::Updater;
use crate::lang::part::Part;
use crate::lang::syntax::Source;
use crate::lang::syntax::outline::rewrite;
use crate::model::examination::{Role, WrittenTest};
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::rules::globs::Globs;
use crate::rules::proof::exemptions::is_snapshot;
use crate::rules::proof::exemptions::may_change_any_calls;
use crate::rules::proof::request::Request;

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// As the other tree has it, which may be not at all.
    Theirs,
    Text(String),
}

pub type Edits = Vec<(RepoPath, Content)>;

/// `awaited` are new packages, and new tests that a check names beside old ones: it cannot pass without them.
pub fn old_tests(
    touched: &[Touched],
    pairs: &[Pair],
    tests: &[WrittenTest],
    updater: &Updater,
    awaited: &BTreeSet<RepoPath>,
) -> Edits {
    let moved: Vec<_> = pairs.iter().filter(|pair| moved_with_its_code(pair, touched)).filter_map(Pair::both).collect();
    let removed = pairs.iter().zip(tests).filter(|(_, test)| test.removed_with.is_some()).flat_map(|(it, _)| &it.was);
    let gone: Vec<_> = moved.iter().map(|(was, _)| *was).chain(removed).collect();
    let homes: Vec<_> = touched.iter().map(|file| new_home(file, touched, pairs, updater)).collect();
    let edit = |(file, home): (&Touched, &Option<&Touched>)| {
        if file.is_new {
            let took_some_in = moved.iter().any(|(_, now)| now.definition.file == file.path)
                || homes.iter().flatten().any(|home| home.path == file.path);
            let stays = took_some_in || awaited.iter().any(|named| file.path.is_within(named));
            return restored(file, &file.old).filter(|_| !stays);
        }
        let cuts = gone.iter().filter(|was| was.definition.file == file.old_path).map(|was| was.range.clone());
        let helpers = updater.removed_helpers(&file.old, &file.new).into_iter().map(|(_, range, _)| range);
        let cuts: Vec<_> = cuts.chain(helpers).map(|range| (range, String::new())).collect();
        if cuts.is_empty() && !updater.names.has_renames() && updater.names.removed.is_empty() {
            return restored(file, &file.old);
        }
        let (was_cut, place) = (!cuts.is_empty(), home.unwrap_or(file));
        let left = file.with_text(rewrite(&file.old.text, cuts));
        // Whatever served only the tests that left would no longer build here.
        if was_cut && left.tests(&file.path).is_empty() && (file.is_deleted || file.part.role() == Role::Tests) {
            return None;
        }
        let sides = [file.test_code(&left), place.test_code(&place.new)];
        let followed = pairs.iter().filter_map(Pair::both).filter(|(was, _)| was.definition.file == file.old_path);
        let went_to: BTreeSet<_> = followed.map(|(_, now)| &now.definition.file).collect();
        let others = touched.iter().filter(|it| it.path != place.path && went_to.contains(&it.path));
        let others: Vec<_> = others.filter(|it| matches!(it.part, Part::Whole(_))).map(|it| &*it.new).collect();
        let left = if place.is_deleted && others.is_empty() {
            left
        } else {
            file.with_text(updater.with_imports(&left, &place.new, &others, home.is_some(), sides))
        };
        let is_as_now = matches!(place.part, Part::Whole(_)) && !place.is_deleted && left.reads_like(&place.new);
        restored(place, &left).filter(|_| !is_as_now)
    };
    touched.iter().zip(&homes).filter_map(edit).collect()
}

/// The new file that took all the tests of a deleted one, where source moved too. The old tests are run from there.
fn new_home<'a>(file: &Touched, touched: &'a [Touched], pairs: &[Pair], updater: &Updater) -> Option<&'a Touched> {
    if !file.is_deleted || updater.names.moves.is_empty() || !matches!(file.part, Part::Whole(_)) {
        return None;
    }
    let homes = |from_here: bool| -> BTreeSet<&RepoPath> {
        let followed = pairs.iter().filter_map(Pair::both);
        let followed = followed.filter(|(was, _)| (was.definition.file == file.old_path) == from_here);
        followed.map(|(_, now)| &now.definition.file).collect()
    };
    let own = homes(true);
    let home = own.first().filter(|home| own.len() == 1 && !homes(false).contains(*home))?;
    touched.iter().find(|it| it.path == **home && it.is_new && matches!(it.part, Part::Whole(_)))
}

/// A test inside a source file that went, unchanged and with nothing new beside it, to another source file.
fn moved_with_its_code(pair: &Pair, touched: &[Touched]) -> bool {
    let Some((was, now)) = pair.both().filter(|_| pair.is_same()) else { return false };
    let inline = || touched.iter().filter(|file| matches!(file.part, Part::Outlined(..)));
    let from = inline().find(|file| file.old_path == was.definition.file);
    let to = inline().find(|file| file.path == now.definition.file);
    from.zip(to).filter(|(from, to)| from.path != to.path).is_some_and(|(from, to)| {
        let known = [from, to].map(|file| file.beside_tests(&file.old).unwrap_or_default());
        to.beside_tests(&to.new).is_some_and(|new| new.iter().all(|it| known.iter().any(|known| known.contains(it))))
    })
}

pub fn old_harness(touched: &[Touched]) -> Edits {
    let harness = touched.iter().filter(|file| file.part.role() == Role::Harness);
    harness.filter_map(|file| restored(file, &file.original)).collect()
}

fn restored(file: &Touched, old: &Source) -> Option<(RepoPath, Content)> {
    let content = match file.part {
        Part::Whole(_) if old.text == file.original.text => Content::Theirs,
        Part::Whole(_) => Content::Text(old.text.clone()),
        _ if file.is_deleted => return None,
        part => Content::Text(part.splice(&file.new, old, false)),
    };
    Some((file.path.clone(), content))
}

pub fn old_source(touched: &[Touched]) -> Edits {
    let edit = |file: &Touched| {
        let content = match file.part {
            Part::Whole(_) => Content::Theirs,
            // A new manifest may be what makes the new tests run at all.
            Part::Keyed(_) if file.is_new => Content::Theirs,
            _ if file.is_new || file.is_deleted => return None,
            part => Content::Text(part.splice(&file.original, &file.new, true)),
        };
        Some((file.old_path.clone(), content))
    };
    touched.iter().filter_map(edit).collect()
}

/// A new import can keep a whole file from building on the base's source, whatever its edited tests would say there.
pub fn edited_alone(touched: &[Touched], pairs: &[Pair], state: &RunState, request: &Request) -> Edits {
    let plan = &state.plan;
    let may_change_any = !plan.require.is_empty() || may_change_any_calls(state);
    let allowed = Globs::anchored(&plan.limits.allow);
    let edit = |file: &Touched| {
        let is_allowed = allowed.names(&file.path);
        if is_allowed && is_snapshot(&file.path, file.part.role()) {
            return Some((file.path.clone(), Content::Theirs));
        }
        let edited = pairs.iter().filter(|pair| !pair.is_same()).filter_map(Pair::both);
        let own = edited.filter(|(was, now)| was.definition.file == file.path && now.definition.file == file.path);
        let own = own.filter(|(was, _)| is_allowed || may_change_any || request.names(&was.definition.name));
        let edits: Vec<_> = own.map(|(was, now)| (was.range.clone(), file.new.slice(&now.range).to_owned())).collect();
        (!edits.is_empty()).then(|| (file.path.clone(), Content::Text(rewrite(&file.old.text, edits))))
    };
    // With a name that the base's source lacks, a file would not build there whatever its tests say.
    let comparable = touched.iter().filter(|file| file.path == file.old_path && file.old.text == file.original.text);
    comparable.filter_map(edit).collect()
}
