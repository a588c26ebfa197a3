//! Runs an agent, a check or any other command of the user's, under a [supervisor](super::supervisor).

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::ops::ControlFlow;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Pid, Signal};

use super::environment::Environment;
use super::lock::Lock;
use super::sandbox::Confinement;
pub use super::supervisor::Swap;
use super::supervisor::{self, Order};
use super::{signal, tool};
use crate::model::check::Ending;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::plan::CommandLine;

/// Enough to empty a pipe or a pseudo-terminal once the command is gone, and a limit on a daemon that writes on.
const LAST_READS: u32 = 64;

/// The command's pid, and how it ended.
const REPORT_LENGTH: usize = 8;

/// A supervisor that has no job yet.
static WAITING: Mutex<Option<(Child, UnixStream)>> = Mutex::new(None);
static KEEPS_ONE_WAITING: AtomicBool = AtomicBool::new(false);

pub struct Job<'a> {
    pub command: &'a CommandLine,
    pub directory: &'a Path,
    pub env: &'a Environment,
    pub input: Option<Vec<u8>>,
    pub timeout: Duration,
    pub wiring: Wiring,
    /// When the command ends by itself, leave alone what it detached on purpose, such as a build daemon.
    /// Nothing that started in a sandbox is spared, since it would serve the user's own builds from in there.
    pub spare_detached: bool,
    /// Stay held until the command is gone, even if we are killed.
    pub locks: Vec<&'a Lock>,
    pub sandbox: Option<&'a Confinement>,
    pub swap: Option<Swap>,
    /// A lock that the command itself holds, by which [`survivor::end`](super::survivor::end) finds it.
    pub presence: Option<&'a Lock>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wiring {
    /// One pipe, so that stdout and stderr keep their order. All of it is reported as [`Stream::Out`].
    Merged,
    Separate,
    /// As `Merged`, through a pseudo-terminal, so that the command uses its colours.
    Terminal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Out,
    Err,
}

/// Gets output as it comes. `Break` ends the command, as [`Ending::Cancelled`].
pub type Listener<'a> = dyn FnMut(Stream, &[u8]) -> ControlFlow<()> + 'a;

/// The path that starts this very program, for hooks and other commands that call back.
pub fn own_program() -> Result<PathBuf> {
    std::env::current_exe().context("cannot find the git-loop program")
}

impl<'a> Job<'a> {
    pub fn new(command: &'a CommandLine, directory: &'a Path, env: &'a Environment, timeout: Duration) -> Self {
        let (wiring, locks, swap, presence, sandbox) = (Wiring::Merged, Vec::new(), None, None, None);
        Self {
            command,
            directory,
            env,
            input: None,
            timeout,
            wiring,
            spare_detached: false,
            locks,
            swap,
            presence,
            sandbox,
        }
    }

    /// Returns when the command and what it started are gone. An interrupt ends them, and is an error.
    pub fn run(self, listener: &mut Listener<'_>) -> Result<Ending> {
        signal::check()?;
        let timeout = self.timeout;
        let context = format!("cannot run `{}` in {}", self.command, self.directory.display());
        let mut running = self.spawn().context(context)?;
        let cut_short = running.follow(timeout, listener);
        if running.report.len() < REPORT_LENGTH {
            let _ = running.socket.shutdown(Shutdown::Write);
            let _ = running.socket.read_to_end(&mut running.report);
        }
        // It has let go of everything, and nothing need wait while it exits.
        std::thread::spawn(move || running.supervisor.wait());

        let number = |index: usize| running.report.as_chunks().0.get(index).copied().map(i32::from_le_bytes);
        if let (Some(group), None) = (number(0).and_then(Pid::from_raw), number(1)) {
            let _ = rustix::process::kill_process_group(group, Signal::KILL);
        }
        signal::check()?;
        if number(1) == Some(supervisor::NO_SANDBOX) {
            let cause = String::from_utf8_lossy(&running.report[REPORT_LENGTH..]);
            bail!(Problem::new(Code::Inconclusive, cause).hint("see what works here: git loop doctor"));
        }
        Ok(match (cut_short?, number(1)) {
            (Some(ending), _) => ending,
            (None, Some(code @ 0..)) => Ending::Code(code),
            (None, Some(signal)) => Ending::Signal(-signal),
            (None, None) => bail!("the process that watched over the command was killed"),
        })
    }

    fn spawn(self) -> Result<Running> {
        let words = match self.command {
            CommandLine::Shell(script) => vec!["sh".into(), "-c".into(), unmasked(script, quoted_in_place)?],
            CommandLine::Words(words) => words.iter().map(|word| unmasked(word, as_it_is)).collect::<Result<_>>()?,
        };
        let mut env = self.env.clone();
        for (name, value) in self.env.changes().filter_map(|(name, value)| Some((name, value?.to_str()?))) {
            env.set(name, unmasked(value, as_it_is)?);
        }
        ensure!(self.directory.is_dir(), "there is no such directory");
        let (sandbox, has_presence) = (self.sandbox.cloned(), self.presence.is_some());
        let (directory, spare_detached) = (self.directory.into(), self.spare_detached && sandbox.is_none());
        let order = Order { words, directory, env, spare_detached, sandbox, swap: self.swap, has_presence };

        let (reader, out) = if self.wiring == Wiring::Terminal { pseudo_terminal()? } else { pipe()? };
        let mut outputs = vec![(Stream::Out, reader)];
        let err = if self.wiring == Wiring::Separate {
            let (reader, writer) = pipe()?;
            outputs.push((Stream::Err, reader));
            writer
        } else {
            out.try_clone()?
        };
        let input = match self.input {
            None => File::open("/dev/null")?.into(),
            Some(input) => {
                let (reader, mut writer) = io::pipe()?;
                // On a thread of its own, since the command may never read it.
                std::thread::spawn(move || writer.write_all(&input));
                OwnedFd::from(reader)
            }
        };

        let streams = [input.as_fd(), out.as_fd(), err.as_fd()];
        let locks = self.locks.iter().chain(&self.presence).map(|it| it.as_fd());
        let descriptors: Vec<_> = streams.into_iter().chain(locks).collect();
        let (supervisor, socket) =
            WAITING.lock().ok().and_then(|mut it| it.take()).map_or_else(start_supervisor, Ok)?;
        order.send(&socket, &descriptors)?;
        if KEEPS_ONE_WAITING.load(Ordering::Relaxed) {
            std::thread::spawn(warm_up);
        }
        Ok(Running { supervisor, socket, outputs, report: Vec::new() })
    }
}

/// Has a supervisor start up for the next job while we do something else. It exits if we do.
pub fn warm_up() {
    if let Ok(mut waiting) = WAITING.lock() {
        *waiting = waiting.take().or_else(|| start_supervisor().ok());
    }
}

/// For a process with many jobs: from now on, the supervisor of the next one starts while the last one runs.
pub fn keep_warm() {
    KEEPS_ONE_WAITING.store(true, Ordering::Relaxed);
}

fn start_supervisor() -> Result<(Child, UnixStream)> {
    // This path keeps working when the program is upgraded in the middle of a run.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { own_program()? };
    let (socket, their_socket) = UnixStream::pair()?;
    let mut command = Command::new(program);
    command.arg0(supervisor::NAME).stdin(OwnedFd::from(their_socket)).stdout(Stdio::null()).stderr(Stdio::null());
    tool::restore_umask(&mut command);
    Ok((command.spawn()?, socket))
}

/// A command that was typed with a variable's secret in it is on record with `[secret=NAME]` in its place.
fn unmasked(text: &str, spell: fn(&str, String) -> String) -> Result<String> {
    let (mut whole, mut rest) = (String::new(), text);
    while let Some((before, (name, after))) =
        rest.split_once("[secret=").and_then(|it| Some((it.0, it.1.split_once(']')?)))
    {
        let value =
            std::env::var(name).with_context(|| format!("it held a key, which is not on record; set ${name} to it"))?;
        whole += before;
        whole += &spell(&whole, value);
        rest = after;
    }
    Ok(whole + rest)
}

fn as_it_is(_before: &str, value: String) -> String {
    value
}

/// The value as text for a shell, within whichever quotes the script `before` it has left open.
fn quoted_in_place(before: &str, value: String) -> String {
    match ["", "'", "\""].into_iter().find(|closing| shlex::split(&format!("{before}{closing}")).is_some()) {
        Some("'") => value.replace('\'', r"'\''"),
        Some("\"") => ["\\", "\"", "$", "`"].iter().fold(value, |value, it| value.replace(it, &format!("\\{it}"))),
        _ => crate::model::text::shell_word(&value),
    }
}

struct Running {
    supervisor: Child,
    socket: UnixStream,
    outputs: Vec<(Stream, File)>,
    report: Vec<u8>,
}

impl Running {
    /// Passes output on until the supervisor has reported. Returns the ending, where it was we who ended the command.
    fn follow(&mut self, timeout: Duration, listener: &mut Listener<'_>) -> Result<Option<Ending>> {
        let began = Instant::now();
        let mut buffer = vec![0; 64 * 1024];
        let mut cut_short = None;
        let mut cancelled = false;
        let mut reads_left: Option<u32> = None;
        loop {
            let ready = self.ready(if reads_left.is_some() { Duration::ZERO } else { signal::TICK })?;
            let mut heard = false;
            for index in (0..self.outputs.len()).rev().filter(|&index| ready[index]) {
                let (stream, output) = &mut self.outputs[index];
                match output.read(&mut buffer) {
                    // A pseudo-terminal gives an error where a pipe gives its end.
                    Ok(0) | Err(_) => drop(self.outputs.remove(index)),
                    Ok(length) => cancelled |= listener(*stream, &buffer[..length]).is_break(),
                }
                heard = true;
            }
            cancelled |= signal::is_interrupted();
            if let Some(left) = &mut reads_left {
                if !heard || *left == 0 {
                    return Ok(cut_short);
                }
                *left -= 1;
            } else if ready.last() == Some(&true) {
                let length = self.socket.read(&mut buffer).unwrap_or(0);
                self.report.extend(&buffer[..length]);
                reads_left = (length == 0 || self.report.len() >= REPORT_LENGTH).then_some(LAST_READS);
            } else if cut_short.is_none() && (cancelled || began.elapsed() > timeout) {
                cut_short = Some(if cancelled { Ending::Cancelled } else { Ending::TimedOut });
                self.socket.shutdown(Shutdown::Write)?;
            }
        }
    }

    /// Which of the outputs, and last the socket, can be read.
    fn ready(&self, patience: Duration) -> Result<Vec<bool>> {
        let descriptors = self.outputs.iter().map(|(_, output)| output.as_fd()).chain([self.socket.as_fd()]);
        let mut polled: Vec<_> = descriptors.map(|it| PollFd::from_borrowed_fd(it, PollFlags::IN)).collect();
        let patience = Timespec::try_from(patience)?;
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut polled, Some(&patience)))?;
        Ok(polled.iter().map(|it| !it.revents().is_empty()).collect())
    }
}

fn pipe() -> Result<(File, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok((OwnedFd::from(reader).into(), writer.into()))
}

fn pseudo_terminal() -> Result<(File, OwnedFd)> {
    use rustix::fs::{Mode, OFlags};
    use rustix::{pty, termios};

    let ours = pty::openpt(pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC)?;
    pty::grantpt(&ours)?;
    pty::unlockpt(&ours)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let theirs = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    let mut settings = termios::tcgetattr(&theirs)?;
    settings.output_modes.remove(termios::OutputModes::OPOST);
    termios::tcsetattr(&theirs, termios::OptionalActions::Now, &settings)?;
    if let Ok(size) = termios::tcgetwinsize(io::stderr()) {
        termios::tcsetwinsize(&theirs, size)?;
    }
    Ok((ours.into(), theirs))
}
