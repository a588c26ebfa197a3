//! Commits, who wrote them, and where a branch came from.

use anyhow::{Context, Result};
use bstr::ByteSlice;

use super::Repo;
use crate::model::error::Problem;
use crate::model::id::ObjectId;

const USUAL_TRUNKS: [&str; 4] = ["main", "master", "trunk", "develop"];

pub struct Commit {
    pub id: ObjectId,
    pub tree: ObjectId,
    pub parents: Vec<ObjectId>,
    /// The author's email address.
    pub author: String,
    pub message: String,
}

impl Repo {
    pub fn read_commit(&self, id: &ObjectId) -> Result<Commit> {
        let inner = self.inner();
        let commit = inner.find_commit(Self::oid(id)?).with_context(|| format!("cannot read the commit {id}"))?;
        let author = commit.author().email_bytes().to_str_lossy().into_owned();
        let message = commit.message_bytes().to_str_lossy().into_owned();
        let parents = commit.parent_ids().map(ObjectId::from).collect();
        Ok(Commit { id: id.clone(), tree: commit.tree_id().into(), parents, author, message })
    }

    /// A commit with the author, times and message of `id`. No ref points at it.
    pub fn copy_commit(&self, id: &ObjectId, tree: &ObjectId, parents: &[ObjectId]) -> Result<ObjectId> {
        let inner = self.inner();
        let find = |id: &ObjectId| anyhow::Ok(inner.find_commit(Self::oid(id)?)?);
        let (commit, tree) = (find(id)?, inner.find_tree(Self::oid(tree)?)?);
        let parents = parents.iter().map(find).collect::<Result<Vec<_>>>()?;
        let (message, parents) = (commit.message_bytes().to_str_lossy(), Vec::from_iter(&parents));
        let copy = inner.commit(None, &commit.author(), &commit.committer(), &message, &tree, &parents);
        Ok(copy.context("cannot write a commit")?.into())
    }

    /// What `tips` reach and `known` do not, parents first.
    pub fn commits_beyond(&self, tips: &[ObjectId], known: &[ObjectId]) -> Result<Vec<Commit>> {
        let walk = || -> Result<Vec<git2::Oid>> {
            let inner = self.inner();
            let mut walk = inner.revwalk()?;
            walk.set_sorting(git2::Sort::TOPOLOGICAL | git2::Sort::REVERSE)?;
            tips.iter().try_for_each(|tip| anyhow::Ok(walk.push(Self::oid(tip)?)?))?;
            known.iter().try_for_each(|id| anyhow::Ok(walk.hide(Self::oid(id)?)?))?;
            Ok(walk.collect::<Result<_, _>>()?)
        };
        walk().context("cannot read the branch's history")?.into_iter().map(|id| self.read_commit(&id.into())).collect()
    }

    /// Each move of a remote-tracking ref that a push of ours did not make, as where it was and where it went.
    pub fn fetches(&self, name: &str) -> Vec<[ObjectId; 2]> {
        // libgit2 would make an empty log.
        let inner = self.inner();
        let log = inner.reference_has_log(name).is_ok_and(|has| has).then(|| inner.reflog(name).ok()).flatten();
        let moves = log.iter().flat_map(git2::Reflog::iter).filter(|it| it.message_bytes() != Some(b"update by push"));
        moves.map(|entry| [entry.id_old().into(), entry.id_new().into()]).collect()
    }

    /// The best common ancestor of `one` and any of `others`, found without a process.
    pub fn nearest_merge_base(&self, one: &ObjectId, others: &[ObjectId]) -> Option<ObjectId> {
        let all: Vec<_> = [one].into_iter().chain(others).filter_map(|id| Self::oid(id).ok()).collect();
        self.inner().merge_base_many(&all).ok().map(ObjectId::from)
    }

    /// Whether `commit` is `tip`, or in its history.
    pub fn reaches(&self, tip: &ObjectId, commit: &ObjectId) -> bool {
        self.nearest_merge_base(tip, std::slice::from_ref(commit)).as_ref() == Some(commit)
    }

    /// The first lines of the last few commits on the main line to `tip`, merges aside.
    pub fn recent_subjects(&self, tip: &ObjectId) -> Vec<String> {
        let inner = self.inner();
        let tip = Self::oid(tip).ok().and_then(|tip| inner.find_commit(tip).ok());
        let commits = std::iter::successors(tip, |commit| commit.parent(0).ok()).take(20);
        let subject = |commit: git2::Commit<'_>| Some(commit.summary_bytes()?.to_str_lossy().into_owned());
        commits.filter(|commit| commit.parent_count() < 2).filter_map(subject).collect()
    }

    /// Among the commits that the revisions `within` have, and `since` does not.
    pub fn latest_commit_saying(&self, words: &str, since: &ObjectId, within: &[&str]) -> Result<Option<ObjectId>> {
        let search = self.git(&["rev-list", "-1", "--ignore-missing", "--fixed-strings"]).args(within);
        let found = search.args([format!("--grep={words}"), format!("^{since}"), "--".into()]).text()?;
        Ok((!found.is_empty()).then(|| ObjectId::new(found)))
    }

    pub fn full_branch_name(&self) -> Option<String> {
        self.branch().map(|branch| format!("refs/heads/{branch}"))
    }

    pub fn is_shallow(&self) -> bool {
        self.inner().is_shallow()
    }

    /// From now on, objects that we write last only as long as this process.
    pub fn keep_writes_in_memory(&self) -> Result<()> {
        self.inner().odb()?.add_new_mempack_backend(1000)?;
        Ok(())
    }

    /// The branch that a commit made now would end up on, which a rebase knows while HEAD is detached.
    pub fn branch_being_committed_to(&self) -> Option<String> {
        self.branch().or_else(|| {
            let read = |name: &str| std::fs::read_to_string(self.git_dir().join(name)).ok();
            let name = read("rebase-merge/head-name").or_else(|| read("rebase-apply/head-name"))?;
            Some(name.trim_end().strip_prefix("refs/heads/")?.to_owned())
        })
    }

    /// The commits that are being merged. While `pre-merge-commit` runs, only the environment has them.
    pub fn merge_heads(&self) -> Vec<ObjectId> {
        if let Ok(heads) = std::fs::read_to_string(self.git_dir().join("MERGE_HEAD")) {
            return heads.lines().map(ObjectId::new).collect();
        }
        let named =
            std::env::vars_os().filter_map(|(it, _)| Some(ObjectId::new(it.to_str()?.strip_prefix("GITHEAD_")?)));
        named.filter(|id| self.has_object(id)).collect()
    }

    /// The name and the email address that a commit made now would have as its author's.
    pub fn author(&self) -> Result<(String, String)> {
        let ident = self.git(&["var", "GIT_AUTHOR_IDENT"]).text().unwrap_or_default();
        let parts = ident.split_once(" <").and_then(|(name, rest)| Some((name.into(), rest.split_once('>')?.0.into())));
        parts.ok_or_else(|| {
            Problem::usage("git does not know who you are")
                .hint("tell it: git config user.email you@example.com")
                .into()
        })
    }

    /// The full name of the local or remote branch that `typed` names.
    pub fn branch_named(&self, typed: &str) -> Option<String> {
        let inner = self.inner();
        let name = inner.resolve_reference_from_short_name(typed).ok()?.name().ok()?.to_owned();
        (name.starts_with("refs/heads/") || name.starts_with("refs/remotes/")).then_some(name)
    }

    /// The name that a full local or remote branch name has in its own repository.
    pub fn bare_name(reference: &str) -> &str {
        let remote = || Some(reference.strip_prefix("refs/remotes/")?.split_once('/')?.1);
        reference.strip_prefix("refs/heads/").or_else(remote).unwrap_or(reference)
    }

    /// The local ref and each remote-tracking ref for a branch of this name, whether they exist or not.
    pub fn refs_for_branch(&self, name: &str) -> Vec<String> {
        let remotes = self.git(&["remote"]).text().unwrap_or_default();
        let mut remotes: Vec<_> = remotes.lines().chain(["origin"]).collect();
        remotes.sort_unstable();
        remotes.dedup();
        let remote = remotes.iter().map(|remote| format!("refs/remotes/{remote}/{name}"));
        remote.chain([format!("refs/heads/{name}")]).collect()
    }

    /// The name of the project's main branch.
    pub fn trunk(&self) -> Option<String> {
        let declared = self.branch_named("refs/remotes/origin/HEAD").map(|it| Self::bare_name(&it).to_owned());
        let usual = self.config("init.defaultBranch").into_iter().chain(USUAL_TRUNKS.map(String::from));
        let exists =
            |name: &String| self.branch_tip(name).or_else(|| self.reference(&format!("refs/remotes/origin/{name}")));
        declared.into_iter().chain(usual).find(|name| exists(name).is_some())
    }

    /// The full name of the branch from which `branch` was made, while the reflogs still tell.
    pub fn parent_branch(&self, branch: &str) -> Option<String> {
        // Oldest first, each as the commit that it went to and its message.
        let reflog = |name: &str| {
            let log = self.git(&["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", name, "--"]).text();
            log.unwrap_or_default().lines().rev().map(String::from).collect::<Vec<_>>()
        };
        let log = reflog(&format!("refs/heads/{branch}"));
        let (start, source) = log.first()?.split_once(" branch: Created from ")?;
        if source != "HEAD" {
            return self.branch_named(source);
        }
        let (before, after) = (format!("{start} checkout: moving from "), format!(" to {branch}"));
        self.branch_named(reflog("HEAD").iter().find_map(|it| it.strip_prefix(&before)?.strip_suffix(&after))?)
    }
}
