//! COLMAP's sparse model, in its binary or its text form. Its space has no up, so one is found from the cameras.

use super::{Calibration, Listed, Point};
use crate::error::{Error, Result, ensure};
use crate::files;
use crate::import::bytes::Cursor;
use crate::import::guarded;
use crate::loader::Loader;
use glam::{DAffine3, DMat3, DQuat, DVec2, DVec3, DVec4, Vec3};
use std::collections::HashMap;
use std::path::Path;

/// By their numbers, each with its count of parameters.
const MODELS: [(&str, usize); 6] = [
    ("SIMPLE_PINHOLE", 3),
    ("PINHOLE", 4),
    ("SIMPLE_RADIAL", 4),
    ("RADIAL", 5),
    ("OPENCV", 8),
    ("OPENCV_FISHEYE", 8),
];

/// One record's fields, from either form.
enum Fields<'a, 'b> {
    Binary(&'b mut Cursor<'a>),
    Text(&'a str),
}

impl Fields<'_, '_> {
    fn word<T: std::str::FromStr>(line: &mut &str) -> Result<T, String> {
        let word;
        (word, *line) = line.trim_start().split_once(char::is_whitespace).unwrap_or((line.trim_start(), ""));
        word.parse().map_err(|_| format!("`{word}` is not a number of the right kind"))
    }

    fn integer(&mut self, size: usize) -> Result<usize, String> {
        match self {
            Self::Binary(cursor) => cursor.integer(size),
            Self::Text(line) => Self::word(line),
        }
    }

    fn floats(&mut self, count: usize) -> Result<Vec<f64>, String> {
        let float = |_| match self {
            Self::Binary(cursor) => cursor.float(),
            Self::Text(line) => Self::word(line),
        };
        (0..count).map(float).collect()
    }

    /// A binary record ends with a list, whose items have this size.
    fn skip_list(&mut self, size: usize) -> Result<(), String> {
        let Self::Binary(cursor) = self else { return Ok(()) };
        let count = cursor.integer(8)?;
        cursor.bytes(count.saturating_mul(size)).map(drop)
    }
}

/// In text, each record has `lines` lines, of which the first alone is read.
fn records<T>(
    folder: &Path,
    name: &str,
    lines: usize,
    loader: &Loader,
    read: impl Fn(&mut Fields) -> Result<T, String>,
) -> Result<Vec<T>> {
    let binary = folder.join(format!("{name}.bin"));
    if binary.is_file() {
        return guarded(&binary, loader, |bytes| {
            let mut cursor = Cursor(bytes);
            (0..cursor.integer(8)?).map(|_| read(&mut Fields::Binary(&mut cursor))).collect()
        });
    }
    guarded(&binary.with_extension("txt"), loader, |bytes| {
        let (text, mut all) = (files::text(bytes), Vec::new());
        let mut rest = text.lines().map(str::trim).zip(1..);
        while let Some((line, number)) = rest.find(|own| !own.0.is_empty() && !own.0.starts_with('#')) {
            all.push(read(&mut Fields::Text(line)).map_err(|cause| format!("line {number}: {cause}"))?);
            rest.by_ref().take(lines - 1).for_each(drop);
        }
        Ok(all)
    })
}

fn camera(fields: &mut Fields) -> Result<(usize, (Calibration, DVec2)), String> {
    let (id, model) = (
        fields.integer(4)?,
        match fields {
            Fields::Binary(cursor) => cursor.integer(4)?,
            Fields::Text(line) => Fields::word(line)
                .map(|name: String| MODELS.iter().position(|own| own.0 == name).unwrap_or(usize::MAX))?,
        },
    );
    ensure!(
        model < MODELS.len(),
        "camera {id} is of a model that is not supported; run `colmap image_undistorter` first"
    );
    let (size, mut all) =
        (DVec2::new(fields.integer(8)? as f64, fields.integer(8)? as f64), fields.floats(MODELS[model].1)?);
    if matches!(model, 0 | 2 | 3) {
        all.insert(0, all[0]);
    }
    all.resize(8, 0.0);
    let (is_fisheye, pair) = (model == 5, |first: usize| DVec2::from_slice(&all[first..]));
    let (higher, tangential) = if is_fisheye { (pair(6), DVec2::ZERO) } else { (DVec2::ZERO, pair(6)) };
    Ok((
        id,
        (
            Calibration {
                focal: pair(0),
                centre: pair(2),
                radial: [all[4], all[5], higher.x, higher.y],
                tangential,
                is_fisheye,
            },
            size,
        ),
    ))
}

/// Its name, its camera and its place.
fn image(fields: &mut Fields) -> Result<(String, usize, DAffine3), String> {
    let (_, pose, camera) = (fields.integer(4)?, fields.floats(7)?, fields.integer(4)?);
    let name = match fields {
        Fields::Binary(cursor) => String::from_utf8_lossy(cursor.until(0)?).into(),
        Fields::Text(line) => line.trim().into(),
    };
    let rotation =
        DVec4::new(pose[1], pose[2], pose[3], pose[0]).try_normalize().ok_or("an image has no rotation")?;
    let seen = DAffine3::from_rotation_translation(DQuat::from_vec4(rotation), DVec3::from_slice(&pose[4..]));
    fields
        .skip_list(24)
        .map(|()| (name, camera, seen.inverse() * DAffine3::from_scale(DVec3::new(1.0, -1.0, -1.0))))
}

fn point(fields: &mut Fields) -> Result<(DVec3, Vec3), String> {
    let (_, position) = (fields.integer(8)?, DVec3::from_slice(&fields.floats(3)?));
    let color = Vec3::from_array(
        [fields.integer(1)?, fields.integer(1)?, fields.integer(1)?].map(|own| own as f32 / 255.0),
    );
    fields.floats(1).and_then(|_| fields.skip_list(8)).map(|()| (position, color))
}

/// Cameras are tilted, but seldom rolled. So this is the mean of their ups, made square to their right sides.
fn up_of(cameras: impl Iterator<Item = DMat3>) -> DVec3 {
    let (mut sides, mut ups) = (DMat3::ZERO, DVec3::ZERO);
    for DMat3 { x_axis: side, y_axis: up, .. } in cameras {
        sides += DMat3::from_cols(side * side.x, side * side.y, side * side.z) + DMat3::IDENTITY * 0.01;
        ups += up;
    }
    (sides.inverse() * ups).normalize_or(DVec3::NEG_Y)
}

/// The folder has `images`, and the model in `sparse/0`, in `sparse` or by itself.
pub fn read(folder: &Path, loader: &Loader) -> Result<(Vec<Listed>, Vec<Point>)> {
    let has_model =
        |own: &std::path::PathBuf| ["cameras.bin", "cameras.txt"].iter().any(|name| own.join(name).is_file());
    let model = ["sparse/0", "sparse", ""].map(|own| folder.join(own)).into_iter().find(has_model);
    let model = model
        .ok_or_else(|| Error::input(folder, "it has neither a transforms.json nor COLMAP's sparse/0"))?;
    let (cameras, mut images) = (
        HashMap::<_, _>::from_iter(records(&model, "cameras", 1, loader, camera)?),
        records(&model, "images", 2, loader, image)?,
    );
    images.sort_by(|a, b| a.0.cmp(&b.0));
    let up = up_of(images.iter().map(|own| own.2.matrix3));
    // COLMAP's Y is usually down, and from there the shortest turn could end at any heading.
    let over = DQuat::from_rotation_x(std::f64::consts::PI);
    let upright = DAffine3::from_quat(DQuat::from_rotation_arc(over * up, DVec3::Y) * over);
    let listed = |(name, camera, place): (String, usize, DAffine3)| {
        let &(calibration, size) = cameras
            .get(&camera)
            .ok_or_else(|| Error::input(&model, format!("`{name}` has camera {camera}, which is missing")))?;
        Ok(Listed {
            path: loader.folder(&folder.join("images")).locate(name.as_ref()),
            place: upright * place,
            calibration,
            size: Some(size),
            is_held_out: false,
        })
    };
    let point_of = |(position, color)| Point {
        position: upright.transform_point3(position).as_vec3(),
        color,
        normal: Vec3::ZERO,
    };
    Ok((
        images.into_iter().map(listed).collect::<Result<_>>()?,
        records(&model, "points3D", 1, loader, point)?.into_iter().map(point_of).collect(),
    ))
}
