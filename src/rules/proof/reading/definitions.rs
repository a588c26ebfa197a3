//! The tests that are written in a file.

use std::collections::BTreeSet;
use std::ops::Range;

use super::code::{Code, Language};
use super::outline::rewrite;
use crate::lang::{python, rust};
use crate::model::examination::Mark;

pub struct SourceTest {
    pub name: String,
    /// With its decorators or attributes.
    pub range: Range<usize>,
    /// The essence of its body alone.
    pub body: Vec<u8>,
    pub mark: Option<Mark>,
}

pub fn tests(code: &Code) -> Vec<SourceTest> {
    let words = code.words(0..code.text.len());
    match code.language {
        Language::Python => python::source::tests(code),
        Language::Rust => rust::source::tests(code),
        Language::JavaScript => words.filter_map(|(at, word)| call(code, at, word)).collect(),
        Language::Go => words.filter_map(|(at, word)| go_function(code, at, word)).collect(),
        Language::Braces => words.filter_map(|(at, word)| method(code, at, word)).collect(),
        Language::Hashes => words.filter_map(|(at, word)| indented(code, at, word)).collect(),
    }
}

/// The statements that are neither in a test nor an import, nor just the frame around tests.
pub fn beside_tests(text: &str, language: Language) -> BTreeSet<Vec<u8>> {
    let tests = tests(&Code::new(text, language));
    let rest = rewrite(text, tests.into_iter().map(|test| (test.range, String::new())).collect());
    let code = Code::new(&rest, language);
    let mut statements = BTreeSet::new();
    let mut import_end = 0;
    for line in code.lines(0..rest.len()) {
        let start = code.skip_space(line.start);
        let is_import = matches!(code.word(start), "import" | "from" | "use" | "using" | "package")
            || code.skeleton[line.clone()].trim_ascii().starts_with(b"const")
                && rest[line.clone()].contains("require(");
        if is_import {
            import_end = code.find_outside_brackets(start..rest.len(), b"\n").unwrap_or(rest.len());
        }
        let is_frame = code.word(start) == "mod" || rest[start..].starts_with("#[cfg(test)]");
        if start >= import_end && !is_frame {
            statements.insert(code.normalized_tokens(line));
        }
    }
    statements.retain(|statement| statement.iter().any(u8::is_ascii_alphanumeric));
    statements
}

/// `it("title", …)`, with any modifiers: `test.skip.each(rows)("title %i", …)`.
fn call(code: &Code, start: usize, word: &str) -> Option<SourceTest> {
    let mut mark = match word {
        "it" | "test" | "specify" | "fit" => None,
        "xit" | "xtest" => Some(Mark::Skip),
        _ => return None,
    };
    let mut at = code.skip_space(start + word.len());
    while code.byte(at) == b'.' {
        let modifier = code.word(at + 1);
        at = code.skip_space(at + 1 + modifier.len());
        match modifier {
            "skip" | "todo" => mark = Some(Mark::Skip),
            "failing" | "fails" => mark = Some(Mark::ExpectedToFail),
            "each" | "for" | "skipIf" | "runIf" => at = code.skip_space(code.past(at)),
            _ => {}
        }
    }
    let title = code.skip_space(at + 1);
    if code.byte(at) != b'(' || code.byte(title) != b'"' {
        return None;
    }
    let (title_end, end) = (code.past(title), code.past(at));
    // `pattern.test("text")` has no second argument.
    let comma = code.find_outside_brackets(title_end..end, b",").or(mark.map(|_| title_end))?;
    let options = code.skip_space(comma + 1);
    if code.byte(options) == b'{'
        && code.words(options..code.past(options)).any(|(_, key)| matches!(key, "skip" | "todo"))
    {
        mark = Some(Mark::Skip);
    }
    // What is joined on to the title cannot be known here.
    let joined = if code.skip_space(title_end) < comma { "${}" } else { "" };
    let name = code.slice(title + 1..title_end - 1).replace('\\', "") + joined;
    Some(SourceTest { name, range: start..end, body: code.normalized_tokens(comma..end), mark })
}

fn go_function(code: &Code, start: usize, word: &str) -> Option<SourceTest> {
    if word != "func" || code.line_start(start) != start {
        return None;
    }
    let mut at = code.skip_space(start + word.len());
    if code.byte(at) == b'(' {
        at = code.skip_space(code.past(at));
    }
    let name = code.word(at);
    let is_test = name != "TestMain" && ["Test", "Example", "Fuzz"].iter().any(|kind| name.starts_with(kind));
    braced(code, start, name, at, None).filter(|_| is_test)
}

/// A method under `@Test` or `[Fact]`, or one whose name starts with `test`.
fn method(code: &Code, at: usize, word: &str) -> Option<SourceTest> {
    const ANNOTATIONS: &[&str] = &["Test", "ParameterizedTest", "RepeatedTest", "Fact", "Theory", "TestMethod"];
    let is_annotation =
        |at: usize, word: &str| ANNOTATIONS.contains(&word) && b"@[".contains(&code.byte(at.wrapping_sub(1)));
    if !is_annotation(at, word) && !(matches!(word, "func" | "function" | "void")) {
        return None;
    }
    // What stands between the member before and this one.
    let lead = code.skeleton[..at].iter().rposition(|byte| b"{};".contains(byte)).map_or(0, |end| end + 1);
    let open = code.find_outside_brackets(at..code.text.len(), b"{;").filter(|&open| code.byte(open) == b'{')?;
    let mut calls = code.words(at + word.len()..open).filter(|&(start, word)| code.byte(start + word.len()) == b'(');
    let quoted = || code.slice(at..open).split('`').nth(1);
    let name = quoted().or_else(|| Some(calls.find(|&(start, _)| !b"@[".contains(&code.byte(start - 1)))?.1))?;
    let is_annotated = code.words(lead..at).any(|(at, word)| is_annotation(at, word));
    if !is_annotation(at, word) && (is_annotated || !name.starts_with("test")) {
        return None;
    }
    let is_off = code.words(lead..open).any(|(_, word)| matches!(word, "Disabled" | "Ignore" | "Skip"));
    braced(code, code.skip_space(lead), name, open, is_off.then_some(Mark::Skip))
}

fn braced(code: &Code, start: usize, name: &str, from: usize, mark: Option<Mark>) -> Option<SourceTest> {
    let open = code.find_outside_brackets(from..code.text.len(), b"{")?;
    let end = code.past(open);
    Some(SourceTest { name: name.to_owned(), range: start..end, body: code.normalized_tokens(open..end), mark })
}

/// Ruby's `def test_x` and `it "title" do`, and bats's `@test "title" {`: each ends where the indentation does.
fn indented(code: &Code, at: usize, word: &str) -> Option<SourceTest> {
    if !matches!(word, "def" | "it" | "xit" | "test" | "specify") {
        return None;
    }
    let start = code.line_start(at);
    let head = code.skip_space(start);
    let next = code.skip_space(at + word.len());
    let name = match word {
        _ if at > head + usize::from(code.byte(head) == b'@') => return None,
        "def" => Some(code.word(next)).filter(|name| name.starts_with("test_"))?,
        _ if code.byte(next) == b'"' => code.slice(next + 1..code.past(next) - 1),
        _ => return None,
    };
    let mut lines = code.lines(start..code.text.len()).into_iter();
    let first = lines.next()?;
    let last = lines.find(|line| code.skip_space(line.start) - line.start <= head - start);
    let end = last.map_or(first.end, |line| line.end);
    let mark = (word == "xit").then_some(Mark::Skip);
    Some(SourceTest { name: name.to_owned(), range: head..end, body: code.normalized_tokens(first.end..end), mark })
}
