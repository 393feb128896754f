//! The `tetrace` command.

fn main() -> std::process::ExitCode {
    tetrace::run()
}
