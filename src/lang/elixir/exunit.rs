//! ExUnit, as `mix test` runs it. Passing tests are named only under `--trace`.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "exunit",
    may_start: |line| {
        starts_with_any(line.text, ["Running ExUnit with", "== Compilation error in", NO_TESTS])
            || is_time(line.text)
            || line.text.ends_with(".exs]")
            || failure(line).is_some()
    },
    parser: parser::<ExunitParser>(),
    identify: |id| TestId::new(id, "", id.split_once(' ').map_or(id, |(_, title)| title), ""),
    is_progress: |line| line.starts_with("Generated ") && line.ends_with(" app"),
    is_frame: |line| line.contains(".ex:") || line.contains(".exs:"),
    path_extensions: Names("ex exs"),
    ..Runner::NONE
};

const NO_TESTS: &str = "There are no tests to run";

#[derive(Default)]
pub struct ExunitParser {
    /// The module whose tests `--trace` is listing.
    module: String,
    is_after_time: bool,
}

impl Parser for ExunitParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        let is_after_time = self.is_after_time;
        self.is_after_time = is_time(text) || (is_after_time && line.is_blank());
        if text.starts_with("Running ExUnit with") {
            log.begin();
        } else if let Some(counts) = counts(text) {
            log.close_if(is_after_time, Summary::new(text, counts));
        } else if text == NO_TESTS {
            log.close(Summary::empty(text));
        } else if text.starts_with("== Compilation error in") {
            log.session().troubled(Trouble::BuildError);
            log.capture(text);
        } else if let Some(id) = failure(line) {
            let session = log.session();
            session.cases.iter_mut().rfind(|case| case.id == id).into_iter().for_each(|it| it.status = Status::Failed);
            session.another_failure(&id);
        } else if text.contains(": failure on setup_all callback") {
            log.session().troubled(Trouble::Other);
            log.capture(text);
        } else if text.starts_with("--max-failures reached") {
            log.session().stopped_early = true;
        } else if let Some((module, _)) = text.split_once(" [").filter(|_| text.ends_with(".exs]")) {
            self.module = module.to_owned();
        } else if let Some((name, result)) = traced(text) {
            let status = if matches!(result, "skipped" | "excluded") { Status::Skipped } else { Status::Passed };
            log.session().case(id(&self.module, name), status);
        } else if line.indent() == 0 && !line.is_blank() && log.session().trouble != Some(Trouble::BuildError) {
            log.stop_capture();
        } else {
            log.capture(text);
        }
    }
}

fn is_time(text: &str) -> bool {
    text.starts_with("Finished in ") && text.contains("s async, ")
}

fn id(module: &str, name: &str) -> String {
    format!("{module} {}", name.strip_prefix("test ").unwrap_or(name))
}

/// The id from `  1) test sums prices (CartTest)`.
fn failure(line: &Line) -> Option<String> {
    let (name, module) = numbered(line.body)?.strip_suffix(')')?.rsplit_once(" (")?;
    (module.starts_with(char::is_uppercase) && !module.contains(' ')).then(|| id(module, name))
}

/// The name and the result from `  * test sums prices (0.1ms) [L#6]`.
fn traced(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix("  * ")?.rsplit_once(") [L#")?.0.rsplit_once(" (")
}

fn counts(text: &str) -> Option<Counts> {
    let count = |label| count_before(text, &[label]);
    // From Elixir 1.20: `Result: 2/3 passed (1/1 doctest, 1/2 tests), 1 skipped`.
    if let Some((passed, rest)) = text.strip_prefix("Result: ").and_then(leading_number) {
        let ran = rest.strip_prefix('/').and_then(leading_number).map_or(passed, |(ran, _)| ran);
        let counts =
            Counts::new(passed, ran.saturating_sub(passed) + count("invalid"), count("skipped") + count("excluded"));
        return (rest.contains(" passed") || rest.starts_with(" tests")).then_some(counts);
    }
    // Before: `1 doctest, 4 tests, 1 failure, 1 skipped`. Excluded tests are part of the total, unless they are in brackets.
    let (parts, excluded) = text.split_once(" (").unwrap_or((text, ""));
    let before_failures = &parts[..parts.find(" failure").filter(|_| starts_with_count(text))?];
    let kinds = before_failures.rsplit_once(", ")?.0;
    let total = kinds.split(", ").map(|kind| Some(leading_number(kind)?.0)).sum::<Option<u64>>()?;
    let counts = Counts::out_of(total, count("failure") + count("invalid"), count("skipped") + count("excluded"));
    Some(Counts::sum([counts, Counts::new(0, 0, count_before(excluded, &["excluded"]))]))
}
