use super::*;

fn detected(files: &[(&str, &str)]) -> Vec<String> {
    let plan = Case { files: Some(FileTable::of(files)), ..Case::default() }.resolve();
    plan.map(|plan| plan.checks.into_iter().map(|check| check.name).collect()).unwrap_or_default()
}

fn script(command: &str) -> String {
    serde_json::json!({"scripts": {"test": command}}).to_string()
}

#[test]
fn each_ecosystem_gets_a_command_that_runs_everything() {
    let (jest, vitest) = (script("jest --watch --bail"), script("tsc && vitest"));
    let pytest = "python -m pytest -q --continue-on-collection-errors";
    let cmake = "cmake -S . -B build && cmake --build build && ctest --test-dir build --output-on-failure";
    let cases: &[(&[(&str, &str)], &str)] = &[
        (&[("Cargo.toml", ""), ("pyproject.toml", ""), ("Makefile", "test:")], "cargo test --workspace --no-fail-fast"),
        (&[("go.mod", "")], "go test ./..."),
        (
            &[("go.work", "go 1.22\nuse (\n ./a // x\n ./b\n)"), ("a/go.mod", ""), ("b/go.mod", "")],
            "go test ./a/... ./b/...",
        ),
        (&[("pom.xml", ""), ("mvnw", "")], "./mvnw -B --fail-at-end test"),
        (&[("build.gradle.kts", ""), ("gradlew", "")], "./gradlew test --continue"),
        (&[("Package.swift", "")], "swift test"),
        (&[("CMakeLists.txt", "ENABLE_TESTING ()")], cmake),
        (&[("CMakeLists.txt", ""), ("build/release.sh", "")], &cmake.replace(" build", " cmake-build")),
        (&[("CMakeLists.txt", "include(CTest)"), ("Makefile", "test:")], "make -k test"),
        (&[("CMakeLists.txt", "add_library(native a.c)"), ("go.mod", "")], "go test ./..."),
        (&[("Shop.sln", ""), ("src/Shop/Shop.csproj", "")], "dotnet test"),
        (&[("Shop.csproj", "")], "dotnet test"),
        (&[("A.sln", "\"a.csproj\""), ("B.sln", "\"a.csproj\" \"b.csproj\""), ("a.csproj", "")], "dotnet test B.sln"),
        (&[("Shop.csproj", ""), ("Specs/Specs.csproj", "Include=\"xunit\"")], "dotnet test Specs/Specs.csproj"),
        (&[("src/A/A.csproj", ""), ("tests/A.Tests/A.Tests.csproj", "")], "dotnet test tests/A.Tests/A.Tests.csproj"),
        (&[("A/A.csproj", ""), ("A.Tests/A.Tests.csproj", "")], "cd A.Tests && dotnet test"),
        (&[("Makefile", "test := 1\nall check: a\n\ttest: x")], "make -k check"),
        (&[("package.json", &jest)], "npm test -- --verbose --watch=false --bail=0"),
        (&[("package.json", &vitest), ("yarn.lock", "")], "yarn test --run --reporter=verbose"),
        (
            &[("package.json", r#"{"packageManager": "pnpm@9", "devDependencies": {"jest": "1"}}"#)],
            "pnpm exec jest --verbose",
        ),
        (
            &[("package.json", "{}"), ("pnpm-workspace.yaml", ""), ("packages/a/package.json", &vitest)],
            "pnpm -r --no-bail run test --run --reporter=verbose",
        ),
        (&[("pytest.ini", ""), (".venv/pyvenv.cfg", ""), ("uv.lock", "")], &format!(".venv/bin/{pytest}")),
        (
            &[("pyproject.toml", "[project.optional-dependencies]\ntest = ['pytest']"), ("uv.lock", "")],
            &format!("uv run --extra test {pytest}"),
        ),
        (&[("pyproject.toml", "pytest"), ("poetry.lock", "")], &format!("poetry run {pytest}")),
        (&[("tox.ini", "[pytest]\naddopts = -x"), ("uv.lock", "")], &format!("uv run {pytest} --maxfail=0")),
        (
            &[("setup.py", ""), ("venv/pyvenv.cfg", ""), ("tests/test_a.py", "")],
            "venv/bin/python -m unittest discover -v -s tests",
        ),
        (&[("services/my api/go.mod", ""), ("examples/a/Cargo.toml", "")], "cd 'services/my api' && go test ./..."),
    ];
    for (files, expected) in cases {
        assert_eq!(detected(files), [*expected]);
    }
}

#[test]
fn every_language_with_tests_is_run() {
    assert_eq!(detected(&[("go.mod", ""), ("package.json", &script("node --test"))]), ["go test ./...", "npm test"]);
}

#[test]
fn a_manifest_that_does_not_parse_does_not_leave_its_language_out() {
    let trailing_comma = r#"{"scripts": {"test": "jest",}}"#;
    assert_eq!(detected(&[("go.mod", ""), ("package.json", trailing_comma)]), ["go test ./...", "npm test"]);
}

#[test]
fn a_part_does_not_stand_in_for_a_project_that_we_cannot_run() {
    assert_eq!(detected(&[("meson.build", ""), ("web/package.json", &script("jest"))]), [""; 0]);
}

fn detected_among(paths: &str) -> Vec<String> {
    let tested = script("node --test");
    let text = |path: &str| if path.contains("tested/") { tested.as_str() } else { "{}" };
    detected(&Vec::from_iter(paths.split(' ').map(|path| (path, text(path)))))
}

#[test]
fn a_nested_project_does_not_stand_in_for_the_one_around_it() {
    for paths in [
        "app/pubspec.yaml app/lib/main.dart app/android/build.gradle",
        "pubspec.yaml android/settings.gradle.kts",
        "pubspec.yaml smoke_test.py test/page_test.dart",
        "package.json App.tsx android/build.gradle",
        "mobile/package.json mobile/app/index.tsx mobile/android/build.gradle",
        "package.json pages/Home.vue src-tauri/Cargo.toml",
        "package.json www/js/index.js tested/package.json",
        "package.json pyproject.toml shop/cart.py tested/package.json",
        "gleam.toml src/shop.gleam tested/package.json",
        "project.godot android/plugin/build.gradle",
    ] {
        assert_eq!(detected_among(paths), [""; 0], "{paths}");
    }
}

#[test]
fn a_folder_of_tools_and_projects_is_looked_into() {
    for (paths, directory) in [
        ("package.json eslint.config.js .prettierrc.js scripts/release.js e2e/a.ts api/go.mod", "api"),
        ("package.json deploy.sh web/package.json web/src/a.ts api/go.mod api/static/a.js", "api"),
        ("src/README.md src/api/go.mod", "src/api"),
        ("app/pubspec.yaml app/android/build.gradle services/api/go.mod", "services/api"),
    ] {
        assert_eq!(detected_among(paths), [format!("cd {directory} && go test ./...")], "{paths}");
    }
}

#[test]
fn nothing_is_guessed_and_only_commands_that_need_a_check_mind() {
    let files = Some(FileTable::of(&[("package.json", &script("echo \"Error: no test specified\" && exit 1"))]));
    let needing = |needs| Case { files: files.clone(), needs: Some(needs), ..Case::default() };
    assert_outcomes([
        (needing(Needs::Everything), "error: --check"),
        (needing(Needs::Checks), "error: git loop check -- COMMAND"),
        (needing(Needs::Settings), ""),
        (needing(Needs::Limits), ""),
    ]);
}

#[test]
fn a_workspace_is_built_first_unless_turborepo_does_that() {
    let waits = r#"{"tasks": {"test": {"dependsOn": ["^build"]}}}"#;
    for (script, tasks, is_built) in
        [("turbo test", waits, false), ("turbo test --parallel", waits, true), ("turbo test", r#"{"tasks": {}}"#, true)]
    {
        let found = detected(&[
            ("package.json", &format!(r#"{{"workspaces": ["*"], "scripts": {{"test": "{script}"}}}}"#)),
            ("turbo.json", tasks),
            (".gitignore", "dist"),
            ("a/package.json", r#"{"name": "a", "main": "dist/a.js", "scripts": {"build": "tsc"}}"#),
            ("a/dist/a.js", ""),
            ("b/package.json", r#"{"name": "b", "dependencies": {"a": "*"}, "scripts": {"test": "mocha"}}"#),
        ]);
        assert_eq!(found[0].starts_with("npm run build -w a && "), is_built, "{script} {tasks}");
    }
}
