fn main() -> std::process::ExitCode {
    git_loop::main()
}
