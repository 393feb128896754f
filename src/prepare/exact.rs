//! Spends a scene's `exact_memory` on the copies that stray most in their finest cage.

use crate::asset::Mesh;
use crate::context::Context;
use crate::scene::{EXACT_LEVEL, LevelMemory, Scene};
use crate::warnings::Warning;
use indicatif::DecimalBytes;
use rayon::prelude::*;

/// What a copy in exact mode takes for each vertex, and for each triangle in our own BVH.
const BYTES_PER_VERTEX: u64 = 12;
const BYTES_PER_TRIANGLE: u64 = 10;
/// The same for the pieces of each segment of a curve.
const BYTES_PER_SEGMENT: u64 = 50;
/// A small copy counts as this much, since OptiX refits each in a launch of its own.
const LEAST_BYTES: u64 = 64_000;

/// A copy that no cage suits.
pub struct Candidate {
    /// Its index in the scene.
    pub copy: u32,
    /// Its error in its finest cage.
    pub pixels: f32,
    pub bytes: u64,
}

/// What one copy of a mesh counts against `exact_memory`.
pub fn bytes_of(mesh: &Mesh) -> u64 {
    let bytes = mesh.positions.len() as u64 * BYTES_PER_VERTEX
        + mesh.triangles.len() as u64 * BYTES_PER_TRIANGLE
        + mesh.segments.len() as u64 * BYTES_PER_SEGMENT;
    bytes.max(LEAST_BYTES)
}

/// Keeps the candidates that fit in these bytes, from the worst down.
fn admit(candidates: &mut Vec<Candidate>, most_bytes: u64) -> LevelMemory {
    candidates.par_sort_unstable_by(|a, b| b.pixels.total_cmp(&a.pixels).then(a.copy.cmp(&b.copy)));
    let mut spent = LevelMemory::default();
    candidates.retain(|candidate| {
        let fits = spent.bytes + candidate.bytes <= most_bytes;
        if fits {
            spent.copies += 1;
            spent.bytes += candidate.bytes;
        } else {
            spent.refused_copies += 1;
            spent.refused_bytes += candidate.bytes;
            spent.refused_pixels = spent.refused_pixels.max(candidate.pixels.into());
        }
        fits
    });
    spent
}

/// What the cap has cost, if anything. `kind` is what the copies are called.
fn warning(spent: &LevelMemory, kind: &str, lod: f64) -> Option<Warning> {
    let LevelMemory { copies, bytes, refused_copies, refused_bytes, refused_pixels, .. } = *spent;
    (refused_copies > 0).then(|| {
        Warning::approximated(format!(
            "the motion of {refused_copies} {kind}, by up to {refused_pixels:.2} pixels where `lod` is {lod}. \
             The {copies} that would stray most are traced exactly, in {}; `exact_memory = {}` would hold all",
            DecimalBytes(bytes),
            (bytes + refused_bytes).div_ceil(1_000_000),
        ))
    })
}

/// Gives `EXACT_LEVEL` to as many candidates as there is room for. The others keep the level that they have.
pub fn spend(scene: &mut Scene, mut candidates: Vec<Candidate>, context: &Context) {
    let are_plants =
        candidates.iter().all(|candidate| scene.copies.template(candidate.copy as usize).is_plant());
    let pixels_allowed = scene.level_memory.pixels_allowed;
    let spent = LevelMemory { pixels_allowed, ..admit(&mut candidates, scene.settings.exact_memory) };
    if spent != scene.level_memory
        && let Some(warning) =
            warning(&spent, if are_plants { "plants" } else { "copies" }, scene.settings.lod)
    {
        context.give(warning);
    }
    scene.level_memory = spent;
    for candidate in candidates {
        scene.copies.set_level(candidate.copy as usize, EXACT_LEVEL);
    }
}
