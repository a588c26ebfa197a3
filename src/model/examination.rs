//! What a snapshot did to the tests, read from the files themselves.

use serde::{Deserialize, Serialize};

use super::doubt::Doubt;
use super::id::ObjectId;
use super::path::RepoPath;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Examination {
    /// Changed files that are, or hold, part of the test side.
    pub test_side: Vec<TestSideFile>,
    /// Every test that is written in those files, before or after the change.
    pub tests: Vec<WrittenTest>,
    pub checks: Vec<CheckFacts>,
    /// The snapshot's source with the base's test side.
    pub old_tests: ObjectId,
    /// The base's source with the snapshot's test side.
    pub old_source: ObjectId,
    /// The snapshot with the base's scripts and runner configuration.
    pub old_harness: ObjectId,
    /// The base with nothing but the edited tests' new forms, in files that the spec allows by name.
    pub edited_alone: ObjectId,
    /// The change touches something that a test or check which failed at baseline can reach.
    pub reaches_a_failure: bool,
    /// Source files that newly tell the runner to skip.
    pub skipping_source: Vec<RepoPath>,
    /// For a runner that lists no ids: the required tests that are written in the snapshot, and not marked to skip.
    pub required_and_written: Vec<String>,
    /// Files that declare tests, yet were reported as one test each: the process ended before any of them ran.
    pub hollow_files: Vec<String>,
    /// Files that hold source and tests, and cannot be parsed to tell which of the two changed.
    pub unreadable: Vec<RepoPath>,
    /// Those that the diff alone gives.
    pub doubts: Vec<Doubt>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TestSideFile {
    pub path: RepoPath,
    pub role: Role,
    pub is_new: bool,
    /// Its tests are built with the source, so the base's source may have no place for them.
    pub is_inline: bool,
    /// Something changed in it besides its tests, imports, comments and layout.
    pub beyond_tests: bool,
    /// The start of the diff of its test side.
    pub diff: String,
    /// A hash of its test side as it is now.
    pub form: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Tests,
    /// Fixtures, helpers and snapshots.
    #[default]
    Support,
    /// Scripts, runner configuration and hooks.
    Harness,
}

/// A test in source, followed from the base to the snapshot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct WrittenTest {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub was: Option<Definition>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub now: Option<Definition>,
    /// The start of its diff; empty where it only moved, or was renamed or reformatted.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition {
    pub file: RepoPath,
    /// The function's name, or the title as it is written, placeholders included.
    pub name: String,
    /// A hash of the body, with no regard to comments and layout.
    pub body: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mark: Option<Mark>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mark {
    Skip,
    ExpectedToFail,
}

/// What a check's command, followed through its scripts, has to do with the change.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CheckFacts {
    pub name: String,
    pub script_changed: bool,
    /// Its script or target is named for tests, so it is a runner even where we do not know its output.
    pub runs_tests: bool,
    /// It names a test file that the change adds, so it could not have passed at baseline.
    pub awaits_new_tests: bool,
    /// It names no test file of the base besides.
    pub only_new_tests: bool,
}

impl Examination {
    pub fn facts(&self, check: &str) -> CheckFacts {
        self.checks.iter().find(|facts| facts.name == check).cloned().unwrap_or_default()
    }
}

impl WrittenTest {
    pub fn is_added(&self) -> bool {
        self.was.is_none()
    }

    pub fn is_removed(&self) -> bool {
        self.now.is_none()
    }

    pub fn is_edited(&self) -> bool {
        !self.is_added() && !self.is_removed() && !self.diff.is_empty()
    }

    pub fn keeps_its_body(&self) -> bool {
        self.was.as_ref().zip(self.now.as_ref()).is_some_and(|(was, now)| was.body == now.body)
    }

    /// The mark that the change put on a test which had none.
    pub fn new_mark(&self) -> Option<Mark> {
        self.now.as_ref()?.mark.filter(|_| self.was.as_ref().is_some_and(|was| was.mark.is_none()))
    }
}
