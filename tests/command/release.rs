//! What is installed: the crate's package, and a release's kernels, completions and manual.

use crate::Studio;
use crate::devices::Node;
use std::process::Command;

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "fish", "zsh"] {
        Studio::new().says(&format!("completions {shell}"), 0, "skip-existing");
    }
}

#[test]
#[ignore = "needs NVRTC 12.2"]
fn a_release_has_every_kernel_for_the_oldest_driver_and_needs_no_nvrtc() {
    let node = Node::new();
    let studio = &node.studio;
    let program = studio.path("release/bin/tetrace");
    studio.run("bundle release", 0);
    std::fs::create_dir(studio.path("release/bin")).unwrap();
    // `cp` makes the copy, since another test's child could inherit a file that this process had open, and
    // so keep it from running.
    let tetrace = studio.command("");
    assert!(Command::new("cp").arg(tetrace.get_program()).arg(&program).status().unwrap().success());
    assert!(studio.read_text("release/share/man/man1/tetrace-submit.1").contains("chunk"));

    let entries = std::fs::read_dir(studio.path("release/lib/tetrace")).unwrap();
    let kernels: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    for kernel in &kernels {
        // Driver 535 takes PTX up to 8.2.
        let text = String::from_utf8_lossy(&std::fs::read(kernel).unwrap()).into_owned();
        assert!(text.contains(".version 8.2") && text.contains(".entry"));
        // This compiler can take a struct's copy apart, which slows a render by a quarter.
        assert!(text.matches("st.global.u8").count() < 16, "{} stores byte by byte", kernel.display());
    }

    let doctor = || {
        let mut command = Command::new(&program);
        let output = node.prepare(command.arg("doctor"), "12020").output().unwrap();
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(doctor().contains("ok   NVRTC: not needed"));
    std::fs::write(&kernels[0], "damaged").unwrap();
    assert!(doctor().contains("FAIL NVRTC"));
}

#[test]
fn the_published_schema_is_this_programs() {
    let published = std::fs::read_to_string("docs/shot.schema.json").unwrap();
    assert!(Studio::new().run("schema", 0) == published, "run `tetrace schema > docs/shot.schema.json`");
}
