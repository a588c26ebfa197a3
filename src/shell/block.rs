//! Cuts a block of shell, as a document shows one, into its commands.

use regex::regex;

use super::parser::{Construct, Script, parse};
use crate::model::names::Names;

/// In bytes. Each command repeats it.
const LONGEST_CONTEXT: usize = 1000;

pub struct Command {
    pub text: String,
    /// Counted from the block's first line.
    pub line: usize,
    /// The comments around it.
    pub comment: String,
}

/// Each command stands alone, with the `cd` and `export` lines above it in front.
pub fn commands(block: &str) -> Vec<Command> {
    let prompt = regex!(r"^ *([$❯]|[^ @]+@[^ ]+[$#]) ");
    let has_prompts = block.lines().any(|line| prompt.is_match(line));
    let lines: Vec<_> = block.lines().collect();
    let (mut commands, mut context, mut comment) = (Vec::<Command>::new(), Vec::<String>::new(), String::new());
    let (mut next, mut most_lines) = (0, 512);
    while let Some(first) = lines.get(next).map(|line| line.trim_start()) {
        let line = next;
        next += 1;
        if has_prompts && !first.starts_with(['$', '#']) && !prompt.is_match(first) {
            continue;
        }
        let first = &first[prompt.find(first).or(regex!("^[%>] ").find(first)).map_or(0, |it| it.end())..];
        let more = lines[next..].iter().map(|line| line.strip_prefix("> ").filter(|_| has_prompts).unwrap_or(line));
        let (mut text, script) = whole_command(first, more.clone().take(most_lines)).unwrap_or_else(|| {
            // A block of output would otherwise be searched to its end from each of its lines.
            most_lines = (most_lines / 2).max(8);
            // The lines inside a loop or a here-document must never become commands of their own.
            let opens = Names("if for while until case").has(first.split(' ').next().unwrap_or_default())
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
        let is_outcome = text.is_empty() && regex!(r"(?i-u)^[# ]*(expect|expected|should|must)\b").is_match(first);
        // "# Expected: no output" right below a command speaks of that one.
        if let Some(above) =
            commands.last_mut().filter(|_| is_outcome && !lines[line.saturating_sub(1)].trim().is_empty())
        {
            above.comment += &std::mem::take(&mut comment);
        } else if sets_context(&text) && context.iter().chain([&text]).map(String::len).sum::<usize>() < LONGEST_CONTEXT
        {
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
        // Parsing after every line would take long, so lines that can close nothing are skipped.
        let is_continued = text.trim_end().ends_with(['\\', '|', '&']);
        loop {
            let line = more.next()?;
            text.extend(["\n", line]);
            let closes = regex!(r#"["'`)}\]]|(?-u:\b(fi|done|esac)\b)|^[^ ]+ *$"#).is_match(line);
            if closes || is_continued {
                break;
            }
        }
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
    !command.ends_with(';') && steps.all(|step| step.within.is_empty() && only_sets_context(step.program()))
}

/// Whether a step with this program only prepares the next, as `cd` does. An assignment has none.
pub fn only_sets_context(program: &str) -> bool {
    program.is_empty() || Names("cd export source . set unset").has(program)
}

#[cfg(test)]
mod tests {
    use super::*;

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
            ("me@box:~/a$ make\nok\n❯ make lint\n", vec!["make", "make lint"]),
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
