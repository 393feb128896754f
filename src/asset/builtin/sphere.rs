//! A closed sphere of radius 1 around the origin, in rings of latitude.

use crate::asset::{Asset, Material, Mesh};
use glam::Vec3;
use std::f32::consts::{PI, TAU};

pub fn make(triangles: usize) -> Asset {
    let rings = (((triangles as f32).sqrt() / 2.0).round() as u32).max(1);
    let segments = (triangles as u32).div_ceil(2 * rings).max(3);

    let mut mesh = Mesh::default();
    for ring in 1..=rings {
        let (radius, y) = (PI * ring as f32 / (rings + 1) as f32).sin_cos();
        mesh.positions.extend((0..segments).map(|segment| {
            let (x, z) = (TAU * segment as f32 / segments as f32).sin_cos();
            Vec3::new(radius * x, y, radius * z)
        }));
    }
    let north_pole = rings * segments;
    let south_pole = north_pole + 1;
    mesh.positions.extend([Vec3::Y, Vec3::NEG_Y]);
    mesh.normals = mesh.positions.clone();

    // Each segment is a strip of faces from pole to pole.
    for segment in 0..segments {
        let left = |ring: u32| ring * segments + segment;
        let right = |ring: u32| ring * segments + (segment + 1) % segments;
        mesh.add_face(&[north_pole, left(0), right(0)], 0);
        for ring in 1..rings {
            mesh.add_face(&[left(ring - 1), left(ring), right(ring), right(ring - 1)], 0);
        }
        mesh.add_face(&[south_pole, right(rings - 1), left(rings - 1)], 0);
    }
    Asset::of_mesh(mesh, vec![Material::dielectric("sphere", Vec3::splat(0.7), 0.4)])
}
