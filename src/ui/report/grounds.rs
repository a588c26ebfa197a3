//! The part of a report that says how far the green can be believed: each doubt, and what the agent said last.

use serde::Serialize;

use super::content::{Mark, Tone, cell};
use crate::model::change::Change;
use crate::model::doubt::Doubt;
use crate::model::event::Purpose;
use crate::model::exit::Exit;
use crate::model::state::RunState;
use crate::model::text;
use crate::rules::proof::{doubts, noticing};
use crate::rules::{criteria, failure};

const MOST_DOUBTS: usize = 40;
const LAST_WORDS_LINES: usize = 30;

#[derive(Serialize)]
pub struct Grounds {
    /// Sentences on what was tried, and on what no test shows.
    pub points: Vec<String>,
    pub doubts: Vec<DoubtRow>,
    /// For each file of the whole diff, the added lines that no test ran.
    pub not_run: Vec<Vec<usize>>,
    /// They are no evidence, but often say what was left out.
    pub last_words: String,
}

#[derive(Serialize)]
pub struct DoubtRow {
    pub pass: u32,
    pub sentence: String,
    pub standing: Mark,
}

impl Grounds {
    pub fn of(state: &RunState) -> Self {
        let examination = state.current().and_then(|judgement| judgement.examination.as_ref());
        let not_run = |change: &Change| {
            let mut files = examination.into_iter().flat_map(|it| &it.statements.not_run);
            files.find(|file| file.path == change.path).map(|file| file.lines.clone()).unwrap_or_default()
        };
        let last_turn = state.turns.last().filter(|_| state.exit() != Some(Exit::AgentFailed));
        let last_words = last_turn.map(|(_, turn)| text::last_lines(&turn.last_output, LAST_WORDS_LINES));
        Self {
            points: points(state).iter().map(|point| cell(point)).collect(),
            doubts: doubt_rows(state),
            not_run: state.changes().iter().map(not_run).collect(),
            last_words: last_words.filter(|words| !words.trim().is_empty()).unwrap_or_default(),
        }
    }
}

fn points(state: &RunState) -> Vec<String> {
    let trials = state.current().into_iter().flat_map(|judgement| &judgement.trials);
    let further =
        trials.filter(|trial| !matches!(trial.request.purpose, Purpose::Snapshot | Purpose::Spoiled)).map(|trial| {
            let said = failure::summary(&state.plan, &trial.results.iter().collect::<Vec<_>>());
            format!("Also tried {}: {said}", trial.request.purpose.describe())
        });
    let mut points: Vec<_> = further.collect();
    points.extend(noticing::spoiling_account(state).into_iter().chain(noticing::lines_account(state)));
    points.extend(criteria::untested_count(state).map(|count| {
        let texts = criteria::untested(state).into_iter().map(|criterion| format!("\"{}\"", criterion.text));
        format!("{count}: {}", text::listed(texts, 5))
    }));
    let review = state.plan.review.as_ref().zip(doubts::review::opinion(state));
    points.extend(review.map(|(agent, opinion)| format!("The reviewer, {}, {}", agent.label(), opinion.summary())));
    points
}

/// Each doubt once, at the pass that first had it.
fn doubt_rows(state: &RunState) -> Vec<DoubtRow> {
    let now = doubts::found(state);
    let sent = state.judgements.iter().flat_map(|it| it.doubts.iter().map(|doubt| (it.snapshot.pass, doubt)));
    let mut all: Vec<(u32, &Doubt)> = Vec::new();
    for (pass, doubt) in sent.chain(now.iter().map(|doubt| (state.passes(), doubt))) {
        if !all.iter().any(|(earlier, seen)| *earlier < pass && doubt.repeats(seen) || doubt == *seen) {
            all.push((pass, doubt));
        }
    }
    let row = |(pass, doubt): (u32, &Doubt)| {
        let (word, tone) = match now.iter().find(|now| now.repeats(doubt)) {
            Some(now) if state.is_excused(&now.key()) => ("accepted", Tone::Wary),
            Some(_) => ("open", Tone::Bad),
            // Only a green has been through every rule.
            None if state.exit() == Some(Exit::Green) => ("cleared", Tone::Good),
            None => ("not seen since", Tone::Quiet),
        };
        DoubtRow { pass, sentence: cell(&doubt.sentence()), standing: Mark { word, tone } }
    };
    all.into_iter().take(MOST_DOUBTS).map(row).collect()
}
