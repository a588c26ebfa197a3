//! A parse tree as a sequence of tokens that formatting does not change.

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::Node;

use super::grammar::Capture;
use super::outline::rewrite;

/// A leaf, or the end of a node with several children. Those ends carry the structure: precedence, and indentation.
pub struct Token {
    pub range: Range<usize>,
    /// `None` where it is the text itself.
    pub value: Option<String>,
}

/// A file's text, and what the query said about its tokens, by node.
pub struct Tokenizer<'a> {
    pub text: &'a str,
    pub captured: HashMap<usize, Capture>,
}

#[derive(Default)]
struct OpenNode {
    children: usize,
    /// Inside brackets a semicolon is not optional: `[0; 2]`.
    has_bracket: bool,
}

impl Tokenizer<'_> {
    fn is(&self, node: Node, capture: Capture) -> bool {
        self.captured.get(&node.id()) == Some(&capture)
    }

    /// The tokens in the order that they end. This keeps its own stack, since source may nest deeply.
    pub fn tokens(&self, root: Node) -> Vec<Token> {
        let (mut tokens, mut open, mut cursor) = (Vec::<Token>::new(), vec![OpenNode::default()], root.walk());
        let mut has_node = cursor.goto_first_child();
        while let Some(parent) = open.last_mut() {
            if !has_node {
                let children = open.pop().map_or(0, |node| node.children);
                let Some(parent) = open.last_mut().filter(|_| cursor.goto_parent()) else { break };
                parent.children += children.min(1);
                let range = cursor.node().byte_range();
                tokens.extend((children > 1).then(|| Token { range, value: Some(format!("\u{1}{children}")) }));
                has_node = cursor.goto_next_sibling();
                continue;
            }
            let (node, range) = (cursor.node(), cursor.node().byte_range());
            let text = self.text.get(range.clone()).unwrap_or_default();
            let is_comment = node.kind().ends_with("comment") && !self.is(node, Capture::Directive);
            let is_layout = text.is_empty()
                || !node.is_named() && text.trim_start().is_empty()
                || text == ";" && !parent.has_bracket;
            if !(is_comment || is_layout || self.is(node, Capture::Layout)) {
                let is_string = self.is(node, Capture::String);
                if !is_string && !node.is_error() && self.is_all_children(node) && cursor.goto_first_child() {
                    open.push(OpenNode::default());
                    continue;
                }
                let is_comma = |last: &mut Token| self.text.get(last.range.clone()) == Some(",");
                if matches!(text, ")" | "]" | "}") && tokens.pop_if(is_comma).is_some() {
                    parent.children = parent.children.saturating_sub(1);
                }
                parent.children += 1;
                parent.has_bracket |= matches!(text, "(" | "[");
                let value = is_string.then(|| self.string(node, |code| format!("\u{1}{code}")));
                tokens.push(Token { range, value: value.map(|(prefix, value)| format!("{prefix}\"{value}")) });
            }
            has_node = cursor.goto_next_sibling();
        }
        tokens
    }

    /// False where a grammar gives part of the node's text no child of its own. The node is then one token.
    fn is_all_children(&self, node: Node) -> bool {
        let is_layout = |gap: Range<usize>| {
            self.text.get(gap).is_none_or(|gap| gap.chars().all(|it| it.is_whitespace() || ";\\".contains(it)))
        };
        let mut end = node.start_byte();
        node.children(&mut node.walk()).all(|it| is_layout(std::mem::replace(&mut end, it.end_byte())..it.start_byte()))
            && is_layout(end..node.end_byte())
    }

    /// What comes before a string's quotes, and its value.
    fn string(&self, node: Node, interpolated: impl Fn(&str) -> String) -> (&str, String) {
        let (mut edits, mut waiting) = (Vec::new(), vec![node]);
        let (start, text) = (node.start_byte(), self.text_of(node));
        let open = text.find(['"', '\'', '`']).filter(|&at| !text[..at].contains(['%', '<']));
        let quotes = open.map_or("", |at| {
            let is_triple = text.len() >= at + 6 && text.as_bytes()[at..at + 3] == [text.as_bytes()[at]; 3];
            &text[at..at + if is_triple { 3 } else { 1 }]
        });
        let inside = open.map_or(0, |at| at + quotes.len());
        let content = text[inside..].rsplit_once(quotes).map_or(&text[inside..], |(content, _)| content);
        while let Some(part) = waiting.pop() {
            let range =
                part.start_byte().saturating_sub(start + inside)..part.end_byte().saturating_sub(start + inside);
            if self.is(part, Capture::Interpolation) {
                edits.push((range, interpolated(self.text_of(part))));
            } else if part.kind().contains("escape") {
                edits.push((range, unescape(self.text_of(part))));
            } else {
                waiting.extend(part.named_children(&mut part.walk()));
            }
        }
        // Some grammars have no node for an escaped quote.
        let value =
            if edits.is_empty() && quotes == "'" { content.replace("\\'", "'") } else { rewrite(content, edits) };
        (&text[..open.unwrap_or(0)], value)
    }

    /// The value of a string, or of strings that are joined, with a placeholder for all else.
    pub fn title(&self, node: Node) -> String {
        let placeholder =
            |code: &str| format!("${{{}}}", code.replace(|it: char| !it.is_alphanumeric() && !"_.".contains(it), ""));
        let (mut title, mut waiting) = (String::new(), vec![node]);
        while let Some(part) = waiting.pop() {
            if self.is(part, Capture::String) {
                title += &self.string(part, placeholder).1;
            } else if part.child(1).is_some_and(|operator| operator.kind() == "+") {
                waiting.extend(part.child(2).into_iter().chain(part.child(0)));
            } else {
                title += &placeholder(self.text_of(part));
            }
        }
        title
    }

    pub fn text_of(&self, node: Node) -> &str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }
}

fn unescape(escape: &str) -> String {
    let code = |digits: &str| u32::from_str_radix(digits.trim_matches(['{', '}']), 16).ok().and_then(char::from_u32);
    match escape.strip_prefix('\\').and_then(|rest| rest.split_at_checked(1)) {
        Some(("n", "")) => "\n".into(),
        Some(("t", "")) => "\t".into(),
        Some(("r", "")) => "\r".into(),
        Some(("\n" | "\r", _)) => String::new(),
        Some(("x" | "u" | "U", digits)) => code(digits).map_or_else(|| escape.into(), String::from),
        Some((mark, "")) if !mark.contains(char::is_alphanumeric) => mark.into(),
        _ => escape.into(),
    }
}
