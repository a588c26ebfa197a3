//! Ticked boxes, and the like in JSON: the marks with which a spec or a list says what is done.

use bstr::ByteSlice;
use serde_json::Value;

/// The keys with which a JSON list of tasks says that one is done.
const DONE_KEYS: [&str; 2] = ["passes", "status"];

/// Whether two versions of a spec or a list of tasks differ in nothing but what is marked as done.
pub fn differ_only_in_ticks(old: &[u8], new: &[u8]) -> bool {
    if old.trim_start().starts_with(b"{") {
        let has_tasks = DONE_KEYS.iter().any(|key| old.contains_str(format!("\"{key}\"")));
        let read = |json| serde_json::from_slice(json).ok().map(without_done_keys);
        return has_tasks && read(old).is_some_and(|old| Some(old) == read(new));
    }
    old.len() == new.len() && old.lines().map(around_the_tick).eq(new.lines().map(around_the_tick))
}

fn without_done_keys(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_done_keys).collect(),
        Value::Object(fields) => {
            let others = fields.into_iter().filter(|(key, _)| !DONE_KEYS.contains(&key.as_str()));
            others.map(|(key, value)| (key, without_done_keys(value))).collect()
        }
        value => value,
    }
}

/// `- [x] text` as `- [` and `] text`. A line with no box is all in the first part.
fn around_the_tick(line: &[u8]) -> (&[u8], &[u8]) {
    let bullet = line.iter().take_while(|it| it.is_ascii_digit() || b" \t-*+>#.)".contains(it)).count();
    match &line[bullet..] {
        [b'[', b' ' | b'x' | b'X' | b'-' | b'~', b']', ..] if bullet > 0 => (&line[..=bullet], &line[bullet + 2..]),
        _ => (line, &[]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_box_or_a_done_key_is_a_tick() {
        for (old, new, is_a_tick) in [
            ("# A\r\n- [ ] one\r\n  1. [ ] two\r\n", "# A\r\n- [x] one\r\n  1. [X] two\r\n", true),
            ("- [ ] one\n", "- [x] two\n", false),
            ("- [ ] one\n", "- [x] one\nbudget: 900\n", false),
            ("use a[ ] here\n", "use a[x] here\n", false),
            (r#"{"s": [{"id": 1, "passes": false}]}"#, "{\"s\":\n[{\"id\": 1, \"passes\": true}]}", true),
            (r#"{"s": [{"id": 1, "passes": false}]}"#, r#"{"s": [{"id": 2, "passes": true}]}"#, false),
            (r#"{"status": oops"#, r#"{"status": also"#, false),
        ] {
            assert_eq!(differ_only_in_ticks(old.as_bytes(), new.as_bytes()), is_a_tick, "{new}");
        }
    }
}
