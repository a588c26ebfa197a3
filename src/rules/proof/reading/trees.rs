//! The mixtures of base and snapshot that the proof runs the checks on.

use std::collections::BTreeSet;

use super::Touched;
use super::pairing::Pair;
use crate::lang::part::Part;
use crate::lang::syntax::Source;
use crate::lang::syntax::outline::rewrite;
use crate::model::examination::Role;
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::rules::globs::Globs;

#[derive(Clone, Debug, PartialEq)]
pub enum Content {
    /// As the other tree has it, which may be not at all.
    Theirs,
    Text(String),
}

pub type Edits = Vec<(RepoPath, Content)>;

/// `awaited` are new tests that a check names beside old ones: it cannot start without them.
pub fn old_tests(touched: &[Touched], pairs: &[Pair], awaited: &BTreeSet<RepoPath>) -> Edits {
    let moved: Vec<_> = pairs.iter().filter(|pair| moved_with_its_code(pair, touched)).filter_map(Pair::both).collect();
    let edit = |file: &Touched| {
        let cuts = moved.iter().filter(|(was, _)| was.definition.file == file.old_path);
        let cuts: Vec<_> = cuts.map(|(was, _)| (was.range.clone(), String::new())).collect();
        if file.is_new {
            let took_some_in = moved.iter().any(|(_, now)| now.definition.file == file.path);
            if took_some_in || awaited.iter().any(|named| file.path.is_within(named)) {
                return None;
            }
        }
        if cuts.is_empty() {
            return restored(file, &file.old);
        }
        // Whatever served only the tests that left would no longer build here.
        let left = Source::new(rewrite(&file.old.text, cuts), crate::lang::grammar_of(&file.path));
        restored(file, &left).filter(|_| !left.tests(&file.path).is_empty())
    };
    touched.iter().filter_map(edit).collect()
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
    harness.filter_map(|file| restored(file, &file.old)).collect()
}

fn restored(file: &Touched, old: &Source) -> Option<(RepoPath, Content)> {
    let content = match file.part {
        Part::Whole(_) => Content::Theirs,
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
            part => Content::Text(part.splice(&file.old, &file.new, true)),
        };
        Some((file.old_path.clone(), content))
    };
    touched.iter().filter_map(edit).collect()
}

/// A new import can keep a whole file from building on the base's source, whatever its edited tests would say there.
pub fn edited_alone(touched: &[Touched], pairs: &[Pair], plan: &Plan) -> Edits {
    if plan.require.is_empty() || touched.is_empty() {
        return Edits::new();
    }
    let allowed = Globs::anchored(&plan.limits.allow);
    let edit = |file: &Touched| {
        let edited = pairs.iter().filter(|pair| !pair.is_same()).filter_map(Pair::both);
        let own = edited.filter(|(was, now)| was.definition.file == file.path && now.definition.file == file.path);
        let edits: Vec<_> = own.map(|(was, now)| (was.range.clone(), file.new.slice(&now.range).to_owned())).collect();
        (!edits.is_empty()).then(|| (file.path.clone(), Content::Text(rewrite(&file.old.text, edits))))
    };
    touched.iter().filter(|file| allowed.names(&file.path) && file.path == file.old_path).filter_map(edit).collect()
}
