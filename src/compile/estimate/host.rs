//! The most that the whole process will hold in the host's memory.
//!
//! Reading and cooking are over by the time that a scene is compiled, so what they took is measured. The rest follows
//! from counts: the tables that stay, and the largest of the steps that take memory only for a while.

use super::{Estimate, TETS_PER_NODE, bvh_per_triangle, bytes, micro_meshes};
use crate::bvh::BUILDER_BYTES_PER_BOX;
use crate::compile::{BAND_PIXELS, CompiledScene, DeviceKind, Traversal};
use crate::error::{Error, Result};
use crate::layout::{Bounds, DeformingCopy, InstancerPose, RigidCopy, SUM_DEEP};
use crate::memory::{Bytes, Resident, Room};
use crate::prepare::Shape;
use crate::scene::{Denoise, Pass, PassFilter, PassInfo};
use glam::{Vec3, Vec4};
use indicatif::DecimalBytes;
use std::fmt;

/// Open Image Denoise 2.5, as measured: its library, and its scratch up to the size at which it works in tiles.
const OIDN_BYTES: f64 = 40e6;
const OIDN_PER_PIXEL: f64 = 540.0;
const OIDN_MOST_SCRATCH: f64 = 2.1e9;
/// The colour, the albedo, the normal and the result.
const DENOISER_PICTURES: f64 = 4.0;
/// The lines in a block of an EXR under ZIP, and how many times over a thread holds the one that it compresses.
const BLOCK_LINES: f64 = 16.0;
const COPIES_OF_BLOCK: f64 = 3.5;
/// What Cryptomatte's manifest takes for each name while it is made, as measured, and the most names that it has.
const MANIFEST_PER_NAME: f64 = 170.0;
const MOST_MANIFEST_NAMES: usize = 1 << 20;

/// Larger tables take far longer to make than a card takes to open, and so wait until it is known to have room.
const MOST_EARLY_BYTES: u64 = 500_000_000;

/// What a scene is loaded for.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Frames,
    /// Only to trace lists of rays, which needs no film.
    Rays,
}

/// The bytes that a process is expected to take on the host.
pub struct HostEstimate {
    /// What it held once the scene was compiled.
    compiled: Resident,
    /// The tables and the CPU's buffers, which stay.
    tables: u64,
    /// The most beside those at any time: while the tables are built, or for a frame.
    passing: u64,
    /// The part of a frame that depends on its pixels.
    film: u64,
    /// Its part that is on one device.
    on_device: Estimate,
}

impl CompiledScene {
    /// What the host needs for a while to make one shape's tables, beside those tables.
    fn building_bytes(&self, shape: &Shape, traversal: Traversal) -> f64 {
        let triangles = shape.mesh(&self.scene).triangles.len() as f64 + self.pieces(shape);
        match (&shape.cage, traversal) {
            // The μMeshes are clipped, and then each is given its μBVH, before they are laid end to end.
            (Some(cage), _) => {
                2.0 * micro_meshes(cage, Traversal::Software) + 1.5 * self.curve_bytes(shape, traversal)
            }
            (None, Traversal::Software) => {
                triangles
                    * (BUILDER_BYTES_PER_BOX as f64 + bytes::<(Bounds, u32)>() + bvh_per_triangle(traversal))
            }
            (None, Traversal::Optix) => triangles * bytes::<(crate::layout::Fragment, Bounds)>(),
        }
    }

    fn instance_count(&self) -> f64 {
        self.arrangement.deforming.len() as f64 + self.arrangement.counts.rigid_instances as f64
    }

    /// The tables of the shapes and of the sky, as the host keeps them.
    fn shared_tables_bytes(&self) -> f64 {
        let shapes = &self.arrangement.shapes;
        let mut counted_sources = rustc_hash::FxHashSet::default();
        let sources = shapes.iter().filter(|shape| counted_sources.insert((shape.model, shape.source)));
        sources.map(|shape| self.source_bytes(shape)).sum::<f64>()
            + shapes.iter().map(|shape| self.shared_bytes(shape, Traversal::Software)).sum::<f64>()
            + self.sky_texels() as f64 * bytes::<(Vec3, f32)>()
    }

    /// What one pose takes.
    fn pose_bytes(&self) -> f64 {
        let on_host = &self.moving.on_host;
        on_host.rigid_instances as f64 * bytes::<RigidCopy>()
            + on_host.deforming.records() as f64 * bytes::<DeformingCopy>()
            + self.moving.travellers.tables.instancer_count as f64 * bytes::<InstancerPose>()
    }

    /// The most that a frame's pixels take on the host, without what the device holds of them.
    fn film_bytes(&self, device: DeviceKind) -> f64 {
        let settings = &self.scene.settings;
        let layout = self.film_layout();
        let pixels = layout.pixels as f64;
        let film = layout.bytes() as f64;
        let of_centres = settings
            .aovs
            .iter()
            .filter(|info| info.filter == PassFilter::Centre)
            .map(PassInfo::channel_count);
        let channels: usize =
            self.sampled_channels().iter().map(|set| set.names.len()).chain(of_centres).sum();
        let deep = f64::from(layout.planes_of(SUM_DEEP)) * bytes::<Vec4>();
        let raw = if settings.denoise == Denoise::Off { 0.0 } else { bytes::<Vec3>() };
        let image = pixels * (bytes::<Vec4>() + raw + deep + channels as f64 * bytes::<f32>());
        let threads = rayon::current_num_threads() as f64;
        let bands = film * (threads * BAND_PIXELS as f64 / pixels).min(1.0);
        let height = f64::from(settings.window().size.height);
        let blocks = COPIES_OF_BLOCK * image * (threads * BLOCK_LINES / height).min(1.0);

        let pictures = DENOISER_PICTURES * pixels * bytes::<Vec3>();
        let oidn = OIDN_BYTES + (pixels * OIDN_PER_PIXEL).min(OIDN_MOST_SCRATCH);
        let (denoiser, denoised) = match (settings.denoise, device) {
            (Denoise::Off, _) => (0.0, 0.0),
            (Denoise::Oidn, _) | (Denoise::Auto, DeviceKind::Cpu) => (oidn, pictures),
            _ => (0.0, pictures),
        };

        // A long frame keeps a copy of its film for a checkpoint. A short one is developed while the last is written.
        film.max(image) + image + bands + blocks + denoiser + denoised
    }

    fn manifest_bytes(&self) -> f64 {
        let has_mattes = self.scene.settings.aovs.has(Pass::Cryptomatte);
        if has_mattes {
            self.scene.copies.len().min(MOST_MANIFEST_NAMES) as f64 * MANIFEST_PER_NAME
        } else {
            0.0
        }
    }

    /// Makes the tables for a kind of device that is not open yet, if they are small and surely fit.
    ///
    /// Nothing is reported, since whoever loads the scene makes any that are missing.
    pub fn make_tables_early(&mut self, device: DeviceKind) {
        let estimate = self.host_estimate(device, Purpose::Rays);
        if estimate.tables + estimate.passing <= MOST_EARLY_BYTES
            && estimate.check(None).is_ok()
            && self.device_scene(device.traversal()).is_ok()
        {
            self.early_table_bytes = estimate.tables;
        }
    }

    /// Measures again what the process holds, now that a device's driver is a part of that.
    pub fn measure_resident(&mut self) {
        self.resident = Resident::measure();
    }

    pub fn host_estimate(&self, device: DeviceKind, purpose: Purpose) -> HostEstimate {
        let traversal = device.traversal();
        let instances = self.instance_count();
        let on_device = self.estimate(device);
        let has_frames = purpose == Purpose::Frames;

        // In the top BVH's topology, each instance has its number and a share of a node's word.
        let has_top_bvh = traversal == Traversal::Software;
        let top_bvh = if has_top_bvh { bytes::<u32>() * (1.0 + 1.0 / TETS_PER_NODE) } else { 0.0 };
        let rigid_instances = self.arrangement.counts.rigid_instances as f64;
        let rigid_records = rigid_instances * bytes::<RigidCopy>();
        let host_tables = self.shared_tables_bytes() + rigid_records + instances * top_bvh;
        // The CPU reads the host's tables where they lie, so it adds only what each copy has of its own.
        let is_cpu = device == DeviceKind::Cpu;
        let own_of_copies =
            |shape: &Shape| shape.copies.len() as f64 * self.copy_bytes(shape, traversal, true);
        let posed_records = if self.moving.has_rigid() { rigid_records } else { 0.0 };
        let rigid = posed_records + rigid_instances * super::per_instance(traversal);
        let buffers =
            if is_cpu { rigid + self.arrangement.shapes.iter().map(own_of_copies).sum::<f64>() } else { 0.0 };

        let shapes = self.arrangement.shapes.iter().map(|shape| self.building_bytes(shape, traversal));
        let top_builder = if has_top_bvh { BUILDER_BYTES_PER_BOX as f64 } else { 0.0 };
        let sky_builder = self.sky_texels() as f64 * bytes::<f32>();
        // The rigid records and the CPU's buffers come only once the BVHs are built.
        let building =
            shapes.fold(instances * top_builder, f64::max).max(sky_builder) - rigid_records - buffers;

        let device_film =
            if is_cpu { (self.film_layout().bytes() + self.centre_pass_bytes()) as f64 } else { 0.0 };
        let film = if has_frames { device_film + self.film_bytes(device) } else { 0.0 };
        let rendering = self.manifest_bytes() + film + self.pose_bytes();
        let pages = if is_cpu { self.materials.paged.tables.device_bytes() } else { 0 };
        HostEstimate {
            compiled: self.resident,
            tables: ((host_tables + buffers) as u64 + pages).saturating_sub(self.early_table_bytes),
            passing: building.max(rendering) as u64,
            film: film as u64,
            on_device,
        }
    }
}

impl HostEstimate {
    /// The peak of the whole process.
    pub fn total(&self) -> u64 {
        self.compiled.peak.max(self.compiled.now + self.tables + self.passing)
    }

    /// The bytes that stay for as long as the scene is loaded.
    pub fn tables(&self) -> u64 {
        self.tables
    }

    /// Refuses a scene that the host has no room for. After an edit, it takes the place of `earlier_tables`, and
    /// what it builds or renders is taken to fit as it did before.
    pub fn check(&self, earlier_tables: Option<u64>) -> Result<()> {
        let more =
            earlier_tables.map_or(self.tables + self.passing, |earlier| self.tables.saturating_sub(earlier));
        if more == 0 {
            return Ok(());
        }
        let device = self.on_device.device.name();
        Room::now().check(more, "this shot", "about").map_err(|cause| {
            Error::Memory(format!(
                "{cause}. Its frames take {}, and its buffers on {device} {}. Use fewer copies, coarser grids, a smaller picture or fewer passes",
                DecimalBytes(self.film),
                self.on_device
            ))
        })
    }
}

impl fmt::Display for HostEstimate {
    fn fmt(&self, text: &mut fmt::Formatter) -> fmt::Result {
        write!(text, "about {}, {} for frames", Bytes(self.total()), DecimalBytes(self.film))
    }
}
