//! How one tree differs from another.

use serde::{Deserialize, Serialize};

use super::path::RepoPath;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ChangeKind {
    Added,
    Deleted,
    /// Content, mode, link target or submodule pointer.
    #[default]
    Modified,
    Renamed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    pub path: RepoPath,
    pub kind: ChangeKind,
    /// The old name of a renamed file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<RepoPath>,
    pub added: u64,
    pub deleted: u64,
    /// Too large to store in git before the user agrees. It is on disk only, and its lines are estimated from its size.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub held_back: bool,
    /// Boxes were ticked in it, and nothing else changed.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub only_ticks: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub gains_conflict_markers: bool,
}

/// A built file or directory that was copied from the checkout, and that the change has put out of date.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StaleFile {
    pub path: RepoPath,
    /// Such as "was built before order.proto changed".
    pub cause: String,
    /// The command that would probably build it.
    pub setup: Option<String>,
}

impl StaleFile {
    /// Completes a sentence that starts with the path.
    pub fn remark(&self) -> String {
        format!("is a copy of the checkout's, and {}", self.cause)
    }

    pub fn way_out(&self) -> String {
        let setup = self.setup.clone().unwrap_or_else(|| format!("THE COMMAND THAT BUILDS {}", self.path));
        format!("to have each tree build its own, put setup = {setup:?} in .gitloop.toml")
    }
}

impl Change {
    pub fn lines(&self) -> u64 {
        self.added + self.deleted
    }

    /// Both names of a renamed file, else the one.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.from.iter().chain([&self.path])
    }
}

/// `src/dates.py +1 −1`
impl std::fmt::Display for Change {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if let Some(from) = &self.from {
            write!(formatter, "{from} → ")?;
        }
        write!(formatter, "{}", self.path)?;
        for (sign, lines) in [('+', self.added), ('−', self.deleted)] {
            if lines > 0 {
                write!(formatter, " {sign}{lines}")?;
            }
        }
        if self.kind == ChangeKind::Deleted { formatter.write_str(" (deleted)") } else { Ok(()) }
    }
}
