//! Path patterns: gitignore globs, anchored at the repository root.

use std::collections::HashMap;

use globset::{GlobBuilder, GlobSet};

use crate::model::path::RepoPath;
use crate::model::plan::Pattern;

const SET_SIZE: usize = 32;
const VALIDATED: &str = "patterns are validated when they are read";

/// A list of patterns, compiled. A pattern that matches a directory covers everything in it.
#[derive(Debug, Default)]
pub struct Globs {
    plain: HashMap<Vec<u8>, usize>,
    /// Several sets, since one has a size limit.
    wild: Vec<GlobSet>,
    wild_positions: Vec<usize>,
}

impl Globs {
    /// Every pattern is anchored, so `*.md` means the root's files only.
    pub fn anchored(patterns: &[Pattern]) -> Self {
        Self::compile(patterns, false)
    }

    /// As `anchored`, except that a wildcard with no slash, such as `*.lock`, matches at any depth.
    pub fn floating(patterns: &[Pattern]) -> Self {
        Self::compile(patterns, true)
    }

    fn compile(patterns: &[Pattern], floating: bool) -> Self {
        let mut globs = Self::default();
        let mut wild = Vec::new();
        for (position, pattern) in patterns.iter().enumerate() {
            let text = pattern.text.trim_matches('/');
            // A glob also matches its own spelling, so `app/[id]/page.tsx` works before that file exists.
            globs.plain.entry(if text == "." { Vec::new() } else { text.into() }).or_insert(position);
            if pattern.is_plain() {
                continue;
            }
            let floats = floating && !pattern.text.trim_end_matches('/').contains('/');
            let text = if floats { format!("**/{text}") } else { text.to_owned() };
            wild.push(GlobBuilder::new(&text).literal_separator(true).build().expect(VALIDATED));
            globs.wild_positions.push(position);
        }
        globs.wild = wild.chunks(SET_SIZE).map(|chunk| GlobSet::new(chunk).expect(VALIDATED)).collect();
        globs
    }

    /// The position of a pattern that covers `path`, the most specific one first.
    pub fn find(&self, path: &RepoPath) -> Option<usize> {
        let mut candidates = path.lineage();
        candidates.find_map(|candidate| {
            let in_set = |(at, set): (usize, &GlobSet)| Some(at * SET_SIZE + set.matches(candidate.as_path()).first()?);
            let wild = || self.wild.iter().enumerate().find_map(in_set).map(|found| self.wild_positions[found]);
            self.plain.get(candidate.as_bytes()).copied().or_else(|| if candidate.is_root() { None } else { wild() })
        })
    }

    pub fn covers(&self, path: &RepoPath) -> bool {
        self.find(path).is_some()
    }

    /// Whether a pattern spells out exactly this path.
    pub fn names(&self, path: &RepoPath) -> bool {
        self.plain.contains_key(path.as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(build: fn(&[Pattern]) -> Globs, pattern: &str, path: &str) -> bool {
        build(&[Pattern::new(pattern)]).covers(&path.into())
    }

    #[test]
    fn patterns_are_anchored_and_directories_cover_their_contents() {
        for (pattern, path, expected) in [
            ("README.md", "README.md", true),
            ("README.md", "docs/README.md", false),
            ("src", "src/a/b.rs", true),
            ("src/", "src2/b.rs", false),
            ("src/*.rs", "src/a/b.rs", false),
            ("src/**/*.rs", "src/a/b.rs", true),
            ("packages/*/", "packages/a/index.js", true),
            ("*.md", "docs/a.md", false),
            ("app/[id]/page.tsx", "app/[id]/page.tsx", true),
            (".", "any/thing", true),
        ] {
            assert_eq!(covers(Globs::anchored, pattern, path), expected, "{pattern} on {path}");
        }
    }

    #[test]
    fn only_a_wildcard_without_a_slash_floats() {
        assert!(covers(Globs::floating, "*.lock", "a/b/uv.lock"));
        assert!(!covers(Globs::floating, "/*.lock", "a/uv.lock"));
        assert!(!covers(Globs::floating, "uv.lock", "a/uv.lock"));
    }

    #[test]
    fn no_pattern_is_dropped_from_a_list_too_large_for_one_expression() {
        let patterns: Vec<_> = (0..400).map(|at| Pattern::new(format!("d{at}/*{}", "?".repeat(2000)))).collect();
        let path = format!("d399/{}", "x".repeat(2000));
        assert_eq!(Globs::anchored(&patterns).find(&path.as_str().into()), Some(399));
    }

    #[test]
    fn a_stored_pattern_that_does_not_compile_is_an_error() {
        let read = |json| serde_json::from_str::<Pattern>(json).map_err(|error| error.to_string());
        assert!(read(r#"{"text": "src/[a"}"#).unwrap_err().contains("not a valid glob"));
        assert_eq!(read(r#"{"text": "src/[a", "literal": true}"#), Ok(Pattern::literal("src/[a")));
    }

    #[test]
    fn a_literal_pattern_is_no_glob() {
        let globs = Globs::anchored(&[Pattern::literal("app/[id]/page.tsx")]);
        assert!(globs.covers(&"app/[id]/page.tsx".into()));
        assert!(!globs.covers(&"app/i/page.tsx".into()));
    }
}
