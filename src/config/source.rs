//! A spec or config file: its bytes, its text, and errors that point into it.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Read};
use std::path::Path;

use anyhow::Result;

use crate::model::error::Problem;
use crate::model::files::Files;
use crate::model::path::RepoPath;
use crate::model::text::{clip, nearest, one_line};

pub const REPO_CONFIG: &str = ".gitloop.toml";
/// What errors and origins call a spec that is no file.
const TYPED: &str = "the spec";
const MOST_BYTES: usize = 1024 * 1024;

#[derive(Clone, Debug)]
pub struct Source {
    /// As errors and origins name it.
    pub shown: String,
    pub in_repo: Option<RepoPath>,
    pub bytes: Vec<u8>,
}

impl Source {
    pub fn read(path: &Path, root: &Path) -> Result<Self> {
        let Some(bytes) = read_bounded(path)? else {
            let problem = Problem::usage(format!("there is no file {}", RepoPath::from(path)));
            return Err(match similar_file(path).or_else(|| spec_of_that_name(path, root)) {
                Some(similar) => problem.hint(format!("did you mean {similar}?")),
                None => problem.hint("to write a spec: git loop init spec NAME"),
            }
            .into());
        };
        let in_repo = place_in(root, path);
        Self::new(in_repo.clone().unwrap_or_else(|| path.into()).to_string(), in_repo, bytes)
    }

    pub fn typed(bytes: Vec<u8>) -> Result<Self> {
        Self::new(TYPED.into(), None, bytes)
    }

    pub fn piped(input: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        input.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Self::typed(bytes)
    }

    pub fn is_typed(&self) -> bool {
        self.in_repo.is_none() && self.shown == TYPED
    }

    pub fn from_files(files: &dyn Files, path: &RepoPath) -> Result<Option<Self>> {
        files.read(path).map(|bytes| Self::new(path.to_string(), Some(path.clone()), bytes)).transpose()
    }

    fn new(shown: String, in_repo: Option<RepoPath>, bytes: Vec<u8>) -> Result<Self> {
        if bytes.len() > MOST_BYTES {
            return Err(Problem::usage(format!("{shown} is over the 1 MB limit for a spec or config file"))
                .hint("move long logs and data to files of their own, and name those in the text")
                .into());
        }
        Ok(Self { shown, in_repo, bytes })
    }
}

pub fn repo_config(root: &Path) -> Result<Option<Source>> {
    let bytes = read_bounded(&root.join(REPO_CONFIG))?;
    bytes.map(|bytes| Source::new(REPO_CONFIG.into(), Some(REPO_CONFIG.into()), bytes)).transpose()
}

pub fn user_config() -> Result<Option<Source>> {
    let Ok(directory) = crate::sys::dirs::config() else { return Ok(None) };
    let path = directory.join(crate::model::plan::OWN_CONFIG);
    read_bounded(&path)?.map(|bytes| Source::new(path.display().to_string(), None, bytes)).transpose()
}

/// Reads one byte past the limit at most, so that a huge file or an endless pipe is refused at once.
fn read_bounded(path: &Path) -> Result<Option<Vec<u8>>, Problem> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES as u64 + 1).read_to_end(&mut bytes));
    let Err(error) = read else { return Ok(Some(bytes)) };
    let shown = RepoPath::from(path);
    match error.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Ok(None),
        ErrorKind::IsADirectory => {
            Err(Problem::usage(format!("{shown} is a directory, not a file")).hint("name one file in it"))
        }
        _ => Err(Problem::usage(format!("cannot read {shown}: {error}")).hint("check its owner and permissions")),
    }
}

/// Links are followed in the directory only: a spec that is itself a link is known by the link's name.
fn place_in(root: &Path, path: &Path) -> Option<RepoPath> {
    let directory = std::path::absolute(path).ok()?.parent()?.canonicalize().ok()?;
    Some(directory.join(path.file_name()?).strip_prefix(root.canonicalize().ok()?).ok()?.into())
}

fn similar_file(path: &Path) -> Option<RepoPath> {
    let entries = std::fs::read_dir(std::path::absolute(path).ok()?.parent()?).ok()?;
    let names: Vec<_> = entries.flatten().take(2000).filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let name = nearest(path.file_name()?.to_str()?, names.iter().map(String::as_str))?;
    Some(path.with_file_name(name).as_path().into())
}

/// The file that `init spec NAME` writes.
fn spec_of_that_name(name: &Path, root: &Path) -> Option<RepoPath> {
    let file = root.join("specs").join(name).with_extension("md");
    file.is_file().then(|| crate::sys::dirs::from_here(&file).as_path().into())
}

/// A source as text, with `\n` line ends. Places in it are byte offsets.
pub(super) struct Document {
    pub shown: String,
    pub text: String,
    line_starts: Vec<usize>,
}

impl Document {
    pub fn of(source: &Source) -> Result<Self, Problem> {
        let text = encoding_rs::UTF_8.decode(&source.bytes).0.replace("\r\n", "\n").replace('\r', "\n");
        // Text pasted from a web page or a word processor brings these along, and nobody can see them.
        let text = text.replace(['\u{a0}', '\u{202f}'], " ").replace(['\u{200b}', '\u{feff}'], "");
        if text.contains('\0') {
            return Err(Problem::usage(format!("{} is not text", source.shown)).hint("save it as plain UTF-8 text"));
        }
        // Text copied from a terminal may bring its colours.
        let text = if text.contains('\x1b') { anstream::adapter::strip_str(&text).to_string() } else { text };
        let line_starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Ok(Self { shown: source.shown.clone(), text, line_starts })
    }

    pub fn line_number(&self, at: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= at)
    }

    /// The start of the line that lies `lines` below the one at `at`.
    pub fn below(&self, at: usize, lines: usize) -> usize {
        self.line_starts.get(self.line_number(at) - 1 + lines).copied().unwrap_or(at)
    }

    /// Such as `specs/a.md:12`.
    pub fn origin(&self, at: usize) -> String {
        format!("{}:{}", self.shown, self.line_number(at))
    }

    /// Such as `specs/a.md:3, 12-14`.
    pub fn origins(&self, places: impl IntoIterator<Item = usize>) -> Option<String> {
        Some(format!("{}:{}", self.shown, self.line_ranges(places)?))
    }

    /// Where there are many, the nearest are joined, so that none is left out.
    pub fn line_ranges(&self, places: impl IntoIterator<Item = usize>) -> Option<String> {
        const MOST_RANGES: usize = 30;
        let lines = Vec::from_iter(places.into_iter().map(|at| self.line_number(at)).collect::<BTreeSet<_>>());
        let within = |gap: usize| lines.chunk_by(move |one, next| next - one <= gap);
        let gap = std::iter::successors(Some(1), |gap| Some(gap + 1 + gap / 4))
            .find(|it| within(*it).count() <= MOST_RANGES)?;
        let shown = within(gap).map(|range| match range {
            [first, .., last] => format!("{first}-{last}"),
            _ => range[0].to_string(),
        });
        (!lines.is_empty()).then(|| shown.collect::<Vec<_>>().join(", "))
    }

    /// Names the place and quotes its line.
    pub fn problem(&self, at: usize, message: impl std::fmt::Display) -> Problem {
        let number = self.line_number(at);
        let line = self.text[self.line_starts[number - 1]..].lines().next().unwrap_or_default();
        let quoted = one_line(&clip(line, 200));
        Problem::usage(format!("{}: {}\n  {number} | {quoted}", self.origin(at), one_line(&message.to_string())))
    }

    /// Moves a problem that has no place to this one.
    pub fn locate(&self, at: usize, problem: Problem) -> Problem {
        Problem { hints: problem.hints, ..self.problem(at, problem.message) }
    }
}

/// Each line with its line end, and the place where it starts.
pub(super) fn placed_lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(0, |at, line| Some((std::mem::replace(at, *at + line.len()), line)))
}
