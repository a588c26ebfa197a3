//! Asking another process to do something, through a directory that the asker only has to read.
//!
//! An agent's own sandbox may forbid sockets, and writes outside its worktree. It still lets a file be locked. So the
//! server offers a file with an id in it, a lock on that file is the request, and the answer appears under the id.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use fs2::FileExt;

use super::lock::Lock;
use super::{disk, signal};

const SERVING: &str = "serving";
const OFFER: &str = "offer";

pub struct Server {
    directory: PathBuf,
    offer: (File, String),
    _serving: Lock,
}

/// Where the answer to a request goes.
pub struct Request(PathBuf);

impl Server {
    pub fn open(directory: PathBuf) -> Result<Self> {
        disk::remove(&directory)?;
        disk::create_directory(&directory)?;
        Ok(Self { offer: offer(&directory)?, _serving: Lock::wait(&directory.join(SERVING))?, directory })
    }

    /// Whether a request is waiting.
    pub fn is_asked(&self) -> Result<bool> {
        let is_free = FileExt::try_lock_exclusive(&self.offer.0).is_ok();
        FileExt::unlock(&self.offer.0)?;
        Ok(!is_free)
    }

    /// Whoever asks from now on gets a later answer, so none is about an earlier moment than its request.
    pub fn next_request(&mut self) -> Result<Option<Request>> {
        if !self.is_asked()? {
            return Ok(None);
        }
        let (_, id) = std::mem::replace(&mut self.offer, offer(&self.directory)?);
        Ok(Some(Request(self.directory.join(id))))
    }
}

impl Request {
    pub fn answer(self, content: &[u8]) -> Result<()> {
        disk::replace(&self.0, content)
    }
}

fn offer(directory: &Path) -> Result<(File, String)> {
    let (path, id) = (directory.join(OFFER), format!("answer-{}", jiff::Timestamp::now().as_nanosecond()));
    disk::replace(&path, id.as_bytes())?;
    let file = File::options().read(true).write(true).open(&path);
    Ok((file.with_context(|| format!("cannot open {}", path.display()))?, id))
}

/// `None` where nobody serves `directory`, the server ends first, or `keep_waiting` says no to the time so far.
pub fn ask(directory: &Path, mut keep_waiting: impl FnMut(Duration) -> bool) -> Result<Option<Vec<u8>>> {
    let (Ok(serving), Ok(offer)) = (File::open(directory.join(SERVING)), File::open(directory.join(OFFER))) else {
        return Ok(None);
    };
    FileExt::lock_shared(&offer).with_context(|| format!("cannot lock a file in {}", directory.display()))?;
    let (answer, began) = (directory.join(std::io::read_to_string(&offer)?), Instant::now());
    loop {
        let is_over = FileExt::try_lock_shared(&serving).is_ok() || !keep_waiting(began.elapsed());
        match std::fs::read(&answer) {
            Err(_) if !is_over => signal::sleep(signal::TICK / 5)?,
            read => return Ok(read.ok()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_request_gets_its_own_answer_until_the_server_ends() {
        let temporary = tempfile::tempdir().unwrap();
        let directory = temporary.path().join("requests");
        assert_eq!(ask(&directory, |_| true).unwrap(), None);
        let mut server = Server::open(directory.clone()).unwrap();
        assert!(server.next_request().unwrap().is_none());
        let serving = std::thread::spawn(move || {
            for answer in ["first", "second"] {
                let request = std::iter::repeat_with(|| server.next_request().unwrap()).flatten().next();
                request.unwrap().answer(answer.as_bytes()).unwrap();
            }
        });
        let answers = [(); 3].map(|()| ask(&directory, |_| true).unwrap());
        assert_eq!(answers, [Some(b"first".to_vec()), Some(b"second".to_vec()), None]);
        serving.join().unwrap();
    }
}
