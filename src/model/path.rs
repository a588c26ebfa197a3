//! Paths inside a repository, as git stores them: bytes, with `/` between the parts.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::error::Problem;

/// How many directories deep a file may lie. Walking a tree takes stack and an open file for each level.
pub const MAX_DEPTH: usize = 128;

/// A path from the repository's root. The root itself is the empty path.
///
/// Clones share their bytes, since one change may have 100,000 paths, each named in the snapshot, the gate and its choices.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct RepoPath(Arc<[u8]>);

/// JSON has no bytes, so a name that is not UTF-8 is stored as a list of numbers.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Stored {
    Text(String),
    Bytes(Vec<u8>),
}

impl RepoPath {
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn as_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.0))
    }

    /// For matching against names and extensions. Use `Display` to show a path.
    pub fn to_text(&self) -> std::borrow::Cow<'_, str> {
        self.0.to_str_lossy()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn name(&self) -> &[u8] {
        self.0.rsplit_once_str("/").map_or(&self.0[..], |(_, name)| name)
    }

    /// What follows the last dot of the name; empty where there is none.
    pub fn extension(&self) -> &[u8] {
        self.as_path().extension().unwrap_or_default().as_bytes()
    }

    /// The directory that holds this path; `None` for the root.
    pub fn parent(&self) -> Option<Self> {
        (!self.is_root()).then(|| self.0.rsplit_once_str("/").map_or_else(Self::default, |(parent, _)| parent.into()))
    }

    /// The directories above this path, nearest first, ending with the root.
    pub fn parents(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    /// This path, and then its [parents](Self::parents).
    pub fn lineage(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::once(self.clone()).chain(self.parents())
    }

    pub fn join(&self, name: impl AsRef<[u8]>) -> Self {
        if self.is_root() { name.as_ref().into() } else { Self([&self.0[..], b"/", name.as_ref()].concat().into()) }
    }

    /// Whether it stays in a worktree and out of its `.git`, which a path from somebody else's tree need not.
    pub fn is_safe_to_write(&self) -> bool {
        self.0.split_str("/").all(|name| !matches!(name, b"" | b"." | b"..") && !name.eq_ignore_ascii_case(b".git"))
    }

    /// Refuses a directory that lies deeper than [`MAX_DEPTH`].
    pub fn check_depth(&self) -> Result<(), Problem> {
        if self.0.find_iter("/").nth(MAX_DEPTH - 1).is_none() {
            return Ok(());
        }
        let start = super::text::clip(&self.to_string(), 60);
        Err(Problem::usage(format!("directories are nested more than {MAX_DEPTH} deep at {start}"))
            .hint("delete or move them, and try again"))
    }

    /// Whether this is `directory` or lies under it.
    pub fn is_within(&self, directory: &Self) -> bool {
        self.as_path().starts_with(directory.as_path())
    }
}

/// Control characters and invalid bytes are escaped, so a name can neither add a line nor move the cursor.
impl fmt::Display for RepoPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = String::new();
        for chunk in <[u8]>::utf8_chunks(&self.0) {
            for character in chunk.valid().chars() {
                if super::text::is_unsafe(character) {
                    shown.extend(character.escape_default());
                } else {
                    shown.push(character);
                }
            }
            shown.extend(chunk.invalid().iter().map(|byte| format!("\\x{byte:02x}")));
        }
        formatter.pad(&shown)
    }
}

impl fmt::Debug for RepoPath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.as_bstr().fmt(formatter)
    }
}

impl From<&[u8]> for RepoPath {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.into())
    }
}

impl From<&str> for RepoPath {
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<&Path> for RepoPath {
    fn from(path: &Path) -> Self {
        path.as_os_str().as_bytes().into()
    }
}

impl From<Stored> for RepoPath {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Text(text) => text.as_str().into(),
            Stored::Bytes(bytes) => Self(bytes.into()),
        }
    }
}

impl From<RepoPath> for Stored {
    fn from(path: RepoPath) -> Self {
        String::from_utf8(path.0.to_vec()).map_or_else(|error| Self::Bytes(error.into_bytes()), Self::Text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_survives_json_and_is_shown_safely() {
        let path = RepoPath::from(&b"caf\xe9/na\xc3\xafve\x1b[2J\n"[..]);
        assert_eq!(serde_json::from_str::<RepoPath>(&serde_json::to_string(&path).unwrap()).unwrap(), path);
        assert_eq!(path.to_string(), "caf\\xe9/naïve\\u{1b}[2J\\n");
    }
}
