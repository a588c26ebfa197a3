//! The pure half of a language: all that can be told from a project's files and from a runner's output.

use super::facts::Facts;
use super::folder::{DetectedCommand, Folder, detected};
use crate::verdict::runner::Runner;

pub trait Language: Sync {
    fn facts(&self) -> &'static Facts;

    /// The formats of test output that it reads.
    fn runners(&self) -> &'static [Runner] {
        &[]
    }

    /// The command that runs all tests of the project in `folder`, even after a failure, and then ends.
    fn detect(&self, folder: &Folder) -> Option<DetectedCommand> {
        let (file, command) = self.facts().test_commands.iter().find(|(file, _)| folder.has(file))?;
        detected(*command, file)
    }

    /// As [`detect`](Self::detect), for a folder in which no language found a project.
    fn detect_without_manifest(&self, _folder: &Folder) -> Option<DetectedCommand> {
        None
    }

    /// A detected test command changed to print coverage, and the pattern that finds the percentage.
    fn with_coverage(&self, _command: &str) -> Option<(String, &'static str)> {
        None
    }
}
