//! Telling commands from prose, and cutting a code block into its commands.

use super::wording::{Wording, is_in};

const PROGRAMS: &str = "pytest|py.test|python|python3|py|uv|uvx|poetry|pdm|pipenv|hatch|tox|nox|ruff|mypy|pyright|black|\
    flake8|pylint|isort|coverage|pip|pre-commit|npm|npx|pnpm|yarn|bun|bunx|deno|node|jest|vitest|mocha|tsc|tsx|eslint|\
    prettier|biome|playwright|turbo|nx|ng|corepack|cargo|rustfmt|go|gofmt|golangci-lint|staticcheck|make|just|task|mise|\
    cmake|ctest|ninja|meson|bazel|bazelisk|mvn|gradle|sbt|lein|swift|xcodebuild|swiftlint|dotnet|bundle|rake|rspec|ruby|\
    rubocop|rails|php|composer|phpunit|mix|flutter|dart|zig|cabal|stack|dune|forge|godot|docker|docker-compose|podman|\
    terraform|helm|nix|git|bash|sh|zsh|pwsh|powershell|shellcheck|bats|grep|rg|diff|test|cd|env|timeout|curl|true|false|\
    java|julia|Rscript|actionlint|markdownlint|yamllint";
const PROSE: &str = "the|a|an|is|are|should|must|sure|that|this|and|to|of|with|be|it|each|every|through|for|in|on";
const SHELLS: &str =
    "sh|bash|zsh|shell|console|terminal|shell-session|shellsession|sh-session|fish|ksh|powershell|pwsh|ps1|cmd|bat";

pub struct Command {
    pub text: String,
    /// Counted from the block's first line.
    pub line: usize,
    /// The comments just above and beside it.
    pub comment: String,
}

pub fn is_shell(language: &str) -> bool {
    is_in(language, SHELLS)
}

/// The words from the program on.
fn words(command: &str) -> impl Iterator<Item = &str> {
    command.trim_start_matches(['(', '!', ' ']).split_whitespace().skip_while(|word| is_assignment(word))
}

fn is_assignment(word: &str) -> bool {
    word.split_once('=').is_some_and(|(name, _)| {
        !name.is_empty() && name.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_')
    })
}

/// Whether text that is set as code starts with a program that we know, or a script.
pub fn is_command(code: &str) -> bool {
    let mut words = words(code);
    let Some(program) = words.next() else { return false };
    let name = program.rsplit('/').next().unwrap_or(program);
    let has_arguments = words.next().is_some();
    let is_script =
        name.ends_with(".sh") || program.contains("bin/") || (program.starts_with("./") && !name.contains('.'));
    let is_known = is_in(name, PROGRAMS) || name.starts_with("python3.");
    let runs_alone =
        is_in(name, "pytest|tox|nox|make|jest|vitest|mocha|tsc|ctest|rspec|rake|phpunit|mypy|pyright|true|false");
    (is_script && !name.is_empty())
        || (is_known && (has_arguments || runs_alone))
        || (has_arguments && program.starts_with("./"))
}

/// Whether text that is not set as code is a command all the same: "npm test", but not "make sure it works".
pub fn is_bare_command(text: &str) -> bool {
    let unquoted = text.split(['"', '\'']).step_by(2).flat_map(str::split_whitespace);
    let is_word = words(text)
        .next()
        .is_some_and(|program| is_in(program, "test|diff|task|stack|mix|bundle|coverage|timeout|env"));
    is_command(text) && !unquoted.into_iter().any(|word| is_in(word, PROSE)) && (!is_word || text.contains(" -"))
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

pub fn runs_tests(command: &str) -> bool {
    let wording = Wording::of(command);
    wording.has("test|tests|pytest|unittest|tox|nox|jest|vitest|mocha|nextest|ctest|rspec|phpunit|verify|ci|bats")
        || wording.has("make check|run check|gradlew check|just check")
}

pub fn verifies(command: &str) -> bool {
    const WORDS: &str =
        "lint|build|check|checks|typecheck|gate|validate|clippy|vet|tsc|ruff|mypy|eslint|make|just|sh|grep|rg";
    runs_tests(command) || Wording::of(command).has(WORDS)
}

/// Why this command can be no check.
pub fn unfit(command: &str) -> Option<&'static str> {
    command.split(['&', ';', '|']).find_map(|step| {
        let words: Vec<_> = words(step).collect();
        match words.as_slice() {
            ["git", "push" | "commit" | "merge" | "rebase" | "reset" | "stash" | "checkout" | "switch" | "add", ..]
            | ["gh", "pr", "create" | "merge", ..]
                if words[1] == "push" || !runs_tests(command) =>
            {
                Some("it changes the repository")
            }
            ["npm" | "pnpm" | "yarn" | "bun", "run", "dev" | "start" | "serve" | "test:watch"]
            | ["npm" | "pnpm" | "yarn" | "bun", "dev" | "start" | "serve" | "test:watch"] => Some("it never ends"),
            _ => words.iter().any(|word| is_in(word, "--watch|--watchAll|runserver")).then_some("it never ends"),
        }
        .filter(|_| !command.contains(" & ") && words.len() == step.split_whitespace().count())
    })
}

/// Each command stands alone, with the `cd` and `export` lines above it in front.
pub fn commands(block: &str) -> Vec<Command> {
    let has_prompts = block.lines().any(|line| line.trim_start().starts_with("$ "));
    let (mut commands, mut context) = (Vec::new(), Vec::<String>::new());
    let (mut scanner, mut open, mut comment) = (Scanner::default(), None::<Command>, String::new());
    for (number, raw) in block.lines().enumerate() {
        let line = match (&open, raw.trim_start()) {
            (Some(_), _) => raw.strip_prefix("> ").filter(|_| has_prompts).unwrap_or(raw),
            (None, line) if has_prompts && !line.starts_with(['$', '#']) => continue,
            (None, line) => ["$ ", "% ", "> "].iter().find_map(|prompt| line.strip_prefix(prompt)).unwrap_or(line),
        };
        let (code, remark) = scanner.scan(line);
        if !remark.is_empty() {
            comment.extend([remark.trim_start_matches('#').trim(), "\n"]);
        }
        if open.is_none() && code.trim().is_empty() {
            continue;
        }
        let command = open.get_or_insert_with(|| Command { text: String::new(), line: number, comment: String::new() });
        let is_joined = command.text.ends_with(' ');
        command.text.push_str(if is_joined { code.trim_start() } else { code });
        if scanner.is_open() {
            command.text.push('\n');
            continue;
        }
        command.text.truncate(command.text.trim_end().len());
        if command.text.ends_with(['\\', '|']) || command.text.ends_with("&&") {
            command.text.truncate(command.text.trim_end_matches('\\').trim_end().len());
            command.text.push(' ');
            continue;
        }
        let Some(mut command) = open.take() else { continue };
        if sets_context(&command.text) && context.len() < 32 {
            context.push(command.text);
            continue;
        }
        // `cd a && make`, twice, means from the root each time.
        command.text = context.iter().chain([&command.text]).map(String::as_str).collect::<Vec<_>>().join(" && ");
        commands.push(Command { comment: std::mem::take(&mut comment), ..command });
    }
    commands.extend(open.map(|command| Command { text: command.text.trim_end().to_owned(), ..command }));
    commands.retain(|command| !command.text.trim().is_empty());
    commands
}

fn sets_context(command: &str) -> bool {
    let is_state = |step: &str| match step.split_whitespace().next() {
        Some("cd" | "export" | "source" | "." | "set" | "unset") => true,
        Some(word) => {
            is_assignment(word) && (step.ends_with(')') || shlex::split(step).is_some_and(|all| all.len() == 1))
        }
        None => false,
    };
    !command.contains([';', '\n']) && command.split("&&").all(|step| is_state(step.trim()))
}

/// Follows quotes, here-documents and compound commands from line to line.
#[derive(Default)]
struct Scanner {
    quote: Option<char>,
    nesting: usize,
    here_document: Option<String>,
}

impl Scanner {
    fn is_open(&self) -> bool {
        self.quote.is_some() || self.nesting > 0 || self.here_document.is_some()
    }

    /// A line's code and its comment.
    fn scan<'a>(&mut self, line: &'a str) -> (&'a str, &'a str) {
        if self.here_document.is_some() {
            self.here_document.take_if(|end| end == line.trim());
            return (line, "");
        }
        let (mut bare, mut end, mut is_escaped) = (String::new(), line.len(), false);
        for (at, character) in line.char_indices() {
            match (self.quote, character) {
                _ if is_escaped => is_escaped = false,
                (Some('"') | None, '\\') => is_escaped = true,
                (Some(quote), _) => self.quote = self.quote.filter(|_| character != quote),
                (None, '\'' | '"') => self.quote = Some(character),
                (None, '#') if at == 0 || line[..at].ends_with([' ', '\t']) => {
                    end = at;
                    break;
                }
                (None, _) => bare.push(character),
            }
        }
        let starts = bare
            .split([';', '&', '|'])
            .filter_map(|step| step.split_whitespace().find(|word| !is_in(word, "then|do|else")));
        for word in starts {
            self.nesting += usize::from(is_in(word, "if|for|while|until|case"));
            self.nesting = self.nesting.saturating_sub(usize::from(is_in(word, "fi|done|esac")));
        }
        self.nesting =
            (self.nesting + bare.matches(['(', '{']).count()).saturating_sub(bare.matches([')', '}']).count());
        if bare.contains("<<") && !bare.contains("<<<") {
            let word =
                line.split_once("<<").and_then(|(_, rest)| rest.trim_start_matches('-').split_whitespace().next());
            self.here_document = word.map(|word| word.trim_matches(['\'', '"']).to_owned());
        }
        line.split_at(end)
    }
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
