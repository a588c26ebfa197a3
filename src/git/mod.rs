//! Git: libgit2 reads and writes objects and refs; the git program does checkouts, index writes and filters.
//!
//! libgit2 fails on split and sparse indexes and on partial clones, and is silently wrong with sparse checkouts and
//! LFS, so it is never given an index or a working tree.

pub mod command;
mod config;
pub mod diff;
pub mod history;
mod index;
mod index_writer;
mod keys;
pub mod merge;
mod merged_base;
mod objects;
mod patch;
pub mod private;
mod private_refs;
mod private_settings;
mod private_work;
mod reflog;
mod refs_version;
mod repair;
mod repo;
pub mod snapshot;
mod staged;
mod store_files;
pub mod submodule_watch;
mod submodules;
mod tree_files;
pub mod worktree;

pub use objects::{Delta, Item, Mode};
pub use repo::Repo;
