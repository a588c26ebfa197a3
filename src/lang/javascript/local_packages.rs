//! For a `file:` dependency, pnpm and yarn install a copy of the checkout's directory rather than a link to it.

use std::fs;
use std::path::Path;

use anyhow::Result;

use crate::lang::site::Site;
use crate::model::layout::resolve;
use crate::model::path::RepoPath;
use crate::sys::mirror::{CopyRule, mirror};
use crate::sys::relocation::real;

/// Puts the worktree's own files in each such copy.
pub fn refresh(site: &Site, brought: &[RepoPath]) -> Result<()> {
    for project in brought.iter().filter(|path| path.name() == b"node_modules").filter_map(RepoPath::parent) {
        let manifest = project.join("package.json");
        let text = fs::read_to_string(site.in_worktree(&manifest)).unwrap_or_default();
        if !text.contains("\"file:") {
            continue;
        }
        let lists: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let lists = ["dependencies", "devDependencies"].iter().filter_map(|list| lists[list].as_object());
        for (name, version) in lists.flatten() {
            let source = version.as_str().and_then(|version| resolve(&project, version.strip_prefix("file:")?));
            let source = source.filter(|source| !source.is_root()).map(|source| site.in_worktree(&source));
            let places = manifest.parents().map(|above| site.in_worktree(&above).join("node_modules").join(name));
            let copy = places.into_iter().find(|place| place.is_dir()).map(|place| real(&place));
            let (Some(source), Some(copy)) = (source.filter(|source| source.is_dir()), copy) else { continue };
            let inside = copy.strip_prefix(&site.relocation.worktree).map(RepoPath::from);
            if inside.is_ok_and(|inside| brought.iter().any(|ours| inside.is_within(ours))) {
                let rule = |it: &Path| it.ends_with("node_modules").then_some(CopyRule::Never);
                mirror(&real(&source), &copy, site.relocation, &rule)?;
            }
        }
    }
    Ok(())
}
