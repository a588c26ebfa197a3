//! Work on another thread.

use anyhow::{Result, anyhow};

/// The result of a thread that has been joined, with a panic turned into an error.
pub fn joined<T>(ended: std::thread::Result<Result<T>>) -> Result<T> {
    ended.map_err(|_| anyhow!("a background thread failed"))?
}
