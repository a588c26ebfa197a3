//! What the agent is saying, kept in bounded memory for whoever watches.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use super::layout::RunDirectory;
use super::secrets;
use crate::model::text;
use crate::sys::disk;

/// Once the file is twice this long, it is cut back to its last this many bytes.
const KEPT: u64 = 128 * 1024;

/// It is only for show, so a failure to write it never troubles the run.
pub struct LiveOutput(PathBuf);

impl LiveOutput {
    pub fn of(run: &RunDirectory) -> Self {
        Self(run.live_output())
    }

    pub fn add(&self, lines: &[String]) {
        if lines.is_empty() {
            return;
        }
        let said = text::printable(&(lines.join("\n") + "\n"));
        let Ok(mut file) = File::options().append(true).create(true).open(&self.0) else { return };
        let _ = file.write_all(secrets::masker().text(&said).as_bytes());
        if file.metadata().is_ok_and(|file| file.len() > 2 * KEPT) {
            let _ = disk::replace(&self.0, tail(&self.0).as_bytes());
        }
    }
}

/// The last lines of a file of output; nothing where there is no such file.
pub fn tail(path: &Path) -> String {
    let read = || -> std::io::Result<String> {
        let mut file = File::open(path)?;
        let start = file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(KEPT)))?;
        let mut bytes = Vec::new();
        file.take(KEPT).read_to_end(&mut bytes)?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(text.split_once('\n').filter(|_| start > 0).map_or(&*text, |(_, whole_lines)| whole_lines).to_owned())
    };
    read().unwrap_or_default()
}
