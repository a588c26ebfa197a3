use super::*;

/// Each case in a fixture is a line `=== OUTCOME`, and then a spec.
fn cases(fixture: &str) -> impl Iterator<Item = (Case, &str)> {
    fixture.split("\n===").skip(1).map(|case| {
        let (expected, text) = case.split_once('\n').unwrap();
        (spec(format!("{}\n", text.trim_end())), expected.trim())
    })
}

pub const FIXTURES: [&str; 5] = [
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
            .map(|case| (case, expected))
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
    for part in ["spec.md:3: only the paths", "Any migration", "net lines", "3 files", "`git push` is not run"] {
        assert!(notes.contains(part), "{part} is not in\n{notes}");
    }
}

#[test]
fn a_flag_settles_its_own_doubt_and_a_command_ignores_what_it_does_not_need() {
    let vague = spec("# T\n## Allowed files\n- the date code\n## Budget\nSmall.\n## Verification\nTry it.\n");
    let flags = Flags { allow: vec!["shop".into()], budget: Some(5), ..Flags::default() };
    assert_outcomes([
        (vague.clone(), "error: spec.md:3…spec.md:5…spec.md:7…--allow…--budget…--check"),
        (Case { flags: flags.clone(), ..vague.clone() }, "error: names no command"),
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
