//! The append-only JSON Lines file from which all of a run's state is derived.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::lang::RUNNERS;
use crate::model::error::Problem;
use crate::model::event::{Entry, Event};
use crate::sys::lock::Lock;

pub const VERSION: u32 = 1;

/// The first line.
#[derive(Serialize, Deserialize)]
struct Header {
    journal: u32,
    #[serde(default)]
    written_by: String,
}

/// Any number of processes may read and append.
pub struct Journal {
    path: PathBuf,
    pub entries: Vec<Entry>,
    /// The bytes of the whole lines read so far. A last line with no newline was cut off, and was never acted on.
    length: u64,
    unsynced: Option<File>,
}

fn line(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    Ok(line)
}

impl Journal {
    /// The journal appears whole, with its first entry, or not at all.
    pub fn create(path: &Path, first: &Entry) -> Result<Self> {
        let header = Header { journal: VERSION, written_by: format!("git-loop {}", env!("CARGO_PKG_VERSION")) };
        let draft = path.with_extension("new");
        let write = || -> Result<()> {
            let mut file = File::create(&draft)?;
            file.write_all(&[line(&header)?, line(first)?].concat())?;
            file.sync_data()?;
            std::fs::rename(&draft, path)?;
            Ok(File::open(path.parent().unwrap_or(path))?.sync_all()?)
        };
        write().with_context(|| format!("cannot write {}", path.display()))?;
        Self::open(path)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let mut journal = Self { path: path.to_owned(), entries: Vec::new(), length: 0, unsynced: None };
        journal.catch_up()?;
        if journal.entries.is_empty() {
            return Err(journal.damaged("it has no entry"));
        }
        Ok(journal)
    }

    pub fn length(&self) -> u64 {
        self.length
    }

    /// Reads what others have appended.
    pub fn catch_up(&mut self) -> Result<()> {
        let mut file = File::open(&self.path).with_context(|| format!("cannot read {}", self.path.display()))?;
        file.seek(SeekFrom::Start(self.length))?;
        let mut reader = BufReader::new(file);
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            if self.length == 0 {
                self.check_version(&line)?;
            } else {
                let mut entry: Entry = serde_json::from_slice(&line).map_err(|error| self.damaged(error))?;
                if matches!(entry.event, Event::Started(_)) != self.entries.is_empty() {
                    return Err(self.damaged("a run starts on the second line, and only there"));
                }
                if let Event::Tried(trial) = &mut entry.event {
                    trial.results.iter_mut().for_each(|result| RUNNERS.identify_stored(&mut result.outcome));
                }
                self.entries.push(entry);
            }
            self.length += line.len() as u64;
            line.clear();
        }
        Ok(())
    }

    fn check_version(&self, line: &[u8]) -> Result<()> {
        let header: Header = serde_json::from_slice(line).map_err(|error| self.damaged(error))?;
        if header.journal > VERSION {
            let message = format!(
                "{} is a version {} journal, from a newer git-loop ({}); this git-loop reads up to version {VERSION}",
                self.path.display(),
                header.journal,
                header.written_by
            );
            return Err(Problem::usage(message).hint("upgrade git-loop").into());
        }
        Ok(())
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> anyhow::Error {
        let number = if self.length == 0 { 1 } else { self.entries.len() + 2 };
        Problem::usage(format!("{}: line {number} of the journal is damaged: {cause}", self.path.display()))
            .hint("mend that line, or delete it and all after it to go on from there; the run's branch has its work")
            .into()
    }

    /// Written at once, and safe from a power cut after [`sync`](Self::sync).
    pub fn append(&mut self, entry: Entry) -> Result<()> {
        let _turn = Lock::wait(&self.path.with_extension("lock"))?;
        self.catch_up()?;
        let line = line(&entry)?;
        let write = || -> std::io::Result<File> {
            let mut file = File::options().append(true).open(&self.path)?;
            if file.metadata()?.len() > self.length {
                file.set_len(self.length)?;
            }
            file.write_all(&line)?;
            Ok(file)
        };
        self.unsynced = Some(write().with_context(|| format!("cannot write {}", self.path.display()))?);
        self.length += line.len() as u64;
        self.entries.push(entry);
        Ok(())
    }

    pub fn sync(&mut self) -> Result<()> {
        let synced = self.unsynced.take().map_or(Ok(()), |file| file.sync_data());
        synced.with_context(|| format!("cannot sync {}", self.path.display()))
    }
}
