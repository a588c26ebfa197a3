//! `git loop check`: the runner's output as it comes, then our verdict on stderr.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use super::console::{Console, to_stderr};
use super::plan::field;
use super::theme::{self, paint, plain};
use crate::model::check::{CheckResult, Reason};
use crate::model::path::RepoPath;
use crate::model::progress::{Observer, Progress};
use crate::model::text::{self, one_line};
use crate::sys::user;

pub struct CheckView<'a> {
    console: Console,
    root: &'a Path,
    /// For a check in place: what follows the flag in a command that runs it again elsewhere.
    again: Option<String>,
    is_mid_line: AtomicBool,
}

impl<'a> CheckView<'a> {
    pub fn new(console: Console, root: &'a Path, again: Option<String>) -> Self {
        Self { console, root, again, is_mid_line: false.into() }
    }

    fn owned(&self, path: &RepoPath) -> String {
        match self.root.join(path.as_path()).symlink_metadata() {
            Ok(metadata) => format!("{path} ({})", user::name_of(metadata.uid())),
            Err(_) if path.as_bytes() == b"HEAD" => path.to_string(),
            Err(_) => format!("{path} (deleted)"),
        }
    }

    fn verdict(&self, result: &CheckResult) -> String {
        let outcome = &result.outcome;
        let reason = outcome.reason.map(|reason| format!(" ({})", reason.name())).unwrap_or_default();
        let verdict = paint(theme::for_verdict(outcome.verdict), format!("{}{reason}", outcome.verdict.name()));
        let said = plain(one_line(&format!("{}: {}", text::clip(&result.name, 60), outcome.summary)));
        let mut lines =
            vec![format!("{verdict}  {said}  {}", paint(theme::FAINT, format!("tree {}", result.tree.short())))];
        let moved: Vec<RepoPath> = result.moved.iter().map(|path| path.as_str().into()).collect();
        if !outcome.is_green() && !outcome.failures.is_empty() {
            lines.push(field("failing", &plain(one_line(&text::listed(outcome.failing(), 10)))));
        }
        for (label, paths) in [("moved", &moved), ("uncommitted", &result.uncommitted)] {
            let shown =
                paths.iter().enumerate().map(|(at, path)| if at < 10 { self.owned(path) } else { String::new() });
            lines.extend((!paths.is_empty()).then(|| field(label, &plain(text::listed(shown, 10)))));
        }

        let hint = |text: String| format!("{} {}", paint(theme::COMMAND, "hint:"), plain(text));
        let own_files = result.moved.iter().filter(|path| *path != "HEAD" && !path.starts_with('/')).take(10);
        let own_files: Vec<_> = own_files.map(|path| toml::Value::from(path.as_str())).collect();
        if !own_files.is_empty() {
            let outputs = toml::Value::from(own_files);
            lines.push(hint(format!("if the check writes these itself, say so in .gitloop.toml: outputs = {outputs}")));
        }
        let is_moved = outcome.reason == Some(Reason::Moved);
        let is_in_doubt = is_moved || outcome.verdict == crate::model::check::Verdict::Red;
        if let Some(again) = self.again.as_ref().filter(|_| is_in_doubt) {
            let mut ways = vec![("--snapshot", "a frozen copy of the working tree")];
            if !result.uncommitted.is_empty() {
                ways.extend([
                    ("--only PATH", "HEAD plus just your files"),
                    ("--staged", "what you are about to commit"),
                ]);
            }
            ways.push(("--commit HEAD", "the last commit"));
            lines.push(hint("to settle whose it is, check a tree that nobody else can write:".into()));
            lines.extend(ways.iter().map(|(flag, what)| plain(format!("  git loop check {flag}{again}  # {what}"))));
        }
        lines.join("\n")
    }
}

impl Observer for CheckView<'_> {
    fn progress(&self, progress: Progress<'_>) {
        match progress {
            Progress::Output(bytes @ [.., last]) => {
                self.console.relay(bytes);
                self.is_mid_line.store(*last != b'\n', Ordering::Relaxed);
            }
            Progress::Checked(result) => {
                let break_first = if self.is_mid_line.swap(false, Ordering::Relaxed) { "\n" } else { "" };
                to_stderr(&format!("{break_first}{}", self.verdict(result)));
            }
            Progress::Notice(notice) => to_stderr(&paint(theme::FAINT, one_line(notice))),
            Progress::Doing(doing) if doing.starts_with("setup") => to_stderr(&paint(theme::FAINT, one_line(doing))),
            _ => {}
        }
    }
}
