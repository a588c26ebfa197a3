//! Makes the paths in a checker's output point at the user's own files.

use std::borrow::Cow;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bstr::ByteSlice;

pub struct Relocator<'a> {
    from: &'a [u8],
    to: &'a [u8],
    /// The end of the last chunk, where that may be the start of `from`.
    held: Vec<u8>,
}

impl<'a> Relocator<'a> {
    pub fn new(from: &'a Path, to: &'a Path) -> Self {
        Self { from: from.as_os_str().as_bytes(), to: to.as_os_str().as_bytes(), held: Vec::new() }
    }

    pub fn pass<'c>(&mut self, chunk: &'c [u8]) -> Cow<'c, [u8]> {
        if self.from == self.to {
            return chunk.into();
        }
        self.held.extend(chunk);
        let last_match_end = self.held.rfind(self.from).map_or(0, |start| start + self.from.len());
        let candidates = last_match_end.max(self.held.len().saturating_sub(self.from.len()))..self.held.len();
        let split = candidates.into_iter().find(|&start| self.from.starts_with(&self.held[start..]));
        let held = self.held.split_off(split.unwrap_or(self.held.len()));
        std::mem::replace(&mut self.held, held).replace(self.from, self.to).into()
    }

    pub fn finish(self) -> Vec<u8> {
        self.held
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_however_the_output_is_cut() {
        let output = b"at /pool/1/a.py and /pool/1/b.py, not /pool/2 or /po";
        for size in 1..output.len() {
            let mut relocator = Relocator::new(Path::new("/pool/1"), Path::new("/home"));
            let mut shown: Vec<u8> = output.chunks(size).flat_map(|chunk| relocator.pass(chunk).into_owned()).collect();
            shown.extend(relocator.finish());
            assert_eq!(shown.as_bstr(), "at /home/a.py and /home/b.py, not /pool/2 or /po");
        }
    }
}
