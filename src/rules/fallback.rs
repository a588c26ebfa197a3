//! Who takes over from an agent that is limited, or that fails.

use crate::model::event::Event;
use crate::model::state::RunState;

/// The first agent of `fallback` that has not failed and is not limited, or else the one whose limit lifts first. `None`
/// where there is none, or waiting for the present agent is quicker. `how` says what became of that one.
pub fn successor(state: &RunState, how: &str) -> Option<Event> {
    let present = state.plan.agent.as_ref().filter(|_| !state.plan.is_manual())?.name();
    let free_at = |agent: &str| Some(state.replaced.get(agent)?.as_ref()?.until);
    let may_serve = |&agent: &&str| agent != present && state.replaced.get(agent) != Some(&None);
    let others = state.plan.fallback.iter().map(|agent| agent.name()).filter(may_serve);
    let next = others.min_by_key(|agent| free_at(agent))?;
    let is_sooner = state.limit.as_ref().is_none_or(|limit| free_at(next) < Some(limit.until));
    is_sooner.then(|| Event::FellBack { from: present.into(), to: next.into(), summary: how.into() })
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::model::agent::{Agent, NamedAgent, UsageLimit};
    use crate::model::event::Entry;

    /// Each agent in turn fails (`None`) or is limited until that second. Returns who is next each time, and its wait.
    fn takeovers(turns: &[Option<i64>]) -> Vec<String> {
        let agent = |name: &str| Agent::Named(NamedAgent { name: name.into(), ..NamedAgent::default() });
        let mut state = RunState::default();
        (state.plan.agent, state.plan.fallback) = (Some(agent("a")), ["b", "c"].map(agent).into());
        let after = |until: &Option<i64>| {
            let limit = |second| UsageLimit { message: String::new(), until: Timestamp::from_second(second).unwrap() };
            state.limit = until.map(limit);
            let Some(event) = successor(&state, "") else { return "nobody".into() };
            state.apply(&Entry { at: Timestamp::UNIX_EPOCH, event });
            let wait = state.limit.as_ref().map(|limit| format!(" at {}", limit.until.as_second()));
            format!("{}{}", state.plan.agent.as_ref().unwrap().label(), wait.unwrap_or_default())
        };
        turns.iter().map(after).collect()
    }

    #[test]
    fn an_agent_that_failed_is_not_tried_again_and_one_that_was_limited_is() {
        assert_eq!(takeovers(&[None, None, None]), ["b", "c", "nobody"]);
        assert_eq!(takeovers(&[Some(50), None, None, None]), ["b", "c", "a at 50", "nobody"]);
        assert_eq!(takeovers(&[Some(50), Some(20), Some(90), Some(30)]), ["b", "c", "b at 20", "nobody"]);
    }
}
