//! Python trusts bytecode whose source has the same size and the same mtime to the second, so a quick edit can be missed.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::lang::check_run::CheckRun;
use crate::sys::disk::entries;
use crate::sys::stat::{SECOND, Stat};

/// A `.pth` file for a worktree's virtualenv. With it, Python saves no bytecode of a source that was written within
/// two seconds, so an agent's own test run sees its next edit.
pub const NONE_FOR_FRESH_SOURCES: (&str, &str) = (
    "git-loop-bytecode.pth",
    "import sys; loader = sys.modules['_frozen_importlib_external'].SourceFileLoader; \
     loader._cache_bytecode = lambda self, source, *rest, save=loader._cache_bytecode, now=__import__('time').time: \
     self.path_stats(source)['mtime'] < now() - 2 and save(self, source, *rest)\n",
);

/// Deletes the bytecode that may be older than its source. A fresh cache would also be safe, but would recompile
/// every dependency on every run, so it is kept for bytecode that we may not delete.
pub fn drop_stale(CheckRun { setting, env, reports, .. }: &mut CheckRun) {
    let caches: Vec<(PathBuf, PathBuf)> = match env.get("PYTHONPYCACHEPREFIX").filter(|prefix| !prefix.is_empty()) {
        Some(prefix) => {
            let mirror = setting.directory.join(prefix).join(setting.root.strip_prefix("/").unwrap_or(setting.root));
            let directories = walkdir::WalkDir::new(&mirror).into_iter().flatten().filter(|it| it.file_type().is_dir());
            let sources = |cache: &Path| Some(setting.root.join(cache.strip_prefix(&mirror).ok()?));
            directories.filter_map(|cache| Some((sources(cache.path())?, cache.into_path()))).collect()
        }
        None => {
            // Where only `*.pyc` is ignored, the entries are the files themselves.
            let holders = setting.ignored.iter().filter_map(|path| {
                path.as_path().ancestors().take(2).find(|directory| directory.ends_with("__pycache__"))
            });
            let mut caches: Vec<_> = holders.collect();
            caches.dedup();
            caches
                .iter()
                .filter_map(|cache| Some((setting.root.join(cache.parent()?), setting.root.join(cache))))
                .collect()
        }
    };
    let stale = caches
        .iter()
        .flat_map(|(sources, cache)| entries(cache).into_iter().filter(|file| may_be_stale(file, sources)));
    if stale.filter_map(|file| fs::remove_file(file).err()).any(|error| error.kind() != ErrorKind::NotFound) {
        env.set("PYTHONPYCACHEPREFIX", reports.join("bytecode"));
    }
}

fn may_be_stale(bytecode: &Path, sources: &Path) -> bool {
    let name = bytecode.file_name().and_then(|name| name.to_str()).filter(|name| name.ends_with(".pyc"));
    let module = name.and_then(|name| name.split_once(".cpython-").or(name.split_once('.')));
    let Some(source) = module.and_then(|(module, _)| fs::metadata(sources.join(format!("{module}.py"))).ok()) else {
        return false;
    };
    // ctime, since mtime can be set back; and with room for an edit between Python's reading and its writing.
    Stat::of(bytecode).is_some_and(|bytecode| bytecode.mtime / SECOND <= source.ctime() + 1)
}
