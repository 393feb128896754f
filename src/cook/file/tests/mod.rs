//! Tests of the `.cage` file, on the samples in tests/data/cages.

mod errors;
mod samples;

use std::path::PathBuf;

const SAMPLES: [&str; 6] = ["skinned", "strained", "still", "keyed", "simulated", "splats"];

fn sample_path(name: &str, version: u32) -> PathBuf {
    format!("tests/data/cages/{name}.v{version}.cage").into()
}

fn sample_bytes(name: &str, version: u32) -> Vec<u8> {
    std::fs::read(sample_path(name, version)).unwrap()
}
