//! The paths that one section lists.

use super::mentions::{self, Item, WRITES};
use super::outline::{Block, Shape, entry_name};
use super::sections::Section;
use super::topics::{NO_CHANGE, Rank, Topic};
use super::wording::{SpecText, Wording, is_in};
use super::{Reading, file_names, has_placeholder, languages, quoted};
use crate::model::plan::Pattern;
use crate::model::text::listed;

pub const KEEP_OFF: &str = "do not modify|do not edit|do not touch|do not change|never modify|never edit|never touch|\
    never change|must not modify|must not edit|must not touch|must not change|no changes to|no edits to";
pub const STAYS: &str = "must not change|must not be changed|must not be modified|must not be edited|\
    must not be touched|may not change|is read only|are read only|is off limits|are off limits|is forbidden|\
    are forbidden|is out of bounds|are out of bounds|must stay unchanged|must remain unchanged|stays unchanged|\
    stays as it is";
pub const THE_REST: &str = "everything else|anything else|all other|any other|every other|nothing else|no other|\
    anything not|everything not|any file not|all files not|anything outside|everything outside";
const READ_ONLY: &str = "read only|readonly|reference only|do not edit|do not modify|do not touch|must not change";
const THE_SPEC: &str =
    "this file|this spec|this task|this document|this ticket|this packet|this manifest|the spec itself";

#[derive(Default)]
pub struct PathList {
    pub is_deny: bool,
    pub paths: Vec<Listed>,
    /// The first item that names no path.
    pub prose: Option<(usize, String)>,
    /// Why a path cannot be used.
    pub faults: Vec<(usize, String)>,
}

#[derive(Clone)]
pub struct Listed {
    pub at: usize,
    pub pattern: Pattern,
    pub is_exception: bool,
    /// Words stand beside it, which may be about just a part of the file.
    pub has_words: bool,
}

/// One line of a section that might name paths.
struct Candidate {
    at: usize,
    depth: usize,
    text: SpecText,
    /// A list item or a row: it has to be a path, where a paragraph may just be a remark.
    is_listed: bool,
}

/// An item that others are nested in.
#[derive(Clone, Default)]
struct OuterItem {
    depth: usize,
    names_a_path: bool,
    directory: String,
}

impl PathList {
    pub fn of(reading: &Reading, section: &Section) -> Self {
        let (is_deny, is_firm) = (section.topic == Topic::Deny, section.rank > Rank::Loose);
        let candidates = Vec::from_iter(reading.languages.blocks(section).flat_map(|it| candidates(reading, it)));
        let items = Vec::from_iter(candidates.iter().map(|it| mentions::item(&it.text, reading.project, is_firm)));
        let has_list = candidates.iter().zip(&items).any(|(candidate, item)| candidate.is_listed && item.is_path_led());
        let mut list = Self { is_deny, ..Self::default() };
        let mut above = Vec::<OuterItem>::new();
        for (position, (&Candidate { at, depth, ref text, is_listed }, item)) in
            candidates.iter().zip(&items).enumerate()
        {
            while above.pop_if(|outer| outer.depth >= depth).is_some() {}
            let OuterItem { names_a_path: is_under_a_path, directory: parent, .. } =
                above.last().cloned().unwrap_or_default();
            let child = candidates.get(position + 1).filter(|next| next.depth > depth).map(|_| &items[position + 1]);
            let directory = item.directory().filter(|_| is_listed && child.is_some_and(Item::is_path_led));
            above.push(OuterItem {
                depth,
                names_a_path: is_listed && item.has_path(),
                directory: directory.map(|it| within(&parent, it)).unwrap_or_default(),
            });
            if directory.is_some()
                || is_remark(text, item, is_deny)
                || is_under_a_path && (item.is_qualified || !item.is_path_led())
            {
                continue;
            }
            let is_plain = item.is_path_led()
                && (!item.is_qualified || is_firm && (is_listed || !has_list) || is_listed && !is_deny);
            let is_all_but = item.mentions.first().is_some_and(|it| it.is_exception)
                && item.lead.starts("everything|anything|all|any");
            // A rule such as "Do not add `x` to `a.py`" forbids less than the file.
            let is_rule = is_deny
                && item.lead.has("_|do not|never|no|changing|adding|moving|removing")
                && !item.lead.has(KEEP_OFF);
            // A path counts in mid-sentence only under a title that leaves no doubt.
            let is_titled = section.rank >= Rank::Explicit && item.has_path() && !is_rule;
            if is_plain || is_deny && is_all_but || is_titled && (is_listed || !has_list && !item.lead.has("see|read"))
            {
                list.add(reading, at, text, item, &parent);
            } else if text.wording().starts(THE_SPEC) {
                let spec = reading.parsed.path.iter().filter(|_| !is_deny && is_firm && is_listed);
                let spec =
                    spec.map(|it| Pattern { origin: reading.document.origin(at), ..Pattern::literal(it.to_text()) });
                list.paths.extend(spec.map(|pattern| Listed { at, pattern, is_exception: false, has_words: false }));
            } else if child.is_none() && !text.mask().ends_with(':') && (is_listed || !is_firm && !has_list) {
                list.prose.get_or_insert((at, quoted(text.plain())));
            }
        }
        list
    }

    /// Turns an item's paths into patterns. `parent` is the directory that it is nested in.
    pub fn add(&mut self, reading: &Reading, at: usize, text: &SpecText, item: &Item, parent: &str) {
        let (mut earlier, has_words) = (Vec::<String>::new(), !item.lead.is_empty() || !item.tail.is_empty());
        let is_new = !self.is_deny && text.wording().has("new|create|root");
        for mention in &item.mentions {
            let (path, exists) = (within(parent, &mention.path), |path: &str| reading.project.has(path));
            let language = reading.languages.of_place(text, mention.place.clone());
            if reading.languages.leaves_out(language.or(languages::of_path(&path).filter(|_| !exists(&path)))) {
                earlier.push(path);
                continue;
            }
            let before = Wording::of(text.before(mention.place.start).rsplit('`').next().unwrap_or_default());
            let kind = if path.ends_with('/') { "directory|directories|folder|folders" } else { "file|files" };
            let paths = match earlier.last() {
                // "any `.pyc` file", "all `go.mod` files", "any `__pycache__/` directory"
                _ if mentions::names_a_kind(text, &mention.place, kind)
                    && !path.trim_end_matches('/').contains('/')
                    && (path.ends_with('/') || reading.project.files.list(&path[..].into()).is_empty()) =>
                {
                    let is_an_extension = path.starts_with('.') && !path.ends_with('/') && !exists(&path);
                    vec![format!("**/{}{path}", if is_an_extension { "*" } else { "" })]
                }
                Some(_) if path.ends_with('/') && before.has("matching|corresponding|equivalent|same") => {
                    file_names::counterparts(reading, &path, &earlier)
                }
                previous => match file_names::completed(reading, &path, previous, is_new) {
                    several if several.len() > 1 && !self.is_deny => {
                        self.faults.push((at, format!("{} could be {}", quoted(&path), listed(&several, 6))));
                        continue;
                    }
                    paths => paths,
                },
            };
            let note =
                Wording::of(text.after(mention.place.end).split([')', ',', ';', '.']).next().unwrap_or_default());
            let is_exception = mention.is_exception || path.starts_with('!') || note.is(READ_ONLY) && !self.is_deny;
            for path in paths {
                // Braces with no comma offer no choice, so they are a template's: `reports/{id}/`.
                let is_blank =
                    has_placeholder(&path) || regex::regex!(r"\{[^,}]*(\}|$)").is_match(&path) && !exists(&path);
                match reading.project.pattern(path.trim_start_matches('!'), &reading.document.origin(at)) {
                    _ if is_blank => self.faults.push((at, format!("{} is a placeholder, not a path", quoted(&path)))),
                    Ok(pattern) => self.paths.push(Listed { at, pattern, is_exception, has_words }),
                    Err(problem) => self.faults.push((at, problem.message)),
                }
                earlier.push(path);
            }
        }
    }
}

/// Whether it adds nothing to its list, though it may name a path: "Not `a.py`", "Keep: `a.py`", "Everything else".
fn is_remark(text: &SpecText, item: &Item, is_deny: bool) -> bool {
    let (wording, label) = (text.wording(), text.label());
    let is_aside = wording.says_nothing() || wording.has(THE_REST) || text.mask().trim_start().starts_with('(');
    // "`api/` source files" or "existing `api/` files" leaves the rest of that directory open.
    let picks_files = item.is_qualified && item.tail.ends("files|tests") && !item.tail.has("all|any");
    let is_a_part = item.directory().is_some()
        && (picks_files || item.lead.ends("existing|other|existing files in|other files in"));
    let is_kept = item.lead.has("not|never|no")
        || text.plain().starts_with(['❌', '✗', '🚫', '⛔'])
        || item.tail.is(STAYS)
        || item.tail.starts("no change needed|no changes needed")
        || wording.starts("no|not|do not|never|nothing")
        || label.starts(NO_CHANGE) && !label.has(WRITES)
        || label.has("unchanged|untouched|read only") && !label.has("except|but");
    let is_citation = text.mask().starts_with('[') && wording.starts("source|see");
    // "Test: `web` build and lint" says what to run.
    let is_a_check =
        label.is("test") && item.is_qualified && item.mentions.iter().all(|it| !it.path.contains(['/', '.']));
    is_citation || is_a_check || is_aside && !item.has_path() || if is_deny { is_a_part } else { is_kept }
}

fn candidates(reading: &Reading, block: &Block) -> Vec<Candidate> {
    let below = |text, is_listed| Candidate { at: block.at, depth: block.depth + 1, text, is_listed };
    match &block.shape {
        Shape::Line(line) if line.is_item => vec![Candidate { depth: block.depth, ..below(line.text.clone(), true) }],
        Shape::Line(line) => line.text.sentences().into_iter().map(|it| below(it, false)).collect(),
        Shape::Row { header, cells } => {
            let under = |is_wanted: &dyn Fn(&SpecText) -> bool| {
                Vec::from_iter(header.iter().zip(cells).filter(|(title, _)| is_wanted(title)).map(|(_, cell)| cell))
            };
            let mut kept =
                under(&|it| languages::of_label(it.plain()).is_some_and(|it| !reading.languages.leaves_out(Some(it))));
            if kept.is_empty() {
                let titled = under(&|it| it.wording().has("path|paths|file|files|glob|pattern"));
                let led = cells.iter().filter(|cell| mentions::item(cell, reading.project, false).is_path_led());
                kept.extend(titled.into_iter().chain(led).chain(cells).next());
            }
            kept.into_iter().filter(|it| !it.is_empty()).map(|it| below(it.clone(), true)).collect()
        }
        Shape::Code { language, text } if is_in(language, "|text|txt|plaintext|gitignore|yaml|sh|bash") => {
            let candidate = |(number, line): (usize, &str)| {
                // Indentation, or the lines of a drawn tree, say what lies in which directory.
                let name = entry_name(line);
                let depth = block.depth + 1 + line[..line.len() - name.len()].chars().count();
                let (at, text) = (reading.document.below(block.at, number), SpecText::with_spans(name.trim()));
                (!text.is_empty() && !name.starts_with('#')).then_some(Candidate { at, depth, text, is_listed: true })
            };
            text.lines().enumerate().filter_map(candidate).collect()
        }
        _ => Vec::new(),
    }
}

fn within(directory: &str, path: &str) -> String {
    format!("{}{path}", if path.starts_with(directory) { "" } else { directory })
}
