//! The Test Anything Protocol, as bats, node, tape and many others print it.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "tap",
    may_start: |line| starts_with_any(line.text, ["TAP version", "1..", "ok 1", "not ok ", "# tests "]),
    parser: parser::<TapParser>(),
    identify: |id| titled(id, " › "),
    ..Runner::NONE
};

#[derive(Default)]
pub struct TapParser {
    plan: Option<u64>,
    /// The number of the last result at the top level.
    number: u64,
    /// Where the last result or plan stood.
    last_line: u64,
    /// Passes, failures and skips, at every level.
    counts: [u64; 3],
    outline: Outline,
    /// The last result's id, title and status, kept until its YAML block has said whether it is a suite.
    held: Option<(String, String, Status)>,
    yaml: Option<Yaml>,
    has_failed_suite: bool,
    has_thrown: bool,
    tally: Option<Tally>,
}

struct Yaml {
    indent: usize,
    lines: Vec<String>,
    is_suite: bool,
    /// Inside a key that says nothing about the failure.
    is_skipping: bool,
    is_in_stack: bool,
}

/// A closing block of lines such as `# tests 6` and `# pass 5`.
#[derive(Default)]
pub struct Tally {
    pub tests: u64,
    pub suites: u64,
    passed: u64,
    pub failed: u64,
    skipped: u64,
}

impl Parser for TapParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        if self.read_yaml(line, log) {
            return;
        }
        self.settle(None, log);
        if let Some(comment) = line.body.strip_prefix('#') {
            return self.read_comment(line, comment.strip_prefix(' ').unwrap_or(comment), log);
        }
        if line.indent() < 2 && !line.is_blank() && self.is_complete() {
            self.close(log);
        }
        if let Some((number, title, status)) = result(line.body) {
            self.read_result(line.indent(), number, title, status, log);
        } else if line.text.starts_with("TAP version ") {
            *self = Self::default();
            log.begin();
        } else if let Some((count, rest)) = line.text.strip_prefix("1..").and_then(leading_number)
            && (rest.is_empty() || rest.starts_with(" #"))
        {
            if self.plan.is_some() {
                // The stream before this one broke off.
                *self = Self::default();
                log.leave();
            }
            (self.plan, self.last_line) = (Some(count), log.line_number);
            log.announce().stop_capture();
        } else if line.text.starts_with("Bail out!") && log.is_announced() {
            log.session().troubled_by(Trouble::Crash, line.text);
        } else if line.indent() > 0 && !line.body.starts_with("1..") {
            log.capture(line.text);
        }
    }

    fn end(&mut self, log: &mut Log) {
        let yaml = self.yaml.take();
        self.settle(yaml, log);
        if self.is_complete() {
            self.close(log);
        } else if !log.is_announced() && self.counts[1] > 0 && self.counts.iter().sum::<u64>() > 1 {
            // The plan was cut off, as by `tail`.
            log.tentative_summary(self.summary());
        }
    }
}

impl TapParser {
    fn is_complete(&self) -> bool {
        self.plan.is_some_and(|plan| self.number >= plan)
    }

    fn summary(&self) -> Summary {
        let counts = Counts::new(self.counts[0], self.counts[1], self.counts[2]);
        Summary::new(&format!("1..{}: {}", self.number, counts.describe()), counts).failing_if(self.has_failed_suite)
    }

    fn close(&mut self, log: &mut Log) {
        // What has come since may be another runner's.
        let now = std::mem::replace(&mut log.line_number, self.last_line);
        log.close(self.summary());
        log.line_number = now;
        *self = Self::default();
    }

    fn read_result(&mut self, indent: usize, number: Option<u64>, title: &str, status: Status, log: &mut Log) {
        if indent == 0 {
            let is_first_seen = self.number == 0 && self.plan.is_none() && !log.is_announced();
            match number {
                Some(number) if number == self.number + 1 || is_first_seen => self.number = number,
                None if log.is_announced() => self.number += 1,
                _ => return,
            }
        } else if !log.is_announced() || !indent.is_multiple_of(4) {
            return;
        }
        log.stop_capture();
        self.last_line = log.line_number;
        let title = title.replace("\\#", "#");
        self.held = Some((self.outline.id(indent, &title, " › "), title, status));
    }

    fn read_comment(&mut self, line: &Line, comment: &str, log: &mut Log) {
        if let Some(title) = comment.strip_prefix("Subtest: ") {
            self.outline.enter(line.indent(), &title.replace("\\#", "#"));
            return log.stop_capture();
        }
        if line.indent() == 0
            && (self.plan.is_some() || !log.is_announced())
            && let Some(tally) = Tally::read(&mut self.tally, comment)
        {
            let (runner, session) = (tallying_runner(log), log.session());
            (session.runner, session.is_listed) = (runner, session.is_announced);
            log.close(tally.summary("#").failing_if(self.has_failed_suite));
            *self = Self::default();
            return;
        }
        self.has_thrown |= comment.starts_with("Node.js v");
        log.capture(comment);
        let has_broken_setup = |log: &mut Log| log.session().has_failure("setup_file failed");
        if (comment.contains("syntax error") || comment.contains("No such file")) && has_broken_setup(log) {
            log.session().trouble = Some(Trouble::BuildError);
        }
    }

    /// Whether the line belongs to the block under a result.
    fn read_yaml(&mut self, line: &Line, log: &mut Log) -> bool {
        let Some(yaml) = &mut self.yaml else {
            if line.body == "---" && self.held.is_some() {
                let (indent, lines) = (line.indent(), Vec::new());
                self.yaml = Some(Yaml { indent, lines, is_suite: false, is_skipping: false, is_in_stack: false });
            }
            return self.yaml.is_some();
        };
        let is_outside = line.indent() < yaml.indent && !line.is_blank();
        if is_outside || (line.indent() == yaml.indent && line.body == "...") {
            let yaml = self.yaml.take();
            self.settle(yaml, log);
            return !is_outside;
        }
        if line.indent() == yaml.indent {
            yaml.is_suite |= line.body == "type: 'suite'";
            yaml.is_skipping = starts_with_any(line.body, ["duration_ms:", "type:", "failureType:"]);
            yaml.is_in_stack = line.body.starts_with("stack:");
        }
        if !yaml.is_skipping && yaml.lines.len() < 400 {
            // Node leaves the `at` off its frames.
            let is_frame = yaml.is_in_stack && line.indent() > yaml.indent && !line.body.starts_with("at ");
            let text = line.text.get(yaml.indent..).unwrap_or_default();
            yaml.lines.push(if is_frame { format!("  at {}", line.body) } else { text.to_owned() });
        }
        true
    }

    fn settle(&mut self, yaml: Option<Yaml>, log: &mut Log) {
        let Some((id, title, status)) = self.held.take() else { return };
        let (identify, session) = (tallying_runner(log).identify, log.session());
        let lines = || yaml.iter().flat_map(|yaml| &yaml.lines);
        if yaml.as_ref().is_some_and(|yaml| yaml.is_suite) {
            self.has_failed_suite |= status == Status::Failed;
            if status == Status::Failed && !lines().any(|line| line.contains(" subtest")) {
                session.troubled(Trouble::Other);
                session.capture_all([id.as_str()].into_iter().chain(lines().map(String::as_str)));
            }
            return;
        }
        if status == Status::Failed {
            if yaml.is_some() {
                fail(session, &identify(&id), std::mem::take(&mut self.has_thrown));
                session.capture_all(lines().map(String::as_str));
            } else {
                session.another_failure(&id);
            }
        }
        self.counts[status as usize] += 1;
        session.titled_case(id, Some(&title), status);
    }
}

impl Tally {
    /// Takes one line of the block, and gives the whole at its last.
    pub fn read(tally: &mut Option<Self>, entry: &str) -> Option<Self> {
        let (label, rest) = entry.split_once(' ')?;
        let (count, _) = leading_number(rest)?;
        match (label, tally.as_mut()) {
            ("tests", _) => *tally = Some(Self { tests: count, ..Self::default() }),
            ("suites", Some(tally)) => tally.suites = count,
            ("pass", Some(tally)) => tally.passed = count,
            ("fail" | "cancelled", Some(tally)) => tally.failed = tally.failed.saturating_add(count),
            ("skipped" | "todo", Some(tally)) => tally.skipped = tally.skipped.saturating_add(count),
            ("duration_ms", _) => return tally.take(),
            _ => {}
        }
        None
    }

    pub fn summary(&self, mark: &str) -> Summary {
        let Self { tests, passed, failed, skipped, .. } = *self;
        let line = format!("{mark} tests {tests} {mark} pass {passed} {mark} fail {failed} {mark} skipped {skipped}");
        Summary::new(&line, Counts::new(passed, failed, skipped))
    }
}

/// A whole file fails under its own path when it does not load, or when its process dies.
pub fn fail(session: &mut Session, id: &TestId, has_thrown: bool) {
    if id.kind == TestKind::File {
        session.trouble = session.trouble.max(Some(if has_thrown { Trouble::BuildError } else { Trouble::Crash }));
    } else {
        session.another_failure(id.as_str());
    }
}

fn tallying_runner(log: &Log) -> &'static Runner {
    log.runners.find(|runner| runner.ends_tap_with_a_tally).unwrap_or(&RUNNER)
}

/// `not ok 4 - title # TODO why`.
fn result(body: &str) -> Option<(Option<u64>, &str, Status)> {
    let (rest, status) = match body.strip_prefix("not ok") {
        Some(rest) => (rest, Status::Failed),
        None => (body.strip_prefix("ok")?, Status::Passed),
    };
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix(' ')? };
    let (number, rest) = leading_number(rest).map_or((None, rest), |(number, rest)| (Some(number), rest));
    let (title, directive) = rest.split_once(" # ").unwrap_or((rest, ""));
    let is_skipped = directive.get(..4).is_some_and(|word| ["skip", "todo"].contains(&&*word.to_ascii_lowercase()));
    let title = title.trim_start();
    let title = title.strip_prefix("- ").unwrap_or(title);
    // `bats --timing`.
    let timed = title.rsplit_once(" in ").filter(|(_, time)| matches!(leading_number(time), Some((_, "ms" | "sec"))));
    Some((number, timed.map_or(title, |(title, _)| title), if is_skipped { Status::Skipped } else { status }))
}
