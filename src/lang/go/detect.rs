//! The test command of a Go module or workspace.

use crate::lang::folder::{DetectedCommand, Folder, detected};
use crate::model::names::Names;
use crate::model::text::shell_word;

pub fn detect(folder: &Folder) -> Option<DetectedCommand> {
    let manifest = folder.first_of(Names("go.work go.mod"))?;
    // `./...` stops at a module's edge, so a workspace's modules are named one by one.
    let work = folder.text("go.work");
    let lines =
        work.lines().map(|line| line.split("//").next().unwrap_or_default()).filter(|line| !line.contains("=>"));
    let words =
        lines.flat_map(str::split_whitespace).map(|word| word.trim_matches(['"', '(', ')']).trim_end_matches('/'));
    let modules = words.filter(|word| !word.is_empty() && !word.starts_with(".."));
    let modules = modules.map(|word| word.trim_start_matches("./")).filter_map(|module| match module {
        "." => Some("./...".to_owned()),
        _ => folder.has(&format!("{module}/go.mod")).then(|| shell_word(&format!("./{module}/..."))),
    });
    let packages = modules.collect::<Vec<_>>().join(" ");
    detected(format!("go test {}", if packages.is_empty() { "./..." } else { &packages }), manifest)
}
