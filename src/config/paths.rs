//! Paths and globs as people type them, turned into patterns from the repository root.

use std::path::Path;

use crate::model::error::Problem;
use crate::model::files::Files;
use crate::model::path::RepoPath;
use crate::model::plan::Pattern;
use crate::model::text::{clip, one_line};

const LONGEST_PATTERN: usize = 4096;

#[derive(Clone, Copy)]
pub(super) struct Project<'a> {
    pub files: &'a dyn Files,
    pub root: &'a Path,
    /// How far `root` lies below the repository's, which is how far a path may lead up from it.
    pub depth: usize,
}

/// The values of a flag such as `--allow`, which was typed in the directory `cwd`.
pub fn patterns(
    typed: &[String],
    flag: &str,
    files: &dyn Files,
    root: &Path,
    cwd: &RepoPath,
) -> anyhow::Result<Vec<Pattern>> {
    let project = Project { files, root, depth: 0 };
    let blame = |problem: Problem| Problem { message: format!("{flag}: {}", problem.message), ..problem };
    let read = |text: &String| project.pattern(&project.typed_in(cwd, text), flag).map_err(blame);
    Ok(typed.iter().map(read).collect::<Result<_, _>>()?)
}

impl Project<'_> {
    pub fn has(&self, path: &str) -> bool {
        self.files.exists(&path.trim_end_matches('/').into())
    }

    /// A path starts where it was typed, as in git, unless only the root has what it starts with.
    fn typed_in(&self, cwd: &RepoPath, text: &str) -> String {
        if let Some(from_root) = text.strip_prefix(":/") {
            return format!("./{from_root}");
        }
        if cwd.is_root() || text.trim().is_empty() || text.starts_with(['/', '~', '!']) {
            return text.to_owned();
        }
        let first = text.split('/').next().unwrap_or(text);
        let is_the_roots = !matches!(first, "." | "..") && !self.files.exists(&cwd.join(first)) && self.has(first);
        if is_the_roots { text.to_owned() } else { format!("{}/{text}", cwd.to_text()) }
    }

    pub fn pattern(&self, typed: &str, origin: &str) -> Result<Pattern, Problem> {
        let text = self.normalised(typed.trim())?;
        let mut pattern = Pattern { text, literal: false, origin: origin.to_owned() };
        pattern.literal = !pattern.is_plain() && self.has(&pattern.text);
        let hint = "put a backslash before a bracket or brace that is part of a name";
        pattern.validate().map(|()| pattern).map_err(|fault| Problem::usage(fault).hint(hint))
    }

    fn normalised(&self, typed: &str) -> Result<String, Problem> {
        let shown = one_line(&clip(typed, 200));
        let outside = || {
            Problem::usage(format!("`{shown}` is outside the repository"))
                .hint("give a path from the repository's root, such as src/")
        };
        if typed.is_empty() {
            return Err(Problem::usage("a path is empty").hint("write . for the whole repository"));
        }
        if typed.len() > LONGEST_PATTERN {
            return Err(Problem::usage(format!("`{shown}` is longer than a path can be ({LONGEST_PATTERN} bytes)")));
        }
        if typed.starts_with('!') && !self.has(typed) {
            return Err(Problem::usage(format!("`{shown}`: a pattern cannot be negated")).hint(
                "deny a path to take it out; a file that is allowed by its exact name beats a denied directory",
            ));
        }
        let text = if self.has_windows_separators(typed) { typed.replace('\\', "/") } else { typed.to_owned() };
        let inside = match Path::new(&text).strip_prefix(self.root) {
            Ok(_) if self.root.is_absolute() => {
                text.get(self.root.as_os_str().len()..).filter(|_| text.starts_with(&*self.root.to_string_lossy()))
            }
            _ => Some(text.as_str()).filter(|text| !self.is_foreign(text)),
        };
        let mut parts = Vec::new();
        for part in inside.ok_or_else(outside)?.split('/') {
            match part {
                "" | "." => {}
                ".." if parts.len() < self.depth && parts.iter().all(|part| *part == "..") => parts.push(part),
                ".." if parts.last() == Some(&"..") => return Err(outside()),
                ".." => drop(parts.pop().ok_or_else(outside)?),
                name => parts.push(name),
            }
        }
        // `/*.lock` keeps its anchor, since `*.lock` floats in some settings.
        let is_anchored_glob = text.starts_with('/') && parts.len() == 1 && parts[0].contains('*');
        let (start, end) = (if is_anchored_glob { "/" } else { "" }, if text.ends_with('/') { "/" } else { "" });
        Ok(if parts.is_empty() { ".".to_owned() } else { format!("{start}{}{end}", parts.join("/")) })
    }

    /// In a glob a backslash is an escape, but nobody escapes a letter.
    fn has_windows_separators(&self, text: &str) -> bool {
        let separates = |rest: &str| !rest.starts_with(['[', ']', '{', '}', '(', ')', '?', ' ', '!', '#']);
        text.contains('\\') && !text.contains('/') && text.split('\\').skip(1).all(separates) && !self.has(text)
    }

    /// A leading slash is gitignore's anchor, unless the path makes more sense as an absolute one.
    fn is_foreign(&self, text: &str) -> bool {
        const SYSTEM: [&str; 12] =
            ["home", "Users", "root", "tmp", "etc", "usr", "var", "opt", "mnt", "srv", "private", "workspace"];
        match text.strip_prefix('/').and_then(|rest| rest.split('/').next()) {
            Some("") => false,
            Some(first) => !self.has(first) && (SYSTEM.contains(&first) || self.root.starts_with(format!("/{first}"))),
            None => text.starts_with("~/") || text.get(1..3) == Some(":/") || text.contains("://"),
        }
    }
}
