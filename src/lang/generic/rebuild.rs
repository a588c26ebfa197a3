//! Guesses the command that builds an ignored file, from the scripts that name it.

use crate::model::files::{Files, Kind};
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::text::shell_word;

pub fn command(files: &dyn Files, built: &RepoPath) -> Option<String> {
    let name = String::from_utf8_lossy(built.name());
    let scripts = ["", "scripts", "tools", "bin"].into_iter().flat_map(|directory| files.list(&directory.into()));
    let mut scripts = scripts.filter(|(path, kind)| *kind == Kind::File && Names("*.sh Makefile").has(path.name()));
    let (script, _) = scripts.find(|(path, _)| files.text(path).is_some_and(|text| text.contains(&*name)))?;
    Some(match script.as_bytes() {
        b"Makefile" => "make".to_owned(),
        _ if script.name() == b"Makefile" => format!("make -C {}", script.parent()?),
        _ => format!("sh {}", shell_word(&script.to_text())),
    })
}
