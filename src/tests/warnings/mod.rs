//! What each reader warns of. Each case is a file that asks for one thing more than a file that gives no warning.

mod images;
mod models;
mod usd;

use super::fixtures::folder;
use crate::context::{Context, Warnings};
use crate::loader::Loader;
use crate::scene::Scene;

/// Opens the first of these files as `render` would. Returns the lines of its omissions, without the file's name.
#[track_caller]
fn omissions(files: &[(&str, &[u8])]) -> Vec<String> {
    let folder = folder(files);
    let loader = Loader::new(Context::new(Warnings::new(|_| ())), Vec::new());
    Scene::open(&folder.path().join(files[0].0), &loader).unwrap();
    let omissions = loader.context.warnings.omissions().into_iter();
    omissions.map(|warning| warning.to_string().replacen(&format!("{}: ", files[0].0), "", 1)).collect()
}

/// Checks that there is one line that starts as expected, or none if nothing is.
#[track_caller]
fn assert_only(lines: &[String], expected: &str) {
    let matches = match lines {
        [] => expected.is_empty(),
        [line] => !expected.is_empty() && line.starts_with(expected),
        _ => false,
    };
    assert!(matches, "expected {expected:?}, and found {lines:#?}");
}
