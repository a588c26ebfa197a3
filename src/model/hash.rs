//! Short, stable names for content.

use sha2::{Digest, Sha256};

/// Sixteen hexadecimal digits.
pub fn short_hash(bytes: impl AsRef<[u8]>) -> String {
    hash_parts([bytes])
}

/// A NUL goes between the parts, so that `ab, c` and `a, bc` differ.
pub fn hash_parts(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for (index, part) in parts.into_iter().enumerate() {
        if index > 0 {
            hasher.update([0]);
        }
        hasher.update(part);
    }
    hex::encode(&hasher.finalize()[..8])
}
