//! Which names git ignores.

use std::path::Path;
use std::sync::OnceLock;

use bstr::ByteSlice;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::model::path::RepoPath;

/// One file of ignore patterns, on top of those that it overrides. It is compiled when a name first needs it.
pub struct Ignores<'a> {
    outer: Option<&'a Ignores<'a>>,
    directory: RepoPath,
    read: Box<dyn Fn() -> Vec<u8> + Sync + 'a>,
    ignore_case: bool,
    compiled: OnceLock<Gitignore>,
}

impl<'a> Ignores<'a> {
    /// The patterns that hold for the whole repository, weakest first.
    pub fn outermost(patterns: &'a [u8], ignore_case: bool) -> Self {
        let read = Box::new(|| patterns.to_vec());
        Self { outer: None, directory: RepoPath::default(), read, ignore_case, compiled: OnceLock::new() }
    }

    /// Adds the `.gitignore` of `directory`.
    pub fn within(&'a self, root: &'a Path, directory: &'a RepoPath) -> Self {
        let read =
            Box::new(move || std::fs::read(root.join(directory.as_path()).join(".gitignore")).unwrap_or_default());
        let (outer, directory) = (Some(self), directory.clone());
        Self { outer, directory, read, ignore_case: self.ignore_case, compiled: OnceLock::new() }
    }

    pub fn matches(&self, path: &RepoPath, is_directory: bool) -> bool {
        let relative = path.as_path().strip_prefix(self.directory.as_path()).unwrap_or(path.as_path());
        match self.compiled.get_or_init(|| self.compile()).matched(relative, is_directory) {
            ignore::Match::None => self.outer.is_some_and(|outer| outer.matches(path, is_directory)),
            matched => matched.is_ignore(),
        }
    }

    fn compile(&self) -> Gitignore {
        let mut builder = GitignoreBuilder::new(".");
        let _ = builder.case_insensitive(self.ignore_case);
        for line in (self.read)().to_str_lossy().lines() {
            // Git passes over a pattern that it cannot read, and so do we.
            let _ = builder.add_line(None, &as_git_reads_it(line.trim_start_matches('\u{feff}')));
        }
        builder.build().unwrap_or_else(|_| Gitignore::empty())
    }
}

/// The `ignore` crate reads `{a,b}` as alternatives and knows no POSIX classes; git is the other way round.
fn as_git_reads_it(pattern: &str) -> String {
    const REWRITES: [(&str, &str); 10] = [
        ("\\{", "{"),
        ("\\}", "}"),
        ("{", "\\{"),
        ("}", "\\}"),
        ("[:digit:]", "0-9"),
        ("[:alpha:]", "a-zA-Z"),
        ("[:alnum:]", "a-zA-Z0-9"),
        ("[:lower:]", "a-z"),
        ("[:upper:]", "A-Z"),
        ("[:xdigit:]", "0-9a-fA-F"),
    ];
    REWRITES.iter().fold(pattern.to_owned(), |pattern, (from, to)| pattern.replace(from, to))
}
