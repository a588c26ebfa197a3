//! Whether a sentence may demand something: a check, a limit or a wait.
//!
//! This sets nothing and only picks lines for a note, so it goes by grammar and errs towards yes.

use std::sync::LazyLock;

use regex::Regex;

use super::bounds::KEEP_OFF;
use super::commands::says_run;
use super::shell;
use super::wording::{SpecText, Wording, is_in};

const NEGATIONS: &str = "no|not|never|nothing|none|neither|nor|without|avoid|zero";
/// A clause that opens with one of these restricts something, whatever follows.
const RESTRICTING: &str = "no|never|nothing|neither|do not|avoid|only|keep|leave|preserve|retain|maintain|stop|skip|\
    exclude|ignore|limit|restrict|stay|stick|ask";
const FORBIDDING: &str = "do not|must not|shall not|should not|may not|can not|will not|never|must only|shall only|\
    should only|may only|no new|no other|unchanged|untouched|unmodified|intact|as is|as it is|alone|frozen|read only|\
    off limits|out of bounds|out of scope|non goal|non goals|forbidden|prohibited|disallowed|banned|not allowed|\
    limited to|confined to|restricted to|scoped to";
const CHANGING: &str =
    "chang|modif|edit|touch|alter|add|introduc|remov|delet|renam|mov|rewrit|refactor|break|depend|diff|commit|push";
const ENDINGS: &str = "|e|s|es|ed|ing|y|ies|ied|ication|ications|ency|encies";
const TOOLS: &str = "lint|lints|linter|linters|linting|typecheck|typechecks|type check|type checks|type checking|coverage|\
    formatter|compiles";
const OUTCOMES: &str = "passes|passing|succeeds|green|must pass|should pass|still pass|all pass|tests pass|checks pass|\
    no errors|no warnings|zero errors|zero warnings|without errors|exit 0|exits 0";
/// All that the project's own tests answer for.
const ALL_TESTS: &str = "run|verify|ensure|confirm|make sure|check|that|to|and|the|all|full|whole|entire|existing|new|unit|test|\
    tests|suite|must|should|still|continue|pass|passes|passing|are|is|stay|remain|green|expected|step|it|they|them";
const WAITING: &str = "depends on|depend on|dependent on|dependencies|blocked by|blocks|prerequisite|prerequisites";
const ORDERING: &str = "after|before|until|once|requires|needs|follows|builds on|parallel";

/// How plainly a sentence restricts the work. Lower is plainer.
pub fn limit(text: &SpecText, names_a_path: bool) -> Option<usize> {
    static BOUND: LazyLock<Regex> = LazyLock::new(|| {
        let bound = r"[<≤≥]=?|>=|\s>|\b(at (most|least)|under|below|within|than|exceeds?|up to|max(imum)?|min(imum)?|limit|cap|budget)\b";
        Regex::new(&format!(r"(?i)({bound})\D{{0,14}}\d|\d[\w ]{{0,12}} (max|or (fewer|less))\b"))
            .expect("a valid pattern")
    });
    let (wording, is_bounded) = (text.wording(), BOUND.is_match(text.mask()));
    let is_a_change =
        |word: &str| CHANGING.split('|').any(|it| word.strip_prefix(it).is_some_and(|rest| is_in(rest, ENDINGS)));
    let is_about_change = names_a_path || wording.words().any(is_a_change);
    let opens = clauses(text).any(|clause| clause.starts(RESTRICTING));
    let is_a_ban =
        wording.starts("no|do not|never|avoid|only|leave") || wording.has("do not|must not|shall not|no new");
    let ranks = [
        is_bounded && wording.has("line|lines|loc|files") || wording.has(KEEP_OFF) || opens && is_a_ban && names_a_path,
        is_a_ban && is_about_change,
        is_a_ban || wording.has(FORBIDDING) && is_about_change,
        wording.starts(RESTRICTING) || wording.has(FORBIDDING),
        opens || is_bounded || is_about_change && (wording.has(NEGATIONS) || wording.has("only|except|beyond|outside")),
    ];
    ranks.into_iter().position(|applies| applies)
}

/// Whether a title says that what it covers restricts the work.
pub fn titles_limits(title: &Wording) -> bool {
    title.starts("no|not|never|avoid|only|keep|preserve")
        || title.has(FORBIDDING)
        || title
            .has("constraint|constraints|restrictions|guardrails|limits|invariants|anti patterns|avoid|out|excluded")
}

/// Whether a title says that the files under it are to change.
pub fn titles_files(title: &Wording) -> bool {
    title.has("affected|impact|impacted|involved|touched|files|file structure|file map|file layout")
        && !title.has("read|reference|related|relevant")
}

/// Whether it asks for a check in words, and for more than that the tests pass.
pub fn check(text: &SpecText) -> bool {
    let wording = text.wording();
    let words: Vec<_> =
        text.mask().split_whitespace().map(|it| it.trim_matches(|it| "(),.:;'\"".contains(it))).collect();
    let is_command = |pair: &[&str]| {
        (pair[1].starts_with('-') || is_in(pair[1], "run|install") || is_in(pair[1], shell::TASKS))
            && shell::is_bare_command(&pair.join(" "))
    };
    let is_asked = says_run(&wording) && wording.has("run|rerun|execute")
        || clauses(text).any(|it| it.starts("run|rerun|re run") || it.ends("pass|clean|cleanly|builds|successfully"))
        || wording.has(TOOLS)
        || wording.has(OUTCOMES)
        || wording.has("must|shall") && wording.has("test|tests")
        || words.windows(2).any(is_command);
    is_asked && !asks_only_for_tests(&wording)
}

/// Whether a sentence asks for more than the commands in it, as "Run `make test` and the linter" does.
pub fn more_checks(text: &SpecText, has_other_code: bool) -> bool {
    let parts = text.mask().split(',').flat_map(|it| it.split(" and ")).flat_map(|it| it.split(" with "));
    let mut in_words = parts.filter(|it| !it.contains('`')).map(Wording::of);
    let adds_a_word = text.mask().split(" + ").skip(1).any(|it| !it.starts_with('`'));
    (has_other_code || adds_a_word) && check(text)
        || in_words.any(|it| it.has(TOOLS) || it.has("build|builds") && check(text))
}

pub fn asks_only_for_tests(wording: &Wording) -> bool {
    wording.unknown_words(&[ALL_TESTS]) == 0
}

/// Whether it speaks of order, and names a task, an issue or another spec.
pub fn wait(text: &SpecText) -> bool {
    static OTHER_WORK: LazyLock<Regex> = LazyLock::new(|| {
        let named = r"(?i:tasks?|phases?|story|stories|change|spec|issue|pr|milestone|wave|chunk)[ -]#?\d";
        Regex::new(&format!(r"\b({named}|(T|US|[A-Z]{{2,}}-)-?\d)|#\d")).expect("a valid pattern")
    });
    let wording = text.wording();
    // The first word may be its own id.
    let rest = text.plain().split_once(' ').map_or("", |(_, rest)| rest);
    let is_labelled =
        |(label, rest): (&str, &str)| titles_waits(&Wording::of(label)) && !Wording::of(rest).says_nothing();
    (wording.has(WAITING) || wording.has(ORDERING)) && OTHER_WORK.is_match(rest)
        || wording.has("gated on|gated by")
        || wording.has("depends on|blocked by") && rest.contains(char::is_numeric)
        || text.plain().split([',', '(', '|']).filter_map(|it| it.split_once(':')).any(is_labelled)
}

pub fn titles_waits(title: &Wording) -> bool {
    title.starts(WAITING)
        || title.is("requires|must run after|gating")
        || title.has("task dependencies|dependency graph|execution order|implementation order")
}

/// Whether most of its words may be in another script than that of English.
pub fn is_in_another_script(text: &SpecText) -> bool {
    let letters = || text.mask().chars().filter(|it| it.is_alphabetic());
    // A formula has a few Greek letters.
    letters().filter(|it| !it.is_ascii() && !('Α'..='ω').contains(it)).count() * 4 > letters().count()
}

/// English of any length has its articles and prepositions.
pub fn is_english(sentences: &[Wording]) -> bool {
    let words = || sentences.iter().flat_map(Wording::words).filter(|it| it.starts_with(char::is_alphabetic));
    words().nth(100).is_none()
        || words().filter(|it| is_in(it, "the|and|to|of|with|for|is")).count() * 40 > words().count()
}

/// The negations of some other languages, whose sentences are worth quoting.
pub fn is_negated_in_another_language(text: &SpecText) -> bool {
    text.mask().contains(['不', '禁', '勿', '않'])
        || text.mask().contains("ない")
        || text.wording().has("no|não|nicht|pas|non|не")
}

fn clauses(text: &SpecText) -> impl Iterator<Item = Wording> {
    let clauses = text.mask().split([':', ',', '(', ']', '—', '–', '→']).flat_map(|it| it.split(" - "));
    let clauses = clauses.flat_map(|it| it.split(" and ")).flat_map(|it| it.split(" but "));
    // A step's number is no part of its first clause.
    let is_numbered = |(first, _): &(&str, &str)| first.contains(char::is_numeric);
    clauses.map(str::trim).map(move |it| Wording::of(it.split_once(' ').filter(is_numbered).map_or(it, |it| it.1)))
}
