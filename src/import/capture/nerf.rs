//! `transforms.json`, as NeRF's synthetic scenes, Instant NGP and Nerfstudio write it.

use super::{Calibration, Manifest, PhotoEntry, Point};
use crate::error::{Error, Result, ensure};
use crate::files;
use crate::import::Ignored;
use crate::import::file::{locate_referenced, parse_file};
use crate::import::ply::Ply;
use crate::loader::{Folder, Loader};
use glam::{DAffine3, DMat3, DMat4, DVec2, DVec3, Vec3};
use serde_json::Value;
use std::path::{Path, PathBuf};

const TRAINING_FILE: &str = "transforms_train.json";
const TEST_FILE: &str = "transforms_test.json";
/// The files that make a folder a NeRF data set, of which the first that is there is read.
pub const FILE_NAMES: [&str; 2] = ["transforms.json", TRAINING_FILE];

/// The rotation from the file's space, whose up is Z, to ours.
const Z_UP_TO_Y_UP: DMat3 = DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y);

/// The colour of the points of a cloud that has none.
const MID_GREY: Vec3 = Vec3::splat(0.5);

/// The keys of Nerfstudio and Instant NGP that would change a fit, and are not read.
const UNSUPPORTED_KEYS: [&str; 12] = [
    "mask_path",
    "depth_path",
    "depth_file_path",
    "train_filenames",
    "test_filenames",
    "rolling_shutter",
    "transform_matrix_end",
    "latlong",
    "equirectangular",
    "ftheta_p0",
    "k5",
    "k6",
];

/// One of a file's `frames`. A camera's keys may be the frame's own, or else the whole file's.
struct Frame<'a> {
    keys: &'a Value,
    file_keys: &'a Value,
}

impl Frame<'_> {
    fn number(&self, key: &str) -> Option<f64> {
        self.keys[key].as_f64().or(self.file_keys[key].as_f64())
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.keys[key].as_str().or(self.file_keys[key].as_str())
    }

    fn note_unsupported(&self, ignored: &mut Ignored) {
        let is_set = |value: &Value| !value.is_null() && *value != false && value.as_f64() != Some(0.0);
        let ignored = &mut ignored.at_prim(self.text("file_path").unwrap_or_default());
        for key in UNSUPPORTED_KEYS {
            if is_set(&self.keys[key]) || is_set(&self.file_keys[key]) {
                ignored.leave_out(format!("the key `{key}`"));
            }
        }
    }

    /// Where its image is. NeRF's synthetic scenes leave out the `.png`.
    fn image_path(&self, folder: &Folder) -> Result<PathBuf, String> {
        let name = self.keys["file_path"].as_str().ok_or("it has no `file_path`")?;
        let as_written = locate_referenced(folder, name);
        let lacks_extension = !as_written.is_file() && files::extension(&as_written).is_empty();
        Ok(if lacks_extension { locate_referenced(folder, &format!("{name}.png")) } else { as_written })
    }

    fn camera_to_world(&self) -> Result<DAffine3, String> {
        let matrix = self.keys["transform_matrix"].clone();
        let rows: Vec<[f64; 4]> = serde_json::from_value(matrix).unwrap_or_default();
        let &[x, y, z] =
            rows.first_chunk().ok_or("it needs a `transform_matrix` with rows of four numbers")?;
        let matrix = DMat4::from_cols_array_2d(&[x, y, z, [0.0, 0.0, 0.0, 1.0]]).transpose();
        Ok(DAffine3::from_mat3(Z_UP_TO_Y_UP) * DAffine3::from_mat4(matrix))
    }

    /// Its calibration, in pixels of an image of `size`, or in widths of the image if it gives no size.
    fn calibration(&self, size: Option<DVec2>) -> Result<Calibration, String> {
        let horizontal_fov = self.number("camera_angle_x");
        ensure!(
            size.is_some() || horizontal_fov.is_some(),
            "it needs `camera_angle_x`, or `fl_x`, `w` and `h`"
        );

        // A number of pixels means nothing without the image's size.
        let pixels = |key: &str| self.number(key).filter(|_| size.is_some());
        let width = size.map_or(1.0, |size| size.x);
        let focal_of_fov = horizontal_fov.map(|fov| width / 2.0 / (fov / 2.0).tan());
        let focal_x = pixels("fl_x").or(focal_of_fov).ok_or("it needs `camera_angle_x` or `fl_x`")?;
        let middle = size.unwrap_or_default() / 2.0;

        let model = self.text("camera_model").unwrap_or("OPENCV");
        ensure!(
            matches!(model, "OPENCV" | "OPENCV_FISHEYE" | "PINHOLE" | "SIMPLE_PINHOLE"),
            "its camera model {model} is not supported"
        );
        let coefficient = |key| self.number(key).unwrap_or_default();
        Ok(Calibration {
            focal: DVec2::new(focal_x, pixels("fl_y").unwrap_or(focal_x)),
            centre: DVec2::new(pixels("cx").unwrap_or(middle.x), pixels("cy").unwrap_or(middle.y)),
            radial: ["k1", "k2", "k3", "k4"].map(coefficient),
            tangential: DVec2::new(coefficient("p1"), coefficient("p2")),
            is_fisheye: model == "OPENCV_FISHEYE" || self.file_keys["is_fisheye"] == true,
        })
    }

    fn photo_entry(&self, folder: &Folder, is_held_out: bool) -> Result<PhotoEntry, String> {
        let size = self.number("w").zip(self.number("h")).map(DVec2::from);
        Ok(PhotoEntry {
            path: self.image_path(folder)?,
            camera_to_world: self.camera_to_world()?,
            calibration: self.calibration(size)?,
            calibrated_size: size,
            is_held_out,
        })
    }
}

fn read_json(path: &Path, loader: &Loader) -> Result<Value> {
    parse_file(path, loader, |bytes| {
        serde_json::from_str(&files::text(bytes)).map_err(|cause| cause.to_string())
    })
}

/// The photos that a file lists. `json` is the file at `path`.
fn photo_entries(json: &Value, path: &Path, is_held_out: bool, loader: &Loader) -> Result<Vec<PhotoEntry>> {
    let frames = json["frames"].as_array().ok_or_else(|| Error::input(path, "it has no `frames`"))?;
    let folder = loader.folder_of(path);
    let mut entries = Vec::new();
    for (keys, number) in frames.iter().zip(1..) {
        let entry = Frame { keys, file_keys: json }.photo_entry(&folder, is_held_out);
        entries.push(entry.map_err(|cause| Error::input(path, format!("frame {number}: {cause}")))?);
    }
    loader.context.warn_of(path, |ignored| {
        frames.iter().for_each(|keys| Frame { keys, file_keys: json }.note_unsupported(ignored));
    });
    Ok(entries)
}

fn parse_point_cloud(bytes: &[u8]) -> Result<Vec<Point>, String> {
    let vertices = Ply::parse(bytes)?.vertices;
    let positions: Vec<Vec3> = vertices.values(["x", "y", "z"]);
    let colors = vertices.srgb_colors(["red", "green", "blue"]);
    let point = |(index, position): (usize, Vec3)| Point {
        position: Z_UP_TO_Y_UP.as_mat3() * position,
        color: colors.get(index).copied().unwrap_or(MID_GREY),
        normal: Vec3::ZERO,
    };
    Ok(positions.into_iter().enumerate().map(point).collect())
}

/// Reads a data set's JSON file. The frames of a `transforms_test.json` beside a `transforms_train.json` are read
/// too, and are held out.
pub fn read(path: &Path, loader: &Loader) -> Result<Manifest> {
    let json = read_json(path, loader)?;
    let mut photos = photo_entries(&json, path, false, loader)?;

    let test_path = path.with_file_name(TEST_FILE);
    if path.ends_with(TRAINING_FILE) && test_path.is_file() {
        let test_json = read_json(&test_path, loader)?;
        photos.extend(photo_entries(&test_json, &test_path, true, loader)?);
    }

    let mut points = Vec::new();
    if let Some(name) = json["ply_file_path"].as_str() {
        let cloud_path = locate_referenced(&loader.folder_of(path), name);
        points = parse_file(&cloud_path, loader, parse_point_cloud)?;
    }
    Ok(Manifest { photos, points })
}
