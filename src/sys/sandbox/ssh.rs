//! Keeps ssh working in a user namespace.
//!
//! There, root's files seem to be `nobody`'s, and ssh stops with "Bad owner or permissions" at a configuration file
//! that is neither root's nor the user's. So a copy that the user owns is mounted over each such file.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::model::hash::short_hash;
use crate::sys::disk;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replacement {
    pub original: OsString,
    pub copy: OsString,
}

pub fn replacements(copies: &Path) -> Result<Vec<Replacement>> {
    // ssh goes by the user database, and not by `$HOME`.
    let home = nix::unistd::User::from_uid(nix::unistd::geteuid())?.map(|user| user.dir).unwrap_or_default();
    let mut checked = included(Path::new("/etc/ssh/ssh_config"), &home);
    checked.extend(included(&home.join(".ssh/config"), &home));
    checked.extend(home.join(".ssh/config").canonicalize());

    let mut replacements = Vec::new();
    for original in checked {
        let is_roots_alone = original.metadata().is_ok_and(|it| it.uid() == 0 && it.mode() & 0o022 == 0);
        let Some(text) = is_roots_alone.then(|| fs::read(&original).ok()).flatten() else { continue };
        let copy = copies.join(short_hash(&text));
        if !copy.exists() {
            disk::create_private_directory(copies)?;
            disk::replace(&copy, &text)?;
        }
        fs::set_permissions(&copy, fs::Permissions::from_mode(0o600))?;
        replacements.push(Replacement { original: original.into(), copy: copy.into() });
    }
    Ok(replacements)
}

/// The real paths of the files that `config` includes, at any depth.
fn included(config: &Path, home: &Path) -> BTreeSet<PathBuf> {
    let (mut found, mut unread) = (BTreeSet::new(), vec![config.to_owned()]);
    while let Some(file) = unread.pop() {
        let text = fs::read(file).unwrap_or_default();
        for pattern in String::from_utf8_lossy(&text).lines().flat_map(include_patterns) {
            let pattern =
                pattern.strip_prefix("~/").map_or_else(|| config.with_file_name(&pattern), |it| home.join(it));
            let files = glob::glob(&pattern.to_string_lossy()).into_iter().flatten().flatten();
            unread.extend(files.flat_map(|file| file.canonicalize()).filter(|file| found.insert(file.clone())));
        }
    }
    found
}

fn include_patterns(line: &str) -> Vec<String> {
    let is_separator = |character: char| character.is_whitespace() || character == '=';
    let included = line.trim().split_once(is_separator).filter(|(keyword, _)| keyword.eq_ignore_ascii_case("include"));
    included.and_then(|(_, patterns)| shlex::split(patterns.trim_start_matches(is_separator))).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn includes_are_followed_through_patterns_links_and_circles() {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().canonicalize().unwrap();
        fs::create_dir(root.join("conf.d")).unwrap();
        for (name, text) in [
            ("config", "# Include unused\nInclude conf.d/*.conf missing\n"),
            ("vendor", "Match all\n  include = \"~/crypto policy\"\n"),
            ("crypto policy", "INCLUDE conf.d/50.conf\n"),
            ("unused", ""),
        ] {
            fs::write(root.join(name), text).unwrap();
        }
        std::os::unix::fs::symlink("../vendor", root.join("conf.d/50.conf")).unwrap();
        assert_eq!(included(&root.join("config"), &root), [root.join("crypto policy"), root.join("vendor")].into());
    }
}
