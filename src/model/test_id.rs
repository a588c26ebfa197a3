//! A test's id, and the names by which a person may ask for that test.

use serde::{Deserialize, Serialize};

/// An id as its runner spells it, and where its parts are. Ids are equal when they are spelled alike.
///
/// In `tests/a.py::Cart::test_total[2]` the file is `tests/a.py`, the name `test_total` and the case `[2]`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TestId {
    /// Paths in it start from the check's directory.
    #[serde(rename = "id")]
    spelling: String,
    /// The end of the file, the start of the name and the start of the case. Journals of 0.1.0 do not have them.
    #[serde(rename = "at")]
    offsets: Option<[usize; 3]>,
    /// Where the runner's own spelling starts, after `packages/web/` or `web: `.
    #[serde(rename = "from", skip_serializing_if = "Option::is_none")]
    package_end: Option<usize>,
    #[serde(skip_serializing_if = "TestKind::is_test")]
    pub kind: TestKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestKind {
    #[default]
    Test,
    /// An example in documentation. Its case is its line number, which any edit above it moves.
    Doctest,
    /// A file that is reported in place of its tests: it did not load, was skipped whole, or has none.
    File,
    /// A hook that is reported as a test because it failed.
    Hook,
}

impl TestKind {
    pub fn is_test(&self) -> bool {
        *self == Self::Test
    }
}

impl TestId {
    /// `spelling` starts with `file`, and ends with `name` and then `case`. `file` and `case` may be empty.
    pub fn new(spelling: &str, file: &str, name: &str, case: &str) -> Self {
        let case_start = spelling.len() - case.len();
        let offsets = Some([file.len(), case_start - name.len(), case_start]);
        Self { spelling: spelling.to_owned(), offsets, package_end: None, kind: TestKind::Test }
    }

    pub fn of_file(path: &str) -> Self {
        Self::new(path, path, path, "").with_kind(TestKind::File)
    }

    pub fn with_kind(self, kind: TestKind) -> Self {
        Self { kind, ..self }
    }

    /// For a runner that gave the test's own title, which may hold separators or look like a hook.
    pub fn with_title(self, title: &str) -> Self {
        if title == self.name() || !self.spelling.ends_with(title) {
            return self;
        }
        Self::new(&self.spelling, self.file().unwrap_or_default(), title, "")
    }

    /// Packages of a workspace may have tests of the same name. A directory becomes part of the test's file.
    pub fn in_package(self, package: &str, is_directory: bool) -> Self {
        let is_path = is_directory && self.file().is_some();
        let start = [package, if is_path { "/" } else { ": " }].concat();
        // Some runners give paths from the workspace's root.
        if package.is_empty() || (is_path && self.spelling.starts_with(&start)) {
            return self;
        }
        let offsets = Some(self.offsets().map(|offset| offset + start.len()));
        Self { package_end: Some(start.len()), spelling: start + &self.spelling, offsets, ..self }
    }

    /// What comes before the runner's own spelling, and that spelling.
    fn split_at_package(&self) -> (&str, &str) {
        self.spelling.split_at(self.spelling.floor_char_boundary(self.package_end.unwrap_or(0)))
    }

    /// The package's directory, or else the label that a task runner gave it.
    pub fn package(&self) -> Option<&str> {
        let (start, _) = self.split_at_package();
        start.strip_suffix('/').or(start.strip_suffix(": "))
    }

    /// The id as its runner spells it, without the package.
    pub fn local(&self) -> &str {
        self.split_at_package().1
    }

    /// As [`local`](Self::local), with its parts.
    pub fn without_package(&self) -> Self {
        let (package, own) = self.split_at_package();
        let offsets = Some(self.offsets().map(|offset| offset.saturating_sub(package.len())));
        Self { spelling: own.to_owned(), offsets, package_end: None, kind: self.kind }
    }

    pub fn has_parts(&self) -> bool {
        self.offsets.is_some()
    }

    /// Offsets are clamped, since a journal may have been edited or had its paths replaced.
    fn offsets(&self) -> [usize; 3] {
        self.offsets.unwrap_or([0, 0, usize::MAX]).map(|offset| self.spelling.floor_char_boundary(offset))
    }

    pub fn as_str(&self) -> &str {
        &self.spelling
    }

    pub fn file(&self) -> Option<&str> {
        let (package, _) = self.split_at_package();
        let start = if package.ends_with('/') { 0 } else { package.len() };
        self.spelling.get(start..self.offsets()[0]).filter(|file| !file.is_empty())
    }

    /// The function's name or the title, as the source has it.
    pub fn name(&self) -> &str {
        self.without_case().get(self.offsets()[1]..).unwrap_or_default()
    }

    /// What tells one set of parameters, or one subtest, from the others.
    pub fn case(&self) -> &str {
        &self.spelling[self.offsets()[2]..]
    }

    /// What all cases of the test share.
    pub fn without_case(&self) -> &str {
        &self.spelling[..self.offsets()[2]]
    }

    pub fn is_load_failure(&self) -> bool {
        matches!(self.kind, TestKind::File | TestKind::Hook)
    }

    /// Whether this is a subtest of `parent`, at any depth.
    pub fn is_subtest_of(&self, parent: &Self) -> bool {
        self.case().starts_with('/')
            && self.spelling.strip_prefix(parent.as_str()).is_some_and(|it| it.starts_with('/'))
    }

    /// Whether a person means this test by `name`, in a spec, `--test` or `expect_failing`: the id or any tail of it,
    /// with any runner's separators, or the test's file. A name without a case stands for every case.
    pub fn is_named(&self, name: &str) -> bool {
        let name = name.trim();
        let name = name.strip_prefix("./").unwrap_or(name);
        if name.is_empty() {
            return false;
        }
        let own_file = self.file().and_then(|file| file.strip_prefix(self.split_at_package().0));
        if self.spelling == name || self.file() == Some(name) || own_file == Some(name) {
            return true;
        }
        let name = name.strip_suffix("()").unwrap_or(name);
        if self.case().starts_with('/') {
            // A subtest's spaces are spelled as underscores, and a subtest stands for those inside it.
            let (path, name) = (format!("/{}{}/", self.name(), self.case()), format!("/{}/", name.replace(' ', "_")));
            if path.starts_with(&name) || path.ends_with(&name) {
                return true;
            }
        }
        let wanted = words(name);
        // Some runners join the parts of an id with a plain space.
        let spaces_divide = self.file().is_none() && !TITLE_SEPARATORS.iter().any(|it| self.spelling.contains(it));
        [self.as_str(), self.without_case(), self.local()].into_iter().map(words).any(|given| {
            // Where the id is the shorter one, the runner left out the suite or the file that the name gives.
            has_tail(&given, &wanted, spaces_divide) || (self.file().is_none() && has_tail(&wanted, &given, false))
        })
    }
}

impl PartialEq for TestId {
    fn eq(&self, other: &Self) -> bool {
        self.spelling == other.spelling
    }
}

impl std::fmt::Display for TestId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(&self.spelling)
    }
}

const TITLE_SEPARATORS: [&str; 2] = [" › ", " > "];

/// A word of a name, and whether a separator comes before it rather than just a space.
type Word<'a> = (&'a str, bool);

fn words(text: &str) -> Vec<Word<'_>> {
    // A module and its file have one name: `a.py::test` is `a.test`.
    let is_extension = |text: &str| text.len() <= 3 && text.bytes().all(|byte| byte.is_ascii_lowercase());
    let (head, rest) = text.split_once("::").unwrap_or(("", text));
    let module = head.rsplit_once('.').filter(|(_, end)| is_extension(end)).map_or(head, |(module, _)| module);
    let titles = [module, rest].into_iter().flat_map(|it| it.split(" › ")).flat_map(|it| it.split(" > "));
    let parts = titles.flat_map(|title| title.split([':', '.', '#', '/', '$', '\\']));
    let words = parts.flat_map(|part| {
        let words = part.split_whitespace().map(|word| word.trim_matches(['"', '\'', '`']));
        words.filter(|word| !word.is_empty()).enumerate().map(|(number, word)| (word, number == 0))
    });
    words.collect()
}

fn has_tail(whole: &[Word], tail: &[Word], spaces_divide: bool) -> bool {
    let Some(start) = whole.len().checked_sub(tail.len()).filter(|_| !tail.is_empty()) else { return false };
    let (first, starts_a_part) = whole[start];
    // One plain word at the end of a sentence is no name.
    let is_distinct = tail.len() > 1 || whole.len() == 2 || first.contains('_');
    (starts_a_part || (spaces_divide && is_distinct)) && whole[start..].iter().zip(tail).all(|(a, b)| a.0 == b.0)
}
