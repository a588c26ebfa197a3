//! RSpec's progress and documentation formats.

use crate::verdict::parser::*;

pub const RUNNER: Runner = Runner {
    name: "rspec",
    may_start: |line| {
        line.text == "Failures:"
            || line.text.starts_with("An error occurred ")
            || (starts_with_count(line.text) && total(line.text).is_some())
    },
    parser: parser::<RspecParser>(),
    identify: |id| TestId::new(id, "", id, ""),
    prints_more_than_it_reports: true,
    is_frame: |line| starts_with_any(line, ["# ./", "# /", "from "]) && line.contains(":in "),
    foreign_frames: Names("/gems/"),
    path_extensions: Names("rb"),
    ..Runner::NONE
};

#[derive(Default)]
pub struct RspecParser {
    is_in_failures: bool,
    is_after_time: bool,
    /// The failures themselves were cut off, so the closing list is all there is.
    needs_list: bool,
}

impl Parser for RspecParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        let is_after_time = std::mem::take(&mut self.is_after_time);
        if let Some(total) = total(text) {
            let errors = count_before(text, &["error"]);
            let tested = Counts::out_of(total, count_before(text, &["failure"]), count_before(text, &["pending"]));
            let session = log.session();
            session.trouble = session.trouble.filter(|_| errors > 0).or((errors > 0).then_some(Trouble::Other));
            self.needs_list = session.failures.is_empty();
            log.close_if(is_after_time, Summary::new(text, Counts::sum([tested, Counts::new(0, errors, 0)])));
        } else if text.starts_with("Finished in ") && text.contains("files took") {
            (self.is_after_time, self.is_in_failures) = (true, false);
            log.stop_capture();
        } else if text.starts_with("An error occurred while loading ./") {
            log.session().troubled(Trouble::BuildError);
            log.capture(text);
        } else if starts_with_any(text, ["An error occurred in a", "An error occurred while loading"]) {
            log.session().take_notes();
            log.capture(text);
        } else if text == "Failures:" {
            self.is_in_failures = true;
        } else if let Some(title) = numbered(line.body).filter(|_| self.is_in_failures && line.indent() == 2) {
            log.session().another_failure(title);
        } else if let Some((_, title)) = text.strip_prefix("rspec ").and_then(|rest| rest.split_once(" # ")) {
            if let Some(session) = log.ended().filter(|_| self.needs_list) {
                session.another_failure(title);
            }
        } else if self.is_in_failures && line.indent() == 0 && !line.is_blank() {
            log.stop_capture();
        } else {
            log.capture(text);
        }
    }
}

fn total(text: &str) -> Option<u64> {
    let (total, rest) = leading_number(text)?;
    (starts_with_any(rest, [" example, ", " examples, "]) && rest.contains(" failure")).then_some(total)
}
