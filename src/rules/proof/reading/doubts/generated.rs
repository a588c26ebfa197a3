//! A failure that is mended in a generated or vendored file alone, so that the next build or update brings it back.

use super::code::Diff;
use crate::lang::test_side;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;
use crate::model::path::RepoPath;

const VENDORED: Names = Names("vendor vendored third_party");
const ABOUT_GENERATING: Names = Names("regenerat* generate vendor* upgrad* bump patch*");
/// The notice is among a file's first lines.
const HEADER_LINES: usize = 5;

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    if diff.failures().is_empty() || diff.spec.speaks_of(ABOUT_GENERATING) {
        return Vec::new();
    }
    let is_made_elsewhere = |path: &RepoPath| {
        let text = diff.base.files.text(path).unwrap_or_default();
        let mut header = text.lines().take(HEADER_LINES).map(str::to_lowercase);
        path.parents().any(|it| VENDORED.has(it.name()))
            || header.any(|line| line.contains("do not edit") || line.contains("@generated"))
    };
    let mut paths: Vec<_> = diff.state.changes().iter().map(|change| &change.path).collect();
    paths.retain(|path| !test_side::is_test_side(path) && !test_side::is_prose(path));
    let remark = "is generated or vendored, and nothing that it is made from changed";
    let first = paths.first().filter(|_| paths.iter().all(|path| is_made_elsewhere(path)));
    Vec::from_iter(first.map(|path| Doubt::new(DoubtKind::EditedOutput, path.to_string(), remark).at(path, None)))
}
