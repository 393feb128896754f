//! The camera at one moment, and the maps between its picture and the world.

use super::clipping::ClippingVolume;
use super::{Camera, Lens};
use crate::asset::Moment;
use crate::scene::{Mount, Scene, Size, Window};
use glam::{DAffine3, DMat4, DVec2, DVec3, DVec4};
use std::f64::consts::{FRAC_PI_2, PI};

/// Each copy is measured in each view of a moving camera's path, and this many such pairs take a few seconds.
const MAX_VIEWS_TIMES_COPIES: usize = 1 << 24;
/// The bounds on the views that may stand for that path, however many or few the copies are.
const FEWEST_PATH_VIEWS: usize = 256;
const MOST_PATH_VIEWS: usize = 1 << 14;
/// Y runs down among pixels, and up on the screen.
const FLIP_Y: DVec2 = DVec2::new(1.0, -1.0);

/// The camera at one moment.
///
/// Pixels are measured from the picture's top left corner. A point on the screen is measured from the lens's
/// axis, with Y up, in the units of `half_extent`. An offset is from the camera's position, along the world's axes.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// From the camera's space to the world: a rotation and a position. The camera looks along its -Z.
    pub camera_to_world: DAffine3,
    pub size: Size,
    pub lens: Lens,
    /// Half the picture's width and height: on a plane one unit ahead or, for a wide lens, in radians.
    pub half_extent: DVec2,
    /// The picture's centre on the screen, which a film offset takes off the axis.
    pub centre: DVec2,
    /// The distance that is in focus.
    pub focus_distance: f64,
    pub lens_radius: f64,
    pub clipping: Option<ClippingVolume>,
}

impl View {
    fn resolution(&self) -> DVec2 {
        DVec2::new(self.size.width.into(), self.size.height.into())
    }

    fn pixel_to_screen(&self, pixel: DVec2) -> DVec2 {
        (2.0 * pixel / self.resolution() - 1.0) * self.half_extent * FLIP_Y + self.centre
    }

    fn screen_to_pixel(&self, screen: DVec2) -> DVec2 {
        ((screen - self.centre) * FLIP_Y / self.half_extent + 1.0) * self.resolution() / 2.0
    }

    /// How far the screen is seen from the lens's axis, across and up, in the picture or in a window beside it.
    pub fn reach(&self, window: Option<Window>) -> DVec2 {
        let of_picture = self.half_extent + self.centre.abs();
        let Some(Window { left, top, size }) = window else { return of_picture };
        let top_left = DVec2::new(left.into(), top.into());
        let corners = [top_left, top_left + DVec2::new(size.width.into(), size.height.into())];
        corners.into_iter().fold(of_picture, |reach, corner| reach.max(self.pixel_to_screen(corner).abs()))
    }

    /// A perspective camera's vertical field of view.
    pub fn fov_degrees(&self) -> f64 {
        2.0 * self.half_extent.y.atan().to_degrees()
    }

    /// The length that a pixel at the picture's centre spans, at this depth.
    pub fn pixel_size(&self, depth: f64) -> f64 {
        let on_screen = (2.0 * self.half_extent / self.resolution()).min_element();
        if self.lens == Lens::Orthographic { on_screen } else { on_screen * depth }
    }

    /// The ray through a pixel and the lens's centre: its origin, as an offset, and its direction.
    ///
    /// It is `None` outside a fisheye's circle.
    pub fn ray(&self, pixel: DVec2) -> Option<(DVec3, DVec3)> {
        let screen = self.pixel_to_screen(pixel);
        let to_world = self.camera_to_world.matrix3;
        let direction = match self.lens {
            Lens::Perspective => screen.extend(-1.0).normalize(),
            Lens::Orthographic => return Some((to_world * screen.extend(0.0), -to_world.z_axis)),
            Lens::Fisheye => {
                let angle_from_axis = screen.length();
                if angle_from_axis > self.half_extent.y {
                    return None;
                }
                (screen.normalize_or_zero() * angle_from_axis.sin()).extend(-angle_from_axis.cos())
            }
            Lens::Panorama => {
                let DVec2 { x: longitude, y: latitude } = screen;
                let on_horizon = DVec3::new(longitude.sin(), 0.0, -longitude.cos());
                on_horizon * latitude.cos() + DVec3::Y * latitude.sin()
            }
        };
        Some((DVec3::ZERO, to_world * direction))
    }

    /// How far ahead an offset is or, for a wide lens, how far away.
    pub fn depth(&self, offset: DVec3) -> f64 {
        if self.lens.is_wide() { offset.length() } else { -offset.dot(self.camera_to_world.matrix3.z_axis) }
    }

    /// The pixel that an offset lands on. It is `None` behind a perspective camera.
    pub fn project(&self, offset: DVec3) -> Option<DVec2> {
        let in_camera_space = self.camera_to_world.matrix3.transpose() * offset;
        let across = in_camera_space.truncate();
        let ahead = -in_camera_space.z;
        let screen = match self.lens {
            Lens::Perspective if ahead > 0.0 => across / ahead,
            Lens::Perspective => return None,
            Lens::Orthographic => across,
            Lens::Fisheye => across.normalize_or_zero() * across.length().atan2(ahead),
            Lens::Panorama => {
                let longitude = across.x.atan2(ahead);
                let latitude = across.y.atan2(across.x.hypot(ahead));
                DVec2::new(longitude, latitude)
            }
        };
        Some(self.screen_to_pixel(screen))
    }

    /// The shortest step from one pixel to another, which in a panorama may cross the picture's left or right edge.
    pub fn shift(&self, from: DVec2, to: DVec2) -> DVec2 {
        let width = self.resolution().x;
        let whole_turns = if self.lens == Lens::Panorama { ((to.x - from.x) / width).round() } else { 0.0 };
        to - from - DVec2::X * whole_turns * width
    }

    /// OpenEXR's `worldToCamera`, whose camera space is left-handed and looks along +Z.
    pub fn world_to_camera(&self) -> DMat4 {
        DMat4::from_scale(DVec3::new(1.0, 1.0, -1.0)) * DMat4::from(self.camera_to_world.inverse())
    }

    /// OpenEXR's `worldToNDC`, which runs from (0, 0) at the picture's top left to (1, 1). Z rises with depth.
    ///
    /// It is `None` for a wide lens, which no matrix describes.
    pub fn world_to_ndc(&self) -> Option<DMat4> {
        let x_axis = DVec4::X * 0.5 / self.half_extent.x;
        let y_axis = DVec4::Y * -0.5 / self.half_extent.y;
        let on_axis = (self.screen_to_pixel(DVec2::ZERO) / self.resolution()).extend(0.0).extend(1.0);
        let camera_to_ndc = match self.lens {
            Lens::Perspective => DMat4::from_cols(x_axis, y_axis, on_axis + DVec4::Z, -DVec4::Z),
            Lens::Orthographic => DMat4::from_cols(x_axis, y_axis, DVec4::Z, on_axis),
            Lens::Fisheye | Lens::Panorama => return None,
        };
        Some(camera_to_ndc * self.world_to_camera())
    }
}

impl Scene {
    pub fn view(&self, moment: impl Into<Moment>) -> View {
        self.view_through(&self.camera, moment)
    }

    /// The same for any camera.
    pub fn view_through(&self, camera: &Camera, moment: impl Into<Moment>) -> View {
        let moment = moment.into();
        let camera_to_world = self.locate(&camera.mount, moment);

        let zoom = camera.zoom.scalar_at(moment.time);
        let half_extent = match camera.lens {
            Lens::Panorama => DVec2::new(PI, FRAC_PI_2),
            _ => DVec2::new(self.settings.aspect(), 1.0) / zoom,
        };
        let focus_distance = match (&camera.focus_distance, &camera.mount) {
            (Some(focus_distance), _) => focus_distance.scalar_at(moment.time),
            (None, Mount::Keyframed(track)) => track.forward(moment.time).length(),
            // Such a camera has no depth of field, so any distance serves.
            (None, _) => 1.0,
        };
        View {
            camera_to_world,
            size: self.settings.size,
            lens: camera.lens,
            half_extent,
            centre: camera.shift.at(moment.time).truncate() / zoom,
            focus_distance,
            lens_radius: camera.aperture.radius_at(moment.time, zoom),
            clipping: camera
                .clipping
                .as_ref()
                .map(|clipping| clipping.at(moment.time, camera_to_world.matrix3)),
        }
    }

    /// What multiplies the light in a frame: the camera's exposure, and the film's.
    pub fn exposure_scale(&self, frame: i32) -> f64 {
        self.camera.exposure_scale.scalar_at(self.time_of(frame)) * self.settings.film_exposure.exp2()
    }

    /// The views that the scene's choices are made for: one for each frame, unless those are too many.
    pub fn views(&self) -> Vec<View> {
        let frames = self.frames_chosen_for();
        let view = |frame: i32| self.view(self.time_of(frame));
        if self.camera.is_still() {
            return vec![view(frames[0])];
        }
        let affordable = MAX_VIEWS_TIMES_COPIES / self.copies.len().max(1);
        let count = affordable.clamp(FEWEST_PATH_VIEWS, MOST_PATH_VIEWS);
        frames.samples_of_range(count).into_iter().map(view).collect()
    }
}
