//! Agents on tracks and on curves: their paths, their feet, their files, and how devices pose them.

mod blender;
pub mod devices;
mod feet;
mod files;
mod flow;
mod paths;

use super::fixtures::folder;
use crate::asset::{Mesh, Moment};
use crate::context::Context;
use crate::loader::Loader;
use crate::scene::{ModelCopy, Scene};
use glam::{DAffine3, DVec3};

/// The start of a shot with the built-in creature as `deer`, and a `slope` that rises by 0.3 along X and 0.15 along Z.
const DEER: &str = "
    camera.position = [0, 3, 12]
    camera.look_at = [0, 1, 0]
    environment.color = [1, 1, 1]
    assets.deer = { builtin = 'creature', triangles = 6000, grid = [2, 4, 4] }
    assets.slope.file = 'slope.obj'
";
const SLOPE: &str = "v -100 -45 -100\nv -100 -15 100\nv 100 45 100\nv 100 15 -100\nf 1 2 3 4";

fn slope_height(point: DVec3) -> f64 {
    0.3 * point.x + 0.15 * point.z
}

/// Reads `DEER` and more of a shot, beside these files. Returns its warnings too.
fn read(text: &str, files: &[(&str, &[u8])]) -> Result<(Scene, String), String> {
    let text = format!("{DEER}{text}");
    let own = [("a.toml", text.as_bytes()), ("slope.obj", SLOPE.as_bytes())];
    let folder = folder(&[&own, files].concat());
    let context = Context::default();
    let scene = Scene::read(&folder.path().join("a.toml"), None, &[], &Loader::new(context.clone(), vec![]));
    let warnings = Vec::from_iter(context.warnings.all().iter().map(ToString::to_string));
    Ok((scene.map_err(|error| error.to_string())?, warnings.join("\n")))
}

/// Deer on these tracks, with more keys for their scatter. It must give no warning.
fn herd(tracks: &str, keys: &str) -> Scene {
    let place = if keys.contains("slope") { "[[place]]\nasset = 'slope'" } else { "" };
    let text = format!("{place}\n[[scatter]]\nasset = 'deer'\ntracks = 'a.csv'\n{keys}");
    let (scene, warnings) = read(&text, &[("a.csv", tracks.as_bytes())]).unwrap();
    assert_eq!(warnings, "");
    scene
}

fn agent(scene: &Scene, name: &str) -> ModelCopy {
    scene.copies.iter().find(|copy| copy.name() == name).unwrap().into_owned()
}

/// The time of a frame, which need not be whole.
fn moment(frame: f64) -> Moment {
    ((frame - 1.0) / 24.0).into()
}

fn transform(copy: &ModelCopy, frame: f64) -> DAffine3 {
    copy.transform_if_shown(moment(frame)).unwrap()
}

/// Every vertex of a copy in the world, as the host truly poses it.
fn world_vertices(scene: &Scene, copy: &ModelCopy, moment: Moment) -> Vec<DVec3> {
    let asset = &scene.models[copy.model].asset;
    let to_world = copy.transform_at(moment);
    let rig_pose = scene.rig_pose(copy, moment);
    let mut points = Vec::from_iter(asset.deforming.iter().flat_map(|mesh: &Mesh| mesh.posed(&rig_pose)));
    let nodes = scene.node_transforms(copy, moment);
    for part in &asset.parts {
        let positions = asset.meshes[part.mesh as usize].positions.iter();
        points.extend(positions.map(|point| nodes[part.node as usize].transform_point3(point.as_dvec3())));
    }
    points.into_iter().map(|point| to_world.transform_point3(point)).collect()
}

/// The rows of an agent `a` that goes round the origin from +X, with a key every 12 frames.
fn circle(radius: f64, speed: f64, frames: u32, clip_at: impl Fn(u32) -> &'static str) -> String {
    let row = |frame: u32| {
        let angle = speed / radius * f64::from(frame - 1) / 24.0;
        format!("a,{frame},{},0,{},{}\n", radius * angle.cos(), radius * angle.sin(), clip_at(frame))
    };
    String::from("name,frame,x,y,z,clip\n") + &(1..=frames).step_by(12).map(row).collect::<String>()
}
