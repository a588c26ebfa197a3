//! Finds a change that names one of our worktrees, or links to the checkout. It would pass here, and nowhere else.

use anyhow::Result;
use bstr::ByteSlice;

use crate::engine::workspace::Workspace;
use crate::git::Mode;
use crate::model::id::ObjectId;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::state::RunState;

const LARGEST_FILE: u64 = 4 << 20;

/// What the agent is to be told about the first such file in the latest snapshot.
pub fn find(workspace: &Workspace, state: &RunState) -> Result<Option<String>> {
    let (repo, suffix) = (&workspace.checkout, workspace.layout.suffix());
    let read = |tree: &ObjectId, path: &RepoPath| {
        let Some(item) = repo.file(tree, path)?.filter(|item| item.mode != Mode::Submodule) else { return Ok(None) };
        let is_small = repo.has_object(&item.id) && repo.blob_size(&item.id)? <= LARGEST_FILE;
        is_small.then(|| anyhow::Ok((item.mode, repo.read_blob(&item.id)?))).transpose()
    };
    for change in state.changes().iter().filter(|change| !Names("md rst adoc log").has(change.path.extension())) {
        let (path, old_path) = (&change.path, change.from.as_ref().unwrap_or(&change.path));
        let Some((mode, content)) = read(state.head_tree(), path)? else { continue };
        let fault = match content.find(&suffix) {
            Some(at) if !content.contains(&0) => {
                let before =
                    read(&state.start.base_tree, old_path)?.map_or(0, |(_, old)| old.find_iter(&suffix).count());
                let line = content[..at].find_iter("\n").count() + 1;
                (content.find_iter(&suffix).count() > before)
                    .then(|| format!("{path}:{line} names a worktree of git loop's"))
            }
            _ => (mode == Mode::Symlink && content.to_path_lossy().starts_with(repo.root()))
                .then(|| format!("{path} is a link to the user's checkout")),
        };
        if let Some(fault) = fault {
            return Ok(Some(format!(
                "{fault}\nThat path will not exist on another machine, so the checks were not run. Use a relative path."
            )));
        }
    }
    Ok(None)
}
