//! The reports that our own probes write from inside a runner.

use serde::Deserialize;

use super::runner::Runner;
use super::session::{Counts, Session, Summary, Trouble};
use super::tasks::Package;
use crate::model::check::Status;
use crate::model::text::printable;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Report {
    /// Where the runner was started, from the root of the tree.
    directory: Option<String>,
    /// The probe cannot follow this runner. It only shows that tests really ran, and that the text is no replay.
    only_started: bool,
    tests: Vec<Test>,
    /// Why files did not load.
    load_errors: Vec<String>,
    /// Failures that belong to no test.
    errors: Vec<String>,
    /// Tests were due to run and did not.
    unfinished: bool,
}

#[derive(Deserialize)]
struct Test {
    id: String,
    title: Option<String>,
    status: Status,
    #[serde(default)]
    detail: String,
}

pub fn read(runner: &'static Runner, json: &[u8]) -> Session {
    let mut session = Session::new(runner);
    (session.is_announced, session.is_reported) = (true, true);
    // A probe makes its file as the session starts, and fills it at the end.
    let Ok(report) = serde_json::from_slice::<Report>(json) else { return session };
    session.package = report.directory.map(|directory| Package::Directory(directory.as_str().into()));
    if report.only_started {
        session.is_announced = false;
        return session;
    }
    for test in report.tests {
        if test.status == Status::Failed {
            session.another_failure(&test.id);
            session.capture_all(printable(&test.detail).lines());
        }
        session.titled_case(test.id, test.title.as_deref(), test.status);
    }
    for (trouble, errors) in [(Trouble::BuildError, report.load_errors), (Trouble::Other, report.errors)] {
        for error in errors {
            session.troubled(trouble);
            session.capture_all(printable(&error).lines());
        }
    }
    session.is_listed = true;
    let counts = Counts::of(&session.cases);
    // Giving up at a failure is an ending; giving up with nothing wrong is not.
    if !report.unfinished || session.is_failing() {
        session.stopped_early = report.unfinished;
        session.close(Summary::new(&counts.describe(), counts));
    }
    session
}
