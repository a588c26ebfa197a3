//! What `lstat` says of a file, and whether that can be trusted to show the next write.

use std::path::Path;

use rustix::fs::FileType;
use serde::{Deserialize, Serialize};

use crate::model::hash::hash_parts;

pub const SECOND: i64 = 1_000_000_000;

/// Has ctime as well as mtime and size: a file that is edited and then restored by `cp -p` gets its old mtime back,
/// yet the tests may have read the edit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stat {
    /// Nanoseconds since the epoch.
    #[serde(with = "postcard::fixint::le")]
    pub mtime: i64,
    #[serde(with = "postcard::fixint::le")]
    pub ctime: i64,
    pub size: u64,
    pub inode: u64,
    pub mode: u32,
}

impl From<rustix::fs::Stat> for Stat {
    #[allow(clippy::unnecessary_cast, reason = "the field types differ between platforms")]
    fn from(stat: rustix::fs::Stat) -> Self {
        let nanoseconds = |seconds: i64, fraction: i64| seconds.saturating_mul(SECOND).saturating_add(fraction);
        Self {
            mtime: nanoseconds(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            ctime: nanoseconds(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            mode: stat.st_mode as u32,
        }
    }
}

impl Stat {
    pub fn of(path: &Path) -> Option<Self> {
        rustix::fs::lstat(path).ok().map(Self::from)
    }

    pub fn file_type(&self) -> FileType {
        FileType::from_raw_mode(self.mode as rustix::fs::RawMode)
    }

    pub fn is_file(&self) -> bool {
        self.file_type() == FileType::RegularFile
    }

    pub fn is_directory(&self) -> bool {
        self.file_type() == FileType::Directory
    }

    pub fn is_symlink(&self) -> bool {
        self.file_type() == FileType::Symlink
    }

    pub fn is_executable(&self) -> bool {
        self.mode & 0o100 != 0
    }

    /// Git's racy-timestamp rule: a file written in the clock tick in which it was looked at can be written again
    /// with no change to its stat, so only its content can tell.
    pub fn is_racy(&self, looked_at: i64) -> bool {
        let tick = if self.ctime % SECOND == 0 { 2 * SECOND } else { 0 };
        self.ctime.saturating_add(tick) >= looked_at
    }

    /// Its mtime was set back, as `cp -p` and `mv` do, so a cache that goes by mtime can miss the write.
    pub fn is_backdated(&self) -> bool {
        self.ctime.saturating_sub(self.mtime) > SECOND / 20
    }
}

/// Differs once any of these files has been made, written or removed. Links are followed.
pub fn stamp(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> String {
    hash_parts(paths.into_iter().map(|path| {
        let stat = rustix::fs::stat(path.as_ref()).ok().map(Stat::from);
        format!("{:?} {stat:?}", path.as_ref())
    }))
}

/// The time by the clock that stamps files, which on Linux lags the precise one by up to a tick.
pub fn file_clock() -> i64 {
    #[cfg(target_os = "linux")]
    let clock = rustix::time::ClockId::RealtimeCoarse;
    #[cfg(not(target_os = "linux"))]
    let clock = rustix::time::ClockId::Realtime;
    let now = rustix::time::clock_gettime(clock);
    now.tv_sec * SECOND + now.tv_nsec
}
