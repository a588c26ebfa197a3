//! Python: each worktree gets a virtualenv of its own, in which editable installs point at the worktree.
//!
//! A project's virtualenv is copied. An interpreter that serves other projects too is only layered over.

mod editable;
pub mod extensions;
pub mod install;
mod interpreter;
mod pins;
mod unpinned;
mod write;

use std::env::split_paths;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::lang::toolchain::{ProvisionRecord, Provisioned, Role, Site, from_the_checkout};
use crate::model::hash::short_hash;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::sys::environment::Environment;
use crate::sys::relocation::real;
use crate::sys::stat::stamp;
use editable::Redirections;
use extensions::is_compiled;
use interpreter::{Interpreter, Use};

/// The manifests that say what to install.
const MANIFESTS: Names = Names("pyproject.toml setup.py setup.cfg requirements.txt Pipfile");
/// The key of [`KnownInterpreters`] in the record.
const NOTE: &str = "python";

/// Tools that keep a project's virtualenv elsewhere, under a name made from the project's path, and how to ask where.
const VIRTUALENV_MANAGERS: &[(&str, &[&str])] =
    &[("poetry.lock", &["poetry", "env", "info", "--path"]), ("Pipfile", &["pipenv", "--venv"])];

/// Words of a check that builds the project by itself.
const BUILDING: Names = Names("install develop build_ext uv tox nox hatch make");

const REBUILD: &str = "have each worktree build it: put setup = \"pip install -e .\" in .gitloop.toml";

/// The interpreters that the project may run under, and a digest of what finding them depended on.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct KnownInterpreters {
    inputs: String,
    interpreters: Vec<Interpreter>,
}

fn is_virtualenv(directory: &Path) -> bool {
    directory.join("pyvenv.cfg").exists()
}

fn is_project(site: &Site, directory: &RepoPath) -> bool {
    MANIFESTS.iter().any(|name| site.in_worktree(&directory.join(name)).exists())
}

/// Claims the checkout's virtualenvs, and has the ignored files copied that belong to an installed package.
pub fn select_files(site: &Site, record: &mut ProvisionRecord, files: &mut Provisioned) -> Result<()> {
    let interpreters = discover(site, record)?;
    files.remade.extend(interpreters.iter().filter_map(|it| it.place.clone()).filter(|it| site.has_room_for(it)));
    let roots: Vec<_> = interpreters.into_iter().flat_map(|interpreter| interpreter.roots).collect();
    files.copied.extend(files.lacking.extract_if(.., |path| belongs_to_a_package(site, path, &roots)));
    files.copied.extend(roots.into_iter().filter(|root| files.lacking.iter().any(|entry| root.is_within(entry))));
    Ok(())
}

/// A note that does not parse only costs a new search.
fn known_interpreters(record: &ProvisionRecord) -> KnownInterpreters {
    record.notes.get(NOTE).and_then(|note| KnownInterpreters::deserialize(note).ok()).unwrap_or_default()
}

fn discover(site: &Site, record: &mut ProvisionRecord) -> Result<Vec<Interpreter>> {
    let own: Vec<_> = site.checkout_ignored.iter().filter_map(|entry| virtualenv_at(site, entry)).collect();
    let manifests = site.top_files(MANIFESTS);
    let words = site.check_words();
    let inputs = |interpreters: &[Interpreter]| {
        let variables = ["PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT", "PYENV_VERSION"].map(std::env::var_os);
        let sites = stamp(interpreters.iter().flat_map(|interpreter| &interpreter.sites));
        short_hash(format!("{:?}", (site.checkout, &own, &manifests, variables, &words, sites)))
    };
    let mut found = known_interpreters(record);
    if found.inputs != inputs(&found.interpreters) {
        found.interpreters = search(site, &own, &words, !manifests.is_empty());
        for interpreter in &mut found.interpreters {
            let redirections = Redirections::of(interpreter, site.relocation);
            (interpreter.roots, interpreter.linked) = (redirections.roots, redirections.linked);
            interpreter.stuck = redirections.stuck;
        }
        found.inputs = inputs(&found.interpreters);
        record.notes.insert(NOTE.into(), serde_json::to_value(&found)?);
    }
    record.shared.insert(NOTE.into(), found.interpreters.iter().flat_map(Interpreter::sources).collect());
    Ok(found.interpreters)
}

/// A virtualenv may hold its own `.gitignore`, and then it is the files in it that are listed as ignored.
fn virtualenv_at(site: &Site, entry: &RepoPath) -> Option<RepoPath> {
    match entry.name() {
        b"pyvenv.cfg" => entry.parent().filter(|directory| !directory.is_root()),
        b"__pycache__" => None,
        _ => is_virtualenv(&site.in_checkout(entry)).then(|| entry.clone()),
    }
}

fn search(site: &Site, own: &[RepoPath], words: &[String], has_manifest: bool) -> Vec<Interpreter> {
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
    let variable = |name: &str| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let at = |prefix: Option<PathBuf>| Interpreter::of_virtualenv(&prefix?);

    own.iter().for_each(|place| _ = add(at_place(place), Use::InPlace));
    add(at(variable("UV_PROJECT_ENVIRONMENT")), Use::ByUv);
    // Programs that a check names from outside the worktree, such as `~/venvs/shop/bin/pytest`.
    let directories = words.iter().filter_map(|word| Path::new(word).parent());
    for bin in directories.filter(|it| it.is_absolute() && it.ends_with("bin") && !it.starts_with(site.worktree)) {
        add(at(bin.parent().map(PathBuf::from)), Use::ByPath);
    }
    let mut has_active = add(at(variable("VIRTUAL_ENV")), Use::Active);
    if !has_active {
        // The project's own is the one that its tests are meant for, unless it lacks the runner.
        let directories = site.working_directories();
        let nearby = own.iter().filter(|place| place.parent().is_some_and(|above| directories.contains(&above)));
        let mut nearby: Vec<_> = nearby.filter_map(at_place).collect();
        nearby.retain(|it| !words.iter().any(|word| word == "pytest") || it.may_import("pytest"));
        nearby.sort_by_key(|it| !it.prefix.ends_with(".venv"));
        let kept_elsewhere = || {
            let mut managers =
                VIRTUALENV_MANAGERS.iter().flat_map(|(sign, ask)| site.top_files(Names(sign)).into_iter().zip([ask]));
            managers.find_map(|(sign, ask)| {
                let answer = interpreter::ask(ask, &site.in_checkout(&sign.parent()?))?;
                at(Some(answer.trim().into())).map(|it| Interpreter { is_kept_for_the_project: true, ..it })
            })
        };
        has_active = add(nearby.into_iter().next().or_else(kept_elsewhere), Use::Active);
    }
    let runs_python = words.iter().any(|word| word.starts_with("python") || word == "pytest");
    if !has_active {
        add(Interpreter::on_the_path(site.checkout, has_manifest || runs_python), Use::Active);
    }
    // The runner may be a link into yet another virtualenv, as pipx makes.
    let runner = words.iter().find(|word| *word == "pytest").and_then(|word| which::which(word).ok());
    let its_own = runner.and_then(|runner| at(real(&runner).ancestors().nth(2).map(PathBuf::from)));
    let is_new = |new: &Interpreter| found.iter().all(|known| real(&known.prefix) != new.prefix);
    found.extend(its_own.filter(is_new).map(|it| Interpreter { uses: vec![Use::ByPath], ..it }));
    found
}

/// Whether an ignored file is part of a package: a version module, a built extension, a compiled catalogue.
fn belongs_to_a_package(site: &Site, path: &RepoPath, roots: &[RepoPath]) -> bool {
    let is_in_package = path.parents().any(|it| !it.is_root() && site.in_worktree(&it.join("__init__.py")).exists());
    let root = roots.iter().filter(|root| path.is_within(root)).max_by_key(|root| root.as_bytes().len());
    let is_built = matches!(path.name(), b"_version.py" | b"__version__.py" | b"version.py")
        || path.name().ends_with(b".mo")
        || is_compiled(path.as_path());
    let is_installed = root.is_some_and(|root| {
        let holds_only_packages = !root.is_root() && !is_project(site, root);
        (is_in_package || holds_only_packages) && !(site.is_test_side)(path) && !path.name().starts_with(b".")
    });
    is_installed || is_built && (is_in_package || root.is_some())
}

fn may_install(site: &Site) -> bool {
    !site.plan.setup.is_empty() || site.check_words().iter().any(|word| BUILDING.has(word))
}

/// Makes the worktree's virtualenvs, and points `env` at them.
pub fn make_virtualenvs(site: &Site, record: &mut ProvisionRecord, env: &mut Environment) -> Result<()> {
    let interpreters = known_interpreters(record).interpreters;
    let may_install = !interpreters.is_empty() && may_install(site);
    for interpreter in &interpreters {
        let is_used = |how: Use| interpreter.uses.contains(&how);
        if let Some(why) = interpreter.stuck.clone().filter(|_| !may_install && is_used(Use::Active)) {
            return Err(from_the_checkout(why).hint(REBUILD).into());
        }
        if is_used(Use::ByPath) {
            // The user's own interpreter will run, and only PYTHONPATH comes before its editable installs.
            for root in interpreter.roots.iter().map(|root| site.in_worktree(root)) {
                let is_package = root.is_file() || root.join("__init__.py").exists();
                env.prepend("PYTHONPATH", ":", root.parent().filter(|_| is_package).unwrap_or(&root));
            }
        }
        let is_installed_into = may_install || !record.setup.commands.is_empty();
        let needs_its_own = interpreter.is_virtualenv || !interpreter.roots.is_empty() || is_installed_into;
        let prefix = match &interpreter.place {
            _ if !needs_its_own && site.role == Role::Checker => continue,
            Some(place) if !site.has_room_for(place) => continue,
            Some(place) => site.relocation.worktree.join(place.as_path()),
            None if interpreter.uses == [Use::ByPath] => continue,
            None => site.memo.join(format!("venv-{}", &short_hash(interpreter.prefix.as_os_str().as_bytes())[..8])),
        };
        let key = interpreter.place.as_ref().map_or_else(|| prefix.to_string_lossy(), RepoPath::to_text);
        let sources =
            [&interpreter.sites[..], &interpreter.scripts[..], &[interpreter.prefix.join("pyvenv.cfg")]].concat();
        let mut copies = vec![prefix.join("bin/python")];
        // What `uv run` installs in a checker may stay: it checks for itself that it suits the tree.
        copies.extend((site.role == Role::Maker).then(|| interpreter.site_in(&prefix)));
        record.refresh(&key, &sources, &copies, || {
            write::make(interpreter, site.relocation, &prefix)
                .with_context(|| format!("cannot make a virtualenv like {}", interpreter.prefix.display()))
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
        env.edit_paths("PATH", |entry| {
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
