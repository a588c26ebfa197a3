//! What a heading, label, column or key is about, from tables of words.

use super::wording::{Wording, is_in, spaced};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Topic {
    Allow,
    Deny,
    /// Holds both kinds of path, under labels of their own.
    Bounds,
    Budget,
    Check,
    /// Tests that the change must bring.
    Tests,
    Criteria,
    /// Material to read, or steps for a person: it sets nothing.
    Background,
    /// What happened in the end. It may repeat the headings above it, and still sets nothing.
    Record,
    #[default]
    Other,
}

/// How plainly a title names a limit. Of the sections on one topic, the plainest are the ones that count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// As often about something else, such as "Scope": it counts only where its content is unmistakable.
    #[default]
    Loose,
    /// A list such as "Files to modify".
    Listed,
    Explicit,
    FrontMatter,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Meaning {
    pub topic: Topic,
    pub rank: Rank,
}

const FILLER: &str = "a|an|the|and|or|of|for|to|in|on|by|be|is|are|that|which|this|these|those|your|you|we|i|it|agent|\
    task|spec|pr|packet|ticket|phase|slice|step|story|work|only|all|any|exact|exactly|explicit|explicitly|strict|strictly|\
    hard|required|mandatory|list|following|repo|repository|project|here|s|following|section|minimum|final|with|can|may|\
    must|should|will|shall|do";
const PLACES: &str = "file|files|path|paths|filepaths|directory|directories|dir|dirs|folder|folders|glob|globs|area|areas|\
    surface|surfaces|locations|modules|zone|zones|fileset";
const CHANGING: &str = "change|changes|changed|changing|edit|edits|edited|editing|modify|modified|modifying|modification|\
    modifications|touch|touched|touches|touching|write|writes|written|create|created|update|updated|add|delete|remove|\
    alter|new";
const PERMITTED: &str = "allow|allowed|allowlist|allowlisted|whitelist|whitelisted|permitted|safe to|ok to|authorized|authorised|\
    editable|writable|writeable|modifiable|mutable|owned|owns|you own|ownership|in bounds|inbounds|within bounds";
const FORBIDDEN: &str = "deny|denied|denylist|blacklist|blocklist|forbid|forbidden|disallowed|disallow|prohibited|\
    protected|blocked|restricted|banned|frozen|locked|immutable|untouchable|off limits|out of bounds|hands off|no touch|\
    no go|readonly|read only";
const LEFT_OUT: &str = "out of scope|outside scope|outside the scope|not in scope|non scope|non goals|non goal|nongoals|\
    excluded|exclude|excludes|exclusions|unchanged|untouched|leave alone";
const NEGATION: &str = "not|never|avoid|no";
const NOT_PLACES: &str = "action|actions|command|commands|tool|tools|operations|dependencies|imports|values|behavior|\
    behaviour|behaviors|methods|hosts|origins|types|data|claims|patterns|shortcuts|by|routes|users|roles";
const BOUNDS: &str = "bounds|boundary|boundaries|scope|guard|guardrails|fence|limits|constraints|allowlist";
const SIZE: &str = "diff|diffs|line|lines|loc|sloc|change|changed|changes|patch|churn|code";
const CAP: &str = "budget|budgets|limit|limits|cap|ceiling|max|maximum";
const VERIFYING: &str = "verification|verifications|verify|validation|validations|validate|check|checks|gate|gates";
const TESTING: &str = "test|tests|testing|qa|lint|typecheck";
const RUNNING: &str = "command|commands|cmd|cmds|run|how|plan|steps|procedure|instructions|script|scripts|automated|local|\
    locally|quality|acceptance|success|done|before|commit|merge|finishing|pass|green|self|ci|suite|full|focused|build";
const WORK: &str = "add|support|handle|make|implement|fix|detect|skip|task|phase|step";
const CRITERIA: &str = "acceptance|criteria|criterion|definition of done|done when|done means|dod|exit conditions";
const READING: &str = "read|reading|reads|inspect|context|reference|references|relevant|related|inputs|background|manual|\
    manually|human|example|examples|rollback|optional|setup|prerequisites|preconditions|troubleshooting|baseline";
const RECORD: &str = "results|result|report|evidence|log|outcome|output|history|changelog|completion note|completion notes|\
    performed|executed|handoff|record";

/// Beside a path in a list of files, these say that the file is not to change.
pub const NO_CHANGE: &str = "read|reference|context|inspect|keep";
/// Under these, a label such as "Budget" is a term of the product.
pub const DEFINING: &str = "glossary|terminology|terms|definitions|entities|key entities";
/// A title with one of these is over files that are not to change.
pub const ONLY_SHOWN: &str = "read only|to read|for context|reference|for reference|unchanged|untouched";

/// The part before a dash or a bracket decides, unless only the rest is plain: "Scope (allowed files)".
pub fn meaning(title: &str) -> Meaning {
    let title = spaced(title).replace(" - ", "—").replace(" -- ", "—");
    let mut meanings = title.split(['—', '–', '(', ':', ';']).take(3).map(|part| of_words(&Wording::of(part)));
    let main = meanings.next().unwrap_or_default();
    let (whole, aside) = (Wording::of(&title), Wording::of(title.split_once('(').unwrap_or_default().1));
    // A title in another language often has the English one in brackets.
    let is_foreign = title.split('(').next().is_some_and(|main| !main.contains(|it: char| it.is_ascii_alphabetic()));
    let refines = |aside: &Meaning| {
        let is_side = aside.rank == Rank::Explicit && aside.topic.is_side();
        match main.topic {
            Topic::Other => is_foreign || aside.topic == Topic::Check || (is_side && !is_step(&title)),
            Topic::Bounds | Topic::Allow => is_side && (main.topic == Topic::Bounds || main.rank < Rank::Explicit),
            _ => main.topic == Topic::Background && is_side && aside.topic == Topic::Deny,
        }
    };
    match meanings.find(refines).unwrap_or(main) {
        Meaning { topic: Topic::Check, .. } if whole.has("manual|manually|optional") && !whole.has("automated") => {
            Meaning { topic: Topic::Background, rank: Rank::Explicit }
        }
        Meaning { topic: Topic::Check, .. } if is_step(&title) || (main.topic == Topic::Other && !is_foreign) => {
            Meaning { topic: Topic::Check, rank: Rank::Loose }
        }
        Meaning { topic: Topic::Allow, rank: Rank::Loose } if aside.starts(ONLY_SHOWN) => {
            Meaning { topic: Topic::Background, rank: Rank::Explicit }
        }
        // "Bounds (pan and zoom)" names a feature.
        Meaning { topic: Topic::Bounds, .. }
            if whole.starts("bounds") && whole.unknown_words(&[FILLER, PLACES, CHANGING, BOUNDS]) > 0 =>
        {
            Meaning { topic: Topic::Bounds, rank: Rank::Loose }
        }
        found => found,
    }
}

/// "Task 3: the flag", "Phase B".
pub fn is_step(title: &str) -> bool {
    let wording = Wording::of(title);
    let is_number = |word: &str| word.len() == 1 || word.starts_with(char::is_numeric);
    wording.starts("task|step|phase|milestone|iteration|stage") && wording.words().nth(1).is_some_and(is_number)
}

impl Topic {
    pub fn is_side(self) -> bool {
        matches!(self, Self::Allow | Self::Deny)
    }

    pub fn sets_limit(self) -> bool {
        matches!(self, Self::Allow | Self::Deny | Self::Bounds | Self::Budget | Self::Check)
    }
}

fn of_words(title: &Wording) -> Meaning {
    // A condition, as in "If a forbidden file must change:", speaks of a limit and sets none.
    if !title.is_within(18) || title.starts("if|a|an|why|unless|whenever") {
        return Meaning::default();
    }
    if title.ends("rationale|justification")
        || title.is("note|notes|why|current state|current implementation|existing code")
        || title.is(DEFINING)
    {
        return Meaning { topic: Topic::Background, rank: Rank::Explicit };
    }
    let found = bounds(title).or_else(|| budget(title)).or_else(|| passive(title)).or_else(|| checks(title));
    found.map(|(topic, rank)| Meaning { topic, rank }).unwrap_or_default()
}

fn bounds(title: &Wording) -> Option<(Topic, Rank)> {
    const ALSO: &str = "expected|likely|affected|affects|target|targets|planned|impacted|include|included|source|test|\
        production|stay|remain|keep|without|asking|out|set|patterns|need|else|other|under|ever|access|permissions|lock|safe|ok";
    let known = [FILLER, PLACES, CHANGING, PERMITTED, FORBIDDEN, LEFT_OUT, NEGATION, BOUNDS, ALSO];
    let (has_place, has_verb, unknown_words) = (title.has(PLACES), title.has(CHANGING), title.unknown_words(&known));
    // "Create these directories if they do not exist" forbids nothing.
    let mut main_clause = title.words().take_while(|it| !is_in(it, "if|unless|when|where|because|so"));
    let is_negated = main_clause.any(|it| is_in(it, NEGATION));
    // "Ask before changing" is a denial, since the `bounds` gate asks.
    if title.is("ask first") || (has_place && title.has("approval|ask first") && !title.has("without|no")) {
        return Some((Topic::Deny, Rank::Listed));
    }
    if title.is("in|inside|out|outside") {
        return Some((if title.starts("in|inside") { Topic::Allow } else { Topic::Deny }, Rank::Loose));
    }
    // "Files you may read" and "Allowed commands" grant something else.
    let grants_other = title.has("read|reading|reads") || (title.has(NOT_PLACES) && !has_place);
    if grants_other && !has_verb && !title.has("read only") {
        return title.has(&[PERMITTED, FORBIDDEN].join("|")).then_some((Topic::Background, Rank::Explicit));
    }
    if title.starts(WORK) && !title.starts("add files|task|phase|step")
        || title.has("max|maximum|type|types|extensions|formats|size|names")
    {
        return None;
    }
    // An unknown word is let through in "Allowed production files", "Exclusive write scope" and "The worker may change only these files:".
    let is_plain =
        title.starts(&[PERMITTED, FORBIDDEN].join("|")) && title.ends(PLACES) || title.ends("write scope|write set");
    if unknown_words > if is_plain || (has_place && is_negated && has_verb && !title.starts("no")) { 2 } else { 0 }
        || title.starts("no new")
    {
        let is_denial = is_negated || title.has(FORBIDDEN);
        let is_limit = has_place && has_verb && (is_denial || title.has(PERMITTED) || title.has("only|may"));
        return is_limit.then_some((if is_denial { Topic::Deny } else { Topic::Allow }, Rank::Loose));
    }
    let firm = |is_firm: bool| if is_firm { Rank::Explicit } else { Rank::Loose };
    let is_about_files = has_place || title.has("bounds|allow|deny|allowlist|whitelist|denylist|blacklist|blocklist");
    if title.has(FORBIDDEN) || (is_negated && (has_verb || has_place || title.has(PERMITTED))) {
        let is_touch = is_negated && title.has("touch|edit|modify|touched|edited|modified");
        let is_firm = is_about_files || is_touch || title.has("off limits");
        return Some((Topic::Deny, if is_firm { Rank::Explicit } else { Rank::Listed }));
    }
    if title.has(LEFT_OUT) || title.is("do not|must not|never|you must not") {
        return Some((Topic::Deny, if has_place { Rank::Listed } else { Rank::Loose }));
    }
    let is_scope = title.has("scope|set|surface|boundary");
    if title.has(PERMITTED) || (has_place && title.has("in scope")) {
        return Some((Topic::Allow, firm(is_about_files || title.has("edit|edits|modify|touch|write|writes|change"))));
    }
    if has_verb && (title.has("may|can|only|must") || (is_scope && title.has("write|edit|touch"))) {
        return Some((Topic::Allow, firm(has_place || is_scope || title.has("edit|modify|touch|change|only"))));
    }

    if title.has("bounds") || (has_place && title.has(BOUNDS)) {
        return Some((Topic::Bounds, firm(title.has("bounds") || !title.has("likely|expected"))));
    }
    if has_place && title.has("to|will") && has_verb && !title.has("likely|expected") {
        return Some((Topic::Allow, Rank::Listed));
    }
    if title.has("scope|boundary|boundaries") && !title.has("in scope") || title.is("file|files|paths") {
        return Some((Topic::Bounds, Rank::Loose));
    }
    let is_list = has_place && (has_verb || title.has("affected|target|expected|impacted|test"));
    (is_list || title.has("in scope|affects|touches")).then_some((Topic::Allow, Rank::Loose))
}

fn budget(title: &Wording) -> Option<(Topic, Rank)> {
    let is_known = title.unknown_words(&[FILLER, SIZE, CAP, "size|total|net|scope|count|delta"]) == 0;
    let is_plain = title.has("budget|budgets") || (title.has(SIZE) && title.has(CAP));
    if is_known && is_plain || title.ends("diff budget|line budget|change budget|loc budget") {
        return Some((Topic::Budget, Rank::Explicit));
    }
    (is_known && title.has("size|limits|limit")).then_some((Topic::Budget, Rank::Loose))
}

fn passive(title: &Wording) -> Option<(Topic, Rank)> {
    let is_order = title.starts("run|execute|expected") && !title.is("run history|run log");
    let is_wanted = is_order || (title.has(TESTING) && title.has("relevant|related"));
    // "Context menu" and "Add an audit log" name a piece of work.
    let is_known =
        title.unknown_words(&[FILLER, PLACES, READING, RECORD, VERIFYING, TESTING, RUNNING, "first|notes"]) == 0;
    let is_about_it = is_known || title.starts("manual|optional") || title.ends(READING) || title.ends(RECORD);
    if !title.is_within(5) || is_wanted || !is_about_it || title.starts(WORK) {
        return None;
    }
    if title.has(READING) && !title.has("automated|read only") {
        return Some((Topic::Background, Rank::Explicit));
    }
    let is_record = title.has(RECORD) || title.is("commands run|tests run|checks run");
    (is_record && !title.has("and|required|criteria|acceptance|commands to")).then_some((Topic::Record, Rank::Explicit))
}

fn checks(title: &Wording) -> Option<(Topic, Rank)> {
    let has_command = title.has("command|commands|cmd|cmds");
    let unknown_words = title.unknown_words(&[FILLER, VERIFYING, TESTING, RUNNING, "evidence|contract"]);
    let is_criteria = title.has(CRITERIA) && title.is_within(5);
    if is_criteria && !has_command && !title.has(VERIFYING) && !title.has(TESTING) {
        return Some((Topic::Criteria, if title.has("acceptance") { Rank::Explicit } else { Rank::Listed }));
    }
    let is_named = title.has(VERIFYING) || (title.has(TESTING) && title.has("run|how")) || title.has("must pass");
    let is_qualified =
        has_command && (title.has(TESTING) || title.has("required|acceptance|quality|success|done|to run"));
    match unknown_words {
        0 if title.is("gate|gates|check|ci gates") || title.starts("run") => Some((Topic::Check, Rank::Loose)),
        0 if is_named || is_qualified => Some((Topic::Check, Rank::Explicit)),
        0 if title.has("tests|test") && title.has("required|acceptance|contract") => {
            Some((Topic::Tests, Rank::Explicit))
        }
        0 if title.has(TESTING) || has_command => Some((Topic::Check, Rank::Loose)),
        1 | 2 if title.has("verification|verify|validation") && has_command => Some((Topic::Check, Rank::Explicit)),
        1 | 2 if title.has("verification|verify|validation|testing|tests") => Some((Topic::Check, Rank::Loose)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn titles_are_known_by_meaning() {
        let (loose, listed, explicit) = (Rank::Loose, Rank::Listed, Rank::Explicit);
        for (topic, rank, titles) in [
            (Topic::Allow, explicit, "1. ALLOWED FILES|In bounds — may change|Files you may touch|Write scope"),
            (Topic::Allow, explicit, "Scope (allowed files)|✅ Editable paths|You may update only|Files in scope"),
            (Topic::Allow, explicit, "6. Exclusive write scope"),
            (Topic::Other, loose, "Also create the parent directories if they don't exist"),
            (Topic::Allow, listed, "Files to create or modify|Files you will write"),
            (Topic::Allow, loose, "In scope|Affected files|Allowed"),
            (Topic::Deny, explicit, "Don’t touch|Files not allowed to edit|Blocked Paths|Files that must not change"),
            (Topic::Deny, explicit, "Out of bounds — must not change|readonly_paths|Files you may READ (never edit)"),
            (Topic::Deny, loose, "Out of scope|Non-goals|No scrubbing of already-written files"),
            (Topic::Budget, explicit, "Budget|Diff budget|max_changed_lines|Line limit|Maximum diff size"),
            (Topic::Check, explicit, "Verify|Required validation|Test command / verification|How to test"),
            (Topic::Check, explicit, "acceptance_commands|Quality gates|Required Commands"),
            (Topic::Check, loose, "Testing|Test plan|Input validation|Task 2: Verification|Run the tests"),
            (Topic::Criteria, explicit, "Acceptance criteria"),
            (Topic::Criteria, listed, "Exit Criteria|Definition of done"),
            (Topic::Background, explicit, "Files to inspect first|Allowed commands|Manual verification|Context files"),
            (Topic::Record, explicit, "Verification results|Test output|Run history"),
            (Topic::Other, loose, "Task 4: Line limit|File size|Protected file viewer"),
            (Topic::Other, loose, "Performance budget|Goal|Reject files that are too large|Documentation updates"),
        ] {
            for title in titles.split('|') {
                assert_eq!(meaning(title), Meaning { topic, rank }, "{title}");
            }
        }
    }
}
