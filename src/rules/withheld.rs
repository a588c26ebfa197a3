//! What of a run stays on the machine that has it: hidden checks, and what comes from the user's own config.
//!
//! Each such value travels as [`WITHHELD`], under its name. Another machine takes what its own settings have under
//! that name.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use regex::Regex;

use crate::model::agent::{Agent, AgentDefinition};
use crate::model::check::{CheckResult, Outcome};
use crate::model::error::Problem;
use crate::model::event::Event;
use crate::model::exit::Code;
use crate::model::finding_key::FindingKey;
use crate::model::gate::{Effect, Gate};
use crate::model::plan::{Check, CommandLine, OWN_CONFIG, PROJECT, Pattern, Plan, UserGate, WITHHELD};

type Origins = BTreeMap<String, String>;

fn is_own(origins: &Origins, key: &str) -> bool {
    origins.get(key).is_some_and(|origin| origin.contains(OWN_CONFIG))
}

/// Version 0.1 did not record where a table came from. One that the project's own `settings` have is the project's,
/// since those outrank the user's config.
pub fn with_origins(plan: &Plan, settings: &[u8]) -> Plan {
    let checks = plan.checks.iter().map(|check| format!("checks.{}", check.name));
    let gates = plan.gates.iter().map(|gate| format!("gates.{}", gate.name));
    let agent = plan.agent.iter().map(|agent| format!("agents.{}", agent.label()));
    let mut plan = plan.clone();
    for key in checks.chain(gates).chain(agent) {
        if settings.lines().any(|line| line.trim_start().starts_with_str(format!("[{key}]"))) {
            plan.origins.entry(key).or_insert_with(|| PROJECT.to_owned());
        }
    }
    plan
}

/// What has no origin on record counts as the user's own.
fn may_be_own(origins: &Origins, key: &str) -> bool {
    !origins.contains_key(key) || is_own(origins, key)
}

fn is_own_gate(origins: &Origins, gate: &UserGate) -> bool {
    may_be_own(origins, &format!("gates.{}", gate.name))
}

/// A check that is no `[checks.NAME]` table is named after its command, perhaps with a key in it masked.
fn is_table(origins: &Origins, check: &Check) -> bool {
    let is_command = check.name.contains("[secret") || check.name.contains(&check.run.to_string());
    !is_command || check.hidden || origins.contains_key(&format!("checks.{}", check.name))
}

pub fn is_withheld(check: &Check) -> bool {
    matches!(&check.run, CommandLine::Shell(command) if command == WITHHELD)
}

/// The name of the check at this index, where its own name is a command that stays behind.
fn numbered(index: usize) -> String {
    format!("check {} of your own config", index + 1)
}

pub fn agent_commands(agent: &Agent) -> Vec<String> {
    match agent {
        Agent::Manual => Vec::new(),
        Agent::Command(command) => vec![command.clone()],
        Agent::Named(agent) => {
            let table = agent
                .definition
                .iter()
                .flat_map(|it| it.run.iter().chain(&it.program).cloned().chain([it.args.join(" ")]));
            table.chain([agent.args.join(" ")]).filter(|it| !it.is_empty()).collect()
        }
    }
}

/// Every command of the plan, and each list of arguments as one.
pub fn commands(plan: &Plan) -> Vec<String> {
    let checks = plan.checks.iter().chain(&plan.other_checks).map(|check| check.run.to_string());
    let others = plan.setup.iter().chain(plan.gates.iter().map(|gate| &gate.run)).chain(&plan.notify).cloned();
    checks.chain(others).chain(plan.agents().flat_map(agent_commands)).collect()
}

/// The plan as it travels. Its checks keep their order.
pub fn plan_to_send(plan: &Plan) -> Plan {
    let (mut sent, origins) = (Plan { other_checks: Vec::new(), ..plan.clone() }, &plan.origins);
    for (index, check) in sent.checks.iter_mut().enumerate().filter(|(_, check)| !is_withheld(check)) {
        let name = match is_table(origins, check) {
            true if check.hidden || may_be_own(origins, &format!("checks.{}", check.name)) => check.name.clone(),
            false if is_own(origins, "check") => numbered(index),
            _ => continue,
        };
        *check = Check { name, hidden: check.hidden, ..Check::shell(WITHHELD) };
    }
    for gate in sent.gates.iter_mut().filter(|gate| is_own_gate(origins, gate)) {
        *gate = UserGate { name: gate.name.clone(), run: WITHHELD.into(), question: WITHHELD.into() };
    }
    if is_own(origins, "setup") {
        sent.setup = vec![WITHHELD.into()];
    }
    if is_own(origins, "setup_inputs") {
        // Without them, `setup` only runs more often.
        sent.setup_inputs.clear();
    }
    if is_own(origins, "copy") {
        sent.copy = vec![Pattern::new(WITHHELD)];
    }
    if is_own(origins, "writable") {
        sent.writable = vec![WITHHELD.into()];
    }
    if is_own(origins, "notify") {
        sent.notify = Some(WITHHELD.into());
    }
    sent.agents_mut().for_each(|agent| withhold_agent(agent, origins));
    sent
}

fn withhold_agent(agent: &mut Agent, origins: &Origins) {
    match agent {
        Agent::Command(command) if is_own(origins, "agent") => *command = WITHHELD.into(),
        Agent::Named(agent) => {
            if agent.definition.is_some() && may_be_own(origins, &format!("agents.{}", agent.name)) {
                agent.definition = Some(AgentDefinition { run: Some(WITHHELD.into()), ..AgentDefinition::default() });
            }
            if agent.model.is_some() && may_be_own(origins, "model") {
                agent.model = Some(WITHHELD.into());
            }
        }
        _ => {}
    }
}

/// Takes out of an event what stays behind. `plan` is the one that was last read by then.
pub fn withhold(event: &mut Event, plan: &Plan) {
    match event {
        // The names of the user's uncommitted files are no part of the run.
        Event::Started(start) => (start.plan, start.left_out) = (plan_to_send(plan), Vec::new()),
        Event::Reloaded { plan: sent, .. } => **sent = plan_to_send(plan),
        Event::Resumed { amendment, .. } => {
            amendment.agent.iter_mut().for_each(|agent| withhold_agent(agent, &amendment.origins));
        }
        Event::GateOpened(gate)
            if plan.gates.iter().any(|it| it.name == gate.name && is_own_gate(&plan.origins, it)) =>
        {
            gate.question = format!("The gate `{}` did not pass. Go on?", gate.name);
            gate.summary.clone_from(&gate.question);
        }
        Event::GateOpened(gate) => {
            for key in excused_by(gate).filter(|key| key.check().is_some_and(|check| plan.hides(check))) {
                *key = key.clone().with_test_hashed();
            }
        }
        Event::Tried(trial) => {
            for result in trial.results.iter_mut().filter(|result| plan.hides(&result.name)) {
                *result = verdict_of(result);
            }
        }
        _ => {}
    }
}

fn excused_by(gate: &mut Gate) -> impl Iterator<Item = &mut FindingKey> {
    let excuses = gate.choices.iter_mut().filter_map(|choice| match &mut choice.effect {
        Effect::Excuse { excuses, .. } => Some(excuses),
        _ => None,
    });
    excuses.flatten().map(|excuse| &mut excuse.key)
}

/// All that others may know of a hidden check's result. The signature is a hash, by which a repeat is told.
pub fn verdict_of(result: &CheckResult) -> CheckResult {
    let Outcome { verdict, reason, ref signature, .. } = result.outcome;
    let outcome = Outcome { verdict, reason, signature: signature.clone(), ..Outcome::default() };
    let (name, tree, seconds) = (result.name.clone(), result.tree.clone(), result.seconds);
    CheckResult { name, outcome, tree, seconds, withheld: true, ..CheckResult::default() }
}

/// Gives the checks other names, wherever the event refers to one.
pub fn rename_checks(event: &mut Event, renamed: &BTreeMap<String, String>) {
    let names: Vec<&mut String> = match event {
        Event::Started(start) => start.plan.checks.iter_mut().map(|check| &mut check.name).collect(),
        Event::Reloaded { plan, .. } => plan.checks.iter_mut().map(|check| &mut check.name).collect(),
        Event::Tried(trial) => {
            trial.request.checks.iter_mut().chain(trial.results.iter_mut().map(|result| &mut result.name)).collect()
        }
        Event::GateOpened(gate) => excused_by(gate).filter_map(FindingKey::check_mut).collect(),
        Event::WaiversTaken(waivers) => waivers.iter_mut().filter_map(|waiver| waiver.key.check_mut()).collect(),
        Event::Aimed(target) => vec![&mut target.check],
        Event::Examined(examination) => examination.checks.iter_mut().map(|facts| &mut facts.name).collect(),
        _ => Vec::new(),
    };
    for name in names {
        if let Some(new) = renamed.get(name) {
            name.clone_from(new);
        }
    }
}

/// Whether the plan came from elsewhere without something that this machine's settings may have.
/// `is_set` tells which environment variables there are to put keys back from.
pub fn is_incomplete(plan: &Plan, is_set: &dyn Fn(&str) -> bool) -> bool {
    let has_no_model = matches!(&plan.agent, Some(Agent::Named(agent)) if agent.model.as_deref() == Some(WITHHELD));
    let lacks = |command: &String| {
        let mut keys = command.split("[secret=").skip(1).filter_map(|rest| rest.split_once(']'));
        command == WITHHELD || keys.any(|(name, _)| !is_set(name))
    };
    let lacks_paths = plan.copy.iter().any(|it| it.text == WITHHELD) || plan.writable == [WITHHELD];
    has_no_model || lacks_paths || commands(plan).iter().any(lacks)
}

/// Fills in what was withheld from `local`, the plan that the same spec gives here. What that lacks stays withheld,
/// unless a run can do without it.
pub fn restore(plan: &mut Plan, local: &Plan) {
    for (index, check) in plan.checks.iter_mut().enumerate().filter(|(_, check)| is_withheld(check)) {
        let by_name = local.checks.iter().chain(&local.other_checks).find(|it| it.name == check.name);
        if let Some(found) = by_name.or(local.checks.get(index).filter(|_| check.name == numbered(index))) {
            *check = Check { name: check.name.clone(), hidden: check.hidden || found.hidden, ..found.clone() };
        }
    }
    for gate in plan.gates.iter_mut().filter(|gate| gate.run == WITHHELD) {
        if let Some(found) = local.gates.iter().find(|it| it.name == gate.name) {
            gate.clone_from(found);
        }
    }
    if plan.setup == [WITHHELD] {
        plan.setup.clone_from(&local.setup);
    }
    if plan.copy.iter().any(|pattern| pattern.text == WITHHELD) {
        plan.copy.clone_from(&local.copy);
    }
    if plan.writable == [WITHHELD] {
        plan.writable.clone_from(&local.writable);
    }
    if plan.notify.as_deref() == Some(WITHHELD) {
        plan.notify.clone_from(&local.notify);
    }
    match (&mut plan.agent, &local.agent) {
        (Some(Agent::Named(agent)), Some(Agent::Named(found))) => {
            if agent.definition.as_ref().is_some_and(|it| it.run.as_deref() == Some(WITHHELD)) {
                agent.definition.clone_from(&found.definition);
                plan.origins.remove(&format!("agents.{}", agent.name));
            }
            if agent.model.as_deref() == Some(WITHHELD) {
                agent.model.clone_from(&found.model);
            }
        }
        (Some(agent), Some(found)) if agent.label() == WITHHELD => *agent = found.clone(),
        _ => {}
    }
    // A run can do without a fallback that is not known here.
    plan.fallback.retain_mut(|agent| {
        let known = local.agents().find(|it| it.label() == agent.label());
        !agent_commands(agent).iter().any(|it| it == WITHHELD) || known.map(|it| agent.clone_from(it)).is_some()
    });
    if let Some(reviewer) = plan.review.as_mut().filter(|it| agent_commands(it).iter().any(|it| it == WITHHELD))
        && let Some(known) = local.agents().find(|it| it.label() == reviewer.label())
    {
        reviewer.clone_from(known);
    }
    restore_keys(plan, &commands(local));
}

/// A command that lost a key is whole again where the settings here have the same command with some key in its place.
fn restore_keys(plan: &mut Plan, local: &[String]) {
    let checks = plan.checks.iter_mut().filter_map(|check| match &mut check.run {
        CommandLine::Shell(command) => Some(command),
        CommandLine::Words(_) => None,
    });
    let others = plan.setup.iter_mut().chain(plan.gates.iter_mut().map(|gate| &mut gate.run)).chain(&mut plan.notify);
    for command in checks.chain(others).filter(|command| command.contains("[secret=")) {
        let mut parts = command.split("[secret=");
        let first = parts.next().into_iter();
        let around = first.chain(parts.map(|part| part.split_once(']').map_or(part, |(_name, after)| after)));
        let pattern = around.map(regex::escape).collect::<Vec<_>>().join(r"\S+");
        let Ok(same) = Regex::new(&format!("^{pattern}$")) else { continue };
        local.iter().filter(|it| same.is_match(it)).take(1).for_each(|found| command.clone_from(found));
    }
}

/// Fails where a check or a gate of the run is not known here, since a verdict without it would say too much.
pub fn require_checks(plan: &Plan) -> Result<(), Problem> {
    let table = |kind: &str, name: &str| format!("a [{kind}.{name}] table");
    let checks = plan.checks.iter().enumerate().filter(|(_, check)| is_withheld(check));
    let checks =
        checks.map(|(index, it)| if it.name == numbered(index) { "`check`".into() } else { table("checks", &it.name) });
    let gates = plan.gates.iter().filter(|gate| gate.run == WITHHELD).map(|gate| table("gates", &gate.name));
    let lacking: Vec<String> = checks.chain(gates).collect();
    if lacking.is_empty() {
        return Ok(());
    }
    let message = "the run's hidden or private checks were not pushed with it, and without them it has no verdict";
    Err(Problem::new(Code::Inconclusive, message)
        .hint(format!("add {} to your own {OWN_CONFIG} and resume", lacking.join(" and ")))
        .hint("or push the run, and go on where it was started"))
}

/// Fails where a hidden check does not run here as it did elsewhere, as when its command is known and its script is not.
pub fn require_same_start(elsewhere: &[&CheckResult], here: &[CheckResult]) -> Result<(), Problem> {
    let kind = |result: &CheckResult| (result.outcome.verdict, result.outcome.reason);
    let differs =
        |ours: &&CheckResult| elsewhere.iter().any(|theirs| theirs.name == ours.name && kind(theirs) != kind(ours));
    let Some(result) = here.iter().find(differs) else { return Ok(()) };
    let message =
        format!("the hidden check `{}` does not give on the base what it gave where the run started", result.name);
    Err(Problem::new(Code::Inconclusive, message).hint("bring the files that it needs to this machine, and resume"))
}

/// Fails where the run's agent came from somebody's own config, and none is configured here.
pub fn require_agent(plan: &Plan) -> Result<(), Problem> {
    if !plan.agent.iter().flat_map(agent_commands).any(|command| command == WITHHELD) {
        return Ok(());
    }
    Err(Problem::usage("the run's agent came from somebody's own config, so it was not pushed with the run")
        .hint("name one: git loop resume --agent NAME"))
}
