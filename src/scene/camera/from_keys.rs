//! Turns a shot file's `[camera]` into a camera.

use super::{Aperture, Camera, DEFAULT_FOV_DEGREES, Lens, zoom_for_fov};
use crate::error::ensure;
use crate::loader::Folder;
use crate::scene::motion::{Aim, Track};
use crate::scene::shot::keys::{self, Amount, Angle, CameraKey, FilmBack, Positive, Sweep};
use crate::scene::shot::{Clock, Keyframes};
use crate::scene::{Curve, Mount};
use glam::DVec3;

/// The width of full-frame film, in millimetres.
const DEFAULT_FILM_WIDTH: f64 = 36.0;
const MILLIMETRES_PER_METRE: f64 = 1000.0;
/// A panorama's vertical field of view, from pole to pole.
const PANORAMA_DEGREES: f64 = 180.0;

impl Camera {
    /// `aspect` is the picture's width over its height, as it is displayed.
    pub(in crate::scene) fn from_keys(
        keys: &keys::Camera,
        folder: &Folder,
        aspect: f64,
        clock: Clock,
    ) -> Result<Self, String> {
        let keyframes = Keyframes::new(&keys.key, |key| key.frame, clock)?;
        let film_height = film_height(keys.film_back, aspect);

        let mut camera = mounted_camera(keys, &keyframes, folder, aspect)?;
        set_lens(&mut camera, keys, &keyframes, film_height)?;
        set_depth_of_field(&mut camera, keys, &keyframes, film_height)?;
        Ok(camera)
    }
}

/// The millimetres of film that the picture's height covers. The picture fills as much of the film as it can.
fn film_height(film_back: Option<FilmBack>, aspect: f64) -> f64 {
    match film_back {
        None => DEFAULT_FILM_WIDTH / aspect,
        Some(FilmBack::Width(Positive(width))) => width / aspect,
        Some(FilmBack::Both([Positive(width), Positive(height)])) => (width / aspect).min(height),
    }
}

/// The camera in its place, before the keys for its lens: either a file's, or a pinhole that looks at a point.
fn mounted_camera(
    keys: &keys::Camera,
    keyframes: &Keyframes<CameraKey>,
    folder: &Folder,
    aspect: f64,
) -> Result<Camera, String> {
    let position = keyframes.curve(|key| key.position, keys.position);
    let look_at = keyframes.curve(|key| key.look_at, keys.look_at);
    let up = keyframes.curve(|key| key.up, keys.up);
    match (&keys.file, position, look_at) {
        (Some(file), None, None) if up.is_none() => {
            Camera::from_file(&folder.locate(file), keys.number.unwrap_or(1), aspect, &folder.loader)
        }
        (None, Some(position), Some(look_at)) if keys.number.is_none() => {
            let up = up.unwrap_or(Curve::constant(DVec3::Y));
            camera_on_track(Track { position, aim: Aim::AtPoint(look_at), up })
        }
        _ => Err("it needs either `position` and `look_at`, with perhaps `up`, \
                  or `file`, with perhaps `number`"
            .into()),
    }
}

/// A pinhole camera that is focused on the point that its track looks at.
fn camera_on_track(track: Track) -> Result<Camera, String> {
    ensure!(track.always_has_direction(), "its `position` and `look_at` are the same point");
    let distance = track.forward(0.0).length();
    let mount = track.into_mount();
    // A keyframed mount gives that distance at each moment, but a fixed one has forgotten the point.
    let focus_distance = matches!(mount, Mount::Fixed(_)).then(|| Curve::constant_scalar(distance));
    Ok(Camera { focus_distance, ..Camera::pinhole(mount, DEFAULT_FOV_DEGREES.to_radians()) })
}

/// The three keys that can give the zoom. The camera has them, and so has each of its keyframes.
#[derive(Clone, Copy)]
struct ZoomKeys {
    fov: Option<Angle>,
    focal_length: Option<Positive>,
    orthographic: Option<Positive>,
}

impl ZoomKeys {
    fn of_camera(keys: &keys::Camera) -> Self {
        Self { fov: keys.fov, focal_length: keys.focal_length, orthographic: keys.orthographic }
    }

    fn of_keyframe(key: &CameraKey) -> Self {
        Self { fov: key.fov, focal_length: key.focal_length, orthographic: key.orthographic }
    }

    fn is_perspective(self) -> bool {
        self.fov.is_some() || self.focal_length.is_some()
    }

    fn is_orthographic(self) -> bool {
        self.orthographic.is_some()
    }

    fn check(self) -> Result<(), String> {
        ensure!(self.fov.is_none_or(|Angle(degrees)| degrees > 0.0), "its `fov` must be above 0");
        let are_given = [self.fov.is_some(), self.focal_length.is_some(), self.orthographic.is_some()];
        let given_count = are_given.into_iter().filter(|&is_given| is_given).count();
        ensure!(given_count <= 1, "it takes only one of `fov`, `focal_length` and `orthographic`");
        Ok(())
    }

    fn zoom(self, film_height: f64) -> Option<f64> {
        let from_fov = self.fov.map(|Angle(degrees)| zoom_for_fov(degrees.to_radians()));
        let from_focal_length = self.focal_length.map(|Positive(length)| 2.0 * length / film_height);
        let from_height = self.orthographic.map(|Positive(height)| 2.0 / height);
        from_fov.or(from_focal_length).or(from_height)
    }
}

/// Replaces the camera's lens and zoom, if the keys give any.
fn set_lens(
    camera: &mut Camera,
    keys: &keys::Camera,
    keyframes: &Keyframes<CameraKey>,
    film_height: f64,
) -> Result<(), String> {
    let wide_lens = match (keys.fisheye, keys.panorama) {
        (None, false) => None,
        (Some(Sweep(degrees)), false) => Some((Lens::Fisheye, degrees)),
        (None, true) => Some((Lens::Panorama, PANORAMA_DEGREES)),
        (Some(_), true) => return Err("it takes only one of `fisheye` and `panorama`".into()),
    };

    let unkeyed = ZoomKeys::of_camera(keys);
    let all_zoom_keys = || keys.key.iter().map(ZoomKeys::of_keyframe).chain([unkeyed]);
    all_zoom_keys().try_for_each(ZoomKeys::check)?;
    let is_orthographic = all_zoom_keys().any(ZoomKeys::is_orthographic);
    let is_perspective = all_zoom_keys().any(ZoomKeys::is_perspective);
    ensure!(!(is_orthographic && is_perspective), "it cannot be orthographic for only some of its keys");
    let zoom =
        keyframes.scalar_curve(|key| ZoomKeys::of_keyframe(key).zoom(film_height), unkeyed.zoom(film_height));

    if let Some((lens, degrees)) = wide_lens {
        ensure!(
            zoom.is_none(),
            "a `fisheye` or a `panorama` takes no `fov`, `focal_length` or `orthographic`"
        );
        ensure!(keys.aperture.is_none(), "a `fisheye` or a `panorama` has no `aperture`");
        camera.lens = lens;
        camera.zoom = Curve::constant_scalar(2.0 / degrees.to_radians());
        camera.shift = Curve::constant(DVec3::ZERO);
        camera.aperture = Aperture::Pinhole;
        camera.clipping = None;
    } else if let Some(zoom) = zoom {
        camera.lens = Lens::orthographic_or_perspective(is_orthographic);
        camera.zoom = zoom;
    }
    Ok(())
}

/// Replaces the camera's focus and aperture, if the keys give any.
fn set_depth_of_field(
    camera: &mut Camera,
    keys: &keys::Camera,
    keyframes: &Keyframes<CameraKey>,
    film_height: f64,
) -> Result<(), String> {
    let distance = |given: Option<Positive>| given.map(|Positive(distance)| distance);
    if let Some(focus_distance) =
        keyframes.scalar_curve(|key| distance(key.focus_distance), distance(keys.focus_distance))
    {
        camera.focus_distance = Some(focus_distance);
    }

    if let Some(Positive(f_stop)) = keys.f_stop {
        ensure!(
            keys.aperture.is_none() && camera.lens == Lens::Perspective,
            "`f_stop` is for a perspective camera with no `aperture`"
        );
        // The focal length is half the film's height times the zoom, and the radius is half that over the f-stop.
        // A shot with an f-stop is in metres.
        let radius_per_zoom = film_height / (4.0 * MILLIMETRES_PER_METRE) / f_stop;
        camera.aperture = Aperture::RadiusPerZoom(radius_per_zoom);
    } else if let Some(Amount(diameter)) = keys.aperture {
        let radius = Curve::constant_scalar(diameter / 2.0);
        camera.aperture = if diameter > 0.0 { Aperture::Radius(radius) } else { Aperture::Pinhole };
    }

    // A camera that is not from a file can always focus on its `look_at`.
    let has_focus = camera.focus_distance.is_some() || keys.file.is_none();
    ensure!(has_focus || camera.aperture.is_pinhole(), "depth of field needs a `focus_distance`");
    Ok(())
}
