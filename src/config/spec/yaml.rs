//! YAML, in front matter or a code block, as an outline: keys are headings, and scalars are values.

use std::cell::Cell;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

use super::outline::{Block, Shape};
use super::topics::{Rank, Topic, meaning};
use super::wording::{SpecText, is_in, spaced};
use crate::config::source::Document;
use crate::model::error::Problem;

/// In a list of records, the field that holds the command or path. The others describe it.
const PAYLOAD: &str = "command|cmd|run|path|file|glob";

enum Node {
    Scalar(String),
    List(Vec<Spanned<Node>>),
    Map(Vec<(Spanned<Node>, Spanned<Node>)>),
}

const MOST_BLOCKS: usize = 200;
const MOST_VALUES: usize = 20_000;
const MOST_TEXT: usize = 2 << 20;
const DEEPEST: usize = 32;

/// What all the YAML of one spec has come to so far, with each alias counted as what it stands for.
#[derive(Clone, Copy, Default)]
pub struct Size {
    blocks: usize,
    values: usize,
    text: usize,
}

thread_local! {
    /// The size while a block is read. Serde gives [`Spanned`] values no way to carry it along.
    static SIZE: Cell<Size> = Cell::default();
}

impl Size {
    fn is_too_much(self) -> bool {
        self.blocks > MOST_BLOCKS || self.values > MOST_VALUES || self.text > MOST_TEXT
    }
}

/// Counts one more value, and stops the parser once there is too much.
fn count<E: Error>(text: usize) -> Result<(), E> {
    let size = SIZE.get();
    SIZE.set(Size { values: size.values + 1, text: size.text + text, ..size });
    if SIZE.get().is_too_much() { Err(E::custom("too much YAML")) } else { Ok(()) }
}

/// The outer error is a spec past the limits. The inner one is YAML that cannot be read.
fn parse(text: &str, size: &mut Size) -> Result<Result<Spanned<Node>, serde_saphyr::Error>, String> {
    // The parser also copies values that we never see, for anchors and merge keys.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: DEEPEST,
            max_nodes: MOST_VALUES,
            max_total_scalar_bytes: MOST_TEXT,
            max_recorded_anchor_bytes: 4 * MOST_TEXT,
        },
    };
    SIZE.set(Size { blocks: size.blocks + 1, ..*size });
    let parsed = serde_saphyr::from_str_with_options(text, options);
    *size = SIZE.get();
    if size.is_too_much() || parsed.as_ref().is_err_and(|error| error.budget_breach().is_some()) {
        return Err(format!(
            "a spec's YAML may come to {MOST_VALUES} values and {} MB of text, aliases included, in {MOST_BLOCKS} blocks \
             that nest {DEEPEST} deep",
            MOST_TEXT >> 20
        ));
    }
    Ok(parsed)
}

/// `None` where the text is no mapping. Broken YAML is an error only if it `must_be_read` and would have set a limit.
pub fn blocks(
    document: &Document,
    at: usize,
    text: &str,
    must_be_read: bool,
    size: &mut Size,
) -> Result<Option<Vec<Block>>, Problem> {
    let place = |line: u64| document.below(at, (line as usize).saturating_sub(1));
    let too_much =
        |limits| document.problem(at, limits).hint("move the data to a file of its own, and name that in the text");
    match parse(text, size).map_err(too_much)? {
        Ok(root) if matches!(root.value, Node::Map(_)) => {
            let mut blocks = Vec::new();
            flatten(&root, 1, &place, &mut blocks);
            Ok(Some(blocks))
        }
        Err(error) if must_be_read && keys(text).any(|key| topic(&key).is_some()) => {
            let cause = error.without_snippet().to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            let at = error.location().map_or(at, |location| place(location.line()));
            Err(document
                .problem(at, format!("this YAML cannot be read: {cause}"))
                .hint("put quotes around a value that starts with * or ` or holds a colon, and indent with spaces"))
        }
        _ => Ok(None),
    }
}

/// Whether it is a task's contract, rather than a sample of some other configuration.
pub fn names_bounds(text: &str) -> bool {
    let is_bounds =
        |key: &String| key.contains('_') && topic(key).is_some_and(|it| it != Topic::Check || key.contains("command"));
    keys(text).any(|key| is_bounds(&key))
}

fn keys(text: &str) -> impl Iterator<Item = String> {
    let keys = text.lines().filter_map(|line| line.trim().split_once(':')).map(|(key, _)| key.trim_matches('"'));
    keys.filter(|key| !key.starts_with(['#', '*'])).map(|key| spaced(key).replace('-', "_"))
}

fn topic(key: &str) -> Option<Topic> {
    Some(meaning(key)).filter(|it| it.topic.sets_limit() && it.rank == Rank::Explicit).map(|it| it.topic)
}

/// The top-level scalars, by key.
pub fn scalars(blocks: &[Block]) -> impl Iterator<Item = (&str, &str, usize)> {
    blocks.windows(2).filter_map(|pair| match (&pair[0].shape, &pair[1].shape) {
        (Shape::Heading(1, key), Shape::Value(value)) => Some((key.plain(), value.as_str(), pair[0].at)),
        _ => None,
    })
}

/// The values, and the items of lists, under these top-level keys.
pub fn values_of<'a>(blocks: &'a [Block], keys: &'a str) -> impl Iterator<Item = (&'a str, usize)> {
    let under_a_key = blocks.chunk_by(|_, next| matches!(next.shape, Shape::Value(_)));
    let wanted =
        under_a_key.filter(move |it| matches!(&it[0].shape, Shape::Heading(1, key) if is_in(key.plain(), keys)));
    wanted.flatten().filter_map(|block| match &block.shape {
        Shape::Value(value) if !is_in(&value.trim().to_lowercase(), "|none|n/a|-") => Some((value.trim(), block.at)),
        _ => None,
    })
}

fn flatten(node: &Spanned<Node>, level: usize, place: &dyn Fn(u64) -> usize, blocks: &mut Vec<Block>) {
    let block = |node: &Spanned<Node>, shape| Block { at: place(node.referenced.line()), depth: 0, shape };
    match &node.value {
        Node::Scalar(value) => blocks.push(block(node, Shape::Value(value.clone()))),
        Node::List(items) if items.is_empty() => blocks.push(block(node, Shape::Value(String::new()))),
        Node::List(items) => items.iter().for_each(|item| flatten(item, level, place, blocks)),
        Node::Map(fields) => {
            let name = |key: &Spanned<Node>| {
                if let Node::Scalar(name) = &key.value { spaced(name).replace('-', "_") } else { String::new() }
            };
            if let Some((_, payload)) = fields.iter().find(|(key, _)| level > 1 && is_in(&name(key), PAYLOAD)) {
                return flatten(payload, level, place, blocks);
            }
            for (key, value) in fields {
                blocks.push(block(key, Shape::Heading(level, SpecText::of(&name(key)))));
                flatten(value, level + 1, place, blocks);
            }
        }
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
            let text = value.to_string();
            count(text.len()).map(|()| Node::Scalar(text))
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
        count(0)?;
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Node, A::Error> {
        count(0)?;
        std::iter::from_fn(|| fields.next_entry().transpose()).collect::<Result<_, _>>().map(Node::Map)
    }
}
