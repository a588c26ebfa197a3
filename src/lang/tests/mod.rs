//! The reader as a whole: on recordings, on written cases, and on any bytes at all.

mod builds;
mod commands;
mod ids;
mod recordings;
mod shapes;
mod signatures;
mod verdicts;
mod workspaces;

use std::path::Path;

use crate::model::check::{Ending, Outcome};
use crate::model::plan::Check;
use crate::verdict::OutputReader;

fn reader(check: &Check, output: impl AsRef<[u8]>) -> OutputReader {
    let mut reader = super::output_reader(check, &[Path::new("/home/dev/tree")]).unwrap();
    reader.feed(output.as_ref());
    reader
}

fn judge(output: impl AsRef<[u8]>, code: i32) -> Outcome {
    reader(&Check::shell("check"), output).finish(Ending::Code(code), None)
}

fn fixtures() -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/runners")
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(fixtures().join(name)).unwrap()
}

/// Such as `red`, or `inconclusive no-tests`.
fn decision(outcome: &Outcome) -> String {
    [outcome.verdict.name()].into_iter().chain(outcome.reason.map(|reason| reason.name())).collect::<Vec<_>>().join(" ")
}
