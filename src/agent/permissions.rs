//! The least that an agent needs: to edit its worktree, and to run the visible checks.
//!
//! No rule here may override a denial in the user's own settings for that agent.

use serde_json::{Value, json};

use super::stream::Dialect;
use crate::model::plan::Check;
use crate::model::text::shell_word;
use crate::shell::parser::{Script, parse};

/// OpenCode allows what no rule mentions, and a rule of ours would replace the user's own for that tool.
const OPENCODE_DENIALS: &str = r#""webfetch":"deny","websearch":"deny","external_directory":"deny""#;

/// The lowest priority still outranks Gemini's defaults, and lets each of the user's own rules win.
const GEMINI_SHELL_RULE: &str = "[[rule]]\ntoolName = \"run_shell_command\"\ndecision = \"allow\"\npriority = 0\n";

/// The rules that let any shell command run, for a strict sandbox.
pub fn for_any_command(dialect: Dialect) -> Option<String> {
    match dialect {
        Dialect::Claude => Some("Bash".into()),
        Dialect::Opencode => Some(format!("{{{OPENCODE_DENIALS}}}")),
        Dialect::Gemini => Some(format!("{GEMINI_SHELL_RULE}allowRedirection = true\n")),
        Dialect::Codex | Dialect::Aider | Dialect::Text => None,
    }
}

/// The rules that let the checks run, in the form that this CLI takes. `None` where it needs or takes none.
pub fn for_checks(dialect: Dialect, checks: &[Check]) -> Option<String> {
    let commands = allowed_commands(checks);
    match dialect {
        Dialect::Claude => {
            let rules = commands.iter().filter(|command| !has_parentheses(command)).map(|it| claude_rule(it));
            Some(rules.collect::<Vec<_>>().join(",")).filter(|rules| !rules.is_empty())
        }
        Dialect::Opencode => {
            // Written out, since the last rule that matches wins and a JSON map would sort them.
            let rules = commands.iter().map(|command| format!(r#",{}:"allow""#, Value::from(format!("{command} *"))));
            let bash = format!(r#"{{"*":"deny"{}}}"#, rules.collect::<String>());
            Some(format!(r#"{{"bash":{bash},{OPENCODE_DENIALS}}}"#))
        }
        Dialect::Gemini => {
            let redirects = checks.iter().any(|check| !check.hidden && check.run.to_string().contains(['<', '>']));
            let rules = commands.iter().map(|command| {
                let prefix = toml::Value::from(command.as_str());
                format!("{GEMINI_SHELL_RULE}commandPrefix = {prefix}\nallowRedirection = {redirects}\n")
            });
            Some(rules.collect())
        }
        Dialect::Codex | Dialect::Aider | Dialect::Text => None,
    }
}

/// Claude Code's settings: they put each edit to `guard` first, and hold the rules that its flag cannot.
pub fn claude_settings(guard: &str, checks: &[Check]) -> String {
    let commands = allowed_commands(checks);
    let rules: Vec<_> = commands.iter().filter(|command| has_parentheses(command)).map(|it| claude_rule(it)).collect();
    let hook =
        json!({"matcher": "Edit|MultiEdit|Write|NotebookEdit", "hooks": [{"type": "command", "command": guard}]});
    json!({"hooks": {"PreToolUse": [hook]}, "permissions": {"allow": rules}}).to_string()
}

/// `--allowedTools` splits its list at a space that follows any `)`, even an escaped one.
fn has_parentheses(command: &str) -> bool {
    command.contains(['(', ')'])
}

fn claude_rule(command: &str) -> String {
    let escaped = command.replace('\\', r"\\").replace('(', r"\(").replace(')', r"\)").replace('*', r"\*");
    format!("Bash({escaped} *)")
}

/// The CLIs judge each command of a list or a pipeline by itself, so each needs a rule.
fn allowed_commands(checks: &[Check]) -> Vec<String> {
    let mut commands = Vec::new();
    for check in checks.iter().filter(|check| !check.hidden) {
        let enter = (!check.cwd.is_root()).then(|| format!("cd {}", shell_word(&check.cwd.to_text())));
        for command in enter.into_iter().chain(simple_commands(&check.run.to_string())) {
            if !commands.contains(&command) {
                commands.push(command);
            }
        }
    }
    commands
}

/// Whether words added at the end would reach the one program that it runs.
pub fn is_simple(script: &str) -> bool {
    let ends_in_a_word = |script: &Script| script.comments.is_empty() && script.commands[0].within.is_empty();
    parse(script).is_some_and(|script| script.commands.len() == 1 && ends_in_a_word(&script))
        && !script.trim_end().ends_with([';', '&'])
}

/// Each command of a script as it is written there, up to its first redirection.
fn simple_commands(script: &str) -> Vec<String> {
    let Some(parsed) = parse(script) else { return vec![script.to_owned()] };
    let commands = parsed.commands.into_iter().filter(|command| !command.words.is_empty());
    commands.map(|command| script[command.range].replace("\\\n", "")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_split_where_the_shell_would_split_it() {
        let script =
            "(cd web && npm test) 2>&1 | tee log; pytest -k 'a|b' -m \"x \\\" ;\" 2>/dev/null\ngo test \\\n./...";
        let expected = ["cd web", "npm test", "tee log", "pytest -k 'a|b' -m \"x \\\" ;\"", "go test ./..."];
        assert_eq!(simple_commands(script), expected);
    }

    #[test]
    fn odd_characters_in_a_check_stay_inside_their_rule() {
        let checks = [Check { cwd: "api".into(), ..Check::shell(r#"pytest -k "not (a)" t*"#) }];
        assert_eq!(for_checks(Dialect::Claude, &checks).unwrap(), "Bash(cd api *)");
        let settings: Value = serde_json::from_str(&claude_settings("guard", &checks)).unwrap();
        assert_eq!(settings["permissions"]["allow"], json!([r#"Bash(pytest -k "not \(a\)" t\* *)"#]));
        let opencode: Value = serde_json::from_str(&for_checks(Dialect::Opencode, &checks).unwrap()).unwrap();
        assert_eq!(opencode["bash"], json!({"*": "deny", "cd api *": "allow", r#"pytest -k "not (a)" t* *"#: "allow"}));
        let gemini: toml::Table = for_checks(Dialect::Gemini, &checks).unwrap().parse().unwrap();
        assert_eq!(gemini["rule"][1]["commandPrefix"].as_str(), Some(r#"pytest -k "not (a)" t*"#));
    }
}
