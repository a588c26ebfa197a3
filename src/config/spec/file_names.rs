//! Finds the file that a spec means where it leaves the directory off.

use std::cell::{RefCell, RefMut};
use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;

use super::Reading;
use super::mentions::is_root_name;
use crate::config::paths::Project;
use crate::config::settings::unique;
use crate::lang;
use crate::lang::test_side::is_test_side;
use crate::model::files::{Files, Kind};
use crate::model::path::RepoPath;
use crate::shell::line::file_name;

const MOST_DIRECTORIES: usize = 3000;

type ByName = HashMap<String, Vec<String>>;

/// Lists each project of one tree once, and only if a spec needs it.
#[derive(Default)]
pub struct FileNames(RefCell<HashMap<PathBuf, ByName>>);

impl FileNames {
    pub(super) fn of(&self, project: Project) -> RefMut<'_, ByName> {
        RefMut::map(self.0.borrow_mut(), |it| it.entry(project.root.to_owned()).or_insert_with(|| list(project.files)))
    }
}

/// All that `name` may stand for: the file beside the `previous` path, or else those that end so in the project.
pub fn completed(reading: &Reading, name: &str, previous: Option<&String>, is_new: bool) -> Vec<String> {
    if let Some(path) = previous.and_then(|it| with_other_ending(it, name)).filter(|_| !reading.project.has(name)) {
        return vec![path];
    }
    let is_file =
        !name.contains(['\\', '*', '{', '<']) && file_name(name).contains('.') && !name.starts_with(['.', '!', '/']);
    if !is_file || reading.project.has(name) {
        return vec![name.to_owned()];
    }
    let mut paths = reading.reader.file_names.of(reading.project).get(file_name(name)).cloned().unwrap_or_default();
    paths.retain(|it| it.ends_with(&format!("/{name}")));
    if !paths.iter().all(|it| is_hidden(it)) {
        paths.retain(|it| !is_hidden(it));
    }
    // `db/rows.py` is the end of a path, unless the root has a `db/` for it to be made in.
    if let Some((first, _)) = name.split_once('/') {
        return if paths.is_empty() || is_new || reading.project.has(first) { vec![name.to_owned()] } else { paths };
    }
    let is_like = |it: &String| it.rsplit('.').next() == name.rsplit('.').next() && !is_root_name(name);
    match previous.and_then(|it| it.rsplit_once('/')).map(|(directory, _)| format!("{directory}/{name}")) {
        Some(beside) if reading.project.has(&beside) || paths.is_empty() && previous.is_some_and(is_like) => {
            vec![beside]
        }
        _ if paths.is_empty() || is_root_name(name) || is_new => vec![name.to_owned()],
        _ => paths,
    }
}

/// "`ui/Cart.xaml` / `.xaml.cs`" names `ui/Cart.xaml.cs`, and "`pay.ts`, `.test.ts`" that file's test.
fn with_other_ending(previous: &str, ending: &str) -> Option<String> {
    let (stem, own) = previous.rsplit_once('.').filter(|_| ending.starts_with('.') && !ending.contains('/'))?;
    let is_its_test = is_test_side(&(file_name(stem).to_owned() + ending)[..].into());
    (ending.starts_with(&format!(".{own}.")) || is_its_test && !is_test_side(&previous.into()))
        .then(|| format!("{stem}{ending}"))
}

/// "the matching files under `dir/`": those that are named as the `earlier` ones, but for the extension.
pub fn counterparts(reading: &Reading, directory: &str, earlier: &[String]) -> Vec<String> {
    let stem = |path: &str| file_name(path).split('.').next().unwrap_or_default().to_owned();
    let files = reading.project.files.list(&directory.trim_end_matches('/').into());
    let counterpart = |path: &String| {
        let existing = files.iter().find(|(file, kind)| *kind == Kind::File && stem(&file.to_text()) == stem(path));
        existing.map_or_else(|| format!("{directory}{}.*", stem(path)), |(file, _)| file.to_text().into_owned())
    };
    unique(earlier.iter().map(counterpart), String::clone)
}

/// Whether it lies in a directory such as `.github/`.
pub fn is_hidden(path: &str) -> bool {
    path.split('/').rev().skip(1).any(|directory| directory.starts_with('.'))
}

/// Nearest the root first, hidden directories last, and cut short in a huge tree.
fn list(files: &dyn Files) -> ByName {
    let (mut by_name, mut waiting) = (ByName::new(), [VecDeque::from([RepoPath::default()]), VecDeque::new()]);
    for _ in 0..MOST_DIRECTORIES {
        for (path, kind) in waiting.iter_mut().find_map(VecDeque::pop_front).iter().flat_map(|it| files.list(it)) {
            let (name, text) = (String::from_utf8_lossy(path.name()).into_owned(), path.to_text().into_owned());
            if kind == Kind::Directory && name != ".git" && !lang::is_known(|it| it.foreign_directories, &name) {
                waiting[usize::from(is_hidden(&format!("{text}/")))].push_back(path);
            }
            by_name.entry(name).or_default().push(text);
        }
    }
    by_name
}
