//! The lines of one changed file. `.gitattributes` does not affect them.

use anyhow::Result;
use bstr::ByteSlice;

use super::diff::Content;
use super::{Item, Mode, Repo};
use crate::model::change::{Change, ChangeKind};
use crate::model::id::ObjectId;
use crate::model::patch::{FilePatch, LineKind, PatchLine};
use crate::model::text::count;

impl Repo {
    /// `change`, which lies between the two trees, in at most `most` lines.
    pub fn patch(&self, old: &ObjectId, new: &ObjectId, change: &Change, most: usize) -> Result<FilePatch> {
        let name = change.paths().map(ToString::to_string).collect::<Vec<_>>().join(" → ");
        let mut patch = FilePatch { name, added: change.added, deleted: change.deleted, ..FilePatch::default() };
        if change.held_back {
            patch.notes.push("too much to store".into());
            return Ok(patch);
        }
        let file = |tree, path| anyhow::Ok(self.entry(tree, path)?.filter(|item: &Item| item.mode != Mode::Tree));
        let (old, new) = (file(old, change.from.as_ref().unwrap_or(&change.path))?, file(new, &change.path)?);
        patch.notes.extend(kind_note(change.kind, old.as_ref(), new.as_ref()));
        let (Content::Text(old), Content::Text(new)) = (self.content(old.as_ref())?, self.content(new.as_ref())?)
        else {
            patch.notes.push("binary or very large, so counted by size".into());
            return Ok(patch);
        };

        let mut options = git2::DiffOptions::new();
        let hunks = git2::Patch::from_buffers(&old, None, &new, None, Some(options.force_text(true)))?;
        let text = |bytes: &[u8]| bytes.trim_end_with(|it| it == '\n' || it == '\r').to_str_lossy().into_owned();
        let mut left_out = 0;
        for index in 0..hunks.num_hunks() {
            let (hunk, length) = hunks.hunk(index)?;
            let shown = length.min(most.saturating_sub(patch.lines.len()));
            left_out += length - shown;
            if shown > 0 {
                // Git cuts the enclosing line short after the numbers, and half a secret could not be masked.
                let text = format!(
                    "@@ -{},{} +{},{} @@",
                    hunk.old_start(),
                    hunk.old_lines(),
                    hunk.new_start(),
                    hunk.new_lines()
                );
                patch.lines.push(PatchLine { kind: LineKind::Hunk, old: None, new: None, text });
            }
            for number in 0..shown {
                let line = hunks.line_in_hunk(index, number)?;
                let kind = match line.origin() {
                    '+' => LineKind::Added,
                    '-' => LineKind::Deleted,
                    ' ' => LineKind::Context,
                    _ => continue,
                };
                patch.lines.push(PatchLine {
                    kind,
                    old: line.old_lineno(),
                    new: line.new_lineno(),
                    text: text(line.content()),
                });
            }
        }
        patch.notes.extend((left_out > 0).then(|| format!("{} not shown", count(left_out, "more line"))));
        Ok(patch)
    }
}

fn kind_note(kind: ChangeKind, old: Option<&Item>, new: Option<&Item>) -> Option<String> {
    let name = |item: &Item| match item.mode {
        Mode::Executable => "executable file",
        Mode::Symlink => "symbolic link",
        Mode::Submodule => "submodule",
        Mode::File | Mode::Tree => "file",
    };
    match (old, new) {
        (Some(old), Some(new)) if old.mode != new.mode => Some(format!("{} → {}", name(old), name(new))),
        (None, Some(new)) => Some(format!("new {}", name(new))),
        _ => (kind == ChangeKind::Deleted).then(|| "deleted".into()),
    }
}
