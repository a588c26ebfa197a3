//! The records of judgements that are no run: those of `audit` and `judge`.

use std::path::Path;

use anyhow::Result;

use super::layout::{Layout, RunDirectory};
use crate::sys::disk;
use crate::sys::lock::Lock;

/// Earlier records are removed.
const KEPT: usize = 10;

/// A new, empty record, with its driver's lock. `here` is where the command was typed.
pub fn claim(layout: &Layout, here: &Path) -> Result<(RunDirectory, Lock)> {
    let audits = layout.private_directory("audits")?;
    let directory = |name: String| RunDirectory { path: audits.join(&name), name };
    let _turn = Lock::wait(&audits.with_extension("lock"))?;
    let names = std::fs::read_dir(&audits)?.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let mut numbers: Vec<u64> = names.collect();
    numbers.sort_unstable();
    for old in numbers.iter().rev().skip(KEPT - 1).map(|number| directory(number.to_string())) {
        if let Some(_idle) = Lock::if_free(&old.driver_lock())? {
            disk::remove(&old.path)?;
        }
    }
    let new = directory((numbers.last().unwrap_or(&0) + 1).to_string());
    let lock = Lock::wait(&new.driver_lock())?;
    lock.announce("audit", here);
    Ok((new, lock))
}
