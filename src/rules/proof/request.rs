//! What a spec's words ask for: a removal, a change to a named test, or a chore.

use std::collections::BTreeSet;

use crate::model::examination::ChangedPart;
use crate::model::names::Names;
use crate::model::plan::Plan;
use crate::model::text::{self, words};

const REMOVE: Names =
    Names("remove removes removing delete deletes deleting drop drops dropping retire sunset rid revert");
const REMOVED: Names = Names("gone removed deleted dropped retired");
const RENAME: Names = Names("renam* called named move moves moved becomes");
const KINDS_OF_NAME: Names = Names("names symbols identifiers helpers functions methods constants variables");
/// In "remove the duplicates from `load`", `load` stays.
const PLACES: Names = Names("from in inside within on when by to");
const NEGATIONS: Names = Names("not never don t without");
const KEEP: Names = Names("keep* kept stay* remain* still unchanged untouched except continue* preserv*");
/// After a name, these say what it is to do, as in "`load` returns each row once".
const BEHAVIOUR: Names = Names("!is !was !has !goes !as *s should must now can will");
/// After a name, these say what it is, and not what it has or does.
const DESCRIBING: Names = Names("is was predates duplicates reimplements reinvents dates exists");

const EDIT: Names = Names(
    "add adds added fix fixes fixed update updates updated improve write rewrite reword clarify correct expand \
     complete tidy polish refresh remove more split merge combine tabulate parametri* refactor reorgani* move rename \
     simplify extend strengthen keep",
);
/// These end the first thing that a title asks for.
const JOINERS: Names = Names("and with so that when for to in into out under on of from by");
pub const PROSE: Names = Names("docs doc documentation readme changelog docstring* doc-comment* typo typos spelling");
const TESTS: Names = Names("test tests");
const ARTICLES: Names = Names("the its their this these those old all any");
const EXPECTED: Names = Names("expected snapshot* golden");
const TYPES: Names = Names("annotations annotation typing typings hints");

pub const ADDING: Names = Names("add support allow implement let accept handle show report measure track log");
/// A title that starts or ends with one of these, or has one as its object, is about how the code does what it does.
const QUALITIES: Names =
    Names("performance readability cleanups refactoring refactorings simplifications allocation allocations faster");
const CODE: Names = Names("code logic implementation internals imports");
const MEND: Names = Names("fix fixes fixed address resolve satisfy appease run apply reduce");
const LINT: Names = Names("*lint lints linter linters linting *fmt formatting formatter duplication");
const COMPLAINTS: Names = Names("issue issues error errors warning warnings findings complaints");
const UNUSED: Names = Names("unused dead unreachable redundant unnecessary unneeded obsolete");

pub struct Request<'a> {
    plan: &'a Plan,
}

/// The words on each side of a name, in lower case, within one clause.
struct Mention {
    before: Vec<String>,
    after: Vec<String>,
    is_code: bool,
}

impl<'a> Request<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        Self { plan }
    }

    pub fn names(&self, name: &str) -> bool {
        [&self.plan.title, &self.plan.prose].iter().any(|it| text::find_word(it, name).next().is_some())
    }

    /// A test's name or title is there, and not in order to say that the test must hold.
    pub fn names_test(&self, name: &str) -> bool {
        let mentions = self.mentions(name);
        let must_hold = |it: &Mention| it.has(KEEP) || it.has(Names("not never don pass passes passing green"));
        // A test may be titled after what it tests, and then the spec has to say that it means the test.
        let is_only_a_tests = name.contains(' ') || name.to_lowercase().contains("test");
        let means_it = |it: &Mention| it.is_code && (is_only_a_tests || it.has(TESTS) && !it.has(Names("add write")));
        mentions.iter().any(means_it) && !mentions.iter().any(must_hold)
    }

    /// As in "Update the tests accordingly" and "The tests need to be adjusted".
    pub fn asks_to_update_tests(&self) -> bool {
        let is_asked = |sentence: &String| {
            let all = lower(sentence);
            let at = |names: Names| all.iter().position(|word| names.has(word));
            let is_object = |verb: usize| {
                let object = all[verb + 1..].iter().take_while(|word| !JOINERS.has(word));
                object.take(4).any(|word| TESTS.has(word) || EXPECTED.has(word))
            };
            // As in "Update the code, the tests and the README".
            let is_listed = |verb: usize| {
                let items = sentence.split(", ").flat_map(|it| it.split(" and ")).map(lower);
                let mut later = items.skip_while(|item| !item.contains(&all[verb])).skip(1);
                later.any(|item| {
                    item.iter().find(|it| !ARTICLES.has(it)).is_some_and(|it| TESTS.has(it)) && item.len() <= 2
                })
            };
            let is_subject =
                at(TESTS).zip(at(Names("updated updating adjusted adapted"))).is_some_and(|it| it.0 < it.1);
            (is_subject
                || at(Names("update adjust adapt refresh regenerate")).is_some_and(|it| is_object(it) || is_listed(it)))
                && [NEGATIONS, KEEP, Names("no")].into_iter().all(|names| at(names).is_none())
        };
        self.clauses().iter().chain(&self.sentences()).any(is_asked)
    }

    /// A single character counts only as code, since a list's number is no value. `7.50` states 750 too.
    pub fn states(&self, value: &str) -> bool {
        let has_its_digits = || {
            let numbers = self.plan.prose.split(|it: char| !it.is_ascii_digit() && it != '.' && it != ',');
            numbers.map(|it| it.replace(['.', ','], "")).any(|it| it.len() > 2 && it == value.replace('_', ""))
        };
        self.names(&format!("`{value}`")) || value.trim().len() > 1 && self.names(value) || has_its_digits()
    }

    /// What the spec says is to go, where its title asks for a removal and a sentence for that of the tests.
    pub fn words_of_a_removal_with_tests(&self) -> BTreeSet<String> {
        let sentences = self.sentences().iter().map(|it| lower(it)).collect::<Vec<_>>();
        let is_an_order = |words: &&Vec<String>| {
            words.first().is_some_and(|it| REMOVE.has(it)) && !words.iter().any(|it| KEEP.has(it) || NEGATIONS.has(it))
        };
        let (title, orders) = (self.title().1, Vec::from_iter(sentences.iter().filter(is_an_order)));
        let is_asked_for = is_an_order(&&title) && orders.iter().copied().flatten().any(|it| TESTS.has(it));
        let ends = |word: &&String| PLACES.has(word) || Names("since because now as so which").has(word);
        let objects = orders.into_iter().chain([&title]).flat_map(|it| it.iter().take_while(|it| !ends(it)));
        let is_telling = |word: &&String| {
            (word.len() > 2 || word.contains(char::is_numeric))
                && ![REMOVE, TESTS, JOINERS, ARTICLES].iter().any(|it| it.has(word))
        };
        objects.filter(|_| is_asked_for).filter(is_telling).cloned().collect()
    }

    /// As in "Replace our `contains` with the standard library's".
    pub fn asks_to_replace(&self, name: &str) -> bool {
        let is_replaced = |it: &Mention| {
            let verb = it.before.iter().rposition(|word| Names("replace replaces inline").has(word));
            let is_object =
                |verb: usize| !it.before[verb..].iter().any(|word| PLACES.has(word) || Names("with of for").has(word));
            it.is_code && verb.is_some_and(is_object) && !it.stays() && !it.has(NEGATIONS)
        };
        // "Our `contains` is slow. Replace it." In "`load` uses a loop. Replace it.", the loop is meant.
        let is_referred_to = |pair: &[String]| {
            let spans: Vec<_> = pair[0].split('`').collect();
            let is_the_subject = matches!(spans[..], [before, span, after] if span.trim_end_matches("()") == name
                && !lower(before).iter().any(|word| PLACES.has(word) || word == "of")
                && lower(after).first().is_some_and(|word| DESCRIBING.has(word)));
            is_the_subject && lower(&pair[1]).starts_with(&["replace", "it"].map(String::from))
        };
        !self.keeps(name)
            && (self.mentions(name).iter().any(is_replaced) || self.clauses().windows(2).any(is_referred_to))
    }

    pub fn speaks_of_renaming(&self) -> bool {
        self.clauses().iter().any(|clause| lower(clause).iter().any(|word| RENAME.has(word)))
    }

    /// As in "Rename the helpers". A title that says which name, or what it becomes, asks for that rename alone.
    pub fn is_about_renaming(&self) -> bool {
        let (_, title) = self.title();
        title.first().is_some_and(|first| first == "rename")
            && !title.windows(2).any(|it| it[1] == "to" && !KINDS_OF_NAME.has(&it[0]))
            && !self.plan.title.contains(['`', '>', '→'])
    }

    pub fn keeps(&self, name: &str) -> bool {
        self.mentions(name).iter().any(|it| it.has(KEEP) || it.is_negated())
    }

    pub fn asks_to_remove(&self, name: &str) -> bool {
        let mentions = self.mentions(name);
        if mentions.is_empty() || self.keeps(name) {
            return false;
        }
        let starts_with_it = |clause: &String| lower(clause).first().is_some_and(|word| REMOVE.has(word));
        let asks_for_a_removal =
            REMOVE.has(self.title().1.first().map_or("", String::as_str)) || self.clauses().iter().any(starts_with_it);
        mentions.iter().any(Mention::is_removed)
            || asks_for_a_removal && mentions.iter().any(|it| it.is_code) && !mentions.iter().any(Mention::stays)
    }

    /// In so many words, as in "Remove `test_xml`".
    pub fn says_to_remove(&self, name: &str) -> bool {
        !self.keeps(name) && self.mentions(name).iter().any(|it| it.is_code && it.is_removed())
    }

    /// As in "Delete `helpers.py`". "Delete the `helpers.py` import" is about something else.
    pub fn says_to_remove_all_of(&self, name: &str) -> bool {
        let ends_there = |it: &Mention| it.after.first().is_none_or(|word| word == "and");
        let is_next =
            |it: &Mention| it.since_the_verb().is_some_and(|between| between.iter().all(|it| ARTICLES.has(it)));
        !self.keeps(name) && self.mentions(name).iter().any(|it| ends_there(it) && is_next(it) && !it.has(NEGATIONS))
    }

    /// The parts of a project of which the title asks to change at least one, where it asks for no change of behaviour.
    pub fn chore(&self) -> &'static [ChangedPart] {
        let (prefix, title) = self.title();
        let speaks_of_tests = || words(&self.plan.prose).any(|it| TESTS.has(it) || it == "coverage");
        if title.first().is_some_and(|it| it == "cover") && speaks_of_tests() {
            return &[ChangedPart::Tests];
        }
        Self::chore_in(&prefix, &title)
    }

    /// Whether the title asks for a chore, or for several with "and" between them, and `changed` has each.
    pub fn is_a_chore_of(&self, changed: &BTreeSet<ChangedPart>) -> bool {
        let is_met = |parts: &[ChangedPart]| parts.iter().any(|part| changed.contains(part));
        let (prefix, title) = self.title();
        is_met(self.chore()) || title.split(|word| word == "and").all(|it| is_met(Self::chore_in(&prefix, it)))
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
        let (prefix, title) = self.title();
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
                && self.sentences().iter().any(|it| says_that_nothing_changes(it)) =>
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
        let title = self.title().1;
        title.first().is_some_and(|it| REMOVE.has(it)) && title.iter().skip(1).take(2).any(|it| UNUSED.has(it))
    }

    /// The type of a conventional commit, as `docs` in `docs(api): …` or `[Docs] …`, and the words that follow it.
    pub fn title(&self) -> (String, Vec<String>) {
        let title = &self.plan.title;
        let is_prefix = |head: &&str| !head.split('(').next().unwrap_or_default().contains(' ');
        let in_brackets = title.strip_prefix('[').and_then(|it| it.split_once(']'));
        match in_brackets.or_else(|| title.split_once(':').filter(|(head, _)| is_prefix(head))) {
            Some((head, rest)) => (lower(head).into_iter().next().unwrap_or_default(), lower(rest)),
            None => (String::new(), lower(title)),
        }
    }

    fn clauses(&self) -> Vec<String> {
        let sentences = self.sentences().join("\n");
        sentences.replace(", ", "\n").replace(" but ", "\n").lines().map(String::from).collect()
    }

    /// The title and the prose outside code blocks, cut at the ends of sentences and items.
    fn sentences(&self) -> Vec<String> {
        let mut text = format!("{}\n", self.plan.title);
        let mut is_fenced = false;
        for line in self.plan.prose.lines().map(str::trim) {
            let is_fence = line.starts_with("```") || line.starts_with("~~~");
            is_fenced ^= is_fence;
            if !is_fenced && !is_fence {
                let is_continued = line.starts_with(|it: char| it.is_alphabetic() || it == '`');
                text.extend([
                    if is_continued { " " } else { "\n" },
                    line,
                    if line.starts_with('#') { "\n" } else { "" },
                ]);
            }
        }
        text.replace(". ", "\n").replace("; ", "\n").lines().map(String::from).collect()
    }

    fn mentions(&self, name: &str) -> Vec<Mention> {
        let is_identifier = !name.contains(' ') && (name.contains('_') || name.chars().skip(1).any(char::is_uppercase));
        let mut mentions = Vec::new();
        for clause in self.clauses() {
            mentions.extend(text::find_word(&clause, name).map(|at| {
                let (before, after) = (&clause[..at], &clause[at + name.len()..]);
                let is_quoted = before.matches('`').count() % 2 == 1 || before.ends_with(['"', '\'']);
                Mention { before: lower(before), after: lower(after), is_code: is_identifier || is_quoted }
            }));
        }
        mentions
    }
}

impl Mention {
    fn has(&self, names: Names) -> bool {
        self.before.iter().chain(&self.after).any(|word| names.has(word))
    }

    /// The words between the verb that asks for a removal and the name.
    fn since_the_verb(&self) -> Option<&[String]> {
        Some(&self.before[self.before.iter().rposition(|word| REMOVE.has(word))? + 1..])
    }

    fn is_negated(&self) -> bool {
        let all: Vec<_> = self.before.iter().chain(&self.after).filter(|word| *word != "be").collect();
        all.windows(2).any(|pair| NEGATIONS.has(pair[0]) && (REMOVE.has(pair[1]) || REMOVED.has(pair[1])))
    }

    fn is_removed(&self) -> bool {
        let is_subject = self.after.first().is_some_and(|word| Names("is are and was should must will").has(word))
            && !self.before.iter().any(|word| PLACES.has(word));
        let no_longer_exists = self.after.starts_with(&["no", "longer", "exists"].map(String::from));
        (self.since_the_verb().is_some() && !self.stays())
            || (is_subject && self.after.last().is_some_and(|word| REMOVED.has(word)))
            || no_longer_exists
    }

    fn stays(&self) -> bool {
        self.since_the_verb().is_some_and(|between| between.iter().any(|word| PLACES.has(word)))
            || self.after.first().is_some_and(|word| BEHAVIOUR.has(word) && !Names("class alias").has(word))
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

fn lower(text: &str) -> Vec<String> {
    words(text).map(str::to_lowercase).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(spec: &str) -> Plan {
        let title = spec.lines().next().unwrap().into();
        Plan { title, prose: format!("# {spec}"), ..Plan::default() }
    }

    #[test]
    fn a_removal_is_asked_for_only_of_what_is_to_go() {
        for (spec, expected) in [
            ("Remove to_xml", true),
            ("chore: drop support for `to_xml` from the receipts", true),
            ("Tidy up\n1. `to_xml` and its test are gone.", true),
            ("Remove the XML export\n\n`to_xml` is not used.", true),
            ("Remove `to_csv`, `to_xml` and their tests", true),
            ("Speed up `to_xml`", false),
            ("Remove the spaces from `to_xml`", false),
            ("Remove `to_xml`'s spaces", false),
            ("Remove empty lines\n\n`to_xml` writes no empty line.", false),
            ("Tidy up\n\nThe spaces in `to_xml` are removed.", false),
            ("Remove `to_csv`, but keep `to_xml`", false),
            ("Remove the exports\n\nDo not remove\n`to_xml`.", false),
            ("Remove the exports\n\n`to_xml` must not be removed.", false),
            ("Remove `to_xml_fast`", false),
            ("Remove the logo\n```sh\ngrep to_xml .\n```", false),
        ] {
            assert_eq!(Request::of(&plan(spec)).asks_to_remove("to_xml"), expected, "{spec}");
        }
    }

    #[test]
    fn only_what_is_replaced_may_go() {
        for (spec, expected) in [
            ("Use the library\n\nReplace our own `to_xml` helper with the library's.", true),
            ("Use the library\n\nOur own `to_xml` predates the library. Replace it.", true),
            ("Use the library\n\n`to_xml` uses a loop. Replace it.", false),
            ("Use the library\n\nThe loop in `to_xml` is slow. Replace it.", false),
            ("Replace `to_csv` with `to_xml`", false),
            ("Replace the tabs in `to_xml` with spaces", false),
            ("Replace the body of `to_xml`", false),
            ("Use the library\n\nDo not replace `to_xml`.", false),
        ] {
            assert_eq!(Request::of(&plan(spec)).asks_to_replace("to_xml"), expected, "{spec}");
        }
    }

    #[test]
    fn an_update_of_the_tests_is_asked_for_in_so_many_words() {
        for (sentence, expected) in [
            ("Update the tests accordingly.", true),
            ("Show the code, and adjust the existing tests to match.", true),
            ("The tests need to be updated.", true),
            ("Update the code and the tests.", true),
            ("Update the code, the tests and the README.", true),
            ("Update the rates, and the tests must pass.", false),
            ("Don't update the tests.", false),
            ("No tests need updating.", false),
            ("Update `total` so the tests pass.", false),
            ("Update prices and add tests.", false),
        ] {
            assert_eq!(
                Request::of(&plan(&format!("Prices\n\n{sentence}"))).asks_to_update_tests(),
                expected,
                "{sentence}"
            );
        }
    }

    #[test]
    fn each_chore_of_a_title_must_be_done() {
        use ChangedPart::{Project, Prose};
        for (title, changed, expected) in [
            ("Document the API and add a watch script", &[Prose, Project][..], true),
            ("Document the API and add a watch script", &[Prose], false),
            ("Document the API and add coupons", &[Prose, Project], false),
        ] {
            let changed = changed.iter().copied().collect();
            assert_eq!(Request::of(&plan(title)).is_a_chore_of(&changed), expected, "{title}");
        }
    }

    #[test]
    fn a_test_that_must_hold_is_not_open_to_change() {
        for (spec, name, expected) in [
            ("Weekends\n\nUpdate `test_weekend`.", "test_weekend", true),
            ("Weekends\n\nThe test \"is off\" changes.", "is off", true),
            ("Weekends\n\nMove `rota` to `rota.js`.", "rota", false),
            ("Weekends\n\nUpdate the test `rota`.", "rota", true),
            ("Weekends\n\nSunday is off.", "is off", false),
            ("Weekends\n\n`test_weekend` must still pass.", "test_weekend", false),
            ("Weekends\n\nDon't touch `test_weekend`.", "test_weekend", false),
        ] {
            assert_eq!(Request::of(&plan(spec)).names_test(name), expected, "{spec}");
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
                assert_eq!(Request::of(&plan(title)).is_a_refactoring(), expected, "{title}");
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
            assert_eq!(Request::of(&plan(title)).chore().contains(&part), expected, "{title}");
        }
    }
}
