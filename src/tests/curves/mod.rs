//! Curves and points, as rays and cages meet them.

mod cages;
mod levels;
mod shapes;
mod wind;

use super::fixtures::{cook, shot_of_files};
use crate::random::Random;
use crate::scene::Scene;
use glam::{Vec3, vec3};

/// Points as USD writes them.
fn usd_points(points: &[Vec3]) -> String {
    let items = Vec::from_iter(points.iter().map(|point| format!("({}, {}, {})", point.x, point.y, point.z)));
    format!("[{}]", items.join(", "))
}

/// A BasisCurves of strands that each have `count` of the points. `rest` has its other properties.
fn usd_curves(points: &[Vec3], count: usize, rest: &str) -> String {
    format!(
        "def BasisCurves \"curves\" {{
            int[] curveVertexCounts = {:?}
            point3f[] points = {}
            {rest}
        }}",
        vec![count; points.len() / count],
        usd_points(points)
    )
}

/// A shot whose asset `it` is a stage with these prims. `keys` are the asset's.
fn uncooked_stage(prims: &str, keys: &str, text: &str) -> Scene {
    let stage = format!("#usda 1.0\n(upAxis = \"Y\"\nmetersPerUnit = 1\ntimeCodesPerSecond = 24)\n{prims}");
    let shot = format!("assets.it = {{ file = 'it.usda'{keys} }}\n{text}");
    shot_of_files(&[("shot.toml", shot.as_bytes()), ("it.usda", stage.as_bytes())]).unwrap()
}

fn shot_of_stage(prims: &str, keys: &str, text: &str) -> Scene {
    let mut shot = uncooked_stage(prims, keys, text);
    cook(&mut shot);
    shot
}

/// Bézier strands that grow up from a square of this side around the origin, and lean a little at random.
fn lawn(strands: usize, side: f32, height: f32) -> Vec<Vec3> {
    let mut random = Random::new(1, 0);
    let strand = |_| {
        let mut level = |reach: f32| vec3(random.range(-reach, reach), 0.0, random.range(-reach, reach));
        let root = level(side / 2.0);
        let lean = level(0.3 * height);
        [0.0, 0.0, 0.35, 1.0]
            .into_iter()
            .zip(0_u8..)
            .map(move |(share, step)| root + lean * share + Vec3::Y * height * f32::from(step) / 3.0)
    };
    (0..strands).flat_map(strand).collect()
}
