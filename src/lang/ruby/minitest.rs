//! minitest, also as Rails prints it.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "minitest",
    may_start: |line| line.text == "# Running:" || (starts_with_count(line.text) && counts(line.text).is_some()),
    parser: parser::<MinitestParser>(),
    identify: |id| TestId::new(id, "", id.split_once('#').map_or(id, |(_, name)| name), ""),
    ..Runner::NONE
};

#[derive(Default)]
pub struct MinitestParser {
    has_finished: bool,
    /// The next line names a failing test.
    is_before_name: bool,
}

impl Parser for MinitestParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        let heading = numbered(line.body).unwrap_or(text);
        if std::mem::take(&mut self.is_before_name) && text.ends_with(':') {
            let name = text.trim_end_matches(':');
            let (id, place) = name.rsplit_once(" [").filter(|_| name.ends_with(']')).unwrap_or((name, ""));
            log.session().failure(id);
            log.capture(place.trim_end_matches(']'));
        } else if text == "# Running:" {
            *self = Self::default();
            log.begin();
        } else if let Some(counts) = counts(text) {
            log.close_if(self.has_finished, Summary::new(text, counts));
            self.has_finished = false;
        } else if text.starts_with("Finished in ") && !text.contains("files took") {
            self.has_finished = true;
            log.stop_capture();
        } else if matches!(heading, "Failure:" | "Error:" | "Skipped:") {
            self.is_before_name = heading != "Skipped:";
            log.stop_capture();
        } else if let Some((id, status)) = verbose(text) {
            log.session().case(id, status);
        } else if starts_with_any(text, ["bin/rails test ", "rails test "]) {
            log.stop_capture();
        } else {
            log.capture(text);
        }
    }
}

fn counts(text: &str) -> Option<Counts> {
    let (total, rest) = leading_number(text)?;
    let is_summary = starts_with_any(rest, [" runs, ", " tests, "]) && rest.contains(" assertions, ");
    let count = |labels| count_before(rest, labels);
    (is_summary && rest.ends_with(" skips"))
        .then(|| Counts::out_of(total, count(&["failure", "error"]), count(&["skip"])))
}

/// `CartTest#test_total = 0.00 s = F`.
fn verbose(text: &str) -> Option<(&str, Status)> {
    let (start, mark) = text.split_at_checked(text.len().checked_sub(1)?)?;
    let status = match mark {
        "." => Status::Passed,
        "F" | "E" => Status::Failed,
        "S" => Status::Skipped,
        _ => return None,
    };
    Some((start.strip_suffix(" s = ")?.rsplit_once(" = ")?.0, status))
}
