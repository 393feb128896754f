//! Tetrace's own traversal, on the CPU or through plain CUDA. Both run the same kernels over the same
//! trees: one over the copies, one over each copy's tets, and a μBVH in each tet.

use super::buffer::Buffer;
use super::resident::Resident;
use super::{Backend, MemoryUse, PoseTimes, Updater};
use crate::compile::bvh::Bvh;
use crate::compile::{Packed, Pose, trees};
use crate::error::Result;
use crate::layout::{
    self, Bounds, BvhNode, Hit, KernelScene, Ptr, RayJob, RayQuery, SampleJob, Seam, SeamCounts, SeamJob,
    TopLeaf, UpdateJob,
};
use bytemuck::Zeroable;
use glam::{Vec3, Vec4};
use std::time::Instant;

/// What runs the kernels. The unsafe methods need a resident scene, and a job whose addresses suit it.
pub trait Processor: Updater {
    type Buffer: Buffer;

    fn memory(&self) -> &<Self::Buffer as Buffer>::Memory;
    fn usage(&self) -> Result<MemoryUse>;
    fn prepare_to_sample(&mut self, _scene: &KernelScene, _features: u32) -> Result<()> {
        Ok(())
    }
    /// Returns once the samples are in the film.
    unsafe fn sample(&mut self, scene: &KernelScene, job: SampleJob, features: u32) -> Result<()>;
    unsafe fn trace(&mut self, scene: &KernelScene, job: RayJob) -> Result<()>;
    unsafe fn test_seams(&mut self, scene: &KernelScene, job: SeamJob) -> Result<()>;
}

pub struct Own<'a, P: Processor> {
    processor: P,
    pub resident: Resident<'a, P::Buffer>,
    /// The stages that refit every tree, in order.
    refits: Vec<UpdateJob>,
}

/// From the leaves up.
fn by_level(tree: &Bvh, job: UpdateJob) -> impl Iterator<Item = UpdateJob> {
    tree.levels.iter().rev().map(move |level| UpdateJob {
        first_node: level.start,
        width: level.end - level.start,
        ..job
    })
}

impl<'a, P: Processor> Own<'a, P> {
    pub fn new(processor: P, packed: &'a Packed) -> Result<Self> {
        let resident = Resident::new(processor.memory(), packed, None)?;
        let mut own = Self { processor, resident, refits: vec![] };
        let mut placed = vec![TopLeaf::zeroed(); packed.caged.len()];
        for shape in (0..packed.shapes.len()).filter(|&shape| !packed.shapes[shape].copies.is_empty()) {
            own.plant(shape, &mut placed)?;
        }
        own.plant_top(placed)?;
        Ok(own)
    }

    fn contents(&self, shape: usize) -> u32 {
        let source = &self.resident.packed.shapes[shape];
        let alpha = if self.resident.has_alpha[shape] { layout::TOP_LEAF_ALPHA } else { 0 };
        (shape as u32) << 9
            | if source.cage.is_some() { layout::TOP_LEAF_TETS } else { layout::TOP_LEAF_TRIANGLES | alpha }
    }

    /// Gives each deforming copy of a shape its tree.
    fn plant(&mut self, shape: usize, placed: &mut [TopLeaf]) -> Result<()> {
        let (packed, contents, resident) = (self.resident.packed, self.contents(shape), &mut self.resident);
        let (source, mut job) = (&packed.shapes[shape], resident.batch(shape));
        let (tree, items) = match source.cage {
            Some(cage) => {
                let (tree, leaves) = trees::over_tets(cage);
                job.leaves = resident.keep(&leaves)?;
                (tree, job.leaves.0)
            }
            None => (
                std::mem::take(&mut resident.exact_trees[shape]),
                resident.shapes[shape].instanced.fragments.0,
            ),
        };
        (job.stage, job.tree_size) = (layout::STAGE_COPY_NODES, tree.nodes.len() as u32);
        job.nodes =
            resident.keep_buffer(P::Buffer::repeating(&resident.memory, &tree.nodes, source.copies.len())?);
        for (&copy, member) in source.copies.iter().zip(0..) {
            placed[copy as usize] = TopLeaf {
                nodes: job.nodes.at(member * u64::from(job.tree_size)),
                vertices: resident.scene.posed_vertices.at(packed.caged[copy as usize].first_vertex.into()),
                items,
                copy,
                contents: contents | packed.caged[copy as usize].flags & layout::RAY_KINDS,
                ..TopLeaf::zeroed()
            };
        }
        self.refits.extend(by_level(&tree, job));
        Ok(())
    }

    fn plant_top(&mut self, mut placed: Vec<TopLeaf>) -> Result<()> {
        let (tree, rigid) = trees::over_copies(self.resident.packed);
        for (copy, rigid) in (placed.len() as u32..).zip(rigid) {
            let (set, contents) =
                (self.resident.shapes[rigid.shape as usize].instanced, self.contents(rigid.shape as usize));
            placed.push(TopLeaf {
                nodes: set.nodes,
                vertices: set.vertices,
                items: set.fragments.0,
                copy,
                contents: contents | rigid.flags & layout::RAY_KINDS,
                ..TopLeaf::zeroed()
            });
        }
        let (resident, count) = (&mut self.resident, placed.len() as u32);
        resident.scene.top_leaves =
            resident.keep(&tree.order.iter().map(|&copy| placed[copy as usize]).collect::<Vec<_>>())?;
        let nodes: Ptr<BvhNode> = resident.keep(&tree.nodes)?;
        let boxes = resident.keep_buffer(P::Buffer::array::<Bounds>(&resident.memory, count.into())?);
        resident.scene.top = nodes.0;
        let job = UpdateJob { nodes, boxes, ..UpdateJob::zeroed() };
        self.refits.push(UpdateJob { stage: layout::STAGE_TOP_LEAVES, count, width: 1, ..job });
        self.refits.extend(by_level(&tree, UpdateJob { stage: layout::STAGE_TOP_NODES, count: 1, ..job }));
        Ok(())
    }
}

impl<P: Processor> Backend for Own<'_, P> {
    fn set_pose(&mut self, pose: &Pose) -> Result<PoseTimes> {
        let start = Instant::now();
        self.resident.animate(&self.processor, pose)?;
        self.processor.wait()?;
        let animate = start.elapsed();
        for &job in &self.refits {
            // SAFETY: `new` made each job from the buffers that it names, and the earlier ones fit its children.
            unsafe { self.processor.update(&self.resident.scene, job) }?;
        }
        self.resident.load_wanted_fragments()?;
        Ok(PoseTimes { animate, build: start.elapsed() - animate })
    }

    fn prepare_to_sample(&mut self) -> Result<()> {
        self.processor.prepare_to_sample(&self.resident.scene, self.resident.features())
    }

    fn add_samples(&mut self, job: SampleJob) -> Result<()> {
        let job = self.resident.with_film(job)?;
        // SAFETY: the scene is resident, and the film has the job's size.
        unsafe { self.processor.sample(self.resident.posed_scene(), job, self.resident.features()) }
    }

    fn restore_film(&mut self, job: SampleJob, sums: &[Vec4]) -> Result<()> {
        self.resident.restore_film(job, sums)
    }

    fn film(&self) -> Result<Vec<Vec4>> {
        self.resident.film()
    }

    fn trace(&mut self, probes: &[RayQuery]) -> Result<Vec<Hit>> {
        let scene = self.resident.posed_scene();
        // SAFETY: the scene and the job's addresses are resident.
        self.resident.hits(probes, |job| unsafe { self.processor.trace(scene, job) })
    }

    fn locate(&mut self, pose: &Pose, hits: &[Hit]) -> Result<Vec<Vec3>> {
        self.resident.locate(&self.processor, pose, hits)
    }

    fn load_seams(&mut self, seams: &[Seam], borders: &[u32]) -> Result<()> {
        self.resident.load_seams(seams, borders)
    }

    fn test_seams(&mut self, job: SeamJob) -> Result<SeamCounts> {
        let scene = self.resident.posed_scene();
        // SAFETY: the scene and the job's addresses are resident.
        self.resident.tally(job, |job| unsafe { self.processor.test_seams(scene, job) })
    }

    fn posed_vertices(&self) -> Result<Vec<Vec3>> {
        self.resident.posed_vertices()
    }

    fn memory(&self) -> Result<MemoryUse> {
        self.processor.usage()
    }
}
