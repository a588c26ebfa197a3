use super::*;

/// Each case in a fixture is a line `=== OUTCOME`, and then a spec.
fn cases(fixture: &str) -> impl Iterator<Item = (Case, String)> {
    let detected = spec("# T").plan().checks[0].name.clone();
    fixture.split("\n===").skip(1).map(move |case| {
        let (expected, text) = case.split_once('\n').unwrap();
        (spec(format!("{}\n", text.trim_end())), expected.trim().replace("TESTS", &detected))
    })
}

pub const FIXTURES: [&str; 6] = [
    include_str!("../../../tests/fixtures/specs/plans.txt"),
    include_str!("../../../tests/fixtures/specs/layouts.txt"),
    include_str!("../../../tests/fixtures/specs/paths.txt"),
    include_str!("../../../tests/fixtures/specs/budgets.txt"),
    include_str!("../../../tests/fixtures/specs/commands.txt"),
    include_str!("../../../tests/fixtures/specs/tests.txt"),
];
const TWO_LANGUAGES: &str = include_str!("../../../tests/fixtures/specs/two-languages.md");

#[test]
fn specs_give_their_plan_or_say_what_is_undecided() {
    assert_outcomes(FIXTURES.into_iter().flat_map(cases));
}

#[test]
fn the_way_a_spec_was_saved_changes_nothing() {
    let utf16 = |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_outcomes(FIXTURES.into_iter().flat_map(cases).flat_map(|(case, expected)| {
        let text = String::from_utf8(case.spec.unwrap()).unwrap();
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        [spec(windows), spec(utf16(&text)), spec(text.trim_end()), spec(text.replace('\n', " \n"))]
            .map(|case| (case, expected.clone()))
    }));
}

#[test]
fn only_the_projects_language_is_kept() {
    let case = |files: &[&str], check: Option<&str>| Case {
        files: Some(table(files)),
        flags: Flags { checks: check.into_iter().map(String::from).collect(), ..Flags::default() },
        ..spec(TWO_LANGUAGES)
    };
    let rust = "allow src/tax.rs; deny src/rate.rs src/round.rs NOTICE.md; budget 90; \
        check cargo test, failing SLOW=1 cargo test; require tax::tests::rounds_up";
    let go = "allow tax/tax.go; deny tax/rate.go tax/round.go NOTICE.md; budget 90; check go test ./...";
    assert_outcomes([
        (case(&["Cargo.toml"], None), rust.to_owned()),
        (
            case(&["go.mod", "tax/rate.go", "tax/round.go"], None),
            format!("{go}, failing SLOW=1 go test ./...; require TestRoundsUp"),
        ),
        (case(&["go.mod", "Cargo.toml"], None), "error: `cargo test` or `go test ./...`…--check".to_owned()),
        (
            case(&["go.mod", "Cargo.toml", "tax/rate.go", "tax/round.go"], Some("go test ./...")),
            format!("{go}; require TestRoundsUp"),
        ),
    ]);
    assert!(case(&["Cargo.toml"], None).plan().notes[0].contains("Go commands, paths and tests are left out"));
}

#[test]
fn criteria_carry_their_tests_and_the_prose_has_no_front_matter() {
    let text = "+++\nbudget = 9\n+++\n# Days\n## Acceptance criteria\n1. Has its end.\n   - also at midnight\n2. Has its start.\n\n\
        | criterion | test |\n|---|---|\n| 2 | `test_start` |\n";
    let plan = spec(text).plan();
    let criteria: Vec<_> = plan.criteria.iter().map(|it| (it.text.as_str(), it.tests.join(" "))).collect();
    assert_eq!(criteria, [("Has its end.", String::new()), ("Has its start.", "test_start".to_owned())]);
    assert_eq!((plan.title.as_str(), plan.prose.lines().next()), ("Days", Some("# Days")));
    assert_eq!([&plan.origins["budget"], &plan.origins["require"]], ["spec.md:2", "spec.md:12"]);
    assert_eq!(plan.limits.protected, ["spec.md".into(), ".gitloop.toml".into()]);
}

#[test]
fn what_is_left_out_is_noted() {
    let text = "# T\n## Allowed files\n- `shop/dates.py`, and its tests\n## Forbidden files\n- Any migration\n\
        ## Budget\n80 net lines, in 3 files\n## Verify\n```sh\npytest\ngit push\n```\n";
    let notes = spec(text).plan().notes.join("\n");
    for part in
        ["spec.md:3: not taken into the bounds", "Any migration", "net lines", "3 files", "repository: `git push`"]
    {
        assert!(notes.contains(part), "{part} is not in\n{notes}");
    }
}

#[test]
fn the_tests_that_join_are_the_configs_and_a_flag_replaces_them() {
    let case = spec("# T\n## Verification\n- Run the tests\n- `ruff check`\n");
    let flags = Flags { checks: vec!["make".into()], ..Flags::default() };
    assert_outcomes([
        (Case { repo: Some("check = 'make all'"), ..case.clone() }, "check make all, ruff check"),
        (Case { flags, ..case.clone() }, "check make"),
        (Case { files: Some(table(&["a.txt"])), ..case }, "error: spec.md:3…found only `ruff check`"),
    ]);
}

#[test]
fn a_command_runs_in_the_project_that_is_named_beside_it() {
    let text = "# T\n## Verification\n- `go test ./...` (api)\n- Run `go vet ./...` in `api/`.\n- `go build` in time\n- `go test ./...` passes in `api`\n- Run `go fix -diff` from the `api/` directory.\n";
    let case = Case { files: Some(table(&["api/go.mod"])), ..spec(text) };
    assert_outcomes([(
        case,
        "check cd api && go test ./..., cd api && go vet ./..., go build, cd api && go fix -diff",
    )]);
}

#[test]
fn a_terminals_colours_are_no_part_of_a_spec() {
    assert_outcomes([(spec("# T\n## Verify\n```sh\n\x1b[32m# all\x1b[0m\npytest\n```\n"), "check pytest")]);
}

#[test]
fn a_sections_name_is_no_title_and_criteria_go_on_after_a_label() {
    let plan =
        spec("## Why\nFares.\n## Acceptance criteria\n**Rates:**\n1. By day\n\n**Rights:**\n2. Staff only\n").plan();
    assert_eq!((plan.title.as_str(), plan.criteria.len()), ("spec", 2));
    assert_eq!(spec("---\ntitle: |\n  Night\n  fares\n---\nNone.\n").plan().title, "Night fares");
    assert_eq!(spec("## ADDED Requirements\n### Requirement: fares\n").plan().title, "spec");
    assert_eq!(spec("---\ntitle: Fares\n---\n## Notes for staff\nNone.\n").plan().title, "Fares");
}

#[test]
fn a_flag_settles_its_own_doubt_and_a_command_ignores_what_it_does_not_need() {
    let vague = spec("# T\n## Allowed files\n- the date code\n## Budget\nSmall.\n## Verification\n`pytest <it>`\n");
    let flags = Flags { allow: vec!["shop".into()], budget: Some(5), ..Flags::default() };
    assert_outcomes([
        (vague.clone(), "error: spec.md:3…spec.md:5…spec.md:7…--allow…--budget…--check"),
        (Case { flags: flags.clone(), ..vague.clone() }, "error: placeholder"),
        (Case { flags, needs: Some(Needs::Limits), ..vague }, "allow shop; budget 5"),
    ]);
}

#[test]
fn an_existing_path_is_no_glob() {
    let allow = spec("# T\n## Allowed files\n- app/[id]/page.tsx\n- `app/[ab]/*.tsx`\n").plan().limits.allow;
    assert_eq!(
        allow.iter().map(|it| (it.text.as_str(), it.literal)).collect::<Vec<_>>(),
        [("app/[id]/page.tsx", true), ("app/[ab]/*.tsx", false)]
    );
}

#[test]
fn bounds_from_a_list_of_files_say_so() {
    let note =
        "the bounds are only a list of the files to change; a file out of bounds asks first; --allow . lifts that";
    assert_eq!(spec("# T\n## Files to modify\n- `shop/dates.py`\n").plan().notes, [note]);
    assert!(spec("# T\n## Allowed files\n- `shop/dates.py`\n").plan().notes.is_empty());
    let allows_tests =
        |rest: &str| spec(format!("# T\n## Files to modify\n- `shop/dates.py`\n{rest}")).plan().limits.allows_tests;
    let exact = [
        "## Allowed files\n- `shop/dates.py`",
        "## Rules\nOnly edit `shop/dates.py`.",
        "## Do not touch\nAll test files",
        "## Do not touch\nEverything else",
        "## Do not touch\n- `shop/money.py`, the tests",
    ];
    assert!(allows_tests("## Do not touch\n- `shop/money.py` — tests rely on it"));
    assert!(allows_tests("") && !exact.into_iter().any(allows_tests));
    let plan = spec("# T\n## Design\nFiles:\n- `state.json`\n- `logs/run.log`\n- `pytest.ini`\n").plan();
    assert!(plan.limits.allow.is_empty() && plan.notes[0].contains("not taken into the bounds"));
    for path in ["/srv/shop/a.py", "/home/me/a.py", "/etc/hosts", "~/.config/a.toml"] {
        let notes = spec(format!("# T\n## Files to modify\n- `shop/dates.py`\n- `{path}`\n")).plan().notes;
        assert!(notes.iter().any(|note| note.contains(path)), "{notes:?}");
    }
}

#[test]
fn what_only_looks_like_a_check_or_a_limit_is_none() {
    let text = "# T\nThe form must enforce ≤20 files for each upload.\n## Verification\nLint/typecheck/npm test/build.\n- `pytest`\n";
    let task = "# T\n## Validation\n- [ ] 8.1 Run `pytest`\n- [ ] 8.2 Run `shop init` to verify it\n";
    assert_outcomes([(spec(text), "check pytest"), (spec(task), "check pytest")]);
}

#[test]
fn a_command_for_a_directory_that_only_the_words_give_is_not_run_at_the_root() {
    let text = "# T\n## Verification\n`pytest`\n\nFrom `web/`:\n```sh\nnpm run lint\n```\n";
    let case = Case { files: Some(table(&["pytest.ini", "web/package.json"])), ..spec(text) };
    assert_eq!(case.outcome(), "check pytest");
    assert!(case.plan().notes[0].starts_with("spec.md:7: not run, as it may be meant for another directory"));
}

#[test]
fn a_file_of_an_unknown_type_is_found_beside_the_one_before() {
    let text = "# T\n## Files to modify\n- Modify: `ui/cart.py` + `cart.glade`\n";
    let case = Case { files: Some(table(&["pytest.ini", "ui/cart.py", "ui/cart.glade"])), ..spec(text) };
    assert_eq!(case.outcome(), "allow ui/cart.py ui/cart.glade");
}

#[test]
fn a_command_that_sources_a_file_is_run_by_bash() {
    assert!(spec("# T\n## Verification\n```sh\nsource env.sh\npytest\n```\n").plan().checks[0].bash);
}

#[test]
fn a_row_or_a_record_may_give_a_commands_directory() {
    let case = |text| (Case { files: Some(table(&["web/package.json"])), ..spec(text) }, "check cd web && npm test");
    assert_outcomes([
        case("# T\n## Verification\n| Dir | Command |\n|---|---|\n| `web/` | `npm test` |\n"),
        case("---\nverify: [{cwd: web, run: npm test}]\n---\n# T\n"),
        case("---\nverify:\n  - path: web\n    run: npm test\n---\n# T\n"),
    ]);
}

#[test]
fn a_file_with_a_space_needs_no_backticks_if_it_exists() {
    let case = Case {
        files: Some(table(&["pytest.ini", "docs/my notes.md"])),
        ..spec("# T\n## Out of bounds\n- docs/my notes.md\n")
    };
    assert_outcomes([(case, "deny docs/my notes.md")]);
}

#[test]
fn a_bare_name_is_sought_in_hidden_directories_last() {
    let files = table(&["pytest.ini", ".github/workflows/ci.yml", ".old/dates.py", "shop/dates.py"]);
    let case = Case { files: Some(files), ..spec("# T\n## In bounds\n- `dates.py`\n## Out of bounds\n- `ci.yml`\n") };
    assert_outcomes([(case, "allow shop/dates.py; deny .github/workflows/ci.yml")]);
}

#[test]
fn a_command_away_from_its_manifest_is_not_gathered() {
    let case = |text: &str| Case { files: Some(table(&["api/go.mod", "api/a.go"])), ..spec(format!("# T\n{text}\n")) };
    assert_outcomes([
        (case("`go vet ./...` must pass."), ""),
        (case("`go vet ./api/...` must pass."), "check cd api && go test ./..., go vet ./api/..."),
        (case("## Verification\n- `go test ./...`"), "check go test ./..."),
    ]);
    let notes = case("## Verification\n- `go test ./...`").plan().notes;
    assert!(notes[0].starts_with("spec.md:3: its manifest lies in another directory"), "{notes:?}");
}

#[test]
fn a_gathered_command_that_also_has_a_cd_is_pointed_out() {
    let text = "# T\n## Steps\n1. Run `cd web && npm run lint`.\n## Done when\n- `npm run lint` passes\n";
    let notes = Case { files: Some(table(&["package.json", "web/package.json"])), ..spec(text) }.plan().notes;
    assert_eq!(notes[1], "spec.md:5: run at the root, though the spec also gives it a cd: `npm run lint`", "{notes:?}");
}

#[test]
fn a_script_of_the_manifest_that_never_ends_is_no_check() {
    let manifest = r#"{"scripts": {"test": "vitest run", "look": "vitest --ui", "again": "tsc && jest --watch",
        "e2e": "npx cypress open", "tdd": "mocha --ui tdd", "both": "npm start & jest", "once": "ng e2e --watch false"}}"#;
    let files = FileTable(["package.json", "web/package.json"].map(|it| (it.into(), manifest.into())).into());
    let is_run = |command: &str| {
        let text = format!("# T\n## Verification\n- `npm test`\n- `{command}`\n");
        let plan = Case { files: Some(files.clone()), ..spec(text) }.plan();
        let is_noted = plan.notes.contains(&format!("spec.md:4: not run, as it never ends: `{command}`"));
        assert_eq!(plan.checks.len(), if is_noted { 1 } else { 2 }, "{command}");
        !is_noted
    };
    for command in ["npm run look", "cd web && yarn again", "pnpm e2e", "npx playwright test --ui"] {
        assert!(!is_run(command), "{command}");
    }
    for command in [
        "npm run tdd",
        "npm run both",
        "npm run once",
        "CI=1 npm run again",
        "npm run again -- --watch=false",
        "npm test dev",
    ] {
        assert!(is_run(command), "{command}");
    }
}
