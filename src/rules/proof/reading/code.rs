//! Source text with its strings and comments blanked, so that brackets and keywords can be found without a parser.
//!
//! Nothing here fails: an agent's file may not compile, and must still be read as far as it goes.

use std::ops::Range;

use bstr::ByteSlice;

use crate::model::layout::extension;
use crate::model::path::RepoPath;

/// What stands for each byte inside a string.
const FILLER: u8 = b'~';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    Rust,
    JavaScript,
    Go,
    /// Java, Kotlin, C#, Swift, PHP and the like.
    Braces,
    /// Ruby and shell.
    Hashes,
}

impl Language {
    pub fn of(path: &RepoPath) -> Option<Self> {
        Some(match extension(path).as_str() {
            "py" => Self::Python,
            "rs" => Self::Rust,
            "js" | "jsx" | "mjs" | "cjs" | "ts" | "tsx" | "mts" | "cts" => Self::JavaScript,
            "go" => Self::Go,
            "java" | "kt" | "kts" | "gradle" | "groovy" | "scala" | "cs" | "swift" | "php" => Self::Braces,
            "rb" | "bats" => Self::Hashes,
            _ => return None,
        })
    }
}

pub struct Code<'a> {
    pub text: &'a str,
    /// As long as `text`: comments are spaces, and a string is its quotes around filler.
    pub skeleton: Vec<u8>,
    pub language: Language,
}

impl<'a> Code<'a> {
    pub fn new(text: &'a str, language: Language) -> Self {
        let bytes = text.as_bytes();
        let mut skeleton = bytes.to_vec();
        let mut at = 0;
        while at < bytes.len() {
            if let Some(length) = comment_length(&bytes[at..], language) {
                skeleton[at..at + length].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
                at += length;
            } else if let Some(length) = string_length(&skeleton[..at], &bytes[at..], language) {
                skeleton[at..at + length].fill(FILLER);
                skeleton[at] = b'"';
                skeleton[at + length - 1] = b'"';
                at += length;
            } else {
                at += 1;
            }
        }
        Self { text, skeleton, language }
    }

    pub fn slice(&self, range: Range<usize>) -> &'a str {
        self.text.get(range).unwrap_or_default()
    }

    pub fn byte(&self, at: usize) -> u8 {
        self.skeleton.get(at).copied().unwrap_or(0)
    }

    pub fn skip_space(&self, from: usize) -> usize {
        self.skip_while(from, |byte| byte.is_ascii_whitespace())
    }

    fn skip_while(&self, from: usize, skips: impl Fn(u8) -> bool) -> usize {
        (from..self.skeleton.len()).find(|&at| !skips(self.skeleton[at])).unwrap_or(self.skeleton.len())
    }

    /// The identifier that starts at `at`; empty where none does.
    pub fn word(&self, at: usize) -> &'a str {
        self.slice(at..self.skip_while(at, is_word))
    }

    /// Each identifier in `range`, with its position.
    pub fn words(&self, range: Range<usize>) -> impl Iterator<Item = (usize, &'a str)> {
        let starts = range.filter(|&at| is_word(self.byte(at)) && (at == 0 || !is_word(self.byte(at - 1))));
        starts.map(|at| (at, self.word(at)))
    }

    /// Just past the string or bracket that opens at `open`.
    pub fn past(&self, open: usize) -> usize {
        if self.byte(open) == b'"' {
            return (self.skip_while(open + 1, |byte| byte == FILLER) + 1).min(self.skeleton.len());
        }
        let mut depth = 0;
        let closes = |&at: &usize| {
            depth += nesting(self.skeleton[at]);
            depth <= 0
        };
        (open..self.skeleton.len()).find(closes).map_or(self.skeleton.len(), |at| at + 1)
    }

    /// The first of `wanted` in `range` that lies inside no bracket opened there.
    pub fn find_outside_brackets(&self, range: Range<usize>, wanted: &[u8]) -> Option<usize> {
        let mut at = range.start;
        while at < range.end.min(self.skeleton.len()) {
            if wanted.contains(&self.skeleton[at]) {
                return Some(at);
            }
            at = if nesting(self.skeleton[at]) > 0 { self.past(at) } else { at + 1 };
        }
        None
    }

    pub fn line_start(&self, at: usize) -> usize {
        self.skeleton[..at].rfind_byte(b'\n').map_or(0, |newline| newline + 1)
    }

    /// The statements of `range`, taken as lines that go on while a round or square bracket is open.
    pub fn lines(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let (mut lines, mut start, mut depth) = (Vec::new(), range.start, 0);
        for at in range.clone() {
            match self.skeleton[at] {
                b'{' | b'}' if self.language != Language::Python => {}
                b'\n' if depth <= 0 => {
                    lines.push(start..at);
                    (start, depth) = (at + 1, 0);
                }
                byte => depth += nesting(byte),
            }
        }
        lines.push(start..range.end);
        lines.retain(|line| self.skip_space(line.start) < line.end);
        lines
    }

    /// `range` without what a formatter may change: comments, spacing, the kind of quote, brackets and commas.
    pub fn normalized_tokens(&self, range: Range<usize>) -> Vec<u8> {
        let kept = range.filter_map(|at| match self.skeleton[at] {
            b'(' | b')' | b',' | b';' | b'\\' => None,
            b'"' => Some(b'"'),
            FILLER => Some(self.text.as_bytes()[at]),
            byte => Some(byte),
        });
        kept.filter(|byte| !byte.is_ascii_whitespace()).collect()
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

fn nesting(byte: u8) -> i32 {
    match byte {
        b'(' | b'[' | b'{' => 1,
        b')' | b']' | b'}' => -1,
        _ => 0,
    }
}

fn comment_length(rest: &[u8], language: Language) -> Option<usize> {
    let uses_hashes = matches!(language, Language::Python | Language::Hashes);
    if rest.starts_with(if uses_hashes { b"#" } else { b"//" }) {
        return Some(rest.find_byte(b'\n').unwrap_or(rest.len()));
    }
    (!uses_hashes && rest.starts_with(b"/*")).then(|| rest[2..].find("*/").map_or(rest.len(), |end| end + 4))
}

fn string_length(before: &[u8], rest: &[u8], language: Language) -> Option<usize> {
    match (rest[0], language) {
        (b'"' | b'\'', Language::Python | Language::Braces) if rest.starts_with(&[rest[0]; 3]) => {
            closed_by(rest, &rest[..3], true)
        }
        (b'"', Language::Rust) => {
            let hashes = before.iter().rev().take_while(|&&byte| byte == b'#').count();
            if !before[..before.len() - hashes].ends_with(b"r") {
                return closed_by(rest, b"\"", true);
            }
            rest[1..].find(format!("\"{}", "#".repeat(hashes))).map(|end| end + 2)
        }
        // A lifetime has no closing quote straight after its first character.
        (b'\'', Language::Rust) => {
            let is_character = rest.get(1) == Some(&b'\\') || rest[1..].chars().nth(1) == Some('\'');
            closed_by(rest, b"'", false).filter(|_| is_character)
        }
        (b'"' | b'\'', _) => closed_by(rest, &rest[..1], false),
        (b'`', Language::Go) => rest[1..].find_byte(b'`').map(|end| end + 2),
        (b'`', Language::JavaScript | Language::Braces) => closed_by(rest, b"`", true),
        (b'/', Language::JavaScript) if expects_a_value(before.trim_ascii_end()) => closed_by(rest, b"/", false),
        _ => None,
    }
}

/// Where a value is due, a slash opens a regular expression; elsewhere it divides.
fn expects_a_value(before: &[u8]) -> bool {
    before.last().is_none_or(|last| b"(,=:[!&|?;{".contains(last))
        || before.ends_with(b"return")
        || before.ends_with(b"=>")
}

/// The length of the string that `quote` opens at the start of `rest`, unless it is left open.
fn closed_by(rest: &[u8], quote: &[u8], spans_lines: bool) -> Option<usize> {
    let mut at = quote.len();
    while at < rest.len() && (spans_lines || rest[at] != b'\n') {
        if rest[at..].starts_with(quote) {
            return Some(at + quote.len());
        }
        at += if rest[at] == b'\\' { 2 } else { 1 };
    }
    None
}
