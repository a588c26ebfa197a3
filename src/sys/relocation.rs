//! Turning a path in the checkout into the same path in a worktree.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;

use crate::model::path::RepoPath;

pub struct Relocation {
    /// With no link in it, as tools write it down.
    pub checkout: PathBuf,
    pub worktree: PathBuf,
}

impl Relocation {
    pub fn new(checkout: &Path, worktree: &Path) -> Self {
        Self { checkout: real(checkout), worktree: real(worktree) }
    }

    /// Where an absolute path lies in the checkout, however it is spelled.
    pub fn within(&self, path: &Path) -> Option<RepoPath> {
        if !path.is_absolute() {
            return None;
        }
        // Our notes lie in the git directory, and our worktrees lie in the checkout if that is a home directory.
        let within = |path: PathBuf| {
            let is_ours = path.starts_with(&self.worktree) || path.starts_with(self.checkout.join(".git"));
            path.strip_prefix(&self.checkout).ok().filter(|_| !is_ours).map(RepoPath::from)
        };
        within(without_dots(path)).or_else(|| within(real(path)))
    }

    pub fn path(&self, path: &Path) -> Option<PathBuf> {
        self.within(path).map(|inside| self.worktree.join(inside.as_path()).components().collect())
    }
}

/// Replaces `old` wherever it is a whole path or the start of one.
pub fn replace_path(text: &[u8], old: &Path, new: &Path) -> Vec<u8> {
    let (old, new) = (old.as_os_str().as_bytes(), new.as_os_str().as_bytes());
    let mut pieces = text.split_str(old);
    let mut replaced = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let is_in_a_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
        // `-I/app` and `-L/app` name the directory too.
        let follows_a_name =
            replaced.last().is_some_and(is_in_a_name) && !matches!(replaced[..], [.., b'-', b'I' | b'L']);
        let is_other = follows_a_name || piece.first().is_some_and(is_in_a_name);
        replaced.extend([if is_other { old } else { new }, piece].concat());
    }
    replaced
}

/// With links resolved, where it exists.
pub fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| without_dots(path))
}

pub fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            Component::CurDir => {}
            other => plain.push(other),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_only_ends_like_the_checkout_is_left_alone() {
        let replaced =
            replace_path(b"/app/a /usr/src/app file:///app -I/app /apple", Path::new("/app"), Path::new("/w"));
        assert_eq!(replaced.as_bstr(), "/w/a /usr/src/app file:///w -I/w /apple");
    }
}
