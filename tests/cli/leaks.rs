//! The ways in which something private could reach a remote, a report or a brief. Every secret here is made up.

use crate::harness::*;

const KEY: &str = "Zx81mQ47vTb92LkPw30aYc65";
const PASSWORD: &str = "plum-otter-garden";

fn own_config(project: &Project, text: &str) {
    project.write(&[("../home/.config/git-loop/config.toml", text)]);
}

fn add_remote(project: &Project) {
    project.sh("git clone -q --bare --single-branch --no-local . $SCRATCH/remote.git; git remote add origin $SCRATCH/remote.git");
}

/// Every object of the remote.
fn remote_text(project: &Project) -> String {
    project.sh("git -C $SCRATCH/remote.git fsck --no-dangling; git -C $SCRATCH/remote.git cat-file --batch-all-objects --batch")
}

/// All that leaves the machine: what is pushed, the report, and the first brief.
#[track_caller]
fn assert_stays_here(project: &Project, private: &[&str]) {
    project.plain(&["push"]).exits(0);
    let brief = project.sh("cat $SCRATCH/brief-1 || true");
    for text in [remote_text(project), project.plain(&["report"]).exits(0).out, brief] {
        assert_eq!(text.lines().find(|line| private.iter().any(|it| line.contains(it))), None);
    }
}

fn clone_of(project: &Project) -> Project {
    let clone = Project::empty();
    clone.sh(&format!("git clone -q '{}/remote.git' .; git loop fetch", project.scratch.display()));
    clone
}

#[test]
fn a_typed_key_works_here_and_is_asked_for_by_name_elsewhere() {
    let project = Project::red();
    let spec = project.quick_spec("");
    add_remote(&project);
    let check = format!("DB_PASSWORD='{PASSWORD} $1' sh -c 'test ${{#DB_PASSWORD}} = 20' && {QUICK_CHECK}");
    let agent = format!("cat > $SCRATCH/brief-1; BOT_KEY={KEY}; echo $BOT_KEY >> $SCRATCH/keys; {FIX}; {STRAY}");
    project.json(&["start", spec, "--agent-cmd", &agent, "--check", &check, "--check", "true"]).gate("bounds");
    assert_stays_here(&project, &[KEY, "plum"]);

    let mut clone = clone_of(&project);
    clone.plain(&["answer", "allow", "--why", "fine", "--trust"]).exits(USAGE).says("set $DB_PASSWORD");
    clone.env.insert("DB_PASSWORD".into(), "it's also $twenty !!".into());
    clone.json(&["resume"]).exits(GREEN);
    clone.plain(&["push"]).exits(0);

    project.plain(&["fetch"]).exits(0);
    project.plain(&["resume", "--why", "again"]).exits(GREEN);
    assert_eq!(project.sh("cat $SCRATCH/keys"), format!("{KEY}\n{KEY}"));
    assert_stays_here(&project, &[KEY, "plum", "twenty"]);
}

#[test]
fn a_key_that_the_shell_expanded_is_masked_where_its_variable_is_gone() {
    let mut project = Project::red();
    let spec = project.quick_spec("");
    add_remote(&project);
    project.env.insert("BOT_PASSWORD".into(), PASSWORD.into());
    let check = format!("true {PASSWORD}; {QUICK_CHECK}");
    project.json(&["start", spec, "--check", &check, "--agent-cmd", &format!("true {PASSWORD}; {FIX}")]).exits(GREEN);
    project.env.remove("BOT_PASSWORD");
    assert_stays_here(&project, &["plum"]);
}

const OWN: &str = "agent = 'bot'\nmodel = 'mine-model'\nsetup = 'echo mine-setup'\nnotify = 'true mine-notify'\n\
    copy = ['mine-copy']\ncheck = \"echo mine-check > /dev/null; grep -q '+ 0' cart/total.py\"\n\
    [gates.second]\nrun = 'test -e mine-gate'\nquestion = 'mine-question?'\n\
    [agents.bot]\nrun = 'sh $SCRATCH/pass-1.sh mine-agent'\nargs = ['mine-arg']\nenv = { A = 'mine-env' }\n";

#[test]
fn your_own_config_stays_here_and_another_machine_uses_its_own() {
    let project = Project::red();
    project.commit(&[("a.md", "# Add up\n")]);
    add_remote(&project);
    own_config(&project, OWN);
    project.agent(&[FIX]);
    project.json(&["start", "a.md"]).gate("second");
    assert_stays_here(&project, &["mine-"]);

    let clone = clone_of(&project);
    let ran = clone.plain(&["answer", "continue", "--why", "fine", "--trust"]);
    ran.exits(INCONCLUSIVE).says("`check` and a [gates.second] table");
    own_config(&clone, &OWN.replace("mine-", "theirs-"));
    clone.json(&["resume"]).exits(GREEN);
    clone.plain(&["push"]).exits(0);
    assert!(!remote_text(&project).contains("theirs-"));
}

#[test]
fn a_journal_of_version_0_1_loses_its_tables_too() {
    let project = Project::red();
    let spec = project.quick_spec("[gates.first]\nrun = 'true of-the-project'");
    add_remote(&project);
    own_config(&project, OWN);
    project.agent(&[FIX]);
    project.json(&["start", spec]).gate("second");
    project.sh(r#"sed -i.bak -E 's/"(agents|gates)\.[a-z]*":"[^"]*",//g' .git/loop/runs/total/journal.jsonl"#);
    assert!(!project.read(".git/loop/runs/total/journal.jsonl").contains("gates.second"));
    assert_stays_here(&project, &["mine-"]);
    assert!(
        project.sh("git -C $SCRATCH/remote.git show refs/loop/runs/total:journal.jsonl").contains("of-the-project")
    );
}

/// A run whose spec is on no remote, and whose hidden tests fail as they did before the change.
fn with_hidden_tests() -> (Project, String) {
    let project = Project::red();
    let tests = "def test_holdout():\n    open('note', 'w').write('holdout-note')\n    assert 'holdout-a' == 'b'\n";
    project.write(&[("../scratch/test_holdout.py", tests)]);
    let table = "[checks.held]\nrun = 'pytest -q $SCRATCH/test_holdout.py'\nhidden = true\n";
    let spec = format!("+++\ncheck = 'pytest -q'\nrequire = ['test_total']\n{table}+++\n# Add up\n");
    project.write(&[("../scratch/a.md", &spec)]);
    add_remote(&project);
    project.json(&["start", "../scratch/a.md", "--agent-cmd", project.agent(&[FIX])]).gate("inherited");
    (project, table.to_owned())
}

#[test]
fn a_hidden_check_shows_only_its_verdict() {
    let (project, _) = with_hidden_tests();
    for command in ["status", "list"] {
        assert!(!project.json(&[command]).says("a hidden check failed").out.contains("holdout"));
    }
    assert_stays_here(&project, &["holdout"]);
    project.answer("waive").exits(GREEN);
    assert_stays_here(&project, &["holdout"]);
}

#[test]
fn without_its_hidden_checks_a_run_has_no_verdict() {
    let (project, table) = with_hidden_tests();
    project.plain(&["push"]).exits(0);
    let clone = clone_of(&project);
    clone.plain(&["answer", "waive", "--why", "known", "--trust"]).exits(INCONCLUSIVE).says("[checks.held]");
    own_config(&clone, &table);
    clone.plain(&["resume"]).exits(INCONCLUSIVE).says("bring the files");
    clone.sh(&format!("cp '{}/test_holdout.py' $SCRATCH", project.scratch.display()));
    clone.json(&["resume"]).exits(GREEN);
    clone.plain(&["push"]).exits(0);
    assert!(!remote_text(&project).contains("holdout"));
    clone_of(&project).plain(&["land", "--trust"]).exits(INCONCLUSIVE).says("[checks.held]");
}

#[test]
fn a_file_that_was_taken_back_is_in_no_commit_and_the_run_still_travels() {
    let project = Project::red();
    let spec = project.quick_spec("allow = ['cart/']");
    add_remote(&project);
    let first = format!("echo diary-1 > notes.txt; echo diary-2 > cart/draft; {}", attempt(2));
    let agent = format!(
        "if [ $GIT_LOOP_PASS = 1 ]; then {}; else rm -f cart/draft; {FIX}; fi",
        first.replace("diary-", "diary'-'")
    );
    project.json(&["start", spec, "--agent-cmd", &agent]).gate("bounds");
    project.answer("revert").exits(GREEN);
    project.plain(&["push"]).exits(0);
    project.plain(&["push"]).exits(0).says("already");
    project.json(&["resume", "--why", "once more"]).gate("no-change");
    project.answer("accept").exits(GREEN);
    project.plain(&["push"]).exits(0);

    let clone = clone_of(&project);
    clone.json(&["resume", "--trust", "--why", "and again"]).gate("no-change");
    clone.answer("accept").exits(GREEN);
    clone.plain(&["push"]).exits(0);
    project.plain(&["fetch"]).exits(0).says("total: green");
    assert!(project.sh("git log --branches -p").contains("diary-1"), "the original is still on a branch here");
    project.plain(&["land"]).exits(0);
    project.plain(&["push"]).exits(0);
    assert!(!remote_text(&project).contains("diary-"));
}

#[test]
fn a_file_that_is_about_to_be_reverted_is_left_out() {
    let project = Project::red();
    let spec = project.quick_spec("");
    add_remote(&project);
    project
        .json(&["start", spec, "--agent-cmd", project.agent(&[&format!("{FIX}; echo diary > notes.txt")])])
        .gate("bounds");
    project.plain(&["answer", "revert", "--why", "no", "--later"]).exits(0);
    project.plain(&["push"]).exits(0);
    assert!(!remote_text(&project).contains("diary"));
    clone_of(&project).json(&["resume", "--trust"]).exits(GREEN);
}

#[test]
fn an_untracked_file_of_a_dirty_run_is_sent_only_when_named() {
    let project = Project::red();
    let spec = project.quick_spec("");
    add_remote(&project);
    project.write(&[("notes/a b.txt", "diary"), ("staged.txt", ""), ("README.md", "# edited\n")]);
    project.sh("git add staged.txt");
    project.json(&["start", spec, "--dirty", "--agent-cmd", FIX]).exits(GREEN);
    let refused = project.plain(&["push"]).exits(RED).says("--include 'notes/a b.txt'");
    assert!(!refused.text().contains("staged") && !remote_text(&project).contains("diary"));
    project.sh("cd cart; git loop push --include ../notes");
    project.json(&["resume", "--why", "once more"]).gate("no-change");
    project.answer("accept").exits(GREEN);
    project.plain(&["push"]).exits(0);
}

#[test]
fn a_secret_in_the_work_stops_the_push_until_it_is_gone() {
    let mut project = Project::red();
    let sample = format!("# ghp_{}\n", "a1B2".repeat(9));
    project.commit(&[("sample.txt", &sample)]);
    let spec = project.quick_spec("");
    add_remote(&project);
    project.env.insert("DB_PASSWORD".into(), PASSWORD.into());
    let first = format!("{FIX}; cat sample.txt >> cart/total.py; echo \"# $DB_PASSWORD\" >> cart/total.py");
    let agent = project.agent(&[&first, "sed -i.bak /plum/d cart/total.py; rm cart/*.bak"]);
    project.json(&["start", spec, "--agent-cmd", agent]).exits(GREEN);
    project.env.remove("DB_PASSWORD");
    project.plain(&["push"]).exits(RED).says("cart/total.py holds [secret:DB_PASSWORD]");
    project.plain(&["resume", "--why", "no password"]).exits(GREEN);
    assert_stays_here(&project, &[PASSWORD]);
}

#[test]
fn every_file_that_is_brought_gives_up_its_secrets() {
    let project = Project::red();
    project.commit(&[(".gitignore", "local/\nlocal.properties\n.bundle/\n")]);
    let large = format!("{}DB_PASSWORD={PASSWORD}-1\n", "# padding\n".repeat(40_000));
    let last = format!("password: {PASSWORD}-2\n");
    let unasked = [format!("storePassword={PASSWORD}-3\n"), format!("BUNDLE_GEMS__TOKEN: \"{PASSWORD}-4\"\n")];
    project.sh("mkdir local; for n in $(seq 150); do echo > local/$n; done");
    project.write(&[("local/large", &large), ("local/z/b/c/d/e.yml", &last)]);
    project.write(&[("local.properties", &unasked[0]), (".bundle/config", &unasked[1])]);
    let check =
        format!("cat local/large local/z/b/c/d/e.yml local.properties .bundle/config | grep -o 'pl.*'; {QUICK_CHECK}");
    let spec = project.spec(&format!("copy = ['local']\ncheck = \"{check}\""));
    add_remote(&project);
    project.json(&["start", spec, "--agent-cmd", project.agent(&[FIX])]).exits(GREEN);
    assert!(project.brief(1).contains("[secret:storePassword]"));
    assert_stays_here(&project, &["plum"]);
}

#[test]
fn ordinary_text_reaches_the_agent_as_it_was_written() {
    let mut project = Project::red();
    project.env.insert("TOKENIZER".into(), "sentencepiece".into());
    let (prose, check) = ("Use sentencepiece, and parse redis://app:hunter22@db.", "SECRET_KEY=only-for-tests true");
    project.commit(&[("a.md", &format!("+++\ncheck = ['{check}', \"{QUICK_CHECK}\"]\n+++\n# Add up\n{prose}\n"))]);
    project.json(&["start", "a.md", "--agent-cmd", project.agent(&[FIX])]).exits(GREEN);
    assert!(project.brief(1).contains(prose) && project.brief(1).contains(check), "{}", project.brief(1));
}

#[test]
fn a_key_in_a_committed_setup_comes_back_from_the_spec() {
    let project = Project::red();
    let spec = project.quick_spec(&format!("setup = 'API_KEY={KEY} true'"));
    add_remote(&project);
    project.json(&["start", spec, "--agent-cmd", &format!("{FIX}; {STRAY}")]).gate("bounds");
    project.plain(&["push"]).exits(0);
    assert!(!project.sh("git -C $SCRATCH/remote.git show refs/loop/runs/total:journal.jsonl").contains(KEY));
    clone_of(&project).json(&["answer", "allow", "--why", "fine", "--trust"]).exits(GREEN);
}

#[test]
fn the_password_in_a_remotes_url_is_neither_printed_nor_kept() {
    let project = Project::red();
    project.quick_start("", &[FIX]).exits(GREEN);
    add_remote(&project);
    let url = "https://ci:otter@example.invalid/cart.git";
    project.sh(&format!(
        "git config --global protocol.https.allow never; git config --global url.$SCRATCH/remote.git.insteadOf {url}"
    ));
    project.sh("git update-ref refs/loop/remotes/https---ci-otter-example-invalid-cart-git/total HEAD");
    let said = ["push", "fetch"].map(|command| project.json(&[command, "--remote", url]).exits(0).text()).concat();
    assert!(!(said + &project.sh("git for-each-ref; find .git")).contains("otter"));
}
