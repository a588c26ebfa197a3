//! A parse tree as a sequence of tokens that formatting does not change.

use std::collections::HashSet;
use std::ops::Range;

use tree_sitter::Node;

use super::grammar::Capture;
use super::outline::rewrite;
use crate::model::names::Names;

/// A leaf, or the end of a node with several children. Those ends carry the structure: precedence, and indentation.
pub struct Token {
    pub range: Range<usize>,
    /// `None` where it is the text itself.
    pub value: Option<String>,
}

/// A file's text, and what the query said about its tokens, by node.
pub struct Tokenizer<'a> {
    pub text: &'a str,
    pub captured: HashSet<(usize, Capture)>,
}

impl Tokenizer<'_> {
    fn is(&self, node: Node, capture: Capture) -> bool {
        self.captured.contains(&(node.id(), capture))
    }

    /// Adds the tokens of the node's children in the order that they end, and counts the children that have any.
    pub fn add_children(&self, parent: Node, tokens: &mut Vec<Token>) -> usize {
        let (mut count, mut end, mut is_in_brackets) = (0, parent.start_byte(), false);
        let children: Vec<_> = parent.children(&mut parent.walk()).collect();
        for at in 0..=children.len() {
            // A grammar may give part of a node's text no child of its own.
            let gap = end..children.get(at).map_or(parent.end_byte(), Node::start_byte);
            if self
                .text
                .get(gap.clone())
                .is_some_and(|gap| gap.contains(|it: char| !it.is_whitespace() && !";\\".contains(it)))
            {
                tokens.push(Token { range: gap, value: None });
                count += 1;
            }
            let Some(&node) = children.get(at) else { break };
            let (range, text) = (node.byte_range(), self.text_of(node));
            (end, is_in_brackets) = (range.end, is_in_brackets || matches!(text, "(" | "["));
            let is_comment = node.kind().ends_with("comment") && !self.is(node, Capture::Directive);
            let is_last =
                || children[at + 1..].iter().find(|it| !it.is_extra()).is_some_and(|it| Names(") ] }").has(it.kind()));
            // Inside brackets a semicolon is not optional: `[0; 2]`.
            let is_optional = text == ";" && !is_in_brackets || text == "," && is_last();
            if is_comment || is_optional || self.is(node, Capture::Layout) || text.is_empty() || node.kind() == "\n" {
                continue;
            }
            if self.is(node, Capture::String) {
                let (prefix, value) = self.string(node, |code| format!("\u{1}{code}"));
                tokens.push(Token { range, value: Some(format!("{prefix}\"{value}")) });
            } else if node.child_count() == 0 {
                tokens.push(Token { range, value: None });
            } else {
                match self.add_children(node, tokens) {
                    0 => continue,
                    1 => {}
                    several => tokens.push(Token { range, value: Some(format!("\u{1}{several}")) }),
                }
            }
            count += 1;
        }
        count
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
