//! Ending a command that outlived both us and its supervisor.
//!
//! The command inherits a lock, as does most of what it starts. So the lock is held for as long as any of them lives,
//! and tells them from later processes with the same numbers.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::process::{Pid, Signal};

use super::lock::Lock;
use super::signal;

/// The time that each signal gets to work.
const PATIENCE: Duration = Duration::from_secs(2);

/// Ends the process groups that hold the lock at `path`, if any do. Returns whether the lock is free.
pub fn end(path: &Path) -> Result<bool> {
    let is_free = || anyhow::Ok(!path.exists() || Lock::if_free(path)?.is_some());
    for ending in [Signal::TERM, Signal::KILL] {
        let began = Instant::now();
        while began.elapsed() < PATIENCE {
            if is_free()? {
                return Ok(true);
            }
            let groups = holders(path).into_iter().filter_map(|pid| rustix::process::getpgid(Some(pid)).ok());
            for group in groups.filter(|&group| group != rustix::process::getpgrp() && !group.is_init()) {
                // It fails where the group is gone or is another user's, and the lock then tells.
                let _ = rustix::process::kill_process_group(group, ending);
            }
            signal::sleep(signal::TICK)?;
        }
    }
    is_free()
}

#[cfg(target_os = "linux")]
fn holders(lock: &Path) -> Vec<Pid> {
    use std::fs;

    let (entries, lock) =
        (|directory: &Path| fs::read_dir(directory).into_iter().flatten().flatten(), lock.canonicalize());
    let holds = |process: &Path| {
        entries(&process.join("fd")).any(|descriptor| {
            let info = || fs::read_to_string(process.join("fdinfo").join(descriptor.file_name()));
            descriptor.path().read_link().is_ok_and(|file| lock.as_ref().is_ok_and(|lock| file == *lock))
                && info().is_ok_and(|info| info.contains("FLOCK"))
        })
    };
    let pid_of = |process: fs::DirEntry| {
        Pid::from_raw(process.file_name().to_str()?.parse().ok()?).filter(|_| holds(&process.path()))
    };
    entries(Path::new("/proc")).filter_map(pid_of).collect()
}

#[cfg(not(target_os = "linux"))]
fn holders(lock: &Path) -> Vec<Pid> {
    // The command has the lock open for writing, which tells it from a backup that happens to read the file.
    let listed = std::process::Command::new("/usr/sbin/lsof").args(["-F", "pa", "--"]).arg(lock).output();
    let listed = listed.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let processes = listed.split('p').filter(|fields| fields.lines().any(|field| field == "au"));
    processes.filter_map(|fields| Pid::from_raw(fields.lines().next()?.parse().ok()?)).collect()
}
