//! The part of a check's fingerprint that lies inside submodules.

use anyhow::Result;

use crate::git::submodule_watch::SubmoduleWatch;
use crate::model::check::CheckResult;
use crate::model::plan::Check;
use crate::rules::globs::Globs;

/// In the user's own worktree, where any write counts.
pub fn note_shared(mut watch: SubmoduleWatch, check: &Check, result: &mut CheckResult) -> Result<()> {
    result.uncommitted.append(&mut watch.uncommitted);
    let inputs = Globs::anchored(&check.inputs);
    let written = watch.finish(false)?.into_iter().filter(|it| check.inputs.is_empty() || inputs.covers(&it.path));
    result.moved.extend(written.map(|it| it.path.to_text().into_owned()));
    Ok(())
}

/// In a checker. No snapshot can hold what the check rewrote there, so it is put back.
pub fn note_checkers(watch: SubmoduleWatch, is_baseline: bool, result: &mut CheckResult) -> Result<()> {
    for path in watch.finish(true)?.into_iter().filter(|it| it.is_rewritten).map(|it| it.path) {
        if is_baseline { result.wrote.push(path) } else { result.moved.push(path.to_text().into_owned()) }
    }
    Ok(())
}
