//! How much memory a shot will take, from its counts alone, so that it can be refused before any is spent.
//!
//! The sizes of OptiX's structures were measured with driver 580 on an H100.

use super::optix;
use crate::compile::{Packed, PackedShape};
use crate::error::{Error, Result};
use crate::layout::{
    Affine, Bounds, BvhNode, CageLeaf, DeformingCopy, Fragment, GpuInstance, MicroMesh, RigidCopy, Tet,
    TopLeaf, Triangle, WindPhases,
};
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
/// While a whole mesh's GAS is built.
const STAGING_PER_TRIANGLE: f64 = 130.0;
const EXACT_GAS_PER_TRIANGLE: f64 = 105.0;
/// With their scratch.
const IAS_PER_INSTANCE: f64 = 256.0;
const GAS_PER_BOX: f64 = 130.0;
/// The paths that the `cuda` back end has under way on an H100. Smaller cards have fewer.
const PATHS_BYTES: usize = 30_000_000;
const NAMED_ASSETS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Cpu,
    Cuda,
    Optix,
}

pub struct Estimate<'a> {
    /// Heaviest first.
    assets: Vec<(&'a str, u64)>,
    /// The film, the sky, the textures and the paths.
    pictures: u64,
}

fn bytes<T>() -> f64 {
    size_of::<T>() as f64
}

/// A static BVH's share of each triangle.
fn tree_per_triangle(kind: Kind) -> f64 {
    if kind != Kind::Optix { bytes::<BvhNode>() / TRIANGLES_PER_NODE } else { GAS_PER_TRIANGLE }
}

fn per_instance(kind: Kind) -> f64 {
    match kind {
        Kind::Cpu | Kind::Cuda => bytes::<(TopLeaf, Bounds)>() + bytes::<BvhNode>() / TETS_PER_NODE,
        Kind::Optix => bytes::<GpuInstance>() + IAS_PER_INSTANCE,
    }
}

/// What all copies share.
fn shared(packed: &Packed, shape: &PackedShape, kind: Kind) -> f64 {
    let (mesh, triangles) = (&shape.mesh, shape.mesh.triangles.len() as f64);
    let attributes = size_of_val(&mesh.positions[..])
        + size_of_val(&mesh.normals[..])
        + size_of_val(&mesh.tangents[..])
        + size_of_val(&mesh.uvs[..])
        + size_of_val(&mesh.colors[..]);
    let splats = packed.scene.models[shape.model].asset.splats();
    let splats = splats.map_or(0, |own| size_of_val(&own.windows[..]) + size_of_val(&own.harmonics[..]));
    let own = (attributes + splats + mesh.binding.bytes()) as f64 + triangles * bytes::<Triangle>();
    let source = if shape.twin.is_some() { 0.0 } else { own };
    let Some(cage) = shape.cage else {
        return source
            + triangles
                * (bytes::<Fragment>() + if shape.mode.is_none() { tree_per_triangle(kind) } else { 0.0 });
    };
    let (tets, vertices) =
        (cage.tets.len() as f64, cage.meshes.iter().map(|micro| micro.vertices.len()).sum::<usize>() as f64);
    let set = |kind| {
        let per_mesh =
            bytes::<MicroMesh>() + if kind != Kind::Optix { bytes::<BvhNode>() / 2.0 } else { GAS_PER_MESH };
        tets * per_mesh
            + vertices * bytes::<Vec3>()
            + cage.fragments() as f64 * (bytes::<Fragment>() + tree_per_triangle(kind))
    };
    let instanced =
        if shape.mode == Some(Mode::Fast) { set(kind) * (1.0 + OVERLAP_GROWTH * shape.epsilon) } else { 0.0 };
    let world = if packed.loads_world_fragments(shape) { set(Kind::Cpu) } else { 0.0 };
    source
        + instanced
        + world
        + tets * bytes::<(Tet, CageLeaf)>()
        + cage.vertices.len() as f64 * bytes::<Vec3>()
        + cage.binding.bytes() as f64
        + if packed.scene.models[shape.model].asset.is_simulated() {
            cage.binding.keys.len() as f64 * bytes::<Affine>()
        } else {
            0.0
        }
}

/// What each deforming copy adds.
fn per_copy(packed: &Packed, shape: &PackedShape, kind: Kind) -> f64 {
    let joints = if shape.mesh.binding.has_joints() {
        packed.scene.models[shape.model].asset.rig.joints.len()
    } else {
        0
    };
    let trees = match (shape.cage.map(|cage| cage.tets.len() as f64), kind) {
        (Some(tets), Kind::Cpu | Kind::Cuda) => (tets / TETS_PER_NODE).ceil() * bytes::<BvhNode>(),
        (Some(tets), _) if optix::instances_tets(packed) => tets * (per_instance(kind) + bytes::<u32>()),
        (Some(tets), _) => tets * (bytes::<(Bounds, u32)>() + GAS_PER_BOX),
        (None, Kind::Cpu | Kind::Cuda) => shape.mesh.triangles.len() as f64 * tree_per_triangle(kind),
        (None, _) => shape.mesh.triangles.len() as f64 * EXACT_GAS_PER_TRIANGLE,
    };
    let records = bytes::<(DeformingCopy, WindPhases, u32)>() + per_instance(kind);
    trees + records + shape.moving_vertices() as f64 * bytes::<Vec3>() + joints as f64 * bytes::<Affine>()
}

impl<'a> Estimate<'a> {
    pub fn of(packed: &'a Packed, kind: Kind) -> Self {
        let shot = packed.scene;
        let mut sums = vec![0.0; shot.models.len()];
        for (shape, glow) in packed.shapes.iter().zip(&packed.glows) {
            sums[shape.model] += glow.bytes() as f64
                + shared(packed, shape, kind)
                + shape.copies.len() as f64 * per_copy(packed, shape, kind);
        }
        for (model, instances) in packed.rigid_instances() {
            sums[model] += instances as f64 * (bytes::<RigidCopy>() + per_instance(kind));
        }
        let whole = packed.shapes.iter().filter(|shape| kind == Kind::Optix && shape.cage.is_none());
        if let Some(largest) = whole.max_by_key(|shape| shape.mesh.triangles.len()) {
            sums[largest.model] += largest.mesh.triangles.len() as f64 * STAGING_PER_TRIANGLE;
        }
        let mut assets: Vec<_> = shot
            .models
            .iter()
            .zip(sums)
            .map(|(model, sum)| (model.name.as_str(), sum as u64))
            .filter(|asset| asset.1 > 0)
            .collect();
        assets.sort_by_key(|asset| std::cmp::Reverse(asset.1));
        let film = if packed.with_reference {
            0
        } else {
            shot.settings.window().pixels() * packed.job(0).planes as usize * size_of::<Vec4>()
        };
        let sky = shot.sky.image.as_ref().map_or(0, |image| image.texels.len() * size_of::<(Vec3, f32)>());
        let textures: usize = packed.look.images.iter().map(|image| size_of_val(&image.texels[..])).sum();
        let paths = if kind == Kind::Cuda && film > 0 { PATHS_BYTES } else { 0 };
        Self {
            assets,
            pictures: (paths + film + sky + textures + size_of_val(&packed.light_tree.nodes[..])) as u64,
        }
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
        write!(text, ", {} for images and paths", DecimalBytes(self.pictures))
    }
}
