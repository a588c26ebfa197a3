//! The test target of a Makefile.

use crate::lang::folder::{DetectedCommand, Folder, detected};
use crate::model::names::Names;
use crate::shell::make;

pub fn make_target(folder: &Folder) -> Option<DetectedCommand> {
    let manifest = folder.first_of(Names("GNUmakefile makefile Makefile"))?;
    let targets = make::targets(folder.files, &folder.path.join(manifest));
    let target = ["test", "tests", "check"].into_iter().find(|name| targets.iter().any(|it| it == name))?;
    detected(format!("make -k {target}"), manifest)
}
