//! `doctor`: whether a run would work here.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use super::planning::plan_here;
use crate::config::{Flags, Needs};
use crate::engine::commands::doctor;
use crate::engine::workspace::Workspace;
use crate::model::exit::Code;
use crate::model::health::{Finding, Health};
use crate::ui;
use crate::ui::console::Console;

#[derive(Debug, Args)]
pub struct DoctorArgs {
    /// Also read this spec, and look at its checks and its agent
    spec: Option<PathBuf>,
}

pub fn doctor(args: DoctorArgs, console: Console) -> Result<Code> {
    let mut findings = Vec::new();
    let mut report = |finding: Finding| {
        console.say(&ui::doctor::finding(&finding));
        findings.push(finding);
    };
    report(doctor::git());
    match Workspace::discover() {
        Err(error) => report(Finding::of_error("repository", &error)),
        Ok(workspace) => {
            report(doctor::repository(&workspace));
            let plan = |needs| plan_here(&workspace.here, args.spec.as_deref(), Flags::default(), needs);
            // With no check to be found, the rest is still worth looking at.
            match (plan(Needs::Everything), plan(Needs::Settings)) {
                (Ok(plan), _) => doctor::examine(&workspace, &plan, &mut report)?,
                (Err(error), Ok(plan)) => {
                    report(Finding::of_error(if args.spec.is_some() { "spec" } else { "check" }, &error));
                    doctor::examine(&workspace, &plan, &mut report)?;
                }
                (Err(error), Err(_)) => report(Finding::of_error("settings", &error)),
            }
            report(doctor::hook(&workspace));
        }
    }
    let is_sound = findings.iter().all(|finding| finding.health != Health::Fail);
    console.say(&ui::doctor::conclusion(&findings));
    if console.json {
        ui::json::print(serde_json::json!({"ok": is_sound, "findings": findings}));
    }
    Ok(if is_sound { Code::Done } else { Code::Red })
}
