//! The directory that a spec's paths and commands start from: the root, or the sub-project that the spec lies in.

use std::cmp::Ordering;

use super::{ParsedSpec, Spec, SpecReader, languages};
use crate::config::paths::Project;
use crate::config::settings::{Key, Settings};
use crate::lang;
use crate::model::error::Problem;
use crate::model::files::{Files, Kind};
use crate::model::layout::resolve;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, Pattern};
use crate::model::text::after_cd;
use crate::shell::line;

/// Reads the spec from the nearest project around it that it fits better than the root, if there is one.
pub fn read(reader: &SpecReader, parsed: &ParsedSpec, project: Project, typed: &[String]) -> Result<Spec, Problem> {
    let above = parsed.path.iter().flat_map(RepoPath::parents);
    for home in above.filter(|it| !it.is_root() && lang::is_project(project.files, it)) {
        let (view, root) = (Subdirectory { files: project.files, home: &home }, project.root.join(home.as_path()));
        let inside = Project { files: &view, root: &root, depth: home.parents().count() };
        // What is wrong with it from here is most often wrong from the root too, and is reported from there.
        let Ok(mut spec) = super::read_in(reader, parsed, inside, typed) else { continue };
        if view.suits(&spec, &parsed.document.text, typed) {
            [&mut spec.front_matter, &mut spec.sections].into_iter().for_each(|level| view.move_to_the_root(level));
            let note = format!("the spec is read from {home}/, where its paths and commands fit");
            spec.sections.notes.push((Key::Deny, note));
            return Ok(Spec { home, ..spec });
        }
    }
    super::read_in(reader, parsed, project, typed)
}

/// Has each check run in `home`, but for those whose commands fit the root better.
pub fn place_checks<'a>(files: &dyn Files, home: &RepoPath, checks: impl Iterator<Item = &'a mut Check>) {
    let view = Subdirectory { files, home };
    for check in checks.filter(|check| !home.is_root() && check.cwd.is_root()) {
        if view.fit_of_arguments(&check.run.to_string()).is_ge() {
            check.cwd = home.clone();
        }
    }
}

/// The repository's files, by their paths from `home`.
struct Subdirectory<'a> {
    files: &'a dyn Files,
    home: &'a RepoPath,
}

impl Files for Subdirectory<'_> {
    fn kind(&self, path: &RepoPath) -> Option<Kind> {
        self.files.kind(&resolve(self.home, &path.to_text())?)
    }

    fn read(&self, path: &RepoPath) -> Option<Vec<u8>> {
        self.files.read(&resolve(self.home, &path.to_text())?)
    }

    fn list(&self, directory: &RepoPath) -> Vec<(RepoPath, Kind)> {
        let entries = resolve(self.home, &directory.to_text()).into_iter().flat_map(|it| self.files.list(&it));
        entries.map(|(path, kind)| (directory.join(path.name()), kind)).collect()
    }
}

/// A fit is `Greater` for what fits `home` better than the root, and `Less` for the opposite.
impl Subdirectory<'_> {
    /// The allowed paths decide. Where they fit both places alike, the commands do, and then the denied paths.
    fn suits(&self, spec: &Spec, text: &str, typed_checks: &[String]) -> bool {
        let levels = || [&spec.front_matter, &spec.sections].into_iter();
        let paths = |list: fn(&Settings) -> Option<&Vec<Pattern>>| {
            // A bare name that was completed from the files here says nothing.
            let written = levels().filter_map(list).flatten().filter(|pattern| text.contains(&pattern.text));
            majority(written.map(|pattern| self.fit_of_path(&pattern.text)))
        };
        let checks = levels().flat_map(|level| level.check.iter().chain(&level.named_checks)).flat_map(|it| &it.value);
        let commands: Vec<_> = checks.map(|check| check.run.to_string()).chain(typed_checks.iter().cloned()).collect();
        paths(|level| Some(&level.allow.as_ref()?.value))
            .then(majority(commands.iter().map(|command| self.fit_of_arguments(command))))
            .then(majority(commands.iter().map(|command| self.fit_of_program(command))))
            .then(paths(|level| Some(&level.deny.as_ref()?.value)))
            .is_gt()
    }

    /// By how much of it exists, since it may name a file that is yet to be written.
    fn fit_of_path(&self, path: &str) -> Ordering {
        let path = path.trim_start_matches("./").trim_matches('/');
        let ends = || path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
        let existing = |from: &RepoPath| {
            ends().take_while(|&end| resolve(from, &path[..end]).is_some_and(|it| self.files.exists(&it))).count()
        };
        if matches!(path, "" | ".") {
            Ordering::Equal
        } else {
            existing(self.home).cmp(&existing(&RepoPath::default()))
        }
    }

    /// By the words that are paths, as in `./gradlew test` or `cd api && make`. What follows a `cd` starts elsewhere.
    fn fit_of_arguments(&self, command: &str) -> Ordering {
        let mut fits = Vec::new();
        for step in line::commands(command).unwrap_or_default() {
            let is_cd = step.program() == "cd";
            // A bare word such as `test` is more often a subcommand than a directory.
            let paths = step.texts().into_iter().filter(|word| is_cd || word.contains(['/', '.']));
            fits.extend(paths.map(|word| self.fit_of_path(word.split("::").next().unwrap_or(&word))));
            if is_cd {
                break;
            }
        }
        majority(fits.into_iter())
    }

    /// By where the manifest of its language is.
    fn fit_of_program(&self, command: &str) -> Ordering {
        let Some(facts) = languages::of_command(command) else { return Ordering::Equal };
        let is_in = |directory: &RepoPath| {
            self.files.list(directory).iter().any(|(path, _)| languages::shows_project(facts, path.name()))
        };
        is_in(self.home).cmp(&is_in(&RepoPath::default()))
    }

    fn move_to_the_root(&self, level: &mut Settings) {
        if let Some(deny) = &mut level.deny {
            // "Do not touch `README.md`" may mean the repository's, and a denial too many does no harm.
            let of_the_root: Vec<_> =
                deny.value.iter().filter(|it| self.fit_of_path(&it.text).is_lt()).cloned().collect();
            self.move_patterns(&mut deny.value, true);
            deny.value.extend(of_the_root);
        }
        level.allow.iter_mut().for_each(|allow| self.move_patterns(&mut allow.value, false));
        self.move_patterns(&mut level.git_add_paths, false);
        let floating = [&mut level.uncounted, &mut level.copy, &mut level.outputs, &mut level.setup_inputs];
        floating.into_iter().flatten().for_each(|list| self.move_patterns(&mut list.value, true));
        for check in level.check.iter_mut().chain(&mut level.named_checks).flat_map(|checks| &mut checks.value) {
            self.move_patterns(&mut check.inputs, false);
            if !check.cwd.is_root() {
                check.cwd = self.path_from_the_root(&check.cwd.to_text());
            }
            place_checks(self.files, self.home, std::iter::once(check));
        }
        let setup = level.setup.iter_mut().flat_map(|setup| &mut setup.value);
        for command in setup.chain(level.gates.iter_mut().map(|gate| &mut gate.value.run)) {
            if self.fit_of_arguments(command).is_ge() {
                *command = after_cd(&self.home.to_text(), command);
            }
        }
    }

    /// Where patterns of the list float, one such as `*.lock` matches at any depth as it is.
    fn move_patterns(&self, patterns: &mut [Pattern], floats: bool) {
        let stays = |it: &Pattern| floats && !it.is_plain() && !it.text.trim_end_matches('/').contains('/');
        for pattern in patterns.iter_mut().filter(|pattern| !stays(pattern)) {
            let is_plain = pattern.is_plain();
            let moved = self.path_from_the_root(&pattern.text).to_text().into_owned();
            let end = if pattern.text.ends_with('/') { "/" } else { "" };
            let home = self.home.to_text();
            pattern.text = match moved.strip_prefix(&*home) {
                _ if moved.is_empty() => ".".to_owned(),
                Some(rest) if !is_plain => format!("{}{rest}{end}", globset::escape(&home)),
                _ => format!("{moved}{end}"),
            };
            pattern.literal |= is_plain && !pattern.is_plain();
        }
    }

    /// A path that starts with `home` itself was written from the root already.
    fn path_from_the_root(&self, path: &str) -> RepoPath {
        let written = RepoPath::from(path.trim_matches('/'));
        let is_from_the_root = written.is_within(self.home) && self.fit_of_path(path).is_lt();
        if is_from_the_root { written } else { resolve(self.home, path).unwrap_or_default() }
    }
}

fn majority(fits: impl Iterator<Item = Ordering>) -> Ordering {
    fits.map(|fit| fit as i64).sum::<i64>().cmp(&0)
}
