//! How much disk we use, and for what.

use indicatif::HumanBytes;

use super::theme::{self, paint};
use super::views::table;
use crate::model::disk_usage::Part;

pub fn describe(parts: &[Part]) -> String {
    let total = HumanBytes(parts.iter().map(|part| part.bytes).sum());
    let heading = ["disk", "size", "freed by", "where"].map(|name| (theme::FAINT, name.to_owned()));
    let row = |part: &Part| {
        let cells = [part.what.into(), HumanBytes(part.bytes).to_string(), part.freed_by.into(), part.path.clone()];
        cells.map(|cell| (theme::PLAIN, cell)).to_vec()
    };
    let rows: Vec<_> = [heading.to_vec()].into_iter().chain(parts.iter().map(row)).collect();
    format!("{}\n{}", table(&rows), paint(theme::STRONG, format!("{total} in all.")))
}

/// Measuring walks every worktree, so a plain `list` only says how to ask for it.
pub fn under_list(parts: Option<&[Part]>, has_runs: bool) -> String {
    match parts {
        Some(parts) => format!("\n\n{}", describe(parts)),
        None if has_runs => {
            format!("\n{}", paint(theme::FAINT, "To see the disk that they take: git loop list --disk"))
        }
        None => String::new(),
    }
}
