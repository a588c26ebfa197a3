//! Files that hold both source and tests, and how the test side of one version is set into another.

use std::collections::HashMap;
use std::ops::Range;

/// The parts of a file that belong to the test side.
#[derive(Default)]
pub struct Outline {
    pub pieces: Vec<Piece>,
    /// Where a piece that the file lacks would go, by the name of its container.
    pub slots: HashMap<String, usize>,
    namesakes: HashMap<(String, String), usize>,
}

pub struct Piece {
    /// Its container, its name, and how many of that name come before it. This is the same in both versions.
    key: (String, String, usize),
    pub range: Range<usize>,
    /// For documentation, its examples. It belongs to an item of the source, so it is never added or removed alone.
    pub examples: Option<String>,
}

impl Outline {
    /// For a file whose pieces may go at its end.
    pub fn appending(text: &str) -> Self {
        Self { slots: [(String::new(), text.trim_end().len())].into(), ..Self::default() }
    }

    pub fn add(&mut self, container: &str, name: &str, range: Range<usize>, examples: Option<String>) {
        let count = self.namesakes.entry((container.into(), name.into())).and_modify(|count| *count += 1).or_default();
        self.pieces.push(Piece { key: (container.into(), name.into(), *count), range, examples });
    }

    /// The pieces of `text`, one after another.
    pub fn test_side(&self, text: &str) -> String {
        let parts = self.pieces.iter().map(|piece| piece.examples.as_deref().unwrap_or(&text[piece.range.clone()]));
        parts.filter(|part| !part.is_empty()).map(|part| format!("{}\n", part.trim_matches('\n'))).collect()
    }
}

/// `host` with the test side of `donor` in place of its own.
pub fn splice(host: &str, own: &Outline, donor: &str, given: &Outline) -> String {
    let mut unused: HashMap<_, _> = given.pieces.iter().map(|piece| (&piece.key, piece)).collect();
    let mut edits = Vec::new();
    for piece in &own.pieces {
        match unused.remove(&piece.key) {
            Some(other) if piece.examples.is_some() && piece.examples == other.examples => {}
            Some(other) => edits.push((piece.range.clone(), donor[other.range.clone()].to_owned())),
            None if piece.examples.is_none() => edits.push((piece.range.clone(), String::new())),
            None => {}
        }
    }
    for piece in given.pieces.iter().filter(|piece| piece.examples.is_none() && unused.contains_key(&piece.key)) {
        if let Some(&slot) = own.slots.get(&piece.key.0) {
            let text = &donor[piece.range.clone()];
            let gap = if text.starts_with(['\n', '\r']) { "" } else { "\n" };
            edits.push((slot..slot, format!("{gap}{text}")));
        }
    }
    rewrite(host, edits)
}

/// `text` with each range replaced. A range that starts inside an earlier one is left to that one.
pub fn rewrite(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, !range.is_empty()));
    let (mut result, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        if let Some(kept) = text.get(done..range.start) {
            result.extend([kept, &replacement]);
            done = range.end;
        }
    }
    result + text.get(done..).unwrap_or_default()
}
