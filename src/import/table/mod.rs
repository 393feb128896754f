//! Placement tables: a row for each copy, from a CSV file or from a PLY's points.

mod csv;

use super::{Ignored, guarded, ply, with_warning};
use crate::asset::{Image, MAX_COPIES};
use crate::error::{Result, ensure};
use crate::files;
use glam::{DQuat, DVec3, DVec4, EulerRot, Vec3};
use std::path::Path;
use std::sync::Arc;

/// Each column's spellings, in lower case with only letters and digits. The numbers come first, in `Row::new`'s order.
const COLUMNS: [&str; 22] = [
    "x px tx posx positionx translatex locationx",
    "y py ty posy positiony translatey locationy",
    "z pz tz posz positionz translatez locationz",
    "rx rotx rotatex rotationx",
    "ry roty rotatey rotationy rotation heading yaw",
    "rz rotz rotatez rotationz",
    "qx orientx orient0",
    "qy orienty orient1",
    "qz orientz orient2",
    "qw orientw orient3",
    "sx scalex",
    "sy scaley",
    "sz scalez",
    "red r tintr cdr cdx",
    "green g tintg cdg cdy",
    "blue b tintb cdb cdz",
    "scale pscale",
    "timeoffset offset",
    "speed",
    "name",
    "clip",
    "asset",
];
const NUMBERS: usize = 19;
const TINTS: std::ops::Range<usize> = 13..16;

type Numbers = [Option<f64>; NUMBERS];
type Texts = [Option<Arc<str>>; COLUMNS.len() - NUMBERS];

/// What a row leaves blank changes nothing.
pub struct Row {
    pub position: DVec3,
    pub rotation: DQuat,
    pub scale: DVec3,
    pub tint: Vec3,
    pub time_offset: f64,
    pub speed: f64,
    pub name: Option<Arc<str>>,
    pub clip: Option<Arc<str>>,
    pub asset: Option<Arc<str>>,
}

impl Default for Row {
    fn default() -> Self {
        let (position, rotation, scale, tint) = (DVec3::ZERO, DQuat::IDENTITY, DVec3::ONE, Vec3::ONE);
        Self {
            position,
            rotation,
            scale,
            tint,
            time_offset: 0.0,
            speed: 1.0,
            name: None,
            clip: None,
            asset: None,
        }
    }
}

fn column_name(column: usize) -> &'static str {
    COLUMNS[column].split(' ').next().unwrap_or_default()
}

/// A unit may follow a heading, as in `X (m)`.
fn column(heading: &str) -> Option<usize> {
    let letters =
        heading.split(" (").next()?.split(" [").next()?.chars().filter(|letter| letter.is_alphanumeric());
    let word: String = letters.flat_map(char::to_lowercase).collect();
    COLUMNS.iter().position(|spellings| spellings.split(' ').any(|own| own == word))
}

fn has_position<'a>(headings: impl Iterator<Item = &'a str>) -> bool {
    let found: Vec<usize> = headings.filter_map(column).collect();
    (0..3).all(|axis| found.contains(&axis))
}

/// Which column each heading is.
fn columns(headings: &[&str], ignored: &mut Ignored) -> Result<Vec<Option<usize>>, String> {
    let mut first = [None; COLUMNS.len()];
    for &heading in headings {
        match column(heading) {
            Some(own) => {
                let earlier = first[own].replace(heading);
                ensure!(
                    earlier.is_none(),
                    "the columns `{}` and `{heading}` mean the same",
                    earlier.unwrap_or_default()
                );
            }
            None => ignored.extend((!heading.is_empty()).then(|| format!("the column `{heading}`"))),
        }
    }
    Ok(headings.iter().copied().map(column).collect())
}

impl Row {
    fn new(numbers: &Numbers, [name, clip, asset]: Texts) -> Result<Self, String> {
        if let Some(column) =
            numbers.iter().position(|own| own.is_some_and(|own| own.is_nan() || own.abs() > 1e15))
        {
            return Err(format!("its `{}` is not a number within ±1e15", column_name(column)));
        }
        if let Some(axis) = numbers[..3].iter().position(Option::is_none) {
            return Err(format!("it has no `{}`", column_name(axis)));
        }
        let triple = |first: usize, blank: f64| {
            DVec3::from_array([0, 1, 2].map(|axis| numbers[first + axis].unwrap_or(blank)))
        };
        let (angles, tint) = (triple(3, 0.0).map(f64::to_radians), triple(TINTS.start, 1.0).as_vec3());
        let rotation = match numbers[6..10] {
            [None, None, None, None] => DQuat::from_euler(EulerRot::ZYX, angles.z, angles.y, angles.x),
            [Some(x), Some(y), Some(z), Some(w)] if angles == DVec3::ZERO => {
                DQuat::from_vec4(DVec4::new(x, y, z, w).try_normalize().ok_or("its quaternion is zero")?)
            }
            _ => return Err("its rotation needs either angles, or all of `qx`, `qy`, `qz` and `qw`".into()),
        };
        ensure!(tint.min_element() >= 0.0, "its tint is negative");
        let [.., size, time_offset, speed] = *numbers;
        let (scale, time_offset, speed) =
            (triple(10, 1.0) * size.unwrap_or(1.0), time_offset.unwrap_or(0.0), speed.unwrap_or(1.0));
        Ok(Self { position: triple(0, 0.0), rotation, scale, tint, time_offset, speed, name, clip, asset })
    }
}

fn check_count(rows: usize) -> Result<(), String> {
    ensure!(rows <= MAX_COPIES, "it has over {MAX_COPIES} rows, which is the limit on copies");
    Ok(())
}

/// Colours in whole numbers are sRGB. A PLY has no text, so a number stands for a name, a clip or an asset.
fn points(bytes: &[u8], ignored: &mut Ignored) -> Result<Vec<Row>, String> {
    let [points, _] = ply::parse(bytes)?.1;
    let headings: Vec<&str> = points.columns.iter().map(|own| own.0.as_str()).collect();
    ensure!(has_position(headings.iter().copied()), "its vertices need `x`, `y` and `z`");
    let columns = columns(&headings, ignored)?;
    check_count(points.rows().len())?;
    let row = |(number, cells): (usize, &[f64])| {
        let (mut numbers, mut texts) = (Numbers::default(), Texts::default());
        for ((&cell, column), &(_, full)) in cells.iter().zip(&columns).zip(&points.columns) {
            match *column {
                Some(own) if TINTS.contains(&own) && full > 1.0 => {
                    numbers[own] = Some(Image::srgb_to_linear((cell / full) as f32).into())
                }
                Some(own @ ..NUMBERS) => numbers[own] = Some(cell),
                Some(own) => texts[own - NUMBERS] = Some(cell.to_string().into()),
                None => {}
            }
        }
        Row::new(&numbers, texts).map_err(|cause| format!("vertex {number}: {cause}"))
    };
    points.rows().enumerate().map(row).collect()
}

pub fn read(path: &Path) -> Result<Vec<Row>> {
    with_warning(path, |ignored| {
        guarded(path, |bytes| {
            let rows = if files::extension(path) == "ply" {
                points(bytes, ignored)?
            } else {
                csv::read(&files::text(bytes), ignored)?
            };
            ensure!(!rows.is_empty(), "it has no rows");
            Ok(rows)
        })
    })
}
