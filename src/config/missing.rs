//! The paths that a plan names and the project lacks. Each may be new, or else a slip in the spec.

use crate::lang;
use crate::model::files::Files;
use crate::model::layout::resolve;
use crate::model::plan::{Check, Pattern, Plan};
use crate::model::text::listed;
use crate::rules::globs::Globs;
use crate::shell::line;

pub fn allowed(plan: &Plan, files: &dyn Files) -> Option<String> {
    note("in bounds, and not there yet", plan.limits.allow.iter().filter(|it| is_missing(it, files)).map(|it| &it.text))
}

/// A config denies files such as `.env` in case they turn up, so only the spec's are looked at.
pub(super) fn denied(plan: &Plan, spec: &str, files: &dyn Files) -> Option<String> {
    let is_the_specs = |it: &&Pattern| it.origin.starts_with(spec);
    let missing = plan.limits.deny.iter().filter(is_the_specs).filter(|it| is_missing(it, files));
    note("out of bounds, but not in the project", missing.map(|it| &it.text))
}

/// Source files, scripts and manifests that a check is given, and that no allowed path foresees.
pub(super) fn checked(plan: &Plan, files: &dyn Files) -> Option<String> {
    let allowed = Globs::anchored(&plan.limits.allow);
    let missing = |check: &Check| {
        let (mut directory, mut found) = (check.cwd.clone(), Vec::new());
        for step in line::commands(&check.run.to_string()).unwrap_or_default() {
            for word in step.texts() {
                let name = word.split("::").next().unwrap_or_default();
                let Some(path) = resolve(&directory, name) else { continue };
                if step.program() == "cd" && word != "cd" {
                    directory = path;
                } else if is_a_file_name(name) && !files.exists(&path) && !allowed.covers(&path) {
                    found.push(path.to_string());
                }
            }
        }
        found
    };
    note("named by a check, and not there yet", plan.checks.iter().filter(|it| !it.hidden).flat_map(missing))
}

fn is_a_file_name(word: &str) -> bool {
    let path = word.into();
    regex::regex!(r"^[[:word:].][[:word:]./-]+$").is_match(word)
        && (lang::is_manifest(&path) || word.contains('/') && (lang::is_source(&path) || word.ends_with(".sh")))
}

/// A glob is missing if the directory before its first wildcard is.
fn is_missing(pattern: &Pattern, files: &dyn Files) -> bool {
    let is_fixed = |part: &&str| pattern.literal || Pattern::new(*part).is_plain();
    let fixed = Vec::from_iter(pattern.text.trim_matches('/').split('/').take_while(is_fixed)).join("/");
    !matches!(&*fixed, "" | ".") && !files.exists(&fixed[..].into())
}

fn note(why: &str, paths: impl Iterator<Item = impl ToString>) -> Option<String> {
    let paths = listed(super::settings::unique(paths.map(|it| it.to_string()), String::clone), 8);
    (!paths.is_empty()).then(|| format!("{why}: {paths}"))
}
