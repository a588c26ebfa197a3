//! JUnit XML that is printed rather than written to a file.

use crate::verdict::junit;
use crate::verdict::parser::*;

const LONGEST: usize = 32 << 20;

pub const RUNNER: Runner = Runner { may_start, parser: parser::<PrintedJunitParser>(), ..junit::RUNNER };

fn may_start(line: &Line) -> bool {
    line.text.starts_with("<testsuite") || (line.text.starts_with("<?xml") && line.text.contains("<testsuite"))
}

#[derive(Default)]
pub struct PrintedJunitParser {
    /// The document so far, and the tag that ends it.
    document: Option<(String, &'static str)>,
}

impl Parser for PrintedJunitParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        if self.document.is_none() && starts_with_any(line.text, ["<testsuite", "<?xml"]) && may_start(line) {
            let end = if line.text.contains("<testsuites") { "</testsuites>" } else { "</testsuite>" };
            self.document = Some((String::new(), end));
        }
        let Some((document, end)) = &mut self.document else { return };
        let is_empty = document.is_empty() && line.text.ends_with("/>") && !line.text.contains("<testcase");
        document.extend([line.text, "\n"]);
        if line.text.ends_with(*end) || is_empty || document.len() > LONGEST {
            self.end(log);
        }
    }

    fn end(&mut self, log: &mut Log) {
        let mut sessions = Vec::new();
        if let Some((document, _)) = self.document.take() {
            junit::read(None, log.runners, document.as_bytes(), &mut sessions);
        }
        for mut session in sessions {
            session.is_reported = false;
            log.add(session);
        }
    }
}
