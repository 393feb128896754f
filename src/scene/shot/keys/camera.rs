//! The keys of `[camera]`.

use super::{Amount, Angle, Number, Positive, Sweep, Triple};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::PathBuf;

/// A camera. It needs either `position` and `look_at`, or a `file`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Camera {
    /// Where the camera is.
    pub position: Option<Triple>,
    /// The point at the centre of the picture.
    pub look_at: Option<Triple>,
    /// The direction that is up in the picture. The default is `[0, 1, 0]`.
    pub up: Option<Triple>,
    /// A glTF, FBX, USD or Alembic file to take the camera from, instead of `position`, `look_at` and `up`.
    pub file: Option<PathBuf>,
    /// Which of the file's cameras to take. The default is 1, the first.
    pub number: Option<usize>,
    /// The vertical field of view, in degrees. The default is the file's, or else 40.
    pub fov: Option<Angle>,
    /// The focal length in millimetres, instead of `fov`.
    pub focal_length: Option<Positive>,
    /// The size of the film in millimetres. The default is a width of 36.
    pub film_back: Option<FilmBack>,
    /// Makes the camera orthographic, with a picture this high in the shot's units.
    pub orthographic: Option<Positive>,
    /// Makes the camera an equidistant fisheye, with this many degrees across a circle as high as the picture.
    pub fisheye: Option<Sweep>,
    /// With `true`, the picture shows every direction, by longitude and latitude.
    #[serde(default)]
    pub panorama: bool,
    /// The f-number, which gives depth of field to a shot that is in metres.
    pub f_stop: Option<Positive>,
    /// The lens's diameter in the shot's units, instead of `f_stop`.
    pub aperture: Option<Amount>,
    /// The distance that is in focus. The default is the distance to `look_at`.
    pub focus_distance: Option<Positive>,
    /// Keyframes, in rising order. Each value follows a smooth curve through the keyframes that give it.
    #[serde(default)]
    pub key: Vec<CameraKey>,
}

/// A keyframe of the camera.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CameraKey {
    /// The frame at which the camera has these values. It need not be whole.
    pub frame: Number,
    /// Where the camera is.
    pub position: Option<Triple>,
    /// The point at the centre of the picture.
    pub look_at: Option<Triple>,
    /// The direction that is up in the picture.
    pub up: Option<Triple>,
    /// The vertical field of view, in degrees.
    pub fov: Option<Angle>,
    /// The focal length in millimetres, instead of `fov`.
    pub focal_length: Option<Positive>,
    /// The height of an orthographic picture, in the shot's units.
    pub orthographic: Option<Positive>,
    /// The distance that is in focus.
    pub focus_distance: Option<Positive>,
}

/// The size of a camera's film, in millimetres.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a width above 0, or [width, height]")]
pub enum FilmBack {
    /// The width that the picture spans.
    Width(Positive),
    /// `[width, height]`, of which the picture fills as much as it can.
    Both([Positive; 2]),
}

/// Changes to a stage's camera.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CameraEdit {}
