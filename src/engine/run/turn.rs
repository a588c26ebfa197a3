//! One turn of the agent.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use jiff::{Timestamp, ZonedDateTime};

use super::requests;
use crate::agent::lines::Lines;
use crate::agent::{Cause, Dialect, Launcher, Setting, StreamReader, edit_guard, next_try};
use crate::engine::worktree::provision::Context;
use crate::engine::worktree::sandbox::{self, AgentNeeds, Policy};
use crate::engine::worktree::{dependency_watch, isolation};
use crate::git::private::Occupant;
use crate::git::worktree::Worktree;
use crate::model::agent::{Turn, Usage, UsageLimit};
use crate::model::check::Ending;
use crate::model::progress::{Observer, Progress};
use crate::model::sandbox::Sandbox;
use crate::model::state::RunState;
use crate::rules::brief::brief;
use crate::rules::caps;
use crate::store::live::LiveOutput;
use crate::store::secrets;
use crate::sys::environment::Environment;
use crate::sys::lock::Lock;
use crate::sys::process::{Job, Stream, Wiring};
use crate::sys::{disk, signal};

/// One event can hold a whole file that the agent wrote.
const LONGEST_EVENT: usize = 8 << 20;
const LONGEST_LINE: usize = 4096;

/// What stays the same when a turn is retried in a new session.
struct TurnRunner<'a> {
    context: Context<'a>,
    state: &'a RunState,
    worktree: &'a Worktree,
    launcher: Launcher,
    env: Environment,
    scratch: &'a Path,
    cache: &'a Path,
    builds: Option<&'a Path>,
    live: LiveOutput,
    presence: Lock,
    brief: &'a str,
}

/// What a turn is for.
pub struct Assignment<'a> {
    pub brief: String,
    /// For the spinner, and for the agent's live output.
    pub doing: String,
    pub heading: String,
    /// Holds the agent's settings and sessions.
    pub scratch: PathBuf,
    /// The session to go on with.
    pub session: Option<&'a str>,
}

pub fn take_turn(
    context: Context<'_>,
    state: &RunState,
    worktree: &Worktree,
    env: Environment,
    builds: Option<&Path>,
) -> Result<Turn> {
    let pass = state.passes() + 1;
    let was_cut_short = state.turns_of(pass).any(|turn| turn.limit.is_some() && turn.session == state.session);
    let assignment = Assignment {
        brief: brief(state),
        doing: format!("pass {pass}: the agent is working"),
        heading: format!("pass {pass}"),
        scratch: context.workspace.layout.agent_scratch(&state.start.run),
        session: state.session.as_deref().filter(|_| state.plan.continue_session || was_cut_short),
    };
    take(context, state, worktree, env, builds, &assignment)
}

/// Runs the agent of `state`'s plan.
pub fn take(
    context: Context<'_>,
    state: &RunState,
    worktree: &Worktree,
    mut env: Environment,
    builds: Option<&Path>,
    Assignment { brief, doing, heading, scratch, session }: &Assignment,
) -> Result<Turn> {
    let launcher = Launcher::new(state.plan.agent.as_ref().context("the plan names no agent")?)?;
    let pass = state.passes() + 1;
    env.set("GIT_LOOP_RUN", &state.start.run);
    env.set("GIT_LOOP_TASK", &state.plan.title);
    env.set("GIT_LOOP_PASS", pass.to_string());
    launcher.variables().for_each(|(name, value)| env.set(name, secrets::agent_variable(name, value)));
    requests::put_on_path(worktree.repo(), &mut env)?;
    context.observer.progress(Progress::Doing(doing));

    let cache = &context.workspace.layout.private().join("agent-cache");
    let live = LiveOutput::of(&context.workspace.layout.run(&state.start.run));
    live.add(&[format!("── {heading} ──")]);
    let presence = Lock::wait(&context.workspace.layout.run(&state.start.run).agent_lock())?;
    let runner = TurnRunner { context, state, worktree, launcher, env, scratch, cache, builds, live, presence, brief };
    let in_force = sandbox::in_force(state.plan.sandbox)?;
    // The run may have begun on another machine, or with another setting.
    if state.plan.sandbox_in_force != Some(in_force) {
        context.observer.progress(Progress::Notice(&format!("the sandbox is now {in_force}")));
    }
    if in_force.only_detects() {
        dependency_watch::before_turn(worktree)?;
    }
    let (mut turn, is_session_lost) = runner.run(*session)?;
    if is_session_lost {
        context.observer.progress(Progress::Notice("the agent could not resume its session, so it starts a new one"));
        turn = runner.run(None)?.0;
    }
    turn.changed_dependencies = dependency_watch::after_turn(worktree, context.workspace.checkout.root())?;
    Ok(turn)
}

impl TurnRunner<'_> {
    /// Returns also whether the agent gave up at once on the session that it was to resume.
    fn run(&self, session: Option<&str>) -> Result<(Turn, bool)> {
        let (state, root) = (self.state, self.worktree.root());
        let earlier = session.map(|id| {
            let turns = state.turns.iter().filter(|(_, turn)| turn.session.as_deref() == Some(id));
            turns.map(|(_, turn)| turn.usage).sum::<Usage>()
        });
        let mut reader = StreamReader::new(self.launcher.dialect(), root, earlier, secrets::masker());
        let began = Instant::now();
        let ending = self.follow(session, &mut reader);
        // Also after an interrupt, since files left in the worktree would count as the agent's change.
        self.launcher.temporary_files().iter().try_for_each(|name| disk::remove(&root.join(name)))?;
        let ending = ending?;
        reader.end(if let Ending::Code(code) = ending { Some(code) } else { None });
        self.show(&mut reader);

        let transcript = reader.transcript();
        let mut turn = Turn {
            failure: (ending != Ending::Code(0)).then(|| ending.to_string()),
            last_output: transcript.last_output(),
            seconds: began.elapsed().as_secs_f64(),
            usage: transcript.usage,
            denied: transcript.denied.clone(),
            session: transcript.session.clone().filter(|_| !transcript.usage.is_idle()),
            ..Turn::default()
        };
        let cause = transcript.refusal.as_ref().map(|refusal| refusal.cause);
        match &transcript.refusal {
            _ if ending == Ending::TimedOut && caps::time_left(state, Timestamp::now()) == Some(Duration::ZERO) => {
                turn.failure = Some("was ended at max_time".into());
            }
            _ if cause == Some(Cause::Spent) || ending == Ending::Cancelled && !transcript.is_hopeless => {
                turn.failure = Some("was ended at max_cost".into());
            }
            Some(refusal) if refusal.cause == Cause::Limit => {
                let tries = state.turns.iter().rev().take_while(|(_, it)| it.limit.is_some() && it.usage.is_idle());
                let until = next_try(refusal, tries.count(), &ZonedDateTime::now());
                turn.limit = until.map(|until| UsageLimit { message: refusal.message.clone(), until });
                turn.failure = Some(
                    if until.is_some() { "hit a usage limit" } else { "hit a limit that did not lift in a day" }.into(),
                );
            }
            Some(refusal) if refusal.cause == Cause::BadKey => {
                turn.failure = Some("could not authenticate (check its API key or login)".into());
            }
            Some(_) if turn.failure.is_none() => turn.failure = Some("ended on an error".into()),
            _ => {}
        }
        if let (Ending::Code(127), Some((program, install))) = (ending, self.launcher.program()) {
            turn.failure =
                Some(format!("could not start, since `{program}` is not on PATH (to install it: {install})"));
        }
        if ending == Ending::Code(127) && self.launcher.program().is_none() {
            turn.failure = Some(
                "could not start (it runs in the run's worktree, so name an untracked script by its absolute path: \
                 git loop resume --agent-cmd CMD)"
                    .into(),
            );
        }
        let gave_up = matches!(ending, Ending::Code(1..)) && turn.usage.is_idle();
        let is_unexplained = matches!(cause, None | Some(Cause::Other)) && !transcript.has_answered;
        Ok((turn, session.is_some() && gave_up && is_unexplained))
    }

    fn follow(&self, session: Option<&str>, reader: &mut StreamReader) -> Result<Ending> {
        let (state, root, dialect) = (self.state, self.worktree.root(), self.launcher.dialect());
        let (mut guard, builds) = (String::new(), self.builds);
        if dialect != Dialect::Text {
            if session.is_none() {
                disk::remove(self.scratch)?;
            }
            [self.scratch, self.cache].into_iter().chain(builds).try_for_each(disk::create_private_directory)?;
        }
        if dialect == Dialect::Claude {
            guard = edit_guard::install(&state.plan, root, self.scratch, self.launcher.passes("--add-dir"))?;
        }
        let cost_left = caps::cost_left(state);
        let (checks, scratch, cache) = (&state.plan.checks, self.scratch, self.cache);
        let launch = self.launcher.launch(&Setting {
            checks,
            may_run_any_command: state.plan.sandbox == Sandbox::Strict,
            env: &self.env,
            worktree: root,
            checkout: self.context.workspace.checkout.root(),
            scratch,
            cache,
            builds,
            guard: &guard,
            session,
            cost_left,
        })?;
        launch.files.iter().try_for_each(|(path, text)| disk::replace(path, text.as_bytes()))?;
        let mut env = self.env.clone();
        launch.env.iter().for_each(|(name, value)| env.set(name, value));
        let (own_state, has_own_sandbox) = (self.launcher.state(), self.launcher.has_own_sandbox());
        let needs = AgentNeeds { state: own_state, directories: &[scratch, cache], has_own_sandbox };
        let policy = Policy { agent: needs, ..Policy::new(self.context.workspace, &state.plan) };

        let timeout = caps::time_left(state, Timestamp::now()).unwrap_or(Duration::MAX).min(state.plan.agent_timeout);
        let advice = self.launcher.advice().map(|advice| format!("\n# Your tools\n\n{advice}\n"));
        let job = Job {
            input: Some(
                secrets::masker().text(&(self.brief.to_owned() + &advice.unwrap_or_default())).as_bytes().into(),
            ),
            wiring: if dialect == Dialect::Text { Wiring::Merged } else { Wiring::Separate },
            locks: vec![&self.worktree.lock],
            presence: Some(&self.presence),
            ..Job::new(&launch.command, root, &env, timeout)
        };
        let mut out = Lines::new(if dialect == Dialect::Text { LONGEST_LINE } else { LONGEST_EVENT });
        let mut err = Lines::new(LONGEST_LINE);
        let ending = isolation::run(self.worktree.repo(), Occupant::Agent, policy, job, &mut |stream, chunk| {
            match stream {
                Stream::Out => out.feed(chunk, &mut |line| reader.stdout(&String::from_utf8_lossy(line))),
                Stream::Err => err.feed(chunk, &mut |line| reader.stderr(&String::from_utf8_lossy(line))),
            }
            self.show(reader);
            let transcript = reader.transcript();
            let is_spent = transcript.goes_on && cost_left.is_some_and(|left| transcript.usage.cost >= Some(left));
            if transcript.is_hopeless || is_spent { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        });
        out.finish(&mut |line| reader.stdout(&String::from_utf8_lossy(line)));
        err.finish(&mut |line| reader.stderr(&String::from_utf8_lossy(line)));
        ending
    }

    fn show(&self, reader: &mut StreamReader) {
        let lines = reader.take_lines();
        self.live.add(&lines);
        lines.iter().for_each(|line| self.context.observer.progress(Progress::AgentSaid(line)));
    }
}

/// Counts down until the limit lifts or the run's time is up. It goes by the wall clock, as a laptop may sleep.
pub fn wait_out(limit: &UsageLimit, state: &RunState, observer: &dyn Observer) -> Result<()> {
    loop {
        let now = Timestamp::now();
        let Ok(left) = Duration::try_from(limit.until.duration_since(now)) else { return Ok(()) };
        let pause = caps::time_left(state, now).unwrap_or(left).min(left).min(Duration::from_secs(1));
        if pause.is_zero() {
            return Ok(());
        }
        observer.progress(Progress::Waiting(left));
        signal::sleep(pause)?;
    }
}
