//! What `doctor` finds.

use serde::Serialize;

use super::error::Problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Health {
    Ok,
    /// A run can work, but may not.
    Warn,
    Fail,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub subject: &'static str,
    pub health: Health,
    pub detail: String,
    pub mend: Vec<String>,
}

impl Finding {
    pub fn ok(subject: &'static str, detail: impl Into<String>) -> Self {
        Self { subject, health: Health::Ok, detail: detail.into(), mend: Vec::new() }
    }

    pub fn warn(subject: &'static str, detail: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { subject, health: Health::Warn, detail: detail.into(), mend: vec![mend.into()] }
    }

    pub fn fail(subject: &'static str, detail: impl Into<String>, mend: impl Into<String>) -> Self {
        Self { health: Health::Fail, ..Self::warn(subject, detail, mend) }
    }

    pub fn of_error(subject: &'static str, error: &anyhow::Error) -> Self {
        let mend = error.downcast_ref::<Problem>().map(|problem| problem.hints.clone()).unwrap_or_default();
        Self { subject, health: Health::Fail, detail: format!("{error:#}"), mend }
    }
}
