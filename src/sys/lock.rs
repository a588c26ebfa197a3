//! Kernel file locks. Each dies with its holder, so none can go stale.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{descendants, disk, signal, user};

/// How long to wait for a lock whose holder is dead. Its supervisor keeps the lock until the holder's children have ended.
const SETTLING: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Lock(File);

/// What the holder of a lock says of itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holder {
    pub what: String,
    pub uid: u32,
    pub pid: u32,
    pub directory: String,
    pub since: Timestamp,
}

pub enum Attempt {
    Taken(Lock),
    Busy(Option<Holder>),
}

fn open(path: &Path) -> Result<File> {
    let writable = || File::options().read(true).write(true).create(true).truncate(false).open(path);
    let opened = match writable() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            path.parent().map_or(Ok(()), disk::create_directory)?;
            writable()
        }
        // A teammate's lock file that we cannot write still locks.
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => File::open(path).map_err(|_| error),
        other => other,
    };
    opened.with_context(|| format!("cannot open the lock {}", path.display()))
}

fn recorded_holder(path: &Path) -> Option<Holder> {
    serde_json::from_slice(&std::fs::read(path).ok()?).ok()
}

impl Lock {
    pub fn if_free(path: &Path) -> Result<Option<Self>> {
        let file = open(path)?;
        match fs2::FileExt::try_lock_exclusive(&file) {
            Ok(()) => Ok(Some(Self(file))),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot lock {}", path.display())),
        }
    }

    /// Takes a lock whose holders [`announce`](Self::announce) themselves, or says who has it.
    pub fn attempt(path: &Path) -> Result<Attempt> {
        let began = Instant::now();
        loop {
            if let Some(lock) = Self::if_free(path)? {
                return Ok(Attempt::Taken(lock));
            }
            let holder = recorded_holder(path);
            let patience = match &holder {
                Some(holder) if descendants::is_alive(holder.pid) => Duration::ZERO,
                Some(_) => SETTLING,
                None => signal::TICK * 4,
            };
            if began.elapsed() >= patience {
                return Ok(Attempt::Busy(holder));
            }
            signal::sleep(Duration::from_millis(2))?;
        }
    }

    /// Queues until the lock is free, or we are interrupted.
    pub fn wait(path: &Path) -> Result<Self> {
        if let Some(lock) = Self::if_free(path)? {
            return Ok(lock);
        }
        let file = open(path)?;
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(fs2::FileExt::lock_exclusive(&file).map(|()| Self(file))));
        loop {
            if let Ok(locked) = receiver.recv_timeout(signal::TICK) {
                return locked.with_context(|| format!("cannot lock {}", path.display()));
            }
            signal::check()?;
        }
    }

    /// Writes into the lock file who holds it. The lock works even if that write fails.
    pub fn announce(&self, what: &str, directory: &Path) {
        let holder = Holder {
            what: what.to_owned(),
            uid: user::id(),
            pid: std::process::id(),
            directory: directory.display().to_string(),
            since: Timestamp::now(),
        };
        let record = serde_json::to_vec(&holder).unwrap_or_default();
        let _ = self.0.write_all_at(&record, 0).and_then(|()| self.0.set_len(record.len() as u64));
    }

    /// Who holds the lock now, of those who announced themselves.
    pub fn holder(path: &Path) -> Option<Holder> {
        let holder = recorded_holder(path)?;
        fs2::FileExt::try_lock_shared(&File::open(path).ok()?).is_err().then_some(holder)
    }

    /// The holders of all the locks in a directory.
    pub fn holders(directory: &Path) -> Vec<Holder> {
        let paths: Vec<PathBuf> =
            std::fs::read_dir(directory).into_iter().flatten().flatten().map(|it| it.path()).collect();
        let mut holders: Vec<_> = paths.iter().filter_map(|path| Self::holder(path)).collect();
        holders.sort_by_key(|holder| holder.since);
        holders
    }

    /// Touches the lock file, so that an earlier holder can tell that someone else has held it since.
    pub fn mark_use(&self) {
        let _ = self.0.set_modified(std::time::SystemTime::now());
    }

    /// Lets go before the value is dropped.
    pub fn release(&self) {
        // Blanked in place: ext4 flushes a file that is truncated to nothing when it is closed.
        if self.0.metadata().is_ok_and(|metadata| metadata.len() > 0) {
            let _ = self.0.write_all_at(b" ", 0);
        }
        let _ = fs2::FileExt::unlock(&self.0);
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        self.release();
    }
}

/// A child that is handed the descriptor keeps the lock held should we be killed.
impl AsFd for Lock {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl std::fmt::Display for Holder {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let since = self.since.to_zoned_datetime(jiff::tz::TimeZone::system());
        let seconds = Timestamp::now().duration_since(self.since).as_secs().max(0).unsigned_abs();
        write!(
            formatter,
            "{}, pid {}, in {}, since {} ({})",
            user::name_of(self.uid),
            self.pid,
            self.directory,
            since.strftime("%H:%M:%S"),
            humantime::format_duration(Duration::from_secs(seconds))
        )
    }
}
