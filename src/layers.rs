//! Reads the sources, and holds each layer to what it may use.

use std::path::Path;

/// Each layer, and those that it may import.
const IMPORTS: [(&str, &[&str]); 9] = [
    ("cli", &["engine", "ui", "config", "git", "store", "rules", "sys", "model"]),
    ("engine", &["git", "store", "rules", "sys", "model"]),
    ("ui", &["git", "store", "rules", "sys", "model"]),
    ("config", &["git", "store", "rules", "sys", "model"]),
    ("store", &["git", "rules", "sys", "model"]),
    ("git", &["sys", "model"]),
    ("rules", &["model"]),
    ("sys", &["model"]),
    ("model", &[]),
];

/// What only one layer may name.
const MONOPOLIES: [(&str, &str); 3] = [("git2::", "git"), ("fs2::", "sys"), ("process::Command", "sys")];

/// Each line of code in a layer, after its place.
fn lines_of(layer: &str) -> Vec<(String, String)> {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(layer);
    let paths = walkdir::WalkDir::new(directory).into_iter().map(|entry| entry.unwrap().into_path());
    let mut lines = Vec::new();
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")) {
        let text = std::fs::read_to_string(&path).unwrap();
        let code = text.lines().zip(1..).filter(|(line, _)| !line.trim_start().starts_with("//"));
        lines.extend(code.map(|(line, number)| (format!("{}:{number}", path.display()), line.to_owned())));
    }
    lines
}

#[test]
fn imports_go_one_way() {
    for (layer, allowed) in IMPORTS {
        let barred =
            IMPORTS.iter().map(|(other, _)| *other).filter(|other| *other != layer && !allowed.contains(other));
        // A grouped import would hide which layers it names.
        let barred: Vec<_> = barred.map(|other| format!("crate::{other}")).chain(["use crate::{".into()]).collect();
        for (place, line) in lines_of(layer) {
            assert!(
                !barred.iter().any(|import| line.contains(import)),
                "{place}: `{layer}` may not import this: {line}"
            );
        }
    }
}

#[test]
fn libgit2_locks_and_processes_each_stay_in_their_layer() {
    for (layer, _) in IMPORTS {
        for (place, line) in lines_of(layer) {
            for (name, owner) in MONOPOLIES {
                assert!(layer == owner || !line.contains(name), "{place}: only `{owner}` may use {name}");
            }
        }
    }
}
