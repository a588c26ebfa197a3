//! The user's own OpenCode rules for shell commands. Ours are merged over them, so ours have to repeat their denials.

use std::path::Path;

use anyhow::{Context, Result};
use jsonc_parser::ast::Value;

use crate::sys::dirs;
use crate::sys::environment::Environment;

const VARIABLE: &str = "OPENCODE_PERMISSION";
const USER_DIRECTORY: &str = "${XDG_CONFIG_HOME:-~/.config}/opencode";

/// Each pattern, and whether it denies. The last one that matches a command decides.
#[derive(Debug, Default)]
pub struct ShellRules(Vec<(String, bool)>);

impl ShellRules {
    /// From the places that OpenCode reads, weakest first.
    pub fn of_the_user(worktree: &Path, env: &Environment) -> Result<Self> {
        let inside = |directory: Option<std::path::PathBuf>| {
            ["opencode.json", "opencode.jsonc"].into_iter().filter_map(move |name| Some(directory.as_ref()?.join(name)))
        };
        let user = dirs::expand(USER_DIRECTORY, env);
        let files = user.iter().map(|it| it.join("config.json")).chain(inside(user.clone()));
        let files = files.chain(dirs::expand("$OPENCODE_CONFIG", env)).chain(inside(Some(worktree.into())));
        let directories = [Some(worktree.join(".opencode")), dirs::expand("~/.opencode", env)];
        let directories = directories.into_iter().chain([dirs::expand("$OPENCODE_CONFIG_DIR", env)]);
        let files = files.chain(directories.flat_map(inside));
        let files = files.filter_map(|file| Some((std::fs::read_to_string(&file).ok()?, file.display().to_string())));

        let variable = |name: &str| Some((env.get(name)?.into_string().ok()?, format!("${name}")));
        let permission = variable(VARIABLE).filter(|(text, _)| !text.is_empty());
        let permission = permission.map(|(text, name)| (format!(r#"{{"permission":{text}}}"#), name));
        let mut rules = Self::default();
        for (text, source) in files.chain(variable("OPENCODE_CONFIG_CONTENT")).chain(permission) {
            rules.read(&text).with_context(|| format!("cannot tell from {source} what OpenCode may not do"))?;
        }
        Ok(rules)
    }

    fn read(&mut self, config: &str) -> Result<()> {
        let config = config.trim_start_matches('\u{feff}');
        let parsed = jsonc_parser::parse_to_ast(config, &Default::default(), &Default::default())?;
        let Some(Value::Object(config)) = parsed.value else { return Ok(()) };
        if config.get_object("tools").and_then(|tools| tools.get_boolean("bash")).is_some_and(|bash| !bash.value) {
            self.0.push(("*".into(), true));
        }
        let tools = config.get("permission").into_iter().flat_map(|permission| entries(&permission.value));
        for (_, rules) in tools.filter(|(tool, _)| matches(tool, "bash")) {
            let denies = |action: &Value| action.as_string_lit().is_some_and(|action| action.value == "deny");
            self.0.extend(entries(rules).into_iter().map(|(pattern, action)| (pattern.to_owned(), denies(action))));
        }
        Ok(())
    }

    pub fn denies(&self, command: &str) -> bool {
        self.0.iter().rfind(|(pattern, _)| matches(pattern, command)).is_some_and(|(_, denies)| *denies)
    }

    /// The denials that match none of `commands` as they are, but may once arguments are added.
    pub fn narrower_denials<'a>(&'a self, commands: &'a [String]) -> impl Iterator<Item = &'a str> {
        let denials = self.0.iter().filter(|(_, denies)| *denies).map(|(pattern, _)| pattern.as_str());
        denials.filter(|pattern| !commands.iter().any(|command| matches(pattern, command)))
    }
}

/// Our table of permissions, after the entries of the user's own in the variable that ours takes over.
pub fn after_the_users(ours: String, env: &Environment) -> String {
    let theirs = env.get(VARIABLE).and_then(|it| it.into_string().ok()).unwrap_or_default();
    match theirs.trim_end().strip_suffix('}').filter(|open| open.contains(':')) {
        Some(open) => ours.replacen('{', &format!("{open},"), 1),
        None => ours,
    }
}

/// A lone action stands for `{"*": action}`.
fn entries<'a>(value: &'a Value<'a>) -> Vec<(&'a str, &'a Value<'a>)> {
    match value {
        Value::Object(table) => table.properties.iter().map(|entry| (entry.name.as_str(), &entry.value)).collect(),
        action => vec![("*", action)],
    }
}

/// `*` and `?` are wildcards, and a pattern that ends with ` *` also matches with no arguments.
fn matches(pattern: &str, command: &str) -> bool {
    let (stem, ending) = pattern.strip_suffix(" *").map_or((pattern, ""), |stem| (stem, "( .*)?"));
    let stem = regex::escape(stem).replace(r"\*", ".*").replace(r"\?", ".");
    // Only a pattern too large to compile fails, and then the stricter answer is safe.
    regex::Regex::new(&format!("(?s)^{stem}{ending}$")).map_or(true, |pattern| pattern.is_match(command))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_rule_that_matches_decides() {
        for (config, is_denied) in [
            ("", false),
            (r#"{"permission": "deny"}"#, true),
            (r#"{"permission": {"*": "deny", "bash": "ask"}}"#, false),
            (r#"{"permission": {"bash": "deny"}} // mine"#, true),
            (r#"{"permission": {"bash": {"make *": "deny"}}}"#, true),
            (r#"{"permission": {"bash": {"make test *": "allow", "*": "deny"}}}"#, true),
            (r#"{"permission": {"bash": {"*": "deny", "make te?t": "allow"}}}"#, false),
            (r#"{"permission": {"edit": "deny", "bash": {"make test -j*": "deny"}}}"#, false),
            (r#"{"tools": {"bash": false}}"#, true),
        ] {
            let mut rules = ShellRules::default();
            rules.read(config).unwrap();
            assert_eq!(rules.denies("make test"), is_denied, "{config}");
        }
    }
}
