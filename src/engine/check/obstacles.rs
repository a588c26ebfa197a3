//! What fails a check through no fault of the tree: a port that another process holds, and a full disk.
//!
//! The output only raises the suspicion, since a test may print the same words. The machine's state decides.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::git::command::Git;
use crate::model::check::{Outcome, Reason, Verdict};
use crate::model::hash::short_hash;
use crate::model::names::Names;
use crate::model::plan::Check;
use crate::model::progress::{Observer, Progress};
use crate::sys::environment::Environment;
use crate::sys::{dirs, disk, ports, signal};
use crate::verdict::OutputReader;

/// Without their first letter, which may be a capital.
const PORT_WORDS: &[&str] = &["lready in use", "EADDRINUSE", "AddrInUse", "lready allocated", "s already used"];
const DISK_WORDS: &[&str] = &["o space left on device", "ENOSPC", "disk is full"];
/// Long enough for another agent's short test run to end.
const PORT_WAIT: Duration = Duration::from_secs(15);
/// A tool that runs out of room often deletes what it had written.
const LITTLE_ROOM: u64 = 1 << 30;

/// The lines of a check's output that speak of an obstacle.
#[derive(Default)]
pub struct Complaints {
    port: Vec<String>,
    disk: Vec<String>,
}

/// One execution of a check: its outcome, whether the output file was written, and what it complained of.
pub type Executed = (Outcome, bool, Complaints);

pub struct Surroundings<'a> {
    pub check: &'a Check,
    pub root: &'a Path,
    pub env: &'a Environment,
    /// Given where the check may be run a second time.
    pub observer: Option<&'a dyn Observer>,
}

impl Complaints {
    pub fn of(reader: &mut OutputReader) -> Self {
        let mut port = reader.lines_with(PORT_WORDS);
        port.retain(|line| is_about_a_port(line));
        Self { port, disk: reader.lines_with(DISK_WORDS) }
    }
}

impl Surroundings<'_> {
    /// Executes the check, and makes it inconclusive if an obstacle was in its way.
    pub fn execute(&self, mut execute: impl FnMut() -> Result<Executed>) -> Result<(Outcome, bool)> {
        let (mut outcome, mut has_output, mut complaints) = execute()?;
        let mut port = self.held_port(&outcome, &complaints)?;
        // Whoever held the port may have let go of it by now.
        let may_have_been_held = is_the_failure(&outcome);
        if let Some(observer) = self.observer.filter(|_| port.is_some() || may_have_been_held)
            && port.map_or(Ok(true), |port| await_release(port, observer))?
        {
            (outcome, has_output, complaints) = execute()?;
            port = self.held_port(&outcome, &complaints)?;
        }
        if let Some(port) = port {
            mark(&mut outcome, Reason::PortInUse, format!("port {port} is in use by another process"));
        } else if let Some(summary) = self.full_disk(&outcome, &complaints) {
            mark(&mut outcome, Reason::DiskFull, summary);
        }
        Ok((outcome, has_output))
    }

    /// Also for a green, since a script that could not start its server may have tested the other process instead.
    fn held_port(&self, outcome: &Outcome, complaints: &Complaints) -> Result<Option<u16>> {
        if complaints.port.is_empty() {
            return Ok(None);
        }
        let held = ports::held()?;
        let first_held = |ports: BTreeSet<u16>| ports.intersection(&held).next().copied();
        let named = port_numbers(&complaints.port.join("\n"));
        if !named.is_empty() {
            return Ok(first_held(named));
        }
        // A passing test's title may have the words too, but no error number.
        if !is_the_failure(outcome)
            && !complaints.port.iter().any(|line| line.contains("Errno") || line.contains("os error"))
        {
            return Ok(None);
        }
        let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let values =
            names.filter(|name| name.contains("PORT")).filter_map(|name| self.env.get(&name)?.into_string().ok());
        let nearby: Vec<_> = values.chain([self.check.run.to_string(), outcome.excerpt.clone()]).collect();
        match first_held(port_numbers(&nearby.join("\n"))) {
            None if is_the_failure(outcome) => Ok(first_held(self.ports_in_the_tree()?)),
            found => Ok(found),
        }
    }

    fn ports_in_the_tree(&self) -> Result<BTreeSet<u16>> {
        const NEAR_A_HOST: &str = r"(port|localhost|127\.0\.0\.1|0\.0\.0\.0|bind|listen|serve).{0,40}[0-9]{4,5}";
        let found = Git::new(self.root, &["grep", "-IohiE", NEAR_A_HOST]).output()?;
        Ok(port_numbers(&String::from_utf8_lossy(&found.stdout)))
    }

    fn full_disk(&self, outcome: &Outcome, complaints: &Complaints) -> Option<String> {
        if outcome.is_green() {
            return None;
        }
        let wanted = if complaints.disk.is_empty() { 0 } else { LITTLE_ROOM };
        let home = dirs::home().ok().filter(|_| wanted > 0);
        let mut places = [self.root.to_owned(), std::env::temp_dir()].into_iter().chain(home);
        places.find_map(|place| disk::check_room_for(&place, wanted).err()).map(|error| error.to_string())
    }
}

/// Not `email already in use`, and not a server that goes on to another port.
fn is_about_a_port(line: &str) -> bool {
    let lower = line.to_lowercase();
    let has = |words: Names| lower.split(|it: char| !it.is_alphanumeric()).any(|word| words.has(word));
    PORT_WORDS.iter().any(|words| line.contains(words))
        && has(Names("address port localhost 127 *addrinuse"))
        && !has(Names("*mail trying retry* instead"))
}

fn is_the_failure(outcome: &Outcome) -> bool {
    outcome.excerpt.lines().any(is_about_a_port)
}

/// Whether the port became free in time.
fn await_release(port: u16, observer: &dyn Observer) -> Result<bool> {
    observer.progress(Progress::Doing(&format!("port {port} is in use; waiting for it")));
    let began = Instant::now();
    while ports::held()?.contains(&port) {
        if began.elapsed() > PORT_WAIT {
            return Ok(false);
        }
        signal::sleep(Duration::from_millis(200))?;
    }
    Ok(true)
}

/// Lower numbers are error codes and parts of addresses, and tests seldom may bind them.
fn port_numbers(text: &str) -> BTreeSet<u16> {
    let words = text.split(|it: char| !it.is_alphanumeric() && !"-/".contains(it));
    words.filter_map(|word| word.trim_end_matches('/').parse().ok()).filter(|&port| port >= 1024).collect()
}

fn mark(outcome: &mut Outcome, reason: Reason, summary: String) {
    *outcome = Outcome {
        verdict: Verdict::Inconclusive,
        reason: Some(reason),
        signature: short_hash(&summary),
        excerpt: format!("{summary}\n\n{}", outcome.excerpt).trim_end().to_owned(),
        summary,
        ..Outcome::default()
    };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_complaint_about_a_port_is_told_from_an_applications_own() {
        for (line, ports) in [
            ("Error: listen EADDRINUSE: address already in use :::3000", Some(vec![3000])),
            ("Bind for 0.0.0.0:5432 failed: port is already allocated", Some(vec![5432])),
            ("Error: http://localhost:4173/ is already used", Some(vec![4173])),
            ("OSError: [Errno 98] Address already in use", Some(vec![])),
            ("Email address already in use", None),
            ("this name is already in use", None),
            ("Port 5173 is already in use, trying another one", None),
        ] {
            assert_eq!(is_about_a_port(line).then(|| Vec::from_iter(port_numbers(line))), ports, "{line}");
        }
    }
}
