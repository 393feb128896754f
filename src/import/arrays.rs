//! Makes an asset of a mesh that a program holds in memory.

use super::Ignored;
use super::keyed_mesh::KeyedMeshBuilder;
use super::surface::{FLAT_GROUP, Surface};
use crate::arrays::Mesh;
use crate::asset::{Asset, Material};
use crate::error::ensure;
use crate::memory;
use glam::{Vec2, Vec3, Vec4};

/// Checks what `Surface::check` and `Asset::check` do not, or not before it would be used.
fn check(mesh: &Mesh) -> Result<(), String> {
    ensure!(!mesh.points.is_empty() && !mesh.face_sizes.is_empty(), "it holds no triangles");
    ensure!(
        mesh.points.iter().all(|frame| frame.len() == mesh.points[0].len()),
        "its frames have different numbers of points"
    );
    ensure!(
        mesh.points.len() == 1 || mesh.normals.is_empty(),
        "its points move, so it takes no normals; make it `smooth` instead"
    );
    let corners = mesh.corners.len();
    let attributes =
        [("normals", mesh.normals.len()), ("UVs", mesh.uvs.len()), ("colours", mesh.colors.len())];
    for (name, count) in attributes {
        ensure!(count == 0 || count == corners, "it has {corners} corners but {count} {name}");
    }
    ensure!(
        mesh.colors.as_flattened().iter().all(|channel| channel.is_finite() && *channel >= 0.0),
        "a colour is negative or not a number"
    );

    let faces = mesh.face_sizes.len();
    let count = mesh.face_materials.len();
    ensure!(count == 0 || count == faces, "it has {faces} faces, and materials for {count}");
    let materials = mesh.materials.len().max(1);
    match mesh.face_materials.iter().find(|&&material| material as usize >= materials) {
        Some(material) => Err(format!("a face uses material {material}, but there are {materials}")),
        None => Ok(()),
    }
}

/// The mesh with the points of one of its frames.
fn surface_with(mesh: &Mesh, points: &[[f32; 3]]) -> Result<Surface, String> {
    let mut surface = Surface {
        points: points.iter().copied().map(Vec3::from).collect(),
        sizes: mesh.face_sizes.clone(),
        corners: mesh.corners.clone(),
        materials: mesh.face_materials.clone(),
        normals: mesh.normals.iter().copied().map(Vec3::from).collect(),
        uvs: mesh.uvs.iter().copied().map(Vec2::from).collect(),
        colors: mesh.colors.iter().map(|&[red, green, blue]| Vec4::new(red, green, blue, 1.0)).collect(),
        ..Surface::default()
    };
    surface.check()?;
    if mesh.smooth {
        surface.smooth(|_| FLAT_GROUP + 1);
    }
    Ok(surface)
}

fn plain_materials(mesh: &Mesh) -> Vec<Material> {
    let plain = Material::plain(!mesh.colors.is_empty());
    if mesh.materials.is_empty() {
        return vec![plain];
    }
    mesh.materials.iter().map(|name| Material { name: name.clone(), ..plain.clone() }).collect()
}

/// `fps` is the rate of the mesh's frames, if it has several.
pub fn read(mesh: &Mesh, fps: f64, ignored: &mut Ignored) -> Result<Asset, String> {
    check(mesh)?;
    memory::check(mesh.materials.len(), "materials", size_of::<Material>())?;
    let asset = Asset { materials: plain_materials(mesh), ..Asset::default() };
    let first = surface_with(mesh, &mesh.points[0])?;
    let frames = mesh.points.len();
    if frames == 1 {
        return Ok(asset.with_mesh(first.mesh(ignored)?));
    }

    let mut cache = KeyedMeshBuilder::new(first, 0, frames)?;
    for (points, frame) in mesh.points.iter().zip(0..) {
        cache.add(surface_with(mesh, points)?, frame)?;
    }
    let (keyed_mesh, rig) = cache.finish(frames as f64 / fps, ignored)?;
    Ok(Asset { deforming: Some(keyed_mesh), rig, ..asset })
}
