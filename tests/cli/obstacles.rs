//! What keeps a check from giving a verdict, and is no agent's to mend.

use std::net::TcpListener;

use crate::harness::*;

const BINDS: &str = "import socket\n\n\ndef serve():\n    server = socket.socket()\n    server.bind(('127.0.0.1', PORT))\n    \
                     server.listen()\n    return server\n";

/// Python's error does not name the port.
fn serving(test: &str) -> (Project, TcpListener) {
    let (project, listener) = (Project::red(), TcpListener::bind("127.0.0.1:0").unwrap());
    let source = format!("PORT = {}\n{BINDS}", listener.local_addr().unwrap().port());
    let test = format!("from cart.server import serve\n\n\ndef test_serves():\n    assert {test}\n");
    project.commit(&[("cart/server.py", &source), ("tests/test_server.py", &test)]);
    (project, listener)
}

#[test]
fn a_port_that_another_process_holds_is_no_red() {
    let (project, listener) = serving("serve()");
    let checked = project.json(&["check", "--", "pytest", "-q"]).exits(INCONCLUSIVE);
    assert_eq!(checked.check()["reason"], "port-in-use");

    // A run waits for the port, and then tries again.
    let spec = project.spec("check = 'pytest -q; code=$?; echo >> $SCRATCH/ran; exit $code'");
    let running = project.spawn(&["git", "loop", "start", spec, "--agent-cmd", FIX]);
    project.await_file("ran");
    drop(listener);
    assert!(!running.finish().exits(GREEN).text().contains("test_serves"));
}

#[test]
fn a_port_that_the_tests_bind_twice_is_red() {
    let (project, listener) = serving("[serve(), serve()]");
    drop(listener);
    project.json(&["check", "--", "pytest", "-q"]).exits(RED);
}

#[test]
fn a_runner_that_dies_at_the_baseline_ends_the_run_before_an_agent_is_paid() {
    for (conftest, check, cause) in [
        ("", "pytest --no-such-flag", "unrecognized arguments"),
        ("import os\nURL = os.environ['CART_DATABASE']\n", "pytest -q", "CART_DATABASE"),
        ("def pytest_sessionstart():\n    raise RuntimeError('no database')\n", "pytest -q", "no database"),
        ("import pytest\ndef pytest_sessionstart():\n    pytest.exit('no database')\n", "pytest", "no database"),
    ] {
        let project = Project::red();
        project.commit(&[("conftest.py", conftest)]);
        project
            .start(&format!("check = '{check}'"), &[FIX])
            .exits(INCONCLUSIVE)
            .says("died before any test")
            .says(cause);
        assert_eq!(project.count("calls"), 0);
    }
}

#[test]
fn an_import_that_fails_at_the_baseline_is_the_agents_to_mend() {
    let project = Project::red();
    project.commit(&[("conftest.py", "from cart.total import count\n")]);
    project.start("", &[&format!("{FIX}; echo 'count = len' >> cart/total.py")]).exits(GREEN);
}

#[test]
fn a_check_whose_tests_never_ran_cannot_be_waived() {
    let project = Project::green();
    project.commit(&[("generate.sh", "echo 'no input' >&2; exit 1\n")]);
    let add = "printf 'def test_new():\\n    pass\\n' > tests/test_new.py";
    let settings = "allow = ['tests/']\nmax_passes = 2\ncheck = 'sh generate.sh && pytest -q'";
    let run = project.start(settings, &[add, &format!("{add}; echo >> tests/test_new.py")]);
    assert!(run.code != GREEN && run["gate"]["name"] != "inherited", "{}", run.text());
}

#[test]
fn a_command_that_must_fail_has_to_reach_its_tests() {
    let project = Project::red();
    let spec =
        "# Add up\n\n## Verification\n\n```sh\npytest -q\n```\n\nThis must fail:\n\n```sh\nfalse && pytest -q\n```\n";
    project.commit(&[("spec.md", spec)]);
    project.plain(&["start", "spec.md", "--agent-cmd", FIX]).exits(INCONCLUSIVE).says("failed before any test ran");
}

#[test]
fn the_checker_says_that_it_is_ci_unless_the_user_has() {
    let project = Project::red();
    project.sh("git loop check --commit HEAD -- sh -c 'test \"$CI\" = true'");
    project.sh("CI=no git loop check --commit HEAD -- sh -c 'test \"$CI\" = no'");
    project.sh("git loop check -- sh -c 'test -z \"$CI\"'");
}

#[test]
fn a_timeout_says_when_the_runner_watches() {
    let project = Project::with(&[("a.test.js", "require('node:test')('a', () => {});\n")]);
    project.start("check = 'node --test --watch'\ntimeout = '1s'", &[]).exits(INCONCLUSIVE).says("watch mode");
}

#[test]
fn an_unknown_runner_is_named_in_the_plan_and_must_go_on_counting() {
    let project = Project::red();
    let script =
        "import cart.total\nfailed = cart.total.total([1]) != 1\nprint(f'1 test, {failed:d} failed')\nexit(failed)\n";
    project.commit(&[("verify.py", script)]);
    let settings = "check = 'python verify.py'\nmax_passes = 1";
    project.start(settings, &["echo 'exit(0)' >> cart/total.py"]).exits(CAP).says("only its exit code is read");
    assert!(project.start(settings, &[FIX]).exits(GREEN).log().contains("Only the exit code was read"));
}
