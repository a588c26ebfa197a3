//! Bringing a worktree's virtualenv in line with its lockfile.

use std::fs;

use anyhow::Result;

use super::interpreter::{Interpreter, Use};
use super::pins::{Pins, installed};
use super::{discover, unpinned};
use crate::lang::install::{Install, Lockfile, Usage};
use crate::lang::toolchain::{ProvisionRecord, Site};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::text::shell_word;
use crate::sys::stat::stamp;

struct Manager {
    lockfile: &'static str,
    program: &'static str,
    /// How a user's command starts that installs from the lockfile.
    done_by: &'static str,
    /// It removes nothing, since the user may have installed more than the default groups. It leaves out the project
    /// itself, which already leads to the worktree.
    command: &'static str,
}

const MANAGERS: [Manager; 4] = [
    Manager {
        lockfile: "uv.lock",
        program: "uv",
        done_by: "uv sync",
        command: "UV_PROJECT_ENVIRONMENT=\"$VIRTUAL_ENV\" uv sync --frozen --inexact --no-install-project",
    },
    Manager { lockfile: "poetry.lock", program: "poetry", done_by: "poetry", command: "poetry install --no-root -n" },
    Manager { lockfile: "pdm.lock", program: "pdm", done_by: "pdm", command: "pdm sync --no-self" },
    Manager { lockfile: "Pipfile.lock", program: "pipenv", done_by: "pipenv", command: "pipenv sync --dev" },
];

pub fn install(site: &Site, record: &mut ProvisionRecord, lockfile: &Lockfile) -> Result<Option<Install>> {
    let manager = MANAGERS.iter().find(|it| it.lockfile.as_bytes() == lockfile.path.name());
    let is_list = Names("requirements*.txt").has(lockfile.path.name());
    let is_unpinned = lockfile.path.name() == b"pyproject.toml" && lockfile.is_changed;
    if manager.is_none() && !is_list && !is_unpinned || !lockfile.is_changed && lockfile.usage == Usage::Unlikely {
        return Ok(None);
    }
    let interpreters = discover(site, record)?;
    let Some(interpreter) = interpreter_of(&interpreters, lockfile) else { return Ok(None) };
    let pip = Pip::of(interpreter, manager.is_some_and(|it| it.program == "uv"));
    let (program, done_by, command) = match manager {
        Some(manager) => {
            let Some((options, dropped)) = compare(site, record, lockfile, interpreter, Some(manager)) else {
                return Ok(None);
            };
            let removal = (!dropped.is_empty()).then(|| format!(" && {}", pip.uninstall(&dropped)));
            let done_by = removal.is_none().then_some(manager.done_by);
            (manager.program, done_by, format!("{}{options}{}", manager.command, removal.unwrap_or_default()))
        }
        // A virtualenv that serves other projects too says nothing about what this one has installed.
        None if !interpreter.is_the_projects() => return Ok(None),
        None if is_list => {
            let is_pinned = MANAGERS.iter().any(|it| site.in_worktree(&lockfile.directory.join(it.lockfile)).exists());
            if is_pinned || compare(site, record, lockfile, interpreter, None).is_none() {
                return Ok(None);
            }
            let name = String::from_utf8_lossy(lockfile.path.name()).into_owned();
            (pip.program(), None, pip.install(&["-r".into(), name]))
        }
        None => {
            match unpinned::new_requirements(&site.in_worktree(&lockfile.path), &site.in_checkout(&lockfile.path)) {
                none if none.is_empty() => return Ok(None),
                requirements => (pip.program(), None, pip.install(&requirements)),
            }
        }
    };
    let place = interpreter.place.as_ref().filter(|_| !interpreter.uses.contains(&Use::Active));
    let name = place.map(|place| shell_word(&String::from_utf8_lossy(place.name())));
    let activation = name.map(|name| format!("export VIRTUAL_ENV=\"$PWD\"/{name} && ")).unwrap_or_default();
    Ok(Some(Install { done_by, ..lockfile.install(program, &(activation + &command)) }))
}

/// The virtualenv beside the lockfile, else the interpreter that the checks run under.
fn interpreter_of<'a>(interpreters: &'a [Interpreter], lockfile: &Lockfile) -> Option<&'a Interpreter> {
    let is_active = |it: &&Interpreter| it.uses.contains(&Use::Active);
    let is_beside =
        |it: &&Interpreter| it.place.as_ref().and_then(RepoPath::parent).is_some_and(|it| it == lockfile.directory);
    let beside = interpreters.iter().filter(is_beside).max_by_key(|it| (is_active(it), it.prefix.ends_with(".venv")));
    beside.or_else(|| interpreters.iter().find(is_active).filter(|_| lockfile.usage != Usage::Unlikely))
}

/// Where an install is due: the options that it needs, and the installed packages that have left the lockfile.
fn compare(
    site: &Site,
    record: &mut ProvisionRecord,
    lockfile: &Lockfile,
    interpreter: &Interpreter,
    manager: Option<&Manager>,
) -> Option<(String, Vec<String>)> {
    if let Some(Manager { program, .. }) = manager {
        let is_needless = match (interpreter.is_the_projects(), which::which(program).is_ok()) {
            (true, true) => false,
            // The user installs in some other way. Only a change to what their project's own virtualenv has counts.
            (is_own, false) => !is_own || !lockfile.is_changed,
            // `uv run` makes a virtualenv by itself.
            (false, true) if site.check_words().iter().any(|word| word == program) => *program == "uv",
            (false, true) => !lockfile.is_changed,
        };
        if is_needless {
            return None;
        }
    }
    let files = [site.in_worktree(&lockfile.path), site.in_checkout(&lockfile.path)];
    record.remembered(&format!("install {}", lockfile.path), &stamp(files.iter().chain(&interpreter.sites)), || {
        let [new, old] = files.each_ref().map(|file| Pins::read(&fs::read_to_string(file).unwrap_or_default()));
        let installed = installed(interpreter);
        let dropped = old.versions.keys().filter(|it| !new.versions.contains_key(*it) && installed.contains_key(*it));
        let is_due = lockfile.is_changed || !new.are_met_by(&installed);
        is_due.then(|| (new.options_for(&old, &installed), dropped.cloned().collect()))
    })
}

/// A virtualenv that uv made has no pip.
#[derive(Clone, Copy, PartialEq)]
enum Pip {
    Own,
    Uv,
}

impl Pip {
    fn of(interpreter: &Interpreter, has_uv: bool) -> Self {
        if has_uv || interpreter.config.lines().any(|line| line.starts_with("uv =")) { Self::Uv } else { Self::Own }
    }

    fn program(self) -> &'static str {
        if self == Self::Uv { "uv" } else { "sh" }
    }

    fn install(self, words: &[String]) -> String {
        self.command("install", words)
    }

    fn uninstall(self, words: &[String]) -> String {
        self.command(if self == Self::Uv { "uninstall" } else { "uninstall --yes" }, words)
    }

    fn command(self, verb: &str, words: &[String]) -> String {
        let pip = if self == Self::Uv { "uv pip" } else { "\"$VIRTUAL_ENV/bin/python\" -m pip" };
        format!("{pip} {verb} {}", Vec::from_iter(words.iter().map(|word| shell_word(word))).join(" "))
    }
}

/// `pip install .` puts a copy of the project's code in the virtualenv, unless it is told `-e`.
pub fn install_copies_the_project(words: &[String]) -> bool {
    let is_path =
        |word: &str| word.starts_with('.') || word.contains('/') && !word.contains("://") && !word.contains('=');
    let takes_a_path = Names("-e --editable -r --requirement -c --constraint -f --find-links -p --python");
    let installed = words.iter().skip_while(|word| *word != "install").collect::<Vec<_>>();
    words.iter().any(|word| word == "--no-editable")
        || installed.windows(2).any(|pair| is_path(pair[1]) && !takes_a_path.has(pair[0]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_editable_install_follows_the_sources() {
        let copies = |command: &str| install_copies_the_project(&Vec::from_iter(command.split(' ').map(String::from)));
        assert!(
            ["pip install .", "uv pip install -q .[test]", "pip install libs/a", "uv sync --no-editable"].map(copies)
                == [true; 4]
        );
        assert!([".venv/bin/pip install -e .", "pip install -r dev/a.txt six", "uv sync"].map(copies) == [false; 3]);
    }
}
