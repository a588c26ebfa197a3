//! One note for each reason. It quotes its first few items, and gives the lines of all.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::config::settings::{Key, unique};
use crate::config::source::Document;
use crate::model::text::listed;

const QUOTED: RangeInclusive<usize> = 3..=8;

/// A place, and what stands there.
type Quote = (usize, String);

#[derive(Default)]
pub struct Notes(Vec<(Key, String, Vec<Quote>)>);

impl Notes {
    pub fn add(&mut self, key: Key, at: usize, why: impl Display, item: impl Display) {
        let (why, item) = (why.to_string(), (at, item.to_string()));
        match self.0.iter_mut().find(|it| it.0 == key && it.1 == why) {
            Some((.., items)) => items.push(item),
            None => self.0.push((key, why, vec![item])),
        }
    }

    pub fn lines(self, document: &Document) -> impl Iterator<Item = (Key, String)> {
        self.0.into_iter().filter_map(|(key, why, items)| Some((key, note(document, &why, items, 0)?)))
    }
}

/// Such as ``a.md:3: why: `x`, `y` (line 8); also 9-12, 40``. An empty item only adds its line.
/// `wanted` asks for more quotes than the usual few.
pub(in crate::config) fn note(document: &Document, why: &str, items: Vec<Quote>, wanted: usize) -> Option<String> {
    let most = wanted.clamp(*QUOTED.start(), *QUOTED.end());
    let line = |item: &Quote| document.line_number(item.0);
    let mut quoted = unique(items.iter().filter(|(_, text)| !text.is_empty()), |(_, text)| text.clone());
    let more = if quoted.len() > most { ", …" } else { "" };
    quoted.truncate(most);
    quoted.sort_by_key(|(at, _)| *at);
    let Some(first) = quoted.first() else {
        return Some(format!("{}: {why}", document.origins(items.iter().map(|(at, _)| *at))?));
    };
    let shown = quoted
        .iter()
        .map(|it| if line(it) == line(first) { it.1.clone() } else { format!("{} (line {})", it.1, line(it)) });
    let others = items.iter().filter(|item| quoted.iter().all(|it| line(it) != line(item))).map(|(at, _)| *at);
    let others = document.line_ranges(others).map_or(more.to_owned(), |lines| format!("; also at {lines}"));
    Some(format!("{}: {why}: {}{others}", document.origin(first.0), listed(shown, most)))
}
