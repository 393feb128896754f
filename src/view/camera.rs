//! The camera that the user moves.
//!
//! It is rendered by way of its text for a shot file, so what is copied is what was seen.

use super::protocol::Gesture;
use crate::asset::Extent;
use crate::error::Result;
use crate::loader::Loader;
use crate::scene::{Camera, Lens, Mount, Scene, View};
use glam::{DAffine3, DMat3, DVec2, DVec3};
use std::ops::RangeInclusive;

/// An orbit stops this far from looking straight up or down, where the picture would spin.
const STEEPEST_DEGREES: f64 = 89.9;
/// A dolly stops at these distances, within the limits of a shot file's numbers.
const DISTANCES: RangeInclusive<f64> = 1e-6..=1e12;
/// Places are written to this many digits of the distance that the camera looks at.
const PLACE_DIGITS: f64 = 5.0;
/// Other numbers are written to this many of their own.
const NUMBER_DIGITS: f64 = 6.0;
/// A camera whose right rises by less than this is level.
const LEAST_ROLL: f64 = 1e-6;
/// A camera whose up rises by less than this looks so steeply that it needs that written.
const LEAST_UPRIGHT: f64 = 0.1;
/// The picture that frames everything is this many times as large as that needs.
const FRAMING_MARGIN: f64 = 1.05;

/// A number, rounded to so many digits of another.
fn rounded(number: f64, digits: f64, of: f64) -> f64 {
    let decimals = (digits - 1.0 - of.log10().floor()).clamp(0.0, f64::DIGITS.into()) as usize;
    // Adding zero takes the sign off a negative zero.
    format!("{number:.decimals$}").parse().unwrap_or(number) + 0.0
}

fn triple(vector: DVec3, of: f64) -> String {
    let [x, y, z] = vector.to_array().map(|number| rounded(number, PLACE_DIGITS, of));
    format!("[{x}, {y}, {z}]")
}

/// Whether it is the camera that a shot gets when it has none, which moves whenever the copies do.
fn is_automatic(camera: &Camera) -> bool {
    matches!(camera.mount, Mount::Fixed(_)) && camera.focus_distance.is_none() && camera.clipping.is_none()
}

/// Whether a shot's camera was changed between two readings.
pub fn was_edited(earlier: &Camera, later: &Camera) -> bool {
    !(is_automatic(earlier) && is_automatic(later)) && format!("{earlier:?}") != format!("{later:?}")
}

/// A still camera, with the point that it orbits.
#[derive(Clone, Copy)]
pub struct FreeCamera {
    view: View,
    pivot: DVec3,
}

impl FreeCamera {
    /// A camera that sees what `view` does, and orbits the middle of its plane of focus.
    pub fn new(view: View) -> Self {
        let ahead = DVec3::NEG_Z * view.focus_distance.max(*DISTANCES.start());
        Self { view, pivot: view.camera_to_world.transform_point3(ahead) }
    }

    /// Takes over from the shot's own camera. One that looks at no point orbits at the depth of the scene's middle.
    pub fn leaving(scene: &Scene, camera: &Camera, frame: i32) -> Self {
        let view = scene.view_through(camera, scene.time_of(frame));
        let has_look_at = match camera.mount {
            Mount::Keyframed(_) => true,
            _ => camera.focus_distance.is_some() && camera.clipping.is_none(),
        };
        if has_look_at || view.lens_radius > 0.0 || scene.copies.is_empty() {
            return Self::new(view);
        }
        let extent = scene.seen_extent();
        let depth = view.depth(extent.centre() - view.camera_to_world.translation);
        let focus_distance = if depth > 0.0 { depth } else { extent.size().length() / 2.0 };
        Self::new(View { focus_distance, ..view })
    }

    fn position(&self) -> DVec3 {
        self.view.camera_to_world.translation
    }

    fn forward(&self) -> DVec3 {
        -self.view.camera_to_world.matrix3.z_axis
    }

    /// How far ahead the pivot is.
    fn distance(&self) -> f64 {
        self.view.depth(self.pivot - self.position()).clamp(*DISTANCES.start(), *DISTANCES.end())
    }

    pub fn orbit_around(&mut self, point: DVec3) {
        self.pivot = point;
    }

    pub fn focus_on(&mut self, point: DVec3) {
        self.pivot = point;
        self.view.focus_distance = self.distance();
    }

    fn orbit(&mut self, degrees: DVec2) {
        let steepest = STEEPEST_DEGREES.to_radians();
        let elevation = self.forward().y.clamp(-1.0, 1.0).asin();
        let pitch = (elevation - degrees.y.to_radians()).clamp(-steepest, steepest) - elevation;
        let own_right = self.view.camera_to_world.matrix3.x_axis;
        let level_right = self.forward().cross(DVec3::Y).try_normalize().unwrap_or(own_right);
        let turn =
            DMat3::from_rotation_y(-degrees.x.to_radians()) * DMat3::from_axis_angle(level_right, pitch);
        let around_pivot = DAffine3::from_mat3_translation(turn, self.pivot - turn * self.pivot);
        self.view.camera_to_world = around_pivot * self.view.camera_to_world;
    }

    /// Moves so that whatever is as far away as the pivot follows the pointer.
    fn pan(&mut self, heights: DVec2) {
        let depth = if self.view.lens == Lens::Orthographic { 1.0 } else { self.distance() };
        let across = heights * 2.0 * self.view.half_extent.y * depth;
        let shift = self.view.camera_to_world.transform_vector3(DVec3::new(-across.x, across.y, 0.0));
        self.view.camera_to_world.translation += shift;
        self.pivot += shift;
    }

    /// Moves along the lens's axis, and keeps the same plane in focus. An orthographic picture shrinks instead.
    fn dolly(&mut self, halvings: f64) {
        let scaled = |length: f64| (length * (-halvings).exp2()).clamp(*DISTANCES.start(), *DISTANCES.end());
        if self.view.lens == Lens::Orthographic {
            self.view.half_extent *= scaled(self.view.half_extent.y) / self.view.half_extent.y;
            return;
        }
        let step = self.distance() - scaled(self.distance());
        self.view.camera_to_world.translation += self.forward() * step;
        let focus_distance = self.view.focus_distance - step;
        self.view.focus_distance = if focus_distance > 0.0 { focus_distance } else { self.distance() };
    }

    pub fn follow(&mut self, gesture: Gesture) {
        if gesture.orbit != [0.0; 2] {
            self.orbit(gesture.orbit.into());
        }
        self.pan(gesture.pan.into());
        self.dolly(gesture.dolly);
    }

    /// Keeps its direction, and backs away from the middle of a box until all of that is in the picture.
    pub fn frame(&mut self, subject: Extent, aspect: f64) {
        let to_camera = self.view.camera_to_world.matrix3.transpose();
        let corners = subject.corners().map(|corner| to_camera * (corner - subject.centre()));
        let half_height = |corner: &DVec3| FRAMING_MARGIN * (corner.x.abs() / aspect).max(corner.y.abs());
        let greatest = |of: &dyn Fn(&DVec3) -> f64| corners.iter().map(of).fold(*DISTANCES.start(), f64::max);

        let mut distance = subject.size().length().max(*DISTANCES.start());
        match self.view.lens {
            Lens::Perspective => {
                distance = greatest(&|corner| corner.z + half_height(corner) / self.view.half_extent.y);
            }
            Lens::Orthographic => self.view.half_extent = DVec2::new(aspect, 1.0) * greatest(&half_height),
            Lens::Fisheye | Lens::Panorama => {}
        }
        self.view.camera_to_world.translation = subject.centre() - self.forward() * distance;
        self.focus_on(subject.centre());
    }

    /// The keys of its `[camera]`, a line to each.
    fn keys(&self) -> String {
        let View { camera_to_world, lens, half_extent, lens_radius, focus_distance, .. } = self.view;
        let distance = self.distance();
        let number = |number: f64| rounded(number, NUMBER_DIGITS, number);
        let mut lines = vec![
            format!("position = {}", triple(self.position(), distance)),
            format!("look_at = {}", triple(self.position() + self.forward() * distance, distance)),
        ];
        let axes = camera_to_world.matrix3;
        if axes.x_axis.y.abs() > LEAST_ROLL || axes.y_axis.y < LEAST_UPRIGHT {
            lines.push(format!("up = {}", triple(axes.y_axis, 1.0)));
        }
        lines.push(match lens {
            Lens::Perspective => format!("fov = {}", number(self.view.fov_degrees())),
            Lens::Orthographic => format!("orthographic = {}", number(2.0 * half_extent.y)),
            Lens::Fisheye => format!("fisheye = {}", number(2.0 * half_extent.y.to_degrees())),
            Lens::Panorama => "panorama = true".into(),
        });
        if lens_radius > 0.0 {
            lines.push(format!("aperture = {}", number(2.0 * lens_radius)));
            lines.push(format!("focus_distance = {}", number(focus_distance)));
        }
        lines.join("\n") + "\n"
    }

    /// Its table for a shot file, with a comment on whatever of the shot's own camera that cannot hold.
    pub fn text(&self, shots_own: &Camera, time: f64) -> String {
        let mut text = format!("[camera]\n{}", self.keys());
        let stops = shots_own.exposure_scale.scalar_at(time).log2();
        if stops != 0.0 {
            text += &format!(
                "# For the exposure of the shot's camera, add {stops:.3} to render.film_exposure.\n"
            );
        }
        if shots_own.shutter[0] != shots_own.shutter[1] {
            let frames = shots_own.shutter[1] - shots_own.shutter[0];
            text += &format!("# For its motion blur, set render.shutter = {frames:.3}.\n");
        }
        if self.view.centre != DVec2::ZERO {
            text += "# Its film offset is left out.\n";
        }
        if self.view.clipping.is_some() {
            text += "# Its clipping is left out.\n";
        }
        text
    }

    /// The camera that its text gives, with the exposure of the shot's own.
    pub fn camera(&self, scene: &Scene, shots_own: &Camera) -> Result<Camera> {
        let camera = scene.parse_camera(&self.keys(), &Loader::default())?;
        Ok(Camera { exposure_scale: shots_own.exposure_scale.clone(), ..camera })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::fixtures::uncooked;

    const AHEAD: &str = "position = [0, 0, 10]\nlook_at = [0, 0, 0]\n";

    fn scene_with(keys: &str) -> Scene {
        uncooked(&format!("render.size = [200, 100]\n[camera]\n{keys}"), &[])
    }

    fn free(keys: &str) -> FreeCamera {
        let scene = scene_with(keys);
        FreeCamera::leaving(&scene, &scene.camera, 1)
    }

    fn after(keys: &str, gesture: Gesture) -> String {
        let mut camera = free(keys);
        camera.follow(gesture);
        camera.keys()
    }

    #[test]
    fn a_camera_that_has_not_moved_is_written_as_it_was_read() {
        for rest in [
            "fov = 35\n",
            "up = [0.6, 0.8, 0]\nfov = 35\naperture = 0.25\nfocus_distance = 10\n",
            "orthographic = 4.5\n",
            "fisheye = 200\n",
            "panorama = true\n",
        ] {
            let keys = format!("{AHEAD}{rest}");
            assert_eq!(after(&keys, Gesture::default()), keys);
        }
    }

    #[test]
    fn gestures_move_the_scene_with_the_pointer() {
        let keys = format!("{AHEAD}fov = 90\n");
        let still = Gesture::default();
        for (gesture, position, look_at) in [
            (Gesture { orbit: [90.0, 0.0], ..still }, "[-10, 0, 0]", "[0, 0, 0]"),
            (Gesture { orbit: [0.0, 30.0], ..still }, "[0, 5, 8.66]", "[0, 0, 0]"),
            (Gesture { orbit: [0.0, 500.0], ..still }, "[0, 10, 0.017]", "[0, 0, 0]"),
            (Gesture { pan: [0.5, 0.25], ..still }, "[-10, 5, 10]", "[-10, 5, 0]"),
            (Gesture { dolly: 2.0, ..still }, "[0, 0, 2.5]", "[0, 0, 0]"),
        ] {
            let moved = scene_with(&after(&keys, gesture)).view(0.0).camera_to_world;
            let expected = scene_with(&format!("position = {position}\nlook_at = {look_at}")).view(0.0);
            assert!(moved.abs_diff_eq(expected.camera_to_world, 1e-3), "{gesture:?}: {moved}");
        }
        let closer = after(&format!("{AHEAD}orthographic = 8"), Gesture { dolly: 1.0, ..still });
        assert_eq!(closer, format!("{AHEAD}orthographic = 4\n"));
    }

    #[test]
    fn framing_brings_every_corner_into_the_picture_and_one_near_its_edge() {
        let subject = Extent { low: DVec3::new(20.0, -1.0, 3.0), high: DVec3::new(50.0, 8.0, 9.0) };
        for lens in ["fov = 30", "orthographic = 1"] {
            let mut camera = free(&format!("position = [3, 4, 5]\nlook_at = [0, 0, 0]\n{lens}"));
            camera.frame(subject, 2.0);
            let view = scene_with(&camera.keys()).view(0.0);
            let reach = subject.corners().map(|corner| {
                let pixel = view.project(corner - view.camera_to_world.translation).unwrap();
                (pixel / DVec2::new(100.0, 50.0) - 1.0).abs().max_element()
            });
            let farthest = reach.into_iter().fold(0.0, f64::max);
            assert!((farthest * FRAMING_MARGIN - 1.0).abs() < 1e-3, "{lens}: {farthest}");
        }
    }
}
