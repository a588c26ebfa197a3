//! Telling whether two failures are the same. Masks go by position, since a value under test can look like anything.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::runner::Runners;
use crate::model::path::RepoPath;
use crate::model::text::split_at_path;

pub struct Masks {
    /// Directories to take out of text, the longest first.
    roots: Vec<String>,
    pub runners: &'static Runners,
}

impl Masks {
    pub fn new(roots: &[&Path], cwd: &RepoPath, runners: &'static Runners) -> Self {
        let name = |path: &Path| path.to_string_lossy().trim_end_matches('/').to_owned();
        let inner = roots.first().filter(|_| !cwd.is_root()).map(|root| name(&root.join(cwd.as_path())));
        let mut masks: Vec<_> = roots.iter().map(|root| name(root)).chain(inner).collect();
        masks.retain(|root| !root.is_empty());
        masks.sort_by_key(|root| std::cmp::Reverse(root.len()));
        Self { roots: masks, runners }
    }

    pub fn relative(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for root in &self.roots {
            if text.contains(root.as_str()) {
                text = without_root(&text.replace(&format!("file://{root}"), root), root);
            }
        }
        text
    }

    /// What is left of a failure's text once all that varies between runs of it is gone.
    pub fn normalized<'a>(&self, lines: impl Iterator<Item = &'a str>) -> Vec<String> {
        let lines: Vec<_> = lines.collect();
        statement(&lines, self.runners)
            .into_iter()
            .map(|line| self.mask(line))
            .filter(|line| !line.is_empty())
            .collect()
    }

    /// The same for a whole output, where nothing says which lines matter or in which order they come.
    pub fn normalized_unordered<'a>(&self, lines: impl Iterator<Item = &'a str>) -> Vec<String> {
        let lines = lines.filter(|line| !is_frame(line, self.runners) && !is_progress(line, self.runners));
        let mut lines: Vec<_> = lines.map(|line| self.mask(line)).filter(|line| !line.is_empty()).collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    }

    fn mask(&self, line: &str) -> String {
        let mut line = self.relative(line.trim());
        if line.contains(|character: char| character.is_ascii_digit() || character == '/') {
            let varying = self.runners.varying.get_or_init(|| varying(self.runners));
            line = varying.replace_all(&line, |found: &Captures| mask_place(found, self.runners)).into_owned();
            if !states_a_value(&line) {
                line = TIMES.replace_all(&line, "#").into_owned();
            }
        }
        // Tables are padded to their widest cell, and headings to the terminal.
        line.trim_matches(['=', '_', '⎯', '─']).split_whitespace().collect::<Vec<_>>().join(" ")
    }
}

fn without_root(text: &str, root: &str) -> String {
    let pieces = split_at_path(text, root);
    let relative =
        pieces[1..].iter().flat_map(|rest| rest.strip_prefix('/').map_or([".", rest], |within| ["", within]));
    [pieces[0]].into_iter().chain(relative).collect()
}

/// The lines that state the failure, without source, stack and what the test printed.
fn statement<'a>(lines: &[&'a str], runners: &Runners) -> Vec<&'a str> {
    let is_captured = |line: &&str| line.starts_with('-') && line.contains(" Captured ");
    let mut lines = &lines[..lines.iter().position(is_captured).unwrap_or(lines.len())];
    let marked: Vec<_> = lines.iter().filter_map(|line| line.strip_prefix("E  ")).collect();
    if !marked.is_empty() {
        return marked;
    }
    if let Some(at) = lines.iter().position(|line| line.contains(" panicked at ") && line.contains("thread '")) {
        lines = &lines[at..];
    }
    let is_dump = |line: &&str| runners.any(|runner| (runner.starts_stack_dump)(line));
    let mut kept = Vec::new();
    // A frame of the form `File "path"` has its source under it, further in.
    let mut frame_indent = None;
    for line in &lines[..lines.iter().position(is_dump).unwrap_or(lines.len())] {
        let indent = line.len() - line.trim_start().len();
        if line.trim_start().starts_with("File \"") {
            frame_indent = Some(indent);
        } else if frame_indent.is_none_or(|frame| indent <= frame) {
            frame_indent = None;
            kept.extend((!is_frame(line, runners)).then_some(*line));
        }
    }
    kept
}

/// A line of a stack trace or of quoted source.
pub fn is_frame(line: &str, runners: &Runners) -> bool {
    let line = line.trim();
    let after_number = line.trim_start_matches(['>', ' ']).trim_start_matches(|digit: char| digit.is_ascii_digit());
    after_number.trim_start().starts_with('|')
        || (line.starts_with("at ") && line.contains([':', '(']))
        || runners.any(|runner| (runner.is_frame)(line))
}

pub fn is_progress(line: &str, runners: &Runners) -> bool {
    runners.any(|runner| (runner.is_progress)(line.trim()))
}

fn states_a_value(line: &str) -> bool {
    const WORDS: [&str; 11] =
        ["assert", "expect", "want", "got ", "got:", "actual", "received", "left:", "right:", "==", "!="];
    let line = line.trim_matches('=').to_ascii_lowercase();
    line.starts_with(['+', '-']) && !line.starts_with("--") || WORDS.iter().any(|word| line.contains(word))
}

/// Matches what varies wherever it stands. ASCII classes keep this quick to compile.
fn varying(runners: &Runners) -> Regex {
    let labels: Vec<_> = runners.all.iter().filter_map(|runner| runner.varying_number).collect();
    let pattern = r#"(?x-u)
        (?P<quote>['"])? (?:file://)? (?P<path>(?:/[\w.@+~-]+){2,}) (?P<line>(?::\d+){1,2}|:\[\d+,\d+\])?
      | (?P<file>\.[a-zA-Z]{1,6}) (?:(?::\d+){1,2}\b|:\[\d+,\d+\]|\(\d+,\d+\)|:line\ \d+)
      | (?P<label>[,(]\ ?line\ |:\ line\ |\ on\ line\ |\bat\ 0x|\ id='|\ id=|LABELS|\bpid[=:\ ]\ ?
          |[sS]eed[=:\ ]\ ?|\b(?:localhost|127\.0\.0\.1):|\.Test\w+:) (?:0x[0-9a-f]{9,16}|[0-9][0-9a-f]*)
      | (?P<thread>thread\ '[\ -&(-~]*')\ \(\d+\)
      | (?P<object>[A-Za-z;]@|[A-Za-z]:0x) [0-9a-f]{6,16}\b
      | 0x(?i:[0-9a-f]{9,12}|0000[0-9a-f]{12})\b
      | \b(?:pointer|ptr|address|addr)[=:\ ]+0x[0-9a-f]{6,16}\b
      | \b(?P<bare>[5-7][0-9a-f]{11}|(?:9[3-9]|1[0-4]\d)\d{12})\b
      | ^\d{4}[/-]\d\d[/-]\d\d[\ T]\d\d:\d\d:\d\d[.,\dZ+:]*\x20
      | (?P<binary>/deps/\w+)-[0-9a-f]{16}\b
    "#;
    Regex::new(&pattern.replace("LABELS", &labels.join("|"))).expect("the pattern is valid")
}

/// What varies in a line that states no value.
static TIMES: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u)
        (?:\b(?i:in|took|after|elapsed|time|duration|duration_ms|estimated|real|user|sys)\b[:=\ \t]+|[(\[\t]\ *)
            (?:\d+m\ ?)?\d[\d.,]*\ ?(?:[nmu]?s|secs?|seconds?|milliseconds?)\b
      | \b\d+\.\d+\ ?(?:m?s|sec)$
      | \bduration_ms:?\ [\d.]+
      | (?:\b\d{4}-\d\d-\d\d[T\ ]|\b)\d\d?[:_]\d\d[:_]\d\d(?:[.,_]\d+)?
      | \b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b
    ";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Whether a number that lies where heaps and stacks do, but has no `0x`, is aligned and is no round figure.
fn is_address(number: &str) -> bool {
    let is_hex = number.len() == 12;
    let value = u64::from_str_radix(number, if is_hex { 16 } else { 10 });
    value.is_ok_and(|value| value % 4 == 0)
        && !number.ends_with("000")
        && is_hex == number.contains(char::is_alphabetic)
}

fn mask_place(found: &Captures, runners: &Runners) -> String {
    let group = |name| found.name(name).map(|group| group.as_str());
    let Some(path) = group("path") else {
        let kept = ["file", "label", "thread", "object", "binary"].into_iter().find_map(group).unwrap_or_default();
        // `id=7` is a value, while a long number there is a mock's address.
        let is_value = (kept.starts_with(" id=") && found[0].len() < kept.len() + 10)
            || group("bare").is_some_and(|it| !is_address(it));
        return if is_value { found[0].to_owned() } else { kept.to_owned() };
    };
    let quote = group("quote").unwrap_or_default();
    let name = path.rsplit('/').next().unwrap_or_default();
    if group("line").is_some() || (runners.is_source_path(name) && quote != "'") {
        return format!("{quote}{name}");
    }
    if !["/tmp/", "/var/tmp/", "/var/folders/", "/private/"].iter().any(|temporary| path.starts_with(temporary)) {
        return format!("{quote}{}", path.split_once("/deps/").map_or(path, |(directory, _)| directory));
    }
    let is_random = |part: &str| {
        let stem = part.trim_start_matches('.').split('.').next().unwrap_or_default();
        let stem = if stem == "tmp" { part } else { stem };
        let has_noise = stem.chars().skip(1).any(|it| it.is_ascii_digit() || it.is_ascii_uppercase());
        let is_known = stem.starts_with("tmp") || runners.any(|runner| runner.temporary_names.has(stem));
        stem.len() > 5 && (has_noise || is_known)
    };
    let parts = path.split('/').filter(|part| !is_random(part) && !part.bytes().all(|byte| byte.is_ascii_digit()));
    format!("{quote}{}", parts.collect::<Vec<_>>().join("/"))
}
