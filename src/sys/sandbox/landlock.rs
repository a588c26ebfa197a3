//! Landlock, which needs no namespace. It needs Linux 6.2, and does not refuse `chmod` or `touch`.

use std::path::{Path, PathBuf};

use ::landlock::{
    ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreatedAttr, path_beneath_rules,
};
use anyhow::{Context, Result};

use super::access::{Access, Rules};

pub fn restrict(rules: &Rules) -> Result<()> {
    // Before this version, any file could still be truncated.
    let writes = AccessFs::from_write(ABI::V3);
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(writes);
    let ruleset = ruleset.ok().context("the kernel lacks it, or is older than 6.2")?.create()?;
    let read_only: Vec<_> = rules.iter().filter(|it| it.1 == Access::ReadOnly).map(|(path, _)| path).collect();
    let writable = rules.iter().filter(|it| it.1 == Access::Writable).map(|(path, _)| path);
    let granted = writable.chain([Path::new("/")]).flat_map(|path| around(path, &read_only));
    ruleset.add_rules(path_beneath_rules(granted, writes))?.restrict_self()?;
    Ok(())
}

/// The parts of `path` that hold nothing read-only.
///
/// Landlock can only grant. So a directory with something read-only in it is granted entry by entry, and can get no
/// new entries.
fn around(path: &Path, read_only: &[&Path]) -> Vec<PathBuf> {
    if read_only.contains(&path) {
        return Vec::new();
    }
    if !read_only.iter().any(|inner| inner.starts_with(path)) {
        return vec![path.to_owned()];
    }
    // A grant for a link would go to its target.
    let entries = path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|entry| !entry.is_symlink()).flat_map(|entry| around(&entry, read_only)).collect()
}
