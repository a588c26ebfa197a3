//! YAML, in front matter or a code block, as an outline: keys are headings, and scalars are the items of lists.

use std::fmt;
use std::ops::Range;

use regex::{Captures, regex};
use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_saphyr::Spanned;

use super::outline::{Block, Line, Shape};
use super::shell;
use super::topics::{Rank, Topic, meaning};
use super::wording::{SpecText, is_in, spaced};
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

/// A block with a [`limit_key`] is read as a part of the section that it stands in, unless it is called an example.
pub fn with_limits_read(document: &Document, blocks: Vec<Block>) -> Result<Vec<Block>, Problem> {
    const KEY_LEVEL: usize = 10;
    let (parts, mut all) = (blocks.iter().filter_map(limit_key).count(), Vec::<Block>::new());
    for block in blocks {
        let is_example = || match all.last().map(|it| &it.shape) {
            Some(Shape::Heading(2.., text) | Shape::Line(Line { text, .. })) => {
                let wording = text.wording();
                wording.starts("sample") || wording.ends("examples") || wording.has("example|a sample")
            }
            _ => false,
        };
        let root = match &block.shape {
            Shape::Code { text, .. } if limit_key(&block).is_some() && !is_example() => {
                parse(document, block.at, text, parts)?.ok()
            }
            _ => None,
        };
        match root.and_then(|root| outline(document, block.at, &root, KEY_LEVEL)) {
            // An empty heading ends the last key.
            Some(data) => all.extend(data.into_iter().chain([heading(block.at, KEY_LEVEL, "")])),
            None => all.push(block),
        }
    }
    Ok(all)
}

/// A key such as `allowed_paths` or `test_command` in a block of data, which a sample of other settings does not have.
pub fn limit_key(block: &Block) -> Option<String> {
    let Shape::Code { language, text } = &block.shape else { return None };
    let is_limit =
        |key: &String| key.contains('_') && topic(key).is_some_and(|it| it != Topic::Check || key.contains("command"));
    is_in(language, "yaml|yml|json|jsonc|json5|toml|text|").then(|| keys(text).find(is_limit))?
}

/// Each value under a top-level key, with that key.
pub fn values(blocks: &[Block]) -> impl Iterator<Item = (&str, &str, usize)> {
    let keys = blocks.chunk_by(|_, next| !matches!(next.shape, Shape::Heading(..)));
    keys.flat_map(|it| it.iter().map(move |value| (&it[0].shape, value))).filter_map(|(key, it)| {
        match (key, &it.shape) {
            (Shape::Heading(1, key), Shape::Line(line)) => {
                Some((key.plain(), line.text.plain().trim_matches('`'), it.at))
            }
            (Shape::Heading(1, key), Shape::Code { text, .. }) => Some((key.plain(), text, it.at)),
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
    // To YAML, the `!` of `! grep` and `!src/db/` would start a tag.
    let quote = |it: &Captures| format!("{}'{}'", &it[1], it[2].trim_end().replace('\'', "''"));
    let text = regex!(r"(?m)^( *- +)(![^!\n].*)").replace_all(text, quote);
    // After a key, it is more often a real one, such as `!Ref`.
    let text = regex!(r"(?m)^( *[[:word:]-]+: +)(!(?: |[[:word:]@-]*[./*]).*)").replace_all(&text, quote);
    let parsed: Parsed = serde_saphyr::from_str_with_options(&text, serde_saphyr::options! { budget: budget });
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
    regex!(r#"(?m-u)(?:^ *|[{,] *")"?([\w -]+)"? *[:=]"#).captures_iter(text).map(|found| spaced(found[1].trim()))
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
    let in_list = |it: &Spanned<Node>| match it.value.as_row(is_check) {
        Some(shape) => vec![Block { at: place(it), depth: 0, shape }],
        None => flatten(it, level, is_check, place),
    };
    match &node.value {
        Node::Map(fields) => fields.iter().flat_map(field).collect(),
        Node::List(items) if !items.is_empty() => items.iter().flat_map(in_list).collect(),
        Node::Scalar(text) if text.trim().contains('\n') && !text.contains('`') => {
            vec![Block {
                at: place(node),
                depth: 0,
                shape: Shape::Code { language: String::new(), text: text.clone() },
            }]
        }
        scalar => vec![Block::item(place(node), scalar.marked(is_check))],
    }
}

impl Node {
    fn text(&self) -> &str {
        if let Self::Scalar(text) = self { text.trim() } else { "" }
    }

    /// A path or a command has no backticks in YAML, so it gets them here.
    fn marked(&self, is_check: bool) -> SpecText {
        let value = self.text();
        let may_run = is_check && (shell::may_be_command(value) || shell::is_command(value) && value.contains(" -"));
        let is_name = !value.contains(' ') && value.contains(['/', '.', '*', '_']);
        let is_code = (is_name || may_run && value.contains(' ') || shell::is_bare_command(value))
            && !regex!(r"`|(?i-u)^((true|false|n/a)$|not )").is_match(value);
        SpecText::with_spans(&if is_code { format!("`{value}`") } else { value.to_owned() })
    }

    /// A record with a command or a path is a table's row, whose other fields describe that.
    fn as_row(&self, is_check: bool) -> Option<Shape> {
        let Self::Map(fields) = self else { return None };
        let holds_it = |key: &Self| is_in(key.text(), "command|cmd|run|path|file|glob");
        let is_one_line = |it: &Self| matches!(it, Self::Scalar(text) if !text.trim().contains('\n'));
        let cell = |(key, it): &(Spanned<Self>, Spanned<Self>)| it.value.marked(is_check && holds_it(&key.value));
        fields.iter().any(|(key, it)| holds_it(&key.value) && is_one_line(&it.value)).then(|| Shape::Row {
            header: fields.iter().map(|(key, _)| SpecText::of(&spaced(key.value.text()))).collect(),
            cells: fields.iter().map(cell).collect(),
        })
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
