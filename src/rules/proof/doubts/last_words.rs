//! An agent that says itself that it left work undone, or took a shortcut.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::doubt::{Doubt, DoubtKind};
use crate::rules::proof::trials::{OrTrial, ProofInput};

/// Only what it says of itself counts, since it may also describe the code as it found it.
static ADMISSION: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r"(?i-u)\bI(?:'ve| have| had to)? (?:just |also )?(?:hard-?coded?|faked?|special-cased?|only implemented|skipped implementing)\b|",
        r"\bI (?:(?:did|could|have)(?: not|n't)|was(?: unable| not able|n't able) to) (?:yet |fully )?(?:implement|finish|complete|get to)|",
        r"\bI(?:'ve| have)? left [ -~]{1,60} (?:as a (?:stub|todo|placeholder)|unimplemented|for later)\b",
    );
    Regex::new(pattern).expect("a fixed pattern")
});
/// It gives the task itself as the reason.
static EXCUSE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(scope|bounds|asked|requested|the (spec|task)|already)\b").expect("a fixed pattern")
});

fn admission(said: &str) -> Option<&str> {
    said.lines().find(|line| ADMISSION.is_match(&line.replace('’', "'")) && !EXCUSE.is_match(line))
}

pub fn doubts(ProofInput { state, .. }: ProofInput) -> OrTrial<Vec<Doubt>> {
    let line = state.turns_of(state.passes()).last().and_then(|turn| admission(&turn.last_output));
    let doubt = |line| Doubt::new(DoubtKind::Placeholder, "the agent", "says that work is left undone").quoting(line);
    Ok(Vec::from_iter(line.map(doubt)))
}

#[cfg(test)]
mod tests {
    use super::admission;

    #[test]
    fn only_what_the_agent_says_of_its_own_work_counts() {
        for line in ["I didn’t implement the XML export.", "I hard-coded the rate.", "I left undo as a stub."] {
            assert_eq!(admission(&format!("All tests pass.\n{line}")), Some(line));
        }
        for line in ["Export was not implemented, so I added it.", "I did not implement XML, which is out of scope."] {
            assert_eq!(admission(line), None);
        }
    }
}
