//! What a snapshot did to the tests, read from the files themselves.

use serde::{Deserialize, Serialize};

use super::id::ObjectId;
use super::path::RepoPath;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Examination {
    /// Changed files that are, or hold, part of the test side.
    pub test_side: Vec<RepoPath>,
    /// The snapshot's source with the base's test side.
    pub old_tests: ObjectId,
    /// The base's source with the snapshot's test side.
    pub old_source: ObjectId,
}
