//! Specs and config files, as `start --dry-run` reads them from disk.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::harness::*;

#[test]
fn a_dry_run_shows_each_value_and_where_it_came_from() {
    let project = Project::red();
    let spec = "# Totals\n**Files you may edit:** cart/total.py\n\n## Done when\n- `pytest -q` passes\n";
    project.write(&[("specs/a.md", spec), (".gitloop.toml", "\nbudget = 40\n")]);
    std::fs::create_dir_all(project.home.join(".config/git-loop")).unwrap();
    std::fs::write(project.home.join(".config/git-loop/config.toml"), "budget = 9\nmax_passes = 2\n").unwrap();
    let ran = project.attempt("cd cart; git loop start ../specs/a.md --dry-run --json --deny tax.py").exits(0);
    let plan = &ran["plan"];
    assert_eq!(
        [&plan["allow"], &plan["deny"], &plan["checks"]],
        [&json!(["cart/total.py"]), &json!(["cart/tax.py"]), &json!(["pytest -q"])]
    );
    assert_eq!([&plan["budget"], &plan["max_passes"]], [40, 2]);
    project.plain(&["start", "specs/a.md", "--dry-run"]).says("← specs/a.md:2").says("← .gitloop.toml:2");
}

#[test]
fn an_undecided_spec_starts_no_run_until_a_flag_settles_it() {
    let project = Project::red();
    project.commit(&[("a.md", "# Totals\n## Budget\n20 lines, or 50 with tests.\n")]);
    let start = ["start", "a.md", "--agent-cmd", project.agent(&[FIX])];
    project.plain(&start).exits(USAGE).says("a.md:3: the budget could be 20 or 50 lines").says("--budget 20");
    assert_eq!(project.count("calls"), 0);
    let run = project.json(&[&start[..], &["--budget", "20"]].concat()).exits(GREEN);
    assert_eq!((&run["budget"], &run.check()["passed"]), (&json!(20), &json!(3)), "the detected check runs");
}

#[test]
fn what_is_no_spec_is_named() {
    let project = Project::red();
    project.write(&[("specs/total.md", "# T\n"), ("image.md", "\0\0")]);
    for (path, cause) in
        [("specs/totl.md", "did you mean specs/total.md?"), ("specs", "is a directory"), ("image.md", "not text")]
    {
        project.plain(&["start", path, "--dry-run"]).exits(USAGE).says(cause);
    }
}

#[test]
fn a_file_over_the_limit_is_refused_without_being_read() {
    let project = Project::red();
    let grow = |name: &str| std::fs::File::create(project.root.join(name)).unwrap().set_len(50 << 30).unwrap();
    let began = Instant::now();
    grow("huge.md");
    project.plain(&["start", "huge.md", "--dry-run"]).exits(USAGE).says("huge.md is over the 1 MB limit");
    grow(".gitloop.toml");
    project.plain(&["check", "--", "true"]).exits(USAGE).says(".gitloop.toml is over the 1 MB limit");
    assert!(began.elapsed() < Duration::from_secs(10));
}

/// `start --dry-run` on this spec, with little memory and a cap on processor time.
fn read_under_limits(project: &Project, spec: &str) -> Ran {
    project.write(&[("a.md", spec)]);
    project.attempt("ulimit -v 600000 || true; ulimit -t 60; exec git-loop start a.md --dry-run --check true --manual")
}

#[test]
fn yaml_past_the_limits_is_refused_however_it_is_split() {
    let project = Project::red();
    let block = |body: &str| format!("```yaml\nallowed_paths: [cart/]\n{body}```\n");
    let level = |number: usize| format!("a{number}: &a{number} [{}]\n", vec![format!("*a{}", number - 1); 9].join(","));
    let levels = |depth: usize| format!("a0: &a0 [x,x,x,x,x,x,x,x,x]\n{}", (1..=depth).map(level).collect::<String>());
    read_under_limits(&project, &format!("# T\n{}", block(&levels(2)))).exits(0);
    for body in [
        block(&levels(2)).repeat(100),
        block(&(levels(2) + "broken: [\n")).repeat(100),
        block(&levels(9)),
        block(&format!("a: &a {}\nb: [{}]\n", "x".repeat(500_000), ["*a"; 90].join(","))),
        block(&format!("a: {}{}\n", "[".repeat(40), "]".repeat(40))),
        block("").repeat(10_000),
    ] {
        read_under_limits(&project, &format!("# T\n{body}"))
            .exits(USAGE)
            .says("a spec's YAML may come to 20000 values");
    }
}

#[test]
fn deep_lists_are_refused_and_a_flood_of_brackets_is_read() {
    let project = Project::red();
    read_under_limits(&project, &format!("# T\n{}a\n", "- ".repeat(50_000))).exits(USAGE).says("may nest 32 deep");
    let brackets = format!("# T\n## Bounds\n- `cart/` {}{}\n", "[".repeat(200_000), "]".repeat(200_000));
    read_under_limits(&project, &brackets).exits(0).says("cart/");
}

#[test]
fn a_bash_block_is_run_by_bash_and_shown_as_written() {
    let project = Project::red();
    let command = "[[ -n $BASH_VERSION && ! -o posix ]] && pytest -q";
    project.commit(&[("a.md", &format!("# Totals\n## Verification\n```bash\n{command}\n```\n"))]);
    project.plain(&["start", "a.md", "--agent-cmd", project.agent(&[FIX])]).exits(GREEN).says(command);
}
