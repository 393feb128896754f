//! Decodes a spline from the binary form of OpenUSD's Ts library.

use super::tables::entry;
use crate::error::ensure;
use crate::import::bytes::{Cursor, cut_off};
use crate::import::usd_core::sdf::{Extrapolation, InnerLoop, Interpolation, Knot, Spline};
use openusd::gf::f16;

/// A knot ends with its tangents' algorithms from this version on.
const ALGORITHMS_VERSION: usize = 2;
/// The header has a third byte, for the boundaries of loops, from this version on. It is the newest.
const BOUNDARIES_VERSION: usize = 3;

/// Reads a value or a slope, in the spline's own precision.
type ReadValue = fn(&mut Cursor) -> Result<f64, String>;

/// `count` bits of a byte, from the bit `first` up.
fn bits(byte: usize, first: u32, count: u32) -> usize {
    byte >> first & ((1 << count) - 1)
}

pub fn read(mut stored: Cursor) -> Result<Box<Spline>, String> {
    let cursor = &mut Cursor(stored.length_prefixed(size_of::<u64>())?);
    let mut spline = Spline::default();
    if cursor.0.is_empty() {
        return spline.finish(None);
    }

    let format = cursor.integer(size_of::<u8>())?;
    let version = bits(format, 0, 4);
    ensure!(version <= BOUNDARIES_VERSION, "it has a spline of version {version}, which is too new");
    spline.is_hermite = bits(format, 7, 1) == 1;
    let read_value: ReadValue = match bits(format, 4, 3) {
        2 => |cursor| Ok(f32::from_bits(cursor.integer(size_of::<f32>())? as u32).into()),
        3 => |cursor| Ok(f16::from_bits(cursor.integer(size_of::<f16>())? as u16).to_f64()),
        _ => |cursor| cursor.float(),
    };

    let modes = cursor.integer(size_of::<u8>())?;
    let boundaries = if version < BOUNDARIES_VERSION { 0 } else { cursor.integer(size_of::<u8>())? };
    for (end, boundary) in (0..).zip(&mut spline.loop_boundaries) {
        if bits(boundaries, end, 1) == 1 {
            *boundary = Some(cursor.float()?);
        }
    }
    spline.before = extrapolation(bits(modes, 0, 3), cursor)?;
    spline.after = extrapolation(bits(modes, 3, 3), cursor)?;
    let inner_loop = if bits(modes, 6, 1) == 1 { Some(inner_loop(cursor)?) } else { None };

    let knot_count = if cursor.0.is_empty() { 0 } else { cursor.integer(size_of::<u32>())? };
    for _ in 0..knot_count {
        spline.knots.push(knot(cursor, spline.is_hermite, read_value)?);
        if version >= ALGORITHMS_VERSION {
            cursor.skip(size_of::<u8>())?;
        }
    }
    spline.finish(inner_loop)
}

fn extrapolation(mode: usize, cursor: &mut Cursor) -> Result<Extrapolation, String> {
    Ok(match mode {
        0 => Extrapolation::Block,
        1 => Extrapolation::Held,
        2 => Extrapolation::Linear,
        3 => Extrapolation::Sloped(cursor.float()?),
        4 => Extrapolation::Repeat,
        5 => Extrapolation::Reset,
        6 => Extrapolation::Oscillate,
        _ => return Err(cut_off()),
    })
}

fn inner_loop(cursor: &mut Cursor) -> Result<InnerLoop, String> {
    Ok(InnerLoop {
        start: cursor.float()?,
        end: cursor.float()?,
        loops_before: cursor.integer(size_of::<i32>())? as i32,
        loops_after: cursor.integer(size_of::<i32>())? as i32,
        value_offset: cursor.float()?,
    })
}

fn knot(cursor: &mut Cursor, is_hermite: bool, read_value: ReadValue) -> Result<Knot, String> {
    const INTERPOLATIONS: [Interpolation; 4] =
        [Interpolation::Block, Interpolation::Held, Interpolation::Linear, Interpolation::Curve];
    let flags = cursor.integer(size_of::<u8>())?;
    let mut knot = Knot {
        interpolation: *entry(&INTERPOLATIONS, bits(flags, 1, 2))?,
        time: cursor.float()?,
        value: read_value(cursor)?,
        ..Knot::default()
    };
    if bits(flags, 0, 1) == 1 {
        knot.pre_value = Some(read_value(cursor)?);
    }
    if !is_hermite {
        knot.pre_tangent.width = cursor.float()?;
        knot.post_tangent.width = cursor.float()?;
    }
    knot.pre_tangent.slope = read_value(cursor)?;
    knot.post_tangent.slope = read_value(cursor)?;
    Ok(knot)
}
