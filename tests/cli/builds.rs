//! Build directories stay warm and results are never replayed, with the toolchains of `scripts/test --all`.

use crate::harness::*;
use crate::trust::project_of;

/// Such as `gradle`. Its one failing test is mended.
fn green_project(table: &str) -> Project {
    let project = project_of(table);
    project.sh("git grep -l 'start + 0' | xargs sed -i 's/start + 0/start + 1/'; git commit -qam fix");
    project
}

#[test]
#[ignore]
fn gradle_runs_a_test_again_whose_undeclared_input_changed() {
    let project = green_project(include_str!("trust/gradle.cases"));
    let reads = r#"assertEquals("ok", java.nio.file.Files.readString(java.nio.file.Path.of("state.txt")))"#;
    let test = format!(
        "import static org.junit.jupiter.api.Assertions.*;\n\
         class StateTest {{ @org.junit.jupiter.api.Test void isOk() throws Exception {{ {reads}; }} }}\n"
    );
    project.commit(&[("src/test/java/StateTest.java", &test), ("Makefile", "test:\n\tgradle test\n")]);
    for command in [&["gradle", "test", "--build-cache"][..], &["make", "test"]] {
        project.commit(&[("state.txt", "ok")]);
        project.sh("gradle test");
        project.commit(&[("state.txt", "broken")]);
        let check = project.plain(&[&["check", "--"], command].concat()).exits(RED);
        check.says("StateTest > isOk").says("compileJava UP-TO-DATE");
    }
    // A new checker takes its classes from the build cache, and no result.
    project.plain(&["check", "--snapshot", "--", "gradle", "test"]).exits(RED).says("compileJava FROM-CACHE");
}

#[test]
#[ignore]
fn cmake_is_detected_and_compiles_only_what_changed() {
    let project = green_project(include_str!("trust/cmake.cases"));
    let compiled = || project.plain(&["check", "--snapshot"]).exits(GREEN).text().matches("Building C object").count();
    assert_eq!(compiled(), 3);
    project.sh("echo '// more' >> src/days.c");
    assert_eq!(compiled(), 1);
    project.sh("echo '# more' >> CMakeLists.txt");
    assert_eq!(compiled(), 0);
    // No check that does not build may find the last one's programs.
    project.plain(&["check", "--snapshot", "--", "build/end_test"]).exits(INCONCLUSIVE);
}

#[test]
#[ignore]
fn dotnet_is_detected_and_compiles_only_what_changed() {
    let project = green_project(include_str!("trust/dotnet.cases"));
    let built_at = || {
        project.plain(&["check", "--snapshot"]).exits(GREEN).says("Passed:     2");
        project.sh("find \"$HOME\" -path '*/Days/obj/Debug/net10.0/Days.dll' -printf '%T@'")
    };
    let first = built_at();
    project.sh("echo '// more' >> Days.Tests/DaysTests.cs");
    assert!(!first.is_empty() && built_at() == first);
    assert_ne!(project.plain(&["check", "--snapshot", "--", "dotnet", "test", "--no-build"]).code, GREEN);
}
