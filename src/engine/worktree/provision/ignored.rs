//! Sorting the checkout's ignored files into those that a worktree needs, those that it lacks, and clutter.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::redirect::Redirector;
use crate::agent::own_settings;
use crate::lang::facts::Facts;
use crate::lang::toolchain::{ProvisionRecord, Provisioned, Role, Site};
use crate::lang::{self, TOOLCHAINS};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::rules::globs::Globs;
use crate::store::secrets;
use crate::sys::disk::Disk;
use crate::sys::mirror::mirror;
use crate::sys::relocation::real;

/// Deep enough for `@scope/name`.
pub const PACKAGE_DEPTH: usize = 2;

/// Chooses the files, and writes none.
pub fn select(site: &Site, record: &mut ProvisionRecord) -> Result<Provisioned> {
    let (mut files, asked) = (Provisioned::default(), Asked::of(site.checkout, site.plan));
    for entry in site.checkout_ignored {
        let source = site.in_checkout(entry);
        if is_dependency(entry, &source) {
            let has_its_directory = entry.parent().is_some_and(|above| site.in_worktree(&above).is_dir());
            files.copied.extend(has_its_directory.then(|| entry.clone()));
        } else if lang::is_cache(&Disk(site.checkout), entry) || source.join("CACHEDIR.TAG").exists() {
            // Built from the checkout's code, it could pass for a build of the snapshot's.
            files.copied.extend((site.role == Role::Maker && asked.covers(entry, true)).then(|| entry.clone()));
        } else if asked.covers(entry, source.is_dir()) {
            files.copied.push(entry.clone());
        } else {
            files.copied.extend(asked.inside(site.checkout, entry));
            files.lacking.extend((!is_clutter(entry) && !own_settings::covers(entry)).then(|| entry.clone()));
        }
    }
    TOOLCHAINS.iter().try_for_each(|toolchain| toolchain.select_files(site, record, &mut files))?;
    for list in [&mut files.copied, &mut files.lacking] {
        list.retain(|path| !files.remade.iter().any(|remade| path.is_within(remade)));
    }
    // A file that is named outright comes even if git does not ignore it.
    let named = site.plan.copy.iter().filter(|pattern| pattern.is_plain());
    let named = named.map(|pattern| RepoPath::from(pattern.text.trim_matches('/')));
    files.copied.extend(named.filter(|path| !path.to_text().contains("..") && site.in_checkout(path).is_file()));
    files.copied.sort_by(|left, right| left.as_path().cmp(right.as_path()));
    files.copied.dedup_by(|later, earlier| later.is_within(earlier));
    // What is there, and not by our doing, belongs to the snapshot.
    files.copied.retain(|path| {
        let is_ours = record.brought.contains(path) || is_package_directory(path);
        site.has_room_for(path) && (is_ours || site.in_worktree(path).symlink_metadata().is_err())
    });
    files.copied.iter().for_each(|path| learn_secrets_of(site.checkout, path));
    Ok(files)
}

/// Copies `path` from the checkout, unless the worktree's copy is still good.
pub fn copy(redirector: Redirector, record: &mut ProvisionRecord, path: &RepoPath) -> Result<()> {
    let site = redirector.site;
    let (source, copy) = (site.in_checkout(path), site.in_worktree(path));
    let [sources, copies] =
        [&source, &copy].map(|root| [root.clone()].into_iter().chain(install_records(path, root)).collect::<Vec<_>>());
    let writes = (record.has_copy(&path.to_text()) && site.may_hold_work(path)).then(|| record.writes.clone());
    let (key, mut is_new) = (path.to_text(), false);
    record.refresh(&key, &sources, &copies, || {
        is_new = true;
        // The copy's stamp does not show an edit deep inside a directory.
        if writes.is_some_and(|writes| writes.miss_a_file_in(&copy)) {
            return Ok(());
        }
        write_copy(redirector, path)
    })?;
    if (is_new || !record.shared.contains_key(&*key)) && source.is_dir() && is_dependency(path, &source) {
        let linked = linked_packages(&copy, &site.relocation.worktree);
        record.shared.insert(key.into_owned(), linked.chain([real(&source)]).collect());
    }
    Ok(())
}

fn write_copy(redirector: Redirector, path: &RepoPath) -> Result<()> {
    let (site, source) = (redirector.site, redirector.site.in_checkout(path));
    // A link to packages that other projects share would let a write through, so the packages themselves come.
    let shared = Some(real(&source)).filter(|it| is_package_directory(path) && site.relocation.within(it).is_none());
    let rule = |source: &Path| TOOLCHAINS.iter().find_map(|toolchain| toolchain.copy_rule(source));
    mirror(shared.as_ref().unwrap_or(&source), &site.in_worktree(path), site.relocation, &rule)
        .with_context(|| format!("cannot copy {path}"))?;
    let may_hold_settings = !is_dependency(path, &source) && !lang::is_cache(&Disk(site.checkout), path);
    if may_hold_settings { redirector.settings(path) } else { Ok(()) }
}

/// Undoes what `setup` did to the copies for another tree.
pub fn restore_all_but_dependencies(redirector: Redirector) -> Result<()> {
    let mut own = redirector.copied.iter().filter(|path| !is_dependency(path, &redirector.site.in_checkout(path)));
    own.try_for_each(|path| write_copy(redirector, path))
}

/// The directories outside `worktree` to which links among the packages lead, as `npm link` makes them.
fn linked_packages(packages: &Path, worktree: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = walkdir::WalkDir::new(packages).max_depth(PACKAGE_DEPTH).into_iter().flatten();
    let targets = entries.filter(|entry| entry.path_is_symlink()).map(|link| real(link.path()));
    targets.filter(move |target| target.is_dir() && !target.starts_with(worktree))
}

/// Has the secrets masked that are in the checkout's ignored settings, and in what `copy` and `.worktreeinclude` ask for.
pub fn learn_secrets(checkout: &Path, checkout_ignored: &[RepoPath], plan: &Plan) {
    let asked = Asked::of(checkout, plan);
    let asks = !plan.copy.is_empty() || !asked.included.is_empty();
    for entry in checkout_ignored {
        let source = checkout.join(entry.as_path());
        // A virtualenv may be called `.env` too.
        let is_settings = lang::is_known(|facts| facts.hidden_settings, entry.name()) && source.is_file();
        if is_settings || is_listed(|facts| facts.build_inputs, entry) {
            learn_secrets_of(checkout, entry);
        } else if asks && !lang::is_cache(&Disk(checkout), entry) {
            let is_asked = asked.covers(entry, source.is_dir());
            let found = if is_asked { vec![entry.clone()] } else { asked.inside(checkout, entry) };
            found.iter().for_each(|path| learn_secrets_of(checkout, path));
        }
    }
    let named = plan.copy.iter().map(|pattern| checkout.join(pattern.text.trim_matches('/'))).filter(|it| it.is_file());
    named.for_each(|source| secrets::learn(&source, usize::MAX));
    secrets::spare_names_in(plan);
}

/// Installed packages and caches hold other people's code. A tool's own directory has its settings at the top.
fn learn_secrets_of(checkout: &Path, path: &RepoPath) {
    let source = checkout.join(path.as_path());
    if is_listed(|facts| facts.build_inputs, path) {
        secrets::learn(&source, usize::from(!path.parents().any(|it| is_listed(|facts| facts.build_inputs, &it))));
    } else if !is_dependency(path, &source) && !lang::is_cache(&Disk(checkout), path) {
        secrets::learn(&source, usize::MAX);
    }
}

/// What `copy` and `.worktreeinclude` ask for.
struct Asked {
    copy: Globs,
    included: Gitignore,
    /// The patterns that lead into a directory.
    deep: Vec<String>,
}

impl Asked {
    fn of(checkout: &Path, plan: &Plan) -> Self {
        let listed = std::fs::read(checkout.join(".worktreeinclude")).unwrap_or_default();
        let listed = String::from_utf8_lossy(&listed);
        let lines = || listed.trim_start_matches('\u{feff}').lines();
        let mut included = GitignoreBuilder::new("");
        // As in git, a line that is no pattern matches nothing.
        lines().for_each(|line| _ = included.add_line(None, line));
        let patterns = plan.copy.iter().map(|pattern| pattern.text.as_str()).chain(lines());
        Self {
            copy: Globs::floating(&plan.copy),
            included: included.build().unwrap_or_else(|_| Gitignore::empty()),
            deep: patterns.map(|text| text.trim_matches('/')).filter(|it| it.contains('/')).map(String::from).collect(),
        }
    }

    fn covers(&self, path: &RepoPath, is_directory: bool) -> bool {
        self.copy.covers(path) || self.included.matched_path_or_any_parents(path.as_path(), is_directory).is_ignore()
    }

    /// What is asked for inside an ignored directory. It is searched only if a pattern leads there: it may be huge.
    fn inside(&self, checkout: &Path, directory: &RepoPath) -> Vec<RepoPath> {
        let text = directory.to_text();
        let leads_there = |pattern: &String| match pattern.strip_prefix("**/") {
            Some(rest) => rest.split('/').any(|part| part.as_bytes() == directory.name()),
            None => pattern.split('/').zip(text.split('/')).all(|(part, name)| part == name || part.contains('*')),
        };
        if !self.deep.iter().any(leads_there) {
            return Vec::new();
        }
        let entries = std::fs::read_dir(checkout.join(directory.as_path())).into_iter().flatten().flatten();
        let found = entries.flat_map(|entry| {
            let path = directory.join(entry.file_name().as_encoded_bytes());
            match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                is_directory if self.covers(&path, is_directory) => vec![path],
                true => self.inside(checkout, &path),
                false => Vec::new(),
            }
        });
        found.collect()
    }
}

fn is_package_directory(path: &RepoPath) -> bool {
    lang::is_known(|facts| facts.package_directories, path.name())
}

/// Whether an installer has filled `path`, which lies under `root`.
pub fn is_dependency_directory(root: &Path, path: &RepoPath) -> bool {
    is_package_directory(path)
        || lang::facts()
            .flat_map(|facts| facts.dependency_markers.iter())
            .any(|it| root.join(path.as_path()).join(it).exists())
        || install_records(path, &root.join(path.as_path())).any(|record| record.exists())
}

/// `source` is `path` in the checkout.
pub fn is_dependency(path: &RepoPath, source: &Path) -> bool {
    is_package_directory(path)
        || lang::is_lockfile(path)
        || is_listed(|facts| facts.build_inputs, path)
        || install_records(path, source).any(|record| record.exists())
}

/// The files in which package managers list what they installed in `path`, which is found at `root`.
fn install_records(path: &RepoPath, root: &Path) -> impl Iterator<Item = PathBuf> {
    let known = lang::facts().flat_map(|facts| facts.install_records);
    let own = known.filter(|(directory, _)| directory.as_bytes() == path.name());
    own.flat_map(|(_, records)| records.iter()).map(|record| root.join(record))
}

pub fn is_clutter(path: &RepoPath) -> bool {
    is_listed(|facts| facts.clutter, path)
        || path.name().starts_with(b".") && !lang::is_known(|facts| facts.hidden_settings, path.name())
}

/// The list holds names (`*.log`), endings (`vendor/bundle`), and directories with all that is in them (`.idea/*`).
fn is_listed(list: fn(&Facts) -> Names, path: &RepoPath) -> bool {
    lang::facts().flat_map(|facts| list(facts).iter()).any(|pattern| match pattern.split_once('/') {
        None => Names(pattern).has(path.name()),
        Some((directory, "*")) => path.as_path().iter().any(|part| part == directory),
        Some(_) => path.as_path().ends_with(pattern),
    })
}
