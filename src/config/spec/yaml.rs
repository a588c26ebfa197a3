//! YAML, in front matter or a code block, as an outline: keys are headings, and scalars are values.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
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

/// `None` where the text is no mapping. Broken YAML is an error only if it would have set a limit.
pub fn blocks(document: &Document, at: usize, text: &str) -> Result<Option<Vec<Block>>, Problem> {
    let place = |line: u64| document.below(at, (line as usize).saturating_sub(1));
    match serde_saphyr::from_str::<Spanned<Node>>(text) {
        Ok(root) if matches!(root.value, Node::Map(_)) => {
            let mut blocks = Vec::new();
            flatten(&root, 1, &place, &mut blocks);
            Ok(Some(blocks))
        }
        Err(error) if keys(text).any(|key| topic(&key).is_some()) => {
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
        $(fn $method<E>(self, value: $type) -> Result<Node, E> {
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

    fn visit_unit<E>(self) -> Result<Node, E> {
        Ok(Node::Scalar(String::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Node::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Node, A::Error> {
        std::iter::from_fn(|| fields.next_entry().transpose()).collect::<Result<_, _>>().map(Node::Map)
    }
}
