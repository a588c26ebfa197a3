//! Marking a run's tasks as done in their file: in the run's commit where that can be, and else on disk.

use anyhow::Result;

use super::Lander;
use crate::git::Item;
use crate::model::id::ObjectId;
use crate::model::list::GivenTask;
use crate::model::path::RepoPath;
use crate::store::spec_copy::{self, SpecCopy};
use crate::sys::disk;

impl Lander<'_, '_> {
    fn tasks(&self) -> &[GivenTask] {
        &self.state.plan.tasks
    }

    /// The file of tasks, where it is in the repository.
    fn list_file(&self) -> Option<RepoPath> {
        let plan = &self.state.plan;
        let path = RepoPath::from(plan.spec.as_deref().filter(|_| !self.tasks().is_empty())?);
        (plan.limits.protected.contains(&path) && path.is_safe_to_write()).then_some(path)
    }

    /// A file that the user has edited since `head` is left out of the commit, since their edits would go in with it.
    pub(super) fn with_tasks_marked(&self, tree: ObjectId, head: &ObjectId, on_disk: &ObjectId) -> Result<ObjectId> {
        let repo = self.transaction.repo;
        let Some(path) = self.list_file() else { return Ok(tree) };
        let Some(Item { mode, id }) = repo.file(&tree, &path)?.filter(|it| it.clone().blob().is_some()) else {
            return Ok(tree);
        };
        let Ok(marked) = (self.request.mark_done)(&path, &repo.read_blob(&id)?, self.tasks()) else { return Ok(tree) };
        let (marked, found) = (Some(Item { mode, id: repo.write_blob(&marked)? }), repo.file(on_disk, &path)?);
        if found != repo.file(head, &path)? && found != marked && !self.transaction.is_half_done() {
            return Ok(tree);
        }
        repo.edit_tree(&tree, &[(path, marked)].into())
    }

    /// Does nothing where the commit has marked them.
    pub(super) fn mark_done_on_disk(&self) -> Result<()> {
        let file = match spec_copy::find(&self.driver.record.directory) {
            Some(SpecCopy::Outside(file)) if !self.tasks().is_empty() => Some(file),
            _ => self.list_file().map(|path| self.transaction.repo.root().join(path.as_path())),
        };
        let (Some(file), Some(name)) = (file, self.state.plan.spec.as_deref()) else { return Ok(()) };
        let Ok(bytes) = std::fs::read(&file) else {
            self.transaction.notice(&format!("no task is marked as done, since {name} is not here"));
            return Ok(());
        };
        match (self.request.mark_done)(&name.into(), &bytes, self.tasks()) {
            Ok(marked) if marked == bytes => {}
            Ok(marked) => {
                disk::replace_users_file(&file, &marked)?;
                self.transaction
                    .notice(&format!("{name} is not committed as it is, so the task is marked only on disk"));
            }
            Err(problem) => self.transaction.notice(&format!("no task is marked as done: {}", problem.message)),
        }
        Ok(())
    }

    /// Whether `tree` differs from the judged one. Ticks are no reason to run the checks again.
    pub(super) fn needs_checking(&self, tree: &ObjectId) -> Result<bool> {
        let differing = self.transaction.repo.differing_paths(self.state.head_tree(), tree)?;
        Ok(differing.into_iter().any(|path| Some(path) != self.list_file()))
    }
}
