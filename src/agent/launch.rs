//! From an agent's name to the command line of one turn.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::codex_config::{self, Restriction};
use super::opencode_rules::{self, ShellRules};
use super::preset::{Flag, PRESETS, Preset};
use super::stream::Dialect;
use super::{gemini_policies, permissions};
use crate::model::agent::{Agent, AgentDefinition, NamedAgent};
use crate::model::error::Problem;
use crate::model::plan::{Check, CommandLine};
use crate::model::text::{listed, nearest, one_line};
use crate::sys::environment::Environment;

const MODEL_VARIABLE: &str = "GIT_LOOP_MODEL";

/// An agent with its preset, its table and its flags resolved.
#[derive(Debug, Default)]
pub struct Launcher {
    preset: Option<&'static Preset>,
    definition: AgentDefinition,
}

/// What differs from one turn to the next.
#[derive(Clone, Copy, Debug)]
pub struct Setting<'a> {
    pub checks: &'a [Check],
    /// A strict sandbox is in force, so the agent need not be held to the checks.
    pub may_run_any_command: bool,
    /// What the agent will run with.
    pub env: &'a Environment,
    pub worktree: &'a Path,
    /// The user's own.
    pub checkout: &'a Path,
    /// A directory of the run's own, outside the worktree.
    pub scratch: &'a Path,
    /// A directory for build caches that only agents use, kept between runs.
    pub cache: &'a Path,
    /// Where the worktree's builds go, if that is outside it.
    pub builds: Option<&'a Path>,
    /// The shell command that judges an edit before it is made.
    pub guard: &'a str,
    /// The session to resume.
    pub session: Option<&'a str>,
    pub cost_left: Option<f64>,
}

#[derive(Debug, PartialEq)]
pub struct Launch {
    pub command: CommandLine,
    /// Besides those of the agent's table.
    pub env: Vec<(String, String)>,
    /// To be written first.
    pub files: Vec<(PathBuf, String)>,
}

impl Launcher {
    pub fn new(agent: &Agent) -> Result<Self> {
        match agent {
            Agent::Manual => Ok(Self::default()),
            Agent::Command(command) => {
                let definition = AgentDefinition { run: Some(command.clone()), ..AgentDefinition::default() };
                Ok(Self { preset: None, definition })
            }
            Agent::Named(agent) => Self::named(agent),
        }
    }

    fn named(agent: &NamedAgent) -> Result<Self> {
        let mut definition = agent.definition.clone().unwrap_or_default();
        definition.model = agent.model.clone().or(definition.model);
        definition.args.extend(agent.args.iter().cloned());
        let table = format!("[agents.{}]", one_line(&agent.name));
        let base = definition.preset.clone().unwrap_or_else(|| agent.name.clone());
        let preset = PRESETS.get(&base);
        if preset.is_none() && (agent.definition.is_none() || definition.preset.is_some()) {
            bail!(unknown_agent(&base));
        }
        match definition.run.as_deref().map(str::trim) {
            None if preset.is_some() => definition.program = definition.program.or(Some(base)),
            None | Some("") => bail!(
                Problem::usage(format!("{table} does not say what to run"))
                    .hint("add run = \"CMD\", a command that reads the brief on stdin, or preset = \"claude\"")
            ),
            Some(_) if definition.program.is_some() => bail!(
                Problem::usage(format!("{table} has both `run` and `program`"))
                    .hint("keep `run` for a whole command, or `program` to start a preset from another path")
            ),
            Some(run)
                if !places_arguments(run) && !permissions::is_simple(run) && !passed_on(&definition).is_empty() =>
            {
                bail!(
                    Problem::usage(format!(
                        "{table} runs several commands, so it is unclear which takes the arguments"
                    ))
                    .hint("write \"$@\" in `run` where --model and the arguments after `--` belong")
                )
            }
            Some(_) => {}
        }
        Ok(Self { preset, definition })
    }

    pub fn dialect(&self) -> Dialect {
        self.preset.map_or(Dialect::Text, |preset| preset.dialect)
    }

    /// The preset whose command line it runs.
    pub(super) fn preset(&self) -> Option<&'static Preset> {
        self.preset.filter(|_| self.definition.run.is_none())
    }

    /// What the brief should tell this agent besides.
    pub fn advice(&self) -> Option<&str> {
        let holds = |preset: &&Preset| preset.own_sandbox_unless.is_empty() || self.has_own_sandbox();
        self.preset().filter(holds).map(|preset| preset.advice.as_str()).filter(|advice| !advice.is_empty())
    }

    /// What the user's own config for Codex denies, unless their arguments choose a sandbox.
    pub(super) fn restriction(&self, checkout: &Path, env: &Environment) -> Option<Restriction> {
        let is_chosen = self.passes("--sandbox") || self.passes("-s") || !self.has_own_sandbox();
        (self.dialect() == Dialect::Codex && !is_chosen).then(|| codex_config::restriction(checkout, env))?
    }

    /// A preset's program, and the command that installs it.
    pub fn program(&self) -> Option<(&str, &str)> {
        self.definition.program.as_deref().zip(self.preset.map(|preset| preset.install.as_str()))
    }

    /// Directories that the agent leaves in the worktree's root, and that are no part of its work.
    pub fn temporary_files(&self) -> &[String] {
        self.preset.map_or(&[], |preset| &preset.temporary_files)
    }

    /// Where the agent keeps logins and sessions. A directory ends with `/`.
    pub fn state(&self) -> &[String] {
        self.preset.map_or(&[], |preset| &preset.state)
    }

    /// Whether the agent will run its commands in a sandbox of its own.
    pub fn has_own_sandbox(&self) -> bool {
        let switches = self.preset.map_or(&[][..], |preset| &preset.own_sandbox_unless);
        let is_passed = |switch: &String| self.definition.args.iter().any(|word| word.contains(switch));
        self.definition.run.is_none() && !switches.is_empty() && !switches.iter().any(is_passed)
    }

    /// The variables that the agent's table sets.
    pub fn variables(&self) -> impl Iterator<Item = (&String, &String)> {
        self.definition.env.iter()
    }

    /// Whether the user's own arguments have this flag.
    pub fn passes(&self, flag: &str) -> bool {
        self.definition.args.iter().any(|word| word.split('=').next() == Some(flag))
    }

    pub fn launch(&self, setting: &Setting<'_>) -> Result<Launch> {
        let mut launch = match (&self.definition.run, self.preset) {
            (None, Some(preset)) => self.launch_preset(preset, setting)?,
            (run, _) => self.launch_command(run.as_deref().unwrap_or_default(), setting),
        };
        launch.env.retain(|(name, _)| !self.definition.env.contains_key(name));
        Ok(launch)
    }

    fn launch_command(&self, run: &str, setting: &Setting<'_>) -> Launch {
        let arguments = passed_on(&self.definition);
        let command = if arguments.is_empty() {
            CommandLine::Shell(run.to_owned())
        } else {
            let script = if places_arguments(run) { run.to_owned() } else { format!("{} \"$@\"", run.trim_end()) };
            CommandLine::Words(["sh".into(), "-c".into(), script, "sh".into()].into_iter().chain(arguments).collect())
        };
        let env = [(MODEL_VARIABLE, self.definition.model.as_deref()), ("GIT_LOOP_SESSION", setting.session)];
        let env = env.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))).collect();
        Launch { command, env, files: Vec::new() }
    }

    fn launch_preset(&self, preset: &Preset, setting: &Setting<'_>) -> Result<Launch> {
        let mut user_policies = Vec::new();
        if preset.dialect == Dialect::Gemini {
            let paths = gemini_policies::of_the_user(setting.worktree, setting.env)?;
            user_policies.extend(paths.iter().map(|path| path.to_string_lossy().into_owned()));
        }
        let own_rules = match preset.dialect {
            Dialect::Opencode => ShellRules::of_the_user(setting.worktree, setting.env)?,
            _ => ShellRules::default(),
        };
        let permissions = match setting.may_run_any_command {
            true => permissions::for_any_command(preset.dialect),
            false => permissions::for_checks(preset.dialect, setting.checks, &own_rules),
        };
        let permissions = permissions.map(|ours| match preset.dialect {
            Dialect::Opencode => opencode_rules::after_the_users(ours, setting.env),
            _ => ours,
        });
        let key_file = preset.key_files.iter().map(|name| setting.checkout.join(name)).find(|file| file.is_file());
        let keys = key_file.as_ref().map(|file| own_keys(preset, file, setting.env)).transpose()?.unwrap_or_default();
        let values = [
            ("{model}", self.definition.model.clone()),
            ("{session}", setting.session.map(str::to_owned)),
            ("{cost_left}", setting.cost_left.map(|cost| ((cost * 1e6).ceil() / 1e6).to_string())),
            ("{worktree}", Some(setting.worktree.to_string_lossy().into_owned())),
            ("{scratch}", Some(setting.scratch.to_string_lossy().into_owned())),
            ("{cache}", Some(setting.cache.to_string_lossy().into_owned())),
            ("{builds}", setting.builds.map(|builds| builds.to_string_lossy().into_owned())),
            ("{settings}", Some(permissions::claude_settings(setting.guard, setting.checks))),
            ("{permissions}", permissions),
            ("{unrestricted}", self.restriction(setting.checkout, setting.env).is_none().then(String::new)),
            ("{key_file}", key_file.map(|file| file.to_string_lossy().into_owned())),
            ("{user_policies}", Some(user_policies.join(",")).filter(|paths| !paths.is_empty())),
        ];
        let fill = |word: &String| match values.iter().find(|(placeholder, _)| word.contains(placeholder)) {
            Some((placeholder, value)) => value.as_ref().map(|value| word.replace(placeholder, value)),
            None => Some(word.clone()),
        };
        let arguments = &self.definition.args;
        let is_passed = |flag: &String| self.passes(flag);
        let words_of = |flags: &[Flag]| -> Vec<String> {
            let wanted = flags.iter().filter(|flag| fill(&flag.needs).is_some() && !flag.unless.iter().any(is_passed));
            wanted.filter_map(|flag| flag.words.iter().map(fill).collect::<Option<Vec<_>>>()).flatten().collect()
        };
        let program = self.definition.program.iter().cloned().collect();
        let words = [program, words_of(&preset.options), arguments.clone(), words_of(&preset.closing)];
        Ok(Launch {
            command: CommandLine::Words(words.concat()),
            env: preset.env.iter().filter_map(|(name, value)| Some((name.clone(), fill(value)?))).chain(keys).collect(),
            files: preset
                .files
                .iter()
                .filter_map(|(name, text)| Some((setting.scratch.join(name), fill(text)?)))
                .collect(),
        })
    }
}

/// The agent's own variables in a dotenv file, which also has the project's secrets and so stays in the checkout.
fn own_keys(preset: &Preset, file: &Path, env: &Environment) -> Result<Vec<(String, String)>> {
    let bytes = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let pairs = text.lines().filter_map(|line| line.trim().trim_start_matches("export ").split_once('='));
    let is_wanted = |name: &str| preset.key_prefixes.iter().any(|it| name.starts_with(it)) && env.get(name).is_none();
    let own = pairs.map(|(name, value)| (name.trim(), value)).filter(|(name, _)| is_wanted(name));
    Ok(own.filter_map(|(name, value)| Some((name.to_owned(), shlex::split(value)?.join(" ")))).collect())
}

fn places_arguments(run: &str) -> bool {
    run.contains("$@") || run.contains("${@")
}

/// The arguments for a `run` command. The model is among them unless the command takes it from the environment.
fn passed_on(definition: &AgentDefinition) -> Vec<String> {
    let takes_model = definition.run.as_ref().is_some_and(|run| run.contains(MODEL_VARIABLE));
    let model = definition.model.iter().filter(|_| !takes_model).flat_map(|model| ["--model".into(), model.clone()]);
    model.chain(definition.args.iter().cloned()).collect()
}

fn unknown_agent(name: &str) -> Problem {
    let known = listed(PRESETS.keys(), PRESETS.len());
    let mut problem = Problem::usage(format!("unknown agent `{}`; the built-in ones are {known}", one_line(name)));
    if let Some(nearest) = nearest(name, PRESETS.keys().map(String::as_str)) {
        problem = problem.hint(format!("did you mean `{nearest}`?"));
    }
    problem.hint("for any other, give its command with --agent-cmd, or an [agents.NAME] table in .gitloop.toml")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn agent(name: &str, args: &[&str], table: Option<&str>) -> NamedAgent {
        NamedAgent {
            name: name.into(),
            model: Some("m1".into()),
            args: args.iter().map(|&word| word.into()).collect(),
            definition: table.map(|table| toml::from_str(table).unwrap()),
        }
    }

    fn launch(agent: &NamedAgent, session: Option<&str>) -> Launch {
        launch_with(agent, session, false, Path::new("/home/me"))
    }

    fn launch_with(agent: &NamedAgent, session: Option<&str>, may_run_any_command: bool, home: &Path) -> Launch {
        let mut env = Environment::default();
        env.set("GEMINI_CLI_HOME", home);
        let checks = [Check::shell("pytest -q"), Check { hidden: true, ..Check::shell("pytest holdout") }];
        let (worktree, scratch) = (Path::new("/wt"), Path::new("/scratch"));
        let setting = Setting {
            checks: &checks,
            may_run_any_command,
            env: &env,
            worktree,
            checkout: home,
            scratch,
            cache: scratch,
            builds: None,
            guard: "guard",
            session,
            cost_left: None,
        };
        Launcher::named(agent).unwrap().launch(&setting).unwrap()
    }

    fn line(agent: &NamedAgent, session: Option<&str>) -> String {
        let CommandLine::Words(words) = launch(agent, session).command else { panic!("expected words") };
        words.join(" ")
    }

    #[test]
    fn no_preset_skips_permissions_names_a_hidden_check_or_keeps_a_placeholder() {
        for name in PRESETS.keys() {
            let all = format!("{:?}", launch(&agent(name, &[], None), Some("s1")));
            assert!(all.contains(r#""--model", "m1""#), "{all}");
            for unwanted in ["dangerously", "yolo", "bypass", "holdout", "{session}", "{scratch}", "{permissions}"] {
                assert!(!all.contains(unwanted), "{name} has {unwanted}: {all}");
            }
            assert_eq!(all.contains("pytest -q"), !["codex", "aider"].contains(&name.as_str()), "{all}");
        }
    }

    #[test]
    fn a_strict_sandbox_allows_any_command_and_opencode_keeps_the_users_rule_on_edits() {
        let strict = |name| launch_with(&agent(name, &[], None), None, true, Path::new("/home/me"));
        assert!(strict("claude").command.to_string().contains("--allowedTools Bash --settings"));
        assert!(!strict("gemini").files[0].1.contains("commandPrefix"));
        assert!(!strict("opencode").env[0].1.contains("bash"));
        for launch in [strict("opencode"), launch(&agent("opencode", &[], None), None)] {
            assert!(!launch.env[0].1.contains("edit"), "{launch:?}");
        }
    }

    #[test]
    fn gemini_still_loads_the_users_own_policies() {
        let home = tempfile::tempdir().unwrap();
        let line = || launch_with(&agent("gemini", &[], None), None, false, home.path()).command.to_string();
        assert!(line().contains(&format!("--policy {}/.gemini/policies --policy /scratch", home.path().display())));
        std::fs::create_dir(home.path().join(".gemini")).unwrap();
        std::fs::write(home.path().join(".gemini/settings.json"), "// mine\n{\"policyPaths\": [\"/team\"]}").unwrap();
        assert!(line().contains("--policy /team --policy /scratch"), "{}", line());
    }

    #[test]
    fn a_session_is_resumed_only_on_request() {
        for (name, resumes) in [
            ("claude", "--resume s1 --extra"),
            ("codex", "--extra resume s1 -"),
            ("opencode", "--session s1 --extra"),
            ("gemini", "--resume s1 --extra"),
            ("aider", "--restore-chat-history --extra"),
        ] {
            let agent = agent(name, &["--extra"], None);
            assert!(line(&agent, Some("s1")).ends_with(resumes), "{name}");
            assert!(!["resume", "--session", "--restore"].iter().any(|word| line(&agent, None).contains(word)));
        }
    }

    #[test]
    fn a_preset_gives_way_to_the_users_own_flags() {
        assert!(!line(&agent("gemini", &["--yolo"], None), None).contains("auto_edit"));
        assert!(!line(&agent("codex", &["--sandbox=read-only"], None), None).contains("workspace-write"));
    }

    #[test]
    fn a_table_adjusts_a_preset_or_stands_alone() {
        let fast = agent("fast", &["-b"], Some("preset = 'codex'\nprogram = '/opt/cx'\nargs = ['-a']"));
        assert!(line(&fast, None).starts_with("/opt/cx exec") && line(&fast, None).ends_with("-a -b -"));
        assert_eq!(
            line(&agent("mine", &["-x"], Some("run = 'bot go'")), None),
            r#"sh -c bot go "$@" sh --model m1 -x"#
        );
        let by_variable = launch(&agent("mine", &[], Some("run = 'bot -m $GIT_LOOP_MODEL | cat'")), None);
        assert_eq!(by_variable.env, [("GIT_LOOP_MODEL".into(), "m1".into())]);
    }

    #[test]
    fn what_cannot_be_started_is_refused_with_the_way_out() {
        for (agent, expected) in [
            (agent("cluade", &[], None), "did you mean `claude`?"),
            (agent("mine", &[], Some("preset = 'Codex'")), "did you mean `codex`?"),
            (agent("mine", &[], Some("")), "add run"),
            (agent("mine", &[], Some("run = 'bot | tee log'")), "$@"),
        ] {
            let problem: Problem = Launcher::named(&agent).unwrap_err().downcast().unwrap();
            assert!(problem.hints[0].contains(expected), "{problem:?}");
        }
    }
}
