//! Odd repositories, each taken through a run, a gate, a revert, checks, `land` and `clean`.

use crate::harness::*;

const LFS: &str = "git lfs install > /dev/null; git lfs track '*.bin' > /dev/null; echo one > cart/rates.bin";
const SUBMODULE: &str = "git init -q ../lib; echo 1 > ../lib/one; git -C ../lib add .; git -C ../lib commit -qm one; \
                         git -c protocol.file.allow=always submodule -q add ../lib lib";

/// `prepare` runs once the project and its spec are committed, and may make `../work` to be used instead.
/// `proof` must hold in the checker, and in the checkout at the end.
fn tour(init: &str, prepare: &str, edit: &str, proof: &str) -> Option<Project> {
    let mut project = Project::empty();
    // An older git has no reftable.
    if project.attempt(&format!("git init -q {init}")).err.contains("unknown option") {
        return None;
    }
    project.commit(&[PROJECT, &[("far/away.txt", "far\n")]].concat());
    let spec = project.spec(&format!("allow = ['cart/']\ncheck = '''({QUICK_CHECK}) && {proof}'''"));
    project.sh(&format!("{prepare}; git add -A; git commit -q --allow-empty -m odd"));
    if project.root.with_file_name("work").exists() {
        project.root.set_file_name("work");
    }

    let before = project.state();
    let strays = "echo stray >> README.md; rm far/away.txt; echo stray > stray.txt";
    let stash = format!("{}; git stash -q; git stash apply -q", attempt(2));
    let agent = project.agent(&[&stash, &format!("{FIX}; {edit}; {strays}")]);
    let evidence = project.json(&["start", spec, "--agent-cmd", agent]).gate("bounds").to_owned();
    assert_eq!(evidence.lines().count(), 3, "{evidence}");
    let run = project.answer("revert").exits(GREEN);
    assert_eq!(run["passes"], 2);
    assert_eq!(project.sh(&format!("git -C {} status --porcelain", run.string("worktree"))), "");
    assert_eq!(project.state(), before);

    let check = |flags: &[&str]| project.json(&[&["check"], flags, &["--", "sh", "-c", QUICK_CHECK]].concat());
    assert_eq!(check(&[]).exits(RED).check()["tree"], project.sh("git rev-parse HEAD^{tree}"));
    project.commit(&[("cart/moved.txt", "on\n")]);
    project.plain(&["land"]).exits(GREEN);
    assert_eq!(project.sh("git status --porcelain; git diff --name-only HEAD loop/total"), "cart/moved.txt");
    for flags in [&[][..], &["--snapshot"], &["--staged"]] {
        assert_eq!(check(flags).exits(GREEN).check()["tree"], project.sh("git rev-parse HEAD^{tree}"));
    }
    project.plain(&["clean", "--all"]).exits(GREEN).says("saved/total/stash-");
    assert!(!std::path::Path::new(run.string("worktree")).exists());
    assert_eq!(project.sh("git branch --list 'loop/*'; git fsck --no-dangling"), "");
    project.sh(proof);
    Some(project)
}

#[test]
fn sha_256() {
    tour("--object-format=sha256", "true", "true", "true");
}

#[test]
fn reftable() {
    tour("--ref-format=reftable", "true", "git commit -qam mine", "true");
}

#[test]
fn split_index() {
    tour("", "git config core.splitIndex true", "git add -A", "true");
}

#[test]
fn an_index_for_many_files() {
    tour("", "git config feature.manyFiles true", "git add -A", "true");
}

#[test]
fn sparse_checkouts() {
    for set in ["--sparse-index cart specs", "--no-cone '/*' '!/far/'"] {
        let project = tour("", &format!("git sparse-checkout set {set}"), "true", "true").unwrap();
        assert!(!project.root.join("far").exists());
    }
}

#[test]
fn partial_and_shallow_clones() {
    for options in ["--filter=blob:none", "--filter=tree:0 --sparse", "--depth=1"] {
        let clone = format!("git config uploadpack.allowFilter true; git clone -q {options} \"file://$PWD\" ../work");
        let cone = if options.contains("sparse") { "git -C ../work sparse-checkout set cart specs" } else { "true" };
        tour("", &format!("{clone}; {cone}"), "true", "true");
    }
}

#[test]
fn a_worktree_of_a_bare_repository() {
    tour("", "git clone -q --bare . ../bare.git; git -C ../bare.git worktree add -q ../work main", "true", "true");
}

#[test]
fn a_repository_that_is_itself_a_submodule() {
    let nest = "git init -q ../outer; git -C ../outer -c protocol.file.allow=always submodule -q add \"$PWD\" inner";
    tour("", &format!("{nest}; ln -s outer/inner ../work"), "true", "true");
}

#[test]
fn line_ends() {
    let crlf = "git config core.autocrlf true; rm cart/*.py; git checkout -q .";
    let project =
        tour("", crlf, "printf 'a\\r\\n' > cart/new.txt", "grep -q \"$(printf '\\r')\" cart/total.py").unwrap();
    assert_eq!(project.sh("git cat-file -s HEAD:cart/new.txt"), "2");
}

#[test]
fn filters() {
    let rot13 = "git config filter.rot.clean 'tr a-z n-za-m'; git config filter.rot.smudge 'tr a-z n-za-m'; \
                 echo '*.py filter=rot' > .gitattributes; git add --renormalize .";
    let project = tour("", rot13, "true", "grep -q return cart/total.py").unwrap();
    assert!(project.sh("git show HEAD:cart/total.py").contains("erghea"));
}

#[test]
fn git_lfs() {
    let project = tour("", LFS, "echo two > cart/rates.bin", "grep -qx two cart/rates.bin").unwrap();
    assert!(project.sh("git show HEAD:cart/rates.bin").starts_with("version https://git-lfs"));
    project.sh("git lfs fsck");
}

#[test]
fn an_lfs_file_that_was_never_fetched() {
    let unfetch = "git add -A; git show :cart/rates.bin > cart/rates.bin; rm -r .git/lfs/objects";
    tour("", &format!("{LFS}; {unfetch}"), "true", "grep -q ^oid cart/rates.bin");
}

#[test]
fn names_that_are_not_utf_8_or_look_like_options() {
    let old = "touch \"cart/$(printf 'old\\351')\" 'cart/:(top)*' || true";
    let new = "echo x > \"cart/$(printf 'new\\351\\n\\t\"')\" || true; echo x > cart/--force; rm cart/:*";
    tour("", old, new, "test -f cart/--force");
}

#[test]
fn a_repository_made_by_the_agent_is_just_files() {
    let nested =
        "git init -q cart/inner; echo x > cart/inner/a; git -C cart/inner add .; git -C cart/inner commit -qm a";
    let project = Project::red();
    let run = project.quick_start("allow = ['cart/']", &[&format!("{FIX}; {nested}")]).exits(GREEN);
    assert_eq!(run["changed"]["files"], serde_json::json!(["cart/inner/a", "cart/total.py"]));
    project.plain(&["land"]).exits(GREEN);
    project.plain(&["clean"]).exits(GREEN).says("set-aside/total/cart/inner/.git");
    assert_eq!(project.sh("cat cart/inner/a; git status --porcelain"), "x");
}

#[test]
fn an_agent_that_replaces_the_worktrees_repository() {
    tour("", "true", "rm .git; git init -q", "true");
}

#[test]
fn submodules() {
    tour("", SUBMODULE, "true", "test -f lib/one");
}

#[test]
fn a_submodules_new_commit_lands_with_its_pointer() {
    let project = Project::red();
    project.sh(SUBMODULE);
    let settings = "allow = ['lib']\ncheck = 'grep -q 2 lib/one'";
    let run = project.start(settings, &["cd lib; echo 2 > one; git commit -qam two"]).exits(GREEN);
    project.plain(&["land"]).exits(GREEN);
    project.plain(&["clean", "--all"]).exits(GREEN);
    assert!(!std::path::Path::new(run.string("worktree")).exists());
    assert_eq!(project.sh("cat lib/one; git status --porcelain; git -C lib fsck --no-dangling"), "2");
}

#[test]
fn clean_keeps_a_submodule_with_edits() {
    let project = Project::red();
    project.sh(SUBMODULE);
    let run = project.quick_start("", &[&format!("{FIX}; echo 2 > lib/one")]).exits(GREEN);
    project.plain(&["clean"]).exits(GREEN).says(&format!("{}/lib", run.string("worktree")));
    assert_eq!(project.sh(&format!("cd {}; ls; git -C lib status --porcelain", run.string("worktree"))), "lib\n M one");
}
