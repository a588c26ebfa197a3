//! What a snapshot did to the tests, read from the files themselves.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::doubt::Doubt;
use super::id::ObjectId;
use super::lines::AddedStatements;
use super::path::RepoPath;
use super::spoiling::{Place, SpoilingPlan};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Examination {
    /// Changed files that are, or hold, part of the test side.
    pub test_side: Vec<TestSideFile>,
    /// Every test that is written in those files, before or after the change.
    pub tests: Vec<WrittenTest>,
    pub checks: Vec<CheckFacts>,
    /// A hash of the lines that the change adds and removes outside prose. Empty in journals of 0.1.0.
    pub patch_id: String,
    /// Left empty for a fix that touches only source.
    pub changed: BTreeSet<ChangedPart>,
    /// Where code changed and gained no behaviour, why it is taken for a refactoring.
    pub restructured: Option<String>,
    /// What was renamed or moved in the source, and so in the old tests before they are run: `parse to read`.
    pub renames: Vec<String>,
    /// The snapshot's source with the base's test side.
    pub old_tests: ObjectId,
    /// The base's source with the snapshot's test side.
    pub old_source: ObjectId,
    /// The snapshot with the base's scripts and runner configuration.
    pub old_harness: ObjectId,
    /// The base with nothing but the new forms of the tests and snapshots that the spec may let change.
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
    /// Nested projects whose source changed, and whose own tests no check can run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unchecked_projects: Vec<RepoPath>,
    pub spoiling: SpoilingPlan,
    pub statements: AddedStatements,
    /// The new variables that outlast a call, and that a function changes.
    pub new_state: Vec<Place>,
    /// Those that the diff alone gives.
    pub doubts: Vec<Doubt>,
    /// The linters' and type checkers' settings that changed, each with its diff, where such a check was red.
    pub changed_settings: Vec<(RepoPath, String)>,
    /// The snapshot with those as the base has them.
    pub old_settings: Option<ObjectId>,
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
    /// How, if so.
    pub support: Support,
    /// The start of the diff of its test side.
    pub diff: String,
    /// A hash of its test side as it is now.
    pub form: String,
    /// A hash of the lines that its test side gained and lost.
    pub patch_id: String,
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

/// What became of the constants, fixtures and helpers in a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Support {
    /// There are new ones, and the old are as they were.
    Kept,
    /// As with [`WrittenTest::only_calls_changed`].
    CallsChanged,
    /// Expected output that the spec asks to update. It gives each line or word that comes or goes.
    AsStated,
    #[default]
    Changed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangedPart {
    Prose,
    /// Manifests, CI, tools' settings, examples and the version.
    Project,
    Tests,
    /// From here on, it is source that changed.
    Comments,
    Annotations,
    Names,
    /// It only lost code, and the spec asks for a removal.
    Removals,
    /// It may behave differently.
    Code,
}

impl ChangedPart {
    pub fn name(self) -> &'static str {
        match self {
            Self::Prose => "prose",
            Self::Project => "project files",
            Self::Tests => "tests",
            Self::Comments => "comments or layout",
            Self::Annotations => "annotations",
            Self::Names => "names",
            Self::Removals => "what was to be removed",
            Self::Code => "code",
        }
    }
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
    /// It is gone, and used this, which the source lost at the spec's request.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub removed_with: Option<String>,
    /// The new or edited tests that have all of its assertions between them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub survives_in: Vec<Definition>,
    /// It is gone, and this new test in its file is much like it and has no fewer assertions.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rewritten_as: Option<Definition>,
    /// It differs only in the arguments of functions whose signature changed, and in no value.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_calls_changed: bool,
    /// The spec asks for tests to be updated, and gives each value that this one has in the place of another.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_stated_values: bool,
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
    /// No source changed but for its comments, annotations, names, or what was removed.
    pub fn source_is_kept(&self) -> bool {
        !self.changed.is_empty() && !self.changed.contains(&ChangedPart::Code)
    }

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
