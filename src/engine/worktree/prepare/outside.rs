//! Paths in manifests and commands that lead out of the worktree.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::memo::{Memo, stamp};
use super::{Site, words};
use crate::lang::test_side::is_test_file;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::path::RepoPath;
use crate::sys::disk;
use crate::sys::relocation::{Relocation, real, without_dots};

const MANIFESTS: &[&str] = &["Cargo.toml", "go.mod", "go.work", "pyproject.toml", "package.json"];

/// Programs that take their project from a path among their arguments.
const ENTERING: &[&str] = &[
    "cd", "pushd", "pytest", "unittest", "uv", "poetry", "tox", "node", "npm", "pnpm", "yarn", "jest", "vitest",
    "cargo", "go", "make", "mvn", "gradle", "gradlew",
];

pub fn from_the_checkout(why: String) -> Problem {
    Problem::new(Code::Inconclusive, format!("the tests would run the checkout's code, not the worktree's: {why}"))
}

pub fn refuse_commands_that_enter_the_checkout(site: &Site, relocation: &Relocation) -> Result<()> {
    let commands: Vec<_> = site.plan.checks.iter().map(|check| check.run.to_string()).collect();
    for words in commands.iter().flat_map(|command| command.split([';', '&', '|', '\n'])).map(words) {
        if !words.iter().any(|word| ENTERING.iter().any(|program| Path::new(word).ends_with(program))) {
            continue;
        }
        let is_the_projects = |word: &&String| {
            relocation.within(Path::new(word)).filter(|path| !site.is_ignored(path)).is_some_and(|path| {
                let ours = site.in_worktree(&path);
                ours.is_dir() || ours.exists() && (is_test_file(&path) || MANIFESTS.iter().any(|it| ours.ends_with(it)))
            })
        };
        if let Some(word) = words.iter().find(is_the_projects) {
            let hint = "a check starts in the worktree, so give the path from the repository's root";
            return Err(from_the_checkout(format!("the check names {word}")).hint(hint).into());
        }
    }
    Ok(())
}

/// Makes `../library` in a manifest mean, from the worktree, what it means from the checkout.
pub fn link_path_dependencies(site: &Site, relocation: &Relocation, memo: &mut Memo) -> Result<()> {
    let top = site.top_files(MANIFESTS);
    let locks = top.iter().map(|manifest| site.in_worktree(manifest).with_file_name("Cargo.lock"));
    let now = stamp(top.iter().map(|manifest| site.in_worktree(manifest)).chain(locks));
    if top.is_empty() || memo.notes.manifests == now {
        return Ok(());
    }
    let mut manifests = site.nearby_files(MANIFESTS);
    manifests.extend([".cargo/config.toml", "go.work"].map(RepoPath::from));
    for manifest in manifests {
        // An ignored one has yet to be brought.
        let is_ignored = site.checkout_ignored.contains(&manifest);
        let file = if is_ignored { site.in_checkout(&manifest) } else { site.in_worktree(&manifest) };
        let text = fs::read_to_string(file).unwrap_or_default();
        let directory = manifest.parents().find(|directory| directory.name() != b".cargo").unwrap_or_default();
        for path in dependency_paths(&manifest, &text) {
            link(site, relocation, &manifest, &directory.as_path().join(path))?;
        }
    }
    memo.notes.manifests = now;
    Ok(())
}

/// The paths in a manifest that are absolute or start by going up.
fn dependency_paths<'a>(manifest: &RepoPath, text: &'a str) -> impl Iterator<Item = &'a str> {
    let is_go = manifest.name().starts_with(b"go.");
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with(['#']) && !line.starts_with("//"));
    let strings =
        lines.flat_map(move |line| line.split(move |it: char| "\"'".contains(it) || is_go && it.is_whitespace()));
    let paths =
        strings.map(|string| ["file:", "link:", "portal:"].iter().fold(string, |it, kind| it.trim_start_matches(kind)));
    paths.filter(|path| path.starts_with("../") || path.starts_with('/') && path.len() > 2)
}

/// `path` is absolute, or from the repository's root.
fn link(site: &Site, relocation: &Relocation, manifest: &RepoPath, path: &Path) -> Result<()> {
    let (theirs, ours) = (without_dots(&relocation.checkout.join(path)), without_dots(&relocation.worktree.join(path)));
    let is_project = MANIFESTS.iter().any(|name| theirs.join(name).exists());
    if ours.starts_with(&relocation.worktree) || !is_project {
        return Ok(());
    }
    if let Some(inside) = relocation.within(&theirs) {
        if site.is_ignored(&inside) || manifest.name() == b"package.json" {
            return Ok(());
        }
        let why = format!("{manifest} depends on {}", theirs.display());
        return Err(from_the_checkout(why).hint("write it as a relative path that stays in the repository").into());
    }
    if real(&ours) == real(&theirs) {
        return Ok(());
    }
    let is_our_ground = ours.ancestors().skip(1).any(|above| above.ends_with("git-loop"));
    if !is_our_ground || ours.exists() {
        let message = format!("{manifest} depends on {}, which a worktree cannot reach that way", theirs.display());
        return Err(Problem::new(Code::Inconclusive, message).hint("give that dependency an absolute path").into());
    }
    // The topmost link, so that the dependency's own `../` and its workspace work too.
    let apart = |(ours, theirs): &(&Path, &Path)| !ours.exists() && !relocation.checkout.starts_with(theirs);
    let (ours, theirs) = ours.ancestors().zip(theirs.ancestors()).take_while(apart).last().unwrap_or((&ours, &theirs));
    disk::create_directory(ours.parent().unwrap_or(ours))?;
    if ours.is_symlink() && !ours.exists() {
        disk::remove(ours)?;
    }
    std::os::unix::fs::symlink(theirs, ours)
        // Another worktree beside this one may have got there first.
        .or_else(|error| if real(ours) == real(theirs) { Ok(()) } else { Err(error) })
        .with_context(|| format!("cannot link {} to {}", ours.display(), theirs.display()))?;
    // It may have path dependencies of its own.
    for name in MANIFESTS {
        let text = fs::read_to_string(relocation.checkout.join(path).join(name)).unwrap_or_default();
        for next in dependency_paths(&(*name).into(), &text) {
            link(site, relocation, manifest, &path.join(next))?;
        }
    }
    Ok(())
}
