//! The pure half of a language: all that can be told from a project's files and from a runner's output.

use super::facts::Facts;
use super::folder::{DetectedCommand, Folder, detected};
use super::project::{ChangedFile, Importer, Project};
use crate::model::examination::Role;
use crate::model::files::Files;
use crate::model::path::RepoPath;
use crate::shell::programs::{Call, Tasks};
use crate::verdict::runner::Runner;

pub trait Language: Sync {
    fn facts(&self) -> &'static Facts;

    /// The formats of test output that it reads.
    fn runners(&self) -> &'static [Runner] {
        &[]
    }

    /// The role of a source file that is wholly on the test side, where its path does not tell.
    fn role(&self, _file: &ChangedFile) -> Option<Role> {
        None
    }

    /// Whether a source file is the product, though it is named like a test.
    fn is_product(&self, _file: &ChangedFile) -> bool {
        false
    }

    /// Whether the checks would run tests that lie in this source file.
    fn runs_inline_tests(&self, _file: &ChangedFile) -> bool {
        true
    }

    /// Gives the links of each file that `test_file` leads to. With `None`, a test reaches its whole build.
    fn importer<'a>(&self, _project: &'a Project, _test_file: &RepoPath) -> Option<Importer<'a>> {
        None
    }

    /// Whether `directory` is a package that does not include the packages below it.
    fn is_separate_package(&self, _files: &dyn Files, _directory: &RepoPath) -> bool {
        false
    }

    /// Whether `path` is a cache of built files, where it takes more than the name to tell.
    fn is_build_directory(&self, _files: &dyn Files, _path: &RepoPath) -> bool {
        false
    }

    /// What one of its task runners would run. `None` for any other program.
    fn tasks(&self, _call: &Call) -> Option<Tasks> {
        None
    }

    /// The names by which its task runners know the project's packages, each with its directory.
    fn packages(&self, _files: &dyn Files) -> Vec<(String, RepoPath)> {
        Vec::new()
    }

    /// The files that a command's `word` may stand for after `option`, such as those of a module.
    fn files_named(&self, _option: &str, _word: &str) -> Vec<String> {
        Vec::new()
    }

    /// The command that runs all tests of the project in `folder`, even after a failure, and then ends.
    fn detect(&self, folder: &Folder) -> Option<DetectedCommand> {
        let (file, command) = self.facts().test_commands.iter().find(|(file, _)| folder.has(file))?;
        detected(*command, file)
    }

    /// Whether the command for its project in `outer` also tests the one in `inner`. `None` where only a run can tell.
    fn includes(&self, _outer: &Folder, _inner: &Folder) -> Option<bool> {
        None
    }

    /// Whether that command would find no test, and fail for that.
    fn fails_for_lack_of_tests(&self, _folder: &Folder) -> bool {
        false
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
