//! The tables that a device holds, each uploaded once for as long as its scenes go on using it.

use super::buffer::Buffer;
use crate::compile::{
    BindingTables, MeshLightTables, MicroMeshTables, PatternTables, RigTables, ShapeTables, Table,
    TableBytes, TravelTables, VarietyTables,
};
use crate::error::Result;
use crate::layout::{self, Float4, MicroMeshSet, Ptr, Shape};
use bytemuck::Pod;
use rustc_hash::FxHashMap;

/// One table on a device.
struct Upload<B: Buffer> {
    address: u64,
    _buffer: B::ReadOnly,
    /// Holding the table keeps its identity from passing to another.
    _table: TableBytes,
}

/// Tables on a device, by their identities.
pub struct Uploads<B: Buffer> {
    memory: B::Memory,
    current: FxHashMap<usize, Upload<B>>,
    /// Those of the scene before, which the current one has not asked for yet.
    earlier: FxHashMap<usize, Upload<B>>,
}

impl<B: Buffer> Uploads<B> {
    pub fn new(memory: &B::Memory) -> Self {
        Self { memory: memory.clone(), current: FxHashMap::default(), earlier: FxHashMap::default() }
    }

    pub fn start_scene(&mut self) {
        self.earlier = std::mem::take(&mut self.current);
    }

    /// Frees the tables that nothing has asked for since `start_scene`.
    pub fn finish_scene(&mut self) {
        self.earlier.clear();
    }

    /// Frees all tables but these.
    pub fn keep_only<'a>(&mut self, tables: impl Iterator<Item = &'a TableBytes>) {
        let kept: rustc_hash::FxHashSet<usize> = tables.map(TableBytes::identity).collect();
        self.current.retain(|identity, _| kept.contains(identity));
    }

    /// The table's address on the device. It stays valid until a scene is finished that has not asked for it.
    pub fn table<T: Pod + Send + Sync>(&mut self, table: &Table<T>) -> Result<Ptr<T>> {
        if table.is_empty() {
            return Ok(Ptr::NULL);
        }
        let contents = table.contents();
        let identity = contents.identity();
        let upload = match self.current.remove(&identity).or_else(|| self.earlier.remove(&identity)) {
            Some(upload) => upload,
            None => {
                let (buffer, address) = B::read_only(&self.memory, contents)?;
                Upload { address, _buffer: buffer, _table: contents.clone() }
            }
        };
        let address = Ptr::new(upload.address);
        self.current.insert(identity, upload);
        Ok(address)
    }

    pub fn micro_meshes(&mut self, tables: &MicroMeshTables) -> Result<MicroMeshSet> {
        Ok(MicroMeshSet {
            meshes: self.table(&tables.meshes)?,
            vertices: self.table(&tables.vertices)?,
            fragments: self.table(&tables.fragments)?,
            nodes: self.table(&tables.nodes)?,
            cutouts: self.table(&tables.cutouts)?,
        })
    }

    fn binding(&mut self, tables: &BindingTables, vertex_count: usize) -> Result<layout::Binding> {
        Ok(layout::Binding {
            starts: self.table(&tables.starts)?,
            influences: self.table(&tables.influences)?,
            offsets: self.table(&tables.offsets)?,
            normal_offsets: self.table(&tables.normal_offsets)?,
            dual_blends: self.table(&tables.dual_blends)?,
            spans: self.table(&tables.spans)?,
            keys: self.table(&tables.keys)?,
            key_normals: self.table(&tables.key_normals)?,
            vertex_count: vertex_count as u64,
        })
    }

    pub fn rig(&mut self, tables: &RigTables) -> Result<layout::Rig> {
        Ok(layout::Rig {
            nodes: self.table(&tables.nodes)?,
            joints: self.table(&tables.joints)?,
            clips: self.table(&tables.clips)?,
            channels: self.table(&tables.channels)?,
            times: self.table(&tables.times)?,
            values: self.table(&tables.values)?,
            morphs: self.table(&tables.morphs)?,
            node_count: tables.nodes.len() as u32,
            clip_count: tables.clips.len() as u32,
        })
    }

    /// `values` is the address of a copy of `PatternTables::values`, which poses write to.
    pub fn patterns(&mut self, tables: &PatternTables, values: Ptr<Float4>) -> Result<layout::Patterns> {
        Ok(layout::Patterns {
            sets: self.table(&tables.sets)?,
            nodes: self.table(&tables.nodes)?,
            rows: self.table(&tables.rows)?,
            values,
        })
    }

    pub fn variety(&mut self, tables: &VarietyTables) -> Result<layout::Variety> {
        Ok(layout::Variety {
            materials: self.table(&tables.materials)?,
            rows: self.table(&tables.rows)?,
            values: self.table(&tables.values)?,
        })
    }

    /// All but the addresses of its rigs, of its grounds and of its instancers' poses.
    pub fn travel(&mut self, tables: &TravelTables) -> Result<layout::Travel> {
        Ok(layout::Travel {
            travellers: self.table(&tables.travellers)?,
            factors: self.table(&tables.factors)?,
            matrices: self.table(&tables.matrices)?,
            rigs: Ptr::NULL,
            winds: self.table(&tables.winds)?,
            walkers: self.table(&tables.walkers)?,
            grounds: Ptr::NULL,
            ops: self.table(&tables.ops)?,
            playbacks: self.table(&tables.playbacks)?,
            key_groups: self.table(&tables.key_groups)?,
            numbers: self.table(&tables.numbers)?,
            instances: self.table(&tables.instances)?,
            instancers: Ptr::NULL,
            slots: self.table(&tables.slots)?,
            prototypes: self.table(&tables.prototypes)?,
            vectors: self.table(&tables.vectors)?,
            quaternions: self.table(&tables.quaternions)?,
        })
    }

    fn mesh_light(&mut self, tables: &MeshLightTables) -> Result<layout::MeshLight> {
        Ok(layout::MeshLight {
            nodes: self.table(&tables.nodes)?,
            leaves: self.table(&tables.leaves)?,
            starts: self.table(&tables.starts)?,
            fragments: self.table(&tables.fragments)?,
            slack: tables.slack,
            unused: 0,
        })
    }

    /// A shape with the addresses of all but its fragments for world space, and OptiX's handles.
    pub fn shape(&mut self, tables: &ShapeTables) -> Result<Shape> {
        let mesh = &tables.mesh;
        let mut shape = Shape {
            positions: self.table(&mesh.positions)?,
            normals: self.table(&mesh.normals)?,
            tangents: self.table(&mesh.tangents)?,
            uvs: self.table(&mesh.uvs)?,
            colors: self.table(&mesh.colors)?,
            primvars: self.table(&mesh.primvars)?,
            triangles: self.table(&mesh.triangles)?,
            mesh_binding: self.binding(&mesh.binding, mesh.positions.len())?,
            rig: self.rig(&mesh.rig)?,
            mesh_light: self.mesh_light(&tables.mesh_light)?,
            ..tables.constants
        };
        shape.curves.segments = self.table(&mesh.segments)?;
        shape.curves.flexes = self.table(&tables.flexes)?;
        shape.splats.windows = self.table(&mesh.splat_windows)?;
        shape.splats.harmonics = self.table(&mesh.splat_harmonics)?;
        if let Some(binding) = &tables.branch_binding {
            shape.plant = layout::Plant {
                branches: self.table(&mesh.plant.branches)?,
                bones: self.table(&mesh.plant.bones)?,
                leaves: self.table(&mesh.plant.leaves)?,
                vertices: self.table(&mesh.plant.vertices)?,
                binding: self.binding(binding, shape.cage_vertex_count as usize)?,
                branch_count: mesh.plant.branches.len() as u32,
                bone_count: mesh.plant.bones.len() as u32,
            };
        }
        if let Some(instanced) = &tables.instanced {
            shape.instanced = self.micro_meshes(instanced)?;
        }
        Ok(match &tables.cage {
            None => Shape { cage_vertices: shape.positions, cage_binding: shape.mesh_binding, ..shape },
            Some(cage) => Shape {
                cage_vertices: self.table(&cage.vertices)?,
                cage_binding: self.binding(&cage.binding, cage.vertices.len())?,
                tets: self.table(&cage.tets)?,
                key_maps: self.table(&cage.key_maps)?,
                curves: layout::CurveSet {
                    tets: self.table(&cage.curves.tets)?,
                    pieces: self.table(&cage.curves.pieces)?,
                    nodes: self.table(&cage.curves.nodes)?,
                    ..shape.curves
                },
                ..shape
            },
        })
    }
}
