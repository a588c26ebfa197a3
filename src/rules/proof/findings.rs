//! From what a rule found to the gate that shows it.

use std::collections::HashSet;

use super::exemptions::Exemption;
use super::trials::ProofInput;
use crate::model::doubt::Doubt;
use crate::model::event::Event;
use crate::model::examination::{Examination, Role};
use crate::model::finding_key::FindingKey;
use crate::model::gate::{Choice, Effect, Excuse, Gate};
use crate::model::id::ObjectId;
use crate::model::step::Step;
use crate::model::test_id::TestId;
use crate::model::text;
use crate::model::visible::HIDDEN_CHECK;

/// With the question and the choices, this fills a terminal of ordinary height.
const EVIDENCE_LINES: usize = 30;
const NAMED_IN_FULL: usize = 8;
/// The others are only named.
const NAMED_IN_A_ROW: usize = 4;
const MOST_ROWS: usize = 12;

/// One thing that the user is asked about.
#[derive(Clone, Debug)]
pub struct Finding {
    pub key: FindingKey,
    /// The test, file or check.
    pub subject: String,
    /// Completes a sentence that starts with the subject.
    pub remark: String,
    /// Diffs and output.
    pub quotes: Vec<String>,
}

impl Finding {
    pub fn new(key: FindingKey, subject: &str, remark: impl Into<String>) -> Self {
        Self { key, subject: text::one_line(subject), remark: remark.into(), quotes: Vec::new() }
    }

    pub fn quoting(mut self, quotes: impl IntoIterator<Item = String>) -> Self {
        self.quotes.extend(quotes.into_iter().filter(|quote| !quote.trim().is_empty()));
        self
    }
}

impl From<&Doubt> for Finding {
    fn from(doubt: &Doubt) -> Self {
        Self::new(doubt.key(), &doubt.located_subject(), &doubt.remark).quoting([doubt.quote.clone()])
    }
}

/// What a rule found, and what it let through.
#[derive(Default)]
pub struct Assessment {
    pub findings: Vec<Finding>,
    pub exempt: Vec<Exemption>,
}

pub struct Question<'a> {
    pub gate: &'a str,
    pub question: &'a str,
    /// The choice that lets the judgement go on: its name, its meaning, and its word for the `Exit:` line.
    pub excuse: [&'a str; 3],
    pub otherwise: Choice,
    pub adopt: Option<ObjectId>,
}

impl Question<'_> {
    /// The gate for those findings that no answer has covered yet, if there are any.
    pub fn ask(self, input: ProofInput, mut findings: Vec<Finding>) -> Option<Step> {
        findings.retain(|finding| !input.state.is_excused(&finding.key));
        // The agent reads the evidence, so of a hidden check it says only that there is one.
        for hidden in findings.iter_mut().filter(|it| it.key.check().is_some_and(|check| input.state.plan.hides(check)))
        {
            let remark = if matches!(hidden.key, FindingKey::Waived(..)) { &hidden.remark } else { "is affected" };
            *hidden = Finding::new(hidden.key.clone(), HIDDEN_CHECK, remark);
        }
        let first = findings.first()?;
        let [name, meaning, done] = self.excuse;
        let excuse = |Finding { key, subject, .. }: &Finding| {
            let what = if matches!(key, FindingKey::Lost(..)) { " the loss of" } else { "" };
            Excuse { key: key.clone(), label: format!("{done}{what} {subject}") }
        };
        let effect = Effect::Excuse { excuses: findings.iter().map(excuse).collect(), adopt: self.adopt };
        // Two checks may run the same test.
        let mut subjects = HashSet::new();
        let shown: Vec<&Finding> =
            findings.iter().filter(|finding| subjects.insert((&finding.subject, &finding.remark))).collect();
        let more = if shown.len() > 1 { format!(" (and {} more)", shown.len() - 1) } else { String::new() };
        Some(Step::Record(Event::GateOpened(Gate {
            name: self.gate.into(),
            summary: format!("{} {}{more}", first.subject, first.remark),
            question: self.question.into(),
            evidence: evidence(&shown),
            choices: vec![Choice::new(name, meaning, effect), self.otherwise, Choice::stop()],
        })))
    }
}

fn evidence(findings: &[&Finding]) -> String {
    let (named, others) = findings.split_at(findings.len().min(NAMED_IN_FULL));
    let mut lines: Vec<String> =
        named.iter().map(|finding| format!("{} {}", finding.subject, finding.remark)).collect();
    let rows = others.chunks(NAMED_IN_A_ROW).take(MOST_ROWS - 1);
    let rest = others.get(NAMED_IN_A_ROW * (MOST_ROWS - 1)..).filter(|rest| !rest.is_empty());
    for row in rows.chain(rest) {
        lines.push(format!("also {}", text::listed(row.iter().map(|finding| &finding.subject), NAMED_IN_A_ROW)));
    }
    let mut quoted: Vec<&String> = Vec::new();
    for quote in findings.iter().flat_map(|finding| &finding.quotes) {
        let room = EVIDENCE_LINES.saturating_sub(lines.len() + 2);
        if room < 3 {
            break;
        }
        if !quoted.contains(&quote) {
            quoted.push(quote);
            lines.push(String::new());
            lines.extend(text::first_lines(&text::printable(quote), room.min(18)).lines().map(str::to_owned));
        }
    }
    lines.join("\n")
}

/// The diff of the test `id`; where that is as it was, of the files that could have had an effect on it.
pub fn diffs_for(examination: &Examination, id: &TestId) -> Vec<String> {
    let changed = super::naming::written_at_base(examination, id).filter(|test| !test.diff.is_empty());
    let own: Vec<_> = changed.filter_map(|test| Some(format!("{}:\n{}", test.was.as_ref()?.file, test.diff))).collect();
    if own.is_empty() { test_side_diffs(examination) } else { own }
}

/// The likeliest causes first: configuration, then support, then the tests themselves.
pub fn test_side_diffs(examination: &Examination) -> Vec<String> {
    let mut files: Vec<_> = examination.test_side.iter().collect();
    files.sort_by_key(|file| (file.role != Role::Harness, !file.beyond_tests, file.is_new));
    files.iter().take(4).map(|file| format!("{}:\n{}", file.path, file.diff)).collect()
}
