//! Java, Kotlin and the other languages of the JVM.

pub mod gradle;
pub mod maven;
mod selection;
mod settings;
mod spoiling;
mod toolchain;

use crate::lang::facts::Facts;
use crate::lang::folder::{DetectedCommand, Folder, detected};
use crate::lang::language::Language;
use crate::lang::name_links::NameLinks;
use crate::lang::part::Part;
use crate::lang::sandbox_needs::{DaemonVariable, SandboxNeeds};
use crate::lang::syntax::Grammar;
use crate::model::examination::Role;
use crate::model::names::Names;
use crate::shell::programs::Programs;
use crate::verdict::runner::Runner;

pub struct Jvm;

const INIT_SCRIPT: &str = "run-tests.gradle";

const FACTS: Facts = Facts {
    name: "JVM",
    sandbox: SandboxNeeds {
        caches: Names(
            "${GRADLE_USER_HOME:-~/.gradle}/ ~/.m2/repository/ ~/.m2/wrapper/ ~/.ivy2 ~/.sbt ~/.konan ~/.android",
        ),
        daemons: &[
            DaemonVariable::Append("GRADLE_OPTS", r#""-Dorg.gradle.daemon.registry.base={directory}/gradle""#),
            DaemonVariable::Append("GRADLE_OPTS", r#""-Dkotlin.daemon.options=runFilesPath={directory}/kotlin""#),
            DaemonVariable::Set("MVND_DAEMON_STORAGE", "{directory}/mvnd"),
        ],
    },
    spec_words: Names("kotlin java jvm android gradle maven"),
    programs: Names("gradle gradlew mvn mvnw"),
    probe_files: &[selection::GRADLE_SCRIPT, (INIT_SCRIPT, include_str!("run-tests.gradle"))],
    selectors: selection::SELECTORS,
    spoilers: spoiling::SPOILERS,
    extensions: Names("java kt scala groovy"),
    manifests: Names("pom.xml build.gradle.kts build.gradle settings.gradle.kts settings.gradle build.sbt"),
    lockfiles: &[("build.gradle", Names("gradle.lockfile")), ("build.gradle.kts", Names("gradle.lockfile"))],
    test_files: Names("*Test *Tests"),
    runner_settings: Names("junit-platform.properties testng.xml"),
    caches: &[
        (Names(".gradle .kotlin"), Names::NONE),
        (Names("target"), Names("pom.xml build.sbt")),
        (Names("build"), Names("build.gradle build.gradle.kts")),
    ],
    foreign_directories: Names("target"),
    build_inputs: Names("gradle-wrapper.jar maven-wrapper.jar local.properties"),
    search_path_variables: Names("CLASSPATH"),
    grammars: &[
        Grammar::new(
            "java",
            || tree_sitter_java::LANGUAGE.into(),
            include_str!("java.scm"),
            include_str!("java.doubts.scm"),
        ),
        Grammar::new(
            "kt",
            || tree_sitter_kotlin_ng::LANGUAGE.into(),
            include_str!("kotlin.scm"),
            include_str!("kotlin.doubts.scm"),
        ),
    ],
    test_settings: &[
        (Names("pom.xml"), Part::Outlined(Role::Harness, settings::pom)),
        (Names("build.gradle build.gradle.kts"), Part::Outlined(Role::Harness, settings::gradle)),
        (Names(".mvn/maven.config"), Part::Whole(Role::Harness)),
    ],
    build_files: Names("*.gradle *.gradle.kts gradle.properties gradlew* mvnw* *.versions.toml buildSrc build-logic"),
    name_links: NameLinks {
        queries: &[(Names("java"), include_str!("java_names.scm")), (Names("kt"), include_str!("kotlin_names.scm"))],
        starts_anything: Names(
            "SpringBootTest WebMvcTest WebFluxTest ComponentScan QuarkusTest MicronautTest testApplication Cucumber \
            ProcessBuilder",
        ),
    },
    listed_in_builds: Names("java"),
    commands: Programs {
        test_runners: Names(
            "mvn:test mvn:verify mvnw:test mvnw:verify gradle:test* gradle:*:test gradle:check gradlew:test* \
            gradlew:*:test gradlew:check",
        ),
        utilities: Names("javac kotlinc"),
        others: Names("java sbt lein"),
        ..Programs::NONE
    },
    ..Facts::NONE
};

impl Language for Jvm {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn runners(&self) -> &'static [Runner] {
        &[gradle::RUNNER, maven::RUNNER]
    }

    /// A Gradle build of its own has its own settings, and Maven's modules are named in the POM above them.
    fn includes(&self, outer: &Folder, inner: &Folder) -> Option<bool> {
        let (pom, name) = (outer.text("pom.xml"), String::from_utf8_lossy(inner.path.name()));
        let has_settings = inner.first_of(Names("settings.gradle.kts settings.gradle")).is_some();
        Some(!has_settings && (pom.is_empty() || pom.contains(&*name)))
    }

    fn detect(&self, folder: &Folder) -> Option<DetectedCommand> {
        let program = |wrapper: &str, installed: &str| {
            if folder.has(wrapper) { format!("./{wrapper}") } else { installed.to_owned() }
        };
        let gradle = folder.first_of(Names("build.gradle.kts build.gradle settings.gradle.kts settings.gradle"));
        match gradle.filter(|_| folder.has("gradlew") || !folder.has("pom.xml")) {
            Some(manifest) => detected(format!("{} test --continue", program("gradlew", "gradle")), manifest),
            None => detected(
                format!("{} -B --fail-at-end test", program("mvnw", "mvn")),
                folder.first_of(Names("pom.xml"))?,
            ),
        }
    }
}
