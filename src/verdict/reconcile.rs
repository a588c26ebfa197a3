//! Decides which sessions were real, and joins each with its report.

use std::collections::{HashMap, HashSet};

use super::runner::PrintedCounts;
use super::session::{Counts, Session, Trouble};
use super::signature::Masks;
use super::tasks::{Package, TaskReport};
use crate::model::check::Status;

#[derive(Default)]
pub struct Reports {
    /// From our probes: one for each session, in order.
    pub probed: Vec<Session>,
    /// One for each runner.
    pub junit: Vec<Session>,
}

/// `is_only` says whether the command starts the runner of that name and nothing else.
pub fn reconcile(
    mut sessions: Vec<Session>,
    reports: Reports,
    tasks: &TaskReport,
    is_only: impl Fn(&str) -> bool,
    masks: &Masks,
) -> Vec<Session> {
    let (mut probed, started): (Vec<_>, Vec<_>) = reports.probed.into_iter().partition(|report| report.is_announced);
    if !tasks.is_workspace && sessions.iter().all(|session| session.package.is_none()) {
        // Without a task runner, ids are spelled as the runner prints them.
        probed.iter_mut().for_each(|report| report.package = None);
    }
    if let [report] = &probed[..]
        && is_only(report.runner.name)
    {
        // Whatever else looks like a session was printed by its tests.
        let texts = sessions.into_iter().filter(|text| text.runner == report.runner && text.label.is_none());
        let own = texts.max_by_key(|text| (text.is_failing() == report.is_failing(), text.span.1));
        sessions = own.into_iter().collect();
    }
    join_probed(&mut sessions, probed);
    for text in &mut sessions {
        let is_anywhere = !matches!(text.package, Some(Package::Directory(_)));
        text.is_reported |=
            started.iter().any(|it| it.runner == text.runner && (is_anywhere || it.package == text.package));
    }
    if tasks.stopped_early && sessions.iter().any(|session| session.summary.is_some() && session.is_failing()) {
        // The task runner ended these itself.
        sessions.retain(|session| session.summary.is_some() || session.trouble.is_some());
    }
    for report in reports.junit {
        join_junit(&mut sessions, report);
    }
    for session in &mut sessions {
        tidy(session, masks);
    }
    sessions
}

/// Drops what only looks like a session: stray lines, and whole runs that a test printed.
pub fn without_look_alikes(mut sessions: Vec<Session>) -> Vec<Session> {
    sessions.retain(|session| session.is_announced || session.summary.is_some() || session.trouble.is_some());
    sessions.sort_by_key(|session| (session.span.0, std::cmp::Reverse(session.span.1)));
    // What lies wholly inside a session that ran to its end was printed by a test.
    let mut enclosed_until = 0;
    sessions.retain(|session| {
        let is_inside = session.span.1 < enclosed_until;
        if !is_inside && session.is_announced && session.is_sure {
            enclosed_until = session.span.1;
        }
        !is_inside
    });
    let sure: HashSet<_> = sessions.iter().filter(|session| session.is_sure).map(|it| it.runner.name).collect();
    sessions.retain(|it| it.is_announced || it.is_sure || it.summary.is_none() || !sure.contains(it.runner.name));
    sessions
}

fn join_probed(sessions: &mut Vec<Session>, mut reports: Vec<Session>) {
    let probed: Vec<_> = reports.iter().map(|report| report.runner).collect();
    let has_other_runner = sessions.iter().any(|it| it.is_sure && it.is_announced && !probed.contains(&it.runner));
    let alike: [fn(&Session, &Session) -> bool; 5] = [
        |text, report| text.package == report.package && text.counts() == report.counts(),
        |text, report| {
            text.package.is_some() && text.package == report.package && text.is_failing() == report.is_failing()
        },
        |text, report| text.counts() == report.counts(),
        |text, report| text.is_failing() == report.is_failing(),
        // A failure in the text that no report accounts for came from a session without a probe.
        |text, report| !text.is_failing() || report.summary.is_none(),
    ];
    for is_alike in alike {
        reports.retain_mut(|report| {
            let is_its_text = |it: &&mut Session| it.runner == report.runner && !it.is_reported && is_alike(it, report);
            sessions.iter_mut().find(is_its_text).map(|text| join(text, std::mem::take(report))).is_none()
        });
    }
    // Where the probe was at work, a stray summary that matches none of its reports came from a test.
    sessions.retain(|it| it.is_announced || it.is_sure || !probed.contains(&it.runner));
    // A session that printed nothing still counts, unless another runner's test may have started it.
    if !has_other_runner {
        sessions.extend(reports);
    }
}

fn join(text: &mut Session, report: Session) {
    // The printed counts are kept: they are what the user sees, and may differ from the report's.
    let is_failing = report.is_failing();
    text.summary = report.summary.map(|ours| text.summary.take().unwrap_or(ours).failing_if(is_failing));
    (text.is_announced, text.is_reported, text.is_listed) = (true, true, report.is_listed);
    text.stopped_early |= report.stopped_early;
    text.trouble = text.trouble.max(report.trouble);
    if text.notes.is_blank() {
        text.notes = report.notes;
    }
    if report.is_listed {
        // Its paths start where the runner did, whichever package the task was for.
        text.package = report.package.or(text.package.take());
        text.cases = report.cases;
        let mut printed: HashMap<_, _> = text.take_failures().into_iter().map(|it| (it.id, it.detail)).collect();
        text.failures = report.failures;
        let prints_more = text.runner.prints_more_than_it_reports;
        for failure in text.failures.iter_mut().filter(|failure| prints_more || failure.detail.is_blank()) {
            if let Some(detail) = printed.remove(&failure.id).filter(|detail| !detail.is_blank()) {
                failure.detail = detail;
            }
        }
    }
}

/// A JUnit report covers every session of its runner.
fn join_junit(sessions: &mut Vec<Session>, report: Session) {
    let is_its_text = |session: &Session| session.runner == report.runner && !session.is_reported;
    let (mut texts, others): (Vec<_>, Vec<_>) = std::mem::take(sessions).into_iter().partition(is_its_text);
    *sessions = others;
    let printed = report.runner.printed_counts;
    if texts.is_empty() {
        // Beside another runner's text, a report is a copy or a test's, unless its own runner may print nothing.
        if printed == PrintedCounts::Partial || sessions.iter().all(|session| session.runner.name.is_empty()) {
            sessions.push(report);
        }
        return;
    }
    let (counts, reported) = (Counts::sum(texts.iter().map(Session::counts)), report.counts());
    let takes_counts = counts == reported || (printed == PrintedCounts::Partial && counts.failed == reported.failed);
    let agrees = takes_counts
        || (texts.len() == 1 && texts[0].is_failing() == report.is_failing() && printed == PrintedCounts::Overlapping);
    if agrees && texts.iter().all(|text| text.summary.is_some()) {
        let has_tests = |text: &Session| text.counts().total() != Some(0);
        let lead = texts.iter().position(Session::is_failing).or(texts.iter().position(has_tests));
        let mut whole = texts.remove(lead.unwrap_or(0));
        for text in texts {
            whole.stopped_early |= text.stopped_early;
            whole.trouble = whole.trouble.max(text.trouble);
            text.notes.lines().for_each(|line| whole.notes.push(line));
        }
        if let Some(summary) = whole.summary.as_mut().filter(|summary| takes_counts && summary.counts != reported) {
            (summary.line, summary.counts) = (format!("{} (in all: {})", summary.line, reported.describe()), reported);
        }
        join(&mut whole, report);
        sessions.push(whole);
    } else {
        texts.iter_mut().for_each(|text| text.is_reported = true);
        sessions.extend(texts);
    }
    sessions.sort_by_key(|session| session.span.0);
}

/// Makes the failures and the list of tests agree with the summary, and their ids relative.
fn tidy(session: &mut Session, masks: &Masks) {
    if session.summary.as_ref().is_some_and(|summary| !summary.is_failing) {
        // These were look-alikes, or passed on a retry.
        session.take_failures();
        session.cases.retain(|case| case.status != Status::Failed);
    }
    if session.trouble == Some(Trouble::PossibleBuildError) && session.summary.is_some() {
        session.trouble = None;
    }
    let listed: HashSet<_> =
        session.cases.iter().filter(|case| case.status == Status::Failed).map(|case| &case.id).collect();
    let unlisted: Vec<_> =
        session.failures.iter().map(|failure| &failure.id).filter(|id| !listed.contains(id)).cloned().collect();
    unlisted.into_iter().for_each(|id| session.case(id, Status::Failed));
    let ids = session.cases.iter_mut().map(|case| &mut case.id);
    for id in ids.chain(session.failures.iter_mut().map(|failure| &mut failure.id)).filter(|id| id.contains('/')) {
        *id = masks.relative(id);
    }
}
