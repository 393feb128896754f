//! What a renderer asks of any device.

use super::array::{DeviceArray, RayList};
use crate::cancel::Canceller;
use crate::compile::{DeviceScene, Pose};
use crate::error::Result;
use crate::layout::{Hit, RayQuery, Seam, SeamCounts};
use glam::{Vec3, Vec4};
use std::ops::Range;
use std::time::Duration;

/// Longer lists of rays or hits go in parts, which bounds the memory that they take.
pub const RAYS_AT_ONCE: usize = 1 << 19;

/// How long a device took to reach a pose.
#[derive(Clone, Copy, Debug, Default)]
pub struct PoseTimes {
    /// Moving the vertices.
    pub animate: Duration,
    /// Building or refitting every BVH that moves.
    pub build: Duration,
}

/// The memory that a device holds.
#[derive(Clone, Copy, Debug)]
pub struct MemoryUse {
    /// What Tetrace's own buffers hold now.
    pub held: u64,
    /// The most that they have held at once, scratch included.
    pub peak: u64,
    /// What is in use on the whole card now, with the driver's context and any other process.
    pub card: Option<u64>,
    /// The bytes of textures' pages that it has loaded. A page counts each time that it is loaded.
    pub texture_bytes_read: u64,
}

/// The rows of a frame that one device samples: every `step`th, from `first` on.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    pub first: u32,
    pub step: u32,
}

/// Samples to add to every pixel of some rows. Sample zero clears the film first.
#[derive(Clone, Debug)]
pub struct Samples {
    pub numbers: Range<u32>,
    pub seed: u32,
    pub rows: Rows,
}

/// Bundles of rays to send at the seams that are loaded. `layout::SeamJob` describes each field.
#[derive(Clone, Copy, Debug)]
pub struct SeamTest {
    pub bundles: u32,
    pub seed: u32,
    pub is_closed: bool,
    pub aimed: f32,
}

/// What a list of rays has hit.
pub struct LocatedHits {
    pub hits: DeviceArray<Hit>,
    /// For each of some poses, where each hit is in it.
    pub points: Vec<DeviceArray<Vec3>>,
}

/// A device with a scene on it. A call that is out of order, or whose arguments do not suit that scene, is an error.
///
/// Rays and points are relative to the camera.
pub trait Backend: Send {
    /// Takes a scene in place of the last, and uploads only the tables that it does not have yet.
    /// If that fails, it is left with no scene.
    fn upload(&mut self, scene: &DeviceScene) -> Result<()>;

    /// The time of another pose that it would build its BVHs in first, so as only to refit them for this one.
    fn wanted_key_time(&self, pose: &Pose) -> Option<f64>;
    fn set_key_pose(&mut self, pose: &Pose) -> Result<()>;
    /// Moves every copy. Nothing can be traced while `missing_world_fragments` then names a shape.
    fn set_pose(&mut self, pose: &Pose) -> Result<PoseTimes>;
    /// Whether this pose only refitted the BVH over the tets, which was built in another.
    fn is_refitted(&self) -> bool;
    /// The shapes that this pose traces in world space, and whose fragments for that the device lacks.
    fn missing_world_fragments(&self) -> Vec<usize>;
    /// Uploads those fragments, once the scene has them.
    fn upload_world_fragments(&mut self) -> Result<()>;

    /// Compiles what sampling needs now, so that the first frame's time is its own.
    fn prepare_to_sample(&mut self) -> Result<()>;
    /// Returns once the samples are in the film.
    fn add_samples(&mut self, samples: Samples) -> Result<()>;
    /// Lets `add_samples` return early, with its film spoilt, while this has a request. Only the CPU is slow enough to.
    fn set_interrupt(&mut self, interrupt: Canceller);
    /// The sums of the samples so far, plane after plane.
    fn film(&self) -> Result<&DeviceArray<Vec4>>;
    /// Gives that film away. If it is still held when the next is begun, the device has both.
    fn take_film(&mut self) -> Result<DeviceArray<Vec4>>;
    /// Puts back the sums of a film of these rows.
    fn restore_film(&mut self, rows: Rows, sums: &[Vec4]) -> Result<()>;

    fn trace(&mut self, queries: &[RayQuery]) -> Result<Vec<Hit>>;
    /// Room for this many rays, which `trace_and_locate` takes.
    fn ray_list(&mut self, count: usize) -> Result<RayList>;
    /// Traces rays, and finds where their hits are in each of these poses. A pose must be set again afterwards.
    fn trace_and_locate(
        &mut self,
        rays: RayList,
        poses: &mut dyn Iterator<Item = Pose>,
    ) -> Result<LocatedHits>;
    fn posed_vertices(&self) -> Result<Vec<Vec3>>;
    /// The records of the deforming copies and, if poses replace any, of the rigid ones.
    #[cfg(test)]
    fn copy_records(&self) -> Result<(Vec<crate::layout::DeformingCopy>, Vec<crate::layout::RigidCopy>)>;

    /// Takes the seams of an isolated shape's cage, and the border flags of each of its source triangles.
    fn load_seams(&mut self, seams: &[Seam], borders: &[u32]) -> Result<()>;
    fn test_seams(&mut self, test: SeamTest) -> Result<SeamCounts>;

    fn memory(&self) -> Result<MemoryUse>;
    /// The bytes of all the buffers that its device has ever allocated.
    #[cfg(test)]
    fn allocated_bytes(&self) -> u64;
}
