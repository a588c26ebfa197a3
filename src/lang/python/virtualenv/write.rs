//! Writing the virtualenv that a worktree gets in place of one of the user's interpreters.

use std::fs::{self, File, Permissions};
use std::io::Read;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;

use super::editable::Redirections;
use super::extensions::is_compiled;
use super::interpreter::Interpreter;
use super::is_virtualenv;
use crate::lang::python::{Python, bytecode};
use crate::lang::toolchain::Toolchain;
use crate::model::names::Names;
use crate::model::text::shell_word;
use crate::sys::disk::{entries, remove};
use crate::sys::mirror::{CopyRule, mirror};
use crate::sys::relocation::{Relocation, real, replace_path};

/// `site` reads `.pth` files in the order of their names, and the others may import from what this one adds.
const FIRST_PATH_LIST: &str = "!git-loop.pth";
/// The kernel reads no more of a `#!` line.
const LONGEST_SHEBANG: usize = 127;

pub fn make(interpreter: &Interpreter, relocation: &Relocation, prefix: &Path) -> Result<()> {
    let site = interpreter.site_in(prefix);
    let is_the_projects = interpreter.is_the_projects();
    let copied = interpreter.sites.first().filter(|_| is_the_projects);
    if prefix.is_symlink() || copied.is_none() || !site.is_dir() {
        remove(prefix)?;
    }
    fs::create_dir_all(&site)?;
    if let Some(original) = copied {
        copy_packages(interpreter, original, relocation, prefix)?;
    }

    let redirections = Redirections::of(interpreter, relocation);
    let layered = interpreter.sites.iter().filter(|&site| Some(site) != copied);
    let searched: String =
        redirections.replaced.values().chain(layered).map(|it| format!("{}\n", it.display())).collect();
    if !searched.is_empty() {
        // If the user's virtualenv is itself one that we made, it already has a file of this name, so pick another.
        let name = std::iter::successors(Some(FIRST_PATH_LIST.to_owned()), |name| Some(format!("!{name}")));
        let name = name.into_iter().find(|name| !redirections.files.contains_key(std::ffi::OsStr::new(name)));
        write(&site.join(name.unwrap_or_default()), searched.as_bytes(), 0o644)?;
    }
    redirections.replaced.keys().try_for_each(|name| remove(&site.join(name)))?;
    for (name, text) in &redirections.files {
        let text = if is_the_projects { moved(text.as_bytes(), interpreter, prefix) } else { text.clone().into() };
        write(&site.join(name), &text, 0o644)?;
    }
    for (name, target) in &redirections.links {
        link(target, &site.join(name))?;
    }
    let (name, line) = bytecode::NONE_FOR_FRESH_SOURCES;
    write(&site.join(name), line.as_bytes(), 0o644)?;
    write(&prefix.join("pyvenv.cfg"), &moved_config(interpreter, prefix), 0o644)?;
    write(&prefix.join(".gitignore"), b"*\n", 0o644)?;
    link(Path::new("lib"), &prefix.join("lib64"))?;
    write_scripts(interpreter, prefix, is_the_projects)
}

/// Copies `original`, its `site-packages`, and what packages keep beside that: data files and cloned sources.
fn copy_packages(interpreter: &Interpreter, original: &Path, relocation: &Relocation, prefix: &Path) -> Result<()> {
    let (site, their_site) = (interpreter.site_in(prefix), interpreter.site_in(&interpreter.prefix));
    let rule = |path: &Path| match is_compiled(path) {
        // Compiled libraries are most of a virtualenv's gigabytes, and nobody edits one in place.
        true => Some(CopyRule::LinkIfLarge),
        false => Python.copy_rule(path),
    };
    mirror(original, &site, relocation, &rule)?;
    let (their_site, holds_the_checkout) =
        (real(&their_site), relocation.checkout.starts_with(real(&interpreter.prefix)));
    for directory in entries(&interpreter.prefix).into_iter().filter(|it| it.is_dir() && !it.is_symlink()) {
        let name = directory.file_name().unwrap_or_default();
        if Names(if holds_the_checkout { "share etc" } else { "!bin !lib64 *" }).has(name.as_encoded_bytes()) {
            let rule = |path: &Path| if path == their_site { Some(CopyRule::Never) } else { rule(path) };
            mirror(&directory, &prefix.join(name), relocation, &rule)?;
        }
    }
    // Poetry lists the files of an install by absolute path, and deletes those before it installs again.
    for list in entries(&site).iter().map(|package| package.join("RECORD")).filter(|list| list.is_file()) {
        let text = fs::read(&list)?;
        let moved = moved(&text, interpreter, prefix);
        if moved != text {
            write(&list, &moved, 0o644)?;
        }
    }
    Ok(())
}

/// `text`, with each path in the user's virtualenv replaced by the same in ours.
fn moved(text: &[u8], interpreter: &Interpreter, prefix: &Path) -> Vec<u8> {
    let mut spellings = vec![interpreter.prefix.clone(), real(&interpreter.prefix)];
    spellings.dedup();
    spellings.iter().fold(text.to_vec(), |text, theirs| replace_path(&text, theirs, prefix))
}

/// The other lines name the base interpreter, which stays where it is.
fn moved_config(interpreter: &Interpreter, prefix: &Path) -> Vec<u8> {
    let line = |line: &str| match line.starts_with("command") {
        true => moved(line.as_bytes(), interpreter, prefix),
        false => line.into(),
    };
    interpreter.config.split_inclusive('\n').flat_map(line).collect()
}

fn write_scripts(interpreter: &Interpreter, prefix: &Path, is_copied: bool) -> Result<()> {
    let bin = prefix.join("bin");
    remove(&bin)?;
    fs::create_dir(&bin)?;
    let (python, executable) = (bin.join("python"), real(&interpreter.executable));
    // Last to first, so that a name in an earlier one wins.
    for script in interpreter.scripts.iter().rev().flat_map(|directory| entries(directory)) {
        let name = script.file_name().unwrap_or_default();
        let ours = bin.join(name);
        let is_own = interpreter.is_virtualenv && script.starts_with(&interpreter.prefix);
        let mut head = Vec::new();
        if !script.is_file() || File::open(&script).and_then(|file| file.take(1024).read_to_end(&mut head)).is_err() {
            continue;
        }
        let header = Header::of(&head).filter(|header| is_own || header.starts(&executable));
        if let Some(header) = header {
            let body = &fs::read(&script)?[header.length..];
            write(&ours, &[shebang(&python).as_bytes(), body].concat(), 0o755)?;
        } else if is_own && name.to_string_lossy().contains("activate") {
            write(&ours, &moved(&fs::read(&script)?, interpreter, prefix), 0o644)?;
        } else if is_own && is_copied && !script.is_symlink() {
            let content = fs::read(&script)?;
            write(&ours, &if head.starts_with(b"#!") { moved(&content, interpreter, prefix) } else { content }, 0o755)?;
        } else if is_own {
            // Not a link, through which an upgrade would overwrite the original.
            let wrapper = format!("#!/bin/sh\nexec {} \"$@\"\n", shell_word(&script.to_string_lossy()));
            write(&ours, wrapper.as_bytes(), 0o755)?;
        }
    }
    [&interpreter.library, "python3", "python"].into_iter().try_for_each(|name| link(&executable, &bin.join(name)))
}

/// The lines at the top of a script that start Python.
struct Header {
    python: String,
    length: usize,
}

impl Header {
    fn of(head: &[u8]) -> Option<Self> {
        let lines: Vec<&[u8]> = head.strip_prefix(b"#!").map(|_| head.lines_with_terminator().take(3).collect())?;
        // Installers go through `sh` where the path is too long for the kernel, or has a space in it.
        let (command, count) = match lines.get(1).and_then(|line| line.strip_prefix(b"'''exec'")) {
            Some(command) => (command, 3),
            None => (&lines[0][2..], 1),
        };
        let is_python = |word: &String| {
            word.rsplit('/').next().is_some_and(|it| it.starts_with("python") || it.starts_with("pypy"))
        };
        let python = shlex::split(command.to_str().ok()?)?.into_iter().find(is_python)?;
        Some(Self { python, length: lines.iter().take(count).map(|line| line.len()).sum() })
    }

    /// A virtualenv's `python`, such as pipx makes for a tool, links to the same file and has other packages.
    fn starts(&self, executable: &Path) -> bool {
        let python = Path::new(&self.python);
        real(python) == executable && !python.ancestors().nth(2).is_some_and(is_virtualenv)
    }
}

fn shebang(python: &Path) -> String {
    let python = python.to_string_lossy();
    if python.len() + 2 < LONGEST_SHEBANG && !python.contains(char::is_whitespace) {
        return format!("#!{python}\n");
    }
    format!("#!/bin/sh\n'''exec' {} \"$0\" \"$@\"\n' '''\n", shell_word(&python))
}

/// Replaces what is there, which may be a link to the original.
fn write(path: &Path, content: &[u8], mode: u32) -> Result<()> {
    remove(path)?;
    fs::write(path, content)?;
    Ok(fs::set_permissions(path, Permissions::from_mode(mode))?)
}

fn link(target: &Path, path: &Path) -> Result<()> {
    remove(path)?;
    Ok(symlink(target, path)?)
}
