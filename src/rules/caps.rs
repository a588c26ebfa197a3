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
    raise: String,
    /// It is for all the runs of a list together.
    pub is_the_lists: bool,
}

fn spent(state: &RunState) -> f64 {
    state.usage().cost.unwrap_or(0.0) + state.shared_caps.cost
}

pub fn cost_left(state: &RunState) -> Option<f64> {
    Some(state.plan.max_cost? - spent(state))
}

/// For a run that has been working since its last event.
pub fn time_left(state: &RunState, now: Timestamp) -> Option<Duration> {
    Some(state.plan.max_time?.saturating_sub(state.worked_by(now) + state.shared_caps.time))
}

/// The time during which any of these went on, so that runs side by side count once.
pub fn time_covered(mut spans: Vec<[Timestamp; 2]>) -> Duration {
    spans.sort();
    let (mut covered, mut until) = (Duration::ZERO, Timestamp::MIN);
    for [start, end] in spans {
        covered += end.duration_since(start.max(until)).try_into().unwrap_or_default();
        until = until.max(end);
    }
    covered
}

pub fn reached(state: &RunState) -> Option<Reached> {
    let list = state.start.member.as_ref().map(|member| &member.list);
    let whose = |is_the_lists| if is_the_lists { "the list's " } else { "" };
    let worked = state.worked + state.shared_caps.time;
    if let Some(most) = state.plan.max_time.filter(|&most| worked >= most) {
        let more = Duration::from_secs(worked.saturating_add(most).as_secs().div_ceil(60).saturating_mul(60));
        let is_the_lists = list.is_some_and(|list| list.shares_time);
        return Some(Reached {
            why: format!("{}max_time of {} is used up", whose(is_the_lists), humantime::format_duration(most)),
            raise: format!("--max-time {}", humantime::format_duration(more).to_string().replace(' ', "")),
            is_the_lists,
        });
    }
    let (most, spent, is_the_lists) = (state.plan.max_cost?, spent(state), list.is_some_and(|list| list.shares_cost));
    let cap = format!("{}max_cost of {}", whose(is_the_lists), dollars(most));
    if spent >= most {
        let why = format!("{cap} is used up, with {} spent", dollars(spent));
        return Some(Reached { why, raise: format!("--max-cost {}", &dollars(spent + most)[1..]), is_the_lists });
    }
    let why = || format!("{cap} cannot be kept, since the last turn reported no cost");
    state.cost_is_unknown.then(|| Reached { why: why(), raise: String::new(), is_the_lists })
}

/// The flags with which `resume` gets a capped run going again.
pub fn flags_to_go_on(state: &RunState) -> String {
    let passes = (state.passes() >= state.plan.max_passes).then(|| format!("--max-passes {}", state.passes() + 3));
    Vec::from_iter(passes.into_iter().chain(reached(state).map(|cap| cap.raise))).join(" ").trim_end().to_owned()
}

/// Whether no further pass may begin.
pub fn is_capped(state: &RunState) -> bool {
    state.passes() >= state.plan.max_passes || reached(state).is_some()
}
