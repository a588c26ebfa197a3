//! Where `HEAD` has been.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::Repo;
use crate::model::id::ObjectId;

pub struct HeadMove {
    /// `None` for the first commit.
    pub from: Option<ObjectId>,
    pub to: ObjectId,
    /// Since 1970.
    pub second: i64,
    pub message: String,
}

impl Repo {
    /// Oldest first. Empty where git keeps no reflog.
    pub fn head_moves(&self) -> Result<Vec<HeadMove>> {
        let inner = self.inner();
        // libgit2 would make an empty log.
        if !inner.reference_has_log("HEAD")? {
            return Ok(Vec::new());
        }
        let log = inner.reflog("HEAD").context("cannot read the reflog of HEAD")?;
        let moves = log.iter().rev().filter(|entry| !entry.id_new().is_zero()).map(|entry| HeadMove {
            from: Some(entry.id_old()).filter(|id| !id.is_zero()).map(ObjectId::from),
            to: entry.id_new().into(),
            second: entry.committer().when().seconds(),
            message: entry.message_bytes().unwrap_or_default().to_str_lossy().into_owned(),
        });
        Ok(moves.collect())
    }
}
