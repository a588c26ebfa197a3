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
use crate::sys::background;
use crate::ui::console::Console;
use crate::ui::report::{self, Report};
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
    let record = Record::open(workspace.find_run(args.run.run.as_deref())?)?;
    let summary = record.summary().locate(&workspace.layout, &record.directory);
    let content = Report::new(Reviewer::new(&workspace, &record)?.review()?, &summary);
    let text = if args.markdown { report::markdown(&content) } else { report::html(&content)? };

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
            "run": summary.run,
            "format": if args.markdown { "markdown" } else { "html" },
            "text": file.is_none().then_some(text),
            "file": file.map(|file| file.to_string_lossy().into_owned()),
        })),
        (false, None) => console.document(&text),
        (false, Some(_)) => {}
    }
    record.mark_gate_shown();
    Ok(Code::Done)
}
