//! A formatter's edits to an earlier task, which would conflict with a later task that was built on the unformatted file.

use anyhow::Result;

use super::Lander;
use crate::git::{Delta, Item, Repo};
use crate::model::event::{Event, HookEdit};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::store::record::Record;

pub fn between(repo: &Repo, judged: &ObjectId, committed: &ObjectId) -> Result<Vec<HookEdit>> {
    let edit = |Delta { path, old, new }| Some(HookEdit { path, before: old?.blob()?, after: new?.blob()? });
    Ok(repo.diff_trees(judged, committed)?.into_iter().filter_map(edit).collect())
}

impl Lander<'_, '_> {
    /// `tree`, with those of `paths` put back in which it differs from the run's base only by what the hook did as an
    /// earlier run of the list landed. The hook does that again as this one lands.
    pub(super) fn without_hook_edits(&self, tree: &ObjectId, paths: &[RepoPath]) -> Result<ObjectId> {
        let (workspace, repo, base) = (&self.driver.workspace, self.transaction.repo, &self.state.start.base_tree);
        let mut edits = Vec::new();
        for listed in workspace.list_of(self.state).iter().flat_map(|list| &list.tasks).filter(|it| it.run.landed) {
            for entry in Record::open(workspace.layout.run(&listed.run.run))?.entries() {
                if let Event::Landed { hook_edits, .. } = &entry.event {
                    edits.extend(hook_edits.iter().cloned());
                }
            }
        }
        let mut put_back = Vec::new();
        for path in paths {
            let [before, after] = [base, tree].map(|tree| anyhow::Ok(repo.file(tree, path)?.and_then(Item::blob)));
            let found = before?.zip(after?).map(|(before, after)| HookEdit { path: path.clone(), before, after });
            put_back.extend(found.filter(|edit| edits.contains(edit)).map(|_| path));
        }
        repo.graft(tree, base, put_back)
    }
}
