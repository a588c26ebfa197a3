//! What a spec may demand and its plan does not hold is noted, with its line.

use super::*;

const LIMIT: &str = "not enforced, so left to the agent";
const CHECK: &str = "not taken as a check, so left to the agent";
const PATH: &str = "not taken into the bounds";
const WAIT: &str = "not waited for";

fn notes(body: &str) -> Vec<String> {
    spec(format!("# T\n{body}\n")).plan().notes
}

#[test]
fn each_kind_of_demand_is_noted_at_its_line() {
    let cases = [
        (LIMIT, 2, "Leave `shop/db/` alone."),
        (LIMIT, 2, "The view only — no data changes"),
        (LIMIT, 2, "- No overhaul of the importer"),
        (LIMIT, 2, "This work does not touch the importer."),
        (LIMIT, 2, "If the diff grows beyond `shop/dates.py`, think again."),
        (LIMIT, 2, "Each module has at most 300 lines."),
        (LIMIT, 2, "Keep the diff under 90 lines. Touch at most 3 files."),
        (LIMIT, 2, "Keep the diff under 90 lines, and add no dependency."),
        (LIMIT, 2, "Do not modify `shop/db/`. Fix only what is in `shop/dates.py`."),
        (LIMIT, 2, "Write the guide (target 400-600 lines)."),
        (CHECK, 3, "The suites:\n- `Invoke-Pester tests/fares.ps1`"),
        (LIMIT, 5, "## Out of bounds\n- `shop/**/*.snap`\n## Design\nLeave `shop/db/` unchanged."),
        (LIMIT, 5, "## Out of bounds\n- `shop/db`\n## Design\nLeave `shop/db_tools.py` unchanged."),
        (LIMIT, 2, "You must not change any of the following services:\n- billing"),
        (LIMIT, 3, "```yaml\nforbidden_paths:\n  - *.lock\n```"),
        (LIMIT, 3, "```toml\nallowed_paths = ['shop/']\n```"),
        (CHECK, 5, "## Verification\n- `pytest -k end`\n## Notes\nFinally run `pytest`."),
        (CHECK, 4, "```yaml\nverify:\n  - make lint\n```"),
        (PATH, 4, "| Action | Path |\n|---|---|\n| CREATE | `shop/tax.py` |"),
        (CHECK, 2, "- [ ] Test on a phone"),
        (LIMIT, 2, "THE system SHALL have 0 vulnerabilities."),
        (LIMIT, 2, "- Exactly one commit"),
        (LIMIT, 2, "- Must include a diagram."),
        (CHECK, 2, "**Independent Test**: Pay a fare, verify that it is stored."),
        (
            "a search, which passes only if it finds something (or write ! first)",
            3,
            "## Verification\n- `rg '#fff' shop`",
        ),
        (LIMIT, 2, "Use any scheme other than the old one."),
        (LIMIT, 2, "Caching is NOT part of this story."),
        (LIMIT, 3, "```python\nfare = 1\n```text\n## Limits\nNo new files.\n```"),
        (LIMIT, 3, "```python\nfare = 1\n\n## Limits\nNo new files."),
        (CHECK, 3, "## Acceptance evidence\n- Import linter checks"),
        (LIMIT, 3, "## Files to modify\n- `shop/dates.py` (exports only, if needed)"),
        (CHECK, 3, "## Done when\n- pytest -q (--slow) passes, minus the fuzzing"),
        (LIMIT, 2, "Integration tests are MANDATORY for all flows."),
        (LIMIT, 3, "## Hard failures\n- The verifier is weakened"),
        (CHECK, 2, "- [ ] #5 Test the playback"),
        (LIMIT, 3, "## What we're not Doing\n- Time zones"),
        (PATH, 3, "## Files to modify\n- `README.md` (and `docs/` where a copy exists)"),
        (CHECK, 2, "- [ ] Tests for each fare: `rounds_up`, `keeps_cents`"),
        (CHECK, 5, "## Validation Loop\n### Level 3: Integration Test\n```python\nassert fare(1) == 2\n```"),
        (LIMIT, 2, "All paths are relative to the billing service."),
        (LIMIT, 2, "The views live in a separate repository."),
        (LIMIT, 2, "## Move the data (confirm with the owner first)"),
        (LIMIT, 2, "It does NOT create tables yet."),
        (PATH, 5, "## Owned paths\n- `shop/dates.py`\n## Modified, by agreement\n- `shop/money.py` — one step"),
        (PATH, 3, "## Files to create\n- `docs/new.md`\n## Out of bounds\n- `docs/`"),
        (PATH, 4, "## Scope\nIN:\n- `/Users/sam/shop/Containerfile.old`"),
        (LIMIT, 3, "## Out of bounds\nAll source files, `docs/`"),
        (LIMIT, 4, "## Files to modify\n- `shop/dates.py`\n- Nothing else."),
        (LIMIT, 3, "## Decisions to defer\n- whether fares get a table"),
        (CHECK, 3, "```text\nfares::tests::rounds_up\n```"),
        (LIMIT, 2, "- **Do NOT touch** the toolchain or the guards."),
        (LIMIT, 3, "Fares go up in May.\nThe schema stays as it is."),
        (LIMIT, 3, "## Hard constraints\n- The page records intent"),
        (LIMIT, 3, "## Non-goals\n- Time zones"),
        (LIMIT, 3, "## Allowed files\n- `shop/dates.py` — only the parser"),
        (LIMIT, 4, "## Files to modify\n- `shop/dates.py`\n- Keep strictly to `shop/dates.py`, with no new option"),
        (LIMIT, 3, "## Frozen files\n- `docs/` generated files"),
        (CHECK, 2, "Every fare MUST have a test in:\n- `tests/test_fares.py`"),
        (PATH, 4, "## Impact\n- Affected code:\n  - `shop/tax.py` (new)"),
        (PATH, 3, "## Context\n- Files involved: `shop/tax.py`, some views"),
        (LIMIT, 3, "```yaml\nnote: never rename the table\n```"),
        (CHECK, 2, "Each commit must pass lint + test."),
        (CHECK, 2, "- Run lint, typecheck, test"),
        (CHECK, 2, "- Run `cd checkout && make test`"),
        (CHECK, 2, "- Run `schemas validate --all`"),
        (CHECK, 2, "- Run `shfmt -d` on each script"),
        (CHECK, 2, "With `pnpm quality` too"),
        (CHECK, 2, "## Mind `cargo clippy`"),
        (CHECK, 2, "Whoever is last does npm run build too"),
        (CHECK, 2, "- Verify it in a browser"),
        (CHECK, 2, "The canary is `test_end_is_included`."),
        (CHECK, 3, "```sh\ngit add . && make lint\n```"),
        (CHECK, 3, "```sh\nshop migrate\n```"),
        (CHECK, 3, "## Verification\n- Run `pytest` and the linter"),
        (CHECK, 3, "## Verification\n- Run `pytest` and `audit`"),
        (CHECK, 3, "## Verification\n- `pytest` passes with full coverage"),
        (PATH, 5, "## Layout\n```\nshop/\n└── tax.py  # NEW\n```"),
        (PATH, 3, "## New files\n- `shop/tax.py`"),
        (PATH, 2, "**Files:** Modify the config and its tests"),
        (PATH, 5, "## Files to modify\n- `shop/dates.py`\n## Steps\n- Wire it into `shop/tax.py`"),
        (CHECK, 6, "## Verification\n```console\n$ pytest\n6 passed\nruff check .\n```"),
        (CHECK, 4, "```markdown\n# Before a release\nmake lint\n```"),
        (CHECK, 5, "## Verification\n- `pytest`\n\nThe fares match the printed table."),
        (
            PATH,
            5,
            "**Files:**\n- Create: `docs/bugs.md`\n- Modify: `shop/dates.py`\n- Modify: source files for any bugs surfaced",
        ),
        (PATH, 5, "## Files to modify\n- `shop/dates.py`\n## Steps\n- Switch it on in `tests/pytest.ini`"),
        (LIMIT, 3, "## In bounds\n- lock files under `shop/`"),
        (LIMIT, 3, "## Files to modify\n- `docs/a1.md` ~ `a9.md`"),
        (LIMIT, 2, "- The old evidence is not replaced"),
        (LIMIT, 2, "Use only approved colours."),
        (LIMIT, 2, "Wait for review before the second part."),
        (LIMIT, 4, "| a | b |\n|---|---|\n| x<br>y | z<br>No new tables. |"),
        (CHECK, 2, "- The usual commands pass before review"),
        (WAIT, 2, "This is blocked on TASK-036."),
        (WAIT, 2, "- TASK-022, TASK-060"),
        (WAIT, 2, "**Depends on:** API-1"),
        (WAIT, 2, "Start once API-1 has landed."),
        (WAIT, 3, "Dependencies:\n- API-1"),
        (WAIT, 3, "## Prerequisites\n- The new importer"),
    ];
    let is_noted = |(why, line, body): &(&str, usize, &str)| {
        notes(body).iter().any(|note| note.starts_with(&format!("spec.md:{line}: {why}: ")))
    };
    let missed: Vec<_> = cases.iter().filter(|it| !is_noted(it)).map(|(.., body)| (body, notes(body))).collect();
    assert!(missed.is_empty(), "{missed:#?}");
    let inside = notes("```powershell\nif ($a -ne $b) {\n  cargo build --release\n}\n```");
    assert!(inside[0].ends_with("`cargo build --release` (line 4)"), "{inside:?}");
    let front_matter = spec("---\ndependencies:\n  - API-1\n---\n# T\nFares go up.\n").plan().notes;
    assert_eq!(front_matter, [format!("spec.md:3: {WAIT}: `API-1`")]);
}

#[test]
fn what_the_plan_holds_gets_no_note() {
    let bodies = [
        "Ranges do lose their final day, which is not right.",
        "Do not modify `shop/db/`. Keep the diff under 90 lines.",
        "`shop/db/` must not change.",
        "## Allowed files\n- `shop/` except `shop/db/`",
        "**Depends on:** none\n\nAll existing tests must still pass.",
        "## Acceptance criteria\n1. A range has its end (`test_end`).\n## Bounds\nIn bounds:\n- `shop/dates.py`\n\n\
         Out of bounds:\n- `shop/db/`\n- Everything else\n## Budget\n120 changed lines.\n## Verification\n```sh\npytest -q\n```",
        "## Verification\n- ruff check passes\n- `{\"command\": \"pytest -x\"}`",
        "```yaml\nacceptance_commands:\n  - npm run lint\n```",
        "It runs when `state → archived`.\n## Test results\n- result: pass",
        "Then `pytest` shows it.",
        "````text\n```\nfare\n```\n````",
        "**Files:** None (a review)",
        "## Verification\n- Lint: `ruff check`\n- Run the tests\n- `pytest` passes",
    ];
    let noted: Vec<_> = bodies.into_iter().flat_map(notes).collect();
    assert_eq!(noted, [""; 0]);
}

#[test]
fn the_items_under_a_limit_are_limits_too() {
    for lead in ["**Do not include yet**", "The agent that works on this must stop and ask us first if:"] {
        let note = &notes(&format!("{lead}\n\n- a table is new\n- a fare moves\n\nFares go up."))[0];
        assert!(note.ends_with("`a table is new` (line 4), `a fare moves` (line 5)"), "{note}");
    }
}

#[test]
fn a_check_that_only_tries_a_program_is_pointed_out() {
    let tried = notes("## Verification\n```sh\npytest\npython shop/dates.py\ntest -f README.md\n```");
    assert_eq!(tried.len(), 1, "{tried:?}");
    assert!(
        tried[0].starts_with("spec.md:5: no known test") && tried[0].ends_with(": `python shop/dates.py`"),
        "{tried:?}"
    );
}

#[test]
fn paths_that_the_project_lacks_are_pointed_out() {
    assert_eq!(
        notes("## Out of bounds\n- `shop/db/`\n- `shop/bd/`\n- `*.snap`\n- `shop/*.sql`\n- `src/[id]/a.ts`"),
        ["out of bounds, but not in the project: shop/bd/, src/[id]/a.ts"]
    );
    let checks = "## Verification\n- `pytest tests/test_dates.py tests/test_a.py::test_b`\n- `cd shop && ruff check db/rows.py db/b.py`";
    assert_eq!(notes(checks), ["named by a check, and not there yet: tests/test_a.py, shop/db/b.py"]);
    assert_eq!(notes(&format!("## In bounds\n- `tests/`\n- `shop/db/b.py`\n{checks}")), [""; 0]);
    assert_eq!(Case { repo: Some("deny = ['.env']"), ..spec("# T") }.plan().notes, [""; 0]);
}

#[test]
fn a_note_quotes_the_plainest_and_gives_the_lines_of_the_rest() {
    let body = "Keep it short.\n\nNo recurring fares.\n\nKeep it plain.\n\nKeep it kind.\n\nDo not change the API.\n\nNo new files.";
    let quotes = "`No recurring fares.`, `Do not change the API.` (line 10), `No new files.` (line 12)";
    assert_eq!(notes(body), [format!("spec.md:4: {LIMIT}: {quotes}; also at 2, 6, 8")]);
    let many = notes(&"No changes.\n\nThe fares go up.\n\n".repeat(500));
    assert_eq!(many, [format!("spec.md:2: {LIMIT}: `No changes.`; also at 6-1998")]);
}

#[test]
fn a_text_in_another_language_is_said_to_be_unread() {
    let unread = "not in English, so any limit, check or order in words is left to the agent";
    assert_eq!(notes("- 保持接口\n- 更新文档"), [format!("spec.md:2-3: {unread}")]);
    assert_eq!(notes(&"- Compose file, health probe, database access from worker\n".repeat(20)), [""; 0]);
    let spanish = "- Mantener intacta la tabla de tarifas del servidor durante todo este trabajo\n".repeat(10);
    assert_eq!(notes(&spanish), [format!("spec.md:2-11: {unread}")]);
    assert_eq!(
        notes("- Session MUST use a server-side session and HttpOnly cookie 不可暴露給前端保存"),
        [format!("spec.md:2: {unread}")]
    );
    assert_eq!(notes("- 不重写 orchestrator"), [format!("spec.md:2: {unread}")]);
    let mixed = "- Le modèle reste inchangé après la migration of the fares\n".repeat(12);
    assert_eq!(notes(&mixed), [format!("spec.md:2-13: {unread}")]);
    assert_eq!(notes(&format!("{spanish}\n| 1 | 2 |\n|---|---|\n| 1.1 | 2.4 |")), [format!("spec.md:2-11: {unread}")]);
}

#[test]
fn commands_and_denials_are_quoted_before_prose() {
    let prose = "The old job passes.\n\nThe new job passes.\n\nThe last job passes.\n\n";
    assert!(notes(&format!("{prose}Then `./gradlew assembleDemo`."))[0].contains("`./gradlew assembleDemo` (line 8)"));
    let prose = "No fare is added.\n\nNo tax is added.\n\nNo fee is added.\n\n";
    assert!(notes(&format!("{prose}Do not touch the importer."))[0].contains("the importer.` (line 8)"));
}

#[test]
fn what_is_taken_shows_all_its_lines_and_gathered_checks_say_so() {
    let plan = spec(
        "# T\n- `mypy` must pass\n- Run `mypy shop`\n\nThen:\n- Run `pytest`\n## Allowed files\n- `a.py`\n- `b.py`\n",
    )
    .plan();
    assert_eq!([&plan.origins["check"], &plan.origins["allow"]], ["spec.md:3, 6", "spec.md:8-9"]);
    assert!(plan.notes[0].starts_with("the checks are gathered"), "{:?}", plan.notes);
}

#[test]
fn the_comparison_is_with_the_finished_plan() {
    let case = |repo, text: &str| Case { repo: Some(repo), ..spec(format!("# T\n{text}\n")) }.plan().notes;
    assert_eq!(case("check = 'npm test --silent'", "We use `npm test` here."), [""; 0]);
    assert_eq!(case("check = 'make'", "We use `npm test` here."), [format!("spec.md:2: {CHECK}: `npm test`")]);
    let replaced = spec("+++\ncheck = 'make'\n+++\n# T\n## Verification\n- `ruff check`\n").plan().notes;
    assert_eq!(replaced, [format!("spec.md:6: {CHECK}: `ruff check`")]);
}

#[test]
fn every_other_tool_is_quoted_before_a_part_of_the_tests() {
    let body = "See `make test a`, `make lint`, `make vet`, `make typecheck` and `make build`.";
    let note = &Case { repo: Some("check = 'make test'"), ..spec(format!("# T\n{body}\n")) }.plan().notes[0];
    assert!(note.ends_with("`make lint`, `make vet`, `make typecheck`, `make build`, …"), "{note}");
}

#[test]
fn a_refusal_for_want_of_a_check_shows_the_commands_that_there_are() {
    let case = Case { files: Some(table(&["a.txt"])), ..spec("# T\nRun these:\n- `prove-it all`\n") };
    assert_outcomes([(case, "error: no check is given…--check…`prove-it all`")]);
}
