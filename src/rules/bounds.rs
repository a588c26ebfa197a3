//! Which paths a change may touch.

use std::collections::HashSet;

use super::globs::Globs;
use super::reach::scope::NEW_FILES;
use crate::lang::{self, test_side};
use crate::model::change::Change;
use crate::model::path::RepoPath;
use crate::model::plan::{Limits, Pattern};
use crate::model::text;

pub struct Bounds<'a> {
    limits: &'a Limits,
    allow: Globs,
    deny: Globs,
    granted: HashSet<&'a RepoPath>,
    /// What each quota covers, and what it leaves out.
    quotas: Vec<(Globs, Globs)>,
}

/// A changed path that is out of bounds.
#[derive(Debug)]
pub struct OutOfBounds<'a> {
    pub path: &'a RepoPath,
    pub change: &'a Change,
    pub why: String,
}

enum Standing {
    Inside,
    /// In bounds as long as one of these quotas is not used up.
    Rationed(Vec<usize>),
    Outside(String),
}

impl<'a> Bounds<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Self {
            limits,
            allow: Globs::anchored(&limits.allow),
            deny: Globs::floating(&limits.deny),
            granted: limits.granted.iter().collect(),
            quotas: limits.quotas.iter().map(|it| (Globs::anchored(&it.among), Globs::anchored(&it.except))).collect(),
        }
    }

    fn standing(&self, path: &RepoPath, changes: &[Change]) -> Standing {
        if self.granted.contains(path) {
            return Standing::Inside;
        }
        let is_named = self.allow.names(path);
        if let Some(denial) = self.deny.find(path).filter(|_| !is_named || self.deny.names(path)) {
            let pattern = &self.limits.deny[denial];
            let origin = if pattern.origin.is_empty() { String::new() } else { format!(" ({})", pattern.origin) };
            return Standing::Outside(format!("denied by `{}`{origin}", pattern.text));
        }
        if !is_named && self.limits.protected.contains(path) {
            return Standing::Outside("it sets the rules for this change".into());
        }
        if self.allow.covers(path) || (self.limits.allow.is_empty() && self.quotas.is_empty()) {
            return Standing::Inside;
        }
        let is_a_test = || test_side::is_test_side(path) && !test_side::is_configuration(path);
        if self.limits.allows_tests && (is_a_test() || self.pins_an_allowed_manifest(path, changes)) {
            return Standing::Inside;
        }
        // Only `fix` has quotas, and a fix may be written up.
        if !self.quotas.is_empty() && is_documentation(path) {
            return Standing::Inside;
        }
        let covers = |&index: &usize| self.quotas[index].0.covers(path) && !self.quotas[index].1.covers(path);
        match (0..self.quotas.len()).filter(covers).collect::<Vec<_>>() {
            quotas if quotas.is_empty() => Standing::Outside("not among the allowed paths".into()),
            quotas => Standing::Rationed(quotas),
        }
    }

    /// Of an allowed directory, only the changes show whether it holds a manifest.
    fn pins_an_allowed_manifest(&self, path: &RepoPath, changes: &[Change]) -> bool {
        let directory = path.parent().unwrap_or_default();
        let is_pinned = |manifest: &RepoPath| {
            manifest.is_within(&directory) && lang::lockfiles_of(manifest).any(|it| it.as_bytes() == path.name())
        };
        let is_allowed = |it: &RepoPath| self.allow.covers(it) && self.objection(it).is_none();
        let changed = changes.iter().flat_map(Change::paths).cloned();
        lang::is_lockfile(path) && spelled_out(self.limits).chain(changed).any(|it| is_pinned(&it) && is_allowed(&it))
    }

    /// Why `path` is out of bounds when nothing else changes, if it is.
    pub fn objection(&self, path: &RepoPath) -> Option<String> {
        self.objection_among(path, &[])
    }

    /// Why `path` is out of bounds beside `changes`, however much of a quota they leave.
    pub fn objection_among(&self, path: &RepoPath, changes: &[Change]) -> Option<String> {
        match self.standing(path, changes) {
            Standing::Outside(why) => Some(why),
            Standing::Inside | Standing::Rationed(_) => None,
        }
    }

    pub fn out_of_bounds<'c>(&self, changes: &'c [Change]) -> Vec<OutOfBounds<'c>> {
        let mut room: Vec<_> = self.limits.quotas.iter().map(|quota| quota.most).collect();
        let mut out_of_bounds = Vec::new();
        let work = changes.iter().filter(|change| !self.limits.is_ticked_spec(change));
        for (path, change) in work.flat_map(|change| change.paths().map(move |path| (path, change))) {
            match self.standing(path, changes) {
                Standing::Inside => {}
                Standing::Outside(why) => out_of_bounds.push(OutOfBounds { path, change, why }),
                Standing::Rationed(quotas) => match quotas.iter().find(|&&quota| room[quota] > 0) {
                    Some(&quota) => room[quota] -= 1,
                    None => {
                        let most = text::count(self.limits.quotas[quotas[0]].most, "source file");
                        out_of_bounds.push(OutOfBounds { path, change, why: format!("more than {most} changed") });
                    }
                },
            }
        }
        out_of_bounds
    }
}

/// Each allowed pattern, read as a path.
fn spelled_out(limits: &Limits) -> impl Iterator<Item = RepoPath> {
    limits.allow.iter().map(|pattern| pattern.text.trim_matches('/').into())
}

/// Prose among the tests, or in a tool's hidden directory, is read by programs.
fn is_documentation(path: &RepoPath) -> bool {
    test_side::is_prose(path) && !test_side::is_test_side(path) && !path.lineage().any(|it| it.name().starts_with(b"."))
}

/// False where every allowed path is a single file that no test lives in.
pub fn may_hold_a_test(limits: &Limits) -> bool {
    let is_source_file = |pattern: &Pattern| {
        let path = RepoPath::from(pattern.text.as_str());
        pattern.is_plain()
            && !path.extension().is_empty()
            && !lang::has_tests_in_source(&path)
            && !test_side::is_test_side(&path)
    };
    limits.allows_tests || limits.allow.is_empty() || !limits.allow.iter().all(is_source_file)
}

/// The bounds in words, a line for each kind of limit.
pub fn describe(limits: &Limits, most: usize) -> Vec<(&'static str, String)> {
    let mut allowed: Vec<_> = limits.allow.iter().map(|pattern| pattern.text.clone()).collect();
    if allowed.is_empty() && limits.quotas.is_empty() {
        allowed.push("everything (no bounds were given)".into());
    } else {
        allowed.extend(limits.granted.iter().map(RepoPath::to_string));
    }
    allowed.extend(limits.allows_tests.then(|| "any test".into()));
    if limits.allows_tests && spelled_out(limits).any(|path| lang::lockfiles_of(&path).next().is_some()) {
        allowed.push("the lockfile of an allowed manifest".into());
    }
    if !limits.quotas.is_empty() {
        allowed.push("documentation".into());
    }
    let mut lines = vec![("in bounds", text::listed(allowed, most))];
    for quota in &limits.quotas {
        let (new, known): (Vec<_>, Vec<_>) = quota.among.iter().partition(|pattern| pattern.origin == NEW_FILES);
        let known = known.iter().map(|pattern| if pattern.text == "." { "the project" } else { &pattern.text });
        let (files, known) = (text::count(quota.most, "source file"), text::listed(known, most));
        let beside = if new.is_empty() { "" } else { ", or new files beside them" };
        lines.push(("in bounds", format!("any {files} of {known}{beside}, but no build file")));
    }
    let bounds = Bounds::new(limits);
    let protected = limits.protected.iter().filter(|path| bounds.objection(path).is_some()).map(RepoPath::to_string);
    let is_lifted = |pattern: &Pattern| limits.granted.contains(&pattern.text.as_str().into());
    let denied = limits.deny.iter().filter(|it| !is_lifted(it)).map(|pattern| pattern.text.clone()).chain(protected);
    lines.push(("out of bounds", text::listed(denied, most)));
    lines.retain(|(_, paths)| !paths.is_empty());
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::plan::Quota;

    fn patterns(texts: &[&str]) -> Vec<Pattern> {
        texts.iter().copied().map(Pattern::new).collect()
    }

    fn out_of_bounds(limits: &Limits, paths: &[&str]) -> Vec<String> {
        let changes: Vec<_> = paths.iter().map(|&path| Change { path: path.into(), ..Change::default() }).collect();
        Bounds::new(limits).out_of_bounds(&changes).iter().map(|outside| outside.path.to_string()).collect()
    }

    #[test]
    fn deny_beats_allow_unless_only_allow_names_the_file() {
        let (allow, deny) = (patterns(&["src/", "src/db/a", "src/db/b"]), patterns(&["src/db/", "src/db/b"]));
        let limits = Limits { allow, deny, ..Limits::default() };
        assert_eq!(
            out_of_bounds(&limits, &["src/x", "src/db/a", "src/db/b", "src/db/c", "y"]),
            ["src/db/b", "src/db/c", "y"]
        );
    }

    #[test]
    fn the_spec_needs_its_exact_name() {
        let mut limits = Limits { protected: vec!["specs/a.md".into()], ..Limits::default() };
        assert_eq!(out_of_bounds(&limits, &["specs/a.md", "specs/b.md"]), ["specs/a.md"]);
        limits.allow = patterns(&["specs/a.md"]);
        assert!(out_of_bounds(&limits, &["specs/a.md"]).is_empty());
    }

    #[test]
    fn a_forecast_takes_in_the_lockfiles_of_its_manifests() {
        for (allowed, changed, refused) in [
            ("package.json", "package-lock.json yarn.lock", "Cargo.lock web/yarn.lock"),
            ("crates/a/Cargo.toml", "crates/a/Cargo.lock Cargo.lock", "crates/b/Cargo.lock Cargo.toml"),
            ("a/go.mod", "a/go.sum go.work.sum", "go.work"),
            ("Shop/Shop.csproj", "Shop/packages.lock.json", "Other/packages.lock.json"),
            ("Package.swift", "Package.resolved", "Podfile.lock"),
            ("packages/*/package.json", "pnpm-lock.yaml", "uv.lock"),
            ("web/", "web/package.json yarn.lock", ""),
            ("web/", "web/a.js", "package.json yarn.lock"),
            ("pyproject.toml", "poetry.lock", "uv.lock"),
            ("legal/", "", "legal/package.json yarn.lock"),
        ] {
            let (allow, deny) = (patterns(&[allowed]), patterns(&["/uv.lock", "legal/*.json"]));
            let limits = Limits { allow, deny, allows_tests: true, ..Limits::default() };
            let [changed, refused] = [changed, refused].map(|it| Vec::from_iter(it.split_whitespace()));
            assert_eq!(out_of_bounds(&limits, &[&changed[..], &refused].concat()), refused, "{allowed}");
        }
        let exact = Limits { allow: patterns(&["package.json"]), ..Limits::default() };
        assert_eq!(out_of_bounds(&exact, &["package.json", "yarn.lock"]), ["yarn.lock"]);
    }

    #[test]
    fn both_names_of_a_rename_are_bounded() {
        let limits = Limits { allow: patterns(&["new"]), ..Limits::default() };
        let changes = [Change { path: "new".into(), from: Some("old".into()), ..Change::default() }];
        assert_eq!(Bounds::new(&limits).out_of_bounds(&changes)[0].path, &"old".into());
    }

    #[test]
    fn a_fix_may_change_prose_that_no_program_reads() {
        let quota = Quota { among: patterns(&["src"]), except: Vec::new(), most: 1 };
        let limits = Limits { quotas: vec![quota], deny: patterns(&["legal/"]), ..Limits::default() };
        let refused = ["tests/data/page.md", ".github/task.md", "legal/terms.md", "docs/conf.py"];
        assert_eq!(out_of_bounds(&limits, &[&["README.md", "docs/a.rst", "src/a"], &refused[..]].concat()), refused);
    }

    #[test]
    fn a_quota_lets_only_so_many_files_through() {
        let quota = Quota { among: patterns(&["src"]), except: patterns(&["src/test"]), most: 2 };
        let limits = Limits { quotas: vec![quota], ..Limits::default() };
        assert_eq!(out_of_bounds(&limits, &["src/a", "src/b", "src/c", "src/test", "z"]), ["src/c", "src/test", "z"]);
    }
}
