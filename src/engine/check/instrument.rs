//! Sets up what makes a check's runner report every test, and reads the reports afterwards.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::narrow;
use crate::lang::check_run::{CheckRun, CheckSetting, FAILED_TASKS};
use crate::lang::selection::Selection;
use crate::lang::{self, TOOLCHAINS};
use crate::model::error::Problem;
use crate::model::exit::Code;
use crate::model::hash::hash_parts;
use crate::model::plan::CommandLine;
use crate::model::text::shell_word;
use crate::shell::line;
use crate::sys::disk;
use crate::sys::environment::Environment;
use crate::sys::stat::{self, Stat};
use crate::verdict::OutputReader;

/// A file that says that a step failed which runs no tests.
const OTHER_FAILURE: &str = "other-failure";
/// A directory for the reports of sessions that are still going on.
const SO_FAR: &str = "so-far";
const LARGEST_REPORT: u64 = 256 << 20;

pub struct Instruments<'a> {
    pub run: CheckRun<'a>,
    started: i64,
    runs_every_step: bool,
}

impl<'a> Instruments<'a> {
    /// `None` for a command that can start no runner. `scratch` is a private directory that outlasts the check.
    pub fn prepare(
        setting: CheckSetting<'a>,
        only: Option<Selection>,
        scratch: &Path,
        env: &Environment,
    ) -> Result<Option<Self>> {
        let command = setting.check.run.clone();
        let program = line::plain_words(&command).and_then(|words| words.into_iter().next());
        if program.is_some_and(|program| lang::is_known(|facts| facts.programs_that_run_no_code, program)) {
            return Ok(None);
        }
        let started = stat::file_clock();
        // One core stays free, so that a check leaves a shared machine usable.
        let all_but_one = || std::thread::available_parallelism().ok().map(|it| it.get() - 1).filter(|&it| it >= 3);
        let mut run = CheckRun {
            command,
            env: env.clone(),
            probes: install_probes(scratch).with_context(|| format!("cannot write in {}", scratch.display()))?,
            reports: scratch.join(format!("run-{}-{}", std::process::id(), jiff::Timestamp::now().as_nanosecond())),
            probe_options: Default::default(),
            workers: setting.jobs.map(|jobs| jobs.max(1) as usize).or_else(all_but_one),
            setting,
        };
        TOOLCHAINS.iter().try_for_each(|toolchain| toolchain.before_check(&mut run))?;

        run.probe_options.iter().for_each(|(name, option)| run.env.prepend(name, " ", option));
        if run.setting.thorough {
            run.env.prepend("PATH", ":", run.probes.join("bin"));
        }
        let only = only.map(|selection| narrow::apply(&mut run, selection)).transpose()?;
        let for_probes = serde_json::json!({
            "only": only,
            "reports": run.reports.to_string_lossy(),
            "so_far": run.setting.tells_failures.then(|| run.reports.join(SO_FAR).to_string_lossy().into_owned()),
            "probes": run.probes.to_string_lossy(),
            "root": run.setting.root.to_string_lossy(),
            "thorough": run.setting.thorough,
            "jobs": run.setting.jobs,
            "options": run.probe_options,
        });
        run.env.set("GIT_LOOP_PROBE", for_probes.to_string());
        let mut runs_every_step = false;
        if run.setting.thorough
            && let Some(rewritten) = run_every_step(&run.command, &run.reports)
        {
            (run.command, runs_every_step) = (rewritten, true);
        }
        Ok(Some(Self { run, started, runs_every_step }))
    }

    pub fn reports_so_far(&self) -> PathBuf {
        self.run.reports.join(SO_FAR)
    }

    /// Feeds `reader` the reports that were written during the run.
    pub fn collect(self, reader: &mut OutputReader) -> Result<()> {
        for file in disk::entries(&self.run.reports) {
            match file.extension().and_then(|extension| extension.to_str()) {
                Some("xml") => reader.feed_junit(None, &read_report(&file)?),
                Some(runner) => reader.feed_report(runner, &read_report(&file)?),
                None if file.ends_with(FAILED_TASKS) => {
                    reader.went_past(&String::from_utf8_lossy(&read_report(&file)?))
                }
                None => {}
            }
        }
        let is_fresh = |stat: Stat| stat.mtime >= self.started && stat.size <= LARGEST_REPORT;
        let mut reports: Vec<_> = TOOLCHAINS.iter().flat_map(|toolchain| toolchain.junit_reports(&self.run)).collect();
        reports.retain(|(_, file)| file.extension().is_some_and(|it| it == "xml") && file.is_file());
        reports.sort_by(|left, right| left.1.cmp(&right.1));
        reports.dedup_by(|later, earlier| later.1 == earlier.1);
        for (runner, file) in reports.into_iter().filter(|(_, file)| Stat::of(file).is_some_and(is_fresh)) {
            reader.feed_junit(runner, &read_report(&file)?);
        }
        if self.runs_every_step {
            reader.ran_every_step(self.run.reports.join(OTHER_FAILURE).exists());
        }
        Ok(())
    }
}

impl Drop for Instruments<'_> {
    fn drop(&mut self) {
        disk::remove(&self.run.reports).ok();
    }
}

/// A report that cannot be read may name a failure that the exit code hides.
fn read_report(file: &Path) -> Result<Vec<u8>, Problem> {
    fs::read(file).map_err(|error| {
        let message = format!("cannot read the test report {}: {error}", file.display());
        Problem::new(Code::Inconclusive, message).hint("have the check write it so that you may read it")
    })
}

/// Returns their directory. It is named after its content, so that several versions of git loop can share a machine.
fn install_probes(scratch: &Path) -> Result<PathBuf> {
    let files = || lang::facts().flat_map(|facts| facts.probe_files);
    let directory = scratch.join(format!("probes-{}", hash_parts(files().map(|(_, content)| content))));
    if directory.exists() {
        return Ok(directory);
    }
    let draft = tempfile::tempdir_in(scratch)?;
    for (name, content) in files() {
        let file = draft.path().join(name);
        fs::create_dir_all(file.parent().unwrap_or(&file))?;
        fs::write(&file, content)?;
        fs::set_permissions(&file, fs::Permissions::from_mode(0o700))?;
    }
    // All at once, since another check may be doing the same.
    match fs::rename(draft.path(), &directory) {
        Err(error) if !directory.exists() => Err(error.into()),
        _ => Ok(directory),
    }
}

/// Rewrites `tests && more` so that `more` runs after failing tests, and the whole still fails.
fn run_every_step(command: &CommandLine, directory: &Path) -> Option<CommandLine> {
    let steps = line::steps(command).filter(|_| lang::commands::goes_on_after_tests(command))?;
    let directory = shell_word(&directory.to_string_lossy());
    let steps = steps.into_iter().map(|step| match lang::commands::runs_tests(step) {
        true => format!("{step} || git_loop_status=$?"),
        false => format!("{step} || {{ set -- $?; mkdir -p {directory}; : >{directory}/{OTHER_FAILURE}; exit $1; }}"),
    });
    Some(CommandLine::Shell(steps.chain(["exit ${git_loop_status:-0}".into()]).collect::<Vec<_>>().join("\n")))
}
