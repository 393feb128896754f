//! The `camera` of a `[[stage.edit]]`. Each key replaces one value in every frame, and leaves the rest as it is.

use crate::error::{self, ensure};
use crate::import::stage::{Camera, Conform, Optics};
use crate::scene::shot::PathPattern;
use crate::scene::shot::keys::{Amount, CameraEdit, FilmBack, FilmFit, Number, Positive, StageEdit};
use crate::warnings::Warning;
use glam::DVec2;
use std::ops::Range;

const MILLIMETRES_PER_METRE: f64 = 1000.0;
/// The widths that a real film or sensor may have, in millimetres.
const REAL_FILM_WIDTHS: Range<f64> = 1.0..500.0;
/// What exporters measure lenses in whatever their stage's unit is, in millimetres: those, or tenths of a metre.
const HABITUAL_LENS_UNITS: [f64; 2] = [1.0, 100.0];

/// Applies the edits to the camera that is rendered from, if that is one of the stage's `cameras`.
pub fn apply_all(
    edits: &[StageEdit],
    cameras: &[Camera],
    mut rendered: Option<&mut Camera>,
    warn: &dyn Fn(Warning),
) -> Result<(), String> {
    for (edit, number) in edits.iter().zip(1..) {
        let Some(keys) = &edit.camera else { continue };
        let name = format!("edit {number} (`{}`)", edit.path);
        let pattern = PathPattern::new(&edit.path);
        let paths = || cameras.iter().map(|camera| camera.path.as_str());
        ensure!(
            paths().any(|path| pattern.covers(path)),
            "{name}: it matches no camera; {}",
            error::suggest(&edit.path, paths())
        );
        match rendered.as_deref_mut().filter(|camera| pattern.covers(&camera.path)) {
            Some(camera) => apply(keys, camera).map_err(|cause| format!("{name}: {cause}"))?,
            None => warn(Warning::notice(format!("{name} changes a camera that is not rendered from"))),
        }
    }
    Ok(())
}

fn apply(keys: &CameraEdit, camera: &mut Camera) -> Result<(), String> {
    let lens_unit = lens_unit_in_keys(camera);
    for optics in &mut camera.optics {
        change_film(keys, lens_unit, optics);
        change_lens(keys, lens_unit, optics);
    }
    if let Some(shutter) = keys.shutter {
        camera.shutter = shutter.map(|Number(frames)| frames);
    }
    if let Some(fit) = keys.fit {
        camera.conform = match fit {
            FilmFit::Expand => Conform::Expand,
            FilmFit::Crop => Conform::Crop,
            FilmFit::Width => Conform::KeepWidth,
            FilmFit::Height => Conform::KeepHeight,
        };
    }
    check(keys, camera)
}

/// The camera's lens unit in that of the keys: millimetres or, for an orthographic camera, the shot's own.
///
/// Many files hold millimetres where USD asks for tenths of the stage's unit, so the film's width has the last word.
fn lens_unit_in_keys(camera: &Camera) -> f64 {
    if camera.orthographic {
        return camera.lens_unit;
    }
    let declared = camera.lens_unit * MILLIMETRES_PER_METRE;
    let gives_real_film = |unit: &f64| REAL_FILM_WIDTHS.contains(&(camera.optics[0].film.x * unit));
    std::iter::once(declared).chain(HABITUAL_LENS_UNITS).find(gives_real_film).unwrap_or(declared)
}

fn change_film(keys: &CameraEdit, lens_unit: f64, optics: &mut Optics) {
    match keys.film_back {
        None => {}
        Some(FilmBack::Width(Positive(width))) => optics.film *= width / lens_unit / optics.film.x,
        Some(FilmBack::Both([Positive(width), Positive(height)])) => {
            optics.film = DVec2::new(width, height) / lens_unit;
        }
    }
    if let Some([Number(right), Number(up)]) = keys.film_offset {
        optics.film_offset = DVec2::new(right, up) / lens_unit;
    }
    if let Some(Number(stops)) = keys.exposure {
        optics.exposure = stops;
    }
}

fn change_lens(keys: &CameraEdit, lens_unit: f64, optics: &mut Optics) {
    if let Some(Positive(length)) = keys.focal_length {
        optics.focal_length = length / lens_unit;
    }
    if let Some(Amount(f_stop)) = keys.f_stop {
        optics.f_stop = f_stop;
    }
    if let Some(Positive(distance)) = keys.focus_distance {
        optics.focus_distance = distance;
    }
    if keys.clipping == Some(false) {
        optics.clipping_range = Optics::UNCLIPPED;
        optics.clipping_planes.clear();
    }
    if let Some(Number(near)) = keys.near {
        optics.clipping_range[0] = near;
    }
    if let Some(Positive(far)) = keys.far {
        optics.clipping_range[1] = far;
    }
}

/// Refuses keys that could have no effect on the camera as they have left it.
fn check(keys: &CameraEdit, camera: &Camera) -> Result<(), String> {
    let has_f_stop = keys.f_stop.is_some_and(|Amount(f_stop)| f_stop > 0.0);
    ensure!(
        !camera.orthographic || (keys.focal_length.is_none() && !has_f_stop),
        "an orthographic camera has no `focal_length` or `f_stop`; its `film_back` is the size of its view"
    );
    ensure!(
        !has_f_stop || camera.optics.iter().any(|optics| optics.focus_distance > 0.0),
        "the camera has no focus, so `f_stop` needs a `focus_distance`"
    );
    ensure!(
        keys.shutter.is_none_or(|[Number(open), Number(close)]| open <= close),
        "its `shutter` closes before it opens"
    );
    if keys.near.is_some() || keys.far.is_some() {
        for [near, far] in camera.optics.iter().map(|optics| optics.clipping_range) {
            ensure!(near < far, "`near` is {near}, which is not before `far`, {far}");
        }
    }
    Ok(())
}
