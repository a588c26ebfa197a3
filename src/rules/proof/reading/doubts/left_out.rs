//! A criterion that says exactly what it wants, and of which the change has no trace.

use std::sync::LazyLock;

use regex::Regex;

use super::code::{Code, Diff};
use super::functions::{self, Changed};
use super::wording::{mentions, name_parts};
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::lang::{self, test_side};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::layout::files_under;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::text::{find_word, words};

/// A criterion with one of these is about what is so already, or is to go.
const NOT_NEW: Names = Names("still before unchanged remain* keep* continue* gone removed deleted longer");
/// The language calls these, so no test has to name them.
const CALLED_UNNAMED: Names = Names("__* String Error toString toJSON fmt from_str try_from *arshal*");

static WANTS_AN_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?i-u)\b(raises?|throws?)\b|\b(returns?|is|are|gives?|with) (an? )?(\w+ )?(error\b|`Err)";
    Regex::new(pattern).expect("a fixed pattern")
});
/// A variable `err` is in tests of success too, and so is a call that reports a failure.
static EXPECTS_AN_ERROR: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?-u)(?i:raise|throw|reject|panic|except|catch|none|errors\.)|== nil|_err|Err\b|[\w ]Err|\w\w\.\w*Error";
    Regex::new(pattern).expect("a fixed pattern")
});
/// An input or a call, and its result: "`1h` is 3600".
static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"`([^`]+)` (?:should |must )?(?:is|be|returns?|gives?|becomes?|equals|yields|==|->|→) (`[^`]+`|"[^"]+"|[0-9]+(?:[.,;]? and |[.,;] |\.?$))"#;
    Regex::new(pattern).expect("a fixed pattern")
});
static VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""([^"\\]+)"|'([^'\\]+)'|(?-u:\b)([0-9]+)"#).expect("a fixed pattern"));

struct Search<'a> {
    diff: &'a Diff<'a>,
    changed: Vec<Changed<'a>>,
}

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let mut criteria: Vec<_> = diff.state.plan.criteria.iter().map(|it| it.text.as_str()).collect();
    criteria.retain(|text| !name_parts(text).iter().any(|word| NOT_NEW.has(word)));
    let search = Search { diff, changed: if criteria.is_empty() { Vec::new() } else { functions::changed(diff) } };
    let doubt = |criterion: &str| {
        let rules = [Search::missing_name, Search::untested_function, Search::missing_error, Search::untested_example];
        let remark = rules.iter().find_map(|rule| rule(&search, criterion))?;
        Some(Doubt::new(DoubtKind::LeftOut, "a criterion", remark).quoting(criterion))
    };
    criteria.into_iter().filter(|_| !search.changed.is_empty()).filter_map(doubt).collect()
}

fn spans(criterion: &str) -> impl Iterator<Item = &str> {
    criterion.split('`').skip(1).step_by(2)
}

/// `total` and `1, 2)`, of `cart.total(1, 2)`.
fn call(span: &str) -> Option<(&str, &str)> {
    let (callee, arguments) = span.split_once('(').filter(|(callee, _)| !callee.contains(' '))?;
    Some((words(callee).last()?, arguments))
}

impl Search<'_> {
    /// The changed files come first, since they nearly always settle it.
    fn any_file(&self, is_wanted: impl Fn(&RepoPath) -> bool, has_it: impl Fn(&RepoPath, &str) -> bool) -> bool {
        let files = self.diff.snapshot.files;
        let has = |path: &RepoPath| is_wanted(path) && files.text(path).is_some_and(|text| has_it(path, &text));
        self.diff.new.iter().any(|code| has(&code.path)) || files_under(files, &RepoPath::default()).iter().any(has)
    }

    fn any_test_file(&self, has_it: impl Fn(&str) -> bool) -> bool {
        let may_have_tests = |path: &RepoPath| test_side::is_test_side(path) || lang::has_tests_in_source(path);
        self.any_file(may_have_tests, |path, text| match test_side::is_test_side(path) {
            true => has_it(text),
            false => {
                has_it(text)
                    && self.diff.snapshot.source(path).first_inline_test().is_some_and(|at| has_it(&text[at..]))
            }
        })
    }

    /// It starts with a call or a flag, and no code has that name.
    fn missing_name(&self, criterion: &str) -> Option<String> {
        let span = spans(criterion).next().filter(|_| criterion.starts_with('`'))?;
        let flag = span.split([' ', '=']).next().filter(|it| it.starts_with("--"));
        let name = flag.or(call(span).map(|(name, _)| name))?;
        let plain = |text: &str| text.to_lowercase().replace(['_', '-'], "");
        let has_it = |text: &str| plain(text).contains(&plain(name));
        let is_known = self.diff.old.iter().any(|code| has_it(&code.source.text))
            || self.any_file(lang::is_code, |_, text| has_it(text));
        (!is_known).then(|| format!("asks for `{name}`, and no code has that name"))
    }

    /// It names a new function that nothing calls, though others have tests.
    fn untested_function(&self, criterion: &str) -> Option<String> {
        let mut named = spans(criterion).filter_map(|span| call(span).map(|(name, _)| name).or(words(span).last()));
        let is_used = |name: &str| {
            let uses = self.diff.new.iter().flat_map(Code::product_names).filter(|it| it.text() == name);
            uses.filter(|it| !it.code.at(&it.lines()).has(Names("exports use import"))).count() > 1
        };
        let name = named.find(|name| {
            self.changed
                .iter()
                .any(|it| it.was.is_none() && it.now.name() == *name && !it.now.header().text().contains('@'))
                && !CALLED_UNNAMED.has(name)
                && !self.diff.tests().is_empty()
                && !is_used(name)
                && !self.any_test_file(|text| find_word(text, name).next().is_some())
        })?;
        Some(format!("asks for {name}, which neither a test nor other code calls"))
    }

    /// It wants an error, and neither the changed functions nor the change's tests have to do with any.
    fn missing_error(&self, criterion: &str) -> Option<String> {
        let wish = WANTS_AN_ERROR.find(criterion)?;
        let is_negated = name_parts(&criterion[..wish.end()])
            .iter()
            .rev()
            .take(4)
            .any(|it| Names("no not never t without instead rather").has(it));
        let may_raise = |Changed { now, .. }: &Changed| {
            let body = now.body().bare();
            [Kind::Raise, Kind::Abort].into_iter().any(|kind| now.within(kind).next().is_some())
                || body.contains(")?")
                || name_parts(body).iter().any(|word| Names("err error errors").has(word))
        };
        let tests = self.diff.tests();
        let is_missing = !is_negated
            && !tests.is_empty()
            && !self.changed.iter().any(may_raise)
            && !tests.iter().any(|it| EXPECTS_AN_ERROR.is_match(&it.text));
        is_missing.then(|| "asks for an error, which the changed code never raises and no new test expects".into())
    }

    /// It gives an input with its result, and the tests have that input without the result. Or it gives a call of a
    /// changed function, and they have neither.
    fn untested_example(&self, criterion: &str) -> Option<String> {
        let is_tested = |values: &[&str]| {
            self.any_test_file(|text| {
                values.iter().all(|it| mentions(text, it) || mentions(&text.replace('_', ""), it))
            })
        };
        let mut examples = EXAMPLE.captures_iter(criterion).map(|it| it.extract().1);
        let [example, _] = examples.find(|[input, result]| {
            let called = call(input).filter(|(name, _)| self.changed.iter().any(|it| it.now.name() == *name));
            let inputs = values(called.map_or(input, |(_, arguments)| arguments));
            let is_in_a_new_test = || self.diff.tests().iter().any(|test| test.has(input.trim_matches(['"', '\''])));
            !inputs.is_empty()
                && !self.diff.tests().is_empty()
                && (called.is_some() || is_in_a_new_test())
                && !is_tested(&[inputs, values(result)].concat())
        })?;
        Some(format!("gives a result for `{example}`, and no test expects it"))
    }
}

/// Of a number, only what is before its point, since `1.50` may be written `1.5`.
fn values(code: &str) -> Vec<&str> {
    let found = VALUE.captures_iter(code).filter_map(|it| it.iter().skip(1).flatten().next());
    found
        .filter(|it| !code[..it.start()].ends_with('.') && !it.as_str().trim().is_empty())
        .map(|it| it.as_str())
        .collect()
}
