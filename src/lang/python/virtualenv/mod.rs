//! Python: each worktree gets a virtualenv of its own, in which editable installs point at the worktree.
//!
//! A project's virtualenv is copied. An interpreter that serves other projects too is only layered over.

mod editable;
pub mod extensions;
mod interpreter;
mod write;

use std::env::split_paths;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::engine::worktree::prepare::memo::{Memo, stamp};
use crate::engine::worktree::prepare::mirror::is_compiled;
use crate::engine::worktree::prepare::outside::from_the_checkout;
use crate::engine::worktree::prepare::variables::edit_list;
use crate::engine::worktree::prepare::{Role, Site};
use crate::lang::test_side::is_test_side;
use crate::model::hash::hash_parts;
use crate::model::path::RepoPath;
use crate::sys::environment::Environment;
use crate::sys::relocation::{Relocation, real};
use editable::Redirections;
use interpreter::{Interpreter, Use};

const MANIFESTS: &[&str] = &["pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile"];

/// Tools that keep a project's virtualenv elsewhere, under a name made from the project's path, and how to ask where.
const VIRTUALENV_MANAGERS: &[(&str, &[&str])] =
    &[("poetry.lock", &["poetry", "env", "info", "--path"]), ("Pipfile", &["pipenv", "--venv"])];

/// Words of a check that builds the project by itself.
const BUILDING: &[&str] = &["install", "develop", "build_ext", "uv", "tox", "nox", "hatch", "make"];

const REBUILD: &str = "have each worktree build it: put setup = \"pip install -e .\" in .gitloop.toml";

/// The interpreters that the project may run under, and a digest of what finding them depended on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KnownInterpreters {
    inputs: String,
    interpreters: Vec<Interpreter>,
}

fn is_virtualenv(directory: &Path) -> bool {
    directory.join("pyvenv.cfg").exists()
}

pub fn discover(site: &Site, relocation: &Relocation, memo: &mut Memo) -> Vec<Interpreter> {
    let own: Vec<_> = site.checkout_ignored.iter().filter_map(|entry| virtualenv_at(site, entry)).collect();
    let manifests = site.top_files(MANIFESTS);
    let inputs = |interpreters: &[Interpreter]| {
        let variables = ["PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "PYENV_VERSION"].map(std::env::var_os);
        let sites = stamp(interpreters.iter().flat_map(|interpreter| &interpreter.sites));
        hash_parts([format!("{:?}", (&relocation.checkout, &own, &manifests, variables, site.check_words())), sites])
    };
    let found = &mut memo.notes.python;
    if found.inputs != inputs(&found.interpreters) {
        found.interpreters = search(site, &own, !manifests.is_empty());
        for interpreter in &mut found.interpreters {
            let redirections = Redirections::of(interpreter, relocation);
            (interpreter.roots, interpreter.stuck) = (redirections.roots, redirections.stuck);
        }
        let is_python = !manifests.is_empty() || !own.is_empty();
        found.interpreters.retain(|interpreter| is_python || !interpreter.roots.is_empty());
        found.inputs = inputs(&found.interpreters);
    }
    found.interpreters.clone()
}

/// A virtualenv may hold its own `.gitignore`, and then it is the files in it that are listed as ignored.
fn virtualenv_at(site: &Site, entry: &RepoPath) -> Option<RepoPath> {
    match entry.name() {
        b"pyvenv.cfg" => entry.parent().filter(|directory| !directory.is_root()),
        b"__pycache__" => None,
        _ => is_virtualenv(&site.in_checkout(entry)).then(|| entry.clone()),
    }
}

fn search(site: &Site, own: &[RepoPath], has_manifest: bool) -> Vec<Interpreter> {
    let mut found: Vec<Interpreter> = Vec::new();
    let mut add = |interpreter: Option<Interpreter>, role: Use| {
        let Some(interpreter) = interpreter else { return false };
        let known = found.iter().position(|known| real(&known.prefix) == real(&interpreter.prefix));
        let at = known.unwrap_or_else(|| {
            found.push(interpreter);
            found.len() - 1
        });
        found[at].uses.push(role);
        true
    };
    let at_place = |place: &RepoPath| {
        Interpreter::of_virtualenv(&site.in_checkout(place)).map(|it| Interpreter { place: Some(place.clone()), ..it })
    };
    let words = site.check_words();
    let variable = |name: &str| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let at = |prefix: Option<PathBuf>| Interpreter::of_virtualenv(&prefix?);

    own.iter().for_each(|place| _ = add(at_place(place), Use::InPlace));
    add(at(variable("UV_PROJECT_ENVIRONMENT")), Use::ByUv);
    for program in words.iter().filter_map(|word| program_path(site, word)) {
        add(at(program.ancestors().nth(2).map(PathBuf::from)), Use::ByPath);
    }
    let mut is_settled = add(at(variable("VIRTUAL_ENV")), Use::Active);
    if !is_settled {
        // The project's own is the one that its tests are meant for, unless it lacks the runner.
        let directories = site.working_directories();
        let at_hand = own.iter().filter(|place| place.parent().is_some_and(|above| directories.contains(&above)));
        let mut at_hand: Vec<_> = at_hand.filter_map(at_place).collect();
        at_hand.retain(|it| !words.iter().any(|word| word == "pytest") || it.may_import("pytest"));
        at_hand.sort_by_key(|it| !it.prefix.ends_with(".venv"));
        let kept_elsewhere = || {
            let mut managers =
                VIRTUALENV_MANAGERS.iter().flat_map(|(sign, ask)| site.top_files(&[sign]).into_iter().zip([ask]));
            managers.find_map(|(sign, ask)| {
                let answer = interpreter::ask(ask, &site.in_checkout(&sign.parent()?))?;
                at(Some(answer.trim().into()))
            })
        };
        is_settled = add(at_hand.into_iter().next().or_else(kept_elsewhere), Use::Active);
    }
    let runs_python = words.iter().any(|word| word.starts_with("python") || word == "pytest");
    if !is_settled && (has_manifest || runs_python && !site.nearby_files(MANIFESTS).is_empty()) {
        add(Interpreter::on_the_path(site.checkout), Use::Active);
    }
    // The runner may be a link into yet another virtualenv, as pipx makes.
    let runner = words.iter().find(|word| *word == "pytest").and_then(|word| which::which(word).ok());
    let runners = runner.and_then(|runner| at(real(&runner).ancestors().nth(2).map(PathBuf::from)));
    let is_new = |new: &Interpreter| found.iter().all(|known| real(&known.prefix) != new.prefix);
    let apart = runners.filter(is_new).map(|it| Interpreter { uses: vec![Use::ByPath], ..it });
    found.extend(apart);
    found
}

/// The program that a word of a check names, where it does so from outside the worktree.
fn program_path(site: &Site, word: &str) -> Option<PathBuf> {
    let from_home = ["~/", "$HOME/", "${HOME}/"].iter().find_map(|home| word.strip_prefix(home));
    let path = from_home.map_or_else(|| Some(word.into()), |rest| Some(std::env::home_dir()?.join(rest)))?;
    (path.is_absolute() && !path.starts_with(site.worktree) && path.parent()?.ends_with("bin")).then_some(path)
}

/// Where editable installs point in the checkout.
pub fn source_roots(interpreters: &[Interpreter]) -> Vec<RepoPath> {
    interpreters.iter().flat_map(|interpreter| interpreter.roots.iter().cloned()).collect()
}

/// Whether an ignored file is part of a package: a version module, a built extension, a compiled catalogue.
pub fn belongs_to_a_package(site: &Site, path: &RepoPath, roots: &[RepoPath]) -> bool {
    let holds = |directory: &RepoPath, name: &str| site.in_worktree(&directory.join(name)).exists();
    let mut above = path.parents();
    let is_in_package = above.any(|directory| !directory.is_root() && holds(&directory, "__init__.py"));
    let root = roots.iter().filter(|root| path.is_within(root)).max_by_key(|root| root.as_bytes().len());
    let is_built = matches!(path.name(), b"_version.py" | b"__version__.py" | b"version.py")
        || path.name().ends_with(b".mo")
        || is_compiled(path.as_path());
    let is_installed = root.is_some_and(|root| {
        let holds_only_packages = !root.is_root() && !MANIFESTS.iter().any(|name| holds(root, name));
        (is_in_package || holds_only_packages) && !is_test_side(path) && !path.name().starts_with(b".")
    });
    is_installed || is_built && (is_in_package || root.is_some())
}

fn may_install(site: &Site) -> bool {
    !site.plan.setup.is_empty() || site.check_words().iter().any(|word| BUILDING.contains(&word.as_str()))
}

/// Makes the worktree's virtualenvs, and points `env` at them.
pub fn make_virtualenvs(
    site: &Site,
    relocation: &Relocation,
    interpreters: &[Interpreter],
    memo: &mut Memo,
    env: &mut Environment,
) -> Result<()> {
    let may_install = !interpreters.is_empty() && may_install(site);
    for interpreter in interpreters {
        let is_used = |how: Use| interpreter.uses.contains(&how);
        if let Some(why) = interpreter.stuck.clone().filter(|_| !may_install && is_used(Use::Active)) {
            return Err(from_the_checkout(why).hint(REBUILD).into());
        }
        if is_used(Use::ByPath) {
            // That very interpreter will run, and this is all that comes before its editable installs.
            for root in interpreter.roots.iter().map(|root| site.in_worktree(root)) {
                let is_package = root.is_file() || root.join("__init__.py").exists();
                env.prepend("PYTHONPATH", ":", root.parent().filter(|_| is_package).unwrap_or(&root));
            }
        }
        let is_redirected = interpreter.place.is_some() || !interpreter.roots.is_empty();
        let prefix = match &interpreter.place {
            _ if !is_redirected && !may_install && site.role == Role::Checker => continue,
            Some(place) if !site.has_room_for(place) => continue,
            Some(place) => relocation.worktree.join(place.as_path()),
            None if interpreter.uses == [Use::ByPath] => continue,
            None => site
                .memo
                .join(format!("venv-{}", &hash_parts([interpreter.prefix.as_os_str().as_encoded_bytes()])[..8])),
        };
        let key = interpreter.place.as_ref().map_or_else(|| prefix.to_string_lossy(), RepoPath::to_text);
        let sources = [&interpreter.sites[..], &interpreter.scripts[..]].concat();
        let mut copies = vec![prefix.join("bin/python")];
        // What `uv run` installs in a checker may stay: it checks for itself that it suits the tree.
        copies.extend((site.role == Role::Maker).then(|| interpreter.site_in(&prefix)));
        memo.refresh(&key, &sources, &copies, || {
            write::make(interpreter, relocation, &prefix)
                .with_context(|| format!("cannot make a stand-in for {}", interpreter.prefix.display()))
        })?;
        if is_used(Use::ByUv) {
            env.set("UV_PROJECT_ENVIRONMENT", &prefix);
        }
        activate(interpreter, &prefix, env);
    }
    Ok(())
}

fn activate(interpreter: &Interpreter, prefix: &Path, env: &mut Environment) {
    let (ours, theirs) = (prefix.join("bin"), real(&interpreter.prefix.join("bin")));
    if interpreter.is_virtualenv {
        edit_list(env, "PATH", |entry| {
            vec![if entry.ends_with("bin") && real(&entry) == theirs { ours.clone() } else { entry }]
        });
    }
    if interpreter.uses.contains(&Use::Active) {
        env.set("VIRTUAL_ENV", prefix);
        if !split_paths(&env.get("PATH").unwrap_or_default()).any(|entry| entry == ours) {
            env.prepend("PATH", ":", ours);
        }
    }
}
