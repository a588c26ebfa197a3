//! Giving a program in a check's command more arguments, where no variable has the same effect.

use crate::model::names::Names;
use crate::model::plan::CommandLine;
use crate::model::text::shell_word;
use crate::shell::parser::parse;

/// Adds `more` to each call whose words `is_wanted`. Returns whether the command starts nothing else.
pub fn append(command: &mut CommandLine, more: &[&str], is_wanted: impl Fn(&[String]) -> bool) -> bool {
    match command {
        CommandLine::Words(words) => {
            let is_wanted = is_wanted(words);
            words.extend(more.iter().filter(|_| is_wanted).map(|&word| word.to_owned()));
            is_wanted
        }
        CommandLine::Shell(text) => {
            let Some(script) = parse(text) else { return false };
            let (wanted, others): (Vec<_>, Vec<_>) = script.commands.iter().partition(|call| is_wanted(&call.texts()));
            let mut ends: Vec<_> = wanted.iter().filter_map(|call| Some(call.words.last()?.range.end)).collect();
            ends.sort_unstable();
            let added: String = more.iter().map(|word| format!(" {}", shell_word(word))).collect();
            ends.into_iter().rev().for_each(|end| text.insert_str(end, &added));
            others.iter().all(|call| Names("cd export").has(call.program()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_go_to_the_end_of_each_call() {
        for (command, expected, is_alone) in [
            ("cd app && A=1 build 'a b' 2>&1", "cd app && A=1 build 'a b' -I 'x y' 2>&1", true),
            ("build $(build v) | tee log", "build $(build v -I 'x y') -I 'x y' | tee log", false),
            ("make build", "make build", false),
        ] {
            let mut line = CommandLine::Shell(command.into());
            let alone = append(&mut line, &["-I", "x y"], |words| words.first().is_some_and(|it| it == "build"));
            assert_eq!((line.to_string().as_str(), alone), (expected, is_alone));
        }
    }
}
