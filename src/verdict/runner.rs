//! What is known about a test runner. Each language's folder fills in one [`Runner`] for each format that it reads.

use std::sync::OnceLock;

use regex::Regex;

use super::lines::Line;
use super::parser::{Parser, method_id};
use crate::model::check::Outcome;
use crate::model::names::Names;
use crate::model::test_id::TestId;

pub struct Runner {
    /// Stored in journals. Two formats of one runner share it. Empty for what runs no tests, such as a compiler.
    pub name: &'static str,
    /// Says cheaply whether a line might be this runner's. Its parser is made at the first such line.
    pub may_start: fn(&Line) -> bool,
    pub parser: Option<fn() -> Box<dyn Parser>>,
    /// Finds the parts of an id in its spelling.
    pub identify: fn(&str) -> TestId,
    pub printed_counts: PrintedCounts,
    /// Its text says more about a failure than its report does, such as a diff.
    pub prints_more_than_it_reports: bool,
    /// A TAP stream that ends with `# tests 6` and the like is taken to be this runner's.
    pub ends_tap_with_a_tally: bool,
    /// Whether this failure's text only says that a test passed, though it is marked as expected to fail.
    pub is_unexpected_pass: fn(&str) -> bool,
    /// Whether it wrote the `<testsuite>` that has these attributes.
    pub wrote_junit: fn(Attributes) -> bool,
    /// The id that it prints for a `<testcase>` with this class and name; `None` for the usual `class.name`.
    pub junit_id: fn(&str, &str) -> Option<String>,
    /// The message with which its JUnit report says that a file did not load.
    pub junit_load_failure: Option<&'static str>,

    // The rest is looked for in any check's output, since a linter or a build may print it with no runner in sight.
    /// Whether the line says that a program or a subcommand is not installed.
    pub is_missing_program: fn(&str) -> bool,
    /// Whether the output, in which no test ran, shows that the runner's own set-up failed, and no import or build.
    pub died_in_setup: fn(&str) -> bool,
    /// Whether the line is a build tool's account of its work, which depends on what was cached.
    pub is_progress: fn(&str) -> bool,
    /// Whether the line belongs to a stack trace, in a form other than `at place`.
    pub is_frame: fn(&str) -> bool,
    /// Whether the rest of a failure's text, from this line on, is a dump of stacks.
    pub starts_stack_dump: fn(&str) -> bool,
    /// Text that shows a frame to be a library's or the runner's own.
    pub foreign_frames: Names,
    /// Text that shows a path to be a library's, where its frames span several lines and so are kept.
    pub library_paths: Names,
    /// Extensions of the source files that its ids and traces name by path.
    pub path_extensions: Names,
    /// The names of its temporary directories.
    pub temporary_names: Names,
    /// A regular expression for the text before a number that varies between runs, such as a worker's.
    pub varying_number: Option<&'static str>,
}

/// Gives the value of an XML tag's attribute by its name; empty where it has none.
type Attributes<'a> = &'a dyn Fn(&str) -> String;

/// How far the counts in a runner's text can differ from those in its JUnit report.
#[derive(Clone, Copy, PartialEq)]
pub enum PrintedCounts {
    Exact,
    /// It may count only the modules that failed, and may print nothing at all.
    Partial,
    /// A test whose teardown fails is counted as passed and as failed.
    Overlapping,
}

impl Runner {
    /// For filling in the fields that a runner has no use for.
    pub const NONE: Self = Self {
        name: "",
        may_start: |_| false,
        parser: None,
        identify: method_id,
        printed_counts: PrintedCounts::Exact,
        prints_more_than_it_reports: false,
        ends_tap_with_a_tally: false,
        is_unexpected_pass: |_| false,
        wrote_junit: |_| false,
        junit_id: |_, _| None,
        junit_load_failure: None,
        is_missing_program: |_| false,
        died_in_setup: |_| false,
        is_progress: |_| false,
        is_frame: |_| false,
        starts_stack_dump: |_| false,
        foreign_frames: Names::NONE,
        library_paths: Names::NONE,
        path_extensions: Names::NONE,
        temporary_names: Names::NONE,
        varying_number: None,
    };
}

impl Default for &Runner {
    fn default() -> Self {
        &Runner::NONE
    }
}

impl PartialEq for Runner {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// The runners of every language.
pub struct Runners {
    pub(super) all: Vec<&'static Runner>,
    /// Built from each runner's `varying_number`, when a failure is first signed.
    pub(super) varying: OnceLock<Regex>,
}

impl Runners {
    pub fn new(all: impl Iterator<Item = &'static Runner>) -> Self {
        Self { all: all.collect(), varying: OnceLock::new() }
    }

    pub fn named(&self, name: &str) -> Option<&'static Runner> {
        self.find(|runner| runner.name == name)
    }

    pub fn find(&self, holds: impl Fn(&Runner) -> bool) -> Option<&'static Runner> {
        self.all.iter().copied().find(|runner| holds(runner))
    }

    pub fn any(&self, holds: impl Fn(&Runner) -> bool) -> bool {
        self.find(holds).is_some()
    }

    /// Journals of 0.1.0 have only the spelling of each id, and do not say which of the check's runners it came from.
    pub fn identify_stored(&self, outcome: &mut Outcome) {
        let runners: Vec<_> = outcome.runners.iter().filter_map(|name| self.named(name)).collect();
        let failures = outcome.failures.iter_mut().map(|failure| &mut failure.id);
        for id in outcome.tests.iter_mut().map(|test| &mut test.id).chain(failures).filter(|id| !id.has_parts()) {
            // Its own runner is the one that finds the most in it.
            let readings = runners.iter().map(|runner| (runner.identify)(id.as_str()));
            if let Some(best) = readings.min_by_key(|it| (it.kind.is_test() && it.file().is_none(), it.name().len())) {
                *id = best;
            }
        }
    }

    pub(super) fn is_source_path(&self, path: &str) -> bool {
        path.rsplit_once('.').is_some_and(|(_, extension)| self.any(|runner| runner.path_extensions.has(extension)))
    }
}
