//! Taking known secrets out of text, whole or as it streams.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use bstr::ByteSlice;

use super::{Secret, Secrets, changes_of_kind, stand_in};

/// Test runners shorten long values to their two ends, so a random-looking piece of this length counts too.
pub const PIECE: usize = 12;
/// Past this, a value is a file's worth, and its pieces would cost more to look for than they protect.
const LONGEST_PIECED: usize = 256;
/// The most of one line that a stream holds back.
const LONGEST_HELD: usize = 1 << 16;

impl Secrets {
    pub fn masker(&self) -> Masker {
        let mut needles: Vec<Vec<u8>> = Vec::new();
        let mut masks = Vec::new();
        for Secret { name, value } in &self.0 {
            let quoted = serde_json::Value::from(value.as_str()).to_string();
            let mut forms = vec![value.as_bytes(), &quoted.as_bytes()[1..quoted.len() - 1]];
            forms.dedup();
            if (2 * PIECE..=LONGEST_PIECED).contains(&value.len()) && value.is_ascii() && !value.contains([':', ' ']) {
                forms.extend(value.as_bytes().windows(PIECE).filter(|piece| changes_of_kind(piece) >= 3));
            }
            needles.extend(forms.iter().map(|form| form.to_vec()));
            let is_word = value.len() < PIECE && value.chars().all(char::is_alphanumeric);
            masks.extend(forms.iter().map(|_| Mask { text: format!("[secret:{name}]"), is_word }));
        }
        // The default kind is faster to search with, but takes a millisecond to build.
        let build = || AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(&needles);
        let finder = (!needles.is_empty()).then(|| build().expect("secrets are few and short"));
        let unmistakable = self.0.iter().filter(|it| it.is_unmistakable()).cloned().collect();
        Masker { finder, masks, unmistakable }
    }
}

/// Puts `[secret:NAME]` in the place of each secret.
#[derive(Debug, Default)]
pub struct Masker {
    finder: Option<AhoCorasick>,
    masks: Vec<Mask>,
    unmistakable: Vec<Secret>,
}

#[derive(Debug)]
struct Mask {
    text: String,
    /// Short enough to turn up inside a name or a hash by chance, so it counts only where it stands alone.
    is_word: bool,
}

impl Masker {
    pub fn is_empty(&self) -> bool {
        self.finder.is_none()
    }

    /// A quick look, which may say yes in error.
    pub fn may_occur_in(&self, bytes: &[u8]) -> bool {
        self.finder.as_ref().is_some_and(|finder| finder.is_match(bytes))
    }

    /// A test's name has to go on matching the spec and the source, so only its parameters are masked in full.
    pub fn test_id(&self, id: &str) -> String {
        let (name, parameters) = id.split_at(id.find('[').unwrap_or(id.len()));
        let mask = |name: String, secret: &Secret| name.replace(&secret.value, &format!("[secret:{}]", secret.name));
        self.unmistakable.iter().fold(name.to_owned(), mask) + &self.text(parameters)
    }

    /// A command still has to run, so it loses only what `variable` can put back with no regard to quoting.
    pub fn command(&self, command: &str, variable: &dyn Fn(&str) -> Option<String>) -> String {
        let is_plain =
            |value: &str| value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-+/=.:".contains(&byte));
        let secrets =
            self.unmistakable.iter().filter(|it| is_plain(&it.value) && variable(&it.name).as_ref() == Some(&it.value));
        secrets.fold(command.to_owned(), |command, it| command.replace(&it.value, &stand_in(&it.name)))
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.bytes(text.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(masked) => masked.to_str_lossy().into_owned().into(),
        }
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        let found = self.find(bytes);
        if found.is_empty() {
            return bytes.into();
        }
        let (mut masked, mut done) = (Vec::with_capacity(bytes.len()), 0);
        for (range, mask) in found {
            masked.extend_from_slice(&bytes[done..range.start]);
            masked.extend_from_slice(mask.text.as_bytes());
            done = range.end;
        }
        masked.extend_from_slice(&bytes[done..]);
        masked.into()
    }

    /// In order, with those that overlap joined, so that no end of either is left showing.
    fn find(&self, bytes: &[u8]) -> Vec<(Range<usize>, &Mask)> {
        let Some(finder) = &self.finder else { return Vec::new() };
        // The overlapping search is the slower one, and most text holds no secret.
        if !finder.is_match(bytes) {
            return Vec::new();
        }
        let is_name_part = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
        let stands_alone = |range: &Range<usize>| {
            let before = &bytes[..range.start];
            let follows_colour = before.ends_with(b"m") && before.iter().rev().take(16).any(|&byte| byte == 0x1b);
            let follows_escape = before.ends_with(b"\\n");
            (follows_colour || follows_escape || !before.last().is_some_and(is_name_part))
                && !bytes.get(range.end).is_some_and(is_name_part)
        };
        let found = finder.find_overlapping_iter(bytes).map(|found| (found.range(), &self.masks[found.pattern()]));
        let mut found: Vec<_> = found.filter(|(range, mask)| !mask.is_word || stands_alone(range)).collect();
        found.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        found.dedup_by(|(next, _), (kept, _)| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        found
    }
}

/// Masks output that comes in chunks. No secret spans lines, so only a line still open is held back.
#[derive(Debug)]
pub struct MaskedStream {
    masker: Arc<Masker>,
    held: Vec<u8>,
}

impl MaskedStream {
    pub fn new(masker: Arc<Masker>) -> Self {
        Self { masker, held: Vec::new() }
    }

    /// What can be let through, now that this chunk has come.
    pub fn push<'c>(&mut self, chunk: &'c [u8]) -> Cow<'c, [u8]> {
        let Some(finder) = &self.masker.finder else { return chunk.into() };
        let start = self.held.len();
        self.held.extend_from_slice(chunk);
        let cut = match chunk.rfind_byte(b'\n') {
            Some(at) => start + at + 1,
            None if self.held.len() > LONGEST_HELD + 2 * finder.max_pattern_len() => {
                let cut = self.held.len() - finder.max_pattern_len();
                let straddling = self.masker.find(&self.held).into_iter().find(|(range, _)| range.contains(&cut));
                straddling.map_or(cut, |(range, _)| range.start)
            }
            None => 0,
        };
        let ready = self.masker.bytes(&self.held[..cut]).into_owned();
        self.held.drain(..cut);
        ready.into()
    }

    /// What was still held back.
    pub fn finish(&mut self) -> Vec<u8> {
        self.masker.bytes(&std::mem::take(&mut self.held)).into_owned()
    }
}
