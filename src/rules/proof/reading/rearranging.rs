//! Changes to code of which the diff alone shows that no test could tell them from the base.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::source_names::{SourceFile, module_of};
use super::surviving::is_name;
use crate::lang::syntax::constructs::ConstructKind;
use crate::lang::syntax::{Capture, Source};
use crate::model::names::Names;
use crate::model::text::words;

const DEBUG_CALLS: Names = Names("debug debugf debugln trace tracef");
const LOGGERS: Names = Names("debug log logger _log _logger");

/// The same functions as before, but for their order, their files and the names of their own variables.
pub fn only_rearranges(files: &[SourceFile]) -> bool {
    let [old, new] = [0, 1].map(|side| {
        let (mut functions, mut rest) = (Vec::new(), Vec::new());
        for source in files.iter().map(|file| file.version(side)) {
            let mut ranges: Vec<_> = source.all(Capture::Function).map(|it| it.range.clone()).collect();
            ranges.dedup_by(|inner, outer| inner.end <= outer.end);
            let parameters = source.constructs().into_iter().filter(|it| it.kind == ConstructKind::Parameter);
            let parameters: BTreeSet<_> = parameters.map(|it| it.range.start).collect();
            functions.extend(ranges.iter().map(|it| with_variables_numbered(source, it, &parameters)));
            rest.extend(source.outside(&[ranges, source.imports()].concat()).into_iter().map(|(_, token)| token));
        }
        functions.sort_unstable();
        (functions, rest)
    });
    old == new && imports_nothing_new(files)
}

/// A function's tokens, with its layout where that has a meaning, and a number for each variable that it binds.
fn with_variables_numbered(source: &Source, function: &Range<usize>, parameters: &BTreeSet<usize>) -> Vec<String> {
    let leaves: Vec<_> = source.leaves(function).collect();
    let token = |at: usize| leaves.get(at).map_or("", |(_, token)| *token);
    let mut is_own: HashMap<&str, bool> = HashMap::new();
    for (at, (range, name)) in leaves.iter().enumerate().filter(|(_, (_, token))| is_name(token)) {
        let (before, after) = (token(at.wrapping_sub(1)), token(at + 1));
        let is_parameter = parameters.contains(&range.start);
        // Other code knows a member, a keyword argument or a key by its name.
        let is_shared = Names(". -> :: global nonlocal").has(before)
            || !is_parameter && Names("( ,").has(before) && after == "="
            || matches!((before, after), ("{", "," | "}" | ":") | (",", "}"));
        let is_bound = is_parameter || Names("= :=").has(after) || Names("for let const var").has(before);
        *is_own.entry(name).or_insert(is_bound) &= !is_shared;
    }
    let mut numbers = HashMap::new();
    let numbered = source.tokens(function).map(|(_, token)| {
        let next = numbers.len();
        match is_own.get(token) {
            Some(true) => format!("#{}", numbers.entry(token).or_insert(next)),
            _ => token.to_owned(),
        }
    });
    numbered.collect()
}

/// Each import names only what was imported before, or the changed files and what they declare.
fn imports_nothing_new(files: &[SourceFile]) -> bool {
    let imported = |side| {
        let sources = files.iter().map(move |file| file.version(side));
        sources.flat_map(|source| source.imports().into_iter().flat_map(|it| words(source.slice(&it))))
    };
    let declared = files.iter().flat_map(|file| file.old.declarations()).map(|it| it.name);
    let mut known: BTreeSet<_> = imported(0).chain(declared).map(String::from).collect();
    known.extend(files.iter().flat_map(|file| module_of(&file.path)));
    imported(1).all(|word| known.contains(word) || Names("from import use require const").has(word))
}

/// Nothing changed but for calls that log at the level for debugging, and what sets up their logger.
pub fn only_logs(files: &[SourceFile]) -> bool {
    files.iter().all(|file| without_logging(&file.old) == without_logging(&file.new))
}

fn without_logging(source: &Source) -> Vec<&str> {
    let is_debug = |name: &str| DEBUG_CALLS.has(name.to_lowercase());
    let calls = source.constructs().into_iter().filter(|it| it.kind == ConstructKind::Call);
    let calls = calls.filter(|it| words(source.slice(&it.key)).last().is_some_and(is_debug)).map(|it| it.range);
    let sets_up = |line: &Range<usize>| {
        !source.slice(line).starts_with(char::is_whitespace)
            && source.code(line).windows(2).take(2).any(|it| LOGGERS.has(it[0].to_lowercase()) && it[1] == "=")
    };
    let lines = source.text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some(*end - line.len()..*end)
    });
    let left_out: Vec<_> = calls.chain(lines.filter(sets_up)).chain(source.imports()).collect();
    source.outside(&left_out).into_iter().map(|(_, token)| token).filter(|it| *it != ";").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TAX: &str =
        "def tax(cents):\n    rate = 19\n    if cents:\n        rate += 1\n    return floor(cents * rate, up=rate)\n";
    const FEE: &str = "def fee():\n    return 2\n";

    #[test]
    fn only_a_functions_own_names_may_change() {
        for (from, to, expected) in [
            ("cents", "amount", true),
            ("    rate = 19", "    share = 19", false),
            ("rate", "percent", true),
            ("rate", "cents", false),
            ("floor", "ceil", false),
            ("up", "down", false),
            ("tax", "vat", false),
            ("19", "21", false),
            ("    return", "        return", false),
            ("def tax", "from decimal import floor\ndef tax", false),
        ] {
            assert_eq!(only_rearranges(&[SourceFile::of("tax.py", TAX, &TAX.replace(from, to))]), expected, "{to}");
        }
    }

    #[test]
    fn functions_may_move() {
        let both = format!("{TAX}{FEE}");
        assert!(only_rearranges(&[SourceFile::of("tax.py", &both, &format!("{FEE}{TAX}"))]));
        let left = || SourceFile::of("tax.py", &both, &format!("from fees import fee\n{TAX}"));
        assert!(only_rearranges(&[left(), SourceFile::of("fees.py", "", FEE)]));
        assert!(!only_rearranges(&[left(), SourceFile::of("fees.py", "", &FEE.replace('2', "3"))]));
        assert!(!only_rearranges(&[SourceFile::of("tax.py", "a()\nb()\n", "b()\na()\n")]));
    }

    #[test]
    fn only_logging_for_debugging_is_left_out() {
        let logged = "const debug = require('debug')('tax')\ndebug('start')\nstart()\n";
        assert!(only_logs(&[SourceFile::of("tax.js", "start()\n", logged)]));
        for (call, expected) in
            [("log.debug('tax %s', cents)", true), ("log.error('no')", false), ("cents += 1", false)]
        {
            let new = TAX.replace("    if", &format!("    {call}\n    if"));
            let new = format!("import logging\nlog = logging.getLogger()\n{new}");
            assert_eq!(only_logs(&[SourceFile::of("tax.py", TAX, &new)]), expected, "{call}");
        }
    }
}
