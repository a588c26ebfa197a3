//! Which of a spec's commands are its checks, and whether the project's own tests join them.

use std::collections::HashSet;

use super::commands::{CommandMention, NOT_AT_THE_END, says_run};
use super::languages::is_away_from_its_manifest;
use super::outline::Shape;
use super::sections::Section;
use super::topics::{Rank, Topic};
use super::wording::Wording;
use super::{Reading, has_placeholder, quoted, shell};
use crate::config::settings::{Key, given, shell_check, unique};
use crate::model::error::Problem;
use crate::model::plan::{Check, Expectation};
use crate::model::text::{listed, shell_word};

const NAME_IT: &str = "name the command that must pass: --check 'COMMAND'";
const BLANK: &str = "a placeholder is left to fill in";
const ELSEWHERE: &str = "a path lies outside the repository";
const OPTIONAL: &str = "the spec does not require it";
const NO_DIRECTORY: &str = "its directory is not in the project";
const TRIAL: &str = "no known test, linter or build, yet as a check it has to end by itself and exit 0";
const NO_MANIFEST: &str = "its manifest lies in another directory (write its cd before it)";
const TESTS_PASS: &str = "tests pass|tests passing|tests still pass|tests must pass|tests must still pass|tests should pass|\
    tests continue to pass|tests remain green|tests stay green|suite passes|suite must pass|suite is green";

/// The spec's commands do not stand for the project's own tests, so those join them.
pub struct JoinTests {
    /// The refusal if the project has none.
    pub if_missing: Option<Problem>,
}

/// Adds to `explained` the commands that it leaves out with a note.
pub fn read(
    reading: &mut Reading,
    mut mentions: Vec<CommandMention>,
    explained: &mut Vec<String>,
) -> Option<JoinTests> {
    explained.extend(mentions.extract_if(.., |it| reading.languages.leaves_out(it.language)).map(|it| it.command));
    let sections = &reading.parsed.sections;
    let mut reasons: Vec<_> = mentions.iter().map(|mention| why_not(reading, mention)).collect();
    // A block may start a server or take a step by hand, and then look at what that did.
    let mut by_hand = None;
    for (it, why) in mentions.iter().zip(&mut reasons) {
        if why.is_some_and(|why| shell::BY_HAND.contains(&why) || why == OPTIONAL) {
            by_hand = it.script;
        } else if it.script.is_some() && it.script == by_hand && !shell::verifies(&it.command) {
            why.get_or_insert("it may need a step above it that is not run");
        }
    }
    let usable = || mentions.iter().zip(&reasons).filter(|(_, why)| why.is_none()).map(|(mention, _)| mention);
    let best = usable().filter(|it| it.section.lists_checks()).map(|it| it.section.rank).max();
    let is_titled = |it: &CommandMention| it.section.lists_checks() && Some(it.section.rank) == best;
    let has_suite = usable().any(|it| is_titled(it) && shell::runs_whole_suite(&it.command));
    // "`mypy` is clean" speaks of the `mypy src/` that is given elsewhere.
    let programs: HashSet<_> = mentions.iter().filter_map(|it| Some(it.command.split_once(' ')?.0)).collect();
    for (CommandMention { command, .. }, why) in mentions.iter().zip(&mut reasons).filter(|(it, _)| !is_titled(it)) {
        let is_a_name = programs.contains(&**command) && !shell::is_about_tests(command);
        if is_a_name || best.is_some() && (has_suite || !shell::runs_whole_suite(command)) {
            why.get_or_insert("the spec gives its checks elsewhere");
        }
    }
    let chosen: Vec<_> = mentions.iter().zip(&reasons).filter(|(_, why)| why.is_none()).map(|it| it.0).collect();
    let running: HashSet<_> = chosen.iter().map(|it| it.command.as_str()).collect();
    let mut unusable = None;
    let has_tests = chosen.iter().any(|it| shell::is_about_tests(&it.command));
    for (mention, why) in mentions.iter().zip(&reasons).filter(|(it, _)| !running.contains(it.command.as_str())) {
        let (command, why) = (quoted(&mention.command), why.unwrap_or_default());
        if !has_tests && unusable.is_none() && [BLANK, ELSEWHERE].contains(&why) {
            let problem =
                reading.document.problem(mention.at, format!("{command} cannot be run, as {why}")).hint(NAME_IT);
            reading.settings.doubts.extend(mention.section.lists_checks().then(|| (Key::Check, problem.clone())));
            unusable = Some(problem);
        }
        // Whoever titles a section for the checks expects all of it to run, and is told why not.
        if mention.section.lists_checks() {
            reading.notes.add(Key::Check, mention.at, format!("not run, as {why}"), command);
            explained.extend(shell::spellings(&mention.command));
        }
    }
    let placed = mentions.iter().map(|it| shell::spellings(&it.command)).filter(|[whole, part]| whole != part);
    let placed: HashSet<_> = placed.map(|[_, part]| part).collect();
    for it in &chosen {
        let risks = [
            (!is_titled(it) && placed.contains(&it.command), "run at the root, though the spec also gives it a cd"),
            (shell::is_search(&it.command), "a search, which passes only if it finds something (or write ! first)"),
            (shell::has_a_trial(&it.command), TRIAL),
            (is_away_from_its_manifest(reading, it), NO_MANIFEST),
            (shell::ends_with_a_report(&it.command), "its last step only shows something, and cannot fail"),
        ];
        for (_, risk) in risks.into_iter().filter(|(applies, _)| *applies) {
            reading.notes.add(Key::Check, it.at, risk, quoted(&it.command));
        }
    }
    find_doubts(reading, sections, &chosen);
    let passing: HashSet<_> = chosen.iter().filter(|it| !it.said.must_fail).map(|it| it.command.as_str()).collect();
    let checks = chosen.iter().map(|CommandMention { command, is_bash, .. }| {
        let expect_failing = if passing.contains(&**command) { Expectation::None } else { Expectation::AsAtBaseline };
        Check { expect_failing, bash: *is_bash || command.contains("source "), ..shell_check(command) }
    });
    let Some(first) = chosen.first() else { return Some(JoinTests { if_missing: unusable }) };
    reading.settings.check =
        given(unique(checks, |check| check.name.clone()), reading.document.origins(chosen.iter().map(|it| it.at))?);
    if best.is_none() {
        let note = "the checks are gathered from the commands in the text; --check replaces them";
        reading.settings.notes.push((Key::Check, note.to_owned()));
    }
    if passing.iter().any(|command| shell::runs_whole_suite(command)) {
        return None;
    }
    let request = request_for_tests(sections, has_tests);
    let if_missing = request.filter(|(section, _)| section.lists_checks() && !has_tests).map(|(_, at)| {
        let found = listed(unique(chosen.iter().map(|it| quoted(&it.command)), String::clone), 6);
        let message = format!("this says to run tests, but not with which command; found only {found}");
        reading.document.problem(at, message).hint(NAME_IT)
    });
    // "Validation" is as often the name of a feature.
    let is_unsure = !has_tests && Wording::of(&first.section.title).ends("validation");
    let names_tests = !has_tests && mentions.iter().any(|it| it.said.is_asked && shell::is_about_tests(&it.command));
    (reading.reader.is_for_list || best < Some(Rank::Explicit) || request.is_some() || is_unsure || names_tests)
        .then_some(JoinTests { if_missing: if_missing.or(unusable) })
}

/// Outside a section that is titled for checks, a command has to be plainly one.
fn why_not(reading: &Reading, mention: &CommandMention) -> Option<&'static str> {
    let CommandMention { command, section, said, is_unplaced, .. } = mention;
    let is_titled = section.lists_checks();
    let is_passive = matches!(section.topic, Topic::Background | Topic::Record | Topic::Deny);
    if !is_titled && !shell::verifies(command) {
        return shell::unfit(command).or(Some("it is no test, linter or build"));
    }
    if is_passive || !said.is_asked {
        return Some("the spec does not plainly ask for it as a check");
    }
    let directories = shell::directories(command);
    // Each `cd` in `(cd a && make) && (cd b && make)` starts afresh.
    let joined = if command.contains("(cd ") || command.contains("popd") { 1 } else { usize::MAX };
    // Tests in a scratch directory are of another tree, unless the spec puts them there.
    let is_scratch = |path: &str| {
        let fills_it =
            |line: &str| line.contains(path) && regex::regex!(r"\b(git clone|cp|mkdir|rsync) ").is_match(line);
        path == "/tmp"
            || path.starts_with("/tmp/") && (!shell::verifies(command) || reading.document.text.lines().any(fills_it))
    };
    let is_absolute = |path: &&String| path.starts_with(['/', '~']) && !is_scratch(path);
    let reasons = [
        (shell::runs_an_endless_script(command, reading.project.files), shell::ENDLESS),
        (said.is_optional || (said.is_alternative && !is_titled), OPTIONAL),
        (has_placeholder(command) || shell::has_a_placeholder_in_a_path(command), BLANK),
        (!is_titled && shell::may_be_a_piece(command), "it may be a piece of a script"),
        (directories.iter().filter(is_absolute).any(|it| reading.project.pattern(it, "").is_err()), ELSEWHERE),
        (directories.chunks(joined).any(|steps| leads_to_no_directory(reading, steps)), NO_DIRECTORY),
        (*is_unplaced, "it may be meant for another directory (write its cd before it)"),
        (!is_titled && is_away_from_its_manifest(reading, mention), NO_MANIFEST),
        (!is_titled && !shell::only_verifies(command), "it does more than test, lint or build"),
        (!is_titled && (said.fails || said.must_fail), "it is expected to fail at that step"),
        (said.is_negative && shell::is_search(command), "the search may be meant to find nothing (then write ! first)"),
    ];
    shell::unfit(command).or(reasons.into_iter().find(|(applies, _)| *applies).map(|(_, why)| why))
}

/// As `cd checkout` for another machine does, or `cd api` below a `cd web` though both start from the root.
/// A directory that the spec names may be yet to make.
fn leads_to_no_directory(reading: &Reading, steps: &[String]) -> bool {
    let is_made = |name: &str| ['`', ' '].iter().any(|mark| reading.document.text.contains(&format!("{mark}{name}/")));
    let known = steps.iter().take_while(|it| !it.starts_with(['/', '~', '-']) && !it.contains(['$', '`']));
    let pattern = reading.project.pattern(&known.fold(".".to_owned(), |path, it| path + "/" + it), "").ok();
    let name = pattern.as_ref().map(|it| it.text.trim_end_matches('/'));
    name.is_none_or(|name| name != "." && !name.starts_with("..") && !reading.project.has(name) && !is_made(name))
}

/// Where the spec asks for tests in words alone. Beside a command for some tests, it has to ask for all of them.
fn request_for_tests(sections: &[Section], has_tests: bool) -> Option<(&Section, usize)> {
    let has_block = |it: &Section| it.entries.iter().any(|entry| matches!(entry.block.shape, Shape::Code { .. }));
    let is_request = |section: &Section, wording: Wording| {
        (wording.has(TESTS_PASS) || (says_run(&wording) || section.lists_checks()) && wording.has("tests|suite"))
            && !wording.has("_|not")
            && !wording.starts("no")
            && (!has_tests || wording.has("all|full|whole|entire|existing"))
    };
    let open = sections.iter().filter(|it| it.sets_rules() && !(it.lists_checks() && has_block(it)));
    let mut sentences = open.flat_map(|section| section.sentences().map(move |(at, text)| (section, at, text)));
    let found = sentences.find(|(it, _, text)| !text.mask().ends_with(':') && is_request(it, text.wording()));
    found.map(|(section, at, _)| (section, at))
}

fn find_doubts(reading: &mut Reading, sections: &[Section], chosen: &[&CommandMention]) {
    let is_other_lane = |mention: &CommandMention| {
        reading.languages.bracketed.is_some_and(|[_, other]| mention.language == Some(other))
    };
    let is_choice = |pair: &&[&CommandMention]| {
        (is_other_lane(pair[1]) && !is_other_lane(pair[0]) && reading.languages.absent.is_empty())
            || (pair[1].said.is_alternative
                && (pair[0].language == pair[1].language || reading.languages.absent.is_empty()))
    };
    if let Some([first, second]) = chosen.windows(2).find(is_choice) {
        let message = format!("the check could be {} or {}", quoted(&first.command), quoted(&second.command));
        reading.doubt(Key::Check, second.at, message, format!("choose one: --check {}", shell_word(&first.command)));
    }
    if let Some(first) = chosen.first().filter(|_| chosen.iter().all(|mention| mention.said.must_fail)) {
        let message = "every command here must fail, so nothing says when the work is green";
        reading.doubt(Key::Check, first.at, message, NAME_IT);
    }
    for (at, sentence) in sections.iter().filter(|it| it.topic == Topic::Criteria).flat_map(Section::sentences) {
        let wording = sentence.wording();
        let stays_red =
            wording.has("red state|test currently fails|tests currently fail|test must fail|tests must fail");
        if stays_red && !wording.has(NOT_AT_THE_END) && !wording.has("_|pass|passes|after") {
            let message = "this is done when a test fails, but a run ends only when its checks pass";
            reading.doubt(Key::Check, at, message, NAME_IT);
        }
    }
    for section in sections.iter().filter(|it| chosen.is_empty() && it.lists_checks() && !it.says_nothing()) {
        let why = "no command to run, so the project's own tests are the check";
        reading.notes.add(Key::Check, section.at, why, format!("\"{}\"", section.title));
    }
}
