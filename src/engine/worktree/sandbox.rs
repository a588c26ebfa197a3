//! What an agent, `setup`, a check or a gate may write from one of our worktrees.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use crate::engine::workspace::Workspace;
use crate::git::Repo;
use crate::git::private::Occupant;
use crate::lang;
use crate::lang::provision_record::ProvisionRecord;
use crate::model::error::Problem;
use crate::model::plan::{OWN_CONFIG, Plan};
use crate::model::sandbox::{InForce, Mechanism, Sandbox, VARIABLE};
use crate::model::text::listed;
use crate::sys::environment::Environment;
use crate::sys::sandbox::Confinement;
use crate::sys::sandbox::access::{Access, Rules};
use crate::sys::{dirs, disk, sandbox_probe};

/// Devices, temporary files and caches of any tool, as [`dirs::expand`] reads them.
const ALWAYS_WRITABLE: &[&str] =
    &["/dev", "/proc", "/tmp", "${TMPDIR}", "/var/folders", "${XDG_CACHE_HOME:-~/.cache}/", "~/Library/Caches"];

/// Where `git config --global` writes. Agents reach for it to name a committer, and would rename the user.
const GLOBAL_GIT_CONFIG: [&str; 3] =
    ["${GIT_CONFIG_GLOBAL}", "~/.gitconfig", "${XDG_CONFIG_HOME:-~/.config}/git/config"];

/// Deep enough for the manifest in `packages/name/`.
const MANIFEST_DEPTH: usize = 3;

/// All that decides what a command may write, besides its worktree and whose command it is.
#[derive(Clone, Copy)]
pub struct Policy<'a> {
    pub workspace: &'a Workspace,
    pub plan: &'a Plan,
    pub agent: AgentNeeds<'a>,
}

#[derive(Clone, Copy, Default)]
pub struct AgentNeeds<'a> {
    /// What it keeps for itself, as [`dirs::expand`] reads it.
    pub state: &'a [String],
    /// Those that we give it.
    pub directories: &'a [&'a Path],
    pub has_own_sandbox: bool,
}

/// The best mechanism that works here. `strict` is refused where there is none.
pub fn in_force(sandbox: Sandbox) -> Result<InForce> {
    for mechanism in candidates(sandbox) {
        if sandbox_probe::obstacle(mechanism)?.is_none() {
            return Ok(InForce { sandbox, mechanism: Some(mechanism) });
        }
    }
    if sandbox == Sandbox::Strict {
        let message = format!("sandbox = \"strict\" cannot be enforced here\n{}", obstacles(sandbox)?);
        let problem = Problem::usage(message).hint(WAY_TO_A_SANDBOX);
        return Err(problem.hint("or do without: give --sandbox protect to start, fix or resume").into());
    }
    Ok(InForce { sandbox, mechanism: None })
}

pub const WAY_TO_A_SANDBOX: &str = match cfg!(target_os = "macos") {
    true => "run git loop outside any other sandbox",
    false => "allow user namespaces, or install bubblewrap where the system grants them to it alone",
};

/// A line for each mechanism that does not work here.
pub fn obstacles(sandbox: Sandbox) -> Result<String> {
    let mut lines = Vec::new();
    for mechanism in candidates(sandbox) {
        lines.extend(sandbox_probe::obstacle(mechanism)?.map(|obstacle| format!("{mechanism}: {obstacle}")));
    }
    Ok(lines.join("\n"))
}

fn candidates(sandbox: Sandbox) -> impl Iterator<Item = Mechanism> {
    sandbox_probe::MECHANISMS.iter().copied().filter(move |&mechanism| match sandbox {
        Sandbox::Off => false,
        // Landlock would also refuse new files in every directory above the checkout, such as the home directory.
        Sandbox::Protect => mechanism != Mechanism::Landlock,
        Sandbox::Strict => true,
    })
}

/// A note on the entries of `writable` that open nothing, since a sandbox can only open what exists.
pub fn missing_writable(plan: &Plan, checkout: &Path) -> Option<String> {
    let exists = |path: &str| dirs::expand(path, &Environment::default()).is_some_and(|it| checkout.join(it).exists());
    let missing: Vec<_> = plan.writable.iter().filter(|path| !exists(path)).collect();
    (!missing.is_empty()).then(|| format!("`writable` names what does not exist: {}", listed(missing, 5)))
}

impl<'a> Policy<'a> {
    pub fn new(workspace: &'a Workspace, plan: &'a Plan) -> Self {
        Self { workspace, plan, agent: AgentNeeds::default() }
    }

    /// The sandbox for a command in `worktree`, if it gets one. `env` is changed to suit it.
    pub fn confine(self, worktree: &Repo, occupant: Occupant, env: &mut Environment) -> Result<Option<Confinement>> {
        let is_strict = self.plan.sandbox == Sandbox::Strict;
        if occupant == Occupant::Check && !is_strict {
            return Ok(None);
        }
        let Some(mechanism) = in_force(self.plan.sandbox)?.mechanism else { return Ok(None) };
        let (layout, root, memo) = (&self.workspace.layout, worktree.root(), worktree.memo());
        let mut own =
            vec![root.to_owned(), memo.clone(), worktree.private_directory(), worktree.git_dir().join("modules")];
        if mechanism == Mechanism::Landlock {
            // Landlock forbids the mounts that an agent's own sandbox needs, so that one has to serve alone.
            if self.agent.has_own_sandbox {
                return Ok(None);
            }
            // The system's temporary directory takes no new entries while something read-only lies in it.
            let temporary = layout.private_directory("scratch/tmp")?;
            env.set("TMPDIR", &temporary);
            own.push(temporary);
        }
        env.set(VARIABLE, self.plan.sandbox.name());
        own.push(layout.check_locks());
        own.extend(self.agent.directories.iter().map(PathBuf::from));
        own.extend((occupant == Occupant::Check).then(|| layout.private().join("scratch")));
        let named = self.plan.writable.iter().filter_map(|path| dirs::expand(path, env));
        own.extend(named.map(|path| self.workspace.checkout.root().join(path)));
        lang::facts().for_each(|facts| facts.sandbox.keep_daemons_apart(&memo.join("daemons"), env));

        let mut everything = Vec::new();
        if is_strict {
            self.create_caches_and_state(root, env);
            // The home directory is named too, since it may lie in the temporary one.
            everything = vec!["/".into(), dirs::home()?];
        }
        let git_config = GLOBAL_GIT_CONFIG.iter().filter_map(|path| dirs::expand(path, env));
        let rules = [
            (everything, Access::ReadOnly),
            (self.caches_and_state(env), Access::Writable),
            (the_users_own(self.workspace), Access::ReadOnly),
            (git_config.filter(|it| occupant == Occupant::Agent && it.is_file()).collect(), Access::ReadOnly),
            (layout.tops().into_iter().flat_map(|top| beside(root, top)).collect(), Access::ReadOnly),
            (ProvisionRecord::open(&memo)?.shared_dependencies().collect(), Access::ReadOnly),
            (own, Access::Writable),
        ];
        let rules = rules.into_iter().flat_map(|(paths, access)| paths.into_iter().map(move |path| (path, access)));
        Confinement::new(mechanism, Rules::new(rules)).with_ssh(&layout.private().join("scratch/ssh")).map(Some)
    }

    /// `protect` needs these too, for those that lie in the checkout.
    fn caches_and_state(self, env: &Environment) -> Vec<PathBuf> {
        let of_languages = lang::facts().flat_map(|facts| facts.sandbox.caches.iter());
        let known = ALWAYS_WRITABLE.iter().copied().chain(of_languages).map(|path| dirs::expand(path, env));
        known
            .chain(self.agent.state.iter().map(|path| dirs::expand(path, env)))
            .flatten()
            .filter(|path| path.is_absolute())
            .collect()
    }

    /// A command could not make them itself, in a read-only home directory.
    fn create_caches_and_state(self, root: &Path, env: &Environment) {
        static HAS_SEARCHED: AtomicBool = AtomicBool::new(false);
        let mut needed = self.agent.state.to_vec();
        if !HAS_SEARCHED.swap(true, Ordering::Relaxed) {
            let files = ignore::WalkBuilder::new(root).max_depth(Some(MANIFEST_DEPTH)).build().flatten();
            let names: Vec<_> = files.map(|file| file.file_name().to_owned()).collect();
            let in_use =
                lang::facts().filter(|facts| names.iter().any(|it| facts.manifests.has(it.as_encoded_bytes())));
            let caches = in_use.flat_map(|facts| facts.sandbox.caches.iter()).chain(ALWAYS_WRITABLE.iter().copied());
            needed.extend(caches.map(String::from));
        }
        let directories = needed.iter().filter(|path| path.ends_with('/')).filter_map(|path| dirs::expand(path, env));
        // One that cannot be made here could not be made without a sandbox either.
        directories.filter(|it| it.is_absolute()).for_each(|it| drop(disk::create_private_directory(&it)));
    }
}

/// The repository with all its worktrees and hooks, and the config file that may hold the `sandbox` setting.
fn the_users_own(workspace: &Workspace) -> Vec<PathBuf> {
    let checkout = &workspace.checkout;
    let mut paths = vec![checkout.root().to_owned(), checkout.common_dir().to_owned()];
    paths.extend(checkout.worktree_roots());
    paths.extend(checkout.config_path("core.hooksPath").filter(|it| it.is_dir()));
    if let Ok(config) = dirs::config() {
        // The file itself too, since it may be a link.
        paths.extend([config.join(OWN_CONFIG).with_file_name(""), config.join(OWN_CONFIG)]);
    }
    paths
}

/// All under `top` but `root`: our other worktrees, and the links that lead to path dependencies.
///
/// They are listed one by one, since a `root` that is a mount of its own takes no hard link or rename from outside.
fn beside(root: &Path, top: &Path) -> Vec<PathBuf> {
    if !root.starts_with(top) {
        return vec![top.to_owned()];
    }
    let levels = root.ancestors().zip(root.ancestors().skip(1)).take_while(|(_, parent)| parent.starts_with(top));
    let siblings = levels.flat_map(|(own, parent)| {
        let entries = parent.read_dir().into_iter().flatten().flatten();
        let directories = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_file()));
        directories.map(|entry| entry.path()).filter(move |path| path != own)
    });
    siblings.collect()
}
