//! The commits and trees that `push` sends in the place of a run's own.
//!
//! The run's branch keeps all that the agent ever wrote. Its copy on a remote has no new file that was taken back, and
//! no secret. Copies depend on nothing but the originals, so a repeated push sends the same ones.

use std::collections::{BTreeMap, BTreeSet, btree_map};

use anyhow::{Result, bail};
use bstr::ByteSlice;

use crate::engine::masking::committed_base;
use crate::git::command::fields;
use crate::git::{Delta, Item, Repo};
use crate::model::error::Problem;
use crate::model::event::{Entry, Event};
use crate::model::id::ObjectId;
use crate::model::path::RepoPath;
use crate::model::state::{Phase, RunState};
use crate::model::step::Rework;
use crate::model::text::{self, shell_word};
use crate::secrets::Masker;
use crate::store::export;

const MOST_NAMED: usize = 8;

/// A run as a remote has it.
pub struct Pushed {
    pub commit: ObjectId,
    pub entries: Vec<Entry>,
}

pub struct Outgoing<'a> {
    repo: &'a Repo,
    state: &'a RunState,
    masker: &'a Masker,
    /// Files and directories that the user wants sent, whatever they hold.
    included: &'a [RepoPath],
    pushed: Option<&'a Pushed>,
    /// The last snapshot that the remote has.
    pushed_tree: Option<ObjectId>,
    committed_base: ObjectId,
    /// What agents wrote lies on top of this commit. In a list, that includes the other runs' work in the base.
    before_agents: ObjectId,
    /// For each blob that has been searched: what its first secret is called, if it has one.
    secrets: BTreeMap<ObjectId, Option<String>>,
}

impl<'a> Outgoing<'a> {
    pub fn new(
        repo: &'a Repo,
        state: &'a RunState,
        masker: &'a Masker,
        included: &'a [RepoPath],
        pushed: Option<&'a Pushed>,
    ) -> Result<Self> {
        let committed_base = committed_base(repo, &state.start)?;
        let pushed_tree = pushed.map(|it| RunState::replay(&it.entries).head_tree().clone());
        let before_agents =
            if state.start.member.is_some() { committed_base.clone() } else { state.start.base.clone() };
        Ok(Self {
            repo,
            state,
            masker,
            included,
            pushed,
            pushed_tree,
            committed_base,
            before_agents,
            secrets: BTreeMap::new(),
        })
    }

    /// What to send for each commit and tree that `entries` name. It refuses a run that cannot go on without a file
    /// which must stay here.
    pub fn replacements(mut self, entries: &[Entry]) -> Result<BTreeMap<ObjectId, ObjectId>> {
        if self.state.is_being_rebased() {
            let (run, word) = (&self.state.start.run, shell_word(&self.state.start.run));
            let problem = Problem::refused(format!("{run} is in the middle of a rebase"));
            return Err(problem.hint(format!("finish that, and push again: git loop resume {word}")).into());
        }
        self.refuse_private_files()?;
        let (repo, state) = (self.repo, self.state);
        let mut replaced = self.sent_before(entries);
        let mut known: Vec<_> = replaced.keys().filter(|id| repo.read_commit(id).is_ok()).cloned().collect();
        known.extend(self.pushed.map(|it| it.commit.clone()).into_iter().chain([self.before_agents.clone()]));
        // A merge in the worktree brings commits of the branch that are newer than a list's root.
        known.extend(state.start.member.as_ref().and_then(|it| repo.reference(it.stack.root.branch.as_ref()?)));

        let hidden = state.trials().flat_map(|it| &it.results).filter(|it| state.plan.hides(&it.name));
        let written_by_hidden: Vec<_> = hidden.filter_map(|it| Some((it.tree_after.as_ref()?, &it.tree))).collect();
        let latest = entries.iter().rposition(|entry| matches!(entry.event, Event::Snapshotted(_)));
        let current = export::named_trees(repo, &entries[latest.unwrap_or(entries.len())..])?;
        for tree in export::named_trees(repo, entries)? {
            if let btree_map::Entry::Vacant(place) = replaced.entry(tree.clone()) {
                let source = written_by_hidden.iter().find(|(after, _)| **after == tree).map_or(&tree, |it| it.1);
                place.insert(self.copy_of(source, current.contains(&tree))?);
            }
        }
        for commit in repo.commits_beyond(&[state.head().clone()], &known)? {
            let tree = replaced.get(&commit.tree).cloned().map_or_else(|| self.copy_of(&commit.tree, false), Ok)?;
            let parents: Vec<_> = commit.parents.iter().map(|id| replaced.get(id).unwrap_or(id).clone()).collect();
            if tree != commit.tree || parents != commit.parents {
                replaced.insert(commit.id.clone(), repo.copy_commit(&commit.id, &tree, &parents)?);
            }
        }
        Ok(replaced)
    }

    /// What the remote has cannot be taken back, so each of its snapshots goes on standing for ours.
    fn sent_before(&self, entries: &[Entry]) -> BTreeMap<ObjectId, ObjectId> {
        let pairs = entries.iter().zip(self.pushed.iter().flat_map(|it| &it.entries));
        let snapshots = pairs.filter_map(|(ours, theirs)| match (&ours.event, &theirs.event) {
            (Event::Snapshotted(ours), Event::Snapshotted(theirs)) => Some((ours, theirs)),
            _ => None,
        });
        let ids = snapshots.flat_map(|(ours, theirs)| [(&ours.commit, &theirs.commit), (&ours.tree, &theirs.tree)]);
        ids.map(|(ours, theirs)| (ours.clone(), theirs.clone())).collect()
    }

    /// The files that an answer has asked to put back, where that has yet to happen.
    fn is_being_reverted(&self, path: &RepoPath) -> bool {
        matches!(&self.state.phase, Phase::ReworkDue(Rework::Revert(paths)) if paths.contains(path))
    }

    fn is_included(&self, path: &RepoPath) -> bool {
        self.included.iter().any(|included| path.is_within(included))
    }

    /// `is_current` trees are still being judged, so they keep the new files that the last snapshot lacks.
    fn copy_of(&mut self, tree: &ObjectId, is_current: bool) -> Result<ObjectId> {
        let mut put_back = BTreeMap::new();
        for delta in self.repo.diff_trees(&self.repo.tree_of(&self.before_agents)?, tree)? {
            let lacks_it = |tree| anyhow::Ok(self.repo.entry(tree, &delta.path)?.is_none());
            let was_taken_back = delta.old.is_none()
                && !is_current
                && lacks_it(self.state.head_tree())?
                && lacks_it(&self.state.start.base_tree)?;
            let is_reverted = delta.new.is_some() && self.is_being_reverted(&delta.path);
            if was_taken_back || is_reverted || self.secret_in(&delta)?.is_some() {
                put_back.insert(delta.path.clone(), self.repo.file(&self.state.start.base_tree, &delta.path)?);
            }
        }
        self.repo.edit_tree(tree, &put_back)
    }

    /// What the first secret in the file's new form is called. What is committed or pushed already is no secret.
    fn secret_in(&mut self, Delta { path, new, .. }: &Delta) -> Result<Option<String>> {
        let Some(blob) = new.clone().and_then(Item::blob).filter(|_| !self.is_included(path)) else { return Ok(None) };
        if let Some(tree) = &self.pushed_tree
            && self.repo.entry(tree, path)? == *new
        {
            return Ok(None);
        }
        if !self.secrets.contains_key(&blob) {
            let (content, mut first) = (self.repo.read_blob(&blob)?, None);
            let found = self.masker.secrets_in_file(&content).into_iter();
            for (secret, name) in found.map(|(range, name)| (&content[range], name)).collect::<BTreeMap<_, _>>() {
                if first.is_none() && !self.is_committed(secret)? {
                    first = Some(name);
                }
            }
            self.secrets.insert(blob.clone(), first);
        }
        Ok(self.secrets[&blob].clone())
    }

    fn is_committed(&self, secret: &[u8]) -> Result<bool> {
        let longest_line = secret.lines().max_by_key(|line| line.len()).unwrap_or_default();
        let search = self.repo.git(&["grep", "--quiet", "--fixed-strings", "-f", "-", self.committed_base.as_str()]);
        let output = search.input(longest_line.to_vec()).output()?;
        match output.status.code() {
            Some(code @ (0 | 1)) => Ok(code == 0),
            _ => bail!("git grep failed: {}", output.stderr.trim().as_bstr()),
        }
    }

    /// The base and the last snapshot are sent as they are, or not at all.
    fn refuse_private_files(&mut self) -> Result<()> {
        let (repo, state) = (self.repo, self.state);
        let mut private = BTreeMap::new();
        if state.start.dirty
            && self.pushed.is_none_or(|it| RunState::replay(&it.entries).start.base != state.start.base)
        {
            let listed = repo.git(&["ls-files", "-z"]).run()?;
            let tracked: BTreeSet<_> = fields(&listed).collect();
            for delta in repo.diff_trees(&repo.tree_of(&self.committed_base)?, &state.start.base_tree)? {
                if let Some(secret) = self.secret_in(&delta)? {
                    private.insert(delta.path, format!("is uncommitted, and holds {secret}"));
                } else if delta.old.is_none()
                    && !tracked.contains(delta.path.as_bytes())
                    && !self.is_included(&delta.path)
                {
                    private.insert(delta.path, "is untracked, and --dirty took it".to_owned());
                }
            }
        }
        for delta in repo.diff_trees(&repo.tree_of(&self.before_agents)?, &state.start.base_tree)? {
            if let Some(secret) = self.secret_in(&delta)? {
                private.insert(delta.path, format!("is from an earlier run of the list, and holds {secret}"));
            }
        }
        for delta in repo.diff_trees(&state.start.base_tree, state.head_tree())? {
            if let Some(secret) = self.secret_in(&delta)?.filter(|_| !self.is_being_reverted(&delta.path)) {
                private.insert(delta.path, format!("holds {secret}"));
            }
        }
        if private.is_empty() {
            return Ok(());
        }
        let lines: Vec<_> = private.iter().map(|(path, why)| format!("  {path} {why}")).collect();
        let flags = private.keys().take(MOST_NAMED).map(|path| format!(" --include {}", shell_word(&path.to_text())));
        let (run, listed) = (shell_word(&state.start.run), text::first_lines(&lines.join("\n"), MOST_NAMED));
        Err(Problem::refused(format!("nothing was pushed, since these files may be private:\n{listed}"))
            .hint(format!("to send them, from the repository's root: git loop push {run}{}", flags.collect::<String>()))
            .hint("to keep one here, have the run revert or mend it, or start again without it")
            .into())
    }
}
