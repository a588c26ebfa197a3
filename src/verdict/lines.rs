//! Bytes as they arrive, turned into the lines that a person would see.

use std::borrow::Cow;

/// A longer line is handed on in pieces.
const LONGEST_LINE: usize = 64 * 1024;
const KEPT_BYTES: usize = 256 * 1024;

#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// With no colour, and no white space at its end.
    pub text: &'a str,
    /// `text` without its indent.
    pub body: &'a str,
    /// It moves the cursor up, so what came just before was a live display and is now gone.
    pub erases: bool,
}

impl<'a> Line<'a> {
    pub fn new(text: &'a str) -> Self {
        let text = text.trim_ascii_end();
        Self { text, body: text.trim_ascii_start(), erases: false }
    }

    pub fn indent(&self) -> usize {
        self.text.len() - self.body.len()
    }

    pub fn is_blank(&self) -> bool {
        self.body.is_empty()
    }
}

/// The length of the last word, if it is of the marks that a runner prints for each test, as in `..F.s`.
pub fn dots_at_the_end(line: &[u8]) -> usize {
    let marks = line.iter().rev().take_while(|mark| b".FEsxX".contains(mark)).count();
    if line[..line.len() - marks].last().is_none_or(|&before| before == b' ') { marks } else { 0 }
}

#[derive(Default)]
pub struct Splitter {
    partial: Vec<u8>,
    plain: Vec<u8>,
}

impl Splitter {
    pub fn feed(&mut self, chunk: &[u8], mut each: impl FnMut(&Line)) {
        let is_plain = memchr::memchr2(0x1b, b'\r', chunk).is_none();
        // Checking the whole chunk once is much quicker than checking each line.
        let text = if is_plain { std::str::from_utf8(chunk).unwrap_or_default() } else { "" };
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', chunk) {
            let is_whole = self.partial.is_empty() && end - start <= LONGEST_LINE;
            match text.get(start..end) {
                Some(text) if is_whole => each(&Line::new(text)),
                _ if is_whole => show(&chunk[start..end], &mut self.plain, &mut each),
                _ => {
                    self.hold(&chunk[start..end], &mut each);
                    self.flush(&mut each);
                }
            }
            start = end + 1;
        }
        self.hold(&chunk[start..], &mut each);
    }

    /// At the end of the unfinished line.
    pub fn dots(&self) -> usize {
        dots_at_the_end(&self.partial)
    }

    pub fn finish(&mut self, mut each: impl FnMut(&Line)) {
        if !self.partial.is_empty() {
            self.flush(&mut each);
        }
    }

    fn hold(&mut self, mut bytes: &[u8], each: &mut impl FnMut(&Line)) {
        while self.partial.len() + bytes.len() > LONGEST_LINE {
            let (piece, rest) = bytes.split_at(LONGEST_LINE - self.partial.len());
            self.partial.extend_from_slice(piece);
            self.flush(each);
            bytes = rest;
        }
        self.partial.extend_from_slice(bytes);
    }

    fn flush(&mut self, each: &mut impl FnMut(&Line)) {
        show(&self.partial, &mut self.plain, each);
        self.partial.clear();
    }
}

/// Hands on what is left of a line after colours, carriage returns and jumps to the first column.
fn show(raw: &[u8], plain: &mut Vec<u8>, each: &mut impl FnMut(&Line)) {
    let raw = raw.trim_ascii_end();
    if memchr::memchr2(0x1b, b'\r', raw).is_none() {
        return each(&Line::new(&decode(raw)));
    }
    let (mut erases, mut end) = (false, raw.len());
    plain.clear();
    for at in memchr::memrchr2_iter(0x1b, b'\r', raw) {
        let rest = &raw[at..];
        erases |= rest.starts_with(b"\x1b[1A");
        if plain.is_empty() && (rest[0] == b'\r' || rest.starts_with(b"\x1b[1G") || rest.starts_with(b"\x1b[G")) {
            strip(&raw[at + usize::from(rest[0] == b'\r')..end], plain);
            end = at;
        }
    }
    if plain.is_empty() {
        strip(&raw[..end], plain);
    }
    each(&Line { erases, ..Line::new(&decode(plain)) });
}

fn decode(bytes: &[u8]) -> Cow<'_, str> {
    // The strict check is the quicker one, and nearly every line passes it.
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

fn strip(raw: &[u8], plain: &mut Vec<u8>) {
    anstream::adapter::strip_bytes(raw).for_each(|piece| plain.extend_from_slice(piece));
}

/// The start and the end of the output.
#[derive(Default)]
pub struct Transcript {
    head: String,
    tail: String,
    has_gap: bool,
}

impl Transcript {
    pub fn push(&mut self, line: &str) {
        if self.tail.len() > 2 * KEPT_BYTES {
            let from = self.tail.len() - KEPT_BYTES;
            let cut = memchr::memchr(b'\n', &self.tail.as_bytes()[from..]).map_or(self.tail.len(), |at| from + at + 1);
            if self.head.is_empty() {
                self.head = self.tail[..cut].to_owned();
            } else {
                self.has_gap = true;
            }
            self.tail.drain(..cut);
        }
        self.tail.push_str(line);
        self.tail.push('\n');
    }

    /// Up to `most` of the latest lines, oldest first.
    pub fn latest(&self, most: usize) -> Vec<&str> {
        let mut lines: Vec<_> = self.tail.lines().rev().take(most).collect();
        lines.reverse();
        lines
    }

    pub fn lines_with<'a>(&'a self, words: &'a str) -> impl Iterator<Item = &'a str> {
        let parts = [&self.head, &self.tail].into_iter().filter(move |part| part.contains(words));
        parts.flat_map(|part| part.lines()).filter(move |line| line.contains(words))
    }

    pub fn into_text(self) -> String {
        [self.head.as_str(), if self.has_gap { "…\n" } else { "" }, &self.tail].concat()
    }
}
