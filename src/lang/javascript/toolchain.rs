//! Copying installed packages so that they lead to the worktree, and loading the probe into node.

use std::path::Path;
use std::{fs, io};

use anyhow::Result;

use super::{install, local_packages, workspace, yarn};
use crate::lang::toolchain::{CheckRun, Install, Lockfile, ProvisionRecord, Provisioned, Site, Toolchain};
use crate::model::error::Problem;
use crate::model::files::Files;
use crate::model::layout::nearest;
use crate::model::names::Names;
use crate::model::path::RepoPath;
use crate::model::plan::Check;
use crate::model::text::shell_word;
use crate::shell::line;
use crate::sys::environment::Environment;
use crate::sys::mirror::CopyRule;
use crate::sys::relocation::{Relocation, real, replace_path};

/// Node's coverage leaves out what lies in `node_modules`.
pub const PROBE: &str = "node_modules/probe.cjs";
pub const LINES_PROBE: &str = "node_modules/lines.cjs";
const VITEST_CONFIGS: Names =
    Names("vitest.config.ts vitest.config.js vitest.config.mts vitest.config.mjs vite.config.ts vite.config.js");
const LARGEST_SHIM: u64 = 64 << 10;

impl Toolchain for super::JavaScript {
    /// `npm ci` starts by deleting `node_modules`, so a copy would be wasted.
    fn select_files(&self, site: &Site, _: &mut ProvisionRecord, files: &mut Provisioned) -> Result<()> {
        if site.plan.setup.iter().any(|command| command.trim_start().starts_with("npm ci")) {
            files.copied.retain(|path| path.as_bytes() != b"node_modules");
        }
        Ok(())
    }

    fn copy_rule(&self, source: &Path) -> Option<CopyRule> {
        match (source.parent()?.file_name()?.as_encoded_bytes(), source.file_name()?.to_str()?) {
            (b"node_modules", ".cache" | ".vite" | ".vite-temp" | ".vitest" | ".tmp") => Some(CopyRule::Never),
            (_, ".pnp.cjs" | ".pnp.js" | ".pnp.data.json") => Some(CopyRule::Rewrite(move_yarn_map)),
            // Package managers write the project's absolute path into these.
            (_, ".modules.yaml" | ".pnpm-workspace-state.json" | ".pnpm-workspace-state-v1.json") => {
                Some(CopyRule::Rewrite(relocate))
            }
            (b".bin", _) if source.metadata().ok()?.len() < LARGEST_SHIM => Some(CopyRule::Rewrite(relocate)),
            _ => None,
        }
    }

    fn provision(&self, site: &Site, _: &mut ProvisionRecord, provisioned: &mut Provisioned) -> Result<()> {
        // By default pnpm hard-links installed files to its store, and so to the checkout's copies of them.
        if !site.top_files(Names("pnpm-lock.yaml pnpm-workspace.yaml")).is_empty() {
            provisioned.env.set("npm_config_package_import_method", "clone-or-copy");
            provisioned.env.set("pnpm_config_package_import_method", "clone-or-copy");
        }
        workspace::keep_caches_apart(site, &mut provisioned.env);
        local_packages::refresh(site, &provisioned.copied)
    }

    fn install(&self, site: &Site, record: &mut ProvisionRecord, lockfile: &Lockfile) -> Result<Option<Install>> {
        Ok(install::install(site, record, lockfile))
    }

    fn install_reads_source(&self, site: &Site, directory: &RepoPath, words: &[String]) -> bool {
        let runs_scripts = !words.iter().any(|word| Names("--ignore-scripts corepack npx").has(word));
        runs_scripts && install::install_runs_a_build(site, directory)
    }

    /// Installers apply the patches in `patches`.
    fn setup_inputs(&self, site: &Site) -> Vec<RepoPath> {
        site.files_under(&"patches".into(), 1, &|path| path.extension() == b"patch")
    }

    fn build_command(&self, files: &dyn Files, built: &RepoPath) -> Option<String> {
        let is_ours = built.extension().is_empty() || super::FACTS.extensions.has(built.extension());
        let directory = nearest(files, built, Names("package.json")).filter(|_| is_ours)?;
        let manifest: serde_json::Value = serde_json::from_str(&files.text(&directory.join("package.json"))?).ok()?;
        let script = ["build", "generate", "codegen"].into_iter().find(|name| manifest["scripts"][name].is_string())?;
        let prefix =
            if directory.is_root() { String::new() } else { format!(" --prefix {}", shell_word(&directory.to_text())) };
        Some(format!("npm run {script}{prefix}"))
    }

    fn before_setup(&self, env: &mut Environment) {
        // pnpm would ask before it replaces our copy, and nobody is there to answer.
        env.set_default("npm_config_confirm_modules_purge", "false");
        // Version 10 heeds only this. Unlike `CI`, it changes no build.
        ["npm_config_ci", "pnpm_config_ci"].into_iter().for_each(|name| env.set_default(name, "true"));
    }

    fn before_check(&self, run: &mut CheckRun) -> Result<()> {
        // Node's permission model would refuse to read the probe, and end the process.
        if !run.command.to_string().contains("-permission")
            && !run.setting.mentions(Names("package.json"), "-permission ")
        {
            let option = |probe| {
                let path = run.probes.join(probe).to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
                format!("--require \"{path}\"")
            };
            run.probe_options.insert("NODE_OPTIONS", option(PROBE));
            // This one stays in the environment, since a test may run the code in a child process.
            if run.env.get(super::FACTS.lines_variable).is_some() {
                run.env.prepend("NODE_OPTIONS", " ", option(LINES_PROBE));
            }
        }
        workspace::before_check(run);
        // Bun names no passing test where it takes its caller for an agent.
        let is_in_an_agent = || ["AGENT", "CLAUDECODE", "REPL_ID"].iter().any(|name| run.env.get(name).is_some());
        if is_in_an_agent()
            && (run.setting.mentions(Names("package.json"), "bun") || run.setting.command_mentions("bun "))
        {
            run.env.set("AGENT", "0");
        }
        // Vitest leaves a core free by itself, and the variable would outrank the project's own setting.
        let is_limited = || ["Workers", "Parallelism"].iter().any(|word| run.setting.mentions(VITEST_CONFIGS, word));
        if run.setting.jobs.is_some() && !is_limited() {
            run.cap_workers("VITEST_MAX_WORKERS");
        }
        Ok(())
    }

    fn diagnose(&self, check: &Check, worktree: &Path, _: &Environment) -> Option<Problem> {
        let manager =
            line::programs(&check.run).into_iter().find(|program| Names("npm pnpm yarn bun npx").has(program))?;
        let manifest = fs::read_to_string(worktree.join(check.cwd.as_path()).join("package.json")).ok()?;
        let mut above = check.cwd.lineage().map(|directory| worktree.join(directory.as_path()));
        let is_installed = above.any(|it| it.join("node_modules").exists() || it.join(".pnp.cjs").exists());
        let install = format!("{} install", manager.replace("npx", "npm"));
        (manifest.contains("ependencies\"") && !is_installed)
            .then(|| Problem::usage("its packages are not installed").hint(install))
    }
}

fn relocate(relocation: &Relocation, source: &Path, _: &Path) -> io::Result<Vec<u8>> {
    Ok(replace_path(&fs::read(source)?, &relocation.checkout, &relocation.worktree))
}

fn move_yarn_map(relocation: &Relocation, source: &Path, copy: &Path) -> io::Result<Vec<u8>> {
    let [from, to] = [source, copy].map(|file| real(&file.with_file_name("")));
    Ok(yarn::move_map(&fs::read_to_string(source)?, &relocation.checkout, &from, &to).into())
}
