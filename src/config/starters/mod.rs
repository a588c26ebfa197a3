//! The files that `init` writes: a config from what is detected, and specs to fill in.

use crate::config::detect;
use crate::lang::LANGUAGES;
use crate::model::files::Files;
use crate::model::plan::Check;
use crate::model::text::{fenced, one_line};

#[derive(Clone, Copy, Debug, Default, clap::ValueEnum)]
pub enum SpecKind {
    /// New behaviour, or a bug to fix
    #[default]
    Feature,
    /// The same behaviour, from better code
    Refactor,
    /// A test that fails now and then
    Flaky,
    /// More tests, up to a coverage figure
    Coverage,
}

pub fn detected_checks(files: &dyn Files) -> Vec<Check> {
    detect::checks(files).map(|detected| detected.value).unwrap_or_default()
}

pub fn config(detected: &[Check]) -> String {
    let commands: Vec<_> = detected.iter().map(|check| string(&check.run.to_string())).collect();
    let table = |(position, (check, run)): (usize, (&Check, &String))| {
        let directory = check.cwd.to_text();
        let is_repeat = detected[..position].iter().any(|earlier| earlier.cwd == check.cwd);
        let name = if is_repeat { format!("{directory}-{position}") } else { directory.to_string() };
        format!("\n[checks.{}]\nrun = {run}\ncwd = {}\n", string(&name), string(&directory))
    };
    let (check, tables) = match commands.as_slice() {
        [] => ("# check = \"make test\"".to_owned(), String::new()),
        _ if detected.iter().any(|check| !check.cwd.is_root()) => (
            "# The [checks] tables at the end all run.".to_owned(),
            detected.iter().zip(&commands).enumerate().map(table).collect(),
        ),
        [command] => (format!("check = {command}"), String::new()),
        _ => (format!("check = [\n  {},\n]", commands.join(",\n  ")), String::new()),
    };
    include_str!("config.toml").replace("{tables}\n", &tables).replacen("{check}", &check, 1)
}

/// With `is_configured`, a config file gives the checks, and a spec that named its own would displace them.
pub fn spec(kind: SpecKind, name: &str, checks: &[Check], is_configured: bool) -> String {
    let commands: Vec<_> =
        checks.iter().filter(|check| !check.hidden && !check.always).map(Check::with_directory).collect();
    let text = match kind {
        SpecKind::Feature => include_str!("feature.md").to_owned(),
        SpecKind::Refactor => include_str!("refactor.md").to_owned(),
        SpecKind::Flaky => include_str!("flaky.md").to_owned(),
        SpecKind::Coverage => {
            let with_coverage = |command: &String| LANGUAGES.iter().find_map(|it| it.with_coverage(command));
            let (run, metric) = commands.iter().find_map(with_coverage).unwrap_or_else(|| {
                ("<a command that runs the tests and prints their coverage>".to_owned(), r"TOTAL.* ([\d.]+)%")
            });
            include_str!("coverage.md").replace("{metric}", &string(metric)).replacen("{run}", &string(&run), 1)
        }
    };
    let block = if commands.is_empty() { "<command that must pass>".to_owned() } else { commands.join("\n") };
    let verification =
        if is_configured { String::new() } else { format!("\n## Verification\n\n{}\n", fenced(&block, "sh")) };
    text.replace("{verification}\n", &verification).replacen("{title}", &title(name), 1)
}

fn title(name: &str) -> String {
    let words = one_line(&name.replace(['-', '_'], " "));
    let mut letters = words.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}

fn string(text: &str) -> String {
    toml::Value::from(text).to_string()
}
