//! The `toolmoat` binary.

fn main() -> std::process::ExitCode {
    toolmoat_cli::main(std::env::args_os())
}
