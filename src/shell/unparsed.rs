//! A guess at the commands in text that is no valid shell, so that no script named there is missed.

use super::parser::Command;
use super::word::Word;

/// Each stretch between operators may be a command, and each word in it a path.
pub fn commands(text: &str) -> Vec<Command> {
    let text = text.replace("\\\n", " ");
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.flat_map(|line| line.split([';', '&', '|', '(', ')', '`'])).map(command).collect()
}

fn command(stretch: &str) -> Command {
    let words = stretch.split(|it: char| it.is_whitespace() || "\"',[]<>=".contains(it)).filter(|it| !it.is_empty());
    let words = words.map(|word| match word.split_once('/') {
        // Of a path such as `$ROOT/a.sh`, only the end is known.
        Some((start, end)) if start.is_empty() || start.contains(['$', '{']) => format!("*/{end}"),
        _ => word.to_owned(),
    });
    Command { words: words.map(|word| Word::verbatim(&word, 0..0)).collect(), ..Command::default() }
}
