//! Parses a file, and runs its grammar's query over it.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use tree_sitter::{Node, ParseOptions, ParseState, Parser, QueryCursor, StreamingIterator, Tree};

use super::grammar::{Capture, Grammar};
use super::tokens::{Token, Tokenizer};

/// A larger file is not parsed, nor one that nests deeper. Both are far beyond what people write.
const MOST_BYTES: usize = 1 << 20;
const DEEPEST: u32 = 500;
/// The parser reports after each hundred steps. Recovering from errors can take very many, and rules have no clock.
const MOST_REPORTS: usize = 50_000;

/// Something that the query captured.
pub struct Element {
    pub kind: Capture,
    pub name: String,
    /// With its attributes.
    pub range: Range<usize>,
    pub body: Range<usize>,
    pub(super) name_range: Range<usize>,
    /// Tells a definition from those beside it, and stays when its body changes.
    pub(super) key: String,
    /// The definition that it lies in, by its place among the elements.
    pub(super) owner: Option<usize>,
    pub(super) signs: Vec<(Capture, Range<usize>)>,
}

#[derive(Default)]
pub struct Parsed {
    /// In the order that they start. The first is a group for the whole file.
    pub elements: Vec<Element>,
    pub tokens: Vec<Token>,
    /// What the parser could not make sense of, or found missing.
    pub errors: Vec<Range<usize>>,
}

pub fn tree(grammar: &Grammar, text: &str) -> Option<Tree> {
    let prepared = (text.len() <= MOST_BYTES).then(|| (grammar.prepare)(text))?;
    let mut parser = Parser::new();
    parser.set_language(&(grammar.language)()).expect("a grammar of this version");
    let mut reports = 0..MOST_REPORTS;
    let mut progress = |_: &ParseState| reports.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
    let mut read = |at: usize, _| prepared.as_bytes().get(at..).unwrap_or_default();
    parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut progress)))
}

pub fn parse(grammar: &Grammar, text: &str) -> Option<Parsed> {
    let tree = tree(grammar, text)?;
    let (root, query) = (tree.root_node(), grammar.compiled(grammar.query));
    let (errors, comments) = errors_and_comments(root)?;

    let kinds: Vec<_> = query.capture_names().iter().map(|name| Capture::named(name)).collect();
    let mut matches: Vec<Vec<(Capture, Node)>> = Vec::new();
    QueryCursor::new().matches(&query, root, text.as_bytes()).for_each(|found| {
        matches.push(found.captures().iter().filter_map(|it| Some((kinds[it.index as usize]?, it.node))).collect());
    });
    let tokenizer =
        Tokenizer { text, captured: matches.iter().flatten().map(|(kind, node)| (node.id(), *kind)).collect() };
    let (mut elements, mut tokens) = (Vec::new(), Vec::new());
    for captures in &matches {
        let wholes = captures.iter().filter(|(kind, _)| *kind < Capture::Name);
        elements.extend(wholes.map(|&(kind, node)| element(&tokenizer, kind, node, captures)));
    }
    tokenizer.add_children(root, &mut tokens);
    let file = element(&tokenizer, Capture::Group, root, &[(Capture::Body, root)]);
    Some(Parsed { elements: nest(text, file, elements, comments), tokens, errors })
}

/// Where each of some nodes starts, by where it ends.
type Starts = BTreeMap<usize, usize>;

/// `None` where the tree is too deep, which also bounds the tokenizer's recursion.
fn errors_and_comments(root: Node) -> Option<(Vec<Range<usize>>, Starts)> {
    let (mut errors, mut comments, mut waiting) = (Vec::new(), BTreeMap::new(), vec![(root, 0)]);
    let mut cursor = root.walk();
    while let Some((node, depth)) = waiting.pop() {
        // A macro that stands before a block, as C++ tests do, reads as a statement without its semicolon.
        if node.is_error() || node.is_missing() && node.kind() != ";" {
            errors.push(node.byte_range());
        }
        if node.is_extra() {
            comments.insert(node.end_byte(), node.start_byte());
        }
        let depth = Some(depth + 1).filter(|&depth| depth < DEEPEST)?;
        waiting.extend(node.children(&mut cursor).map(|child| (child, depth)));
    }
    Some((errors, comments))
}

fn element(tokenizer: &Tokenizer, kind: Capture, node: Node, parts: &[(Capture, Node)]) -> Element {
    let part = |wanted| parts.iter().find(|(kind, _)| *kind == wanted).map(|(_, node)| *node);
    let field = node.child_by_field_name("name");
    let (title, name) = (part(Capture::Title), part(Capture::Name).or(field));
    let body = part(Capture::Body).or_else(|| node.child_by_field_name("body")).map(|body| body.byte_range());
    let body = body.unwrap_or(if kind == Capture::Item { node.start_byte() } else { node.end_byte() }..node.end_byte());
    let header = || tokenizer.text_of(node).split(['{', ';']).take(1).flat_map(str::split_whitespace).collect();
    let key = || field.map_or_else(header, |name| format!("{} {}", node.kind(), tokenizer.text_of(name)));
    let plain_name = || name.map_or("", |name| tokenizer.text_of(name)).trim_matches('`').to_owned();
    Element {
        kind,
        name: title.map_or_else(plain_name, |title| tokenizer.title(title)),
        // A body may follow the captured node.
        range: node.start_byte()..node.end_byte().max(if kind == Capture::Test { body.end } else { 0 }),
        name_range: title.or(name).map_or(0..0, |name| name.byte_range()),
        key: if kind.is_definition() { key() } else { String::new() },
        body,
        owner: None,
        signs: Vec::new(),
    }
}

/// Gives each definition its attributes and its signs, and each element its owner.
fn nest(text: &str, file: Element, mut elements: Vec<Element>, comments: Starts) -> Vec<Element> {
    let attributes = elements.iter().filter(|it| it.kind == Capture::Attribute);
    let attributes: Starts = attributes.map(|it| (it.range.end, it.range.start)).collect();
    let just_before = |ranges: &Starts, at: usize| {
        let (&end, &start) = ranges.range(..=at).next_back()?;
        (start < at && text.get(end..at)?.trim_start().is_empty()).then_some(start)
    };
    for definition in elements.iter_mut().filter(|it| it.kind.is_definition()) {
        let mut at = definition.range.start;
        while let Some(start) = just_before(&attributes, at).or_else(|| just_before(&comments, at)) {
            definition.range.start = just_before(&attributes, at).unwrap_or(definition.range.start);
            at = start;
        }
    }
    elements.sort_by_key(|it| (it.range.start, Reverse(it.range.end), it.kind));
    elements.dedup_by(|later, earlier| later.kind.is_definition() && later.range == earlier.range);
    elements.insert(0, file);
    let mut open = vec![0];
    for at in 1..elements.len() {
        let (kind, range) = (elements[at].kind, elements[at].range.clone());
        while open.pop_if(|&mut last| last > 0 && elements[last].range.end < range.end).is_some() {}
        let owner = open[open.len() - 1];
        elements[at].owner = Some(owner);
        let body = &elements[owner].body;
        let is_in_body = body.start <= range.start && range.end <= body.end && range != *body;
        if kind.is_definition() {
            open.push(at);
        } else if !is_in_body || matches!(kind, Capture::InnerDoc | Capture::SkipCall) {
            elements[owner].signs.push((kind, range));
        }
    }
    elements
}

impl Element {
    /// From the first to the last of its signs of this kind.
    pub fn sign(&self, wanted: Capture) -> Option<Range<usize>> {
        let ranges = self.signs.iter().filter(|(kind, _)| *kind == wanted).map(|(_, range)| range.clone());
        ranges.reduce(|first, last| first.start..last.end)
    }
}
