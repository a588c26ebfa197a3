//! `max_cost` and `max_time`.

use std::time::Duration;

use jiff::Timestamp;

use crate::model::agent::dollars;
use crate::model::state::RunState;

/// A cap that the run has reached.
pub struct Reached {
    /// For the `Exit:` line.
    pub why: String,
    /// The flag of `resume` that gives as much again.
    pub raise: String,
}

pub fn cost_left(state: &RunState) -> Option<f64> {
    Some(state.plan.max_cost? - state.usage().cost.unwrap_or(0.0))
}

/// For a run that has been working since its last event.
pub fn time_left(state: &RunState, now: Timestamp) -> Option<Duration> {
    Some(state.plan.max_time?.saturating_sub(state.worked_by(now)))
}

pub fn reached(state: &RunState) -> Option<Reached> {
    if let Some(most) = state.plan.max_time.filter(|&most| state.worked >= most) {
        let more = Duration::from_secs(state.worked.saturating_add(most).as_secs().div_ceil(60).saturating_mul(60));
        return Some(Reached {
            why: format!("max_time of {} is used up", humantime::format_duration(most)),
            raise: format!("--max-time {}", humantime::format_duration(more).to_string().replace(' ', "")),
        });
    }
    let (most, spent) = (state.plan.max_cost?, state.usage().cost.unwrap_or(0.0));
    if spent >= most {
        let why = format!("max_cost of {} is used up, with {} spent", dollars(most), dollars(spent));
        return Some(Reached { why, raise: format!("--max-cost {}", &dollars(spent + most)[1..]) });
    }
    let why = || format!("max_cost of {} cannot be kept, since the last turn reported no cost", dollars(most));
    state.cost_is_unknown.then(|| Reached { why: why(), raise: String::new() })
}

/// Whether no further pass may begin.
pub fn is_capped(state: &RunState) -> bool {
    state.passes() >= state.plan.max_passes || reached(state).is_some()
}
