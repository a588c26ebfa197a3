//! The test target of a Makefile.

use crate::lang::folder::{DetectedCommand, Folder, detected};
use crate::model::names::Names;

pub fn detect(folder: &Folder) -> Option<DetectedCommand> {
    let manifest = folder.first_of(Names("GNUmakefile makefile Makefile"))?;
    let text = folder.text(manifest);
    let rules = text.lines().filter(|line| !line.starts_with(['\t', '#'])).filter_map(|line| line.split_once(':'));
    let targets = rules.filter(|(left, right)| !left.contains('=') && !right.trim_start_matches(':').starts_with('='));
    let targets: Vec<_> = targets.flat_map(|(left, _)| left.split_whitespace()).collect();
    let target = ["test", "tests", "check"].into_iter().find(|name| targets.contains(name))?;
    detected(format!("make -k {target}"), manifest)
}
