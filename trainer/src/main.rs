//! The `roacert` program.

fn main() -> std::process::ExitCode {
    roacert::cli::main(std::env::args_os()).into()
}
