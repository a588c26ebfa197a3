//! What `doctor` found, a line each, with the way to mend it.

use super::theme::{self, paint, plain};
use crate::model::health::{Finding, Health};
use crate::model::text::count;

const INDENT: &str = "                 ";

pub fn finding(finding: &Finding) -> String {
    let mark = match finding.health {
        Health::Ok => paint(theme::GOOD, "ok  "),
        Health::Warn => paint(theme::WARY, "warn"),
        Health::Fail => paint(theme::BAD, "FAIL"),
    };
    let first =
        format!("{mark} {} {}", paint(theme::STRONG, format!("{:<11}", finding.subject)), plain(&finding.detail));
    let mends = finding.mend.iter().map(|mend| format!("\n{} {}", paint(theme::COMMAND, "mend:"), plain(mend)));
    (first + &mends.collect::<String>()).replace('\n', &format!("\n{INDENT}"))
}

pub fn conclusion(findings: &[Finding]) -> String {
    match findings.iter().filter(|finding| finding.health == Health::Fail).count() {
        0 => format!(
            "\nReady. No test was run; to run them as a run would: {}",
            paint(theme::COMMAND, "git loop check --snapshot")
        ),
        faults => format!("\n{} to mend.", count(faults, "thing")),
    }
}
