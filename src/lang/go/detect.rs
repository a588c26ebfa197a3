//! The test command of a Go module or workspace.

use crate::lang::folder::{DetectedCommand, Folder, detected};
use crate::model::layout::resolve;
use crate::model::names::Names;
use crate::model::text::shell_word;

pub fn detect(folder: &Folder) -> Option<DetectedCommand> {
    let manifest = folder.first_of(Names("go.work go.mod"))?;
    // `./...` stops at a module's edge, so a workspace's modules are named one by one.
    let pattern = |module: &String| if module == "." { "./...".into() } else { shell_word(&format!("./{module}/...")) };
    let packages = modules(folder).iter().map(pattern).collect::<Vec<_>>().join(" ");
    // Go takes the nearest `go.work`, and refuses a module that it does not list.
    let workspace = folder.path.lineage().map(|path| Folder { path, ..*folder }).find(|it| it.has("go.work"));
    let is_unlisted = workspace.is_some_and(|it| it.path != folder.path && !lists(&it, folder));
    let setting = if is_unlisted { "GOWORK=off " } else { "" };
    detected(format!("{setting}go test {}", if packages.is_empty() { "./..." } else { &packages }), manifest)
}

pub fn lists(workspace: &Folder, module: &Folder) -> bool {
    modules(workspace).iter().any(|it| resolve(&workspace.path, it).as_ref() == Some(&module.path))
}

/// Those of the folder's `go.work` that lie in it.
fn modules(folder: &Folder) -> Vec<String> {
    let work = folder.text("go.work");
    let lines =
        work.lines().map(|line| line.split("//").next().unwrap_or_default()).filter(|line| !line.contains("=>"));
    let words =
        lines.flat_map(str::split_whitespace).map(|word| word.trim_matches(['"', '(', ')']).trim_end_matches('/'));
    let modules =
        words.filter(|word| !word.is_empty() && !word.starts_with("..")).map(|it| it.trim_start_matches("./"));
    modules.filter(|module| *module == "." || folder.has(&format!("{module}/go.mod"))).map(String::from).collect()
}
