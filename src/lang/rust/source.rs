//! Rust's tests, which lie among the source: test modules, `#[test]` functions and examples in documentation.

use std::ops::Range;

use crate::model::examination::Mark;
use crate::model::files::Files;
use crate::model::path::RepoPath;
use crate::rules::proof::reading::code::{Code, Language};
use crate::rules::proof::reading::definitions::SourceTest;
use crate::rules::proof::reading::outline::Outline;

const KEYWORDS: &[&str] =
    &["fn", "mod", "impl", "trait", "struct", "enum", "union", "type", "use", "static", "macro_rules"];

/// Deeper than anyone nests modules, and shallow enough for the stack.
const DEEPEST: usize = 32;

struct Item<'a> {
    /// From the end of the item before, so that taking it out or putting it in keeps the file formatted.
    range: Range<usize>,
    /// Where its attributes begin, and where they end.
    start: usize,
    head: usize,
    attributes: Vec<&'a str>,
    keyword: &'a str,
    name: &'a str,
    /// Inside its braces.
    body: Option<Range<usize>>,
}

pub fn outline(text: &str) -> Outline {
    let mut outline = Outline::default();
    add_pieces(&Code::new(text, Language::Rust), 0..text.len(), "", &mut outline);
    outline
}

fn add_pieces(code: &Code, range: Range<usize>, container: &str, outline: &mut Outline) {
    let (module_docs, items) = items(code, range);
    outline.slots.insert(container.to_owned(), items.last().map_or(module_docs.end, |item| item.range.end));
    outline.add(container, "//!", module_docs.clone(), Some(examples(code.slice(module_docs))));
    for item in items {
        let name = item.key(code);
        if item.serves_tests(code) {
            outline.add(container, &name, item.range, None);
            continue;
        }
        let docs = item.docs(code);
        outline.add(container, &format!("/// {name}"), docs.clone(), Some(examples(code.slice(docs))));
        if let Some(body) = item.members().filter(|_| container.matches('\n').count() < DEEPEST) {
            add_pieces(code, body, &format!("{container}\n{name}"), outline);
        }
    }
}

pub fn tests(code: &Code) -> Vec<SourceTest> {
    let mut found = Vec::new();
    let mut waiting = vec![(0..code.text.len(), "")];
    while let Some((range, module)) = waiting.pop() {
        let (module_docs, items) = items(code, range);
        found.extend(doctest(code, module, module_docs));
        for item in items {
            found.extend(doctest(code, item.name, item.docs(code)));
            match &item.body {
                Some(body) if item.is_test() => found.push(SourceTest {
                    name: item.name.to_owned(),
                    range: item.start..item.range.end,
                    body: code.normalized_tokens(body.clone()),
                    mark: item.mark(),
                }),
                Some(body) if item.members().is_some() || item.keyword.is_empty() => {
                    waiting.push((body.clone(), item.name));
                }
                _ => {}
            }
        }
    }
    found.sort_by_key(|test| test.range.start);
    found
}

fn doctest(code: &Code, name: &str, range: Range<usize>) -> Option<SourceTest> {
    let examples = examples(code.slice(range.clone()));
    let body = Code::new(&examples, Language::Rust).normalized_tokens(0..examples.len());
    (!examples.is_empty()).then(|| SourceTest { name: name.to_owned(), range, body, mark: None })
}

/// Whether the file is compiled for tests alone, as the `mod` line that brings it in says. `None` where there is none.
pub fn is_test_module(files: &dyn Files, path: &RepoPath) -> Option<bool> {
    let module =
        if path.name() == b"mod.rs" { path.parent()? } else { path.as_path().with_extension("").as_path().into() };
    let directory = module.parent()?;
    let name = String::from_utf8_lossy(module.name()).into_owned();
    let beside = RepoPath::from([directory.as_bytes(), b".rs"].concat().as_slice());
    let parents = ["lib.rs", "main.rs", "mod.rs"].map(|parent| directory.join(parent));
    parents.iter().chain([&beside]).filter(|parent| *parent != path).find_map(|parent| {
        let text = files.text(parent).filter(|text| text.contains(&format!("mod {name};")))?;
        let code = Code::new(&text, Language::Rust);
        let item = items(&code, 0..text.len()).1.into_iter().find(|item| item.keyword == "mod" && item.name == name)?;
        Some(item.serves_tests(&code) || is_test_module(files, parent) == Some(true))
    })
}

/// The module's own documentation, and its items.
fn items<'a>(code: &Code<'a>, range: Range<usize>) -> (Range<usize>, Vec<Item<'a>>) {
    let lead = code.slice(range.start..code.skip_space(range.start).min(range.end));
    let docs_end = lead.rfind("//!").map_or(0, |at| lead[at..].find('\n').map_or(lead.len(), |end| at + end + 1));
    let module_docs = range.start..range.start + docs_end;
    let mut items: Vec<Item> = Vec::new();
    while let Some(item) = item(code, items.last().map_or(module_docs.end, |last| last.range.end)..range.end) {
        items.push(item);
    }
    (module_docs, items)
}

fn item<'a>(code: &Code<'a>, range: Range<usize>) -> Option<Item<'a>> {
    let start = Some(code.skip_space(range.start)).filter(|&start| start < range.end)?;
    let (mut head, mut attributes) = (start, Vec::new());
    while code.skeleton[head..].starts_with(b"#[") {
        let end = code.past(head + 1);
        attributes.push(code.slice(head + 2..end - 1).trim());
        head = code.skip_space(end);
    }
    let stop = code.find_outside_brackets(head..range.end, b"{;").unwrap_or(range.end);
    let mut words = code.words(head..stop).map(|(_, word)| word).skip_while(|word| !KEYWORDS.contains(word));
    let (mut keyword, mut name) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    let (end, body) = if code.skeleton[head..].starts_with(b"#![") {
        (keyword, name) = ("", "");
        (code.past(head + 2), None)
    } else if code.byte(stop) == b'{' {
        let end = code.past(stop).min(range.end);
        (if code.byte(end) == b';' { end + 1 } else { end }, Some(stop + 1..(end - 1).max(stop + 1)))
    } else {
        (stop + 1, None)
    };
    let range = range.start..end.min(range.end);
    code.text.get(range.clone())?;
    Some(Item { head: head.min(range.end), range, start, attributes, keyword, name, body })
}

impl Item<'_> {
    fn key(&self, code: &Code) -> String {
        if !matches!(self.keyword, "" | "impl" | "use") {
            return format!("{} {}", self.keyword, self.name);
        }
        let end = code.find_outside_brackets(self.head..self.range.end, b"{;=").unwrap_or(self.range.end);
        String::from_utf8_lossy(&code.normalized_tokens(self.head..end)).into_owned()
    }

    fn members(&self) -> Option<Range<usize>> {
        self.body.clone().filter(|_| matches!(self.keyword, "mod" | "impl" | "trait"))
    }

    /// Its comments and attributes, which may be mixed. Only the comments where they come first.
    fn docs(&self, code: &Code) -> Range<usize> {
        let is_mixed = code.slice(self.start..self.head).contains("///");
        self.range.start..if is_mixed { self.head } else { self.start }
    }

    fn is_test(&self) -> bool {
        let names =
            self.attributes.iter().filter_map(|attribute| attribute.split(['(', ' ']).next()?.rsplit(':').next());
        let mut names = names.filter(|_| self.keyword == "fn");
        names.any(|name| matches!(name, "test" | "rstest" | "test_case" | "quickcheck") || name.ends_with("_test"))
    }

    fn serves_tests(&self, code: &Code) -> bool {
        let is_for_tests = |attribute: &&str| {
            let condition: String = attribute.split_whitespace().collect();
            matches!(condition.as_str(), "cfg(test)" | "cfg(doctest)")
                || condition.starts_with("cfg(all(test,")
                || (condition.starts_with("cfg(all(") && condition.ends_with(",test))"))
        };
        // A macro of one of these names would stand in for the real one in every test below it.
        let hides_an_assertion =
            self.keyword == "macro_rules" && matches!(self.name, "assert" | "assert_eq" | "assert_ne" | "panic");
        let expands_to_tests = self.keyword.is_empty() && code.slice(self.head..self.range.end).contains("#[test]");
        self.is_test() || self.attributes.iter().any(is_for_tests) || hides_an_assertion || expands_to_tests
    }

    fn mark(&self) -> Option<Mark> {
        self.attributes.iter().find_map(|attribute| match attribute.split(['(', ' ', '=']).next() {
            Some("ignore") => Some(Mark::Skip),
            Some("should_panic") => Some(Mark::ExpectedToFail),
            _ => None,
        })
    }
}

/// The code blocks of a doc comment that rustdoc builds, each under its opening fence.
fn examples(comments: &str) -> String {
    let lines = comments.lines().map(str::trim_start);
    let (mut examples, mut open) = (String::new(), None);
    for line in lines.filter_map(|line| line.strip_prefix("///").or(line.strip_prefix("//!"))) {
        if let Some(tags) = line.trim_start().strip_prefix("```") {
            let is_rust = |tag: &str| {
                matches!(tag, "" | "rust" | "should_panic" | "no_run" | "compile_fail") || tag.starts_with("edition")
            };
            open = open.is_none().then(|| tags.trim_start_matches('`').split([',', ' ']).all(is_rust));
        }
        if open == Some(true) {
            examples.extend([line, "\n"]);
        }
    }
    examples
}
