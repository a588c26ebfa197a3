//! The levels of settings, strongest first, folded into one plan.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::collections::HashSet;

use anyhow::Result;

use super::paths::{Project, patterns};
use super::settings::{AgentChoice, Given, INHERITED_TIMEOUT, Key, Setting, Settings, given, shell_check, unique};
use super::source::{Document, REPO_CONFIG};
use super::spec::leftovers::{self, Demand, Planned};
use super::{Needs, Request, Source, detect, file, missing, spec};
use crate::lang;
use crate::lang::commands::nothing_is_staged;
use crate::model::agent::{Agent, NamedAgent};
use crate::model::error::Problem;
use crate::model::gate::{BUILT_IN_GATES, USER_GATE_CHOICES};
use crate::model::path::RepoPath;
use crate::model::plan::{Check, OWN_CONFIG, PROJECT, Plan};
use crate::model::text::{listed, nearest, one_line};
use crate::rules::bounds::Bounds;

pub fn resolve(request: Request) -> Result<Plan> {
    resolve_with(&spec::SpecReader::default(), request)
}

pub(super) fn resolve_with(reader: &spec::SpecReader, request: Request) -> Result<Plan> {
    let project = Project { files: request.files, root: request.root, depth: 0 };
    let mut plan = Plan::default();
    let mut levels = vec![from_flags(&request)?];
    let (mut home, mut join_tests, mut explained) = (RepoPath::default(), None, Vec::new());
    let parsed = request.spec.as_ref().map(spec::ParsedSpec::of).transpose()?;
    if let Some((source, parsed)) = request.spec.as_ref().zip(parsed.as_ref()) {
        let spec = spec::read(reader, parsed, project, &request.flags.checks)?;
        (plan.title, plan.prose, plan.criteria) = (parsed.title.clone(), parsed.prose.clone(), spec.criteria);
        if !spec.home.is_root() {
            plan.prose += &format!("\n\nThe paths and commands above start from `{}/`.", spec.home);
        }
        let file_name = || source.shown.rsplit('/').next().unwrap_or_default().to_owned();
        let name = source.in_repo.as_ref().map_or_else(file_name, |path| path.to_text().into_owned());
        plan.spec = (!source.is_typed()).then_some(name);
        plan.limits.protected.extend(source.in_repo.clone());
        (home, join_tests, explained) = (spec.home, spec.join_tests, spec.explained);
        (plan.after, plan.id) =
            ([&spec.front_matter.after[..], &spec.sections.after].concat(), spec.sections.id.clone());
        spec::place_checks(request.files, &home, levels[0].check.iter_mut().flat_map(|typed| &mut typed.value));
        levels.extend([spec.front_matter, spec.sections]);
    }
    // A list is compared with its text once all its plans are made.
    let whole_spec = parsed.filter(|_| !reader.is_for_list);
    let own_levels = levels.len();
    for source in [&request.repo_config, &request.user_config].into_iter().flatten() {
        let document = Document::of(source)?;
        let mut level = file::read(&document, 0..document.text.len(), project)?;
        if let Some(after) = level.after.first() {
            let problem = Problem::usage(format!("{}: `after` would make every spec wait", after.origin));
            return Err(problem.hint("move it to the front matter of the spec that is to wait").into());
        }
        level.agents.values_mut().for_each(|agent| agent.is_private = source.in_repo.is_none());
        levels.push(level);
    }
    plan.limits.protected.push(REPO_CONFIG.into());

    let spec_path = request.spec.as_ref().and_then(|it| it.in_repo.as_ref());
    let detected = LazyCell::new(|| detect::checks_for(request.files, &home, spec_path));
    let detect = || (*detected).clone();
    let levels = Levels(levels);
    plan.notes = levels.remarks(request.needs)?;
    levels.fill_limits(&mut plan);
    levels.fill_settings(&mut plan);
    levels.fill_sandbox(&mut plan);
    levels.fill_checks(&mut plan, 0, own_levels);
    if let Some(join) = join_tests.filter(|_| request.needs.has_checks()) {
        levels.join_tests(&mut plan, own_levels, join, detect)?;
    }
    levels.fill_agent(&mut plan, &request.flags.agent_args)?;
    levels.fill_review(&mut plan);
    levels.fill_gates(&mut plan)?;
    if plan.checks.is_empty()
        && request.needs.has_checks()
        && let Some(detected) = detect()
    {
        plan.origins.insert("check".into(), detected.origin);
        plan.checks = detected.value;
    }
    levels.add_other_checks(&mut plan, own_levels, request.needs);
    // `init` writes the detected commands into a config or a spec, where they still stand for all the project's tests.
    let is_planned = |it: &Check| plan.checks.iter().any(|check| check.with_directory() == it.with_directory());
    let has_the_detected =
        || request.needs == Needs::Everything && detect().is_some_and(|it| it.value.iter().all(is_planned));
    plan.nested_projects =
        levels.pick(&mut plan.origins, "nested_projects", |it| &it.nested_projects).unwrap_or_else(has_the_detected);
    // A list is refused by its planner, which sees the commands of all its tasks.
    if plan.checks.is_empty() && request.needs.has_checks() && !reader.is_for_list {
        let refusal = no_check("no check is given", request.needs);
        return Err(match &whole_spec {
            Some(spec) => leftovers::with_commands(refusal, spec, project).into(),
            None => refusal.into(),
        });
    }
    for check in plan.checks.iter_mut().chain(&mut plan.other_checks) {
        if check.timeout == INHERITED_TIMEOUT {
            check.timeout = plan.timeout;
        }
    }
    for check in plan.checks.iter_mut().filter(|check| request.needs == Needs::Everything && !check.hidden) {
        check.reads_staged_files = lang::commands::scripts(check, request.files).reads_staged_files;
        plan.notes.extend(check.reads_staged_files.then(|| nothing_is_staged(check)));
    }
    if request.needs != Needs::Settings {
        for key in ["allow", "budget", "max_passes"] {
            plan.origins.entry(key.into()).or_insert_with(|| "default".into());
        }
    }
    if let Some(Source { shown, .. }) = &request.spec {
        plan.notes.extend(missing::denied(&plan, shown, request.files).filter(|_| request.needs != Needs::Settings));
        plan.notes.extend(missing::checked(&plan, request.files).filter(|_| request.needs == Needs::Everything));
    }
    if let Some(parsed) = whole_spec.filter(|_| matches!(request.needs, Needs::Everything | Needs::Limits)) {
        let (plans, own_lines) = (std::slice::from_ref(&plan), vec![(0..usize::MAX, 0)]);
        let planned = Planned { plans, own_lines, explained: &explained, origins: &[], home };
        let mut notes = leftovers::notes(&parsed, project, &planned);
        notes.retain(|demand, _| *demand != Demand::Check || request.needs == Needs::Everything);
        plan.notes.extend(notes.into_values());
    }
    Ok(plan)
}

fn is_in_repo_config<T>(setting: &Given<T>) -> bool {
    setting.origin.starts_with(REPO_CONFIG)
}

pub(super) fn no_check(lack: &str, needs: Needs) -> Problem {
    let problem = Problem::usage(format!("{lack}, and no test command was found in this project's manifests"));
    let flag = if needs == Needs::Checks { "git loop check -- COMMAND" } else { "--check 'COMMAND'" };
    problem.hint(format!("name one: {flag}")).hint(format!("or keep it in {REPO_CONFIG}: check = \"COMMAND\""))
}

fn from_flags(request: &Request) -> Result<Settings> {
    let flags = &request.flags;
    let paths = |typed: &[String], flag: &str| -> Result<_> {
        let patterns = patterns(typed, flag, request.files, request.root, &request.cwd)?;
        Ok(given(patterns, flag).filter(|_| !typed.is_empty()))
    };
    let text = |typed: &Option<String>, flag: &str| typed.clone().map(|typed| file::text(flag, typed)).transpose();
    let zeros = [
        (flags.budget == Some(0), "--budget"),
        (flags.max_passes == Some(0), "--max-passes"),
        (flags.max_time.is_some_and(|time| time.is_zero()), "--max-time"),
    ];
    if let Some((_, flag)) = zeros.iter().find(|(is_zero, _)| *is_zero) {
        return Err(Problem::usage(format!("`{flag}` cannot be 0")).hint("give more than 0, or leave it out").into());
    }
    let agents = [
        text(&flags.agent, "--agent")?.and_then(|name| given(AgentChoice::named(name), "--agent")),
        text(&flags.agent_cmd, "--agent-cmd")?.and_then(|command| given(AgentChoice::Command(command), "--agent-cmd")),
        given(AgentChoice::Manual, "--manual").filter(|_| flags.manual),
    ];
    let mut agents = agents.into_iter().flatten();
    let agent = agents.next();
    if let (Some(first), Some(second)) = (&agent, agents.next()) {
        let message = format!("{} and {} each choose the agent", first.origin, second.origin);
        return Err(Problem::usage(message).hint("keep one of the two").into());
    }
    let checks = flags.checks.iter().map(|command| file::text("--check", command.clone()).map(shell_check));
    let max_cost = flags.max_cost.map(|dollars| file::cost("--max-cost", dollars)).transpose()?;
    Ok(Settings {
        allow: paths(&flags.allow, "--allow")?,
        deny: paths(&flags.deny, "--deny")?,
        budget: flags.budget.and_then(|lines| given(lines, "--budget")),
        max_passes: flags.max_passes.and_then(|passes| given(passes, "--max-passes")),
        check: given(checks.collect::<Result<_, _>>()?, "--check").filter(|_| !flags.checks.is_empty()),
        agent,
        model: text(&flags.model, "--model")?.and_then(|model| given(model, "--model")),
        refactor: flags.refactor.then_some(true).and_then(|refactor| given(refactor, "--refactor")),
        max_cost: max_cost.and_then(|dollars| given(dollars, "--max-cost")),
        max_time: flags.max_time.and_then(|time| given(time, "--max-time")),
        sandbox: flags.sandbox.and_then(|sandbox| given(sandbox, "--sandbox")),
        ..Settings::default()
    })
}

/// Strongest first.
struct Levels(Vec<Settings>);

impl Levels {
    /// The notes that still apply, or every doubt that no stronger level settles.
    fn remarks(&self, needs: Needs) -> Result<Vec<String>, Problem> {
        let is_needed = |key| match needs {
            Needs::Everything => true,
            Needs::Checks => key == Key::Check,
            Needs::Limits => matches!(key, Key::Allow | Key::Deny | Key::Budget),
            Needs::Settings => false,
        };
        let (mut notes, mut doubts) = (Vec::new(), Vec::<&Problem>::new());
        for (position, level) in self.0.iter().enumerate() {
            let is_open = |key| is_needed(key) && !self.0[..position].iter().any(|stronger| stronger.gives(key));
            // A denial that we could not read does no harm if the plan lists the paths that may change.
            let is_bounded = self.0[..position].iter().any(|stronger| stronger.gives(Key::Allow));
            let mut doubted = Vec::new();
            for (key, doubt) in &level.doubts {
                if is_open(*key) && !doubted.contains(key) && !(*key == Key::Deny && is_bounded) {
                    doubted.push(*key);
                    doubts.push(doubt);
                }
            }
            let applies = |(key, _): &&(Key, String)| is_open(*key) || (*key == Key::Deny && is_needed(*key));
            notes.extend(level.notes.iter().filter(applies).map(|(_, note)| note.clone()));
        }
        if doubts.is_empty() {
            return Ok(unique(notes, String::clone));
        }
        let messages: Vec<_> = doubts.iter().map(|doubt| doubt.message.as_str()).collect();
        let hints = unique(doubts.iter().flat_map(|doubt| doubt.hints.clone()), String::clone);
        Err(Problem { hints, ..Problem::usage(messages.join("\n")) })
    }

    /// The strongest value of a key, whose origin is recorded.
    fn pick<T: Clone>(
        &self,
        origins: &mut BTreeMap<String, String>,
        key: &str,
        field: fn(&Settings) -> &Setting<T>,
    ) -> Option<T> {
        let Given { value, origin } = self.0.iter().find_map(|level| field(level).clone())?;
        origins.insert(key.to_owned(), origin);
        Some(value)
    }

    fn fill_limits(&self, plan: &mut Plan) {
        let Plan { limits, origins, .. } = plan;
        let denials: Vec<_> = self.0.iter().filter_map(|level| level.deny.as_ref()).collect();
        limits.deny = unique(denials.iter().flat_map(|deny| deny.value.clone()), |pattern| pattern.text.clone());
        if !limits.deny.is_empty() {
            let places: Vec<_> = denials.iter().map(|deny| deny.origin.as_str()).collect();
            origins.insert("deny".into(), places.join(", "));
        }
        let mut allow = self.pick(origins, "allow", |level| &level.allow).unwrap_or_default();
        if let Some(level) = self.0.iter().find(|it| it.allow.is_some()) {
            let denials = Bounds::new(limits);
            allow.extend(
                level.git_add_paths.iter().filter(|it| denials.objection(&it.text[..].into()).is_none()).cloned(),
            );
            limits.allows_tests = level.allow_is_forecast;
        }
        limits.allow = unique(allow, |pattern| pattern.text.clone());
        if let Some(budget) = self.pick(origins, "budget", |level| &level.budget) {
            (limits.budget, limits.budget_is_default) = (budget, false);
        }
        limits.uncounted = self.pick(origins, "uncounted", |level| &level.uncounted);
    }

    fn fill_settings(&self, plan: &mut Plan) {
        let origins = &mut plan.origins;
        plan.max_passes = self.pick(origins, "max_passes", |level| &level.max_passes).unwrap_or(plan.max_passes);
        plan.require = unique(self.pick(origins, "require", |level| &level.require).unwrap_or_default(), String::clone);
        plan.setup = self.pick(origins, "setup", |level| &level.setup).unwrap_or_default();
        plan.setup_inputs = self.pick(origins, "setup_inputs", |level| &level.setup_inputs).unwrap_or_default();
        plan.copy = self.pick(origins, "copy", |level| &level.copy).unwrap_or_default();
        plan.outputs = self.pick(origins, "outputs", |level| &level.outputs).unwrap_or_default();
        plan.timeout = self.pick(origins, "timeout", |level| &level.timeout).unwrap_or(plan.timeout);
        plan.agent_timeout = self.pick(origins, "agent_timeout", |it| &it.agent_timeout).unwrap_or(plan.agent_timeout);
        plan.stable = self.pick(origins, "stable", |level| &level.stable).unwrap_or(plan.stable);
        plan.refactor = self.pick(origins, "refactor", |level| &level.refactor).unwrap_or_default();
        plan.jobs = self.pick(origins, "jobs", |level| &level.jobs);
        plan.continue_session = self.pick(origins, "continue_session", |it| &it.continue_session).unwrap_or_default();
        plan.max_cost = self.pick(origins, "max_cost", |level| &level.max_cost);
        plan.max_time = self.pick(origins, "max_time", |level| &level.max_time);
        plan.notify = self.pick(origins, "notify", |level| &level.notify).filter(|command| !command.trim().is_empty());
    }

    /// Of the files the strictest holds, so that a spec or a repository cannot undo the user's own setting.
    fn fill_sandbox(&self, plan: &mut Plan) {
        let strictest = || self.0.iter().rev().filter_map(|level| level.sandbox.as_ref()).max_by_key(|it| it.value);
        if let Some(Given { value, origin }) = self.0[0].sandbox.as_ref().or_else(strictest) {
            plan.sandbox = *value;
            plan.origins.insert("sandbox".into(), origin.clone());
        }
        let lists: Vec<_> = self.0.iter().filter_map(|level| level.writable.as_ref()).collect();
        plan.writable = unique(lists.iter().flat_map(|list| list.value.clone()), String::clone);
        if !plan.writable.is_empty() {
            let places: Vec<_> = lists.iter().map(|list| list.origin.as_str()).collect();
            plan.origins.insert("writable".into(), places.join(", "));
        }
    }

    /// Puts the config's checks, or else the detected ones, before those that a spec's sections give.
    fn join_tests(
        &self,
        plan: &mut Plan,
        own_levels: usize,
        join: spec::JoinTests,
        detect: impl FnOnce() -> Setting<Vec<Check>>,
    ) -> Result<(), Problem> {
        if self.0[..own_levels - 1].iter().any(|stronger| stronger.gives(Key::Check)) {
            return Ok(());
        }
        let mut of_config = Plan::default();
        self.fill_checks(&mut of_config, own_levels, own_levels);
        let configured = of_config.origins.remove("check").and_then(|origin| given(of_config.checks, origin));
        let Some(tests) = configured.or_else(detect) else { return join.if_missing.map_or(Ok(()), Err) };
        plan.checks = unique(tests.value.into_iter().chain(plan.checks.drain(..)), |check| check.name.clone());
        let own = self.0[own_levels - 1].check.iter().map(|it| it.origin.clone());
        plan.origins.insert("check".into(), own.chain([tests.origin]).collect::<Vec<_>>().join(", "));
        Ok(())
    }

    /// From the strongest level at or after `from`. The first `own_levels` are the flags and the spec.
    fn fill_checks(&self, plan: &mut Plan, from: usize, own_levels: usize) {
        let Some(position) = (from..self.0.len()).find(|&at| self.0[at].gives(Key::Check)) else { return };
        let level = &self.0[position];
        let tables = self.tables();
        // A table in the front matter adds to the spec's own commands: one file cannot mean to cancel itself.
        let sections = self.0.get(position + 1).filter(|_| position + 1 < own_levels);
        let commands = level.check.as_ref().or(sections.and_then(|sections| sections.check.as_ref()));
        let own_tables = level.named_checks.as_ref().map_or(&[][..], |tables| &tables.value);
        let with_table = |check: &Check| {
            let is_same = |table: &&Check| table.run == check.run && table.cwd == check.cwd;
            let named = tables.iter().find(|table| table.name == check.name).or(own_tables.iter().find(is_same));
            let lock = tables.iter().find(is_same).map_or(&check.lock, |table| &table.lock).clone();
            named.cloned().unwrap_or(Check { lock, ..check.clone() })
        };
        let listed = commands.iter().flat_map(|commands| &commands.value).map(with_table);
        plan.checks = unique(listed.chain(own_tables.iter().cloned()), |check| check.name.clone());
        let origins: Vec<_> = commands.into_iter().chain(&level.named_checks).map(|it| it.origin.as_str()).collect();
        plan.origins.insert("check".into(), origins.join(", "));
    }

    /// The strongest `[checks.NAME]` table of each name.
    fn tables(&self) -> Vec<Check> {
        unique(self.0.iter().flat_map(Settings::tables).cloned(), |check| check.name.clone())
    }

    /// Adds the tables that always run, keeps the rest to be asked for by name, and says what a spec has displaced.
    fn add_other_checks(&self, plan: &mut Plan, own_levels: usize, needs: Needs) {
        for table in self.tables() {
            let is_the_same_command = |check: &Check| check.run == table.run && check.cwd == table.cwd;
            match plan.checks.iter().position(|check| check.name == table.name) {
                Some(_) => {}
                None if table.always => {
                    plan.checks.retain(|check| !is_the_same_command(check));
                    plan.checks.push(table);
                }
                None => plan.other_checks.push(table),
            }
        }
        let running: HashSet<_> = plan.checks.iter().map(|check| &check.name).collect();
        for tables in self.0.iter().filter_map(|level| level.named_checks.as_ref()) {
            for table in tables.value.iter().filter(|table| running.contains(&table.name)) {
                plan.origins.entry(format!("checks.{}", table.name)).or_insert_with(|| tables.origin.clone());
            }
        }

        let is_the_specs =
            self.0.iter().position(|it| it.gives(Key::Check)).is_some_and(|it| 0 < it && it < own_levels);
        let of_the_project = |level: &&Settings| level.check.iter().chain(&level.named_checks).any(is_in_repo_config);
        let Some(config) = self.0[own_levels..].iter().find(of_the_project).filter(|_| is_the_specs) else { return };
        let runs = |it: &&Check| running.contains(&it.name) || plan.checks.iter().any(|check| check.run == it.run);
        let displaced = config.check.iter().flat_map(|it| &it.value).chain(config.tables()).filter(|it| !runs(it));
        let names = listed(displaced.map(|check| format!("`{}`", one_line(&check.name))), 5);
        if !names.is_empty() && needs == Needs::Everything {
            plan.notes.push(format!(
                "the spec's checks replace {names} of {REPO_CONFIG}; a [checks.NAME] with `always = true` joins them"
            ));
        }
    }

    fn fill_agent(&self, plan: &mut Plan, args: &[String]) -> Result<(), Problem> {
        let Some(choice) = self.pick(&mut plan.origins, "agent", |level| &level.agent) else { return Ok(()) };
        if !matches!(choice, AgentChoice::Named(_)) && (self.0[0].model.is_some() || !args.is_empty()) {
            return Err(Problem::usage("--model, and words after --, are passed on only to a named agent")
                .hint("use --agent NAME, or write them into the agent's command"));
        }
        // A `model` in a file that also names another agent is for that agent only.
        let suits = |level: &&Settings| level.agent.as_ref().is_none_or(|agent| agent.value == choice);
        let model = self.0.iter().filter(suits).find_map(|level| level.model.clone());
        plan.agent = Some(match choice {
            AgentChoice::Manual => Agent::Manual,
            AgentChoice::Command(command) => Agent::Command(command),
            AgentChoice::Named(name) => {
                plan.origins.extend(model.as_ref().map(|model| ("model".to_owned(), model.origin.clone())));
                let agent = self.named_agent(name, &mut plan.origins);
                Agent::Named(NamedAgent { model: model.map(|it| it.value), args: args.to_vec(), ..agent })
            }
        });
        let mut names = self.pick(&mut plan.origins, "fallback", |level| &level.fallback).unwrap_or_default();
        names.retain(|name| !plan.is_manual() && plan.agent.as_ref().is_some_and(|agent| agent.label() != name));
        let agents = unique(names, String::clone).into_iter().map(|name| self.named_agent(name, &mut plan.origins));
        plan.fallback = agents.map(Agent::Named).collect();
        Ok(())
    }

    /// With its `[agents.NAME]` table, whose origin is recorded.
    fn named_agent(&self, name: String, origins: &mut BTreeMap<String, String>) -> NamedAgent {
        let definition = self.0.iter().find_map(|level| level.agents.get(&name)).cloned();
        let origin = definition.as_ref().map(|it| if it.is_private { OWN_CONFIG } else { PROJECT });
        origins.extend(origin.map(|origin| (format!("agents.{name}"), origin.to_owned())));
        NamedAgent { name, definition, ..NamedAgent::default() }
    }

    fn fill_review(&self, plan: &mut Plan) {
        let name = self.pick(&mut plan.origins, "review", |level| &level.review).filter(|name| !name.is_empty());
        plan.review = name.map(|name| Agent::Named(self.named_agent(name, &mut plan.origins)));
    }

    fn fill_gates(&self, plan: &mut Plan) -> Result<(), Problem> {
        let gates = self.0.iter().flat_map(|level| &level.gates).map(|gate| gate.value.clone());
        plan.gates = unique(gates, |gate| gate.name.clone());
        for gate in self.0.iter().flat_map(|level| &level.gates) {
            plan.origins.entry(format!("gates.{}", gate.value.name)).or_insert_with(|| gate.origin.clone());
        }
        let own = plan.gates.iter().map(|gate| (gate.name.as_str(), USER_GATE_CHOICES));
        let known: BTreeMap<_, _> = BUILT_IN_GATES.into_iter().chain(own).collect();
        for (gate, Given { value: typed, origin }) in self.0.iter().flat_map(|level| &level.answers) {
            let found = known.get_key_value(gate.as_str()).or_else(|| known.get_key_value(&*gate.replace('_', "-")));
            let Some((&gate, choices)) = found else {
                let all = || format!("the gates are {}", known.keys().copied().collect::<Vec<_>>().join(", "));
                let hint = nearest(gate, known.keys().copied()).map_or_else(all, |it| format!("did you mean `{it}`?"));
                return Err(Problem::usage(format!("{origin}: there is no gate `{}`", one_line(gate))).hint(hint));
            };
            let Some(choice) = choices.iter().find(|choice| choice.eq_ignore_ascii_case(typed.trim())) else {
                let message = format!("{origin}: `{}` is not an answer to the `{gate}` gate", one_line(typed));
                return Err(Problem::usage(message).hint(format!("its answers are {}", choices.join(", "))));
            };
            plan.answers.entry(gate.to_owned()).or_insert_with(|| (*choice).to_owned());
            plan.origins.entry(format!("answers.{gate}")).or_insert_with(|| origin.clone());
        }
        Ok(())
    }
}
