//! The command that really runs for a check: in the right shell, and with no failure hidden from its exit code.

use crate::model::plan::{Check, CommandLine};
use crate::shell::exit_code;
use crate::shell::line::file_name;
use crate::sys::environment::Environment;

pub struct CheckCommand {
    pub line: CommandLine,
    /// It may exit with [`exit_code::SWALLOWED`].
    pub reports_swallowing: bool,
}

impl CheckCommand {
    /// `line` is the check's own command, or what the toolchains made of it.
    pub fn new(check: &Check, line: &CommandLine, env: &Environment) -> Self {
        let as_it_is = || Self { line: line.clone(), reports_swallowing: false };
        let (shell, script) = match line {
            CommandLine::Shell(script) => (if check.bash { "bash" } else { "sh" }, script),
            CommandLine::Words(words) => match &words[..] {
                [shell, flag, script] if flag == "-c" && matches!(file_name(shell), "sh" | "bash") => {
                    (&**shell, script)
                }
                _ => return as_it_is(),
            },
        };
        let run_by = |shell: &[&str], script: &str| {
            CommandLine::Words(shell.iter().chain(&["-c", script]).map(|word| word.to_string()).collect())
        };
        let exit_code_decides = check.success.is_none() && check.metric.is_none();
        let Some(rewritten) = exit_code::rewrite(script, exit_code_decides) else {
            return if check.bash { Self { line: run_by(&[shell], script), ..as_it_is() } } else { as_it_is() };
        };
        // Debian's `sh` has no `pipefail`. BusyBox's has, and often comes without bash.
        let has_bash = || which::which_in("bash", env.get("PATH"), "/").is_ok();
        let needs_bash = rewritten.needs_pipefail && file_name(shell) == "sh" && has_bash();
        let line =
            run_by(if needs_bash { &["bash", "--posix"] } else { std::slice::from_ref(&shell) }, &rewritten.script);
        Self { line, reports_swallowing: rewritten.reports_swallowing }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exit_of(script: &str) -> i32 {
        let check = Check::shell(script);
        let words = match CheckCommand::new(&check, &check.run, &Environment::default()).line {
            CommandLine::Words(words) => words,
            CommandLine::Shell(script) => vec!["sh".into(), "-c".into(), script],
        };
        std::process::Command::new(&words[0]).args(&words[1..]).output().unwrap().status.code().unwrap()
    }

    #[test]
    fn a_pipe_hides_no_failure_and_makes_none() {
        for (script, code) in [
            ("sh -c 'exit 3' | cat", 3),
            ("true && sh -c 'exit 3' 2>&1 | cat | cat && true", 3),
            ("(cd /; exit 3) | cat", 3),
            ("{ false; } >/dev/null | cat", 1),
            ("for n in 3; do exit $n; done | cat", 3),
            ("set -e; (false; true) | cat", 1),
            ("no-such-program | cat", 127),
            ("sh -c 'exit 3' | cat || exit 4", 4),
            ("sh <<END | cat\nexit 3\nEND", 3),
            ("sh -c \"exit $(echo 3 | cat)\" | cat", 3),
            ("echo a | grep b | cat", 0),
            ("echo /dev/null | xargs grep b | cat", 0),
            ("grep b /no/such/file | cat", 2),
            ("echo a | grep b", 1),
            ("yes | head -n 1", 0),
            ("set -e; first=$(yes | head -n 1); test $first = y", 0),
            ("test `yes | head -n 1` = y", 0),
            ("while :; do echo y; done | head -n 1", 0),
            ("! sh -c 'echo bad; exit 3' | cat | grep bad", 1),
            ("if sh -c 'echo bad; exit 3' | grep bad; then exit 4; fi", 4),
            ("sh -c 'echo bad; exit 3' | grep bad && { echo found; exit 4; } || true", 4),
            ("{ false || true; } | cat", 0),
            ("echo 'a | b' # c | d", 0),
        ] {
            assert_eq!(exit_of(script), code, "{script}");
        }
    }

    #[test]
    fn a_swallowed_exit_code_is_told_apart() {
        for (script, is_swallowed) in [
            ("test -e /none || true", true),
            ("test -e /none || :", true),
            ("test -e /none || exit 0", true),
            ("test -e /none; exit 0", true),
            ("test -e /none\necho \"exit $? at $(date)\" >&2", true),
            ("test -e /none && echo ok || echo failed", true),
            ("set -e; test -e /none || { echo failed; true; }", true),
            ("true && (test -e /none || true)", true),
            ("test -e /none | cat || true", true),
            ("test -e / || true", false),
            ("test -e / && echo ok || echo failed", false),
            ("test -e /none || true; test -e /", false),
            ("test -e /none && exit 1 || true", false),
            ("if test -e /none; then exit 1; else echo fine; fi", false),
        ] {
            assert_eq!(exit_of(script), if is_swallowed { exit_code::SWALLOWED } else { 0 }, "{script}");
        }
    }
}
