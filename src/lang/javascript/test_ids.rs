//! What the ids of JavaScript's runners have in common.

use crate::verdict::parser::*;

pub const SCRIPT_EXTENSIONS: Names = Names("js mjs cjs jsx ts mts cts tsx vue svelte");

pub fn is_script(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| SCRIPT_EXTENSIONS.has(extension))
}

/// Whether an id is just a script's path. A title such as "works in node.js" is not.
pub fn is_whole_file(id: &str) -> bool {
    is_script(id) && !id.contains(' ')
}

/// An id that is a script's path, the titles of the suites and the test's title.
pub fn in_script(id: &str, separator: &str) -> TestId {
    match id.split_once(separator) {
        None if is_whole_file(id) => TestId::of_file(id),
        Some((file, _)) if is_script(file) => TestId::new(id, file, last_part(id, separator), ""),
        _ => titled(id, separator),
    }
}
