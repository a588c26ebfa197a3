//! Keeping other people's text as text: on a terminal, in Markdown and in a shell command.

use std::fmt::Display;

/// A character that could move the cursor or reorder what is shown.
pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// Drops escape sequences and every control character but newline and tab.
pub fn printable(text: &str) -> String {
    // Line by line, so that an unterminated escape sequence cannot hide the following lines.
    let lines = text.split('\n').map(|line| {
        let plain = anstream::adapter::strip_str(line).to_string();
        plain.chars().filter(|&character| character == '\t' || !is_unsafe(character)).collect::<String>()
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// Printable, with all white space folded to single spaces.
pub fn one_line(text: &str) -> String {
    printable(text).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `most` characters, with an ellipsis where it was cut.
pub fn clip(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        return text.to_owned();
    }
    text.chars().take(most.saturating_sub(1)).chain(['…']).collect()
}

/// Without the punctuation that ends it as a sentence. That of a last word such as `./...` stays.
pub fn without_closing_punctuation(text: &str) -> &str {
    let trimmed = text.trim_end().trim_end_matches(['.', ':', '!', '?', ';', ',']);
    if trimmed.ends_with([' ', '/']) { text.trim_end().trim_end_matches([':', ';', ',']).trim_end() } else { trimmed }
}

/// The first `most` lines, each of a bounded length, and a count of the rest.
pub fn first_lines(text: &str, most: usize) -> String {
    let mut lines: Vec<_> = text.lines().take(most).map(|line| clip(line, 400)).collect();
    match text.lines().count() - lines.len() {
        0 => {}
        more => lines.push(format!("… {}", count(more, "more line"))),
    }
    lines.join("\n")
}

/// The last `most` lines, each of a bounded length.
pub fn last_lines(text: &str, most: usize) -> String {
    let mut lines: Vec<_> = text.trim_end().lines().rev().take(most).map(|line| clip(line, 400)).collect();
    lines.reverse();
    lines.join("\n")
}

/// One line that is inert in Markdown, table cells included.
pub fn markdown_inline(text: &str) -> String {
    let text: Vec<char> = one_line(text).chars().collect();
    let is_word = |at: Option<usize>| at.and_then(|at| text.get(at)).is_some_and(|next| next.is_alphanumeric());
    let mut escaped = String::new();
    for (at, &character) in text.iter().enumerate() {
        let is_markup = match character {
            '\\' | '|' | '`' | '*' | '<' | '~' => true,
            // These are inert in most places, and test names are full of them.
            '_' => !(is_word(at.checked_sub(1)) && is_word(Some(at + 1))),
            '(' => at > 0 && text[at - 1] == ']',
            '&' => text.get(at + 1).is_some_and(|next| next.is_alphanumeric() || *next == '#'),
            _ => false,
        };
        if is_markup {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// A Markdown code block that its content cannot close.
pub fn fenced(text: &str, language: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", printable(text).trim_end())
}

/// One word of a shell command.
pub fn shell_word(word: &str) -> String {
    shlex::try_quote(&word.replace('\0', "")).map(String::from).unwrap_or_default()
}

pub fn after_cd(directory: &str, command: &str) -> String {
    format!("cd {} && {command}", shell_word(directory))
}

/// `1 file`, `2 files`, `2 passes`.
pub fn count(number: impl Display, noun: &str) -> String {
    match number.to_string() {
        one if one == "1" => format!("1 {noun}"),
        many if noun.ends_with('s') => format!("{many} {noun}es"),
        many => format!("{many} {noun}s"),
    }
}

/// `a, b, c and 4 more`.
pub fn listed(items: impl IntoIterator<Item = impl Display>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(most).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

pub fn is_in_a_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Its runs of letters, digits and underscores.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it| !is_in_a_word(it)).filter(|word| !word.is_empty())
}

/// Where `word` stands in `text` other than as part of a longer one.
pub fn find_word<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_whole =
        move |&at: &usize| !text[..at].ends_with(is_in_a_word) && !text[at + word.len()..].starts_with(is_in_a_word);
    text.match_indices(word).map(|(at, _)| at).filter(is_whole).filter(|_| !word.is_empty())
}

/// The text around each `place` that is a whole path or starts one, so that `/app` is not found in `src/app/a.py`.
pub fn split_at_path<'a>(text: &'a str, place: &str) -> Vec<&'a str> {
    let is_in_a_name = |character: char| character.is_alphanumeric() || matches!(character, '_' | '-' | '.');
    let (mut pieces, mut done) = (Vec::new(), 0);
    for (at, _) in text.match_indices(place) {
        let after = text[at + place.len()..].trim_start_matches('.');
        if !text[..at].ends_with(is_in_a_name) && !after.starts_with(is_in_a_name) {
            pieces.push(&text[done..at]);
            done = at + place.len();
        }
    }
    pieces.push(&text[done..]);
    pieces
}

/// The known word that `typed` was probably meant to be.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = clip(typed, 100).to_lowercase();
    let score = |word: &str| {
        if strsim::damerau_levenshtein(&typed, word) <= 1 { 1.0 } else { strsim::jaro_winkler(&typed, word) }
    };
    let scored = known.into_iter().map(|word| (score(&word.to_lowercase()), word));
    scored.filter(|(score, _)| *score > 0.8).max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, word)| word)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_cannot_reach_a_terminal() {
        assert_eq!(printable("a\x1b[2J\x1b]0;title\x07b\r\u{9b}\u{202e}c\x08\n\x1b]open\nd"), "abc\n\nd");
    }

    #[test]
    fn markdown_stays_text() {
        assert_eq!(markdown_inline("a | b\n<i> [x](y) test_end _e_"), r"a \| b \<i> [x]\(y) test_end \_e\_");
        assert_eq!(fenced("```\nx", ""), "````\n```\nx\n````");
    }

    #[test]
    fn only_a_whole_path_is_found() {
        let text = "sh /app/a.sh '/app' src/app/b.py /application /app.py in /app.";
        assert_eq!(split_at_path(text, "/app").join("~"), "sh ~/a.sh '~' src/app/b.py /application /app.py in ~.");
    }

    #[test]
    fn lists_and_counts_read_as_english() {
        assert_eq!(listed(["a", "b", "c"], 2), "a, b and 1 more");
        assert_eq!([count(1, "pass"), count(2, "pass"), count(0, "file")], ["1 pass", "2 passes", "0 files"]);
    }
}
