//! The stop hook's rules: where an interactive session's work begins, and when the session is sent back.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::account;
use crate::model::event::Purpose;
use crate::model::exit::Exit;
use crate::model::gate::Effect;
use crate::model::id::ObjectId;
use crate::model::state::RunState;
use crate::model::text::count;

/// How the agent hands a decision to the user.
const QUESTION: &str = "Question for the user:";

/// How git's reflog tells of a move of `HEAD` to commits that were made elsewhere.
const MOVES_ELSEWHERE: [&str; 6] = ["checkout", "reset", "(start)", "(merge)", "Fast-forward", "Merge made by"];

/// What is kept from one stop of a session to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Session {
    /// `HEAD` when the session began.
    pub first_head: ObjectId,
    /// The entries that `HEAD`'s reflog had by then.
    pub earlier_moves: usize,
    /// In nanoseconds since 1970: when its transcript began, or else its first stop.
    pub began: i64,
    /// The times in a row that it has been sent back.
    pub blocks: u32,
    /// The tree with which it was last let stop.
    pub settled: Option<ObjectId>,
    /// What consent would do, for each gate that the agent has put to the user.
    pub asked: Vec<Effect>,
    /// The signatures of failures that the base has too, once the agent has been told of them.
    pub inherited: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum Reply {
    /// With a line for the user, if there is anything to say.
    Stop(Option<String>),
    /// With the reason, for the agent.
    Block(String),
}

impl Session {
    /// The commit to measure from. The session's own commits are part of its work, and a pull or another branch is not.
    /// `moves` is the reflog since it began: where `HEAD` went, and the message.
    pub fn base<'a>(&'a self, moves: impl IntoIterator<Item = (&'a ObjectId, &'a str)>) -> &'a ObjectId {
        let mut bases = HashMap::from([(&self.first_head, &self.first_head)]);
        moves.into_iter().fold(&self.first_head, |base, (head, message)| {
            let (action, detail) = message.split_once(": ").unwrap_or((message, ""));
            // After any other action, the detail is a commit's subject.
            let is_merge = action.starts_with("merge") || action.starts_with("pull");
            let says = |words: &&str| action.contains(words) || is_merge && detail.starts_with(words);
            bases.entry(head).or_insert(if MOVES_ELSEWHERE.iter().any(says) { head } else { base })
        })
    }

    /// `state` is a finished judgement, `exit_line` its last line, and `last_words` the end of the agent's turn.
    /// A stop is for the caller to note, with [`let_stop`](Self::let_stop).
    pub fn reply(&mut self, state: &RunState, exit_line: &str, last_words: &str) -> Reply {
        let (verdict, inherited) = (exit_line.trim_start_matches("Exit: "), only_inherited(state));
        let message = match &inherited {
            // With no snapshot, it was the base that could not be checked.
            _ if state.exit() == Some(Exit::Green) || state.current().is_none() => verdict.to_owned(),
            Some(failures) if failures.iter().all(|it| self.inherited.contains(it)) => {
                format!("{verdict} It failed in the same way before this session.")
            }
            _ if self.blocks > 0 && last_words.contains(QUESTION) => {
                let consent = state.gate.iter().filter_map(|gate| gate.choices.first());
                self.asked.extend(consent.map(|choice| choice.effect.clone()));
                format!("not green, and the agent has a question for you: {verdict}")
            }
            _ if self.blocks >= state.plan.max_passes => {
                format!("still not green after the agent was sent back {}: {verdict}", count(self.blocks, "time"))
            }
            _ => {
                self.blocks += 1;
                self.settled = None;
                let reason = reason(state, self.blocks, inherited.is_some());
                self.inherited.extend(inherited.into_iter().flatten());
                return Reply::Block(reason);
            }
        };
        Reply::Stop(Some(format!("git loop: {message}")))
    }

    pub fn let_stop(&mut self, tree: ObjectId) {
        (self.blocks, self.settled) = (0, Some(tree));
    }
}

/// The failing checks' signatures, where each fails just as it did on the base.
fn only_inherited(state: &RunState) -> Option<Vec<String>> {
    let (baseline, results) = (state.baseline(), state.current()?.results(Purpose::Snapshot));
    let failing = results.iter().filter(|result| !result.outcome.is_green());
    let signatures = failing.map(|now| {
        let before = baseline.iter().find(|before| before.name == now.name)?;
        (before.outcome.signature == now.outcome.signature).then(|| now.outcome.signature.clone())
    });
    signatures.collect::<Option<_>>().filter(|_| state.exit() == Some(Exit::Red))
}

fn reason(state: &RunState, blocks: u32, is_inherited: bool) -> String {
    let way_out = match is_inherited {
        true => "All of that failed in the same way before this session. If mending it is no part of what the user \
                 asked for, leave it, say so, and end your turn."
            .to_owned(),
        false => format!(
            "Do not delete, skip or weaken a test to get a green. If the user asked for just what is reported here, or \
             the task cannot be done honestly, do not work around it: end your turn with a line that starts with \
             \"{QUESTION}\"."
        ),
    };
    format!(
        "git loop judged the changes since {}, on a clean copy, and they are not green (try {blocks} of {}).\n\n{}\n\n\
         {way_out} Your changes are judged again when you end your turn.",
        state.start.base.short(),
        state.plan.max_passes,
        account::whats_wrong(state)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn own_commits_are_measured_and_other_peoples_are_not() {
        let session = Session { first_head: ObjectId::new("a"), ..Session::default() };
        for (moves, base) in [
            ("", "a"),
            ("b commit: Fast-forward the checkout|c commit (amend): reset (start)", "a"),
            ("b commit: x|b checkout: moving from main to topic|c cherry-pick: y", "a"),
            ("u checkout: moving from main to other|c commit: x", "u"),
            ("b commit: x|u checkout: moving from main to other|b checkout: moving from other to main", "a"),
            ("b commit: x|a checkout: moving from topic to main|b merge topic: Fast-forward", "a"),
            ("u pull: Fast-forward", "u"),
            ("u merge origin/main: Merge made by the 'ort' strategy.", "u"),
            (
                "b commit: x|u pull --rebase (start): checkout u|c pull --rebase (pick): x|c pull --rebase (finish): y",
                "u",
            ),
            ("b commit: x|a reset: moving to HEAD~1", "a"),
        ] {
            let parsed = moves.split('|').filter_map(|entry| entry.split_once(' '));
            let parsed: Vec<_> = parsed.map(|(head, message)| (ObjectId::new(head), message)).collect();
            assert_eq!(session.base(parsed.iter().map(|(head, message)| (head, *message))).as_str(), base, "{moves}");
        }
    }
}
