//! Code that did not compile or load, in the words of compilers and interpreters.

use crate::verdict::parser::*;

/// A build error says nothing of which runner would have followed.
pub const RUNNER: Runner = Runner {
    may_start: |line| trouble(line).is_some(),
    parser: parser::<BuildErrorsParser>(),
    is_missing_program: |line| line.starts_with("make") && line.ends_with("] Error 127"),
    ..Runner::NONE
};

#[derive(Default)]
pub struct BuildErrorsParser {
    /// rustc's errors so far, which cargo's last line then confirms.
    rustc: Session,
    /// The line of the last suspicion, so that a flood of them makes few sessions.
    suspected_at: Option<u64>,
}

impl Parser for BuildErrorsParser {
    fn read(&mut self, line: &Line, log: &mut Log) {
        let text = line.text;
        if starts_with_any(text, ["error[", "error: "]) {
            self.rustc.take_notes();
        } else if starts_with_any(text, ["warning", "   Compiling ", "    Checking ", "For more information"]) {
            self.rustc.stop_capture();
        }
        self.rustc.capture(text);
        let Some(trouble) = trouble(line) else { return };
        if text.starts_with("error: could not compile") {
            self.rustc.trouble = Some(trouble);
            log.add(std::mem::take(&mut self.rustc));
        } else if trouble > Trouble::PossibleBuildError || self.suspected_at.is_none_or(|at| at + 20 < log.line_number)
        {
            self.suspected_at = Some(log.line_number);
            let mut session = Session::new(&RUNNER);
            session.troubled_by(trouble, text);
            log.add(session);
        }
    }
}

#[inline]
fn trouble(line: &Line) -> Option<Trouble> {
    let text = line.text;
    let is_certain = starts_with_any(
        text,
        [
            "error: could not compile `",
            "error: failed to run custom build command",
            "error: failed to parse manifest",
            "ImportError while loading conftest",
            " Exception during run: ",
        ],
    );
    if is_certain {
        return Some(Trouble::BuildError);
    }
    let is_suspect = starts_with_any(
        text,
        ["error[E", "error: ", "SyntaxError", "IndentationError", "ImportError: ", "ModuleNotFoundError: "],
    ) && (!text.starts_with("error: ")
        || starts_with_any(&text[7..], ["expected ", "cannot find ", "emit-module", "fatalError"]))
        || starts_with_any(
            text,
            ["Error: Cannot find module", "Error [ERR_MODULE_NOT_FOUND]", "PHP Parse error", "Parse error: "],
        )
        || (text.len() > 20 && names_a_broken_source(text));
    is_suspect.then_some(Trouble::PossibleBuildError)
}

/// Lines that start with a place, as C, Swift, C#, TypeScript, Ruby and PHP print them.
#[inline]
fn names_a_broken_source(text: &str) -> bool {
    // Every line comes through here, and looking only at its first colons is quick.
    let colons = memchr::memchr_iter(b':', text.as_bytes()).take(8);
    colons.filter(|at| text.as_bytes().get(at + 1) == Some(&b' ')).map(|at| text.split_at(at)).any(|(before, after)| {
        let is_compiled = || before.contains(':') && !before.contains(".py") && !after.contains(" : ");
        (starts_with_any(after, [": error: ", ": fatal error: "]) && is_compiled())
            || starts_with_any(after, [": error TS", ": error CS", ": syntax error", ": cannot load such file"])
            || after.starts_with(":  Uncaught ParseError")
            || (after.starts_with(": Uncaught ParseError") && before.ends_with("error"))
    })
}
