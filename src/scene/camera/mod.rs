//! The camera over time, and its view at one moment.

pub(super) mod from_keys;

use super::{Curve, Mount, Scene, Size};
use crate::asset::Moment;
use glam::{DAffine3, DMat4, DVec2, DVec3, DVec4};
use std::f64::consts::PI;

/// Views that stand for a moving camera's whole path.
const PATH_VIEWS: usize = 256;

/// The layout's `LENS_` constants number them alike.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lens {
    Perspective,
    Orthographic,
    /// Equidistant, in a circle as high as the picture.
    Fisheye,
    /// Longitude across the whole picture, and latitude down it.
    Panorama,
}

impl Lens {
    /// Its picture is measured in angles.
    pub fn is_wide(self) -> bool {
        matches!(self, Self::Fisheye | Self::Panorama)
    }

    pub fn flat_if(orthographic: bool) -> Self {
        if orthographic { Self::Orthographic } else { Self::Perspective }
    }
}

/// Its curves hold numbers, in every component alike.
#[derive(Clone, Debug)]
pub struct Camera {
    pub mount: Mount,
    pub lens: Lens,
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
        Self { mount, lens: Lens::Perspective, zoom, focus: None, aperture: [0.0; 2] }
    }

    pub fn is_pinhole(&self) -> bool {
        self.lens == Lens::Perspective && self.aperture == [0.0; 2]
    }
}

/// Pixels are measured from the picture's top left corner.
#[derive(Clone, Copy, Debug)]
pub struct View {
    /// A rotation and a position. It looks along -Z.
    pub place: DAffine3,
    pub size: Size,
    pub lens: Lens,
    /// Half the picture's width and height, one unit ahead or, for a wide lens, in radians.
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
        (2.0 * self.half / self.pixels()).min_element()
            * if self.lens == Lens::Orthographic { 1.0 } else { depth }
    }

    /// The ray through the lens's centre: its start, as an offset from the camera, and its direction.
    /// `None` outside a fisheye's circle.
    pub fn ray(&self, pixel: DVec2) -> Option<(DVec3, DVec3)> {
        let across = (2.0 * pixel / self.pixels() - 1.0) * self.half * DVec2::new(1.0, -1.0);
        let (angle, axes) = (across.length(), self.place.matrix3);
        let direction = match self.lens {
            Lens::Perspective => across.extend(-1.0).normalize(),
            Lens::Orthographic => return Some((axes * across.extend(0.0), -axes.z_axis)),
            Lens::Fisheye if angle > self.half.y => return None,
            Lens::Fisheye => (across.normalize_or_zero() * angle.sin()).extend(-angle.cos()),
            Lens::Panorama => {
                DVec3::new(across.x.sin(), 0.0, -across.x.cos()) * across.y.cos() + DVec3::Y * across.y.sin()
            }
        };
        Some((DVec3::ZERO, axes * direction))
    }

    /// How far ahead an offset from the camera is or, for a wide lens, how far away.
    pub fn depth(&self, offset: DVec3) -> f64 {
        if self.lens.is_wide() { offset.length() } else { -offset.dot(self.place.matrix3.z_axis) }
    }

    /// Where an offset from the camera lands, unless it is behind a perspective one.
    pub fn project(&self, offset: DVec3) -> Option<DVec2> {
        let seen = self.place.matrix3.transpose() * offset;
        let (flat, ahead) = (seen.truncate(), -seen.z);
        let across = match self.lens {
            Lens::Perspective => (ahead > 0.0).then(|| flat / ahead)?,
            Lens::Orthographic => flat,
            Lens::Fisheye => flat.normalize_or_zero() * flat.length().atan2(ahead),
            Lens::Panorama => DVec2::new(flat.x.atan2(ahead), flat.y.atan2(flat.x.hypot(ahead))),
        };
        Some((across * DVec2::new(1.0, -1.0) / self.half + 1.0) * self.pixels() / 2.0)
    }

    /// From one place in the picture to another, which in a panorama may be across its seam.
    pub fn shift(&self, from: DVec2, to: DVec2) -> DVec2 {
        let turns =
            if self.lens == Lens::Panorama { ((to.x - from.x) / self.pixels().x).round() } else { 0.0 };
        to - from - DVec2::X * turns * self.pixels().x
    }

    /// As OpenEXR defines it: left-handed, looking along +Z.
    pub fn world_to_camera(&self) -> DMat4 {
        DMat4::from_scale(DVec3::new(1.0, 1.0, -1.0)) * DMat4::from(self.place.inverse())
    }

    /// As OpenEXR defines it: from (0, 0) at the picture's top left to (1, 1). Z rises with depth.
    /// No matrix describes a wide lens.
    pub fn world_to_ndc(&self) -> Option<DMat4> {
        let (x, y) = (DVec4::X * 0.5 / self.half.x, DVec4::Y * -0.5 / self.half.y);
        let centre = DVec4::new(0.5, 0.5, 0.0, 1.0);
        let (z, w) =
            if self.lens == Lens::Orthographic { (DVec4::Z, centre) } else { (centre + DVec4::Z, -DVec4::Z) };
        (!self.lens.is_wide()).then(|| DMat4::from_cols(x, y, z, w) * self.world_to_camera())
    }
}

impl Scene {
    pub fn view(&self, moment: impl Into<Moment>) -> View {
        let (moment, camera, size) = (moment.into(), &self.camera, self.settings.size);
        let zoom = camera.zoom.at(moment.time).x;
        View {
            place: self.locate(&camera.mount, moment),
            size,
            lens: camera.lens,
            half: if camera.lens == Lens::Panorama {
                DVec2::new(PI, PI / 2.0)
            } else {
                DVec2::new(size.aspect(), 1.0) / zoom
            },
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
