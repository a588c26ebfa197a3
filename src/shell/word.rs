//! A word of a command: its text without quotes, and what it expands to.

use std::ops::Range;

use tree_sitter::Node;

use super::parser::children;

/// Stands for an expansion while quotes are removed. No command can hold it.
const PLACEHOLDER: &str = "\0";

#[derive(Clone, Debug)]
pub struct Word {
    /// Without quotes, and with expansions as they are written.
    pub text: String,
    pub range: Range<usize>,
    /// As `text`, with a placeholder for each of `expansions`.
    template: String,
    expansions: Vec<String>,
}

impl Word {
    /// The word with `~` and the variables that `value_of` knows filled in. What cannot be told becomes `*`.
    pub fn expand(&self, mut value_of: impl FnMut(&str) -> Option<String>) -> String {
        let values = self.expansions.iter().map(|written| expand(written, &mut value_of).unwrap_or_else(|| "*".into()));
        fill(&self.template, values)
    }

    pub fn is_literal(&self) -> bool {
        self.expansions.is_empty()
    }

    /// One word, or those of an array or of a condition such as `[ -f a ]`.
    pub(super) fn all_in(node: Node, source: &str) -> Vec<Self> {
        match node.kind() {
            "array" | "binary_expression" | "unary_expression" | "parenthesized_expression" => {
                let parts = children(node).into_iter().filter(|part| !matches!(part.kind(), "(" | ")" | "comment"));
                parts.flat_map(|part| Self::all_in(part, source)).collect()
            }
            _ => vec![Self::unquoted(node, source)],
        }
    }

    pub(super) fn verbatim(text: &str, range: Range<usize>) -> Self {
        Self { template: text.into(), text: text.into(), range, expansions: Vec::new() }
    }

    fn unquoted(node: Node, source: &str) -> Self {
        let (range, written) = (node.byte_range(), &source[node.byte_range()]);
        let is_home = written == "~" || written.starts_with("~/");
        let places = is_home.then_some(range.start..range.start + 1).into_iter().chain(expansions_in(node));
        let (mut quoted, mut expansions, mut at) = (String::new(), Vec::new(), range.start);
        for place in places {
            // In a string, the grammar counts the spaces before an expansion as part of it.
            let expansion = source[place.clone()].trim_start();
            quoted.extend([&source[at..place.end - expansion.len()], PLACEHOLDER]);
            expansions.push(expansion.to_owned());
            at = place.end;
        }
        quoted.push_str(&source[at..range.end]);
        let template = shlex::split(&quoted).map_or(quoted, |parts| parts.join(" "));
        Self { text: fill(&template, expansions.iter().cloned()), range, template, expansions }
    }
}

fn expansions_in(node: Node) -> Vec<Range<usize>> {
    match node.kind().ends_with("expansion") || node.kind().ends_with("_substitution") {
        true => vec![node.byte_range()],
        false => children(node).into_iter().flat_map(expansions_in).collect(),
    }
}

fn fill(template: &str, mut values: impl Iterator<Item = String>) -> String {
    template.split(PLACEHOLDER).map(|literal| literal.to_owned() + &values.next().unwrap_or_default()).collect()
}

/// Knows `~`, `$V`, `${V}`, `${V[@]}` and `${V:-default}`.
fn expand(written: &str, value_of: &mut impl FnMut(&str) -> Option<String>) -> Option<String> {
    let Some(inside) = written.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')) else {
        return value_of(if written == "~" { "HOME" } else { written.strip_prefix('$')? });
    };
    let Some((name, default)) = inside.split_once(['-', '=']) else { return value_of(inside.trim_end_matches("[@]")) };
    let default = default.trim_matches(['"', '\'']);
    value_of(name.trim_end_matches(':')).or_else(|| (!default.contains('$')).then(|| default.to_owned()))
}
