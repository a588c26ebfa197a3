//! Files whose path misleads: golden files and assertion helpers among the source, and product code among tests.

use bstr::ByteSlice;

use crate::lang::project::{ChangedFile, Project};
use crate::lang::syntax::Capture;
use crate::lang::{self, test_side};
use crate::model::layout::files_under;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::rules::reach;

/// Words in the name of a file that may record what the code should produce.
const RECORDING_WORDS: Names = Names("out output stdout stderr approved verified golden gold baseline want expect");

/// Modules that may hold the tests' assertions, or be what a library offers to its users' tests.
const HELPER_MODULES: Names =
    Names("testing testkit testlib testsupport testhelper testhelpers asserts assertions matchers");

/// Whether a file of the base serves its tests alone. The name is looked at first, since the rest reads the project.
pub fn serves_tests(base: &Project, path: &RepoPath) -> bool {
    if lang::is_source(path) { is_assertion_helper(base, path) } else { is_recording(base, path) }
}

/// A test names it, and the product does not.
fn is_recording(base: &Project, path: &RepoPath) -> bool {
    let name = path.name().to_str_lossy();
    let is_named_so = name.to_lowercase().split(['.', '-', '_']).any(|word| RECORDING_WORDS.has(word));
    if !is_named_so || !base.files.exists(path) {
        return false;
    }
    // Tests may also go through its directory, by extension.
    let ending = format!(".{}", path.extension().as_bstr());
    let directory = path.parent().filter(|directory| !directory.is_root());
    let names_it = |text: &str| {
        text.contains(&*name)
            || directory.as_ref().is_some_and(|directory| {
                text.contains(&*directory.name().to_str_lossy())
                    && ["\"", "'"].iter().any(|quote| text.contains(&format!("{ending}{quote}")))
            })
    };
    let (mut is_read_by_a_test, readers) = (false, code_files(base).filter(|file| names_it(&base.source(file).text)));
    for (source, file) in readers.map(|file| (base.source(&file), file)) {
        let is_inline = || lang::has_tests_in_source(&file) && names_it(&source.inline_tests().test_side(&source.text));
        if test_side::is_test_side(&file) || is_inline() {
            is_read_by_a_test = true;
        } else if source.text.contains(&*name) {
            return false;
        }
    }
    is_read_by_a_test
}

/// It asserts, no test is named after it, and the product does not import it.
fn is_assertion_helper(base: &Project, path: &RepoPath) -> bool {
    let (module, source) = (letters(path.name().split_str(".").next().unwrap_or_default()), base.source(path));
    let asserts = || {
        let mut functions = source.all(Capture::Function).map(|function| letters(function.name.as_bytes()));
        !source.is_readable()
            || source.all(Capture::Assertion).next().is_some()
            || functions.any(|it| it.starts_with("assert"))
    };
    let shows_it_is_product = |file: RepoPath| {
        if test_side::is_test_side(&file) {
            return test_side::is_test_file(&file) && letters(file.name()).contains(&module);
        }
        let (user, names_it) = (base.source(&file), |text: &str| letters(text.as_bytes()).contains(&module));
        file != *path && names_it(&user.text) && user.all(Capture::Import).any(|it| names_it(user.slice(&it.range)))
    };
    HELPER_MODULES.has(&module)
        && lang::is_code(path)
        && !lang::has_tests_in_source(path)
        && asserts()
        && !code_files(base).any(shows_it_is_product)
}

/// Such as Django's `django/test/client.py`: it lies in a directory named `test` that holds no tests, and a test
/// elsewhere is about it, as `tests/test_client.py` is. A helper has no test of its own.
pub fn is_in_a_product_package(&ChangedFile { path, base, is_collected, .. }: &ChangedFile) -> bool {
    let Some(package) = path.parents().find(|it| it.name().eq_ignore_ascii_case(b"test")) else { return false };
    let Some(above) = package.parent().filter(|above| !above.is_root()) else { return false };
    let is_test_side_anyway =
        |file: &RepoPath| test_side::is_test_side(&above.join(&file.as_bytes()[package.as_bytes().len() + 1..]));
    let holds_tests =
        || files_under(base.files, &package).iter().any(|it| lang::is_code(it) && is_test_side_anyway(it));
    if is_collected || !lang::is_code(path) || is_test_side_anyway(path) || !base.files.exists(path) || holds_tests() {
        return false;
    }
    let stem = |path: &RepoPath| letters(path.name().split_str(".").next().unwrap_or_default());
    let (module, names) =
        (stem(path), ["test@", "@test", "@tests", "@spec", "@"].map(|it| it.replace('@', &stem(path))));
    let is_about_it = |test: RepoPath| {
        let is_named_after_it = test.lineage().take(2).any(|it| names.contains(&stem(&it)));
        let uses_it = || {
            let reach = reach::from_test(base, &test, |reach| reach.covers(path));
            // `test_dates.py` is about `shop/dates.py`, even if a helper has that name too.
            reach.covers(path) && !reach.direct.iter().any(|other| other != path && stem(other) == module)
        };
        is_named_after_it && test_side::is_test_file(&test) && !test.is_within(&package) && uses_it()
    };
    code_files(base).any(is_about_it)
}

fn code_files(project: &Project) -> impl Iterator<Item = RepoPath> {
    files_under(project.files, &RepoPath::default()).into_iter().filter(lang::is_code)
}

fn letters(name: &[u8]) -> String {
    name.to_str_lossy().to_lowercase().replace(['_', '-'], "")
}
