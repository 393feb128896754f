//! A row of a placement table.

use super::{Numbers, Record, Texts};
use crate::error::ensure;
use glam::{DQuat, DVec3, DVec4, EulerRot, Vec3};
use std::ops::Range;
use std::sync::Arc;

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

impl Record for Row {
    const COLUMNS: &[&str] = &[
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
    const NEEDED: usize = 3;
    const COLORS: Range<usize> = 13..16;

    fn new(numbers: &Numbers, [name, clip, asset]: Texts) -> Result<Self, String> {
        let triple = |first: usize, blank: f64| {
            DVec3::from_array([0, 1, 2].map(|axis| numbers[first + axis].unwrap_or(blank)))
        };
        let (angles, tint) = (triple(3, 0.0).map(f64::to_radians), triple(Self::COLORS.start, 1.0).as_vec3());
        let rotation = match numbers[6..10] {
            [None, None, None, None] => DQuat::from_euler(EulerRot::ZYX, angles.z, angles.y, angles.x),
            [Some(x), Some(y), Some(z), Some(w)] if angles == DVec3::ZERO => {
                DQuat::from_vec4(DVec4::new(x, y, z, w).try_normalize().ok_or("its quaternion is zero")?)
            }
            _ => return Err("its rotation needs either angles, or all of `qx`, `qy`, `qz` and `qw`".into()),
        };
        ensure!(tint.min_element() >= 0.0, "its tint is negative");
        let [size, time_offset, speed] = [16, 17, 18].map(|column| numbers[column]);
        let (scale, time_offset, speed) =
            (triple(10, 1.0) * size.unwrap_or(1.0), time_offset.unwrap_or(0.0), speed.unwrap_or(1.0));
        Ok(Self { position: triple(0, 0.0), rotation, scale, tint, time_offset, speed, name, clip, asset })
    }
}
