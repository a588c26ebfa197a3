//! The baselines of one batch, so that runs with the same base, checks and set-up pay for one between them.
//!
//! They last no longer than the batch: what is installed, or the time of day, may change a later one.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::record::Record;
use super::secrets;
use crate::model::check::Reason;
use crate::model::event::{Event, Trial, TrialRequest};
use crate::model::hash::short_hash;
use crate::model::plan::Plan;
use crate::sys::disk;
use crate::sys::lock::Lock;

/// The file for one baseline, locked. Other runs that need the same baseline wait until this is dropped.
pub struct SharedBaseline {
    file: PathBuf,
    _turn: Lock,
}

impl SharedBaseline {
    pub fn await_turn(directory: &Path, plan: &Plan, request: &TrialRequest) -> Result<Self> {
        let file = directory.join(key(plan, request)?);
        Ok(Self { _turn: Lock::wait(&file.with_extension("lock"))?, file })
    }

    /// The trial that another run made, with its output copied into `record`.
    pub fn take(&self, record: &Record) -> Result<Option<Trial>> {
        let kept = std::fs::read(&self.file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let Some((from, Event::Tried(mut trial))): Option<(String, Event)> = kept else { return Ok(None) };
        let ours = record.directory.outputs();
        let theirs = record.directory.sibling(&from).outputs();
        disk::create_directory(&ours)?;
        for result in &mut trial.results {
            let copy = |name: &String| {
                let own_name = format!("baseline-{name}");
                std::fs::copy(theirs.join(name), ours.join(&own_name)).ok().map(|_| own_name)
            };
            result.output = result.output.as_ref().and_then(copy);
        }
        Ok(Some(trial))
    }

    /// A check that timed out or could not start says more about the moment than about the base, so it is not kept.
    pub fn keep(&self, record: &Record, trial: &Trial) -> Result<()> {
        if trial.results.iter().any(|it| matches!(it.outcome.reason, Some(Reason::Timeout | Reason::NotFound))) {
            return Ok(());
        }
        let event = secrets::masked(Event::Tried(trial.clone()))?;
        disk::replace(&self.file, &serde_json::to_vec(&(&record.directory.name, event))?)
    }
}

/// The tree, and all of the plan that shapes the checker's worktree or a check's run.
fn key(plan: &Plan, request: &TrialRequest) -> Result<String> {
    let Plan { checks, setup, copy, outputs, timeout, stable, jobs, .. } = plan;
    let mut settings = serde_json::to_value((request, checks, setup, copy, outputs, timeout, stable, jobs))?;
    forget_origins(&mut settings);
    Ok(short_hash(settings.to_string()))
}

/// Which spec a pattern was written in makes no difference to what it matches.
pub fn forget_origins(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(forget_origins),
        Value::Object(fields) => {
            fields.remove("origin");
            fields.values_mut().for_each(forget_origins);
        }
        _ => {}
    }
}
