//! Subdivision surfaces, and the geometry of displacement.

mod choice;
mod displaced;
mod motion;
mod oracles;
mod shapes;

use super::fixtures::folder;
use crate::asset::Mesh;
use crate::context::Context;
use crate::loader::Loader;
use crate::scene::Scene;
use crate::warnings::Warnings;
use glam::Vec3;
use rustc_hash::FxHashMap;
use std::path::Path;

/// The attributes of a Mesh that is a cube from -1 to 1. Its first face is at +Z.
const CUBE: &str = "int[] faceVertexCounts = [4, 4, 4, 4, 4, 4]
    int[] faceVertexIndices = [0, 1, 3, 2, 2, 3, 5, 4, 4, 5, 7, 6, 6, 7, 1, 0, 1, 7, 5, 3, 6, 0, 2, 4]
    point3f[] points = [(-1, -1, 1), (1, -1, 1), (-1, 1, 1), (1, 1, 1), (-1, 1, -1), (1, 1, -1), (-1, -1, -1), (1, -1, -1)]
    ";
const CATMULL_CLARK: &str = "uniform token subdivisionScheme = \"catmullClark\"\n";

fn stage_of_mesh(attributes: &str) -> String {
    format!("#usda 1.0\n(\nmetersPerUnit = 1\n)\ndef Mesh \"M\" {{\n{attributes}\n}}")
}

/// Reads a shot and tessellates it, with a job's level if one is given. Also returns its omissions.
fn try_open(path: &Path, level: Option<u8>) -> Result<(Scene, String), String> {
    let loader = Loader::new(Context::new(Warnings::new(|_| ())), vec![]).at_level(level);
    let mut scene = Scene::open(path, &loader).map_err(|error| error.to_string())?;
    crate::prepare::tessellate(&mut scene, &loader.context).map_err(|error| error.to_string())?;
    scene.models.iter().for_each(|model| model.asset.check().unwrap());
    let warnings = loader.context.warnings.all();
    Ok((scene, warnings.iter().filter(|warning| warning.is_omission()).map(ToString::to_string).collect()))
}

/// The same for some files, the first of which is opened.
fn open(files: &[(&str, &[u8])], level: Option<u8>) -> (Scene, String) {
    try_open(&folder(files).path().join(files[0].0), level).unwrap()
}

/// All that a frame shows, as one mesh.
fn world_mesh(scene: &Scene, frame: i32) -> Mesh {
    let moment = scene.moment(frame, 0.0);
    let mut world = Mesh::default();
    for copy in scene.copies.iter() {
        let posed = scene.models[copy.model].asset.baked(copy.clip, scene.clip_time(&copy, moment));
        world.append(&posed, copy.transform_if_shown(moment).unwrap());
    }
    world
}

/// A Mesh prim at a level. It must cost no warning.
fn subdivided(attributes: &str, level: u8) -> Mesh {
    let (scene, warnings) = open(&[("a.usda", stage_of_mesh(attributes).as_bytes())], Some(level));
    assert_eq!(warnings, "");
    world_mesh(&scene, scene.first_frame)
}

/// How far the farthest of some points is from the nearest of others.
fn stray(points: &[Vec3], others: &[Vec3]) -> f32 {
    let tree = rstar::RTree::bulk_load(others.iter().map(Vec3::to_array).collect());
    let distance =
        |point: &Vec3| point.distance(Vec3::from(*tree.nearest_neighbor(point.to_array()).unwrap()));
    points.iter().map(distance).fold(0.0, f32::max)
}

/// The edges that are not run along as often one way as the other, where only positions with the same bits are one.
fn open_edges(mesh: &Mesh) -> usize {
    let mut balances = FxHashMap::<_, i32>::default();
    for [from, to] in mesh.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]) {
        let [from, to] =
            [from, to].map(|vertex| (mesh.positions[vertex as usize] + 0.0).to_array().map(f32::to_bits));
        *balances.entry((from.min(to), from.max(to))).or_default() += from.cmp(&to) as i32;
    }
    balances.values().filter(|&&balance| balance != 0).count()
}

/// The greatest angle, in degrees, between a triangle's normal and that of one of its vertices.
fn worst_normal(mesh: &Mesh) -> f32 {
    let of_triangle = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize]);
        triangle.map(|vertex| mesh.normals[vertex as usize].angle_between((b - a).cross(c - a)).to_degrees())
    };
    mesh.triangles.iter().flat_map(of_triangle).fold(0.0, f32::max)
}
