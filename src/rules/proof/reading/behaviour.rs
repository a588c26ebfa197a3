//! The signs in a diff that the code now does something else. Their absence proves nothing: one call may replace another.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::source_names::SourceFile;
use crate::lang;
use crate::lang::syntax::constructs::ConstructKind as Kind;
use crate::lang::syntax::{Capture, Element, Source};
use crate::model::text::words;
use crate::rules::proof::non_source;

/// One of these in the place of another changes a result, as a literal does. Linters ask for `===` in place of `==`.
const OPERATORS: &str = "== != < <= > >= + - * / // % && || and or += -= true false True False";

/// The old versions, or the new ones.
pub fn versions(files: &[SourceFile], side: usize) -> impl Iterator<Item = &Source> {
    files.iter().map(move |file| file.version(side))
}

/// What the source has now, and did not have before.
pub struct Gains {
    /// More decisions, or a new number.
    logic: bool,
    /// More errors, or a new function that nothing calls.
    interface: bool,
    /// Something is called less often, so new logic may only do by hand what that call did.
    drops_a_call: bool,
}

impl Gains {
    /// `None` where a file cannot be read.
    pub fn of(files: &[SourceFile]) -> Option<Self> {
        let is_readable =
            |it: &SourceFile| lang::grammar_of(&it.path).is_some() && it.old.is_readable() && it.new.is_readable();
        if !files.iter().all(|it| is_readable(it) || non_source::is_type_stub(&it.path)) {
            return None;
        }
        let [old, new] = [0, 1].map(|side| Inventory::of(versions(files, side)));
        let has_an_idle_function = new.functions.len() > old.functions.len()
            && !new.functions.difference(&old.functions).all(|name| is_reached(files, name, &old.functions));
        Some(Self {
            logic: new.decisions > old.decisions || !new.numbers.is_subset(&old.numbers),
            interface: new.errors > old.errors || has_an_idle_function,
            drops_a_call: old.calls.iter().any(|(name, count)| new.calls.get(name).is_none_or(|now| now < count)),
        })
    }

    pub fn are_none(&self) -> bool {
        !self.logic && !self.interface
    }

    pub fn only_replace_calls(&self) -> bool {
        self.drops_a_call && !self.interface
    }
}

/// Something calls the new function. Or it is a method of a new type that old functions use, and so may serve an interface.
fn is_reached(files: &[SourceFile], name: &str, old_functions: &BTreeSet<&str>) -> bool {
    let functions = || versions(files, 1).flat_map(|source| source.all(Capture::Function).map(move |it| (source, it)));
    let is_declared = |side, name: &str| {
        versions(files, side).flat_map(Source::declarations).any(|it| it.is_top_level && it.name == name)
    };
    let is_a_new_type_in_use = |owner: &str| {
        let mut older = functions().filter(|(_, it)| old_functions.contains(it.name.as_str()));
        is_declared(1, owner)
            && !is_declared(0, owner)
            && older.any(|(source, it)| source.code(&it.body).contains(&owner))
    };
    // Its type is written around it, or before its name.
    let serves_a_type = |(source, method): (&Source, &Element)| {
        let around = source.all(Capture::Group).filter(|it| it.body.contains(&method.range.start));
        let before = source.code(&method.range).into_iter().take_while(|token| *token != name);
        around.map(|it| it.name.as_str()).chain(before).any(is_a_new_type_in_use)
    };
    versions(files, 1).flat_map(|it| it.code(&it.whole())).filter(|it| *it == name).count() > 1
        || functions().filter(|(_, it)| it.name == name).all(serves_a_type)
}

/// There is a new function, and the code has no new word but in the headers of such functions.
pub fn only_extracts(files: &[SourceFile]) -> bool {
    let mut known: HashSet<&str> = versions(files, 0).flat_map(|it| it.code(&it.whole())).collect();
    let functions = versions(files, 1).flat_map(|source| source.all(Capture::Function).map(move |it| (source, it)));
    let added: Vec<_> = functions.filter(|(_, it)| !known.contains(it.name.as_str())).collect();
    known.extend(added.iter().flat_map(|(source, it)| source.code(&(it.range.start..it.body.start))));
    !added.is_empty() && gained_tokens(files).iter().all(|it| known.contains(it) || *it == "return")
}

/// Some run of changed lines is as it was, but for a literal or an operator.
pub fn changes_a_value(files: &[SourceFile]) -> bool {
    files.iter().any(|file| {
        let [old, new] = [&file.old, &file.new].map(|it| lines(it));
        let hunks = capture_diff_slices(Algorithm::Patience, &old, &new);
        hunks.iter().filter(|it| it.tag() == DiffTag::Replace).any(|hunk| {
            let (was, now) = (old[hunk.old_range()].concat(), new[hunk.new_range()].concat());
            let differing: Vec<_> = was.iter().zip(&now).filter(|(was, now)| was != now).collect();
            was.len() == now.len()
                && !differing.is_empty()
                && differing.iter().all(|(was, now)| is_a_value(was) && is_a_value(now))
        })
    })
}

/// A string of several words is a message, which is reworded freely.
fn is_a_value(token: &str) -> bool {
    token.contains('"') && !token.contains(' ')
        || token.starts_with(char::is_numeric)
        || OPERATORS.split(' ').any(|it| it == token)
}

/// The tokens of each line, without imports, annotations, and facts about the project such as its version.
fn lines(source: &Source) -> Vec<Vec<&str>> {
    let tokens = source.outside(&[source.imports(), annotations(source)].concat());
    let lines = tokens.chunk_by(|(left, _), (right, _)| !source.slice(&(left.end..right.start)).contains('\n'));
    let is_metadata =
        |name: &str| name.eq_ignore_ascii_case("version") || name.starts_with("__") && name.ends_with("__");
    let lines = lines.filter(|line| !matches!(line, [.., (_, name), (_, "="), _] | [.., (_, name), (_, "="), _, (_, ";")] if is_metadata(name)));
    lines.map(|line| line.iter().map(|(_, token)| *token).collect()).collect()
}

fn annotations(source: &Source) -> Vec<Range<usize>> {
    source.all(Capture::Annotation).map(|it| it.range.clone()).collect()
}

/// The tokens that the source has more of than before.
pub fn gained_tokens(files: &[SourceFile]) -> HashSet<&str> {
    let mut growth = HashMap::<&str, isize>::new();
    for (side, sign) in [(0, -1), (1, 1)] {
        let tokens = versions(files, side).flat_map(lines).flatten();
        tokens.for_each(|token| *growth.entry(token).or_default() += sign);
    }
    growth.into_iter().filter(|(_, growth)| *growth > 0).map(|(token, _)| token).collect()
}

#[derive(Default)]
struct Inventory<'a> {
    decisions: usize,
    errors: usize,
    /// Without 0 and 1, which any loop or index may need.
    numbers: BTreeSet<&'a str>,
    /// By the last name in what is called.
    calls: HashMap<&'a str, usize>,
    /// Without those that only declare a signature.
    functions: BTreeSet<&'a str>,
}

impl<'a> Inventory<'a> {
    fn of(sources: impl Iterator<Item = &'a Source>) -> Self {
        let mut all = Self::default();
        for source in sources {
            let annotations = annotations(source);
            let is_code = |at: usize| !annotations.iter().any(|it| it.contains(&at));
            let functions = source.all(Capture::Function).filter(|it| source.code(&it.body) != ["..."]);
            all.functions.extend(functions.map(|it| it.name.as_str()));
            for construct in source.constructs().into_iter().filter(|it| is_code(it.range.start)) {
                let text = source.slice(&construct.range);
                match construct.kind {
                    Kind::Branch if !construct.key.is_empty() && !is_code(construct.key.start) => {}
                    Kind::Branch | Kind::Case | Kind::Handler => all.decisions += 1,
                    Kind::Raise => all.errors += 1,
                    Kind::Call => {
                        *all.calls
                            .entry(words(source.slice(&construct.key)).last().unwrap_or_default())
                            .or_default() += 1;
                    }
                    Kind::Literal if text.starts_with(char::is_numeric) && text != "0" && text != "1" => {
                        all.numbers.insert(text);
                    }
                    _ => {}
                }
            }
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TAX: &str = "def tax(cents):\n    if cents < 0:\n        return floor(cents, 'up')\n    return cents * 19\n";

    fn gains_none(files: &[SourceFile]) -> bool {
        Gains::of(files).unwrap().are_none()
    }

    #[test]
    fn a_value_counts_where_nothing_else_changed_around_it() {
        for (from, to, expected) in [
            ("<", "<=", true),
            ("'up'", "'down'", true),
            ("19", "0", true),
            ("'up'", "\"up\"", false),
            ("'up'", "'round up'", false),
            ("floor", "round_down", false),
            ("cents, 'up'", "cents,\n            'up'", false),
            ("< 0:\n        return floor(cents, 'up')", ">= 0:\n        return cents * 19", false),
        ] {
            assert_eq!(changes_a_value(&[SourceFile::of("tax.py", TAX, &TAX.replace(from, to))]), expected, "{to}");
        }
    }

    #[test]
    fn an_extracted_function_has_only_old_code() {
        for (body, expected) in [("amount * 19", true), ("round(amount * 19)", false)] {
            let new = TAX.replace("cents * 19", "gross(cents)") + &format!("def gross(amount):\n    return {body}\n");
            assert_eq!(only_extracts(&[SourceFile::of("tax.py", TAX, &new)]), expected, "{body}");
        }
    }

    #[test]
    fn facts_about_the_project_are_no_values() {
        for (name, expected) in [("__license__", false), ("VERSION", false), ("MODE", true)] {
            let [old, new] = ["a", "b"].map(|value| format!("{name} = '{value}'\n"));
            assert_eq!(changes_a_value(&[SourceFile::of("a.py", &old, &new)]), expected, "{name}");
        }
        assert!(gains_none(&[SourceFile::of("shop/py.typed", "", "partial")]));
    }

    #[test]
    fn what_only_a_type_checker_reads_is_no_behaviour() {
        for (added, expected) in [
            ("if t.TYPE_CHECKING:\n    T = Money\nelse:\n    T = int\n", true),
            ("if DEBUG:\n    T = Money\nelse:\n    T = int\n", false),
            ("class Rated(Protocol):\n    def rate(self): ...\n", true),
            ("class Rated:\n    def rate(self): return 1\n", false),
        ] {
            assert_eq!(gains_none(&[SourceFile::of("tax.py", TAX, &format!("{added}{TAX}"))]), expected, "{added}");
        }
    }

    #[test]
    fn a_method_is_reached_through_a_new_type_that_old_code_uses() {
        let old = "package a\nfunc Open() error {\n\treturn ErrClosed\n}\n";
        let method = "type closed struct{}\nfunc (c closed) Error() string {\n\treturn \"closed\"\n}\n";
        for (result, expected) in [("closed{}", true), ("ErrClosed", false)] {
            let new = old.replace("ErrClosed", result) + method;
            assert_eq!(gains_none(&[SourceFile::of("a.go", old, &new)]), expected, "{result}");
        }
    }
}
