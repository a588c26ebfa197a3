//! The message of the commit that `land` makes.

use crate::model::state::RunState;
use crate::model::text::one_line;

/// In bytes, so that it holds however a message linter counts.
const WIDTH: usize = 72;
/// All of a SHA-1. The whole of a SHA-256 would not fit the line.
const SNAPSHOT_DIGITS: usize = 40;

/// Tells this run's commit from that of another run with the same name, also after an amend or a rebase.
pub fn snapshot_trailer(state: &RunState) -> String {
    format!("Loop-Snapshot: {:.SNAPSHOT_DIGITS$}", state.head().as_str())
}

/// Only a title that the user wrote, in `given` or in the spec, may be wider than [`WIDTH`].
pub fn message(state: &RunState, given: Option<&str>) -> String {
    let text = match (given, &state.targets[..]) {
        (Some(given), _) => given.trim().to_owned(),
        (None, [(_, target)]) => with_short_title(&format!("Fix {}", target.test)),
        (None, [_, ..]) => format!("Fix {} failing tests", state.targets.len()),
        (None, []) if state.plan.title.is_empty() => with_short_title(&state.start.run),
        (None, []) => one_line(&state.plan.title),
    };
    let mut lines: Vec<String> = text.lines().take(1).map(String::from).collect();
    lines.extend(text.lines().skip(1).map(|line| wrap(line, "")));
    lines.push(String::new());

    let verdict = state.end.as_ref().map(|end| format!("{}{}", end.exit.name(), end.line)).unwrap_or_default();
    let mut trailers = vec![format!("Loop-Run: {}", state.start.run), format!("Loop-Verdict: {verdict}")];
    trailers.extend(state.plan.spec.as_ref().map(|spec| format!("Loop-Spec: {spec}")));
    trailers.push(snapshot_trailer(state));
    // Git reads an indented line as the rest of the trailer above it.
    lines.extend(trailers.iter().map(|trailer| wrap(&one_line(trailer), " ")));
    lines.join("\n") + "\n"
}

/// Text that is too long for a title is cut there, and follows whole as the body.
fn with_short_title(text: &str) -> String {
    let text = one_line(text);
    if text.len() <= WIDTH {
        return text;
    }
    format!("{}…\n\n{text}", &text[..text.floor_char_boundary(WIDTH - '…'.len_utf8())])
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

    #[test]
    fn a_long_title_of_ours_moves_to_the_body() {
        let text = format!("Fix tests/{}.py::test_it", "é".repeat(40));
        let message = with_short_title(&text);
        let (title, body) = message.split_once("\n\n").unwrap();
        assert!(title.len() <= WIDTH && title.ends_with("é…"));
        assert_eq!(body, text);
    }
}
