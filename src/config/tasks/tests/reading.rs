//! Which tasks a file has, and which runs they make.

use super::*;

/// Each run as `title[tasks]<waits`, with `?` if it only verifies; or the refusal.
fn runs(text: &str) -> String {
    let list = match read(&source("list", text)) {
        Ok(list) => list,
        Err(problem) => {
            assert!(!problem.hints.is_empty(), "{problem}");
            return problem.message.lines().next().unwrap().to_owned();
        }
    };
    let numbers = |all: &[usize]| all.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
    let shown = |group: &TaskGroup| {
        let after = if group.after.is_empty() { String::new() } else { format!("<{}", numbers(&group.after)) };
        format!("{}[{}]{after}{}", group.title, numbers(&group.tasks), if group.only_verifies { "?" } else { "" })
    };
    list.groups.iter().map(shown).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_runs(cases: &[(&str, &str)]) {
    let wrong = cases.iter().map(|(text, want)| (text, runs(text), want)).filter(|(_, gave, want)| gave != *want);
    let wrong: Vec<_> = wrong.map(|(text, gave, want)| format!("{text:?}\n   gave: {gave}\n   want: {want}")).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn headings_are_tasks_and_their_boxes_steps() {
    assert_runs(&[
        ("## Task 1: A\n- [x] a\n## Task 2.5 — B\n- [x] b\n  - [ ] c\n## Notes\n- [ ] d", "B[1]"),
        ("### Iteration 1: A\n- [x] a\n### Notes\n- [ ] b\n### Task 2a: B\n- [x] c", "A[0]"),
        ("### Task R.1: A\n### Task R.2: B", "A[0] B[1]<0"),
        ("## Task 1: A\n### Task 1.1: Part\n- [ ] a\n## Task 2: B\n- [ ] b", "A[0] B[1]<0"),
        ("### Task 1: A ✅\n### Task 2: B\n**Status**: Done\n### Task 3: C\ntext\n## Task list", "C[2]"),
        ("## Phase 1\n#### T001: A [P]\n- [ ] a\n- [ ] b\n#### T002 B\n### TASK-3: C", "A[0] B[1]<0 C[2]<1"),
        (
            "### U1. A\n**Acceptance criteria:**\n- [ ] a\n- [ ] b\n### U2. B\nDone when:\n- [ ] c",
            "U1. A[0] U2. B[1]<0",
        ),
        ("### 1. [x] A\n### 2. [~] B\ntext\n### [ ] C\n## Completed\n- [x] D", "B[1] C[2]<0"),
        ("# Task 12: Coupons\n- [ ] A\n- [ ] B", "A[0] B[1]<0"),
        ("## One\n### Task 1: A\n## Two\n### Task 1: B", "A[0] B[1]<0"),
        (
            "### Task 1: A\n### Task 2: B (optional)\n### Task 3: C\n### Task 4: [Final] Move plan to completed",
            "A[0] C[2]<0",
        ),
        ("### Task 1: Write failing tests\n### Task 2: Parse dates\n### Task 3: C", "Parse dates[0,1] C[2]<0"),
    ]);
}

#[test]
fn fenced_text_and_comments_hold_no_tasks() {
    assert_runs(&[
        ("### Task 1: A\n- [x] a\n~~~md\n- [ ] b\n### Task 2: X\n~~~\n### Task 2: B", "B[1]"),
        ("- [ ] A\n<!--\n- [ ] B\n-->\n```\n- [ ] C\n```\n- [P] D\n- [x](link)\n> - [ ] E", "A[0]"),
        ("### Task 1: A\n```markdown\n```sh\nls\n```\n```\n### Task 2: B\n```sh\nls\n```", "A[0] B[1]<0"),
        ("### Task 1: A\n```md\n```\nx\n```\n```sh\nls\n```\n```\n### Task 2: B\n", "A[0] B[1]<0"),
        ("### Task 1: A\n```sh\nls\n### Task 2: B", "list:4: this task is inside the code block that opens at list:2"),
        ("- [ ] A\n\n```\nls\n- [ ] B", "list:5: this task is inside the code block that opens at list:3"),
    ]);
}

#[test]
fn boxes_run_alone_or_with_their_phase() {
    assert_runs(&[
        ("* [ ] A\n  wraps\n+ [X] B\n1. [ ] C\n    - [ ] step\n\n<details>\n- [ ] D", "A wraps[0] C[2]<0 D[3]<1"),
        ("## Phase 1: P\n- [ ] A\n- [ ] B", "A[0] B[1]<0"),
        ("## 1. P\n- [ ] A\n- [ ] B\n## 2. Q\n- [ ] C\n## Notes\n- [ ] D", "P[0,1] Q[2]<0"),
        ("## Phase 1: P\n### Tests\n- [ ] T001 A\n### Code\n- [ ] **T002** B\n## Checklist\n- [ ] C", "P[0,1]"),
        (
            "## Phase 1：P\n### 型\n- [ ] T001 A\n### 式\n- [ ] T002 B\n## Fase 2: Q\n### a\n- [ ] T003 C\n### b\n- [ ] T004 D",
            "P[0,1] Fase 2: Q[2,3]<0",
        ),
        ("### Phase 1: P\n- [ ] **Task 1.1: A**\n- [ ] **Task 1.2: B**", "P[0,1]"),
        ("## Tasks\n- [ ] 1.1 A\n- [ ] 1.2 B\n- [ ] 2.1 C", "A[0,1] C[2]<0"),
        ("## Phase 1\n### 1. P\n- [ ] 1.1 A\n  - [ ] 1.1.1 a\n### 2. Q\n- [ ] 2.1 B", "P[0] Q[1]<0"),
        ("- [ ] 1. P\n  - Make it\n- [ ]* 1.1 A\n- [ ] 2. Q\n  - [ ] 2.1 B", "P[0] Q[2]<0"),
        ("- [ ] 1. P\n  - Make it\n  - [ ]* 1.1 A\n- [ ] 2. Q\n  - [ ] 2.1 B", "P[0] Q[2]<0"),
        ("- [ ] 1. P\n  - _Requirements: 1_\n  - [ ]* 1.1 A\n- [ ] 2. Q\n  - [ ] 2.1 B", "Q[1]"),
        ("- [x] 1. P\n- [ ] 1.1 A\n- [-] 1.2 B\n- [ ] 2. Q\n  - [x] 2.1 C\n- [ ] 3. R", "P[0,1] R[3]<0"),
        ("- [ ] 1. P\n  - [ ]\\* 1.1 A\n  - [ ] 1.2 B\n- [ ]* 2. Q\n  - [ ] 2.1 C", "P[1]"),
        ("- [ ] A\n- [ ] ~~B~~\n- [ ] C\n## Future work\n- [ ] D\n## Acceptance criteria\n- [ ] E", "A[0] C[2]<0"),
        ("- [ ] A\n- [ ] B (Optional Cleanup)", "A[0]"),
        ("## Future dates\n- [ ] A\n## Optional arguments\n- [ ] B\n## Done\n- [ ] C", "A[0] B[1]<0"),
        (
            "## Phase 1: Tests First\n- [ ] T001 Test a\n## Phase 2: Core\n- [ ] T002 B\n## Phase 3: End\n- [ ] T003 C",
            "Core[0,1] End[2]<0",
        ),
        (
            "- [ ] 1. Write a test\n  - MUST FAIL on unfixed code\n- [ ] 2. More tests\n- [ ] 3. Fix it\n- [ ] 4. D",
            "Fix it[0,1,2] D[3]<0",
        ),
    ]);
}

#[test]
fn dependencies_replace_the_order() {
    let waves = |waves: &str| {
        let parents =
            "- [ ] 1. P\n  - [ ] 1.1 A\n  - [ ] 1.2 B\n- [ ] 2. Q\n  - [ ] 2.1 C\n  - [ ] 2.2 D\n- [ ] 3. Checkpoint";
        format!("{parents}\n## Graph\n```json\n{{\"waves\": {waves}}}\n```")
    };
    assert_runs(&[
        ("- [ ] 1. A\n- [ ] 2. B\n- [ ] 3. C (depends on 1)\n- [ ] 4. D", "A[0] B[1]<0 C[2]<0 D[3]<1,2"),
        ("- [ ] 1. A\n- [ ] 2. B\n- [ ] 3. C (depends on 1 flag)", "A[0] B[1]<0 C (depends on 1 flag)[2]<1"),
        ("- [ ] 1. A\n  - _Depends: 2_\n- [ ] 2. B", "B[1] A[0]<0"),
        ("## Phase 1: P\n- [ ] T001 A\n- [ ] T002 B (depends on T003)\n## Phase 2: Q\n- [ ] T003 C", "P[0,2,1]"),
        (&waves(r#"[{"tasks": ["1.1", "1.2", "2"]}]"#), "P[0,1] Q[2,3] Checkpoint[4]<0,1?"),
        (&waves(r#"[{"tasks": ["1.1", "2.1"]}, {"tasks": ["1.2", "2.2"]}]"#), "P[0,1] Q[2,3]<0 Checkpoint[4]<1?"),
        (&waves(r#"[{"tasks": ["7.1"]}]"#), "list:10: no task has the id 7.1"),
    ]);
    let text = "- [ ] T001 A\n- [ ] T002 [P] B\n- [ ] T003 [P] C\n- [ ] T004 D\n- [ ] T005 E (depends on T001-T003)";
    let after: Vec<_> = read(&source("list", text)).unwrap().tasks.into_iter().map(|task| task.after).collect();
    assert_eq!(after, [vec![], vec![0], vec![0], vec![1, 2], vec![0, 1, 2]]);
}

/// Tasks named A, B and so on, numbered from 1, each on its own line from line 2.
fn graph(tasks: &[(&str, Value)]) -> String {
    let task = |(position, (status, after)): (usize, &(&str, Value))| {
        json!({"id": position + 1, "title": char::from(b'A' + position as u8), "status": status, "dependencies": after})
            .to_string()
    };
    format!("{{\"tasks\": [\n{}]}}", tasks.iter().enumerate().map(task).collect::<Vec<_>>().join(",\n"))
}

#[test]
fn json_goes_by_status_graph_and_priority() {
    let open = |after: Value| ("pending", after);
    assert_runs(&[
        (
            &graph(&[open(json!([])), ("done", json!([1])), open(json!(["2.1"])), open(json!([1, 3]))]),
            "A[0] C[2]<0 D[3]<1",
        ),
        (&graph(&[("deferred", json!([])), open(json!([1])), ("cancelled", json!([])), open(json!([3]))]), "D[3]"),
        (&graph(&[("done", json!([2, 9])), ("done", json!([1])), open(json!([2]))]), "C[2]"),
        (
            r#"[{"title": "A", "priority": "low"}, {"title": "B"}, {"title": "C", "priority": "high"}]"#,
            "C[2] A[0]<0 B[1]<1",
        ),
        ("// Generated\n[{\"title\": \"A\"}]", "A[0]"),
        (r#"{"x": {"tasks": [{"title": "A"}]}, "master": {"tasks": [{"title": "B"}]}}"#, "B[0]"),
        (r#"{"master": [{"title": "A"}, {"title": "B"}]}"#, "A[0] B[1]<0"),
    ]);
}

#[test]
fn bad_input_is_refused_with_its_line() {
    let open = |after: Value| ("pending", after);
    let boxes = |count: usize| "- [ ] A\n".repeat(count);
    assert_runs(&[
        (
            &graph(&[open(json!([])), open(json!([3])), open(json!([2]))]),
            "list:3: these tasks wait for each other in a circle: 2 → 3 → 2",
        ),
        (&graph(&[open(json!([1]))]), "list:2: these tasks wait for each other in a circle: 1 → 1"),
        (&graph(&[open(json!([])), open(json!([7]))]), "list:3: no task has the id 7"),
        ("- [ ] T001 A\n- [ ] T002 B (depends on T009)", "list:2: no task has the id T009"),
        ("- [ ] T001 A\n- [ ] T001 B", "list:2: the id T001 is also that of the task at list:1"),
        ("# Dates\nKeep the last day.\n## Acceptance criteria\n- [ ] It is kept", "list has no task"),
        ("{\"name\": \"shop\"}", "list has no task"),
        ("\n- [x] A", "list:2: there is no open task: all are done"),
        ("- [x] A\n- [ ]* B", "list:2: there is no open task but those that are left out"),
        ("{\"tasks\": [\n{\"id\": 1}]}", "list:2: this task has no title"),
        ("{\"tasks\": [\n{\"title\": \"A\", \"passes\": \"no\"}]}", "list:2: `passes` is neither true nor false"),
        ("{\"tasks\": [\n{\"title\": \"A}]}", "list:2: this is not valid JSON: Unterminated string literal"),
        (&boxes(201), "list:201: a list may make 200 runs, and this makes 201"),
        (&boxes(2001), "list:2001: a list may have 2000 tasks, and this has 2001"),
    ]);
}

#[test]
fn what_is_left_out_is_said() {
    let notes = |text: &str| read(&source("list", text)).unwrap().notes;
    assert_eq!(notes("- [ ] A\n## Optional\n- [ ] B"), ["list:3: 1 task left out (optional): \"B\""]);
    assert_eq!(
        notes("### Task 1: A\n## End\n- [ ] b"),
        ["list:3: in no task, so no run is made for it: \"End\"; also at 2"]
    );
    let tags = r#"{"master": {"tasks": [{"title": "A"}]}, "next": {"tasks": [{"title": "B"}]}}"#;
    assert_eq!(notes(tags), ["list:1: only the tag `master` is run; left out: `next` (1 open task)"]);
}

#[test]
fn only_a_task_that_names_no_work_may_change_nothing() {
    for title in [
        "Checkpoint - Ensure all tests pass",
        "Final checkpoint",
        "Make sure all tests pass",
        "Verify everything works",
        "Run go vet and go test",
        "Final check: run `go test ./...` and make sure everything passes",
        "Verify acceptance criteria",
        "Run `pytest -q`",
    ] {
        assert!(wording::only_verifies(title, "- [ ] run the suite", ""), "{title}");
        assert!(!wording::only_verifies(title, "- [ ] update the README", ""), "{title}");
    }
    let work = "Verify email addresses|Make all tests pass|Checkpoint the trainer|Checkpoint: add resuming|Validation|Tests|Verify `Cart`|Run migrations";
    for title in work.split('|') {
        assert!(!wording::only_verifies(title, "", "2. Sign-up"), "{title}");
    }
}

#[test]
fn a_title_becomes_a_subject() {
    for (title, subject) in [
        ("Run `go test ./...`", "Run go test ./..."),
        ("Run `ruff check .`.", "Run ruff check ."),
        (
            "Final check: run `go vet ./...` and `go test ./...` and make sure everything passes",
            "Final check: run go vet ./... and go test ./...",
        ),
        ("Phase 3: User Story 1 - Pay by card (Priority: P1) 🎯 MVP", "Pay by card"),
        ("2. **Use `Cart`** [US2].", "Use Cart"),
        ("Group a list by day", "Group a list by day"),
        ("Phase 2", "Phase 2"),
        (
            "Keep each card's balance between orders, even after the shop has restarted twice",
            "Keep each card's balance between orders",
        ),
    ] {
        assert_eq!(wording::subject(title), subject);
    }
}

#[test]
fn line_ends_marks_and_bullets_read_the_same() {
    for (file, expected) in samples() {
        let text = String::from_utf8(file.bytes).unwrap();
        let bullets = ["* [", "+ [", "1. ["].map(|bullet| text.replace("- [", bullet));
        for variant in bullets.into_iter().chain([format!("\u{feff}{}", text.replace('\n', "\r\n"))]) {
            assert_eq!(as_json(&read(&source("list", &variant)).unwrap()), expected, "{variant}");
        }
    }
}

#[test]
fn a_spec_is_not_taken_for_a_list() {
    let counts: Vec<_> = samples().iter().map(|(file, _)| open_tasks(file)).collect();
    assert_eq!(counts, [2, 3, 2, 2, 3, 3, 2, 3].map(Some));
    assert_eq!(open_tasks(&source("TODO.md", "- [ ] A\n- [ ] B")), Some(2));
    for spec in [
        "# Dates\n- [ ] A\n- [ ] B",
        "# Dates\n## Acceptance criteria\n- [ ] 1. A\n- [ ] 2. B",
        "### Task 1: A",
        "{",
        "\0",
    ] {
        assert_eq!(open_tasks(&source("spec.md", spec)), None, "{spec}");
    }
}

#[test]
fn a_list_of_files_names_those_that_change() {
    let text = "### Task 1: A\n**Files:**\n- Modify: `Dockerfile` (see `a.md`)\n- Read: `b/c.py`\n- Test: `t/d.py:1-9`\n- [ ] `e/f.py`";
    assert_eq!(read(&source("list", text)).unwrap().tasks[0].files, ["Dockerfile", "t/d.py"]);
}

#[test]
fn a_task_that_cannot_end_green_alone_gets_no_run_of_its_own() {
    assert_runs(&[
        ("## Task 1: Pin the fault in tests\nExpected: FAIL\n## Task 2: B\nExpected: PASS", "B[0,1]"),
        ("## Task 1: Store it\nExpected: still FAIL until it is wired.\n\nCommit.\n## Task 2: B", "B[0,1]"),
        (
            "## Task 1: RED contracts\n## Task 2: GREEN parser\n## Task 3: RED/GREEN\n## Task 4: D",
            "GREEN parser[0,1] RED/GREEN[2]<0 D[3]<1",
        ),
        ("## Phase 1: Red\n- [ ] 1.1 Cover it\n## Phase 2: Green\n- [ ] 2.1 B", "Green[0,1]"),
        ("## Task 1: Add RED metrics\n## Task 2: B", "Add RED metrics[0] B[1]<0"),
        ("## Task 1: Paint it red\n## Task 2: B", "Paint it red[0] B[1]<0"),
        (
            "## Task 1: Pin it\nEdit `test/a.test.ts`.\nRun it, and verify that the assertions fail.\n## Task 2: B",
            "B[0,1]",
        ),
        ("## Task 1: A\nEdit `src/a.ts`.\nRun it, and verify that a bad date fails.\n## Task 2: B", "A[0] B[1]<0"),
        ("## Phase 1: Dates (TDD)\n### 1.1 Write tests\n- [ ] Test ends\n### 1.2 Parse\n- [ ] B", "Parse[0,1]"),
        ("## Task 1: A\nExpected: fails with \"bad date\"\n## Task 2: B", "A[0] B[1]<0"),
        ("## Task 1: A\nExpected: FAIL\n\nNow write the code.\n## Task 2: B", "A[0] B[1]<0"),
        ("## Task 1: Tests\nExpected: FAIL\n\nExpected: PASS\n## Task 2: B", "Tests[0] B[1]<0"),
    ]);
}

#[test]
fn all_work_is_run_but_for_moving_the_list() {
    assert_runs(&[
        ("- [ ] A\n- [ ] Run openspec archive add-dates --yes", "A[0]"),
        ("## Phase 1: A (Priority: P1 - non-optional)\n- [ ] T001 B", "A[0]"),
        (
            "- [ ] 1. Pay\n  - by card\n- [ ] 1.1 Test it\n- [ ] 2. Ship\n  - by van\n  - [ ] 2.1 Load\n",
            "Pay[0,1] Ship[2]<0",
        ),
        ("- [ ] A\n- [ ] Once it ships: `openspec archive add-a --yes`", "A[0]"),
        ("- [ ] A\n- [ ] Move `changes/a/` to `changes/archive/a/`", "A[0]"),
        ("- [ ] Read the\n  **saved** fares", "Read the saved fares[0]"),
        ("- [ ] Add a flag to `openspec archive`", "Add a flag to openspec archive[0]"),
    ]);
}

#[test]
fn a_step_or_a_command_that_may_write_makes_a_task_work() {
    assert_runs(&[
        ("## Task 1: Fares\n**Files:** none directly, as the agent chooses", "Fares[0]"),
        ("## Task 1: Checkpoint\n- [ ] Update the changelog by hand", "Checkpoint[0]"),
        ("- [ ] Run `npm run build` and `./deploy.sh`", "Run npm run build and ./deploy.sh[0]"),
        ("- [ ] Verify `shop check --all` works", "Verify shop check --all works[0]"),
        ("## Task 1: Final verification\n**Files:** none\n\n1. Add an item by hand", "Final verification[0]?"),
        ("## Task 1: Final verification\n**Files:** none\n\n1. Add the missing tests", "Final verification[0]"),
        ("- [ ] Run `openspec validate --all`", "Run openspec validate --all[0]?"),
        ("- [ ] Verify `check_email`", "Verify check_email[0]"),
    ]);
}
