//! The disk that we use.

/// One directory, and its size on disk.
#[derive(serde::Serialize)]
pub struct Part {
    pub what: &'static str,
    pub path: String,
    pub bytes: u64,
    /// The command that frees the space.
    pub freed_by: &'static str,
}
