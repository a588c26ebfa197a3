//! Taking a corrected spec and config into a run that is under way.

use super::plan::{Check, Limits, Pattern, Plan};
use super::state::{Judgement, Phase, RunState};
use super::text::{self, one_line};

/// Keys of a plan that set nothing.
const NOT_SETTINGS: [&str; 5] = ["tasks", "origins", "notes", "sandbox_in_force", "other_checks"];

impl RunState {
    pub(super) fn reload(&mut self, new: &Plan) {
        let old = std::mem::replace(&mut self.plan_as_read, new.clone());
        self.reloads.push(changes(&old, new));
        self.plan = with_answers(new, &old, &self.plan);

        self.keep_results(|name| {
            new.check(name).is_some_and(|it| old.check(name) == Some(it)) && surroundings(&old) == surroundings(new)
        });

        // The correction is the answer to the agent's question.
        if self.gate.take().is_some_and(|gate| gate.name == "ask") {
            (self.phase, self.is_sent_back) = (Phase::AgentDue, false);
        }
        // A pass that the user asked for is still due. One that the old plan asked for may not be.
        let is_between_turns = self.phase == Phase::Judging || (self.phase == Phase::AgentDue && self.is_sent_back);
        if let Some(mut snapshot) = self.current().filter(|_| is_between_turns).map(|it| it.snapshot.clone()) {
            (snapshot.reworked, snapshot.unchanged) = (true, false);
            snapshot.question = None;
            self.judgements.push(Judgement { snapshot, ..Judgement::default() });
            self.phase = Phase::Judging;
        }
    }

    /// Forgets all that is known of the other checks.
    pub(super) fn keep_results(&mut self, of_check: impl Fn(&str) -> bool) {
        for trials in self.judgements.iter_mut().map(|it| &mut it.trials).chain([&mut self.base_trials]) {
            trials.iter_mut().for_each(|trial| trial.results.retain(|result| of_check(&result.name)));
            trials.iter_mut().for_each(|trial| trial.request.checks.retain(|name| of_check(name)));
            trials.retain(|trial| !trial.results.is_empty());
        }
    }
}

/// What a check's result depends on, besides the check itself and the tree.
fn surroundings(plan: &Plan) -> impl PartialEq {
    let texts = |patterns: &[Pattern]| patterns.iter().map(|it| it.text.clone()).collect::<Vec<_>>();
    (
        &plan.setup,
        texts(&plan.setup_inputs),
        texts(&plan.copy),
        texts(&plan.outputs),
        &plan.writable,
        plan.stable,
        plan.jobs,
        plan.sandbox,
    )
}

/// `new`, with what answers and `resume` made `current` of `old`. A setting that the files changed as well is theirs.
fn with_answers(new: &Plan, old: &Plan, current: &Plan) -> Plan {
    fn pick<T: Clone + PartialEq>(plans: [&Plan; 3], setting: impl Fn(&Plan) -> T) -> T {
        let [new, old, current] = plans.map(setting);
        if new == old { current } else { new }
    }
    let plans = [new, old, current];
    let (budget, budget_is_default) = pick(plans, |it| (it.limits.budget, it.limits.budget_is_default));
    let mut allow = new.limits.allow.clone();
    // An empty list allows everything already, but in `fix`, whose targets bring their own bounds.
    if !allow.is_empty() || old.limits.allow.is_empty() {
        let added = current.limits.allow.iter().skip(old.limits.allow.len());
        allow.extend(added.filter(|it| it.text != "." || new.limits.allow.is_empty()).cloned());
    }
    let (granted, quotas) = (current.limits.granted.clone(), current.limits.quotas.clone());
    Plan {
        limits: Limits { allow, budget, budget_is_default, granted, quotas, ..new.limits.clone() },
        max_passes: pick(plans, |it| it.max_passes),
        max_cost: pick(plans, |it| it.max_cost),
        max_time: pick(plans, |it| it.max_time),
        sandbox: pick(plans, |it| it.sandbox),
        ..new.clone()
    }
}

/// How `new` differs from `old`, a phrase for each setting. Of a setting that may be private it gives only the name.
pub fn changes(old: &Plan, new: &Plan) -> Vec<String> {
    let keys = |plan: &Plan| {
        let mut plan = serde_json::json!(plan);
        let limits = plan["limits"].take();
        [plan, limits].into_iter().filter_map(|it| it.as_object().cloned()).flatten().collect::<serde_json::Map<_, _>>()
    };
    let (before, after) = (keys(old), keys(new));
    let is_changed = |key: &&String| !NOT_SETTINGS.contains(&key.as_str()) && before.get(*key) != after.get(*key);
    let all = before.keys().chain(after.keys().filter(|key| !before.contains_key(*key)));
    all.filter(is_changed).filter_map(|key| describe(key, old, new)).collect()
}

fn describe(key: &str, old: &Plan, new: &Plan) -> Option<String> {
    let paths = |patterns: &[Pattern]| patterns.iter().map(|it| it.text.clone()).collect::<Vec<_>>();
    let check = |it: &Check| if it.hidden { "a hidden check".to_owned() } else { format!("`{}`", one_line(&it.name)) };
    let values = |plan: &Plan| match key {
        "allow" => Some(paths(&plan.limits.allow)),
        "deny" => Some(paths(&plan.limits.deny)),
        "outputs" => Some(paths(&plan.outputs)),
        "budget" => Some(vec![plan.limits.budget.to_string()]),
        "max_passes" => Some(vec![plan.max_passes.to_string()]),
        "require" => Some(plan.require.clone()),
        "checks" => Some(plan.checks.iter().map(check).collect()),
        _ => None,
    };
    let listed = |values: Vec<String>| if values.is_empty() { "none".to_owned() } else { text::listed(values, 8) };
    match (key, values(old).zip(values(new))) {
        (_, Some((before, after))) if before != after => Some(format!("{key}: {} → {}", listed(before), listed(after))),
        // Only the line on which a pattern stands has moved.
        ("allow" | "deny" | "outputs" | "budget_is_default" | "protected", _) => None,
        ("prose", _) => Some("the spec's text".into()),
        ("shared_prose", _) => Some("the list's shared text".into()),
        ("list_context", _) => Some("the list's other tasks".into()),
        _ => Some(format!("`{key}`")),
    }
}
