//! Judging an interactive session's work each time that its agent wants to stop.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::audit;
use super::judge::Work;
use crate::agent::stop_hook::StopEvent;
use crate::engine::workspace::Workspace;
use crate::git::Repo;
use crate::model::event::Event;
use crate::model::gate::{Answer, Effect};
use crate::model::hash::hash_parts;
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::plan::{Limits, Plan};
use crate::model::progress::Unobserved;
use crate::rules::session::{Reply, Session};
use crate::store::record::Record;
use crate::store::run_log;
use crate::sys::lock::Lock;
use crate::sys::stat::{SECOND, Stat};
use crate::sys::{disk, signal};

const SESSION_FILE: &str = "session.json";
/// A session that has not stopped for this long is forgotten.
const KEPT: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// `settings` is the plan as far as it is written down. `plan` gives the whole of it, for a base.
pub fn on_stop(
    workspace: &Workspace,
    event: &StopEvent,
    settings: &Plan,
    plan: impl FnOnce(&ObjectId) -> Result<Plan>,
) -> Result<Reply> {
    let (here, directory) = (&workspace.here, directory(workspace, event)?);
    let _turn = Lock::wait(&directory.join("lock"))?;
    let (file, moves, began) = (directory.join(SESSION_FILE), here.head_moves()?, event.session_began());
    let mut session: Session = match file.exists() {
        true => serde_json::from_slice(&std::fs::read(&file)?).with_context(|| format!("cannot read {file:?}"))?,
        false => {
            let time = began.unwrap_or_else(Timestamp::now);
            let earlier_moves = began.map_or(moves.len(), |time| {
                moves.iter().rposition(|it| it.second <= time.as_second()).map_or(0, |last| last + 1)
            });
            let first_head = match moves.get(earlier_moves) {
                Some(first) => first.from.as_ref().unwrap_or(&first.to).clone(),
                None => here.resolve("HEAD")?,
            };
            Session { first_head, earlier_moves, began: time.as_nanosecond() as i64, ..Session::default() }
        }
    };
    // First, so that a hook which runs out of time still leaves the session's start behind.
    disk::replace(&file, &serde_json::to_vec(&session)?)?;

    let base = session.base(moves.iter().skip(session.earlier_moves).map(|it| (&it.to, it.message.as_str()))).clone();
    let work = Work::look(workspace, settings, base, |path| Ok(is_older(here, path, session.began)))?;
    let changed = here.differing_paths(&here.tree_of(&work.base)?, &work.tree)?;
    // The user's own unfinished edits are no reason to set an agent to work that was only asked a question.
    let is_the_users = |path| began.is_some() && is_older(here, path, session.began - SECOND);
    let reply = if session.settled.as_ref() == Some(&work.tree) || changed.iter().all(is_the_users) {
        session.let_stop(work.tree);
        Reply::Stop(None)
    } else {
        let state = judge(workspace, &work, plan(&work.base)?, &session, directory)?.state;
        let reply = session.reply(&state, &run_log::exit_line(&state), &event.last_words());
        if matches!(reply, Reply::Stop(_)) {
            session.let_stop(work.tree);
        }
        reply
    };
    // A block that could not be counted might never end, so then the error lets the agent stop.
    disk::replace(&file, &serde_json::to_vec(&session)?)?;
    Ok(reply)
}

fn directory(workspace: &Workspace, event: &StopEvent) -> Result<PathBuf> {
    let root = workspace.here.root().as_os_str().as_encoded_bytes();
    let sessions = workspace.layout.private_directory("sessions")?;
    let own = sessions.join(hash_parts([event.session_id.as_bytes(), root]));
    if !own.exists() {
        let idle = |session: &Path| session.metadata().ok()?.modified().ok()?.elapsed().ok();
        disk::entries(&sessions).iter().filter(|it| idle(it) > Some(KEPT)).try_for_each(|it| disk::remove(it))?;
    }
    disk::create_directory(&own).map(|()| own)
}

/// Whether the file was last written by `time`. For one that is gone, its directory tells.
fn is_older(here: &Repo, path: &RepoPath, time: i64) -> bool {
    path.lineage().find_map(|it| Stat::of(&here.root().join(it.as_path()))).is_some_and(|stat| stat.ctime <= time)
}

fn judge(workspace: &Workspace, work: &Work, plan: Plan, session: &Session, baselines: PathBuf) -> Result<Record> {
    let (mut plan, range) = work.to_audit(workspace, plan)?;
    let mut excused = Vec::new();
    for effect in &session.asked {
        match effect {
            Effect::Allow(paths) => plan.limits.granted.extend(paths.iter().cloned()),
            Effect::Raise(_) => plan.limits.budget = Limits::NO_BUDGET,
            Effect::Excuse { excuses, .. } => excused.extend(excuses.iter().cloned()),
            _ => {}
        }
    }
    let mut driver = audit::begin(workspace, "judge", plan, range, &Unobserved)?;
    (driver.record.state.excuses, driver.shared_baselines) = (excused, Some(baselines));
    driver.drive()?;
    // That question is the user's, who reads of it in the `Exit:` line. The rest still has to be judged.
    if driver.record.state.gate.as_ref().is_some_and(|gate| gate.name == "inherited") {
        let why = "it failed before the session".into();
        driver.append(Event::Answered(Answer { choice: "waive".into(), why, ..Answer::default() }))?;
        driver.drive()?;
    }
    signal::check()?;
    Ok(driver.release().1)
}
