//! Follows copies through a shot's frames, to find how near the camera each truly comes.
//!
//! A sphere around all of a copy's travel is much larger than the copy, which may cross the camera's path long after that has gone.

use super::levels::effective_depth;
use crate::asset::Moment;
use crate::scene::{ModelCopy, Scene, View};

/// Copies are looked at in each frame, unless that takes more looks than this in all.
const MOST_LOOKS: usize = 1 << 23;
const FEWEST_FRAMES: usize = 16;
/// A camera within a copy's bounding sphere is taken to be this share of the radius from its surface.
const LEAST_DEPTH: f64 = 0.1;

/// The frames in which some copies are looked at.
pub struct Looks<'a> {
    scene: &'a Scene,
    views: Vec<(Moment, View)>,
    pub has_every_frame: bool,
}

impl<'a> Looks<'a> {
    pub fn new(scene: &'a Scene, copies: usize) -> Self {
        let chosen_for = scene.frames_chosen_for();
        let frames = chosen_for.samples_of_range((MOST_LOOKS / copies.max(1)).max(FEWEST_FRAMES));
        let look = |frame: i32| (scene.moment(frame, 0.0), scene.view(scene.time_of(frame)));
        let views = Vec::from_iter(frames.into_iter().map(look));
        let range = chosen_for.range();
        Self { scene, has_every_frame: views.len() > range.end().abs_diff(*range.start()) as usize, views }
    }

    /// The least length, in the mesh's units, that a pixel spans on a copy. It is infinite if the copy is never shown.
    pub fn pixel_length(&self, copy: &ModelCopy) -> f64 {
        let range = self.scene.models[copy.model].range_of_motion(copy.clip);
        let sway = 1.0 + 2.0 * copy.simple_wind().map_or(0.0, |wind| wind.strength);
        let radius = range.size().length() / 2.0 * copy.scale() * sway;
        let length_at = |(moment, view): &(Moment, View)| {
            let centre = copy.transform_if_shown(*moment)?.transform_point3(range.centre());
            let depth = effective_depth(view, self.scene.settings.data_window, centre, radius);
            Some(view.pixel_size(depth.max(LEAST_DEPTH * radius)))
        };
        self.views.iter().filter_map(length_at).fold(f64::INFINITY, f64::min) / copy.scale()
    }
}
