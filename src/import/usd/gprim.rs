//! UsdGeom's plain solids, as polygons.

use super::prim::Prim;
use crate::import::surface::Surface;
use glam::{Vec2, Vec3};
use std::f32::consts::{FRAC_PI_2, TAU};

pub const TYPES: [&str; 8] =
    ["Capsule", "Capsule_1", "Cone", "Cube", "Cylinder", "Cylinder_1", "Plane", "Sphere"];
pub const SIZES: [&str; 7] = ["size", "radius", "radiusTop", "radiusBottom", "height", "width", "length"];

const SIDES: u32 = 64;

/// Spins a line of radii and heights about Z. It starts and ends on the axis.
fn lathe(line: &[Vec2], smooth: bool) -> Surface {
    let (rings, last) = (&line[1..line.len() - 1], line.len() as u32 - 1);
    let around = |ring: Vec2| {
        (0..SIDES)
            .map(move |side| (Vec2::from_angle(TAU * side as f32 / SIDES as f32) * ring.x).extend(ring.y))
    };
    let poles = [line[0], line[last as usize]].map(|pole| Vec3::Z * pole.y);
    let mut surface = Surface {
        points: poles.into_iter().chain(rings.iter().copied().flat_map(around)).collect(),
        ..Surface::default()
    };
    let point = |ring: u32, side: u32| {
        if ring.is_multiple_of(last) { ring / last } else { 2 + (ring - 1) * SIDES + side % SIDES }
    };
    for (ring, side) in (0..last).flat_map(|ring| (0..SIDES).map(move |side| (ring, side))) {
        let mut face =
            vec![point(ring, side), point(ring, side + 1), point(ring + 1, side + 1), point(ring + 1, side)];
        face.dedup();
        surface.sizes.push(face.len() as u32);
        surface.corners.extend(face);
    }
    surface.smooth(|face| if smooth { 1 } else { 1 + face as u32 / SIDES });
    surface
}

/// A ball, or two halves of balls that are `height` apart.
fn pill([bottom, top]: [f32; 2], height: f32) -> Surface {
    let steps = SIDES as i32 / 4;
    let arc = |step: i32, radius: f32, centre: f32| {
        Vec2::from_angle(FRAC_PI_2 * step as f32 / steps as f32) * radius + Vec2::Y * centre
    };
    let lower = (-steps..=0).map(|step| arc(step, bottom, -height / 2.0));
    let upper = (i32::from(height == 0.0)..=steps).map(|step| arc(step, top, height / 2.0));
    lathe(&lower.chain(upper).collect::<Vec<_>>(), true)
}

fn quads(points: Vec<Vec3>, corners: &[u32]) -> Surface {
    Surface { points, sizes: vec![4; corners.len() / 4], corners: corners.into(), ..Surface::default() }
}

pub fn surface(prim: &Prim, kind: &str, time: f64) -> Result<Surface, String> {
    let number = |name: &str, absent: f32| prim.number(name, time, absent.into()).map(|own| own as f32);
    let radius = number("radius", if kind.starts_with("Capsule") { 0.5 } else { 1.0 })?;
    let ([bottom, top], half) =
        ([number("radiusBottom", radius)?, number("radiusTop", radius)?], number("height", 2.0)? / 2.0);
    let sign = |corner: u32, axis: u32| if corner >> axis & 1 == 1 { 0.5 } else { -0.5 };
    let corners = |count: u32, size: Vec3| {
        (0..count).map(|i| Vec3::new(sign(i, 0), sign(i, 1), sign(i, 2)) * size).collect()
    };
    let axis = prim.text("axis")?;
    let mut surface = match kind {
        "Cube" => quads(
            corners(8, Vec3::splat(number("size", 2.0)?)),
            &[0, 2, 3, 1, 4, 5, 7, 6, 0, 1, 5, 4, 2, 6, 7, 3, 0, 4, 6, 2, 1, 3, 7, 5],
        ),
        "Plane" => {
            let (width, length) = (number("width", 2.0)?, number("length", 2.0)?);
            let size = if matches!(axis.as_str(), "X" | "Y") {
                Vec2::new(length, width)
            } else {
                Vec2::new(width, length)
            };
            let uvs = vec![Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
            Surface { uvs, ..quads(corners(4, size.extend(0.0)), &[0, 1, 3, 2]) }
        }
        "Sphere" => pill([radius; 2], 0.0),
        "Capsule" | "Capsule_1" => pill([bottom, top], number("height", 1.0)?),
        "Cone" => lathe(&[Vec2::Y * -half, Vec2::new(radius, -half), Vec2::Y * half], false),
        _ => lathe(&[Vec2::Y * -half, Vec2::new(bottom, -half), Vec2::new(top, half), Vec2::Y * half], false),
    };
    for own in surface.points.iter_mut().chain(&mut surface.normals) {
        *own = match axis.as_str() {
            "X" => Vec3::new(own.z, own.x, own.y),
            "Y" => Vec3::new(own.y, own.z, own.x),
            _ => *own,
        };
    }
    Ok(surface)
}
