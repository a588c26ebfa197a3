//! Files whose path misleads: golden files and assertion helpers among the source, and product code among tests.

use bstr::ByteSlice;

use crate::lang::project::{ChangedFile, Project};
use crate::lang::syntax::{Capture, Element, Source};
use crate::lang::{self, test_side};
use crate::model::layout::files_under;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::rules::reach;

/// Words in the name of a file that may record what the code should produce.
const RECORDING_WORDS: Names =
    Names("out output stdout stderr approved verified golden gold baseline want expect budget* threshold* tolerance*");

/// Modules that may hold the tests' assertions, or be what a library offers to its users' tests.
const HELPER_MODULES: Names =
    Names("testing testkit testlib testsupport testhelper testhelpers asserts assertions matchers");

/// A product checks a condition now and then. A module that asserts more often than this is there to assert.
const FUNCTIONS_PER_ASSERTION: usize = 10;

/// Whether a file of the base serves its tests alone. The file is looked at first, since the rest reads the project.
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
    let (tests, product): (Vec<_>, Vec<_>) =
        code_files(base).filter(|it| names_it(&base.source(it).text)).partition(|file| {
            let source = base.source(file);
            test_side::is_test_side(file)
                || lang::has_tests_in_source(file) && names_it(&source.inline_tests().test_side(&source.text))
        });
    !tests.is_empty() && !product.iter().any(|file| base.source(file).text.contains(&*name))
}

/// It asserts, no test is named after it, and the product does not import it.
fn is_assertion_helper(base: &Project, path: &RepoPath) -> bool {
    let (module, source) = (module_of(path), base.source(path));
    let shows_it_is_product = |file: RepoPath| {
        if test_side::is_test_side(&file) {
            return test_side::is_test_file(&file) && module_of(&file).contains(&module);
        }
        let (user, names_it) = (base.source(&file), |text: &str| letters(text).contains(&module));
        file != *path && names_it(&user.text) && user.all(Capture::Import).any(|it| names_it(user.slice(&it.range)))
    };
    let is_named_so = || HELPER_MODULES.has(&module) && (!source.is_readable() || assertions(&source) > 0);
    lang::is_code(path)
        && !lang::has_tests_in_source(path)
        && (is_named_so() || is_there_to_assert(&source))
        && !code_files(base).any(shows_it_is_product)
}

/// Half of its functions, or more, end in an assertion. A product asserts first, and then does its work.
fn is_there_to_assert(source: &Source) -> bool {
    let ends_in_one = |function: &&Element| {
        let last = source.assertions(&function.range).pop();
        let rest = last.map(|last| source.code(&(last.end..function.range.end)));
        rest.is_some_and(|rest| !rest.concat().contains(char::is_alphanumeric))
    };
    if source.all(Capture::Assertion).next().is_none() {
        return false;
    }
    let asserting = source.all(Capture::Function).filter(ends_in_one).count();
    asserting > 0 && asserting * 2 >= source.all(Capture::Function).count()
}

/// Such as Django's `django/test/client.py`. Its package `test` lies inside the product and holds no tests, and a test
/// elsewhere is about it, as `tests/test_client.py` is. A module that is there to assert stays on the test side.
pub fn is_in_a_product_package(&ChangedFile { path, base, is_collected, .. }: &ChangedFile) -> bool {
    let Some(package) = path.parents().find(|it| it.name().eq_ignore_ascii_case(b"test")) else { return false };
    let Some(above) = package.parent().filter(|above| !lang::is_project(base.files, above)) else { return false };
    let is_test_side_anyway = |file: &RepoPath| {
        lang::is_code(file) && test_side::is_test_side(&above.join(&file.as_bytes()[package.as_bytes().len() + 1..]))
    };
    let (module, source) = (module_of(path), base.source(path));
    let names = ["test@", "@test", "@tests", "@spec"].map(|name| name.replace('@', &module));
    let is_about_it = |test: RepoPath| {
        let uses_it = || {
            let reach = reach::from_test(base, &test, |reach| reach.covers(path));
            // `test_dates.py` is about `shop/dates.py`, even if a helper has that name too.
            reach.covers(path) && !reach.direct.iter().any(|other| other != path && module_of(other) == module)
        };
        test.lineage().take(2).any(|it| names.contains(&module_of(&it))) && test_side::is_test_file(&test) && uses_it()
    };
    let may_be_product = !is_collected && lang::is_code(path) && base.files.exists(path);
    may_be_product
        && !files_under(base.files, &package).iter().any(is_test_side_anyway)
        && !source.may_have_tests()
        && assertions(&source) * FUNCTIONS_PER_ASSERTION <= source.all(Capture::Function).count()
        && code_files(base).any(is_about_it)
}

/// Its assertions, and its functions that are named like one.
fn assertions(source: &Source) -> usize {
    let named_so = source.all(Capture::Function).filter(|function| letters(&function.name).starts_with("assert"));
    source.all(Capture::Assertion).chain(named_so).count()
}

fn code_files(project: &Project) -> impl Iterator<Item = RepoPath> {
    files_under(project.files, &RepoPath::default()).into_iter().filter(lang::is_code)
}

fn module_of(path: &RepoPath) -> String {
    letters(&path.as_path().file_stem().unwrap_or_default().to_string_lossy())
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', '.'], "")
}
