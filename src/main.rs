use std::process::ExitCode;

use git_loop::sys::supervisor;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if arguments.first().is_some_and(|name| name == supervisor::NAME) {
        return ExitCode::from(u8::from(supervisor::main().is_err()));
    }
    ExitCode::from(git_loop::cli::main(arguments) as u8)
}
