//! A `DeviceScene` in a device's memory, with every address filled in.

use super::buffer::Buffer;
use super::paging::PageCache;
use super::plant_buffers::PlantBuffers;
use super::travel_buffers::TravelBuffers;
use super::uploads::Uploads;
use super::volume_buffers::VolumeBuffers;
use crate::bvh::Topology;
use crate::compile::{DeviceScene, EnvironmentTables, Moved, Pose, ShapeTables};
use crate::error::Result;
use crate::layout::{
    self, Affine, CageLeaf, Environment, KernelScene, LightNode, Ptr, Shape, Texture, UpdateJob, WindPhases,
};
use bytemuck::{Pod, Zeroable};
use std::sync::Arc;

/// What poses write for each copy. An edit that leaves the copies alone leaves these alone.
struct CopyBuffers<B> {
    deforming: B,
    /// It is empty if no pose replaces any. Kernels then read the table.
    rigid: B,
    joints: B,
    wind_phases: B,
    posed_vertices: B,
    plants: PlantBuffers<B>,
}

impl<B: Buffer> CopyBuffers<B> {
    fn new(memory: &B::Memory, scene: &DeviceScene) -> Result<Self> {
        let copies = &scene.copies;
        Ok(Self {
            deforming: B::holding(memory, &copies.deforming)?,
            rigid: B::holding(memory, if copies.moves_rigid { &copies.rigid } else { &[] })?,
            joints: B::array::<Affine>(memory, copies.counts.joints)?,
            wind_phases: B::array::<WindPhases>(memory, copies.deforming.len() as u64)?,
            posed_vertices: B::array::<glam::Vec3>(memory, copies.counts.cage_vertices)?,
            plants: PlantBuffers::new(memory, scene)?,
        })
    }
}

/// A shape's addresses that kernels find in jobs rather than in its record.
#[derive(Clone, Copy)]
pub struct ShapeLists {
    /// Its deforming copies.
    pub batch: Ptr<u32>,
    pub cage_leaves: Ptr<CageLeaf>,
}

/// A scene's buffers on one device.
pub struct SceneBuffers<B: Buffer> {
    pub tables: DeviceScene,
    pub memory: B::Memory,
    /// The argument of every kernel. Its addresses are those of the buffers below, or of an `Accelerator`'s.
    pub kernel_scene: KernelScene,
    /// The topology of the top BVH in the last pose.
    pub top_bvh: Arc<Topology>,
    pub shapes: Vec<Shape>,
    pub shape_lists: Vec<ShapeLists>,
    /// `None` if no texture is paged.
    pub pages: Option<PageCache<B>>,
    /// For each shape, whether the last pose traces any of its tets in world space.
    wants_world: Vec<bool>,

    uploads: Uploads<B>,
    copies: CopyBuffers<B>,
    travel: TravelBuffers<B>,
    volumes: VolumeBuffers<B>,
    shape_buffer: B,
    wants_world_buffer: B,
    textures: B,
    cutouts: B,
    pattern_values: B,
    lights: B,
    light_nodes: B,
    domes: B,
    /// Each dome's image, which a pose gives a colour.
    dome_images: Vec<Environment>,
}

fn upload_environment<B: Buffer>(
    uploads: &mut Uploads<B>,
    tables: &EnvironmentTables,
) -> Result<Environment> {
    Ok(Environment {
        texels: uploads.table(&tables.texels)?,
        row_cdf: uploads.table(&tables.row_cdf)?,
        column_cdf: uploads.table(&tables.column_cdf)?,
        ..tables.constants
    })
}

fn write_moved<T: Pod + Send>(buffer: &mut impl Buffer, moved: &Moved<T>) -> Result<()> {
    moved.runs().iter().try_for_each(|(first, records)| buffer.write(first * size_of::<T>(), records))
}

/// Whether both have the very same triangles and tets, which acceleration structures refer to.
fn has_same_geometry(a: &ShapeTables, b: &ShapeTables) -> bool {
    let cage = |shape: &ShapeTables| shape.cage.as_ref().map(|cage| cage.leaves.contents().identity());
    let instanced =
        |shape: &ShapeTables| shape.instanced.as_ref().map(|set| set.meshes.contents().identity());
    a.kind == b.kind
        && a.mesh.positions.is(&b.mesh.positions)
        && cage(a) == cage(b)
        && instanced(a) == instanced(b)
}

impl<B: Buffer> SceneBuffers<B> {
    /// Lays a scene out, in what `earlier` already has of it.
    ///
    /// `accelerate` is given each shape as soon as it is uploaded, and returns OptiX's handles for its μMeshes.
    pub fn new(
        memory: &B::Memory,
        tables: &DeviceScene,
        earlier: Option<Self>,
        mut accelerate: impl FnMut(&ShapeTables, &Shape) -> Result<Ptr<u64>>,
    ) -> Result<Self> {
        let (mut uploads, copies, pages) =
            earlier.map_or_else(|| (Uploads::new(memory), None, None), |earlier| earlier.salvage(tables));
        uploads.start_scene();
        let copies = copies.map_or_else(|| CopyBuffers::new(memory, tables), Ok)?;
        let travel = TravelBuffers::new(memory, &tables.copies.travel, &mut uploads)?;

        let is_paged = !tables.paged.is_empty();
        let pages =
            is_paged.then(|| PageCache::new(memory, &tables.paged, &mut uploads, pages)).transpose()?;
        let mut textures = Vec::new();
        for (texture, texels) in &tables.textures {
            textures.push(Texture { texels: uploads.table(texels)?, ..*texture });
        }
        let mut cutouts = Vec::new();
        for (cutout, cells) in &tables.cutouts {
            cutouts.push(layout::Cutout { cells: uploads.table(cells)?, ..*cutout });
        }
        let dome_images: Vec<Environment> = tables
            .fixed
            .domes
            .iter()
            .map(|dome| upload_environment(&mut uploads, dome))
            .collect::<Result<_>>()?;
        let shape_count = tables.shapes.len() as u64;
        let mut buffers = Self {
            tables: tables.clone(),
            memory: memory.clone(),
            kernel_scene: KernelScene::zeroed(),
            top_bvh: tables.copies.top_bvh.clone(),
            shapes: Vec::new(),
            shape_lists: Vec::new(),
            pages,
            wants_world: tables.shapes.iter().map(|shape| shape.expects_world_tets).collect(),
            uploads,
            copies,
            travel,
            volumes: VolumeBuffers::new(memory)?,
            shape_buffer: B::array::<Shape>(memory, shape_count)?,
            wants_world_buffer: B::array::<u32>(memory, shape_count)?,
            textures: B::holding(memory, &textures)?,
            cutouts: B::holding(memory, &cutouts)?,
            pattern_values: B::holding(memory, &tables.patterns.values)?,
            lights: B::array::<layout::Light>(memory, tables.light_count as u64)?,
            light_nodes: B::array::<LightNode>(memory, tables.light_node_count as u64)?,
            domes: B::array::<layout::Dome>(memory, dome_images.len() as u64)?,
            dome_images,
        };
        buffers.kernel_scene = buffers.upload_shared_tables()?;

        for (shape_tables, batch) in tables.shapes.iter().zip(&tables.copies.batches) {
            let mut shape = buffers.uploads.shape(shape_tables)?;
            shape.handles = accelerate(shape_tables, &shape)?;
            if let Some(world) = shape_tables.world() {
                shape.world = buffers.uploads.micro_meshes(world)?;
            }
            let cage_leaves = shape_tables.cage.as_ref().map(|cage| buffers.uploads.table(&cage.leaves));
            let cage_leaves = cage_leaves.unwrap_or(Ok(Ptr::NULL))?;
            buffers.shape_lists.push(ShapeLists { batch: buffers.uploads.table(batch)?, cage_leaves });
            buffers.shapes.push(shape);
        }
        buffers.shape_buffer.write(0, &buffers.shapes)?;
        buffers.uploads.finish_scene();
        Ok(buffers)
    }

    /// Frees all that cannot serve the next scene, and returns the rest.
    fn salvage(self, next: &DeviceScene) -> (Uploads<B>, Option<CopyBuffers<B>>, Option<PageCache<B>>) {
        let has_same_copies = Arc::ptr_eq(&self.tables.copies, &next.copies);
        (self.uploads, has_same_copies.then_some(self.copies), self.pages)
    }

    /// Whether every address that an `Accelerator` has taken from here will be the same for the next scene.
    pub fn has_geometry_of(&self, next: &DeviceScene) -> bool {
        Arc::ptr_eq(&self.tables.copies, &next.copies)
            && self.tables.shapes.iter().zip(&next.shapes).all(|(own, other)| has_same_geometry(own, other))
    }

    /// Uploads what no one shape owns. Returns the scene with no pose and no top level.
    fn upload_shared_tables(&mut self) -> Result<KernelScene> {
        let Self { tables, uploads, copies, .. } = self;
        Ok(KernelScene {
            shapes: self.shape_buffer.pointer(),
            materials: uploads.table(&tables.materials)?,
            textures: self.textures.pointer(),
            paging: self.pages.as_ref().map_or(Ptr::NULL, PageCache::pointer),
            cutouts: self.cutouts.pointer(),
            patterns: uploads.patterns(&tables.patterns, self.pattern_values.pointer())?,
            variety: uploads.variety(&tables.copies.variety)?,
            lights: self.lights.pointer(),
            light_leaves: uploads.table(&tables.light_leaves)?,
            light_tables: uploads.table(&tables.light_tables)?,
            domes: self.domes.pointer(),
            link_classes: uploads.table(&tables.link_classes)?,
            copy_link_classes: uploads.table(&tables.copy_link_classes)?,
            sky_group: tables.sky_group,
            copy_ids: uploads.table(&tables.copies.copy_ids)?,
            material_ids: uploads.table(&tables.copies.material_ids)?,
            deforming: copies.deforming.pointer(),
            rigid: match tables.copies.moves_rigid {
                true => copies.rigid.pointer(),
                false => uploads.table(&tables.copies.rigid)?,
            },
            joints: copies.joints.pointer(),
            wind_phases: copies.wind_phases.pointer(),
            branch_poses: copies.plants.branch_poses(),
            posed_vertices: copies.posed_vertices.pointer(),
            wants_world: self.wants_world_buffer.pointer(),
            srgb_to_linear: uploads.table(&tables.fixed.srgb_to_linear)?,
            albedos: uploads.table(&tables.albedos)?,
            filter: uploads.table(&tables.fixed.filter)?,
            environment: upload_environment(uploads, &tables.fixed.environment)?,
            to_film: bytemuck::cast(tables.fixed.to_film),
            light_count: tables.light_count as u32,
            dome_count: tables.fixed.domes.len() as u32,
            tet_count: tables.copies.counts.tets as u32,
            deforming_count: tables.copies.deforming.len() as u32,
            has_splats: (tables.features & layout::FEATURE_SPLATS != 0).into(),
            ..KernelScene::zeroed()
        })
    }

    /// Uploads what the host has worked out for a pose, which must have the scene's revision.
    pub fn write_pose(&mut self, pose: &Pose) -> Result<()> {
        assert!(pose.revision == self.tables.revision);
        self.top_bvh = pose.top_bvh.as_ref().unwrap_or(&self.tables.copies.top_bvh).clone();
        let scene = &mut self.kernel_scene;
        scene.origin = pose.origin.to_array();
        scene.camera = pose.camera;
        scene.time = pose.moment.time;
        scene.frame_time = pose.moment.frame_time;
        scene.wind_time = pose.wind_time;
        scene.media = self.volumes.write(&self.memory, pose)?;
        scene.air = self.copies.plants.write_air(&self.memory, &pose.air)?;

        let suns = pose.lights.iter().take_while(|light| light.kind == layout::LIGHT_SUN);
        scene.sun_count = suns.clone().count() as u32;
        scene.sun_total = suns.map(|sun| sun.power.element_sum() / 3.0).sum();
        // While all of the tree's lights are off, the suns get every sample.
        let tree_is_lit = pose.light_nodes.first().is_some_and(|root| root.power > 0.0);
        scene.light_nodes = if tree_is_lit { self.light_nodes.pointer() } else { Ptr::NULL };
        let light_controls = pose.lights.iter().map(|light| light.controls.flags);
        let dome_controls = pose.domes.iter().map(|dome| dome.controls.flags);
        scene.light_controls = light_controls.chain(dome_controls).fold(0, |all, flags| all | flags);

        let mut domes = pose.domes.clone();
        for (dome, image) in domes.iter_mut().zip(&self.dome_images) {
            dome.environment = Environment { color: dome.environment.color, ..*image };
        }
        self.domes.write(0, &domes)?;
        self.lights.write(0, &pose.lights)?;
        self.light_nodes.write(0, &pose.light_nodes)?;
        self.pattern_values.write(0, &pose.pattern_values)?;
        self.travel.write_instancers(&pose.instancers)?;
        write_moved(&mut self.copies.deforming, &pose.deforming)?;
        write_moved(&mut self.copies.rigid, &pose.rigid)?;
        self.wants_world_buffer.write(0, &vec![0_u32; self.shapes.len()])
    }

    /// The start of a job for all of a shape's deforming copies.
    pub fn batch_job(&self, shape: usize) -> UpdateJob {
        let count = self.tables.copies.batches[shape].len() as u32;
        UpdateJob { batch: self.shape_lists[shape].batch, count, ..UpdateJob::zeroed() }
    }

    /// The jobs that move every copy and every vertex, in order.
    pub fn animation_jobs(&self) -> impl Iterator<Item = UpdateJob> {
        let count = self.kernel_scene.deforming_count;
        let wind = UpdateJob { stage: layout::STAGE_WIND, count, width: 1, ..UpdateJob::zeroed() };
        let rig_slots = self.tables.shapes.iter().map(|shape| shape.mesh.rig.slots).max().unwrap_or(0);
        let joints = UpdateJob { stage: layout::STAGE_JOINTS, rig_slots, ..wind };
        let has_joints = self.tables.copies.counts.joints > 0;
        let vertices = self.shapes.iter().enumerate().flat_map(|(index, shape)| {
            let is_linear = shape.cage_binding.dual_blends.is_null();
            let job = UpdateJob {
                stage: if is_linear { layout::STAGE_VERTICES } else { layout::STAGE_DUAL_VERTICES },
                width: shape.cage_vertex_count,
                ..self.batch_job(index)
            };
            let mut jobs = self.copies.plants.with_branches(shape, job);
            let is_stirred = !shape.curves.flexes.is_null();
            jobs.extend(is_stirred.then_some(UpdateJob { stage: layout::STAGE_STIR, ..job }));
            jobs.extend(
                (shape.curves.poses_normals != 0)
                    .then_some(UpdateJob { stage: layout::STAGE_RIBBONS, ..job }),
            );
            jobs
        });
        let travel = self.travel.jobs.iter().map(move |&job| UpdateJob { rig_slots, ..job });
        travel.chain([wind]).chain(has_joints.then_some(joints)).chain(vertices)
    }

    pub fn posed_vertices(&self) -> Result<Vec<glam::Vec3>> {
        self.copies.posed_vertices.read()
    }

    /// The records of the deforming copies and, if poses replace any, of the rigid ones.
    #[cfg(test)]
    pub fn copy_records(&self) -> Result<(Vec<layout::DeformingCopy>, Vec<layout::RigidCopy>)> {
        Ok((self.copies.deforming.read()?, self.copies.rigid.read()?))
    }

    /// Learns which shapes have tets in world space, once the BVHs have been brought to a pose.
    pub fn read_world_wishes(&mut self) -> Result<()> {
        self.wants_world = self.wants_world_buffer.read::<u32>()?.into_iter().map(|flag| flag != 0).collect();
        Ok(())
    }

    fn has_world_fragments(&self, shape: usize) -> bool {
        !self.shapes[shape].world.meshes.is_null()
    }

    pub fn missing_world_fragments(&self) -> impl Iterator<Item = usize> {
        (0..self.shapes.len()).filter(|&shape| self.wants_world[shape] && !self.has_world_fragments(shape))
    }

    /// Uploads those of the missing fragments that the scene now has.
    pub fn upload_world_fragments(&mut self) -> Result<()> {
        let mut shapes = self.shapes.clone();
        for shape in self.missing_world_fragments().collect::<Vec<_>>() {
            if let Some(world) = self.tables.shapes[shape].world() {
                shapes[shape].world = self.uploads.micro_meshes(world)?;
            }
        }
        // Only what the device has been told of counts as there.
        self.shape_buffer.write(0, &shapes)?;
        self.shapes = shapes;
        Ok(())
    }

    /// The `FEATURE_` flags that kernels need in this pose. Earlier poses have no say in them.
    pub fn features(&self) -> u32 {
        self.tables.features_in_pose(self.wants_world.contains(&true))
    }
}
