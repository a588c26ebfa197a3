//! Specs that wait for other specs.

use anyhow::Result;

use super::planning::in_repository;
use super::spec_input::SpecInput;
use crate::config::after::{self, Awaited, BatchSpec};
use crate::engine::workspace::Workspace;
use crate::model::error::Problem;
use crate::model::plan::Plan;
use crate::model::text::{one_line, shell_word};
use crate::store::record::Record;

/// Each spec's index with those that it waits for, in the order to run them. Plans get a note of each wait.
pub fn order_specs(
    workspace: &Workspace,
    inputs: &[Option<&SpecInput>],
    plans: &mut [&mut Plan],
) -> Result<Vec<(usize, Vec<usize>)>> {
    let file = |input: &Option<&SpecInput>| match input {
        Some(SpecInput::File(path)) => path.canonicalize().ok(),
        _ => None,
    };
    let specs: Vec<_> = inputs.iter().zip(&*plans).map(|(input, plan)| BatchSpec { file: file(input), plan }).collect();
    let names: Vec<_> = specs.iter().map(|it| it.plan.spec.clone().unwrap_or_else(|| it.plan.title.clone())).collect();
    let (mut waits, mut notes) = (vec![Vec::new(); specs.len()], Vec::new());
    for (index, spec) in specs.iter().enumerate() {
        for wanted in &spec.plan.after {
            let (origin, name) = (wanted.origin.as_str(), one_line(&wanted.name));
            let note = match after::find(&specs, index, wanted, workspace.here.root())? {
                Awaited::InBatch(other) => {
                    waits[index].push((other, origin));
                    format!("it starts from the green of {}", names[other])
                }
                Awaited::Elsewhere(file) => {
                    let spec = in_repository(&workspace.here, &file)?;
                    spec.map_or(Ok(()), |spec| check_is_not_pending(workspace, &spec.to_text(), origin))?;
                    format!("{name} is not among the specs being started, so it is taken as done")
                }
                Awaited::NoSpec => {
                    format!("`{name}` is no file here, nor the id of a spec being started, so nothing is waited for")
                }
            };
            notes.push((index, format!("{origin}: {note}")));
        }
    }
    let order = after::in_order(&names, &waits)?;
    let with_waits = order.into_iter().map(|index| (index, waits[index].iter().map(|(other, _)| *other).collect()));
    let with_waits = with_waits.collect();
    notes.into_iter().for_each(|(index, note)| plans[index].notes.push(note));
    Ok(with_waits)
}

/// A spec that has had runs, of which none has landed or been put away, is not done.
fn check_is_not_pending(workspace: &Workspace, spec: &str, origin: &str) -> Result<(), Problem> {
    let states = workspace.layout.all_runs().into_iter().filter_map(|run| Some(Record::open(run).ok()?.state));
    let runs: Vec<_> = states.filter(|state| state.plan.spec.as_deref() == Some(spec)).collect();
    let is_pending = runs.iter().all(|state| !state.landed);
    let Some(pending) = runs.iter().find(|state| is_pending && state.cleaned.is_none()) else { return Ok(()) };
    let run = shell_word(&pending.start.run);
    Err(Problem::usage(format!("{origin}: it waits for {spec}, whose run has not landed"))
        .hint(format!("land that first: git loop land {run}"))
        .hint(format!("or, if that was done in another way: git loop clean {run}")))
}
