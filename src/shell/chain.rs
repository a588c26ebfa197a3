//! Commands of the form `a && b`, where failing tests keep the later steps from running.

use crate::model::plan::CommandLine;

/// The steps of a plain `&&` chain; `None` for any other command.
pub fn steps(command: &CommandLine) -> Option<Vec<&str>> {
    let CommandLine::Shell(command) = command else { return None };
    let command = command.trim();
    let (mut steps, mut start, mut quote, mut depth) = (Vec::new(), 0, None, 0_usize);
    let mut bytes = command.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        let pair = command.as_bytes().get(at..at + 2).unwrap_or_default();
        match (quote, byte) {
            (Some(open), _) if open == byte => quote = None,
            (None | Some(b'"'), b'\\') => drop(bytes.next()),
            (Some(_), _) => {}
            (None, b'\'' | b'"' | b'`') => quote = Some(byte),
            (None, b'(') => depth += 1,
            (None, b')') => depth = depth.checked_sub(1)?,
            _ if depth > 0 => {}
            _ if pair == b"&&" => {
                steps.push(command[start..at].trim());
                start = at + 2;
                bytes.next();
            }
            (None, b';' | b'\n' | b'#') => return None,
            _ if pair == b"||" || pair == b"& " => return None,
            _ => {}
        }
    }
    steps.push(command[start..].trim());
    (steps.len() > 1 && steps.iter().all(|step| !step.is_empty() && !step.ends_with(['\\', '&']))).then_some(steps)
}

/// Whether a step names a test runner, or a target or script called after tests.
pub fn runs_tests(step: &str) -> bool {
    const RUNNERS: [&str; 12] =
        ["pytest", "unittest", "tox", "nox", "nextest", "jest", "vitest", "mocha", "ctest", "rspec", "phpunit", "bats"];
    let mut words = step.split_whitespace().skip_while(|word| word.contains('='));
    let program = words.next().unwrap_or_default().trim_start_matches('(');
    let name = program.rsplit('/').next().unwrap_or_default();
    let is_script = |name: &str| name.contains("test") && name.contains('.');
    if ["cd", "test", "echo", "export", "mkdir", "rm", "cp", "."].contains(&name) && !step.starts_with('(') {
        return false;
    }
    let has_targets = ["cargo", "go", "npm", "pnpm", "yarn", "bun", "make", "just", "rake", "bundle", "mvn", "mvnw"]
        .into_iter()
        .chain(["gradle", "gradlew", "swift", "dotnet", "node", "deno", "composer", "cd"])
        .any(|tool| tool == name);
    RUNNERS.contains(&name)
        || is_script(name)
        || words.any(|word| {
            let word = word.trim_end_matches(')');
            RUNNERS.contains(&word)
                || (has_targets && (matches!(word, "test" | "--test" | "verify") || word.starts_with("test:")))
                || (matches!(name, "sh" | "bash" | "python" | "python3" | "ruby") && is_script(word))
        })
}

/// The words of a command with no shell syntax but quotes.
pub fn plain_words(command: &CommandLine) -> Option<Vec<String>> {
    match command {
        CommandLine::Words(words) => Some(words.clone()),
        CommandLine::Shell(text) if text.contains([';', '&', '|', '$', '`', '(', '\n', '<', '>']) => None,
        CommandLine::Shell(text) => shlex::split(text),
    }
}

/// Whether the command starts this runner and nothing else, as `uv run python -m pytest -q` does.
pub fn is_only(command: &CommandLine, runner: &str) -> bool {
    const LAUNCHERS: [&str; 11] =
        ["env", "uv", "poetry", "pdm", "coverage", "run", "-m", "npx", "bundle", "exec", "pnpm"];
    let words = plain_words(command).unwrap_or_default();
    let mut names = words.iter().filter(|word| !word.contains('=')).filter_map(|word| word.rsplit('/').next());
    names.find(|name| !LAUNCHERS.contains(name) && !name.starts_with("python")) == Some(runner)
}

/// Whether something comes after a step that runs tests.
pub fn goes_on_after_tests(command: &CommandLine) -> bool {
    steps(command).is_some_and(|steps| steps[..steps.len() - 1].iter().any(|step| runs_tests(step)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_chains_are_split() {
        let split = |command: &str| steps(&CommandLine::Shell(command.into())).map(|steps| steps.join("|"));
        assert_eq!(
            split("cd a && pytest -k 'a && b' 2>&1 && (x && y)").unwrap(),
            "cd a|pytest -k 'a && b' 2>&1|(x && y)"
        );
        for command in ["pytest", "a && b || c", "a && b; c", "if a && b\nthen c\nfi", "a && b # c", "a & b && c"] {
            assert_eq!(split(command), None, "{command}");
        }
    }

    #[test]
    fn steps_that_run_tests_are_told_from_others() {
        for step in ["CI=1 python -m pytest", "npm run test:unit", "./gradlew test", "(cd a && go test)", "./test.sh"] {
            assert!(runs_tests(step), "{step}");
        }
        for step in ["cd test", "ruff check tests", "eslint test", "test -f a", "cargo clippy --tests"] {
            assert!(!runs_tests(step), "{step}");
        }
    }
}
