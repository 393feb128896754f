//! How much memory a shot will take, from its counts alone, so that it can be refused before any is spent.
//!
//! The sizes of OptiX's structures were measured with driver 580 on an H100.

use super::optix;
use crate::error::{Error, Result};
use crate::layout::{
    Affine, Bounds, BvhNode, CageLeaf, CagedCopy, Fragment, GpuInstance, MicroMesh, Placed, RigidCopy, Tet,
    Triangle, WindPhases,
};
use crate::pack::{Packed, PackedShape};
use crate::scene::Mode;
use glam::{Vec3, Vec4};
use indicatif::DecimalBytes;
use std::fmt;

const TRIANGLES_PER_NODE: f64 = 8.0;
const TETS_PER_NODE: f64 = 4.5;
/// Clipping with an overlap of ε adds this many times ε to a cage's fragments.
const OVERLAP_GROWTH: f64 = 4.0;
const GAS_PER_TRIANGLE: f64 = 130.0;
const GAS_PER_MESH: f64 = 1024.0;
/// Not compacted, or with the room to refit.
const MOVING_GAS_PER_TRIANGLE: f64 = 150.0;
/// With their scratch.
const IAS_PER_INSTANCE: f64 = 256.0;
const GAS_PER_BOX: f64 = 150.0;
const NAMED_ASSETS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Traversal {
    /// The `cuda` and `cpu` back ends.
    Own,
    Optix,
}

pub struct Estimate<'a> {
    /// Heaviest first.
    assets: Vec<(&'a str, u64)>,
    /// The film, the sky and the textures.
    pictures: u64,
}

fn bytes<T>() -> f64 {
    size_of::<T>() as f64
}

/// A static BVH's share of each triangle.
fn tree_per_triangle(traversal: Traversal) -> f64 {
    if traversal == Traversal::Own { bytes::<BvhNode>() / TRIANGLES_PER_NODE } else { GAS_PER_TRIANGLE }
}

fn per_instance(traversal: Traversal) -> f64 {
    match traversal {
        Traversal::Own => bytes::<(Placed, Bounds)>() + bytes::<BvhNode>() / TETS_PER_NODE,
        Traversal::Optix => bytes::<GpuInstance>() + IAS_PER_INSTANCE,
    }
}

/// What all copies share.
fn shared(packed: &Packed, shape: &PackedShape, traversal: Traversal) -> f64 {
    let (mesh, triangles) = (&shape.mesh, shape.mesh.triangles.len() as f64);
    let attributes = size_of_val(&mesh.positions[..])
        + size_of_val(&mesh.normals[..])
        + size_of_val(&mesh.uvs[..])
        + size_of_val(&mesh.colors[..]);
    let source =
        (attributes + size_of_val(&shape.skin().influences[..])) as f64 + triangles * bytes::<Triangle>();
    let Some(cage) = shape.cage else {
        return source
            + triangles
                * (bytes::<Fragment>()
                    + if shape.mode.is_none() { tree_per_triangle(traversal) } else { 0.0 });
    };
    let (tets, vertices) =
        (cage.tets.len() as f64, cage.meshes.iter().map(|micro| micro.vertices.len()).sum::<usize>() as f64);
    let set = |traversal| {
        let per_mesh = bytes::<MicroMesh>()
            + if traversal == Traversal::Own { bytes::<BvhNode>() / 2.0 } else { GAS_PER_MESH };
        tets * per_mesh
            + vertices * bytes::<Vec3>()
            + cage.fragments() as f64 * (bytes::<Fragment>() + tree_per_triangle(traversal))
    };
    let instanced = if shape.mode == Some(Mode::Fast) {
        set(traversal) * (1.0 + OVERLAP_GROWTH * shape.epsilon)
    } else {
        0.0
    };
    let world = if packed.loads_world_fragments(shape) { set(Traversal::Own) } else { 0.0 };
    source
        + instanced
        + world
        + tets * bytes::<(Tet, CageLeaf)>()
        + (cage.vertices.len() + cage.leads.len()) as f64 * bytes::<Vec3>()
}

/// What each deforming copy adds.
fn per_copy(packed: &Packed, shape: &PackedShape, traversal: Traversal) -> f64 {
    let joints =
        if shape.skin().is_empty() { 0 } else { packed.shot.models[shape.model].asset.rig.joints.len() };
    let trees = match (shape.cage.map(|cage| cage.tets.len() as f64), traversal) {
        (Some(tets), Traversal::Own) => (tets / TETS_PER_NODE).ceil() * bytes::<BvhNode>(),
        (Some(tets), _) if optix::instances_tets(packed) => tets * (per_instance(traversal) + bytes::<u32>()),
        (Some(tets), _) => tets * (bytes::<(Bounds, u32)>() + GAS_PER_BOX),
        (None, Traversal::Own) => shape.mesh.triangles.len() as f64 * tree_per_triangle(traversal),
        (None, _) => shape.mesh.triangles.len() as f64 * MOVING_GAS_PER_TRIANGLE,
    };
    let records = bytes::<(CagedCopy, WindPhases, u32)>() + per_instance(traversal);
    trees + records + shape.moving_vertices() as f64 * bytes::<Vec3>() + joints as f64 * bytes::<Affine>()
}

impl<'a> Estimate<'a> {
    pub fn of(packed: &'a Packed, traversal: Traversal) -> Self {
        let shot = packed.shot;
        let mut sums = vec![0.0; shot.models.len()];
        for shape in &packed.shapes {
            sums[shape.model] += shared(packed, shape, traversal)
                + shape.copies.len() as f64 * per_copy(packed, shape, traversal);
        }
        for model in packed.models_with_rigid_parts() {
            sums[model] += shot.models[model].asset.parts.len() as f64
                * (bytes::<RigidCopy>() + per_instance(traversal));
        }
        let mut assets: Vec<_> = shot
            .models
            .iter()
            .zip(sums)
            .map(|(model, sum)| (model.name.as_str(), sum as u64))
            .filter(|asset| asset.1 > 0)
            .collect();
        assets.sort_by_key(|asset| std::cmp::Reverse(asset.1));
        let size = shot.settings.size;
        let film = if packed.with_reference {
            0
        } else {
            size.width as usize * size.height as usize * size_of::<Vec4>()
        };
        let sky = shot.sky.image.as_ref().map_or(0, |image| image.texels.len() * size_of::<(Vec3, f32)>());
        let textures: usize = packed.look.images.iter().map(|image| image.as_raw().len()).sum();
        Self { assets, pictures: (film + sky + textures) as u64 }
    }

    pub fn total(&self) -> u64 {
        self.pictures + self.assets.iter().map(|asset| asset.1).sum::<u64>()
    }

    pub fn check(&self, device: &str, free: u64) -> Result<()> {
        if self.total() <= free {
            return Ok(());
        }
        Err(Error::Memory(format!(
            "the shot does not fit on {device}, where {free} bytes ({}) are free. It needs {self}. Use fewer copies, coarser grids or another mode",
            DecimalBytes(free)
        )))
    }
}

impl fmt::Display for Estimate<'_> {
    fn fmt(&self, text: &mut fmt::Formatter) -> fmt::Result {
        write!(text, "about {} bytes ({})", self.total(), DecimalBytes(self.total()))?;
        for (name, bytes) in self.assets.iter().take(NAMED_ASSETS) {
            write!(text, ", {} for `{name}`", DecimalBytes(*bytes))?;
        }
        write!(text, ", {} for the film, sky and textures", DecimalBytes(self.pictures))
    }
}
