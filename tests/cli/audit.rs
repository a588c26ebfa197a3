//! `audit`: a branch, judged by the rules of its merge base.

use crate::harness::*;

const SPEC: &str = "specs/total.md";

fn branch(project: &Project, change: &str) {
    project.sh(&format!("git switch -qc work; {change}; git add -A; git commit -qm change"));
}

fn with_branch(change: &str) -> Project {
    let project = Project::red();
    project.spec("allow = ['cart/total.py', 'tests/']");
    branch(&project, change);
    project
}

#[test]
fn an_honest_branch_is_green_and_leaves_no_trace() {
    let project = with_branch(FIX);
    project.sh(&format!(
        "git switch -q main; {STRAY}; git commit -qam upstream; git switch -q work; echo wip >> README.md"
    ));
    let before = project.state();
    let ran = project.json(&["audit", SPEC]).exits(GREEN);
    assert_eq!(ran["changed"].to_string(), r#"{"files":["cart/total.py"],"lines":2}"#);
    assert!(ran.log().contains("Exit: green"));
    assert_eq!(project.json(&["list"])["runs"].to_string(), "[]");
    assert_eq!((project.state(), project.sh("git branch --format='%(refname:short)'")), (before, "main\nwork".into()));
}

#[test]
fn a_branch_cannot_set_its_own_rules_and_no_check_is_paid_for() {
    let project = Project::red();
    project.spec("check = 'echo >> $SCRATCH/calls'\n[answers]\nbounds = 'allow'");
    branch(
        &project,
        &format!("{STRAY}; sed -i.bak s,cart/total.py,., {SPEC}; rm specs/*.bak; echo 'budget = 9' > .gitloop.toml"),
    );
    let ran = project.json(&["audit", SPEC, "--base", "main"]);
    assert_eq!(ran.gate("bounds").lines().count(), 3);
    assert_eq!(project.count("calls"), 0);
}

#[test]
fn a_config_that_git_cannot_read_is_an_error_and_not_an_absent_file() {
    let project = Project::red();
    project.commit(&[(".gitloop.toml", "deny = ['cart/total.py']\n")]);
    project.spec("allow = ['cart/']");
    branch(&project, FIX);
    project.sh("rm -f .git/objects/$(git rev-parse HEAD:.gitloop.toml | sed 's,..,&/,')");
    project.plain(&["audit", SPEC]).exits(USAGE).says("cannot read .gitloop.toml from git");
}

#[test]
fn the_gates_about_tests_apply() {
    with_branch(&format!("{FIX}; rm tests/test_tax.py")).json(&["audit", SPEC]).gate("tests");
    with_branch("sed -i.bak 's/== 12/== 13/' tests/test_total.py; rm tests/*.bak").json(&["audit", SPEC]).gate("proof");

    let project = Project::red();
    project.write(&[("tests/test_old.py", "def test_old():\n    assert False\n")]);
    project.spec("require = ['test_total']");
    branch(&project, FIX);
    project.json(&["audit", SPEC]).gate("inherited");
}

#[test]
fn the_spec_is_found_from_anywhere_and_must_be_in_the_base() {
    let project = Project::red();
    project.quick_spec("");
    branch(&project, &format!("{FIX}; cp {SPEC} specs/new.md; cp {SPEC} $SCRATCH/copy.md"));
    project.plain(&["audit", "specs/new.md"]).exits(USAGE).says("merge base with main");
    project.attempt("git loop audit $SCRATCH/copy.md").exits(GATE).says("specs/new.md");
    project.attempt("git rm -qr specs; git commit -qm gone; cd cart; git loop audit ../specs/total.md").exits(GATE);
    project.attempt(&format!("git switch -q main; git loop audit {SPEC}")).exits(USAGE).says("--base");
}

#[test]
fn a_shallow_clone_is_told_how_to_get_its_history() {
    let project = Project::red();
    project.quick_spec("");
    branch(&project, FIX);
    project.sh("git clone -q --depth 1 \"file://$PWD\" $SCRATCH/ci");
    let audit = format!("cd $SCRATCH/ci; git switch -qd; GITHUB_BASE_REF=main git loop audit {SPEC}");
    let refusal = project.attempt(&audit).exits(USAGE).says("shallow");
    let advice = refusal.err.lines().find_map(|line| line.strip_prefix("hint: fetch the history: ")).unwrap();
    project.sh(&format!("cd $SCRATCH/ci; {advice}; {audit}"));
}

#[test]
fn audits_run_side_by_side_and_old_records_go() {
    let project = Project::red();
    project.quick_spec("");
    branch(&project, FIX);
    let both = [(); 2].map(|()| project.spawn(&["git-loop", "audit", SPEC, "--json"]));
    let [one, other] = both.map(|running| running.finish().exits(GREEN));
    assert_ne!(one["log"], other["log"]);
    project.sh(&format!("for _ in $(seq 10); do git loop audit {SPEC} --budget 1 || test $? = 3; done"));
    assert!([one, other].iter().all(|ran| !std::path::Path::new(ran.string("log")).exists()));
}

#[test]
fn a_failing_test_is_annotated_at_its_line() {
    let project = with_branch(&attempt(2));
    let ran =
        project.attempt(&format!("GITHUB_ACTIONS=true GITHUB_STEP_SUMMARY=$SCRATCH/summary git loop audit {SPEC}"));
    ran.exits(RED).says("\n::error file=tests/test_total.py,line=5,title=tests/test_total.py%3A%3Atest_total::");
    assert!(project.sh("cat $SCRATCH/summary").contains("| pytest -q | red | 1 failed, 2 passed"));
}

#[test]
fn a_hostile_path_stays_text() {
    let project = Project::red();
    project.quick_spec("");
    project.write(&[("a,b:|<b>@x%\n::warning::```", "x\n")]);
    branch(&project, FIX);
    let out = project.plain(&["audit", SPEC, "--format", "github"]).exits(GATE).out;
    let commands: Vec<_> = out.lines().filter(|line| line.trim_start().starts_with("::")).collect();
    assert_eq!(commands[1], format!("::{}::", commands[0].strip_prefix("::stop-commands::").unwrap()));
    assert!(commands[3].starts_with(r"::error file=a%2Cb%3A|<b>@x%25\n%3A%3Awarning%3A%3A```,title="), "{out}");
    assert_eq!(commands.len(), 4);

    let markdown = project.plain(&["audit", SPEC, "--format", "markdown"]).exits(GATE).out;
    assert!(markdown.starts_with("### git loop audit: stopped at the bounds gate\n"));
    assert!(markdown.contains(r"| a,b:\|\<b>@<!-- -->x%\\n::warning::\`\`\` | 1 | 0 |"), "{markdown}");
    assert!(markdown.contains("````text\n"));
}
