//! How much of a device's memory a scene will take, from its counts alone, so that it can be refused before any is spent.
//!
//! The sizes of OptiX's structures were measured with driver 580 on an H100.

mod host;

pub use host::Purpose;

use super::{CompiledScene, DeviceKind, MeshLightTables, RigTables, Traversal};
use crate::cook::{self, Cage};
use crate::error::{Error, Result};
use crate::layout::{
    Affine, Bounds, BvhNode, CUDA_WAVEFRONT_BYTES, CageLeaf, CurveTet, DeformingCopy, Flex, Fragment,
    FragmentCutout, GpuInstance, Hit, MicroMesh, OPTIX_WAVEFRONT_BYTES, RayQuery, RigidCopy, Tet, TopLeaf,
    Triangle, WindPhases,
};
use crate::prepare::Shape;
use crate::scene::{Mode, Pass, PassFilter};
use glam::Vec3;
use indicatif::DecimalBytes;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use std::fmt;

/// How full the nodes of Tetrace's own BVHs are.
const TRIANGLES_PER_NODE: f64 = 8.0;
const PIECES_PER_NODE: f64 = 5.5;
const TETS_PER_NODE: f64 = 4.5;
/// Clipping with an overlap of ε adds this many times ε to a cage's fragments.
const OVERLAP_GROWTH: f64 = 4.0;
/// The bytes of a static GAS.
const GAS_PER_TRIANGLE: f64 = 130.0;
const GAS_PER_MESH: f64 = 1024.0;
/// The further bytes that are held while a whole mesh's GAS is built.
const STAGING_PER_TRIANGLE: f64 = 130.0;
/// The bytes of a GAS that is refitted.
const EXACT_GAS_PER_TRIANGLE: f64 = 105.0;
/// The bytes of the structures that are rebuilt, with their scratch.
const IAS_PER_INSTANCE: f64 = 256.0;
const GAS_PER_BOX: f64 = 130.0;
/// The bytes of a fragment's opacity micromap and its index, in foliage.
const MICROMAP_PER_FRAGMENT: f64 = 64.0;
/// The multiprocessors of an H100. A card with fewer has fewer paths under way.
const MULTIPROCESSORS: usize = 132;
/// About the bytes of one path, with its rays and its places in the queues.
const BYTES_PER_PATH: usize = 400;
/// How many of the heaviest assets a message names.
const NAMED_ASSETS: usize = 3;

/// The bytes that a scene is expected to take on one kind of device.
pub struct Estimate {
    device: DeviceKind,
    /// Each asset's name and bytes, heaviest first.
    assets: Vec<(String, u64)>,
    /// The bytes of the film, the environment, the textures, the light tree and the paths.
    images_and_paths: u64,
    /// The bytes of what moves copies through the world.
    travel: u64,
    /// The grids of one frame.
    volumes: u64,
    /// The pool and the table of the paged images.
    pages: u64,
}

fn bytes<T>() -> f64 {
    size_of::<T>() as f64
}

/// A static BVH's share of each triangle.
fn bvh_per_triangle(traversal: Traversal) -> f64 {
    match traversal {
        Traversal::Software => bytes::<BvhNode>() / TRIANGLES_PER_NODE,
        Traversal::Optix => GAS_PER_TRIANGLE,
    }
}

/// The top level's share of each of its items.
fn per_instance(traversal: Traversal) -> f64 {
    match traversal {
        Traversal::Software => bytes::<TopLeaf>() + bytes::<BvhNode>() / TETS_PER_NODE,
        Traversal::Optix => bytes::<GpuInstance>() + IAS_PER_INSTANCE,
    }
}

/// One set of a cage's μMeshes, with no overlap.
fn micro_meshes(cage: &Cage, traversal: Traversal) -> f64 {
    let bvh_per_mesh = match traversal {
        Traversal::Software => bytes::<BvhNode>() / 2.0,
        Traversal::Optix => GAS_PER_MESH,
    };
    let vertices: usize = cage.meshes.iter().map(|micro_mesh| micro_mesh.vertices.len()).sum();
    cage.tets.len() as f64 * (bytes::<MicroMesh>() + bvh_per_mesh)
        + vertices as f64 * bytes::<Vec3>()
        + cage.fragments() as f64 * (bytes::<Fragment>() + bvh_per_triangle(traversal))
}

/// The share of a cage's fragments that is left once its tets refer to unclipped triangles.
fn unclipped_share(cage: &Cage) -> f64 {
    let triangles = |tet: &cook::MicroMesh| tet.fragments.chunk_by(|a, b| a.source == b.source).count();
    cage.meshes.par_iter().map(triangles).sum::<usize>() as f64 / cage.fragments().max(1) as f64
}

/// The paths that a device has under way in a film of this many pixels.
fn paths(device: DeviceKind, pixels: usize) -> usize {
    let per_multiprocessor = match device {
        DeviceKind::Cpu => return 0,
        DeviceKind::Cuda => CUDA_WAVEFRONT_BYTES,
        DeviceKind::Optix => OPTIX_WAVEFRONT_BYTES,
    };
    (MULTIPROCESSORS * per_multiprocessor as usize).min(pixels * BYTES_PER_PATH) + pixels * size_of::<u32>()
}

fn mesh_light(tables: &MeshLightTables) -> f64 {
    let MeshLightTables { nodes, leaves, starts, fragments, .. } = tables;
    (size_of_val(&**nodes) + size_of_val(&**leaves) + size_of_val(&**starts) + size_of_val(&**fragments))
        as f64
}

impl CompiledScene {
    /// A shape's source mesh, which its levels of detail share.
    fn source_bytes(&self, shape: &Shape) -> f64 {
        let mesh = shape.mesh(&self.scene);
        let attributes = size_of_val(&mesh.positions[..])
            + size_of_val(&mesh.normals[..])
            + size_of_val(&mesh.tangents[..])
            + size_of_val(&mesh.uvs[..])
            + mesh.primvars.len() * mesh.positions.len() * size_of::<glam::Vec4>()
            + size_of_val(&mesh.colors[..]);
        let splats = self.scene.models[shape.model].asset.splats();
        let splats =
            splats.map_or(0, |splats| size_of_val(&splats.windows[..]) + size_of_val(&splats.harmonics[..]));
        let rig = &self.scene.models[shape.model].asset.rig;
        let rig = if mesh.binding.has_joints() { RigTables::bytes_for(rig) } else { 0 };
        let plant = self.scene.models[shape.model].plant.as_ref().map_or(0, |plant| plant.beams.bytes());
        (attributes
            + splats
            + rig
            + plant
            + size_of_val(&mesh.segments[..])
            + mesh.binding.bytes()
            + mesh.triangles.len() * size_of::<Triangle>()) as f64
    }

    /// What alpha maps add to one set of a shape's fragments, of which there are this many.
    fn cutout_bytes(&self, shape: &Shape, fragments: usize, traversal: Traversal) -> f64 {
        let micromap = if traversal == Traversal::Optix { MICROMAP_PER_FRAGMENT } else { 0.0 };
        if self.mesh_alpha(shape).has_cutouts {
            fragments as f64 * (bytes::<FragmentCutout>() + micromap)
        } else {
            0.0
        }
    }

    /// About how many pieces a shape's curves are cut into.
    fn pieces(&self, shape: &Shape) -> f64 {
        let Some(curves) = shape.curves else { return 0.0 };
        let arcs = shape.cage.as_ref().map_or(shape.mesh(&self.scene).segments.len(), |cage| cage.arcs.len());
        // A level has a quarter of the strands, and those are too stout to be cut much.
        let kept = arcs >> (2 * curves.thinning);
        (if curves.thinning == 0 { super::curves::piece_budget(kept) } else { 2 * kept }) as f64
    }

    /// What all copies of a shape share of its curves.
    fn curve_bytes(&self, shape: &Shape, traversal: Traversal) -> f64 {
        let bvh = match (shape.mode, traversal) {
            (Some(Mode::Exact), _) => 0.0,
            (None, Traversal::Optix) => GAS_PER_BOX,
            _ => bytes::<BvhNode>() / PIECES_PER_NODE,
        };
        let tets = shape.cage.as_ref().map_or(0, |cage| cage.curve_tets.len()) as f64;
        let flexes = if shape.is_stirred() { shape.moving_vertices(&self.scene) as f64 } else { 0.0 };
        self.pieces(shape) * (bytes::<Fragment>() + bvh)
            + tets * bytes::<CurveTet>()
            + flexes * bytes::<Flex>()
    }

    /// The rest of what all copies of a shape share.
    fn shared_bytes(&self, shape: &Shape, traversal: Traversal) -> f64 {
        self.curve_bytes(shape, traversal) + self.surface_bytes(shape, traversal)
    }

    fn surface_bytes(&self, shape: &Shape, traversal: Traversal) -> f64 {
        let Some(cage) = &shape.cage else {
            let static_bvh = if shape.mode.is_none() { bvh_per_triangle(traversal) } else { 0.0 };
            let triangles = shape.mesh(&self.scene).triangles.len();
            return triangles as f64 * (bytes::<Fragment>() + static_bvh)
                + self.cutout_bytes(shape, triangles, traversal);
        };
        let mut sum = cage.tets.len() as f64 * bytes::<(Tet, CageLeaf)>()
            + cage.vertices.len() as f64 * bytes::<Vec3>()
            + cage.binding.bytes() as f64;
        if shape.mode == Some(Mode::Fast) {
            let clipped = micro_meshes(cage, traversal) * (1.0 + OVERLAP_GROWTH * shape.epsilon)
                + self.cutout_bytes(shape, cage.fragments(), traversal);
            sum += clipped * if traversal == Traversal::Software { unclipped_share(cage) } else { 1.0 };
        }
        if self.expects_world_tets(shape) {
            sum += micro_meshes(cage, Traversal::Software);
            sum += self.cutout_bytes(shape, cage.fragments(), Traversal::Software);
        }
        if self.scene.models[shape.model].asset.is_simulated() {
            sum += cage.binding.keys.len() as f64 * bytes::<Affine>();
        }
        sum
    }

    /// What each deforming copy adds. With `has_fast_tets`, OptiX makes every tet of the scene an instance.
    fn copy_bytes(&self, shape: &Shape, traversal: Traversal, has_fast_tets: bool) -> f64 {
        let tets = shape.tets() as f64;
        let triangles = shape.mesh(&self.scene).triangles.len() as f64;
        let bvh = match (shape.cage.is_some(), traversal) {
            (true, Traversal::Software) => (tets / TETS_PER_NODE).ceil() * bytes::<BvhNode>(),
            (true, Traversal::Optix) if has_fast_tets => tets * (per_instance(traversal) + bytes::<u32>()),
            (true, Traversal::Optix) => tets * (bytes::<(Bounds, u32)>() + GAS_PER_BOX),
            (false, Traversal::Software) => {
                triangles * bvh_per_triangle(traversal)
                    + self.pieces(shape) * bytes::<BvhNode>() / PIECES_PER_NODE
            }
            (false, Traversal::Optix) if shape.curves.is_some() => {
                (triangles + self.pieces(shape)) * (bytes::<Bounds>() + GAS_PER_BOX)
            }
            (false, Traversal::Optix) => triangles * EXACT_GAS_PER_TRIANGLE,
        };
        let records = bytes::<(DeformingCopy, WindPhases, u32)>() + per_instance(traversal);
        let vertices = shape.posed_vertices(&self.scene) as f64 * bytes::<Vec3>();
        let branches = shape.branches(&self.scene) as f64 * bytes::<crate::layout::BranchPose>();
        bvh + records + vertices + branches + shape.joints(&self.scene) as f64 * bytes::<Affine>()
    }

    fn bytes_by_model(&self, traversal: Traversal) -> Vec<f64> {
        let scene = &*self.scene;
        let shapes = &self.arrangement.shapes;
        let has_fast_tets = shapes.iter().any(|shape| shape.mode == Some(Mode::Fast));
        let mut sums = vec![0.0; scene.models.len()];
        let mut counted_sources = FxHashSet::default();
        for (shape, light) in shapes.iter().zip(&self.mesh_lights) {
            if counted_sources.insert((shape.model, shape.source)) {
                sums[shape.model] += self.source_bytes(shape);
            }
            sums[shape.model] += mesh_light(light)
                + shape.plant(scene).map_or(0, |(_, binding)| binding.bytes()) as f64
                + self.shared_bytes(shape, traversal)
                + shape.copies.len() as f64 * self.copy_bytes(shape, traversal, has_fast_tets);
            sums[shape.model] += shape.instances as f64 * (bytes::<RigidCopy>() + per_instance(traversal));

            // A copy has one row, but each of its instances refers to it.
            let row_width = scene.models[shape.model].variety.row_width();
            if row_width > 0 {
                let words = shape.copies.len() as u64 * u64::from(row_width + 1) + shape.instances;
                sums[shape.model] += words as f64 * bytes::<u32>();
            }
        }

        // OptiX builds one whole mesh at a time, so the largest sets the peak.
        let triangles = |shape: &Shape| shape.mesh(scene).triangles.len();
        let whole_meshes =
            shapes.iter().filter(|shape| traversal == Traversal::Optix && shape.cage.is_none());
        if let Some(largest) = whole_meshes.max_by_key(|shape| triangles(shape)) {
            sums[largest.model] += triangles(largest) as f64 * STAGING_PER_TRIANGLE;
        }
        sums
    }

    fn sky_texels(&self) -> usize {
        let domes = self.scene.environment.domes.iter().filter_map(|dome| Some(&dome.emitter.image()?.map));
        domes.chain(&self.scene.environment.image).map(|map| map.texels.len()).sum()
    }

    /// The bytes on a device of the rays through a frame's pixels' centres, with their hits and those hits' places.
    pub fn centre_pass_bytes(&self) -> usize {
        let settings = &self.scene.settings;
        if settings.aovs.iter().all(|pass| pass.filter != PassFilter::Centre) {
            return 0;
        }
        // Motion needs the places in the next frame and in the last as well.
        let places = if settings.aovs.has(Pass::Motion) { 3 } else { 1 };
        settings.window().pixels() * (size_of::<(RayQuery, Hit)>() + places * size_of::<Vec3>())
    }

    pub fn estimate(&self, device: DeviceKind) -> Estimate {
        let sums = self.bytes_by_model(device.traversal());
        let named = self.scene.models.iter().zip(sums).map(|(model, sum)| (model.name.clone(), sum as u64));
        let mut assets: Vec<(String, u64)> = named.filter(|&(_, bytes)| bytes > 0).collect();
        assets.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));

        // Validation takes no samples.
        let film =
            if self.with_reference { 0 } else { self.film_layout().bytes() + self.centre_pass_bytes() };
        let paths = if film > 0 { paths(device, self.film_layout().pixels) } else { 0 };
        let environment = self.sky_texels() * size_of::<(Vec3, f32)>();
        let lights = size_of_val(&*self.light_tree.nodes)
            + size_of_val(&*self.light_tables.values)
            + size_of_val(&*self.links.copy_classes);
        let images_and_paths = paths + film + environment + self.materials.texel_bytes() + lights;
        let travel = self.moving.travellers.tables.bytes() as u64;
        Estimate {
            device,
            assets,
            images_and_paths: images_and_paths as u64,
            travel,
            volumes: self.grids.last().bytes() as u64,
            pages: self.materials.paged.tables.device_bytes(),
        }
    }
}

impl Estimate {
    pub fn total(&self) -> u64 {
        self.images_and_paths
            + self.pages
            + self.travel
            + self.volumes
            + self.assets.iter().map(|(_, bytes)| bytes).sum::<u64>()
    }

    /// Refuses a scene that needs more than is free.
    pub fn check(&self, free: u64) -> Result<()> {
        if self.total() <= free {
            return Ok(());
        }
        Err(Error::Memory(format!(
            "the shot does not fit on {}, where {free} bytes ({}) are free. It needs {self}. Use fewer copies, coarser grids or another mode",
            self.device.name(),
            DecimalBytes(free)
        )))
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, text: &mut fmt::Formatter) -> fmt::Result {
        write!(text, "about {} bytes ({})", self.total(), DecimalBytes(self.total()))?;
        for (name, bytes) in self.assets.iter().take(NAMED_ASSETS) {
            write!(text, ", {} for `{name}`", DecimalBytes(*bytes))?;
        }
        if self.travel > 0 {
            write!(text, ", {} for the copies' motion", DecimalBytes(self.travel))?;
        }
        if self.volumes > 0 {
            write!(text, ", {} for volumes", DecimalBytes(self.volumes))?;
        }
        if self.pages > 0 {
            write!(text, ", {} for the pages that `texture_memory` allows", DecimalBytes(self.pages))?;
        }
        write!(text, ", {} for images and paths", DecimalBytes(self.images_and_paths))
    }
}
