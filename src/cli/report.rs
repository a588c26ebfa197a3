//! `report`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::Args;
use serde_json::json;

use super::args::RunArg;
use crate::engine::commands::review::Reviewer;
use crate::engine::workspace::Workspace;
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::store::record::Record;
use crate::store::run_list::RunList;
use crate::sys::background;
use crate::ui::console::Console;
use crate::ui::report::{self, ListReport, Report};
use crate::ui::{self, theme};

#[derive(Debug, Args)]
pub struct ReportArgs {
    #[command(flatten)]
    pub run: RunArg,
    /// Write the report to this file, rather than to stdout
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Show the page in your browser
    #[arg(long, conflicts_with = "markdown")]
    pub open: bool,
    /// Give a pull request's body, rather than an HTML page
    #[arg(long)]
    pub markdown: bool,
}

pub fn report(args: ReportArgs, console: Console) -> Result<Code> {
    let workspace = Workspace::discover()?;
    let (name, record) = (args.run.run.as_deref(), Record::open(workspace.find_run_or_list(args.run.run.as_deref())?)?);
    let list = workspace.list_of(&record.state);
    // Outside a worktree, the latest thing that the user started is the list, and not one of its runs.
    let is_of_the_list = name.map_or(workspace.run_here().is_none(), |name| workspace.find_list(Some(name)).is_some());
    let (subject, text) = match list {
        Some(all) if is_of_the_list => (all.list.name.clone(), of_list(&workspace, &all, args.markdown)?),
        list => {
            let summary = record.summary().locate(&workspace.layout, &record.directory);
            let list = list.map(|all| ListReport::new(&all, &[]));
            let content = Report::new(Reviewer::new(&workspace, &record)?.review()?, &summary, list);
            (summary.run, if args.markdown { report::markdown(&content) } else { report::html(&content)? })
        }
    };

    let file = match args.output.filter(|file| file != Path::new("-")) {
        Some(file) => Some(std::path::absolute(file)?),
        None => args.open.then(|| record.directory.path.join("report.html")),
    };
    if let Some(file) = &file {
        std::fs::write(file, &text).with_context(|| format!("cannot write {}", file.display()))?;
        ui::console::to_stderr(&theme::plain(format!("Wrote {}", file.display())));
        if args.open {
            background::browse(file).map_err(|error| {
                Problem::usage(format!("{error:#}")).hint("open that file yourself, or name a browser in $BROWSER")
            })?;
        }
    }
    match (console.json, file) {
        (true, file) => ui::json::print(json!({
            "run": subject,
            "format": if args.markdown { "markdown" } else { "html" },
            "text": file.is_none().then_some(text),
            "file": file.map(|file| file.to_string_lossy().into_owned()),
        })),
        (false, None) => {
            console.document(&text);
            if console.is_terminal() && !args.markdown {
                ui::console::to_stderr(
                    "That is an HTML page: --open shows it, -o FILE saves it, and --markdown gives text.",
                );
            }
        }
        (false, Some(_)) => {}
    }
    if subject == record.state.start.run {
        record.mark_gate_shown();
    }
    Ok(Code::Done)
}

fn of_list(workspace: &Workspace, all: &RunList, as_markdown: bool) -> Result<String> {
    let records = all.tasks.iter().map(|task| Record::open(workspace.layout.run(&task.run.run)));
    let reviews: Result<Vec<_>> = records.map(|record| Reviewer::new(workspace, &record?)?.without_diffs()).collect();
    let content = ListReport::new(all, &reviews?);
    if as_markdown { Ok(report::list_markdown(&content)) } else { report::list_html(&content) }
}
