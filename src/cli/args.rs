//! The commands. Each one's own arguments are beside its code.

use clap::{Args, Parser, Subcommand};

use super::{
    answer, audit, batch, check, clean, completions, diff, doctor, fix, guard, hook, init, judge, land, list, man,
    note, rebase, report, resume, share, start,
};

/// Runs a coding agent until the tests are really green, and otherwise stops and asks
#[derive(Debug, Parser)]
#[command(name = "git-loop", bin_name = "git loop", version, arg_required_else_help = true, after_help = EXIT_CODES)]
pub struct Cli {
    /// Print one JSON object on stdout, and everything else on stderr
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,

    #[command(subcommand)]
    pub command: Command,
}

const EXIT_CODES: &str = "Exit codes: 0 green or done, 1 red or refused, 2 usage or tool error, 3 gate, 4 cap, 5 busy, \
                          6 inconclusive, 7 agent failed, 130 interrupted or stopped.";

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Start a run: an agent works on a spec, in a fresh worktree, until the checks are green
    Start(start::StartArgs),
    /// Start a run without a spec, to fix the first failing test
    Fix(fix::FixArgs),
    /// Answer a run's open gate, and go on
    Answer(answer::AnswerArgs),
    /// Go on after an interruption or the cap, or send a run back with a review comment
    Resume(resume::ResumeArgs),
    /// Move a run to its branch's tip, and judge it again; a conflict goes to the agent
    Rebase(rebase::RebaseArgs),
    /// In a manual run: judge the worktree as one pass
    Step(RunArg),
    /// Put a line into a run's next brief, and into its log
    Note(note::NoteArgs),
    /// Claude Code's hook, which refuses an out-of-bounds edit
    #[command(hide = true)]
    Guard(guard::GuardArgs),
    /// End a run, from any terminal
    Stop(RunArg),
    /// Show where a run stands, and which checks are running
    Status(RunArg),
    /// List the repository's runs
    List(list::ListArgs),
    /// Print a run's log
    Log(RunArg),
    /// Show a run's change against its base
    Diff(diff::DiffArgs),
    /// Follow every run live, and answer gates in place
    Watch(RunArg),
    /// Drive one queued run, for the batch that it belongs to
    #[command(hide = true)]
    TakeTurn(batch::TurnArgs),
    /// Write a run up for a reviewer: one HTML page, or a pull request's body
    Report(report::ReportArgs),
    /// Put a green run on the current branch, as one commit
    Land(land::LandArgs),
    /// Remove finished runs' worktrees, and lose no work
    Clean(clean::CleanArgs),
    /// Run checks here, safely in a checkout that others share
    #[command(visible_alias = "gate")]
    Check(check::CheckArgs),
    /// Judge the files as they are now: in a run, in your checkout, or as an agent's stop hook
    Judge(judge::JudgeArgs),
    /// Judge a branch by a run's rules, with no agent
    Audit(audit::AuditArgs),
    /// The pre-commit hook that holds a branch to a spec's bounds and budget
    #[command(subcommand)]
    Hook(hook::HookCommand),
    /// Write a commented .gitloop.toml from what is detected, or a spec to fill in
    Init(init::InitArgs),
    /// Check git, the agent, the checks, worktrees and the hook, and say how to mend each
    Doctor(doctor::DoctorArgs),
    /// Send a run to a remote, with its journal and its branch
    Push(share::PushArgs),
    /// Get runs from a remote; none of their commands runs until you approve it
    Fetch(share::FetchArgs),
    /// Print a completion script for bash, zsh or fish
    Completions(completions::CompletionsArgs),
    #[command(hide = true)]
    Complete(completions::CompleteArgs),
    /// Print the manual page, or install all of them
    Man(man::ManArgs),
}

#[derive(Debug, Args)]
pub struct RunArg {
    /// The run, or for some commands a list [default: the run whose worktree you are in, else your latest]
    pub run: Option<String>,
}
