//! An audit's result: for a terminal, as Markdown, and as GitHub's annotations.

use std::hash::{BuildHasher, RandomState};
use std::io::Write;

use anyhow::{Context, Result};

use super::console::Console;
use super::theme::{self, paint, plain};
use crate::model::change::Change;
use crate::model::check::{CheckResult, Failure};
use crate::model::exit::Exit;
use crate::model::files::{Files, Kind};
use crate::model::path::RepoPath;
use crate::model::state::RunState;
use crate::model::text::{self, fenced, markdown_inline, one_line};
use crate::rules::bounds::Bounds;
use crate::rules::{budget, failure};
use crate::store::run_log;
use crate::store::summary::Summary;

/// GitHub shows no more errors than this for one step.
const MOST_ANNOTATIONS: usize = 10;
const MOST_FILES: usize = 50;

/// While this lives, GitHub Actions takes nothing that is printed for a command, whatever a test or a path says.
pub struct Quiet {
    console: Console,
    token: String,
}

impl Quiet {
    pub fn begin(console: Console) -> Self {
        let token = format!("git-loop-{:016x}", RandomState::new().hash_one(0));
        console.tell_github(&format!("::stop-commands::{token}"));
        Self { console, token }
    }
}

impl Drop for Quiet {
    fn drop(&mut self) {
        self.console.tell_github(&format!("::{}::", self.token));
    }
}

/// What stands in the way, in words that ask nothing, since an audit takes no answer.
fn finding(state: &RunState) -> (String, &str) {
    match (&state.gate, &state.end) {
        (Some(gate), _) if state.changes().is_empty() => (format!("Exit: gate. {}: {}", gate.name, gate.summary), ""),
        (Some(gate), _) => (format!("Exit: gate. {}: {}", gate.name, gate.summary), &gate.evidence),
        (None, end) => (run_log::exit_line(state), end.as_ref().map_or("", |end| &end.detail)),
    }
}

pub fn conclusion(state: &RunState, summary: &Summary) -> String {
    let (line, evidence) = finding(state);
    let mut lines = Vec::from_iter((!evidence.is_empty()).then(|| theme::quoted(evidence)));
    lines.push(paint(theme::for_exit(summary.exit), one_line(&line)));
    if state.trials().next().is_some() {
        lines.push(plain(format!("The log, with each check's output beside it: {}", summary.log)));
    }
    lines.extend(state.gate.as_ref().filter(|_| !state.changes().is_empty()).map(|gate| {
        let otherwise = match gate.name.as_str() {
            "bounds" => "add the paths to the spec, or with --allow PATH",
            "budget" => "raise the budget in the spec, or with --budget N",
            _ => "have a reviewer agree to it",
        };
        format!("Next: mend what is listed and run this again, or {otherwise}.")
    }));
    lines.join("\n")
}

fn headline(state: &RunState) -> String {
    match &state.gate {
        Some(gate) => format!("git loop audit: stopped at the {} gate", gate.name),
        None => format!("git loop audit: {}", state.exit().map_or("inconclusive", Exit::name)),
    }
}

fn results(state: &RunState) -> impl Iterator<Item = &CheckResult> {
    state.latest_results().into_iter().filter(|_| state.current().is_some())
}

/// In a comment, GitHub would turn these into a mention, a reference or a link.
fn cell(text: &str) -> String {
    let text = markdown_inline(text).replace("://", ":<!-- -->//").replace("www.", "www<!-- -->.");
    text.replace('@', "@<!-- -->").replace('#', "#<!-- -->").replace('$', "\\$")
}

pub fn markdown(state: &RunState) -> String {
    let (plan, (line, evidence)) = (&state.plan, finding(state));
    let (spec, branch) = (plan.spec.as_deref().unwrap_or_default(), &state.start.branch);
    let (head, base) = (state.head().short(), state.start.base.short());
    let mut parts = vec![
        format!("### {}", cell(&headline(state))),
        format!("Branch {} at {head}, judged by {} from {base}.", cell(branch), cell(spec)),
        cell(&line),
    ];
    parts.extend((!evidence.is_empty()).then(|| fenced(evidence, "text")));

    let row = |result: &CheckResult| {
        let name = plan.visible(result).name.unwrap_or("hidden");
        let said = failure::summary(plan, &[result]);
        format!("\n| {} | {} | {} |", cell(name), result.outcome.verdict.name(), cell(&said))
    };
    let checks: String = results(state).map(row).collect();
    parts.extend((!checks.is_empty()).then(|| format!("| check | verdict | said |\n|---|---|---|{checks}")));

    let (bounds, changes) = (Bounds::new(&plan.limits), state.changes());
    let objection = |change: &Change| change.paths().find_map(|path| bounds.objection_among(path, changes));
    let mut files: Vec<_> = changes.iter().map(|change| (objection(change), change)).collect();
    files.sort_by_key(|(why, change)| (why.is_none(), std::cmp::Reverse(change.lines())));
    let rows = files.iter().take(MOST_FILES).map(|(why, change)| {
        let names = change.paths().map(RepoPath::to_string).collect::<Vec<_>>().join(" → ");
        let standing = cell(why.as_deref().unwrap_or("in bounds"));
        format!("\n| {} | {} | {} | {standing} |", cell(&names), change.added, change.deleted)
    });
    if !files.is_empty() {
        parts.push(format!("| file | added | deleted | bounds |\n|---|--:|--:|---|{}", rows.collect::<String>()));
        let (lines, count) = (budget::lines(&plan.limits, changes), text::count(files.len(), "file"));
        parts.push(format!("{} of {}, in {count}.", text::count(lines, "changed line"), plan.limits.budget));
    }
    parts.join("\n\n")
}

fn annotation(place: Option<(&RepoPath, Option<u32>)>, title: &str, message: &str) -> String {
    let data = |text: &str| text::printable(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let place = place.map_or(String::new(), |(path, line)| {
        format!("file={},{}", property(&path.to_string()), line.map_or(String::new(), |line| format!("line={line},")))
    });
    format!("::error {place}title={}::{}", property(&text::clip(&one_line(title), 200)), data(message))
}

/// The test's file, and the line at which the failure's text first names that.
fn place_of(failure: &Failure, directory: &RepoPath, files: &dyn Files) -> Option<(RepoPath, Option<u32>)> {
    let exists = |file: &&str| files.kind(&directory.join(file)) == Some(Kind::File);
    let named = failure.detail.split(|it: char| it.is_whitespace() || "()'\"".contains(it)).filter_map(|word| {
        let mut parts = word.split(':');
        Some((parts.next()?, parts.next()?.parse::<u32>().ok()?))
    });
    let mut named = named.filter(|(file, _)| exists(file));
    let (file, line) = match failure.id.file().filter(exists) {
        Some(file) => (file, named.find(|(it, _)| *it == file).map(|(_, line)| line)),
        None => named.next().map(|(file, line)| (file, Some(line)))?,
    };
    Some((directory.join(file), line))
}

fn annotations(state: &RunState, files: &dyn Files) -> Vec<String> {
    if state.exit() == Some(Exit::Green) {
        return Vec::new();
    }
    let (plan, (line, evidence)) = (&state.plan, finding(state));
    let overall = annotation(None, &headline(state), format!("{line}\n{evidence}").trim_end());
    let out_of_bounds = Bounds::new(&plan.limits).out_of_bounds(state.changes()).into_iter();
    let out_of_bounds =
        out_of_bounds.map(|it| annotation(Some((it.path, None)), "Out of bounds", &format!("{}: {}", it.path, it.why)));
    let failed = results(state).map(|result| plan.visible(result)).filter(|result| !result.outcome.is_green());
    let failures = failed.flat_map(|result| result.outcome.failures.iter().map(move |failure| (result, failure)));
    let failures = failures.filter_map(|(result, failure)| {
        let (file, line) = place_of(failure, &plan.check(result.name?)?.cwd, files)?;
        let detail = if failure.detail.is_empty() { "failed".into() } else { text::first_lines(&failure.detail, 30) };
        Some(annotation(Some((&file, line)), failure.id.as_str(), &detail))
    });
    [overall].into_iter().chain(out_of_bounds).chain(failures).take(MOST_ANNOTATIONS).collect()
}

/// `files` are those of the commit that was judged.
pub fn tell_github(console: Console, state: &RunState, files: &dyn Files) -> Result<()> {
    annotations(state, files).iter().for_each(|line| console.tell_github(line));
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else { return Ok(()) };
    let file = std::fs::File::options().append(true).create(true).open(&path);
    let written = file.and_then(|mut file| writeln!(file, "{}\n", markdown(state)));
    written.with_context(|| format!("cannot write the job's summary, {}", path.display()))
}
