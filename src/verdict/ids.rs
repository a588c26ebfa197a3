//! Test ids, in the spellings of every runner: which name one answers to, and what it is made of.

/// What runners put between a test's title and the titles around it.
const TITLE_SEPARATORS: [&str; 2] = [" › ", " > "];

/// Whether a test answers to `name`, as a spec, `--test` or `expect_failing` gives it: the id or any tail of it,
/// with any runner's separators, or the test's file. A name without parameters stands for every case.
pub fn is_named(id: &str, name: &str) -> bool {
    let name = name.trim();
    let name = name.strip_prefix("./").unwrap_or(name);
    if name.is_empty() {
        return false;
    }
    if id == name || file_of(id) == Some(name) {
        return true;
    }
    let name = name.strip_suffix("()").unwrap_or(name);
    if let Some((_, test)) = go_parts(id) {
        // Go spells a subtest's spaces as underscores, and a subtest stands for those inside it.
        let (test, name) = (format!("/{test}/"), format!("/{}/", name.replace(' ', "_")));
        if test.starts_with(&name) || test.ends_with(&name) {
            return true;
        }
    }
    let wanted = words(name);
    // mocha, rspec and nextest join the parts of an id with a plain space.
    let spaces_divide = split_title(id).is_none() && file_of(id).is_none();
    [id, &without_parameters(id)].into_iter().any(|id| {
        let given = words(id);
        // Where the id is the shorter one, the runner left out the suite or the file that the name gives.
        has_tail(&given, &wanted, spaces_divide) || (file_of(id).is_none() && has_tail(&wanted, &given, false))
    })
}

/// The id that all cases of a test share, and that stays when lines move.
pub fn without_parameters(id: &str) -> String {
    stem(id).to_owned()
}

/// The function name or title as it appears in source, as far as the id tells.
pub fn own_name(id: &str) -> &str {
    let id = stem(id);
    if let Some((_, item)) = doctest_parts(id) {
        return item.rsplit("::").next().unwrap_or(item);
    }
    if let Some((_, title)) = split_title(id) {
        return title;
    }
    let (first, rest) = id.split_once(' ').unwrap_or((id, ""));
    let path = match rest {
        "" => id,
        // nextest: the binary, then the test's path.
        _ if !rest.contains(' ') && rest.contains(['_', ':']) && !first.contains(['.', '#']) => rest,
        // A title under a class, as in `CartTest.sums the prices`, or a path with a space in it.
        _ if first.contains('#') => return id.split_once('#').map_or(id, |(_, title)| title),
        _ if file_of(id).is_some() => id,
        _ => {
            let class = first.rsplit_once('.').map(|(class, _)| class).filter(|class| is_class(class));
            return class.map_or(id, |class| &id[class.len() + 1..]);
        }
    };
    if file_of(path) == Some(path) {
        return path;
    }
    path.rsplit([':', '.', '#', '/']).next().filter(|name| !name.is_empty()).unwrap_or(path)
}

/// The own name with its parameters, which is the same whether or not the output said which binary or file it is in.
pub fn own_case(id: &str) -> &str {
    let name = own_name(id);
    if doctest_parts(id).is_some() { name } else { &id[stem(id).len() - name.len()..] }
}

/// The test's file, from the check's directory, where the id holds one.
pub fn file_of(id: &str) -> Option<&str> {
    if let Some((file, _)) = doctest_parts(id) {
        return Some(file);
    }
    let end = ["::", " > ", " › "].iter().filter_map(|separator| id.find(separator)).min();
    let head = &id[..end.unwrap_or(id.len())];
    let (_, extension) = head.rsplit_once('.')?;
    let is_source = matches!(
        extension,
        "py" | "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" | "vue" | "svelte" | "rb" | "php" | "rs"
    );
    // pytest also collects from text files; a bare title such as "works in node.js" is no file.
    let is_file = match end {
        Some(end) => is_source || (id[end..].starts_with("::") && extension.chars().all(char::is_alphanumeric)),
        None => is_source && !head.contains(' ') && go_parts(id).is_none(),
    };
    is_file.then_some(head)
}

fn stem(id: &str) -> &str {
    if doctest_parts(id).is_some() {
        return id.rfind("(line ").map_or(id, |at| id[..at].trim_end_matches([' ', '-']));
    }
    if let Some((package, test)) = go_parts(id) {
        return &id[..package.len() + test.find('/').unwrap_or(test.len())];
    }
    if let Some(file) = file_of(id) {
        let is_pytest = id[file.len()..].starts_with("::");
        return id[file.len()..].find('[').filter(|_| is_pytest).map_or(id, |at| &id[..file.len() + at]);
    }
    if let Some((test, _)) = id.split_once(" with data set ") {
        return test;
    }
    if let Some((test, case)) = id.split_once("::case_")
        && case.starts_with(|first: char| first.is_ascii_digit())
    {
        return test;
    }
    if id.contains(" › ") {
        return id;
    }
    // JUnit, Gradle, dotnet and Swift put a bracket straight after the method; unittest's subtests leave a space.
    let Some(at) = id.find(['(', '[']) else { return id };
    let (method, parameters) = id.split_at(at);
    let is_code = |text: &str| !text.is_empty() && !text.contains(' ');
    let is_method = match method.strip_suffix(' ') {
        Some(method) => is_code(method) && method.contains('.') && parameters.ends_with([')', ']']),
        None if is_code(method) => parameters.ends_with([')', ']']) || parameters.contains(") > "),
        // Kotlin's methods may hold spaces.
        None => {
            method.split([' ', '#']).next().is_some_and(|first| first.split('.').any(is_class))
                && (method.contains(" > ") || parameters == "()")
        }
    };
    if is_method { method.trim_end() } else { id }
}

/// `src/lib.rs - Cart::count (line 5)` as its file and item.
fn doctest_parts(id: &str) -> Option<(&str, &str)> {
    let (file, item) = id.split_once(" - ")?;
    ([".rs", ".md"].iter().any(|end| file.ends_with(end)) && !file.contains("::")).then_some((file, item))
}

fn split_title(id: &str) -> Option<(&str, &str)> {
    if file_of(id).is_some_and(|file| id[file.len()..].starts_with("::")) {
        return None;
    }
    TITLE_SEPARATORS.iter().find_map(|separator| id.rsplit_once(separator))
}

/// `example.com/cart.TestTotal/two_items`, cut after the package's dot.
fn go_parts(id: &str) -> Option<(&str, &str)> {
    let is_test = |test: &str| {
        let function = test.split('/').next().unwrap_or(test);
        ["Test", "Example", "Fuzz", "Benchmark"].iter().any(|kind| function.starts_with(kind))
            && function.chars().all(|character| character.is_alphanumeric() || character == '_')
    };
    let starts = [0].into_iter().chain(id.match_indices('.').map(|(at, _)| at + 1));
    let mut parts = starts.map(|at| id.split_at(at)).take_while(|(package, _)| !package.contains([':', '[', '(']));
    parts.find(|(_, test)| is_test(test)).filter(|_| !id.contains(' ') && !id.contains(".py::"))
}

fn is_class(path: &str) -> bool {
    path.rsplit('.').next().is_some_and(|name| name.starts_with(char::is_uppercase))
}

struct Word<'a> {
    text: &'a str,
    /// A separator comes before it, and not merely a space.
    starts_part: bool,
}

fn words(text: &str) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    // A module answers to its file's name, and the other way round.
    for part in text.split(".py::").flat_map(|part| part.split(" > ")).flat_map(|part| part.split(" › ")) {
        for part in part.split([':', '.', '#', '/', '$', '\\']) {
            let texts = part.split_whitespace().map(|word| word.trim_matches(['"', '\'', '`']));
            let first = words.len();
            words.extend(texts.filter(|text| !text.is_empty()).map(|text| Word { text, starts_part: false }));
            if let Some(word) = words.get_mut(first) {
                word.starts_part = true;
            }
        }
    }
    words
}

fn has_tail(whole: &[Word], tail: &[Word], spaces_divide: bool) -> bool {
    let Some(start) = whole.len().checked_sub(tail.len()).filter(|_| !tail.is_empty()) else { return false };
    // One plain word at the end of a sentence is no name.
    let is_distinct = tail.len() > 1 || whole.len() == 2 || tail[0].text.contains('_');
    (whole[start].starts_part || (spaces_divide && is_distinct))
        && whole[start..].iter().zip(tail).all(|(left, right)| left.text == right.text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_come_apart() {
        for (id, stem, name, file) in [
            ("tests/a.py::Cart::test_x[a > b-c/d.py]", "tests/a.py::Cart::test_x", "test_x", Some("tests/a.py")),
            ("my tests/[x]/a.py::test_x", "my tests/[x]/a.py::test_x", "test_x", Some("my tests/[x]/a.py")),
            ("test_cart.CartTest.test_x (i=1)", "test_cart.CartTest.test_x", "test_x", None),
            ("src/lib.rs - Cart::count (line 5)", "src/lib.rs - Cart::count", "count", Some("src/lib.rs")),
            ("tests::sums::case_2_big", "tests::sums", "sums", None),
            ("cart::checkout sums_prices", "cart::checkout sums_prices", "sums_prices", None),
            ("cart › sums (all) prices", "cart › sums (all) prices", "sums (all) prices", None),
            ("a.test.ts > cart > has f(x)", "a.test.ts > cart > has f(x)", "has f(x)", Some("a.test.ts")),
            ("works in node.js", "works in node.js", "works in node.js", None),
            ("TestTotal/two_items#01", "TestTotal", "TestTotal", None),
            ("example.com/cart.TestTotal/a/b.js", "example.com/cart.TestTotal", "TestTotal", None),
            ("a.test.js › cart › sums", "a.test.js › cart › sums", "sums", Some("a.test.js")),
            ("CartTest.total(int)[1]", "CartTest.total", "total", None),
            ("CartTest > total(int) > [1] 5", "CartTest > total", "total", None),
            ("CartTest > days come first()", "CartTest > days come first", "days come first", None),
            ("CartTest.days come first", "CartTest.days come first", "days come first", None),
            ("CartTest#test_total", "CartTest#test_total", "test_total", None),
            ("CartTest::testTotal with data set #0", "CartTest::testTotal", "testTotal", None),
            ("Shop.CartTests.Total(a: 1.5)", "Shop.CartTests.Total", "Total", None),
        ] {
            assert_eq!((without_parameters(id).as_str(), own_name(id), file_of(id)), (stem, name, file), "{id}");
        }
    }

    #[test]
    fn a_test_answers_to_the_names_that_people_give_it() {
        for (id, name) in [
            ("tests/a.py::Cart::test_x[1]", "test_x"),
            ("tests/a.py::Cart::test_x[1]", "test_x[1]"),
            ("tests/a.py::Cart::test_x[1]", "Cart.test_x"),
            ("tests/a.py::Cart::test_x", "tests.a.Cart.test_x"),
            ("tests/a.py::Cart::test_x", "./tests/a.py"),
            ("tests.a.Cart.test_x", "tests/a.py::Cart::test_x"),
            ("CartTest > days come first()", "CartTest.\"days come first\""),
            ("cart sums prices", "sums prices"),
            ("cart › sums prices", "cart > sums prices"),
            ("sums prices", "cart > sums prices"),
            ("cart::checkout sums_prices", "sums_prices"),
            ("TestTotal/two_items", "TestTotal"),
            ("example.com/cart.TestTotal/two_items", "TestTotal/two items"),
            ("example.com/cart.TestTotal/two_items", "cart.TestTotal"),
            ("CartTest.total", "CartTest#total()"),
        ] {
            assert!(is_named(id, name), "{id} is {name}");
        }
    }

    #[test]
    fn a_test_does_not_answer_to_another_name() {
        for (id, name) in [
            ("tests/a.py::test_x_too", "test_x"),
            ("tests/a.py::not_test_x", "test_x"),
            ("tests/a.py::test_y[test_x]", "test_x"),
            ("tests/a.py::test_x[1]", "test_x[2]"),
            ("tests/a.py::Other::test_x", "Cart.test_x"),
            ("tests/a.py::test_x", "tests/b.py::test_x"),
            ("cart › never sums prices", "sums prices"),
            ("cart sums prices", "prices"),
            ("TestTotalTax", "TestTotal"),
            ("TestTotal", "TestTotal/two_items"),
            ("test_x", ""),
        ] {
            assert!(!is_named(id, name), "{id} is not {name}");
        }
    }
}
