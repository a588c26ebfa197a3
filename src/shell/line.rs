//! Plain questions about one command line.

use super::parser::{Command, parse};
use crate::model::names::Names;
use crate::model::plan::CommandLine;

pub const SHELLS: Names = Names("sh bash dash zsh ksh");

/// The simple commands of `script`, each `sh -c '…'` followed by those in it. `None` if any does not parse.
pub fn commands(script: &str) -> Option<Vec<Command>> {
    let mut all = Vec::new();
    for command in parse(script)?.commands {
        let is_flag = |word: &str| word.starts_with('-') && !word.starts_with("--") && word.contains('c');
        let from_shell: Vec<_> = command.words.iter().skip_while(|word| !SHELLS.has(file_name(&word.text))).collect();
        let inline = from_shell.windows(2).find(|pair| is_flag(&pair[0].text));
        let nested = inline.map_or(Some(Vec::new()), |pair| commands(&pair[1].text))?;
        all.push(command);
        all.extend(nested);
    }
    Some(all)
}

/// Its assignments and words, the same whether it was given as a string, as words, or as words that start `sh -c`.
pub fn words(line: &CommandLine) -> Vec<String> {
    let script = match line {
        CommandLine::Words(words) if words.len() == 3 && words[..2] == ["sh", "-c"] => &words[2],
        CommandLine::Words(words) => return words.clone(),
        CommandLine::Shell(script) => script,
    };
    let Some(parsed) = parse(script) else { return vec![script.clone()] };
    let mut words = Vec::new();
    for command in parsed.commands {
        for (name, values) in command.assignments {
            words.extend(values.iter().map(|value| format!("{name}={}", value.text)));
        }
        words.extend(command.words.into_iter().map(|word| word.text));
    }
    words
}

/// The program of each command, where no variable stands for it.
pub fn programs(line: &CommandLine) -> Vec<String> {
    // Without a shell there is nothing to parse.
    if let CommandLine::Words(words) = line
        && !words.iter().any(|word| SHELLS.has(file_name(word)))
    {
        return words.iter().take(1).cloned().collect();
    }
    let commands = commands(&line.to_string()).into_iter().flatten();
    let programs = commands.filter_map(|command| command.words.into_iter().next());
    programs.filter(|program| program.is_literal()).map(|program| program.text).collect()
}

/// The words of a line that is one command, with no shell syntax but quotes and leading assignments.
pub fn plain_words(line: &CommandLine) -> Option<Vec<String>> {
    if let CommandLine::Words(words) = line {
        return Some(words.clone());
    }
    let [command] = &parse(&line.to_string())?.commands[..] else { return None };
    let is_plain = command.within.is_empty() && command.redirections.is_empty() && command.followed_by.is_none();
    (is_plain && command.words.iter().all(|word| word.is_literal())).then(|| words(line))
}

/// The steps of a plain `&&` chain; `None` for any other command.
pub fn steps(line: &CommandLine) -> Option<Vec<&str>> {
    let CommandLine::Shell(text) = line else { return None };
    let script = parse(text).filter(|script| script.steps.len() > 1 && script.comments.is_empty())?;
    let has_here_document = script.commands.iter().flat_map(|it| &it.redirections).any(|(it, _)| *it == "<<");
    (!has_here_document).then(|| script.steps.into_iter().map(|step| text[step].trim_matches(PADDING)).collect())
}

const PADDING: [char; 3] = [' ', '\t', '\n'];

/// `pytest`, of `.venv/bin/pytest`.
pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
