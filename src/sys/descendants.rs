//! Finding every process that a child left behind.

use rustix::process::Pid;

pub fn is_alive(pid: u32) -> bool {
    let pid = i32::try_from(pid).ok().and_then(Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
}

/// Orphans become our children instead of init's, so that detaching does not hide them. macOS has no such setting.
pub fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// Our children, and theirs, all the way down.
pub fn all() -> Vec<Pid> {
    let processes = processes_and_parents();
    let mut found = vec![rustix::process::getpid().as_raw_nonzero().get()];
    let mut next = 0;
    while let Some(&ancestor) = found.get(next) {
        found.extend(processes.iter().filter(|(_, parent)| *parent == ancestor).map(|(pid, _)| *pid));
        next += 1;
    }
    found.into_iter().skip(1).filter_map(Pid::from_raw).collect()
}

/// Whether any of our descendants listens on a TCP port. Where that cannot be told, the answer is yes.
pub fn has_a_server() -> bool {
    any_listens(&all().iter().map(|pid| pid.as_raw_nonzero().to_string()).collect::<Vec<_>>())
}

#[cfg(target_os = "linux")]
fn any_listens(pids: &[String]) -> bool {
    const LISTEN: &str = "0A";
    let Ok(table) = std::fs::read_to_string("/proc/net/tcp") else { return true };
    let table = table + &std::fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    let socket = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [_, _, _, LISTEN, _, _, _, _, _, inode, ..] => Some(format!("socket:[{inode}]").into()),
        _ => None,
    };
    let listening: Vec<std::path::PathBuf> = table.lines().filter_map(socket).collect();
    let mut open = pids.iter().flat_map(|pid| super::disk::entries(format!("/proc/{pid}/fd").as_ref()));
    open.any(|descriptor| descriptor.read_link().is_ok_and(|target| listening.contains(&target)))
}

#[cfg(not(target_os = "linux"))]
fn any_listens(pids: &[String]) -> bool {
    let args = ["-t", "-a", "-iTCP", "-sTCP:LISTEN", "-p", &pids.join(",")];
    !std::process::Command::new("/usr/sbin/lsof").args(args).output().is_ok_and(|listed| listed.stdout.is_empty())
}

#[cfg(target_os = "linux")]
fn processes_and_parents() -> Vec<(i32, i32)> {
    let parent_of = |entry: std::fs::DirEntry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let stat = std::fs::read(entry.path().join("stat")).ok()?;
        let after_name = stat.rsplit(|&byte| byte == b')').next()?;
        Some((pid, std::str::from_utf8(after_name).ok()?.split_whitespace().nth(1)?.parse().ok()?))
    };
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(parent_of).collect()
}

#[cfg(not(target_os = "linux"))]
use listed_by_ps as processes_and_parents;

/// It does not wait for `ps`: the supervisor reaps every child on another thread, so that wait would often fail.
#[cfg(any(test, not(target_os = "linux")))]
fn listed_by_ps() -> Vec<(i32, i32)> {
    use std::process::{Command, Stdio};

    let ps = Command::new("/bin/ps").args(["-axo", "pid=,ppid="]).stdout(Stdio::piped()).spawn();
    let listing = ps.and_then(|ps| ps.stdout.map(std::io::read_to_string).transpose());
    let listing = listing.ok().flatten().unwrap_or_default();
    let pair = |line: &str| {
        let (pid, parent) = line.trim().split_once(' ')?;
        Some((pid.parse().ok()?, parent.trim().parse().ok()?))
    };
    listing.lines().filter_map(pair).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn ps_lists_this_process_with_its_parent() {
        let ours = (std::process::id() as i32, std::os::unix::process::parent_id() as i32);
        assert!(super::listed_by_ps().contains(&ours));
    }
}
