//! The checks, limits and brief of each run.

use super::*;
use crate::model::plan::Pattern;

const SUITE: Option<&str> = Some("check = 'pytest'");

fn planned(text: &str) -> Vec<Plan> {
    let mut plans = plans_of(&source("specs/a/tasks.md", text), Flags::default(), SUITE).unwrap();
    // The note on bounds has a test of its own.
    plans.iter_mut().for_each(|plan| plan.notes.retain(|note| !note.starts_with("the bounds are only")));
    plans
}

fn checks(plan: &Plan) -> Vec<&str> {
    plan.checks.iter().map(|check| check.name.as_str()).collect()
}

fn paths(patterns: &[Pattern]) -> Vec<&str> {
    patterns.iter().map(|pattern| pattern.text.as_str()).collect()
}

#[test]
fn every_run_has_the_suite() {
    let task = "### Task 1: A\n**Verify:** `pytest tests/test_cart.py`\n\nRun: `pytest -k new`\nExpected: FAIL\n";
    for (text, expected) in [
        (task.to_owned(), &["pytest"][..]),
        (format!("## Validation Commands\n- `pytest -x`\n{task}"), &["pytest -x"]),
        (format!("{task}## Validation Commands\n- `ruff check .`"), &["pytest", "ruff check ."]),
        (format!("## Validation Commands\n- `pytest tests/db`\n{task}"), &["pytest", "pytest tests/db"]),
        (format!("## Validation Commands\n- `pytest -k cart tests`\n{task}"), &["pytest", "pytest -k cart tests"]),
        (format!("{task}## Verification\n- `pytest tests/test_last_task.py`"), &["pytest"]),
        (format!("## Validation Commands\n- `pytest <file>`\n## Steps\n{task}"), &["pytest"]),
        (format!("+++\ncheck = './all'\n+++\n{task}"), &["./all"]),
    ] {
        assert_eq!(checks(&planned(&text)[0]), expected, "{text}");
    }
    let flags = Flags { checks: vec!["./own".into()], budget: Some(50), ..Flags::default() };
    let file = source("tasks.md", "## Validation Commands\n- `pytest -x`\n## 1. P\n- [ ] 1.1 A\n- [ ] 1.2 B");
    let plan = &plans_of(&file, flags, SUITE).unwrap()[0];
    assert_eq!((checks(plan), plan.limits.budget), (vec!["./own"], 50));
}

#[test]
fn a_task_has_the_shared_limits_and_its_own() {
    let plans = planned(
        "# Shop\nDo not modify `shop/db/`.\n### Task 1: A\n**Allowed files:**\n- `shop/cart.py`\n\n**Budget:** 30 lines\n\
         ### Task 2: Protected files\n- [ ] `README.md`\n",
    );
    let limits =
        |plan: &Plan| (paths(&plan.limits.allow).join(" "), paths(&plan.limits.deny).join(" "), plan.limits.budget);
    assert_eq!(limits(&plans[0]), ("shop/cart.py".into(), "shop/db/".into(), 30));
    assert_eq!(limits(&plans[1]), (String::new(), "shop/db/".into(), 200));
    assert_eq!(plans[0].origins["budget"], "specs/a/tasks.md:7");
}

#[test]
fn a_phase_is_bounded_by_no_single_line() {
    let lines: String = (2..9).map(|number| format!("- [ ] 1.{number} Change `shop/cart.py`\n")).collect();
    let plan = &planned(&format!("## 1. Files to modify\n- [ ] 1.1 A\n  - Allowed files: `README.md`\n{lines}"))[0];
    assert_eq!((paths(&plan.limits.allow).len(), plan.limits.budget), (0, 1000));
}

#[test]
fn files_that_cannot_be_read_refuse_nothing() {
    let plan = &planned("### Task 1: A\n**Allowed files:**\n- `shop/<name>.py`\n\nDo not modify `README.md`.")[0];
    assert_eq!((paths(&plan.limits.allow), paths(&plan.limits.deny)), (vec![], vec!["README.md"]));
    assert!(plan.notes[0].ends_with("this task's files do not bound it"), "{:?}", plan.notes);
}

#[test]
fn a_story_keeps_its_criteria_and_its_lines() {
    let text = "{\"userStories\": [\n{\"title\": \"A\", \"hint\": \"Use a dict\",\n\"acceptanceCriteria\": [\n\"Do not modify `README.md`\"]},\n{\"title\": \"B\"}]}";
    let plans = planned(text);
    assert_eq!((plans[0].criteria.len(), plans[0].origins["deny"].as_str()), (1, "specs/a/tasks.md:4"));
    let lines =
        planned(r#"{"tasks": [{"title": "A", "details": "Scope\n- Do not modify `README.md`\n- Add a flag"}]}"#);
    assert_eq!(paths(&lines[0].limits.deny), ["README.md"]);
    assert!(plans[0].prose.contains("Use a dict") && plans[1].limits.deny.is_empty() && plans[1].criteria.is_empty());
}

#[test]
fn the_brief_has_its_own_part_and_only_the_titles_of_the_rest() {
    let text = "# Cards\nKeep cents whole.\n## 1. Old\n- [x] 1.1 Define\n## 2. Pay\nBy card.\n- [ ] 2.1 Spend\n## 3. Show\nOn paper.\n- [ ] 3.1 Print\n";
    let expected = "# Pay\n\nThis is one part of the list in `specs/a/tasks.md`. Do this part only. Whatever the list says, do not tick \
        its boxes, edit or move it, or commit: that is done for you.\n\n## 2. Pay\nBy card.\n- [ ] 2.1 Spend\n\n\
        # What the list says for all its tasks\n\n# Cards\nKeep cents whole.\n\n# Already done\n\n- Define\n\n\
        # Not for you to do\n\n- Show\n\n# Documents beside the list\n\n- `specs/a/design.md`";
    assert_eq!(planned(text)[0].whole_text(), expected);
}

#[test]
fn a_quoted_document_sets_no_limit() {
    let plan = &planned("### Task 1: A\n```markdown\n```sh\nls\n```\nDo not modify `README.md`.\n```\n")[0];
    assert!(plan.limits.deny.is_empty() && plan.prose.contains("```sh\nls\n```"));
}

#[test]
fn each_task_finds_its_own_bare_names() {
    let plans =
        planned("### Task 1: A\n**Files:**\n- Modify: `cart.py`\n### Task 2: B\n**Files:**\n- Modify: `rows.py`\n");
    assert_eq!([paths(&plans[0].limits.allow), paths(&plans[1].limits.allow)], [["shop/cart.py"], ["shop/db/rows.py"]]);
}

#[test]
fn tests_that_a_list_of_files_names_loosely_get_no_note() {
    let text = "### Task 1: A\n**Files:**\n- Modify: `shop/cart.py`\n- Modify: various `tests/test_*.py` files\n";
    assert_eq!(planned(text)[0].notes, [""; 0]);
}

#[test]
fn a_file_to_keep_is_not_in_bounds() {
    let text = "### Task 1: A\n**Files:**\n- Delete: `shop/cart.py`\n- Keep: `shop/db/rows.py`\n- Verify unchanged: `specs/a/design.md`\n- Reference/source: `pytest.ini`\n- `README.md` — no changes needed\n\n\
        | File | Outcome |\n|---|---|\n| `tests/test_cart.py` | KEEP |\n";
    assert_eq!(paths(&planned(text)[0].limits.allow), ["shop/cart.py"]);
}

#[test]
fn a_run_of_several_tasks_says_that_their_files_do_not_bound_it() {
    let plan = &planned("## 1. P\n- [ ] 1.1 A\n  - Files: `README.md`\n- [ ] 1.2 Create `shop/tax.py`\n")[0];
    assert_eq!(plan.notes[0], "specs/a/tasks.md:3: these files do not bound the run, as it has several tasks");
}

#[test]
fn a_task_whose_files_are_no_changes_needs_none() {
    let needs_none =
        |files: &str| planned(&format!("### Task 1: Probe\n**Files:**\n{files}\n\n- [ ] Try it\n"))[0].refactor;
    assert!(needs_none("- No required source edits") && needs_none("none modified — verification only"));
    assert!(!needs_none("- No code changes\n- `README.md`") && !needs_none("- No changes to `README.md`"));
}

#[test]
fn a_list_that_expects_a_broken_build_is_told_that_runs_end_green() {
    let text = "# Tasks\nTasks may leave the build broken.\n### Task 1: A\n### Task 2: B\n";
    let list = read(&source("specs/fares/tasks.md", text)).unwrap();
    assert!(list.notes[0].starts_with("specs/fares/tasks.md:2: this lets a task leave the project broken"));
    assert_eq!(list.title, "fares");
    let notes =
        |outcome| read(&source("t", format!("### Task 1: A\nExpected: {outcome}\n### Task 2: B\n"))).unwrap().notes;
    assert!(notes("Type errors in its users")[0].starts_with("t:2: this lets a task leave the project broken"));
    assert!(notes("`a.test.ts` will break; fixed in Task 2")[0].starts_with("t:2: this lets a task leave"));
    assert_eq!(notes("no type errors"), [""; 0]);
}

#[test]
fn files_that_all_lie_outside_the_repository_are_noted() {
    let notes = &planned("### Task 1: A\n**Files:**\n- Create: `/home/me/a.py`\n\n- [ ] Write it\n")[0].notes;
    assert_eq!(notes[0], "specs/a/tasks.md:3: left out of the bounds: `/home/me/a.py` is outside the repository");
}

#[test]
fn tasks_under_a_task_keep_their_own_files_and_share_one_note() {
    let text =
        "## Task 1: Both\n### Task 1a: A\n**Files:**\n- `shop/cart.py`\n### Task 1b: B\n**Files:**\n- `README.md`\n";
    let plans = plans_of(&source("t.md", text), Flags::default(), SUITE).unwrap();
    assert_eq!(plans.iter().map(|it| paths(&it.limits.allow)).collect::<Vec<_>>(), [["shop/cart.py"], ["README.md"]]);
    let note =
        "the bounds are only a list of the files to change; a file out of bounds asks first; --allow . lifts that";
    assert!(plans.iter().all(|it| it.notes == [note]));
}

#[test]
fn a_list_with_no_name_is_called_by_its_first_task() {
    let file = source(".taskmaster/tasks/tasks.json", r#"{"tasks": [{"title": "Pay"}, {"title": "Ship"}]}"#);
    assert_eq!(read(&file).unwrap().title, "Pay and 1 more");
}

#[test]
fn what_follows_a_list_of_files_is_no_part_of_it() {
    let allowed = |rest: &str| paths(&planned(&format!("### Task 1: A\n**Files:**\n{rest}"))[0].limits.allow).join(" ");
    assert_eq!(allowed("- Read: all of them\n\n- [ ] **Step 1: Try it**\n\n```bash\n./tests/all.sh\n```\n"), "");
    assert_eq!(
        allowed("- `README.md`\n\nIt is long. These are like it:\n\n| Page |\n|---|\n| `a.md` |\n"),
        "README.md"
    );
}

#[test]
fn a_file_that_the_shared_text_mentions_joins_no_task() {
    let plan = &planned("## Design\nFile: `shop/tax.py`\n## Work\n### Task 1: A\n**Files:** `shop/cart.py`\n")[0];
    assert_eq!(paths(&plan.limits.allow), ["shop/cart.py"]);
}

#[test]
fn the_files_of_a_part_without_tasks_bound_no_run() {
    let text = "## Part A\n**Files:**\n- `shop/cart.py`\n### Task 1: A\n## Part B\n**Files:**\n- `shop/db/rows.py`\n\
                ### Task 2: B\n## Part C\n**Files:**\n- `README.md`\n";
    let plans = plans_of(&source("t", text), Flags::default(), Some("check = 'pytest'")).unwrap();
    let allowed = |plan: &Plan| Vec::from_iter(plan.limits.allow.iter().map(|it| it.text.clone()));
    assert_eq!(Vec::from_iter(plans.iter().map(allowed)), [["shop/cart.py"], ["shop/db/rows.py"]]);
}

#[test]
fn a_list_with_no_check_offers_a_command_from_its_steps() {
    let refusal = |text: &str| {
        let (file, files) = (source("t.md", text), FileTable::of(&[("README.md", "")]));
        let request = Request { files: &files, ..request(&file, Flags::default(), None) };
        plans(&read(&file).unwrap(), request).unwrap_err().downcast::<Problem>().unwrap()
    };
    let with_steps =
        refusal("### Task 1: A\n- [ ] Run `ruff check`\n- [ ] Run `pytest tests/a.py`\n- [ ] Run `pytest tests`\n");
    assert!(with_steps.message.starts_with("no check is given for the whole list"));
    assert!(with_steps.hints[2].contains("`ruff check`, `pytest tests/a.py` (line 3)"), "{:?}", with_steps.hints);
    assert_eq!(refusal("### Task 1: A\n- [ ] Add it\n").hints.len(), 2);
}

#[test]
fn a_title_keeps_the_underscores_of_a_file_name() {
    assert_eq!(planned("### Task 1: __main__.py starts the shop\n")[0].title, "__main__.py starts the shop");
}

#[test]
fn a_last_run_of_the_tests_needs_no_change() {
    let needs_none = |task: &str| planned(&format!("- [ ] {task}\n"))[0].refactor;
    assert!(needs_none("Run `npm test` one final time — confirm zero failures"));
    assert!(needs_none("Verify: run `npm test` — all 59 existing tests still pass"));
    assert!(!needs_none("Run `npm test -- -u` to refresh the snapshots"));
}

#[test]
fn tests_go_with_a_tasks_files_unless_it_forbids_them() {
    let allows_tests =
        |rest: &str| planned(&format!("### Task 1: A\n**Files:** `shop/cart.py`\n{rest}"))[0].limits.allows_tests;
    assert!(allows_tests("") && !allows_tests("\n**Do not touch:** the tests\n"));
}

#[test]
fn a_task_that_spells_out_its_code_has_room_for_it() {
    let task = |number, lines| format!("### Task {number}: A\n```python\n{}```\n", "pass\n".repeat(lines));
    let tasks = [task(1, 100), task(2, 290), task(3, 900)].concat();
    assert_eq!(Vec::from_iter(planned(&tasks).iter().map(|it| it.limits.budget)), [200, 450, 1000]);
    assert_eq!(planned(&format!("Budget: 80 lines\n{tasks}"))[1].limits.budget, 80);
}

#[test]
fn each_run_names_its_files_that_are_not_there() {
    let notes = &planned("### Task 1: A\n**Files:**\n- Modify: `shop/cart.py`\n- Modify: `shop/crat.py`\n")[0].notes;
    assert_eq!(notes, &["in bounds, and not there yet: shop/crat.py"]);
}
