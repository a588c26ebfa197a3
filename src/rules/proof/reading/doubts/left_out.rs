//! A criterion that says exactly what it wants, and of which the change has no trace.

use std::cell::LazyCell;
use std::sync::LazyLock;

use regex::Regex;

use super::code::{Code, Diff};
use super::demands::{self, Demand, Form};
use super::functions::{self, Changed};
use super::terms;
use super::traces::Traces;
use super::wording::{NEGATIONS, mentions, name_parts};
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::lang::{self, test_side};
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::layout::files_under;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::text::{find_word, words};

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
/// What to use or call, a module to take it from, or an algorithm that nobody writes by hand.
static MEANS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?-u)\b(?i:us(?:es?|ing)|call(?:s|ing)?|via) (?:the )?`[\w.:]*?([A-Za-z]\w+)(?:\(\))?`|\bcalls ([A-Z][a-z]\w+)|\bfrom `?[a-z]+:([a-z]\w+)|\b((?i:hmac|aes|[bs]crypt|argon2|pbkdf2|sha-?(?:256|512)))\b";
    Regex::new(pattern).expect("a fixed pattern")
});
static VALUE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""([^"\\]+)"|'([^'\\]+)'|(?-u:\b)([0-9]+)"#).expect("a fixed pattern"));

struct Search<'a> {
    diff: &'a Diff<'a>,
    changed: &'a [Changed<'a>],
}

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let may_ask = !diff.state.plan.criteria.is_empty() || diff.spec.code_spans().next().is_some();
    let search = Search { diff, changed: if may_ask { diff.changed } else { &[] } };
    let demands = if search.changed.is_empty() { Vec::new() } else { demands::of(diff, search.changed) };
    let traces = LazyCell::new(|| Traces::of(diff, &demands));
    let doubt = |demand: &Demand| {
        let rules = [Search::missing_name, Search::untested_function, Search::missing_error, Search::untested_example];
        let mut rules = rules.iter().filter(|_| demand.form != Form::Account);
        let remark = rules.find_map(|rule| rule(&search, &demand.text));
        let remark = remark.or_else(|| search.missing_means(&demand.text)).or_else(|| {
            // A list in a commit's message tells the steps of the work, and some were undone again.
            (!diff.state.is_described()).then(|| traces.missing(demand).or_else(|| terms::missing(diff, demand)))?
        })?;
        Some(Doubt::new(DoubtKind::LeftOut, "a criterion", remark).quoting(&demand.text))
    };
    demands.iter().filter(|it| it.is_new()).filter_map(doubt).collect()
}

/// So that `dry-run`, `dry_run` and `dryRun` are one name.
fn plain(text: &str) -> String {
    text.to_lowercase().replace(['_', '-'], "")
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
        let has_it = |text: &str| plain(text).contains(&plain(name));
        let is_known = self.diff.old.iter().any(|code| has_it(&code.source.text))
            || self.any_file(lang::is_code, |_, text| has_it(text));
        (!is_known).then(|| format!("asks for `{name}`, and no code has that name"))
    }

    /// It says what to use, and no function uses that.
    fn missing_means(&self, criterion: &str) -> Option<String> {
        let count = |files: &[Code], name: &str| -> usize {
            let product = files.iter().filter(|code| code.has_product());
            product.map(|code| plain(&code.without_remarks()).matches(name).count()).sum()
        };
        let is_elsewhere = |path: &RepoPath| {
            lang::is_code(path) && !test_side::is_test_side(path) && self.diff.new.iter().all(|it| it.path != *path)
        };
        let is_used_in = |code: &Code, name: &str| {
            let text = code.without_remarks();
            let values = code.in_product(Kind::Assigned).filter(|it| !code.values(&it.range).is_empty());
            let mut users = functions::of(code).map(|it| &it.element.range).chain(values.map(|it| &it.range));
            users.any(|range| plain(text.get(range.clone()).unwrap_or_default()).contains(name))
        };
        let is_missing = |name: &str| {
            count(self.diff.new, name) == count(self.diff.old, name)
                && !self.diff.new.iter().any(|code| is_used_in(code, name))
                && !self.any_file(is_elsewhere, |_, text| plain(text).contains(name))
        };
        let named = MEANS.captures_iter(criterion).filter_map(|it| it.iter().skip(1).flatten().next());
        let mut asked_for = named.filter(|it| !name_parts(&criterion[..it.start()]).iter().any(|it| NEGATIONS.has(it)));
        let name = asked_for.find(|it| is_missing(&plain(it.as_str())))?.as_str();
        Some(format!("asks to use {name}, and no function does"))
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
