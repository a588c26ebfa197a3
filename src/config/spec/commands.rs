//! Every command in a spec, with what the words around it say.

use regex::regex;

use super::Reading;
use super::languages::{self, Language};
use super::outline::Shape;
use super::sections::{Entry, Section};
use super::shell::{self, PLAIN, SHELLS};
use super::wording::{SpecText, Wording, is_in};
use crate::lang;
use crate::model::text::after_cd;
use crate::shell::{block, line};

const SUCCEEDS: &str = "pass|passes|passing|green|succeed|succeeds|successfully|clean|cleanly|exits 0|exit 0|exit code 0|\
    exits with 0|returns 0|zero errors|no errors|without errors";
const MUST_PASS: &str = "must pass|should pass|must succeed";
const MUST_FAIL: &str = "must fail|must still fail|should fail|should still fail|expected to fail|meant to fail|\
    expected failure|only failure|expected fail|expect fail|must be red|stays red|stay red|still fails|must keep failing|\
    has to fail";
const FAILS: &str = "fail|fails|failing|failure|red|non zero|nonzero|exits 1|exits 2|exit 1|exit 2";
/// With one of these, failing is what happens before the change, or on a fault.
pub const NOT_AT_THE_END: &str =
    "before|without|first|initially|then|until|if|when|unless|not fail|prior|on main|on master";
const NOT_ASKED: &str = "not|never|no|than|of|not run|never run|e g|like|such as|unlike|skip|for|in|to";
const OPTIONAL: &str = "optional|optionally|manual|manually|by hand|in a browser|in the browser|visually|do not run|\
    never run|not required|if needed|if available|if applicable|if possible|for reference|for debugging|while iterating";

#[derive(Clone)]
pub struct CommandMention<'a> {
    pub command: String,
    pub at: usize,
    pub section: &'a Section,
    pub said: Said,
    pub is_bracketed: bool,
    pub language: Language,
    pub is_bash: bool,
    /// Where its code block starts.
    pub script: Option<usize>,
    /// An earlier step or the words around it name a directory, and the command does not.
    pub is_unplaced: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Said {
    /// The spec tells someone to run it, or says that it passes.
    pub is_asked: bool,
    pub must_fail: bool,
    /// It fails at some point, and nothing here says that it passes.
    pub fails: bool,
    /// Something is to be absent, so a search for it does well to fail.
    pub is_negative: bool,
    pub is_optional: bool,
    /// "or" stands between it and the command before.
    pub is_alternative: bool,
}

impl Said {
    fn by(wording: &Wording) -> Self {
        Self {
            is_asked: says_run(wording),
            must_fail: wording.has(MUST_FAIL) && !wording.has(NOT_AT_THE_END),
            fails: wording.has(FAILS)
                && !wording.has(SUCCEEDS)
                && !wording.has("fix|no failure|0 fail|0 failing|not fail"),
            is_negative: wording.has("no|not|never|nothing|none|zero|empty|gone|removed")
                || wording.has("avoid") && !wording.has("to avoid")
                || wording.has("0 matches|0 results|0 hits|0 lines|returns 0|expected 0|expect 0|be 0"),
            is_optional: wording.has(OPTIONAL) || wording.starts("fallback"),
            is_alternative: wording.is("or")
                || wording.starts("or run|or with|or using|or via|or equivalently|alternatively"),
        }
    }

    fn and(self, other: Self) -> Self {
        Self {
            is_asked: self.is_asked || other.is_asked,
            must_fail: self.must_fail || other.must_fail,
            fails: self.fails || other.fails,
            is_negative: self.is_negative || other.is_negative,
            is_optional: self.is_optional || other.is_optional,
            is_alternative: self.is_alternative || other.is_alternative,
        }
    }
}

impl CommandMention<'_> {
    fn of(&self, command: &str, said: Said) -> Self {
        Self { command: command.trim().to_owned(), said, language: languages::of_command(command), ..self.clone() }
    }
}

pub fn says_run(wording: &Wording) -> bool {
    opens_with(wording, "run|rerun|execute|verify")
}

/// Whether its first word is one of `verbs`, also after a step's number: "T020 [P] Run …".
pub fn opens_with(wording: &Wording, verbs: &str) -> bool {
    let is_preamble = |word: &&str| word.contains(char::is_numeric) || is_in(word, "step|task|p|then|also|re|finally");
    wording.words().find(|word| !is_preamble(word)).is_some_and(|word| is_in(word, verbs))
}

/// "`make lint` and `make test` both passed". "`pytest`: 6 passed" may be what to expect.
fn is_a_report(wording: &Wording) -> bool {
    wording.has("_ passed|all passed|both passed")
        && !wording.has("must|should|expected|expect|until")
        && !says_run(wording)
}

pub fn in_section<'a>(reading: &Reading, section: &'a Section) -> Vec<CommandMention<'a>> {
    let (mut found, mut sent_to) = (Vec::<CommandMention>::new(), None);
    // What the last line said of the commands to come, and the depth of the list item that it opened.
    let (mut lead, mut lead_depth, mut last, mut is_output) = (Said::default(), None, 0..0, false);
    for Entry { block, subheading } in &section.entries {
        if matches!(&block.shape, Shape::Line(line) if !line.is_item || lead_depth >= Some(block.depth)) {
            lead = Said::default();
        }
        let above = Some(Wording::of(subheading)).filter(|it| it.is_within(4) || says_run(it));
        let (said, start) = (lead.and(Said::by(&above.unwrap_or_default())), found.len());
        let (command, at, [is_bracketed, is_bash, is_unplaced]) = (String::new(), block.at, [false; 3]);
        let place = CommandMention {
            command,
            at,
            section,
            said,
            is_bracketed,
            language: None,
            is_bash,
            script: None,
            is_unplaced,
        };
        match &block.shape {
            Shape::Line(line) => {
                let (wording, introduces) = (line.text.wording(), line.text.mask().ends_with(':'));
                // "- [ ] 8.2 Run `tool init`" is a piece of the work, whatever the title above it.
                let is_work = line.is_step && wording.words().next().is_some_and(|it| it.contains(char::is_numeric));
                let own = in_text(reading, &line.text, &place, line.is_item).into_iter();
                found.extend(own.filter(|it| !is_work || shell::verifies(&it.command)));
                if !line.is_step && is_a_report(&wording) {
                    found[start..].iter_mut().for_each(|it| it.said.is_asked = false);
                }
                is_output = wording.starts("expected|output");
                // "This must fail." speaks of the commands above, and "This must fail:" of those below.
                if is_output || (!introduces && found.len() == start && wording.starts("this|that|it")) {
                    let with_code = Said::by(&Wording::of(&line.text.plain().replace('`', " ")));
                    let said = Said { is_optional: false, fails: with_code.fails, ..Said::by(&wording) };
                    found[last].iter_mut().for_each(|mention| mention.said = mention.said.and(said));
                } else if found.len() == start || introduces {
                    let end = line.text.sentences().last().map(SpecText::wording).unwrap_or_default();
                    lead = Said { must_fail: Said::by(&wording).must_fail, ..Said::by(&end) };
                    lead_depth = line.is_item.then_some(block.depth);
                }
            }
            Shape::Row { header, cells } => {
                let is_column = |title: &SpecText| title.wording().has("command|commands|cmd|run|how");
                let has_column = header.iter().any(is_column);
                let row = cells.iter().fold(said, |said, cell| said.and(Said::by(&cell.wording())));
                let place = CommandMention { said: Said { is_negative: row.is_negative, ..said }, ..place };
                let columns = || header.iter().zip(cells);
                let directory = columns().find(|(title, _)| title.wording().ends("cwd|dir|directory|workdir|path"));
                let commands = columns().filter(|(title, _)| !has_column || is_column(title));
                found.extend(commands.flat_map(|(_, cell)| in_text(reading, cell, &place, true)).map(|it| {
                    it.of(
                        &run_in(reading, directory.map(|(_, cell)| cell.plain().trim_matches('`')), &it.command),
                        it.said,
                    )
                }));
            }
            Shape::Code { language, text } if !std::mem::take(&mut is_output) || is_in(language, SHELLS) => {
                found.extend(in_code(reading, language, text, &place))
            }
            _ => {}
        }
        last = start..found.len();
        let named = directory_named(reading, &block.shape);
        let earlier = sent_to.take().filter(|(_, under)| *under == subheading);
        mark_unplaced(reading, &mut found[start..], named.clone().or(earlier.clone().map(|(it, _)| it)));
        let only_sends = found[start..].iter().all(|it| it.command.starts_with("cd ") && !it.command.contains('&'));
        sent_to = named.filter(|_| only_sends).map(|it| (it, subheading)).or(earlier);
    }
    found
}

/// After `cd web && npm ci` a shell is still in `web`, but many authors mean each line from the root.
fn mark_unplaced(reading: &Reading, commands: &mut [CommandMention], mut directory: Option<String>) {
    let mut language: Language = None;
    for it in commands {
        let own = shell::directories(&it.command).pop();
        let name = directory.as_deref().map_or("", |it| it.trim_matches(['.', '/', '-']));
        let fits_the_root = |word: &str| {
            word.contains('/') && reading.project.has(word) && !reading.project.has(&format!("{name}/{word}"))
        };
        let is_placed = own.is_some() || it.command.contains(name) || it.command.split(' ').any(fits_the_root);
        it.is_unplaced = !is_placed && language.zip(it.language).is_none_or(|(a, b)| a == b);
        if own.is_some() && !it.command.starts_with('(') {
            (directory, language) = (own, it.language);
        }
    }
}

/// "`cd web`" as a step or a block of its own, "From `web/`:" or "In `web/`, run …".
fn directory_named(reading: &Reading, shape: &Shape) -> Option<String> {
    let alone = |code: &str| shell::directories(code).pop().filter(|_| block::commands(code).is_empty());
    match shape {
        Shape::Code { language, text } if is_in(language, SHELLS) || is_in(language, PLAIN) => alone(text),
        Shape::Line(line) => line.text.spans().find_map(|(code, place)| {
            let is_place = Wording::of(line.text.before(place.start)).ends("in|from|inside|in the|from the|directory")
                && (line.text.mask().ends_with(':') || line.text.wording().has("run|commands|working directory"))
                && lang::is_project(reading.project.files, &code.trim_end_matches('/').into());
            if is_place { Some(code.to_owned()) } else { code.starts_with("cd ").then(|| alone(code))? }
        }),
        _ => None,
    }
}

fn in_code<'a>(reading: &Reading, language: &str, text: &str, place: &CommandMention<'a>) -> Vec<CommandMention<'a>> {
    let is_plain = is_in(language, PLAIN);
    // A block with no language may as well be output, so its lines have to look the part, from the first on.
    let looks_right = |line: &str| {
        shell::is_command(line)
            || (place.section.lists_checks() && shell::may_be_command(line) && !line.starts_with("ok "))
    };
    if !(shell::is_script_block(language, text) || is_plain && shell::first_line(text).is_some_and(looks_right)) {
        return Vec::new();
    }
    let mention = |(order, command): (usize, block::Command)| {
        let is_asked = place.said.is_asked || place.section.is_about_checks();
        let said = Said { is_asked, is_alternative: place.said.is_alternative && order == 0, ..place.said };
        let said = said.and(Said { is_asked, ..Said::by(&Wording::of(&command.comment)) });
        let at = reading.document.below(place.at, command.line);
        CommandMention { at, is_bash: language == "bash", script: Some(place.at), ..place.of(&command.text, said) }
    };
    block::commands(text).into_iter().filter(|it| !is_plain || looks_right(&it.text)).enumerate().map(mention).collect()
}

fn in_text<'a>(
    reading: &Reading,
    text: &SpecText,
    place: &CommandMention<'a>,
    is_item: bool,
) -> Vec<CommandMention<'a>> {
    let sentences = text.sentences().into_iter().enumerate();
    let marked = |sentence: &SpecText| with_backticks(sentence, place.section.lists_checks());
    sentences.flat_map(|(order, it)| in_sentence(reading, &marked(&it), place, is_item && order == 0)).collect()
}

fn in_sentence<'a>(
    reading: &Reading,
    sentence: &SpecText,
    place: &CommandMention<'a>,
    is_item: bool,
) -> Vec<CommandMention<'a>> {
    let (wording, section) = (sentence.wording(), place.section);
    let (own, is_titled) = (Said::by(&wording), section.lists_checks());
    let said = place.said.and(own);
    let is_listed = section.is_about_checks() || place.said.is_asked;
    let outcomes = if is_listed || wording.starts("make sure|ensure") { SUCCEEDS } else { MUST_PASS };
    let demands = wording.has(outcomes) || own.must_fail;
    let only_code = wording.words().all(|word| is_in(word, "_|and|or|then|run"));
    let is_short = wording.is_within(8);
    let (mut found, mut previous_end) = (Vec::<CommandMention>::new(), 0);
    for (code, span) in sentence.spans() {
        let before = Wording::of(&sentence.mask()[previous_end..span.start]);
        let is_first = std::mem::replace(&mut previous_end, span.end) == 0;
        let Some(command) = in_span(code) else { continue };
        let is_unknown_program = is_titled && (only_code || before.ends("run")) && shell::may_be_command(&command);
        let is_command = shell::is_command(&command) && (only_code || !is_in(&command, "true|false"));
        if !(is_command || is_unknown_program && command.contains(' ')) {
            continue;
        }
        let so_far = sentence.before(span.start);
        let leads = is_first && (before.is_empty() || so_far.trim_end().ends_with(':'));
        let is_in_note = so_far.rfind('(') > so_far.rfind(')') || so_far.contains("` — ");
        let is_aside = before.ends(NOT_ASKED) || (is_in_note && !found.is_empty());
        // "Framework: `pytest`" names a tool.
        let is_a_name = !is_titled && !command.contains(' ');
        let stands_out = only_code || before.ends("run|execute") || !is_a_name && (leads || is_item && is_short);
        let is_sibling = found.last().is_some_and(|it| it.said.is_asked) && before.is("|and|then|and then");
        let is_asked = !is_aside && (own.is_asked || demands || is_sibling || (is_listed && stands_out));
        if !is_asked && !command.contains(' ') {
            continue;
        }
        // "`make test` passes in `web/`", "`make test` (web/api)"
        let beside = regex!(
            r"^ *(?:(?:pass|passes|succeeds|must|should|still|when|run) )*(?:(?:in|from) (?:the )?|\()`?([^ `),]*[^ `),./])"
        );
        let directory = beside.captures(&sentence.plain()[span.end..]).and_then(|it| it.get(1));
        let command = run_in(reading, directory.map(|it| it.as_str()), &command);
        let is_alternative = if found.is_empty() { said.is_alternative } else { before.is("or") };
        let is_bracketed = sentence.is_bracketed(span.start) && !found.is_empty();
        found.push(CommandMention { is_bracketed, ..place.of(&command, Said { is_asked, is_alternative, ..said }) });
    }
    found
}

/// The command, run in `directory` if that holds a project.
fn run_in(reading: &Reading, directory: Option<&str>, command: &str) -> String {
    let directory = directory.map(|it| it.trim_start_matches("./").trim_end_matches('/')).filter(|it| !is_in(it, "|."));
    match directory.filter(|it| lang::is_project(reading.project.files, &(*it).into()) && !command.starts_with("cd ")) {
        Some(directory) => after_cd(directory, command),
        None => command.to_owned(),
    }
}

/// Some task systems keep each check as a JSON record.
pub fn in_span(code: &str) -> Option<String> {
    if !code.starts_with('{') {
        return Some(code.trim_start_matches("$ ").to_owned());
    }
    let record: serde_json::Value = serde_json::from_str(code).ok()?;
    let command = ["command", "cmd", "run"].iter().find_map(|field| record[field].as_str())?;
    (record["required"] != false).then(|| command.to_owned())
}

/// Sets the commands of "Run npm test." and "tests: npm test passes" as code, in a sentence that has none.
pub fn with_backticks(sentence: &SpecText, is_titled: bool) -> SpecText {
    let marked = |line: &str| {
        let starts = regex!(r"(?i-u)(\b(run|does)|[\d:$]) ").find_iter(line).take(2).map(|it| &line[it.end()..]);
        let rest = [line].into_iter().chain(starts).find(|it| shell::is_command(it) && !shell::is_a_choice(it))?;
        let ends = regex!(
            r" ([—–#-]|must|should) | (\(|\[[A-Z]|passe[sd]|succeeds|is green|exits|too$|(is )?clean(,| \(|\.?$))"
        )
        .find_iter(rest);
        // The last word of "npm run clean" is no outcome, as that of "cargo fmt --check clean" is.
        let is_whole = |end: &usize| {
            rest[..*end].matches(['"', '\'']).count() % 2 == 0
                && (rest[..*end].contains(" --") || !rest[*end..].starts_with(" clean"))
        };
        let end = ends.take(8).map(|it| it.start()).find(is_whole);
        let command = rest[..end.unwrap_or(rest.len())].trim();
        let command = command.strip_suffix(['.', ';']).filter(|it| !it.ends_with(['.', ' '])).unwrap_or(command);
        // "pytest framework" is prose.
        let is_spelled = command.contains(" -")
            || command.contains('/')
            || shell::runs_whole_suite(command)
            || shell::has_task(command);
        let is_plain = shell::is_bare_command(command)
            && !command.contains(", ")
            && line::commands(command).is_some()
            && !is_in(command, "true|false");
        (is_plain && (is_titled || is_spelled)).then(|| line.replacen(command, &format!("`{command}`"), 1))
    };
    if sentence.plain().contains('`') {
        return sentence.clone();
    }
    SpecText::with_spans(&Vec::from_iter(sentence.plain().lines().map(|it| marked(it).unwrap_or(it.into()))).join("\n"))
}
