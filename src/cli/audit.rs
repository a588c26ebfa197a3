//! `audit`.

use std::path::{Component, Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};

use super::planning::{self, AgentArgs, LimitArgs, RuleArgs};
use crate::config::{self, Needs, Source};
use crate::engine::commands::audit::{self, Range};
use crate::engine::workspace::Workspace;
use crate::git::{Mode, Repo};
use crate::model::error::Problem;
use crate::model::exit::{Code, Exit};
use crate::model::files::Files;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::plan::Plan;
use crate::store::summary::Summary;
use crate::sys::signal;
use crate::ui;
use crate::ui::console::Console;
use crate::ui::terminal::Terminal;

#[derive(Debug, Args)]
pub struct AuditArgs {
    /// The spec; it and .gitloop.toml are read from the merge base
    pub spec: PathBuf,
    /// Measure from the merge base with REF [default: the pull request's target, else the main branch]
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The commit to judge
    #[arg(long, value_name = "REF", default_value = "HEAD")]
    pub head: String,
    /// How to report [default: github in GitHub Actions, else text]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// A path or glob that may change, in place of the spec's (repeatable)
    #[arg(long, value_name = "PATH")]
    pub allow: Vec<String>,
    /// The most lines that may be added plus deleted
    #[arg(long, value_name = "N")]
    pub budget: Option<u64>,
    #[command(flatten)]
    pub rules: RuleArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Format {
    /// For a terminal
    Text,
    /// For a comment on a pull request; progress goes to stderr
    Markdown,
    /// Text, annotations, and Markdown in the job's summary
    Github,
}

pub fn audit(args: AuditArgs, console: Console) -> Result<Code> {
    let format = args.format.unwrap_or(if ui::console::is_in_github_actions() { Format::Github } else { Format::Text });
    let quiet = (format == Format::Github).then(|| ui::audit::Quiet::begin(console));
    let workspace = Workspace::discover()?;
    let here = &workspace.here;
    let range = Range::find(here, args.base.as_deref(), &args.head)?;
    let tree = here.tree_of(&range.base)?;
    let limits = LimitArgs { allow: args.allow, budget: args.budget, ..LimitArgs::default() };
    let resolve = |files: &dyn Files| {
        config::resolve(config::Request {
            files,
            spec: Some(spec(here, &tree, &range, &args.spec)?),
            repo_config: source(here, &tree, &config::REPO_CONFIG.into())?,
            user_config: config::user_config()?,
            flags: planning::flags(AgentArgs::default(), limits, args.rules),
            root: here.root(),
            cwd: here.current_directory(),
            needs: Needs::Everything,
        })
    };
    let plan = here.read_files(&tree, resolve)??;

    signal::catch()?;
    let terminal = Terminal::new(console.json || format == Format::Markdown);
    let record = audit::audit(&workspace, "audit", Plan { agent: None, ..plan }, range, &terminal)?;
    terminal.spin("");
    let (state, summary) = (&record.state, record.summary().locate(&workspace.layout, &record.directory));
    terminal.say(&format!("\n{}", ui::audit::conclusion(state, &summary)));
    drop(quiet);
    match format {
        Format::Text => {}
        Format::Markdown => console.say(&ui::audit::markdown(state)),
        Format::Github => {
            here.read_files(state.head_tree(), |files| ui::audit::tell_github(console, state, files))??
        }
    }
    if console.json {
        ui::json::print(Summary { worktree: here.root().to_string_lossy().into_owned(), ..summary });
    }
    Ok(state.exit().map_or(Code::Inconclusive, Exit::code))
}

/// A spec outside the repository is read from the disk, since no branch can change it.
fn spec(here: &Repo, tree: &ObjectId, range: &Range, typed: &Path) -> Result<Source> {
    let Some(path) = planning::in_repository(here, typed)? else { return Source::read(typed, here.root()) };
    source(here, tree, &path)?.ok_or_else(|| {
        let Range { base, base_name, .. } = range;
        Problem::usage(format!("{path} is not in {}, the merge base with {base_name}", base.short()))
            .hint(format!("a branch cannot set its own bounds: commit the spec to {base_name}, and rebase onto that"))
            .hint("or name a copy that you trust, outside the repository")
            .into()
    })
}

/// Follows a symbolic link within the tree, as reading the file on disk would.
fn source(here: &Repo, tree: &ObjectId, path: &RepoPath) -> Result<Option<Source>> {
    let read = |path| here.read_files(tree, |files| Source::from_files(files, path))?;
    let Some(link) = here.entry(tree, path)?.filter(|item| item.mode == Mode::Symlink) else {
        return read(path);
    };
    let mut target = path.parent().unwrap_or_default();
    for part in RepoPath::from(&here.read_blob(&link.id)?[..]).as_path().components() {
        target = match part {
            Component::ParentDir => target.parent().unwrap_or_default(),
            Component::CurDir => target,
            name => target.join(name.as_os_str().as_encoded_bytes()),
        };
    }
    if here.entry(tree, &target)?.is_none_or(|item| !matches!(item.mode, Mode::File | Mode::Executable)) {
        let problem = Problem::usage(format!("{path} is a link that does not lead straight to a file of the base"));
        return Err(problem.hint("make it a file, or a link to one in the repository").into());
    }
    Ok(read(&target)?.map(|source| Source { in_repo: Some(path.clone()), ..source }))
}
