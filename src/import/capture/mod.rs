//! Posed pictures of a still scene, as COLMAP or a NeRF data set has them. Y is up.

mod colmap;
mod nerf;

use crate::error::{Error, Result, ensure};
use crate::loader::Loader;
use glam::{DAffine3, DVec2, UVec2, Vec3};
use image::RgbaImage;
use rayon::prelude::*;
use std::path::{Path, PathBuf};

pub const MAX_PHOTOS: usize = 10_000;

/// As OpenCV has it, in pixels.
#[derive(Clone, Copy, Default)]
pub struct Calibration {
    pub focal: DVec2,
    pub centre: DVec2,
    pub radial: [f64; 4],
    pub tangential: DVec2,
    pub is_fisheye: bool,
}

pub struct Photo {
    /// It looks along -Z, with +Y at the top.
    pub place: DAffine3,
    pub calibration: Calibration,
    /// In sRGB values, which are then multiplied by alpha.
    pub picture: RgbaImage,
    pub is_held_out: bool,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub position: Vec3,
    /// In sRGB values.
    pub color: Vec3,
    /// Zero if it is not known.
    pub normal: Vec3,
}

pub struct Capture {
    pub photos: Vec<Photo>,
    /// Some of the scene's, or none.
    pub points: Vec<Point>,
}

/// A photo whose file is still to be read.
struct Listed {
    path: PathBuf,
    place: DAffine3,
    /// In pixels of a picture this large or, with no size, in widths of the picture from its middle.
    calibration: Calibration,
    size: Option<DVec2>,
    is_held_out: bool,
}

impl Listed {
    fn read(&self, longest: u32, loader: &Loader) -> Result<Photo> {
        let mut picture = super::read_image(&self.path, loader)?;
        for texel in picture.pixels_mut() {
            (0..3).for_each(|channel| {
                texel[channel] = ((u32::from(texel[channel]) * u32::from(texel[3]) + 127) / 255) as u8
            });
        }
        let whole = UVec2::from(picture.dimensions()).as_dvec2();
        let size = (whole * (f64::from(longest) / whole.max_element()).min(1.0)).round().max(DVec2::ONE);
        if size != whole {
            picture = image::imageops::resize(
                &picture,
                size.x as u32,
                size.y as u32,
                image::imageops::FilterType::Triangle,
            );
        }
        let (scale, shift) =
            self.size.map_or((DVec2::splat(size.x), size / 2.0), |own| (size / own, DVec2::ZERO));
        let Calibration { focal, centre, radial, tangential, .. } = self.calibration;
        let calibration =
            Calibration { focal: focal * scale, centre: centre * scale + shift, ..self.calibration };
        let numbers = [calibration.focal, calibration.centre, tangential]
            .into_iter()
            .flat_map(|own| own.to_array())
            .chain(radial);
        let check = || {
            ensure!(
                (scale.x / scale.y - 1.0).abs() < 0.05,
                "it is {whole}, which is not the shape that its camera has"
            );
            ensure!(calibration.focal.min_element() > 1e-3, "its camera has no focal length");
            ensure!(
                numbers.chain(self.place.to_cols_array()).all(|own| own.abs() < 1e12),
                "its camera is not made of numbers within ±1e12"
            );
            ensure!(self.place.matrix3.determinant() > 0.0, "its camera's transform is mirrored or flat");
            Ok(Photo { place: self.place, calibration, picture, is_held_out: self.is_held_out })
        };
        check().map_err(|cause| Error::input(&self.path, cause))
    }
}

pub fn is_capture(path: &Path) -> bool {
    path.is_dir() || crate::files::extension(path) == "json"
}

/// Pictures are shrunk until no side is longer than `longest`.
pub fn read(path: &Path, longest: u32, loader: &Loader) -> Result<Capture> {
    let json = ["transforms.json", "transforms_train.json"]
        .into_iter()
        .map(|name| path.join(name))
        .chain([path.into()]);
    let (listed, points) = json
        .into_iter()
        .find(|own| own.is_file() || !path.is_dir() && own == path)
        .map_or_else(|| colmap::read(path, loader), |file| nerf::read(&file, loader))?;
    if listed.len() > MAX_PHOTOS {
        return Err(Error::input(
            path,
            format!("it has {} pictures, and the limit is {MAX_PHOTOS}", listed.len()),
        ));
    }
    if !points.iter().all(|own| own.position.abs().cmplt(Vec3::splat(1e12)).all() && own.color.is_finite()) {
        return Err(Error::input(path, "one of its points is not made of numbers within ±1e12"));
    }
    let photos: Vec<Result<Photo>> = listed.par_iter().map(|own| own.read(longest, loader)).collect();
    Ok(Capture { photos: photos.into_iter().collect::<Result<_>>()?, points })
}
