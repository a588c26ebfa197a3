//! What a spec's title calls the work: a chore, a refactoring, a rename or a clean-up.

use std::collections::BTreeSet;

use super::sentences::{self, JOINERS, REMOVE, TESTS, lower};
use crate::model::examination::ChangedPart;
use crate::model::names::Names;
use crate::model::plan::Plan;
use crate::model::text::words;

const EDIT: Names = Names(
    "add adds added fix fixes fixed update updates updated improve write rewrite reword clarify correct expand \
     complete tidy polish refresh remove more split merge combine tabulate parametri* refactor reorgani* move rename \
     simplify extend strengthen keep",
);
pub const PROSE: Names = Names("docs doc documentation readme changelog docstring* doc-comment* typo typos spelling");
const TYPES: Names = Names("annotations annotation typing typings hints");
const KINDS_OF_NAME: Names = Names("names symbols identifiers helpers functions methods constants variables");
pub const ADDING: Names = Names("add support allow implement let accept handle show report measure track log");
/// A title that starts or ends with one of these, or has one as its object, is about how the code does what it does.
const QUALITIES: Names =
    Names("performance readability cleanups refactoring refactorings simplifications allocation allocations faster");
const CODE: Names = Names("code logic implementation internals imports");
const MEND: Names = Names("fix fixes fixed address resolve satisfy appease run apply reduce");
const LINT: Names = Names("*lint lints linter linters linting *fmt formatting formatter duplication");
const COMPLAINTS: Names = Names("issue issues error errors warning warnings findings complaints");
const UNUSED: Names = Names("unused dead unreachable redundant unnecessary unneeded obsolete");

pub struct Title<'a> {
    plan: &'a Plan,
    /// The type of a conventional commit, as `docs` in `docs(api): …` or `[Docs] …`.
    pub prefix: String,
    /// The words that follow it, in lower case.
    pub words: Vec<String>,
}

impl<'a> Title<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let title = &plan.title;
        let is_prefix = |head: &&str| !head.split('(').next().unwrap_or_default().contains(' ');
        let in_brackets = title.strip_prefix('[').and_then(|it| it.split_once(']'));
        let parts = in_brackets.or_else(|| title.split_once(':').filter(|(head, _)| is_prefix(head)));
        let (head, rest) = parts.unwrap_or(("", title));
        Self { plan, prefix: lower(head).into_iter().next().unwrap_or_default(), words: lower(rest) }
    }

    /// The parts of a project of which the title asks to change at least one, where it asks for no change of behaviour.
    pub fn chore(&self) -> &'static [ChangedPart] {
        let Self { prefix, words: title, .. } = self;
        let speaks_of_tests = || words(&self.plan.prose).any(|it| TESTS.has(it) || it == "coverage");
        if title.first().is_some_and(|it| it == "cover") && speaks_of_tests() {
            return &[ChangedPart::Tests];
        }
        Self::chore_in(prefix, title)
    }

    /// Whether the title asks for a chore, or for several with "and" between them, and `changed` has each.
    pub fn is_a_chore_of(&self, changed: &BTreeSet<ChangedPart>) -> bool {
        let is_met = |parts: &[ChangedPart]| parts.iter().any(|part| changed.contains(part));
        let Self { prefix, words: title, .. } = self;
        is_met(self.chore()) || title.split(|word| word == "and").all(|it| is_met(Self::chore_in(prefix, it)))
    }

    fn chore_in(prefix: &str, title: &[String]) -> &'static [ChangedPart] {
        use ChangedPart::{Annotations, Comments, Project, Prose, Tests};
        let Some((first, rest)) = title.split_first() else { return &[] };
        // "Fix the stale comments" has it as its object, and "Explain tax in the README" as its place.
        let object = rest.iter().take_while(|word| !JOINERS.has(word)).last().filter(|_| EDIT.has(first));
        let is_about = |names: Names| object.is_some_and(|word| names.has(word));
        let place = rest.rsplit(|word| word == "in" || word == "to").next().filter(|it| it.len() < rest.len());
        let is_in_prose = place.is_some_and(|it| it.len() <= 3 && it.iter().any(|word| PROSE.has(word)));
        match prefix {
            "docs" | "doc" => &[Prose, Comments, Annotations, Project],
            "test" | "tests" => &[Tests],
            "chore" | "ci" | "build" | "deps" | "style" => &[Prose, Comments, Annotations, Project, Tests],
            "feat" => &[],
            _ if title.iter().any(|word| word == "and") && !is_about(PROSE) => &[],
            _ if Names("document comment").has(first) || is_about(PROSE) || is_in_prose => &[Prose, Comments],
            _ if is_about(Names("comment comments")) => &[Comments],
            "types" | "typing" => &[Annotations],
            _ if Names("annotate type").has(first) || is_about(TYPES) => &[Annotations],
            _ if first == "test" || is_about(TESTS) || is_all_about_tests(title) => &[Tests],
            _ if Names("prepare release").has(first) && rest.iter().any(|it| it.parse::<u32>().is_ok()) => &[Project],
            _ if Names("bump pin").has(first) || is_about(Names("script scripts ci makefile gitignore")) => &[Project],
            _ => &[],
        }
    }

    /// The title says, as `--refactor` would, that the code changes and its behaviour does not.
    pub fn is_a_refactoring(&self) -> bool {
        let Self { prefix, words: title, .. } = self;
        let Some((first, rest)) = title.split_first() else { return false };
        let object: Vec<_> = rest.iter().take_while(|word| !JOINERS.has(word)).collect();
        let is_about = |names: Names| object.iter().rfind(|word| !COMPLAINTS.has(word)).is_some_and(|it| names.has(it));
        let last_word = title.iter().rfind(|word| word.contains(char::is_alphabetic));
        // "Simplify fractions" asks for a feature, and "Simplify `parse_date`" does not.
        let is_about_code =
            is_about(CODE) || object.first().is_some_and(|it| it.contains('_') || self.plan.title.contains('`'));
        match prefix.as_str() {
            "refactor" | "style" | "perf" | "lint" | "cleanup" => true,
            "feat" | "new" => false,
            _ if title.iter().any(|word| word == "and") => false,
            _ if !ADDING.has(first)
                && [first].into_iter().chain(last_word).chain(object.clone()).any(|it| QUALITIES.has(it)) =>
            {
                true
            }
            _ if !ADDING.has(first)
                && first != "fix"
                && sentences::of(self.plan).iter().any(|it| says_that_nothing_changes(it)) =>
            {
                true
            }
            _ if Names("refactor* reformat* optimi*").has(first)
                || title.starts_with(&["speed", "up"].map(String::from)) =>
            {
                true
            }
            _ if Names("simplify clean cleanup tidy inline format restructure").has(first) => {
                is_about_code || rest.iter().all(|it| it == "up")
            }
            _ => MEND.has(first) && is_about(LINT),
        }
    }

    pub fn removes_unused_code(&self) -> bool {
        let title = &self.words;
        title.first().is_some_and(|it| REMOVE.has(it)) && title.iter().skip(1).take(2).any(|it| UNUSED.has(it))
    }

    /// As in "Rename the helpers". A title that says which name, or what it becomes, asks for that rename alone.
    pub fn is_about_renaming(&self) -> bool {
        let title = &self.words;
        title.first().is_some_and(|first| first == "rename")
            && !title.windows(2).any(|it| it[1] == "to" && !KINDS_OF_NAME.has(&it[0]))
            && !self.plan.title.contains(['`', '>', '→'])
    }
}

/// As in "Table-driven tests". Not "More coupons, with tests", nor "Flaky tests", which may well be the source's fault.
fn is_all_about_tests(title: &[String]) -> bool {
    let (starts, others) = (Names("table parametri* unit more missing colocate stop"), Names("with and flak* fail*"));
    matches!(title, [first, .., last] if starts.has(first) && TESTS.has(last)) && !title.iter().any(|it| others.has(it))
}

/// The whole sentence, or its end after ", with". "For guests, the output must not change" leaves room for a feature.
fn says_that_nothing_changes(sentence: &str) -> bool {
    let clause =
        lower(sentence.rsplit_once(", ").map(|it| it.1).filter(|it| it.starts_with("with")).unwrap_or(sentence));
    let fillers = Names("the this it its is a in with must should be stay* remain* change changes changing exactly");
    let only_has = |subjects: Names, claims: Names| {
        [subjects, claims].iter().all(|names| clause.iter().any(|word| names.has(word)))
            && clause.iter().all(|word| [fillers, subjects, claims].iter().any(|names| names.has(word)))
    };
    let sameness = Names("no not without same unchanged identical keep preserve");
    only_has(Names("behavio* output functional"), sameness)
        || only_has(Names("refactor refactoring style cleanup"), Names("pure purely just only strictly"))
}

#[cfg(test)]
mod tests {
    use super::sentences::plan;
    use super::*;

    #[test]
    fn each_chore_of_a_title_must_be_done() {
        use ChangedPart::{Project, Prose};
        for (title, changed, expected) in [
            ("Document the API and add a watch script", &[Prose, Project][..], true),
            ("Document the API and add a watch script", &[Prose], false),
            ("Document the API and add coupons", &[Prose, Project], false),
        ] {
            let changed = changed.iter().copied().collect();
            assert_eq!(Title::of(&plan(title)).is_a_chore_of(&changed), expected, "{title}");
        }
    }

    #[test]
    fn a_refactoring_is_told_from_a_feature_with_the_same_verb() {
        let refactorings = "refactor(tax): share the rates|[Perf] cache rates|Optimize parse|Simplify `parse`|\
                            Clean up the rounding code|Fix linter issues in CI|\
                            Improve typedkey performance.|Minor cleanups|Make hashing faster|Reduce error allocation (#70)|Name the numbers, without changing behaviour|Use a builder\n\nThe output must not change.|Split tax\n\nUse two files, with no change in behaviour.|Pull the rates out\n\nThis is a pure refactoring.|Use await\n\nBehaviour stays the same.|Use await\n\nKeep the behaviour.";
        let others = "Simplify fractions|Clean up old sessions|Format dates|Add a lint command|Fix the lint command|\
                      Refactor tax and add Italy|feat: optimize images|chore: round half up|\
                      Add performance counters|Fix the cleanup of old files|Add Italy\n\nThe output must not change.|Italy\n\nThe output must not change for Spain.|Italy\n\nIt needs some refactoring.|Italy\n\nThe output must change.|Italy\n\nKeep the behaviour for Spain.|Italy\n\nFor Spain, keep the behaviour.";
        for (titles, expected) in [(refactorings, true), (others, false)] {
            for title in titles.split('|') {
                assert_eq!(Title::of(&plan(title)).is_a_refactoring(), expected, "{title}");
            }
        }
    }

    #[test]
    fn a_title_asks_for_a_chore_only_where_that_is_all_it_asks() {
        use ChangedPart::{Annotations, Comments, Project, Prose, Tests};
        for (title, part, expected) in [
            ("docs(api): say that ranges are inclusive", Prose, true),
            ("docs: say that ranges are inclusive", Tests, false),
            ("ci: test on 3.13", Project, true),
            ("Document tax", Comments, true),
            ("Explain rounding in the README", Prose, true),
            ("Add missing docstrings to orders", Comments, true),
            ("Fix the stale comments", Comments, true),
            ("Annotate shipping", Annotations, true),
            ("Annotate shipping", Comments, false),
            ("Add type hints", Annotations, true),
            ("Add tests for shipping", Tests, true),
            ("Bump packaging", Project, true),
            ("Prepare 2.1.0", Project, true),
            ("Release the lock", Project, false),
            ("Add Mondays", Prose, false),
            ("Allow comments in settings", Comments, false),
            ("Add a docs command", Prose, false),
            ("Colocate the tests", Tests, true),
            ("Flaky coupon test", Tests, false),
            ("Rerun only the selected tests", Tests, false),
            ("Cover shipping for members", Tests, false),
            ("Cover shipping\n\nAdd tests for each band.", Tests, true),
            ("Add coupons with tests", Tests, false),
            ("Add coupons and describe them in the README", Prose, false),
            ("feat: document upload", Prose, false),
        ] {
            assert_eq!(Title::of(&plan(title)).chore().contains(&part), expected, "{title}");
        }
    }
}
