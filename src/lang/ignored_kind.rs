//! What an ignored file or directory is, going by its name.

use super::{is_known, is_source};
use crate::model::names::Names;
use crate::model::path::RepoPath;

/// Compiled from source, without being source.
const COMPILED: Names = Names("mo qm wasm class jar");
const DATABASES: Names = Names("sqlite sqlite3 db duckdb sqlite-* sqlite3-* db-*");
/// Words in the name of source that a person writes for their own machine, or that holds just a version number.
const SETTINGS: Names = Names("settings config configuration conf local secret secrets credentials env version");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IgnoredKind {
    /// Build output or generated source. A copy would hold the checkout's code.
    Built,
    /// Tests would depend on what is in it today.
    Database,
    /// Settings and data.
    Other,
}

impl IgnoredKind {
    pub fn of(path: &RepoPath) -> Self {
        let name = path.name().to_ascii_lowercase();
        let is_settings = || name.split(|byte| b"._-".contains(byte)).any(|word| SETTINGS.has(word));
        match path.extension() {
            extension if DATABASES.has(extension) => Self::Database,
            extension if COMPILED.has(extension) || is_build_directory(path) => Self::Built,
            // A dump, or a person's own script.
            b"sql" | b"sh" => Self::Other,
            _ if is_source(path) && !is_settings() => Self::Built,
            _ => Self::Other,
        }
    }

    /// How a worktree should come by `path`, as an instruction.
    pub fn advice(path: &RepoPath) -> String {
        match Self::of(path) {
            Self::Built => format!("put the command that builds {path} in `setup` in .gitloop.toml"),
            Self::Database => format!("put a command that creates {path} in `setup` in .gitloop.toml"),
            Self::Other => format!("put copy = [{:?}] in .gitloop.toml", path.to_text()),
        }
    }
}

pub fn is_build_directory(path: &RepoPath) -> bool {
    is_known(|facts| facts.build_output, path.name())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_settings_and_data_are_to_be_copied() {
        for (paths, kind) in [
            ("dist packages/a/lib src/generated api/order_pb2.py locale/de/django.mo app.css", IgnoredKind::Built),
            ("db.sqlite3 var/dev.db db.sqlite3-wal", IgnoredKind::Database),
            (
                ".env shop/local_settings.py config.local.js shop/_version.py data dump.sql keys/a.pem",
                IgnoredKind::Other,
            ),
        ] {
            for path in paths.split(' ').map(RepoPath::from) {
                assert_eq!(IgnoredKind::of(&path), kind, "{path}");
                assert_eq!(IgnoredKind::advice(&path).contains("copy"), kind == IgnoredKind::Other, "{path}");
            }
        }
    }
}
