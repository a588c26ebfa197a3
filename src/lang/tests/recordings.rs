//! The parsers against recordings of real runners, and against any bytes at all.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde::Deserialize;

use super::{decision, fixtures, judge, reader};
use crate::model::check::{Ending, Outcome, Reason, Verdict};
use crate::model::plan::Check;

#[derive(Deserialize)]
struct Label {
    exit_code: i32,
    verdict: Verdict,
    reason: Option<Reason>,
    passed: Option<u64>,
    failed: Option<u64>,
    skipped: Option<u64>,
    failing: Vec<String>,
    same_failure_as: Option<String>,
    different_failure_from: Option<String>,
    #[serde(default)]
    undecidable: bool,
}

struct Recording {
    name: String,
    output: Vec<u8>,
    label: Label,
}

fn recordings() -> Vec<Recording> {
    let mut recordings = Vec::new();
    for folder in std::fs::read_dir(fixtures()).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
    {
        let labels = std::fs::read(folder.join("expected.json")).unwrap();
        for (case, label) in serde_json::from_slice::<BTreeMap<String, Label>>(&labels).unwrap() {
            let name = format!("{}/{case}", folder.file_name().unwrap().display());
            recordings.push(Recording { name, output: std::fs::read(folder.join(case + ".log")).unwrap(), label });
        }
    }
    recordings.sort_by(|left, right| left.name.cmp(&right.name));
    recordings
}

impl Recording {
    fn outcome(&self) -> Outcome {
        judge(&self.output, self.label.exit_code)
    }
}

#[test]
fn recordings_are_judged_as_labelled() {
    let recordings = recordings();
    assert!(recordings.len() > 200);
    let mut wrong = Vec::new();
    for recording in recordings.iter().filter(|recording| !recording.label.undecidable) {
        let (got, want) = (recording.outcome(), &recording.label);
        let signature = |case: &String| {
            let name = format!("{}/{case}", recording.name.split('/').next().unwrap());
            recordings.iter().find(|other| other.name == name).unwrap().outcome().signature
        };
        let counts = [(got.passed, want.passed), (got.failed, want.failed), (got.skipped, want.skipped)];
        let is_plain = want.reason.is_none();
        let is_right = (got.verdict, got.reason) == (want.verdict, want.reason)
            && (!is_plain || counts.iter().all(|(got, want)| want.is_none() || got == want))
            && got.failures.len() == want.failing.len()
            && want.failing.iter().all(|name| got.failing().any(|id| id.is_named(name)))
            && got.failing().all(|id| got.tests.iter().any(|test| test.id == *id))
            && got.signature.is_empty() == got.is_green()
            && got.excerpt.is_empty() == got.is_green()
            && !got.summary.is_empty()
            && want.same_failure_as.iter().all(|case| signature(case) == got.signature)
            && want.different_failure_from.iter().all(|case| signature(case) != got.signature);
        if !is_right {
            let ids: Vec<_> = got.failing().collect();
            wrong.push(format!(
                "{}: {:?} {:?} {counts:?} {ids:?} {}",
                recording.name, got.verdict, got.reason, got.summary
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_failure_is_shown_by_its_assertion_and_not_by_the_end_of_the_log() {
    let hides_values = ["gradle/red", "bats/red"];
    for recording in recordings().iter().filter(|it| it.name.ends_with("/red") && !hides_values.contains(&&*it.name)) {
        let outcome = recording.outcome();
        let excerpt = &outcome.excerpt;
        assert!(excerpt.contains("13") && excerpt.contains("12"), "{}:\n{excerpt}", recording.name);
        assert!(excerpt.lines().count() < 25 && !excerpt.contains('\x1b'), "{}:\n{excerpt}", recording.name);
        assert!(outcome.only_tests_failed, "{}", recording.name);
    }
}

#[test]
fn a_failing_run_stays_red_before_or_after_any_passing_one() {
    let recordings = recordings();
    let named = |case: &'static str| recordings.iter().filter(move |it| it.name.ends_with(case));
    for (red, green) in named("/red").flat_map(|red| named("/green").map(move |green| (red, green))) {
        let (alone, passed) = (red.outcome(), green.outcome().passed);
        for pair in [[red, green], [green, red]] {
            let outcome = judge([&pair[0].output[..], &pair[1].output].concat(), 0);
            let names = format!("{}; {}", pair[0].name, pair[1].name);
            assert_eq!((decision(&outcome), outcome.failed), ("red".into(), alone.failed), "{names}");
            assert_eq!(outcome.passed, alone.passed.zip(passed).map(|(left, right)| left + right), "{names}");
            assert!(outcome.failing().eq(alone.failing()), "{names}");
        }
    }
}

#[test]
fn two_passing_runs_are_green_whichever_runners_they_are_from() {
    let recordings = recordings();
    let greens = || recordings.iter().filter(|it| it.name.ends_with("/green") || it.name.ends_with("/green-v"));
    for (first, second) in greens().flat_map(|first| greens().map(move |second| (first, second))) {
        let outcome = judge([&first.output[..], &second.output].concat(), 0);
        assert_eq!(decision(&outcome), "green", "{}; {}", first.name, second.name);
    }
}

#[test]
fn line_endings_and_chunks_change_nothing() {
    for (number, recording) in recordings().iter().enumerate() {
        let whole = recording.outcome();
        let code = recording.label.exit_code;
        assert_eq!(in_chunks(&recording.output, 1 + number % 23, code), whole, "{}", recording.name);
        assert_eq!(judge(recording.output.replace("\n", "\r\n"), code), whole, "{}", recording.name);
    }
}

#[test]
fn two_runs_that_are_interleaved_behind_labels_read_as_they_do_alone() {
    let recordings = recordings();
    let green = recordings.iter().find(|it| it.name == "pytest/green").unwrap();
    let prefixes =
        [["web:test: ", "api:test: "], ["web-1  | ", "api-1  | "], ["[0] ", "[1] "], ["ci | [web] ", "ci | [api] "]];
    // A jump to the first column writes over the label.
    let jumps = |it: &Recording| it.output.contains(&b'\r') || it.output.contains_str("\x1b[1G");
    let plain = recordings.iter().filter(|it| !it.name.starts_with("workspaces/") && !jumps(it));
    let mut wrong = Vec::new();
    for (recording, prefixes) in plain.filter(|it| it.output.lines().count() > 1).zip(prefixes.iter().cycle()) {
        let mut texts = [recording, green].map(|it| it.output.lines());
        let mut output = Vec::new();
        for _ in 0..recording.output.lines().count().max(green.output.lines().count()) {
            for (prefix, lines) in prefixes.iter().zip(&mut texts) {
                output.extend(lines.next().into_iter().flat_map(|line| [prefix.as_bytes(), line, b"\n"].concat()));
            }
        }
        let (alone, got) = (recording.outcome(), judge(&output, recording.label.exit_code));
        let is_alike = (alone.reason == Some(Reason::NoTests) || got.verdict == alone.verdict)
            && got.failing().map(|id| id.local()).eq(alone.failing().map(|id| id.as_str()))
            && alone.passed.is_none_or(|passed| got.passed == green.label.passed.map(|more| passed + more));
        if !is_alike {
            wrong.push(format!(
                "{} behind {}: {} {:?}, {}",
                recording.name,
                prefixes[0],
                decision(&got),
                got.passed,
                got.summary
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn in_chunks(output: &[u8], size: usize, code: i32) -> Outcome {
    let mut reader = reader(&Check::shell("check"), "");
    output.chunks(size).for_each(|chunk| reader.feed(chunk));
    reader.finish(Ending::Code(code), None)
}

/// Real lines, shuffled, cut and spliced, reach far more of the parsers than random bytes do.
#[test]
fn no_input_panics_or_depends_on_its_chunks() {
    let recordings = recordings();
    let written = [super::shapes::ALL.concat()];
    let outputs = recordings.iter().map(|it| &it.output[..]).chain(written.iter().map(String::as_bytes));
    let lines: Vec<&[u8]> = outputs.flat_map(|output| output.lines_with_terminator()).collect();
    let piece = (0..lines.len(), 1..40_usize, any::<(u8, u8)>(), vec(any::<u8>(), 0..3));
    let cases = std::env::var("PROPTEST_CASES").map_or(400, |cases| cases.parse().unwrap());
    let config = Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&(vec(piece, 0..12), 1..200_usize, 0..2), |(pieces, size, code)| {
        let mut output = Vec::new();
        for (start, count, (head, tail), noise) in pieces {
            let text = lines[start..lines.len().min(start + count)].concat();
            let from = if head < 60 { usize::from(head).min(text.len()) } else { 0 };
            let to = if tail < 60 { text.len().saturating_sub(tail.into()).max(from) } else { text.len() };
            output.extend(text[from..to].iter().chain(&noise));
        }
        let outcome = judge(&output, code);
        prop_assert_eq!(&in_chunks(&output, size, code), &outcome);
        prop_assert!(code == 0 || !outcome.is_green());
        for id in outcome.tests.iter().map(|test| &test.id) {
            let spelling = id.as_str();
            prop_assert!(
                id.is_named(spelling)
                    || spelling.trim() != spelling
                    || spelling.starts_with("./")
                    || spelling.is_empty()
            );
            prop_assert!(spelling.ends_with(&[id.name(), id.case()].concat()));
        }
        Ok(())
    });
    result.unwrap();
}

#[test]
fn a_summary_is_found_after_an_endless_line() {
    let output = [vec![b'.'; 3 << 20], b"\n1 failed, 2 passed in 0.01s\n".to_vec()].concat();
    assert_eq!(in_chunks(&output, 4099, 0), judge(&output, 0));
    assert_eq!(decision(&judge(&output, 0)), "red");
}
