//! A closed sphere of radius 1 around the origin, in rings of latitude.

use crate::asset::{Asset, Material, Mesh};
use glam::Vec3;
use std::f32::consts::PI;

pub fn make(triangles: usize) -> Asset {
    let rings = (((triangles as f32).sqrt() / 2.0).round() as u32).max(1);
    let around = (triangles as u32).div_ceil(2 * rings).max(3);
    let mut mesh = Mesh::default();
    for ring in 1..=rings {
        let (radius, y) = (PI * ring as f32 / (rings + 1) as f32).sin_cos();
        let longitudes = (0..around).map(|step| (2.0 * PI * step as f32 / around as f32).sin_cos());
        mesh.positions.extend(longitudes.map(|(x, z)| Vec3::new(radius * x, y, radius * z)));
    }
    mesh.positions.extend([Vec3::Y, Vec3::NEG_Y]);
    mesh.normals = mesh.positions.clone();
    let at = |ring: u32, step: u32| ring * around + step % around;
    for step in 0..around {
        mesh.add_face(&[rings * around, at(0, step), at(0, step + 1)], 0);
        for ring in 1..rings {
            mesh.add_face(
                &[at(ring - 1, step), at(ring, step), at(ring, step + 1), at(ring - 1, step + 1)],
                0,
            );
        }
        mesh.add_face(&[rings * around + 1, at(rings - 1, step + 1), at(rings - 1, step)], 0);
    }
    Asset::of_mesh(mesh, vec![Material::dielectric("sphere", Vec3::splat(0.7), 0.4)])
}
