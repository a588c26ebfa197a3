//! Starts programs that are meant to outlive us, and our terminal.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::environment::Environment;
use super::{signal, tool};

/// A browser that fails does so at once. One that is still running after this long has opened the page.
const TIME_TO_FAIL: Duration = Duration::from_secs(1);

pub struct Background {
    child: Child,
    /// A file with no name, since a pipe would break when we are gone.
    errors: File,
}

impl Background {
    pub fn start(program: &OsStr, args: &[impl AsRef<OsStr>], directory: &Path) -> Result<Self> {
        let errors = tempfile::tempfile()?;
        let mut command = Command::new(program);
        tool::place(&mut command, directory, &Environment::default());
        tool::restore_umask(&mut command);
        command.args(args).stdin(Stdio::null()).stdout(Stdio::null()).stderr(errors.try_clone()?);
        // SAFETY: setsid is async-signal-safe, and the closure does nothing else.
        unsafe { command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?)) };
        Ok(Self { child: command.spawn().with_context(|| format!("cannot run {}", program.display()))?, errors })
    }

    /// Once it has ended: how, and the start of what it wrote to stderr.
    pub fn ended(&mut self) -> Option<(ExitStatus, String)> {
        let status = self.child.try_wait().ok()??;
        let mut said = [0; 2048];
        let length = self.errors.read_at(&mut said, 0).unwrap_or(0);
        Some((status, String::from_utf8_lossy(&said[..length]).trim().to_owned()))
    }
}

/// Shows a file in the first browser that `$BROWSER` lists, else in the desktop's own.
pub fn browse(file: &Path) -> Result<()> {
    let listed = std::env::var("BROWSER").unwrap_or_default();
    let named = listed.split(':').next().and_then(shlex::split).filter(|words| !words.is_empty());
    let mut words = named.unwrap_or_else(|| vec![if cfg!(target_os = "macos") { "open" } else { "xdg-open" }.into()]);
    let program = words.remove(0);
    let args: Vec<&OsStr> = words.iter().filter(|it| *it != "%s").map(OsStr::new).chain([file.as_os_str()]).collect();
    let mut browser = Background::start(program.as_ref(), &args, &std::env::current_dir()?)?;
    let began = Instant::now();
    while began.elapsed() < TIME_TO_FAIL {
        match browser.ended() {
            Some((status, _)) if status.success() => break,
            Some((status, said)) => bail!("{program} could not show the page ({status}). {said}"),
            None => signal::sleep(signal::TICK)?,
        }
    }
    Ok(())
}
