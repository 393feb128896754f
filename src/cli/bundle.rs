//! What a release holds beside the program, laid out as under `/usr/local`.

use super::args::Arguments;
use crate::error::Result;
use crate::{device, files};
use clap::CommandFactory;
use clap_complete::Shell;
use std::path::Path;

pub fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "tetrace", &mut script);
    files::text(&script).into_owned()
}

pub fn run(prefix: &Path) -> Result<()> {
    device::ship_kernels(prefix)?;
    for (shell, path) in [
        (Shell::Bash, "share/bash-completion/completions/tetrace"),
        (Shell::Fish, "share/fish/vendor_completions.d/tetrace.fish"),
        (Shell::Zsh, "share/zsh/site-functions/_tetrace"),
    ] {
        files::write(&prefix.join(path), completions(shell))?;
    }
    let manual = prefix.join("share/man/man1");
    std::fs::create_dir_all(&manual)
        .and_then(|()| clap_mangen::generate_to(Arguments::command(), &manual))
        .map_err(|cause| files::cannot_write(&manual, &cause))
}
