//! COLMAP's sparse model, in its binary or its text form: a file each of cameras, images and points.
//!
//! Its space has no up, so one is found from the cameras.

use super::{Calibration, Manifest, PhotoEntry, Point};
use crate::error::{Error, Result};
use crate::files;
use crate::import::bytes::Cursor;
use crate::import::file::parse_file;
use crate::loader::Loader;
use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3, DVec4, Vec3};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::str::FromStr;

/// The bytes of the binary form's integers.
const U8: usize = 1;
const U32: usize = 4;
const U64: usize = 8;
/// The bytes of one of an image's 2D points: two f64 and a 3D point's id.
const POINT_2D_BYTES: usize = 24;
/// The bytes of one element of a 3D point's track: an image's id and a 2D point's index.
const TRACK_ELEMENT_BYTES: usize = 8;

/// What each camera adds to the diagonal in `find_up`, which keeps the matrix invertible when all look one way.
const UP_REGULARIZATION: f64 = 0.01;

/// The camera models that Tetrace reads.
#[derive(Clone, Copy, PartialEq)]
enum CameraModel {
    SimplePinhole,
    Pinhole,
    SimpleRadial,
    Radial,
    OpenCv,
    OpenCvFisheye,
}

/// Each model with its name in the text form, in the order of their ids in the binary form.
const CAMERA_MODELS: [(CameraModel, &str); 6] = [
    (CameraModel::SimplePinhole, "SIMPLE_PINHOLE"),
    (CameraModel::Pinhole, "PINHOLE"),
    (CameraModel::SimpleRadial, "SIMPLE_RADIAL"),
    (CameraModel::Radial, "RADIAL"),
    (CameraModel::OpenCv, "OPENCV"),
    (CameraModel::OpenCvFisheye, "OPENCV_FISHEYE"),
];

/// The unread fields of one record, in either form.
enum Record<'a, 'b> {
    Binary(&'b mut Cursor<'a>),
    Text(&'a str),
}

fn take_word<'a>(line: &mut &'a str) -> &'a str {
    let text = line.trim_start();
    let (word, rest) = text.split_once(char::is_whitespace).unwrap_or((text, ""));
    *line = rest;
    word
}

fn take_number<T: FromStr>(line: &mut &str) -> Result<T, String> {
    let word = take_word(line);
    word.parse().map_err(|_| format!("`{word}` is not a number of the right kind"))
}

impl Record<'_, '_> {
    /// An integer, which has `size` bytes in the binary form.
    fn integer(&mut self, size: usize) -> Result<usize, String> {
        match self {
            Self::Binary(cursor) => cursor.integer(size),
            Self::Text(line) => take_number(line),
        }
    }

    fn floats<const N: usize>(&mut self) -> Result<[f64; N], String> {
        let mut values = [0.0; N];
        for value in &mut values {
            *value = match self {
                Self::Binary(cursor) => cursor.float()?,
                Self::Text(line) => take_number(line)?,
            };
        }
        Ok(values)
    }

    /// A camera's model, or `None` if it is not one that Tetrace reads.
    fn camera_model(&mut self) -> Result<Option<CameraModel>, String> {
        let entry = match self {
            Self::Binary(cursor) => CAMERA_MODELS.get(cursor.integer(U32)?),
            Self::Text(line) => {
                let word = take_word(line);
                CAMERA_MODELS.iter().find(|&&(_, name)| name == word)
            }
        };
        Ok(entry.map(|&(model, _)| model))
    }

    /// A file's name, which ends at a zero byte or with the line.
    fn file_name(&mut self) -> Result<String, String> {
        match self {
            Self::Binary(cursor) => Ok(String::from_utf8_lossy(cursor.until(0)?).into()),
            Self::Text(line) => Ok(line.trim().into()),
        }
    }

    /// Skips the list that a binary record ends with. The text form needs no skipping, since its lines end records.
    fn skip_list(&mut self, item_bytes: usize) -> Result<(), String> {
        let Self::Binary(cursor) = self else { return Ok(()) };
        let count = cursor.integer(U64)?;
        cursor.skip(count.saturating_mul(item_bytes))
    }
}

/// What one of the model's three files lists.
trait FromRecord: Sized {
    /// The file's name, without its extension.
    const FILE_STEM: &str;
    /// The lines that follow each record's first in the text form. They are not read, and may be blank.
    const FURTHER_LINES: usize = 0;

    fn from_record(record: &mut Record) -> Result<Self, String>;
}

fn parse_binary<T: FromRecord>(bytes: &[u8]) -> Result<Vec<T>, String> {
    let mut cursor = Cursor(bytes);
    let count = cursor.integer(U64)?;
    (0..count).map(|_| T::from_record(&mut Record::Binary(&mut cursor))).collect()
}

fn parse_text<T: FromRecord>(bytes: &[u8]) -> Result<Vec<T>, String> {
    let text = files::text(bytes);
    let mut lines = text.lines().map(str::trim).zip(1..);
    let mut items = Vec::new();
    while let Some((line, number)) = lines.next() {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let item = T::from_record(&mut Record::Text(line));
        items.push(item.map_err(|cause| format!("line {number}: {cause}"))?);
        for _ in 0..T::FURTHER_LINES {
            lines.next();
        }
    }
    Ok(items)
}

/// Reads one of the model's files, in its binary form if that is there.
fn read_records<T: FromRecord>(model_folder: &Path, loader: &Loader) -> Result<Vec<T>> {
    let binary = model_folder.join(format!("{}.bin", T::FILE_STEM));
    if binary.is_file() {
        parse_file(&binary, loader, parse_binary)
    } else {
        parse_file(&binary.with_extension("txt"), loader, parse_text)
    }
}

/// A camera's intrinsics, which many images may share.
struct Camera {
    id: usize,
    size: DVec2,
    calibration: Calibration,
}

/// Reads a camera's parameters: its focal length, its principal point, and then any distortion.
fn read_calibration(model: CameraModel, record: &mut Record) -> Result<Calibration, String> {
    use CameraModel::*;
    let focal = match model {
        SimplePinhole | SimpleRadial | Radial => {
            let [both] = record.floats()?;
            DVec2::splat(both)
        }
        Pinhole | OpenCv | OpenCvFisheye => DVec2::from_array(record.floats()?),
    };
    let centre = DVec2::from_array(record.floats()?);
    let mut calibration = Calibration { focal, centre, ..Calibration::default() };
    match model {
        SimplePinhole | Pinhole => {}
        SimpleRadial => {
            let [k1] = record.floats()?;
            calibration.radial = [k1, 0.0, 0.0, 0.0];
        }
        Radial => {
            let [k1, k2] = record.floats()?;
            calibration.radial = [k1, k2, 0.0, 0.0];
        }
        OpenCv => {
            let [k1, k2, p1, p2] = record.floats()?;
            calibration.radial = [k1, k2, 0.0, 0.0];
            calibration.tangential = DVec2::new(p1, p2);
        }
        OpenCvFisheye => {
            calibration.radial = record.floats()?;
            calibration.is_fisheye = true;
        }
    }
    Ok(calibration)
}

impl FromRecord for Camera {
    const FILE_STEM: &str = "cameras";

    fn from_record(record: &mut Record) -> Result<Self, String> {
        let id = record.integer(U32)?;
        let model = record.camera_model()?.ok_or_else(|| {
            format!("camera {id} is of a model that is not supported; run `colmap image_undistorter` first")
        })?;
        let width = record.integer(U64)?;
        let height = record.integer(U64)?;
        let calibration = read_calibration(model, record)?;
        Ok(Self { id, size: DVec2::new(width as f64, height as f64), calibration })
    }
}

/// An image's file and its pose.
struct PosedImage {
    name: String,
    camera_id: usize,
    camera_to_world: DAffine3,
}

impl FromRecord for PosedImage {
    const FILE_STEM: &str = "images";
    /// The second line lists the image's 2D points.
    const FURTHER_LINES: usize = 1;

    fn from_record(record: &mut Record) -> Result<Self, String> {
        let _id = record.integer(U32)?;
        let [w, x, y, z] = record.floats()?;
        let translation = DVec3::from_array(record.floats()?);
        let camera_id = record.integer(U32)?;
        let name = record.file_name()?;
        let rotation = DVec4::new(x, y, z, w).try_normalize().ok_or("an image has no rotation")?;
        record.skip_list(POINT_2D_BYTES)?;

        // COLMAP's cameras look along +Z with Y down, and ours along -Z with Y up.
        let world_to_camera = DAffine3::from_rotation_translation(DQuat::from_vec4(rotation), translation);
        let flip_y_and_z = DAffine3::from_scale(DVec3::new(1.0, -1.0, -1.0));
        Ok(Self { name, camera_id, camera_to_world: world_to_camera.inverse() * flip_y_and_z })
    }
}

/// A point of the sparse cloud, in COLMAP's own space.
struct SparsePoint {
    position: DVec3,
    color: Vec3,
}

impl FromRecord for SparsePoint {
    const FILE_STEM: &str = "points3D";

    fn from_record(record: &mut Record) -> Result<Self, String> {
        let _id = record.integer(U64)?;
        let position = DVec3::from_array(record.floats()?);
        let rgb = [record.integer(U8)?, record.integer(U8)?, record.integer(U8)?];
        let [_reprojection_error] = record.floats()?;
        record.skip_list(TRACK_ELEMENT_BYTES)?;
        Ok(Self { position, color: Vec3::from_array(rgb.map(|channel| channel as f32 / 255.0)) })
    }
}

/// The scene's up. Cameras are tilted, but seldom rolled, so it is the mean of their ups, made square to their
/// right sides.
fn find_up(images: &[PosedImage]) -> DVec3 {
    let mut right_moments = DMat3::ZERO;
    let mut up_sum = DVec3::ZERO;
    for image in images {
        let DMat3 { x_axis: right, y_axis: up, .. } = image.camera_to_world.matrix3;
        let outer_product = DMat3::from_cols(right * right.x, right * right.y, right * right.z);
        right_moments += outer_product + DMat3::IDENTITY * UP_REGULARIZATION;
        up_sum += up;
    }
    // The inverse magnifies the direction in which the right sides spread least.
    (right_moments.inverse() * up_sum).normalize_or(DVec3::NEG_Y)
}

/// The rotation that takes `up` to +Y. COLMAP's Y is usually down, and from there the shortest arc could end at any
/// heading, so a half turn about X comes first.
fn rotation_to_y_up(up: DVec3) -> DAffine3 {
    let half_turn = DQuat::from_rotation_x(std::f64::consts::PI);
    DAffine3::from_quat(DQuat::from_rotation_arc(half_turn * up, DVec3::Y) * half_turn)
}

fn find_model_folder(folder: &Path) -> Option<PathBuf> {
    let has_cameras =
        |model: &PathBuf| model.join("cameras.bin").is_file() || model.join("cameras.txt").is_file();
    ["sparse/0", "sparse", ""].into_iter().map(|name| folder.join(name)).find(has_cameras)
}

/// Reads a folder that has `images`, and a model in `sparse/0`, in `sparse` or in the folder itself.
pub fn read(folder: &Path, loader: &Loader) -> Result<Manifest> {
    let Some(model_folder) = find_model_folder(folder) else {
        return Err(Error::input(folder, "it has neither a transforms.json nor COLMAP's sparse/0"));
    };
    let cameras: Vec<Camera> = read_records(&model_folder, loader)?;
    let cameras: HashMap<usize, Camera> = cameras.into_iter().map(|camera| (camera.id, camera)).collect();
    let mut images: Vec<PosedImage> = read_records(&model_folder, loader)?;
    images.sort_by(|a, b| a.name.cmp(&b.name));
    let to_y_up = rotation_to_y_up(find_up(&images));

    let image_folder = loader.folder(&folder.join("images"));
    let mut photos = Vec::new();
    for PosedImage { name, camera_id, camera_to_world } in images {
        let Some(camera) = cameras.get(&camera_id) else {
            let cause = format!("`{name}` has camera {camera_id}, which is missing");
            return Err(Error::input(&model_folder, cause));
        };
        photos.push(PhotoEntry {
            path: image_folder.locate(Path::new(&name)),
            camera_to_world: to_y_up * camera_to_world,
            calibration: camera.calibration,
            calibrated_size: Some(camera.size),
            is_held_out: false,
        });
    }

    let sparse_points: Vec<SparsePoint> = read_records(&model_folder, loader)?;
    let upright_point = |SparsePoint { position, color }| Point {
        position: to_y_up.transform_point3(position).as_vec3(),
        color,
        normal: Vec3::ZERO,
    };
    Ok(Manifest { photos, points: sparse_points.into_iter().map(upright_point).collect() })
}
