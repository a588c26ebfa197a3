//! The lines that git writes around a conflict.

use bstr::ByteSlice;

/// Whether `new` has more of the lines that open or close a conflict. `=======` is left out: it also underlines titles.
pub fn gains_conflict_markers(old: &[u8], new: &[u8]) -> bool {
    let is_marker = |line: &&[u8]| {
        let Some(sign @ (b'<' | b'>' | b'|')) = line.first() else { return false };
        let length = line.iter().take_while(|it| *it == sign).count();
        length >= 7 && line.get(length) == Some(&b' ')
    };
    let markers = |text: &[u8]| text.lines().filter(is_marker).count();
    let now = markers(new);
    now > 0 && now > markers(old)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_counts_where_the_file_did_not_have_it() {
        let conflict = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> main\n";
        for (old, new, gains) in [
            ("", conflict, true),
            ("", "a\nb\n>>>>>>>>>> main\r\n", true),
            (conflict, &format!("{conflict}more\n"), false),
            ("", "Title\n=======\n>>> 1 + 1\n<<<<<<<<<<<<\n", false),
        ] {
            assert_eq!(gains_conflict_markers(old.as_bytes(), new.as_bytes()), gains, "{new}");
        }
    }
}
