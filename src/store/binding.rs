//! Bounds and a budget, frozen for the hook.
//!
//! A branch names its bindings in its own section of git's config, which git renames and deletes with the branch.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::model::change::Change;
use crate::model::error::Problem;
use crate::model::gate::Gate;
use crate::model::hash::short_hash;
use crate::model::id::ObjectId;
use crate::model::plan::Limits;
use crate::model::text::shell_word;
use crate::rules::gates;
use crate::sys::disk;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Binding {
    pub spec: String,
    pub limits: Limits,
    /// `None` on a branch that had no commit yet.
    pub base: Option<ObjectId>,
    /// The refs of the branch that the base came from.
    pub upstreams: Vec<String>,
    /// The merge base of `base` and `upstreams`, when the binding was made.
    pub fork: Option<ObjectId>,
    /// For a branch with no upstream, such as `main`: its remote-tracking refs.
    pub remotes: Vec<String>,
    pub name: String,
    pub email: String,
    pub everyone: bool,
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    version: u32,
    binding: T,
}

/// One value of `branch.<name>.gitloop`. It says whom it binds, so that nobody else needs to read the binding.
#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub id: String,
    pub email: String,
    pub everyone: bool,
}

/// The bindings of one repository, and the lock on changing them.
pub struct Bindings(PathBuf);

/// How the commit that is being made stands against one binding.
pub struct Finding {
    pub binding: Binding,
    pub changes: Vec<Change>,
    /// The limits that it breaks.
    pub broken: Vec<Gate>,
}

pub struct Installed {
    pub branch: String,
    pub binding: Binding,
    pub hook: PathBuf,
}

/// Bindings are given with their branches.
pub struct Uninstalled {
    pub lifted: Vec<(String, Label)>,
    pub left: Vec<(String, Label)>,
    /// Files that hold lines which somebody had added to the shim.
    pub set_aside: Vec<PathBuf>,
}

impl Finding {
    pub fn of(binding: Binding, changes: Vec<Change>) -> Self {
        let limits = &binding.limits;
        let broken = gates::bounds(limits, &changes).into_iter().chain(gates::budget(limits, &changes)).collect();
        Self { binding, changes, broken }
    }
}

impl Binding {
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok(serde_json::to_vec(&Stored { version: VERSION, binding: self })?)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let unreadable = |why: &dyn std::fmt::Display| {
            Problem::usage(format!("cannot read this branch's bounds from {}: {why}", path.display()))
                .hint("freeze them again: git loop hook install SPEC")
                .hint("or lift them: git loop hook uninstall")
        };
        let bytes = std::fs::read(path).map_err(|error| unreadable(&error))?;
        let Stored { version, binding: serde::de::IgnoredAny } =
            serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))?;
        if version > VERSION {
            let message = format!("{} has version {version}, and this git loop reads up to {VERSION}", path.display());
            return Err(Problem::usage(message).hint("upgrade git loop").into());
        }
        Ok(serde_json::from_slice::<Stored<Self>>(&bytes).map_err(|error| unreadable(&error))?.binding)
    }

    pub fn counts(&self, author: &str) -> bool {
        self.everyone || self.email.eq_ignore_ascii_case(author)
    }
}

impl Label {
    pub const KEY_PATTERN: &str = r"^branch\..*\.gitloop$";

    pub fn key(branch: &str) -> String {
        format!("branch.{branch}.gitloop")
    }

    pub fn branch_of(key: &str) -> Option<&str> {
        key.strip_prefix("branch.")?.strip_suffix(".gitloop")
    }

    /// A value that cannot be read is an error: skipping it would let every commit through.
    pub fn parse(branch: &str, value: &str) -> Result<Self> {
        let parts = value.split_once(" <").and_then(|(id, rest)| Some((id, rest.split_once('>')?)));
        match parts.filter(|(id, _)| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit())) {
            Some((id, (email, rest @ ("" | " everyone")))) => {
                Ok(Self { id: id.into(), email: email.into(), everyone: !rest.is_empty() })
            }
            _ => Err(Problem::usage(format!("git's config has a damaged binding for {branch}: `{value}`"))
                .hint(format!("remove it: git config --unset-all {}", shell_word(&Self::key(branch))))
                .hint("then bind the branch again: git loop hook install SPEC")
                .into()),
        }
    }

    pub fn is_by(&self, email: &str) -> bool {
        self.email.eq_ignore_ascii_case(email)
    }

    pub fn binds(&self, email: &str) -> bool {
        self.everyone || self.is_by(email)
    }
}

impl std::fmt::Display for Label {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} <{}>{}", self.id, self.email, if self.everyone { " everyone" } else { "" })
    }
}

impl Bindings {
    pub fn of(common_dir: &Path) -> Self {
        Self(common_dir.join("loop/bindings"))
    }

    pub fn exist(&self) -> bool {
        std::fs::read_dir(&self.0).is_ok_and(|mut files| files.next().is_some())
    }

    pub fn lock(&self) -> PathBuf {
        self.0.with_extension("lock")
    }

    pub fn load(&self, label: &Label) -> Result<Binding> {
        Binding::read(&self.0.join(&label.id))
    }

    pub fn store(&self, binding: &Binding) -> Result<Label> {
        let bytes = binding.to_bytes().context("cannot store the bounds")?;
        let id = short_hash(&bytes);
        disk::create_directory(&self.0)?;
        disk::replace(&self.0.join(&id), &bytes)?;
        Ok(Label { id, email: binding.email.clone(), everyone: binding.everyone })
    }

    /// Removes the bindings that no branch names.
    pub fn sweep(&self, is_named: impl Fn(&str) -> bool) -> Result<()> {
        let files = std::fs::read_dir(&self.0).into_iter().flatten().flatten();
        files.filter(|file| !is_named(&file.file_name().to_string_lossy())).try_for_each(|it| disk::remove(&it.path()))
    }
}
