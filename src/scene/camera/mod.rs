//! The camera over time. `View` is the camera at one moment.

mod clipping;
mod from_file;
mod from_keys;
mod from_stage;
mod view;

pub use view::View;

use super::{Curve, Mount, Size};
use crate::asset::Extent;
use clipping::Clipping;
use glam::DVec3;

/// The vertical field of view of a camera that names none.
const DEFAULT_FOV_DEGREES: f64 = 40.0;
/// The way from its subject to a framing camera: in front, a little above and to the right.
const FRAMING_DIRECTION: DVec3 = DVec3::new(0.6, 0.35, 1.0);
/// A framing camera's picture is this many times as large as its subject needs.
const FRAMING_MARGIN: f64 = 1.05;

/// How a camera projects the world onto its picture. The `layout::LENS_` constants are in the same order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lens {
    Perspective,
    Orthographic,
    /// An equidistant fisheye, in a circle as high as the picture.
    Fisheye,
    /// Longitude runs across the whole picture, and latitude down it.
    Panorama,
}

impl Lens {
    /// Whether its picture is measured in angles, and not on a plane.
    pub fn is_wide(self) -> bool {
        matches!(self, Self::Fisheye | Self::Panorama)
    }

    pub fn orthographic_or_perspective(is_orthographic: bool) -> Self {
        if is_orthographic { Self::Orthographic } else { Self::Perspective }
    }
}

/// The size of a thin lens, in the shot's units.
#[derive(Clone, Debug)]
pub enum Aperture {
    Pinhole,
    /// Its radius over time.
    Radius(Curve),
    /// Its radius is this times the zoom, as that of a lens at a fixed f-stop is.
    RadiusPerZoom(f64),
}

impl Aperture {
    fn is_pinhole(&self) -> bool {
        matches!(self, Self::Pinhole)
    }

    fn radius_at(&self, time: f64, zoom: f64) -> f64 {
        match self {
            Self::Pinhole => 0.0,
            Self::Radius(radius) => radius.scalar_at(time),
            Self::RadiusPerZoom(radius_per_zoom) => radius_per_zoom * zoom,
        }
    }
}

/// A scene's camera. Each of its curves but `shift` holds a single number.
#[derive(Clone, Debug)]
pub struct Camera {
    pub mount: Mount,
    pub lens: Lens,
    /// One over half the picture's height, as `View::half_extent` measures that. It grows as the focal length does.
    pub zoom: Curve,
    /// The film offset: from the lens's axis to the picture's centre, in halves of the picture's height.
    pub shift: Curve,
    /// The distance that is in focus. Without it, that is the distance to the point that a keyframed mount looks at.
    pub focus_distance: Option<Curve>,
    pub aperture: Aperture,
    /// Without it, the camera sees all that is ahead. A wide lens never has any.
    pub clipping: Option<Clipping>,
    /// What multiplies the light in its frames.
    pub exposure_scale: Curve,
    /// When its shutter opens and closes, in frames from each frame's time. It is the default of a shot's settings.
    pub shutter: [f64; 2],
}

/// The zoom of a perspective camera with this vertical field of view, in radians.
fn zoom_for_fov(fov: f64) -> f64 {
    (fov / 2.0).tan().recip()
}

impl Camera {
    /// A perspective camera with no depth of field. `fov` is vertical, in radians.
    pub fn pinhole(mount: Mount, fov: f64) -> Self {
        Self {
            mount,
            lens: Lens::Perspective,
            zoom: Curve::constant_scalar(zoom_for_fov(fov)),
            shift: Curve::constant(DVec3::ZERO),
            focus_distance: None,
            aperture: Aperture::Pinhole,
            clipping: None,
            exposure_scale: Curve::constant_scalar(1.0),
            shutter: [0.0; 2],
        }
    }

    /// A pinhole camera that has the whole of a box in view.
    pub fn framing(subject: Extent, size: Size) -> Self {
        let fov = DEFAULT_FOV_DEGREES.to_radians();
        let back = FRAMING_DIRECTION.normalize();
        let camera_at = |position| Mount::facing(position, -back, DVec3::Y);

        // Start at the box's centre, and back away until every corner is in the picture.
        let world_to_camera = camera_at(subject.centre()).inverse();
        let half_height_per_distance = (fov / 2.0).tan() / FRAMING_MARGIN;
        let mut distance = f64::MIN_POSITIVE;
        for corner in subject.corners() {
            let corner = world_to_camera.transform_point3(corner);
            let half_height = (corner.x.abs() / size.aspect()).max(corner.y.abs());
            distance = distance.max(corner.z + half_height / half_height_per_distance);
        }
        Self::pinhole(Mount::Fixed(camera_at(subject.centre() + back * distance)), fov)
    }

    /// Whether it neither moves, zooms nor shifts.
    pub fn is_still(&self) -> bool {
        matches!(self.mount, Mount::Fixed(_)) && self.zoom.is_constant() && self.shift.is_constant()
    }

    /// Whether it is a perspective camera with no depth of field, and no clipping planes but the near and far ones.
    pub fn is_pinhole(&self) -> bool {
        let has_planes = self.clipping.as_ref().is_some_and(|clipping| !clipping.planes.is_empty());
        self.lens == Lens::Perspective && self.aperture.is_pinhole() && !has_planes
    }
}
