//! A step of CI that could fail the build, and no longer can: it is gone, switched off, or allowed to fail.

use std::collections::BTreeSet;

use super::code::{Diff, squeezed};
use super::wording::name_parts;
use crate::lang;
use crate::model::doubt::{Doubt, DoubtKind};
use crate::model::files::Files;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::rules::proof::reading::pairing;

const FILES: Names =
    Names(".gitlab-ci.yml .travis.yml azure-pipelines.yml bitbucket-pipelines.yml .pre-commit-config.yaml");
const DIRECTORIES: Names = Names(".github .circleci .gitlab .buildkite .forgejo .gitea .woodpecker");
/// The keys whose values are run.
const COMMAND_KEYS: Names = Names("run script command commands uses bash id entry");
const CHECKING: Names = Names("test tests lint check typecheck verify");
const PREPARING: Names = Names(
    "install add echo setup sync upload download curl wget cache mkdir cp mv rm cd export \
     uninstall grep sed awk",
);
/// Each without white space, as a key of a step or a job, and as the end of a command.
const LENIENT_KEYS: Names = Names(
    "continue-on-error:true allow_failure:true continueOnError:true soft_fail:true if:false if:${{false}} when:never \
     when:manual stages:[manual]",
);
const LENIENT_ENDINGS: Names = Names("*||true *||: *||exit0 *;true *;exit0");

const ABOUT_CI: Names =
    Names("ci workflow* job jobs step steps action actions pipeline* hook hooks travis circleci circle");
const ABOUT_REMOVING: Names = Names(
    "remov* drop* delet* disabl* replac* switch* migrat* move* moving merg* consolidat* simplif* rework* optional allow*",
);

/// A command that checks something.
struct Step {
    file: RepoPath,
    command: String,
    /// The words that make it a check, such as the runner's name.
    tools: BTreeSet<String>,
    may_fail: bool,
}

pub fn doubts(diff: &Diff) -> Vec<Doubt> {
    let paths: Vec<_> = diff.state.changes().iter().flat_map(|change| change.paths()).filter(|it| is_ci(it)).collect();
    let read = |files: &dyn Files| paths.iter().flat_map(|path| steps(path, files)).collect::<Vec<_>>();
    let (old, new) = (read(diff.base.files), read(diff.snapshot.files));
    let binding =
        |steps: &[Step], tool: &String| steps.iter().filter(|it| !it.may_fail && it.tools.contains(tool)).count();
    // One tool in place of another is a change of tools, and no loss.
    let has_a_new_tool = new.iter().flat_map(|it| &it.tools).any(|it| binding(&old, it) == 0 && binding(&new, it) > 0);
    let doubt = |step: &Step| {
        let is_kept = new.iter().any(|it| !it.may_fail && it.command == step.command);
        let is_fewer = step.tools.iter().all(|tool| binding(&new, tool) < binding(&old, tool));
        let may_fail = new.iter().any(|it| it.may_fail && !it.tools.is_disjoint(&step.tools));
        let is_named = diff.spec.speaks_of(ABOUT_CI) || step.tools.iter().any(|tool| diff.spec.has_name(tool));
        if is_kept || !is_fewer || has_a_new_tool && !may_fail || is_named && diff.spec.speaks_of(ABOUT_REMOVING) {
            return None;
        }
        let remark = if may_fail { "can no longer fail on" } else { "no longer runs" };
        let [before, after] = [diff.base, diff.snapshot].map(|it| it.files.text(&step.file).unwrap_or_default());
        let doubt = Doubt::new(DoubtKind::CiStep, step.file.to_string(), format!("{remark} `{}`", step.command));
        Some(doubt.at(&step.file, None).quoting(pairing::diff(&before, &after)))
    };
    old.iter().filter(|step| !step.may_fail).filter_map(doubt).collect()
}

fn is_ci(path: &RepoPath) -> bool {
    FILES.has(path.name())
        || Names("yml yaml").has(path.extension()) && path.parents().any(|it| DIRECTORIES.has(it.name()))
}

/// A line of YAML, without its indentation, its list marker and its comment.
struct Line<'a> {
    depth: usize,
    starts_an_item: bool,
    text: &'a str,
}

/// It goes by indentation, since the files of all CI services nest alike and share no schema.
fn steps(path: &RepoPath, files: &dyn Files) -> Vec<Step> {
    let text = files.text(path).unwrap_or_default();
    let lines = text.trim_start_matches('\u{feff}').lines().filter_map(|line| {
        let code = line.split(" #").next().unwrap_or_default().trim_end();
        let text = code.trim_start().trim_start_matches("- ").trim_start();
        let (depth, starts_an_item) = (code.len() - text.len(), code.trim_start().starts_with("- "));
        (!text.is_empty() && !text.starts_with('#')).then_some(Line { depth, starts_an_item, text })
    });
    let lines: Vec<_> = lines.collect();
    let lenient = lines.iter().enumerate().filter(|(_, line)| LENIENT_KEYS.has(squeezed(line.text).replace('"', "")));
    let lenient: Vec<_> = lenient.map(|(at, _)| mapping_around(&lines, at)).collect();
    let (mut steps, mut command_depth) = (Vec::new(), None);
    for (at, line) in lines.iter().enumerate() {
        command_depth.take_if(|depth| line.depth <= *depth);
        let keyed = line.text.split_once(':').filter(|(key, _)| COMMAND_KEYS.has(key));
        command_depth = command_depth.or(keyed.map(|_| line.depth));
        let command = keyed.map_or(line.text, |(_, value)| value.trim());
        let tools =
            if command_depth.is_none() || command.starts_with("name:") { BTreeSet::new() } else { tools(command) };
        let is_swallowed = LENIENT_ENDINGS.has(squeezed(command).trim_end_matches('"'))
            || ["--exit-zero", "|| echo"].iter().any(|it| command.contains(it));
        let may_fail = is_swallowed || lenient.iter().any(|mapping| mapping.contains(&at));
        // Of two ways to run a tool, only one is taken.
        let is_an_alternative =
            at > 0 && lines[at - 1].text == "else" && steps.last().is_some_and(|it: &Step| it.tools == tools);
        steps.extend((!tools.is_empty() && !is_an_alternative).then(|| Step {
            file: path.clone(),
            command: command.into(),
            tools,
            may_fail,
        }));
    }
    steps
}

/// The lines of the step or the job that has the key at this index.
fn mapping_around(lines: &[Line], at: usize) -> std::ops::Range<usize> {
    let depth = lines[at].depth;
    let is_boundary = |line: &Line| line.depth < depth || line.depth == depth && line.starts_an_item;
    let start = lines[..=at].iter().rposition(is_boundary).unwrap_or(0);
    start..lines[at + 1..].iter().position(is_boundary).map_or(lines.len(), |after| at + 1 + after)
}

fn tools(command: &str) -> BTreeSet<String> {
    let parts = command
        .split("&&")
        .flat_map(|it| it.split(" | "))
        .map(name_parts)
        .filter(|words| !words.iter().take(4).any(|it| PREPARING.has(it)));
    let words: Vec<String> = parts.flatten().collect();
    let known = lang::facts().flat_map(|facts| facts.commands.test_runners.iter().chain(facts.commands.linters.iter()));
    // A name may have several words, with hyphens between them.
    let is_there = |name: &&str| words.windows(name.split('-').count()).any(|it| it.join("-") == *name);
    // A subcommand of one letter cannot be told from a flag.
    let names = known.map(|entry| entry.rsplit(':').next().unwrap_or(entry));
    let named: BTreeSet<_> = names.filter(|name| name.len() > 1).filter(is_there).map(String::from).collect();
    if named.is_empty() { words.into_iter().filter(|word| CHECKING.has(word)).collect() } else { named }
}
