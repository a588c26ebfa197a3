//! `judge`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::json;

use super::planning::{self, AgentArgs, LimitArgs, RuleArgs};
use crate::agent::stop_hook::{self, StopEvent};
use crate::config::{self, Flags, Needs, Request, Source};
use crate::engine::commands::audit::{self, Range};
use crate::engine::commands::judge::Work;
use crate::engine::commands::stop_hook::on_stop;
use crate::engine::run::preview::Preview;
use crate::engine::run::requests;
use crate::engine::workspace::Workspace;
use crate::git::Repo;
use crate::model::error::Problem;
use crate::model::exit::{Code, Exit};
use crate::model::files::{Files, Overlay};
use crate::model::id::ObjectId;
use crate::model::plan::{Limits, Plan};
use crate::rules::session::Reply;
use crate::store::record::Record;
use crate::sys::disk::Disk;
use crate::sys::signal;
use crate::ui;
use crate::ui::console::{Console, to_stderr};
use crate::ui::terminal::Terminal;

/// Some agents end a command that prints nothing for a few minutes.
const SIGN_OF_LIFE: Duration = Duration::from_secs(25);

#[derive(Debug, Args)]
pub struct JudgeArgs {
    /// The spec to judge by [default: the config's rules]
    pub spec: Option<PathBuf>,
    /// Measure from the merge base with REF [default: HEAD]
    #[arg(long, value_name = "REF", conflicts_with = "stop_hook")]
    pub base: Option<String>,
    /// Answer an agent's stop hook, whose event is on stdin
    #[arg(long)]
    pub stop_hook: bool,
    /// A path or glob that may change, in place of the spec's (repeatable)
    #[arg(long, value_name = "PATH")]
    pub allow: Vec<String>,
    /// The most lines that may be added plus deleted [default: no limit]
    #[arg(long, value_name = "N")]
    pub budget: Option<u64>,
    #[command(flatten)]
    pub rules: RuleArgs,
}

pub fn judge(args: JudgeArgs, console: Console) -> Result<Code> {
    if args.stop_hook {
        return Ok(answer_stop_hook(&args));
    }
    let workspace = Workspace::discover()?;
    let Some(preview) = in_run(&workspace, console)? else { return outside_a_run(&workspace, &args, console) };
    if args.has_rules() {
        to_stderr("note: in a run's worktree the run's own rules apply, so the arguments were not used");
    }
    console.say(&ui::preview::describe(&preview));
    if console.json {
        ui::json::print(&preview.summary);
    }
    Ok(preview.summary.exit.map_or(Code::Inconclusive, Exit::code))
}

/// `None` outside a run's worktree.
fn in_run(workspace: &Workspace, console: Console) -> Result<Option<Preview>> {
    let mut due = SIGN_OF_LIFE / 5;
    let served = requests::ask_the_judge(&workspace.here, |waited| {
        if waited >= due {
            due += SIGN_OF_LIFE;
            to_stderr("The checks are running. If this command is cut short, they go on: just run it again.");
        }
    })?;
    let Some(run) = workspace.run_here().filter(|_| served.is_none()) else { return Ok(served) };
    let mut record = Record::open(run)?;
    planning::restore_withheld(&workspace.checkout, &mut record)?;
    signal::catch()?;
    requests::judge_between_turns(workspace, &record, &Terminal::new(console.json)).map(Some)
}

fn outside_a_run(workspace: &Workspace, args: &JudgeArgs, console: Console) -> Result<Code> {
    let here = &workspace.here;
    let base = match args.base.as_deref() {
        Some(base) => Range::find(here, Some(base), "HEAD")?.base,
        None => here.resolve("HEAD")?,
    };
    let (plan, base_tree) = (args.plan(here, args.spec.as_deref(), &base)?, here.tree_of(&base)?);
    let work = Work::look(workspace, &plan, base, |path| Ok(here.entry(&base_tree, path)?.is_none()))?;
    let (plan, range) = work.to_audit(workspace, plan)?;

    signal::catch()?;
    let terminal = Terminal::new(console.json);
    let record = audit::audit(workspace, "judge", plan, range, &terminal)?;
    terminal.spin("");
    let (state, summary) = (&record.state, record.summary().locate(&workspace.layout, &record.directory));
    terminal.say(&format!("\n{}", ui::audit::conclusion(state, &summary)));
    if state.current().is_some() && state.changes().is_empty() && args.base.is_none() {
        terminal.say("To judge commits too, name where they begin: git loop judge --base REF");
    }
    if console.json {
        let mut body = json!(summary);
        body["worktree"] = json!(here.root().to_string_lossy());
        body["budget"] = json!(Some(summary.budget).filter(|&budget| budget != Limits::NO_BUDGET));
        ui::json::print(body);
    }
    Ok(state.exit().map_or(Code::Inconclusive, Exit::code))
}

/// The agents take exit code 2 as an order to go on, so whatever goes wrong, it exits 0 and lets them stop.
fn answer_stop_hook(args: &JudgeArgs) -> Code {
    let say_why = |error: &anyhow::Error| {
        ui::error::report(error);
        to_stderr("Nothing was judged, and the agent may stop.");
    };
    let reply = match session_workspace().inspect_err(say_why) {
        Ok(Some((workspace, event))) => judge_session(&workspace, &event, args).unwrap_or_else(|error| {
            say_why(&error);
            Reply::Stop(Some(format!("git loop could not judge the work: {error:#}")))
        }),
        Ok(None) | Err(_) => Reply::Stop(None),
    };
    Console { json: false }.relay(format!("{}\n", stop_hook::render(&reply)).as_bytes());
    Code::Done
}

/// `None` inside a run, which judges its agent's turns itself.
fn session_workspace() -> Result<Option<(Workspace, StopEvent)>> {
    if std::env::var_os("GIT_LOOP_RUN").is_some_and(|run| !run.is_empty()) {
        return Ok(None);
    }
    if std::io::stdin().is_terminal() {
        let problem = Problem::usage("--stop-hook is for an agent to call, with its event on stdin");
        bail!(problem.hint("install it: git loop init stop-hook claude"));
    }
    let event = StopEvent::read(std::io::stdin().lock())?;
    if let Some(directory) = &event.cwd {
        std::env::set_current_dir(directory).with_context(|| format!("cannot enter {}", directory.display()))?;
    }
    let workspace = Workspace::discover()?;
    // Paths in the hook's command are from the root, wherever the session stands.
    std::env::set_current_dir(workspace.here.root())?;
    Ok(workspace.run_here().is_none().then_some((workspace, event)))
}

fn judge_session(workspace: &Workspace, event: &StopEvent, args: &JudgeArgs) -> Result<Reply> {
    let (here, spec) = (&workspace.here, args.spec.as_deref());
    let settings = planning::plan_here(here, spec, args.flags(), Needs::Settings)?;
    signal::catch()?;
    on_stop(workspace, event, &settings, |base| args.plan(here, spec, base))
}

impl JudgeArgs {
    fn has_rules(&self) -> bool {
        let RuleArgs { checks, deny, refactor } = &self.rules;
        let lists = [&self.allow, checks, deny].iter().any(|list| !list.is_empty());
        lists || *refactor || self.spec.is_some() || self.base.is_some() || self.budget.is_some()
    }

    fn flags(&self) -> Flags {
        let limits = LimitArgs { allow: self.allow.clone(), budget: self.budget, ..LimitArgs::default() };
        planning::flags(AgentArgs::default(), limits, self.rules.clone())
    }

    /// The check is detected with the base's files back in place, since the change may have deleted what shows it.
    fn plan(&self, here: &Repo, spec: Option<&Path>, base: &ObjectId) -> Result<Plan> {
        let resolve = |files: &dyn Files| {
            let spec = spec.map(|path| Source::read(path, here.root())).transpose()?;
            let (repo_config, user_config) = (config::repo_config(here.root())?, config::user_config()?);
            let (flags, root, cwd) = (self.flags(), here.root(), here.current_directory());
            config::resolve(Request {
                files,
                spec,
                repo_config,
                user_config,
                flags,
                root,
                cwd,
                needs: Needs::Everything,
            })
        };
        let disk = &Disk(here.root());
        here.read_files(&here.tree_of(base)?, |base| resolve(&Overlay(base, disk)))?.or_else(|_| resolve(disk))
    }
}
