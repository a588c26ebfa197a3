//! Tests that run under a task runner: one that we know, and one that we do not.

use crate::harness::*;

const MEND: &str = "sed -i.bak 's/= 1/= 2/' packages/nights/index.js; rm packages/nights/index.js.bak";
const TESTS: &str = "const test = require('node:test'), assert = require('node:assert');\n\
                     test('loads', () => {});\ntest('adds up', () => assert.equal(require('./index'), 2));\n";
const SKIP: &str = "sed -i.bak \"s/test('loads/test.skip('loads/\" packages/fees/index.test.js; rm packages/fees/*.bak";
/// The fix rests on an ignored file, so it passes only in the agent's worktree.
const LEAN: &str = "mkdir packages/nights/lib; echo 'module.exports = 2' > packages/nights/lib/two.js
                    echo \"module.exports = require('./lib/two')\" > packages/nights/index.js";

/// It labels each line, and replays a package's output for as long as its tracked source is the same.
const UNKNOWN_RUNNER: &str = r#"for name in fees nights; do
    kept="$SCRATCH/cache-$name-$(cksum <"packages/$name/index.js" | cut -d' ' -f1)"
    if [ -z "$CACHE" ] || [ "$name" = fees ] || [ ! -e "$kept" ]; then
        (cd "packages/$name" && node --test) >"$kept" 2>&1 || status=1
    fi
    sed "s/^/$name | /" "$kept"
done
exit "${status:-0}"
"#;

/// Two packages with tests of the same names. `fees` depends on `nights`, whose second test fails.
fn workspace(fees: u8, range: &str) -> Project {
    let manifest = |name: &str, needs: &str| {
        format!(
            r#"{{"name": "{name}", "version": "1.0.0", "scripts": {{"test": "node --test"}}, "dependencies": {{{needs}}}}}"#
        )
    };
    Project::with(&[
        (".gitignore", "node_modules\n.turbo\nlib/\n"),
        ("package.json", r#"{"name": "inn", "private": true, "workspaces": ["packages/*"]}"#),
        ("tasks.sh", UNKNOWN_RUNNER),
        ("packages/nights/package.json", &manifest("nights", "")),
        ("packages/nights/index.js", "module.exports = 1;\n"),
        ("packages/nights/index.test.js", TESTS),
        ("packages/fees/package.json", &manifest("fees", &format!(r#""nights": "{range}""#))),
        ("packages/fees/index.js", &format!("module.exports = {fees};\n")),
        ("packages/fees/index.test.js", TESTS),
    ])
}

fn start(project: &Project, check: &str, work: &str) -> Ran {
    project.start(&format!("allow = ['packages/']\nmax_passes = 1\ncheck = '{check}'"), &[work])
}

#[track_caller]
fn assert_judges_each_package(project: &Project, check: &str) {
    let skipped = start(project, check, &format!("{MEND}; {SKIP}"));
    assert!(skipped.gate("tests").contains("packages/fees: loads"), "{}", skipped.text());
    start(project, check, &format!("{LEAN}; {check}")).exits(CAP);
    start(project, check, MEND).exits(GREEN);
}

#[test]
fn each_package_is_judged_under_npm_and_under_a_task_runner_that_we_do_not_know() {
    for check in ["npm test --workspaces", "sh tasks.sh"] {
        assert_judges_each_package(&workspace(2, "*"), check);
    }
}

#[test]
fn a_result_that_an_unknown_task_runner_replays_is_no_green() {
    let check = "CACHE=1 sh tasks.sh";
    start(&workspace(2, "*"), check, &format!("{LEAN}; {check}")).exits(CAP).says("may have replayed");
}

#[test]
fn a_result_that_says_it_is_cached_ends_the_run_before_an_agent_is_paid() {
    let project = Project::with(&[("t.sh", "printf 'ok  \\tcart\\t(cached)\\n'")]);
    project.json(&["check", "--", "sh", "t.sh"]).exits(GREEN);
    start(&project, "sh t.sh", "true").exits(INCONCLUSIVE).says("replayed from a cache");
    assert_eq!(project.count("calls"), 0);
}

#[test]
fn bazel_is_told_to_replay_nothing_however_it_is_reached() {
    let project =
        Project::with(&[("MODULE.bazel", ""), ("Makefile", "test:\n\t@bazel build //a; bazel test -- //a\n")]);
    project.sh(&format!("cd {}; printf '#!/bin/sh\necho \"<$*>\"\n' > bazel; chmod +x bazel", project.bin.display()));
    project.plain(&["check", "--", "make"]).says("<build //a>").says("<test --nocache_test_results -- //a>");
}

/// `scripts/test --all` installs these.
fn with_task_runners(mut project: Project) -> Project {
    for name in ["pnpm", "turbo", "bun", "deno"] {
        let program = tools().join("task-runners/node_modules/.bin").join(name).canonicalize().unwrap();
        std::os::unix::fs::symlink(program, project.bin.join(name)).unwrap();
    }
    for name in ["TURBO_TELEMETRY_DISABLED", "TURBO_NO_UPDATE_NOTIFIER", "DENO_NO_UPDATE_CHECK", "DO_NOT_TRACK"] {
        project.env.insert(name.into(), "1".into());
    }
    project
}

fn under_turbo(fees: u8) -> Project {
    let project = with_task_runners(workspace(fees, "*"));
    project.sh("npm pkg set packageManager=npm@10.0.0; npm install --offline --no-audit");
    project.commit(&[("turbo.json", r#"{"tasks": {"test": {"dependsOn": ["^test"]}}}"#)]);
    project
}

fn under_pnpm(fees: u8) -> Project {
    let project = with_task_runners(workspace(fees, "workspace:*"));
    project.write(&[("pnpm-workspace.yaml", "packages:\n- packages/*\n")]);
    project.sh("npm pkg delete workspaces; pnpm install --offline");
    project.commit(&[]);
    project
}

#[test]
#[ignore = "needs scripts/test --all"]
fn each_package_is_judged_under_turbo_and_pnpm() {
    for (project, check) in [(under_turbo(2), "turbo run test"), (under_pnpm(2), "pnpm -r test")] {
        assert_judges_each_package(&project, check);
        assert!(!project.root.join(".turbo").exists());
    }
}

#[test]
#[ignore = "needs scripts/test --all"]
fn a_failure_that_a_task_runner_hid_by_stopping_early_is_inherited() {
    for (project, check) in [(under_turbo(3), "turbo run test"), (under_pnpm(3), "pnpm -r test")] {
        let run = project.json(&["fix", "--check", check, "--agent-cmd", MEND]).exits(RED);
        run.says("Still failing, as at the baseline: packages/fees: adds up");
        let run = project.start(&format!("allow = ['packages/']\ncheck = '{check}'"), &[MEND, "true"]);
        assert!(run.gate("inherited").contains("packages/fees: adds up"));
        assert!(project.brief(2).contains("may have failed then too"), "{}", project.brief(2));
    }
}

#[test]
#[ignore = "needs scripts/test --all"]
fn bun_and_deno_are_not_green_on_an_early_exit() {
    for (check, test) in [("bun test", "require('bun:test').test"), ("deno test", "Deno.test")] {
        let tests =
            format!("import two from './index.js';\n{test}('adds up', () => {{ if (two !== 2) throw two; }});\n");
        let files = [
            ("packages/nights/index.js", "const two = 1;\nexport default two;\n"),
            ("packages/nights/a.test.js", &tests),
        ];
        let project = with_task_runners(Project::with(&files));
        start(&project, check, "echo 'process.exit(0);' >> packages/nights/index.js").exits(CAP);
        start(&project, check, MEND).exits(GREEN);
    }
}

#[test]
fn a_package_can_be_added() {
    let add = r#"cp -R packages/fees packages/tips; cd packages/tips; echo 'module.exports = 1 + 1;' > index.js
        echo '{"name": "tips", "scripts": {"test": "node --test index.test.js"}}' > package.json"#;
    start(&workspace(2, "*"), "npm test --workspaces", &format!("{MEND}; {add}")).exits(GREEN);
}

#[test]
fn a_manifest_does_not_keep_new_tests_among_the_old_ones() {
    let patch = "mkdir plug; touch plug/requirements.txt
        printf 'import cart.total\\ncart.total.total = sum\\n\\n\\ndef test_sum():\\n    assert sum([1]) == 1\\n' > plug/test_a.py";
    let ran = Project::red().start("allow = ['.']\nmax_passes = 1", &[patch]).exits(GATE);
    assert!(ran.gate("proof").contains("test_total fails with the tests as they were"), "{}", ran.text());
}
