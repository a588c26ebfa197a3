//! The commands, tests and requests to verify that are no checks of a plan.

use std::collections::HashSet;

use super::demands::{self, Demand, Likelihood};
use super::sentences::Sentence;
use super::{Leftover, Planned};
use crate::config::spec::sections::Section;
use crate::config::spec::topics::Topic;
use crate::config::spec::wording::Wording;
use crate::config::spec::{commands, criteria, mentions, quoted, shell};
use crate::shell::block;

pub struct PlannedChecks {
    /// Commands and the names of tests.
    names: HashSet<String>,
    /// The first checks that run a whole suite.
    suites: Vec<String>,
}

impl PlannedChecks {
    pub fn of(planned: &Planned) -> Self {
        // The plans of a list have the same checks.
        let (checks, others) = planned.plans.first().map_or((&[][..], &[][..]), |it| (&it.checks, &it.other_checks));
        let commands = checks.iter().chain(others).flat_map(|it| shell::spellings(&it.run.to_string()));
        let tests = planned.plans.iter().flat_map(|plan| &plan.require).chain(planned.explained).cloned();
        let suites = checks.iter().map(|it| it.run.to_string()).filter(|it| shell::runs_whole_suite(it));
        Self { names: commands.chain(tests).collect(), suites: suites.take(20).collect() }
    }

    /// Each leftover with its line in the block. Loops, output and other languages may have commands among their lines.
    pub fn in_code(&self, code: &str, is_script: bool) -> Vec<(usize, Leftover)> {
        let commands = if is_script { block::commands(code) } else { Vec::new() };
        let left = Vec::from_iter(commands.iter().map(|it| self.command(&it.text)));
        let is_dealt_with = |line: usize, text: &str| {
            let Some(above) = commands.partition_point(|it| it.line <= line).checked_sub(1) else { return false };
            commands[above].line == line || left[above].is_none() && commands[above].text.contains(text)
        };
        let lines = code.lines().map(|it| it.trim().trim_end_matches(['\\', '&', '|', ' '])).enumerate();
        let others = lines.filter(|(line, it)| shell::is_bare_command(it) && !is_dealt_with(*line, it));
        let others =
            others.filter(|(_, it)| is_script || shell::verifies(it)).map(|(line, it)| (line, self.command(it)));
        let all = commands.iter().map(|it| it.line).zip(left.iter().cloned()).chain(others);
        all.filter_map(|(line, it)| Some((line, it?))).collect()
    }

    fn command(&self, command: &str) -> Option<Leftover> {
        // The check `npm test --verbose` holds `npm test`, and most likely `npm test a.js`.
        if self.names.contains(command) || self.suites.iter().any(|it| it.starts_with(&format!("{command} -"))) {
            return None;
        }
        let is_a_part = self.suites.iter().any(|it| it.split(' ').take(2).eq(command.split(' ').take(2)));
        let likelihood = match shell::verifies(command) && !criteria::is_test_name(command) {
            true if is_a_part && shell::is_about_tests(command) => Likelihood::High,
            true => Likelihood::Certain,
            // Committing is done for the agent.
            false if command.starts_with("git add ") || command.starts_with("git commit ") => return None,
            false if shell::is_command(command) && shell::unfit(command).is_none() => Likelihood::High,
            false => Likelihood::Low,
        };
        Some((Demand::Check, likelihood, quoted(command)))
    }

    /// Its commands, and the sentence itself if it asks for more in words.
    pub fn in_sentence(&self, Sentence { at, block, text, .. }: &Sentence, section: &Section) -> Vec<Leftover> {
        let (is_unmarked, text) = (!text.plain().contains('`'), &commands::with_backticks(text, true));
        let (wording, is_title) = (text.wording(), block.line().is_none() || text.mask().ends_with(':'));
        let runs = section.is_about_checks()
            || wording.is("_")
            || wording.has("run|runs|running|execute|via|with|output|outputs|prints|exits");
        let is_command = |it: &str| shell::is_command(it) || shell::may_be_command(it) && (runs || it.contains(" -"));
        let is_named = |it: &String| {
            (it.contains(' ') || runs && shell::runs_whole_suite(it)) && is_command(it)
                || criteria::is_test_name(it)
                || self.names.contains(it)
        };
        let bare_test = Some(text.plain().to_owned()).filter(|it| !it.contains('`') && criteria::is_test_name(it));
        let (named, others): (Vec<_>, Vec<_>) =
            text.spans().filter_map(|it| commands::in_span(it.0)).chain(bare_test).partition(is_named);
        let has_other_code = others.iter().any(|it| !it.ends_with('/') && !mentions::has_extension(it));
        let is_a_step = matches!(section.topic, Topic::Check | Topic::Tests)
            || commands::says_run(&wording)
            || commands::opens_with(&wording, "test|tests|manually|confirm");
        let likelihood = match demands::check(text) {
            // Without backticks, the words after a command may be a part of it.
            _ if is_unmarked
                && !named.is_empty()
                && !demands::asks_only_for_tests(&Wording::of(text.mask().rsplit('`').next().unwrap_or_default())) =>
            {
                Some(Likelihood::Fair)
            }
            true if !named.is_empty() && (has_other_code || demands::more_checks(text)) => Some(Likelihood::Fair),
            _ if !named.is_empty() || section.topic == Topic::Record => None,
            _ if demands::asks_only_for_tests(&wording) || is_title && wording.is_within(2) => None,
            true if commands::says_run(&wording) => Some(Likelihood::Fair),
            true => Some(Likelihood::Slight),
            false if is_title => None,
            false => (section.lists_checks() || is_a_step && block.is_item() && *at == block.at)
                .then_some(Likelihood::ByTitle),
        };
        let in_words = likelihood.map(|it| (Demand::Check, it, quoted(text.plain())));
        named.iter().filter_map(|it| self.command(it.trim_end_matches("()"))).chain(in_words).collect()
    }
}
