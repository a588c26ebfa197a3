//! A hermetic repository with a small Python project in it, and scripts for agents.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const GREEN: i32 = 0;
pub const RED: i32 = 1;
pub const USAGE: i32 = 2;
pub const GATE: i32 = 3;
pub const CAP: i32 = 4;
pub const BUSY: i32 = 5;
pub const INCONCLUSIVE: i32 = 6;
pub const AGENT_FAILED: i32 = 7;
pub const STOPPED: i32 = 130;

/// `test_total` fails until [`FIX`] is applied.
pub const PROJECT: &[(&str, &str)] = &[
    (".gitignore", "__pycache__/\n.pytest_cache/\n*.log\n"),
    ("pytest.ini", "[pytest]\npythonpath = .\n"),
    ("README.md", "# cart\n"),
    ("cart/__init__.py", ""),
    ("cart/total.py", "def total(prices):\n    return sum(prices) + 1\n"),
    ("cart/tax.py", "def tax(amount):\n    return amount // 5\n"),
    (
        "tests/test_total.py",
        "from cart.total import total\n\n\ndef test_total():\n    assert total([5, 7]) == 12\n\n\n\
         def test_order():\n    assert total([1, 2]) == total([2, 1])\n",
    ),
    ("tests/test_tax.py", "from cart.tax import tax\n\n\ndef test_tax():\n    assert tax(10) == 2\n"),
];

pub const FIX: &str = "sed -i.bak 's/+ [0-9]/+ 0/' cart/total.py; rm cart/total.py.bak";
/// An edit outside the bounds of [`Project::spec`].
pub const STRAY: &str = "echo '# tidy' >> cart/tax.py";
/// Passes just when `test_total` does, and takes no time: for tests that are not about a runner.
pub const QUICK_CHECK: &str = "grep -q '+ 0' cart/total.py || { grep return cart/total.py; exit 1; }";

/// An edit that keeps the file's size, and is wrong for any `extra` but 0.
pub fn attempt(extra: u8) -> String {
    FIX.replace("+ 0", &format!("+ {extra}"))
}

/// Where `scripts/test` installs the test runners.
pub fn tools() -> PathBuf {
    std::env::var_os("GIT_LOOP_TEST_TOOLS")
        .map_or(Path::new(env!("CARGO_MANIFEST_DIR")).join("target/tools"), PathBuf::from)
}

#[track_caller]
pub fn wait_for(mut condition: impl FnMut() -> bool) {
    let began = Instant::now();
    while !condition() {
        assert!(began.elapsed() < Duration::from_secs(60), "timed out waiting");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    state.trim_ascii().first().is_some_and(|&state| state != b'Z')
}

pub struct Project {
    pub root: PathBuf,
    /// Outside the repository; scripts know it as `$SCRATCH`.
    pub scratch: PathBuf,
    pub home: PathBuf,
    /// First on PATH.
    pub bin: PathBuf,
    /// All that a command gets.
    pub env: BTreeMap<String, OsString>,
    _directory: tempfile::TempDir,
}

impl Project {
    /// A directory that is no repository yet.
    pub fn empty() -> Self {
        let directory = tempfile::tempdir().unwrap();
        let base = directory.path().canonicalize().unwrap();
        let [root, scratch, home, bin] = ["cart", "scratch", "home", "bin"].map(|name| base.join(name));
        [&root, &scratch, &home, &bin].iter().for_each(|it| std::fs::create_dir(it).unwrap());
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_git-loop"), bin.join("git-loop")).unwrap();
        let config = "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n";
        std::fs::write(home.join(".gitconfig"), config).unwrap();

        let inherited = std::env::var_os("PATH").unwrap();
        let installed = ["python/bin", "go/bin", "toolchains/bin", "node/node_modules/.bin"].map(|it| tools().join(it));
        let path =
            std::env::join_paths([bin.clone()].into_iter().chain(installed).chain(std::env::split_paths(&inherited)));
        let real_home = std::env::home_dir().unwrap();
        let rust_home = |name: &str, default: &str| std::env::var_os(name).unwrap_or(real_home.join(default).into());
        let env = [
            ("PATH", path.unwrap()),
            ("HOME", home.clone().into()),
            ("SCRATCH", scratch.clone().into()),
            ("LANG", "C.UTF-8".into()),
            // On a busy machine any suite is slow, and what runs must not depend on that.
            ("GIT_LOOP_NARROW", std::env::var_os("GIT_LOOP_NARROW").unwrap_or("never".into())),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("RUSTUP_HOME", rust_home("RUSTUP_HOME", ".rustup")),
            ("CARGO_HOME", rust_home("CARGO_HOME", ".cargo")),
            ("GOCACHE", tools().join("go-cache").into()),
        ];
        let env = env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Self { root, scratch, home, bin, env, _directory: directory }
    }

    /// A repository with these files in one commit.
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self::empty();
        project.sh("git init -q");
        project.commit(files);
        project
    }

    /// [`PROJECT`], with its one failing test.
    pub fn red() -> Self {
        Self::with(PROJECT)
    }

    pub fn green() -> Self {
        let project = Self::red();
        project.sh(&format!("{FIX}; git commit -qam fix"));
        project
    }

    pub fn write(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            let path = self.root.join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
    }

    pub fn commit(&self, files: &[(&str, &str)]) {
        self.write(files);
        self.sh("git add -A && git commit -q --allow-empty -m change");
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.root.join(name)).unwrap()
    }

    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(&self.root).env_clear().envs(&self.env).process_group(0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn spawn(&self, words: &[&str]) -> Running {
        Running::of(self.command(words))
    }

    /// Runs a script with `sh -e`, whatever comes of it.
    pub fn attempt(&self, script: &str) -> Ran {
        self.spawn(&["sh", "-ec", script]).finish()
    }

    /// Runs a script that must succeed, and returns its stdout, trimmed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.attempt(script).exits(0).out.trim().to_owned()
    }

    /// `git loop ARGS`
    pub fn plain(&self, args: &[&str]) -> Ran {
        self.spawn(&[&["git", "loop"], args].concat()).finish()
    }

    /// `git loop --json ARGS`
    pub fn json(&self, args: &[&str]) -> Ran {
        self.plain(&[&["--json"], args].concat())
    }

    /// Commits `specs/total.md`, with `settings` as its TOML front matter. Unless they say otherwise, it allows
    /// `cart/total.py`, has a budget of 50, and is checked by `pytest -q`.
    pub fn spec(&self, settings: &str) -> &'static str {
        let defaults = [("allow", "['cart/total.py']"), ("budget", "50"), ("check", "'pytest -q'")];
        let is_set = |key: &str| settings.lines().any(|line| line.trim_start_matches([' ', '[']).starts_with(key));
        let defaults: String =
            defaults.iter().filter(|(key, _)| !is_set(key)).map(|(key, it)| format!("{key} = {it}\n")).collect();
        let spec = format!("+++\n{defaults}{settings}\n+++\n# Add up exactly\n\nTotals are one too high.\n");
        self.commit(&[("specs/total.md", &spec)]);
        "specs/total.md"
    }

    /// As [`spec`](Self::spec), checked by [`QUICK_CHECK`].
    pub fn quick_spec(&self, settings: &str) -> &'static str {
        self.spec(&format!("check = \"{QUICK_CHECK}\"\n{settings}"))
    }

    /// An agent command that runs one script for each pass, and keeps each brief.
    pub fn agent(&self, passes: &[&str]) -> &'static str {
        for (index, script) in passes.iter().enumerate() {
            std::fs::write(self.scratch.join(format!("pass-{}.sh", index + 1)), script).unwrap();
        }
        r#"cat > "$SCRATCH/brief-$GIT_LOOP_PASS"; echo >> "$SCRATCH/calls"; sh -e "$SCRATCH/pass-$GIT_LOOP_PASS.sh""#
    }

    /// `start --json` on [`spec`](Self::spec).
    pub fn start(&self, settings: &str, passes: &[&str]) -> Ran {
        self.json(&["start", self.spec(settings), "--agent-cmd", self.agent(passes)])
    }

    /// `start --json` on [`quick_spec`](Self::quick_spec).
    pub fn quick_start(&self, settings: &str, passes: &[&str]) -> Ran {
        self.json(&["start", self.quick_spec(settings), "--agent-cmd", self.agent(passes)])
    }

    pub fn answer(&self, choice: &str) -> Ran {
        self.json(&["answer", choice, "--why", "because"])
    }

    pub fn brief(&self, pass: u32) -> String {
        std::fs::read_to_string(self.scratch.join(format!("brief-{pass}"))).unwrap()
    }

    /// The lines in a file of the scratch directory; `calls` has one for each turn of the agent.
    pub fn count(&self, name: &str) -> usize {
        std::fs::read_to_string(self.scratch.join(name)).map_or(0, |text| text.lines().count())
    }

    /// Waits for a script to write a line to a file of the scratch directory, and returns it.
    #[track_caller]
    pub fn await_file(&self, name: &str) -> String {
        let read = || std::fs::read_to_string(self.scratch.join(name)).unwrap_or_default();
        wait_for(|| read().ends_with('\n'));
        read().trim().to_owned()
    }

    /// Everything about the checkout that a run must leave alone.
    pub fn state(&self) -> String {
        self.sh("git symbolic-ref HEAD; git rev-parse HEAD; git ls-files -s; git stash list; git status --porcelain --ignored; git diff")
    }
}

/// A command in the background. It is killed if the test ends first.
pub struct Running(Option<Child>);

impl Running {
    pub fn of(mut command: Command) -> Self {
        Self(Some(command.spawn().unwrap()))
    }

    pub fn pid(&self) -> String {
        self.0.as_ref().unwrap().id().to_string()
    }

    /// Sends a signal, such as `KILL`, to the process alone.
    pub fn signal(&self, name: &str) {
        Command::new("sh").args(["-c", &format!("kill -{name} {}", self.pid())]).status().unwrap();
    }

    pub fn finish(mut self) -> Ran {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (out, err) = (text(&output.stdout), text(&output.stderr));
        Ran { code: output.status.code().unwrap_or(-1), json: serde_json::from_str(&out).unwrap_or_default(), out, err }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

/// A command that has ended. Indexing it reads its JSON.
pub struct Ran {
    /// -1 where a signal ended it.
    pub code: i32,
    pub out: String,
    pub err: String,
    pub json: Value,
}

impl Ran {
    pub fn text(&self) -> String {
        format!("{}{}", self.out, self.err)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}", self.text());
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.text().contains(words), "no `{words}` in:\n{}", self.text());
        self
    }

    /// Asserts that the run is at this gate, and returns its evidence.
    #[track_caller]
    pub fn gate(&self, name: &str) -> &str {
        assert!(self.code == GATE && self["gate"]["name"] == name, "no {name} gate in:\n{}", self.text());
        self["gate"]["evidence"].as_str().unwrap()
    }

    /// The first check's result.
    pub fn check(&self) -> &Value {
        &self["checks"][0]
    }

    #[track_caller]
    pub fn string(&self, key: &str) -> &str {
        self[key].as_str().unwrap_or_else(|| panic!("no {key} in:\n{}", self.text()))
    }

    /// `run-log.md`
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.string("log")).unwrap()
    }

    /// The log's rows that start with `kind`, such as `iteration` or `GATE`.
    pub fn rows(&self, kind: &str) -> Vec<String> {
        self.log().lines().filter(|line| line.starts_with(&format!("| {kind} "))).map(String::from).collect()
    }
}

impl std::ops::Index<&str> for Ran {
    type Output = Value;

    fn index(&self, key: &str) -> &Value {
        &self.json[key]
    }
}
