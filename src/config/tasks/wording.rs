//! What the words of a task or a heading say: its subject, its paths, and whether it asks for a change.

use std::sync::LazyLock;

use regex::{Regex, regex};

use crate::config::settings::unique;
use crate::config::spec::{self, SpecText};
use crate::lang;
use crate::lang::test_side::is_test_side;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::text::{clip, one_line, without_closing_punctuation};

const LONGEST_SUBJECT: usize = 72;

const CHANGING: Names = Names(
    "add write create implement update document remove delete rename move refactor replace extend migrate wire bump \
     modify edit generate regenerate",
);
const VERIFYING: Names = Names("verify verification validate confirm ensure sure run check checks");
/// What is left of a title that names no feature.
const OF_THE_WHOLE: Names = Names(
    "final full all the and that of a an everything whole entire complete overall existing still no acceptance criteria \
     test tests testing suite suites pass passes passing green is are build builds lint linter linting typecheck type \
     regression regressions validation end to e2e unit integration automated manual manually smoke quality gate gates together qa make works work as expected clean \
     cleanly succeed succeeds vet one last time again zero failures errors must should after changes",
);

static NUMBERING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?i)^(?:(?:phase|task|iteration|step|stage|part|milestone|group|section|wave|sprint|user story|story|us)(?: ?[a-z]?[0-9][0-9a-z.]*| (?-i:[A-Z])\b)|[0-9]+(?:\.[0-9]+)+[a-z]?|[0-9]+[a-z]?[.):])\s*(?:[:.)—–-]*(?:\s+|$)|：)",
    )
});
static LABELS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?i)\((?:priority:? *)?P[0-9]\)|\(priority:[^)]*\)|^\[final\]|[(\[]US[0-9][US0-9, +]*[)\]]|[🎯⚠✅].*$")
});

pub fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// On one line, and without bold marks. Code keeps its backticks.
pub fn plain(written: &str) -> String {
    let parts = written.split('`').enumerate();
    let parts = parts.map(|(position, part)| match position % 2 == 1 || part.contains("/**") {
        true => part.to_owned(),
        false => part.replace("**", ""),
    });
    one_line(&parts.collect::<Vec<_>>().join("`"))
}

/// The words outside code, in lower case.
fn prose_words(text: &str) -> Vec<String> {
    SpecText::with_spans(text).wording().words().filter(|it| *it != "_").map(String::from).collect()
}

/// Whether the text has one of these phrases, which `|` divides.
pub fn says(text: &str, phrases: &str) -> bool {
    SpecText::with_spans(text).wording().has(phrases)
}

/// Without the emoji or marks that lead it.
pub fn undecorated(title: &str) -> &str {
    let is_a_name = regex!(r"^_+[[:alnum:]_]*\.[[:alpha:]]").is_match(title);
    title.trim_start_matches(|it: char| !is_a_name && !it.is_alphanumeric() && !"`[(\"'./@$-".contains(it))
}

/// Such as "Phase 2: Payments" or "3. Storage".
pub fn is_numbered(heading: &str) -> bool {
    NUMBERING.is_match(undecorated(&plain(heading)))
}

/// Such as "3. Storage" or "Step 3": its boxes are the parts of one change, where a phase's may each be a feature.
pub fn is_a_step(heading: &str) -> bool {
    let title = plain(heading);
    is_numbered(&title) && (undecorated(&title).starts_with(char::is_numeric) || says(&title, "step"))
}

/// A title as the subject of a commit: "Phase 2: User Story 1 - Pay by card (Priority: P1)" is "Pay by card".
pub fn subject(title: &str) -> String {
    let whole = plain(title);
    let mut rest = undecorated(&whole);
    while let Some(number) = NUMBERING.find(rest).filter(|number| number.end() < rest.len()) {
        rest = undecorated(&rest[number.end()..]);
    }
    let subject = one_line(&LABELS.replace_all(without_closing_punctuation(rest), "").replace('`', ""));
    let subject = if subject.is_empty() { &whole } else { &subject };
    without_closing_punctuation(&shortened(subject)).trim_end_matches(['→', ' ']).trim_end_matches(" +").to_owned()
}

/// Ends a long title with a clause, or else with a word.
fn shortened(title: &str) -> String {
    let Some((limit, _)) = title.char_indices().nth(LONGEST_SUBJECT) else { return title.to_owned() };
    let is_in_an_ellipsis = |at: usize| title[..at].ends_with('.') && title[at..].starts_with('.');
    let is_whole = |end: &usize| {
        *end >= 20
            && !is_in_an_ellipsis(*end)
            && title[..*end].matches('(').count() == title[..*end].matches(')').count()
    };
    let ends = |marks: &[&str]| {
        let found = marks.iter().flat_map(|mark| title.match_indices(mark).map(|(at, _)| at));
        found.filter(|at| *at <= limit).filter(is_whole).collect::<Vec<_>>()
    };
    let clause = ends(&[". ", " — ", " – ", " - ", "; ", ": ", " ("]).into_iter().min();
    let phrase =
        || ends(&[", ", " and ", " with ", " in ", " to ", " for ", " that ", " so ", " using "]).into_iter().max();
    match clause.or_else(phrase).or_else(|| ends(&[" "]).into_iter().max()) {
        Some(end) => title[..end].to_owned(),
        None => clip(title, LONGEST_SUBJECT),
    }
}

/// "Tasks: Gift cards" and "Gift cards Implementation Plan" are "Gift cards".
pub fn list_title(heading: &str) -> String {
    let title = plain(heading).replace('`', "");
    let bare = ["Tasks: ", "Implementation Plan: ", "Plan: "].iter().find_map(|label| title.strip_prefix(label));
    let bare = bare.or(title.strip_suffix(" Implementation Plan")).unwrap_or(&title);
    bare.trim_end_matches([' ', '-', '—', ':']).to_owned()
}

/// The files that a text names. A name with no directory counts only in backticks, since "Node.js" is none.
pub fn paths(text: &str) -> Vec<String> {
    let parts = text.lines().flat_map(|line| line.split('`').enumerate());
    let found =
        parts.flat_map(|(position, part)| part.split_whitespace().filter_map(move |it| path(it, position % 2 == 1)));
    unique(found, String::clone)
}

fn path(word: &str, is_code: bool) -> Option<String> {
    let word = word.trim_start_matches(['(', '"', '\'']).trim_end_matches(['.', ',', ';', ':', ')', '"', '\'']);
    // `cart.py:12-30`, `test_cart.py::test_total`
    let name = word.split([':', '#']).next().filter(|_| !word.contains("://"))?.trim_start_matches("./");
    let path = RepoPath::from(name);
    let extension = path.extension();
    let has_extension =
        extension.first().is_some_and(u8::is_ascii_lowercase) && extension.iter().all(u8::is_ascii_alphanumeric);
    let is_known = || lang::is_source(&path) || lang::is_build_file(&path) || extension == b"md";
    let is_spelled = name.chars().all(|it| it.is_alphanumeric() || "/._-@+[]()$".contains(it));
    (is_spelled && has_extension && (name.contains('/') || (is_code && is_known()))).then(|| name.to_owned())
}

/// Whether the title, or one of the steps in `details`, asks for a change.
fn asks_for_a_change(title: &str, details: &str) -> bool {
    let leads = |line: &str| {
        let words = prose_words(line);
        let mut verbs = words.iter().filter(|word| !Names("x step").has(word) && !word.starts_with(char::is_numeric));
        verbs.next().is_some_and(|verb| CHANGING.has(verb))
    };
    prose_words(title).iter().any(|word| CHANGING.has(word)) || details.lines().any(leads)
}

/// Whether a title says to verify, and names nothing but the whole project: not "Verify email addresses".
fn verifies_the_whole(title: &str) -> bool {
    let words = prose_words(title);
    let verifies =
        words.iter().any(|word| VERIFYING.has(word)) || says(title, "final validation|full validation|end validation");
    let is_a_tool = |word: &String| lang::facts().any(|facts| facts.programs.has(word));
    let is_a_check = |code: &str| spec::is_plainly_a_check(code) || code.starts_with("openspec validate");
    let names_code = !title.split('`').skip(1).step_by(2).all(is_a_check);
    verifies
        && !names_code
        && words
            .iter()
            .all(|word| VERIFYING.has(word) || OF_THE_WHOLE.has(word) || is_a_tool(word) || word.parse::<u32>().is_ok())
}

/// Whether its `Files:` are "none" or "No code changes", with no path beside that.
fn lists_no_files(details: &str) -> bool {
    let none =
        regex!(r"(?im)^[-* ]*files[:*]+\s+(?:[-*] +)?(?:none|no (?:\w+ ){0,2}(?:changes|edits))\b(.*(?:\n.*\S.*)*)");
    none.captures(details).is_some_and(|found| !found[1].contains(['`', '/']) && !says(&found[1], "directly|yet|new"))
}

/// Whether a task needs no change. It errs towards no, since such a task is green without any work.
pub fn only_verifies(title: &str, details: &str, phase: &str) -> bool {
    let checkpoint = regex!(r"(?i)^(?:final )?checkpoint(?: [0-9]+| final)?(?:$|:| [—–-] )");
    let (title, phase) = (undecorated(title), subject(phase));
    let starts_with = |verbs| prose_words(title).first().is_some_and(|verb| Names(verbs).has(verb));
    let is_of_verification = (verifies_the_whole(&phase) && starts_with("run verify confirm manually"))
        || (phase.eq_ignore_ascii_case("validation") && starts_with("run"));
    // With no files to change, "Add an item by hand" is a step in the running program.
    let has_no_files = lists_no_files(details);
    let steps = Vec::from_iter(details.lines().filter(|it| !has_no_files || !says(it, "by hand|manually")));
    (checkpoint.is_match(title) || verifies_the_whole(title) || is_of_verification || has_no_files)
        && !asks_for_a_change(title, &steps.join("\n"))
}

/// Whether a task may be only something to look at or try, though it names a feature: "Verify that login works".
pub fn may_only_verify(title: &str) -> bool {
    let wording = SpecText::with_spans(title).wording();
    let only_looks = wording.words().next().is_some_and(|verb| VERIFYING.has(verb))
        || wording.starts("test|review|audit|inspect|try|validation|testing|commit|full regression")
        || wording.has("manual|manually|smoke test|final verification|final validation|full verification")
        || wording.ends("verification|passes|pass|works");
    only_looks && !asks_for_a_change(title, "")
}

pub fn is_about_tests(title: &str) -> bool {
    says(title, "test|tests") && !says(title, "implement|fix|pass|passes")
}

/// Whether a text says that the tests which it asks for fail until later work is done.
pub fn says_tests_fail(text: &str) -> bool {
    says(
        text,
        "failing test|failing tests|tests first|must fail before|must fail on unfixed|ensure they fail|red phase",
    )
}

/// Whether a title says that its work ends with failing tests: "Write failing tests", "Phase 1: RED".
pub fn is_titled_red(title: &str) -> bool {
    let subject = subject(title);
    let is_red = regex!(r"(?-u)^RED\b|[(\[]RED[)\]]").is_match(&subject) || prose_words(&subject) == ["red"];
    is_red && !says(title, "green|implement") || is_about_tests(title) && says_tests_fail(title)
}

/// Whether a task leaves tests failing. If it also writes code, its last outcome has to say that they fail for now:
/// "Expected: still FAIL until the routes are wired".
pub fn ends_red(title: &str, details: &str) -> bool {
    let outcomes = details.lines().map(|it| SpecText::with_spans(it).wording());
    let mut outcomes = outcomes.filter(|it| it.starts("expected") || it.has("run") && it.has("verify|confirm"));
    let failure = outcomes.next_back().filter(|it| {
        it.starts("expected fail|expected fails|expected still fail")
            || !it.starts("expected")
                && it.has("fail|fails")
                && it.has("test|tests|assertions|suite")
                && !it.has("pass|passes|no|not|none")
    });
    let names_only_tests = || {
        let files = paths(details);
        !files.is_empty() && files.iter().all(|it| is_test_side(&it[..].into()))
    };
    is_titled_red(title)
        || failure.is_some_and(|it| is_about_tests(title) || names_only_tests() || it.has("still") && it.has("until"))
}

/// Whether a line says that the build or the tests may be broken between tasks.
pub fn allows_a_broken_state(line: &str) -> bool {
    const OF_THE_PROJECT: &str = "task|tasks|step|steps|test|tests|suite|build|project|tree|repo|code|state";
    let leaves_broken =
        says(line, "may leave|will leave|can leave") && says(line, "broken|failing|red") && says(line, OF_THE_PROJECT);
    let may_fail = says(line, "tests") && says(line, "may fail|may still fail|may still have failures");
    leaves_broken
        || may_fail
        || says(line, "will break|will fail|will be broken")
            && says(line, "fixed in|until task|until phase|this is expected")
        || regex!(r"(?i-u)\bexpected[:* ]+(type|compile|compilation|build) errors\b").is_match(line)
        || says(line, "not expected to pass|not expected to compile|will not compile until|will not build until")
}

/// The reasons why work is not for now, each with the phrases that give it.
const PUT_OFF: [(&str, &str); 4] = [
    ("optional", "optional|nice to have|nice to haves|stretch|stretch goals"),
    ("deferred", "future|deferred|later|someday|post mvp|icebox|out of scope"),
    ("cancelled", "cancelled|canceled|will not do|wontfix|dropped"),
    ("blocked", "blocked|on hold"),
];

/// Whether it has such a phrase, though perhaps among other words.
pub fn may_be_put_off(text: &str) -> bool {
    let wording = SpecText::with_spans(text).wording();
    PUT_OFF.iter().any(|(_, phrases)| wording.has(phrases))
}

/// Why the tasks under a heading are not for now.
pub fn put_off(heading: &str) -> Option<&'static str> {
    const FILLER: Names = Names(
        "tasks task items work enhancements improvements features ideas priority and or for now v2 phase cleanup polish",
    );
    let title = subject(heading);
    let is_only = |text: &str, phrases: &str| {
        let rest: Vec<_> = prose_words(text).into_iter().filter(|word| !FILLER.has(word)).collect();
        phrases.split('|').any(|phrase| phrase == rest.join(" "))
    };
    // The subject lacks a label such as "(Priority: P4 - optional)".
    let labels = LABELS.find_iter(heading).flat_map(|it| it.as_str().split(" - ").flat_map(|it| it.split([',', ':'])));
    let parts = Vec::from_iter(title.split(['(', ')', '[', ']', '/', '—', ':']).chain(labels));
    let has = |phrases| parts.iter().any(|part| is_only(part, phrases));
    PUT_OFF.into_iter().find(|(_, phrases)| has(phrases)).map(|(reason, _)| reason)
}

/// Why no run takes a task with this title.
pub fn left_out(title: &str) -> Option<&'static str> {
    only_moves_the_list(title).then_some("the list has to stay where it is").or_else(|| marked_as_put_off(title))
}

/// Why a task is not for now, by a tag at either end of its title: "(optional)", "Blocked:" or "— deferred: why".
fn marked_as_put_off(title: &str) -> Option<&'static str> {
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        let with_reason = r"(?:[(\[—–] ?|\s- )(?i:(deferred|cancell?ed|blocked)(?::|\.?$| to | until | [—–-] ))";
        pattern(&format!(r"^[(\[]([\w -]+)[)\]]|^(\w+):|[(\[]([\w -]+)[)\]]\.?$|{with_reason}"))
    });
    let title = plain(title);
    let tags: Vec<_> =
        TAG.captures_iter(undecorated(&title)).filter_map(|found| found.iter().skip(1).flatten().next()).collect();
    tags.iter().find_map(|tag| put_off(tag.as_str()))
}

/// The list's own file is out of bounds, and landing has to find it.
fn only_moves_the_list(title: &str) -> bool {
    let words = prose_words(title);
    let is_known =
        |word: &String| Names("final move archive this the plan file to completed folder directory").has(word);
    says(title, "move|archive") && says(title, "plan") && words.iter().all(is_known)
        || title.contains("openspec archive") && !words.first().is_some_and(|verb| CHANGING.has(verb))
        || words.first().is_some_and(|it| it == "move") && title.contains("changes/archive/")
}

/// Such as "Completed" or "Recently done".
pub fn is_for_finished_tasks(heading: &str) -> bool {
    let words = prose_words(heading.split('(').next().unwrap_or(heading));
    let is_known = |word: &String| {
        Names("completed done finished recently already tasks items work this session sprint week today so far")
            .has(word)
    };
    says(heading, "completed|done|finished") && words.iter().all(is_known)
}

/// Whether a heading gives the commands that every task must pass. After the tasks, a bare "Verification" is about the
/// finished work, and may fail until then.
pub fn gives_commands(heading: &str, is_before_the_tasks: bool) -> bool {
    let words = prose_words(&subject(heading));
    let is_known = |word: &String| {
        Names("validation verification verify test tests check checks quality gate gates command commands required and build lint").has(word)
    };
    let is_bare = is_before_the_tasks && says(heading, "validation|verification|verify|checks|gates");
    words.iter().all(is_known) && (is_bare || (words.len() > 1 && says(heading, "command|commands")))
}
