//! The ways that a `site-packages` points into the checkout, and what each must say in a worktree.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::extensions::is_compiled;
use super::interpreter::Interpreter;
use crate::model::path::RepoPath;
use crate::sys::disk::entries;
use crate::sys::relocation::{Relocation, without_dots};

#[derive(Default)]
pub struct Redirections {
    /// `.pth` files, egg-links and import hooks, by name, as the worktree needs them.
    pub files: BTreeMap<OsString, String>,
    /// Packages that are links into the checkout, as `flit install --symlink` makes.
    pub links: BTreeMap<OsString, PathBuf>,
    /// Installed copies of the project's own packages, and the worktree's directory to import each from instead.
    pub replaced: BTreeMap<String, PathBuf>,
    pub roots: Vec<RepoPath>,
    /// Where editable installs of other projects point.
    pub linked: Vec<PathBuf>,
    pub stuck: Option<String>,
}

struct SitePackagesReader<'a> {
    interpreter: &'a Interpreter,
    relocation: &'a Relocation,
    found: Redirections,
}

impl Redirections {
    pub fn of(interpreter: &Interpreter, relocation: &Relocation) -> Self {
        let mut reader = SitePackagesReader { interpreter, relocation, found: Self::default() };
        // Last to first, so that a name in an earlier one wins.
        for site in interpreter.sites.iter().rev() {
            for path in entries(site) {
                match path.extension().and_then(|extension| extension.to_str()) {
                    Some("pth" | "egg-link") => reader.path_list(site, &path),
                    Some("dist-info") => _ = reader.installed_copy(&path),
                    _ if path.is_symlink() => reader.link(&path),
                    _ => {}
                }
            }
        }
        reader.found.roots.sort();
        reader.found.roots.dedup();
        reader.found
    }
}

/// A package, or a directory of modules or packages. Import hooks name other paths too.
fn is_python_code(directory: &Path) -> bool {
    let is_importable = |it: &PathBuf| it.extension().is_some_and(|it| it == "py") || it.join("__init__.py").exists();
    entries(directory).iter().any(is_importable)
}

impl SitePackagesReader<'_> {
    /// The same path in the worktree, if it is the project's own code. A virtualenv in the checkout is not that.
    fn redirect(&mut self, path: &Path) -> Option<PathBuf> {
        let Some(inside) = self.relocation.within(path) else {
            let is_linked = path.is_absolute() && is_python_code(path) && !self.relocation.checkout.starts_with(path);
            self.found.linked.extend(is_linked.then(|| path.to_owned()));
            return None;
        };
        let is_installed = self.interpreter.place.as_ref().is_some_and(|place| inside.is_within(place))
            || path.components().any(|part| part.as_os_str() == "site-packages");
        if is_installed {
            return None;
        }
        self.found.roots.push(inside);
        self.relocation.path(path)
    }

    fn path_list(&mut self, site: &Path, list: &Path) {
        let (Ok(text), Some(name)) = (fs::read_to_string(list), list.file_name()) else { return };
        let mut lines = String::new();
        for line in text.trim_start_matches('\u{feff}').lines().map(str::trim_end) {
            if line.starts_with("import ") || line.starts_with("import\t") {
                self.import_hooks(site, line);
                lines += &self.strings(line);
            } else if line.is_empty() || line.starts_with('#') || line == "." {
                lines += line;
            } else {
                let path = without_dots(&site.join(line));
                lines += &self.redirect(&path).unwrap_or(path).to_string_lossy();
            }
            lines.push('\n');
        }
        self.found.files.insert(name.to_owned(), lines);
    }

    /// setuptools, hatchling, pdm and scikit-build each have a `.pth` file import a module that maps names to paths.
    fn import_hooks(&mut self, site: &Path, line: &str) {
        let names: BTreeSet<_> = line.split(|it: char| !it.is_alphanumeric() && it != '_').collect();
        for name in names.into_iter().map(|name| format!("{name}.py")) {
            let Ok(source) = fs::read_to_string(site.join(&name)) else { continue };
            let redirected = self.strings(&source);
            if redirected == source {
                continue;
            }
            if source.contains("MesonpyMetaFinder") {
                self.found.stuck = Some(format!("{name} builds the checkout's sources whenever they are imported"));
            } else {
                self.found.files.insert(name.into(), redirected);
            }
        }
    }

    /// Python source, with each string that is a path in the checkout redirected.
    fn strings(&mut self, source: &str) -> String {
        let pieces = source.split_inclusive(['\'', '"']).map(|piece| {
            let string = piece.trim_end_matches(['\'', '"']);
            let Some(path) = self.redirect(Path::new(string)) else { return piece.to_owned() };
            let escaped = path.to_string_lossy().replace('\\', "\\\\").replace('\'', "\\'").replace('"', "\\\"");
            escaped + &piece[string.len()..]
        });
        pieces.collect()
    }

    fn link(&mut self, link: &Path) {
        if let Some(target) = link.canonicalize().ok().and_then(|target| self.redirect(&target)) {
            self.found.links.insert(link.file_name().unwrap_or_default().to_owned(), target);
        }
    }

    /// `pip install .` leaves a copy of the checkout's code as it then was.
    fn installed_copy(&mut self, record: &Path) -> Option<()> {
        let origin: serde_json::Value = serde_json::from_slice(&fs::read(record.join("direct_url.json")).ok()?).ok()?;
        let url = origin["url"].as_str().filter(|_| origin.get("dir_info").is_some_and(|it| it["editable"] != true))?;
        let project =
            PathBuf::from(&*percent_encoding::percent_decode_str(url.strip_prefix("file://")?).decode_utf8_lossy());
        self.relocation.path(&project).filter(|ours| ours.is_dir())?;
        let listed = fs::read_to_string(record.join("RECORD")).ok()?;
        for file in listed.lines().filter_map(|line| line.split(',').next()).filter(|file| !file.starts_with("..")) {
            let top = file.split('/').next()?;
            let homes = ["src", "lib", "python", ""].map(|home| project.join(home));
            match homes.iter().find(|home| home.join(top).exists()) {
                _ if is_compiled(Path::new(file)) => {}
                _ if !file.ends_with(".py") || self.found.replaced.contains_key(top) => continue,
                Some(home) => {
                    let ours = self.redirect(home)?;
                    self.found.replaced.insert(top.to_owned(), ours);
                    continue;
                }
                None => {}
            }
            self.found.stuck =
                Some(format!("{file} in {} was installed from the checkout", record.parent()?.display()));
        }
        Some(())
    }
}
