//! The limits, files and waits of a sentence that its plans do not hold.

use regex::regex;

use super::Leftover;
use super::demands::{self, Demand, Likelihood};
use super::sentences::Sentence;
use crate::config::spec::mentions::{self, Item};
use crate::config::spec::outline::Shape;
use crate::config::spec::path_list::{STAYS, THE_REST};
use crate::config::spec::sections::Section;
use crate::config::spec::topics::{Rank, Topic};
use crate::config::spec::wording::{SpecText, Wording};
use crate::config::spec::{bounds, quoted};
use crate::model::path::RepoPath;
use crate::model::plan::{Limits, Pattern, Plan};
use crate::rules::bounds::Bounds;
use crate::rules::globs::Globs;

/// The bounds of one plan.
pub struct PlannedPaths<'a> {
    limits: &'a Limits,
    bounds: Bounds<'a>,
    deny: Globs,
    home: &'a RepoPath,
}

impl<'a> PlannedPaths<'a> {
    pub fn of(Plan { limits, .. }: &'a Plan, home: &'a RepoPath) -> Self {
        Self { limits, bounds: Bounds::new(limits), deny: Globs::floating(&limits.deny), home }
    }

    fn allows(&self, path: &str) -> bool {
        !self.limits.allow.is_empty() && self.bounds.objection(&self.file(path)).is_none()
            || is_the_end_of(&self.limits.allow, path)
    }

    fn denies(&self, path: &str) -> bool {
        self.deny.covers(&self.file(path)) || is_the_end_of(&self.limits.deny, path)
    }

    /// Any file stands for a directory, since `src/db/**` covers `src/db/`.
    fn file(&self, path: &str) -> RepoPath {
        self.home.join(format!("{}{}", path.trim_start_matches("./"), if path.ends_with('/') { "_" } else { "" }))
    }
}

/// A step often gives only the end of a path.
fn is_the_end_of(patterns: &[Pattern], path: &str) -> bool {
    let end = format!("/{}", path.trim_start_matches("./"));
    patterns.iter().take(200).any(|it| it.text.ends_with(&end))
}

/// A sentence beside the plans that it is about.
pub struct Comparison<'a> {
    pub sentence: &'a Sentence<'a>,
    pub section: &'a Section,
    pub item: Item,
    /// A path, a budget or a wait came from its line.
    pub was_read: bool,
    /// The allowed paths only forecast the change, so they may lack a file that a step names.
    pub is_forecast: bool,
    pub planned: &'a [PlannedPaths<'a>],
}

impl Comparison<'_> {
    pub fn leftovers(&self) -> Vec<Leftover> {
        let Sentence { text, announced, .. } = self.sentence;
        // "None", or a short label with nothing or "none" after it.
        if regex!(r"(?i-u)^((\w+ ){0,3}\w+:)?[ .-]*(none|n/a|not applicable)?[ .]*$").is_match(text.plain()) {
            return Vec::new();
        }
        let wait = demands::wait(text).then_some(Likelihood::High);
        let wait =
            wait.or((*announced == Some(Demand::Wait)).then_some(Likelihood::ByTitle)).filter(|_| !self.was_read);
        let whole = self.limit().into_iter().chain(wait.map(|it| (Demand::Wait, it)));
        let whole = Vec::from_iter(whole.map(|(demand, likelihood)| (demand, likelihood, quoted(text.plain()))));
        if whole.is_empty() && !self.was_read { self.files() } else { whole }
    }

    fn limit(&self) -> Option<(Demand, Likelihood)> {
        let Self { sentence: Sentence { block, text, announced, .. }, section, item, was_read, .. } = self;
        // "In scope" is mostly over features.
        let is_over_files =
            section.rank > Rank::Loose || Wording::of(&section.title).has("file|files|paths") || text.wording().is("_");
        let says_none = Wording::of(text.mask().split_once(": ").map_or(text.mask(), |it| it.1)).says_nothing();
        let has_words_for_files =
            section.lists_paths() && is_over_files && (item.has_prose || !item.has_path() && !was_read && !says_none);
        // "lock files under `api/`" allows all of `api/`, and "`a1.md` ~ `a9.md`" only the first.
        let more_paths = text.spans().filter(|it| mentions::has_extension(it.0)).count() > item.mentions.len();
        let is_read_loosely = *was_read
            && section.lists_paths()
            && item.has_path()
            && (!item.is_path_led() && item.directory().is_some()
                || item.is_qualified && (more_paths || item.directory().is_some()));
        let is_under_limit = match section.topic {
            Topic::Deny => true,
            Topic::Budget => !was_read,
            _ => *announced == Some(Demand::Limit) && !section.lists_paths(),
        };
        Some(match demands::limit(text, item.has_path()) {
            // "`Cart.xaml` (+ its partial class)"
            _ if *was_read && regex!(r"\(([+.]|and |plus )").is_match(text.plain()) => (Demand::Path, Likelihood::High),
            _ if is_read_loosely => (Demand::Limit, Likelihood::High),
            _ if self.is_enforced() => return None,
            Some(_) if matches!(block.shape, Shape::Heading(..)) => (Demand::Limit, Likelihood::ByTitle),
            Some(likelihood) => (Demand::Limit, likelihood),
            None if is_under_limit && item.has_path() => (Demand::Limit, Likelihood::High),
            None if is_under_limit => (Demand::Limit, Likelihood::ByTitle),
            None if has_words_for_files => (Demand::Path, Likelihood::High),
            None if block.is_item() && text.wording().has("not|only") => (Demand::Limit, Likelihood::ByTitle),
            None => return None,
        })
    }

    /// The files that it lists as ones to change, and that no plan decides on.
    fn files(&self) -> Vec<Leftover> {
        let Self { sentence: Sentence { block, text, announced, .. }, section, item, .. } = self;
        let is_an_entry = item.is_path_led() && block.paragraph().is_none();
        let lists_files = [*announced, demands::of_title(&text.label())].contains(&Some(Demand::Path))
            || is_an_entry && text.wording().has(mentions::WRITES)
            || section.sets_rules() && (is_an_entry || self.is_forecast);
        // Prose also names routes and relative imports.
        let is_listed =
            |path: &&str| section.lists_paths() || lists_files && regex!(r"^[^/. ][^ ]*\.[^/ ]+$").is_match(path);
        let likelihood = if section.lists_paths() { Likelihood::High } else { Likelihood::Fair };
        let paths = item.mentions.iter().map(|it| &*it.path).filter(is_listed);
        // A file that is both listed and denied is a clash.
        let is_settled = |planned: &PlannedPaths, path| {
            if planned.denies(path) { section.topic != Topic::Allow } else { planned.allows(path) }
        };
        let left = paths.filter(|path| !self.planned.iter().any(|planned| is_settled(planned, path)));
        left.map(|path| (Demand::Path, likelihood, quoted(path))).collect()
    }

    /// Whether the limits hold all that it says, as they do for "120 lines" and "Do not modify `a.py`", but not for
    /// "120 lines, and no new files" or "`a.py`, only its parser".
    fn is_enforced(&self) -> bool {
        let Self { sentence: Sentence { text, .. }, item, was_read, planned, .. } = self;
        let restricts = |words: &str| demands::limit(&SpecText::of(words), item.has_path()).is_some();
        let Some(first) = item.mentions.first() else {
            let is_exact = |it: &PlannedPaths| !it.limits.allow.is_empty() && !it.limits.allows_tests;
            let is_a_value = text.wording().is_within(2) || text.wording().has("line|lines|loc");
            return *was_read && is_a_value && text.mask().split(", ").filter(|it| restricts(it)).count() <= 1
                || text.wording().starts(THE_REST) && text.wording().is_within(8) && planned.iter().all(is_exact);
        };
        let paths = || item.mentions.iter().filter(|it| !it.is_exception).map(|it| &it.path);
        let has_exception = item.mentions.iter().any(|it| it.is_exception);
        let is_a_state = item.tail.is(STAYS) || item.tail.is(bounds::MAY_CHANGE);
        let says_no_more = has_exception || is_a_state || !restricts(text.after(first.place.end));
        let is_allowed = says_no_more
            && !item.lead.has("no|not")
            && paths().all(|it| planned.iter().any(|planned| planned.allows(it)));
        let is_denied = (*was_read || self.section.topic != Topic::Allow)
            && paths().all(|it| planned.iter().all(|planned| planned.denies(it)));
        !item.has_prose
            && item.lead.is_within(7)
            && if *was_read { is_allowed || is_denied } else { is_denied && !has_exception }
    }
}
