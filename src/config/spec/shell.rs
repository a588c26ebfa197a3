//! Telling commands from prose, and cutting a code block into its commands.

use super::wording::{Wording, is_in};
use crate::lang;
use crate::lang::commands::{PROGRAMS, runs_tests};
use crate::model::names::Names;
use crate::model::text::shell_word;
use crate::shell::line::{self, file_name};
use crate::shell::parser::{Construct, Script, parse};
use crate::shell::programs::Programs;

const PROSE: &str = "the|a|an|as|is|are|should|must|sure|that|this|and|to|of|with|be|it|each|every|through|for|in|on|\
    after|before|when|if|missing";
const CONTEXT: &str = "|cd|export|source|.|set|unset";
const SETS_UP: &str = "install|add|init|prep|prepare|setup|generate|seed";
pub const TASKS: &str = "test|lint|build|check|checks|typecheck|vet|validate";
pub const SHELLS: &str =
    "sh|bash|zsh|shell|console|terminal|shell-session|shellsession|sh-session|fish|ksh|powershell|pwsh|ps1|cmd|bat";

pub struct Command {
    pub text: String,
    /// Counted from the block's first line.
    pub line: usize,
    /// The comments around it.
    pub comment: String,
}

/// The words from the program on, in text that may as well be prose.
fn words(command: &str) -> impl Iterator<Item = &str> {
    let is_name = |name: &str| name.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_');
    let words = command.trim_start_matches(['(', '!', ' ']).split_whitespace();
    words.skip_while(move |word| word.split_once('=').is_some_and(|(name, _)| is_name(name)))
}

fn is_script(program: &str) -> bool {
    program.ends_with(".sh")
        || program.contains("bin/")
        || (program.starts_with("./") && !file_name(program).contains('.'))
}

/// Whether text that is set as code starts with a program that we know, or a script.
pub fn is_command(code: &str) -> bool {
    let mut words = words(code);
    let Some(program) = words.next() else { return false };
    let name = file_name(program);
    let has_arguments = words.next().is_some();
    let is_script = is_script(program) && (has_arguments || name != program);
    let lists: [fn(&Programs) -> Names; 4] = [|it| it.launchers, |it| it.test_runners, |it| it.linters, |it| it.others];
    let is_known = lists.into_iter().any(|list| PROGRAMS.lists(list, name, &[]))
        || PROGRAMS.task_files(name).is_some()
        || lang::is_known(|facts| facts.programs, name);
    let runs_alone = PROGRAMS.lists(|it| it.complete_alone, name, &[]);
    (is_script && !name.is_empty()) || if has_arguments { is_known || program.starts_with("./") } else { runs_alone }
}

/// Whether text that is not set as code is a command all the same: "npm test", but not "make sure it works".
pub fn is_bare_command(text: &str) -> bool {
    let unquoted = text.split(['"', '\'']).step_by(2).flat_map(str::split_whitespace);
    let is_word = is_in(words(text).next().unwrap_or_default(), "test|diff|task|stack|mix|bundle|coverage|timeout|env");
    !is_a_choice(text)
        && is_command(text)
        && !unquoted.into_iter().any(|word| is_in(word, PROSE))
        && (!is_word || text.contains(" -"))
}

/// The slashes of "lint/typecheck/npm test" make no path.
pub fn is_a_choice(text: &str) -> bool {
    words(text).next().is_some_and(|program| program.contains('/') && !program.contains('.') && !is_script(program))
}

/// Whether it has the shape of a command, though we do not know its program.
pub fn may_be_command(code: &str) -> bool {
    let is_name = |word: &str| {
        word.starts_with(|it: char| it.is_ascii_lowercase() || it == '.')
            && word.chars().all(|it| it.is_ascii_alphanumeric() || "-_./".contains(it))
    };
    let mut words = words(code);
    words.next().is_some_and(is_name)
        && words.all(|word| !is_in(word, PROSE) && !is_in(word, "=|==|->|=>|passed|failed"))
}

/// The words of each step but `cd` and the like.
fn steps(command: &str) -> Vec<Vec<String>> {
    let steps = line::commands(command).unwrap_or_default().into_iter();
    steps.filter(|step| !is_in(step.program(), CONTEXT)).map(|step| step.texts()).collect()
}

/// Whether a program, its script or its task has one of these words, as `npm run test:e2e` has "test".
fn is_named(command: &str, table: &str) -> bool {
    steps(command).iter().any(|step| {
        let words = step.iter().take_while(|word| *word != "--").enumerate();
        let is_value = |at: usize| at > 0 && step[at - 1].len() == 2 && step[at - 1].starts_with('-');
        let is_name = |at, word: &str| {
            at == 0 || !word.contains(['/', '-']) || (at == 1 && (word.contains('.') || !word.contains('/')))
        };
        let words = words.filter(|(at, word)| !word.starts_with('-') && !is_value(*at) && is_name(*at, word));
        let names = Wording::of(&words.take(3).map(|(_, word)| file_name(word)).collect::<Vec<_>>().join(" "));
        let is_utility = step.first().is_some_and(|program| PROGRAMS.lists(|it| it.utilities, program, step));
        names.has(table) && !is_utility && !names.starts("git|echo|test")
    })
}

pub fn is_about_tests(command: &str) -> bool {
    (runs_tests(command)
        || command.ends_with(" --test")
        || is_named(command, "test|tests|verify|make ci|make check|run check|just check"))
        && !is_named(command, SETS_UP)
}

pub fn has_task(command: &str) -> bool {
    is_named(command, TASKS)
}

/// Whether it tests, lints or builds, rather than sets something up or shows it in use.
pub fn verifies(command: &str) -> bool {
    let lints =
        |step: &Vec<String>| step.iter().take(3).any(|word| PROGRAMS.lists(|it| it.linters, file_name(word), step));
    let is_check = has_task(command) || command.contains(" --check") || steps(command).iter().any(lints);
    is_about_tests(command) || (is_check && !is_named(command, SETS_UP))
}

/// Whether each of its steps verifies, and none rewrites files. `make test | tail` and `make test || true` cannot fail.
pub fn only_verifies(command: &str) -> bool {
    let is_dry = |step: &str| ["check", " -l", " -d", "--d"].iter().any(|it| step.contains(it));
    let fixes = |step: &str| step.split(' ').any(|word| is_in(word, "--fix|--write"));
    let quote = |step: &Vec<String>| step.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" ");
    let rewrites = |step: &str| fixes(step) || is_named(step, "format|fmt") && !is_dry(step);
    steps(command).iter().map(quote).all(|step| verifies(&step) && !rewrites(&step))
}

/// A block may quote a script rather than give commands.
pub fn may_be_a_piece(command: &str) -> bool {
    command.contains(['$', '\n']) || command.contains(" / ")
}

/// Whether it runs tests and selects none. In doubt it does not, and the project's own tests join it.
pub fn runs_whole_suite(command: &str) -> bool {
    let selects = |word: &String| {
        word.contains("filter")
            || is_in(word.split('=').next().unwrap_or(word), "-run|-k|-t|-w|--grep|--lib|--test|--package")
    };
    let is_whole = |step: &Vec<String>| {
        let last = step.iter().rfind(|word| !word.starts_with('-')).map_or("", |word| word.trim_end_matches('/'));
        let is_runner = PROGRAMS.lists(|it| it.test_runners, file_name(last), &[]);
        (is_runner || is_in(last, "test|tests|run") || is_in(last, ".|./...") && runs_tests(&step.join(" ")))
            && !step.iter().any(selects)
            && is_about_tests(&step.join(" "))
    };
    steps(command).iter().any(is_whole)
}

pub fn is_search(command: &str) -> bool {
    let searches = |step: &Vec<String>| step.iter().take(2).any(|word| is_in(word, "grep|rg"));
    !command.contains("! ") && !command.contains("||") && steps(command).last().is_some_and(searches)
}

/// Where each of its `cd` steps goes, in order.
pub fn directories(command: &str) -> Vec<String> {
    let steps = line::commands(command).unwrap_or_default().into_iter().filter(|it| is_in(it.program(), "cd|pushd"));
    steps.filter_map(|step| step.texts().into_iter().nth(1)).collect()
}

/// Why this command can be no check.
pub fn unfit(command: &str) -> Option<&'static str> {
    if command.ends_with(" &") {
        return Some("it never ends");
    }
    let all = line::commands(command).filter(|all| all.iter().all(|it| it.followed_by.as_deref() != Some("&")))?;
    all.iter().filter(|step| step.assignments.is_empty()).find_map(|step| {
        let words: Vec<_> = step.texts().into_iter().filter(|word| word != "run").collect();
        let is_endless = |word: &str, argument: &[String]| PROGRAMS.lists(|it| it.endless, word, argument);
        let decides = || all.len() > 1 || words.iter().any(|word| is_in(word, "--check|--quiet|--exit-code"));
        match words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["git", "push" | "commit" | "merge" | "rebase" | "reset" | "stash" | "checkout" | "switch" | "add", ..]
            | ["gh", "pr", "create" | "merge", ..]
                if words[1] == "push" || !is_about_tests(command) =>
            {
                Some("it changes the repository")
            }
            ["git", "status" | "log" | "show" | "diff", ..] if !decides() => Some("it only shows something"),
            [program, ref rest @ ..] if all.len() == 1 && lacks_its_files(program, rest) => Some("it names no file"),
            ["cd" | "pushd" | "popd", ..] if all.len() == 1 => Some("it only changes the directory"),
            ["curl" | "wget" | "kill" | "pkill", ..] if !is_about_tests(command) => Some("it needs a running server"),
            _ if all.len() == 1 && command.contains("$?") => Some("it reads the result of the command before"),
            [program, _] if is_endless(program, &words[1..]) => Some("it never ends"),
            _ => words.iter().any(|word| word == "--serve" || is_endless(word, &[])).then_some("it never ends"),
        }
    })
}

/// It has only options, beside any subcommand that needs files, as in `docker build`.
fn lacks_its_files(program: &str, arguments: &[&str]) -> bool {
    let words = Vec::from_iter(arguments.iter().filter(|it| !it.starts_with('-')).map(|it| it.to_string()));
    let needs_them = |words: &[String]| PROGRAMS.lists(|it| it.need_files, program, words);
    if needs_them(&[]) { words.is_empty() } else { words.len() == 1 && needs_them(&words) }
}

/// Each command stands alone, with the `cd` and `export` lines above it in front.
pub fn commands(block: &str) -> Vec<Command> {
    let has_prompts = block.lines().any(|line| line.trim_start().starts_with("$ "));
    let lines: Vec<_> = block.lines().collect();
    let (mut commands, mut context, mut comment) = (Vec::<Command>::new(), Vec::<String>::new(), String::new());
    let (mut next, mut most_lines) = (0, 512);
    while let Some(first) = lines.get(next).map(|line| line.trim_start()) {
        let line = next;
        next += 1;
        if has_prompts && !first.starts_with(['$', '#']) {
            continue;
        }
        let first = ["$ ", "% ", "> "].iter().find_map(|prompt| first.strip_prefix(prompt)).unwrap_or(first);
        let more = lines[next..].iter().map(|line| line.strip_prefix("> ").filter(|_| has_prompts).unwrap_or(line));
        let (mut text, script) = whole_command(first, more.clone().take(most_lines)).unwrap_or_else(|| {
            // A block of output would otherwise be searched to its end from each of its lines.
            most_lines = (most_lines / 2).max(8);
            // The lines inside a loop or a here-document must never become commands of their own.
            let opens = is_in(first.split(' ').next().unwrap_or_default(), "if|for|while|until|case")
                || first.contains("<<")
                || first.trim_end().ends_with(['\\', '{', '(', '&', '|']);
            let lines: Vec<_> = [first].into_iter().chain(more.filter(|_| opens)).collect();
            (lines.join("\n"), Script::default())
        });
        next += text.matches('\n').count();
        for remark in script.comments.iter().rev() {
            comment.extend([text.drain(remark.clone()).as_str().trim_start_matches('#').trim(), "\n"]);
        }
        let text = on_one_line(text.trim(), &script);
        let is_outcome = text.is_empty() && Wording::of(first).starts("expect|expected|should|must");
        // "# Expected: no output" right below a command speaks of that one.
        if let Some(above) =
            commands.last_mut().filter(|_| is_outcome && !lines[line.saturating_sub(1)].trim().is_empty())
        {
            above.comment += &std::mem::take(&mut comment);
        } else if sets_context(&text) && context.len() < 32 {
            context.push(text);
        } else if !text.is_empty() {
            // `cd a && make`, twice, means from the root each time.
            let text = context.iter().chain([&text]).map(String::as_str).collect::<Vec<_>>().join(" && ");
            commands.push(Command { text, line, comment: std::mem::take(&mut comment) });
        }
    }
    commands
}

/// The fewest lines, from `first` on, that a shell would take as a finished command.
fn whole_command<'a>(first: &str, mut more: impl Iterator<Item = &'a str>) -> Option<(String, Script)> {
    let mut text = first.to_owned();
    loop {
        if let Some(script) = parse(&text).filter(|_| !text.trim_end().ends_with('\\')) {
            return Some((text, script));
        }
        text.extend(["\n", more.next()?]);
    }
}

/// Joins lines that only continue each other.
fn on_one_line(text: &str, script: &Script) -> String {
    let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let are_continued = lines.iter().rev().skip(1).all(|line| line.ends_with(['\\', '|']) || line.ends_with("&&"));
    if !are_continued || script.commands.iter().flat_map(|it| &it.words).any(|word| word.text.contains('\n')) {
        return text.to_owned();
    }
    lines.iter().map(|line| line.trim_end_matches('\\').trim_end()).collect::<Vec<_>>().join(" ")
}

fn sets_context(command: &str) -> bool {
    let Some(script) = parse(command).filter(|script| !script.steps.is_empty()) else { return false };
    let mut steps = script.commands.iter().filter(|step| !step.is_within(&Construct::Substitution));
    !command.ends_with(';') && steps.all(|step| step.within.is_empty() && is_in(step.program(), CONTEXT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_without_the_files_that_it_needs_is_no_check() {
        let commands = ["black --check", "black --check .", "docker build", "docker build .", "docker info"];
        assert_eq!(commands.map(|it| unfit(it).is_some()), [true, false, true, false, false]);
    }

    #[test]
    fn a_block_is_cut_where_a_shell_would_cut_it() {
        for (block, expected) in [
            ("# all\n$ pytest -q  # fast\n6 passed\n", vec!["pytest -q"]),
            ("pytest \\\n  -k 'a # b' &&\n  ruff check\n", vec!["pytest -k 'a # b' && ruff check"]),
            (
                "cd web\nexport CI=1\nnpm test\nnpm run lint",
                vec!["cd web && export CI=1 && npm test", "cd web && export CI=1 && npm run lint"],
            ),
            (
                "pytest <file>\nruff check\nit's done\nmake # all",
                vec!["pytest <file>", "ruff check", "it's done", "make"],
            ),
            (
                "A=$(cd a; pwd)\nf() {\n  make # it's\n}\n(cd a)",
                vec!["A=$(cd a; pwd) && f() {\n  make \n}", "A=$(cd a; pwd) && (cd a)"],
            ),
            ("$ make |\n> tee a\nok\n$ echo $((1 << 2))\n$ make", vec!["make | tee a", "echo $((1 << 2))", "make"]),
            ("make\nif [ a ]; then\n  rm b\nif", vec!["make", "if [ a ]; then\n  rm b\nif"]),
            ("cd a && make\ncd b && make", vec!["cd a && make", "cd b && make"]),
            ("for f in a b; do\n  sh $f\ndone\nmake", vec!["for f in a b; do\n  sh $f\ndone", "make"]),
            (
                "python - <<'E'\nif 1:\n  # it's\n  pass\nE\nmake",
                vec!["python - <<'E'\nif 1:\n  # it's\n  pass\nE", "make"],
            ),
            ("python -c \"\nimport a\n\"\nCI=1 make", vec!["python -c \"\nimport a\n\"", "CI=1 make"]),
        ] {
            assert_eq!(commands(block).into_iter().map(|command| command.text).collect::<Vec<_>>(), expected);
        }
    }
}
