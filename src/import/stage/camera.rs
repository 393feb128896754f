//! A stage's cameras, and the picture that it asks for.

use crate::asset::AnimatedTransform;
use glam::{DVec2, DVec4};

/// One of a stage's cameras.
#[derive(Clone)]
pub struct Camera {
    pub path: String,
    pub transform: AnimatedTransform,
    pub orthographic: bool,
    /// The length of the unit that its focal length and its film are measured in, in metres.
    pub lens_unit: f64,
    /// There is one entry for each frame, or one for all frames.
    pub optics: Vec<Optics>,
    /// When its shutter opens and closes, in frames from each frame's own time.
    pub shutter: [f64; 2],
    /// How its film is fitted to a picture of another shape, unless the product says.
    pub conform: Conform,
    /// How many times narrower its lens makes the picture. `Optics::film` is as wide as it would be without that.
    pub squeeze: f64,
    /// The picture's width and height in pixels, for a format that keeps them with the camera.
    pub size: Option<[u32; 2]>,
    /// What the file says of it that Tetrace leaves out. That matters only if it is rendered from.
    pub left_out: Vec<String>,
}

impl Camera {
    /// Drops the path of the instance that its prototype was first met in.
    pub fn make_path_relative_to(&mut self, instance: &str) {
        if let Some(relative) = self.path.strip_prefix(instance).and_then(|rest| rest.strip_prefix('/')) {
            self.path = relative.into();
        }
    }

    /// Undoes `make_path_relative_to`, for any instance of the same prototype.
    pub fn put_path_under(&mut self, instance: &str) {
        if !self.path.starts_with('/') {
            self.path = format!("{instance}/{}", self.path);
        }
    }
}

/// A camera's lens and film back at one frame.
#[derive(Clone)]
pub struct Optics {
    /// In the camera's `lens_unit`, as are `film` and `film_offset`.
    pub focal_length: f64,
    /// The film's width and height.
    pub film: DVec2,
    /// From the lens's axis to the film's centre, rightwards and upwards in the picture.
    pub film_offset: DVec2,
    /// Zero for a pinhole.
    pub f_stop: f64,
    /// The distance that is in focus, or zero for none.
    pub focus_distance: f64,
    /// The nearest and the farthest depth that it sees.
    pub clipping_range: [f64; 2],
    /// Each (a, b, c, d) cuts off the points of the camera's space where ax + by + cz + d < 0.
    pub clipping_planes: Vec<DVec4>,
    /// What multiplies the light on the film, before `exposure`.
    pub sensitivity: f64,
    /// In stops.
    pub exposure: f64,
}

impl Optics {
    /// The clipping range of a camera that sees all that is ahead of it.
    pub const UNCLIPPED: [f64; 2] = [0.0, f64::INFINITY];
}

/// How a film is fitted to a picture of another shape. These are UsdRender's `aspectRatioConformPolicy`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Conform {
    /// The picture shows all of the film, and more on two sides.
    Expand,
    /// The picture fills as much of the film as it can.
    Crop,
    /// The picture is as wide as the film.
    KeepWidth,
    /// The picture is as high as the film.
    KeepHeight,
    /// The pixels are stretched until the picture has the film's shape.
    StretchPixels,
}

impl Conform {
    /// The height that a picture covers on a film. `aspect` is its width over its height, as it is displayed.
    pub fn picture_height(self, film: DVec2, aspect: f64) -> f64 {
        let at_film_width = film.x / aspect;
        match self {
            // Stretched pixels have made the two equal, unless the shot has chosen their shape itself.
            Self::Expand | Self::StretchPixels => at_film_width.max(film.y),
            Self::Crop => at_film_width.min(film.y),
            Self::KeepWidth => at_film_width,
            Self::KeepHeight => film.y,
        }
    }
}

/// What a stage says of a picture to be rendered. By default it says nothing.
#[derive(Clone, Default)]
pub struct Product {
    /// The path of the RenderProduct, or of RenderSettings that have none.
    pub path: String,
    /// The path of the RenderSettings.
    pub settings_path: String,
    /// The path of its camera.
    pub camera: Option<String>,
    /// Its width and height in pixels.
    pub size: Option<[u32; 2]>,
    /// A pixel's width over its height.
    pub pixel_aspect: Option<f64>,
    pub conform: Option<Conform>,
    /// The left, bottom, right and top of what is rendered, where the picture runs from 0 to 1.
    pub data_window: Option<[f64; 4]>,
    pub disables_motion_blur: bool,
    pub disables_depth_of_field: bool,
    /// Its `tetrace:` settings, which only a live stage reads.
    pub keys: super::ShotKeys,
    /// What it asks for that Tetrace leaves out. That matters only if it is rendered.
    pub left_out: Vec<String>,
    /// In the stage's default product: all of the stage's products, for a shot to choose from.
    pub choices: Vec<Product>,
}
