//! What a text may demand and its plans do not hold.
//!
//! This compares all of the text with the finished plans, so no reader has to report what it passed over.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use regex::regex;

use super::demands;
pub use super::demands::Demand;
use super::mentions::{self, Item};
use super::outline::Shape;
use super::path_list::{STAYS, THE_REST};
use super::sections::Section;
use super::sentences::{self, Sentence};
use super::topics::{Rank, Topic};
use super::wording::{SpecText, Wording};
use super::{ParsedSpec, bounds, commands, criteria, notes, quoted, shell};
use crate::config::paths::Project;
use crate::lang::{self, test_side::is_test_side};
use crate::model::error::Problem;
use crate::model::path::RepoPath;
use crate::model::plan::{Pattern, Plan};
use crate::shell::block;

/// The rank of a line that is noted only for the title above it. Lower ranks are quoted first, and all of rank 0 are.
const BY_TITLE: usize = 5;

/// What was made of a text.
#[derive(Default)]
pub struct Held<'a> {
    /// Each plan, with lines that are its own. The other lines are about all plans.
    pub plans: Vec<(Range<usize>, &'a Plan)>,
    /// Commands, and the origins of lines, that are accounted for elsewhere.
    pub taken: HashSet<String>,
    /// The directory that the text's paths start from.
    pub home: RepoPath,
}

/// Its kind, its rank, and the text to quote.
type Leftover = (Demand, usize, String);

/// One note for each kind of demand, but for a kind that a flag has replaced.
pub(in crate::config) fn notes(spec: &ParsedSpec, project: Project, mut held: Held) -> BTreeMap<Demand, String> {
    for (_, plan) in &held.plans {
        let paths = plan.limits.allow.iter().chain(&plan.limits.deny).map(|it| &it.origin);
        let origins = paths.chain(plan.origins.values()).chain(plan.after.iter().map(|it| &it.origin));
        let checks = plan.checks.iter().chain(&plan.other_checks).flat_map(|it| shell::spellings(&it.run.to_string()));
        held.taken.extend(origins.chain(&plan.require).cloned().chain(checks));
    }
    let entries = spec.sections.iter().flat_map(|section| section.entries.iter().map(move |it| (it.block.at, section)));
    let (section_at, untitled, document): (HashMap<_, _>, _, _) =
        (entries.collect(), Section::default(), &spec.document);
    let mut found = BTreeMap::<_, Vec<_>>::new();
    let mut add = |at, (demand, rank, text): Leftover| found.entry(demand).or_default().push((rank, at, text));
    for (block, script) in spec.blocks.iter().flatten().filter_map(|it| Some((it, it.script()?))) {
        let left = block::commands(script).into_iter().filter_map(|it| Some((it.line, held.command(&it.text)?)));
        left.for_each(|(line, it)| add(document.below(block.at, line), it));
    }
    let sentences = Vec::from_iter(spec.blocks.iter().flat_map(|blocks| sentences::of(document, blocks)));
    let is_english = demands::is_english(&Vec::from_iter(
        sentences.iter().filter(|it| it.block.line().is_some()).map(|it| it.text.wording()),
    ));
    for sentence @ Sentence { at, block, text, announced } in &sentences {
        let section =
            section_at.get(&block.at).filter(|_| !matches!(block.shape, Shape::Heading(..))).map_or(&untitled, |it| it);
        let item = mentions::item(text, project, section.lists_paths() && section.rank > Rank::Loose);
        let was_read = [block.at, *at].iter().any(|it| held.taken.contains(&document.origin(*it)));
        let own = held.plans.iter().find(|(lines, _)| lines.contains(&document.line_number(*at)));
        let plans = own.map_or_else(|| held.plans.iter().map(|(_, plan)| *plan).collect(), |(_, plan)| vec![*plan]);
        let is_forecast = own.is_some_and(|(_, plan)| plan.notes.iter().any(|it| it == bounds::FORECAST));
        let line = Line { sentence, section, item, was_read, is_forecast, plans, home: &held.home };
        if demands::is_foreign(text, is_english) {
            add(*at, (Demand::Foreign, 1, if line.item.has_path() { quoted(text.plain()) } else { String::new() }));
        }
        held.checks(sentence, section).into_iter().for_each(|it| add(*at, it));
        if !regex!(r"(?i-u)^([\w ]*:)?[ .-]*(none|n/a|not applicable)?[ .]*$").is_match(text.plain()) {
            line.limits().into_iter().for_each(|it| add(*at, it));
            let rank =
                if demands::wait(text) { Some(1) } else { (*announced == Some(Demand::Wait)).then_some(BY_TITLE) };
            rank.filter(|_| !was_read)
                .into_iter()
                .for_each(|rank| add(*at, (Demand::Wait, rank, quoted(text.plain()))));
        }
    }
    let is_replaced = |key| held.plans.iter().any(|(_, plan)| plan.is_from_a_flag(key));
    let note = |(demand, mut found): (Demand, Vec<(usize, usize, String)>)| {
        let why = match demand {
            Demand::Limit => "not enforced, so left to the agent",
            Demand::Path if !is_replaced("allow") => "not taken into the bounds",
            Demand::Check if !is_replaced("check") => "not taken as a check, so left to the agent",
            Demand::Wait => "not waited for",
            Demand::Foreign => "not in English, so any limit, check or order in words is left to the agent",
            Demand::Path | Demand::Check => return None,
        };
        // Long prose is seldom the demand itself.
        found.sort_by_key(|(rank, at, text)| (*rank, *rank > 1 && text.ends_with("…`"), *at));
        let plainest = HashSet::<_>::from_iter(found.iter().filter(|it| it.0 == 0).map(|it| &it.2)).len();
        Some((
            demand,
            notes::note(document, why, found.into_iter().map(|(_, at, text)| (at, text)).collect(), plainest)?,
        ))
    };
    found.into_iter().filter_map(note).collect()
}

/// Adds the commands that a text does have to the refusal of one that gives no check.
pub(in crate::config) fn with_commands(refusal: Problem, spec: &ParsedSpec, project: Project) -> Problem {
    let commands = notes(spec, project, Held::default()).remove(&Demand::Check);
    Problem { hints: refusal.hints.into_iter().chain(commands).collect(), ..refusal }
}

impl Held<'_> {
    fn command(&self, command: &str) -> Option<Leftover> {
        let checks = || self.plans.iter().take(1).flat_map(|(_, plan)| &plan.checks).map(|it| it.run.to_string());
        // The check `npm test --verbose` holds `npm test`, and most likely `npm test a.js`.
        let tests = shell::is_about_tests(command);
        let is_held =
            self.taken.contains(command) || tests && checks().any(|it| it.starts_with(&format!("{command} -")));
        let is_a_part = tests && checks().any(|it| it.split(' ').take(2).eq(command.split(' ').take(2)));
        let rank = match shell::is_command(command) && shell::unfit(command).is_none() {
            _ if is_held => return None,
            _ if shell::verifies(command) && !is_a_part && !criteria::is_test_name(command) => 0,
            // Committing is done for the agent.
            _ if command.starts_with("git add ") || command.starts_with("git commit ") => return None,
            may_check => 1 + 2 * usize::from(!may_check),
        };
        Some((Demand::Check, rank, quoted(command)))
    }

    fn checks(&self, Sentence { at, block, text, .. }: &Sentence, section: &Section) -> Vec<Leftover> {
        let text = &commands::with_backticks(text, true);
        let (wording, is_title) = (text.wording(), block.line().is_none() || text.mask().ends_with(':'));
        let runs = section.is_about_checks()
            || wording.is("_")
            || wording.has("run|runs|running|execute|via|with|output|outputs|prints|exits");
        let is_command =
            |code: &str| shell::is_command(code) || shell::may_be_command(code) && (runs || code.contains(" -"));
        let is_named =
            |it: &String| it.contains(' ') && is_command(it) || criteria::is_test_name(it) || self.taken.contains(it);
        let (named, others): (Vec<_>, Vec<_>) =
            text.spans().filter_map(|it| commands::in_span(it.0)).partition(is_named);
        let has_other_code = others.iter().any(|it| !it.ends_with('/') && !mentions::has_extension(it));
        let is_a_step = matches!(section.topic, Topic::Check | Topic::Tests) || commands::says_run(&wording);
        let rank = match demands::check(text) {
            is_asked if !named.is_empty() => (is_asked && (has_other_code || demands::more_checks(text))).then_some(2),
            _ if section.topic == Topic::Record => None,
            _ if demands::asks_only_for_tests(&wording) || is_title && wording.is_within(2) => None,
            true => Some(if commands::says_run(&wording) { 2 } else { 4 }),
            false => (is_a_step && block.is_item() && *at == block.at && !is_title).then_some(BY_TITLE),
        };
        let in_words = rank.map(|rank| (Demand::Check, rank, quoted(text.plain())));
        named.iter().filter_map(|it| self.command(it.trim_end_matches("()"))).chain(in_words).collect()
    }
}

/// A sentence beside the plans that it is about.
struct Line<'a> {
    sentence: &'a Sentence<'a>,
    section: &'a Section,
    item: Item,
    /// A path, a budget or a wait came from its line.
    was_read: bool,
    /// The allowed paths only forecast the change, so they may lack a file that a step names.
    is_forecast: bool,
    plans: Vec<&'a Plan>,
    home: &'a RepoPath,
}

impl Line<'_> {
    fn limits(&self) -> Vec<Leftover> {
        let Self { sentence: Sentence { block, text, announced, .. }, section, item, .. } = self;
        let whole = |demand, rank| vec![(demand, rank, quoted(text.plain()))];
        // "In scope" is mostly over features.
        let is_over_files = section.rank > Rank::Loose || Wording::of(&section.title).has("file|files|paths");
        let is_under_limit = match section.topic {
            Topic::Deny => true,
            Topic::Budget => !self.was_read,
            _ => *announced == Some(Demand::Limit) && !section.lists_paths(),
        };
        let lists_files = [*announced, demands::of_title(&text.label())].contains(&Some(Demand::Path))
            || self.is_forecast && section.sets_rules()
            || matches!(block.shape, Shape::Code { .. }) && item.is_path_led() && item.tail.has(mentions::WRITES);
        // Prose also names routes and relative imports.
        let is_listed =
            |path: &&str| section.lists_paths() || lists_files && regex!(r"^[^/. ][^ ]*\.[^/ ]+$").is_match(path);
        match demands::limit(text, item.has_path()) {
            // "`Cart.xaml` (+ its partial class)"
            _ if self.was_read && regex!(r"\([+.]").is_match(text.plain()) => whole(Demand::Path, 1),
            _ if self.is_held() => Vec::new(),
            Some(_) if matches!(block.shape, Shape::Heading(..)) => whole(Demand::Limit, BY_TITLE),
            Some(rank) => whole(Demand::Limit, rank),
            None if is_under_limit => whole(Demand::Limit, if item.has_path() { 1 } else { BY_TITLE }),
            None if section.lists_paths()
                && is_over_files
                && (item.has_prose || !item.has_path() && !self.was_read) =>
            {
                whole(Demand::Path, 1)
            }
            None => {
                let paths = item.mentions.iter().map(|it| &*it.path).filter(is_listed);
                let left = paths.filter(|path| !self.was_read && !self.decides_on(path));
                left.map(|path| (Demand::Path, 1 + usize::from(!section.lists_paths()), quoted(path))).collect()
            }
        }
    }

    /// Whether the limits hold all that it says.
    fn is_held(&self) -> bool {
        let Self { sentence: Sentence { text, .. }, item, was_read, .. } = self;
        let restricts = |words: &str| demands::limit(&SpecText::of(words), false).is_some();
        let Some(first) = item.mentions.first() else {
            let is_a_value = text.wording().is_within(2) || text.wording().has("line|lines|loc");
            return *was_read && is_a_value && text.mask().split(", ").filter(|it| restricts(it)).count() <= 1
                || text.wording().starts(THE_REST) && self.plans.iter().all(|it| !it.limits.allow.is_empty());
        };
        let are_all_in = |list| item.mentions.iter().all(|it| it.is_exception || self.covers(list, &it.path));
        let has_exception = item.mentions.iter().any(|it| it.is_exception);
        let is_a_state = item.tail.is(STAYS) || item.tail.is(bounds::MAY_CHANGE);
        let says_no_more = has_exception || is_a_state || !restricts(text.after(first.place.end));
        let is_allowed = *was_read && says_no_more && !item.lead.has("no|not") && are_all_in(ALLOWED);
        !item.has_prose && item.lead.is_within(7) && (*was_read || !has_exception) && (is_allowed || are_all_in(DENIED))
    }

    fn decides_on(&self, path: &str) -> bool {
        let goes_along = is_test_side(&path.into()) || lang::is_lockfile(&path.into());
        self.covers(ALLOWED, path)
            || self.covers(DENIED, path)
            || goes_along && self.plans.iter().any(|it| it.limits.allows_tests)
    }

    /// It errs towards yes, since a step often gives only the end of a path.
    fn covers(&self, list: Side, path: &str) -> bool {
        let path = path.trim_start_matches("./");
        let (whole, end) = (self.home.join(path).to_text().into_owned(), format!("/{path}"));
        self.plans.iter().flat_map(|plan| list(plan)).take(2000).any(|Pattern { text, .. }| {
            let start = text.split(['*', '?', '{']).next().unwrap_or_default();
            text == path || start == "." || !start.is_empty() && whole.starts_with(start) || start.ends_with(&end)
        })
    }
}

type Side = fn(&Plan) -> &[Pattern];
const ALLOWED: Side = |plan| &plan.limits.allow;
const DENIED: Side = |plan| &plan.limits.deny;
