//! The `tetrace` command.

#[global_allocator]
static ALLOCATOR: tetrace::CommandAllocator = tetrace::CommandAllocator;

fn main() -> std::process::ExitCode {
    tetrace::run()
}
