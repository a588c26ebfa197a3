//! What a list may demand and none of its plans holds is noted, with its line.

use super::*;

/// Those of the list and of its first run, but for the one on bounds.
fn notes(text: &str) -> Vec<String> {
    let file = source("t", text);
    let own = plans_of(&file, Flags::default(), Some("check = 'pytest'")).unwrap().remove(0).notes;
    read(&file).unwrap().notes.into_iter().chain(own).filter(|it| !it.starts_with("the bounds are only")).collect()
}

fn assert_notes(cases: &[(&str, &[&str])]) {
    let wrong: Vec<_> = cases.iter().map(|(text, want)| (text, want, notes(text))).filter(|it| it.2 != *it.1).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn one_note_of_each_kind_covers_all_the_open_tasks() {
    assert_notes(&[
        (
            "# Shop\n`ruff check .` passes.\n### Task 1: A\n- [ ] Run the linter\n- [ ] Run the tests\n\
             - [ ] Run `git commit -a`\n### Task 2: B\n- [x] Run `make old`\n### Task 3: Run `make new`\n",
            &[
                "t:9: may only verify, but is taken for work, so it asks if nothing changes: \"Run make new\"",
                "t:2: not taken as a check, so left to the agent: `ruff check .`, `Run the linter` (line 4), `make new` (line 9)",
            ],
        ),
        (
            "## Constraints\n- Cents are whole\n### Task 1: A\n- [ ] Add a fare\n",
            &["t:2: not enforced, so left to the agent: `Cents are whole`"],
        ),
        (
            "### Task 1: A\n**Files:**\n- `shop/cart.py`\n\n- [ ] Update `cart.py`\n- [ ] Write `tests/test_tax.py`\n\
             - [ ] Add `/files/*`\n### Task 2: B\n**Files:**\n- `README.md`\n\n- [ ] Move `shop/cart.py`\n",
            &["t:12: not taken into the bounds: `shop/cart.py`"],
        ),
        ("### Task 1: A\nDepends on: Task 2\n### Task 2: B\n", &["t:2: not waited for: `Depends on: Task 2`"]),
        (
            "### Task 1: A\n将购物车的总价保存到数据库。\n",
            &["t:2: not in English, so any limit, check or order in words is left to the agent"],
        ),
        (
            "## File structure\n```\nshop/\n├── cart.py  MODIFY\n└── text/labels.resx  MODIFY\n```\n\
             ### Task 1: A\n**Files:**\n- `shop/cart.py`\n",
            &["t:5: not taken into the bounds: `text/labels.resx`"],
        ),
        ("Part B is gated on approval.\n### Task 1: A\n", &["t:1: not waited for: `Part B is gated on approval.`"]),
        (
            "### Task 1: A\n**Files:**\n- `shop/cart.py(+.pyi)`\n- `shop/db/rows.py` (+ its stub)\n",
            &["t:3: not taken into the bounds: `shop/cart.py(+.pyi)`, `shop/db/rows.py (+ its stub)` (line 4)"],
        ),
        (
            "### Task 1: A\nRun `pytest` + shellcheck.\n\nThen `sqlite3 shop.db .schema` prints two tables.\n",
            &[
                "t:2: not taken as a check, so left to the agent: `Run pytest + shellcheck.`, `sqlite3 shop.db .schema` (line 4)",
            ],
        ),
        ("# T\n## 1. P\nDo not modify `shop/db/`.\n- [ ] 1.1 A\n## 2. Q\n- [ ] 2.1 B\n", &[]),
        (
            "Leave `shop/db/` unchanged.\n### Task 1: A\n### Task 2: B\n- [ ] Do not modify `shop/db/`.\n",
            &["t:1: not enforced, so left to the agent: `Leave shop/db/ unchanged.`"],
        ),
        ("- [ ] T001 A\n- [ ] T002 B (depends on T001)\n", &[]),
        ("Do not modify `shop/db/`.\n### Task 1: A\n**Budget:** 30 lines\n", &[]),
    ]);
}

#[test]
fn work_that_lies_in_no_task_is_noted() {
    let outside = |line: usize, rest: &str| format!("t:{line}: in no task, so no run is made for it: {rest}");
    assert_notes(&[
        ("# T\n## Now\n- [ ] A\n- Pay by card\n", &[&outside(4, "\"Pay by card\"")]),
        (
            "- [-] 1. Pay\n  - by card\n  - [x] 1.1 Test it\n- [ ] 2. Ship\n",
            &[&outside(1, "\"[-] 1. Pay\", \"by card\" (line 2)")],
        ),
        ("- [x] 1. Pay\n  - by card\n- [x] 1.1 Test it\n- [ ] 2. Ship\n", &[]),
        ("## Phase 1: Pay\n**Goal**: cards\n- [ ] T001 A\n", &[]),
        ("# T\n## Soon\n- Pay by card\n## Now\n- [ ] A\n", &[&outside(2, "\"Soon\"; also at 3")]),
        ("## Context\n- Fares\n## Task 1: A\n## Phase 2: Rollout\nShip it.\n", &[&outside(4, "\"Phase 2: Rollout\"")]),
        ("### Task 1: A\n### Rollout\nShip it.\n", &["t:2: no task, so taken as a part of the one above: \"Rollout\""]),
    ]);
}

#[test]
fn a_mark_that_disagrees_with_the_reading_is_noted() {
    let by_priority = "t:1: the runs go by `priority`, not in the file's order";
    let marked: &[&str] = &["t:1: run as open, though it has a mark or a status: \"Pay\""];
    assert_notes(&[
        ("- [x] 1. Pay\n  - [ ] by card\n- [x] 2. Ship\n- [ ] 3. Print\n", marked),
        ("- [~] Pay\n", marked),
        (
            "## Phase 1: P\n- [ ] T001 Pay\n## Still open\n- [ ] T001 Pay\n",
            &["t:4: run, though an earlier task has its id and title: \"Pay\""],
        ),
        (
            r#"{"tasks": [{"title": "Pay", "status": "pending", "subtasks": [{"status": "deferred"}]}]}"#,
            &["t:1: a subtask is left out: `deferred`"],
        ),
        ("- [ ] 1. Pay\n  - by card\n- [x] 1.1 Card\n", marked),
        (
            "## 1. Tokens (outside this repo)\n- [ ] 1.1 Pay\n",
            &["t:2: run as open, though it has a mark or a status: \"Pay\""],
        ),
        ("- [x] 1. Fares\n  - [ ] 1.1 Pay\n", &["t:2: run as open, though it has a mark or a status: \"Pay\""]),
        ("### Task 1: Pay ✅\n- [ ] by card\n", marked),
        ("### Task 1: Pay\n**Status:** skipped\n- [ ] by card\n", marked),
        ("- [ ] Complete the optional form\n", &[]),
        (
            "> STATUS: half is done\n- [ ] Pay\n",
            &["t:1: run as open, though it has a mark or a status: \"> STATUS: half is done\""],
        ),
        ("- [ ] Commit\n", &["t:1: may only verify, but is taken for work, so it asks if nothing changes: \"Commit\""]),
        (
            "- [ ] Pay\n\nOverall status: COMPLETE\n",
            &["t:3: run as open, though it has a mark or a status: \"Overall status: COMPLETE\""],
        ),
        ("Status: draft\n- [ ] Pay\n", &[]),
        (
            "**Status:** Completed\n### Task 1: Pay\n",
            &["t:1: run as open, though it has a mark or a status: \"Status: Completed\""],
        ),
        (
            "## Phase 1: A\n- [ ] T001 Pay\n## Phase 2: Ship (Priority: P4 - OPTIONAL)\n- [ ] T002 Tag\n",
            &["t:4: 1 task left out (optional): \"Tag\""],
        ),
        (
            r#"{"tasks": [{"title": "Pay", "status": "pending", "subtasks": [{"status": "blocked"}]}]}"#,
            &["t:1: a subtask is run with its task, whatever its status: `blocked`"],
        ),
        (
            "# T\n## Low priority (0/2 - Future work)\n- [ ] Pay\n",
            &["t:3: run as open, though it has a mark or a status: \"Pay\""],
        ),
        (
            "- [ ] Pay (setup deferred by us)\n",
            &["t:1: run as open, though it has a mark or a status: \"Pay (setup deferred by us)\""],
        ),
        (
            r#"{"tasks": [{"title": "A", "priority": 2}, {"title": "B", "priority": 1, "dependencies": []}]}"#,
            &[by_priority],
        ),
        ("- [ ] Log each job (completed or failed)\n", &[]),
        ("- [ ] A\n- [ ] B — deferred: no van\n", &["t:2: 1 task left out (deferred): \"B — deferred: no van\""]),
        (
            r#"{"tasks": [{"title": "Pay", "status": "done", "subtasks": [{"status": "pending"}]}, {"title": "Ship"}]}"#,
            &["t:1: taken as done, though a status in it is open: \"Pay\""],
        ),
    ]);
}

#[test]
fn every_field_of_a_list_in_json_is_accounted_for() {
    assert_notes(&[(
        "{\"description\": \"No new tables\",\n\"tasks\": [{\"title\": \"A\",\n\"needs\": [2],\n\
         \"subtasks\": [{\"details\": \"Run `make fares`\"}]}],\n\"gates\": [\"Lint passes\"]}",
        &[
            "t:3: no check, bound or order comes from these fields: `needs`, `gates` (line 5)",
            "t:1: not enforced, so left to the agent: `No new tables.`",
            "t:4: not taken as a check, so left to the agent: `make fares`, `Lint passes.` (line 5)",
        ],
    )]);
}
