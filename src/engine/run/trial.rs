//! Runs a run's checks, or one of the user's gates, on a tree in a checker's worktree.

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};

use super::machine_paths;
use super::remembered::Memory;
use crate::engine::check::execute::{CheckRunner, Place, RunOptions, label};
use crate::engine::check::lines::LineWatch;
use crate::engine::check::narrow;
use crate::engine::check::written::count_rewrites_as_moved;
use crate::engine::worktree::isolation;
use crate::engine::worktree::pool::Checker;
use crate::engine::worktree::provision::stale::{self, Roots};
use crate::engine::worktree::provision::{Context, ProvisionError};
use crate::engine::worktree::sandbox::Policy;
use crate::git::private::Occupant;
use crate::lang::provision_record::ProvisionRecord;
use crate::lang::selection::{Selection, stop_only_at_failures};
use crate::model::change::{Change, StaleFile};
use crate::model::check::{CheckResult, Ending, Extent, Outcome, Reason, Verdict};
use crate::model::error::Problem;
use crate::model::event::{Event, Purpose, Trial, TrialRequest};
use crate::model::exit::Code;
use crate::model::hash::short_hash;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, CommandLine, Expectation};
use crate::model::progress::Progress;
use crate::model::state::RunState;
use crate::rules::globs::Globs;
use crate::rules::proof::noticing;
use crate::rules::{baseline, fix, narrowing, rewrites, withheld};
use crate::store::output::last_words;
use crate::store::record::Record;
use crate::sys::process::Job;

pub fn run(context: Context<'_>, checker: &mut Checker, record: &Record, request: TrialRequest) -> Result<Trial> {
    let began = Instant::now();
    let mut trial = run_checks(context, checker, record, request)?;
    if trial.request.purpose == Purpose::Spoiled {
        // Spoiling has a limit on its time, and `setup` may take longer than the tests.
        trial.results.iter_mut().for_each(|result| result.seconds = began.elapsed().as_secs_f64());
    }
    Ok(trial)
}

fn run_checks(context: Context<'_>, checker: &mut Checker, record: &Record, request: TrialRequest) -> Result<Trial> {
    let state = &record.state;
    if record.directory.unapproved().exists() {
        let problem = Problem::refused("the run was fetched, and its checks have not been approved here");
        return Err(problem.hint(format!("read and approve them: git loop resume {}", record.directory.name)).into());
    }
    withheld::require_checks(&state.plan)?;
    let is_baseline = request.purpose == Purpose::Baseline;
    if request.purpose == Purpose::Snapshot
        && let Some(fault) = machine_paths::find(context.workspace, state)?
    {
        return Ok(broken_by_the_change(request, fault));
    }
    context.observer.progress(Progress::Doing("preparing the checker's worktree"));
    let provisioned = match checker.hold(context, &commit_for(context, state, &request.tree)?) {
        Ok(provisioned) => provisioned,
        Err(ProvisionError::SetupFailed(failure))
            if request.purpose == Purpose::Snapshot || request.tree != state.start.base_tree =>
        {
            return Ok(broken_by_the_change(request, failure.message));
        }
        Err(error) => return Err(error.into()),
    };
    let mut memory = Memory::open(context, state, &checker.worktree, &provisioned.env, &request)?;
    let is_snapshot = request.purpose == Purpose::Snapshot;
    let lacking = if is_baseline { provisioned.lacking } else { Vec::new() };
    let stale = |checker: &Checker| {
        if is_snapshot { stale_files(context, checker, record, &provisioned.copied) } else { Ok(Vec::new()) }
    };
    if let Some(recalled) = memory.as_mut().and_then(|memory| memory.recalled.take()) {
        return Ok(Trial { stale: stale(checker)?, lacking, ..recalled });
    }
    let (repo, mut env) = (&context.workspace.checkout, provisioned.env.clone());
    let mut watch = LineWatch::default();
    if request.is_whole(Purpose::Snapshot) {
        let (trees, layout) = ([&state.start.base_tree, &request.tree], &context.workspace.layout);
        watch =
            LineWatch::begin(repo, trees, checker.worktree.root(), &layout.private_directory("scratch")?, &mut env)?;
    }
    let mut runner = CheckRunner {
        workspace: context.workspace,
        plan: context.plan,
        snapshots: &mut checker.worktree.snapshots,
        place: Place::Checker { tree: &request.tree, lock: &checker.worktree.lock, is_baseline },
        env: &env,
        observer: context.observer,
        wait: true,
        shown: None,
    };

    let baseline = state.baseline();
    let mut results = Vec::new();
    for (number, check) in state.plan.checks.iter().enumerate().filter(|(_, it)| request.checks.contains(&it.name)) {
        if let Some(kept) = kept_result(context, state, check, &request)? {
            if !kept.outcome.runners.is_empty() {
                // Its tests may run lines that the others do not.
                watch = LineWatch::default();
            }
            results.push(kept);
            continue;
        }
        context.observer.progress(Progress::Doing(&format!("{}: {}", request.purpose.describe(), label(check))));
        let at_baseline = baseline.iter().find(|it| it.name == check.name && !is_baseline).map(|it| &it.outcome);
        let file = record.next_output(number);
        let rewritten_before = &rewrites::so_far(state, &check.name);
        let options = RunOptions {
            thorough: request.thorough,
            tells_failures: is_baseline && fix::may_aim_early(state, check),
            only: None,
            baseline: at_baseline,
            output_file: Some(&file),
            rewritten_before,
        };
        if !request.only.is_empty() {
            results.push(run_narrowed(&mut runner, state, check, &request, options)?);
            continue;
        }
        let greens = if matches!(request.purpose, Purpose::OldTests | Purpose::OldSource | Purpose::FirstLook) {
            1
        } else {
            state.plan.stable
        };
        if let Some(last) = narrowing::last_whole_run(state, &check.name).filter(|it| narrowing::is_slow(it)) {
            let tests = narrowing::tests_run(last) + last.outcome.skipped.unwrap_or(0);
            context.observer.progress(Progress::Expecting { tests, seconds: last.seconds });
        }
        let mut run = || match check.expect_failing {
            Expectation::AsAtBaseline => run_must_fail(&mut runner, state, check, options),
            _ => run_until_stable(&mut runner, check, options, greens),
        };
        let mut result = run()?;
        // A formatter is content after one run. A check that is not would leave no pass with a verdict.
        let never_settles = is_baseline && !result.rewrote.is_empty() && !run()?.rewrote.is_empty();
        if never_settles || !rewrites::are_harmless(state, request.purpose, &result) {
            count_rewrites_as_moved(&mut result, runner.place);
        }
        let runs_again = request.purpose == Purpose::Snapshot && rewrites::joins_the_pass(state, &result);
        context.observer.progress(Progress::Checked(&result));
        results.push(result);
        if runs_again {
            break;
        }
    }
    checker.is_scanned = true;
    let lines_run = watch.finish(repo, &request.tree)?;
    let trial = Trial { results, lines_run, stale: stale(checker)?, lacking, request };
    memory.map_or(Ok(()), |memory| memory.note(state, &trial))?;
    Ok(trial)
}

fn stale_files(
    context: Context<'_>,
    checker: &Checker,
    record: &Record,
    copied: &[RepoPath],
) -> Result<Vec<StaleFile>> {
    if copied.is_empty() {
        return Ok(Vec::new());
    }
    let (checkout, maker) = (&context.workspace.checkout, context.workspace.layout.maker(&record.directory));
    let provisioned = checkout.open_worktree(&maker).map(|it| ProvisionRecord::open(&it.memo())).transpose()?;
    let maker = provisioned.as_ref().map(|record| (&*maker, record));
    let roots = Roots { checkout: checkout.root(), checker: checker.worktree.root(), maker };
    stale::find(&roots, copied, &record.state.changes().iter().flat_map(Change::paths).cloned().collect::<Vec<_>>())
}

/// `setup` worked on the base, so a snapshot on which it fails is just a bad pass, and a tree that was put together
/// for the proof is one that does not build.
fn broken_by_the_change(request: TrialRequest, said: String) -> Trial {
    let summary = said.lines().next().unwrap_or_default().to_owned();
    let (verdict, reason) = match request.purpose {
        Purpose::Snapshot => (Verdict::Inconclusive, Some(Reason::Incomplete)),
        _ => (Verdict::Red, Some(Reason::BuildError)),
    };
    let signature = short_hash(&said);
    let outcome = Outcome { verdict, reason, summary, signature, excerpt: said, ..Outcome::default() };
    let result = CheckResult { outcome, tree: request.tree.clone(), ..CheckResult::default() };
    let results = request.checks.iter().map(|name| CheckResult { name: name.clone(), ..result.clone() }).collect();
    Trial { request, results, lacking: Vec::new(), lines_run: Vec::new(), stale: Vec::new() }
}

/// Checks may ask git about HEAD, so even a tree that was put together for one trial gets a commit.
fn commit_for(context: Context<'_>, state: &RunState, tree: &ObjectId) -> Result<ObjectId> {
    match tree {
        _ if tree == state.head_tree() => Ok(state.head().clone()),
        _ if *tree == state.start.base_tree => Ok(state.start.base.clone()),
        _ => context.workspace.checkout.commit(tree, &[&state.start.base], "A tree for git loop to check"),
    }
}

/// The last result of a check whose inputs the pass left alone. A pass that changed nothing runs the check again.
fn kept_result(
    context: Context<'_>,
    state: &RunState,
    check: &Check,
    request: &TrialRequest,
) -> Result<Option<CheckResult>> {
    let is_rerun = request.thorough || state.current().is_some_and(|judgement| judgement.snapshot.unchanged);
    if check.inputs.is_empty() || !request.is_whole(Purpose::Snapshot) || is_rerun {
        return Ok(None);
    }
    let mut earlier = state.latest_results().into_iter().filter(|it| it.outcome.verdict != Verdict::Inconclusive);
    let Some(last) =
        earlier.find(|result| result.name == check.name && !result.withheld && result.extent != Extent::Narrowed)
    else {
        return Ok(None);
    };
    let inputs = Globs::anchored(&check.inputs);
    let changed = context.workspace.checkout.differing_paths(&last.tree, &request.tree)?;
    let kept = || CheckResult {
        tree: request.tree.clone(),
        wrote: Vec::new(),
        rewrote: Vec::new(),
        tree_after: None,
        ..last.clone()
    };
    let is_first_look = last.rewrote.is_empty() && (last.wrote.is_empty() || last.tree == state.start.base_tree);
    Ok((is_first_look && !changed.iter().any(|path| inputs.covers(path))).then(kept))
}

/// Ends the run on what no agent can mend. Nothing is recorded of the trial, so `resume` makes it again.
fn run_once(runner: &mut CheckRunner<'_>, check: &Check, options: RunOptions<'_>) -> Result<CheckResult> {
    let result = runner.run(check, options)?;
    let (cause, hint) = match result.outcome.reason {
        Some(Reason::Cached) => (
            "its result was replayed from a cache, so the tests did not run on this tree",
            "switch that cache off in the check's command, and start again",
        ),
        Some(Reason::PortInUse) => (&*result.outcome.summary, "end that process or wait for it, and resume"),
        Some(Reason::DiskFull) => (&*result.outcome.summary, "free some disk space, and resume"),
        _ => return Ok(result),
    };
    Err(Problem::new(Code::Inconclusive, format!("`{}` gave no verdict: {cause}", label(check))).hint(hint).into())
}

fn run_narrowed(
    runner: &mut CheckRunner<'_>,
    state: &RunState,
    check: &Check,
    request: &TrialRequest,
    options: RunOptions<'_>,
) -> Result<CheckResult> {
    let whole = state.latest_results().into_iter().chain(state.baseline()).filter(|it| it.name == check.name);
    let runners = whole.map(|it| &it.outcome.runners[..]).find(|runners| !runners.is_empty()).unwrap_or_default();
    // Each further command of the check may have a build of its own.
    let is_one_failure_enough = request.purpose == Purpose::FirstLook || request.only.len() == 1;
    let thorough = options.thorough && !(is_one_failure_enough && stop_only_at_failures(runners));
    let only = Some(Selection { tests: &request.only, runners });
    let options = RunOptions { only, thorough, baseline: None, ..options };
    let mut check = narrow::without_conditions(check);
    let took = state.latest_results().into_iter().find(|it| it.name == check.name).map_or(0.0, |it| it.seconds);
    if request.purpose == Purpose::Spoiled {
        // Spoiled code may never end. The whole check's time allows for its build.
        let limit = noticing::time_allowed(state).as_secs().saturating_add(took.ceil() as u64);
        check.timeout = check.timeout.min(Duration::from_secs(limit));
    } else if let Some(limit) = narrowing::time_limit(request.purpose, took) {
        check.timeout = check.timeout.min(limit);
    }
    let mut result = runner.run(&check, options)?;
    narrow::withhold_verdict(&mut result.outcome);
    result.extent = Extent::Narrowed;
    Ok(result)
}

/// The first result that is not green, or the last of `greens` in a row.
fn run_until_stable(
    runner: &mut CheckRunner<'_>,
    check: &Check,
    options: RunOptions<'_>,
    greens: u32,
) -> Result<CheckResult> {
    let mut result = run_once(runner, check, options)?;
    for number in 2..=greens {
        if !result.outcome.is_green() {
            break;
        }
        runner.observer.progress(Progress::Doing(&format!("{}: run {number} of {greens}", label(check))));
        let again = run_once(runner, check, options)?;
        // What only the first run wrote still has to be accounted for.
        result = if result.tree_after.is_none() {
            again
        } else {
            CheckResult { wrote: result.wrote, rewrote: result.rewrote, tree_after: result.tree_after, ..again }
        };
    }
    Ok(result)
}

/// A command that the spec says must fail: on just what it alone failed on at baseline.
fn run_must_fail(
    runner: &mut CheckRunner<'_>,
    state: &RunState,
    check: &Check,
    options: RunOptions<'_>,
) -> Result<CheckResult> {
    let expected = baseline::expected_failures(&state.plan, &state.baseline(), &check.name);
    let failed_unnamed = |outcome: &&Outcome| outcome.failures.is_empty() && !outcome.signature.is_empty();
    let unnamed = options.baseline.filter(failed_unnamed);
    let by_name = options.baseline.is_some() && unnamed.is_none() && !expected.is_empty();
    let expect_failing = if by_name { Expectation::Exactly(expected) } else { Expectation::None };
    let mut result = run_once(runner, &Check { expect_failing, ..check.clone() }, options)?;
    let outcome = &mut result.outcome;
    match (outcome.verdict, unnamed) {
        _ if outcome.not_run.is_some() => {}
        (Verdict::Red, None) if options.baseline.is_none() => outcome.verdict = Verdict::Green,
        (Verdict::Red, Some(before)) if before.signature == outcome.signature => outcome.verdict = Verdict::Green,
        (Verdict::Green, Some(_)) => {
            outcome.verdict = Verdict::Red;
            outcome.summary = format!("it must fail, and passed: {}", outcome.summary);
        }
        _ => {}
    }
    Ok(result)
}

pub fn run_user_gate(context: Context<'_>, checker: &mut Checker, state: &RunState, name: String) -> Result<Event> {
    let gate = state.plan.gates.iter().find(|gate| gate.name == name).context("the plan has no such gate")?;
    context.observer.progress(Progress::Doing(&format!("gate: {name}")));
    let mut env = match checker.hold(context, state.head()) {
        // That has failed the pass already.
        Err(ProvisionError::SetupFailed(_)) => return Ok(Event::UserGateRan { name, evidence: None }),
        held => held?.env,
    };
    let previous = state.earlier_passes().next_back().map_or(&state.start.base, |it| &it.snapshot.commit);
    env.set("GIT_LOOP_BASE", &state.start.base);
    env.set("GIT_LOOP_PREVIOUS", previous);
    env.set("GIT_LOOP_HEAD", state.head());

    let (command, worktree) = (CommandLine::Shell(gate.run.clone()), &checker.worktree);
    let job = Job { locks: vec![&worktree.lock], ..Job::new(&command, worktree.root(), &env, state.plan.timeout) };
    let policy = Policy::new(context.workspace, context.plan);
    let (ending, said) =
        last_words(|listener| isolation::run(worktree.repo(), Occupant::Check, policy, job, listener))?;
    let said = said.replace(&format!("{}/", worktree.root().display()), "");
    let evidence = match ending {
        Ending::Code(0) => None,
        Ending::Code(_) => Some(said),
        ending => Some(format!("{said}\n(it {ending})")),
    };
    Ok(Event::UserGateRan { name, evidence })
}
