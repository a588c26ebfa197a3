//! `completions`, and the hidden `complete` that its scripts call, which knows run names and a gate's choices.

use anyhow::Result;
use clap::{Arg, Args, Command, ValueEnum};

use crate::agent;
use crate::cli::planning;
use crate::config::{Flags, Needs};
use crate::engine::workspace::Workspace;
use crate::model::exit::Code;
use crate::model::text::one_line;
use crate::store::record::Record;
use crate::store::run_list::RunList;
use crate::ui::console::Console;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Shell {
    Bash,
    Zsh,
    Fish,
}

#[derive(Debug, Args)]
pub struct CompletionsArgs {
    /// The shell to print a script for
    pub shell: Shell,
}

#[derive(Debug, Args)]
pub struct CompleteArgs {
    /// The words after `git loop`; the last is the one being typed
    #[arg(last = true)]
    pub words: Vec<String>,
}

/// A word, and what it means.
type Candidate = (String, String);

pub fn completions(args: CompletionsArgs) -> Result<Code> {
    let script = match args.shell {
        Shell::Bash => include_str!("git-loop.bash"),
        Shell::Zsh => include_str!("git-loop.zsh"),
        Shell::Fish => include_str!("git-loop.fish"),
    };
    Console { json: false }.relay(script.as_bytes());
    Ok(Code::Done)
}

/// Prints nothing where the shell should offer file names.
pub fn complete(mut args: CompleteArgs, root: Command) -> Result<Code> {
    let typed = args.words.pop().unwrap_or_default();
    // Of `--agent=c`, bash makes three words, and zsh and fish make one.
    args.words.retain(|word| word != "=");
    let (kept, current) = match typed.split_once('=') {
        Some((option, value)) if option.starts_with("--") => {
            args.words.push(option.into());
            (&typed[..=option.len()], value)
        }
        Some(("", value)) => ("", value),
        _ => ("", typed.as_str()),
    };
    let is_one_word = |word: &str| word.chars().all(|it| it.is_alphanumeric() || "-_.:/".contains(it));
    let found = candidates(root, &args.words, current).into_iter();
    let found = found.filter(|(word, _)| word.starts_with(current) && is_one_word(word));
    let line =
        |(word, meaning): Candidate| format!("{kept}{word}\t{}", one_line(&meaning)).trim_end().to_owned() + "\n";
    let lines: String = found.map(line).collect();
    Console { json: false }.relay(lines.as_bytes());
    Ok(Code::Done)
}

fn candidates(mut root: Command, before: &[String], current: &str) -> Vec<Candidate> {
    root.build();
    let (mut command, mut positionals) = (&root, Vec::new());
    let mut awaiting_value: Option<&Arg> = None;
    for word in before {
        if word == "--" {
            return Vec::new();
        } else if awaiting_value.take().is_some() {
            continue;
        } else if let Some(long) = word.strip_prefix("--") {
            awaiting_value =
                command.get_arguments().find(|it| it.get_long() == Some(long) && it.get_action().takes_values());
        } else if let Some(inner) = command.find_subcommand(word) {
            command = inner;
        } else {
            positionals.push(word.as_str());
        }
    }
    let text = |help: Option<&clap::builder::StyledStr>| help.map(ToString::to_string).unwrap_or_default();
    if let Some(option) = awaiting_value {
        values(command, option, &positionals)
    } else if current.starts_with('-') {
        let shown = command.get_arguments().filter(|it| !it.is_hide_set());
        shown.filter_map(|it| Some((format!("--{}", it.get_long()?), text(it.get_help())))).collect()
    } else if command.has_subcommands() {
        let shown = command.get_subcommands().filter(|it| !it.is_hide_set());
        shown.map(|it| (it.get_name().to_owned(), text(it.get_about()))).collect()
    } else {
        let takes_many = |it: &&Arg| it.get_num_args().is_some_and(|range| range.max_values() > 1);
        let mut places = command.get_positionals().filter(|it| !it.is_last_set());
        let place = places.nth(positionals.len()).or_else(|| command.get_positionals().find(takes_many));
        place.map(|place| values(command, place, &positionals)).unwrap_or_default()
    }
}

fn values(command: &Command, arg: &Arg, positionals: &[&str]) -> Vec<Candidate> {
    let bare = |word: &str| (word.to_owned(), String::new());
    let in_repository =
        |list: &dyn Fn(&Workspace) -> Vec<Candidate>| Workspace::discover().map(|it| list(&it)).unwrap_or_default();
    let runs =
        |workspace: &Workspace| workspace.layout.all_runs().into_iter().map(|run| (run.name, "a run".into())).collect();
    let from_git =
        |args: &[&str]| in_repository(&|it| it.here.git(args).text().unwrap_or_default().lines().map(bare).collect());
    match (command.get_name(), arg.get_id().as_str(), positionals) {
        ("status" | "resume" | "stop" | "rebase" | "land" | "report" | "clean", "run", _) => in_repository(&|it| {
            let lists = RunList::all_in(&it.layout).into_iter().map(|all| (all.list.name, "a list".into()));
            [runs(it), lists.collect()].concat()
        }),
        (_, "run", _) | ("note", "words", []) => in_repository(&runs),
        ("answer", _, []) if arg.is_positional() => in_repository(&|it| [choices(it, None), runs(it)].concat()),
        ("answer", _, [run]) if arg.is_positional() => in_repository(&|it| choices(it, Some(run))),
        ("check", "names", _) => in_repository(&|workspace| {
            let plan = planning::plan_here(&workspace.here, None, Flags::default(), Needs::Checks).unwrap_or_default();
            plan.checks.iter().chain(&plan.other_checks).map(|check| bare(&check.name)).collect()
        }),
        (_, "base" | "onto" | "head" | "commit", _) => {
            from_git(&["for-each-ref", "--format=%(refname:short)", "refs/heads", "refs/remotes", "refs/tags"])
        }
        (_, "remote", _) => from_git(&["remote"]),
        (_, "agent" | "agents", _) => agent::preset_names().map(bare).collect(),
        _ => arg.get_possible_values().iter().map(|value| bare(value.get_name())).collect(),
    }
}

fn choices(workspace: &Workspace, run: Option<&str>) -> Vec<Candidate> {
    let gate = workspace.find_run(run).and_then(Record::open).ok().and_then(|record| record.state.gate);
    gate.into_iter().flat_map(|gate| gate.choices).map(|choice| (choice.name, choice.meaning)).collect()
}
