//! `init`: files to start from. It never overwrites one, and only adds to an agent's settings.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use clap::{Args, Subcommand};
use serde_json::json;

use super::planning::plan_here;
use crate::agent;
use crate::agent::stop_hook::{self, StopHook};
use crate::config::starters::{self, SpecKind};
use crate::config::{Flags, Needs, REPO_CONFIG};
use crate::engine::commands::install_stop_hook;
use crate::git::Repo;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::text::shell_word;
use crate::sys::dirs::from_here;
use crate::sys::disk::{self, Disk};
use crate::ui::console::Console;
use crate::ui::theme::{self, paint, plain};
use crate::ui::{self};

#[derive(Debug, Args)]
pub struct InitArgs {
    #[command(subcommand)]
    what: Option<What>,
}

#[derive(Debug, Subcommand)]
enum What {
    /// Write a spec to fill in
    Spec {
        /// A name, for specs/NAME.md, or the path of a Markdown file
        name: String,
        /// What the spec is for
        #[arg(long, value_enum, default_value_t)]
        kind: SpecKind,
    },
    /// Install the /run-spec skill, with which Claude Code makes the change in a manual run
    Skill,
    /// Have an agent's own sessions in this project go on until `git loop judge` is green
    StopHook {
        /// The agent whose local settings get the hook
        #[arg(value_parser = PossibleValuesParser::new(stop_hook::agents()))]
        agent: String,
    },
}

pub fn init(args: InitArgs, console: Console) -> Result<Code> {
    let here = Repo::discover()?;
    match args.what {
        None => config(&here, console),
        Some(What::Spec { name, kind }) => spec(&here, &name, kind, console),
        Some(What::Skill) => skill(&here, console),
        Some(What::StopHook { agent }) => stop_hook(&here, &agent, console),
    }
}

fn config(here: &Repo, console: Console) -> Result<Code> {
    let (path, checks) = (here.root().join(REPO_CONFIG), starters::detected_checks(&Disk(here.root())));
    create(&path, &starters::config(&checks), "edit that one, or move it aside first; `git loop doctor` checks it")?;
    let mut remarks: Vec<_> = checks.iter().map(|check| ui::plan::field("check", &plain(&check.name))).collect();
    if remarks.is_empty() {
        remarks.push("No test command was found, so set `check` in it.".into());
    }
    report(console, &path, &remarks, "git loop doctor")
}

fn spec(here: &Repo, name: &str, kind: SpecKind, console: Console) -> Result<Code> {
    let stem = name.strip_suffix(".md").unwrap_or(name);
    let title = stem.rsplit('/').next().unwrap_or(stem);
    if !title.contains(char::is_alphanumeric) || name.contains(char::is_control) {
        return Err(Problem::usage(format!("`{}` cannot name a spec", name.escape_debug()))
            .hint("give a few words, such as: git loop init spec date-filter")
            .into());
    }
    let file = format!("{stem}.md");
    let path = if name.contains('/') { std::path::absolute(file)? } else { here.root().join("specs").join(file) };
    let mut checks = plan_here(here, None, Flags::default(), Needs::Settings)?.checks;
    let is_configured = checks.iter().any(|check| !check.always);
    if !is_configured {
        checks = starters::detected_checks(&Disk(here.root()));
    }
    create(&path, &starters::spec(kind, title, &checks, is_configured), "edit that one, or choose another name")?;
    let next = format!("git loop start {} --dry-run", shell_word(&from_here(&path).to_string_lossy()));
    report(console, &path, &["Fill in what stands in <angle brackets>.".into()], &next)
}

fn skill(here: &Repo, console: Console) -> Result<Code> {
    let path = here.root().join(agent::SKILL_PATH);
    if std::fs::read(&path).ok().as_deref() != Some(agent::SKILL.as_bytes()) {
        create(&path, agent::SKILL, "it differs from this version's; move it aside first to get that one")?;
    }
    report(console, &path, &[], "in Claude Code, type /run-spec SPEC")
}

fn stop_hook(here: &Repo, agent: &str, console: Console) -> Result<Code> {
    let hook = StopHook::of(agent).context("that agent has no stop hook")?;
    let installed = install_stop_hook::install(here, hook)?;
    let mut remarks = match plan_here(here, None, Flags::default(), Needs::Checks) {
        Ok(plan) => plan.checks.iter().map(|check| ui::plan::field("check", &plain(&check.name))).collect(),
        Err(error) => vec![paint(theme::WARY, format!("It can judge nothing yet: {error:#}. See: git loop doctor"))],
    };
    if installed.is_shared && !installed.was_there {
        remarks.push("Git tracks this file: once it is committed, everyone who uses it needs git loop.".into());
    }
    let verb = if installed.was_there { "The hook is already in" } else { "Wrote" };
    report_as(verb, console, &installed.path, &remarks, &hook.next)
}

fn create(path: &Path, text: &str, if_taken: &str) -> Result<()> {
    path.parent().map_or(Ok(()), disk::create_directory)?;
    match std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            Err(Problem::refused(format!("{} is already there", from_here(path).display())).hint(if_taken).into())
        }
        written => written.with_context(|| format!("cannot write {}", path.display())),
    }
}

fn report(console: Console, path: &Path, remarks: &[String], next: &str) -> Result<Code> {
    report_as("Wrote", console, path, remarks, next)
}

fn report_as(verb: &str, console: Console, path: &Path, remarks: &[String], next: &str) -> Result<Code> {
    console.say(&format!("{verb} {}", paint(theme::STRONG, from_here(path).display())));
    remarks.iter().for_each(|remark| console.say(remark));
    console.say(&format!("Next: {}", paint(theme::COMMAND, next)));
    if console.json {
        ui::json::print(json!({"path": path.to_string_lossy()}));
    }
    Ok(Code::Done)
}
