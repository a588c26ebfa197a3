//! Golden files and assertion helpers that lie among the source, where a path alone does not settle their side.

use bstr::ByteSlice;

use crate::lang::test_side;
use crate::model::files::Files;
use crate::model::layout::{extension, files_under};
use crate::model::path::RepoPath;

/// Words in the name of a file that may record what the code should produce.
const RECORDING_WORDS: &[&str] =
    &["out", "output", "stdout", "stderr", "approved", "verified", "golden", "gold", "baseline", "want", "expect"];

/// Kinds of file that are the product whatever their names, though `side` does not count them as code.
const PRODUCT_EXTENSIONS: &[&str] =
    &["vue", "svelte", "astro", "css", "scss", "sql", "proto", "pyi", "pyx", "j2", "jinja"];

/// Modules that may hold the tests' assertions, or be what a library offers to its users' tests.
const HELPER_MODULES: &[&str] =
    &["testing", "testkit", "testlib", "testsupport", "testhelper", "testhelpers", "asserts", "assertions", "matchers"];

/// Whether a file of the base serves its tests alone. The name is looked at first, since the rest reads the project.
pub fn serves_tests(base: &dyn Files, path: &RepoPath) -> bool {
    if crate::lang::is_code(path) { is_assertion_helper(base, path) } else { is_recording(base, path) }
}

/// A test names it, and the product does not.
fn is_recording(base: &dyn Files, path: &RepoPath) -> bool {
    let name = path.name().to_str_lossy();
    let is_named_so = name.to_lowercase().split(['.', '-', '_']).any(|word| RECORDING_WORDS.contains(&word));
    if !is_named_so || PRODUCT_EXTENSIONS.contains(&extension(path).as_str()) || !base.exists(path) {
        return false;
    }
    // Tests may also go through its directory, by extension.
    let ending = format!(".{}", extension(path));
    let directory = path.parent().filter(|directory| !directory.is_root());
    let names_it = |text: &str| {
        text.contains(&*name)
            || directory.as_ref().is_some_and(|directory| {
                text.contains(&*directory.name().to_str_lossy())
                    && ["\"", "'"].iter().any(|quote| text.contains(&format!("{ending}{quote}")))
            })
    };
    let mut is_read_by_a_test = false;
    for file in files_under(base, &RepoPath::default()).iter().filter(|file| crate::lang::is_code(file)) {
        let Some(text) = base.text(file).filter(|text| names_it(text)) else { continue };
        let is_inline =
            || extension(file) == "rs" && names_it(&crate::lang::rust::source::outline(&text).test_side(&text));
        if test_side::is_test_side(file) || is_inline() {
            is_read_by_a_test = true;
        } else if text.contains(&*name) {
            return false;
        }
    }
    is_read_by_a_test
}

/// It asserts, and neither has tests of its own nor is imported by the product.
fn is_assertion_helper(base: &dyn Files, path: &RepoPath) -> bool {
    let letters = |name: &[u8]| name.to_str_lossy().to_lowercase().replace(['_', '-'], "");
    let name = letters(path.name());
    let module = name.split('.').next().unwrap_or_default();
    let asserts = |text: String| ["assert", "Assert", "expect("].iter().any(|word| text.contains(word));
    if !HELPER_MODULES.contains(&module) || extension(path) == "rs" || !base.text(path).is_some_and(asserts) {
        return false;
    }
    let imports_it = |line: &str| {
        ["import", "require(", "from "].iter().any(|word| line.contains(word))
            && letters(line.as_bytes()).contains(module)
    };
    let shows_it_is_product = |file: &RepoPath| {
        if test_side::is_test_side(file) {
            return test_side::is_test_file(file) && letters(file.name()).contains(module);
        }
        file != path && crate::lang::is_code(file) && base.text(file).is_some_and(|text| text.lines().any(imports_it))
    };
    !files_under(base, &RepoPath::default()).iter().any(shows_it_is_product)
}
