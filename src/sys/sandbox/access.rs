//! Which paths can be written.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Access {
    ReadOnly,
    /// As writable as it is outside the sandbox.
    Writable,
}

/// A rule covers all that is under its path, and the deepest rule decides. What no rule covers is writable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rules(Vec<(OsString, Access)>);

impl Rules {
    /// Follows links, and leaves out paths that do not exist. Of two rules for one path, the later holds.
    pub fn new(rules: impl IntoIterator<Item = (PathBuf, Access)>) -> Self {
        Self::of_real_paths(rules.into_iter().filter_map(|(path, access)| Some((path.canonicalize().ok()?, access))))
    }

    /// Drops the rules that change nothing, since each costs a mount, and files cannot be renamed across one.
    pub(super) fn of_real_paths(rules: impl IntoIterator<Item = (PathBuf, Access)>) -> Self {
        let mut kept = BTreeMap::<PathBuf, Access>::new();
        for (path, access) in rules.into_iter().collect::<BTreeMap<_, _>>() {
            let inherited = path.ancestors().find_map(|above| kept.get(above)).copied();
            if access != inherited.unwrap_or(Access::Writable) {
                kept.insert(path, access);
            }
        }
        Self(kept.into_iter().map(|(path, access)| (path.into(), access)).collect())
    }

    /// A directory comes before what is in it.
    pub(super) fn iter(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.0.iter().map(|(path, access)| (Path::new(path), *access))
    }
}

#[cfg(test)]
mod tests {
    use super::Access::{ReadOnly, Writable};
    use super::*;

    #[test]
    fn only_rules_that_change_something_are_kept_and_parents_come_first() {
        let given = [
            ("/home/me/app/.git/own", Writable),
            ("/home/me/app/.git", ReadOnly),
            ("/home/me/app-2", ReadOnly),
            ("/home/me/app", Writable),
            ("/home/me/app", ReadOnly),
            ("/tmp", Writable),
        ];
        let rules = Rules::of_real_paths(given.map(|(path, access)| (path.into(), access)));
        let kept: Vec<_> = rules.iter().map(|(path, access)| (path.to_str().unwrap(), access)).collect();
        assert_eq!(
            kept,
            [("/home/me/app", ReadOnly), ("/home/me/app/.git/own", Writable), ("/home/me/app-2", ReadOnly)]
        );
    }
}
