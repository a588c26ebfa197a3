//! What npm, pnpm, Yarn, Turborepo, Nx and Lerna say about the tasks that they run in a workspace.

use std::collections::BTreeSet;

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    may_start: |line| {
        starts_with_any(
            line.body,
            ["> ", "Scope: ", "• Packages in scope", "NX  ", "Lerna (", "lerna ", "yarn workspaces v"],
        ) || ran_nothing(line.body)
            || turbo_count(line.body, "Tasks:").is_some()
    },
    parser: parser::<TaskOutputParser>(),
    is_progress: |line| line.contains(": cache bypass, force executing ") || line.starts_with("Time:  "),
    ..Runner::NONE
};

#[derive(Default)]
pub struct TaskOutputParser {
    /// npm's failures. Another task runner that starts npm has its own list of them.
    failed_under_npm: BTreeSet<String>,
    is_in_failed_list: bool,
    /// Turborepo said that it goes on after a failure.
    goes_on: bool,
    is_yarn: bool,
    /// The line in which pnpm counts the selected packages, until a task prints anything.
    scope: Option<String>,
    /// Tasks that were ended are reported as failed too.
    has_ended_tasks: bool,
}

impl Parser for TaskOutputParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let body = line.body;
        if body.starts_with("Scope: ") && body.ends_with(" projects") {
            (self.scope, log.tasks.is_workspace) = (Some(body.to_owned()), true);
        } else if !line.is_blank() && !body.contains("WARN") {
            self.scope = None;
        }
        if let Some(heading) = line.text.strip_prefix("> ") {
            self.read_heading(heading, log);
        } else if let Some(heading) = body.split_once("> nx run ").filter(|(start, _)| start.starts_with("::group::")) {
            self.read_heading(&format!("nx run {}", heading.1), log);
        } else if ran_nothing(body) {
            log.tasks.ran_nothing = Some(body.to_owned());
        } else if let Some(package) = line.text.strip_prefix("npm error workspace ") {
            self.failed_under_npm.insert(package.to_owned());
        } else if let Some(task) = line.text.strip_prefix("- ").filter(|_| self.is_in_failed_list) {
            log.tasks.failed.insert(task.to_owned());
        } else if !line.is_blank() {
            self.is_in_failed_list = body == "Failed tasks:";
            self.read_remark(line, log);
        }
    }

    fn end(&mut self, log: &mut Log) {
        // To pnpm it is no error that no package has a `test` script.
        if let Some(scope) = self.scope.take() {
            log.tasks.ran_nothing = Some(format!("{scope}, and no task ran"));
        }
        if self.has_ended_tasks {
            log.tasks.failed.clear();
        } else if log.tasks.failed.is_empty() {
            log.tasks.failed = std::mem::take(&mut self.failed_under_npm);
        }
    }
}

impl TaskOutputParser {
    /// `nx run web:test`, Lerna's `web:test`, npm's `web@1.0.0 test` or Yarn's `web`.
    fn read_heading(&mut self, heading: &str, log: &mut Log) {
        let is_note = |note: &str| note.starts_with('[') && note.contains("cache");
        log.tasks.is_replayed |= heading.split_once("  ").is_some_and(|(_, note)| is_note(note));
        let words: Vec<_> = heading.trim_start_matches("nx run ").split(' ').collect();
        let name = words[0];
        if let Some((package, version)) = name.rsplit_once('@').filter(|(package, _)| !package.is_empty()) {
            if version.is_empty() || starts_with_digit(version) {
                // After any other script, a test runner may be started from anywhere.
                log.enter_package(if words.get(1).is_some_and(|script| script.contains("test")) {
                    package
                } else {
                    ""
                });
            }
        } else if heading.starts_with("nx run ") || (log.tasks.is_workspace && (name.contains(':') || self.is_yarn)) {
            let is_alone = words.get(1).is_none_or(|next| next.is_empty()) || heading.starts_with("nx run ");
            if is_alone {
                log.tasks.is_workspace = true;
                log.enter_package(name.split(':').next().unwrap_or(name));
            }
        }
    }

    fn read_remark(&mut self, line: &Line, log: &mut Log) {
        let (body, tasks) = (line.body, &mut log.tasks);
        self.is_yarn |= body.starts_with("yarn workspaces v");
        tasks.is_workspace |= self.is_yarn || starts_with_any(body, ["• Packages in scope", "NX  ", "Lerna ("]);
        tasks.is_replayed |=
            turbo_count(body, "Cached:") > Some(0) || body.starts_with("Nx read the output from the cache");
        self.goes_on |= body.contains("finished with error, but continuing");
        self.has_ended_tasks |= body.contains("ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL");
        tasks.stopped_early |= self.has_ended_tasks
            // Even with `--no-bail`, newer versions leave out the packages that depend on a failed one.
            || body == "Error: ERR_PNPM_RECURSIVE_FAIL"
            || body.starts_with("Tasks not run because ")
            || (self.is_yarn && body.starts_with("error Command failed."));
        if let Some(list) = line.text.strip_prefix("Failed:  ").filter(|list| list.contains('#')) {
            tasks.failed.extend(list.split(',').map(|task| task.trim().to_owned()));
            tasks.stopped_early |= !self.goes_on;
        } else if let Some(task) =
            line.text.strip_suffix(": Failed").filter(|it| tasks.is_workspace && !it.contains(": "))
        {
            tasks.failed.insert(task.to_owned());
        }
    }
}

/// `Cached:    3 cached, 3 total`.
fn turbo_count(body: &str, label: &str) -> Option<u64> {
    (body.starts_with(label) && body.ends_with(" total")).then(|| count_after(body, label)).flatten()
}

fn ran_nothing(body: &str) -> bool {
    let body = body.trim_start_matches(['×', ' ']);
    starts_with_any(
        body,
        [
            "No projects matched the filters",
            "No projects found in ",
            "None of the selected packages has a ",
            "None of the packages has a ",
            "WARNING  No tasks were executed",
            "No tasks were executed as part",
            "NX   No tasks were run",
            "lerna success run No packages found",
        ],
    )
}
