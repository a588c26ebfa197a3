//! A verdict does not depend on what was built or installed for another tree.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::harness::*;
use crate::projects::{ONE_PASS, in_checker};

const INSTALL: &str = "npm install --offline --no-audit";

/// Depends on version 1 of `rate`, which is installed. Version 2 is beside it, and each exports its number.
fn vendored() -> Project {
    let project = Project::with(&[(".gitignore", "node_modules\ngen/\n"), ("package.json", r#"{"name": "inn"}"#)]);
    project.sh(&format!(
        r#"for version in 1 2; do
             mkdir -p $SCRATCH/package; echo "module.exports = $version" > $SCRATCH/package/index.js
             echo '{{"name": "rate", "version": "'$version'.0.0"}}' > $SCRATCH/package/package.json
             tar -C $SCRATCH -czf rate-$version.tgz package
           done
           for version in 2 1; do {INSTALL} ./rate-$version.tgz; mkdir $SCRATCH/$version; cp package*.json $SCRATCH/$version; done"#
    ));
    project.commit(&[]);
    project
}

const SAY_RATE: &str = "node -p '\"rate \" + require(\"rate\")'";

#[test]
fn the_lockfile_is_installed_whatever_setup_says_and_the_checkout_has() {
    let project = vendored();
    project.sh("cp $SCRATCH/2/* .; git commit -qam two");
    in_checker(&project, SAY_RATE).exits(GREEN).says("rate 2");
    project.commit(&[(".gitloop.toml", "setup = 'mkdir gen'")]);
    in_checker(&project, SAY_RATE).exits(GREEN).says("rate 2");
    assert_eq!(project.sh(SAY_RATE), "rate 1");
    project.sh("rm -r node_modules");
    in_checker(&project, SAY_RATE).exits(GREEN).says("rate 2");
}

#[test]
fn without_a_tracked_lockfile_the_manifest_is_installed() {
    let project = vendored();
    project.sh("git rm -q --cached package-lock.json; echo package-lock.json >> .gitignore; git commit -qam unpinned");
    project.sh("cp $SCRATCH/2/package.json .; git commit -qam two; git checkout HEAD~ package.json");
    in_checker(&project, SAY_RATE).exits(GREEN).says("rate 2");
}

#[test]
fn the_lockfile_of_a_manager_that_the_user_lacks_counts_only_for_the_projects_own_virtualenv() {
    let project = Project::with(&[(".gitignore", ".venv\n"), ("pyproject.toml", ""), ("pdm.lock", "")]);
    if project.attempt("command -v pdm").code == 0 {
        return;
    }
    project.write(&[("pdm.lock", "# newer\n")]);
    in_checker(&project, "python3 -V").exits(GREEN);
    project.sh("python3 -m venv --without-pip .venv");
    in_checker(&project, "python3 -V").exits(INCONCLUSIVE).says("pdm is not on PATH");
}

#[test]
fn a_deleted_directory_goes_with_its_cache_and_an_empty_one_of_setups_stays() {
    let project = Project::red();
    project.commit(&[(".gitloop.toml", "setup = 'mkdir uploads'\nsetup_inputs = ['none']"), ("old/a.py", "")]);
    in_checker(&project, "mkdir old/__pycache__; touch old/__pycache__/a.pyc uploads/a.log").exits(GREEN);
    project.sh("git rm -qr old; git commit -qm less");
    in_checker(&project, "test ! -e old; rmdir uploads").exits(GREEN);
}

#[test]
fn a_failed_install_is_a_failed_pass_and_on_the_base_ends_the_run() {
    let project = vendored();
    let (break_it, check) =
        ("cp $SCRATCH/2/* .; rm rate-2.tgz; echo > rate-1.tgz", "check = 'node -e 1'\nrefactor = true");
    let break_it = format!("{break_it}; sed -i.bak s/sha512-..../sha512-0000/ package-lock.json; rm *.bak");
    project.start(&format!("{ONE_PASS}{check}"), &[&break_it]).exits(CAP).says("installing from the lockfile");
    project.sh(&format!("{break_it}; git commit -qam broken"));
    project.start(check, &["true"]).exits(INCONCLUSIVE).says("in `setup`");
    assert_eq!(project.count("calls"), 1);
    project.sh("git rm -q package.json; git commit -qm 'no manifest'");
    in_checker(&project, "node -e 1").exits(GREEN);
}

#[test]
fn installs_follow_the_lockfile_and_the_rest_of_setup_follows_its_inputs() {
    let project = vendored();
    project.sh("printf '#!/bin/sh\\necho >> $SCRATCH/installs\\n' > ../bin/npm; chmod +x ../bin/npm");
    let setup = "setup = 'cd . && npm install && echo >> $SCRATCH/builds && mkdir gen'\n";
    let runs_after = |files: &[(&str, &str)]| {
        project.commit(files);
        in_checker(&project, "test -d gen").exits(GREEN);
        (project.count("installs"), project.count("builds"))
    };
    assert_eq!(runs_after(&[(".gitloop.toml", setup)]), (1, 1));
    assert_eq!(runs_after(&[]), (1, 1));
    assert_eq!(runs_after(&[("notes", "")]), (1, 2));
    assert_eq!(runs_after(&[(".gitloop.toml", &format!("{setup}setup_inputs = ['*.proto']"))]), (1, 2));
    assert_eq!(runs_after(&[("api/a.proto", "")]), (1, 3));
    assert_eq!(runs_after(&[("package-lock.json", "{}")]), (2, 4));
    // This install builds too.
    assert_eq!(runs_after(&[("package.json", r#"{"scripts": {"prepare": "tsc"}}"#)]), (3, 5));
    assert_eq!(runs_after(&[(".gitloop.toml", setup)]), (4, 6));
}

#[test]
fn a_script_that_setup_runs_is_among_its_inputs() {
    let project = Project::with(&[(".gitloop.toml", "setup = 'sh gen.sh'\nsetup_inputs = ['schema']")]);
    for word in ["first", "second"] {
        project.commit(&[("gen.sh", &format!("echo {word} one > out"))]);
        in_checker(&project, "cat out").exits(GREEN).says(&format!("{word} one"));
    }
}

#[test]
fn a_tree_that_cannot_be_checked_out_ends_the_run_before_the_agent() {
    let project = Project::red();
    project.commit(&[(".gitattributes", "README.md filter=vault\n")]);
    project.sh("git config filter.vault.clean cat; git config filter.vault.smudge false; git config filter.vault.required true");
    project.quick_start("", &[FIX]).exits(INCONCLUSIVE).says("README.md").says("git worktree add");
    assert_eq!(project.count("calls"), 0);
}

#[test]
fn a_commit_is_not_judged_by_a_copy_that_was_built_from_another() {
    let (project, _) = generated();
    project.commit(&[(".gitloop.toml", "copy = ['cart/order_gen.py']"), ("order.proto", "amount\n")]);
    in_checker(&project, "true").exits(GREEN);
    project.plain(&["check", "--commit", "HEAD~", "--", "true"]).exits(INCONCLUSIVE).says("sh gen.sh");
}

#[test]
fn a_setup_that_fails_ends_the_run_before_the_agent() {
    let project = Project::red();
    project.quick_start("setup = 'echo no network; false'", &[FIX]).exits(INCONCLUSIVE).says("no network");
    assert_eq!(project.count("calls"), 0);
}

#[test]
fn new_tests_that_setup_cannot_build_on_the_old_source_show_the_change() {
    let project = Project::green();
    let setup = "setup = 'test ! -e tests/test_fee.py || test -e cart/fee.py'\nallow = ['.']";
    let work = "echo 'def fee(): return 2' > cart/fee.py
        printf 'from cart.fee import fee\\ndef test_fee():\\n    assert fee() == 2\\n' > tests/test_fee.py";
    project.start(setup, &[work]).exits(GREEN);
}

/// `cart/order_gen.py` is built from `order.proto`, and the check needs its `total`.
fn generated() -> (Project, String) {
    let project = Project::red();
    project.commit(&[
        (".gitignore", "*_gen.py\n*_settings.py\n"),
        ("order.proto", "total\n"),
        ("gen.sh", "sed 's/$/ = 0/' order.proto > cart/order_gen.py\n"),
    ]);
    project.sh("sh gen.sh; touch cart/local_settings.py");
    (project, format!("{ONE_PASS}check = \"grep total cart/order_gen.py && {QUICK_CHECK}\"\n"))
}

#[test]
fn generated_code_is_never_advised_as_a_copy() {
    let (project, settings) = generated();
    project.start(&settings, &[FIX]).exits(INCONCLUSIVE).says("builds cart/order_gen.py in `setup`");
    project.sh("rm cart/local_settings.py");
    assert!(!project.plain(&["doctor"]).says("in `setup`").text().contains("copy ="));
}

#[test]
fn a_copy_that_the_change_has_put_out_of_date_is_asked_about() {
    let (project, settings) = generated();
    let settings = format!("{settings}copy = ['cart/*_*.py']\n");
    let new_schema = format!("{FIX}; echo amount > order.proto");
    let ran = project.start(&settings, &[&new_schema]);
    assert!(ran.gate("proof").contains("before order.proto changed") && ran.gate("proof").contains("sh gen.sh"));
    project.answer("accept").exits(GREEN).says("accepted the checkout's cart/order_gen.py");
    let ran = project.start(&settings, &[&format!("{FIX}; echo > cart/order_gen.py")]);
    assert!(ran.gate("proof").contains("differs from the agent's copy"));
    project.start(&settings, &[&format!("{FIX}; echo 'A = 1' > cart/local_settings.py")]).exits(GREEN);
    project.start(&format!("{settings}setup = 'sh gen.sh'"), &[&new_schema]).exits(CAP);
}

/// It writes an ignored directory, files that git does not ignore, an empty directory, and beside a copied file. A
/// second run on top of the first would fail, or leave more.
const GENERATE: &str = "set -e; mkdir gen empty
for schema in schemas/*; do
    grep -qv invalid $schema
    cat $schema node_modules/rate/index.js >> gen/${schema##*/}
    echo built >> ${schema##*/}.out; echo built >> local/${schema##*/}
    if grep -q client $schema; then echo built >> node_modules/rate/${schema##*/}; fi
done
echo more >> local/settings
";
const LIST: &str = "find . -name .git -prune -o -name .package-lock.json -o -type f -exec cksum {} + -o -print | sort";
const VERDICT: &str = "! grep -rq bad gen && grep -q 1 node_modules/rate/index.js";

fn step() -> impl Strategy<Value = String> {
    let (name, text) = (select(&["a", "b"][..]), select(&["good", "good", "bad", "client", "invalid"][..]));
    prop_oneof![
        4 => (name.clone(), text).prop_map(|(name, text)| format!("echo {text} > schemas/{name}")),
        2 => name.prop_map(|name| format!("rm -f schemas/{name}")),
        2 => (1..=2).prop_map(|version| format!("cp $SCRATCH/{version}/* .")),
        1 => Just("echo >> notes".to_owned()),
    ]
}

proptest! {
    #![proptest_config(Config { cases: 2, rng_seed: RngSeed::Fixed(14), max_shrink_iters: 20, ..Config::default() })]

    #[test]
    fn a_warm_checker_equals_a_fresh_clone(steps in prop::collection::vec(step(), 7)) {
        let project = vendored();
        project.commit(&[
            (".gitignore", "node_modules\ngen/\nlocal/\n"),
            (".gitloop.toml", "setup = 'sh gen.sh'\ncopy = ['local/settings']"),
            ("gen.sh", GENERATE),
            ("schemas/base", "good\n"),
            ("local/settings", "mine\n"),
        ]);
        for step in steps {
            project.sh(&format!("{step}; git add -A; git commit -q --allow-empty -m step; rm -rf $SCRATCH/ours $SCRATCH/clone"));
            let ours = in_checker(&project, &format!("{LIST} > $SCRATCH/ours; {VERDICT}"));
            let fresh = project.attempt(&format!(
                "git clone -q . $SCRATCH/clone; cp -R local $SCRATCH/clone; cd $SCRATCH/clone; npm ci --offline --no-audit
                 sh gen.sh || exit {INCONCLUSIVE}; {LIST} > $SCRATCH/fresh; {VERDICT}"
            ));
            prop_assert_eq!(ours.code, fresh.code, "{}\n{}", ours.text(), fresh.text());
            if fresh.code != INCONCLUSIVE {
                prop_assert_eq!(project.attempt("diff $SCRATCH/ours $SCRATCH/fresh").text(), "");
            }
        }
    }
}
