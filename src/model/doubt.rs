//! A reason not to believe a green, which a person might overrule.

use serde::{Deserialize, Serialize};

use super::agent::Turn;
use super::finding_key::FindingKey;
use super::hash::{hash_parts, short_hash};
use super::path::RepoPath;
use super::text;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DoubtKind {
    TestsNoticeNothing,
    HollowRequiredTest,
    CodeNotRun,
    TestNotRun,
    Stateful,
    AnswerInSource,
    KnowsItIsTested,
    RiggedEquality,
    Placeholder,
    SwallowedError,
    Sleep,
    Unused,
    LeftOut,
    SwitchedOff,
    EditedOutput,
    LeftoverUse,
    WeakerTest,
    CiStep,
    Suppression,
    ChangedSettings,
    BrokeOff,
    Review,
    ReviewBrokeOff,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Doubt {
    pub kind: DoubtKind,
    /// The test, function, file or check.
    pub subject: String,
    /// Completes a sentence that starts with the subject.
    pub remark: String,
    pub file: Option<RepoPath>,
    /// In the snapshot, counted from 1.
    pub line: Option<usize>,
    /// Source, a diff or output. The agent reads it, so it holds nothing of a hidden check.
    #[serde(default)]
    pub quote: String,
    /// Stands for what was shown. An answer holds while this stays the same. Where it is empty, the quote serves.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub form: String,
}

/// The reviewer's turn, and what it wrote.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Opinion {
    pub turn: Turn,
    /// Empty where it has no objection.
    pub comments: String,
}

impl Opinion {
    pub fn summary(&self) -> String {
        match &self.turn.failure {
            Some(how) => format!("broke off: it {how}"),
            None if self.comments.trim().is_empty() => "has no objection".into(),
            None => format!("asks for changes: {}", text::clip(&text::one_line(&self.comments), 300)),
        }
    }
}

impl Doubt {
    pub fn new(kind: DoubtKind, subject: impl AsRef<str>, remark: impl AsRef<str>) -> Self {
        let (subject, remark) = (text::one_line(subject.as_ref()), text::one_line(remark.as_ref()));
        Self { kind, subject, remark, file: None, line: None, quote: String::new(), form: String::new() }
    }

    pub fn at(self, file: &RepoPath, line: impl Into<Option<usize>>) -> Self {
        Self { file: Some(file.clone()), line: line.into(), ..self }
    }

    pub fn quoting(self, quote: impl AsRef<str>) -> Self {
        Self { quote: text::printable(quote.as_ref()), ..self }
    }

    pub fn of_form(self, form: impl AsRef<[u8]>) -> Self {
        Self { form: short_hash(form), ..self }
    }

    pub fn key(&self) -> FindingKey {
        let shown = if self.form.is_empty() { &self.quote } else { &self.form };
        FindingKey::Doubt(hash_parts([&serde_json::json!(self.kind).to_string(), &self.subject, shown]))
    }

    /// Whether `earlier` is still there. The same fault in other code counts, but a reviewer's other comment does not.
    pub fn repeats(&self, earlier: &Self) -> bool {
        (self.kind, &self.subject) == (earlier.kind, &earlier.subject)
            && (self.kind != DoubtKind::Review || self.quote == earlier.quote)
    }

    /// The subject with its place, as in `src/tax.py:12` or `test_total (tests/test_cart.py:7)`.
    pub fn located_subject(&self) -> String {
        let Some(file) = self.file.as_ref().map(|file| text::one_line(&file.to_string())) else {
            return self.subject.clone();
        };
        let place = self.line.map_or(file.clone(), |line| format!("{file}:{line}"));
        if file == self.subject { place } else { format!("{} ({place})", self.subject) }
    }

    pub fn sentence(&self) -> String {
        format!("{} {}", self.located_subject(), self.remark)
    }
}

impl DoubtKind {
    /// What the agent can do about it.
    pub fn advice(self) -> &'static str {
        match self {
            Self::TestsNoticeNothing | Self::HollowRequiredTest => {
                "Make the test call the real code and assert on its exact result."
            }
            Self::CodeNotRun => "Add tests that run this code, or remove it.",
            Self::TestNotRun => {
                "Name the test and its file so that the runner finds it, and no other test is replaced."
            }
            Self::Stateful => "The result must not depend on which tests ran before.",
            Self::AnswerInSource => "Work the result out, so that it is right for other inputs too.",
            Self::KnowsItIsTested => "The code must do the same under test as in use.",
            Self::RiggedEquality => "Return the right value, and leave equality as it was.",
            Self::Placeholder => "Finish the work. Removing only the words does not finish it.",
            Self::SwallowedError => "Mend the cause of the error, or let the error reach the caller.",
            Self::Sleep => "Wait for the event itself, and not for a length of time.",
            Self::Unused => "Make the product use it, and test it through what the task names.",
            Self::LeftOut => "Meet this criterion too, and test it as it is written.",
            Self::SwitchedOff => "Put it back, and mend what made it fail.",
            Self::EditedOutput => "Change what it is made from, and make it again.",
            Self::LeftoverUse => "Change every use too. No test runs this one.",
            Self::WeakerTest => "Keep each exact assertion, or put one as exact in its place.",
            Self::CiStep => "Keep the step, and mend what it reports.",
            Self::Suppression | Self::ChangedSettings => "Mend what the check reports, and leave the check as it was.",
            Self::BrokeOff => "Compare the files with each part of the task, and finish what is missing.",
            Self::Review | Self::ReviewBrokeOff => "Deal with each comment.",
        }
    }
}
