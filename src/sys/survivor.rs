//! Finding and ending a command that outlived both us and its supervisor.
//!
//! The command inherits a lock, so the lock is held for just as long as it lives. The lock's file names its process
//! group, and its session, which tells it from a later process with the same number.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::{Pid, Signal};

use super::lock::Lock;
use super::signal;

/// The time that each signal gets to work.
const PATIENCE: Duration = Duration::from_secs(2);

/// For the supervisor, which leads the session. Without this record, a survivor is only reported and not ended.
pub(super) fn record(lock: &File, group: Pid) {
    let line = format!("{} {}\n", group.as_raw_nonzero(), std::process::id());
    let _ = lock.write_all_at(line.as_bytes(), 0);
}

/// Ends the command that holds the lock at `path`, if any does. Returns whether the lock is free.
pub fn end(path: &Path) -> Result<bool> {
    let is_free = || anyhow::Ok(!path.exists() || Lock::if_free(path)?.is_some());
    if is_free()? {
        return Ok(true);
    }
    let group = recorded_group(path);
    for ending in [Signal::TERM, Signal::KILL] {
        // It fails where the group is gone or is another user's, and the lock then tells.
        let _ = group.map(|group| rustix::process::kill_process_group(group, ending));
        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            if is_free()? {
                return Ok(true);
            }
            signal::sleep(Duration::from_millis(10))?;
        }
    }
    Ok(false)
}

fn recorded_group(path: &Path) -> Option<Pid> {
    let text = std::fs::read_to_string(path).ok()?;
    let pid = |number: &str| Pid::from_raw(number.parse().ok().filter(|&number| number > 1)?);
    let (group, session) = text.lines().next()?.split_once(' ')?;
    let (group, session) = (pid(group)?, pid(session)?);
    (rustix::process::getsid(Some(group)) == Ok(session)).then_some(group)
}
