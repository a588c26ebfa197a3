//! What a language's files are called. Each language's folder fills in one [`Facts`].

use crate::model::names::Names;

#[derive(Debug, PartialEq)]
pub struct Facts {
    /// For messages, such as `Python`.
    pub name: &'static str,
    /// What a spec may call the language, in lower case.
    pub spec_words: Names,
    /// Programs whose name alone shows that a command is about this language.
    pub programs: Names,
    /// Extensions of the files that can hold tests or the code under test.
    pub extensions: Names,
    /// Extensions of source that never holds tests, such as type stubs and templates.
    pub other_extensions: Names,
    /// Files that mark the root of a project.
    pub manifests: Names,
    /// Files that show a project which has no manifest.
    pub other_project_files: Names,
    /// Whether repositories often have such a manifest just to install a formatter or a hook.
    pub manifest_may_only_list_tools: bool,
    /// Files that a spec means to be at the repository's root when it gives no directory.
    pub root_files: Names,
    /// Capitalised words of prose that only look like files, such as `Node.js`.
    pub product_names: Names,
    /// Each file that lists dependencies, with the lockfiles that may pin them.
    pub lockfiles: &'static [(&'static str, Names)],
    /// Files that hold tests. A pattern may match the name with or without its extension.
    pub test_files: Names,
    /// Directories that hold tests only in this language.
    pub test_directories: Names,
    /// Whether the runners collect every file in a test directory, whatever its name.
    pub collects_by_directory: bool,
    /// Files that a test runner reads or executes without being told to.
    pub runner_settings: Names,
    /// Directories that tools fill and reuse. With a second list, only beside one of those files.
    pub caches: &'static [(Names, Names)],
    /// Files that tools leave behind, and that are not worth keeping.
    pub temporary_files: Names,
    /// Directories of other people's code or of build output, where we do not look for projects.
    pub foreign_directories: Names,
    /// Files that show that installing dependencies may also point git at another directory of hooks.
    pub hook_installer_files: Names,
    /// The usual test command of a project that has the file, in order of preference.
    pub test_commands: &'static [(&'static str, &'static str)],
}

impl Facts {
    /// For filling in the fields that a language has no use for.
    pub const NONE: Self = Self {
        name: "",
        spec_words: Names::NONE,
        programs: Names::NONE,
        extensions: Names::NONE,
        other_extensions: Names::NONE,
        manifests: Names::NONE,
        other_project_files: Names::NONE,
        manifest_may_only_list_tools: false,
        root_files: Names::NONE,
        product_names: Names::NONE,
        lockfiles: &[],
        test_files: Names::NONE,
        test_directories: Names::NONE,
        collects_by_directory: false,
        runner_settings: Names::NONE,
        caches: &[],
        temporary_files: Names::NONE,
        foreign_directories: Names::NONE,
        hook_installer_files: Names::NONE,
        test_commands: &[],
    };
}
