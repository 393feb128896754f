//! Finds the copies that come so close to the camera that even their model's finest cage strays past `lod`.

use super::exact::{self, Candidate};
use super::following::Looks;
use super::levels::pixel_length;
use crate::scene::{Model, ModelCopy, Scene, Selection};
use rayon::prelude::*;

/// Those of a model's copies that are too close. They must be in its finest cage, where each strays by its `error`,
/// in the mesh's units.
pub fn find(
    scene: &Scene,
    model: &Model,
    Selection { copies, indices }: Selection,
    error: impl Fn(&ModelCopy) -> f64 + Sync,
) -> Vec<Candidate> {
    let lod = scene.settings.lod;
    let views = scene.views();
    let may_be_too_close = |&index: &u32| {
        let copy = copies.get(index as usize);
        error(&copy) > lod * pixel_length(scene, &views, &copy)
    };
    let suspects: Vec<u32> = indices.par_iter().copied().filter(may_be_too_close).collect();
    if suspects.is_empty() {
        return Vec::new();
    }

    let looks = Looks::new(scene, suspects.len());
    let bytes = exact::bytes_of(&model.asset.deformable());
    let candidate = |index: u32| {
        let copy = copies.get(index as usize);
        let pixels = error(&copy) / looks.pixel_length(&copy);
        (pixels > lod).then_some(Candidate { copy: index, pixels: pixels as f32, bytes })
    };
    suspects.into_par_iter().filter_map(candidate).collect()
}
