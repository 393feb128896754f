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

/// Changes to a stage's camera. Each key replaces one value in every frame, and the rest keep their animation.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CameraEdit {
    /// The focal length in millimetres.
    pub focal_length: Option<Positive>,
    /// The size of the film in millimetres or, for an orthographic camera, in the shot's units. A width alone keeps
    /// the film's shape.
    pub film_back: Option<FilmBack>,
    /// `[right, up]`, from the lens's axis to the film's centre, in the units of `film_back`.
    pub film_offset: Option<[Number; 2]>,
    /// How the film is fitted to a picture of another shape.
    pub fit: Option<FilmFit>,
    /// The f-number. With 0 there is no depth of field.
    pub f_stop: Option<Amount>,
    /// The distance that is in focus, in the shot's units.
    pub focus_distance: Option<Positive>,
    /// The camera's `exposure`, in stops.
    pub exposure: Option<Number>,
    /// `[open, close]`, in frames from each frame's own time.
    pub shutter: Option<[Number; 2]>,
    /// With `false`, the stage's clipping range and clipping planes are left out.
    pub clipping: Option<bool>,
    /// The least depth that is seen, in the shot's units.
    pub near: Option<Number>,
    /// The greatest depth that is seen, in the shot's units.
    pub far: Option<Positive>,
}

/// How a film is fitted to a picture of another shape.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum FilmFit {
    /// The picture shows all of the film, and more on two sides.
    Expand,
    /// The picture fills as much of the film as it can.
    Crop,
    /// The picture is as wide as the film.
    Width,
    /// The picture is as high as the film.
    Height,
}
