//! Turning a path in the checkout into the same path in a worktree.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use bstr::ByteSlice;

use super::dirs;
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

    /// A checkout such as `/app` is spelled like the path of a URL.
    pub fn is_ambiguous(&self) -> bool {
        self.checkout.components().count() <= 2
    }

    /// `text`, with the chosen paths into the checkout moved to the worktree, be they absolute, from the home
    /// directory or through a link. `None` where it has no such path.
    pub fn in_text(&self, text: &[u8], is_chosen: impl Fn(&RepoPath) -> bool) -> Option<Vec<u8>> {
        let (mut moved, mut copied_to, mut at) = (Vec::new(), 0, 0);
        while at < text.len() {
            let Some((length, path)) = self.path_at(text, at) else {
                at += 1;
                continue;
            };
            if let Some(inside) = self.within(&path).filter(&is_chosen) {
                let ours: PathBuf = self.worktree.join(inside.as_path()).components().collect();
                let slash = if text[at + length - 1] == b'/' { "/" } else { "" };
                moved.extend([&text[copied_to..at], ours.as_os_str().as_bytes(), slash.as_bytes()].concat());
                copied_to = at + length;
            }
            at += length;
        }
        (copied_to > 0).then(|| [&moved, &text[copied_to..]].concat())
    }

    /// The absolute path that starts at `at`, and its length as written.
    fn path_at(&self, text: &[u8], at: usize) -> Option<(usize, PathBuf)> {
        let (before, rest) = text.split_at(at);
        let home = ["~/", "$HOME/", "${HOME}/"].into_iter().find(|home| rest.starts_with(home.as_bytes()));
        // Of `file:///app` it is the last slash that counts, and `http://app` names a host.
        let is_host = before.ends_with(b":/");
        let is_absolute = rest.starts_with(b"/") && !rest.starts_with(b"//") && !is_host;
        // Not so in `$(pwd)/app`, `**/app` or `@/app`.
        let starts_a_word = matches!(before, [] | [.., b'-', b'I' | b'L'])
            || before.last().is_some_and(|it| b" \t\n\"'`=:;,([/".contains(it));
        if !is_absolute && home.is_none() || !starts_a_word {
            return None;
        }
        let start = home.map_or(Some(PathBuf::new()), |_| dirs::home().ok())?;
        let (skipped, written) = rest.split_at(home.map_or(0, str::len));
        // The checkout's own path may have spaces in it.
        let checkout = self.checkout.strip_prefix(&start).unwrap_or(&self.checkout).as_os_str().as_bytes();
        let known = if written.starts_with(checkout) { checkout.len() } else { 0 };
        let length = known + written[known..].find_byteset(b" \t\r\n\"'`:;,=()<>?#").unwrap_or(written.len() - known);
        Some((skipped.len() + length, start.join(OsStr::from_bytes(&written[..length]))))
    }
}

fn is_in_a_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-".contains(byte)
}

/// `-I/app` and `-L/app` name the directory too.
fn follows_a_name(before: &[u8]) -> bool {
    before.last().is_some_and(is_in_a_name) && !matches!(before, [.., b'-', b'I' | b'L'])
}

/// Replaces `old` wherever it is a whole path or the start of one.
pub fn replace_path(text: &[u8], old: &Path, new: &Path) -> Vec<u8> {
    let (old, new) = (old.as_os_str().as_bytes(), new.as_os_str().as_bytes());
    let mut pieces = text.split_str(old);
    let mut replaced = pieces.next().unwrap_or_default().to_vec();
    for piece in pieces {
        let is_other = follows_a_name(&replaced) || piece.first().is_some_and(is_in_a_name);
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

    #[test]
    fn paths_are_found_in_settings_as_people_write_them() {
        let moved = |checkout: &Path, text: &str| {
            let relocation = Relocation { checkout: checkout.into(), worktree: "/w".into() };
            let moved = relocation.in_text(text.as_bytes(), |inside| inside.name() != b"data");
            moved.map(|text| text.as_bstr().to_string())
        };
        for (text, expected) in [
            ("ROOT=/my app\r\nA='/my app/a/' B=/my app/data", Some("ROOT=/w\r\nA='/w/a/' B=/my app/data")),
            ("sqlite:////my app/a.db?x=1 lib:/my app:/b -I/my app", Some("sqlite:////w/a.db?x=1 lib:/w:/b -I/w")),
            ("http://my app /my apple /usr/my app ${A}/my app ./my app $(pwd)/my app **/my app @/my app", None),
        ] {
            assert_eq!(moved(Path::new("/my app"), text).as_deref(), expected);
        }
        let in_home = dirs::home().unwrap().join("my app");
        assert_eq!(moved(&in_home, "~/my app $HOME/my app/a ${HOME}/my app ~/b").unwrap(), "/w /w/a /w ~/b");
    }
}
