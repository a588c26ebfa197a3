//! Running only some of a check's tests, whichever runner has them.

use super::selector::Selector;
use crate::model::check::Outcome;
use crate::model::plan::Check;
use crate::model::test_id::TestId;
use crate::model::text::{after_cd, shell_word};

/// Some tests of one check.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub tests: &'a [TestId],
    /// The runners that the check is known to start.
    pub runners: &'a [String],
}

pub fn selectors(runners: &[String]) -> impl Iterator<Item = &'static Selector> {
    let all = super::facts().flat_map(|facts| facts.selectors);
    all.filter(|selector| runners.iter().any(|runner| runner == selector.runner))
}

/// Whether a narrowed run of these runners that stops early has met a real failure.
pub fn stop_only_at_failures(runners: &[String]) -> bool {
    let all = super::facts().filter(|facts| facts.narrowed_runs_fail_only_on_tests).flat_map(|facts| facts.selectors);
    let known: Vec<_> = all.map(|selector| selector.runner).collect();
    runners.iter().all(|runner| known.contains(&runner.as_str()))
}

/// The shell command that runs this one test of `outcome`, from the repository's root. `None` for an unknown runner.
pub fn command_for(check: &Check, outcome: &Outcome, id: &TestId) -> Option<String> {
    // A package that is known only by a task runner's label has no directory to go to.
    let package = id.package().filter(|package| {
        id.as_str().starts_with(&format!("{package}/")) || package.contains('/') && !package.starts_with('@')
    });
    let (directory, id) = (package.map_or(check.cwd.clone(), |it| check.cwd.join(it)), &id.without_package());
    // Of a check's runners, the test's own is the one that finds the most in its id.
    let selector = selectors(&outcome.runners).min_by_key(|selector| {
        let reading = super::RUNNERS.named(selector.runner).map(|runner| (runner.identify)(id.as_str()));
        reading.map(|it| (it.file() != id.file(), it.name() != id.name()))
    })?;
    let words: Vec<_> = (selector.command)(&check.run, id).iter().map(|word| shell_word(word)).collect();
    Some(if directory.is_root() { words.join(" ") } else { after_cd(&directory.to_text(), &words.join(" ")) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lang::RUNNERS;

    fn id(runner: &str, spelling: &str) -> TestId {
        (RUNNERS.named(runner).unwrap().identify)(spelling)
    }

    #[test]
    fn each_runner_has_a_command_for_one_test() {
        for (runner, check, test, expected) in [
            ("pytest", "uv run pytest -q && mypy", "t/a.py::test_a[x y]", "uv run pytest 't/a.py::test_a[x y]'"),
            ("pytest", "make test", "t/a.py::test_a", "pytest t/a.py::test_a"),
            (
                "unittest",
                "python3 -m unittest discover",
                "a.Cart.test_a",
                "python3 -m unittest discover -k a.Cart.test_a",
            ),
            ("unittest", "./manage.py test", "a.Cart.test_a", "./manage.py test a.Cart.test_a"),
            ("jest", "npm test", "a.test.js › cart › sums (2)", r#"npx jest a.test.js -t "sums \\(2\\)\$""#),
            ("vitest", "pnpm vitest", "a.test.ts > sums", "pnpm vitest run a.test.ts -t 'sums$'"),
            ("mocha", "npm test", "cart sums", "npx mocha --fgrep 'cart sums'"),
            ("node", "npm test", "cart › sums", "node --test --test-name-pattern sums"),
            ("cargo test", "make test", "cart::tests::total", "cargo test --workspace total"),
            ("nextest", "cargo nextest run", "shop::cart total", "cargo nextest run --workspace total"),
            ("go test", "make", "example.com/shop.TestTotal/two", "go test example.com/shop -run '^TestTotal$'"),
            ("gradle", "./gradlew check", "CartTest > total()", "./gradlew test --tests '*CartTest.total'"),
            ("maven", "mvn verify", "CartTest.total", "mvn test '-Dtest=CartTest#total'"),
            ("xctest", "swift test", "CartTests.testTotal", "swift test --filter testTotal"),
            ("ctest", "ctest --test-dir out", "cart.total", r#"ctest --test-dir out -R "^cart\\.total\$""#),
            (
                "dotnet",
                "dotnet test",
                "Shop.Cart.Total(a: 1)",
                "dotnet test --filter 'FullyQualifiedName~Shop.Cart.Total'",
            ),
        ] {
            let outcome = Outcome { runners: vec![runner.into()], ..Outcome::default() };
            let command = command_for(&Check::shell(check), &outcome, &id(runner, test)).unwrap();
            assert_eq!(shlex::split(&command), shlex::split(expected));
        }
    }

    #[test]
    fn of_two_runners_the_tests_own_gives_the_command() {
        let outcome = Outcome { runners: vec!["pytest".into(), "jest".into()], ..Outcome::default() };
        let check = Check { cwd: "web app".into(), ..Check::shell("make test") };
        let command = command_for(&check, &outcome, &id("jest", "a.test.js › sums")).unwrap();
        assert!(command.starts_with("cd 'web app' && npx jest a.test.js"), "{command}");
        let command = command_for(&check, &outcome, &id("jest", "a.test.js › sums").in_package("cart", true)).unwrap();
        assert!(command.starts_with("cd 'web app/cart' && npx jest a.test.js"), "{command}");
        assert_eq!(command_for(&check, &Outcome::default(), &TestId::default()), None);
    }
}
