//! Tessellates UsdGeom's implicit solids, such as Sphere and Cube. Each is built about Z, and then turned to its axis.

use super::prim::Prim;
use crate::import::surface::Surface;
use glam::{Vec2, Vec3};
use std::f32::consts::{FRAC_PI_2, TAU};

pub const TYPES: [&str; 8] =
    ["Capsule", "Capsule_1", "Cone", "Cube", "Cylinder", "Cylinder_1", "Plane", "Sphere"];

/// A solid is tessellated anew at each frame if any of these attributes varies.
pub const SIZE_ATTRIBUTES: [&str; 7] =
    ["size", "radius", "radiusTop", "radiusBottom", "height", "width", "length"];

/// How many faces go around a round solid.
const SEGMENTS: u32 = 64;

// These list the points of `box_corners`, four to a face and anticlockwise from outside.
const CUBE_FACES: [[u32; 4]; 6] =
    [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
const PLANE_FACE: [u32; 4] = [0, 1, 3, 2];

/// The polygons of a prim whose type is one of `TYPES`. The fallbacks are those of the schemas.
pub fn tessellate(prim: &Prim, type_name: &str, time: f64) -> Result<Surface, String> {
    let number = |name: &str, fallback: f32| prim.number(name, time, fallback.into()).map(|size| size as f32);
    let is_capsule = type_name.starts_with("Capsule");
    let radius = number("radius", if is_capsule { 0.5 } else { 1.0 })?;
    let bottom_radius = number("radiusBottom", radius)?;
    let top_radius = number("radiusTop", radius)?;
    let height = number("height", if is_capsule { 1.0 } else { 2.0 })?;
    let axis = prim.token("axis")?;

    let mut surface = match type_name {
        "Cube" => quads(box_corners(8, Vec3::splat(number("size", 2.0)?)), &CUBE_FACES),
        "Plane" => plane(number("width", 2.0)?, number("length", 2.0)?, &axis),
        "Sphere" => capsule(radius, radius, 0.0),
        "Capsule" | "Capsule_1" => capsule(bottom_radius, top_radius, height),
        "Cone" => cone(radius, height),
        _ => cylinder(bottom_radius, top_radius, height),
    };
    for vector in surface.points.iter_mut().chain(&mut surface.normals) {
        *vector = match axis.as_str() {
            "X" => Vec3::new(vector.z, vector.x, vector.y),
            "Y" => Vec3::new(vector.y, vector.z, vector.x),
            _ => *vector,
        };
    }
    Ok(surface)
}

/// The first `count` corners of a box about the origin. The bits of a corner's index choose its side on X, Y and Z.
fn box_corners(count: u32, size: Vec3) -> Vec<Vec3> {
    let side = |corner: u32, axis: u32| if (corner >> axis) & 1 == 1 { 0.5 } else { -0.5 };
    (0..count).map(|corner| Vec3::new(side(corner, 0), side(corner, 1), side(corner, 2)) * size).collect()
}

fn quads(points: Vec<Vec3>, faces: &[[u32; 4]]) -> Surface {
    Surface { points, sizes: vec![4; faces.len()], corners: faces.concat(), ..Surface::default() }
}

/// Once turned, its width must lie along X, or along Z if it faces X. The sides are swapped where that needs it.
fn plane(width: f32, length: f32, axis: &str) -> Surface {
    let size = if matches!(axis, "X" | "Y") { Vec2::new(length, width) } else { Vec2::new(width, length) };
    let uvs = vec![Vec2::ZERO, Vec2::X, Vec2::ONE, Vec2::Y];
    Surface { uvs, ..quads(box_corners(4, size.extend(0.0)), &[PLANE_FACE]) }
}

fn cone(radius: f32, height: f32) -> Surface {
    let top = height / 2.0;
    revolve(&[Vec2::Y * -top, Vec2::new(radius, -top), Vec2::Y * top], Shading::CreasedAtRings)
}

fn cylinder(bottom_radius: f32, top_radius: f32, height: f32) -> Surface {
    let top = height / 2.0;
    let profile = [Vec2::Y * -top, Vec2::new(bottom_radius, -top), Vec2::new(top_radius, top), Vec2::Y * top];
    revolve(&profile, Shading::CreasedAtRings)
}

/// Two hemispheres whose centres are `height` apart. With no height they share their equator, and make a sphere.
fn capsule(bottom_radius: f32, top_radius: f32, height: f32) -> Surface {
    let steps_to_pole = SEGMENTS as i32 / 4;
    let arc_point = |step: i32, radius: f32, centre: f32| {
        let latitude = FRAC_PI_2 * step as f32 / steps_to_pole as f32;
        Vec2::from_angle(latitude) * radius + Vec2::Y * centre
    };
    let first_upper_step = if height == 0.0 { 1 } else { 0 };
    let lower = (-steps_to_pole..=0).map(|step| arc_point(step, bottom_radius, -height / 2.0));
    let upper = (first_upper_step..=steps_to_pole).map(|step| arc_point(step, top_radius, height / 2.0));
    let profile: Vec<Vec2> = lower.chain(upper).collect();
    revolve(&profile, Shading::Smooth)
}

/// How the normals of a surface of revolution are made.
#[derive(Clone, Copy)]
enum Shading {
    Smooth,
    /// Each band of faces is smooth around the axis, and has a sharp edge where it meets the next.
    CreasedAtRings,
}

/// Revolves a profile of radii and heights about Z. The profile starts and ends on the axis.
fn revolve(profile: &[Vec2], shading: Shading) -> Surface {
    const POLE_COUNT: u32 = 2;
    let last = profile.len() - 1;

    // The points are the two poles, and then a ring for each point of the profile between them.
    let mut surface = Surface::default();
    surface.points.extend([Vec3::Z * profile[0].y, Vec3::Z * profile[last].y]);
    for ring in &profile[1..last] {
        for segment in 0..SEGMENTS {
            let direction = Vec2::from_angle(TAU * segment as f32 / SEGMENTS as f32);
            surface.points.push((direction * ring.x).extend(ring.y));
        }
    }
    let point = |ring: usize, segment: u32| match ring {
        0 => 0,
        _ if ring == last => 1,
        _ => POLE_COUNT + (ring as u32 - 1) * SEGMENTS + segment % SEGMENTS,
    };

    // A band of quads joins each ring to the next. At a pole, two corners coincide and leave a triangle.
    for ring in 0..last {
        for segment in 0..SEGMENTS {
            let mut face = vec![
                point(ring, segment),
                point(ring, segment + 1),
                point(ring + 1, segment + 1),
                point(ring + 1, segment),
            ];
            face.dedup();
            surface.sizes.push(face.len() as u32);
            surface.corners.extend(face);
        }
    }

    let smoothing_group = |face: usize| match shading {
        Shading::Smooth => 1,
        Shading::CreasedAtRings => 1 + face as u32 / SEGMENTS,
    };
    surface.smooth(smoothing_group);
    surface
}
