//! Projects as they are: their dependencies come along, and lead to the worktree's code.

use crate::harness::*;

pub const ONE_PASS: &str = "max_passes = 1\nallow = ['.']\n";

/// `check --commit HEAD`, which runs `script` in a checker.
pub fn in_checker(project: &Project, script: &str) -> Ran {
    project.plain(&["check", "--commit", "HEAD", "--", "sh", "-ec", script])
}

/// A `src` layout whose committed code says `committed`, and whose checkout says `edited`. Gives `site-packages` too.
fn python(virtualenv: &str) -> (Project, String) {
    let project = Project::with(&[
        (".gitignore", ".venv/\n__pycache__/\n_version.py\n*.so\nbuild/\n"),
        ("pyproject.toml", ""),
        ("src/cart/__init__.py", "WORD = 'committed'\n"),
    ]);
    project.write(&[("src/cart/__init__.py", "WORD = 'edited'\n")]);
    project.sh(&format!("python3 -m venv --without-pip {virtualenv}"));
    let site = project.sh(&format!("cd {virtualenv}/lib/*/site-packages; pwd"));
    (project, site)
}

const SAY_WORD: &str = "-c 'import cart; print(\"it is\", cart.WORD)'";

#[test]
fn every_form_of_editable_install_leads_to_the_worktree() {
    let finder = "echo 'import __editable___cart_finder' > $SITE/cart.pth; cat > $SITE/__editable___cart_finder.py <<END\n\
        import sys, importlib.util as util\n\
        MAPPING = {'cart': '$PWD/src/cart'}\n\
        find = lambda name, *_: util.spec_from_file_location(name, MAPPING[name] + '/__init__.py') if name in MAPPING else None\n\
        sys.meta_path.append(type('Finder', (), {'find_spec': find}))\nEND";
    let copy = "cp -R src/cart $SITE; mkdir $SITE/cart-1.dist-info; cd $SITE/cart-1.dist-info; echo cart/__init__.py,, > RECORD
        echo '{\"url\": \"file://'$OLDPWD'\", \"dir_info\": {}}' > direct_url.json";
    for install in [
        "echo $PWD/src > $SITE/__editable__.cart.pth",
        "echo ../../../../src > $SITE/easy-install.pth; echo $PWD/src > $SITE/cart.egg-link",
        "ln -s $PWD $SCRATCH/alias; echo $SCRATCH/alias/src > $SITE/cart.pth",
        "ln -s $PWD/src/cart $SITE/cart",
        "mkdir -p build/e/cart; ln -s $PWD/src/cart/__init__.py build/e/cart; echo $PWD/build/e > $SITE/cart.pth",
        finder,
        copy,
    ] {
        let (project, site) = python(".venv");
        project.sh(&format!("SITE={site}; {install}"));
        assert_eq!(project.sh(&format!(".venv/bin/python {SAY_WORD}")), "it is edited");
        in_checker(&project, &format!(".venv/bin/python {SAY_WORD}")).exits(GREEN).says("it is committed");
    }
}

#[test]
fn a_virtualenv_outside_the_checkout_leads_to_the_worktree_however_it_is_reached() {
    let (mut project, site) = python("../outside");
    let bin = project.root.with_file_name("outside/bin");
    project.sh(&format!(
        "echo $PWD/src > {site}/cart.pth; cd ../outside/bin; chmod +x $(echo say | tee say)
         printf '#!%s\\nimport cart\\nprint(\"it is\", cart.WORD)\\n' $PWD/python > say"
    ));
    project.plain(&["check", "--commit", "HEAD", "--", bin.join("say").to_str().unwrap()]).says("it is committed");
    project.sh("ln -s $PWD/../outside/bin/say ../bin/pytest");
    project.plain(&["check", "--commit", "HEAD", "--", "pytest"]).says("it is committed");
    let path = format!("{}:{}", bin.display(), project.env["PATH"].display());
    project.env.insert("PATH".into(), path.into());
    in_checker(&project, "say").exits(GREEN).says("it is committed");
    project.env.insert("VIRTUAL_ENV".into(), bin.parent().unwrap().into());
    in_checker(&project, &format!("python {SAY_WORD}")).exits(GREEN).says("it is committed");
}

#[test]
fn a_tool_with_a_virtualenv_of_its_own_keeps_it() {
    let (mut project, site) = python("../tool");
    project.sh(&format!(
        "touch {site}/only_here.py; mkdir -p ~/.local/bin; cd ../tool/bin; chmod +x $(echo agent | tee agent)
         printf '#!%s\nimport only_here\nopen(\"done\", \"w\").write(\"1\")\n' $PWD/python > agent
         ln -s $PWD/agent ~/.local/bin; ln -s $(realpath python) ~/.local/bin/python"
    ));
    let path = format!("{}:{}", project.sh("echo ~/.local/bin"), project.env["PATH"].display());
    project.env.insert("PATH".into(), path.into());
    project.plain(&["start", "-m", "Finish", "--check", "test -e done", "--agent-cmd", "agent"]).exits(GREEN);
}

#[test]
fn an_agents_quick_edit_is_not_hidden_by_bytecode() {
    let (project, _) = python(".venv");
    let edit = "cd src; for word in one two six; do echo \"WORD = '$word'\" > cart/__init__.py
        python -c 'import cart; print(cart.WORD)' >> \"$SCRATCH/words\"; done";
    project.start("allow = ['.']\ncheck = 'grep six src/cart/__init__.py'", &[edit]).exits(GREEN);
    assert_eq!(std::fs::read_to_string(project.scratch.join("words")).unwrap(), "one\ntwo\nsix\n");
}

#[test]
fn a_patched_python_dependency_stays_in_the_makers_worktree() {
    let (project, site) = python(".venv");
    project.sh(&format!("git checkout -q .; echo 'RATE = 1' > {site}/rates.py"));
    let patch = "echo 'RATE = 2' >> $(python -c 'import rates; print(rates.__file__)'); echo >> pyproject.toml";
    let check = "python -c 'import rates; assert rates.RATE == 2'";
    project
        .start(&format!("{ONE_PASS}check = \"{check}\""), &[&format!("{patch}; {check}; touch $SCRATCH/ok")])
        .exits(CAP);
    assert_eq!(project.sh(&format!("test -e $SCRATCH/ok; cat {site}/rates.py")), "RATE = 1");
}

#[test]
fn a_built_extension_comes_along_only_while_its_source_is_the_checkouts() {
    let (project, site) = python(".venv");
    project.commit(&[("src/cart/fast.c", "int a;\n"), ("src/cart/fast.so", "built"), ("src/cart/_version.py", "")]);
    project.sh(&format!("echo $PWD/src > {site}/cart.pth"));
    in_checker(&project, "test -e src/cart/fast.so -a -e src/cart/_version.py").exits(GREEN);
    project.write(&[("src/cart/fast.c", "int b;\n")]);
    in_checker(&project, "true").exits(INCONCLUSIVE).says("src/cart/fast.c").says("setup");
}

/// A workspace whose test passes once `packages/total` subtracts nothing.
pub fn workspace() -> Project {
    let project = Project::with(&[
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{"private": true, "workspaces": ["packages/*"]}"#),
        ("packages/total/package.json", r#"{"name": "total", "version": "1.0.0"}"#),
        ("packages/total/index.js", "module.exports = (a, b) => require('add')(a, b) - require('off');\n"),
        (
            "sum.test.js",
            "require('node:test')('sums', () => require('node:assert').equal(require('total')(1, 2), 3));\n",
        ),
    ]);
    project.write(&[
        ("node_modules/add/index.js", "module.exports = (a, b) => a + b;\n"),
        ("packages/total/node_modules/off/index.js", "module.exports = 1;\n"),
    ]);
    project.sh("ln -s $PWD/packages/total node_modules/total");
    project
}

#[test]
fn a_workspace_tests_the_worktrees_packages() {
    let edit =
        "sed -i.bak 's/ - require/ + 0 * require/' packages/total/index.js; rm packages/total/*.bak; node --test";
    workspace().start(&format!("{ONE_PASS}check = 'node --test'"), &[edit]).exits(GREEN);
}

#[test]
fn a_package_that_is_used_built_is_built_from_the_worktree() {
    let project = workspace();
    let manifest =
        r#"{"name": "total", "main": "dist/index.js", "scripts": {"build": "mkdir -p dist && cp index.js dist"}}"#;
    let top = r#"{"workspaces": ["packages/*"], "dependencies": {"total": "*"}, "scripts": {"test": "node --test"}}"#;
    project.commit(&[
        (".gitignore", "node_modules\ndist/\n"),
        ("package.json", top),
        ("packages/total/package.json", manifest),
    ]);
    project.sh("cd packages/total; mkdir dist; cp index.js dist");
    let agent = project.agent(&["echo 'module.exports = (a, b) => a + b' > packages/total/index.js"]);
    project.plain(&["fix", "--agent-cmd", agent]).exits(GREEN).says("npm run build -w total && npm test");
    project.sh("git mv packages/total/index.js packages/total/main.js; git commit -qm rename");
    project
        .plain(&["fix", "--agent-cmd", agent, "--check", "node --test"])
        .exits(INCONCLUSIVE)
        .says("builds packages/total/dist in `setup`");
}

#[test]
fn an_installed_copy_of_a_local_package_holds_the_worktrees_files() {
    let project = workspace();
    project.commit(&[("package.json", r#"{"dependencies": {"total": "file:packages/total"}}"#)]);
    project.sh("rm node_modules/total; cp -R packages/total node_modules");
    let edit = "echo 'module.exports = (a, b) => a + b' > packages/total/index.js";
    project.start(&format!("{ONE_PASS}check = 'node --test'"), &[edit]).exits(GREEN);
    assert!(project.read("node_modules/total/index.js").contains("off"));
}

#[test]
fn a_patched_node_module_reaches_neither_the_checker_nor_the_checkout() {
    let project = workspace();
    let patch = "cd packages/total; echo >> index.js; echo 'module.exports = 0' >> node_modules/off/index.js";
    project.start(&format!("{ONE_PASS}check = 'node --test'"), &[&format!("({patch}); node --test")]).exits(CAP);
    assert_eq!(project.read("packages/total/node_modules/off/index.js"), "module.exports = 1;\n");
}

#[test]
fn a_warm_checker_follows_the_checkouts_dependencies_and_copies_only_what_changed() {
    let project = workspace();
    let identity = "touch node_modules/add/index.js.seen; ls -li --full-time node_modules/add/index.js";
    project.sh("sleep 0.02");
    let before = in_checker(
        &project,
        &format!("{identity} > $SCRATCH/before; echo spoilt > packages/total/node_modules/off/index.js"),
    );
    before.exits(GREEN);
    in_checker(&project, "cat packages/total/node_modules/off/index.js; test ! -e node_modules/add/index.js.seen")
        .exits(GREEN)
        .says("exports = 1");
    project.write(&[("packages/total/node_modules/off/index.js", "module.exports = 0;\n")]);
    in_checker(&project, &format!("{identity} | cmp - $SCRATCH/before; node --test")).exits(GREEN);
    project.sh("rm -r node_modules");
    in_checker(&project, "test ! -e node_modules").exits(GREEN);
}

#[test]
fn copied_packages_name_the_worktree_and_bring_no_tools_cache() {
    let project = workspace();
    project.sh("mkdir node_modules/.bin node_modules/.cache; echo $PWD/lib | tee node_modules/.bin/a > node_modules/.modules.yaml");
    let names_the_worktree = "test $(sort -u node_modules/.bin/a node_modules/.modules.yaml) = $PWD/lib";
    in_checker(&project, &format!("{names_the_worktree}; mkdir node_modules/.cache")).exits(GREEN);
    in_checker(&project, "test -d node_modules/.cache").exits(GREEN);
}

#[test]
fn a_dependency_that_the_agent_adds_is_installed_for_the_checker() {
    let project = Project::with(&[
        (".gitignore", "node_modules\n"),
        ("package.json", r#"{"name": "app"}"#),
        ("a.test.js", "require('node:test')('loads', () => { require('second') });\n"),
    ]);
    let install = |name: &str| format!("npm install --offline --no-audit $SCRATCH/{name}-1.0.0.tgz");
    for name in ["first", "second"] {
        let manifest = format!(r#"{{"name": "{name}", "version": "1.0.0"}}"#);
        project.sh(&format!(
            "cd $SCRATCH; mkdir -p package; echo '{manifest}' > package/package.json; touch package/index.js
             tar czf {name}-1.0.0.tgz package"
        ));
    }
    project.sh(&format!("cp $SCRATCH/*.tgz .; {}", install("first").replace("$SCRATCH", ".")));
    project
        .start(&format!("{ONE_PASS}check = 'node --test'"), &[&install("second").replace("$SCRATCH", ".")])
        .exits(GREEN);
    assert!(!project.root.join("node_modules/second").exists());
}

#[test]
fn only_the_ignored_files_that_are_asked_for_come_along() {
    let project = Project::with(&[
        (".gitignore", ".env*\nlocal/\n"),
        (".gitloop.toml", "copy = ['local/db/*.json']"),
        (".worktreeinclude", "\u{feff}# secrets\r\n.env*\r\n!.env.production\r\n"),
        ("api/a", ""),
    ]);
    project.write(&[("api/.env", ""), (".env.production", ""), ("local/db/a.json", ""), ("local/db/a.sql", "")]);
    project.sh("echo shared > $SCRATCH/env; ln -s $SCRATCH/env .env");
    let list = "echo has $(find . -name '.env*' -o -name 'a.*' | LC_ALL=C sort) only";
    in_checker(&project, &format!("echo more >> .env; {list}")).says("has ./.env ./api/.env ./local/db/a.json only");
    assert_eq!(project.read(".env"), "shared\n");
    project.sh("git rm -q .worktreeinclude .gitloop.toml; git commit -qm less");
    in_checker(&project, list).says("has only");
}

#[test]
fn a_checker_whose_record_is_damaged_starts_again() {
    let project = workspace();
    in_checker(&project, "test -e node_modules").exits(GREEN);
    project.sh("rm -r node_modules; truncate -s 0 .git/worktrees/checker-1-*/loop/prepared.json");
    in_checker(&project, "test ! -e node_modules -a -e packages/total/node_modules/off").exits(GREEN);
}

#[test]
fn setup_and_the_checks_build_in_one_directory_and_the_agent_in_another() {
    let mut project = Project::red();
    project.env.insert("CARGO_TARGET_DIR".into(), project.scratch.join("target").into());
    let note = "echo $CARGO_TARGET_DIR >> $SCRATCH/$(basename $PWD)";
    project
        .start(&format!("setup = '{note}'\ncheck = \"{note}; {QUICK_CHECK}\""), &[&format!("{note}; {FIX}")])
        .exits(GREEN);
    for worktree in project.sh("cd .git/worktrees; ls -d checker-1-* total-*").lines() {
        let own = project.root.join(format!(".git/worktrees/{worktree}/loop/cargo-target"));
        assert!(project.count(worktree) > 1);
        assert_eq!(project.sh(&format!("sort -u $SCRATCH/{worktree}")), own.to_str().unwrap());
    }
}

#[test]
fn cargo_finds_a_dependency_beside_the_repository_and_shares_no_builds() {
    let manifest = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    let mut project = Project::with(&[
        (".gitignore", "target\nCargo.lock\n"),
        ("Cargo.toml", &(manifest("cart") + "[dependencies]\nrates.path = '../rates'\n")),
        ("src/lib.rs", "#[test]\nfn rate() { assert_eq!(rates::RATE, 1); }\n"),
    ]);
    project.write(&[("../rates/Cargo.toml", &manifest("rates")), ("../rates/src/lib.rs", "pub const RATE: u8 = 2;")]);
    project.env.insert("CARGO_TARGET_DIR".into(), project.scratch.join("target").into());
    let check = ["check", "--commit", "HEAD", "--", "cargo", "test", "--lib", "--offline", "--locked"];
    project.sh("cargo generate-lockfile --offline");
    project.plain(&check).exits(RED).says("1 failed");
    project.sh("sed -i.bak s/1/2/ src/lib.rs; cargo test --lib --offline");
    project.plain(&check).exits(RED).says("1 failed");
}

#[test]
fn go_follows_a_replacement_beside_the_repository() {
    let project = Project::with(&[
        ("go.mod", "module cart\ngo 1.21\nrequire rates v0.0.0\nreplace rates => ../rates\n"),
        ("main.go", "package main\nimport \"rates\"\nfunc main() { println(\"rate\", rates.Rate) }\n"),
    ]);
    project.write(&[("../rates/go.mod", "module rates\n"), ("../rates/a.go", "package rates\nconst Rate = 7\n")]);
    in_checker(&project, "go run .").exits(GREEN).says("rate 7");
}
