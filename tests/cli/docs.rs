//! The manual stays true: its command reference is generated, and its examples are run.

use std::path::{Path, PathBuf};

use clap::{Command, CommandFactory, Parser};
use git_loop::internals::Cli;
use pulldown_cmark::{CodeBlockKind, Event, Tag, TagEnd};
use regex::Regex;

use crate::harness::*;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.chain([root().join("README.md")]).filter(|page| !page.ends_with("cli.md")).collect()
}

/// The page's code blocks in one language.
fn examples(page: &Path, language: &str) -> Vec<String> {
    let (mut examples, mut is_inside) = (Vec::<String>::new(), false);
    for event in pulldown_cmark::Parser::new(&std::fs::read_to_string(page).unwrap()) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(found))) if *found == *language => {
                examples.push(String::new());
                is_inside = true;
            }
            Event::End(TagEnd::CodeBlock) => is_inside = false,
            Event::Text(text) if is_inside => examples.last_mut().unwrap().push_str(&text),
            _ => {}
        }
    }
    examples
}

fn reference(command: &mut Command, into: &mut String) {
    let help = command.render_long_help().to_string();
    let help: Vec<_> = help.lines().map(str::trim_end).collect();
    into.push_str(&format!("\n## {}\n\n```text\n{}\n```\n", command.get_bin_name().unwrap(), help.join("\n")));
    command.get_subcommands_mut().filter(|it| !it.is_hide_set()).for_each(|inner| reference(inner, into));
}

#[test]
fn the_command_reference_is_current() {
    let mut command = Cli::command().term_width(110).disable_help_subcommand(true);
    command.build();
    let mut expected = "# Commands\n\nGenerated from the program by `UPDATE_DOCS=1 scripts/test docs`.\n".to_owned();
    reference(&mut command, &mut expected);
    let path = root().join("docs/cli.md");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, &expected).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|found| found == expected);
    assert!(is_current, "docs/cli.md is stale; refresh it: UPDATE_DOCS=1 scripts/test docs");
}

#[test]
fn the_readme_shows_what_the_demo_prints() {
    let project = Project::empty();
    let mut demo = project.command(&[root().join("scripts/demo").to_str().unwrap()]);
    let output = demo.env("GIT_LOOP_BIN", env!("CARGO_BIN_EXE_git-loop")).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));

    let varying = Regex::new(r"\b[0-9a-f]{10}\b|\d+\.\d+s").unwrap();
    let printed = varying.replace_all(&printed, "*");
    let mut lines = printed.lines();
    for shown in varying.replace_all(&examples(&root().join("README.md"), "console")[0], "*").lines() {
        assert!(
            shown.trim() == "…" || lines.any(|line| line == shown),
            "the demo does not print `{shown}`:\n{printed}"
        );
    }
}

#[test]
fn every_command_in_the_manual_is_accepted() {
    let command = Regex::new(r#"git loop ((?:"[^"]*"|'[^']*'|[^#|&;>)\n])*)"#).unwrap();
    let mut seen = 0;
    for page in pages() {
        for found in examples(&page, "sh").iter().flat_map(|example| command.captures_iter(example)) {
            let words = shlex::split(&format!("git-loop {}", &found[1])).unwrap();
            let refusal = Cli::try_parse_from(words).err().filter(clap::Error::use_stderr);
            assert!(refusal.is_none(), "{}: `{}`: {}", page.display(), &found[0], refusal.unwrap());
            seen += 1;
        }
    }
    assert!(seen > 20);
}

#[test]
fn every_spec_and_config_in_the_manual_gives_a_plan() {
    let project = Project::red();
    let mut seen = 0;
    for page in pages() {
        let configs = examples(&page, "toml").into_iter().map(|config| (config, "# Any\n".to_owned()));
        let specs = examples(&page, "markdown").into_iter().filter(|it| !it.starts_with('|'));
        for (config, spec) in configs.chain(specs.map(|spec| (String::new(), spec))) {
            project.write(&[(".gitloop.toml", &config), ("spec.md", &spec)]);
            let planned = project.json(&["start", "spec.md", "--dry-run"]);
            assert_eq!(planned.code, 0, "{}: {config}{spec}\n{}", page.display(), planned.err);
            seen += 1;
        }
    }
    assert!(seen > 5);
}

#[test]
fn the_example_of_a_run_that_travels_works() {
    let project = Project::red();
    project.sh("git clone -q --bare . \"$SCRATCH/remote.git\"; git remote add origin \"$SCRATCH/remote.git\"");
    project.quick_start("", &[&format!("{FIX}; {STRAY}")]).gate("bounds");
    project.attempt(&examples(&root().join("docs/ci.md"), "sh")[0]).exits(GREEN).says("Exit: green");
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    for page in pages() {
        for event in pulldown_cmark::Parser::new(&std::fs::read_to_string(&page).unwrap()) {
            if let Event::Start(Tag::Link { dest_url, .. }) = event {
                let file = dest_url.split('#').next().unwrap();
                let leads_somewhere = file.is_empty() || file.contains("://") || page.with_file_name(file).exists();
                assert!(leads_somewhere, "{}: {dest_url}", page.display());
            }
        }
    }
}
