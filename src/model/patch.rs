//! A change's lines, for people to read.

use serde::Serialize;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Diff {
    pub files: Vec<FilePatch>,
    /// Changed files for which there was no room.
    pub more_files: usize,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct FilePatch {
    /// Both names of a renamed file.
    pub name: String,
    pub added: u64,
    pub deleted: u64,
    pub lines: Vec<PatchLine>,
    /// What the lines cannot show, such as a new mode, or why some are left out.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PatchLine {
    pub kind: LineKind,
    pub old: Option<u32>,
    pub new: Option<u32>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LineKind {
    Hunk,
    Context,
    Added,
    Deleted,
}
