//! Which specs of a batch wait for which, and the order that follows from that.

use std::path::{Path, PathBuf};

use crate::model::error::Problem;
use crate::model::plan::{Plan, Prerequisite};
use crate::model::text::{nearest, one_line};

pub struct BatchSpec<'a> {
    /// Absolute, with links resolved. `None` for a spec that was given as text.
    pub file: Option<PathBuf>,
    pub plan: &'a Plan,
}

/// What one name in `after` stands for.
pub enum Awaited {
    /// The spec with this index.
    InBatch(usize),
    /// A file that is not among the specs.
    Elsewhere(PathBuf),
    /// In YAML, beside a lone spec, it may be a ticket or a package.
    NoSpec,
}

/// A name is a file, from the spec's directory or from `root` and with or without `.md`, or another spec's `id`.
pub fn find(specs: &[BatchSpec<'_>], of: usize, wanted: &Prerequisite, root: &Path) -> Result<Awaited, Problem> {
    let directories = specs[of].file.as_deref().and_then(Path::parent).into_iter().chain([root]);
    let names = [wanted.name.clone(), format!("{}.md", wanted.name)];
    let mut files = directories.flat_map(|it| names.iter().filter_map(|name| it.join(name).canonicalize().ok()));
    let file = files.find(|file| file.is_file());
    let by_file = || specs.iter().position(|spec| file.is_some() && spec.file == file);
    let by_id = || specs.iter().position(|spec| spec.plan.id.as_ref() == Some(&wanted.name));
    let by_name = || {
        let has_the_name = |file: &Path| names.iter().any(|name| file.ends_with(name));
        let mut named = (0..specs.len()).filter(|&index| specs[index].file.as_deref().is_some_and(has_the_name));
        named.next().filter(|_| file.is_none() && named.next().is_none())
    };
    match (by_file().or_else(by_id).or_else(by_name), file) {
        (Some(index), _) => Ok(Awaited::InBatch(index)),
        (None, Some(file)) => Ok(Awaited::Elsewhere(file)),
        (None, None) if wanted.is_from_yaml && specs.len() == 1 && !wanted.name.ends_with(".md") => Ok(Awaited::NoSpec),
        (None, None) => {
            let message =
                format!("{}: it waits for `{}`, and there is no such spec", wanted.origin, one_line(&wanted.name));
            let known = specs.iter().filter_map(|spec| spec.file.as_deref()?.file_name()?.to_str());
            Err(Problem::usage(message).hint(match nearest(&wanted.name, known) {
                Some(near) => format!("did you mean {near}?"),
                None => "name that spec's file, or take it out if it is done".into(),
            }))
        }
    }
}

/// The specs' indexes, each after those that it waits for and otherwise as given. `waits` has, for each spec, the
/// indexes that it waits for and where it says so.
pub fn in_order(names: &[String], waits: &[Vec<(usize, &str)>]) -> Result<Vec<usize>, Problem> {
    let mut order = Vec::new();
    while order.len() < waits.len() {
        let unmet = |index: usize| waits[index].iter().find(|(other, _)| !order.contains(other));
        let mut left = (0..waits.len()).filter(|index| !order.contains(index));
        if let Some(next) = left.clone().find(|&index| unmet(index).is_none()) {
            order.push(next);
            continue;
        }
        // Each that is left waits for another that is, so following them must come round.
        let path: Vec<_> =
            std::iter::successors(left.next(), |&at| Some(unmet(at)?.0)).take(2 * waits.len() + 1).collect();
        let first = path[waits.len()];
        let rest = path[waits.len() + 1..].iter().take_while(|&&index| index != first);
        let circle: Vec<_> = [&first].into_iter().chain(rest).chain([&first]).map(|&it| names[it].as_str()).collect();
        let origin = unmet(first).map_or("", |(_, origin)| origin);
        let problem = Problem::usage(format!("{origin}: these specs wait in a circle: {}", circle.join(" → ")));
        return Err(problem.hint("take one of those waits out"));
    }
    Ok(order)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spec_comes_after_those_that_it_waits_for_and_a_circle_is_named() {
        let names = ["a", "b", "c"].map(String::from);
        assert_eq!(in_order(&names, &[vec![(2, "a:2")], vec![], vec![(1, "c:2")]]).unwrap(), [1, 2, 0]);
        let circle = in_order(&names, &[vec![(1, "a:2")], vec![(2, "b:3")], vec![(1, "c:4")]]).unwrap_err();
        assert_eq!(circle.message, "b:3: these specs wait in a circle: b → c → b");
        let alone = in_order(&names[..1], &[vec![(0, "a:2")]]).unwrap_err();
        assert_eq!(alone.message, "a:2: these specs wait in a circle: a → a");
    }
}
