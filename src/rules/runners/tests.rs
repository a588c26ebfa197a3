//! The parsers against recordings of real runners, and against any bytes at all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Reader, ids};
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
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/runners");
    let mut recordings = Vec::new();
    for folder in std::fs::read_dir(root).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let labels = std::fs::read(folder.join("expected.json")).unwrap();
        for (case, label) in serde_json::from_slice::<BTreeMap<String, Label>>(&labels).unwrap() {
            let name = format!("{}/{case}", folder.file_name().unwrap().display());
            recordings.push(Recording { name, output: std::fs::read(folder.join(case + ".log")).unwrap(), label });
        }
    }
    recordings.sort_by(|left, right| left.name.cmp(&right.name));
    recordings
}

fn read_in_chunks(check: &Check, output: &[u8], size: usize, code: i32, baseline: Option<&Outcome>) -> Outcome {
    let mut reader = Reader::new(check, &[Path::new("/work/tree")]);
    output.chunks(size).for_each(|chunk| reader.feed(chunk));
    reader.finish(Ending::Code(code), baseline)
}

impl Recording {
    fn outcome(&self) -> Outcome {
        read_in_chunks(&Check::shell("check"), &self.output, usize::MAX, self.label.exit_code, None)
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
            && want.failing.iter().all(|name| got.failing().any(|id| ids::is_named(id, name)))
            && got.failing().all(|id| got.tests.iter().any(|test| test.id == id))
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
