//! `clean`.

use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::engine::commands::clean::{self, Cleaned};
use crate::engine::commands::disk_usage;
use crate::engine::run::driver::Driver;
use crate::engine::run::list::schedule;
use crate::engine::workspace::Workspace;
use crate::model::error::Problem;
use crate::model::exit::{Code, Exit};
use crate::model::path::RepoPath;
use crate::model::text;
use crate::store::layout::RunDirectory;
use crate::store::summary::Summary;
use crate::sys::signal;
use crate::ui::console::Console;
use crate::ui::terminal::Terminal;
use crate::ui::{self, theme};

#[derive(Debug, Args)]
pub struct CleanArgs {
    /// A run, or a list [default: all of yours that have ended]
    #[arg(conflicts_with = "all")]
    pub run: Option<String>,
    /// Also runs that wait at a gate, were interrupted or are in a list that has not landed, the worktrees that are kept warm, and checks' output
    #[arg(long)]
    pub all: bool,
}

pub fn clean(args: CleanArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    signal::catch()?;
    let terminal = Terminal::new(console.json);
    let runs = match (workspace.find_list(args.run.as_deref()), &args.run) {
        (Some(all), _) if all.is_going_on => {
            let problem = Problem::new(Code::Busy, format!("the list {} is going on", all.list.name));
            return Err(problem
                .hint(format!("stop it first: git loop stop {}", text::shell_word(&all.list.name)))
                .into());
        }
        (Some(all), _) => {
            schedule::stop(&workspace, &all, |task| task.run.waiting)?;
            all.tasks.iter().map(|task| workspace.layout.run(&task.run.run)).collect()
        }
        (None, Some(name)) => vec![workspace.find_run(Some(name))?],
        (None, None) => {
            workspace.layout.all_runs().into_iter().filter(|run| is_due(&workspace, run, args.all)).collect()
        }
    };
    let (mut cleaned, mut code) = (Vec::new(), Code::Done);
    for run in runs {
        match Driver::open(&workspace, run, &terminal).and_then(|mut driver| clean::clean(&mut driver)) {
            Ok(one) => {
                console.say(&theme::plain(describe(&one)));
                cleaned.push(one);
            }
            Err(error) if args.run.is_some() || signal::is_interrupted() => return Err(error),
            Err(error) => code = ui::error::report(&error),
        }
    }
    let mut body = json!({"cleaned": cleaned});
    if args.all {
        disk_usage::free(&workspace)?;
        let left = disk_usage::measure(&workspace);
        console.say(&format!(
            "Removed the worktrees that were kept warm, and old checks' output. What is left:\n{}",
            ui::disk_usage::describe(&left)
        ));
        body["disk"] = json!(left);
    } else if cleaned.is_empty() && code == Code::Done {
        console.say("No finished run has a worktree to remove.");
    }
    if console.json {
        ui::json::print(body);
    }
    Ok(code)
}

/// Whether this user has a worktree for the run, and the run is far enough along.
fn is_due(workspace: &Workspace, run: &RunDirectory, all: bool) -> bool {
    let is_far_enough = |summary: Summary| match summary.exit {
        Some(Exit::Gate | Exit::Interrupted) => all,
        // The rest of its list may still need it.
        Some(_) => all || summary.landed || summary.member.is_none(),
        None => all && summary.awaits_step,
    };
    clean::has_worktree(workspace, run) && Summary::load(&workspace.layout, run).is_ok_and(is_far_enough)
}

fn describe(cleaned: &Cleaned) -> String {
    let Cleaned { run, branch, .. } = cleaned;
    let worktree = if cleaned.had_worktree { "removed its worktree" } else { "you have no worktree for it" };
    let mut said = match cleaned {
        Cleaned { deleted_branch: true, .. } => {
            format!("{run}: {worktree}; deleted {branch}, which held nothing unlanded.")
        }
        Cleaned { committed_edits: true, .. } => {
            format!("{run}: {worktree}; the edits left there are committed to {branch}.")
        }
        Cleaned { branch_stays: true, .. } => format!("{run}: {worktree}; {branch} stays."),
        _ => format!("{run}: {worktree}."),
    };
    for (label, paths) in [("kept in place", &cleaned.kept), ("moved aside", &cleaned.set_aside)] {
        if !paths.is_empty() {
            let paths = text::listed(paths.iter().map(|path| RepoPath::from(path.as_str())), 10);
            said += &format!("\n  in no commit, so {label}: {paths}");
        }
    }
    if !cleaned.saved.is_empty() {
        said += &format!("\n  stashed or left behind by the agent, so saved as: {}", cleaned.saved.join(", "));
    }
    said
}
