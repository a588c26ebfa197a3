//! A flag that is to change what the program does, and changes only what it says.

use super::code::{Diff, Place, squeezed};
use super::functions::Changed;
use super::unfinished::LOGGING;
use super::wording::name_parts;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::names::Names;

const EFFECTS: Names = Names("delet* remov* leav* keep* skip* send* writ* overwrit* touch*");
const ABOUT_MESSAGES: Names =
    Names("verbose quiet silent debug json format colo* message* output version help summary progress log count");

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let flag = diff.spec.flags().find(|it| !name_parts(it).iter().any(|word| ABOUT_MESSAGES.has(word)));
    let Some(flag) = flag.filter(|flag| diff.spec.says_of(flag, EFFECTS)) else { return Vec::new() };
    let new_lines = |Changed { now, was }: &Changed<'_>| {
        let before = was.map_or(String::new(), |it| squeezed(it.whole().text()));
        let is_new = |line: &Place| !line.bare().trim().is_empty() && !before.contains(&squeezed(line.text()));
        let lines = now.whole().each_line().into_iter().filter(is_new);
        lines
            .map(|line| (line.text().contains(flag) && !line.has(Names("if case")), is_a_message(&line)))
            .collect::<Vec<_>>()
    };
    let lines = Vec::from_iter(diff.changed.iter().flat_map(new_lines));
    let declarations = lines.iter().filter(|(is_declared, _)| *is_declared).count();
    let only_says =
        lines.len() > 1 && declarations == 1 && lines.iter().all(|(is_declared, says)| *is_declared || *says);
    let first = diff.changed.first().filter(|_| only_says);
    Vec::from_iter(first.map(|it| it.now.whole().doubt(DoubtKind::Unused, format!("uses `{flag}` only in a message"))))
}

/// It prints, or returns a text.
fn is_a_message(line: &Place) -> bool {
    let first = name_parts(line.bare().split('(').next().unwrap_or_default());
    let returns_text = line
        .text()
        .trim_start()
        .strip_prefix("return ")
        .is_some_and(|it| it.trim_start_matches('f').starts_with(['"', '\'', '`']));
    returns_text || first.len() <= 2 && first.iter().any(|word| LOGGING.has(word))
}
