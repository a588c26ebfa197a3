//! The greens of slow suites, kept for an hour, so that a landed green can be the next run's baseline.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::secrets;
use crate::model::event::{Event, Trial};
use crate::model::id::ObjectId;
use crate::sys::disk;

const LIFE: Duration = Duration::from_secs(60 * 60);

#[derive(Serialize, Deserialize)]
pub struct Green {
    /// A digest of all but the tree that the result depends on.
    pub surroundings: String,
    /// The tree against which its run counted changed lines.
    pub base_tree: ObjectId,
    pub trial: Trial,
}

/// The place of the green for one tree.
pub struct RecentGreen(PathBuf);

fn is_fresh(file: &Path) -> bool {
    file.metadata().and_then(|it| it.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|age| age < LIFE))
}

impl RecentGreen {
    pub fn of(scratch: &Path, tree: &ObjectId) -> Self {
        Self(scratch.join("greens").join(tree.as_str()))
    }

    /// One that cannot be read is just run again.
    pub fn read(&self) -> Option<Green> {
        serde_json::from_slice(&is_fresh(&self.0).then(|| std::fs::read(&self.0).ok())??).ok()
    }

    pub fn keep(&self, green: Green) -> Result<()> {
        let directory = self.0.parent().unwrap_or(&self.0);
        disk::create_directory(directory)?;
        disk::entries(directory).iter().filter(|file| !is_fresh(file)).try_for_each(|file| disk::remove(file))?;
        let Event::Tried(trial) = secrets::masked(Event::Tried(green.trial))? else { return Ok(()) };
        disk::replace(&self.0, &serde_json::to_vec(&Green { trial, ..green })?)
    }

    pub fn forget(&self) -> Result<()> {
        disk::remove(&self.0)
    }
}
