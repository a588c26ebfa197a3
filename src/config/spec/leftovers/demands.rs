//! Whether a sentence may demand something: a check, a limit or a wait.
//!
//! This sets nothing and only picks lines for a note, so it goes by grammar and errs towards yes.

use regex::regex;

use crate::config::spec::path_list::KEEP_OFF;
use crate::config::spec::wording::{SpecText, Wording, is_in};

/// A clause that opens with one of these restricts something, whatever follows.
const RESTRICTING: &str = "no|never|nothing|neither|do not|avoid|only|keep|leave|preserve|retain|maintain|stop|skip|\
    exclude|ignore|limit|restrict|stay|stick|ask|wait|use only";
const FORBIDDING: &str = "do not|must not|shall not|should not|may not|can not|will not|never|must only|shall only|\
    should only|may only|no new|no other|unchanged|untouched|unmodified|intact|as is|as it is|alone|frozen|read only|\
    off limits|out of bounds|out of scope|non goal|non goals|forbidden|prohibited|disallowed|banned|not allowed|\
    limited to|confined to|restricted to|scoped to|stay out|must stop|confirm with|check with|ask the user|user approval|\
    sign off|one task|one at a time";
const TOOLS: &str = "lint|lints|linter|linters|linting|typecheck|typechecks|type check|type checks|type checking|coverage|\
    formatter|compiles|types compile";
const OUTCOMES: &str = "passes|passing|succeeds|green|must pass|should pass|still pass|all pass|tests pass|checks pass|\
    no errors|no warnings|zero errors|zero warnings|without errors|exit 0|exits 0";
/// All that the project's own tests answer for.
const ALL_TESTS: &str = "run|verify|ensure|confirm|make sure|check|that|to|and|then|the|all|full|whole|entire|\
    existing|new|unit|test|tests|suite|must|should|still|continue|pass|passes|passing|are|is|stay|remain|green|expected|\
    step|it|they|them|clean|succeeds";
const WAITING: &str =
    "depends on|depend on|dependent on|dependencies|blocked by|blocked on|blocks|prerequisite|prerequisites";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Demand {
    Limit,
    Path,
    Check,
    Wait,
    /// Words in another language, which may be any of those.
    Foreign,
}

/// That a text is a demand. The surest sorts first, and is quoted first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Likelihood {
    Certain,
    High,
    Fair,
    Low,
    Slight,
    /// Only the title above it says so.
    ByTitle,
}

/// Whether a sentence restricts the work.
pub fn limit(text: &SpecText, names_a_path: bool) -> Option<Likelihood> {
    let bound = regex!(
        r"(?x) ( [<≤≥]=? | >= | \ > | (?i-u:\b(at\ (most|least)|under|below|within|than|exceeds?|up\ to|limit|cap|budget)\b)
            | (?i-u:\b(max|min)(imum)?\b) ) [^0-9]{0,14}[0-9] | (?-u:\d[\w\ ]{0,12}\ (max|or\ fewer|or\ less)\b)"
    );
    let change = regex!(
        r"(?ix-u) \b(chang|modif|edit|touch|alter|add|introduc|remov|delet|renam|mov|rewrit|refactor|break|depend|diff
            |commit|push|creat|install) (e?s?|ed|ing|y|ie[sd]|ications?|ency|encies)\b"
    );
    let (wording, is_bounded) = (text.wording(), bound.is_match(text.mask()));
    let is_about_change = names_a_path || change.is_match(text.mask());
    let opens = clauses(text).any(|clause| clause.starts(RESTRICTING));
    let is_a_ban =
        wording.starts("no|do not|never|avoid|only|leave") || wording.has("do not|must not|shall not|no new");
    let is_narrowed = wording.has("no|not|never|nothing|none|neither|nor|without|avoid|zero|beyond|outside");
    let leaves_out = wording.has("only|except|other than|preserve|preserves|maintain|maintains|excluded")
        || regex!(r"(?-u)\b(NOT|NO|MANDATORY)\b").is_match(text.mask());
    // "400 lines", "95%+", "shall have 0 warnings"
    let has_a_figure =
        regex!(r"(?i-u)\d([ +-]*(lines|loc)\b|%\+)|\b(must|shall) [a-z ]*\d|\bexactly ").is_match(text.mask());
    let caps_the_change = is_bounded && wording.has("line|lines|loc|files");
    // The plan takes each path from this repository.
    let moves_the_paths = wording.has("path|paths") && wording.has("relative to")
        || regex!(r"(?i-u)\b(another|other|separate|sibling|different|target) repo(sitory)?\b").is_match(text.mask());
    let grounds = [
        (
            Likelihood::Certain,
            moves_the_paths || caps_the_change || wording.has(KEEP_OFF) || opens && is_a_ban && names_a_path,
        ),
        (Likelihood::High, is_a_ban && is_about_change),
        (Likelihood::Fair, is_a_ban || wording.has(FORBIDDING) && is_about_change),
        (Likelihood::Low, wording.starts(RESTRICTING) || wording.starts("must") || wording.has(FORBIDDING)),
        (Likelihood::Slight, opens || leaves_out || is_bounded || has_a_figure || is_about_change && is_narrowed),
    ];
    grounds.into_iter().find(|(_, applies)| *applies).map(|(likelihood, _)| likelihood)
}

/// What a short title says of all that it covers.
pub fn of_title(title: &Wording) -> Option<Demand> {
    let limits = "constraint|constraints|restrictions|guardrails|limits|invariants|boundaries|anti patterns|avoid|hard failures|hard rules|stop conditions|out|excluded|defer|deferred";
    let files = "affected|impact|impacted|involved|touched|files|file structure|file map|file layout|source code";
    let order = "task dependencies|dependency graph|execution order|implementation order";
    let demands = [
        (
            Demand::Wait,
            title.starts(WAITING) || title.is("requires|must run after|gating|dependency") || title.has(order),
        ),
        (
            Demand::Limit,
            title.starts("no|only|keep|preserve")
                || title.has("not|never")
                || title.has(FORBIDDING)
                || title.has(limits),
        ),
        (Demand::Path, title.has(files) && !title.has("read|reference|related|relevant")),
    ];
    demands.into_iter().find(|(_, applies)| *applies && title.is_within(8)).map(|(demand, _)| demand)
}

/// Whether it asks for a check in words.
pub fn check(text: &SpecText) -> bool {
    let wording = text.wording();
    clauses(text).any(|it| {
        it.starts("run|rerun|re run|execute|verify|confirm") || it.ends("pass|clean|cleanly|builds|successfully")
    }) || wording.has(TOOLS)
        || wording.has("visually|by eye|screenshot|and verify")
        || wording.has(OUTCOMES)
        || wording.has("must|shall") && wording.has("test|tests")
        || wording.has("pass") && wording.has("commands|checks|gates|suites|ci")
}

/// Whether a sentence asks for more than the commands in it, as "Run `make test` and the linter" does.
pub fn more_checks(text: &SpecText) -> bool {
    let parts = regex!(r",| and | with ").split(text.mask()).filter(|it| !it.contains('`'));
    parts.map(Wording::of).any(|it| it.has(TOOLS) || it.has("build|builds"))
        || regex!(r"` \+ [^`]").is_match(text.mask())
}

pub fn asks_only_for_tests(wording: &Wording) -> bool {
    wording.unknown_words(&[ALL_TESTS]) == 0
}

/// Whether it speaks of order, and names a task, an issue or another spec.
pub fn wait(text: &SpecText) -> bool {
    let other_work = regex!(
        r" .*(?-u:\b(?i:tasks?|phases?|story|change|spec|issue|pr|milestone|wave|chunk)[ -]#?|\b(T|US|[A-Z]{2,}-)-?|#)[0-9]"
    );
    let is_labelled =
        |(label, rest)| of_title(&Wording::of(label)) == Some(Demand::Wait) && !Wording::of(rest).says_nothing();
    let wording = text.wording();
    let orders = wording.has(WAITING)
        || wording.has("after|before|until|once|requires|needs|follows|builds on|parallel|first|order");
    orders && other_work.is_match(text.plain())
        || wording.has("gated on|gated by")
        // Bare ids, as under a title in another language.
        || regex!(r"^(T(ASK)?-?[0-9]+[, ]*)+$").is_match(text.plain())
        || regex!(r"(?i-u:depends on|blocked by).*[0-9]").is_match(text.plain())
        || text.plain().split([',', '(', '|']).filter_map(|it| it.split_once(':')).any(is_labelled)
}

/// In an English text, several of its letters have to be of another script. A formula has a few Greek ones.
pub fn is_foreign(text: &SpecText, is_in_english: bool) -> bool {
    let letters = || text.mask().chars().filter(|it| it.is_alphabetic());
    let others = letters().filter(|it| !it.is_ascii() && !('Α'..='ω').contains(it)).count();
    // In Chinese and Japanese, two letters are a word.
    let has_words = regex!(r"[\u3040-\u9fff\uac00-\ud7af]{2}").is_match(text.mask());
    others * 4 > letters().count()
        || has_words
        || others >= 8
        || !is_in_english && text.wording().words().filter(|it| it.chars().all(char::is_alphabetic)).count() > 1
}

/// English of any length has its articles and prepositions, and hardly an accent.
pub fn is_english<'a>(sentences: impl Iterator<Item = &'a SpecText>) -> bool {
    let sentences = Vec::from_iter(sentences.map(SpecText::wording));
    let words = || sentences.iter().flat_map(Wording::words).filter(|it| it.starts_with(char::is_alphabetic));
    let common = words().filter(|it| is_in(it, "the|and|to|of|with|for|is|are|must|not|from|only|if|or|be|when"));
    let accented = words().filter(|it| it.contains(|letter| ('ß'..='ž').contains(&letter)));
    words().nth(100).is_none() || common.count() * 40 > words().count() && accented.count() * 30 < words().count()
}

/// A step's number is no part of its first clause.
fn clauses(text: &SpecText) -> impl Iterator<Item = Wording> {
    regex!(r"^[^ ]*[0-9][^ ]* |[:,(\]—–→]| (-|and|but) ").split(text.mask()).map(Wording::of)
}
