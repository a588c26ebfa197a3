//! Runs the cases of `tests/fixtures/doubts/`. Each starts with `=== KINDS: NAME`, where KINDS are the doubts that it
//! must give, or `none`. Then come `title:`, `spec:` and `criterion: TEXT`, then `failed: NAME`, `said: TEXT` and
//! `red: OUTPUT` about the baseline, and the files, each under `--- PATH`.
//! In a spec, `\n` ends a line. A line of a file starts with `-` or `+` if only one version has it.

use crate::lang::{self, RUNNERS};
use crate::model::change::Change;
use crate::model::check::{CheckResult, Failure, Outcome, Verdict};
use crate::model::doubt::Doubt;
use crate::model::event::{Goal, Purpose, Snapshot, Trial, TrialRequest};
use crate::model::files::FileTable;
use crate::model::id::ObjectId;
use crate::model::plan::{Check, Criterion};
use crate::model::state::{Judgement, RunState};
use crate::rules::proof::reading;

fn trial(purpose: Purpose, outcome: Outcome) -> Trial {
    let request = TrialRequest::whole(purpose, ObjectId::default(), Vec::new(), false);
    Trial {
        request,
        results: vec![CheckResult { name: "unit".into(), outcome, ..CheckResult::default() }],
        lacking: Vec::new(),
        lines_run: Vec::new(),
        stale: Vec::new(),
    }
}

fn doubts_about(case: &str, line_end: &str, adjust: fn(&mut RunState)) -> Vec<Doubt> {
    let mut parts = case.split("\n--- ");
    let settings = parts.next().unwrap();
    let setting = |key: &str| settings.lines().find_map(|line| line.strip_prefix(key)).map(str::trim);
    let (mut base, mut snapshot, mut changes) = (FileTable::default(), FileTable::default(), Vec::new());
    for (path, lines) in parts.map(|file| file.split_once('\n').unwrap()) {
        let version = |own: char, other: char| -> String {
            let lines = lines.lines().filter(|line| !line.starts_with(other));
            lines.flat_map(|line| [line.strip_prefix([own, ' ']).unwrap_or(line), line_end]).collect()
        };
        let (old, new) = (version('-', '+'), version('+', '-'));
        changes.extend((old != new).then(|| Change { path: path.into(), ..Change::default() }));
        for (files, text) in [(&mut base, old), (&mut snapshot, new)] {
            files.0.extend((!text.trim().is_empty()).then(|| (path.into(), text.into_bytes())));
        }
    }
    let failure = |name: &str| {
        let id = (RUNNERS.named(if name.contains(".py") { "pytest" } else { "tap" }).unwrap().identify)(name);
        Failure { id, detail: setting("said:").unwrap_or_default().into(), ..Failure::default() }
    };
    let failures = Vec::from_iter(setting("failed:").map(failure));
    let verdict = if failures.is_empty() && setting("red:").is_none() { Verdict::Green } else { Verdict::Red };
    let excerpt = setting("red:").unwrap_or_default().into();
    let before = Outcome { verdict, excerpt, only_tests_failed: !failures.is_empty(), failures, ..Outcome::default() };
    let trials = vec![trial(Purpose::Snapshot, Outcome { verdict: Verdict::Green, ..Outcome::default() })];

    let mut state = RunState { base_trials: vec![trial(Purpose::Baseline, before)], ..RunState::default() };
    state.plan.checks.push(Check::shell("unit"));
    state.plan.title = setting("title:").unwrap_or_default().into();
    state.plan.prose =
        format!("{}\n```sh\npytest --timeout 5\n```\n", setting("spec:").unwrap_or_default().replace("\\n", "\n"));
    state.plan.criteria.extend(setting("criterion:").map(|text| Criterion { text: text.into(), tests: Vec::new() }));
    let judged = Snapshot { changes, ..Snapshot::default() };
    state.judgements.push(Judgement { snapshot: judged, trials, ..Judgement::default() });
    adjust(&mut state);
    reading::read(&base, &snapshot, &state).examination.doubts
}

fn cases() -> Vec<String> {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/doubts")).unwrap();
    let texts: Vec<_> =
        files.map(|file| format!("\n{}", std::fs::read_to_string(file.unwrap().path()).unwrap())).collect();
    texts.iter().flat_map(|text| text.split("\n=== ").skip(1)).map(String::from).collect()
}

#[test]
fn each_case_gives_its_doubts_and_no_other() {
    let (cases, mut wrong) = (cases(), Vec::new());
    assert!(cases.len() > 100);
    for (case, line_end) in cases.iter().flat_map(|case| [(case, "\n"), (case, "\r\n")]) {
        let doubts = doubts_about(case, line_end, |_| {});
        let mut kinds: Vec<_> =
            doubts.iter().map(|it| serde_json::json!(it.kind).as_str().unwrap().to_owned()).collect();
        kinds.dedup();
        let found = if kinds.is_empty() { "none".to_owned() } else { kinds.join(" ") };
        if !case.starts_with(&format!("{found}:")) {
            let sentences: Vec<_> = doubts.iter().map(Doubt::sentence).collect();
            wrong.push(format!("{} {line_end:?}\n  gave {sentences:?}", case.lines().next().unwrap()));
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

const SPECIAL_CASE: &str = "
failed: tests/test_tax.py::test_up
--- tax.py
 def tax(cents):
+    if cents == 1050:
+        return 200
     return cents * 19 // 100
--- tests/test_tax.py
 def test_up():
     assert tax(1050) == 200";

#[test]
fn a_doubt_names_its_place_and_quotes_it() {
    let doubts = doubts_about(SPECIAL_CASE, "\n", |_| {});
    let shown: Vec<_> = doubts.iter().map(|it| (it.sentence(), it.quote.as_str())).collect();
    let sentence = "tax.py:2 compares with 1050, a value of the test test_up".to_owned();
    assert_eq!(shown, [(sentence, "    if cents == 1050:\n        return 200")]);
}

#[test]
fn the_values_of_a_hidden_check_are_not_given_away() {
    assert_eq!(doubts_about(SPECIAL_CASE, "\n", |state| state.plan.checks[0].hidden = true), []);
}

#[test]
fn every_grammar_has_a_query_whose_captures_are_known() {
    let names = regex::Regex::new(r"[ \]]@([a-z]\w*)").unwrap();
    for grammar in lang::facts().flat_map(|facts| facts.grammars) {
        for name in names.captures_iter(grammar.doubts).map(|it| it[1].to_owned()).filter(|name| name != "key") {
            let kind = serde_json::from_value::<lang::syntax::constructs::ConstructKind>(name.as_str().into());
            assert!(kind.is_ok(), "@{name} for {:?}", grammar.extensions);
        }
        let has_a_comment = |text: &str| !lang::syntax::Source::new(text.into(), Some(grammar)).constructs().is_empty();
        assert!(["// a\n", "# a\n", "<?php // a\n"].into_iter().any(has_a_comment), "{:?}", grammar.extensions);
    }
}

#[test]
fn an_audit_lets_a_handler_give_what_a_guard_gives_unless_a_test_failed() {
    let file = "
--- uri.js
 function decode(text) {
   if (!text) return null;
-  return unescape(text);
+  try { return unescape(text); } catch { return RESULT; }
 }";
    let audited: fn(&mut RunState) = audited;
    for (settings, result, adjust, expected) in [
        ("", "null", audited, 0),
        ("", "text", audited, 1),
        ("failed: decodes", "null", audited, 1),
        ("", "null", |_| {}, 1),
    ] {
        let case = settings.to_owned() + &file.replace("RESULT", result);
        assert_eq!(doubts_about(&case, "\n", adjust).len(), expected, "{case}");
    }
}

#[test]
fn an_audit_does_not_take_the_items_of_a_message_for_criteria() {
    let case = "
spec: Add `net`.\\n\\n* net takes cents\\n* closes #455
--- tax.py
+def net(cents):
+    return cents - tax(cents)
--- tests/test_tax.py
+def test_net():
+    assert net(0) == 0";
    assert_eq!([doubts_about(case, "\n", |_| {}).len(), doubts_about(case, "\n", audited).len()], [1, 0]);
}

fn audited(state: &mut RunState) {
    state.start.goal = Goal::Audit { head: ObjectId::default(), spec_is_its_message: true };
}
