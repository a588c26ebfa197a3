//! Gradle: one session for the build. It counts tests only when some fail, so its XML reports matter.

use std::collections::BTreeSet;

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "gradle",
    may_start: |line| {
        starts_with_any(line.text, ["> Task :", "FAILURE: Build ", "BUILD FAILED in"])
            || (line.text.ends_with(" FAILED") && line.text.contains(" > "))
            || (starts_with_count(line.text) && line.text.contains(" completed, "))
    },
    parser: parser::<GradleParser>(),
    identify,
    printed_counts: PrintedCounts::Partial,
    junit_id: |class, name| {
        (!name.starts_with(class)).then(|| format!("{} > {name}", last_part(class, ".").replace('$', " > ")))
    },
    is_progress: |line| line.starts_with("> Task ") || line.contains(" actionable task"),
    foreign_frames: Names("org.gradle."),
    ..Runner::NONE
};

const MOST_TASKS: usize = 20_000;

/// `CartTest > total(int) > [1] 5`. A bracket after a space is part of a title.
fn identify(id: &str) -> TestId {
    let (method, case) = id.split_at(id.find(['(', '[']).filter(|&at| !id[..at].ends_with(' ')).unwrap_or(id.len()));
    TestId::new(id, "", last_part(method, " > "), case)
}

#[derive(Default)]
pub struct GradleParser {
    /// The line of the test task that did the most, and how much that was.
    task: Option<(Work, String)>,
    is_cached: bool,
    /// The paths of the test tasks, and of the tasks that compile a source set, such as `:app:jvmTestClasses`.
    seen: BTreeSet<String>,
    tallies: Vec<Summary>,
    trouble: Option<Trouble>,
    /// What the compiler said, and what stands under `What went wrong`.
    notes: BoundedLines,
    is_noting: bool,
    /// Kotlin's first error. It may come before or after the line of its task.
    first_error: Option<String>,
    went_on: bool,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Work {
    Nothing,
    Replayed,
    Ran,
}

impl Parser for GradleParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        if line.indent() > 0 || line.is_blank() {
            if self.is_noting {
                self.notes.push(text);
            }
            return log.capture(text);
        }
        log.stop_capture();
        if let Some(task) = text.strip_prefix("> Task ") {
            self.read_task(text, task, log);
        } else if let Some((id, status)) = result(text) {
            log.session().result(id, status);
        } else if let Some((total, rest)) = leading_number(text)
            && starts_with_any(rest, [" test completed, ", " tests completed, "])
        {
            let counts = Counts::out_of(total, count_before(text, &["failed"]), count_before(text, &["skipped"]));
            self.tallies.truncate(10_000);
            self.tallies.push(Summary::new(text, counts));
        } else if starts_with_any(text, ["BUILD SUCCESSFUL", "BUILD FAILED"]) {
            std::mem::take(self).close(text, log);
        } else if text.starts_with("e: ") {
            self.first_error.get_or_insert_with(|| text.to_owned());
            self.notes.push(text);
        } else if text.starts_with("* ") {
            self.is_noting = text == "* What went wrong:";
        } else if self.is_noting {
            self.read_note(text);
        } else {
            self.went_on |= text.starts_with("FAILURE: Build completed with");
        }
    }
}

impl GradleParser {
    fn read_task(&mut self, text: &str, task: &str, log: &mut Log) {
        let (path, state) = task.split_once(' ').unwrap_or((task, ""));
        self.is_noting = state == "FAILED" && !is_test_task(path);
        if (is_test_task(path) || path.ends_with("Classes")) && self.seen.len() < MOST_TASKS {
            self.seen.insert(path.to_owned());
        }
        if is_test_task(path) {
            let work = match state {
                "NO-SOURCE" | "SKIPPED" => Work::Nothing,
                "UP-TO-DATE" | "FROM-CACHE" if !self.has_tests_of_its_own(path) => return,
                "UP-TO-DATE" | "FROM-CACHE" => Work::Replayed,
                _ => Work::Ran,
            };
            self.is_cached |= work == Work::Replayed;
            if self.task.as_ref().is_none_or(|(most, _)| work > *most) {
                self.task = Some((work, text.to_owned()));
            }
            log.announce();
        }
    }

    /// Not so Android's `test`, which only depends on `testDebugUnitTest`, nor a task such as `cleanTest`.
    fn has_tests_of_its_own(&self, path: &str) -> bool {
        let longer = || self.seen.iter().filter(|other| other.len() > path.len() && other.starts_with(path));
        longer().any(|other| other[path.len()..] == *"Classes")
            || (last_part(path, ":").starts_with("test") && !longer().any(|other| is_test_task(other)))
    }

    fn read_note(&mut self, text: &str) {
        self.notes.push(text);
        let failed_task = text.strip_prefix("Execution failed for task '").and_then(|rest| rest.split('\'').next());
        let trouble = match failed_task {
            Some(path) if path.to_ascii_lowercase().contains("compile") => Some(Trouble::BuildError),
            Some(path) => (!is_test_task(path)).then_some(Trouble::Other),
            None => (text.contains("Test Executor") && text.contains("non-zero exit")).then_some(Trouble::Crash),
        };
        self.trouble = self.trouble.max(trouble);
        if text.starts_with("> No tests found for given includes") {
            self.task = Some((Work::Nothing, text.to_owned()));
        }
    }

    fn close(self, text: &str, log: &mut Log) {
        let has_failed = text.starts_with("BUILD FAILED");
        if let Some(error) = self.first_error.as_ref().filter(|_| has_failed) {
            let mut compiler = Session::default();
            compiler.close(Summary::new(&error.replacen("file://", "", 1), Counts::default()).failing_if(true));
            compiler.trouble = Some(Trouble::BuildError);
            log.add(compiler);
        }
        let unknown = Counts { failed: Some(0), ..Counts::default() };
        let summary = match (self.tallies.first(), &self.task) {
            (Some(first), _) => Summary::new(&first.line, Counts::sum(self.tallies.iter().map(|tally| tally.counts))),
            (None, Some((Work::Nothing, line))) => Summary::empty(line),
            (None, Some((Work::Replayed, line))) if !has_failed => Summary::new(line, unknown),
            (None, Some(_)) => Summary::new(text, unknown).failing_if(has_failed),
            (None, None) => {
                if has_failed && !self.notes.is_blank() {
                    let mut session = Session::default();
                    (session.trouble, session.notes) = (self.trouble.max(Some(Trouble::Other)), self.notes);
                    log.add(session);
                }
                return;
            }
        };
        let number = log.line_number;
        let session = log.session();
        // Tests' own output is indented, so what other tools print at the margin is not to be taken for it.
        session.span.0 = number;
        session.is_cached = self.is_cached;
        session.stopped_early =
            has_failed && !self.went_on && self.task.is_some_and(|(_, line)| line.matches(':').count() > 1);
        session.trouble = self.trouble.or((summary.is_failing && self.tallies.is_empty()).then_some(Trouble::Other));
        session.notes = self.notes;
        log.close(summary);
    }
}

fn is_test_task(path: &str) -> bool {
    const OTHERS: Names = Names(
        "compile* process* generate* pre* merge* package* bundle* assemble* lint* ksp* kapt* link* javaPre* \
        clean* checkstyle* pmd* spotbugs* detekt* ktlint*",
    );
    let name = last_part(path, ":");
    name == "test" || (name.ends_with("Test") && !OTHERS.has(name))
}

fn result(text: &str) -> Option<(&str, Status)> {
    let (id, word) = text.rsplit_once(' ')?;
    id.contains(" > ").then_some((id, status_of(word, ["PASSED", "FAILED", "SKIPPED"])?))
}
