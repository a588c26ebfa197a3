//! JUnit XML, with ids spelled as the runner that wrote it spells them in its text.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::parser::*;
use super::runner::Runners;
use crate::model::text::printable;

/// Whichever runner wrote a report that names no writer we know.
pub const RUNNER: Runner = Runner { name: "junit", identify, ..Runner::NONE };

/// `class.name`; or `class > name`, where the class is a file or a title.
fn identify(id: &str) -> TestId {
    match id.split_once(" > ") {
        Some((file, _)) if file.contains('.') && !file.contains(' ') => TestId::new(id, file, last_part(id, " > "), ""),
        Some(_) => titled(id, " > "),
        None => method_id(id),
    }
}

#[derive(Default)]
struct Case {
    id: String,
    status: Option<Status>,
    message: String,
    detail: String,
    is_load_error: bool,
    /// The test is allowed to fail, though the report may give its failure too.
    is_todo: bool,
}

/// Adds a file to the session of its runner, since one run may write a file per class.
pub fn read(writer: Option<&'static Runner>, runners: &Runners, xml: &[u8], sessions: &mut Vec<Session>) {
    let mut runner = writer.unwrap_or(&RUNNER);
    let xml = String::from_utf8_lossy(xml);
    let mut reader = Reader::from_str(&xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut cases, mut case) = (Vec::new(), None::<Case>);
    let (mut depth, mut is_in_failure, mut is_whole) = (0_usize, false, false);
    while let Ok(event) = reader.read_event() {
        let text = match event {
            Event::Start(tag) => {
                match (tag.name().as_ref(), &mut case) {
                    ("testsuites" | "testsuite", _) if *runner == RUNNER => {
                        runner = runners.find(|it| (it.wrote_junit)(&|name| attribute(&tag, name))).unwrap_or(runner);
                    }
                    ("testsuites" | "testsuite", _) => {}
                    _ if depth == 0 => return,
                    ("testcase", _) => case = Some(Case::new(runner, runners, &tag)),
                    ("skipped", Some(case)) if attribute(&tag, "type") == "todo" => {
                        (case.status, case.is_todo) = (Some(Status::Skipped), true);
                    }
                    ("failure" | "error", Some(case)) if !case.is_todo => {
                        case.message = attribute(&tag, "message");
                        case.is_load_error |= runner.junit_load_failure == Some(&case.message);
                        (case.status, is_in_failure) = (Some(Status::Failed), true);
                    }
                    ("skipped", Some(case)) => case.status = case.status.or(Some(Status::Skipped)),
                    _ => {}
                }
                depth += 1;
                continue;
            }
            Event::End(tag) => {
                cases.extend(case.take_if(|_| tag.name().as_ref() == "testcase"));
                depth = depth.saturating_sub(1);
                (is_in_failure, is_whole) = (false, depth == 0);
                continue;
            }
            Event::Text(text) if is_in_failure => text.to_string(),
            Event::CData(text) if is_in_failure => text.to_string(),
            Event::GeneralRef(name) if is_in_failure => unescape(&format!("&{};", &*name)),
            Event::Eof => break,
            _ => continue,
        };
        if let Some(case) = &mut case {
            case.detail.push_str(&text);
        }
    }
    // A linter with nothing to say writes an empty report, and is no test runner.
    if depth == 0 && (!is_whole || (cases.is_empty() && *runner == RUNNER)) {
        return;
    }
    let at = sessions.iter().position(|session| session.runner == runner).unwrap_or_else(|| {
        let mut session = Session::new(runner);
        session.close(Summary::empty(""));
        sessions.push(session);
        sessions.len() - 1
    });
    add(cases, is_whole, &mut sessions[at]);
}

fn add(cases: Vec<Case>, is_whole: bool, session: &mut Session) {
    let known = session.cases.len();
    for Case { id, status, message, detail, is_load_error, .. } in cases {
        if status == Some(Status::Failed) {
            if is_load_error {
                session.troubled(Trouble::BuildError)
            } else {
                session.another_failure(&id)
            }
            let first = message.lines().next().filter(|first| !detail.contains(first.trim()));
            session.capture_all(printable(&[first.map_or("", |_| &message), &detail].join("\n")).lines());
        }
        session.case(id, status.unwrap_or(Status::Passed));
    }
    (session.is_announced, session.is_listed, session.is_reported) = (true, true, true);
    // A file that breaks off leaves the session without a summary for good.
    let counts = Counts::sum([session.counts(), Counts::of(&session.cases[known..])]);
    session.summary = session.summary.take().filter(|_| is_whole).map(|_| Summary::new(&counts.describe(), counts));
}

impl Case {
    fn new(runner: &Runner, runners: &Runners, tag: &BytesStart) -> Self {
        let (class, name) = (attribute(tag, "classname"), attribute(tag, "name"));
        let id = (runner.junit_id)(&class, &name).unwrap_or_else(|| {
            let separator = if class.contains(' ') || runners.is_source_path(&class) { " > " } else { "." };
            if name.starts_with(&class) { name } else { [&class, separator, &name].concat() }
        });
        let did_not_run = matches!(attribute(tag, "status").as_str(), "notrun" | "disabled" | "skipped");
        Self { id, status: did_not_run.then_some(Status::Skipped), ..Self::default() }
    }
}

fn attribute(tag: &BytesStart, name: &str) -> String {
    tag.try_get_attribute(name).ok().flatten().map(|attribute| unescape(&attribute.value)).unwrap_or_default()
}

fn unescape(text: &str) -> String {
    quick_xml::escape::unescape(text).map_or_else(|_| text.to_owned(), String::from)
}
