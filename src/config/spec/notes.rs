//! What a spec says that no reader took, gathered into one note for each reason.

use std::collections::HashSet;
use std::fmt::Display;

use crate::config::settings::{Key, unique};
use crate::model::text::listed;

pub struct Notes<'a> {
    notes: Vec<Note>,
    /// Items from these origins are never gathered with the others.
    shared_origins: Option<&'a HashSet<String>>,
}

struct Note {
    key: Key,
    why: String,
    is_shared: bool,
    /// That of its first item.
    origin: String,
    items: Vec<String>,
}

impl<'a> Notes<'a> {
    pub fn new(shared_origins: Option<&'a HashSet<String>>) -> Self {
        Self { notes: Vec::new(), shared_origins }
    }

    pub fn add(&mut self, key: Key, origin: String, why: impl Display, item: impl Display) {
        let (why, is_shared) = (why.to_string(), self.shared_origins.is_some_and(|all| all.contains(&origin)));
        match self.notes.iter_mut().find(|it| it.key == key && it.why == why && it.is_shared == is_shared) {
            Some(note) => note.items.push(item.to_string()),
            None => self.notes.push(Note { key, why, is_shared, origin, items: vec![item.to_string()] }),
        }
    }

    pub fn lines(self) -> impl Iterator<Item = (Key, String)> {
        self.notes.into_iter().map(|Note { key, why, origin, items, .. }| {
            (key, format!("{origin}: {why}: {}", listed(unique(items, String::clone), 4)))
        })
    }
}
