//! The least that an agent needs: to edit its worktree, to run the visible checks, and to ask how it stands.
//!
//! No rule here may override a denial in the user's own settings for that agent.

use serde_json::{Value, json};

use super::opencode_rules::ShellRules;
use super::stream::Dialect;
use crate::model::plan::Check;
use crate::model::text::shell_word;
use crate::shell::parser::{Script, parse};

const OWN_COMMANDS: [&str; 3] = ["git loop judge", "git loop status", "git loop diff"];

/// OpenCode allows what no rule mentions, and a rule of ours would replace the user's own for that tool.
const OPENCODE_DENIALS: &str = r#""webfetch":"deny","websearch":"deny","external_directory":"deny""#;

/// The lowest priority still outranks Gemini's defaults, and lets each of the user's own rules win.
const GEMINI_SHELL_RULE: &str = "[[rule]]\ntoolName = \"run_shell_command\"\ndecision = \"allow\"\npriority = 0\n";

/// Its mode for edits would also let it fetch any address.
const GEMINI_DENIALS: &str = "[[rule]]\ntoolName = \"web_fetch\"\ndecision = \"deny\"\npriority = 0\n";

/// The rules that let any shell command run, for a strict sandbox.
pub fn for_any_command(dialect: Dialect) -> Option<String> {
    match dialect {
        Dialect::Claude => Some("Bash".into()),
        Dialect::Opencode => Some(format!("{{{OPENCODE_DENIALS}}}")),
        Dialect::Gemini => Some(format!("{GEMINI_SHELL_RULE}allowRedirection = true\n{GEMINI_DENIALS}")),
        Dialect::Codex | Dialect::Aider | Dialect::Text => None,
    }
}

/// The rules that let the checks run, in the form that this CLI takes. `None` where it needs or takes none.
///
/// Claude Code and Gemini put the user's denials first by themselves. OpenCode's are in `own_rules`.
pub fn for_checks(dialect: Dialect, checks: &[Check], own_rules: &ShellRules) -> Option<String> {
    let mut commands = allowed_commands(checks);
    match dialect {
        Dialect::Claude => {
            let rules = commands.iter().filter(|command| !has_parentheses(command)).map(|it| claude_rule(it));
            Some(rules.collect::<Vec<_>>().join(",")).filter(|rules| !rules.is_empty())
        }
        Dialect::Opencode => {
            commands.retain(|command| !own_rules.denies(command));
            let allowed = commands.iter().map(|command| (format!("{command} *"), "allow"));
            let denied = own_rules.narrower_denials(&commands).flat_map(respelled);
            let rules = allowed.chain(denied.map(|pattern| (pattern, "deny")));
            // Written out, since the last rule that matches wins and a JSON map would sort them.
            let rules = rules.map(|(pattern, action)| format!(r#",{}:"{action}""#, Value::from(pattern)));
            let bash = format!(r#"{{"*":"deny"{}}}"#, rules.collect::<String>());
            Some(format!(r#"{{"bash":{bash},{OPENCODE_DENIALS}}}"#))
        }
        Dialect::Gemini => {
            let redirects = checks.iter().any(|check| !check.hidden && check.run.to_string().contains(['<', '>']));
            let rules = commands.iter().map(|command| {
                let prefix = toml::Value::from(command.as_str());
                format!("{GEMINI_SHELL_RULE}commandPrefix = {prefix}\nallowRedirection = {redirects}\n")
            });
            // The first rule that matches decides. Other redirections could write what the user has denied.
            let merging = commands.iter().map(|command| {
                let quoted = Value::from(command.as_str()).to_string();
                let command = regex::escape(&quoted[1..quoted.len() - 1]);
                let pattern = toml::Value::from(format!(r#"{command} 2>&1"|{command} [^<>]* 2>&1""#));
                format!("{GEMINI_SHELL_RULE}commandRegex = {pattern}\nallowRedirection = true\n")
            });
            Some(merging.chain(rules).collect::<String>() + GEMINI_DENIALS)
        }
        Dialect::Codex | Dialect::Aider | Dialect::Text => None,
    }
}

/// Patterns that cover what this one does. Under its own spelling it would keep its place, ahead of our rules.
fn respelled(pattern: &str) -> Vec<String> {
    match pattern.strip_suffix(" *") {
        Some(bare) => vec![bare.into(), format!("{pattern}*")],
        None if pattern.contains('*') => vec![pattern.replacen('*', "**", 1)],
        None => vec![format!("{pattern} *")],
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
    commands.extend(OWN_COMMANDS.map(String::from));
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
        let for_checks = |dialect, checks| for_checks(dialect, checks, &ShellRules::default());
        assert!(for_checks(Dialect::Claude, &checks).unwrap().starts_with("Bash(cd api *),Bash(git loop judge *)"));
        let settings: Value = serde_json::from_str(&claude_settings("guard", &checks)).unwrap();
        assert_eq!(settings["permissions"]["allow"], json!([r#"Bash(pytest -k "not \(a\)" t\* *)"#]));
        let opencode: Value = serde_json::from_str(&for_checks(Dialect::Opencode, &checks).unwrap()).unwrap();
        let actions = ["*", "cd api *", r#"pytest -k "not (a)" t* *"#].map(|pattern| &opencode["bash"][pattern]);
        assert_eq!(actions, ["deny", "allow", "allow"]);
        let gemini: toml::Table = for_checks(Dialect::Gemini, &checks).unwrap().parse().unwrap();
        assert_eq!(gemini["rule"][6]["commandPrefix"].as_str(), Some(r#"pytest -k "not (a)" t*"#));
    }
}
