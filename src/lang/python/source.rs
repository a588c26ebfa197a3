//! Python's test functions and doctests.

use std::ops::Range;

use crate::model::examination::Mark;
use crate::rules::proof::reading::code::{Code, Language};
use crate::rules::proof::reading::definitions::SourceTest;
use crate::rules::proof::reading::outline::Outline;

/// A function or a class.
struct Block<'a> {
    name: &'a str,
    is_class: bool,
    is_top_level: bool,
    /// Inside a function, where no runner looks.
    is_local: bool,
    /// From its first decorator.
    range: Range<usize>,
    head: usize,
    body: usize,
}

pub fn tests(code: &Code) -> Vec<SourceTest> {
    let mut found = Vec::new();
    for block in blocks(code).into_iter().filter(|block| !block.is_local) {
        let docstring = docstring(code, block.body);
        let name = block.name.to_owned();
        if block.name.starts_with("test") && !block.is_class {
            let decorators = code.slice(block.range.start..block.head);
            let mark = if decorators.contains("xfail") || decorators.contains("expectedFailure") {
                Some(Mark::ExpectedToFail)
            } else {
                (decorators.contains(".skip") || decorators.contains("@skip")).then_some(Mark::Skip)
            };
            let body = code.normalized_tokens(docstring.end..block.range.end);
            found.push(SourceTest { name, range: block.range, body, mark });
        } else if let examples = examples(code.slice(docstring.clone()))
            && !examples.is_empty()
        {
            found.push(SourceTest { name, range: docstring, body: examples.into_bytes(), mark: None });
        }
    }
    found
}

/// For a module of the product that a runner also collects tests from.
pub fn outline(text: &str) -> Outline {
    let code = Code::new(text, Language::Python);
    let mut outline = Outline::appending(text);
    let add_docstring = |outline: &mut Outline, name: &str, at: usize| {
        let range = docstring(&code, at);
        if !range.is_empty() {
            outline.add("docstrings", name, range.clone(), Some(examples(code.slice(range))));
        }
    };
    add_docstring(&mut outline, "", 0);
    let mut done = 0;
    for block in blocks(&code) {
        let is_test_case = block.is_class && code.slice(block.head..block.body).contains("TestCase");
        if block.is_top_level && (block.name.to_lowercase().starts_with("test") || is_test_case) {
            done = block.range.end;
            outline.add("", block.name, block.range, None);
        } else if block.head >= done {
            add_docstring(&mut outline, block.name, block.body);
        }
    }
    outline
}

fn blocks<'a>(code: &Code<'a>) -> Vec<Block<'a>> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut decorated = None;
    for line in code.lines(0..code.text.len()) {
        let head = code.skip_space(line.start);
        let indent = head - line.start;
        open.retain(|&(outer, _)| outer < indent);
        open.iter().for_each(|&(_, block)| blocks[block].range.end = line.end);
        if code.byte(head) == b'@' {
            decorated.get_or_insert(head);
            continue;
        }
        let start = decorated.take().unwrap_or(head);
        let mut words = code.words(head..line.end).map(|(_, word)| word).skip_while(|word| *word == "async");
        if let (Some(keyword @ ("def" | "class")), Some(name)) = (words.next(), words.next()) {
            let body = code.find_outside_brackets(line.clone(), b":").map_or(line.end, |colon| colon + 1);
            let is_local = open.iter().any(|&(_, block)| !blocks[block].is_class);
            let (is_class, is_top_level) = (keyword == "class", indent == 0);
            open.push((indent, blocks.len()));
            blocks.push(Block { name, is_class, is_top_level, is_local, range: start..line.end, head, body });
        }
    }
    blocks
}

/// The string that the body at `body` starts with; an empty range there if it has none.
fn docstring(code: &Code, body: usize) -> Range<usize> {
    let start = code.skip_space(body);
    let quote = if matches!(code.word(start), "r" | "u") { start + 1 } else { start };
    if code.byte(quote) == b'"' { start..code.past(quote) } else { body..body }
}

/// Each `>>>` line, and what follows it up to a blank one.
fn examples(docstring: &str) -> String {
    let mut is_example = false;
    let lines = docstring.trim_end_matches(['"', '\'']).lines().map(str::trim).filter(|line| {
        is_example = line.contains(">>>") || (is_example && !line.is_empty());
        is_example
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}
