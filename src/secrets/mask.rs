//! The one masker, which takes secrets and other private text out of all that is stored, shown or sent.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use bstr::ByteSlice;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::shapes::{self, changes_of_kind};
use super::{Secret, Secrets, stand_in};
use crate::model::hash::short_hash;

/// Test runners shorten long values to their two ends, so a random-looking piece of this length counts too.
pub const PIECE: usize = 12;
/// Past this, a value is a file's worth, and its pieces would cost more to look for than they protect.
const LONGEST_PIECED: usize = 256;
/// Only this many secrets are also looked for in pieces and encoded.
const MOST_IN_ALL_FORMS: usize = 500;
/// The least of a secret that counts where `…` cuts it short.
const SHORTEST_CLIPPED: usize = 4;
/// The most that a stream holds back.
const LONGEST_HELD: usize = 1 << 16;
const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// Text that is no secret here, and must still not leave the machine.
#[derive(Clone, Debug)]
pub enum Private {
    Directory {
        path: String,
        shown: String,
    },
    /// A command from the user's own config.
    OwnCommand {
        command: String,
        shown: String,
    },
    HiddenCommand(String),
}

/// Puts `[secret:NAME]` in the place of each known secret, and `[secret]` in the place of what looks like one.
#[derive(Debug, Default)]
pub struct Masker {
    finder: Option<AhoCorasick>,
    /// One for each of the finder's patterns.
    needles: Vec<Needle>,
    secrets: Vec<Secret>,
    private: Vec<Private>,
    /// What only looks like a secret is left alone where this text has it too.
    examples: String,
}

/// Why a stretch of text is masked. The numbers are places in [`Masker::secrets`] and [`Masker::private`].
#[derive(Clone, Copy, Debug)]
enum Needle {
    Value(usize),
    /// A secret that is escaped, encoded or cut short.
    Variant(usize),
    Private(usize),
    /// A well-known token or a private key.
    Token,
    /// A password in a URL, or a random value after a secret's name. Source code has many harmless ones.
    Lookalike,
}

type Found = (Range<usize>, Needle);

/// The other forms in which a secret turns up.
fn variants(value: &str) -> Vec<String> {
    let mut forms = vec![json_escaped(value), utf8_percent_encode(value, ESCAPED_IN_URLS).to_string()];
    if (2 * PIECE..=LONGEST_PIECED).contains(&value.len()) && value.is_ascii() && !value.contains([':', ' ']) {
        let pieces = (0..=value.len() - PIECE).map(|start| &value[start..start + PIECE]);
        forms.extend(pieces.filter(|piece| changes_of_kind(piece.as_bytes()) >= 3).map(String::from));
    }
    // Base64 works on groups of three bytes, and the secret may start at any place in one.
    let groups = (0..3).map(|skipped| value.as_bytes()[skipped..].as_chunks::<3>().0.as_flattened());
    forms.extend(groups.map(|bytes| STANDARD_NO_PAD.encode(bytes)).filter(|form| form.len() >= 8));
    forms.retain(|form| form != value);
    forms
}

fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

fn is_name_part(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

fn starts_a_word(before: &[u8]) -> bool {
    let follows_colour = before.ends_with(b"m") && before.iter().rev().take(16).any(|&byte| byte == 0x1b);
    follows_colour || before.ends_with(b"\\n") || !before.last().is_some_and(is_name_part)
}

/// Whether `path` starts a path and is whole in it: `/root` is not in `src/root`, `/rooted` or `/root.py`.
fn is_whole_path(before: &[u8], path: &str, after: &[u8]) -> bool {
    let is_in_name = |byte: &u8| is_name_part(byte) || matches!(byte, b'-' | b'.') || !byte.is_ascii();
    let word = before.rsplit(|byte| !is_in_name(byte)).next().unwrap_or_default();
    let follows_flag = word.starts_with(b"-") && path.matches('/').count() > 1;
    let starts = word.is_empty() || follows_flag || word.iter().all(is_name_part) && starts_a_word(before);
    starts && !after.trim_start_with(|it| it == '.').first().is_some_and(is_in_name)
}

impl Secrets {
    /// For what stays on this machine or goes to the agent. `examples` is what the user wrote for the agent to read.
    pub fn masker(&self, examples: &str) -> Masker {
        Masker { examples: examples.to_owned(), ..self.masker_with(Vec::new()) }
    }

    /// For what leaves the machine.
    pub fn masker_with(&self, private: Vec<Private>) -> Masker {
        let mut patterns: Vec<(String, Needle)> = Vec::new();
        for (index, Secret { value, .. }) in self.known.iter().enumerate() {
            patterns.push((value.clone(), Needle::Value(index)));
            if index < MOST_IN_ALL_FORMS {
                patterns.extend(variants(value).into_iter().map(|form| (form, Needle::Variant(index))));
            }
        }
        for (index, private) in private.iter().enumerate() {
            let forms = [private.text().to_owned(), json_escaped(private.text())];
            patterns.extend(forms.map(|form| (form, Needle::Private(index))));
        }
        let (texts, needles): (Vec<_>, Vec<_>) = patterns.into_iter().unzip();
        // The default kind is faster to search with, but takes a millisecond to build.
        let build = || AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(&texts);
        let finder = (!texts.is_empty()).then(|| build().expect("secrets are far below the size of an automaton"));
        Masker { finder, needles, secrets: self.known.clone(), private, examples: String::new() }
    }
}

impl Private {
    fn text(&self) -> &str {
        match self {
            Self::Directory { path: text, .. } | Self::OwnCommand { command: text, .. } | Self::HiddenCommand(text) => {
                text
            }
        }
    }

    fn shown(&self) -> &str {
        match self {
            Self::Directory { shown, .. } | Self::OwnCommand { shown, .. } => shown,
            Self::HiddenCommand(_) => "[a hidden check]",
        }
    }
}

impl Masker {
    pub fn knows_secrets(&self) -> bool {
        !self.secrets.is_empty()
    }

    /// A quick look, which may say yes in error.
    pub fn may_occur_in(&self, bytes: &[u8]) -> bool {
        self.finder.as_ref().is_some_and(|finder| finder.is_match(bytes)) || !self.find(bytes).is_empty()
    }

    pub fn text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.bytes(text.as_bytes()) {
            Cow::Borrowed(_) => text.into(),
            Cow::Owned(masked) => masked.to_str_lossy().into_owned().into(),
        }
    }

    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.replace(bytes, |(_, needle)| Some(self.mask(*needle)))
    }

    /// For a path or a name, which has to go on matching the source. It loses only what cannot be there by chance.
    pub fn name(&self, name: &str) -> String {
        self.replace_in(name, |found| match found.1 {
            Needle::Value(index) | Needle::Variant(index) if !self.secrets[index].is_unmistakable() => None,
            Needle::Private(index) if !matches!(self.private[index], Private::Directory { .. }) => None,
            _ => self.mask_in_name(name, found),
        })
    }

    /// A test's name is masked as a [name](Self::name), and its parameters lose every known secret.
    pub fn test_id(&self, id: &str) -> String {
        let (name, parameters) = id.split_at(id.find('[').unwrap_or(id.len()));
        self.name(name) + &self.test_parameters(parameters)
    }

    fn test_parameters(&self, parameters: &str) -> String {
        self.replace_in(parameters, |found| self.mask_in_name(parameters, found))
    }

    fn mask_in_name(&self, name: &str, (range, needle): &Found) -> Option<String> {
        match needle {
            // Two tests that differ only in a token must stay two.
            Needle::Token => Some(format!("[secret:{}]", &short_hash(&name[range.clone()])[..6])),
            Needle::Lookalike => None,
            _ => Some(self.mask(*needle)),
        }
    }

    /// For a command that will run here. It loses only the secrets that `variable` can put back.
    pub fn command_to_keep(&self, command: &str, variable: &dyn Fn(&str) -> Option<String>) -> String {
        self.replace_in(command, |(_, needle)| {
            let Needle::Value(index) = *needle else { return None };
            let Secret { name, value, .. } = &self.secrets[index];
            (variable(name).as_ref() == Some(value)).then(|| stand_in(name))
        })
    }

    /// For a command that will run elsewhere. Each key becomes the name of a variable to set there.
    pub fn command_to_send(&self, command: &str) -> String {
        self.replace_in(command, |(_, needle)| match *needle {
            Needle::Value(index) => Some(stand_in(&self.secrets[index].name)),
            other => Some(self.mask(other)),
        })
    }

    /// What a file must not take to a remote: known secrets, well-known tokens, private keys and hidden commands.
    /// Each comes with what it is called, such as `[secret:API_KEY]`.
    pub fn secrets_in_file(&self, bytes: &[u8]) -> Vec<(Range<usize>, String)> {
        let counts = |(_, needle): &Found| match *needle {
            Needle::Private(index) => matches!(self.private[index], Private::HiddenCommand(_)),
            needle => !matches!(needle, Needle::Lookalike),
        };
        let found = self.find(bytes).into_iter().filter(counts).map(|(range, needle)| (range, self.mask(needle)));
        joined(found.collect())
    }

    /// Where the known secrets are in `bytes`, each with its name.
    pub fn known_in(&self, bytes: &[u8]) -> Vec<(Range<usize>, &str)> {
        let known = self.find_known(bytes).into_iter().filter_map(|(range, needle)| match needle {
            Needle::Value(index) => Some((range, self.secrets[index].name.as_str())),
            _ => None,
        });
        known.collect()
    }

    fn mask(&self, needle: Needle) -> String {
        match needle {
            Needle::Value(index) | Needle::Variant(index) => format!("[secret:{}]", self.secrets[index].name),
            Needle::Private(index) => self.private[index].shown().to_owned(),
            Needle::Token | Needle::Lookalike => "[secret]".to_owned(),
        }
    }

    fn replace_in(&self, text: &str, mask: impl Fn(&Found) -> Option<String>) -> String {
        self.replace(text.as_bytes(), mask).to_str_lossy().into_owned()
    }

    /// Leaves in place what `mask` has nothing for.
    fn replace<'a>(&self, bytes: &'a [u8], mask: impl Fn(&Found) -> Option<String>) -> Cow<'a, [u8]> {
        let masks = self.find(bytes).into_iter().filter_map(|found| mask(&found).map(|mask| (found.0, mask)));
        let masks = joined(masks.collect());
        if masks.is_empty() {
            return bytes.into();
        }
        let (mut masked, mut done) = (Vec::with_capacity(bytes.len()), 0);
        for (range, mask) in masks {
            masked.extend_from_slice(&bytes[done..range.start]);
            masked.extend_from_slice(mask.as_bytes());
            done = range.end;
        }
        masked.extend_from_slice(&bytes[done..]);
        masked.into()
    }

    /// What is known comes before what only looks like a secret, so that it keeps its name.
    fn find(&self, bytes: &[u8]) -> Vec<Found> {
        let mut found = self.find_known(bytes);
        found.extend(self.find_clipped(bytes));
        let tokens = shapes::tokens(bytes).chain(shapes::private_keys(bytes)).map(|range| (range, Needle::Token));
        let others = shapes::url_passwords(bytes).chain(shapes::labelled_keys(bytes)).map(|it| (it, Needle::Lookalike));
        let is_example = |range: &Range<usize>| self.examples.as_bytes().contains_str(&bytes[range.clone()]);
        found.extend(tokens.chain(others).filter(|(range, _)| !is_example(range)));
        found
    }

    fn find_known(&self, bytes: &[u8]) -> Vec<Found> {
        // The overlapping search is the slower one, and most text holds no secret.
        let Some(finder) = self.finder.as_ref().filter(|finder| finder.is_match(bytes)) else { return Vec::new() };
        let counts = |(range, needle): &Found| {
            let (before, after) = (&bytes[..range.start], &bytes[range.end..]);
            let stands_alone = || starts_a_word(before) && !after.first().is_some_and(is_name_part);
            match *needle {
                // A short word turns up inside a name or a hash by chance.
                Needle::Value(_) if range.len() < PIECE && bytes[range.clone()].iter().all(is_name_part) => {
                    stands_alone()
                }
                Needle::Private(index) => match &self.private[index] {
                    Private::Directory { path, .. } => is_whole_path(before, path, after),
                    _ => true,
                },
                _ => true,
            }
        };
        finder.find_overlapping_iter(bytes).map(|it| (it.range(), self.needles[it.pattern()])).filter(counts).collect()
    }

    /// The starts of secrets and commands that were cut short, as in `--password plum-ot…`.
    fn find_clipped(&self, bytes: &[u8]) -> Vec<Found> {
        let secrets = self.secrets.iter().take(MOST_IN_ALL_FORMS).enumerate();
        let secrets = secrets.map(|(index, it)| (it.value.as_str(), SHORTEST_CLIPPED, Needle::Variant(index)));
        let commands = self.private.iter().enumerate().filter(|(_, it)| !matches!(it, Private::Directory { .. }));
        let wholes = secrets.chain(commands.map(|(index, it)| (it.text(), PIECE, Needle::Private(index))));
        let at = |end: usize| {
            wholes.clone().filter_map(move |(whole, least, needle)| {
                let mut lengths = (least..whole.len().min(LONGEST_PIECED)).rev();
                let length = lengths.find(|&length| bytes[..end].ends_with(&whole.as_bytes()[..length]))?;
                starts_a_word(&bytes[..end - length]).then_some((end - length..end, needle))
            })
        };
        bytes.find_iter("…").flat_map(at).collect()
    }
}

/// In order, with those that overlap joined, so that no end of either is left showing.
fn joined<T>(mut found: Vec<(Range<usize>, T)>) -> Vec<(Range<usize>, T)> {
    found.sort_by_key(|(range, _)| (range.start, Reverse(range.end)));
    found.dedup_by(|(next, _), (kept, _)| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    found
}

/// Masks output that comes in chunks. It holds back a line, or a private key, until that has ended.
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
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        let start = self.held.len();
        self.held.extend_from_slice(chunk);
        let longest = self.masker.finder.as_ref().map_or(0, AhoCorasick::max_pattern_len).max(LONGEST_PIECED);
        let mut cut = chunk.rfind_byte(b'\n').map_or(0, |at| start + at + 1);
        if let Some(key) =
            self.held[..cut].rfind("-----BEGIN ").filter(|&at| !self.held[at..cut].contains_str("-----END "))
        {
            cut = self.held[..key].rfind_byte(b'\n').map_or(0, |at| at + 1);
        }
        if self.held.len() - cut > LONGEST_HELD + 2 * longest {
            cut = self.held.len() - longest;
            let straddling = joined(self.masker.find(&self.held)).into_iter().find(|(range, _)| range.contains(&cut));
            cut = straddling.map(|(range, _)| range.start).filter(|&start| start > 0).unwrap_or(cut);
        }
        let ready = self.masker.bytes(&self.held[..cut]).into_owned();
        self.held.drain(..cut);
        ready
    }

    /// What was still held back.
    pub fn finish(&mut self) -> Vec<u8> {
        self.masker.bytes(&std::mem::take(&mut self.held)).into_owned()
    }
}
