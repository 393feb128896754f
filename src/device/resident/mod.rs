//! A packed shot laid out in a back end's memory, with every address filled in.

mod scene;
mod shapes;

use super::Updater;
use super::buffer::Buffer;
use crate::compile::bvh::Bvh;
use crate::compile::{MicroArrays, Packed, Pose};
use crate::error::Result;
use crate::layout::{
    self, Affine, Hit, KernelScene, Light, LightNode, MicroMeshSet, Ptr, RayJob, RayQuery, RigidCopy,
    SampleJob, Seam, SeamCounts, SeamJob, Shape, UpdateJob,
};
use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};

pub struct Resident<'a, B: Buffer> {
    pub packed: &'a Packed<'a>,
    pub memory: B::Memory,
    pub scene: KernelScene,
    pub shapes: Vec<Shape>,
    /// Per shape: whether any of its instanced fragments may be partly clear.
    pub has_alpha: Vec<bool>,
    /// Per shape: in exact mode without `accelerate`, the tree that each copy should get.
    pub exact_trees: Vec<Bvh>,
    /// Per shape: its deforming copies.
    batches: Vec<Ptr<u32>>,
    features: u32,
    is_posed: bool,
    /// In this pose. Before the first, whether it is likely to.
    has_world_tets: bool,
    /// What only kernels read or write, through the addresses in `scene` and `shapes`.
    kept: Vec<B>,
    shape_table: B,
    lamps: B,
    light_nodes: B,
    caged: B,
    joints: B,
    rigid: B,
    posed_vertices: B,
    wants_world: B,
    film: B,
    seams: SeamJob,
}

impl<'a, B: Buffer> Resident<'a, B> {
    /// `accelerate` is given each shape's instanced μMeshes and returns their handles. Without it,
    /// they get Tetrace's own μBVHs.
    pub fn new(
        memory: &B::Memory,
        packed: &'a Packed,
        mut accelerate: Option<&mut Accelerate>,
    ) -> Result<Self> {
        let (counts, shapes) = (packed.counts, packed.shapes.len() as u64);
        let mut resident = Self {
            packed,
            memory: memory.clone(),
            scene: KernelScene::zeroed(),
            shapes: Vec::new(),
            has_alpha: Vec::new(),
            exact_trees: Vec::new(),
            batches: Vec::new(),
            features: packed.features(),
            is_posed: false,
            has_world_tets: packed.shapes.iter().any(|shape| packed.loads_world_fragments(shape)),
            kept: Vec::new(),
            shape_table: B::array::<Shape>(memory, shapes)?,
            lamps: B::array::<Light>(memory, packed.scene.lights.len() as u64)?,
            light_nodes: B::array::<LightNode>(memory, packed.light_tree.nodes.len() as u64)?,
            caged: B::holding(memory, &packed.caged)?,
            seams: SeamJob::zeroed(),
            joints: B::array::<Affine>(memory, counts.joints)?,
            rigid: B::array::<RigidCopy>(memory, counts.rigid_copies)?,
            posed_vertices: B::array::<Vec3>(memory, counts.cage_vertices)?,
            wants_world: B::array::<u32>(memory, shapes)?,
            film: B::zeroed(memory, 0)?,
        };
        resident.scene = resident.keep_scene()?;
        for source in &packed.shapes {
            resident.add_shape(source, accelerate.as_deref_mut())?;
        }
        resident.shape_table.write(0, &resident.shapes)?;
        Ok(resident)
    }

    pub fn keep_buffer<T>(&mut self, buffer: B) -> Ptr<T> {
        let pointer = buffer.pointer();
        self.kept.push(buffer);
        pointer
    }

    /// Kernels see the values as `T`, which may be a layout struct with the same bytes.
    pub fn keep<T>(&mut self, values: &[impl Pod]) -> Result<Ptr<T>> {
        Ok(self.keep_buffer(B::holding(&self.memory, values)?))
    }

    /// The start of a job for all of a shape's deforming copies.
    pub fn batch(&self, shape: usize) -> UpdateJob {
        UpdateJob {
            batch: self.batches[shape],
            count: self.packed.shapes[shape].copies.len() as u32,
            ..UpdateJob::zeroed()
        }
    }

    /// Uploads a pose of the same `Packed`, and queues the kernels that move every vertex.
    pub fn animate(&mut self, updater: &impl Updater, pose: &Pose) -> Result<()> {
        let (scene, suns) =
            (&mut self.scene, pose.lamps.iter().take_while(|lamp| lamp.kind == layout::LIGHT_SUN));
        (scene.origin, scene.camera) = (pose.origin.to_array(), pose.camera);
        (scene.time, scene.frame_time) = (pose.moment.time, pose.moment.frame_time);
        (scene.sun_count, scene.sun_total) =
            (suns.clone().count() as u32, suns.map(|sun| sun.power.element_sum() / 3.0).sum());
        // While all of the tree's lights are off, the suns get every sample.
        let is_lit = pose.light_nodes.first().is_some_and(|root| root.power > 0.0);
        scene.light_nodes = if is_lit { self.light_nodes.pointer() } else { layout::Ptr::new(0) };
        self.light_nodes.write(0, &pose.light_nodes)?;
        self.lamps.write(0, &pose.lamps)?;
        self.caged.write(0, &pose.caged)?;
        self.joints.write(0, &pose.joints)?;
        self.rigid.write(0, &pose.rigid)?;
        self.wants_world.write(0, &vec![0_u32; self.shapes.len()])?;
        self.is_posed = true;
        let wind = UpdateJob {
            stage: layout::STAGE_WIND,
            count: self.scene.deforming_count,
            width: 1,
            ..UpdateJob::zeroed()
        };
        let vertices = self.shapes.iter().enumerate().map(|(index, shape)| UpdateJob {
            stage: layout::STAGE_VERTICES,
            width: shape.cage_vertex_count,
            ..self.batch(index)
        });
        // SAFETY: these stages use only the scene's buffers and the batches, which are all resident.
        std::iter::once(wind).chain(vertices).try_for_each(|job| unsafe { updater.update(&self.scene, job) })
    }

    /// Moves the vertices alone, and so leaves nothing to trace until the next pose is set.
    pub fn locate(&mut self, updater: &impl Updater, pose: &Pose, hits: &[Hit]) -> Result<Vec<Vec3>> {
        self.animate(updater, pose)?;
        self.is_posed = false;
        let mut all = Vec::with_capacity(hits.len());
        for hits in hits.chunks(super::RAYS_AT_ONCE) {
            let (uploaded, points) =
                (B::holding(&self.memory, hits)?, B::array::<Vec3>(&self.memory, hits.len() as u64)?);
            let job = UpdateJob {
                hits: uploaded.pointer(),
                points: points.pointer(),
                stage: layout::STAGE_LOCATE,
                count: hits.len() as u32,
                width: 1,
                ..UpdateJob::zeroed()
            };
            // SAFETY: both lists are as long as the job, and fragments that were once hit stay resident.
            unsafe { updater.update(&self.scene, job) }?;
            all.extend(points.read::<Vec3>()?);
        }
        Ok(all)
    }

    /// The scene to trace. Panics if it has no pose yet.
    pub fn posed_scene(&self) -> &KernelScene {
        assert!(self.is_posed, "no pose is set");
        &self.scene
    }

    /// Runs `trace` on a job for these rays.
    pub fn hits(&self, probes: &[RayQuery], trace: impl FnOnce(RayJob) -> Result<()>) -> Result<Vec<Hit>> {
        let count = probes.len() as u64;
        let (uploaded, hits) = (B::holding(&self.memory, probes)?, B::array::<Hit>(&self.memory, count)?);
        trace(RayJob { queries: uploaded.pointer(), hits: hits.pointer(), count })?;
        hits.read()
    }

    /// After the cages have moved: loads the exact fragments of any shape that now needs them.
    pub fn load_wanted_fragments(&mut self) -> Result<()> {
        let flags = self.wants_world.read::<u32>()?;
        self.has_world_tets = flags.iter().any(|&flag| flag != 0);
        for (index, wanted) in flags.into_iter().enumerate() {
            if wanted != 0 && self.shapes[index].world.meshes.0 == 0 {
                self.shapes[index].world =
                    self.keep_set(&mut self.packed.world(&self.packed.shapes[index]), None)?;
                self.shape_table.write(0, &self.shapes)?;
            }
        }
        Ok(())
    }

    /// What its kernel needs in this pose. Earlier poses have no say in it.
    pub fn features(&self) -> u32 {
        self.features
            | if self.has_world_tets || self.has_alpha.contains(&true) {
                layout::FEATURE_IRREGULAR
            } else {
                0
            }
    }

    pub fn with_film(&mut self, job: SampleJob) -> Result<SampleJob> {
        let bytes = job.width as usize * job.height as usize * job.planes as usize * size_of::<Vec4>();
        if self.film.bytes() != bytes {
            self.film = B::zeroed(&self.memory, bytes)?;
        }
        Ok(SampleJob { film: self.film.pointer(), ..job })
    }

    pub fn load_seams(&mut self, seams: &[Seam], borders: &[u32]) -> Result<()> {
        (self.seams.seams, self.seams.borders, self.seams.seam_count) =
            (self.keep(seams)?, self.keep(borders)?, seams.len() as u32);
        Ok(())
    }

    /// Runs `test` on the job, completed with the loaded seams and an empty tally.
    pub fn tally(&self, job: SeamJob, test: impl FnOnce(SeamJob) -> Result<()>) -> Result<SeamCounts> {
        let (tally, SeamJob { seams, borders, seam_count, .. }) =
            (B::array::<SeamCounts>(&self.memory, 1)?, self.seams);
        assert!(seam_count > 0, "no seams are loaded");
        test(SeamJob { seams, borders, seam_count, counts: tally.pointer(), ..job })?;
        Ok(tally.read()?[0])
    }

    pub fn restore_film(&mut self, job: SampleJob, sums: &[Vec4]) -> Result<()> {
        self.with_film(job)?;
        self.film.write(0, sums)
    }

    pub fn film(&self) -> Result<Vec<Vec4>> {
        self.film.read()
    }

    pub fn posed_vertices(&self) -> Result<Vec<Vec3>> {
        self.posed_vertices.read()
    }
}

pub type Accelerate<'f> = dyn FnMut(&MicroArrays, &MicroMeshSet) -> Result<Vec<u64>> + 'f;
