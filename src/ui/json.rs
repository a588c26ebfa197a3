//! What `--json` prints: one object, of schema 1.

use serde::Serialize;
use serde_json::json;

use super::console::Console;
use crate::model::plan::{Check, Expectation, Pattern, Plan};

#[derive(Serialize)]
struct Versioned<T> {
    schema: u32,
    #[serde(flatten)]
    body: T,
}

#[derive(Serialize)]
pub struct Runs<'a> {
    pub runs: &'a [crate::store::summary::Summary],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lists: Vec<serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<Vec<crate::model::disk_usage::Part>>,
}

/// `body` must serialise as an object.
pub fn render(body: impl Serialize) -> String {
    let json = serde_json::to_string(&Versioned { schema: 1, body }).unwrap_or_default();
    // GitHub's runner takes this for a command anywhere in a line. It can only be inside a string.
    let json = json.replace("##[", r"##\u005b");
    // JSON leaves these control characters as they are, and a terminal would obey some.
    let escape =
        |it: char| if crate::model::text::is_unsafe(it) { format!("\\u{:04x}", it as u32) } else { it.to_string() };
    if json.contains(crate::model::text::is_unsafe) { json.chars().map(escape).collect() } else { json }
}

pub fn print(body: impl Serialize) {
    Console { json: false }.relay(format!("{}\n", render(body)).as_bytes());
}

pub fn plan(plan: &Plan) -> serde_json::Value {
    let texts = |patterns: &[Pattern]| patterns.iter().map(|pattern| pattern.text.clone()).collect::<Vec<_>>();
    let (must_fail, checks): (Vec<_>, Vec<_>) =
        plan.checks.iter().partition(|it| it.expect_failing == Expectation::AsAtBaseline);
    let commands = |checks: Vec<&Check>| checks.iter().map(|check| check.run.to_string()).collect::<Vec<_>>();
    json!({"plan": {
        "title": plan.title,
        "allow": texts(&plan.limits.allow),
        "allows_tests": plan.limits.allows_tests,
        "deny": texts(&plan.limits.deny),
        "protected": plan.limits.protected,
        "budget": plan.limits.budget,
        "max_passes": plan.max_passes,
        "checks": commands(checks),
        "must_fail": commands(must_fail),
        "require": plan.require,
        "criteria": plan.criteria,
        "agent": plan.agent.as_ref().map(|agent| agent.label()),
        "review": plan.review.as_ref().map(|agent| agent.label()),
        "fallback": plan.fallback.iter().map(|agent| agent.label()).collect::<Vec<_>>(),
        "sandbox": plan.sandbox,
        "sandbox_mechanism": plan.sandbox_in_force.and_then(|in_force| in_force.mechanism),
        "writable": plan.writable,
        "setup": plan.setup,
        "setup_inputs": plan.setup_inputs.iter().map(|pattern| &pattern.text).collect::<Vec<_>>(),
        "copy": texts(&plan.copy),
        "outputs": texts(&plan.outputs),
        "stable": plan.stable,
        "refactor": plan.refactor,
        "gates": plan.gates.iter().map(|gate| &gate.name).collect::<Vec<_>>(),
        "answers": plan.answers,
        "origins": plan.origins,
        "notes": plan.notes,
    }})
}
