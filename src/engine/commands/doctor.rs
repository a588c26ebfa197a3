//! Looks at what a run needs. It makes a real worktree, but runs no test, and an agent's program is only looked for.

use std::path::Path;

use anyhow::Result;

use crate::agent::{self, Launcher};
use crate::engine::hook::installed_shim;
use crate::engine::workspace::{Workspace, ignored_in};
use crate::engine::worktree::pool::Checker;
use crate::engine::worktree::provision::Context;
use crate::engine::worktree::sandbox;
use crate::lang::TOOLCHAINS;
use crate::lang::ignored_kind::IgnoredKind;
use crate::lang::site::Provisioned;
use crate::model::agent::Agent;
use crate::model::files::Files;
use crate::model::health::Finding;
use crate::model::names::Names;
use crate::model::plan::{Check, CommandLine, Plan};
use crate::model::progress::Unobserved;
use crate::model::text::{listed, shell_word};
use crate::shell::line;
use crate::store::binding::Label;
use crate::sys::disk::Disk;
use crate::sys::environment::Environment;
use crate::sys::signal;
use crate::sys::tool::Tool;

const OLDEST_GIT: [u32; 2] = [2, 39];

pub fn git() -> Finding {
    let mend = format!("install git {}.{} or later, and put it first on PATH", OLDEST_GIT[0], OLDEST_GIT[1]);
    let Ok(output) = Tool::new("git", Path::new("/"), &Environment::default()).args(["version"]).output() else {
        return Finding::fail("git", "git is not on PATH", mend);
    };
    let said = String::from_utf8_lossy(&output.stdout);
    let version = said.trim().trim_start_matches("git version ");
    let numbers: Vec<u32> = version.split(['.', ' ']).take(2).map_while(|number| number.parse().ok()).collect();
    if numbers.as_slice() < OLDEST_GIT.as_slice() {
        return Finding::fail("git", format!("version {version} is too old"), mend);
    }
    Finding::ok("git", format!("version {version}"))
}

pub fn repository(workspace: &Workspace) -> Finding {
    let here = &workspace.here;
    if here.head().is_none() {
        return Finding::fail("repository", "it has no commit for a run to start from", "git add -A && git commit");
    }
    if here.git(&["var", "GIT_COMMITTER_IDENT"]).run().is_err() {
        let mend = "git config --global user.name NAME && git config --global user.email ADDRESS";
        return Finding::warn("repository", "git does not know who you are, so `land` cannot commit", mend);
    }
    Finding::ok("repository", here.root().display().to_string())
}

/// The agent, the worktree and each check, reported as they are found, since `setup` may take a while.
pub fn examine(workspace: &Workspace, plan: &Plan, report: &mut dyn FnMut(Finding)) -> Result<()> {
    report(agent(plan, workspace.here.root()).unwrap_or_else(|error| Finding::of_error("agent", &error)));
    report(sandbox(plan).unwrap_or_else(|error| Finding::of_error("sandbox", &error)));
    if workspace.here.head().is_none() {
        return Ok(());
    }
    match worktree(workspace, plan) {
        Ok((checker, provisioned)) => {
            report(provisioning(workspace, plan, &provisioned));
            plan.checks.iter().for_each(|it| report(check(it, workspace, checker.worktree.root(), &provisioned.env)));
        }
        Err(error) => {
            signal::check()?;
            let mut finding = Finding::of_error("worktree", &error);
            if finding.mend.is_empty() {
                finding
                    .mend
                    .push("worktrees go under XDG_DATA_HOME; point it at a directory that you can write".into());
            }
            report(finding);
        }
    }
    Ok(())
}

fn agent(plan: &Plan, root: &Path) -> Result<Finding> {
    let is_there = |program: &str| which::which_in(program, std::env::var_os("PATH"), root).is_ok();
    let Some(agent) = &plan.agent else {
        let installed: Vec<_> = agent::preset_names().filter(|name| is_there(name)).collect();
        let (found, choice) = match installed.first() {
            Some(first) => (format!("on PATH: {}", listed(&installed, 9)), format!("agent = \"{first}\"")),
            None => ("none that we know is on PATH".to_owned(), "agent_cmd = \"COMMAND\"".to_owned()),
        };
        let mend = format!("pass --agent, --agent-cmd or --manual to each run, or put {choice} in .gitloop.toml");
        return Ok(Finding::warn("agent", format!("none is set; {found}"), mend));
    };
    agent::validate(plan)?;
    let launcher = Launcher::new(agent)?;
    let command = match agent {
        Agent::Command(command) => Some(command),
        _ => agent.definition().and_then(|definition| definition.run.as_ref()),
    };
    let programs = command.map(|command| programs(&CommandLine::Shell(command.clone()))).unwrap_or_default();
    Ok(match (launcher.program(), programs.iter().find(|program| !is_there(program))) {
        (Some((program, install)), _) if !is_there(program) => {
            Finding::fail("agent", format!("{program} is not on PATH"), install)
        }
        (_, Some(program)) => {
            Finding::fail("agent", format!("{program} is not on PATH"), "install it, or correct the agent's command")
        }
        _ => Finding::ok("agent", agent.label()),
    })
}

fn sandbox(plan: &Plan) -> Result<Finding> {
    let in_force = sandbox::in_force(plan.sandbox)?;
    if in_force.only_detects() {
        let detail = format!("{in_force}\n{}", sandbox::obstacles(plan.sandbox)?);
        return Ok(Finding::warn("sandbox", detail, sandbox::WAY_TO_A_SANDBOX));
    }
    Ok(Finding::ok("sandbox", in_force.to_string()))
}

/// Those that can be looked for: not the shell's own words, nor what comes after it has changed its own PATH.
fn programs(command: &CommandLine) -> Vec<String> {
    const OWN: Names = Names("cd set unset exit exec eval trap wait read command ulimit umask : [[");
    let programs =
        line::programs(command).into_iter().take_while(|word| !["source", ".", "export"].contains(&word.as_str()));
    programs.filter(|word| !OWN.has(word)).collect()
}

fn worktree(workspace: &Workspace, plan: &Plan) -> Result<(Checker, Provisioned)> {
    let head = workspace.here.resolve("HEAD")?;
    let ignored = ignored_in(&workspace.checkout, &plan.outputs)?;
    let mut checker = Checker::take(workspace, &head, &Unobserved)?;
    let context = Context { workspace, plan, checkout_ignored: &ignored, learned_outputs: &[], observer: &Unobserved };
    let provisioned = checker.hold(context, &head)?;
    Ok((checker, provisioned))
}

fn provisioning(workspace: &Workspace, plan: &Plan, provisioned: &Provisioned) -> Finding {
    let is_absent = |name: &&str| !Disk(workspace.checkout.root()).exists(&name.trim_matches('/').into());
    let absent: Vec<_> =
        plan.copy.iter().filter(|it| it.is_plain()).map(|it| it.text.as_str()).filter(is_absent).collect();
    if !absent.is_empty() {
        let detail = format!("`copy` names what this checkout lacks: {}", listed(absent, 5));
        return Finding::warn("worktree", detail, "create it, or take it out of `copy`");
    }
    if let Some(first) = provisioned.lacking.first() {
        let detail = format!("these ignored files are left out of worktrees: {}", listed(&provisioned.lacking, 5));
        return Finding::warn("worktree", detail, format!("if the tests need it, {}", IgnoredKind::advice(first)));
    }
    let brought = [&provisioned.remade[..], &provisioned.copied[..]].concat();
    let with = if brought.is_empty() { String::new() } else { format!(", with {}", listed(brought, 5)) };
    let setup = if plan.setup.is_empty() { "" } else { "; setup works" };
    Finding::ok("worktree", format!("made in {}{with}{setup}", workspace.layout.private().display()))
}

fn check(check: &Check, workspace: &Workspace, worktree: &Path, env: &Environment) -> Finding {
    let (name, directory) = (&check.name, worktree.join(check.cwd.as_path()));
    let fail = |why: String, mend: &str| Finding::fail("check", format!("{name}: {why}"), mend);
    if !directory.is_dir() {
        return fail(format!("HEAD has no directory {}", check.cwd), "commit it, or correct `cwd`");
    }
    let words = line::words(&check.run);
    let find = |program: &str, directory: &Path| which::which_in(program, env.get("PATH"), directory);
    // After a `cd`, there is no telling where a relative path starts.
    let is_traceable = |program: &&String| !program.contains('/') || !words.iter().any(|word| word == "cd");
    let programs = programs(&check.run);
    if let Some(program) = programs.iter().filter(is_traceable).find(|program| find(program, &directory).is_err()) {
        return match find(program, &workspace.here.root().join(check.cwd.as_path())) {
            Ok(_) => fail(format!("{program} is here, but not in a worktree"), "commit it, or name it in `copy`"),
            Err(_) => fail(format!("{program} was not found"), "install it, or set `check` in .gitloop.toml"),
        };
    }
    match TOOLCHAINS.iter().find_map(|toolchain| toolchain.diagnose(check, worktree, env)) {
        Some(problem) => fail(problem.message, &problem.hints.concat()),
        None => Finding::ok("check", name),
    }
}

pub fn hook(workspace: &Workspace) -> Finding {
    let here = &workspace.here;
    let Some(path) = installed_shim(here) else {
        if here.branch().is_some_and(|branch| here.config(&Label::key(&branch)).is_some()) {
            let detail = "this branch is bound to a spec, but git no longer runs our pre-commit hook";
            return Finding::fail("hook", detail, "git loop hook install SPEC");
        }
        return Finding::ok(
            "hook",
            "not installed; runs need none (`git loop hook install SPEC` bounds your own commits)",
        );
    };
    if which::which(&path).is_err() {
        let mend = format!("chmod +x {}", shell_word(&path.to_string_lossy()));
        return Finding::fail("hook", "git skips the pre-commit hook, which is not executable", mend);
    }
    Finding::ok("hook", format!("installed in {}", path.display()))
}
