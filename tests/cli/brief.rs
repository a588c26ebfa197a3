//! What the agent is told.

use crate::harness::*;

const OLD_SORE: (&str, &str) = ("tests/test_old.py", "def test_old():\n    assert False, 'an old ' + 'sore'\n");

#[test]
fn it_has_what_each_pass_changed_and_what_the_agent_said() {
    let project = Project::red();
    let first = format!("{}; echo 'Ruled out: rounding.'", attempt(2));
    project.quick_start("allow = ['cart/']", &[&first, &format!("{STRAY}; {}", attempt(3)), FIX]).exits(GREEN);
    let brief = project.brief(3);
    assert!(
        brief.contains("Pass 1 changed cart/total.py +1 −1 (") && brief.contains("Ruled out: rounding."),
        "{brief}"
    );
    assert!(brief.contains("Pass 2 changed cart/tax.py +1, cart/total.py +1 −1 ("), "{brief}");
}

#[test]
fn only_the_agents_own_failures_are_shown_and_each_can_be_run_alone() {
    let project = Project::red();
    project.commit(&[OLD_SORE]);
    project.start("require = ['test_total']", &[FIX]).gate("inherited");
    let brief = project.brief(1);
    let (mine, left) = brief.split_once("not your job").unwrap();
    assert!(mine.contains("assert 13 == 12") && left.contains("test_old") && !brief.contains("an old sore"), "{brief}");
}

#[test]
fn fix_is_not_told_to_mend_a_test_that_passes() {
    let project = Project::red();
    let breaks_another = "echo 'def total(prices): return prices[0] + 7' > cart/total.py";
    let agent = project.agent(&[breaks_another, "echo 'def total(prices): return sum(prices)' > cart/total.py"]);
    project.json(&["fix", "--check", "pytest -q", "--agent-cmd", agent]).exits(GREEN);
    let brief = project.brief(2);
    assert!(brief.contains("It passed before your change."), "{brief}");
    assert!(brief.contains("it passes now") && brief.contains("## tests/test_total.py::test_order"), "{brief}");
}

#[test]
fn a_file_that_the_agent_asked_for_is_allowed_by_the_answer() {
    let project = Project::red();
    let ask = "printf 'Where?\\n- Edit `cart/tax.py`\\n- Leave cart/tax.py alone\\n' > LOOP-QUESTION.md";
    let run = project.quick_start("deny = ['cart/tax.py']", &[ask, &format!("{FIX}; {STRAY}")]);
    run.says("Edit `cart/tax.py` (this allows cart/tax.py)").gate("ask");
    project.answer("A").exits(GREEN);
    let brief = project.brief(2);
    assert!(!brief.lines().any(|line| line.starts_with("- out of bounds") && line.contains("tax.py")), "{brief}");
}

#[test]
fn a_failure_from_before_an_unchecked_pass_is_called_so() {
    let project = Project::red();
    project.quick_start("budget = 4", &[&attempt(2), &format!("{FIX}; seq 5 >> cart/total.py"), "true"]).gate("budget");
    project.answer("shrink");
    let brief = project.brief(3);
    assert!(brief.contains("make the change 3 smaller") && brief.contains("have not run on your last pass"), "{brief}");
}

#[test]
fn a_long_traceback_keeps_the_projects_frames() {
    let project = Project::red();
    let step = |n: u32| {
        format!("def step{n}(prices):\n{}    return step{}(prices)\n", "    prices = list(prices)\n".repeat(9), n + 1)
    };
    let library = (0..12).map(step).collect::<String>() + "def step12(prices):\n    return prices[9]\n";
    project.commit(&[("cart/total.py", &format!("{library}def total(prices):\n    return step0(prices)\n"))]);
    project.start("check = 'pytest -q --tb=long -k test_total'\nmax_passes = 1", &["echo >> cart/total.py"]).exits(CAP);
    let brief = project.brief(1);
    assert!((0..12).all(|n| brief.contains(&format!("cart/total.py:{}:", 11 * n + 11))), "{brief}");
}
