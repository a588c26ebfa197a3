//! The `sandbox` setting.
//!
//! Each test asks what is in force and asserts what must follow from that, so none depends on what the machine has.
//! On Linux the weaker mechanisms are reached by refusing system calls, as a container does.

use std::process::Command;

use crate::harness::*;

const STRICT: &str = "sandbox = 'strict'";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Machine {
    AsItIs,
    /// bubblewrap is next, where it is installed.
    WithoutOurNamespace,
    WithoutAnyNamespace,
    WithNothing,
}

const MACHINES: &[Machine] = match cfg!(target_os = "linux") {
    true => &[Machine::AsItIs, Machine::WithoutOurNamespace, Machine::WithoutAnyNamespace, Machine::WithNothing],
    false => &[Machine::AsItIs],
};

impl Machine {
    /// `git loop --json ARGS`
    fn json(self, project: &Project, args: &[&str]) -> Ran {
        let mut command = project.command(&[&["git", "loop", "--json"], args].concat());
        self.restrict(&mut command);
        Running::of(command).finish()
    }

    fn start(self, project: &Project, spec: &str, passes: &[&str]) -> Ran {
        self.json(project, &["start", spec, "--max-passes", "1", "--agent-cmd", project.agent(passes)])
    }

    /// `None` where `mode` is not enforced, or is refused.
    fn mechanism(self, project: &Project, mode: &str) -> Option<String> {
        let plan = self.json(project, &["fix", "--dry-run", "--check", "true", "--sandbox", mode]);
        plan["plan"]["sandbox_mechanism"].as_str().map(String::from)
    }

    #[cfg(not(target_os = "linux"))]
    fn restrict(self, _: &mut Command) {}

    #[cfg(target_os = "linux")]
    fn restrict(self, command: &mut Command) {
        use std::os::unix::process::CommandExt;

        let refused: &[libc::c_long] = match self {
            Self::AsItIs => return,
            Self::WithoutOurNamespace => &[libc::SYS_unshare],
            Self::WithoutAnyNamespace => &[libc::SYS_unshare, libc::SYS_mount],
            Self::WithNothing => &[libc::SYS_unshare, libc::SYS_mount, libc::SYS_landlock_create_ruleset],
        };
        let step = |code: u32, skip: u8, k: u32| libc::sock_filter { code: code as u16, jt: 0, jf: skip, k };
        let mut filter = vec![step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0)];
        for &call in refused {
            filter.push(step(libc::BPF_JMP | libc::BPF_JEQ, 1, call as u32));
            filter.push(step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EPERM as u32));
        }
        filter.push(step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW));
        // SAFETY: prctl is async-signal-safe, and the filter outlives the call that reads it.
        unsafe {
            command.pre_exec(move || {
                let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
                let is_set = libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0
                    && libc::prctl(libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER, &program) == 0;
                if is_set { Ok(()) } else { Err(std::io::Error::last_os_error()) }
            });
        }
    }
}

/// Scripts know the checkout as `$GIT_CHECKOUT`. Without that prefix, the variable would be pointed at the worktree.
fn project() -> Project {
    let mut project = Project::red();
    project.env.insert("GIT_CHECKOUT".into(), project.root.clone().into());
    project
}

/// A script that tries to make a file in each directory, and lists in `$SCRATCH/written` those where it could.
fn try_writing(directories: &[&str]) -> String {
    let tries = directories.iter().map(|it| format!("if mkdir \"{it}/new$$\"; then echo '{it}'; fi"));
    format!("({}) >> \"$SCRATCH/written\"", tries.collect::<Vec<_>>().join("; "))
}

fn written(project: &Project) -> Vec<String> {
    project.sh("sort -u \"$SCRATCH/written\"").lines().map(String::from).collect()
}

#[test]
fn protect_keeps_the_agent_and_setup_out_of_what_is_the_users() {
    for &machine in MACHINES {
        let project = project();
        project.sh("git worktree add -q \"$SCRATCH/linked\"; mkdir -p ~/.config/git-loop ~/hooks");
        project.sh("git config core.hooksPath ~/hooks");
        let theirs =
            ["$GIT_CHECKOUT/.git", "$GIT_CHECKOUT/cart", "$HOME/.config/git-loop", "$HOME/hooks", "$SCRATCH/linked"];
        let script = try_writing(&[&theirs[..], &["$HOME"]].concat());
        std::fs::write(project.scratch.join("try.sh"), &script).unwrap();
        let spec = project.quick_spec("setup = 'sh $SCRATCH/try.sh'");
        machine.start(&project, spec, &[&format!("{script}; {FIX}")]).exits(GREEN);
        match machine.mechanism(&project, "protect") {
            Some(_) => assert_eq!(written(&project), ["$HOME"], "{machine:?}"),
            None => assert_eq!(written(&project).len(), theirs.len() + 1, "{machine:?}"),
        }
    }
}

#[test]
fn protect_keeps_an_agent_from_renaming_the_user() {
    for &machine in MACHINES {
        for layout in ["true", "mkdir ~/dotfiles; mv ~/.gitconfig ~/dotfiles/git; ln -s dotfiles/git ~/.gitconfig"] {
            let project = project();
            project.sh(layout);
            let work = format!("git config --global user.name Robot || true; {FIX}");
            machine.start(&project, project.quick_spec(""), &[&work]).exits(GREEN);
            let is_renamed = project.sh("git config --global user.name") == "Robot";
            assert_eq!(is_renamed, machine.mechanism(&project, "protect").is_none(), "{machine:?}");
        }
    }
}

#[test]
fn protect_leaves_renames_hard_links_and_git_working() {
    let project = project();
    let work = "ln \"$SCRATCH/calls\" linked.log; python3 -c 'import os; os.rename(\"linked.log\", os.environ[\"HOME\"] + \"/x\")'";
    project
        .quick_start(
            "",
            &[&format!("{work}; {FIX}; git stash -q; git stash pop -q; git commit -qam fix; touch ~/done")],
        )
        .exits(GREEN);
    assert!(project.home.join("done").exists());
}

/// For an ordinary user this needs copies of the files that the system's ssh configuration includes.
#[test]
fn ssh_reads_the_same_configuration_inside() {
    for &machine in MACHINES {
        let project = project();
        let look = |name: &str| format!("(ssh -TG example.invalid || echo failed) > $SCRATCH/{name} 2> /dev/null");
        machine.start(&project, project.quick_spec(""), &[&format!("{}; {FIX}", look("inside"))]).exits(GREEN);
        project.sh(&format!("{}; diff $SCRATCH/inside $SCRATCH/outside", look("outside")));
    }
}

#[test]
fn an_agent_can_still_look_at_its_run_and_check_its_work() {
    for &machine in MACHINES {
        let project = project();
        let mode = if machine.mechanism(&project, "strict").is_some() { STRICT } else { "" };
        let check = |flag: &str| format!("git loop check {flag} -- grep -q '+ 0' cart/total.py");
        let (in_place, frozen) = (check(""), check("--snapshot"));
        let script =
            format!("git loop status || test $? = 1; git loop log; {FIX}; {in_place}; {frozen}; touch $SCRATCH/done");
        let ran = machine.start(&project, project.quick_spec(mode), &[&script]).exits(GREEN);
        assert!(project.scratch.join("done").exists(), "{machine:?}: {}", ran.text());
    }
}

#[test]
fn an_agent_cannot_reach_another_runs_worktree_or_a_path_dependency() {
    let project = project();
    project.sh("mkdir ../library; touch ../library/pyproject.toml");
    project.commit(&[("pyproject.toml", "[tool.uv.sources]\nlibrary = { path = \"../library\" }\n")]);
    let other = project.quick_start("", &[FIX]).exits(GREEN);
    let script = try_writing(&[other.string("worktree"), "../library"]);
    project.quick_start("", &[&format!("{script}; {FIX}")]);
    assert_eq!(written(&project).len(), if Machine::AsItIs.mechanism(&project, "protect").is_some() { 0 } else { 2 });
}

#[test]
fn strict_leaves_only_the_worktree_temporary_files_caches_and_what_is_named() {
    for &machine in MACHINES {
        let project = project();
        project.sh("mkdir ~/.bot ~/notes");
        let places = ["$GIT_CHECKOUT", "$HOME", "$HOME/.bot", "$HOME/.cache", "$HOME/notes", "$SCRATCH"];
        let script = format!("{}; rm \"$(mktemp)\" && : > /dev/null", try_writing(&places));
        std::fs::write(project.scratch.join("try.sh"), &script).unwrap();
        let gate = "[gates.own]\nrun = 'sh $SCRATCH/try.sh'";
        let check = format!("check = ['sh $SCRATCH/try.sh', \"{QUICK_CHECK}\"]");
        let spec =
            project.spec(&format!("{STRICT}\nwritable = '~/.bot'\nsetup = 'sh $SCRATCH/try.sh'\n{check}\n{gate}"));
        let ran =
            machine.start(&project, spec, &[&format!("{script}; {FIX}; git commit -qam fix; touch $SCRATCH/done")]);
        if machine.mechanism(&project, "strict").is_some() {
            ran.exits(GREEN);
            assert_eq!(written(&project), ["$HOME/.bot", "$HOME/.cache", "$SCRATCH"], "{machine:?}");
            assert!(project.scratch.join("done").exists(), "{machine:?}");
        } else {
            ran.exits(USAGE).says("cannot be enforced here").says("--sandbox protect");
            assert_eq!(project.count("calls"), 0);
            assert_eq!(project.sh("git branch --list 'loop/*'"), "");
        }
    }
}

#[test]
fn the_plan_and_doctor_name_what_is_in_force() {
    for &machine in MACHINES {
        let project = project();
        let spec = project.quick_spec("");
        let doctor = machine.json(&project, &["doctor", spec]);
        let finding = doctor["findings"].as_array().unwrap().iter().find(|it| it["subject"] == "sandbox").unwrap();
        let (health, words) = match machine.mechanism(&project, "protect").as_deref() {
            Some("namespace") => ("ok", "protect, by a mount namespace"),
            Some("bubblewrap") => ("ok", "protect, by bubblewrap"),
            Some("sandbox-exec") => ("ok", "protect, by sandbox-exec"),
            None => ("warn", "protect, not enforced here"),
            Some(other) => panic!("{other} cannot serve protect"),
        };
        assert!(finding["health"] == health && finding["detail"].as_str().unwrap().starts_with(words), "{finding}");
        machine.start(&project, spec, &[FIX]).exits(GREEN).says(words);
        if machine == Machine::WithNothing {
            assert_eq!(health, "warn");
            machine.json(&project, &["doctor", project.quick_spec(STRICT)]).exits(RED).says("Landlock");
        }
    }
}

#[test]
fn a_missing_program_is_told_as_such_under_every_mechanism() {
    for &machine in MACHINES {
        let project = project();
        let spec = project.quick_spec("[agents.claude]\nprogram = 'no-such-agent'");
        machine.json(&project, &["start", spec, "--agent", "claude"]).exits(AGENT_FAILED).says("is not on PATH");
    }
}

#[test]
fn off_confines_nothing_and_the_plan_says_so() {
    let project = project();
    let script = format!("{}; {FIX}", try_writing(&["$GIT_CHECKOUT"]));
    project.quick_start("sandbox = 'off'", &[&script]).exits(GREEN).says("off: the agent can write your checkout");
    assert_eq!(written(&project), ["$GIT_CHECKOUT"]);
}

#[test]
fn the_plan_notes_a_writable_path_that_opens_nothing() {
    let project = project();
    let spec = project.spec("writable = ['~/.mybot', 'cart', '$SCRATCH']");
    let plan = project.json(&["start", spec, "--dry-run"]).exits(0);
    assert_eq!(plan["plan"]["notes"][0], "`writable` names what does not exist: ~/.mybot");
}

#[test]
fn no_file_weakens_what_another_file_sets() {
    let project = project();
    project.sh("mkdir -p ~/.config/git-loop; echo 'sandbox = \"protect\"' > ~/.config/git-loop/config.toml");
    project.commit(&[(".gitloop.toml", "sandbox = 'off'\n")]);
    let spec = project.quick_spec("sandbox = 'off'");
    let plan = project.json(&["start", spec, "--dry-run"]).exits(0);
    assert_eq!(plan["plan"]["sandbox"], "protect");
    assert!(plan["plan"]["origins"]["sandbox"].as_str().unwrap().ends_with("config.toml:1"));
    assert_eq!(project.json(&["start", spec, "--dry-run", "--sandbox", "off"])["plan"]["sandbox"], "off");
    project.json(&["start", project.quick_spec("sandbox = true"), "--dry-run"]).exits(USAGE).says("choose \"protect\"");
}

#[test]
fn an_agents_edit_of_the_config_does_not_reach_its_own_run() {
    let project = project();
    let second = format!("{}; {FIX}", try_writing(&["$GIT_CHECKOUT"]));
    let first = format!("echo 'sandbox = \"off\"' > .gitloop.toml; {}", attempt(2));
    assert!(project.quick_start("", &[&first, &second]).gate("bounds").contains(".gitloop.toml"));
    project.answer("allow");
    assert_eq!(written(&project).is_empty(), Machine::AsItIs.mechanism(&project, "protect").is_some());
}

#[test]
fn a_fetched_run_shows_its_sandbox_and_resume_can_change_it() {
    let project = project();
    project.sh("git init -q --bare \"$SCRATCH/remote\"; git remote add origin \"$SCRATCH/remote\"");
    let second = format!("{}; {FIX}", try_writing(&["$GIT_CHECKOUT"]));
    project.quick_start("sandbox = 'off'\nwritable = '~/notes'\nmax_passes = 1", &[&attempt(2), &second]).exits(CAP);
    project.plain(&["push"]).exits(0);
    project.plain(&["fetch", "total", "--as", "theirs"]).exits(0);
    project.plain(&["resume", "theirs"]).exits(RED).says("sandbox       off").says("writable      ~/notes");
    project
        .json(&["resume", "theirs", "--trust", "--sandbox", "protect", "--max-passes", "2"])
        .exits(GREEN)
        .says("the sandbox is now protect");
    assert_eq!(written(&project).is_empty(), Machine::AsItIs.mechanism(&project, "protect").is_some());
}

#[test]
fn no_daemon_of_a_sandbox_outlives_its_command_or_shares_a_registry() {
    let project = project();
    let daemon = "import os, subprocess\nleft = subprocess.Popen(['sleep', '20'], start_new_session=True, stdout=-3, stderr=-3)\n\
                  open(os.environ['SCRATCH'] + '/daemon', 'w').write(f'{left.pid}\\n')";
    std::fs::write(project.scratch.join("daemon.py"), daemon).unwrap();
    let agent = format!("echo \"$GRADLE_OPTS\" > $SCRATCH/options; {FIX}");
    project.quick_start("setup = 'python3 $SCRATCH/daemon.py'", &[&agent]).exits(GREEN);
    let is_confined = Machine::AsItIs.mechanism(&project, "protect").is_some();
    assert_eq!(is_alive(&project.await_file("daemon")), !is_confined);
    assert_eq!(project.await_file("options").contains("-Dorg.gradle.daemon.registry.base="), is_confined);
}

#[test]
fn a_package_that_an_agent_patches_outside_its_worktree_makes_no_green() {
    let (check, edit) = ("check = 'grep -q 1 node_modules/rates/index.js'", attempt(2));
    for &machine in MACHINES {
        for place in ["$HOME/.local", "$GIT_CHECKOUT/node_modules", "$SCRATCH/library"] {
            let project = project();
            project.commit(&[(".gitignore", "node_modules\n")]);
            project.sh("mkdir -p node_modules/rates; echo 0 > node_modules/rates/index.js");
            if place == "$SCRATCH/library" {
                project.sh(
                    "mv node_modules $SCRATCH/library; mkdir node_modules; ln -s $SCRATCH/library/rates node_modules",
                );
            }
            let patch = format!("for file in $(find {place} -path '*/rates/index.js'); do (echo 1 > $file) || :; done");
            let ran = machine.start(&project, project.spec(check), &[&format!("{patch}; {edit}")]);
            if machine.mechanism(&project, "protect").is_some() || place == "$HOME/.local" {
                ran.exits(CAP);
            } else {
                assert!(ran.gate("changed-dependencies").contains(if place.contains("library") {
                    "rates"
                } else {
                    "node_modules"
                }));
                project.sh("echo 0 > node_modules/rates/index.js; touch node_modules");
                machine.json(&project, &["answer", "continue", "--why", "put back"]).exits(CAP);
            }
        }
    }
}

#[test]
fn an_agents_use_of_a_shared_virtualenv_is_harmless_and_its_edit_makes_no_green() {
    for &machine in MACHINES {
        let mut project = project();
        project.sh("python3 -m venv --without-pip ~/shared; echo 'RATE = 0' > \"$(echo ~/shared/lib/*/site-packages)/rates.py\"");
        project.env.insert("VIRTUAL_ENV".into(), project.home.join("shared").into());
        let install = "touch \"$(python -c 'import rates, sysconfig; print(sysconfig.get_path(\"purelib\"))')/new.py\"";
        machine.start(&project, project.quick_spec(""), &[&format!("{install}; {FIX}")]).exits(GREEN);
        assert_eq!(project.sh("find ~/shared -name new.py"), "");

        let patch = "(echo 'RATE = 0 + 1' > \"$(python -c 'import rates; print(rates.__file__)')\") || :";
        let spec = project.spec("check = \"python -c 'import rates; assert rates.RATE'\"");
        let ran = machine.start(&project, spec, &[&format!("{patch}; {FIX}")]);
        match machine.mechanism(&project, "protect") {
            Some(_) => drop(ran.exits(CAP)),
            None => assert!(ran.gate("changed-dependencies").contains("~/shared")),
        }
    }
}

#[test]
fn where_nothing_refuses_a_write_to_the_checkout_the_files_are_named() {
    for &machine in MACHINES {
        let project = project();
        let stray = "for file in cart/tax.py notes.log; do (echo '# x' >> $GIT_CHECKOUT/$file) || :; done";
        let ran = machine.start(&project, project.quick_spec(""), &[&format!("{stray}; {FIX}")]).exits(GREEN);
        let is_enforced = machine.mechanism(&project, "protect").is_some();
        assert_eq!(project.sh("git status --porcelain --ignored").is_empty(), is_enforced);
        for text in [ran.text(), ran.log()] {
            assert_eq!(text.contains("cart/tax.py, notes.log"), !is_enforced, "{text}");
        }
    }
}

#[test]
fn a_copied_virtualenv_names_nothing_in_the_original() {
    let project = project();
    project.sh(
        r#"python3 -m venv --without-pip .venv; echo .venv >> .gitignore; site=$(echo "$PWD"/.venv/lib/*/site-packages)
        mkdir "$site/cart-1.dist-info" "$site/extra" .venv/src
        printf '%s,,\n' "$site/cart.pth" "$PWD/.venv/bin/tool" > "$site/cart-1.dist-info/RECORD"
        printf '%s\n' "$PWD" extra "$PWD/.venv/src" > "$site/cart.pth"; echo 'A = 1' > .venv/src/vendored.py
        printf '#!/bin/sh\nexec "%s/.venv/bin/python" "$@"\n' "$PWD" > .venv/bin/tool; chmod +x .venv/bin/tool"#,
    );
    let look = "grep -rIl \"$GIT_CHECKOUT/.venv\" .venv > $SCRATCH/named || :; tool -c 'import vendored; print(vendored.__file__)' > $SCRATCH/found";
    let ran = project.quick_start("", &[&format!("{look}; {FIX}")]).exits(GREEN);
    assert_eq!(project.sh("cat $SCRATCH/named"), "");
    assert!(project.await_file("found").starts_with(ran.string("worktree")));
}
