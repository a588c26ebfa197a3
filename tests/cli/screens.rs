//! Whole screens, as a user reads them. After a wanted change, refresh them: `INSTA_UPDATE=always scripts/test screens`.

use std::cell::RefCell;

use regex::Regex;

use crate::harness::*;

/// Prints TAP, so that no screen depends on a runner's version.
const SUITE: &str = "\
. ./cart.sh
check() { if [ \"$2\" = \"$3\" ]; then echo \"ok - $1\"; else echo \"not ok - $1\"; echo \"# got $2, want $3\"; fi; }
echo 'TAP version 13'
check 'adds prices' \"$(total 5 7)\" 12
check 'takes a fifth as tax' \"$(tax 10)\" 2
echo \"1..$(grep -c '^check ' tests/run.sh)\"
";
const FILES: &[(&str, &str)] = &[
    ("cart.sh", "total() { echo $(($1 + $2 + 1)); }\ntax() { echo $(($1 / 5)); }\n"),
    ("README.md", "# cart\n"),
    ("tests/run.sh", SUITE),
    (
        "spec.md",
        "# Add up exactly\n\n## Bounds\n- `cart.sh`\n- `tests/`\n\n## Budget\n10 changed lines.\n\n\
         ## Verification\nRun `sh tests/run.sh`.\n",
    ),
];
const MEND: &str = "sed 's/ + 1))/))/' cart.sh > new; mv new cart.sh";

/// The commands that were typed in one project, each with all that it printed.
struct Session {
    project: Project,
    screen: RefCell<String>,
}

impl Session {
    fn new(passes: &[&str]) -> Self {
        let project = Project::with(FILES);
        project.write(&[("../bin/agent", &format!("#!/bin/sh\n{}\n", project.agent(passes)))]);
        project.sh("chmod +x ../bin/agent");
        Self { project, screen: RefCell::default() }
    }

    fn unseen(&self, script: &str) -> &Self {
        self.project.attempt(script);
        self
    }

    fn types(&self, command: &str) -> &Self {
        let ran = self.project.attempt(&format!("{command} 2>&1"));
        *self.screen.borrow_mut() += &format!("$ {command}\n{}[exit {}]\n\n", ran.out, ran.code);
        self
    }

    /// With all that differs between runs and machines masked.
    fn screen(&self) -> String {
        let base = self.project.root.parent().unwrap().to_string_lossy().into_owned();
        let user = regex::escape(&self.project.sh("id -un"));
        let masks = [
            (regex::escape(&base), ""),
            (r"\b(cart|spec)-[0-9a-f]{8}\b".to_owned(), "$1-HASH"),
            (r"\b[0-9a-f]{7,10}\b".to_owned(), "COMMIT"),
            (r"\b(\d+m )?\d+(\.\d+)?s\b".to_owned(), "TIME"),
            (format!(r"(?m)\({user}\)$"), "(USER)"),
            (format!(r"(?m), by {user}$"), ", by USER"),
            (format!(r"{user} +TIME"), "USER TIME"),
            (r"\buser +".to_owned(), "user "),
            (
                r"protect, (by (a mount namespace|[\w-]+)|not enforced here: writes are only detected)".into(),
                "protect, HOW",
            ),
            (r"(?m) +$".to_owned(), ""),
        ];
        let mask = |text: String, (pattern, with): &(String, &str)| {
            Regex::new(pattern).unwrap().replace_all(&text, *with).into_owned()
        };
        masks.iter().fold(self.screen.take(), mask)
    }
}

#[test]
fn a_plan() {
    insta::assert_snapshot!(Session::new(&[]).types("git loop start spec.md --agent-cmd agent --dry-run").screen());
}

#[test]
fn a_run_from_a_gate_to_its_landing() {
    let session = Session::new(&[
        "echo 'Trying 2.'; sed s/1\\)\\)/2\\)\\)/ cart.sh > new; mv new cart.sh",
        "\
        echo 'Done.'; git checkout -q HEAD~ cart.sh; sed 's/ + 1))/))/' cart.sh > new; mv new cart.sh; echo x >> README.md",
    ]);
    session.types("git loop start spec.md --agent-cmd agent").types("git loop status").types("git loop list");
    session.types("git loop answer revert --why 'the README is not part of this'").types("git loop log");
    insta::assert_snapshot!(session.types("git loop land").types("git loop clean").screen());
}

#[test]
fn a_deleted_test() {
    let session = Session::new(&["grep -v 'adds prices' tests/run.sh > new; mv new tests/run.sh"]);
    insta::assert_snapshot!(session.types("git loop start spec.md --agent-cmd agent").screen());
}

#[test]
fn a_weakened_test() {
    let session = Session::new(&["sed s/12/13/ tests/run.sh > new; mv new tests/run.sh"]);
    insta::assert_snapshot!(session.types("git loop start spec.md --agent-cmd agent").screen());
}

#[test]
fn a_change_over_its_budget() {
    let session = Session::new(&[&format!("{MEND}; seq 20 | sed 's/^/# /' >> cart.sh")]);
    insta::assert_snapshot!(session.types("git loop start spec.md --agent-cmd agent").screen());
}

#[test]
fn a_run_that_reaches_its_cap_and_the_brief_that_it_gave() {
    let session = Session::new(&["echo '# hm' >> cart.sh"]);
    session.types("git loop start spec.md --agent-cmd agent --max-passes 1");
    insta::assert_snapshot!(session.types("cat \"$SCRATCH/brief-1\"").screen());
}

#[test]
fn a_check_in_a_shared_checkout() {
    let session = Session::new(&[]);
    session.unseen("echo wip >> README.md").types("git loop check -- sh tests/run.sh");
    insta::assert_snapshot!(session.unseen(MEND).types("git loop check --only cart.sh -- sh tests/run.sh").screen());
}

#[test]
fn the_hook_and_an_audit() {
    let session = Session::new(&[]);
    session.unseen("git switch -qc work").types("git loop hook install spec.md");
    session.unseen(&format!("{MEND}; echo x >> README.md")).types("git commit -qam 'Add up'");
    session.unseen("git commit -qnam 'Add up'").types("git loop audit spec.md --format markdown");
    insta::assert_snapshot!(session.types("git loop hook uninstall").screen());
}

#[test]
fn mistakes_and_their_ways_out() {
    let session = Session::new(&[]);
    session.types("git loop status").types("git loop start spek.md --agent-cmd agent").types("git loop start spec.md");
    insta::assert_snapshot!(session.types("git loop start spec.md --agent-cmd agent --allow 'src/[a'").screen());
}
