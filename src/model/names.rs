//! Short tables of names, written as one string.

/// Patterns with spaces between them. A `*` stands for any text, and a leading `!` makes an exception to later patterns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Names(pub &'static str);

impl Names {
    pub const NONE: Self = Self("");

    pub fn iter(self) -> impl Iterator<Item = &'static str> + Clone {
        self.0.split_ascii_whitespace()
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn has(self, name: impl AsRef<[u8]>) -> bool {
        let name = name.as_ref();
        let matches = |pattern: &&str| {
            let pattern = pattern.strip_prefix('!').unwrap_or(pattern).as_bytes();
            match pattern.iter().position(|&byte| byte == b'*') {
                Some(at) => name.strip_prefix(&pattern[..at]).is_some_and(|rest| rest.ends_with(&pattern[at + 1..])),
                None => pattern == name,
            }
        };
        self.iter().find(matches).is_some_and(|pattern| !pattern.starts_with('!'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_pattern_that_matches_decides() {
        let names = Names("!test_helper test_* *_spec a*a Makefile");
        for name in ["test_cart", "cart_spec", "aa", "Makefile"] {
            assert!(names.has(name), "{name}");
        }
        for name in ["test_helper", "a", "Makefile.am", "spec", ""] {
            assert!(!names.has(name), "{name}");
        }
    }
}
