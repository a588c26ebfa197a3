//! The message of the commit that `land` makes.

use crate::model::state::RunState;
use crate::model::text::one_line;

/// In bytes, so that it holds however a message linter counts.
pub const WIDTH: usize = 72;

/// Only the first line of `text` may stay wider than [`WIDTH`].
pub fn message(state: &RunState, text: &str) -> String {
    let mut lines: Vec<String> = text.lines().take(1).map(String::from).collect();
    lines.extend(text.lines().skip(1).map(|line| wrap(line, "")));
    lines.push(String::new());

    let verdict = state.end.as_ref().map(|end| format!("{}{}", end.exit.name(), end.line)).unwrap_or_default();
    let mut trailers = vec![format!("Loop-Run: {}", state.start.run), format!("Loop-Verdict: {verdict}")];
    trailers.extend(state.plan.spec.as_ref().map(|spec| format!("Loop-Spec: {spec}")));
    trailers.push(state.snapshot_trailer());
    // Git reads an indented line as the rest of the trailer above it.
    lines.extend(trailers.iter().map(|trailer| wrap(&one_line(trailer), " ")));
    lines.join("\n") + "\n"
}

/// Breaks at spaces, and within a word only where no line can hold it.
fn wrap(line: &str, indent: &str) -> String {
    let (mut wrapped, mut rest, mut room) = (String::new(), line.trim_end(), WIDTH);
    while rest.len() > room {
        let last_space = rest.as_bytes()[..=room].iter().rposition(|&byte| byte == b' ');
        let end = last_space.filter(|&at| !rest[..at].trim().is_empty()).unwrap_or(rest.floor_char_boundary(room));
        wrapped += &format!("{}\n{indent}", rest[..end].trim_end());
        (rest, room) = (rest[end..].trim_start(), WIDTH - indent.len());
    }
    wrapped + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_keeps_every_character_and_passes_no_limit() {
        for text in ["word ".repeat(40), "é".repeat(200), format!("Key: {} end", "x".repeat(71)), "x".repeat(72)] {
            let wrapped = wrap(&text, " ");
            assert!(wrapped.lines().all(|line| line.len() <= WIDTH && !line.trim().is_empty()), "{wrapped}");
            assert!(wrapped.lines().skip(1).all(|line| line.starts_with(' ')), "{wrapped}");
            assert_eq!(wrapped.replace([' ', '\n'], ""), text.replace(' ', ""));
        }
    }
}
