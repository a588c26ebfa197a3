//! What a language's files are called. Each language's folder fills in one [`Facts`].

use super::name_links::NameLinks;
use super::part::Part;
use super::sandbox_needs::SandboxNeeds;
use super::selector::Selector;
use super::spoiler::Spoiler;
use super::syntax::Grammar;
use crate::model::names::Names;
use crate::shell::programs::Programs;

#[derive(Debug)]
pub struct Facts {
    /// For messages, such as `Python`.
    pub name: &'static str,
    pub sandbox: SandboxNeeds,
    /// What a spec may call the language, in lower case.
    pub spec_words: Names,
    /// Programs whose name alone shows that a command is about this language.
    pub programs: Names,
    /// What its programs do with their arguments.
    pub commands: Programs,
    /// Files that make a directory part of the product, wherever it lies.
    pub package_markers: Names,
    /// Extensions of the sources and objects that a Makefile lists one by one.
    pub listed_in_builds: Names,
    /// Extensions of the files that can hold tests or the code under test.
    pub extensions: Names,
    /// Extensions of source that never holds tests, such as type stubs and templates.
    pub other_extensions: Names,
    /// Endings of the files that declare what a source file of the same name defines.
    pub stub_extensions: Names,
    pub grammars: &'static [Grammar],
    /// Files that mark the root of a project.
    pub manifests: Names,
    /// Files and directories, besides manifests and lockfiles, that say how a project is built.
    pub build_files: Names,
    /// How to tell what a test reaches, where imports do not.
    pub name_links: NameLinks,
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
    /// Endings of other paths that hold a runner's settings or get in its way, and how much of each does.
    pub test_settings: &'static [(Names, Part)],
    /// Names of the files that hold the settings of linters and type checkers, and how much of each does.
    pub check_settings: &'static [(Names, Part)],
    /// What comes before the name of a file that those settings make the runner load.
    pub loading_keys: &'static [&'static str],
    /// Whether any source file may hold tests.
    pub has_tests_in_source: bool,
    /// Whether a test silently takes the place of an earlier one of the same name.
    pub redefines_tests: bool,
    /// Modules of the runners that report a file which ended early as one passing test.
    pub runners_that_pass_files: Names,
    /// Directories that tools fill and reuse. With a second list, only beside one of those files.
    pub caches: &'static [(Names, Names)],
    /// Files that mark the directory which holds them as a cache, whatever its name.
    pub cache_markers: Names,
    /// Files that tools leave behind, and that are not worth keeping.
    pub temporary_files: Names,
    /// Directories of other people's code or of build output, where we do not look for projects.
    pub foreign_directories: Names,
    /// Files that show that installing dependencies may also point git at another directory of hooks.
    pub hook_installer_files: Names,
    /// The usual test command of a project that has the file, in order of preference.
    pub test_commands: &'static [(&'static str, &'static str)],
    /// Ignored paths, other than lockfiles, that any worktree needs, such as a version pin.
    pub build_inputs: Names,
    /// Directories of installed packages that are always copied, and never hold the project's own files.
    pub package_directories: Names,
    /// Directories of installed packages, with the files in them that an installer rewrites on any change.
    pub install_records: &'static [(&'static str, Names)],
    /// Files that mark the directory which holds them as one of installed packages, whatever its name.
    pub dependency_markers: Names,
    /// How the commands start that only install packages, without their options. `$` stands for the command's end.
    pub install_commands: &'static [&'static str],
    /// Manifests that can name a dependency by its path.
    pub path_manifests: Names,
    /// Variables that list places where code is looked for.
    pub search_path_variables: Names,
    /// Ignored paths that no test misses, besides hidden ones: logs, reports, and what editors leave.
    pub clutter: Names,
    /// Hidden names that are not clutter, since a test may need them.
    pub hidden_settings: Names,
    /// Usual names of a directory that is built from the sources.
    pub build_output: Names,
    /// How tools say, in lower case, that build output is missing without naming its directory.
    pub missing_build_errors: &'static [&'static str],
    /// Programs that never start the project's code, so that a check of just one needs no probe.
    pub programs_that_run_no_code: Names,
    /// The name and content of each small program that a check's runners load in order to report every test.
    pub probe_files: &'static [(&'static str, &'static str)],
    /// How each of its runners is told to run only some tests.
    pub selectors: &'static [Selector],
    /// Its runners exit 0 where a filter matches nothing, and have no threshold that a few tests would miss.
    pub narrowed_runs_fail_only_on_tests: bool,
    pub spoilers: &'static [Spoiler],
    /// The variable that has its probe tell which lines run. Empty where it has no such probe.
    pub lines_variable: &'static str,
}

impl PartialEq for Facts {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Facts {
    /// For filling in the fields that a language has no use for.
    pub const NONE: Self = Self {
        name: "",
        sandbox: SandboxNeeds::NONE,
        spec_words: Names::NONE,
        programs: Names::NONE,
        commands: Programs::NONE,
        package_markers: Names::NONE,
        listed_in_builds: Names::NONE,
        extensions: Names::NONE,
        other_extensions: Names::NONE,
        stub_extensions: Names::NONE,
        grammars: &[],
        manifests: Names::NONE,
        build_files: Names::NONE,
        name_links: NameLinks::NONE,
        other_project_files: Names::NONE,
        manifest_may_only_list_tools: false,
        root_files: Names::NONE,
        product_names: Names::NONE,
        lockfiles: &[],
        test_files: Names::NONE,
        test_directories: Names::NONE,
        collects_by_directory: false,
        runner_settings: Names::NONE,
        test_settings: &[],
        check_settings: &[],
        loading_keys: &[],
        has_tests_in_source: false,
        redefines_tests: false,
        runners_that_pass_files: Names::NONE,
        caches: &[],
        cache_markers: Names::NONE,
        temporary_files: Names::NONE,
        foreign_directories: Names::NONE,
        hook_installer_files: Names::NONE,
        test_commands: &[],
        build_inputs: Names::NONE,
        package_directories: Names::NONE,
        install_records: &[],
        dependency_markers: Names::NONE,
        install_commands: &[],
        path_manifests: Names::NONE,
        search_path_variables: Names::NONE,
        clutter: Names::NONE,
        hidden_settings: Names::NONE,
        build_output: Names::NONE,
        missing_build_errors: &[],
        programs_that_run_no_code: Names::NONE,
        probe_files: &[],
        selectors: &[],
        narrowed_runs_fail_only_on_tests: false,
        spoilers: &[],
        lines_variable: "",
    };
}
