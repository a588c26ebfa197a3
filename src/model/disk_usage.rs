//! The disk that we use.

/// One directory, and the room that it takes.
#[derive(serde::Serialize)]
pub struct Part {
    pub what: &'static str,
    pub path: String,
    pub bytes: u64,
    /// How to get the room back.
    pub freed_by: &'static str,
}
