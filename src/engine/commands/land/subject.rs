//! The subject of the commit that `land` makes, in each form that a project may want.

use super::message::WIDTH;
use crate::lang::{self, test_side};
use crate::model::change::Change;
use crate::model::state::RunState;
use crate::model::text::{one_line, without_closing_punctuation};
use crate::rules::fix;

/// The types of Conventional Commits, as commitlint's stock config has them.
const TYPES: [&str; 11] =
    ["build", "chore", "ci", "docs", "feat", "fix", "perf", "refactor", "revert", "style", "test"];
/// What a title says of its document, and not of the change, as in "Feature Specification: Gift cards".
const LABELS: [&str; 9] =
    ["spec", "specification", "feature", "implementation", "plan", "prd", "task", "story", "user"];

/// Each is a subject, and perhaps a body. The first follows the `recent` subjects of the branch. The others are for a
/// hook that refuses it.
pub fn candidates(state: &RunState, recent: &[String]) -> Vec<String> {
    let (title, body) = match state.targets.is_empty() {
        true => (without_label(&one_line(&state.plan.title)), String::new()),
        false => of_a_fix(state),
    };
    let title = if title.is_empty() { state.start.run.clone() } else { title };
    // A phase's title, such as "Setup", says little without its list's.
    let is_a_phase = state.plan.tasks.len() > 1 || (!state.plan.tasks.is_empty() && !title.contains(' '));
    let list =
        state.start.member.as_ref().filter(|_| is_a_phase).map(|it| format!("{}: {title}", one_line(&it.list.title)));
    let title = list.filter(|with_list| with_list.len() <= WIDTH - "refactor: ".len()).unwrap_or(title);
    let plain = shortened(without_closing_punctuation(&title), &body);
    let conventional = shortened(&conventional(&title, || kind(state, &title)), &body);
    // A task is often a whole sentence, but a spec's title is as its author wanted it.
    let is_a_title = state.targets.is_empty() && state.plan.tasks.is_empty();
    let mut all = Vec::from_iter(is_a_title.then_some(title));
    all.push(plain);
    let conventional_ones = recent.iter().filter(|subject| is_conventional(subject)).count();
    all.insert(if conventional_ones * 2 > recent.len() { 0 } else { all.len() }, conventional);
    all.dedup();
    all
}

fn without_label(title: &str) -> String {
    let is_label = |word: &str| LABELS.contains(&word.to_lowercase().as_str());
    let is_number = |word: &str| !word.contains(char::is_alphabetic);
    match title.split_once(": ") {
        Some((label, rest))
            if label.starts_with(char::is_uppercase) && label.split(' ').all(|it| is_label(it) || is_number(it)) =>
        {
            rest
        }
        _ => title.strip_suffix(" Implementation Plan").unwrap_or(title),
    }
    .to_owned()
}

fn of_a_fix(state: &RunState) -> (String, String) {
    let whole: Vec<_> = state.targets.iter().map(|(_, target)| fix::name(&state.plan, target)).collect();
    let short = |index: usize| {
        let target = &state.targets[index].1;
        let test = state.targeted_tests.iter().find(|id| id.as_str() == target.test);
        test.filter(|_| !state.plan.hides(&target.check)).map_or(whole[index].clone(), |test| one_line(test.name()))
    };
    let (what, verb) = if whole.len() == 1 { (short(0), "passes") } else { (format!("{} tests", whole.len()), "pass") };
    let source: Vec<_> = state.changes().iter().filter(|change| is_source(change)).collect();
    let title = match source[..] {
        [only] => format!("Fix {} so that {what} {verb}", String::from_utf8_lossy(only.path.name())),
        _ => format!("Fix the code so that {what} {verb}"),
    };
    let title = if source.is_empty() || title.len() > WIDTH - 2 { format!("Fix {what}") } else { title };
    (title, format!("Failed before, and {verb} now:\n{}", whole.join("\n")))
}

fn is_source(change: &Change) -> bool {
    lang::is_source(&change.path) && !test_side::is_test_side(&change.path)
}

fn is_conventional(subject: &str) -> bool {
    let kind = subject.split_once(": ").and_then(|(head, _)| head.split(['(', '!']).next());
    kind.is_some_and(|kind| TYPES.contains(&kind))
}

fn kind(state: &RunState, title: &str) -> &'static str {
    let first_word = title.split([' ', ':']).next().unwrap_or_default().to_lowercase();
    let all = |is_so: fn(&Change) -> bool| state.changes().iter().all(is_so);
    match TYPES.iter().find(|kind| **kind == first_word && matches!(**kind, "fix" | "refactor" | "revert")) {
        _ if state.changes().is_empty() => "chore",
        _ if all(|change| test_side::is_prose(&change.path)) => "docs",
        _ if all(|change| test_side::is_test_side(&change.path)) => "test",
        Some(kind) => kind,
        None if state.plan.refactor => "refactor",
        None if state.baseline().iter().any(|result| !result.outcome.is_green()) && state.excuses.is_empty() => "fix",
        None if state.changes().iter().any(is_source) => "feat",
        None => "chore",
    }
}

/// `Add gift cards.` as `feat: add gift cards`, and `Fix the total` as `fix: the total`.
fn conventional(title: &str, kind: impl FnOnce() -> &'static str) -> String {
    let title = without_closing_punctuation(title);
    if is_conventional(title) {
        return title.to_owned();
    }
    let (kind, (first, rest)) = (kind(), title.split_once(' ').unwrap_or((title, "")));
    let repeats_the_kind = first.trim_end_matches(':').eq_ignore_ascii_case(kind) && !rest.is_empty();
    let title = if repeats_the_kind { rest } else { title };
    // Linters refuse a capital there, even an acronym's.
    let (first, rest) = title.split_at(title.find(' ').unwrap_or(title.len()));
    let first = if first.starts_with(char::is_uppercase) { first.to_lowercase() } else { first.to_owned() };
    format!("{kind}: {first}{rest}")
}

/// A subject that is too long ends with its first clause, or else at a word, and then follows whole as the body.
fn shortened(subject: &str, body: &str) -> String {
    let room = &subject[..subject.floor_char_boundary(WIDTH - '…'.len_utf8())];
    let clause = [" and ", ", ", "; ", ". ", " (", " — ", " - "].iter().filter_map(|it| room.rfind(it)).max();
    let short = match (clause.filter(|&end| end > WIDTH / 3), room.rfind(' ').filter(|&end| end > WIDTH / 2)) {
        _ if subject.len() <= WIDTH => subject.to_owned(),
        (Some(end), _) => room[..end].trim_end_matches([',', '.', ';', ':']).to_owned(),
        (None, word) => format!("{}…", &room[..word.unwrap_or(room.len())]),
    };
    let whole = (short != subject && body.is_empty()).then_some(subject);
    [short.as_str()].into_iter().chain(whole).chain([body]).filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_title_becomes_a_conventional_subject() {
        for (title, kind, subject) in [
            ("Add gift cards.", "feat", "feat: add gift cards"),
            ("Fix the total", "fix", "fix: the total"),
            ("API keys expire", "feat", "feat: api keys expire"),
            ("fix(cart)!: round up", "feat", "fix(cart)!: round up"),
            ("Fix", "fix", "fix: fix"),
        ] {
            assert_eq!(conventional(title, || kind), subject);
        }
    }

    #[test]
    fn a_document_s_label_is_no_part_of_the_subject() {
        for (title, subject) in [
            ("Feature Specification: Gift cards", "Gift cards"),
            ("Task 3: Print the saving", "Print the saving"),
            ("Shipping Implementation Plan", "Shipping"),
            ("Cart: round up", "Cart: round up"),
        ] {
            assert_eq!(without_label(title), subject);
        }
    }

    #[test]
    fn a_long_subject_moves_to_the_body() {
        let task = "Cap refunds at what was paid in shop/refunds.py and verify with a case in tests/test_refunds.py";
        assert_eq!(shortened(task, ""), format!("Cap refunds at what was paid in shop/refunds.py\n\n{task}"));
        let text = format!("Fix tests/{}.py::test_it", "é".repeat(40));
        let message = shortened(&text, "");
        let (title, body) = message.split_once("\n\n").unwrap();
        assert!(title.len() <= WIDTH && title.ends_with("é…"));
        assert_eq!(body, text);
    }
}
