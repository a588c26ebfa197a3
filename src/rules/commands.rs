//! All that a plan would run, or hand to what it runs: what a person must see before they trust someone else's.

use super::withheld;
use crate::model::agent::Agent;
use crate::model::plan::Plan;

pub fn listed(plan: &Plan) -> Vec<(&'static str, String)> {
    let mut commands = Vec::new();
    commands.extend(plan.setup.iter().map(|command| ("setup", command.clone())));
    commands.extend(plan.checks.iter().map(|check| match check.cwd.is_root() {
        _ if withheld::is_withheld(check) => {
            ("check", format!("{}  (not pushed; it comes from your settings)", check.name))
        }
        true => ("check", check.run.to_string()),
        false => ("check", format!("{}  (in {}/)", check.run, check.cwd)),
    }));
    commands.extend(plan.gates.iter().map(|gate| ("gate", gate.run.clone())));
    commands.extend(plan.agents().filter_map(|agent| match agent {
        Agent::Manual => None,
        Agent::Command(command) => Some(("agent", command.clone())),
        Agent::Named(agent) => {
            let model = agent.model.iter().map(|model| format!("--model {model}"));
            let definition = agent.definition.iter().filter_map(|it| serde_json::to_string(it).ok());
            let words = [agent.name.clone()].into_iter().chain(model).chain(agent.args.clone()).chain(definition);
            Some(("agent", words.collect::<Vec<_>>().join(" ")))
        }
    }));
    commands.extend(plan.notify.iter().map(|command| ("notify", command.clone())));
    commands.extend(plan.copy.iter().map(|pattern| ("copy", pattern.text.clone())));
    commands.push(("sandbox", plan.sandbox.name().to_owned()));
    commands.extend(plan.writable.iter().map(|path| ("writable", path.clone())));
    commands
}
