//! Uploads what all copies of a mesh share.

use super::{Accelerate, Resident};
use crate::asset::{Binding, Rig, Splats};
use crate::compile::bvh::Bvh;
use crate::compile::{Glow, MicroArrays, PackedShape, keys};
use crate::device::buffer::Buffer;
use crate::device::cpu::kernels;
use crate::error::Result;
use crate::layout::{self, MicroMeshSet, Ptr, Shape, Triangle};
use crate::scene::Mode;
use bytemuck::Zeroable;
use glam::Vec3;

impl<B: Buffer> Resident<'_, B> {
    pub(super) fn add_shape(
        &mut self,
        source: &PackedShape,
        accelerate: Option<&mut Accelerate>,
    ) -> Result<()> {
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
        shape.mesh_light = self.keep_glow(&packed.glows[self.shapes.len()])?;
        let batch = self.keep(&source.copies)?;
        self.batches.push(batch);
        self.shapes.push(shape);
        self.has_alpha.push(has_alpha);
        self.exact_trees.push(exact_tree);
        Ok(())
    }

    /// A whole mesh's `vertices` are resident already.
    pub(super) fn keep_set(
        &mut self,
        arrays: &mut MicroArrays,
        vertices: Option<Ptr<Vec3>>,
    ) -> Result<MicroMeshSet> {
        kernels::fit_micro_trees(arrays);
        Ok(MicroMeshSet {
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
            offsets: self.keep(&binding.offsets)?,
            normal_offsets: self.keep(&binding.normal_offsets)?,
            spans: self.keep(&keys::spans(binding, rig))?,
            keys: self.keep(&binding.keys)?,
            key_normals: self.keep(&binding.key_normals)?,
            vertex_count: vertices as u64,
        })
    }

    fn keep_splats(&mut self, splats: &Splats) -> Result<layout::SplatSet> {
        Ok(layout::SplatSet {
            windows: self.keep(&splats.windows)?,
            harmonics: self.keep(&splats.harmonics)?,
            frame: bytemuck::cast(splats.frame),
            terms: splats.terms() as u32,
        })
    }

    /// The source mesh, which all levels of a model share.
    fn keep_source(&mut self, source: &PackedShape, rig: &Rig) -> Result<Shape> {
        if let Some(twin) = source.twin {
            let Shape { positions, normals, tangents, uvs, colors, triangles, mesh_binding, splats, .. } =
                self.shapes[twin];
            return Ok(Shape {
                positions,
                normals,
                tangents,
                uvs,
                colors,
                triangles,
                mesh_binding,
                splats,
                ..Shape::zeroed()
            });
        }
        let splats = self.packed.scene.models[source.model].asset.splats();
        let mesh = &source.mesh;
        let triangles = mesh.triangles.iter().zip(&mesh.materials);
        let triangles: Vec<_> = triangles
            .map(|(&corners, material)| Triangle { corners, material: source.first_material + material })
            .collect();
        Ok(Shape {
            positions: self.keep(&mesh.positions)?,
            normals: self.keep(&mesh.normals)?,
            tangents: self.keep(&mesh.tangents)?,
            uvs: self.keep(&mesh.uvs)?,
            colors: self.keep(&mesh.colors)?,
            triangles: self.keep(&triangles)?,
            splats: splats.map_or(Ok(Zeroable::zeroed()), |splats| self.keep_splats(splats))?,
            mesh_binding: self.keep_binding(&mesh.binding, mesh.positions.len(), rig)?,
            ..Shape::zeroed()
        })
    }

    fn keep_shape(&mut self, source: &PackedShape) -> Result<Shape> {
        let model = &self.packed.scene.models[source.model];
        let (asset, mesh) = (&model.asset, self.keep_source(source, &model.asset.rig)?);
        let shape = Shape {
            cage_vertex_count: source.moving_vertices() as u32,
            base: source.extent.low.y as f32,
            height: source.extent.size().y as f32,
            strict: (source.mode == Some(Mode::Strict)).into(),
            cage_vertices: mesh.positions,
            cage_binding: mesh.mesh_binding,
            ripple: model.level(source.level).map_or(1.0, |level| level.ripple),
            ..mesh
        };
        let Some(cage) = source.cage else { return Ok(shape) };
        Ok(Shape {
            cage_vertices: self
                .keep(&cage.vertices.iter().map(|vertex| vertex.as_vec3()).collect::<Vec<_>>())?,
            tets: self.keep(&cage.tets)?,
            cage_binding: self.keep_binding(&cage.binding, cage.vertices.len(), &asset.rig)?,
            key_maps: self.keep(&if asset.is_simulated() { keys::maps(cage) } else { vec![] })?,
            tet_count: cage.tets.len() as u32,
            derived_epsilon: source.derived_epsilon as f32,
            epsilon: source.epsilon as f32,
            ..shape
        })
    }

    fn keep_glow(&mut self, glow: &Glow) -> Result<layout::MeshLight> {
        Ok(layout::MeshLight {
            nodes: self.keep(&glow.tree.nodes)?,
            leaves: self.keep(&glow.tree.leaves)?,
            starts: self.keep(&glow.starts)?,
            fragments: self.keep(&glow.pieces)?,
            slack: glow.slack,
            unused: 0,
        })
    }
}
