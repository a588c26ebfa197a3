//! Turns files on disk into blobs and back, exactly as git would. Whatever it might convert is left to git.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::{Delta, Item, Mode, Repo, index};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::sys::dirs;
use crate::sys::stat::Stat;

/// Git streams a larger file, where we would hold it in memory.
const LARGEST_READ: u64 = 4 << 20;

/// Attributes that change a file on its way into git, other than by its line ends.
const FILTERING_ATTRIBUTES: [&str; 3] = ["filter", "ident", "working-tree-encoding"];
const LINE_END_ATTRIBUTES: [&str; 3] = ["text", "eol", "crlf"];

/// Words without which no attribute changes a file on its way out of git.
const CHECKOUT_ATTRIBUTES: [&str; 4] = ["filter", "ident", "working-tree-encoding", "crlf"];

/// Knows where attributes might apply. Whether they do is for git to say.
pub(super) struct Attributes<'a> {
    repo: &'a Repo,
    words: &'a [&'a str],
    mentioned: HashMap<Option<RepoPath>, bool>,
}

impl<'a> Attributes<'a> {
    fn new(repo: &'a Repo, words: &'a [&'a str]) -> Self {
        Self { repo, words, mentioned: HashMap::new() }
    }

    /// Whether an attributes file that bears on `path` mentions one of the words.
    fn may_apply(&mut self, path: &RepoPath) -> bool {
        let directory = path.parent();
        if let Some(&known) = self.mentioned.get(&directory) {
            return known;
        }
        let mentioned = match &directory {
            Some(directory) => {
                self.may_apply(directory)
                    || self.mentions(self.repo.root().join(directory.as_path()).join(".gitattributes"))
            }
            None => {
                let files = [self.repo.common_dir().join("info/attributes"), "/etc/gitattributes".into()];
                files
                    .into_iter()
                    .chain(self.repo.user_file("core.attributesFile", "attributes"))
                    .any(|it| self.mentions(it))
            }
        };
        self.mentioned.insert(directory, mentioned);
        mentioned
    }

    fn mentions(&self, file: PathBuf) -> bool {
        std::fs::read(file).is_ok_and(|content| self.words.iter().any(|word| content.contains_str(word)))
    }
}

/// `None` for a file that a snapshot can do without.
fn if_readable<T>(read: io::Result<T>, path: &Path, stat: &Stat) -> Result<Option<T>> {
    match read {
        Ok(read) => Ok(Some(read)),
        // What we may not read, a check that we start cannot read either.
        Err(error) if error.kind() == ErrorKind::PermissionDenied => Ok(None),
        // It changed under us, and the next scan will say so.
        Err(_) if Stat::of(path).as_ref() != Some(stat) => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
    }
}

impl Repo {
    /// The file that a config key names, else its default under `$XDG_CONFIG_HOME/git`.
    pub(super) fn user_file(&self, key: &str, default: &str) -> Option<PathBuf> {
        self.config_path(key).or_else(|| Some(dirs::config().ok()?.join("git").join(default)))
    }

    /// Stores each file that differs from what `tree` has, and returns the edits that bring `tree` up to date.
    pub fn store_files(&self, tree: &ObjectId, files: &[(RepoPath, Stat)]) -> Result<BTreeMap<RepoPath, Option<Item>>> {
        let mut filters = Attributes::new(self, &FILTERING_ATTRIBUTES);
        let mut line_ends = Attributes::new(self, &LINE_END_ATTRIBUTES);
        let converts_line_ends = self.converts_line_ends();
        let mut edits = BTreeMap::new();
        let mut left_to_git = BTreeMap::new();
        for (path, stat) in files {
            let old = self.file(tree, path)?;
            let full_path = self.root().join(path.as_path());
            if stat.size > LARGEST_READ {
                left_to_git.insert(path, old);
                continue;
            }
            let read = match stat.is_symlink() {
                true => full_path.read_link().map(|target| target.into_os_string().into_encoded_bytes()),
                false => std::fs::read(&full_path),
            };
            let Some(content) = if_readable(read, &full_path, stat)? else { continue };
            let mode = self.mode_for(stat, old.as_ref());
            let id = match &old {
                // A file that was committed unconverted stays unchanged, whatever its attributes say now.
                Some(old) if old.id == self.hash_blob(&content)? => old.id.clone(),
                _ if mode != Mode::Symlink
                    && (filters.may_apply(path)
                        || content.contains_str("\r\n") && (converts_line_ends || line_ends.may_apply(path))) =>
                {
                    left_to_git.insert(path, old);
                    continue;
                }
                _ => self.write_blob(&content)?,
            };
            let new = Some(Item { mode, id });
            if new != old {
                edits.insert(path.clone(), new);
            }
        }
        if !left_to_git.is_empty() {
            let stored = self.store_through_git(&left_to_git)?;
            let differs =
                |(path, new): &(RepoPath, Item)| left_to_git.get(path).is_some_and(|old| old.as_ref() != Some(new));
            edits.extend(stored.into_iter().filter(differs).map(|(path, item)| (path, Some(item))));
        }
        Ok(edits)
    }

    /// As [`store_files`](Self::store_files), but nothing is stored. No filter runs, since LFS's would keep a copy.
    pub(super) fn hash_files(
        &self,
        tree: &ObjectId,
        files: &[(RepoPath, Stat)],
    ) -> Result<BTreeMap<RepoPath, Option<Item>>> {
        let mut edits = BTreeMap::new();
        for (path, stat) in files {
            let full_path = self.root().join(path.as_path());
            let hashed = match stat.is_symlink() {
                true => full_path
                    .read_link()
                    .and_then(|target| self.hash_blob(target.as_os_str().as_encoded_bytes()).map_err(io::Error::other)),
                false => File::open(&full_path).and_then(|_| self.hash_file(&full_path).map_err(io::Error::other)),
            };
            let Some(id) = if_readable(hashed, &full_path, stat)? else { continue };
            let old = self.file(tree, path)?;
            let new = Some(Item { mode: self.mode_for(stat, old.as_ref()), id });
            if new != old {
                edits.insert(path.clone(), new);
            }
        }
        Ok(edits)
    }

    fn converts_line_ends(&self) -> bool {
        self.config("core.autocrlf").is_some() && self.config_flag("core.autocrlf") != Some(false)
    }

    /// Writes the new side of each delta where no file is yet, unless only git can tell what one would hold.
    pub(super) fn write_unconverted(&self, deltas: &[Delta]) -> Result<bool> {
        let mut attributes = Attributes::new(self, &CHECKOUT_ATTRIBUTES);
        if self.converts_line_ends() || self.config("core.eol").is_some() {
            return Ok(false);
        }
        for Delta { path, old, new } in deltas {
            let is_file = |item: &Item| matches!(item.mode, Mode::File | Mode::Executable);
            let is_plain = old.iter().chain(new).all(is_file) && path.name() != b".gitattributes";
            if !is_plain || attributes.may_apply(path) {
                return Ok(false);
            }
            let Some(item) = new else { continue };
            if self.blob_size(&item.id)? > LARGEST_READ {
                return Ok(false);
            }
            let (content, file) = (self.read_blob(&item.id)?, self.root().join(path.as_path()));
            let mode = if item.mode == Mode::Executable { 0o777 } else { 0o666 };
            let mut above = file.ancestors().skip(1).take_while(|directory| *directory != self.root());
            let write = || {
                file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
                File::options().write(true).create_new(true).mode(mode).open(&file)?.write_all(&content)
            };
            // Git would store a carriage return otherwise than it is, and clears what is in a file's way.
            if content.contains(&b'\r') || above.any(|directory| directory.is_symlink()) || write().is_err() {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn mode_for(&self, stat: &Stat, old: Option<&Item>) -> Mode {
        let is_off = |key| self.config_flag(key) == Some(false);
        let old = old.map(|old| old.mode);
        if stat.is_symlink() || (old == Some(Mode::Symlink) && is_off("core.symlinks")) {
            return Mode::Symlink;
        }
        let was_executable = old == Some(Mode::Executable);
        let flipped = stat.is_executable() != was_executable && !is_off("core.fileMode");
        if was_executable != flipped { Mode::Executable } else { Mode::File }
    }

    /// Uses a scratch index that holds the old entries, since `text=auto` leaves alone a file that had CRLF before.
    fn store_through_git(&self, files: &BTreeMap<&RepoPath, Option<Item>>) -> Result<Vec<(RepoPath, Item)>> {
        let scratch = tempfile::tempdir().context("cannot make a temporary directory")?;
        let git = |args: &[&str]| self.git_with_plain_index(args).index(&scratch.path().join("index"));
        self.stage(&files.iter().map(|(&path, old)| (path.clone(), old.clone())).collect::<Vec<_>>(), git)?;
        git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).paths(files.keys().copied()).run()?;
        Ok(index::parse_staged(&git(&["ls-files", "--stage", "-z"]).run()?).collect())
    }
}
