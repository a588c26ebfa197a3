//! Cuts a stream into lines, in bounded memory.

pub struct Lines {
    pending: Vec<u8>,
    longest: usize,
}

impl Lines {
    /// What a line has beyond `longest` bytes is dropped.
    pub fn new(longest: usize) -> Self {
        Self { pending: Vec::new(), longest }
    }

    pub fn feed(&mut self, chunk: &[u8], on_line: &mut impl FnMut(&[u8])) {
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            let content = piece.strip_suffix(b"\n").unwrap_or(piece);
            self.pending.extend(&content[..content.len().min(self.longest - self.pending.len())]);
            if content.len() < piece.len() {
                on_line(&self.pending);
                self.pending.clear();
            }
        }
    }

    pub fn finish(self, on_line: &mut impl FnMut(&[u8])) {
        if !self.pending.is_empty() {
            on_line(&self.pending);
        }
    }
}
