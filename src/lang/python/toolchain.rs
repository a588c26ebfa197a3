//! Giving a worktree its virtualenvs, and loading the probe into Python.

use std::path::Path;

use anyhow::Result;

use super::bytecode;
use super::virtualenv::{self, extensions, install};
use crate::lang::toolchain::{
    CheckRun, Install, Lockfile, ProvisionRecord, Provisioned, Role, Site, Toolchain, expanded_commands,
};
use crate::model::error::Problem;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::Check;
use crate::model::text::shell_word;
use crate::shell::line;
use crate::sys::environment::Environment;
use crate::sys::mirror::CopyRule;
use crate::sys::tool::Tool;

const PYTEST_CONFIGS: Names = Names("pytest.ini .pytest.ini pytest.toml .pytest.toml pyproject.toml tox.ini setup.cfg");
const NO_REPORTS: &str = "no:junitxml";

impl Toolchain for super::Python {
    fn select_files(&self, site: &Site, record: &mut ProvisionRecord, files: &mut Provisioned) -> Result<()> {
        virtualenv::select_files(site, record, files)
    }

    /// Python checks bytecode against its source by itself.
    fn copy_rule(&self, source: &Path) -> Option<CopyRule> {
        source.ends_with("__pycache__").then_some(CopyRule::Once)
    }

    fn provision(&self, site: &Site, record: &mut ProvisionRecord, provisioned: &mut Provisioned) -> Result<()> {
        if site.role == Role::Checker {
            extensions::refuse_stale(site, &provisioned.copied)?;
        }
        // On Linux uv hard-links installed files to its cache, and so to the checkout's copies of them.
        if cfg!(target_os = "linux") && !site.top_files(Names("pyproject.toml")).is_empty() {
            provisioned.env.set("UV_LINK_MODE", "copy");
        }
        virtualenv::make_virtualenvs(site, record, &mut provisioned.env)
    }

    fn install(&self, site: &Site, record: &mut ProvisionRecord, lockfile: &Lockfile) -> Result<Option<Install>> {
        install::install(site, record, lockfile)
    }

    fn install_reads_source(&self, _: &Site, _: &RepoPath, words: &[String]) -> bool {
        install::install_copies_the_project(words)
    }

    /// `uv venv` would ask before it replaces our copy, and nobody is there to answer.
    fn before_setup(&self, env: &mut Environment) {
        env.set_default("UV_VENV_CLEAR", "1");
    }

    /// The sources of built extensions, and the file in `pip install -r requirements/test.txt`.
    fn setup_inputs(&self, site: &Site) -> Vec<RepoPath> {
        let words = expanded_commands(&site.plan.setup.join("\n"), &Environment::default()).concat();
        let lists = words.windows(2).filter(|pair| matches!(&*pair[0], "-r" | "--requirement"));
        lists.map(|pair| pair[1].as_str().into()).chain(extensions::sources(site)).collect()
    }

    fn before_check(&self, run: &mut CheckRun) -> Result<()> {
        run.env.prepend("PYTHONPATH", ":", &run.probes);
        // A command that sets its own PYTHONPATH loses the probe, so pytest is also asked for a report, unless that
        // would replace one which the project asks for, or the plugin that writes it is switched off.
        let is_off = run.env.get("PYTEST_ADDOPTS").is_some_and(|it| it.to_string_lossy().contains(NO_REPORTS));
        if !is_off && !run.setting.mentions(PYTEST_CONFIGS, "junit") && !run.setting.command_mentions(NO_REPORTS) {
            let option = format!("--junitxml={}/pytest.xml", run.reports.display());
            run.probe_options.insert("PYTEST_ADDOPTS", shell_word(&option));
        }
        if run.setting.thorough {
            run.probe_options.entry("PYTEST_ADDOPTS").or_default().push_str(" --continue-on-collection-errors");
        }
        run.cap_workers("PYTEST_XDIST_AUTO_NUM_WORKERS");
        bytecode::drop_stale(run);
        Ok(())
    }

    fn diagnose(&self, check: &Check, worktree: &Path, env: &Environment) -> Option<Problem> {
        const FIND: &str = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))";
        let (words, directory) = (line::words(&check.run), worktree.join(check.cwd.as_path()));
        let [python, _, module] = words.first_chunk().filter(|[it, flag, _]| it.contains("python") && flag == "-m")?;
        let program = which::which_in(python, env.get("PATH"), &directory).ok()?;
        let is_there = Tool::new(&program, &directory, env).args(["-c", FIND, module]).output().ok()?.status.success();
        let install = format!("{python} -m pip install {module}");
        (!is_there).then(|| Problem::usage(format!("{python} has no module {module}")).hint(install))
    }
}
