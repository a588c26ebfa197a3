//! What is switched on around a check, so that its runner reports every test and trusts no stale cache.

mod probes;
mod report_files;
mod thorough;
mod workers;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::lang::python::bytecode;
use crate::lang::rust::build_cache;
use crate::model::path::RepoPath;
use crate::model::plan::{Check, CommandLine};
use crate::model::text::shell_word;
use crate::shell::chain::plain_words;
use crate::sys::environment::Environment;
use crate::sys::{dirs, disk, stat};
use crate::verdict::OutputReader;

pub struct Setting<'a> {
    pub check: &'a Check,
    /// The worktree's root. The check runs in its `cwd` under this.
    pub root: &'a Path,
    /// A private directory that outlasts the check.
    pub scratch: &'a Path,
    pub jobs: Option<u32>,
    /// Run to the end, even where the command would stop at a failure.
    pub thorough: bool,
    /// A person sees the output as it comes.
    pub is_shown: bool,
    /// The topmost ignored entries of the tree.
    pub ignored: &'a [RepoPath],
    /// Files whose mtime is well before their last write.
    pub backdated: &'a dyn Fn() -> Vec<RepoPath>,
}

pub struct Instruments {
    command: CommandLine,
    /// `None` for a command that can start no runner.
    watched: Option<Watched>,
}

pub struct Watched {
    /// This run's own directory, made by whoever first writes to it.
    directory: PathBuf,
    started: i64,
    places: report_files::Places,
    runs_every_step: bool,
}

impl Setting<'_> {
    pub fn directory(&self) -> PathBuf {
        self.root.join(self.check.cwd.as_path())
    }

    /// Whether one of the project's files, in the check's directory or at the root, holds `word`.
    pub fn mentions(&self, files: &[&str], word: &str) -> bool {
        let directories = self.check.cwd.as_path().ancestors().map(|directory| self.root.join(directory));
        let mut paths = directories.flat_map(|directory| files.iter().map(move |file| directory.join(file)));
        paths.any(|path| fs::read(path).is_ok_and(|text| memchr::memmem::find(&text, word.as_bytes()).is_some()))
    }
}

impl Instruments {
    pub fn prepare(setting: Setting, env: &mut Environment) -> Result<Self> {
        let mut command = setting.check.run.clone();
        if runs_no_code(&command) {
            return Ok(Self { command, watched: None });
        }
        if !setting.is_shown {
            command = build_cache::without_quiet(command);
        }
        let started = stat::file_clock();
        let name = format!("run-{}-{}", std::process::id(), jiff::Timestamp::now().as_nanosecond());
        let places = report_files::Places::new(&setting);
        let mut watched = Watched { directory: setting.scratch.join(name), started, places, runs_every_step: false };

        let probes = probes::switch_on(&setting, &watched.directory, env)?;
        ask_for_every_test(env);
        workers::cap(&setting, env);
        bytecode::drop_stale(&setting, &watched.directory, env);
        build_cache::isolate(&setting, env);
        forget_gradle_results(&setting);
        if setting.thorough {
            thorough::go_past_failures(&probes, env);
            if let Some(rewritten) = thorough::run_every_step(&command, &watched.directory) {
                (command, watched.runs_every_step) = (rewritten, true);
            }
        }
        Ok(Self { command: build_before_ctest(&setting).unwrap_or(command), watched: Some(watched) })
    }

    pub fn command(&self) -> &CommandLine {
        &self.command
    }

    /// Feeds the reports that were written during the run.
    pub fn collect(self, reader: &mut OutputReader) {
        let Some(watched) = &self.watched else { return };
        let mut files: Vec<_> = entries(&watched.directory).collect();
        files.sort();
        for file in &files {
            match (file.extension().and_then(|extension| extension.to_str()), fs::read(file)) {
                (Some("xml"), Ok(xml)) => reader.feed_junit(None, &xml),
                (Some(runner), Ok(json)) => reader.feed_report(runner, &json),
                _ => {}
            }
        }
        for (writer, file) in watched.places.written_since(watched.started) {
            fs::read(file).inspect(|xml| reader.feed_junit(writer, xml)).ok();
        }
        if watched.runs_every_step {
            reader.ran_every_step(files.iter().any(|file| file.ends_with(thorough::OTHER_FAILURE)));
        }
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        disk::remove(&self.directory).ok();
    }
}

/// The paths in a directory; none if it cannot be read.
pub fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn runs_no_code(command: &CommandLine) -> bool {
    const PROGRAMS: [&str; 14] = [
        "true",
        "false",
        "test",
        "[",
        "echo",
        "sleep",
        "cat",
        "grep",
        "diff",
        "cmp",
        "ruff",
        "shellcheck",
        "gofmt",
        "rustfmt",
    ];
    plain_words(command).is_some_and(|words| words.first().is_some_and(|program| PROGRAMS.contains(&program.as_str())))
}

/// For the runners whose text can name every test.
pub fn ask_for_every_test(env: &mut Environment) {
    // The variable hides what `go env -w` saved.
    if env.get("GOFLAGS").is_none_or(|flags| flags.is_empty()) {
        let base = if cfg!(target_os = "macos") {
            dirs::home().map(|it| it.join("Library/Application Support"))
        } else {
            dirs::config()
        };
        let file = env.get("GOENV").map(PathBuf::from).or(base.ok().map(|base| base.join("go/env")));
        let saved = file.and_then(|file| fs::read_to_string(file).ok()).unwrap_or_default();
        saved.lines().filter_map(|line| line.strip_prefix("GOFLAGS=")).for_each(|flags| env.set("GOFLAGS", flags));
    }
    // A plain `-v` would also make `go build` and `go run` print; `-count` turns off the cache of results.
    env.prepend("GOFLAGS", " ", "-test.v=true -test.count=1");
    env.set_default("NEXTEST_STATUS_LEVEL", "skip");
    // Under its progress bar nextest ends no line, and leaves that to the terminal's wrapping.
    env.set_default("NEXTEST_SHOW_PROGRESS", "counter");
    env.set_default("TESTOPTS", "-v");
    env.set_default("CTEST_OUTPUT_ON_FAILURE", "1");
}

/// Gradle skips a test task whose declared inputs and outputs are unchanged, whatever else its tests read.
pub fn forget_gradle_results(setting: &Setting) {
    if setting.check.run.to_string().contains("gradle") {
        let builds = setting.ignored.iter().filter(|path| path.name() == b"build");
        for task in builds.flat_map(|build| entries(&setting.root.join(build.as_path()).join("test-results"))) {
            disk::remove(&task.join("binary")).ok();
        }
    }
}

/// ctest runs whatever was built last.
pub fn build_before_ctest(setting: &Setting) -> Option<CommandLine> {
    let words = plain_words(&setting.check.run).filter(|words| words.first().is_some_and(|word| word == "ctest"))?;
    let value = |flag: &str| words.iter().position(|word| word == flag).and_then(|at| words.get(at + 1));
    let build = value("--test-dir").map_or(".", String::as_str);
    let configuration = value("-C").map(|name| format!(" --config {}", shell_word(name))).unwrap_or_default();
    let command = format!("cmake --build {}{configuration} && {}", shell_word(build), setting.check.run);
    setting.directory().join(build).join("CMakeCache.txt").exists().then_some(CommandLine::Shell(command))
}
