//! Tetrace's own BVHs, which the `cpu` and `cuda` devices both walk: one over the copies, one over each
//! copy's tets, and a μBVH in each tet. Their topology comes with the scene, and a pose refits their boxes.
//! Only the top one may get another topology from a pose.

use super::buffer::Buffer;
use super::loaded::{Accelerator, PoseRole, Processor};
use super::scene_buffers::SceneBuffers;
use crate::bvh::Topology;
use crate::compile::{ShapeTables, Traversal};
use crate::error::{Error, Result};
use crate::layout::{self, BvhNode, Ptr, ShapeBvhs, TopLeaf, UpdateJob};
use bytemuck::Zeroable;
use rayon::prelude::*;
use std::ops::Range;
use std::sync::Arc;

/// The top BVH is written in pieces of this many leaves or nodes, so that the host never holds it whole.
const RECORDS_PER_WRITE: usize = 1 << 16;

/// The nodes that poses refit, and the jobs that do so.
struct MovingNodes<B> {
    /// For each shape that has deforming copies: their BVHs in a row.
    _copy_nodes: Vec<B>,
    /// The start of each deforming copy's own BVH among those.
    first_nodes: Vec<u32>,
    shape_bvhs: B,
    /// The stages that refit those BVHs, in order.
    refit_jobs: Vec<UpdateJob>,
    /// It is `None` only if it could not be replaced.
    top: Option<TopBvh<B>>,
}

/// The BVH over the copies.
struct TopBvh<B> {
    topology: Arc<Topology>,
    nodes: B,
    leaves: B,
    /// The bits of the camera's position in the last pose, if that was refitted to the end.
    fitted_origin: Option<[u64; 3]>,
}

/// The accelerator of software traversal.
pub struct SoftwareBvh<B>(Option<MovingNodes<B>>);

impl<B> Default for SoftwareBvh<B> {
    fn default() -> Self {
        Self(None)
    }
}

/// A job for each level of a BVH, from the leaves up.
fn jobs_by_level(levels: &[Range<u32>], job: UpdateJob) -> impl Iterator<Item = UpdateJob> {
    let levels = levels.iter().rev();
    levels.map(move |level| UpdateJob { first_node: level.start, width: level.end - level.start, ..job })
}

/// A shape's arrays. `copy_nodes` has the BVHs of its deforming copies, and is null if it is rigid.
fn shape_bvhs<B: Buffer>(buffers: &SceneBuffers<B>, index: usize, copy_nodes: Ptr<BvhNode>) -> ShapeBvhs {
    let instanced = buffers.shapes[index].instanced;
    let is_caged = buffers.tables.shapes[index].cage.is_some();
    let is_rigid = copy_nodes.is_null();
    ShapeBvhs {
        nodes: if is_rigid { instanced.nodes } else { copy_nodes },
        vertices: if is_rigid { instanced.vertices } else { buffers.kernel_scene.posed_vertices },
        items: if is_caged { buffers.shape_lists[index].cage_leaves.0 } else { instanced.fragments.0 },
        has_curves: buffers.tables.shapes[index].has_curves().into(),
        unused: 0,
    }
}

/// What `TopLeaf::contents` says of a shape.
fn leaf_contents(tables: &ShapeTables, index: u32) -> u32 {
    let kind = match tables.cage {
        Some(_) => layout::TOP_LEAF_TETS,
        None if tables.has_alpha() => layout::TOP_LEAF_TRIANGLES | layout::TOP_LEAF_ALPHA,
        None => layout::TOP_LEAF_TRIANGLES,
    };
    index << layout::TOP_LEAF_SHAPE_SHIFT | kind
}

/// The top BVH's items, in its order. `first_nodes` has the start of each deforming copy's own BVH.
fn upload_top_leaves<B: Buffer>(buffers: &SceneBuffers<B>, first_nodes: &[u32]) -> Result<B> {
    let SceneBuffers { tables, memory, .. } = buffers;
    let deforming = &*tables.copies.deforming;
    let rigid = &*tables.copies.rigid;
    let of_shape =
        Vec::from_iter(tables.shapes.iter().zip(0..).map(|(shape, index)| leaf_contents(shape, index)));
    let contents = |shape: u32, flags: u32| of_shape[shape as usize] | flags & layout::RAY_KINDS;
    let leaf = |&copy: &u32| match deforming.get(copy as usize) {
        Some(record) => TopLeaf {
            first_node: first_nodes[copy as usize],
            first_vertex: record.first_vertex,
            copy,
            contents: contents(record.shape, record.flags),
            ..TopLeaf::zeroed()
        },
        None => {
            let instance = &rigid[copy as usize - deforming.len()];
            TopLeaf { copy, contents: contents(instance.shape, instance.flags), ..TopLeaf::zeroed() }
        }
    };

    let order = &buffers.top_bvh.order;
    let mut pieces = order.chunks(RECORDS_PER_WRITE);
    B::from_pieces(memory, order.len(), |leaves| {
        pieces.next().unwrap_or_default().par_iter().map(leaf).collect_into_vec(leaves);
    })
}

impl<B: Buffer> TopBvh<B> {
    fn new(buffers: &SceneBuffers<B>, first_nodes: &[u32]) -> Result<Self> {
        let leaves = upload_top_leaves(buffers, first_nodes)?;
        let mut unwritten = buffers.top_bvh.nodes();
        let nodes = B::from_pieces(&buffers.memory, unwritten.len(), |piece| {
            piece.extend(unwritten.by_ref().take(RECORDS_PER_WRITE))
        })?;
        Ok(Self { topology: buffers.top_bvh.clone(), nodes, leaves, fitted_origin: None })
    }

    fn refit_jobs(&self, skips_rigid: bool) -> impl Iterator<Item = UpdateJob> {
        let job = UpdateJob {
            stage: layout::STAGE_TOP_NODES,
            count: 1,
            nodes: self.nodes.pointer(),
            skips_rigid: skips_rigid.into(),
            ..UpdateJob::zeroed()
        };
        jobs_by_level(&self.topology.levels, job)
    }
}

impl<B: Buffer> MovingNodes<B> {
    fn new(buffers: &SceneBuffers<B>) -> Result<Self> {
        let SceneBuffers { tables, memory, .. } = buffers;
        let mut refit_jobs = Vec::new();

        // Each deforming copy gets its own boxes, in the topology that its shape has.
        let mut copy_nodes = Vec::new();
        let mut of_shapes = Vec::new();
        let mut first_nodes = vec![0; tables.copies.deforming.len()];
        for (shape, batch) in tables.copies.batches.iter().enumerate() {
            if batch.is_empty() {
                of_shapes.push(shape_bvhs(buffers, shape, Ptr::NULL));
                continue;
            }
            let bvh = &tables.shapes[shape].copy_bvh;
            check_node_count(bvh.nodes.len() * batch.len())?;
            let nodes = B::repeating(memory, &bvh.nodes, batch.len())?;
            let job = UpdateJob {
                stage: layout::STAGE_COPY_NODES,
                nodes: nodes.pointer(),
                leaves: buffers.shape_lists[shape].cage_leaves,
                tree_size: bvh.nodes.len() as u32,
                ..buffers.batch_job(shape)
            };
            for (&copy, member) in batch.iter().zip(0..) {
                first_nodes[copy as usize] = member * job.tree_size;
            }
            refit_jobs.extend(jobs_by_level(&bvh.levels, job));
            of_shapes.push(shape_bvhs(buffers, shape, job.nodes));
            copy_nodes.push(nodes);
        }

        let top = Some(TopBvh::new(buffers, &first_nodes)?);
        let shape_bvhs = B::holding(memory, &of_shapes)?;
        Ok(Self { _copy_nodes: copy_nodes, first_nodes, shape_bvhs, refit_jobs, top })
    }
}

/// A leaf numbers the nodes of its shape's copies with 32 bits.
fn check_node_count(count: usize) -> Result<()> {
    u32::try_from(count).map(drop).map_err(|_| {
        let most = u32::MAX;
        Error::Memory(format!(
            "the copies of one mesh have {count} BVH nodes, and the limit is {most}; use fewer copies or another mode"
        ))
    })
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
        let nodes = self.0.as_mut().expect("its upload is finished");
        let kept = nodes.top.take().filter(|top| Arc::ptr_eq(&top.topology, &buffers.top_bvh));
        let top = nodes.top.insert(kept.map_or_else(|| TopBvh::new(buffers, &nodes.first_nodes), Ok)?);
        buffers.kernel_scene.top = top.nodes.address();
        buffers.kernel_scene.top_leaves = top.leaves.pointer();
        buffers.kernel_scene.shape_bvhs = nodes.shape_bvhs.pointer();

        // Boxes are relative to the camera. While that stays where it is, copies that stand still would get the same again.
        let origin = Some(buffers.kernel_scene.origin.map(f64::to_bits));
        let skips_rigid = top.fitted_origin.take() == origin && !buffers.tables.copies.moves_rigid;
        for job in nodes.refit_jobs.iter().copied().chain(top.refit_jobs(skips_rigid)) {
            // SAFETY: each job was made from the buffers that it names, and the earlier ones fit its children.
            unsafe { processor.update(&buffers.kernel_scene, job) }?;
        }
        top.fitted_origin = origin;
        Ok(())
    }
}
