//! A packed shot laid out in a back end's memory, with every address filled in.

use crate::error::Result;
use crate::layout::{
    Affine, Environment, Lamp, MicroSet, Ptr, RigidCopy, SampleJob, Scene, Seam, SeamJob, Shape, Tally,
    Triangle, WindPhases,
};
use crate::pack::{MicroArrays, Mode, Packed, PackedShape, Pose, SkyTables};
use bytemuck::{Pod, Zeroable};
use glam::{Vec3, Vec4};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Counts the bytes that one memory's buffers hold.
#[derive(Default)]
pub struct Ledger {
    held: AtomicU64,
    peak: AtomicU64,
}

impl Ledger {
    pub fn add(&self, bytes: usize) {
        self.peak.fetch_max(self.held.fetch_add(bytes as u64, Relaxed) + bytes as u64, Relaxed);
    }

    pub fn remove(&self, bytes: usize) {
        self.held.fetch_sub(bytes as u64, Relaxed);
    }

    pub fn held(&self) -> u64 {
        self.held.load(Relaxed)
    }

    pub fn peak(&self) -> u64 {
        self.peak.load(Relaxed)
    }
}

/// Memory that kernels can address, freed when it is dropped. An empty buffer's address is null.
pub trait Buffer: Sized {
    type Memory: Clone;

    fn zeroed(memory: &Self::Memory, bytes: usize) -> Result<Self>;
    fn address(&self) -> u64;
    fn bytes(&self) -> usize;
    /// Panics if the values do not fit.
    fn write<T: Pod>(&mut self, offset: usize, values: &[T]) -> Result<()>;
    fn read<T: Pod>(&self) -> Result<Vec<T>>;

    fn array<T>(memory: &Self::Memory, count: u64) -> Result<Self> {
        Self::zeroed(memory, count as usize * size_of::<T>())
    }

    fn holding<T: Pod>(memory: &Self::Memory, values: &[T]) -> Result<Self> {
        let mut buffer = Self::zeroed(memory, size_of_val(values))?;
        buffer.write(0, values)?;
        Ok(buffer)
    }

    fn pointer<T>(&self) -> Ptr<T> {
        Ptr::new(self.address())
    }
}

pub struct Resident<'a, B: Buffer> {
    pub packed: &'a Packed<'a>,
    pub memory: B::Memory,
    pub scene: Scene,
    shapes: Vec<Shape>,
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
            let mut shape = resident.keep_shape(source)?;
            if source.cage.is_none() || packed.mode == Mode::Fast {
                let arrays = packed.instanced(source, accelerate.is_none());
                shape.instanced = resident.keep_set(&arrays)?;
                if let Some(accelerate) = &mut accelerate {
                    shape.handles = resident.keep(&accelerate(&arrays, &shape.instanced)?)?;
                }
            }
            // Joints flatten some tets in nearly every pose. Wind seldom does, so its cages wait.
            if source.cage.is_some_and(|cage| packed.traces_strictly() || !cage.binding.is_empty()) {
                shape.world = resident.keep_set(&packed.world(source))?;
            }
            resident.shapes.push(shape);
        }
        resident.shape_table.write(0, &resident.shapes)?;
        Ok(resident)
    }

    fn keep_buffer<T>(&mut self, buffer: B) -> Ptr<T> {
        let pointer = buffer.pointer();
        self.kept.push(buffer);
        pointer
    }

    /// Kernels see the values as `T`, which may be a layout struct with the same bytes.
    fn keep<T>(&mut self, values: &[impl Pod]) -> Result<Ptr<T>> {
        Ok(self.keep_buffer(B::holding(&self.memory, values)?))
    }

    fn keep_set(&mut self, arrays: &MicroArrays) -> Result<MicroSet> {
        Ok(MicroSet {
            meshes: self.keep(&arrays.meshes)?,
            vertices: self.keep(&arrays.vertices)?,
            fragments: self.keep(&arrays.fragments)?,
            nodes: self.keep(&arrays.nodes)?,
        })
    }

    fn keep_shape(&mut self, source: &PackedShape) -> Result<Shape> {
        let mesh = &source.mesh;
        let triangles = mesh.triangles.iter().zip(&mesh.materials);
        let triangles: Vec<_> = triangles
            .map(|(&corners, material)| Triangle { corners, material: source.first_material + material })
            .collect();
        let shape = Shape {
            positions: self.keep(&mesh.positions)?,
            normals: self.keep(&mesh.normals)?,
            uvs: self.keep(&mesh.uvs)?,
            colors: self.keep(&mesh.colors)?,
            triangles: self.keep(&triangles)?,
            ..Shape::zeroed()
        };
        let Some(cage) = source.cage else { return Ok(shape) };
        Ok(Shape {
            cage_vertices: self
                .keep(&cage.vertices.iter().map(|vertex| vertex.as_vec3()).collect::<Vec<_>>())?,
            tets: self.keep(&cage.tets)?,
            influences: self.keep(&cage.binding.influences)?,
            leads: self.keep(&cage.leads)?,
            influences_per_vertex: cage.binding.per_vertex,
            cage_vertex_count: cage.vertices.len() as u32,
            tet_count: cage.tets.len() as u32,
            derived_epsilon: source.derived_epsilon as f32,
            epsilon: source.epsilon as f32,
            base: source.base,
            height: source.height,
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
            tet_owners: self.keep_buffer(B::array::<u32>(&self.memory, packed.counts.tets)?),
            wants_world: self.wants_world.pointer(),
            srgb_to_linear: self.keep(&srgb)?,
            ggx_albedo: self.keep(super::cpu::ggx_albedo())?,
            environment: self.keep_environment()?,
            lamp_count: packed.shot.lights.len() as u32,
            tet_count: packed.counts.tets as u32,
            strict: (packed.mode == Mode::Strict).into(),
            ..Scene::zeroed()
        })
    }

    /// The pose must come from the same `Packed`.
    pub fn upload_pose(&mut self, pose: &Pose) -> Result<()> {
        (self.scene.origin, self.scene.time, self.scene.camera) =
            (pose.origin.to_array(), pose.time, pose.camera);
        self.lamps.write(0, &pose.lamps)?;
        self.caged.write(0, pose.lone_copy.as_slice())?;
        self.joints.write(0, &pose.joints)?;
        self.rigid.write(0, &pose.rigid)
    }

    /// After the cages have moved: loads the exact fragments of any shape that now needs them.
    pub fn load_wanted_fragments(&mut self) -> Result<()> {
        for (index, wanted) in self.wants_world.read::<u32>()?.into_iter().enumerate() {
            if wanted != 0 && self.shapes[index].world.meshes.0 == 0 {
                self.shapes[index].world = self.keep_set(&self.packed.world(&self.packed.shapes[index]))?;
                self.shape_table.write(0, &self.shapes)?;
            }
        }
        Ok(())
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
