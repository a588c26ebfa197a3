//! `watch`, driven in tmux.

use std::time::{Duration, Instant};

use crate::batch::{by_run, specs};
use crate::harness::*;

/// A terminal in which `watch` runs. `pid` is its process, and `after` gets its exit code once the terminal is as before.
struct Window<'a>(&'a Project);

impl<'a> Window<'a> {
    fn open(project: &'a Project) -> Self {
        let script = "before=$(stty -g); sh -c 'echo $$ > $SCRATCH/pid; exec git-loop watch'; code=$?\n\
                      [ \"$before\" = \"$(stty -g)\" ] || code=raw; echo $code > $SCRATCH/after; sleep 600";
        project.write(&[("../scratch/window", script)]);
        let window = Self(project);
        window.tmux("-u new-session -d -x 80 -y 24 'sh $SCRATCH/window'");
        window.shows("q quit");
        window
    }

    fn tmux(&self, command: &str) -> String {
        self.0.sh(&format!("tmux -S \"$SCRATCH/tmux\" {command}"))
    }

    fn press(&self, keys: &str) -> &Self {
        self.tmux(&format!("send-keys {keys}"));
        self
    }

    #[track_caller]
    fn shows(&self, words: &str) -> &Self {
        let began = Instant::now();
        loop {
            let screen = self.tmux("capture-pane -p");
            if screen.contains(words) {
                return self;
            }
            assert!(began.elapsed() < Duration::from_secs(60), "no `{words}` in:\n{screen}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    fn is_given_back(&self, code: i32) {
        assert_eq!(self.0.await_file("after"), code.to_string());
        wait_for(|| self.tmux("display -p '#{alternate_on} #{cursor_flag}'") == "0 1");
    }
}

impl Drop for Window<'_> {
    fn drop(&mut self) {
        self.0.attempt("tmux -S \"$SCRATCH/tmux\" kill-server");
    }
}

#[test]
fn without_a_terminal_it_says_what_to_use() {
    Project::red().plain(&["watch"]).exits(USAGE).says("needs a terminal").says("git loop list");
}

#[test]
fn a_gate_is_answered_in_place_and_the_run_outlives_the_window() {
    let project = Project::red();
    let second_pass = format!("echo thinking; until [ -e $SCRATCH/go ]; do sleep 0.05; done; {FIX}");
    project.quick_start("", &[&format!("{}; {STRAY}", attempt(2)), &second_pass]).gate("bounds");

    let window = Window::open(&project);
    window.shows("gate: bounds").shows("3/50").shows("cart/tax.py +1").press("Tab Tab").shows("+# tidy");
    window.press("b Enter").shows("needs a reason").press("-l -- '--quiet; $(not) now'").press("Enter");
    window.shows("agent at work").shows("thinking").press("q").is_given_back(0);
    drop(window);

    project.sh("touch $SCRATCH/go");
    wait_for(|| project.json(&["status"])["exit"] == "green");
    project.plain(&["log"]).says("| B revert | --quiet; $(not) now |");
}

#[test]
fn an_answer_is_never_given_to_a_gate_that_was_not_read() {
    let project = Project::red();
    project.quick_start("budget = 1", &[&format!("{FIX}; {STRAY}")]).gate("bounds");
    let window = Window::open(&project);
    window.shows("gate: bounds").press("a fine").shows("Why? fine");
    project.answer("revert").gate("budget");
    window.shows("answered elsewhere").press("sy Enter").shows("Enter answer");
    assert_eq!(project.json(&["status"])["gate"]["name"], "budget");
}

#[test]
fn cost_fits_80_columns_and_a_refused_answer_is_shown() {
    let project = Project::red();
    let result = r#"{"type":"result","subtype":"success","total_cost_usd":1.2345,"usage":{"input_tokens":9}}"#;
    let config = "[agents.paid]\nrun = 'echo >> README.md; cat result'\npreset = 'claude'\n";
    project.commit(&[(".gitloop.toml", config), ("result", result)]);
    let name = "a-very-long-name-that-ends-in-claude";
    project.json(&["start", project.quick_spec(""), "--agent", "paid", "--name", name]).gate("bounds");

    let window = Window::open(&project);
    window.shows("…-in-claude gate: bounds").shows("1/50      $1.23");
    let run =
        git_loop::internals::RunDirectory { name: name.into(), path: project.root.join(".git/loop/runs").join(name) };
    std::fs::write(run.unapproved(), "").unwrap();
    window.press("a fine Enter").shows("was fetched").shows("--trust");
}

#[test]
fn live_output_is_masked_and_bounded_and_a_run_can_be_stopped() {
    let mut project = Project::red();
    project.env.insert("SHOP_API_KEY".into(), "Zq81mWv03kLp92xTb7".into());
    specs(&project, &[("a", ""), ("b", "")]);
    let window = Window::open(&project);
    window.shows("No runs yet");

    let talk = "seq 100000; printf '\\033[2Jkey %s\\n' $SHOP_API_KEY; exec sleep 600";
    let agent = by_run(&[("a", talk), ("b", FIX)]);
    let batch = project.spawn(&["git-loop", "start", "specs/a.md", "specs/b.md", "--agent-cmd", &agent]);
    window.shows("1 queued").shows("key [secret:SHOP_API_KEY]");
    let kept = project.read(".git/loop/runs/a/agent.log");
    assert!(kept.len() < 300_000 && !kept.contains("Zq81") && !kept.contains('\x1b'));

    window.press("s").shows("Stop a?").press("y").shows("stopped").shows("green");
    batch.finish().exits(STOPPED);
}

#[test]
fn it_survives_any_size_and_gives_the_terminal_back_when_terminated() {
    let project = Project::red();
    project.quick_start("", &[STRAY]).gate("bounds");
    let window = Window::open(&project);
    window.shows("gate: bounds").press("Enter 日本語").shows("Why? 日本語");
    for (width, height) in [(1, 1), (2, 30), (200, 2), (7, 5), (30, 8)] {
        window.tmux(&format!("resize-window -x {width} -y {height}; sleep 0.1"));
        window.press("Tab PageDown");
    }
    window.tmux("resize-window -x 140 -y 40");
    window.shows("Add up exactly").shows("Why? 日本語");
    project.sh("kill $(cat $SCRATCH/pid)");
    window.is_given_back(STOPPED);
}

#[test]
fn it_ends_with_its_terminal() {
    let project = Project::red();
    drop(Window::open(&project));
    let pid = project.await_file("pid");
    wait_for(|| !is_alive(&pid));
}
