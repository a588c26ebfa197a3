//! What a spec's words permit: a removal, a rename, or a change to a test.

mod sentences;
pub mod title;

use std::collections::BTreeSet;

use crate::model::names::Names;
use crate::model::plan::Plan;
use crate::model::text;
use sentences::{JOINERS, REMOVE, TESTS, lower};
use title::Title;

const REMOVED: Names = Names("gone removed deleted dropped retired");
const RENAME: Names = Names("renam* called named move moves moved becomes");
/// In "remove the duplicates from `load`", `load` stays.
const PLACES: Names = Names("from in inside within on when by to");
const NEGATIONS: Names = Names("not never don t without");
const KEEP: Names = Names("keep* kept stay* remain* still unchanged untouched except continue* preserv*");
/// After a name, these say what it is to do, as in "`load` returns each row once".
const BEHAVIOUR: Names = Names("!is !was !has !goes !as *s should must now can will");
/// After a name, these say what it is, and not what it has or does.
const DESCRIBING: Names = Names("is was predates duplicates reimplements reinvents dates exists");

const ARTICLES: Names = Names("the its their this these those old all any");
const EXPECTED: Names = Names("expected snapshot* golden");

pub struct Request<'a> {
    plan: &'a Plan,
    pub title: Title<'a>,
    sentences: Vec<String>,
    clauses: Vec<String>,
}

/// The words on each side of a name, in lower case, within one clause.
struct Mention {
    before: Vec<String>,
    after: Vec<String>,
    is_code: bool,
}

impl<'a> Request<'a> {
    pub fn of(plan: &'a Plan) -> Self {
        let sentences = sentences::of(plan);
        let clauses =
            sentences.join("\n").replace(", ", "\n").replace(" but ", "\n").lines().map(String::from).collect();
        Self { plan, title: Title::of(plan), sentences, clauses }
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
        self.clauses.iter().chain(&self.sentences).any(is_asked)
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
        let sentences = self.sentences.iter().map(|it| lower(it)).collect::<Vec<_>>();
        let is_an_order = |words: &&Vec<String>| {
            words.first().is_some_and(|it| REMOVE.has(it)) && !words.iter().any(|it| KEEP.has(it) || NEGATIONS.has(it))
        };
        let (title, orders) = (&self.title.words, Vec::from_iter(sentences.iter().filter(is_an_order)));
        let is_asked_for = is_an_order(&title) && orders.iter().copied().flatten().any(|it| TESTS.has(it));
        let ends = |word: &&String| PLACES.has(word) || Names("since because now as so which").has(word);
        let objects = orders.into_iter().chain([title]).flat_map(|it| it.iter().take_while(|it| !ends(it)));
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
            && (self.mentions(name).iter().any(is_replaced) || self.clauses.windows(2).any(is_referred_to))
    }

    pub fn speaks_of_renaming(&self) -> bool {
        self.clauses.iter().any(|clause| lower(clause).iter().any(|word| RENAME.has(word)))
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
            REMOVE.has(self.title.words.first().map_or("", String::as_str)) || self.clauses.iter().any(starts_with_it);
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

    fn mentions(&self, name: &str) -> Vec<Mention> {
        let is_identifier = !name.contains(' ') && (name.contains('_') || name.chars().skip(1).any(char::is_uppercase));
        let mut mentions = Vec::new();
        for clause in &self.clauses {
            mentions.extend(text::find_word(clause, name).map(|at| {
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

#[cfg(test)]
mod tests {
    use super::sentences::plan;
    use super::*;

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
}
