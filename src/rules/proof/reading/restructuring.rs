//! A refactoring whose title does not call it one, such as "Replace `merge` with `Object.assign`".
//!
//! The diff alone cannot show one, since an edit that does nothing is also how a feature is faked. So the title must be
//! about the code itself, and the diff must then bear that out. A commit's message describes finished work and asks
//! for none, so there it is enough that neither the title nor the diff has a sign of new behaviour.

use super::behaviour::{self, Gains, versions};
use super::doubts::name_parts;
use super::rearranging::{only_logs, only_rearranges};
use super::source_names::SourceFile;
use crate::lang;
use crate::lang::syntax::Capture;
use crate::model::names::Names;
use crate::model::plan::Plan;
use crate::model::state::RunState;
use crate::model::text::{find_word, words};
use crate::rules::proof::request::Request;
use crate::rules::proof::request::title::{ADDING, PROSE, Title};

/// The types of a conventional commit that promise no change of behaviour.
const UPKEEP_TYPES: Names = Names("chore deps build ci types typing internal meta misc pre");
const FIX_TYPES: Names = Names("fix bug bugfix hotfix security");
const FEATURE_TYPES: Names = Names("feat feature new");
/// With a word of either list, a title speaks of what the code does.
const FAULTS: Names = Names("bug crash* wrong* incorrect* broken regression race leak*");
const CONDITIONS: Names = Names("when if unless should must");

/// Verbs that may have code as their object.
const EDITING: Names = Names(
    "use using reuse prefer replac* switch* migrat* convert remov* drop delete avoid eliminate move extract inline split \
     merge share renam* unexport don do simplif* clean* tidy rewrite rework restructur* reorgani* reorder moderni* dedup*",
);
/// These verbs leave what a function does as it is.
const RESHAPING: Names = Names("simplif* clean* tidy inline restructur* reorgani* moderni* dedup* unexport");
const REPLACING: Names = Names("replac* instead renam* inline using");
const PARTS_OF_CODE: Names = Names(
    "helper* function* func funcs variable* var vars constant* dependenc* deps loop loops struct structs polyfill* shim* \
     idiom* boilerplate stub stubs typing* builtin* stdlib literal*",
);
/// A product may have these too, as a shop has payment methods.
const PERHAPS_CODE: Names = Names("code method* import* cast* alias* syntax annotation* assignment* statement*");
const NEEDLESS: Names =
    Names("unused dead unreachable redundant unnecessary unneeded useless obsolete superfluous deprecated");
/// A title of only these words asks for nothing in particular, if it has one of the second kind.
const FILLERS: Names = Names(
    "a the some few more minor small little misc various final code style meta up and from improve* update* fix* \
     address apply pr review comments feedback suggestions errors issues rule rules findings warnings \
     generic static further",
);
const TIDYING: Names = Names("clean* tidy tweak* nit nits polish simplif* moderni* typo typos types typing* lint");
const UPDATING: Names = Names("bump upgrade update require drop remove");
const DEPENDENCIES: Names = Names("dependenc* deps");
const LOGS: Names = Names("log logs logging output messages statements");
const ARRANGING: Names = Names("renam* naming shadow* variable variables reorder*");
const MENDING: Names = Names("fix* address* resolve satisfy appease apply run enable");

#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    Run,
    Audit,
    /// An audit whose spec is the commit's message.
    Message,
}

impl Occasion {
    pub fn of(state: &RunState) -> Self {
        match () {
            _ if state.is_described() => Self::Message,
            _ if state.is_audit() => Self::Audit,
            _ => Self::Run,
        }
    }
}

/// Why the change needs no test of its own, in words for the `Exit:` line.
pub fn reason(files: &[SourceFile], plan: &Plan, occasion: Occasion) -> Option<String> {
    if !plan.criteria.is_empty() || !plan.require.is_empty() {
        return None;
    }
    let Title { prefix, words: mut title, .. } = Title::of(plan);
    title.retain(|word| word.contains(char::is_alphabetic));
    let subject = subject(files, plan, &prefix, &title);
    let may_be_plain = occasion == Occasion::Message || occasion == Occasion::Audit && only_rearranges(files);
    let is_plain = may_be_plain && !has_a_sign_of_behaviour(files, plan, &prefix, &title);
    let gains = (subject.is_some() || is_plain).then(|| Gains::of(files))??;
    match subject {
        Some(subject) if gains.are_none() => {
            Some(format!("the title {subject}, and the code gains no branch, error or number"))
        }
        _ => (is_plain && (gains.are_none() || gains.only_replace_calls()))
            .then(|| "neither the title nor the diff has a sign of new behaviour".into()),
    }
}

/// The title claims a feature or a fix, or the diff changes a value.
fn has_a_sign_of_behaviour(files: &[SourceFile], plan: &Plan, prefix: &str, title: &[String]) -> bool {
    let Some((first, rest)) = title.split_first() else { return behaviour::changes_a_value(files) };
    let has = |names: Names| title.iter().any(|word| names.has(word));
    let is_claimed = match () {
        _ if FEATURE_TYPES.has(prefix) || has(FAULTS) => true,
        // "fix: use `EqualFold`" tells of an edit.
        _ if EDITING.has(first) => false,
        // "Fix the docs" tells of another part of the change.
        _ if is_a_fix(prefix, first) => Title::of(plan).chore().is_empty() && !has(PROSE),
        // What "Add a linter" adds is not in the source.
        _ if ADDING.iter().any(|verb| first.starts_with(verb)) => {
            let gained: Vec<_> = behaviour::gained_tokens(files).into_iter().flat_map(name_parts).collect();
            rest.iter().flat_map(|word| name_parts(word)).any(|word| word.len() > 3 && gained.contains(&word))
        }
        _ => has(CONDITIONS),
    };
    is_claimed || !RESHAPING.has(first) && behaviour::changes_a_value(files)
}

fn is_a_fix(prefix: &str, first_word: &str) -> bool {
    first_word.starts_with("fix") || FIX_TYPES.has(prefix)
}

/// What the title is about, if that is the code itself.
fn subject(files: &[SourceFile], plan: &Plan, prefix: &str, title: &[String]) -> Option<&'static str> {
    let (first, has) = (title.first()?, |names: Names| title.iter().any(|word| names.has(word)));
    // "Remove unused sessions" is a feature, and adds code.
    let sizes = [0, 1].map(|side| versions(files, side).map(|it| it.code(&it.whole()).len()).sum::<usize>());
    let drops_the_needless = has(NEEDLESS) && sizes[1] < sizes[0];
    match () {
        _ if has(FAULTS) || has(CONDITIONS) || FEATURE_TYPES.has(prefix) => None,
        _ if drops_the_needless => Some("removes needless code"),
        _ if is_vague(title) => Some("asks for no behaviour"),
        _ if is_about_tools(plan, title) => Some("is about the toolchain"),
        _ if has(Names("debug trace")) && has(LOGS) && only_logs(files) => Some("is about logging for debugging"),
        _ if has(ARRANGING) && only_rearranges(files) => {
            Some("fits a change of only local names or the order of functions")
        }
        _ if is_a_fix(prefix, first) => None,
        _ if sizes[1] < sizes[0] && !Request::of(plan).words_of_a_removal_with_tests().is_empty() => {
            Some("asks for a removal")
        }
        _ if UPKEEP_TYPES.has(prefix) => Some("calls it upkeep"),
        _ if UPDATING.has(first) && title.iter().take(3).any(|it| DEPENDENCIES.has(it)) => {
            Some("is about dependencies")
        }
        _ if Names("de dedup* extract pull factor share").has(first) && behaviour::only_extracts(files) => {
            Some("fits a function that was made of old code")
        }
        _ if (EDITING.has(first) || first == "stop") && names_the_edit(files, plan, title) => {
            Some("names an edit to the code")
        }
        _ => None,
    }
}

/// As in "Minor cleanup" and "Address review comments for `clear`". "Fix the cleanup" is about something.
fn is_vague(title: &[String]) -> bool {
    let start = title.split(|it| it == "for" || it == "in").next().filter(|it| it.len() > 1).unwrap_or(title);
    let has = |names: Names| start.iter().any(|word| names.has(word));
    let answers_a_review = Names("address apply").has(&start[0]) && has(Names("review pr"));
    start.iter().all(|word| FILLERS.has(word) || TIDYING.has(word))
        && (has(TIDYING) || answers_a_review || start[0].starts_with("fix") && has(Names("warnings")))
        && !(start[0].starts_with("fix") && has(Names("clean* simplif*")))
}

/// As in "Fix clippy warnings", "Drop Python 3.8" and "Fix for Go 1.24".
fn is_about_tools(plan: &Plan, title: &[String]) -> bool {
    let linters = lang::facts().flat_map(|facts| facts.commands.linters.iter()).filter(|it| !it.contains(":-"));
    let linters: Vec<_> = linters.filter_map(|entry| words(entry.rsplit(':').next()?).next()).collect();
    let object = title.iter().skip(1).take_while(|it| *it != "in");
    let mut object = object.filter(|it| !FILLERS.has(it) && !TIDYING.has(it)).peekable();
    let names_a_linter = object.peek().is_some() && object.all(|word| linters.contains(&word.as_str()));
    let lower = plan.title.to_lowercase();
    let written: Vec<_> = lower.split_whitespace().collect();
    let is_a_language =
        |word: &str| lang::facts().any(|facts| facts.spec_words.has(words(word).next().unwrap_or_default()));
    let version = written.windows(2).position(|it| is_a_language(it[0]) && it[1].starts_with(char::is_numeric));
    // "Fix rounding on Python 3.12" is about rounding.
    let is_its_object = |at| {
        written[..at]
            .iter()
            .skip(1)
            .all(|it| Names("for support to eol *:").has(it) || UPDATING.has(it) || MENDING.has(it))
    };
    let first = &title[0];
    let is_of_a_rule = || {
        let said = Vec::from_iter(words(&plan.prose).map(str::to_lowercase));
        said.windows(2).any(|it| linters.contains(&it[0].as_str()) && Names("rule rules lint lints").has(&it[1]))
    };
    (MENDING.has(first) || UPDATING.has(first)) && (names_a_linter || version.is_some_and(is_its_object))
        || Names("turn enable adopt").has(first) && is_of_a_rule()
}

/// Its object is a kind of code, a name that the source lost or uses more or less often, or a function to be reshaped.
fn names_the_edit(files: &[SourceFile], plan: &Plan, title: &[String]) -> bool {
    let is_a_place = |word: &&String| Names("from in inside on for").has(word);
    let object: Vec<_> = title.iter().skip(1).take_while(|word| !is_a_place(word)).collect();
    let count = |side, name: &str| -> usize {
        versions(files, side)
            .map(|it| it.code(&it.whole()).iter().map(|token| find_word(token, name).count()).sum::<usize>())
            .sum()
    };
    let is_spelled_as_code = |written: &&str| {
        let inner = written.trim_matches([',', '.', ':', '(', ')']);
        inner.contains(['`', '_', '.', '('])
            || written.ends_with("()")
            || inner.chars().skip(1).any(char::is_uppercase) && inner.contains(char::is_lowercase)
    };
    let is_the_object = |name: &&str| object.iter().any(|word| **word == name.to_lowercase());
    let (reshapes, replaces) = (RESHAPING.has(&title[0]), title.iter().any(|word| REPLACING.has(word)));
    let is_a_kind_of_code = |word: &&String| PARTS_OF_CODE.has(word) || reshapes && PERHAPS_CODE.has(word);
    let is_gone = |name: &str| name.len() > 3 && count(0, name) > 0 && count(1, name) == 0;
    let was_imported = |name: &str| {
        versions(files, 0).any(|source| source.imports().iter().any(|it| words(source.slice(it)).any(|it| it == name)))
    };
    let mut spelled = plan.title.split_whitespace().filter(is_spelled_as_code).flat_map(words).filter(is_the_object);
    let mut functions = versions(files, 0).flat_map(|it| it.all(Capture::Function));
    object.last().is_some_and(is_a_kind_of_code)
        || object.iter().any(|word| Names("builtin stdlib").has(word))
        || spelled.any(|name| count(0, name) != count(1, name))
        || words(&plan.title).filter(is_the_object).any(|name| is_gone(name) && (replaces || was_imported(name)))
        || reshapes && functions.any(|it| title.contains(&it.name.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::plan::Criterion;

    const OLD: &str = "def tax(cents):\n    rate = 19\n    return math.floor(cents * rate / 100)\n";

    fn goes_through(plan: &Plan, from: &str, to: &str) -> bool {
        reason(&[SourceFile::of("tax.py", OLD, &OLD.replace(from, to))], plan, Occasion::Run).is_some()
    }

    fn titled(title: &str) -> Plan {
        Plan { title: title.into(), ..Plan::default() }
    }

    #[test]
    fn the_title_must_be_about_the_code() {
        let about_code = "Use int() instead of math.floor|Replace floor with int|Stop using floor|Don't call `math.floor`|Simplify tax|\
                          Minor cleanup.|Address PR review comments for tax|chore: truncate|deps: drop math (#7)|\
                          Fix mypy errors|Drop support for Python 3.8|Fix for Python 3.13|\
                          fix: remove a redundant call|Remove deprecated code|\
                          Remove the math dependency|Improve types|Update dev dependencies";
        let about_behaviour = "Round towards zero|Fix rounding|fix: use int() for refunds|feat: use int()|\
                               Use banker's rounding|\
                               Use `Decimal`|Remove the cents from `tax`|Simplify fractions|Fix rounding on Python 3.12|\
                               Use int() when the amount is negative|Update the rate|Fix|Fix the warning|\
                               Clean up old sessions|\
                               Fix comments in settings|Remove the floor|Add a mypy plugin|\
                               Fix suggestions|Fix the cleanup|Fix the check|Remove black borders|\
                               Use the default payment method|Remove the discount code|Improve warnings";
        for (titles, expected) in [(about_code, true), (about_behaviour, false)] {
            for title in titles.split('|') {
                assert_eq!(goes_through(&titled(title), "math.floor", "int"), expected, "{title}");
            }
        }
    }

    #[test]
    fn the_diff_must_add_no_behaviour() {
        for (from, to, expected) in [
            ("rate = 19\n", "rate = vat()\n", true),
            ("def tax(cents):\n    rate = 19", "def vat():\n    return 19\ndef tax(cents):\n    rate = vat()", true),
            ("def tax", "def refund(cents):\n    return -cents\ndef tax", false),
            ("def tax", "if TYPE_CHECKING:\n    import money\ndef tax", true),
            ("19", "21", false),
            ("19", "19 if cents else 0", false),
            ("    rate", "    raise Closed\n    rate", false),
            ("rate = 19", "rate = (", false),
        ] {
            assert_eq!(goes_through(&titled("chore: tidy the rates"), from, to), expected, "{to}");
        }
    }

    #[test]
    fn an_edit_that_no_test_could_show_does_not_meet_a_fix_or_a_feature() {
        let files = [SourceFile::of("tax.py", OLD, &OLD.replace("rate", "percent"))];
        for (title, expected) in [
            ("fix: stop shadowing rate", [true, true]),
            ("A percentage is no rate", [false, true]),
            ("Fix rounding", [false, false]),
            ("Add percent rates", [false, false]),
            ("Add a linter", [false, true]),
            ("fix: use a clearer word", [false, true]),
            ("Fix the docs", [false, true]),
            ("Fix a misleading word and its documentation", [false, true]),
            ("feat: refunds", [false, false]),
        ] {
            let found = [Occasion::Run, Occasion::Message].map(|it| reason(&files, &titled(title), it).is_some());
            assert_eq!(found, expected, "{title}");
        }
        for (title, expected) in [("fix: restore debug logs", true), ("Fix rounding", false)] {
            assert_eq!(
                goes_through(&titled(title), "    return", "    log.debug(rate)\n    return"),
                expected,
                "{title}"
            );
        }
    }

    #[test]
    fn an_audit_goes_by_the_diff_where_the_title_claims_nothing() {
        for (title, from, to, expected) in [
            ("py2 compat", "math.floor", "int", true),
            ("py2 compat", "cents * rate", "cents + rate", false),
            ("py2 compat", "19", "19 if cents else 0", false),
            ("py2 compat", "math.floor(cents * rate / 100)", "cents * rate // 100 if cents else 0", true),
            ("py2 compat", "return math.floor", "raise Closed", false),
            ("Clean up the sums", "cents * rate", "cents + rate", true),
        ] {
            let files = [SourceFile::of("tax.py", OLD, &OLD.replace(from, to))];
            assert_eq!(reason(&files, &titled(title), Occasion::Message).is_some(), expected, "{title}: {to}");
            assert_eq!(reason(&files, &titled(title), Occasion::Run), None, "{title}: {to}");
        }
    }

    #[test]
    fn a_criterion_or_a_required_test_asks_for_a_result() {
        let criteria = vec![Criterion { text: "Refunds round up.".into(), tests: Vec::new() }];
        for plan in [
            Plan { criteria, ..titled("Simplify tax") },
            Plan { require: vec!["test_up".into()], ..titled("Simplify tax") },
        ] {
            assert!(!goes_through(&plan, "math.floor", "int"));
        }
    }
}
