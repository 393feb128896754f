//! Finds the copies that come so close to the camera that even their model's finest cage strays past `lod`.

use super::exact::{self, Candidate};
use super::levels::{effective_depth, pixel_length};
use crate::asset::Moment;
use crate::scene::{Model, ModelCopy, Scene, Selection, View};
use rayon::prelude::*;

/// Copies that may be too close are looked at in each frame, unless that takes more looks than this in all.
const MOST_LOOKS: usize = 1 << 23;
const FEWEST_FRAMES: usize = 16;
/// A camera within a copy's bounding sphere is taken to be this share of the radius from its surface.
const LEAST_DEPTH: f64 = 0.1;

/// The least length, in the mesh's units, that a pixel spans on a copy at any of these moments.
///
/// Unlike `pixel_length`, it follows a copy that travels, which may cross the camera's path long after it has gone.
fn followed_pixel_length(scene: &Scene, looks: &[(Moment, View)], copy: &ModelCopy) -> f64 {
    let range = scene.models[copy.model].range_of_motion(copy.clip);
    let sway = 1.0 + 2.0 * copy.simple_wind().map_or(0.0, |wind| wind.strength);
    let radius = range.size().length() / 2.0 * copy.scale() * sway;
    let length_at = |(moment, view): &(Moment, View)| {
        let centre = copy.transform_if_shown(*moment)?.transform_point3(range.centre());
        let depth = effective_depth(view, scene.settings.data_window, centre, radius);
        Some(view.pixel_size(depth.max(LEAST_DEPTH * radius)))
    };
    looks.iter().filter_map(length_at).fold(f64::INFINITY, f64::min) / copy.scale()
}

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

    let frames = scene.frames_chosen_for().samples_of_range((MOST_LOOKS / suspects.len()).max(FEWEST_FRAMES));
    let look = |frame: i32| (scene.moment(frame, 0.0), scene.view(scene.time_of(frame)));
    let looks = Vec::from_iter(frames.into_iter().map(look));
    let bytes = exact::bytes_of(&model.asset.deformable());
    let candidate = |index: u32| {
        let copy = copies.get(index as usize);
        let pixels = error(&copy) / followed_pixel_length(scene, &looks, &copy);
        (pixels > lod).then_some(Candidate { copy: index, pixels: pixels as f32, bytes })
    };
    suspects.into_par_iter().filter_map(candidate).collect()
}
