//! Git's configuration, as git itself would read it.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use bstr::ByteSlice;
use serde::{Deserialize, Serialize};

use super::command::Git;
use crate::sys::dirs;

/// Each of these changes what git reads, and libgit2 does not follow them all.
const OVERRIDING_VARIABLES: [&str; 4] =
    ["GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"];

/// The conditions of `includeIf` that libgit2 evaluates. It takes any other, such as `hasconfig:`, for false.
const LIBGIT2_CONDITIONS: [&str; 3] = ["gitdir:", "gitdir/i:", "onbranch:"];

/// Every setting, in the order in which git reads them, so that the last one wins.
pub(super) struct Config(Vec<Setting>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Setting {
    /// With its section and its name in lower case, as in `remote.Origin.pushurl`.
    pub key: Vec<u8>,
    /// `None` for a key that stands alone, which means true.
    pub value: Option<Vec<u8>>,
}

/// A setting, and where git found it.
pub(super) struct Listed {
    pub setting: Setting,
    /// It is the repository's or the worktree's, and not the system's or the user's.
    pub is_local: bool,
    pub file: Option<PathBuf>,
}

/// Asks git. `git` makes a command that runs in the worktree.
pub(super) fn list(git: impl FnOnce(&[&str]) -> Git) -> Result<Vec<Listed>> {
    let output = git(&["config", "--list", "--includes", "--show-scope", "--show-origin", "-z"]).run()?;
    let fields: Vec<_> = output.split_str("\0").collect();
    let parse = |&[scope, origin, entry]: &[&[u8]; 3]| {
        let (key, value) = entry.split_once_str("\n").map_or((entry, None), |(key, value)| (key, Some(value.into())));
        Listed {
            setting: Setting { key: key.into(), value },
            is_local: matches!(scope, b"local" | b"worktree"),
            file: origin.strip_prefix(b"file:").map(|path| OsStr::from_bytes(path).into()),
        }
    };
    Ok(fields.as_chunks().0.iter().map(parse).collect())
}

impl Config {
    /// Starts git only where libgit2 would read something else, since that takes a third of the hook's time.
    pub fn read(repository: &git2::Repository, git: impl FnOnce(&[&str]) -> Git) -> Result<Self> {
        let mut settings = Vec::new();
        repository.config()?.entries(None)?.for_each(|entry| {
            let value = entry.has_value().then(|| entry.value_bytes().into());
            settings.push(Setting { key: entry.name_bytes().into(), value });
        })?;
        let mut conditions = settings.iter().filter_map(|setting| setting.key.strip_prefix(b"includeif."));
        if conditions.any(|it| !LIBGIT2_CONDITIONS.iter().any(|known| it.starts_with_str(known)))
            || OVERRIDING_VARIABLES.iter().any(|name| std::env::var_os(name).is_some())
        {
            settings = list(git)?.into_iter().map(|listed| listed.setting).collect();
        }
        Ok(Self(settings))
    }

    fn matching<'a>(&'a self, key: &'a str) -> impl DoubleEndedIterator<Item = &'a Setting> {
        self.0.iter().filter(move |setting| setting.has_key(key))
    }

    pub fn values<'a>(&'a self, key: &'a str) -> impl DoubleEndedIterator<Item = String> {
        self.matching(key).map(|setting| setting.value.as_deref().unwrap_or_default().to_str_lossy().into_owned())
    }

    /// The names in `[hook "NAME"]` sections that say when to run.
    pub fn hook_names(&self) -> impl Iterator<Item = String> {
        self.0.iter().filter_map(|setting| match setting.parts() {
            (b"hook", Some(name), b"event") => Some(name.to_str_lossy().into_owned()),
            _ => None,
        })
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        let value = &self.matching(key).next_back()?.value;
        value.as_ref().map_or(Some(true), |value| git2::Config::parse_bool(value.clone()).ok())
    }

    pub fn path(&self, key: &str) -> Option<PathBuf> {
        self.matching(key).next_back()?.path()
    }
}

impl Setting {
    pub fn new(key: &str, value: impl AsRef<OsStr>) -> Self {
        Self { key: key.into(), value: Some(value.as_ref().as_bytes().into()) }
    }

    /// The section, the subsection if there is one, and the name.
    pub fn parts(&self) -> (&[u8], Option<&[u8]>, &[u8]) {
        split_key(&self.key)
    }

    /// Only a subsection's case matters.
    pub fn has_key(&self, key: &str) -> bool {
        self.key.eq_ignore_ascii_case(key.as_bytes()) && self.parts().1 == split_key(key.as_bytes()).1
    }

    /// The value, with `~` and `~user` expanded.
    pub fn path(&self) -> Option<PathBuf> {
        let value = self.value.as_ref()?;
        let Some(after_tilde) = value.strip_prefix(b"~") else { return Some(OsStr::from_bytes(value).into()) };
        let (user, rest) = after_tilde.split_once_str("/").unwrap_or((after_tilde, b""));
        let home = match user.to_str().ok()? {
            "" => dirs::home().ok()?,
            user => nix::unistd::User::from_name(user).ok()??.dir,
        };
        Some(home.join(Path::new(OsStr::from_bytes(rest))))
    }
}

fn split_key(key: &[u8]) -> (&[u8], Option<&[u8]>, &[u8]) {
    let (section, rest) = key.split_once_str(".").unwrap_or((key, b""));
    rest.rsplit_once_str(".").map_or((section, None, rest), |(subsection, name)| (section, Some(subsection), name))
}

/// The content of a config file with these settings, in this order.
pub(super) fn file_text<'a>(settings: impl IntoIterator<Item = &'a Setting>) -> Vec<u8> {
    let quoted = |text: &[u8]| {
        [b"\"", &text.replace("\\", r"\\").replace("\"", "\\\"").replace("\n", r"\n")[..], b"\""].concat()
    };
    let (mut text, mut open_section) = (Vec::new(), None);
    for setting in settings {
        let (section, subsection, name) = setting.parts();
        if open_section.replace((section, subsection)) != Some((section, subsection)) {
            let subsection = subsection.map(|it| [b" ", &quoted(it)[..]].concat()).unwrap_or_default();
            text.extend([b"[", section, &subsection, b"]\n"].concat());
        }
        let value = setting.value.as_ref().map(|it| [b" = ", &quoted(it)[..]].concat()).unwrap_or_default();
        text.extend([b"\t", name, &value, b"\n"].concat());
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn git_reads_back_what_is_written() {
        let settings = [
            Setting::new("alias.odd", "!f() { echo \"a\\b\" # ; \n\t}; f "),
            Setting::new("url.git@host:a.b/\"c\\.insteadof", ""),
            Setting { key: "core.alone".into(), value: None },
            Setting::new("core.bytes", OsStr::from_bytes(b"caf\xe9")),
        ];
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("written"), file_text(&settings)).unwrap();
        let listed = list(|args| Git::as_user(directory.path(), args).args(["--file", "written"])).unwrap();
        assert_eq!(listed.into_iter().map(|it| it.setting).collect::<Vec<_>>(), settings);
    }

    #[test]
    fn only_a_subsections_case_matters() {
        let config = Config(vec![Setting::new("branch.Main.remote", "one"), Setting::new("branch.main.remote", "two")]);
        assert_eq!(config.values("Branch.Main.Remote").collect::<Vec<_>>(), ["one"]);
    }
}
