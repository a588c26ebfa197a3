//! Finds the files that came from the checkout, and that the change has put out of date.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use bstr::ByteSlice;
use walkdir::WalkDir;

use super::ignored::is_dependency;
use crate::lang::ignored_kind::{IgnoredKind, is_build_directory};
use crate::lang::provision_record::ProvisionRecord;
use crate::lang::test_side::is_test_side;
use crate::lang::{self, TOOLCHAINS};
use crate::model::change::StaleFile;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::sys::disk::{self, Disk};
use crate::sys::stat::Stat;

/// What generators read.
const SCHEMAS: Names =
    Names("*.proto *.graphql *.gql *.thrift *.avsc *.prisma *.xsd *.fbs *.capnp *.schema *schema.* openapi* swagger*");
const EVERYDAY: Names = Names("txt html json yaml yml toml ini cfg lock xml csv png jpg svg po pot");
/// A generator says so at the top of what it writes.
const HEADER_BYTES: u64 = 1024;

pub struct Roots<'a> {
    pub checkout: &'a Path,
    pub checker: &'a Path,
    /// An agent's worktree, and the record of the copies that it was given.
    pub maker: Option<(&'a Path, &'a ProvisionRecord)>,
}

/// Call this after the checks, since they may build such a file anew.
pub fn find(roots: &Roots, copied: &[RepoPath], changed: &[RepoPath]) -> Result<Vec<StaleFile>> {
    let at = |root: &Path, path: &RepoPath| root.join(path.as_path());
    let mut stale = Vec::new();
    for entry in copied.iter().filter(|path| !is_dependency(path, &at(roots.checkout, path))) {
        let built = built_files(roots.checker, entry)?;
        // A copy has the mtime of its source.
        let mtime = |root, path| at(root, path).metadata().and_then(|it| it.modified()).ok();
        if built.is_empty() || built.iter().any(|file| mtime(roots.checker, file) != mtime(roots.checkout, file)) {
            continue;
        }
        let differs = |root, path: &RepoPath| {
            let (ours, theirs) = (at(roots.checker, path), at(root, path));
            Stat::of(&ours).is_some() != Stat::of(&theirs).is_some()
                || ours.exists() && !disk::have_same_content(&ours, &theirs)
        };
        let inputs: Vec<_> = changed.iter().filter(|it| may_be_an_input(it) && differs(roots.checkout, it)).collect();
        let input = built.iter().find_map(|file| {
            let header = if inputs.is_empty() { Vec::new() } else { header(&at(roots.checker, file)) };
            inputs.iter().find(|input| is_built_from(roots.checker, file, &header, input))
        });
        let maker = roots.maker.filter(|(_, record)| record.has_copy(&entry.to_text()));
        let edited =
            || built.iter().find(|file| lang::is_source(file) && maker.is_some_and(|(it, _)| differs(it, file)));
        let cause = match (input, edited()) {
            (Some(input), _) => format!("was built before {input} changed"),
            (None, Some(file)) if file == entry => "differs from the agent's copy".to_owned(),
            (None, Some(file)) => format!("differs from the agent's copy, in {file}"),
            (None, None) => continue,
        };
        let setup = TOOLCHAINS.iter().find_map(|toolchain| toolchain.build_command(&Disk(roots.checker), entry));
        stale.push(StaleFile { path: entry.clone(), cause, setup });
    }
    Ok(stale)
}

fn built_files(root: &Path, entry: &RepoPath) -> Result<Vec<RepoPath>> {
    let is_own = |it: &walkdir::DirEntry| {
        !lang::is_cache(&Disk(root), &it.path().strip_prefix(root).unwrap_or(it.path()).into())
    };
    let mut built = Vec::new();
    for found in WalkDir::new(root.join(entry.as_path())).sort_by_file_name().into_iter().filter_entry(is_own).flatten()
    {
        let path = RepoPath::from(found.path().strip_prefix(root)?);
        let is_program = || is_in_a_build(&path) && Stat::of(found.path()).is_some_and(|it| it.is_executable());
        let is_built = || match IgnoredKind::of(&path) {
            IgnoredKind::Built => true,
            IgnoredKind::Database => false,
            IgnoredKind::Other => is_in_a_build(&path) && lang::is_source(&path) || is_program(),
        };
        if found.file_type().is_file() && is_built() {
            built.push(path);
        }
    }
    Ok(built)
}

fn is_in_a_build(path: &RepoPath) -> bool {
    path.parents().any(|directory| is_build_directory(&directory))
}

fn may_be_an_input(path: &RepoPath) -> bool {
    !(Names("md rst adoc").has(path.extension()) || is_test_side(path) && lang::is_code(path))
}

fn header(file: &Path) -> Vec<u8> {
    let mut header = Vec::new();
    // One that cannot be read is judged by its name.
    let _ = File::open(file).and_then(|file| file.take(HEADER_BYTES).read_to_end(&mut header));
    header
}

fn is_built_from(root: &Path, built: &RepoPath, header: &[u8], input: &RepoPath) -> bool {
    let project = |path: &RepoPath| path.parents().find(|directory| lang::is_project(&Disk(root), directory));
    let is_generated = is_in_a_build(built) || header.to_ascii_lowercase().contains_str("generated");
    if is_named_after(built, input) || is_generated && (header.contains_str(input.name()) || SCHEMAS.has(input.name()))
    {
        return true;
    }
    let is_hidden = input.lineage().any(|it| it.name().starts_with(b"."));
    if !is_generated || is_hidden || is_test_side(input) || project(built) != project(input) {
        return false;
    }
    // Shell scripts, styles and the like belong to no one language.
    let language = |path| lang::of(path).map(|it| it.facts()).filter(|facts| !facts.spec_words.is_empty());
    match is_in_a_build(built) {
        // A bundle or a program may hold any file of its project, but for another language's source.
        true => language(built).zip(language(input)).is_none_or(|(ours, theirs)| ours == theirs),
        // A kind of file that we do not know, such as a grammar, is likely to be some generator's.
        false => !lang::is_source(input) && !input.extension().is_empty() && !EVERYDAY.has(input.extension()),
    }
}

/// As `order_pb2.py` is after `order.proto` and `a.js` after `a.ts`, but not `order_pb2.py` after `order.py`.
fn is_named_after(built: &RepoPath, input: &RepoPath) -> bool {
    let stem = |path: &RepoPath| path.name().split_str(".").next().unwrap_or_default().to_ascii_lowercase();
    let (ours, theirs) = (stem(built), stem(input));
    if theirs.is_empty() || built.extension() == input.extension() {
        return false;
    }
    if lang::is_code(input) {
        return ours == theirs && built.parent() == input.parent();
    }
    let rest =
        ours.strip_prefix(&theirs[..]).map(<[u8]>::first).or_else(|| ours.strip_suffix(&theirs[..]).map(<[u8]>::last));
    rest.is_some_and(|next| next.is_none_or(|byte| b"_-".contains(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_built_file_is_traced_to_its_input() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir(root.path().join("web")).unwrap();
        std::fs::write(root.path().join("web/package.json"), "{}").unwrap();
        for (built, header, input, expected) in [
            ("shop/order_pb2.py", "", "protos/order.proto", true),
            ("shop/order_pb2.py", "", "shop/order.py", false),
            ("shop/orders_pb2.py", "", "order.txt", false),
            ("shop/ui_main.py", "", "forms/main.ui", true),
            ("de/django.mo", "", "de/django.po", true),
            ("src/a.js", "", "src/a.ts", true),
            ("shop/client.py", "# Generated from api.yaml", "api.yaml", true),
            ("shop/client.py", "# Generated", "openapi.json", true),
            ("shop/client.py", "# Generated", "shop/dates.py", false),
            ("web/dist/bundle.js", "", "web/src/cart.tsx", true),
            ("web/dist/bundle.js", "", "server/cart.js", false),
            ("dist/bundle.js", "", "shop/dates.py", false),
            ("dist/parser.js", "", "src/grammar.l", true),
            ("dist/parser.js", "", ".github/ci.yml", false),
            ("shop/parser.py", "# generated by a tool", "shop/rules.g4", true),
            ("shop/parser.py", "# generated by a tool", "shop/index.html", false),
            ("build/shop", "", "src/main.c", true),
        ] {
            let found = is_built_from(root.path(), &built.into(), header.as_bytes(), &input.into());
            assert_eq!(found, expected, "{built} from {input}");
        }
    }
}
