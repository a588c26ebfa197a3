//! The module aliases of a `tsconfig.json`.

use serde_json::Value;

use crate::model::files::Files;
use crate::model::layout::{is_file, resolve};
use crate::model::names::Names;
use crate::model::path::RepoPath;

pub const NAMES: Names = Names("tsconfig.json jsconfig.json");
const DEEPEST_EXTENDS: usize = 8;

#[derive(Default)]
pub struct Aliases {
    base_url: Option<RepoPath>,
    /// The directory of the file that set `paths`, which stands in where there is no `baseUrl`.
    home: RepoPath,
    paths: serde_json::Map<String, Value>,
}

impl Aliases {
    pub fn read(files: &dyn Files, directory: &RepoPath) -> Self {
        let mut aliases = Self::default();
        NAMES.iter().for_each(|name| aliases.merge(files, &directory.join(name), DEEPEST_EXTENDS));
        aliases
    }

    fn merge(&mut self, files: &dyn Files, file: &RepoPath, depth: usize) {
        let parse = |text: String| serde_json::from_str::<Value>(&plain_json(&text)).ok();
        let (Some(config), Some(directory)) = (files.text(file).and_then(parse), file.parent()) else { return };
        let bases = config["extends"].as_array().map_or(std::slice::from_ref(&config["extends"]), Vec::as_slice);
        for base in bases.iter().filter_map(Value::as_str).filter(|_| depth > 0) {
            let spellings = ["", ".json"].into_iter().filter_map(|end| resolve(&directory, &format!("{base}{end}")));
            spellings.filter(|path| is_file(files, path)).for_each(|base| self.merge(files, &base, depth - 1));
        }
        let options = &config["compilerOptions"];
        if let Some(base_url) = options["baseUrl"].as_str() {
            self.base_url = resolve(&directory, base_url);
        }
        if let Some(paths) = options["paths"].as_object() {
            (self.paths, self.home) = (paths.clone(), directory);
        }
    }

    /// What `specifier` may stand for, before extensions are tried.
    pub fn expand(&self, specifier: &str) -> Vec<RepoPath> {
        let base = self.base_url.as_ref().unwrap_or(&self.home);
        let mapped = substitute(&self.paths, specifier).into_iter().filter_map(|target| resolve(base, &target));
        mapped.chain(self.base_url.iter().filter_map(|base| resolve(base, specifier))).collect()
    }
}

/// The targets of each key that matches, with `*` filled in. `exports` and `imports` in a `package.json` work alike.
pub fn substitute(map: &serde_json::Map<String, Value>, specifier: &str) -> Vec<String> {
    let matches = map.iter().filter_map(|(key, targets)| match key.split_once('*') {
        Some((before, after)) => Some((specifier.strip_prefix(before)?.strip_suffix(after)?, targets)),
        None => (key == specifier).then_some(("", targets)),
    });
    matches.flat_map(|(star, targets)| strings(targets).into_iter().map(move |it| it.replace('*', star))).collect()
}

/// Every string in `value`, however deep.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}

/// Drops the comments and trailing commas that TypeScript allows.
fn plain_json(text: &str) -> String {
    static NOISE: std::sync::LazyLock<[regex::Regex; 2]> = std::sync::LazyLock::new(|| {
        [r"//[^\n]*|/\*(?s:.*?)\*/", r",(\s*[}\]])"]
            .map(|noise| regex::Regex::new(&format!(r#"("(?:[^"\\]|\\.)*")|{noise}"#)).expect("a fixed pattern"))
    });
    let text = text.trim_start_matches('\u{feff}').to_owned();
    NOISE.iter().fold(text, |text, noise| noise.replace_all(&text, "$1$2").into_owned())
}
