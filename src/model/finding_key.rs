//! What an answer at the gates `changed-dependencies`, `tests`, `proof` and `inherited` excuses.

use serde::{Deserialize, Serialize};

use super::hash::short_hash;

/// One finding. An answer holds for as long as a rule comes up with the same key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum FindingKey {
    /// A test no longer runs, or has only this many cases left. With no test: this many tests are missing.
    Lost(Subject, Option<u64>),
    /// An old test fails, and the tests now have the form with this hash.
    Changed(Subject, String),
    /// It fails as it did at baseline, with this signature.
    Waived(Subject, String),
    Flaky(Subject),
    /// A name that the spec requires.
    Required(String),
    /// The path of a file on the test side that a check wrote.
    Wrote(String),
    /// The path of a built file from the checkout that the change has put out of date.
    Stale(String),
    /// The directory of a nested project whose tests no check runs.
    Unchecked(String),
    /// No test tells the tree with this id from the base.
    Untested(String),
    /// The user's dependencies changed during the turn with this index.
    Dependencies(usize),
    /// The hash of a doubt, as it was shown.
    Doubt(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    check: String,
    /// Empty for the check as a whole. It is one line, so that the stored form can be read back.
    test: String,
}

impl Subject {
    pub fn new(check: &str, test: &str) -> Self {
        Self { check: check.into(), test: test.replace('\n', " ") }
    }
}

impl FindingKey {
    pub fn check(&self) -> Option<&str> {
        match self {
            Self::Lost(it, _) | Self::Changed(it, _) | Self::Waived(it, _) | Self::Flaky(it) => Some(&it.check),
            _ => None,
        }
    }

    fn subject_mut(&mut self) -> Option<&mut Subject> {
        match self {
            Self::Lost(it, _) | Self::Changed(it, _) | Self::Waived(it, _) | Self::Flaky(it) => Some(it),
            _ => None,
        }
    }

    pub fn check_mut(&mut self) -> Option<&mut String> {
        self.subject_mut().map(|subject| &mut subject.check)
    }

    /// The key as it travels where its check is hidden: with a hash in the place of the test's name.
    pub fn with_test_hashed(mut self) -> Self {
        const MARK: &str = "[hidden test] ";
        if let Some(subject) = self.subject_mut().filter(|it| !it.test.starts_with(MARK)) {
            subject.test = format!("{MARK}{}", short_hash(&subject.test));
        }
        self
    }
}

/// The form that journal 1 has: the kind and each part, with a newline after each.
impl From<FindingKey> for String {
    fn from(key: FindingKey) -> Self {
        match key {
            FindingKey::Lost(Subject { check, test }, None) => format!("lost\n{check}\n{test}\n"),
            FindingKey::Lost(Subject { check, test }, Some(count)) => format!("lost\n{check}\n{test}\n{count}\n"),
            FindingKey::Changed(Subject { check, test }, form) => format!("changed\n{check}\n{test}\n{form}\n"),
            FindingKey::Waived(Subject { check, test }, hash) => format!("waived\n{check}\n{test}\n{hash}\n"),
            FindingKey::Flaky(Subject { check, test }) => format!("flaky\n{check}\n{test}\n"),
            FindingKey::Required(name) => format!("required\n{name}\n"),
            FindingKey::Wrote(path) => format!("wrote\n{path}\n"),
            FindingKey::Stale(path) => format!("stale\n{path}\n"),
            FindingKey::Unchecked(path) => format!("unchecked\n{path}\n"),
            FindingKey::Untested(tree) => format!("unshown\n{tree}\n"),
            FindingKey::Doubt(hash) => format!("doubt\n{hash}\n"),
            FindingKey::Dependencies(turn) => format!("dependencies\n{turn}\n"),
        }
    }
}

impl TryFrom<String> for FindingKey {
    type Error = String;

    /// Reads from the right, since a check's name is its command and may have several lines.
    fn try_from(stored: String) -> Result<Self, String> {
        let subject = |text: &str| text.rsplit_once('\n').map(|(check, test)| Subject::new(check, test));
        let read = || {
            let (kind, parts) = stored.strip_suffix('\n')?.split_once('\n')?;
            let (front, last) = parts.rsplit_once('\n').unwrap_or(("", parts));
            Some(match (kind, last.parse()) {
                ("lost", Ok(count)) => Self::Lost(subject(front)?, Some(count)),
                ("lost", _) => Self::Lost(subject(parts)?, None),
                ("changed", _) => Self::Changed(subject(front)?, last.into()),
                ("waived", _) => Self::Waived(subject(front)?, last.into()),
                ("flaky", _) => Self::Flaky(subject(parts)?),
                ("required", _) => Self::Required(parts.into()),
                ("wrote", _) => Self::Wrote(parts.into()),
                ("stale", _) => Self::Stale(parts.into()),
                ("unchecked", _) => Self::Unchecked(parts.into()),
                ("unshown", _) => Self::Untested(parts.into()),
                ("doubt", _) => Self::Doubt(parts.into()),
                ("dependencies", _) => Self::Dependencies(parts.parse().ok()?),
                _ => return None,
            })
        };
        read().ok_or_else(|| format!("{stored:?} is not a finding that can be excused"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_stored_as_journal_1_has_them() {
        let total = || Subject::new("cd a\npytest", "a.py::test_total");
        for (key, stored) in [
            (FindingKey::Lost(total(), Some(2)), "lost\ncd a\npytest\na.py::test_total\n2\n"),
            (FindingKey::Lost(Subject::new("unit", ""), Some(3)), "lost\nunit\n\n3\n"),
            (FindingKey::Lost(Subject::new("unit", "a.py: test_a"), None), "lost\nunit\na.py: test_a\n"),
            (FindingKey::Changed(total(), "0123".into()), "changed\ncd a\npytest\na.py::test_total\n0123\n"),
            (FindingKey::Waived(Subject::new("lint", ""), "ab12".into()), "waived\nlint\n\nab12\n"),
            (FindingKey::Flaky(Subject::new("unit", "two\nlines")), "flaky\nunit\ntwo lines\n"),
            (FindingKey::Required("test_a".into()), "required\ntest_a\n"),
            (FindingKey::Wrote("a.snap".into()), "wrote\na.snap\n"),
            (FindingKey::Untested("4b82".into()), "unshown\n4b82\n"),
            (FindingKey::Unchecked("app".into()), "unchecked\napp\n"),
            (FindingKey::Doubt("9f3c".into()), "doubt\n9f3c\n"),
            (FindingKey::Dependencies(2), "dependencies\n2\n"),
        ] {
            assert_eq!((String::from(key.clone()).as_str(), stored.to_owned().try_into()), (stored, Ok(key)));
        }
    }

    #[test]
    fn a_damaged_key_is_an_error() {
        for stored in ["", "lost\n", "waived\nunit\n", "forgiven\nunit\n"] {
            assert!(FindingKey::try_from(stored.to_owned()).is_err(), "{stored:?}");
        }
    }
}
