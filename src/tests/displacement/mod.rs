//! The displacement that materials describe.

mod baking;
mod sources;

use super::fixtures::mesh;
use crate::asset::displacement::{Displacer, mark_as_baked};
use crate::asset::{Asset, Mesh, flip_v};
use crate::warnings::Warnings;
use glam::{Vec2, Vec3};

/// A square from -0.5 to 0.5 that faces +Z, with so many cells a side. Its U and V rise from 0 to 1 with X and Y.
fn grid(cells: u32) -> Mesh {
    let side = cells + 1;
    let places = Vec::from_iter(
        (0..side * side).map(|at| Vec2::new((at % side) as f32, (at / side) as f32) / cells as f32),
    );
    let firsts = (0..cells * cells).map(|cell| cell / cells * side + cell % cells);
    let triangles = firsts.flat_map(|at| [[at, at + 1, at + side + 1], [at, at + side + 1, at + side]]);
    Mesh {
        uvs: places.iter().copied().map(flip_v).collect(),
        ..mesh(places.iter().map(|place| (place - 0.5).extend(0.0)).collect(), triangles.collect())
    }
}

/// The offsets of an asset's first mesh, and the warnings of finding them.
fn offsets_of(asset: &Asset) -> (Vec<Vec3>, String) {
    let warnings = Warnings::new(|_| ());
    let displacer = Displacer::new(&asset.materials, &asset.images, &warnings).unwrap();
    let offsets = displacer.offsets(&asset.meshes[0]).unwrap().vectors;
    (offsets, warnings.all().iter().map(ToString::to_string).collect())
}

/// Moves the vertices of an asset's one mesh as they are, and gives them the mean normals of their triangles.
fn baked(mut asset: Asset) -> Asset {
    let displacer = Displacer::new(&asset.materials, &asset.images, &Warnings::new(|_| ())).unwrap();
    let first_primvar = displacer.first_primvar(&asset);
    let mesh = &mut asset.meshes[0];
    let offsets = displacer.offsets(mesh).unwrap();
    mesh.positions.iter_mut().zip(&offsets.vectors).for_each(|(position, offset)| *position += offset);
    mesh.normals = vec![Vec3::ZERO; mesh.positions.len()];
    for corners in &mesh.triangles {
        let [a, b, c] = corners.map(|vertex| mesh.positions[vertex as usize]);
        corners.iter().for_each(|&vertex| mesh.normals[vertex as usize] += (b - a).cross(c - a));
    }
    mesh.normals.iter_mut().for_each(|normal| *normal = normal.normalize());
    offsets.record(mesh, first_primvar);
    asset.materials.iter_mut().for_each(|material| mark_as_baked(material, first_primvar));
    asset
}
