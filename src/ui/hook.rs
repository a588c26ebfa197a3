//! What `hook` says. A commit that is within its limits hears nothing.

use serde_json::{Value, json};

use super::console::{Console, to_stderr};
use super::plan::field;
use super::theme::{self, paint, plain};
use crate::model::plan::Pattern;
use crate::model::text::{self, count, one_line};
use crate::rules::{bounds, budget, question};
use crate::store::binding::{Binding, Finding, Installed, Label, Uninstalled};

fn hint(text: impl std::fmt::Display) -> String {
    format!("{} {}", paint(theme::COMMAND, "hint:"), plain(text))
}

fn since(binding: &Binding) -> &str {
    binding.base.as_ref().map_or("the start", |base| base.short())
}

fn describe(binding: &Binding) -> Value {
    let texts = |patterns: &[Pattern]| patterns.iter().map(|pattern| pattern.text.clone()).collect::<Vec<_>>();
    json!({
        "spec": binding.spec,
        "base": binding.base,
        "allow": texts(&binding.limits.allow),
        "deny": texts(&binding.limits.deny),
        "budget": binding.limits.budget,
        "installed_by": binding.email,
        "everyone": binding.everyone,
    })
}

pub fn installed(console: Console, Installed { branch, binding, hook }: &Installed, notes: &[String]) {
    let whose =
        if binding.everyone { "Everyone's commits".to_owned() } else { format!("Commits by {}", binding.email) };
    let mut lines =
        vec![paint(theme::STRONG, one_line(&format!("{whose} on {branch} are now bound by {}", binding.spec)))];
    lines.extend(bounds::describe(&binding.limits, 12).iter().map(|(label, paths)| field(label, &plain(paths))));
    let assumed = if binding.limits.budget_is_default { " (the default)" } else { "" };
    let budget = count(binding.limits.budget, "changed line");
    lines.push(field("budget", &format!("{budget}{assumed}, since {}", since(binding))));
    lines.push(field("hook", &plain(hook.display())));
    lines.extend(notes.iter().map(|note| field("note", &plain(note))));
    lines.push(format!("To lift this: {}", paint(theme::COMMAND, "git loop hook uninstall")));
    console.say(&lines.join("\n"));
    if console.json {
        let mut object = describe(binding);
        (object["branch"], object["hook"]) = (json!(branch), json!(hook.to_string_lossy()));
        super::json::print(object);
    }
}

pub fn uninstalled(console: Console, Uninstalled { lifted, left, set_aside }: &Uninstalled) {
    let listed = |labels: &[(String, Label)]| {
        plain(text::listed(labels.iter().map(|(branch, label)| format!("{branch} (set by {})", label.email)), 10))
    };
    console.say(&match (lifted.is_empty(), left.is_empty()) {
        (true, true) => "No branch is bound, and the hook is not installed.".to_owned(),
        (true, false) => "Nothing binds you on this branch.".to_owned(),
        (false, true) => format!("Lifted the bounds on {}. The hooks are as they were before.", listed(lifted)),
        (false, false) => format!("Lifted the bounds on {}.", listed(lifted)),
    });
    if !left.is_empty() {
        console.say(&format!("The hook stays for {}.", listed(left)));
        console.say(&hint("to lift those too: git loop hook uninstall --all"));
    }
    for file in set_aside {
        console.say(&plain(format!("Lines that had been added to the hook are now in {}.", file.display())));
    }
    if console.json {
        let objects = |labels: &[(String, Label)]| -> Vec<_> {
            labels.iter().map(|(branch, label)| json!({"branch": branch, "installed_by": label.email})).collect()
        };
        super::json::print(json!({"lifted": objects(lifted), "left": objects(left)}));
    }
}

pub fn judged(console: Console, findings: &[Finding], is_agent: bool) {
    for Finding { binding, broken, .. } in findings.iter().filter(|finding| !finding.broken.is_empty()) {
        let mut lines = Vec::new();
        for gate in broken {
            lines.push(format!("{} {}", paint(theme::BAD, "refused:"), plain(&gate.summary)));
            lines.push(theme::quoted(&gate.evidence));
        }
        if is_agent {
            lines.push("These are the run's limits, and the pass will be judged by them too.".into());
            lines.push(hint(format!("undo that part; or, if the task needs it, say why in {}", question::FILE)));
        } else {
            let Binding { name, email, spec, .. } = binding;
            let whose = if binding.everyone { "everyone's" } else { "their own" };
            let set = format!("{name} <{email}> bound {whose} commits on this branch to {spec}");
            lines.push(plain(one_line(&format!("{set}. All of those since {} count.", since(binding)))));
            lines.push(hint("to leave a file out: git restore --staged PATH; to undo an earlier commit: git revert"));
            lines.push(hint("to lift the bounds: git loop hook uninstall"));
        }
        to_stderr(&lines.join("\n"));
    }
    let shown = findings.iter().find(|finding| !finding.broken.is_empty()).or(findings.first());
    match shown {
        _ if console.json => super::json::print(shown.map_or(json!({"bound": false, "refused": false}), object)),
        // In a hook git sets this, so its absence means that a person asked.
        _ if std::env::var_os("GIT_INDEX_FILE").is_some() || !console.is_terminal() => {}
        None => console.say("Nothing binds you on this branch."),
        Some(Finding { binding: Binding { limits, .. }, changes, broken }) if broken.is_empty() => {
            let (lines, files) = (count(budget::lines(limits, changes), "changed line"), count(changes.len(), "file"));
            console.say(&format!("{lines} of {}, in {files}, all in bounds.", limits.budget));
        }
        Some(_) => {}
    }
}

fn object(Finding { binding, changes, broken }: &Finding) -> Value {
    let mut files: Vec<_> = changes.iter().flat_map(|change| change.paths()).map(|path| path.to_text()).collect();
    files.sort();
    let mut object = describe(binding);
    (object["bound"], object["refused"]) = (json!(true), json!(!broken.is_empty()));
    object["changed"] = json!({"files": files, "lines": budget::lines(&binding.limits, changes)});
    object["gate"] = json!(broken.first().map(|gate| json!({"name": gate.name, "evidence": gate.evidence})));
    object
}

/// What came of putting back a hook that git had stopped running.
pub fn restored(outcome: &anyhow::Result<Option<std::path::PathBuf>>) {
    let stopped = "git had stopped running the hook that holds commits to a spec's bounds";
    let said = match outcome {
        Ok(None) => return,
        Ok(Some(file)) => format!(
            "{stopped}, so it is back, in {}.\nTo judge what was committed meanwhile: git loop hook run",
            file.display()
        ),
        Err(error) => format!(
            "{stopped}, and it cannot be put back: {error:#}\nOnce that is mended, any git loop command puts it back."
        ),
    };
    super::console::to_stderr(&paint(theme::WARY, said));
}
