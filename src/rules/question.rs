//! The `ask` gate: the agent's own question, read from the file that it wrote.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::model::gate::{Choice, Effect, Gate};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::text;

pub const FILE: &str = "LOOP-QUESTION.md";

const MOST_ANSWERS: usize = 9;

#[derive(Default)]
struct Parts {
    prose: String,
    quoted: String,
    items: Vec<String>,
}

fn parts(markdown: &str) -> Parts {
    let mut parts = Parts::default();
    let (mut quotes, mut items) = (0, 0);
    for event in Parser::new(markdown.trim_start_matches('\u{feff}')) {
        let piece = match event {
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_)) => {
                quotes += 1;
                continue;
            }
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock) => {
                quotes -= 1;
                continue;
            }
            Event::Start(Tag::Item) if quotes == 0 => {
                items += 1;
                parts.items.extend((items == 1).then(String::new));
                " ".into()
            }
            Event::End(TagEnd::Item) if quotes == 0 => {
                items -= 1;
                continue;
            }
            Event::Text(piece) | Event::Html(piece) | Event::InlineHtml(piece) => piece.into_string(),
            Event::Code(code) => format!("`{code}`"),
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => {
                "\n".into()
            }
            _ => continue,
        };
        match parts.items.last_mut() {
            _ if quotes > 0 => parts.quoted += &piece,
            Some(item) if items > 0 => *item += &piece,
            _ => parts.prose += &piece,
        }
    }
    parts
}

/// The words of `text` that could be paths from the root.
pub fn paths_in(text: &str) -> impl Iterator<Item = RepoPath> {
    let words = text.split(|it: char| it.is_whitespace() || "`'\"“”‘’*(),;:?!<>".contains(it));
    let words = words.map(|word| word.trim_end_matches('.').trim_start_matches("./"));
    words.filter(|word| !word.is_empty()).map(RepoPath::from).filter(RepoPath::is_safe_to_write)
}

/// An answer that asks for a file which is out of bounds also allows it, and says so.
fn choice(letter: char, answer: String, out_of_bounds: &[RepoPath]) -> Choice {
    const REFUSING: Names = Names("no not don't never without keep leave avoid instead rather untouched unchanged");
    let is_a_refusal = answer.to_lowercase().split([' ', ',', '.', ':', ';']).any(|word| REFUSING.has(word));
    let named = |path: &&RepoPath| !is_a_refusal && paths_in(&answer).any(|it| it == **path);
    match out_of_bounds.iter().filter(named).cloned().collect::<Vec<_>>() {
        none if none.is_empty() => Choice::new(letter, answer, Effect::NextPass),
        paths => {
            let meaning = format!("{answer} (this allows {})", text::listed(&paths, usize::MAX));
            Choice::new(letter, meaning, Effect::AllowAndRetry(paths))
        }
    }
}

/// `out_of_bounds` are the files that the question names, and that may not change.
pub fn gate(markdown: &str, out_of_bounds: &[RepoPath], last_words: String) -> Gate {
    let Parts { prose, quoted, items } = parts(markdown);
    let question = match text::clip(&text::one_line(&prose), 1500) {
        empty if empty.is_empty() => "The agent asks how to go on, but does not say why.".to_owned(),
        question => question,
    };
    let answers = items.iter().map(|item| text::clip(&text::one_line(item), 400)).filter(|item| !item.is_empty());
    let lettered = ('A'..).zip(answers.take(MOST_ANSWERS));
    let mut choices: Vec<_> =
        lettered.map(|(letter, answer)| choice(letter, without_label(letter, &answer).into(), out_of_bounds)).collect();
    if choices.is_empty() {
        choices.push(Choice::retry());
    }
    let is_offered = choices.iter().any(|choice| matches!(choice.effect, Effect::AllowAndRetry(_)));
    if !is_offered && !out_of_bounds.is_empty() {
        let meaning = format!("add {} to the bounds, and go on", text::listed(out_of_bounds, usize::MAX));
        choices.push(Choice::new("allow", meaning, Effect::AllowAndRetry(out_of_bounds.to_vec())));
    }
    choices.push(Choice::stop());
    Gate {
        name: "ask".into(),
        summary: text::clip(&question, 200),
        question,
        evidence: if quoted.trim().is_empty() { last_words } else { text::first_lines(quoted.trim_end(), 30) },
        choices,
    }
}

/// `widen`, of `A: widen`, `(a) widen` or `Option A - widen`, since the letter is shown anyway.
fn without_label(letter: char, answer: &str) -> &str {
    let start = answer.strip_prefix("Option ").unwrap_or(answer).trim_start_matches('(');
    let after = start.strip_prefix([letter, letter.to_ascii_lowercase()]).map(str::trim_start);
    after.and_then(|rest| rest.strip_prefix([':', '.', ')', '-', '–', '—'])?.strip_prefix(' ')).unwrap_or(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_quotes_and_items_are_told_apart() {
        let asked = gate(
            "# Where?\nIn `a.py`,\nor not?\n\n> - seen\n\n```\ncode\n```\n1. Here\n   - nested\n2. There\n",
            &[],
            String::new(),
        );
        assert_eq!(asked.question, "Where? In `a.py`, or not?");
        assert_eq!(asked.evidence, "seen\ncode");
        let choices: Vec<_> = asked.choices.iter().map(|it| (it.name.as_str(), it.meaning.as_str())).take(2).collect();
        assert_eq!(choices, [("A", "Here nested"), ("B", "There")]);
    }

    #[test]
    fn a_file_that_is_asked_for_can_be_allowed() {
        let effects = |question: &str| {
            let choices = gate(question, &["db/rows.py".into()], String::new()).choices.into_iter();
            choices.filter(|it| matches!(it.effect, Effect::AllowAndRetry(_))).map(|it| it.name).collect::<Vec<_>>()
        };
        assert_eq!(effects("Where?\n- Leave `db/rows.py` alone\n- Edit `./db/rows.py`.\n- In db/rows.pyi"), ["B"]);
        assert_eq!(effects("May I edit db/rows.py?\n- Yes\n- No"), ["allow"]);
    }

    #[test]
    fn an_answers_own_letter_is_not_repeated() {
        let asked =
            gate("How?\n- A: widen\n- **(b)** split\n- Option C — drop\n- D.E. stays\n- A cache\n", &[], String::new());
        let answers: Vec<_> = asked.choices.iter().map(|it| it.meaning.as_str()).take(5).collect();
        assert_eq!(answers, ["widen", "split", "drop", "D.E. stays", "A cache"]);
    }

    #[test]
    fn a_bare_question_quotes_the_agent_and_offers_a_retry() {
        let asked = gate("May I?", &[], "I tried".into());
        assert_eq!(asked.evidence, "I tried");
        assert_eq!(asked.choices, [Choice::retry(), Choice::stop()]);
    }
}
