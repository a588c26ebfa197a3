//! A run as it may be shown to someone who was not there.

use super::event::Entry;
use super::patch::Diff;

/// Holds no secret that we know of, no path of this machine, and no hidden check's command.
pub struct Review {
    pub entries: Vec<Entry>,
    /// The latest snapshot against the base; `None` where the repository no longer has them.
    pub diff: Option<Diff>,
    /// Each snapshot against the one before it, by its place among the snapshots.
    pub steps: Vec<(usize, Diff)>,
}
