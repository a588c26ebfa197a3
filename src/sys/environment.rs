//! The environment of a child process, as changes to our own.

use std::collections::BTreeMap;
use std::env::{join_paths, split_paths};
use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Environment(BTreeMap<String, Option<OsString>>);

impl Environment {
    /// The value that the child would see.
    pub fn get(&self, name: &str) -> Option<OsString> {
        self.0.get(name).cloned().unwrap_or_else(|| std::env::var_os(name))
    }

    pub fn set(&mut self, name: &str, value: impl AsRef<OsStr>) {
        self.0.insert(name.to_owned(), Some(value.as_ref().to_owned()));
    }

    pub fn remove(&mut self, name: &str) {
        self.0.insert(name.to_owned(), None);
    }

    /// Leaves alone a value that the user has set.
    pub fn set_default(&mut self, name: &str, value: impl AsRef<OsStr>) {
        if self.get(name).is_none() {
            self.set(name, value);
        }
    }

    pub fn append(&mut self, name: &str, separator: &str, value: impl AsRef<OsStr>) {
        self.join(name, separator, [self.get(name), Some(value.as_ref().to_owned())]);
    }

    pub fn prepend(&mut self, name: &str, separator: &str, value: impl AsRef<OsStr>) {
        self.join(name, separator, [Some(value.as_ref().to_owned()), self.get(name)]);
    }

    /// Replaces each entry of a list of paths, and leaves the variable alone where nothing changes.
    pub fn edit_paths(&mut self, name: &str, edit: impl FnMut(PathBuf) -> Vec<PathBuf>) {
        let Some(old) = self.get(name) else { return };
        if let Some(new) = join_paths(split_paths(&old).flat_map(edit)).ok().filter(|new| *new != old) {
            self.set(name, new);
        }
    }

    fn join(&mut self, name: &str, separator: &str, parts: [Option<OsString>; 2]) {
        let parts: Vec<_> = parts.into_iter().flatten().filter(|part| !part.is_empty()).collect();
        self.set(name, parts.join(OsStr::new(separator)));
    }

    /// Each variable that differs from ours; `None` where it is removed.
    pub fn changes(&self) -> impl Iterator<Item = (&str, Option<&OsStr>)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_deref()))
    }
}
