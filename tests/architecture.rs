//! Reads the sources, and holds them to the layout that `docs/architecture.md` describes. Test code is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::LazyLock;

use tree_sitter::{Node, Parser};

/// From the top down. A layer may import those after it.
const LAYERS: &str = "cli ui config engine agent store rules lang verdict shell secrets git sys model";

/// Names of ecosystems and their tools, besides the file names in each language's table of facts.
const ECOSYSTEM_WORDS: &str = "python pytest unittest virtualenv venv pip uv poetry pipenv tox nox mypy ruff conftest \
    pyproject cargo rustc rustfmt nextest npm npx pnpm yarn bun deno jest vitest mocha tsconfig eslint javascript \
    typescript golang gofmt java jvm kotlin gradle gradlew maven mvn surefire swift xctest dotnet cmake ctest ruby \
    rspec rake minitest gemfile php phpunit composer elixir exunit";

struct Source {
    /// From `src/`.
    path: String,
    /// Each path that the code names, made absolute where it starts with `super`, `self` or a child module.
    imports: Vec<Vec<String>>,
    strings: Vec<String>,
    identifiers: BTreeSet<String>,
}

static SOURCES: LazyLock<BTreeMap<Vec<String>, Source>> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let paths = files.filter_map(|file| Some(file.strip_prefix(&root).ok()?.to_str()?.to_owned()));
    let paths: Vec<_> = paths.filter(|path| path.ends_with(".rs") && path.contains('/')).collect();
    let modules: BTreeSet<_> = paths.iter().map(|path| module_of(path)).collect();
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_rust::LANGUAGE.into()).unwrap();
    let (mut sources, mut test_modules) = (BTreeMap::new(), Vec::new());
    for path in paths {
        let (text, module) = (std::fs::read_to_string(root.join(&path)).unwrap(), module_of(&path));
        let mut source = Source { path, imports: Vec::new(), strings: Vec::new(), identifiers: BTreeSet::new() };
        let mut skipped = Vec::new();
        source.read(parser.parse(&text, None).unwrap().root_node(), &text, &mut skipped);
        test_modules.extend(skipped.into_iter().map(|name| [&module[..], &[name]].concat()));
        source.imports.iter_mut().for_each(|import| *import = absolute(import, &module, &modules));
        sources.insert(module, source);
    }
    sources.retain(|module, _| !test_modules.iter().any(|tests| module.starts_with(tests)));
    assert!(sources.len() > 100, "the sources were not found");
    sources
});

fn module_of(path: &str) -> Vec<String> {
    path.trim_end_matches(".rs").trim_end_matches("/mod").split('/').map(String::from).collect()
}

/// A path of this crate starts with `crate` afterwards.
fn absolute(path: &[String], module: &[String], modules: &BTreeSet<Vec<String>>) -> Vec<String> {
    let ups = path.iter().take_while(|part| *part == "super").count();
    let rest = &path[ups + usize::from(path[0] == "self")..];
    let is_relative = rest.len() < path.len() || modules.contains(&[module, &path[..1]].concat());
    if is_relative { [&["crate".to_owned()], &module[..module.len() - ups], rest].concat() } else { path.to_vec() }
}

/// `a::{b, c::d}` as `a::b` and `a::c::d`.
fn expand(node: Node, text: &str) -> Vec<Vec<String>> {
    let field = |name| node.child_by_field_name(name).map_or(vec![Vec::new()], |child| expand(child, text));
    match node.kind() {
        "use_list" => node.named_children(&mut node.walk()).flat_map(|child| expand(child, text)).collect(),
        "scoped_use_list" => field("list").iter().map(|rest| [&field("path")[0][..], rest].concat()).collect(),
        "use_as_clause" => field("path"),
        _ => vec![text[node.byte_range()].split("::").map(|part| part.trim().to_owned()).collect()],
    }
}

impl Source {
    fn read(&mut self, node: Node, text: &str, test_modules: &mut Vec<String>) {
        let own = &text[node.byte_range()];
        match node.kind() {
            "line_comment" | "block_comment" | "visibility_modifier" => return,
            // What our own build tells us is no knowledge of a user's project.
            "string_content" if own == "CARGO_PKG_VERSION" => return,
            "string_content" => return self.strings.push(own.to_owned()),
            "identifier" | "type_identifier" | "field_identifier" => _ = self.identifiers.insert(own.into()),
            "use_declaration" => {
                return self.imports.extend(expand(node.child_by_field_name("argument").unwrap(), text));
            }
            kind if kind.starts_with("scoped_") && !node.parent().unwrap().kind().starts_with("scoped_") => {
                self.imports.extend(expand(node, text));
            }
            // The grammar leaves a macro's arguments as tokens.
            "token_tree" => {
                let words = own.split(|it: char| !it.is_alphanumeric() && !"_:".contains(it));
                let paths = words.filter(|word| word.starts_with("crate::") || word.starts_with("super::"));
                self.imports.extend(paths.map(|path| path.split("::").map(String::from).collect()));
            }
            _ => {}
        }
        let mut is_for_tests = false;
        for child in node.named_children(&mut node.walk()) {
            if child.kind() == "attribute_item" {
                is_for_tests |= &text[child.byte_range()] == "#[cfg(test)]";
            } else if !std::mem::take(&mut is_for_tests) {
                self.read(child, text, test_modules);
            } else if child.kind() == "mod_item" {
                test_modules.push(text[child.child_by_field_name("name").unwrap().byte_range()].to_owned());
            }
        }
    }

    fn layer(&self) -> &str {
        self.path.split('/').next().unwrap()
    }

    fn folder(&self) -> &str {
        self.path.rsplit_once('/').unwrap().0
    }

    /// The other files of the crate that this one names.
    fn imported(&self) -> BTreeMap<&'static str, &'static Source> {
        let file_of = |path: &[String]| (1..=path.len()).rev().find_map(|length| SOURCES.get(&path[..length]));
        let own = self.imports.iter().filter(|path| path[0] == "crate").filter_map(|path| file_of(&path[1..]));
        own.filter(|other| other.path != self.path).map(|other| (other.path.as_str(), other)).collect()
    }

    /// Whether it names the item, such as `process::Command`, or something inside it.
    fn uses(&self, item: &str) -> bool {
        self.imports.iter().any(|path| format!("::{}::", path.join("::")).contains(&format!("::{item}::")))
    }
}

#[track_caller]
fn assert_none(faults: impl IntoIterator<Item = String>) {
    let faults: BTreeSet<_> = faults.into_iter().collect();
    assert!(faults.is_empty(), "\n{}", Vec::from_iter(faults).join("\n"));
}

#[test]
fn a_layer_imports_only_those_below_it() {
    let depth = |source: &Source| LAYERS.split(' ').position(|it| it == source.layer()).expect("a known layer");
    assert_none(SOURCES.values().flat_map(|source| {
        let above = source.imported().into_values().filter(|other| depth(other) < depth(source));
        above.map(|other| format!("{} imports {}", source.path, other.path)).collect::<Vec<_>>()
    }));
}

#[test]
fn no_circle_of_imports_crosses_folders() {
    let imports: BTreeMap<_, _> = SOURCES.values().map(|source| (source.path.as_str(), source.imported())).collect();
    let way_back = |from: &'static str, to: &str| {
        let (mut ways, mut seen) = (std::collections::VecDeque::from([vec![from]]), BTreeSet::new());
        while let Some(way) = ways.pop_front() {
            let last = *way.last().unwrap();
            if last == to {
                return Some(way.join(" → "));
            }
            ways.extend(
                imports[last].keys().filter(|next| seen.insert(**next)).map(|next| [&way[..], &[next]].concat()),
            );
        }
        None
    };
    assert_none(SOURCES.values().flat_map(|source| {
        let elsewhere = imports[source.path.as_str()].values().filter(|other| other.folder() != source.folder());
        elsewhere.filter_map(|other| Some(format!("{} → {}", source.path, way_back(&other.path, &source.path)?)))
    }));
}

#[test]
fn each_library_that_touches_the_system_stays_in_its_layer() {
    let owners = [("git2", "git"), ("fs2", "sys"), ("process::Command", "sys")];
    assert_none(SOURCES.values().flat_map(|source| {
        let misplaced = owners.iter().filter(|(item, owner)| source.layer() != *owner && source.uses(item));
        misplaced.map(|(item, owner)| format!("{} uses {item}, which only `{owner}` may", source.path))
    }));
}

#[test]
fn the_rules_read_no_disk_no_process_and_no_clock() {
    let impure = ["crate::sys", "crate::git", "fs", "env", "Instant", "SystemTime", "now", "TOOLCHAINS"];
    let pure = SOURCES.values().filter(|source| ["rules", "verdict", "shell", "model"].contains(&source.layer()));
    assert_none(pure.flat_map(|source| {
        impure.iter().filter(|item| source.uses(item)).map(|item| format!("{} uses {item}", source.path))
    }));
}

#[test]
fn no_ecosystem_is_named_outside_lang() {
    let words: BTreeSet<_> = ECOSYSTEM_WORDS.split_whitespace().collect();
    let (mut files, mut extensions) = (BTreeSet::new(), BTreeSet::new());
    for facts in git_loop::internals::language_facts().filter(|facts| !facts.spec_words.is_empty()) {
        let lockfiles = facts.lockfiles.iter().map(|(_, lockfiles)| *lockfiles);
        let caches = facts.caches.iter().filter(|(_, markers)| markers.is_empty()).map(|(names, _)| *names);
        let lists = [facts.manifests, facts.runner_settings].into_iter().chain(lockfiles).chain(caches);
        files.extend(lists.flat_map(|names| names.iter()));
        extensions.extend(facts.extensions.iter().filter(|extension| extension.len() > 1));
    }
    let has_word =
        |text: &str| text.to_lowercase().split(|it: char| !it.is_alphanumeric()).any(|it| words.contains(it));
    let has_file = |text: &str| {
        let is_file = |name: &str| name.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(extension));
        extensions.contains(text) || text.split([' ', '|', '/']).any(|name| files.contains(name) || is_file(name))
    };
    assert_none(SOURCES.values().filter(|source| source.layer() != "lang").flat_map(|source| {
        let strings = source.strings.iter().filter(|text| has_word(text) || has_file(text));
        let names = source.identifiers.iter().filter(|name| has_word(name));
        strings.chain(names).map(|text| format!("{}: {text}", source.path))
    }));
}

#[test]
fn a_language_is_its_folder_and_one_line() {
    let registry = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("src/lang/mod.rs")).unwrap();
    let is_language = |source: &&Source| source.path.matches('/').count() == 2 && source.uses("language::Language");
    let roots = SOURCES.values().filter(|source| source.path.starts_with("lang/") && source.path.ends_with("/mod.rs"));
    let folders: Vec<_> = roots.filter(is_language).map(|source| format!("{}/", source.folder())).collect();
    assert_eq!(folders.len(), git_loop::internals::language_facts().count());
    for folder in &folders {
        let start = format!("{}::", &folder["lang/".len()..folder.len() - 1]);
        assert_eq!(registry.lines().filter(|line| line.trim().starts_with(&start)).count(), 1, "{folder}");
    }
    // What `generic` knows belongs to no one language, so the others may build on it.
    let others = folders.iter().filter(|folder| *folder != "lang/generic/");
    assert_none(others.flat_map(|folder| {
        let outside = SOURCES.values().filter(move |source| !source.path.starts_with(folder));
        let users = outside.filter(move |source| source.imported().keys().any(|path| path.starts_with(folder)));
        users.map(move |source| format!("{} imports from {folder}", source.path))
    }));
}
