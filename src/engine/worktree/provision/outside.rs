//! Refuses the commands and scripts that name the checkout's code.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::redirect::is_built;
use crate::lang;
use crate::lang::test_side::is_configuration;
use crate::lang::toolchain::{Role, Site, expanded_commands, from_the_checkout};
use crate::model::agent::Agent;
use crate::model::files::Files;
use crate::model::path::RepoPath;
use crate::model::plan::Check;
use crate::model::text::clip;
use crate::sys::disk::Disk;
use crate::sys::environment::Environment;
use crate::sys::stat::Stat;

/// Any program may take the project's code from a path that it is given, so every word counts, as the shell expands it.
pub fn refuse_checks_that_name_the_checkout(site: &Site, env: &Environment) -> Result<()> {
    let named =
        |check: &Check| checkouts_code_in(site, expanded_commands(&check.run.to_string(), env), &check.cwd, env);
    site.plan.checks.iter().find_map(named).map_or(Ok(()), |path| refuse("the check", &path))
}

pub fn refuse_setup_that_names_the_checkout(site: &Site, env: &Environment) -> Result<()> {
    let named = |script: &String| {
        let mut commands = expanded_commands(script, env);
        // `main=~/shop` alone does nothing, and may only serve to find a file such as `.env`.
        commands.retain(|words| words.len() != 1 || !Path::new(&words[0]).is_dir());
        checkouts_code_in(site, commands, &RepoPath::default(), env)
    };
    site.plan.setup.iter().find_map(named).map_or(Ok(()), |path| refuse("`setup`", &path))
}

/// Looks in the scripts that the checks reach, and in their runners' settings.
pub fn refuse_scripts_that_name_the_checkout(site: &Site) -> Result<()> {
    let listed = site.working_directories().into_iter().flat_map(|directory| Disk(site.worktree).list(&directory));
    let settings = listed
        .map(|(path, _)| path)
        .filter(|path| is_configuration(path) && !site.relocation.is_ambiguous())
        .filter_map(|path| named_text(site, &path));
    for (name, text) in scripts(site).into_iter().chain(settings) {
        let is_code = |inside: &RepoPath| is_the_checkouts_code(site, &site.relocation.checkout.join(inside.as_path()));
        let mut lines = text.lines().map(str::trim).filter(|line| !is_comment(line));
        if let Some(line) = lines.find(|line| site.relocation.in_text(line.as_bytes(), is_code).is_some()) {
            return refuse(&name, &format!("it, in `{}`", clip(line, 100)));
        }
    }
    Ok(())
}

/// The text of the checks, of the scripts that they reach, and of the agent's command.
pub fn commands_and_their_scripts(site: &Site) -> Vec<String> {
    let agent = site.plan.agent.iter().filter(|_| site.role == Role::Maker).filter_map(|agent| match agent {
        Agent::Command(command) => Some(command.clone()),
        _ => agent.definition()?.run.clone(),
    });
    let checks = site.plan.checks.iter().map(|check| check.run.to_string());
    checks.chain(scripts(site).into_iter().map(|(_, text)| text)).chain(agent).collect()
}

/// The name and the text of each.
fn scripts(site: &Site) -> Vec<(String, String)> {
    let reached = site.plan.checks.iter().map(|check| lang::commands::scripts(check, &Disk(site.worktree)));
    let texts = reached.flat_map(|reached| {
        let files: Vec<_> = reached.files.iter().filter_map(|path| named_text(site, path)).collect();
        files.into_iter().chain(reached.package_scripts.into_iter().map(|text| ("a package's script".into(), text)))
    });
    texts.collect()
}

fn named_text(site: &Site, path: &RepoPath) -> Option<(String, String)> {
    Some((path.to_string(), fs::read_to_string(site.in_worktree(path)).ok().filter(|_| !site.is_ignored(path))?))
}

pub fn is_comment(line: &str) -> bool {
    line.starts_with('#') || line.starts_with("//")
}

fn refuse(culprit: &str, path: &str) -> Result<()> {
    let hint = "commands start in the worktree, so give the path from the repository's root";
    Err(from_the_checkout(format!("{culprit} names {path}")).hint(hint).into())
}

/// The first word that leads to it, for commands that start in `start`.
fn checkouts_code_in(site: &Site, commands: Vec<Vec<String>>, start: &RepoPath, env: &Environment) -> Option<String> {
    let mut directory = site.in_worktree(start);
    for words in commands {
        // Also the paths in `-C/shop`, `--root=/shop`, `lib:/shop/src` and `/shop/test_a.py::test_b`.
        let parts = words.iter().flat_map(|word| word.split(['=', ':']).chain([word.as_str()]));
        let mut paths = parts.map(|part| part.strip_prefix('-').and_then(|it| it.get(1..)).unwrap_or(part));
        if let Some(path) = paths.find(|path| is_the_checkouts_code(site, &directory.join(path))) {
            return Some(path.to_owned());
        }
        match &words[..] {
            [program] if program == "cd" => directory = env.get("HOME").unwrap_or_default().into(),
            [program, .., to] if program == "cd" || program == "pushd" => directory.push(to),
            _ => {}
        }
    }
    None
}

/// An ignored tool, a file of settings or data, and a file that only the checkout has do not count.
pub fn is_the_checkouts_code(site: &Site, path: &Path) -> bool {
    // A pattern stands for the directory in which it starts.
    let path: PathBuf = path.iter().take_while(|part| !part.as_encoded_bytes().contains(&b'*')).collect();
    let inside = if path.exists() { site.relocation.within(&path) } else { None };
    let Some(path) = inside else { return false };
    if site.is_ignored(&path) {
        return is_built(site, &path);
    }
    // Directories are executable too.
    let holds_code = |ours: Stat| ours.is_executable() || lang::is_code(&path) || lang::is_manifest(&path);
    Stat::of(&site.in_worktree(&path)).is_some_and(holds_code)
}
