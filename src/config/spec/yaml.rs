//! YAML, in front matter or a code block, as an outline: keys are headings, and scalars are the items of lists.

use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

use super::outline::{Block, Shape};
use super::shell;
use super::topics::{Rank, Topic, meaning};
use super::wording::{SpecText, Wording, is_in, spaced};
use crate::config::source::Document;
use crate::model::error::Problem;

const MOST_VALUES: usize = 20_000;
const MOST_TEXT: usize = 2 << 20;
const DEEPEST: usize = 32;

enum Node {
    Scalar(String),
    List(Vec<Spanned<Node>>),
    Map(Vec<(Spanned<Node>, Spanned<Node>)>),
}

/// `None` where the text is no mapping. Broken YAML is an error only if it would have set a limit.
pub fn front_matter(document: &Document, inside: Range<usize>) -> Result<Option<Vec<Block>>, Problem> {
    let (at, text) = (inside.start, &document.text[inside]);
    match parse(document, at, text, 1)? {
        Err(error) if keys(text).any(|key| topic(&key).is_some()) => {
            let cause = error.without_snippet().to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            let at = error.location().map_or(at, |it| document.below(at, (it.line() as usize).saturating_sub(1)));
            Err(document
                .problem(at, format!("this YAML cannot be read: {cause}"))
                .hint("put quotes around a value that starts with * or ` or holds a colon, and indent with spaces"))
        }
        root => Ok(root.ok().and_then(|root| outline(document, at, &root, 1))),
    }
}

/// A YAML or JSON code block with a key such as `allowed_paths` is read as a part of the section that it stands in.
pub fn with_limits_read(document: &Document, blocks: Vec<Block>) -> Result<Vec<Block>, Problem> {
    const BELOW_HEADINGS: usize = 10;
    let is_limit = |key: &str| topic(key).is_some_and(|it| it != Topic::Check || key.contains("command"));
    let limits = |block: &Block| match &block.shape {
        Shape::Code { language, text } if is_in(language, "yaml|yml|json|text|") => {
            keys(text).any(|key| key.contains('_') && is_limit(&key)).then(|| text.clone())
        }
        _ => None,
    };
    let (parts, mut all) = (blocks.iter().filter_map(limits).count(), Vec::new());
    for block in blocks {
        let root = limits(&block).map(|text| parse(document, block.at, &text, parts)).transpose()?;
        match root.and_then(|root| outline(document, block.at, &root.ok()?, BELOW_HEADINGS)) {
            // An empty heading ends the last key.
            Some(data) => all.extend(data.into_iter().chain([heading(block.at, BELOW_HEADINGS, "")])),
            None => all.push(block),
        }
    }
    Ok(all)
}

/// Each value under a top-level key, with that key.
pub fn values(blocks: &[Block]) -> impl Iterator<Item = (&str, &str, usize)> {
    let keys = blocks.chunk_by(|_, next| !matches!(next.shape, Shape::Heading(..)));
    keys.flat_map(|it| it.iter().map(move |value| (&it[0].shape, value))).filter_map(|(key, it)| {
        match (key, &it.shape) {
            (Shape::Heading(1, key), Shape::Line(line)) => {
                Some((key.plain(), line.text.plain().trim_matches('`'), it.at))
            }
            _ => None,
        }
    })
}

/// One of several `parts` gets its share of the limits. The outer error is YAML past them, the inner one broken YAML.
fn parse(document: &Document, at: usize, text: &str, parts: usize) -> Result<Parsed, Problem> {
    let budget = serde_saphyr::budget! {
        max_depth: DEEPEST,
        max_nodes: MOST_VALUES / parts,
        max_total_scalar_bytes: MOST_TEXT / parts,
        max_recorded_anchor_bytes: 4 * MOST_TEXT / parts,
    };
    let parsed: Parsed = serde_saphyr::from_str_with_options(text, serde_saphyr::options! { budget: budget });
    if parsed.as_ref().is_err_and(|error| error.budget_breach().is_some()) {
        let limits = format!("{MOST_VALUES} values and {} MB of text, and nest {DEEPEST} deep", MOST_TEXT >> 20);
        let message = format!("a spec's YAML may come to {limits}; aliases count, and its blocks share equally");
        return Err(document
            .problem(at, message)
            .hint("move the data to a file of its own, and name that in the text"));
    }
    Ok(parsed)
}

type Parsed = Result<Spanned<Node>, serde_saphyr::Error>;

fn keys(text: &str) -> impl Iterator<Item = String> {
    let keys = text.lines().filter_map(|line| line.trim().split_once(':')).map(|(key, _)| key.trim_matches('"'));
    keys.filter(|key| !key.starts_with(['#', '*'])).map(spaced)
}

fn topic(key: &str) -> Option<Topic> {
    Some(meaning(key)).filter(|it| it.topic.sets_limit() && it.rank == Rank::Explicit).map(|it| it.topic)
}

fn heading(at: usize, level: usize, key: &str) -> Block {
    Block { at, depth: 0, shape: Shape::Heading(level, SpecText::of(&spaced(key))) }
}

/// The blocks of a mapping whose text starts `at` that place, with its keys as headings from this `level` down.
fn outline(document: &Document, at: usize, root: &Spanned<Node>, level: usize) -> Option<Vec<Block>> {
    let place = |node: &Spanned<Node>| document.below(at, (node.referenced.line() as usize).saturating_sub(1));
    matches!(root.value, Node::Map(_)).then(|| flatten(root, level, false, &place))
}

fn flatten(node: &Spanned<Node>, level: usize, is_check: bool, place: &dyn Fn(&Spanned<Node>) -> usize) -> Vec<Block> {
    let field = |(key, value): &(Spanned<Node>, _)| {
        let below = flatten(value, level + 1, is_check || topic(key.value.text()) == Some(Topic::Check), place);
        [heading(place(key), level, key.value.text())].into_iter().chain(below)
    };
    match &node.value {
        Node::Map(fields) => fields.iter().flat_map(field).collect(),
        Node::List(items) if !items.is_empty() => {
            items.iter().flat_map(|it| flatten(it.value.payload().unwrap_or(it), level, is_check, place)).collect()
        }
        scalar => vec![item(place(node), scalar.text(), is_check)],
    }
}

/// A path or a command has no backticks in YAML, so it gets them here.
fn item(at: usize, value: &str, is_check: bool) -> Block {
    let may_run = is_check && (shell::may_be_command(value) || shell::is_command(value) && value.contains(" -"));
    let is_code = (may_run || !value.contains(' ') || shell::is_bare_command(value))
        && !(value.is_empty() || value.contains('`') || Wording::of(value).starts("true|false|not|none|n a"));
    if value.contains('\n') && !value.contains('`') {
        return Block { at, depth: 0, shape: Shape::Code { language: String::new(), text: value.to_owned() } };
    }
    Block::item(at, SpecText::with_spans(&if is_code { format!("`{value}`") } else { value.to_owned() }))
}

impl Node {
    fn text(&self) -> &str {
        if let Self::Scalar(text) = self { text.trim() } else { "" }
    }

    /// In a list of records, the field that holds the command or path. The others describe it.
    fn payload(&self) -> Option<&Spanned<Self>> {
        let Self::Map(fields) = self else { return None };
        fields.iter().find(|(key, _)| is_in(key.value.text(), "command|cmd|run|path|file|glob")).map(|(_, it)| it)
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyNode)
    }
}

struct AnyNode;

macro_rules! as_scalar {
    ($($method:ident: $type:ty),*) => {
        $(fn $method<E: Error>(self, value: $type) -> Result<Node, E> {
            Ok(Node::Scalar(value.to_string()))
        })*
    };
}

impl<'de> Visitor<'de> for AnyNode {
    type Value = Node;

    as_scalar!(visit_str: &str, visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_unit<E: Error>(self) -> Result<Node, E> {
        self.visit_str("")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| fields.next_entry().transpose()).collect::<Result<_, _>>().map(Node::Map)
    }
}
