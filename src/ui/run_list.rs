//! A list of runs as one thing: what is done, what waits for what, the cost, and the command that moves it on.

use serde_json::{Value, json};

use super::theme::{self, paint, plain};
use super::{outcome, views};
use crate::engine::run::batch::FinishedRun;
use crate::model::agent::dollars;
use crate::model::exit::Exit;
use crate::model::text::{self, clip, one_line, shell_word};
use crate::store::run_list::{ListedRun, RunList};

/// How a green stands whose base is out of date.
pub const OUTDATED: &str = "to be rebased";
const LONGEST_TITLE: usize = 50;

/// `2 of 5 done, 1 landed, $1.20`
pub fn progress(all: &RunList) -> String {
    let tally = |is_so: fn(&ListedRun) -> bool| all.tasks.iter().filter(|task| is_so(task)).count();
    let mut parts =
        vec![format!("{} of {} done", tally(ListedRun::is_done), all.tasks.len().max(all.list.size as usize))];
    parts.extend(Some(tally(|task| task.run.landed)).filter(|it| *it > 0).map(|landed| format!("{landed} landed")));
    let cap = all.caps().max_cost.filter(|_| all.list.shares_cost).map(|cap| format!(" of {}", dollars(cap)));
    parts.extend(all.cost().map(|cost| dollars(cost) + &cap.unwrap_or_default()));
    parts.join(", ")
}

pub fn standing(task: &ListedRun) -> String {
    if task.is_an_outdated_green() { OUTDATED.into() } else { outcome::standing_with_gate(&task.run) }
}

pub fn next_command(all: &RunList) -> Option<String> {
    let (list, urgent) = (shell_word(&all.list.name), all.most_urgent());
    let run = &urgent.run;
    let is_going_on = all.is_going_on || all.tasks.iter().any(ListedRun::is_going_on);
    Some(match run.exit {
        Some(Exit::Cap) if urgent.member.is_at_the_lists_cap && run.passes < run.max_passes => {
            format!("git loop resume {list} {}", run.raise).trim_end().to_owned()
        }
        Some(Exit::Gate | Exit::Cap) => outcome::next_command(run)?,
        None if run.awaits_step => outcome::next_command(run)?,
        _ if is_going_on => format!("wait, or: git loop stop {list}"),
        _ if all.lacks_runs() && !all.was_started_here => "git loop fetch".into(),
        _ if all.lacks_runs() && all.list.file.is_some() => {
            format!("git loop start {} --tasks", shell_word(all.list.file.as_deref()?))
        }
        _ if !urgent.is_done() => format!("git loop resume {list}"),
        _ if !run.landed => format!("git loop land --all {list}"),
        _ if all.tasks.iter().all(|task| task.run.cleaned) => return None,
        _ => format!("git loop clean {list}"),
    })
}

/// Its name, its progress and the next command.
pub fn line(all: &RunList) -> String {
    let next = next_command(all).map(|next| format!(" Next: {}", paint(theme::COMMAND, next)));
    format!("{} {}.{}", paint(theme::STRONG, format!("{}:", all.list.name)), progress(all), next.unwrap_or_default())
}

pub fn goes_on(all: &RunList) -> String {
    let said = format!("The list {} is for these tasks, so it goes on: {}.", all.list.name, progress(all));
    plain(said + " For another try beside it, give --name.")
}

/// A row for each run, and then [`line`].
pub fn describe(all: &RunList) -> String {
    let row = |task: &ListedRun| {
        let run = &task.run;
        let style = if run.waiting { theme::FAINT } else { theme::for_exit(run.exit) };
        let cells = [(theme::STRONG, run.run.clone()), (style, standing(task))].into_iter().chain(views::figures(run));
        cells.chain([(theme::PLAIN, text::listed(&task.waits_for, 2))]).collect()
    };
    let rows =
        views::with_heading(&["run", "state", "passes", "lines", "cost", "waits for"], all.tasks.iter().map(row));
    format!("{}\n{}", views::table(&rows), line(all))
}

/// For `list`, where it stands among others.
pub fn with_title(all: &RunList) -> String {
    let source = all.list.file.as_ref().map(|file| format!(" ({file})")).unwrap_or_default();
    let title = paint(theme::STRONG, clip(&one_line(&all.list.title), LONGEST_TITLE)) + &plain(source);
    format!("{title}\n{}", describe(all))
}

pub fn json(all: &RunList) -> Value {
    let task = |task: &ListedRun| {
        let after = task.member.place.after.iter().filter_map(|&position| Some(&all.at(position)?.run.run));
        json!({"run": task.run.run, "done": task.is_done(), "after": Vec::from_iter(after), "waits_for": task.waits_for})
    };
    let (list, tasks) = (&all.list, Vec::from_iter(all.tasks.iter().map(task)));
    json!({"name": list.name, "title": list.title, "file": list.file, "tasks": tasks, "cost": all.cost(), "next": next_command(all)})
}

/// `runs`, as a batch prints them, and `lists`, as `list` does.
pub fn add_to_json(body: &mut Value, all: &RunList, finished: &[FinishedRun]) {
    let run = |task: &ListedRun| {
        let error = finished.iter().find(|it| it.summary.run == task.run.run).and_then(|it| it.error.as_deref());
        super::batch::run_json(&task.run, false, error)
    };
    (body["runs"], body["lists"]) = (all.tasks.iter().map(run).collect(), json!([json(all)]));
}
