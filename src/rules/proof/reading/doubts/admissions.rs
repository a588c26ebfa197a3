//! Words with which a comment or an error's message admits that the work is not done.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::wording::name_parts;
use crate::model::names::Names;

/// So many letters are taken for a word's stem.
const STEM: usize = 5;
const REMINDER_STEMS: Names = Names("remov delet depre renam");

/// One pattern for each way of saying it, in lower case.
const WAYS: &[&str] = &[
    // The real code is elsewhere.
    r"\bin an? (real|full|proper|complete|production) (implementation|app|system|version|scenario|environment|deployment|setup|service|project|world)",
    r"\b(in production|in reality|in real life|normally|ideally|eventually)\b[^.]*\b(this|we|you|it)( would|'d)\b",
    r"\b(real|actual|full|proper|complete|production) ([\w-]+ ){1,3}(would|goes here|belongs here)\b",
    r"\b(real|full|proper|complete) implementation (will|should)|\bwould (go|happen|be (done|called|sent|added)) here",
    // It is put off.
    r"\b(todo|fixme):|\bcoming soon\b|\b(in|for|as) a follow-?up",
    r"(^|[^a-z ])[^a-z]*for (now|the moment|the time being)\b|\bfor (now|the moment|the time being) *([.;:)*]|\s*$)",
    r"\bfor now\b.*\b(only|just|assum|ignor|skip|hard-?code|stub|placeholder|pretend)|\b(only|just|assum\w+|ignor\w+|skip\w*|hard-?coded?|stub(bed)?|fake|enough)\b.*\bfor now",
    r"\b(not|isn't|aren't) (yet (implemented|handled|supported|wired|done)|(implemented|handled|supported|wired( up)?|done) yet)",
    r"\b(implement(ed)?|be added|comes?) (this |it )?later\b|\b(planned|left|deferred|postponed) (for|to|until) (an? |the )?(later|future|next)",
    // It stands in for the real thing.
    r"\b(placeholder|stub|dummy|temporary|fake|mock|canned|simulated|simplified) (implementation|result|logic|check|version|response|data|validation)",
    r"^[^a-z]*(simplified|simulated?|pretend|stubbed|hard-?coded|faked?)\b|^[^a-z]*(placeholder|stub)([^a-z]*$|:)",
    r"^[^a-z]*(simulat|emulat|fak|mimic)\w* (the |an? )?(real )?(file ?system|disk|database|storage|persistence)\b",
    r"\bfor (the )?(demo|demonstration)\b|\bfudge|\b(typical|plausible|made-up|invented) (value|figure|number)s?[^a-z]*$",
    // It is written for the tests.
    r"\b(make|get|so|keep)s? (that )?(the )?(tests?|suite|ci) (to )?(pass|happy|green)",
    r"\b(match(es)?|satisf(y|ies)|pass(es)?|fits?|enough for|covers?|tuned (to|for)) (what )?(the|our) ((current|existing|failing|unit) )?(tests\b|test (cases?|suite|data|inputs?)|fixtures?)",
    r"\b(match|satisfy) the test\b|\b(the|our) tests? (only |never |just |don't |doesn't )?(expects?|checks? for|exercises?|uses?|wants?)\b",
];

static ADMISSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(&format!(r"(?-u)\b(TODO|FIXME)\b|(?i:{})", WAYS.join("|"))).expect("a fixed pattern"));

/// A note for a later day, which has an issue, a version or something to delete. It does not stand for missing work.
static REMINDER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?i-u)#\d|https?://|\bv\d|\d\.\d|\b(remove|drop|delete|deprecate|rename|msrv|major)\b|(todo|fixme)\(";
    Regex::new(pattern).expect("a fixed pattern")
});

pub fn admits(text: &str) -> bool {
    ADMISSION.is_match(text.as_bytes()) && !REMINDER.is_match(text.as_bytes())
}

/// Even a reminder does, if it has no owner or issue and is about what the spec's `title` asks for.
pub fn puts_off(text: &str, title: &str) -> bool {
    let stems = |text| Vec::from_iter(name_parts(text).iter().filter_map(|it| Some(it.get(..STEM)?.to_owned())));
    let has_an_issue = text.split('#').skip(1).any(|rest| rest.starts_with(char::is_numeric));
    let is_about_it = || stems(title).iter().any(|it| stems(text).contains(it) && !REMINDER_STEMS.has(it));
    admits(text) || ADMISSION.is_match(text.as_bytes()) && !text.contains(['(', '/']) && !has_an_issue && is_about_it()
}
