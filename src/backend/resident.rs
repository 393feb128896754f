//! A packed shot laid out in a back end's memory, with every address filled in.

use super::Updater;
use super::buffer::Buffer;
use super::cpu::kernels;
use crate::asset::{Binding, Rig};
use crate::error::Result;
use crate::layout::{
    self, Affine, Environment, Hit, Lamp, MicroSet, Probe, Ptr, RayJob, RigidCopy, SampleJob, Scene, Seam,
    SeamJob, Shape, Tally, Triangle, UpdateJob, WindPhases,
};
use crate::pack::bvh::Bvh;
use crate::pack::{MicroArrays, Packed, PackedShape, Pose, SkyTables, keys};
use crate::scene::Mode;
use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};

pub struct Resident<'a, B: Buffer> {
    pub packed: &'a Packed<'a>,
    pub memory: B::Memory,
    pub scene: Scene,
    pub shapes: Vec<Shape>,
    /// Per shape: whether any of its instanced fragments may be partly clear.
    pub has_alpha: Vec<bool>,
    /// Per shape: in exact mode without `accelerate`, the tree that each copy should get.
    pub exact_trees: Vec<Bvh>,
    /// Per shape: its deforming copies.
    batches: Vec<Ptr<u32>>,
    is_posed: bool,
    /// In this pose. Before the first, whether it is likely to.
    has_world_tets: bool,
    /// What only kernels read or write, through the addresses in `scene` and `shapes`.
    kept: Vec<B>,
    shape_table: B,
    lamps: B,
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
            scene: Scene::zeroed(),
            shapes: Vec::new(),
            has_alpha: Vec::new(),
            exact_trees: Vec::new(),
            batches: Vec::new(),
            is_posed: false,
            has_world_tets: packed.shapes.iter().any(|shape| packed.loads_world_fragments(shape)),
            kept: Vec::new(),
            shape_table: B::array::<Shape>(memory, shapes)?,
            lamps: B::array::<Lamp>(memory, packed.shot.lights.len() as u64)?,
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

    fn add_shape(&mut self, source: &PackedShape, accelerate: Option<&mut Accelerate>) -> Result<()> {
        let (packed, mut shape) = (self.packed, self.keep_shape(source)?);
        let (mut has_alpha, mut exact_tree) = (false, Bvh::default());
        if source.mode != Some(Mode::Strict) {
            let mut arrays = packed.instanced(source, accelerate.is_none());
            has_alpha = arrays.meshes.iter().any(|mesh| mesh.has_alpha != 0);
            if source.mode == Some(Mode::Exact) {
                exact_tree = arrays.take_tree();
            }
            shape.instanced = self.keep_set(&mut arrays, source.cage.is_none().then_some(shape.positions))?;
            if let Some(accelerate) = accelerate.filter(|_| source.mode != Some(Mode::Exact)) {
                shape.handles = self.keep(&accelerate(&arrays, &shape.instanced)?)?;
            }
        }
        if packed.loads_world_fragments(source) {
            shape.world = self.keep_set(&mut packed.world(source), None)?;
        }
        let batch = self.keep(&source.copies)?;
        self.batches.push(batch);
        self.shapes.push(shape);
        self.has_alpha.push(has_alpha);
        self.exact_trees.push(exact_tree);
        Ok(())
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

    /// A whole mesh's `vertices` are resident already.
    fn keep_set(&mut self, arrays: &mut MicroArrays, vertices: Option<Ptr<Vec3>>) -> Result<MicroSet> {
        kernels::fit_micro_trees(arrays);
        Ok(MicroSet {
            meshes: self.keep(&arrays.meshes)?,
            vertices: vertices.map_or_else(|| self.keep(&arrays.vertices), Ok)?,
            fragments: self.keep(&arrays.fragments)?,
            nodes: self.keep(&arrays.nodes)?,
        })
    }

    fn keep_binding(&mut self, binding: &Binding, vertices: usize, rig: &Rig) -> Result<layout::Binding> {
        Ok(layout::Binding {
            starts: self.keep(&binding.starts)?,
            influences: self.keep(&binding.influences)?,
            leads: self.keep(&binding.leads)?,
            normal_leads: self.keep(&binding.normal_leads)?,
            spans: self.keep(&keys::spans(binding, rig))?,
            keys: self.keep(&binding.keys)?,
            key_normals: self.keep(&binding.key_normals)?,
            vertex_count: vertices as u64,
        })
    }

    /// The source mesh, which all levels of a model share.
    fn keep_source(&mut self, source: &PackedShape, rig: &Rig) -> Result<Shape> {
        if let Some(twin) = source.twin {
            let Shape { positions, normals, uvs, colors, triangles, truth, .. } = self.shapes[twin];
            return Ok(Shape { positions, normals, uvs, colors, triangles, truth, ..Shape::zeroed() });
        }
        let mesh = &source.mesh;
        let triangles = mesh.triangles.iter().zip(&mesh.materials);
        let triangles: Vec<_> = triangles
            .map(|(&corners, material)| Triangle { corners, material: source.first_material + material })
            .collect();
        Ok(Shape {
            positions: self.keep(&mesh.positions)?,
            normals: self.keep(&mesh.normals)?,
            uvs: self.keep(&mesh.uvs)?,
            colors: self.keep(&mesh.colors)?,
            triangles: self.keep(&triangles)?,
            truth: self.keep_binding(&mesh.binding, mesh.positions.len(), rig)?,
            ..Shape::zeroed()
        })
    }

    fn keep_shape(&mut self, source: &PackedShape) -> Result<Shape> {
        let model = &self.packed.shot.models[source.model];
        let (asset, mesh) = (&model.asset, self.keep_source(source, &model.asset.rig)?);
        let shape = Shape {
            cage_vertex_count: source.moving_vertices() as u32,
            base: source.extent.low.y as f32,
            height: source.extent.size().y as f32,
            strict: (source.mode == Some(Mode::Strict)).into(),
            cage_vertices: mesh.positions,
            moving: mesh.truth,
            ripple: model.level(source.level).map_or(1.0, |level| level.ripple),
            ..mesh
        };
        let Some(cage) = source.cage else { return Ok(shape) };
        Ok(Shape {
            cage_vertices: self
                .keep(&cage.vertices.iter().map(|vertex| vertex.as_vec3()).collect::<Vec<_>>())?,
            tets: self.keep(&cage.tets)?,
            moving: self.keep_binding(&cage.binding, cage.vertices.len(), &asset.rig)?,
            key_maps: self.keep(&if asset.is_simulated() { keys::maps(cage) } else { vec![] })?,
            tet_count: cage.tets.len() as u32,
            derived_epsilon: source.derived_epsilon as f32,
            epsilon: source.epsilon as f32,
            ..shape
        })
    }

    fn keep_environment(&mut self) -> Result<Environment> {
        let sky = &self.packed.shot.sky;
        let constant = Environment { color: sky.color, ..Environment::zeroed() };
        let Some(image) = &sky.image else { return Ok(constant) };
        let tables = SkyTables::new(image);
        Ok(Environment {
            texels: self.keep(&image.texels)?,
            row_cdf: self.keep(&tables.row_cdf)?,
            column_cdf: self.keep(&tables.column_cdf)?,
            width: image.width as u32,
            height: (image.texels.len() / image.width) as u32,
            ..constant
        })
    }

    fn keep_scene(&mut self) -> Result<Scene> {
        let packed = self.packed;
        let images =
            packed.look.images.iter().map(|image| self.keep(image.as_raw())).collect::<Result<Vec<_>>>()?;
        let textures: Vec<_> = packed
            .look
            .textures
            .iter()
            .map(|&(texture, image)| crate::layout::Texture { texels: images[image], ..texture })
            .collect();
        let srgb: [f32; 256] =
            std::array::from_fn(|byte| crate::asset::Image::srgb_to_linear(byte as f32 / 255.0));
        Ok(Scene {
            shapes: self.shape_table.pointer(),
            materials: self.keep(&packed.look.materials)?,
            textures: self.keep(&textures)?,
            lamps: self.lamps.pointer(),
            caged: self.caged.pointer(),
            rigid: self.rigid.pointer(),
            joints: self.joints.pointer(),
            wind_phases: self.keep_buffer(B::array::<WindPhases>(&self.memory, packed.caged.len() as u64)?),
            posed_vertices: self.posed_vertices.pointer(),
            wants_world: self.wants_world.pointer(),
            srgb_to_linear: self.keep(&srgb)?,
            ggx_albedo: self.keep(kernels::ggx_albedo())?,
            environment: self.keep_environment()?,
            lamp_count: packed.shot.lights.len() as u32,
            tet_count: packed.counts.tets as u32,
            caged_count: packed.caged.len() as u32,
            ..Scene::zeroed()
        })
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
        (self.scene.origin, self.scene.time, self.scene.camera) =
            (pose.origin.to_array(), pose.time, pose.camera);
        self.lamps.write(0, &pose.lamps)?;
        self.caged.write(0, pose.lone_copy.as_slice())?;
        self.joints.write(0, &pose.joints)?;
        self.rigid.write(0, &pose.rigid)?;
        self.wants_world.write(0, &vec![0_u32; self.shapes.len()])?;
        self.is_posed = true;
        let wind = UpdateJob {
            stage: layout::STAGE_WIND,
            count: self.scene.caged_count,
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

    /// The scene to trace. Panics if it has no pose yet.
    pub fn posed_scene(&self) -> &Scene {
        assert!(self.is_posed, "no pose is set");
        &self.scene
    }

    /// Runs `trace` on a job for these rays.
    pub fn hits(&self, probes: &[Probe], trace: impl FnOnce(RayJob) -> Result<()>) -> Result<Vec<Hit>> {
        let count = probes.len() as u64;
        let (uploaded, hits) = (B::holding(&self.memory, probes)?, B::array::<Hit>(&self.memory, count)?);
        trace(RayJob { probes: uploaded.pointer(), hits: hits.pointer(), count })?;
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

    /// Whether rays can meet neither world-space tets nor alpha. Earlier poses have no say in it.
    pub fn is_plain(&self) -> bool {
        !self.has_world_tets && !self.has_alpha.contains(&true)
    }

    pub fn with_film(&mut self, job: SampleJob) -> Result<SampleJob> {
        let bytes = job.width as usize * job.height as usize * size_of::<Vec4>();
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
    pub fn tally(&self, job: SeamJob, test: impl FnOnce(SeamJob) -> Result<()>) -> Result<Tally> {
        let (tally, SeamJob { seams, borders, seam_count, .. }) =
            (B::array::<Tally>(&self.memory, 1)?, self.seams);
        assert!(seam_count > 0, "no seams are loaded");
        test(SeamJob { seams, borders, seam_count, tally: tally.pointer(), ..job })?;
        Ok(tally.read()?[0])
    }

    pub fn film(&self) -> Result<Vec<Vec4>> {
        self.film.read()
    }

    pub fn posed_vertices(&self) -> Result<Vec<Vec3>> {
        self.posed_vertices.read()
    }
}

pub type Accelerate<'f> = dyn FnMut(&MicroArrays, &MicroSet) -> Result<Vec<u64>> + 'f;
