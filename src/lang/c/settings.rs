//! The part of a `CMakeLists.txt` that builds and registers the tests.

use std::collections::HashSet;
use std::ops::Range;

use regex::Regex;

use crate::lang::syntax::Source;
use crate::lang::syntax::outline::Outline;
use crate::model::names::Names;
use crate::model::path::RepoPath;

const BLOCKS: Names = Names("foreach while function macro");

struct Command<'a> {
    name: String,
    arguments: Vec<&'a str>,
    range: Range<usize>,
}

/// A loop or a function is taken as a whole. What also names the product's source is left to the product.
pub fn cmake(Source { text, .. }: &Source) -> Outline {
    let (mut outline, mut targets) = (Outline::appending(text), HashSet::new());
    let commands = commands(text);
    for statement in statements(&commands) {
        let (first, last) = (&statement[0], &statement[statement.len() - 1]);
        let subject = first.arguments.first().copied().unwrap_or_default();
        let is_for_tests = statement.iter().any(Command::is_about_tests) || targets.contains(subject);
        if is_for_tests && !statement.iter().any(Command::names_product_source) {
            targets.extend(Names("add_executable add_library").has(&first.name).then_some(subject));
            // `add_test(NAME total …)`
            let title = first.arguments.iter().find(|word| **word != "NAME").copied().unwrap_or_default();
            outline.add("", &format!("{} {title}", first.name), first.range.start..last.range.end, None);
        }
    }
    outline
}

impl Command<'_> {
    fn is_about_tests(&self) -> bool {
        let lists_files = Names("add_executable add_library add_subdirectory file").has(&self.name);
        speaks_of_tests(&self.name)
            || self.name == "set_property" && self.arguments.first() == Some(&"TEST")
            || lists_files && self.arguments.iter().any(|word| speaks_of_tests(word))
            || Names("set list").has(&self.name) && self.sources().any(speaks_of_tests)
    }

    fn names_product_source(&self) -> bool {
        // A variable may list any files, unless its name says that they are tests.
        let is_a_list =
            |word: &&str| word.starts_with("${") && Names("*SRC} *SRCS} *SOURCES} *FILES}").has(word.to_uppercase());
        self.sources().chain(self.arguments.iter().copied().filter(is_a_list)).any(|word| !speaks_of_tests(word))
    }

    fn sources(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().copied().filter(|&word| super::FACTS.extensions.has(RepoPath::from(word).extension()))
    }
}

fn speaks_of_tests(text: &str) -> bool {
    let mut words = text.split(|it: char| !it.is_alphabetic());
    words.any(|word| Names("test tests testing unittest unittests Test* *Test *Tests TEST TESTS").has(word))
}

fn commands(text: &str) -> Vec<Command<'_>> {
    let tokens = r#"(?s)#?\[=*\[.*?\]=*\]|#[^\n]*|"(\\.|[^"\\])*"|[()]|[^\s()"\#]+"#;
    let (mut commands, mut depth) = (Vec::<Command>::new(), 0_usize);
    for token in Regex::new(tokens).expect("a fixed pattern").find_iter(text) {
        match (token.as_str(), commands.last_mut()) {
            (word, _) if word.starts_with('#') => {}
            ("(", _) => depth += 1,
            (")", Some(command)) => (depth, command.range.end) = (depth.saturating_sub(1), token.end()),
            (word, Some(command)) if depth > 0 => command.arguments.push(word.trim_matches('"')),
            (word, _) => {
                commands.push(Command { name: word.to_lowercase(), arguments: Vec::new(), range: token.range() })
            }
        }
    }
    commands
}

fn statements<'a, 'b>(commands: &'a [Command<'b>]) -> impl Iterator<Item = &'a [Command<'b>]> {
    let mut depth = 0_usize;
    commands.split_inclusive(move |command| {
        depth += usize::from(BLOCKS.has(&command.name));
        depth = depth.saturating_sub(command.name.strip_prefix("end").is_some_and(|block| BLOCKS.has(block)).into());
        depth == 0
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_builds_and_registers_tests_is_told_from_the_product() {
        let lines = [
            "project(contest C) # add_test(no)",
            "add_library(days src/days.c)",
            "+enable_testing()",
            "if((A) AND BUILD_TESTING)",
            "+add_executable(unit \"tests/end test.c\")",
            "+target_link_libraries(unit days)",
            "endif()",
            "add_executable(all_tests tests/a.c src/days.c)",
            "target_link_libraries(all_tests m)",
            "+foreach(name a b)\n  add_test(NAME ${name} COMMAND unit \")\")\nendforeach()",
            "+SET_PROPERTY(TEST a PROPERTY WILL_FAIL ON)",
        ];
        let source = Source::new(lines.map(|line| line.trim_start_matches('+')).join("\n"), None);
        let expected: String =
            lines.iter().filter_map(|line| line.strip_prefix('+')).flat_map(|it| [it, "\n"]).collect();
        assert_eq!(cmake(&source).test_side(&source.text), expected);
    }
}
