//! The camera over time, and its view at one moment.

use super::{Curve, Mount, Shot, Size};
use crate::asset::Moment;
use glam::{DAffine3, DMat4, DVec2, DVec3, DVec4};

/// Views that stand for a moving camera's whole path.
const PATH_VIEWS: usize = 256;

/// Its curves hold numbers, in every component alike.
#[derive(Clone, Debug)]
pub struct Camera {
    pub mount: Mount,
    pub orthographic: bool,
    /// One over half the picture's height, one unit ahead. It grows as the focal length does.
    pub zoom: Curve,
    /// The distance that is sharp. Without it, that of the point that a track looks at.
    pub focus: Option<Curve>,
    /// The lens's radius is the first, plus the zoom times the second.
    pub aperture: [f64; 2],
}

impl Camera {
    /// `fov` is vertical, in radians.
    pub fn pinhole(mount: Mount, fov: f64) -> Self {
        let zoom = Curve::constant(DVec3::splat((fov / 2.0).tan().recip()));
        Self { mount, orthographic: false, zoom, focus: None, aperture: [0.0; 2] }
    }

    pub fn is_pinhole(&self) -> bool {
        !self.orthographic && self.aperture == [0.0; 2]
    }
}

/// Pixels are measured from the picture's top left corner.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// A rotation and a position. It looks along -Z.
    pub place: DAffine3,
    pub size: Size,
    pub orthographic: bool,
    /// Half the picture's width and height, one unit ahead.
    pub half: DVec2,
    pub focus: f64,
    pub lens_radius: f64,
}

impl View {
    fn pixels(&self) -> DVec2 {
        DVec2::new(self.size.width.into(), self.size.height.into())
    }

    pub fn fov_degrees(&self) -> f64 {
        2.0 * self.half.y.atan().to_degrees()
    }

    /// What a pixel at the picture's centre spans, at this depth.
    pub fn pixel_size(&self, depth: f64) -> f64 {
        2.0 * self.half.y / self.pixels().y * if self.orthographic { 1.0 } else { depth }
    }

    /// The ray through the lens's centre: its start, as an offset from the camera, and its direction.
    pub fn ray(&self, pixel: DVec2) -> (DVec3, DVec3) {
        let across = (2.0 * pixel / self.pixels() - 1.0) * self.half;
        let axes = self.place.matrix3;
        let across = axes.x_axis * across.x - axes.y_axis * across.y;
        if self.orthographic {
            (across, -axes.z_axis)
        } else {
            (DVec3::ZERO, (across - axes.z_axis).normalize())
        }
    }

    /// How far ahead an offset from the camera is.
    pub fn depth(&self, offset: DVec3) -> f64 {
        -offset.dot(self.place.matrix3.z_axis)
    }

    /// Where an offset from the camera lands, unless it is behind.
    pub fn project(&self, offset: DVec3) -> Option<DVec2> {
        let seen = self.place.matrix3.transpose() * offset;
        let scale = if self.orthographic { 1.0 } else { -seen.z };
        (scale > 0.0).then(|| (DVec2::new(seen.x, -seen.y) / (self.half * scale) + 1.0) * self.pixels() / 2.0)
    }

    /// As OpenEXR defines it: left-handed, looking along +Z.
    pub fn world_to_camera(&self) -> DMat4 {
        DMat4::from_scale(DVec3::new(1.0, 1.0, -1.0)) * DMat4::from(self.place.inverse())
    }

    /// As OpenEXR defines it: from (0, 0) at the picture's top left to (1, 1). Z rises with depth.
    pub fn world_to_ndc(&self) -> DMat4 {
        let (x, y) = (DVec4::X * 0.5 / self.half.x, DVec4::Y * -0.5 / self.half.y);
        let centre = DVec4::new(0.5, 0.5, 0.0, 1.0);
        let (z, w) = if self.orthographic { (DVec4::Z, centre) } else { (centre + DVec4::Z, -DVec4::Z) };
        DMat4::from_cols(x, y, z, w) * self.world_to_camera()
    }
}

impl Shot {
    pub fn view(&self, moment: impl Into<Moment>) -> View {
        let (moment, camera, size) = (moment.into(), &self.camera, self.settings.size);
        let zoom = camera.zoom.at(moment.time).x;
        View {
            place: self.locate(&camera.mount, moment),
            size,
            orthographic: camera.orthographic,
            half: DVec2::new(size.aspect(), 1.0) / zoom,
            focus: match (&camera.focus, &camera.mount) {
                (Some(focus), _) => focus.at(moment.time).x,
                (None, Mount::Keyed(track)) => track.forward(moment.time).length(),
                (None, _) => 1.0,
            },
            lens_radius: camera.aperture[0] + camera.aperture[1] * zoom,
        }
    }

    /// Over the shot's own frames.
    pub fn views(&self) -> Vec<View> {
        let still = matches!(self.camera.mount, Mount::Fixed(_)) && self.camera.zoom.is_constant();
        self.frames
            .spread(if still { 1 } else { PATH_VIEWS })
            .map(|frame| self.view(self.time_of(frame)))
            .collect()
    }
}
