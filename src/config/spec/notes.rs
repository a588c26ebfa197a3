//! What a spec says that no reader took, gathered into one note for each reason.

use std::fmt::Display;

use crate::config::settings::{Key, unique};
use crate::model::text::listed;

/// Each has its key, its reason, the origin of its first item, and its items.
#[derive(Default)]
pub struct Notes(Vec<(Key, String, String, Vec<String>)>);

impl Notes {
    pub fn add(&mut self, key: Key, origin: String, why: impl Display, item: impl Display) {
        let why = why.to_string();
        match self.0.iter_mut().find(|(other, reason, ..)| *other == key && *reason == why) {
            Some((.., items)) => items.push(item.to_string()),
            None => self.0.push((key, why, origin, vec![item.to_string()])),
        }
    }

    pub fn lines(self) -> impl Iterator<Item = (Key, String)> {
        let line = |why, origin, items| format!("{origin}: {why}: {}", listed(unique(items, String::clone), 4));
        self.0.into_iter().map(move |(key, why, origin, items)| (key, line(why, origin, items)))
    }
}
