//! Has `swift test --parallel` say what became of each test.

use crate::lang::generic::arguments;
use crate::lang::toolchain::{CheckRun, Toolchain};
use crate::shell::line::file_name;

impl Toolchain for super::Swift {
    /// Unless it is verbose, a test that skips itself, or exits with 0, looks just like one that passed.
    fn before_check(&self, run: &mut CheckRun) -> anyhow::Result<()> {
        if run.setting.is_for_a_run && run.command.to_string().contains("--parallel") {
            arguments::append(&mut run.command, &["--verbose"], |words| {
                matches!(words, [program, verb, ..] if file_name(program) == "swift" && verb == "test")
                    && words.iter().any(|word| word == "--parallel")
            });
        }
        Ok(())
    }
}
