//! `man`. Git answers `git loop --help` with `man git-loop`, so that works once the pages are installed.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Command, CommandFactory};
use serde_json::json;

use super::args::Cli;
use crate::model::exit::Code;
use crate::sys::{disk, process};
use crate::ui::console::Console;
use crate::ui::{self, theme};

#[derive(Debug, Args)]
pub struct ManArgs {
    /// Write every page to ../share/man/man1 from this program, where `man` looks for it
    #[arg(long)]
    pub install: bool,
    /// Write every page to this directory
    #[arg(value_name = "DIR", conflicts_with = "install")]
    pub directory: Option<PathBuf>,
}

pub fn man(args: ManArgs, console: Console) -> Result<Code> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let beside_us =
        || anyhow::Ok(process::own_program()?.ancestors().nth(2).context("no directory")?.join("share/man/man1"));
    let Some(directory) = args.install.then(beside_us).transpose()?.or(args.directory) else {
        Console { json: false }.relay(&page(&root)?.1);
        return Ok(Code::Done);
    };
    disk::create_directory(&directory)?;
    let mut pending = vec![&root];
    while let Some(command) = pending.pop() {
        let (name, roff) = page(command)?;
        disk::replace(&directory.join(name), &roff)?;
        pending.extend(command.get_subcommands().filter(|it| !it.is_hide_set()));
    }
    console.say(&theme::plain(format!("The manual pages are in {}.", directory.display())));
    if console.json {
        ui::json::print(json!({"directory": directory.to_string_lossy()}));
    }
    Ok(Code::Done)
}

fn page(command: &Command) -> Result<(String, Vec<u8>)> {
    let page = clap_mangen::Man::new(command.clone()).source(concat!("git-loop ", env!("CARGO_PKG_VERSION")));
    let mut roff = Vec::new();
    page.render(&mut roff)?;
    Ok((page.get_filename(), roff))
}
