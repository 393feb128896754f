//! Captures: posed photos of a still scene, as COLMAP or a NeRF data set has them. They come back with Y up.

mod colmap;
mod nerf;

use crate::error::{Error, Result, ensure};
use crate::files;
use crate::loader::Loader;
use glam::{DAffine3, DVec2, UVec2, Vec3};
use image::imageops::{self, FilterType};
use image::{Rgba, RgbaImage};
use rayon::prelude::*;
use std::path::{Path, PathBuf};

pub const MAX_PHOTOS: usize = 10_000;

/// The limit on every number of a camera or a point.
const MAX_MAGNITUDE: f64 = 1e12;
/// A focal length of so many pixels or fewer counts as none.
const MIN_FOCAL_LENGTH: f64 = 1e-3;
/// By this share an image's aspect ratio may differ from its camera's, since shrunken images have rounded sizes.
const ASPECT_TOLERANCE: f64 = 0.05;

/// A camera's intrinsics and its lens distortion, as OpenCV has them.
#[derive(Clone, Copy, Default)]
pub struct Calibration {
    /// The focal lengths, in pixels.
    pub focal: DVec2,
    /// The principal point, in pixels.
    pub centre: DVec2,
    /// The coefficients k1 to k4.
    pub radial: [f64; 4],
    /// The coefficients p1 and p2.
    pub tangential: DVec2,
    pub is_fisheye: bool,
}

/// An image, with the camera that took it.
pub struct Photo {
    /// The transform from the camera's space to the world's. The camera looks along -Z, with +Y at the top.
    pub camera_to_world: DAffine3,
    pub calibration: Calibration,
    /// The image, in sRGB values that are then multiplied by alpha.
    pub picture: RgbaImage,
    /// Whether it is kept from training, to score the result.
    pub is_held_out: bool,
}

/// A point on one of the scene's surfaces.
#[derive(Clone, Copy)]
pub struct Point {
    pub position: Vec3,
    /// Its colour, in sRGB values.
    pub color: Vec3,
    /// Its normal, or zero if that is not known.
    pub normal: Vec3,
}

/// What splats are trained on.
pub struct Capture {
    pub photos: Vec<Photo>,
    /// A sparse cloud of the scene's points, which may be empty.
    pub points: Vec<Point>,
}

/// A capture as its format's files describe it, before any image is read.
struct Manifest {
    photos: Vec<PhotoEntry>,
    points: Vec<Point>,
}

/// A photo whose image is still to be read.
struct PhotoEntry {
    path: PathBuf,
    camera_to_world: DAffine3,
    calibration: Calibration,
    /// The size of the image in whose pixels `calibration` is. If there is none, the calibration is in widths of
    /// the image, from its middle.
    calibrated_size: Option<DVec2>,
    is_held_out: bool,
}

fn premultiply_alpha(image: &mut RgbaImage) {
    for Rgba([red, green, blue, alpha]) in image.pixels_mut() {
        for channel in [red, green, blue] {
            // Adding half of the divisor rounds to the nearest value.
            *channel = ((u32::from(*channel) * u32::from(*alpha) + 127) / 255) as u8;
        }
    }
}

impl PhotoEntry {
    /// Reads the image, and shrinks it until no side is longer than `longest_side`.
    fn read(&self, longest_side: u32, loader: &Loader) -> Result<Photo> {
        let mut picture = super::read_image(&self.path, loader)?;
        premultiply_alpha(&mut picture);

        let full_size = UVec2::from(picture.dimensions()).as_dvec2();
        let shrink = (f64::from(longest_side) / full_size.max_element()).min(1.0);
        let size = (full_size * shrink).round().max(DVec2::ONE);
        if size != full_size {
            picture = imageops::resize(&picture, size.x as u32, size.y as u32, FilterType::Triangle);
        }

        let in_image = |cause| Error::input(&self.path, cause);
        let calibration = self.calibration_in_pixels(size, full_size).map_err(in_image)?;
        check_camera(&calibration, self.camera_to_world).map_err(in_image)?;
        Ok(Photo {
            camera_to_world: self.camera_to_world,
            calibration,
            picture,
            is_held_out: self.is_held_out,
        })
    }

    /// The calibration for the image at `size`. Its file has `full_size`.
    fn calibration_in_pixels(&self, size: DVec2, full_size: DVec2) -> Result<Calibration, String> {
        let (scale, offset) = match self.calibrated_size {
            Some(calibrated_size) => (size / calibrated_size, DVec2::ZERO),
            None => (DVec2::splat(size.x), size / 2.0),
        };
        ensure!(
            (scale.x / scale.y - 1.0).abs() < ASPECT_TOLERANCE,
            "it is {full_size}, which is not the shape that its camera has"
        );
        Ok(Calibration {
            focal: self.calibration.focal * scale,
            centre: self.calibration.centre * scale + offset,
            ..self.calibration
        })
    }
}

fn check_camera(calibration: &Calibration, camera_to_world: DAffine3) -> Result<(), String> {
    let Calibration { focal, centre, radial, tangential, .. } = *calibration;
    ensure!(focal.min_element() > MIN_FOCAL_LENGTH, "its camera has no focal length");
    let pairs = [focal, centre, tangential].map(|pair| pair.to_array());
    let mut numbers = pairs.into_iter().flatten().chain(radial).chain(camera_to_world.to_cols_array());
    ensure!(
        numbers.all(|number| number.abs() < MAX_MAGNITUDE),
        "its camera is not made of numbers within ±{MAX_MAGNITUDE:e}"
    );
    ensure!(camera_to_world.matrix3.determinant() > 0.0, "its camera's transform is mirrored or flat");
    Ok(())
}

impl Manifest {
    /// Reads a NeRF's JSON file, a folder that has one, or else a folder of COLMAP's.
    fn read(path: &Path, loader: &Loader) -> Result<Self> {
        if !path.is_dir() {
            return nerf::read(path, loader);
        }
        let mut nerf_files = nerf::FILE_NAMES.into_iter().map(|name| path.join(name));
        match nerf_files.find(|file| file.is_file()) {
            Some(file) => nerf::read(&file, loader),
            None => colmap::read(path, loader),
        }
    }

    fn check(&self) -> Result<(), String> {
        let count = self.photos.len();
        ensure!(count <= MAX_PHOTOS, "it has {count} pictures, and the limit is {MAX_PHOTOS}");
        for point in &self.points {
            let is_in_range = point.position.abs().cmplt(Vec3::splat(MAX_MAGNITUDE as f32)).all();
            ensure!(
                is_in_range && point.color.is_finite(),
                "one of its points is not made of numbers within ±{MAX_MAGNITUDE:e}"
            );
        }
        Ok(())
    }
}

pub fn is_capture(path: &Path) -> bool {
    path.is_dir() || files::extension(path) == "json"
}

/// Reads a capture, and shrinks its images until no side is longer than `longest_side`.
pub fn read(path: &Path, longest_side: u32, loader: &Loader) -> Result<Capture> {
    let manifest = Manifest::read(path, loader)?;
    manifest.check().map_err(|cause| Error::input(path, cause))?;
    // All the results are collected before any is looked at, so that an error is always the earliest photo's.
    let photos: Vec<Result<Photo>> =
        manifest.photos.par_iter().map(|entry| entry.read(longest_side, loader)).collect();
    Ok(Capture { photos: photos.into_iter().collect::<Result<_>>()?, points: manifest.points })
}
