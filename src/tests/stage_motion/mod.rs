//! How a stage moves: its instancers, transforms, skins and caches.

mod alembic;
mod crowds;
mod cycles;
mod instancers;
mod meshes;
mod openusd;
mod segments;
mod transforms;

use super::fixtures::{folder, world_at};
use crate::context::{Context, Warnings};
use crate::loader::Loader;
use crate::scene::{KeyOverride, Scene};
use glam::Vec3;
use std::path::Path;
use std::sync::{Arc, Mutex};

/// The faces of a card.
const FACES: &str = "int[] faceVertexCounts = [4]\nint[] faceVertexIndices = [0, 1, 2, 3]";

/// The points of a card of two units a side that faces +Z, with its centre at this X and Z.
fn card_points(x: f32, z: f32) -> String {
    let [left, right] = [x - 1.0, x + 1.0];
    format!("[({left}, -1, {z}), ({right}, -1, {z}), ({right}, 1, {z}), ({left}, 1, {z})]")
}

/// That card at the origin, as a prim with these further properties.
fn card(properties: &str) -> String {
    format!("def Mesh \"Card\" {{\n{FACES}\npoint3f[] points = {}\n{properties}\n}}", card_points(0.0, 0.0))
}

/// Runs a script with its arguments, and then a new folder for it to fill.
fn written_by_oracle(script: &str, arguments: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    super::fixtures::run_oracle(script, arguments.iter().map(Path::new).chain([folder.path()]));
    folder
}

/// Reads a stage with a `--set` for each line of `keys`, and gives its warnings too.
fn read_file(path: &Path, keys: &str) -> (Scene, String) {
    let overrides: Vec<KeyOverride> =
        keys.lines().map(|line| line.replace(" = ", "=").parse().unwrap()).collect();
    let warnings = Arc::new(Mutex::new(String::new()));
    let heard = Arc::clone(&warnings);
    let context = Context::new(Warnings::new(move |text| *heard.lock().unwrap() += text));
    let scene = Scene::read(path, None, &overrides, &Loader::new(context, vec![])).unwrap();
    let warnings = warnings.lock().unwrap().clone();
    (scene, warnings)
}

/// Reads these prims as a stage that runs from frame 1 to 25, at 24 frames a second.
fn read(prims: &str, keys: &str) -> (Scene, String) {
    let usd = format!("#usda 1.0\n(\nstartTimeCode = 1\nendTimeCode = 25\n)\n{prims}");
    read_file(&folder(&[("a.usda", usd.as_bytes())]).path().join("a.usda"), keys)
}

/// The vertices of all that is shown, `offset` frames after a frame's own time.
fn points_at(scene: &Scene, frame: i32, offset: f64) -> Vec<Vec3> {
    world_at(scene, frame, offset).positions
}

/// Checks the Z of the first vertex at frames 1, 7, 13 and 19.
#[track_caller]
fn assert_heights(scene: &Scene, expected: [f32; 4]) {
    let heights = [1, 7, 13, 19].map(|frame| points_at(scene, frame, 0.0)[0].z);
    assert!(heights.iter().zip(expected).all(|(found, right)| (found - right).abs() < 1e-5), "{heights:?}");
}
