//! Small programs that load into a runner's process through the environment, and report each test.
//!
//! They add no flag and no reporter, so the runner prints and writes what it would without them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Setting;
use crate::model::text::shell_word;
use crate::sys::disk;
use crate::sys::environment::Environment;

const FILES: [(&str, &str); 6] = [
    ("sitecustomize.py", include_str!("../../../lang/python/probe/sitecustomize.py")),
    ("git_loop_probe.py", include_str!("../../../lang/python/probe/git_loop_probe.py")),
    // There, node's coverage leaves it out.
    ("node_modules/probe.cjs", include_str!("../../../lang/javascript/probe.cjs")),
    ("probe.rb", include_str!("../../../lang/ruby/probe.rb")),
    ("bin/cargo", include_str!("keep-going.sh")),
    ("bin/go", include_str!("keep-going.sh")),
];

/// Names the directory after its content, so that several versions of git loop can share a machine.
const VERSION: u64 = {
    let (mut hash, mut file) = (0xcbf2_9ce4_8422_2325_u64, 0);
    while file < FILES.len() {
        let (bytes, mut at) = (FILES[file].1.as_bytes(), 0);
        while at < bytes.len() {
            hash = (hash ^ bytes[at] as u64).wrapping_mul(0x100_0000_01b3);
            at += 1;
        }
        file += 1;
    }
    hash
};

const PYTEST_CONFIGS: [&str; 7] =
    ["pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"];

/// Returns the directory that holds the probes.
pub fn switch_on(setting: &Setting, reports: &Path, env: &mut Environment) -> Result<PathBuf> {
    let directory = setting.scratch.join(format!("probes-{VERSION:016x}"));
    if !directory.join(FILES[2].0).exists() {
        install(&directory).with_context(|| format!("cannot write {}", directory.display()))?;
    }
    let path = |name: &str| directory.join(name).to_string_lossy().into_owned();
    let quoted = path(FILES[2].0).replace('\\', "\\\\").replace('"', "\\\"");
    let mut options = BTreeMap::from([
        ("NODE_OPTIONS", format!("--require \"{quoted}\"")),
        ("SPEC_OPTS", format!("--require {}", shell_word(&path("probe.rb")))),
    ]);
    // For a command that sets its own PYTHONPATH. It would replace a report that the project's configuration asks for.
    if !setting.mentions(&PYTEST_CONFIGS, "junit") {
        options.insert("PYTEST_ADDOPTS", shell_word(&format!("--junitxml={}/pytest.xml", reports.display())));
    }
    if setting.thorough {
        options.entry("PYTEST_ADDOPTS").or_default().push_str(" --continue-on-collection-errors");
    }
    // Node's permission model would refuse to read the probe, and end the process.
    let is_sandboxed = |text: &str| text.contains("-permission");
    if is_sandboxed(&setting.check.run.to_string()) || setting.mentions(&["package.json"], "-permission ") {
        options.remove("NODE_OPTIONS");
    }
    for (name, option) in &options {
        env.prepend(name, " ", option);
    }
    env.prepend("PYTHONPATH", ":", &directory);
    let settings = serde_json::json!({
        "reports": reports.to_string_lossy(),
        "probes": directory.to_string_lossy(),
    "root": setting.root.to_string_lossy(),
        "thorough": setting.thorough,
        "jobs": setting.jobs,
        "options": options,
    });
    env.set("GIT_LOOP_PROBE", settings.to_string());
    Ok(directory)
}

/// All at once, since another check may be doing the same.
fn install(directory: &Path) -> Result<()> {
    let parent = directory.parent().unwrap_or(directory);
    disk::create_private_directory(parent)?;
    let draft = tempfile::tempdir_in(parent)?;

    for (name, content) in FILES {
        let file = draft.path().join(name);
        fs::create_dir_all(file.parent().unwrap_or(&file))?;
        fs::write(&file, content)?;
        fs::set_permissions(&file, fs::Permissions::from_mode(0o700))?;
    }
    match fs::rename(draft.path(), directory) {
        Err(_) if directory.join(FILES[2].0).exists() => Ok(()),
        result => Ok(result?),
    }
}
