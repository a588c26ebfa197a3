//! The tests that have failed in a check that is still running. They let `fix` start early, and are part of no verdict.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::lang;
use crate::model::check::{Ending, Failure};
use crate::model::plan::Check;
use crate::sys::disk::{self, Disk};

/// The output is read again from its start at each look, so it has a limit.
const MOST_BYTES: usize = 2 << 20;
/// Looking takes at most one part in this many of the check's time.
const TIME_SHARE: u32 = 20;

pub struct FailuresSoFar<'a> {
    check: &'a Check,
    /// The worktree first.
    roots: &'a [&'a Path],
    /// Where probes report the failures of runners that print them only at the end.
    reports: PathBuf,
    output: Vec<u8>,
    began: Instant,
    spent: Duration,
}

impl<'a> FailuresSoFar<'a> {
    pub fn new(check: &'a Check, roots: &'a [&'a Path], reports: PathBuf) -> Self {
        Self { check, roots, reports, output: Vec::new(), began: Instant::now(), spent: Duration::ZERO }
    }

    /// Takes the next piece of output, and returns the failures that have their text by now.
    pub fn after(&mut self, chunk: &[u8]) -> Vec<Failure> {
        if self.output.len() > MOST_BYTES {
            return Vec::new();
        }
        self.output.extend(chunk);
        if self.spent * TIME_SHARE > self.began.elapsed() {
            return Vec::new();
        }
        let looking = Instant::now();
        let mut failures = self.read().unwrap_or_default();
        failures.retain(|failure| !failure.detail.trim().is_empty());
        self.spent += looking.elapsed();
        failures
    }

    fn read(&self) -> Option<Vec<Failure>> {
        let mut reader = lang::output_reader(self.check, self.roots).ok()?;
        // Half a line may hold half a test's name.
        reader.feed(&self.output[..memchr::memrchr(b'\n', &self.output).map_or(0, |end| end + 1)]);
        for file in disk::entries(&self.reports) {
            reader.feed_report(file.extension()?.to_str()?, &std::fs::read(&file).ok()?);
        }
        Some(reader.finish_in(&Disk(self.roots[0]), Ending::Code(1), None).failures)
    }
}
