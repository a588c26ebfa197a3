//! What the agent tried and said in earlier passes, since it may begin each with no memory of them.

use crate::model::id::ObjectId;
use crate::model::state::{Judgement, RunState};
use crate::model::text::{self, fenced};
use crate::rules::failure;

/// The passes before these get no more than a line.
const PASSES_QUOTED: usize = 6;
const LINES_QUOTED: usize = 15;
const LONGEST_LINE: usize = 400;

pub fn earlier_passes(state: &RunState) -> String {
    let passes: Vec<_> = state.earlier_passes().chain(state.current()).collect();
    let paragraphs = passes.iter().enumerate().map(|(index, judgement)| {
        let snapshot = &judgement.snapshot;
        let mut paragraph = match changes(state, snapshot.pass) {
            None => format!("Pass {} changed nothing.", snapshot.pass),
            Some((changes, commit)) => {
                format!("Pass {} changed {changes} (`git show {}`).", snapshot.pass, commit.short())
            }
        };
        paragraph.extend(snapshot.question.as_ref().map(|_| " It asked a question."));
        paragraph.extend(verdict(state, judgement).map(|said| format!(" Then: {said}")));
        let words = words(state, snapshot.pass).filter(|_| passes.len() - index <= PASSES_QUOTED);
        paragraph.extend(words.map(|words| format!("\n\nYou said:\n\n{}", fenced(&words, "text"))));
        paragraph
    });
    match paragraphs.collect::<Vec<_>>().join("\n\n") {
        none if none.is_empty() => none,
        paragraphs => format!("Their edits are still in the files.\n\n{paragraphs}"),
    }
}

/// What the agent's own turn changed, before any answer or formatter did.
fn changes(state: &RunState, pass: u32) -> Option<(String, &ObjectId)> {
    let snapshot = state.judgements.iter().map(|it| &it.snapshot).find(|it| it.pass == pass && !it.unchanged)?;
    let changes = snapshot.since_last.as_ref().unwrap_or(&snapshot.changes);
    (!changes.is_empty()).then(|| (text::listed(changes, 8), &snapshot.commit))
}

fn verdict(state: &RunState, judgement: &Judgement) -> Option<String> {
    let results = judgement.verdicts();
    let failing = failure::failing_tests(&state.plan, &results);
    let names = if failing.is_empty() { String::new() } else { format!("; failing: {}", text::listed(failing, 3)) };
    (!results.is_empty()).then(|| failure::summary(&state.plan, &results) + &text::one_line(&names))
}

fn words(state: &RunState, pass: u32) -> Option<String> {
    let said = state.turns_of(pass).map(|turn| turn.last_output.trim()).filter(|it| !it.is_empty()).last()?;
    let lines = text::last_lines(said, LINES_QUOTED);
    Some(lines.lines().map(|line| text::clip(line, LONGEST_LINE)).collect::<Vec<_>>().join("\n"))
}
