//! AbcGeom's Camera schema.
//!
//! Exporters write an f-stop and a shutter whether or not their scene used them, so neither is read.

use super::property::CompoundProperty;
use crate::asset::AnimatedTransform;
use crate::import::bytes::cut_off;
use crate::import::stage::{Camera, Conform, Optics, Timeline};
use glam::{DAffine2, DVec2};
use std::collections::BTreeSet;

/// The focal length is in millimetres, and the apertures are in centimetres.
const MILLIMETRES_PER_CENTIMETRE: f64 = 10.0;
const METRES_PER_MILLIMETRE: f64 = 1e-3;

/// Maya names its film fit in the hint of a scale, which only restates the lens's squeeze.
const MAYA_FILM_FITS: [(&str, Conform); 4] = [
    ("sfilmFitFill", Conform::Crop),
    ("sfilmFitHorz", Conform::KeepWidth),
    ("sfilmFitVert", Conform::KeepHeight),
    ("sfilmFitOver", Conform::Expand),
];

/// A sample of `.core`. The film is in millimetres, and distances are in the scene's unit.
pub struct Core {
    focal_length: f64,
    film: DVec2,
    film_offset: DVec2,
    squeeze: f64,
    has_overscan: bool,
    focus_distance: f64,
    clipping_range: [f64; 2],
}

impl Core {
    pub fn decode(numbers: &[f64]) -> Result<Self, String> {
        let &[focal_length, width, offset_x, height, offset_y, squeeze, ref rest @ ..] = numbers else {
            return Err(cut_off());
        };
        let &[ref overscans @ .., _f_stop, focus_distance, _open, _close, near, far] = rest else {
            return Err(cut_off());
        };
        Ok(Self {
            focal_length,
            film: DVec2::new(width, height) * MILLIMETRES_PER_CENTIMETRE,
            film_offset: DVec2::new(offset_x, offset_y) * MILLIMETRES_PER_CENTIMETRE,
            squeeze,
            has_overscan: overscans.iter().any(|&overscan| overscan != 0.0),
            focus_distance,
            clipping_range: [near, far],
        })
    }

    /// `film_back` moves the film's window, in units of half the film's width.
    pub fn optics(&self, film_back: DAffine2) -> Optics {
        let unsqueeze = DVec2::new(self.squeeze, 1.0);
        let scale = DVec2::new(film_back.matrix2.x_axis.x, film_back.matrix2.y_axis.y);
        Optics {
            focal_length: self.focal_length,
            film: self.film * unsqueeze * scale,
            film_offset: self.film_offset * unsqueeze + film_back.translation * self.film.x / 2.0,
            f_stop: 0.0,
            focus_distance: self.focus_distance,
            clipping_range: self.clipping_range,
            clipping_planes: vec![],
            sensitivity: 1.0,
            exposure: 0.0,
        }
    }
}

/// Reads a camera from its `.geom` property.
pub fn read(
    schema: &CompoundProperty,
    path: &str,
    transform: AnimatedTransform,
    timeline: Timeline,
) -> Result<Camera, String> {
    let cores = schema.simple(".core")?;
    let channels = schema.simple(".filmBackChannels")?;
    // Each operation is a letter for its type and then a hint, and ends in a zero byte.
    let operations = String::from_utf8_lossy(schema.simple(".filmBackOps")?.samples.values[0]);
    let operations: Vec<&str> = operations.split_terminator('\0').collect();

    let mut optics = Vec::new();
    let mut left_out = BTreeSet::new();
    for time in timeline.sample_times(cores.is_time_varying() || channels.is_time_varying()) {
        let core = Core::decode(&cores.interpolated(time))?;
        let film_back = film_back_transform(&operations, &channels.interpolated(time))?;
        if film_back.matrix2.x_axis.y != 0.0 || film_back.matrix2.y_axis.x != 0.0 {
            left_out.insert("the roll of its film back".into());
        }
        if core.has_overscan {
            left_out.insert("its overscan (see --overscan)".into());
        }
        optics.push(core.optics(film_back));
    }

    let film_fit = MAYA_FILM_FITS.iter().find(|(name, _)| operations.contains(name));
    let size = blender_resolution(schema)?;
    if let Some([width, height]) = size {
        optics.iter_mut().for_each(|optics| fit_as_blender(optics, DVec2::new(width.into(), height.into())));
    }
    Ok(Camera {
        path: path.into(),
        transform,
        orthographic: false,
        lens_unit: METRES_PER_MILLIMETRE,
        optics,
        shutter: [0.0; 2],
        conform: film_fit.map_or(Conform::Crop, |&(_, conform)| conform),
        squeeze: Core::decode(&cores.held(0.0))?.squeeze,
        size,
        left_out: left_out.into_iter().collect(),
    })
}

/// The product of a film back's operations, as in `CameraSample::getFilmBackMatrix`, but for Maya's film fit.
fn film_back_transform(operations: &[&str], mut channels: &[f64]) -> Result<DAffine2, String> {
    let mut product = DAffine2::IDENTITY;
    for operation in operations {
        let (transform, rest) = match (operation.chars().next(), channels) {
            (Some('m'), &[xx, xy, _, yx, yy, _, x, y, _, ref rest @ ..]) => {
                (DAffine2::from_cols_array(&[xx, xy, yx, yy, x, y]), rest)
            }
            (Some('s'), &[x, y, ref rest @ ..]) => (DAffine2::from_scale(DVec2::new(x, y)), rest),
            (Some('t') | None, &[x, y, ref rest @ ..]) => {
                (DAffine2::from_translation(DVec2::new(x, y)), rest)
            }
            _ => return Err(format!("its film back's operation `{operation}` is unknown, or lacks numbers")),
        };
        channels = rest;
        if MAYA_FILM_FITS.iter().all(|(name, _)| name != operation) {
            product *= transform;
        }
    }
    Ok(product)
}

/// The picture's size, which Blender writes beside its cameras.
fn blender_resolution(schema: &CompoundProperty) -> Result<Option<[u32; 2]>, String> {
    let properties = schema.compound(".userProperties")?;
    let side = |name| properties.simple(name).map(|property| property.held_indices(0.0).pop());
    Ok(side("resx")?.zip(side("resy")?).map(Into::into))
}

/// Gives the film the picture's shape. Blender does not export its sensor fit, so this is its default, in which the
/// sensor's width spans the picture's longer side.
fn fit_as_blender(optics: &mut Optics, picture: DVec2) {
    optics.film = picture * (optics.film.x / picture.max_element());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A 50 mm lens on a film of 36 by 24 mm, which is 1 mm to the right and 2 mm down.
    fn optics(squeeze: f64, operations: &[&str], channels: &[f64]) -> Optics {
        let core = [50.0, 3.6, 0.1, 2.4, -0.2, squeeze, 0.0, 0.0, 0.0, 0.0, 5.6, 5.0, 0.0, 0.02, 0.1, 900.0];
        Core::decode(&core).unwrap().optics(film_back_transform(operations, channels).unwrap())
    }

    #[test]
    fn a_squeeze_widens_the_film_and_its_offset_whatever_mayas_fit_restates() {
        let Optics { film, film_offset, .. } = optics(2.0, &["sfilmFitFill"], &[0.5, 1.0]);
        assert!(film.abs_diff_eq(DVec2::new(72.0, 24.0), 1e-9));
        assert!(film_offset.abs_diff_eq(DVec2::new(2.0, -2.0), 1e-9));
    }

    #[test]
    fn the_last_operation_moves_the_window_first_in_halves_of_the_films_width() {
        let operations = ["spreScale", "tfilmTranslate", "mcustom"];
        let channels = [0.5, 0.5, 0.2, 0.0, 3.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0, 1.0];
        let Optics { film, film_offset, .. } = optics(1.0, &operations, &channels);
        assert!(film.abs_diff_eq(DVec2::new(54.0, 12.0), 1e-9));
        assert!(film_offset.abs_diff_eq(DVec2::new(1.0 + 0.1 * 18.0, -2.0 + 0.5 * 18.0), 1e-9));
        assert!(film_back_transform(&operations, &channels[..12]).is_err());
    }
}
