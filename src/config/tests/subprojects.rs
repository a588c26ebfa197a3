use super::*;

const FILES: [&str; 9] = [
    "README.md",
    "package.json",
    "src/index.js",
    "shared/rates.csv",
    "day [2]/go.mod",
    "day [2]/run.sh",
    "day [2]/src/tax/tax.go",
    "day [2]/src/tax/rate.go",
    "day [2]/specs/tax.md",
];

/// The plan's paths, and each check with its directory.
fn read(text: &str, typed: &[&str]) -> String {
    let path = "day [2]/specs/tax.md";
    let plan = resolve(Request {
        files: &table(&FILES),
        spec: Some(Source { shown: path.into(), in_repo: Some(path.into()), bytes: text.into() }),
        repo_config: None,
        user_config: None,
        flags: Flags { checks: typed.iter().copied().map(String::from).collect(), ..Flags::default() },
        root: Path::new("/home/dev/shop"),
        cwd: RepoPath::default(),
        needs: Needs::Everything,
    });
    let Plan { limits, checks, setup, .. } = plan.unwrap();
    let paths = |patterns: &[Pattern]| patterns.iter().map(|it| it.text.clone()).collect::<Vec<_>>().join(", ");
    let checks = checks.iter().map(|check| format!("{} in /{}", check.run, check.cwd));
    let parts = [paths(&limits.allow), paths(&limits.deny)].into_iter().chain(setup).chain(checks);
    parts.collect::<Vec<_>>().join("; ").replace("day [2]", "~")
}

fn sections(allow: &str, deny: &str, command: &str) -> String {
    format!("# Tax\n## In bounds\n{allow}\n## Out of bounds\n{deny}\n## Verification\n```sh\n{command}\n```\n")
}

#[test]
fn a_spec_is_read_from_its_project_where_only_that_fits() {
    for ((allow, deny, command), expected) in [
        (
            ("`src/tax/tax.go`", "`rate.go`", "go test ./..."),
            "~/src/tax/tax.go; ~/src/tax/rate.go; go test ./... in /~",
        ),
        // The path fits both places, so the command decides.
        (("`src/new.go`", "`*.lock`", "./run.sh"), "~/src/new.go; *.lock; ./run.sh in /~"),
        (("`src/`", "`README.md`", "go test ./..."), "~/src/; ~/README.md, README.md; go test ./... in /~"),
        (
            ("`src/tax/*.go`, `../shared/rates.csv`", "`README.md`", "sh shared/lint.sh"),
            "day [[]2[]]/src/tax/*.go, shared/rates.csv; ~/README.md, README.md; sh shared/lint.sh in /",
        ),
        // Written from the root.
        (("`day [2]/src/tax/tax.go`", "`go.mod`", "go vet ./..."), "~/src/tax/tax.go; go.mod; go vet ./... in /"),
        (("`tax.go`", "`*.lock`", "cd 'day [2]' && ./run.sh"), "~/src/tax/tax.go; *.lock; cd '~' && ./run.sh in /"),
        (("`src/index.js`", "`*.lock`", "npm test"), "src/index.js; *.lock; npm test in /"),
    ] {
        assert_eq!(read(&sections(allow, deny, command), &[]), expected);
    }
}

#[test]
fn front_matter_flags_and_detection_follow_it_there() {
    let front = "+++\nallow = ['src/tax']\nsetup = './run.sh'\n+++\n# Tax\n";
    assert_eq!(read(front, &[]), "~/src/tax; ; cd '~' && ./run.sh; go test ./... in /~");
    assert_eq!(read("# Tax\n", &["./run.sh"]), "; ; ./run.sh in /~");
}

#[test]
fn the_project_around_a_spec_is_checked_though_detection_stops_above_it() {
    let files = table(&["api/go.mod", "labs/fares/Cargo.toml", "labs/todo/Todo.sln", "worker/pyproject.toml"]);
    let checks = |spec: &str| super::super::detect::checks_for(&files, &"".into(), Some(&spec.into())).unwrap().value;
    let places = |spec| Vec::from_iter(checks(spec).iter().map(|check| check.cwd.to_string()));
    assert_eq!(places("labs/fares/specs/a.md"), ["labs/fares", "api"]);
    assert_eq!(places("labs/todo/specs/a.md"), ["labs/todo", "api"]);
    assert_eq!(places("worker/specs/a.md"), ["worker", "api"]);
    assert_eq!([places("api/a.md"), places("specs/a.md")], [["api"], ["api"]]);
}

#[test]
fn a_python_project_beside_another_is_checked_however_deep_its_tests_lie() {
    for test in ["backend/tests/unit/api/v1/test_a.py", "backend/src/acme/shop/core/tests/test_a.py"] {
        let checks = super::super::detect::checks(&table(&["api/go.mod", "backend/pyproject.toml", test])).unwrap();
        assert_eq!(Vec::from_iter(checks.value.iter().map(|it| it.cwd.to_string())), ["api", "backend"], "{test}");
    }
}
