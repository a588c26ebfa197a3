//! The label that a task runner puts before each line of a task's output.
//!
//! Only the shape is known here. A label counts once a runner is found behind it, so ordinary text may match.

use crate::model::names::Names;

const LONGEST: usize = 160;
/// A logger's levels, and the streams in which a runner quotes what a test printed.
const NO_TASKS: Names = Names("info warn warning error debug trace fatal note help hint stdout stderr");

/// The label and the rest of `web:test: rest`, `packages/web test: rest`, `web-1  | rest` or `[web] rest`.
pub fn split(text: &str) -> Option<(&str, &str)> {
    let (label, rest) = match *text.as_bytes().first()? {
        b'[' => in_brackets(text)?,
        first if first.is_ascii_alphabetic() || b"@./_".contains(&first) || !first.is_ascii() => before_a_mark(text)?,
        _ => return None,
    };
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix(' ')? };
    (!NO_TASKS.iter().any(|word| word.eq_ignore_ascii_case(label))).then_some((label, rest))
}

fn in_brackets(text: &str) -> Option<(&str, &str)> {
    let end = text.bytes().take(LONGEST).position(|byte| byte == b']')?;
    let (label, rest) = (text[1..end].trim_end(), &text[end + 1..]);
    // A longer number is a time, a percentage or a process, and differs from run to run.
    let is_index = (1..=2).contains(&label.len()) && label.bytes().all(|byte| byte.is_ascii_digit());
    let is_name = label.starts_with(|first: char| first.is_alphabetic() || "@./_".contains(first));
    (is_index || is_name).then(|| (label, rest.strip_prefix(':').unwrap_or(rest)))
}

fn before_a_mark(text: &str) -> Option<(&str, &str)> {
    let bytes = text.as_bytes();
    let mut marks = memchr::memchr2_iter(b':', b'|', &bytes[..bytes.len().min(LONGEST)]);
    let end = marks.find(|at| bytes.get(at + 1).is_none_or(|&next| next == b' '))?;
    let label = text[..end].trim_end();
    // As in `cart.c:12:5`.
    let is_place = label.rsplit_once(':').is_some_and(|(_, last)| last.bytes().all(|byte| byte.is_ascii_digit()));
    (label.split(' ').count() <= 2 && !label.contains(['(', '"', '\'', '\t']) && !is_place)
        .then(|| (label, &text[end + 1..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_told_by_its_shape() {
        for (line, parts) in [
            ("@inn/web:test:unit:   ✔ sums", Some(("@inn/web:test:unit", "  ✔ sums"))),
            ("packages/web test: # pass 2", Some(("packages/web test", "# pass 2"))),
            ("web:test:", Some(("web:test", ""))),
            ("tests-1   | ok: 1", Some(("tests-1", "ok: 1"))),
            ("[web]: 1..2", Some(("web", "1..2"))),
            ("[0] 1..2", Some(("0", "1..2"))),
            ("[INFO] Tests run: 3", None),
            ("[12:00:01] 1..2", None),
            ("[ 50%] Built", None),
            ("cart.c:12:5: error: expected", None),
            ("  web: indented", None),
            ("these are three words: no", None),
            ("http://localhost", None),
        ] {
            assert_eq!(split(line), parts, "{line}");
        }
    }
}
