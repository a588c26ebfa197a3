//! A second copy of this program that stands between us and each agent or check.
//!
//! Nothing can run in a process that gets `kill -9`, so the clean-up has to live in another one. The supervisor's
//! stdin is a socket to us. When that closes, for whatever reason, it ends the command and all that the command
//! started. It also holds our locks until then, so that the next run cannot overlap with a dying one.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use anyhow::Context;
use rustix::io::{Errno, FdFlags};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage, SendFlags,
};
use rustix::process::{Pid, Signal, WaitOptions};
use serde::{Deserialize, Serialize};

use super::environment::Environment;
use super::sandbox::Confinement;
use super::{descendants, disk, signal, tool};

/// The program name that tells `main` to be a supervisor.
pub const NAME: &str = "loop-supervisor";
/// Reported in place of an ending, and followed by the cause, where the sandbox could not be entered.
pub(super) const NO_SANDBOX: i32 = i32::MIN;
const MOST_DESCRIPTORS: usize = 16;

/// The time from TERM to KILL.
const GRACE: Duration = Duration::from_secs(2);
/// The time that a finished check's stragglers, such as a `tee`, get to end by themselves.
const LINGER: Duration = Duration::from_millis(300);

/// What to run. It comes over the socket, so a supervisor can start before that is known.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub words: Vec<String>,
    pub directory: OsString,
    pub env: Environment,
    pub spare_detached: bool,
    pub sandbox: Option<Confinement>,
    pub swap: Option<Swap>,
    /// The last of the locks is for the command to inherit.
    pub has_presence: bool,
}

/// A small file that has other content for just as long as the command runs, even if we are killed.
#[derive(Serialize, Deserialize)]
pub struct Swap {
    pub file: OsString,
    pub during: Vec<u8>,
    pub after: Vec<u8>,
}

enum News {
    /// The exit code, or the negated signal.
    Exited(i32),
    NoneLeft,
    Abandoned,
}

/// Reports two numbers over the socket: the command's pid, and then how it ended.
pub fn main() -> anyhow::Result<()> {
    // With no controlling terminal, a command that opens /dev/tty fails instead of waiting for ever.
    rustix::process::setsid()?;
    descendants::adopt_orphans();
    signal::catch()?;
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (Order { words, directory, env, spare_detached, sandbox, swap, has_presence }, mut locks) =
        Order::receive(&socket)?;
    let mut words: Vec<OsString> = words.into_iter().map(OsString::from).collect();
    if let Some(sandbox) = sandbox {
        match sandbox.apply(words, directory.as_ref()) {
            Ok(confined) => words = confined,
            Err(error) => {
                drop(locks);
                let numbers = [0, NO_SANDBOX].map(i32::to_le_bytes).concat();
                return Ok(socket.write_all(&[numbers, format!("{error:#}").into_bytes()].concat())?);
            }
        }
    }
    let (program, arguments) = words.split_first().context("no command")?;
    let streams: Vec<_> = locks.drain(..locks.len().min(3)).collect();
    let [input, out, err] = <[OwnedFd; 3]>::try_from(streams).ok().context("no streams")?;
    locks
        .last()
        .filter(|_| has_presence)
        .iter()
        .try_for_each(|lock| rustix::io::fcntl_setfd(lock, FdFlags::empty()))?;

    let release = || {
        // Whoever uses the file next does this again, and reports a failure.
        let _ = swap.as_ref().map(|swap| disk::overwrite(swap.file.as_ref(), &swap.after));
        drop(locks);
    };
    let swapped = swap.iter().try_for_each(|swap| disk::overwrite(swap.file.as_ref(), &swap.during));

    let spawned = swapped.map_err(|error| io::Error::other(format!("{error:#}"))).and_then(|()| {
        let mut command = Command::new(program);
        tool::place(&mut command, directory.as_ref(), &env);
        command.args(arguments).stdin(input).stdout(out).stderr(err.try_clone()?).process_group(0).spawn()
    });
    let child = match spawned {
        Ok(child) => Pid::from_child(&child),
        Err(error) => {
            let missing = error.kind() == io::ErrorKind::NotFound;
            let cause = if missing { "command not found".to_owned() } else { error.to_string() };
            release();
            writeln!(File::from(err), "{}: {cause}", program.display())?;
            return Ok(socket.write_all(&[0, if missing { 127 } else { 126 }].map(i32::to_le_bytes).concat())?);
        }
    };
    drop(err);
    let _ = socket.write_all(&child.as_raw_nonzero().get().to_le_bytes());

    let (sender, news) = mpsc::channel();
    let (abandoned, mut watched) = (sender.clone(), socket.try_clone()?);
    std::thread::spawn(move || {
        let _ = watched.read_to_end(&mut Vec::new());
        abandoned.send(News::Abandoned)
    });
    std::thread::spawn(move || reap(child, &sender));

    let ending = match news.recv() {
        Ok(News::Exited(ending)) => Some(ending),
        _ => None,
    };
    if ending.is_some() && spare_detached {
        end_group(child, &news);
    } else {
        end_all(child, &news);
    }
    release();
    Ok(socket.write_all(&ending.unwrap_or(-libc::SIGTERM).to_le_bytes())?)
}

impl Order {
    /// The command's stdin, stdout and stderr go with it, and then our locks.
    pub(super) fn send(&self, mut socket: &UnixStream, descriptors: &[BorrowedFd<'_>]) -> anyhow::Result<()> {
        let body = postcard::to_stdvec(self)?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(descriptors));
        rustix::net::sendmsg(socket, &[IoSlice::new(&body.len().to_le_bytes())], &mut attached, SendFlags::empty())?;
        Ok(socket.write_all(&body)?)
    }

    fn receive(mut socket: &UnixStream) -> anyhow::Result<(Self, Vec<OwnedFd>)> {
        let mut length = 0_usize.to_le_bytes();
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MOST_DESCRIPTORS))];
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut length)], &mut attached, RecvFlags::empty())?;
        let mut descriptors = Vec::new();
        for message in attached.drain() {
            if let RecvAncillaryMessage::ScmRights(rights) = message {
                descriptors.extend(rights);
            }
        }
        descriptors.iter().try_for_each(|descriptor| rustix::io::fcntl_setfd(descriptor, FdFlags::CLOEXEC))?;
        let mut body = vec![0; usize::from_le_bytes(length)];
        socket.read_exact(&mut body)?;
        Ok((postcard::from_bytes(&body)?, descriptors))
    }
}

fn reap(child: Pid, news: &Sender<News>) {
    loop {
        match rustix::process::wait(WaitOptions::empty()) {
            Ok(Some((pid, status))) if pid == child => {
                let ending = status.exit_status().or(status.terminating_signal().map(|signal| -signal));
                let _ = news.send(News::Exited(ending.unwrap_or(1)));
            }
            Ok(_) | Err(Errno::INTR) => {}
            Err(_) => return drop(news.send(News::NoneLeft)),
        }
    }
}

/// Waits for `is_over`, which is told whether we have any child left.
fn wait_until(news: &Receiver<News>, patience: Duration, mut is_over: impl FnMut(bool) -> bool) -> bool {
    let began = Instant::now();
    let mut none_left = false;
    while began.elapsed() < patience {
        match news.recv_timeout(Duration::from_millis(5)) {
            Ok(News::NoneLeft) => none_left = true,
            Err(mpsc::RecvTimeoutError::Disconnected) => std::thread::sleep(Duration::from_millis(5)),
            _ => {}
        }
        if is_over(none_left) {
            return true;
        }
    }
    false
}

fn is_empty(group: Pid) -> bool {
    rustix::process::test_kill_process_group(group).is_err()
}

/// Spares what has left the process group on purpose, such as a build daemon.
fn end_group(group: Pid, news: &Receiver<News>) {
    for (patience, signal) in [(LINGER, Signal::TERM), (GRACE, Signal::KILL)] {
        if is_empty(group) || wait_until(news, patience, |_| is_empty(group)) {
            return;
        }
        let _ = rustix::process::kill_process_group(group, signal);
    }
}

fn end_all(group: Pid, news: &Receiver<News>) {
    let mut none_left = false;
    let mut is_over = |now: bool| {
        none_left |= now;
        none_left && is_empty(group)
    };
    let send = |signal| {
        for pid in descendants::all() {
            let _ = rustix::process::kill_process(pid, signal);
        }
        let _ = rustix::process::kill_process_group(group, signal);
    };
    // The usual case, with nothing left behind, needs no look at the process table.
    if is_empty(group) && wait_until(news, Duration::from_millis(1), &mut is_over) {
        return;
    }
    send(Signal::TERM);
    send(Signal::CONT);
    if wait_until(news, GRACE, &mut is_over) {
        return;
    }
    // Several rounds, since a process can fork between our look and our signal.
    for _ in 0..100 {
        send(Signal::KILL);
        if wait_until(news, Duration::from_millis(20), &mut is_over) {
            return;
        }
    }
}
