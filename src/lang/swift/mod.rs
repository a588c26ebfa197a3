//! Swift.

mod selection;
mod spoiling;
pub mod swift_testing;
mod toolchain;
pub mod xctest;
mod xctest_parallel;

use crate::lang::facts::Facts;
use crate::lang::language::Language;
use crate::lang::name_links::NameLinks;
use crate::lang::sandbox_needs::SandboxNeeds;
use crate::lang::syntax::Grammar;
use crate::model::names::Names;
use crate::shell::programs::Programs;
use crate::verdict::runner::Runner;

pub struct Swift;

const FACTS: Facts = Facts {
    name: "Swift",
    sandbox: SandboxNeeds::caches("~/.swiftpm/ ~/Library/org.swift.swiftpm ~/Library/Developer/Xcode/DerivedData"),
    spec_words: Names("swift ios"),
    programs: Names("swift xcodebuild swiftlint"),
    selectors: selection::SELECTORS,
    spoilers: &[spoiling::SPOILER],
    extensions: Names("swift"),
    manifests: Names("Package.swift *.xcodeproj"),
    lockfiles: &[("Package.swift", Names("Package.resolved")), ("Podfile", Names("Podfile.lock"))],
    test_files: Names("*Test *Tests"),
    caches: &[(Names(".build"), Names("Package.swift"))],
    build_files: Names("Package@swift-* Podfile *.xcconfig *.xcworkspace *.xctestplan"),
    name_links: NameLinks {
        queries: &[(Names("swift"), include_str!("names.scm"))],
        starts_anything: Names("XCUIApplication executableURL"),
    },
    test_commands: &[("Package.swift", "swift test")],
    grammars: &[Grammar::new(
        "swift",
        || tree_sitter_swift::LANGUAGE.into(),
        include_str!("swift.scm"),
        include_str!("swift.doubts.scm"),
    )],
    commands: Programs {
        test_runners: Names("swift:test xcodebuild:test"),
        linters: Names("swiftlint"),
        ..Programs::NONE
    },
    ..Facts::NONE
};

impl Language for Swift {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn runners(&self) -> &'static [Runner] {
        &[swift_testing::RUNNER, xctest::RUNNER, xctest_parallel::RUNNER]
    }
}
