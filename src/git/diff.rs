//! Changes and their line counts. `.gitattributes` does not affect them.

use std::collections::HashSet;

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::command::{Git, fields};
use super::{Item, Mode, Repo};
use crate::model::change::{Change, ChangeKind};
use crate::model::conflict_markers::gains_conflict_markers;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::ticks::differ_only_in_ticks;

const BYTES_PER_LINE: u64 = 80;
/// A larger file counts by its size, like a binary one, so that it is never held in memory.
const LARGEST_DIFFED: u64 = 16 << 20;
/// Git's own test for a binary file looks this far for a NUL.
pub(super) const SNIFFED: usize = 8000;

/// A changed path, before its lines are counted.
#[derive(Clone, Debug)]
pub struct Pair {
    pub path: RepoPath,
    /// The old name of a renamed file.
    pub from: Option<RepoPath>,
    pub old: Option<Item>,
    pub new: Option<Item>,
}

pub(super) enum Content {
    Text(Vec<u8>),
    Opaque { size: u64 },
}

pub fn lines_by_size(size: u64) -> u64 {
    size.div_ceil(BYTES_PER_LINE)
}

/// Runs `diff-tree` or `diff-index`, with renames found whatever the user's config says.
pub fn raw_diff(repo: &Repo, verb: &str) -> Git {
    repo.git(&[verb, "-r", "--raw", "-z", "--no-abbrev", "-M", "-l2000", "--ignore-submodules=none"])
}

/// Reads the output of [`raw_diff`].
pub fn parse_raw(output: &[u8]) -> Result<Vec<Pair>> {
    let item = |mode: &str, id: &str| {
        let bits = i32::from_str_radix(mode, 8).ok().filter(|&bits| bits != 0)?;
        Some(Item { mode: Mode::from_bits(bits), id: ObjectId::new(id) })
    };
    let mut pairs = Vec::new();
    let mut fields = fields(output);
    while let Some(header) = fields.next() {
        let header = header.to_str_lossy();
        let words: Vec<_> = header.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old_id, new_id, status] = words[..] else { anyhow::bail!("cannot read git's diff") };
        let from = if status.starts_with('R') { fields.next().map(RepoPath::from) } else { None };
        let path = fields.next().context("cannot read git's diff")?.into();
        pairs.push(Pair { path, from, old: item(old_mode, old_id), new: item(new_mode, new_id) });
    }
    Ok(pairs)
}

impl Repo {
    /// How `new` differs from `old`, sorted by path.
    pub fn changes(&self, old: &ObjectId, new: &ObjectId) -> Result<Vec<Change>> {
        let mut changes = self.pairs(old, new)?.into_iter().map(|pair| self.count(pair)).collect::<Result<Vec<_>>>()?;
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(changes)
    }

    /// The paths at which two trees differ, with renames found.
    pub fn pairs(&self, old: &ObjectId, new: &ObjectId) -> Result<Vec<Pair>> {
        let deltas = self.diff_trees(old, new)?;
        let sides: HashSet<_> = deltas.iter().map(|delta| (delta.old.is_some(), delta.new.is_some())).collect();
        Ok(if sides.contains(&(true, false)) && sides.contains(&(false, true)) {
            parse_raw(&raw_diff(self, "diff-tree").args([old, new]).run()?)?
        } else {
            deltas.into_iter().map(|it| Pair { path: it.path, from: None, old: it.old, new: it.new }).collect()
        })
    }

    pub fn count(&self, pair: Pair) -> Result<Change> {
        let mode = |item: &Option<Item>| item.as_ref().map(|item| item.mode);
        let kind = match (&pair.from, &pair.old, &pair.new) {
            (Some(_), ..) => ChangeKind::Renamed,
            (_, None, _) => ChangeKind::Added,
            (.., None) => ChangeKind::Deleted,
            _ => ChangeKind::Modified,
        };
        let mut change = Change { path: pair.path, kind, from: pair.from, ..Change::default() };
        (change.added, change.deleted) = if pair.old.as_ref().map(|it| &it.id) == pair.new.as_ref().map(|it| &it.id) {
            (0, 0)
        } else {
            match (self.content(pair.old.as_ref())?, self.content(pair.new.as_ref())?) {
                (Content::Text(old), Content::Text(new)) => {
                    let is_same_file = kind == ChangeKind::Modified && mode(&pair.old) == mode(&pair.new);
                    change.only_ticks = is_same_file && differ_only_in_ticks(&old, &new);
                    change.gains_conflict_markers = gains_conflict_markers(&old, &new);
                    count_lines(&old, &new)?
                }
                (Content::Text(old), Content::Opaque { size }) => (lines_by_size(size), old.lines().count() as u64),
                (Content::Opaque { size }, Content::Text(new)) => (new.lines().count() as u64, lines_by_size(size)),
                (Content::Opaque { size: old }, Content::Opaque { size: new }) => {
                    (lines_by_size(new), lines_by_size(old).saturating_sub(lines_by_size(new)))
                }
            }
        };
        Ok(change)
    }

    pub(super) fn content(&self, item: Option<&Item>) -> Result<Content> {
        let Some(item) = item else { return Ok(Content::Text(Vec::new())) };
        if item.mode == Mode::Submodule {
            return Ok(Content::Text(format!("{}\n", item.id).into()));
        }
        let size = self.blob_size(&item.id)?;
        if size > LARGEST_DIFFED {
            return Ok(Content::Opaque { size });
        }
        let bytes = self.read_blob(&item.id)?;
        Ok(match lfs_size(&bytes) {
            Some(size) => Content::Opaque { size },
            None if bytes[..bytes.len().min(SNIFFED)].contains(&0) => Content::Opaque { size },
            None => Content::Text(bytes),
        })
    }
}

/// The size of the file that a Git LFS pointer stands for.
fn lfs_size(blob: &[u8]) -> Option<u64> {
    if blob.len() >= 1024 || !blob.starts_with(b"version https://git-lfs.github.com/spec/") {
        return None;
    }
    blob.lines().find_map(|line| line.strip_prefix(b"size ")?.to_str().ok()?.parse().ok())
}

fn count_lines(old: &[u8], new: &[u8]) -> Result<(u64, u64)> {
    if old.is_empty() || new.is_empty() {
        return Ok((new.lines().count() as u64, old.lines().count() as u64));
    }
    let mut options = git2::DiffOptions::new();
    let patch = git2::Patch::from_buffers(old, None, new, None, Some(options.force_text(true)))?;
    let (_, added, deleted) = patch.line_stats()?;
    Ok((added as u64, deleted as u64))
}
