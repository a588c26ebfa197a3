//! A stretch of a spec's text, and the words in it.

use std::ops::Range;

/// How far, in bytes, a reader looks around one place. It is short, so that a huge line is not read again for each place.
pub const REACH: usize = 400;

/// A code span's content, and the place of the span.
pub type Span<'a> = (&'a str, Range<usize>);

/// Inline text with its code spans, which stand between backticks.
#[derive(Clone, Debug, Default)]
pub struct SpecText {
    plain: String,
    /// Byte for byte as long as `plain`, with every code span all backticks, so a search never looks inside one.
    mask: String,
}

impl SpecText {
    pub fn of(prose: &str) -> Self {
        let mut text = Self::default();
        text.push(prose);
        text
    }

    /// From text that no Markdown parser has seen, such as a YAML value.
    pub fn with_spans(raw: &str) -> Self {
        let mut text = Self::default();
        for (position, part) in raw.split('`').enumerate() {
            if position % 2 == 0 { text.push(part) } else { text.push_code(part) }
        }
        text
    }

    pub fn push(&mut self, prose: &str) {
        let narrow = [('（', " ("), ('）', ") "), ('：', ": "), ('，', ", "), ('、', ", ")];
        let prose = &narrow.iter().fold(prose.to_owned(), |prose, (wide, mark)| prose.replace(*wide, mark));
        self.plain.push_str(prose);
        self.mask.push_str(&prose.replace('`', "'"));
    }

    pub fn push_code(&mut self, code: &str) {
        if self.mask.ends_with('`') {
            self.push(" ");
        }
        self.plain.extend(["`", code, "`"]);
        self.mask.push_str(&"`".repeat(code.len() + 2));
    }

    pub fn append(&mut self, other: &Self) {
        self.plain.push_str(&other.plain);
        self.mask.push_str(&other.mask);
    }

    pub fn plain(&self) -> &str {
        &self.plain
    }

    pub fn mask(&self) -> &str {
        &self.mask
    }

    pub fn is_empty(&self) -> bool {
        self.plain.trim().is_empty()
    }

    /// `range` comes from a search of the mask, so it never cuts a code span.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let part = &self.mask[range.clone()];
        let start = range.start + part.len() - part.trim_start().len();
        let range = start..start + part.trim().len();
        Self { plain: self.plain[range.clone()].to_owned(), mask: self.mask[range].to_owned() }
    }

    pub fn from(&self, start: usize) -> Self {
        self.slice(start..self.mask.len())
    }

    pub fn spans(&self) -> impl Iterator<Item = Span<'_>> {
        regex::regex!("``+")
            .find_iter(&self.mask)
            .map(|it| (self.plain[it.start() + 1..it.end() - 1].trim(), it.range()))
    }

    pub fn sentences(&self) -> Vec<Self> {
        self.sentences_by_line().into_iter().map(|(_, sentence)| sentence).collect()
    }

    /// Each with the number of lines above it.
    pub fn sentences_by_line(&self) -> Vec<(usize, Self)> {
        let marks =
            regex::regex!(r"(e\.g\.|i\.e\.|max\.|approx\.|/\.\.\. [^A-Z])|[.;!?][ \n]").captures_iter(&self.mask);
        let ends = marks.filter(|it| it.get(1).is_none()).map(|it| it.get_match().end());
        let (mut start, mut lines) = (0, 0);
        let sentences = ends.chain([self.mask.len()]).map(|end| {
            let range = std::mem::replace(&mut start, end)..end;
            let below = lines + self.mask[range.clone()].matches('\n').count();
            (std::mem::replace(&mut lines, below), self.slice(range))
        });
        sentences.filter(|(_, sentence)| !sentence.is_empty()).collect()
    }

    /// The words before its first colon, if it has one.
    pub fn label(&self) -> Wording {
        self.mask.split_once(':').map(|(label, _)| Wording::of(label)).unwrap_or_default()
    }

    /// The mask just before `at`.
    pub fn before(&self, at: usize) -> &str {
        &self.mask[self.mask.ceil_char_boundary(at.saturating_sub(REACH))..at]
    }

    pub fn after(&self, at: usize) -> &str {
        &self.mask[at..self.mask.floor_char_boundary(at + REACH)]
    }

    pub fn wording(&self) -> Wording {
        Wording::of(&self.mask)
    }

    /// Whether `at` lies in square brackets, where a spec for two languages gives the second one's spelling.
    pub fn is_bracketed(&self, at: usize) -> bool {
        self.before(at).rfind('[') > self.before(at).rfind(']')
    }
}

/// Lower-case words with nothing between them but a space. A code span is the word `_`.
///
/// The tables that it is matched against are phrases with `|` between them.
#[derive(Clone, Debug, Default)]
pub struct Wording(String);

impl Wording {
    pub fn of(text: &str) -> Self {
        let lower = text.to_lowercase().replace('’', "'").replace("can't", "cannot").replace("won't", "will not");
        let lower = lower.replace("cannot", "can not").replace("n't", " not");
        let mut words = String::from(" ");
        for word in lower.split(|it: char| !it.is_alphanumeric() && it != '`').filter(|word| !word.is_empty()) {
            words.push_str(if word.contains('`') { "_" } else { word });
            words.push(' ');
        }
        Self(words)
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.split_whitespace()
    }

    pub fn is_empty(&self) -> bool {
        self.0.trim().is_empty()
    }

    pub fn is_within(&self, most_words: usize) -> bool {
        self.words().nth(most_words).is_none()
    }

    pub fn has(&self, table: &str) -> bool {
        let stands_at =
            |(at, phrase): (usize, &str)| self.0[..at].ends_with(' ') && self.0[at + phrase.len()..].starts_with(' ');
        table.split('|').any(|phrase| self.0.contains(phrase) && self.0.match_indices(phrase).any(stands_at))
    }

    pub fn starts(&self, table: &str) -> bool {
        table.split('|').any(|it| self.0.trim_start().strip_prefix(it).is_some_and(|rest| rest.starts_with(' ')))
    }

    pub fn ends(&self, table: &str) -> bool {
        table.split('|').any(|phrase| self.0.trim_end().strip_suffix(phrase).is_some_and(|rest| rest.ends_with(' ')))
    }

    pub fn is(&self, table: &str) -> bool {
        is_in(self.0.trim(), table)
    }

    /// How many of the words are in none of the tables. Numbers do not count.
    pub fn unknown_words(&self, tables: &[&str]) -> usize {
        let is_known = |word: &str| tables.iter().any(|table| table.split(['|', ' ']).any(|known| known == word));
        self.words().filter(|word| !word.contains(|it: char| it.is_ascii_digit()) && !is_known(word)).count()
    }

    /// "None", "N/A" and the like.
    pub fn says_nothing(&self) -> bool {
        self.is_empty() || self.starts("none|n a|not applicable|nil|null")
    }
}

pub fn is_in(word: &str, table: &str) -> bool {
    table.split('|').any(|known| known == word)
}

/// `allowedPaths` and `allowed-paths` as `allowed_paths`.
pub fn spaced(key: &str) -> String {
    regex::regex!(r"(?-u)([a-z])([A-Z])|(\w)-(\w)").replace_all(key, "${1}${3}_${2}${4}").to_ascii_lowercase()
}
