//! A row of a placement table, which places one copy.

use super::record::{Cells, Record};
use super::variety::TraitCell;
use crate::error::ensure;
use glam::{DQuat, DVec3, DVec4, EulerRot, Vec3};
use std::ops::Range;
use std::sync::Arc;

/// Where each quantity starts in `NUMBER_COLUMNS`.
const POSITION: usize = 0;
const EULER_ANGLES: usize = 3;
const QUATERNION: usize = 6;
const AXIS_SCALES: usize = 10;
const TINT: usize = 13;
const UNIFORM_SCALE: usize = 16;
const TIME_OFFSET: usize = 17;
const SPEED: usize = 18;

/// What a table says of one copy. A cell that is left blank changes nothing.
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
    pub variety: Option<Arc<[TraitCell]>>,
}

impl Row {
    /// The columns of its angles and of its quaternion.
    pub(super) const ROTATION_COLUMNS: Range<usize> = EULER_ANGLES..AXIS_SCALES;
}

impl Default for Row {
    fn default() -> Self {
        Self {
            position: DVec3::ZERO,
            rotation: DQuat::IDENTITY,
            scale: DVec3::ONE,
            tint: Vec3::ONE,
            time_offset: 0.0,
            speed: 1.0,
            name: None,
            clip: None,
            asset: None,
            variety: None,
        }
    }
}

/// A row's rotation: either a quaternion, or degrees about X, then Y, then Z.
fn rotation(cells: &Cells) -> Result<DQuat, String> {
    let angles = cells.vector(EULER_ANGLES, 0.0).map(f64::to_radians);
    match cells.numbers[QUATERNION..QUATERNION + 4] {
        [None, None, None, None] => Ok(DQuat::from_euler(EulerRot::ZYX, angles.z, angles.y, angles.x)),
        [Some(x), Some(y), Some(z), Some(w)] if angles == DVec3::ZERO => {
            let quaternion = DVec4::new(x, y, z, w).try_normalize().ok_or("its quaternion is zero")?;
            Ok(DQuat::from_vec4(quaternion))
        }
        _ => Err("its rotation needs either angles, or all of `qx`, `qy`, `qz` and `qw`".into()),
    }
}

impl Record for Row {
    const NUMBER_COLUMNS: &[&str] = &[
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
    ];
    const TEXT_COLUMNS: &[&str] = &["name", "clip", "asset"];
    /// Only the position is required.
    const REQUIRED_COLUMNS: usize = 3;
    const COLOR_COLUMNS: Range<usize> = TINT..TINT + 3;

    fn from_cells(cells: Cells) -> Result<Self, String> {
        let position = cells.vector(POSITION, 0.0);
        let rotation = rotation(&cells)?;
        let scale = cells.vector(AXIS_SCALES, 1.0) * cells.numbers[UNIFORM_SCALE].unwrap_or(1.0);
        let tint = cells.vector(TINT, 1.0).as_vec3();
        ensure!(tint.min_element() >= 0.0, "its tint is negative");
        let time_offset = cells.numbers[TIME_OFFSET].unwrap_or(0.0);
        let speed = cells.numbers[SPEED].unwrap_or(1.0);
        let variety = cells.traits.finish()?;
        let [name, clip, asset] = cells.texts;
        Ok(Self { position, rotation, scale, tint, time_offset, speed, name, clip, asset, variety })
    }
}
