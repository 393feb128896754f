//! `transforms.json`, as NeRF's synthetic scenes, Instant NGP and Nerfstudio write it. Its Z is up.

use super::{Calibration, Listed, Point};
use crate::error::{Error, Result, ensure};
use crate::files;
use crate::import::{guarded, locate_texture, ply};
use crate::loader::Folder;
use crate::loader::Loader;
use glam::{DAffine3, DMat3, DMat4, DVec2, DVec3, Vec3};
use serde_json::Value;
use std::path::Path;

const UPRIGHT: DMat3 = DMat3::from_cols(DVec3::X, DVec3::NEG_Z, DVec3::Y);

/// A frame's own keys replace the file's.
fn listed(root: &Value, frame: &Value, folder: &Folder, is_held_out: bool) -> Result<Listed, String> {
    let number = |key: &str| frame[key].as_f64().or(root[key].as_f64());
    let name = frame["file_path"].as_str().ok_or("it has no `file_path`")?;
    let written = locate_texture(folder, name);
    let path = if written.is_file() || !files::extension(&written).is_empty() {
        written
    } else {
        locate_texture(folder, &format!("{name}.png"))
    };
    let rows: Vec<[f64; 4]> = serde_json::from_value(frame["transform_matrix"].clone()).unwrap_or_default();
    let &[x, y, z] = rows.first_chunk().ok_or("it needs a `transform_matrix` with rows of four numbers")?;
    let place = DAffine3::from_mat4(DMat4::from_cols_array_2d(&[x, y, z, [0.0, 0.0, 0.0, 1.0]]).transpose());
    let size = number("w").zip(number("h")).map(DVec2::from);
    ensure!(
        size.is_some() || number("camera_angle_x").is_some(),
        "it needs `camera_angle_x`, or `fl_x`, `w` and `h`"
    );
    let by_angle =
        number("camera_angle_x").map(|angle| size.map_or(1.0, |own| own.x) / 2.0 / (angle / 2.0).tan());
    let given = |key: &str| number(key).filter(|_| size.is_some());
    let (focal, middle) = (
        given("fl_x").or(by_angle).ok_or("it needs `camera_angle_x` or `fl_x`")?,
        size.unwrap_or_default() / 2.0,
    );
    let model = frame["camera_model"].as_str().or(root["camera_model"].as_str()).unwrap_or("OPENCV");
    ensure!(
        matches!(model, "OPENCV" | "OPENCV_FISHEYE" | "PINHOLE" | "SIMPLE_PINHOLE"),
        "its camera model {model} is not supported"
    );
    let calibration = Calibration {
        focal: DVec2::new(focal, given("fl_y").unwrap_or(focal)),
        centre: DVec2::new(given("cx").unwrap_or(middle.x), given("cy").unwrap_or(middle.y)),
        radial: ["k1", "k2", "k3", "k4"].map(|key| number(key).unwrap_or_default()),
        tangential: ["p1", "p2"].map(|key| number(key).unwrap_or_default()).into(),
        is_fisheye: model == "OPENCV_FISHEYE" || root["is_fisheye"] == true,
    };
    Ok(Listed { path, place: DAffine3::from_mat3(UPRIGHT) * place, calibration, size, is_held_out })
}

fn frames(path: &Path, is_held_out: bool, loader: &Loader) -> Result<(Vec<Listed>, Value)> {
    let root: Value = guarded(path, loader, |bytes| {
        serde_json::from_str(&files::text(bytes)).map_err(|cause| cause.to_string())
    })?;
    let frames = root["frames"]
        .as_array()
        .ok_or_else(|| Error::input(path, "it has no `frames`"))?
        .iter()
        .zip(1..)
        .map(|(frame, number)| {
            listed(&root, frame, &loader.folder_of(path), is_held_out)
                .map_err(|cause| Error::input(path, format!("frame {number}: {cause}")))
        });
    Ok((frames.collect::<Result<_>>()?, root))
}

fn points(bytes: &[u8]) -> Result<Vec<Point>, String> {
    let [vertices, _] = ply::parse(bytes)?.1;
    let colors = vertices
        .values(["red", "green", "blue"], true)
        .into_iter()
        .chain(std::iter::repeat(Vec3::splat(0.5)));
    let point = |(position, color): (Vec3, Vec3)| Point {
        position: UPRIGHT.as_mat3() * position,
        color,
        normal: Vec3::ZERO,
    };
    Ok(vertices.values(["x", "y", "z"], false).into_iter().zip(colors).map(point).collect())
}

/// The frames of a `transforms_test.json` beside a `transforms_train.json` are held out.
pub fn read(path: &Path, loader: &Loader) -> Result<(Vec<Listed>, Vec<Point>)> {
    let ((mut listed, root), test) =
        (frames(path, false, loader)?, path.with_file_name("transforms_test.json"));
    if path.ends_with("transforms_train.json") && test.is_file() {
        listed.extend(frames(&test, true, loader)?.0);
    }
    let cloud = root["ply_file_path"].as_str().map(|name| locate_texture(&loader.folder_of(path), name));
    Ok((listed, cloud.map_or(Ok(vec![]), |path| guarded(&path, loader, points))?))
}
