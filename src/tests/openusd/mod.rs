//! Differential tests against OpenUSD, on public stages and on seeded ones that mix every feature of composition.
//!
//! `composed` compares prims and values, and `drawn` the triangles that come of them.

mod composed;
mod drawn;

use super::fixtures::run_oracle;
use super::real_assets;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

/// Stages in a folder, which its `stages.txt` lists.
struct Stages {
    folder: TempDir,
    names: Vec<String>,
}

impl Stages {
    fn listed_in(folder: TempDir) -> Self {
        let list = std::fs::read_to_string(folder.path().join("stages.txt")).unwrap();
        Self { folder, names: list.lines().map(String::from).collect() }
    }

    /// Stages from the test suites of OpenUSD and of Arnold's USD tools.
    fn corpus() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let archive = real_assets::path("usd/corpus.tar.xz");
        assert!(
            Command::new("tar")
                .arg("-xf")
                .arg(archive)
                .arg("-C")
                .arg(folder.path())
                .status()
                .unwrap()
                .success()
        );
        let stages = Self::listed_in(folder);
        assert_eq!(stages.names.len(), 553);
        stages
    }

    /// `TETRACE_USD_SEEDS=first,count` tries other stages than the usual ones.
    fn generated() -> Self {
        let seeds = std::env::var("TETRACE_USD_SEEDS").unwrap_or("0,300".into());
        let (first, count) = seeds.split_once(',').unwrap();
        let folder = tempfile::tempdir().unwrap();
        run_oracle("usd_generate.py", [folder.path().as_os_str(), first.as_ref(), count.as_ref()]);
        let stages = Self::listed_in(folder);
        assert!(
            2 * stages.names.len() > count.parse().unwrap(),
            "only {} stages are valid",
            stages.names.len()
        );
        stages
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

/// Fails on any difference that is not among `known`, and on any of those that is gone. Each known one is the end of a
/// stage's name, and a text that its difference has.
#[track_caller]
fn assert_only_known(differences: &[(String, String)], known: &[(&str, &str)]) {
    let is_known = |(name, difference): &(String, String), (ending, text): &(&str, &str)| {
        name.ends_with(ending) && difference.contains(text)
    };
    let unknown =
        differences.iter().filter(|difference| !known.iter().any(|known| is_known(difference, known)));
    let unknown = Vec::from_iter(unknown.map(|(name, difference)| format!("{name}: {difference}")));
    assert!(unknown.is_empty(), "{} stages differ:\n{}", unknown.len(), unknown.join("\n"));
    for known in known {
        assert!(
            differences.iter().any(|difference| is_known(difference, known)),
            "{known:?} no longer differs"
        );
    }
}
