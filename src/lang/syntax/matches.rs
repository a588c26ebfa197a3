//! Runs a further query over a file, for a rule that most changes do not need.

use std::ops::Range;

use tree_sitter::{QueryCursor, StreamingIterator};

use super::elements;
use super::source::Source;

/// Each capture of one match: its name, and where it lies.
pub type Match = Vec<(String, Range<usize>)>;

impl Source {
    /// Captures that start with `_` are left out. Empty where the file has no grammar, or is too large to parse.
    pub fn matches(&self, query: &'static str) -> Vec<Match> {
        let grammar = self.grammar.filter(|_| !self.text.is_empty() && !query.is_empty());
        let Some((grammar, tree)) = grammar.and_then(|it| Some((it, elements::tree(it, &self.text)?))) else {
            return Vec::new();
        };
        let (query, mut matches) = (grammar.compiled(query), Vec::new());
        QueryCursor::new().matches(&query, tree.root_node(), self.text.as_bytes()).for_each(|found| {
            let named = found.captures().iter().map(|it| (query.capture_names()[it.index as usize], it.node));
            let shared = named.filter(|(name, _)| !name.starts_with('_'));
            matches.push(shared.map(|(name, node)| (name.to_owned(), node.byte_range())).collect());
        });
        matches
    }
}
