//! Keeping output of any length in bounded memory.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::secrets;
use crate::model::check::Ending;
use crate::secrets::MaskedStream;
use crate::sys::disk;
use crate::sys::process::Listener;

/// Of longer output, the first and the last this many bytes are kept.
const HALF: usize = 10_000_000;

/// The last bytes of a stream.
pub struct Tail {
    bytes: VecDeque<u8>,
    most: usize,
}

impl Tail {
    pub fn new(most: usize) -> Self {
        Self { bytes: VecDeque::new(), most }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        let chunk = &chunk[chunk.len().saturating_sub(self.most)..];
        self.bytes.drain(..(self.bytes.len() + chunk.len()).saturating_sub(self.most));
        self.bytes.extend(chunk);
    }

    pub fn into_text(self) -> String {
        crate::model::text::printable(&String::from_utf8_lossy(&Vec::from(self.bytes)))
    }
}

/// Runs a command of which only the ending, and the end of its output, matter.
pub fn last_words(run: impl FnOnce(&mut Listener<'_>) -> Result<Ending>) -> Result<(Ending, String)> {
    let mut tail = Tail::new(16 * 1024);
    let ending = run(&mut |_, chunk| {
        tail.push(chunk);
        ControlFlow::Continue(())
    })?;
    Ok((ending, tail.into_text()))
}

/// A command's output in the run's record. No file is made for a command that prints nothing.
pub struct OutputFile {
    path: PathBuf,
    file: Option<File>,
    masked: MaskedStream,
    length: usize,
    tail: Tail,
    failure: Option<anyhow::Error>,
}

impl OutputFile {
    pub fn new(path: &Path) -> Self {
        let masked = MaskedStream::new(secrets::masker());
        Self { path: path.to_owned(), file: None, masked, length: 0, tail: Tail::new(HALF), failure: None }
    }

    /// A failure is kept for [`finish`](Self::finish), so that the command is never left half heard.
    pub fn push(&mut self, chunk: &[u8]) {
        let masked = self.masked.push(chunk);
        self.keep(&masked);
    }

    fn keep(&mut self, chunk: &[u8]) {
        let (head, rest) = chunk.split_at(chunk.len().min(HALF.saturating_sub(self.length)));
        self.length += chunk.len();
        self.tail.push(rest);
        if !head.is_empty() && self.failure.is_none() {
            self.failure = self.write(head).err();
        }
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            unopened => {
                self.path.parent().map_or(Ok(()), disk::create_directory)?;
                unopened.insert(File::create(&self.path)?)
            }
        };
        Ok(file.write_all(bytes)?)
    }

    /// Returns whether there was any output.
    pub fn finish(mut self) -> Result<bool> {
        let last = self.masked.finish();
        self.keep(&last);
        let mut finish = || -> Result<bool> {
            self.failure.take().map_or(Ok(()), Err)?;
            let Some(file) = &mut self.file else { return Ok(false) };
            if self.length > 2 * HALF {
                writeln!(file, "\n[{} bytes left out]", self.length - 2 * HALF)?;
            }
            io::copy(&mut self.tail.bytes, file)?;
            Ok(true)
        };
        finish().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_output_keeps_its_head_and_its_tail() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("out");
        let mut output = OutputFile::new(&path);
        output.push(b"first");
        (0..21).for_each(|_| output.push(&[b'x'; 1_000_000]));
        output.push(b"last");
        assert!(output.finish().unwrap());
        let kept = std::fs::read_to_string(path).unwrap();
        assert!(kept.starts_with("firstx") && kept.ends_with("xlast"));
        assert_eq!(kept.lines().nth(1), Some("[1000009 bytes left out]"));
    }
}
