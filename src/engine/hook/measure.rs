//! Measures the bound person's change, including the commit being made, and without teammates' and upstream's commits.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use crate::git::diff::{Pair, parse_raw, raw_diff};
use crate::git::history::Commit;
use crate::git::{Mode, Repo};
use crate::model::change::Change;
use crate::model::id::ObjectId;
use crate::store::binding::Binding;
use crate::store::layout::Layout;
use crate::sys::disk;

/// After walking more commits than this, the result is cached.
const LONG_WALK: usize = 32;

/// The result of walking the history up to `tip`.
#[derive(Clone, Serialize, Deserialize)]
struct Standing {
    tip: Option<ObjectId>,
    ledger: Ledger,
    /// Set when an amend or a rebase rewrote commits from before the base: the change between these trees does not count.
    rewritten: Option<[ObjectId; 2]>,
}

/// A cache, outside the repository, that keeps a long branch as quick as a short one.
#[derive(Serialize, Deserialize)]
struct Memo {
    version: String,
    upstreams: Vec<ObjectId>,
    standing: Standing,
    /// The ledger's files, some of which are in no commit.
    blobs: Vec<String>,
}

struct Walk<'a> {
    repo: &'a Repo,
    ledgers: HashMap<ObjectId, Rc<Ledger>>,
}

/// How the index that git is about to commit differs from a tree.
pub fn staged(repo: &Repo, tree: &ObjectId) -> Result<Vec<Pair>> {
    let diff = raw_diff(repo, "diff-index").args(["--cached", "--ita-invisible-in-index", "--diff-filter=u"]).arg(tree);
    parse_raw(&diff.arg("--").index(&repo.index_being_committed()).run()?)
}

/// Call [`Repo::keep_writes_in_memory`] first.
pub fn measure(repo: &Repo, binding: &Binding, id: &str) -> Result<Vec<Change>> {
    let upstreams: Vec<_> = binding.upstreams.iter().filter_map(|name| repo.reference(name)).collect();
    let (head, merging) = (repo.head(), repo.merge_heads());
    let mut walk = Walk { repo, ledgers: HashMap::new() };
    let memo = memo_path(repo, id).filter(|_| merging.is_empty());

    let remembered = memo.as_deref().and_then(|memo| recall(repo, memo, &upstreams));
    let (commits, rewritten) = match remembered.and_then(|it| Some((line_to(repo, &head, it.tip.as_ref()?)?, it))) {
        Some((commits, Standing { tip, ledger, rewritten })) => {
            walk.ledgers.extend(tip.map(|tip| (tip, Rc::new(ledger))));
            (commits, rewritten)
        }
        None => {
            let base = binding.base.as_ref().filter(|base| repo.has_object(base));
            let known: Vec<_> = upstreams.iter().chain(base).cloned().collect();
            let commits = repo.commits_beyond(&[head.as_slice(), &merging].concat(), &known)?;
            let is_kept = |base| commits.iter().any(|commit| commit.parents.contains(base));
            let in_doubt = base.filter(|base| !is_kept(base)).zip(head.as_ref());
            (commits, in_doubt.and_then(|(base, head)| rewritten(repo, binding, base, head, &upstreams)))
        }
    };
    let fetched = fetched(repo, binding, &commits)?;
    for commit in &commits {
        walk.take(commit, binding.counts(&commit.author) && !fetched.contains(&commit.id))?;
    }
    let ledger = walk.joined(&[head.as_slice(), &merging].concat())?;

    let standing = Standing { tip: head, ledger: Rc::unwrap_or_clone(ledger), rewritten };
    if let Some(memo) = memo.filter(|_| commits.len() > LONG_WALK) {
        // Without it we are only slower.
        let _ = remember(repo, &memo, upstreams, &standing);
    }
    let pairs = staged(repo, &standing.ledger.anchor)?;
    standing.ledger.changes(repo, pairs, standing.rewritten.as_ref())
}

/// The commits that a fetch brought. On the main branch the remote also has the person's own pushed commits, and those count.
fn fetched(repo: &Repo, binding: &Binding, commits: &[Commit]) -> Result<HashSet<ObjectId>> {
    let mut fetched = HashSet::new();
    let walked: HashSet<_> = commits.iter().map(|commit| &commit.id).collect();
    for [old, new] in binding.remotes.iter().filter(|_| !commits.is_empty()).flat_map(|name| repo.fetches(name)) {
        if walked.contains(&new) {
            let known: Vec<_> =
                [&old].into_iter().chain(&binding.base).filter(|it| repo.has_object(it)).cloned().collect();
            fetched.extend(repo.commits_beyond(&[new], &known)?.into_iter().map(|commit| commit.id));
        }
    }
    Ok(fetched)
}

fn rewritten(
    repo: &Repo,
    binding: &Binding,
    base: &ObjectId,
    head: &ObjectId,
    upstreams: &[ObjectId],
) -> Option<[ObjectId; 2]> {
    let kept = repo.nearest_merge_base(base, std::slice::from_ref(head)).filter(|kept| kept != base)?;
    // What upstream itself has dropped since is no longer in the branch, and was never the person's.
    let dropped = binding.fork.clone().filter(|fork| repo.nearest_merge_base(fork, upstreams).as_ref() != Some(fork));
    Some([repo.tree_of(&dropped.unwrap_or(kept)).ok()?, repo.tree_of(base).ok()?])
}

/// The commits after `start` up to `head`, if they are few and none is a merge.
fn line_to(repo: &Repo, head: &Option<ObjectId>, start: &ObjectId) -> Option<Vec<Commit>> {
    let (mut commits, mut at) = (Vec::new(), head.clone()?);
    while at != *start {
        let commit = repo.read_commit(&at).ok().filter(|it| it.parents.len() == 1 && commits.len() < 8 * LONG_WALK)?;
        at = commit.parents[0].clone();
        commits.push(commit);
    }
    commits.reverse();
    Some(commits)
}

impl Walk<'_> {
    /// A commit that the walk has not seen belongs to the base or to upstream.
    fn ledger(&self, commit: Option<&ObjectId>) -> Result<Rc<Ledger>> {
        match commit.and_then(|commit| self.ledgers.get(commit)) {
            Some(ledger) => Ok(ledger.clone()),
            None => Ok(Rc::new(Ledger::at(self.tree(commit)?))),
        }
    }

    fn tree(&self, commit: Option<&ObjectId>) -> Result<ObjectId> {
        commit.map_or_else(|| self.repo.empty_tree(), |commit| self.repo.tree_of(commit))
    }

    /// With all of the person's changes entered.
    fn settled(&self, commit: Option<&ObjectId>) -> Result<Ledger> {
        let mut ledger = Rc::unwrap_or_clone(self.ledger(commit)?);
        ledger.advance(self.repo, &self.tree(commit)?)?;
        Ok(ledger)
    }

    /// What a commit with these parents starts from.
    fn joined(&self, parents: &[ObjectId]) -> Result<Rc<Ledger>> {
        if parents.len() < 2 {
            return self.ledger(parents.first());
        }
        let mut ledger = self.settled(parents.first())?;
        for (at, side) in parents.iter().enumerate().skip(1) {
            let fork = self.settled(self.repo.nearest_merge_base(side, &parents[..at]).as_ref())?;
            ledger.merge(self.repo, &fork, &self.settled(Some(side))?)?;
        }
        Ok(Rc::new(ledger))
    }

    fn take(&mut self, commit: &Commit, is_counted: bool) -> Result<()> {
        let parents = &commit.parents;
        let ledger = if parents.len() > 1 {
            let mut ledger = Rc::unwrap_or_clone(self.joined(parents)?);
            ledger.advance(self.repo, &commit.tree)?;
            if !is_counted {
                // Whatever else is in a teammate's merge is their doing.
                let sides = parents.iter().map(|parent| self.settled(Some(parent))).collect::<Result<Vec<_>>>()?;
                ledger.without.retain(|path, _| sides.iter().any(|side| side.without.contains_key(path)));
            }
            Rc::new(ledger)
        } else if is_counted {
            self.ledger(parents.first())?
        } else {
            let mut ledger = self.settled(parents.first())?;
            ledger.follow(self.repo, &commit.tree)?;
            Rc::new(ledger)
        };
        self.ledgers.insert(commit.id.clone(), ledger);
        Ok(())
    }
}

pub fn memo_path(repo: &Repo, id: &str) -> Option<PathBuf> {
    Some(Layout::new(repo.common_dir()).ok()?.private().join("hook").join(id))
}

fn recall(repo: &Repo, path: &Path, upstreams: &[ObjectId]) -> Option<Standing> {
    let memo: Memo = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    if memo.version != env!("CARGO_PKG_VERSION") || memo.upstreams != upstreams {
        return None;
    }
    memo.blobs.iter().try_for_each(|blob| repo.write_blob(&hex::decode(blob).ok()?).ok().map(drop))?;
    Some(memo.standing)
}

fn remember(repo: &Repo, path: &Path, upstreams: Vec<ObjectId>, standing: &Standing) -> Result<()> {
    let on_disk = Repo::open(repo.root())?;
    let items = standing.ledger.without.values().flatten();
    let merged = items.filter(|item| item.mode != Mode::Submodule && !on_disk.has_object(&item.id));
    let blobs = merged.map(|item| Ok(hex::encode(repo.read_blob(&item.id)?))).collect::<Result<_>>()?;
    let memo = Memo { version: env!("CARGO_PKG_VERSION").into(), upstreams, standing: standing.clone(), blobs };
    path.parent().map_or(Ok(()), disk::create_private_directory)?;
    disk::replace(path, &serde_json::to_vec(&memo)?)
}
