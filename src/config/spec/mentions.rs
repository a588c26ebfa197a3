//! The paths that one item of a list names, told from the prose around them.

use std::ops::Range;

use regex::regex;

use super::has_placeholder;
use super::wording::{SpecText, Wording, is_in};
use crate::config::paths::Project;
use crate::lang;
use crate::lang::facts::Facts;

/// Extensions of data, prose and settings. Those of source and manifests come from the languages.
const OTHER_EXTENSIONS: &str = "graphql|prisma|html|less|md|mdx|rst|txt|adoc|tex|json|jsonc|jsonl|yaml|yml|toml|ini|cfg|conf|\
    env|xml|plist|properties|lock|csv|tsv|svg|png|jpg|ico|pdf|tf|nix|bazel|bzl|mk|snap|golden|log|po|tmpl|in|example";
const ROOT_NAMES: &str = "Makefile|Dockerfile|LICENSE|Justfile|justfile|Procfile|CODEOWNERS|WORKSPACE|README|CHANGELOG|\
    README.md|CHANGELOG.md|AGENTS.md|CLAUDE.md|CONTRIBUTING.md";
/// What may stand before a path in an item that is still no more than that path.
const LEADING: &str = "new|root|create|add|touch|editing|modifying|touching|modify|edit|update|delete|remove|change|changes|to|only|the|any|anything|all|everything|\
    file|files|under|in|inside|within|directory|folder|test|tests|and|or|plus|also|optional|existing|whole|entire|source|of";
pub const WRITES: &str =
    "add|create|write|implement|generate|edit|modify|modified|update|change|touch|delete|remove|move|rename|new";
const JOINING: &str = "and|or|plus|also|then|nor|to|as|well";

#[derive(Debug)]
pub struct PathMention {
    pub path: String,
    pub place: Range<usize>,
    /// It follows "except", so it belongs on the other side.
    pub is_exception: bool,
}

#[derive(Debug, Default)]
pub struct Item {
    pub mentions: Vec<PathMention>,
    /// The words before the first path.
    pub lead: Wording,
    /// The words after the last one.
    pub tail: Wording,
    /// Words follow a path with no dash, colon or bracket to make them a note: "`a.py` error handling".
    pub is_qualified: bool,
    /// Part of the list is in words: "`a.py`, its tests and the docs".
    pub has_prose: bool,
}

impl Item {
    /// Whether it is a path with at most a note, rather than a sentence that happens to hold one.
    pub fn is_path_led(&self) -> bool {
        self.has_path() && self.lead.unknown_words(&[LEADING]) == 0
    }

    pub fn has_path(&self) -> bool {
        !self.mentions.is_empty()
    }

    /// Its only path, if that is a directory.
    pub fn directory(&self) -> Option<&str> {
        self.mentions.first().filter(|it| self.mentions.len() == 1 && it.path.ends_with('/')).map(|it| &*it.path)
    }
}

enum Token<'a> {
    Code(&'a str),
    Word(&'a str),
    Mark(char),
}

/// "Modify `a.py`, `b/` except `b/c.py` — like `d.py`" names three paths, the last as an exception, and has a note.
///
/// In a list that is surely of paths (`is_firm`), a name that stands alone is one even if we cannot tell by its look.
pub fn item(text: &SpecText, project: Project, is_firm: bool) -> Item {
    // "docs/my notes.md"
    let is_one_name = is_firm && text.plain().contains(' ') && project.has(text.plain());
    let tokens = if is_one_name { vec![(Token::Code(text.plain()), 0..text.plain().len())] } else { tokens(text) };
    let first_mark =
        tokens.iter().position(|(token, _)| matches!(token, Token::Mark('(' | '—'))).unwrap_or(tokens.len());
    let head = &tokens[..first_mark];
    let is_code_list = head.iter().all(|(token, _)| !matches!(token, Token::Word(word) if !is_in(word, JOINING)));
    let is_single = head.iter().filter(|(token, _)| !matches!(token, Token::Mark(_))).count() == 1;
    let is_word_list = head.windows(2).all(|pair| !matches!(pair, [(Token::Word(_), _), (Token::Word(_), _)]));
    let mut item = Item::default();
    let mut parentheses = 0_usize;
    let [mut in_note, mut is_exception, mut follows_path, mut is_aside] = [false; 4];
    for (position, (token, place)) in tokens.iter().enumerate() {
        let (written, is_code) = match token {
            Token::Code(code) => (*code, true),
            Token::Word(word) => (*word, false),
            Token::Mark(mark) => {
                match mark {
                    '(' => parentheses += 1,
                    ')' => (parentheses, is_exception) = (parentheses.saturating_sub(1), false),
                    _ if parentheses > 0 => {}
                    '—' | ':' | '.' if item.has_path() => (in_note, is_exception) = (true, false),
                    ';' | '[' => {
                        (in_note, is_aside, follows_path, is_exception) = (in_note && *mark == ';', false, false, false)
                    }
                    // A line that opens with a path is the next of a list without bullets.
                    '\n' if !text.mask()[..place.start].ends_with(char::is_alphabetic) || follows_path => {
                        (is_aside, follows_path) = (false, false)
                    }
                    ',' => {
                        (is_aside, follows_path) = (false, false);
                        item.has_prose |= !item.has_path();
                    }
                    _ => {}
                }
                continue;
            }
        };
        let may_be_alone = is_firm && position < first_mark;
        let beside = item.mentions.last().and_then(|it| it.path.rsplit_once('/')).filter(|_| written.contains('.'));
        let paths = match is_code {
            // "all `.md` files"
            true if written.strip_prefix('.').is_some_and(is_extension) && names_a_kind(text, place, "file|files") => {
                vec![written.to_owned()]
            }
            true if beside.is_some_and(|(it, _)| project.has(&format!("{it}/{written}"))) => vec![written.to_owned()],
            true => in_code(written, project, may_be_alone && is_code_list),
            false => in_word(written, project, may_be_alone && (is_single || is_word_list && project.has(written))),
        };
        if paths.is_empty() {
            let (word, has_path) = (written.to_lowercase(), item.has_path());
            let ends_phrase = || has_path && Wording::of(text.before(place.end)).ends("but not|other than");
            if is_in(&word, "except|excluding|excepting|outside") || is_in(&word, "not|than") && ends_phrase() {
                (is_exception, is_aside, follows_path) = (true, false, false);
            } else if parentheses > 0 || !has_path {
                continue;
            } else if is_in(&word, "not|never|no") && !is_exception {
                in_note = true;
            } else if is_in(&word, JOINING) {
                (is_aside, follows_path) = (is_aside && !is_in(&word, "and|or|plus"), false);
            } else if follows_path && !in_note && !is_in(&word, "only|directory|folder|file|files|but|other") {
                (is_aside, item.is_qualified) = (true, true);
            } else if !follows_path && !in_note && !is_aside {
                item.has_prose |= matches!(tokens.get(position + 1), None | Some((Token::Mark(',' | '.' | ';'), _)));
            }
            continue;
        }
        let is_example =
            parentheses > 0 && (item.has_path() || Wording::of(text.before(place.start)).has("e g|see|like|example"));
        if !is_exception && (in_note || is_aside || is_example) {
            continue;
        }
        if item.mentions.is_empty() {
            let before = &text.mask()[..place.start];
            item.lead =
                Wording::of(before.rsplit(':').next().filter(|_| before.split(' ').count() <= 5).unwrap_or(before));
        }
        item.mentions.extend(paths.into_iter().map(|path| PathMention { path, place: place.clone(), is_exception }));
        follows_path = true;
    }
    item.tail = item.mentions.last().map(|last| Wording::of(text.after(last.place.end))).unwrap_or_default();
    item
}

/// Whether the code at `place` stands between "any" or "all" and one of these nouns.
pub fn names_a_kind(text: &SpecText, place: &Range<usize>, nouns: &str) -> bool {
    Wording::of(text.before(place.start)).ends("any|all|every") && Wording::of(text.after(place.end)).starts(nouns)
}

/// A word loses its punctuation, but keeps the brackets of `app/(shop)/[id].tsx` and the braces of `{a,b}.py`.
fn tokens(text: &SpecText) -> Vec<(Token<'_>, Range<usize>)> {
    let token = regex!(
        r#"(?x) ``+
        | ( ( \[{1,2}[^\s\[\]`]*\]+/ | \([^\s()`]*\)/ | [.!]{0,2}(\{[^\s{}]*\} | [^\s`,;:.!?()\[\]"'“”‘’]) )
            ( [.:!?'’]{0,2} ( \[{1,2}[^\s\[\]`]*\]+ | \([^\s()`]*\) | \{[^\s{}]*\} | [^\s`,;:.!?()\[\]"'“”‘’] ) )* )
        | \S | \n"#
    );
    let sorted = |found: regex::Captures| {
        let place = found.get_match().range();
        let token = match &text.plain()[place.clone()] {
            code if found[0].starts_with('`') => Token::Code(code[1..code.len() - 1].trim()),
            "-" | "--" | "—" | "–" | "#" | "//" | "←" | "<-" | "=>" => Token::Mark('—'),
            "+" | "&" | "/" | "·" | "→" | "->" | "|" => Token::Mark(','),
            word if found.get(1).is_some() => Token::Word(word),
            _ => Token::Mark(found[0].chars().next().unwrap_or_default()),
        };
        (token, place)
    };
    token.captures_iter(text.mask()).map(sorted).collect()
}

/// Without the `:12`, `#L12` or `::name` that points into a file, or a closing `…` or `(+.cs)`.
fn bare(written: &str) -> &str {
    let found = regex!(r"^(?:([^:#]*\.[[:word:]]+)(?:[:#][^/]*|\([+.].*\))|([^:#]*)[:#][0-9][^/]*|(.*/)(?:\.\.\.|…))$")
        .captures(written);
    found.and_then(|it| it.iter().skip(1).flatten().next()).map_or(written, |it| it.as_str())
}

/// A file that is expected at the root, even before it exists.
pub fn is_root_name(name: &str) -> bool {
    is_in(name, ROOT_NAMES) || lang::is_known(|facts| facts.root_files, name)
}

fn is_extension(word: &str) -> bool {
    let ends_a_manifest = |facts: &Facts| {
        let mut names = facts.manifests.iter().chain(facts.lockfiles.iter().flat_map(|(_, names)| names.iter()));
        names.any(|name| name.rsplit_once('.').is_some_and(|(_, extension)| extension == word))
    };
    is_in(word, OTHER_EXTENSIONS)
        || lang::facts().any(|it| it.extensions.has(word) || it.other_extensions.has(word) || ends_a_manifest(it))
}

pub fn has_extension(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| is_extension(extension) || extension == "R")
}

fn in_code(code: &str, project: Project, is_alone: bool) -> Vec<String> {
    if code.contains(", ") && !code.contains('{') {
        return code.split(", ").map(bare).filter(|part| is_path(part, project, false)).map(String::from).collect();
    }
    // `[NEW] src/a.py`
    let is_lead =
        |(word, _): &(&str, &str)| is_in(&word.trim_matches(['[', ']', '(', ')', ':']).to_lowercase(), LEADING);
    let untagged = code.split_once(' ').filter(is_lead).map(|(_, path)| path).filter(|path| !path.contains(' '));
    let path = if project.has(code) { code } else { bare(untagged.unwrap_or(code)) };
    is_path(path, project, is_alone).then(|| path.replace(", ", ",")).into_iter().collect()
}

fn is_path(text: &str, project: Project, is_alone: bool) -> bool {
    if text.is_empty() || text.contains("://") || text.contains('\n') {
        return false;
    }
    if project.has(text) || is_root_name(text) || (is_alone && text == ".") {
        return true;
    }
    let is_named = has_extension(text) || text.ends_with(['/', '*', '\\']);
    if text.starts_with('<') && text.ends_with('>') {
        return is_alone;
    }
    if text.contains(' ') && !text.contains('{') {
        return is_named && (is_alone || has_placeholder(text)) && !super::shell::is_command(text);
    }
    let is_route = text.starts_with('/') && !is_named && !project.has(&text[1..]);
    let is_code = text.contains("::") || text.contains('=') || text.ends_with("()");
    if is_route || is_code || (text.starts_with(['@', '-', '$']) && !is_named) {
        return false;
    }
    let is_dotfile = text.starts_with('.') && text.len() > 1 && !is_extension(&text[1..]) || text == ".env";
    let is_lower_name = is_alone && (text.contains('.') || !text.contains(char::is_uppercase) || text.contains('<'));
    let is_file = is_named && !is_extension(text.trim_start_matches('.'));
    text.contains(['/', '\\']) || is_file || is_dotfile || is_lower_name || text.contains("*.")
}

/// Prose has "and/or" and "Node.js" in it, so a word that is not set as code needs more to go on.
fn in_word(word: &str, project: Project, is_alone: bool) -> Vec<String> {
    let path = bare(word);
    let is_product =
        path.starts_with(char::is_uppercase) && !path.contains('/') && lang::is_known(|it| it.product_names, path);
    let starts_in_project =
        path.trim_start_matches("./").split_once('/').is_some_and(|(first, _)| !first.is_empty() && project.has(first));
    let is_spelled = has_extension(path) && !is_product && path.len() > 3
        || path.len() > 1 && path.ends_with('/')
        || path.contains("/*");
    let is_pair = is_in(&path.to_lowercase(), "and/or|n/a|i/o|ci/cd|ui/ux|read/write");
    let is_lone_name =
        is_alone && !is_pair && (path.contains(['/', '\\']) || path.starts_with(['.', '*']) || project.has(path));
    let is_marked = path.contains(['.', '/']) && project.has(path)
        || path.ends_with("file") && is_root_name(path)
        || path.starts_with(".env");
    let is_likely = is_spelled || starts_in_project || is_lone_name || is_marked;
    Vec::from_iter((is_likely && is_path(path, project, is_alone)).then(|| path.to_owned()))
}
