//! Seeded properties, with git itself as the oracle.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::Arc;

use git_loop::internals::{
    Event, Exit, Journal, ObjectId, Outputs, Repo, RunState, SizeLimit, Snapshots, Step, Tracking, Untracked, decide,
    remove, render_run_log,
};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use crate::harness::*;

#[derive(Clone, Debug)]
enum Edit {
    Write(String, String),
    /// Keeps the size and the mtime.
    Overwrite(String),
    Remove(String),
    Rename(String, String),
    ToggleExecutable(String),
    Link(String, String),
    MakeDirectory(String),
    Git(&'static str),
}

/// Few names, so that edits collide.
fn path() -> impl Strategy<Value = String> {
    let name = select(&["a", "b", "a.log", "b.txt", "out", "A b", "é"][..]);
    prop::collection::vec(name, 1..4).prop_map(|names| names.join("/"))
}

fn lines(choices: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
    prop::collection::vec(select(choices), 0..most).prop_map(|lines| lines.concat())
}

fn edit() -> impl Strategy<Value = Edit> {
    const TEXT: &[&str] = &["one\n", "two\n", "three\r\n", "a longer line of text\n", "\n", "no end"];
    const PATTERNS: &[&str] = &[
        "*.log\n",
        "!a.log\n",
        "out/\n",
        "out\r\n",
        "/a\n",
        "!a/\n",
        "a/**\n",
        "**/b\n",
        "a/*/b\n",
        "*\n",
        "!*/\n",
        "!*.txt\n",
        "[ab]\n",
        "A\\ b\n",
        "b  \n",
        "# a\n",
        "?.*\n",
        "!.gitignore\n",
        "[!a]\n",
        "??\n",
        "a/**/\n",
    ];
    const GIT: &[&str] = &["add -A", "add -Af", "commit -q --allow-empty -m more", "reset -q", "reset -q --hard"];
    let ignore_file = select(&[".gitignore", "a/.gitignore", "b/a/.gitignore", ".git/info/exclude"][..]);
    prop_oneof![
        8 => (path(), lines(TEXT, 12)).prop_map(|(path, text)| Edit::Write(path, text)),
        3 => (ignore_file, lines(PATTERNS, 4)).prop_map(|(path, text)| Edit::Write(path.into(), text)),
        2 => path().prop_map(Edit::Overwrite),
        2 => path().prop_map(Edit::Remove),
        3 => (path(), path()).prop_map(|(from, to)| Edit::Rename(from, to)),
        1 => path().prop_map(Edit::ToggleExecutable),
        1 => (path(), path()).prop_map(|(path, target)| Edit::Link(path, target)),
        1 => path().prop_map(Edit::MakeDirectory),
        2 => select(GIT).prop_map(Edit::Git),
    ]
}

/// Makes the directories above `path`, in place of any file or link.
fn make_room(root: &Path, path: &str) -> std::path::PathBuf {
    for above in Vec::from_iter(Path::new(path).ancestors().skip(1)).into_iter().rev().map(|it| root.join(it)) {
        if !above.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            remove(&above).unwrap();
            fs::create_dir(above).unwrap();
        }
    }
    root.join(path)
}

fn apply(project: &Project, edit: &Edit) {
    let at = |path: &str| make_room(&project.root, path);
    let vacated = |path: &str| Some(at(path)).inspect(|it| remove(it).unwrap()).unwrap();
    let file = |path: &str| at(path).symlink_metadata().ok().filter(|it| it.is_file());
    match edit {
        Edit::Write(path, text) => {
            fs::write(if file(path).is_some() { at(path) } else { vacated(path) }, text).unwrap()
        }
        Edit::Overwrite(path) => file(path).into_iter().for_each(|before| {
            fs::write(at(path), "x".repeat(before.len() as usize)).unwrap();
            fs::File::open(at(path)).unwrap().set_modified(before.modified().unwrap()).unwrap();
        }),
        Edit::Remove(path) => drop(vacated(path)),
        Edit::Rename(from, to) => drop(fs::rename(at(from), at(to))),
        Edit::ToggleExecutable(path) => file(path).into_iter().for_each(|before| {
            fs::set_permissions(at(path), PermissionsExt::from_mode(before.permissions().mode() ^ 0o111)).unwrap();
        }),
        Edit::Link(path, target) => std::os::unix::fs::symlink(target, vacated(path)).unwrap(),
        Edit::MakeDirectory(path) => fs::create_dir(vacated(path)).unwrap(),
        Edit::Git(command) => drop(project.sh(&format!("git {command}"))),
    }
}

/// What `git add -A` makes of the files, from an index that holds `tree` and trusts no stat.
fn gits_snapshot(project: &Project, tree: &str) -> ObjectId {
    let add =
        "export GIT_INDEX_FILE=$SCRATCH/index; rm -f $SCRATCH/index; git read-tree $tree; git add -A; git write-tree";
    ObjectId::new(project.sh(&format!("tree={tree}; {add}")))
}

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for a longer search.
fn seeded(cases: u32) -> Config {
    let asked = Config { failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
    if std::env::var_os("PROPTEST_CASES").is_some() {
        asked
    } else {
        Config { cases, rng_seed: RngSeed::Fixed(7), ..asked }
    }
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn our_snapshot_and_our_count_equal_gits(
        first in prop::collection::vec(edit(), 5..30),
        steps in prop::collection::vec((prop::collection::vec(edit(), 1..8), 0..4_u8), 4..8),
        autocrlf in prop::bool::weighted(0.2),
    ) {
        // As the program does when it starts, since a tree may name a file that was only hashed.
        // SAFETY: no other test uses libgit2 in this process.
        unsafe { git2::opts::strict_object_creation(false) };
        let project = Project::with(&[]);
        // This process has the real home directory, so the repository's own settings must override it.
        project.sh("git config core.excludesFile /dev/null; git config core.attributesFile /dev/null");
        project.sh(&format!("git config core.autocrlf {autocrlf}"));
        first.iter().for_each(|edit| apply(&project, edit));
        let base = ObjectId::new(project.sh("git add -Af; git commit -q --allow-empty -m base; git write-tree"));
        let repo = Arc::new(Repo::open(&project.root).unwrap());
        let is_checkout = first.len() % 2 == 0;
        let tracking = if is_checkout { Tracking::Index } else { Tracking::Tree(base.clone()) };
        let open = || Snapshots::open(repo.clone(), tracking.clone(), Outputs::default());

        let mut snapshots = open();
        for (edits, cache) in steps {
            edits.iter().for_each(|edit| apply(&project, edit));
            match cache {
                0 => snapshots.forget(),
                1 => snapshots = open(),
                _ => {}
            }
            if cache != 3 {
                // Files that one look only hashed, the next must store.
                snapshots.untracked = Untracked::HashOnly;
                snapshots.take(SizeLimit::HoldBackLarge).unwrap();
            }
            snapshots.untracked = Untracked::Store;
            let tree = snapshots.take(SizeLimit::HoldBackLarge).unwrap().tree;
            if cache % 2 == 0 {
                snapshots.save();
            }
            let gits = gits_snapshot(&project, if is_checkout { "$(git write-tree)" } else { base.as_str() });
            prop_assert_eq!(repo.diff_trees(&gits, &tree).unwrap(), [], "from git's tree to ours");
            prop_assert_eq!(&tree, &gits);

            let numstat = project.sh(&format!("git diff-tree -r -M --numstat {base} {tree} | cut -f 1,2"));
            let ours = repo.changes(&base, &tree).unwrap().into_iter().map(|it| format!("{}\t{}", it.added, it.deleted));
            let (mut ours, mut gits) = (Vec::from_iter(ours), Vec::from_iter(numstat.lines()));
            ours.sort();
            gits.sort();
            prop_assert_eq!(ours, gits);
        }
    }
}

fn kind(event: &Event) -> String {
    let json = serde_json::to_string(event).unwrap();
    json.split('"').nth(1).unwrap().to_owned()
}

/// Cuts the journal at each line's end, just before it, and in its middle. Returns the kinds of event in it.
fn replay_every_prefix(journal: &Path, mut on_state: impl FnMut(&RunState, Option<&Event>)) -> BTreeSet<String> {
    let (bytes, whole) = (fs::read(journal).unwrap(), Journal::open(journal).unwrap().entries);
    let cut = tempfile::NamedTempFile::new().unwrap();
    let ends: Vec<_> = (1..=bytes.len()).filter(|end| bytes[end - 1] == b'\n').collect();
    assert_eq!(whole.len(), ends.len() - 1);
    for (count, &end) in ends.iter().enumerate().skip(1) {
        let next = ends.get(count + 1).map_or(end, |next| next - 1);
        for length in [end, end.midpoint(next), next] {
            fs::write(&cut, &bytes[..length]).unwrap();
            assert_eq!(Journal::open(cut.path()).unwrap().entries, whole[..count]);
        }
        on_state(&RunState::replay(&whole[..count]), whole.get(count).map(|entry| &entry.event));
    }
    whole.iter().map(|entry| kind(&entry.event)).collect()
}

#[test]
fn any_prefix_of_a_journal_leads_to_the_step_that_was_taken() {
    let project = Project::red();
    let own_gate = "max_passes = 2\n[gates.own]\nrun = 'test ! -f cart/flag'";
    let ask = "printf 'Which?\\n\\n- one\\n- two\\n' > LOOP-QUESTION.md";
    let passes = [ask, &format!("{}; {STRAY}; touch cart/flag", attempt(2)), &format!("{FIX}; seq 60 > cart/rates")];
    project
        .quick_start(&format!("allow = ['cart/total.py', 'cart/flag', 'cart/rates']\n{own_gate}"), &passes)
        .gate("ask");
    project.answer("A").gate("bounds");
    project.answer("revert").gate("own");
    project.answer("continue").exits(CAP);
    project.json(&["resume", "--max-passes", "3"]).gate("budget");
    project.answer("raise").gate("own");
    project.answer("continue").exits(GREEN);

    replay_every_prefix(&project.root.join(".git/loop/runs/total/journal.jsonl"), |state, next| {
        match (decide(state), next) {
            (Step::Record(event), next) => assert_eq!(Some(&event), next),
            (Step::Try(request), Some(Event::Tried(trial))) => assert_eq!(request, trial.request),
            (Step::RunAgent, Some(Event::AgentRan(_)))
            | (Step::Snapshot | Step::Rework(_), Some(Event::Snapshotted(_)))
            | (Step::Examine, Some(Event::Examined(_)))
            | (Step::RunUserGate(_), Some(Event::UserGateRan { .. }))
            | (Step::Rest, None | Some(Event::Answered(_) | Event::Resumed { .. })) => {}
            (step, next) => panic!("{step:?} was due, and {next:?} followed"),
        }
    });
}

/// Whether `now` has all that `stored` had. Later versions may add fields.
fn keeps(stored: &Value, now: &Value) -> bool {
    match (stored, now) {
        (Value::Object(stored), _) => stored.iter().all(|(name, value)| keeps(value, &now[name])),
        (Value::Array(stored), Value::Array(now)) => {
            stored.len() == now.len() && stored.iter().zip(now).all(|(stored, now)| keeps(stored, now))
        }
        (Value::Number(stored), Value::Number(now)) => {
            stored.as_f64().zip(now.as_f64()).is_some_and(|it| (it.0 - it.1).abs() < 1e-6)
        }
        _ => stored == now,
    }
}

/// The fixtures are never recorded again: they are what users have on disk.
#[test]
fn journals_of_version_1_open_whole() {
    let mut kinds = BTreeSet::new();
    for (name, exit, passes) in [
        ("spec", Exit::Green, 3),
        ("fix", Exit::Green, 1),
        ("tests-gate", Exit::Gate, 1),
        ("proof-gate", Exit::Gate, 1),
        ("waived", Exit::Green, 1),
        ("fix-cap", Exit::Cap, 1),
    ] {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/fixtures/journals/v1-{name}.jsonl"));
        kinds.extend(replay_every_prefix(&path, |state, next| {
            // What the rules decided then, they decide now.
            if let (Step::Record(event), Some(next)) = (decide(state), next) {
                assert_eq!(kind(&event), kind(next), "{name}");
            }
        }));
        let entries = Journal::open(&path).unwrap().entries;
        for (line, entry) in fs::read_to_string(&path).unwrap().lines().skip(1).zip(&entries) {
            assert!(keeps(&serde_json::from_str(line).unwrap(), &serde_json::to_value(entry).unwrap()), "{line}");
        }
        let state = RunState::replay(&entries);
        assert_eq!((state.exit(), state.passes(), decide(&state)), (Some(exit), passes, Step::Rest));
        assert!(render_run_log(&entries).contains(&format!("\nExit: {}", exit.name())));
    }
    assert_eq!(kinds.len(), 17, "{kinds:?}");
}
