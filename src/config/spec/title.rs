//! What a spec or a list of tasks is called.

use super::outline::{Block, Shape};
use super::topics::{self, Rank, Topic};
use super::wording::Wording;

/// The title names the change, as in "Validation of dates", so it gives no topic to what follows.
pub fn take_from(blocks: &mut [Block], has_other: bool) -> Option<String> {
    let is_heading = |block: &&mut Block| matches!(block.shape, Shape::Heading(..));
    let mut headings = blocks.iter_mut().filter(is_heading);
    let Shape::Heading(level, text) = &mut headings.next()?.shape else { return None };
    let has_peer = headings.any(|block| matches!(block.shape, Shape::Heading(other, _) if other <= *level));
    let named = topics::meaning(text.mask());
    let is_section = named.topic != Topic::Other && (*level > 1 || (has_peer && named.rank == Rank::Explicit));
    let is_part = *level > 1 && (has_other || has_peer && text.mask().starts_with(char::is_numeric));
    (!is_section && !is_part && !is_generic(text.mask())).then(|| std::mem::take(text).plain().replace('`', ""))
}

/// Such as "Tasks" or "Overview", which tell nothing about the change.
pub fn is_generic(name: &str) -> bool {
    let names = "why|goal|goals|task|tasks|description|summary|overview|context|problem|background|objective|plan|plans|\
        spec|specs|proposal|design|requirements|prd|readme|implementation plan|implementation tasks|requirements document|\
        purpose|introduction|user story|story|status|added requirements|modified requirements|removed requirements|";
    Wording::of(name).is(names)
}

/// `add-fares/tasks.md` is named by its directory.
pub fn from_path(path: &str) -> String {
    let stem = path.trim_end_matches(".md").trim_end_matches(".json");
    let mut names = stem.rsplit('/').filter(|name| !name.starts_with('.'));
    names.clone().find(|name| !is_generic(name)).or(names.next()).unwrap_or("spec").to_owned()
}
