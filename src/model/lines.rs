//! Which of a change's lines the tests ran.

use serde::{Deserialize, Serialize};

use super::path::RepoPath;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FileLines {
    pub path: RepoPath,
    /// Counted from 1, and in order.
    pub lines: Vec<usize>,
}

/// The statements that a change adds to the product, other than those that raise an error or log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct AddedStatements {
    /// How many are known to have run.
    pub run: usize,
    /// The first line of each that did not.
    pub not_run: Vec<FileLines>,
    /// Changed source of which it is not known what ran.
    pub unknown: Vec<RepoPath>,
}

impl AddedStatements {
    pub fn count_not_run(&self) -> usize {
        self.not_run.iter().map(|file| file.lines.len()).sum()
    }
}

/// `cart.py:3-7, 9`
impl std::fmt::Display for FileLines {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let stretches = self.lines.chunk_by(|line, next| line + 1 == *next).map(|stretch| match stretch {
            [first, .., last] => format!("{first}-{last}"),
            _ => stretch[0].to_string(),
        });
        write!(formatter, "{}:{}", self.path, super::text::listed(stretches, 20))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_in_a_row_are_one_stretch() {
        assert_eq!(FileLines { path: "a.py".into(), lines: vec![3, 4, 5, 9] }.to_string(), "a.py:3-5, 9");
    }
}
