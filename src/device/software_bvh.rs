//! Tetrace's own BVHs, which the `cpu` and `cuda` devices both walk: one over the copies, one over each
//! copy's tets, and a μBVH in each tet. Their topology comes with the scene, and a pose only refits their boxes.

use super::buffer::Buffer;
use super::loaded::{Accelerator, PoseRole, Processor};
use super::scene_buffers::SceneBuffers;
use crate::bvh::Bvh;
use crate::compile::Traversal;
use crate::error::Result;
use crate::layout::{self, Bounds, BvhNode, Ptr, TopLeaf, UpdateJob};
use bytemuck::Zeroable;

/// The nodes that poses refit, and the jobs that do so.
struct MovingNodes<B> {
    /// For each shape that has deforming copies: their BVHs in a row.
    _copy_nodes: Vec<B>,
    top_nodes: B,
    top_leaves: B,
    _top_boxes: B,
    /// The stages that refit every BVH, in order.
    refit_jobs: Vec<UpdateJob>,
}

/// The accelerator of software traversal.
pub struct SoftwareBvh<B>(Option<MovingNodes<B>>);

impl<B> Default for SoftwareBvh<B> {
    fn default() -> Self {
        Self(None)
    }
}

/// A job for each level of a BVH, from the leaves up.
fn jobs_by_level(bvh: &Bvh, job: UpdateJob) -> impl Iterator<Item = UpdateJob> {
    let levels = bvh.levels.iter().rev();
    levels.map(move |level| UpdateJob { first_node: level.start, width: level.end - level.start, ..job })
}

/// What the top leaves of all of a shape's copies have in common. A rigid instance needs little more.
fn shape_leaf<B: Buffer>(buffers: &SceneBuffers<B>, index: usize) -> TopLeaf {
    let tables = &buffers.tables.shapes[index];
    let instanced = buffers.shapes[index].instanced;
    let (items, kind) = match tables.cage {
        Some(_) => (buffers.shape_lists[index].cage_leaves.0, layout::TOP_LEAF_TETS),
        None if tables.has_alpha() => {
            (instanced.fragments.0, layout::TOP_LEAF_TRIANGLES | layout::TOP_LEAF_ALPHA)
        }
        None => (instanced.fragments.0, layout::TOP_LEAF_TRIANGLES),
    };
    TopLeaf {
        nodes: instanced.nodes,
        vertices: instanced.vertices,
        items,
        contents: (index as u32) << layout::TOP_LEAF_SHAPE_SHIFT | kind,
        ..TopLeaf::zeroed()
    }
}

/// The top BVH's items, in its order. `copy_roots` has each deforming copy's own BVH.
fn top_leaves<B: Buffer>(buffers: &SceneBuffers<B>, copy_roots: &[Ptr<BvhNode>]) -> Vec<TopLeaf> {
    let copies = &buffers.tables.copies;
    let deforming = &*copies.deforming;
    let rigid = &*copies.rigid;
    let of_shape: Vec<TopLeaf> = (0..buffers.shapes.len()).map(|shape| shape_leaf(buffers, shape)).collect();
    let leaf = |&copy: &u32| match deforming.get(copy as usize) {
        Some(record) => {
            let shared = of_shape[record.shape as usize];
            TopLeaf {
                nodes: copy_roots[copy as usize],
                vertices: buffers.kernel_scene.posed_vertices.at(record.first_vertex.into()),
                copy,
                contents: shared.contents | record.flags & layout::RAY_KINDS,
                ..shared
            }
        }
        None => {
            let instance = rigid[copy as usize - deforming.len()];
            let shared = of_shape[instance.shape as usize];
            TopLeaf { copy, contents: shared.contents | instance.flags & layout::RAY_KINDS, ..shared }
        }
    };
    copies.top_bvh.order.iter().map(leaf).collect()
}

impl<B: Buffer> MovingNodes<B> {
    fn new(buffers: &SceneBuffers<B>) -> Result<Self> {
        let SceneBuffers { tables, memory, .. } = buffers;
        let mut refit_jobs = Vec::new();

        // Each deforming copy gets its own boxes, in the topology that its shape has.
        let mut copy_nodes = Vec::new();
        let mut copy_roots = vec![Ptr::NULL; tables.copies.deforming.len()];
        for (shape, batch) in tables.copies.batches.iter().enumerate().filter(|(_, batch)| !batch.is_empty())
        {
            let bvh = &tables.shapes[shape].copy_bvh;
            let nodes = B::repeating(memory, &bvh.nodes, batch.len())?;
            let job = UpdateJob {
                stage: layout::STAGE_COPY_NODES,
                nodes: nodes.pointer(),
                leaves: buffers.shape_lists[shape].cage_leaves,
                tree_size: bvh.nodes.len() as u32,
                ..buffers.batch_job(shape)
            };
            for (&copy, member) in batch.iter().zip(0..) {
                copy_roots[copy as usize] = job.nodes.at(member * u64::from(job.tree_size));
            }
            refit_jobs.extend(jobs_by_level(bvh, job));
            copy_nodes.push(nodes);
        }

        let top_bvh = &tables.copies.top_bvh;
        let count = top_bvh.order.len() as u32;
        let top_leaves = B::holding(memory, &top_leaves(buffers, &copy_roots))?;
        let top_nodes = B::holding(memory, &top_bvh.nodes)?;
        let top_boxes = B::array::<Bounds>(memory, count.into())?;
        let top = UpdateJob { nodes: top_nodes.pointer(), boxes: top_boxes.pointer(), ..UpdateJob::zeroed() };
        refit_jobs.push(UpdateJob { stage: layout::STAGE_TOP_LEAVES, count, width: 1, ..top });
        refit_jobs
            .extend(jobs_by_level(top_bvh, UpdateJob { stage: layout::STAGE_TOP_NODES, count: 1, ..top }));
        Ok(Self { _copy_nodes: copy_nodes, top_nodes, top_leaves, _top_boxes: top_boxes, refit_jobs })
    }
}

impl<P: Processor> Accelerator<P> for SoftwareBvh<P::Buffer> {
    const TRAVERSAL: Traversal = Traversal::Software;

    fn start_upload(&mut self, keeps_geometry: bool) {
        self.0.take_if(|_| !keeps_geometry);
    }

    fn finish_upload(&mut self, _: &P, buffers: &SceneBuffers<P::Buffer>) -> Result<()> {
        if self.0.is_none() {
            self.0 = Some(MovingNodes::new(buffers)?);
        }
        Ok(())
    }

    unsafe fn refit(
        &mut self,
        processor: &P,
        buffers: &mut SceneBuffers<P::Buffer>,
        _: PoseRole,
    ) -> Result<()> {
        let nodes = self.0.as_ref().expect("its upload is finished");
        buffers.kernel_scene.top = nodes.top_nodes.address();
        buffers.kernel_scene.top_leaves = nodes.top_leaves.pointer();
        for &job in &nodes.refit_jobs {
            // SAFETY: each job was made from the buffers that it names, and the earlier ones fit its children.
            unsafe { processor.update(&buffers.kernel_scene, job) }?;
        }
        Ok(())
    }
}
