//! Curves and points as files hold them, grooms on skins, and the built-in coat.

mod coat;
mod files;
mod oracles;
mod skins;

use super::fixtures::{folder, world_at};
use crate::asset::{Asset, Mesh};
use crate::context::{Context, Warnings};
use crate::loader::Loader;
use crate::scene::Scene;
use glam::{DVec3, Vec3};
use std::path::Path;

/// Opens a file as `render` would, and gives a line for each of its warnings too.
fn open(path: &Path) -> Result<(Scene, String), String> {
    let loader = Loader::new(Context::new(Warnings::new(|_| ())), Vec::new());
    let scene = Scene::open(path, &loader).map_err(|cause| cause.to_string())?;
    let warnings =
        loader.context.warnings.all().into_iter().map(|warning| format!("{}\n", warning.without_folder()));
    Ok((scene, warnings.collect()))
}

/// A stage of these prims, which runs from frame 1 to 3.
fn usda(prims: &str) -> String {
    format!("#usda 1.0\n(\nstartTimeCode = 1\nendTimeCode = 3\n)\n{prims}")
}

fn try_read(prims: &str) -> Result<(Scene, String), String> {
    open(&folder(&[("a.usda", usda(prims).as_bytes())]).path().join("a.usda"))
}

#[track_caller]
fn read(prims: &str) -> (Scene, String) {
    try_read(prims).unwrap()
}

fn world(scene: &Scene, frame: i32) -> Mesh {
    world_at(scene, frame, 0.0)
}

/// The control vertices of a mesh's curves.
fn control_points(mesh: &Mesh) -> Vec<Vec3> {
    let strands =
        mesh.strands().map(|strand| strand[0].vertices().start..strand[strand.len() - 1].vertices().end);
    strands.flat_map(|vertices| mesh.positions[vertices].iter().copied()).collect()
}

/// So many steps along each segment of a mesh, and its end.
fn centre_points(mesh: &Mesh, steps: u32) -> Vec<DVec3> {
    let lines = mesh.segments.iter().map(|segment| segment.centre_line(&mesh.positions));
    lines.flat_map(|line| (0..=steps).map(move |step| line.at(f64::from(step) / f64::from(steps)))).collect()
}

/// The first asset that has curves, with the mesh that has them.
fn with_curves(scene: &Scene) -> (&Asset, &Mesh) {
    let asset = scene.models.iter().map(|model| &model.asset).find(|asset| asset.has_curves()).unwrap();
    (asset, asset.meshes.iter().chain(&asset.deforming).find(|mesh| mesh.has_curves()).unwrap())
}

#[track_caller]
fn assert_points(found: &[Vec3], expected: &[Vec3], tolerance: f32, case: &str) {
    assert_eq!(found.len(), expected.len(), "{case}");
    let worst = found.iter().zip(expected).map(|(a, b)| a.distance(*b)).fold(0.0, f32::max);
    assert!(worst <= tolerance, "{case}: a point is {worst} from where it should be");
}
