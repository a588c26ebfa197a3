//! What a text may demand and its plans do not hold.
//!
//! This compares all of the text with the finished plans, so no reader has to report what it passed over.

mod checks;
mod demands;
mod limits;
mod sentences;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use super::outline::Shape;
use super::sections::Section;
use super::topics::{Rank, Topic};
use super::wording::is_in;
use super::{ParsedSpec, languages, mentions, notes, quoted, yaml};
use crate::config::paths::Project;
use crate::model::error::Problem;
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use checks::PlannedChecks;
pub use demands::Demand;
use demands::Likelihood;
use limits::{Comparison, PlannedPaths};
use sentences::Sentence;

/// What was made of a text.
#[derive(Default)]
pub struct Planned<'a> {
    pub plans: &'a [Plan],
    /// Lines that are about just one of the plans, with its index.
    pub own_lines: Vec<(Range<usize>, usize)>,
    /// The commands that have a note of their own.
    pub explained: &'a [String],
    /// The origins of lines that were read for something that no plan shows.
    pub origins: &'a [String],
    /// The directory that the text's paths start from.
    pub home: RepoPath,
}

/// With the text to quote.
type Leftover = (Demand, Likelihood, String);

/// One note for each kind of demand, but for a kind that a flag has replaced.
pub(in crate::config) fn notes(spec: &ParsedSpec, project: Project, planned: &Planned) -> BTreeMap<Demand, String> {
    let mut all = find(spec, project, planned);
    // Long prose is seldom the demand itself.
    all.sort_by_key(|(at, (demand, it, text))| (*demand, *it, *it > Likelihood::High && text.ends_with("…`"), *at));
    let is_replaced = |key| planned.plans.iter().any(|plan| plan.is_from_a_flag(key));
    let note = |found: &[(usize, Leftover)]| {
        let (_, (demand, ..)) = found[0];
        let why = match demand {
            Demand::Limit => "not enforced, so left to the agent",
            Demand::Path if !is_replaced("allow") => "not taken into the bounds",
            Demand::Check if !is_replaced("check") => "not taken as a check, so left to the agent",
            Demand::Wait => "not waited for",
            Demand::Foreign => "not in English, so any limit, check or order in words is left to the agent",
            Demand::Path | Demand::Check => return None,
        };
        let certain: HashSet<_> = found.iter().filter(|(_, it)| it.1 == Likelihood::Certain).map(|it| &it.1).collect();
        let quotes = found.iter().map(|(at, (.., text))| (*at, text.clone())).collect();
        Some((demand, notes::note(&spec.document, why, quotes, certain.len())?))
    };
    all.chunk_by(|(_, one), (_, next)| one.0 == next.0).filter_map(note).collect()
}

/// Adds the commands that a text does have to the refusal of one that gives no check.
pub(in crate::config) fn with_commands(refusal: Problem, spec: &ParsedSpec, project: Project) -> Problem {
    let commands = notes(spec, project, &Planned::default()).remove(&Demand::Check);
    Problem { hints: refusal.hints.into_iter().chain(commands).collect(), ..refusal }
}

fn find(spec: &ParsedSpec, project: Project, planned: &Planned) -> Vec<(usize, Leftover)> {
    let (document, checks, mut found) = (&spec.document, PlannedChecks::of(planned), Vec::new());
    let parts = [&spec.yaml_blocks, &spec.prose_blocks];
    let entries = spec.sections.iter().flat_map(|section| section.entries.iter().map(move |it| (it.block.at, section)));
    let (section_at, untitled): (HashMap<_, _>, _) = (entries.collect(), Section::default());
    for block in parts.into_iter().flatten() {
        if let Shape::Code { language, text } = &block.shape {
            let left = checks.in_code(text, block.script().is_some()).into_iter();
            found.extend(left.map(|(line, it)| (document.below(block.at, line), it)));
            // A fence that fails to close its block hides all the text up to the next that does.
            let opening = document.text[..block.at].lines().next_back().unwrap_or_default();
            let is_unclosed = text.lines().any(|line| line.trim_start().starts_with("```"))
                || !document.text[block.at..].contains("```") && text.contains("\n#");
            if opening.matches('`').count() == 3 && is_unclosed && !is_in(language, "markdown|md|mdx") {
                let last = document.line_number(block.at) + text.lines().count() - 1;
                let quote = format!("all up to line {last}, in a code block that may lack its closing fence");
                found.push((block.at, (Demand::Limit, Likelihood::Certain, quote)));
            }
            // A program under "Validation" is meant to be run.
            if languages::of_label(language).is_some()
                && section_at.get(&block.at).is_some_and(|it| it.topic == Topic::Check)
            {
                found.push((
                    block.at,
                    (Demand::Check, Likelihood::ByTitle, quoted(text.lines().next().unwrap_or_default())),
                ));
            }
        }
        // A block that is still code could not be read as YAML, or is only an example.
        found.extend(yaml::limit_key(block).map(|key| (block.at, (Demand::Limit, Likelihood::Certain, quoted(&key)))));
    }
    let origins: HashSet<_> = planned.plans.iter().flat_map(origins).chain(planned.origins).collect();
    let paths = Vec::from_iter(planned.plans.iter().map(|plan| PlannedPaths::of(plan, &planned.home)));
    let sentences = Vec::from_iter(parts.into_iter().flat_map(|blocks| sentences::of(document, blocks)));
    let is_english = demands::is_english(sentences.iter().filter(|it| it.block.line().is_some()).map(|it| &it.text));
    for sentence @ Sentence { at, block, text, .. } in &sentences {
        let section = section_at.get(&block.at).filter(|_| !matches!(block.shape, Shape::Heading(..)));
        let section = section.map_or(&untitled, |it| it);
        let own = planned.own_lines.iter().find(|(lines, _)| lines.contains(&document.line_number(*at))).map(|it| it.1);
        let comparison = Comparison {
            sentence,
            section,
            item: mentions::item(text, project, section.lists_paths() && section.rank > Rank::Loose),
            was_read: [block.at, *at].iter().any(|it| origins.contains(&document.origin(*it))),
            is_forecast: own.is_some_and(|it| planned.plans[it].limits.allows_tests),
            planned: own.map_or(&paths, |it| &paths[it..=it]),
        };
        let quote = || if comparison.item.has_path() { quoted(text.plain()) } else { String::new() };
        let foreign = demands::is_foreign(text, is_english).then(|| (Demand::Foreign, Likelihood::High, quote()));
        let all = [checks.in_sentence(sentence, section), comparison.leftovers()].into_iter().flatten().chain(foreign);
        found.extend(all.map(|it| (*at, it)));
    }
    found
}

fn origins(plan: &Plan) -> impl Iterator<Item = &String> {
    let paths = plan.limits.allow.iter().chain(&plan.limits.deny).map(|it| &it.origin);
    paths.chain(plan.origins.values()).chain(plan.after.iter().map(|it| &it.origin))
}
