//! A spec as the command line gives it: a file, or its text.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Source;
use crate::git::Repo;
use crate::model::plan::Plan;
use crate::store::layout::RunDirectory;
use crate::store::spec_copy::{self, SpecCopy};

#[derive(Clone, Debug)]
pub enum SpecInput {
    File(PathBuf),
    Text(Source),
}

impl SpecInput {
    /// `-` is the standard input. That, and any other pipe, can be read only once.
    pub fn named(path: PathBuf) -> Result<Self> {
        if path == Path::new("-") {
            return Source::piped(std::io::stdin()).map(Self::Text);
        }
        match path.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) {
            true => Source::typed(Source::read(&path, Path::new("/"))?.bytes).map(Self::Text),
            false => Ok(Self::File(path)),
        }
    }

    /// The spec that a run was started from, wherever that still is.
    pub fn of_run(checkout: &Repo, run: &RunDirectory, plan: &Plan) -> Result<Option<Self>> {
        Ok(match spec_copy::find(run) {
            Some(SpecCopy::Typed(text)) => Some(Self::Text(Source::typed(text)?)),
            Some(SpecCopy::Outside(file)) => Some(Self::File(file)),
            None => plan.spec.as_ref().map(|spec| Self::File(checkout.root().join(spec))),
        }
        .filter(|spec| !matches!(spec, Self::File(file) if !file.is_file())))
    }

    pub fn read(&self, here: &Repo) -> Result<Source> {
        match self {
            Self::File(path) => Source::read(path, here.root()),
            Self::Text(source) => Ok(source.clone()),
        }
    }

    /// What a run must keep in order to read it again.
    pub fn copy(&self, here: &Repo) -> Result<Option<SpecCopy>> {
        Ok(match self {
            Self::Text(source) => Some(SpecCopy::Typed(source.bytes.clone())),
            Self::File(path) if super::planning::in_repository(here, path)?.is_some() => None,
            Self::File(path) => Some(SpecCopy::Outside(std::path::absolute(path)?)),
        })
    }

    pub fn path(&self) -> &Path {
        match self {
            Self::File(path) => path,
            Self::Text(_) => Path::new("-"),
        }
    }
}
