//! What the languages tell this layer about their programs and files.

use crate::model::files::Files;
use crate::model::names::Names;
use crate::model::path::RepoPath;

/// One language's programs. An entry such as `cargo:test` means that program with that argument.
#[derive(Debug, PartialEq)]
pub struct Programs {
    /// They run the source file or the command that they are given, as `python` and `uv run` do.
    pub launchers: Names,
    pub test_runners: Names,
    /// They load settings, but never run the files that they are given.
    pub linters: Names,
    /// Compilers, installers and file utilities. They run none of their arguments, and a spec's reader ignores them.
    pub utilities: Names,
    /// Task runners whose tasks we cannot read, each with the files that define the tasks.
    pub task_files: &'static [(Names, Names)],
    /// Servers and watchers.
    pub endless: Names,
    /// The others that mark text in a spec as a command.
    pub others: Names,
    /// Those that are a whole command without any argument.
    pub complete_alone: Names,
    /// Linters that check nothing unless they are given a path.
    pub need_files: Names,
    /// They print what they find, and succeed whatever that is.
    pub reporters: Names,
    /// They change the repository, which a test may do to set itself up.
    pub committers: Names,
    /// They send work elsewhere.
    pub publishers: Names,
    pub need_a_server: Names,
}

impl Programs {
    pub const NONE: Self = Self {
        launchers: Names::NONE,
        test_runners: Names::NONE,
        linters: Names::NONE,
        utilities: Names::NONE,
        task_files: &[],
        endless: Names::NONE,
        others: Names::NONE,
        complete_alone: Names::NONE,
        need_files: Names::NONE,
        reporters: Names::NONE,
        committers: Names::NONE,
        publishers: Names::NONE,
        need_a_server: Names::NONE,
    };
}

/// The answers of all languages together.
pub struct Languages {
    pub programs: Vec<&'static Programs>,
    pub tasks: fn(&Call) -> Option<Tasks>,
    /// The files that a word may name from a directory, after the given option.
    pub files_named: fn(&RepoPath, &str, &str) -> Vec<RepoPath>,
    pub is_code: fn(&RepoPath) -> bool,
    pub is_test_side: fn(&RepoPath) -> bool,
    pub is_in_a_package: fn(&dyn Files, &RepoPath) -> bool,
}

impl Languages {
    /// Whether the chosen list has `program`, alone or with one of `arguments`.
    pub fn lists(&self, list: fn(&Programs) -> Names, program: &str, arguments: &[String]) -> bool {
        self.programs.iter().flat_map(|programs| list(programs).iter()).any(|entry| match entry.split_once(':') {
            Some((name, argument)) => name == program && arguments.iter().any(|it| Names(argument).has(it)),
            None => Names(entry).has(program),
        })
    }

    pub fn task_files(&self, program: &str) -> Option<Names> {
        let mut runners = self.programs.iter().flat_map(|programs| programs.task_files);
        runners.find(|(names, _)| names.has(program)).map(|(_, files)| *files)
    }
}

/// A call of what may be a task runner.
pub struct Call<'a> {
    pub files: &'a dyn Files,
    pub directory: &'a RepoPath,
    pub program: &'a str,
    pub arguments: &'a [String],
}

impl Call<'_> {
    /// The value of one of `options`, given as `-C dir`, `-Cdir` or `--directory=dir`.
    pub fn value(&self, options: Names) -> Option<&str> {
        self.arguments.iter().enumerate().find_map(|(at, word)| match word.split_once('=') {
            _ if options.has(word) => self.arguments.get(at + 1).map(String::as_str),
            Some((option, value)) => options.has(option).then_some(value),
            None => word.split_at_checked(2).filter(|(option, _)| options.has(option)).map(|(_, value)| value),
        })
    }
}

/// What a task runner would do for a call.
#[derive(Default)]
pub struct Tasks {
    /// The files that define the tasks, or would if they existed.
    pub files: Vec<RepoPath>,
    pub tasks: Vec<Task>,
    /// They are defined in a manifest, of which only their text is on the test side.
    pub are_in_a_manifest: bool,
}

pub struct Task {
    pub name: String,
    pub directory: RepoPath,
    /// Each runs in a shell of its own.
    pub scripts: Vec<String>,
}
