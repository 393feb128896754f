//! Meshes, with their skin weights and their morph targets. All of a mesh's primitives become one `Mesh`.

use super::buffers::Buffers;
use super::material::VertexNeeds;
use crate::asset::{JointTerm, MAX_TRIANGLES, Mesh};
use crate::error::ensure;
use crate::import::deforming::{Source, Target, Weights};
use crate::import::surface::NORMALS_THAT_ARE_NOT_NUMBERS;
use crate::import::{Ignored, TEXTURE_WITHOUT_UVS};
use glam::{DAffine3, Vec3};
use gltf::mesh::Mode;
use gltf::{Accessor, Primitive, Semantic};

/// A floor under a normal's length, so that a zero normal divides nothing by zero.
const MIN_NORMAL_LENGTH: f32 = 1e-20;

/// The triangles of a list, a strip or a fan, with their corners in the specification's order.
fn triangles(mode: Mode, indices: &[u32]) -> Result<Vec<[u32; 3]>, String> {
    match mode {
        Mode::TriangleStrip => {
            // Every second triangle of a strip runs the other way.
            let rewound = |(index, run): (usize, &[u32])| match index % 2 {
                0 => [run[0], run[1], run[2]],
                _ => [run[0], run[2], run[1]],
            };
            Ok(indices.windows(3).enumerate().map(rewound).collect())
        }
        Mode::TriangleFan => Ok(indices.windows(3).map(|run| [run[1], run[2], indices[0]]).collect()),
        _ => {
            let (triangles, left_over) = indices.as_chunks();
            ensure!(left_over.is_empty(), "{} indices do not make whole triangles", indices.len());
            Ok(triangles.to_vec())
        }
    }
}

/// Each vertex's weights that are not zero, from every pair of `JOINTS_n` and `WEIGHTS_n`.
fn read_skin_weights(
    primitive: &Primitive,
    vertex_count: usize,
    buffers: &Buffers,
) -> Result<Weights, String> {
    let mut vertex_terms = vec![Vec::new(); vertex_count];
    for set in 0.. {
        let Some(joints) = primitive.get(&Semantic::Joints(set)) else { break };
        let Some(weights) = primitive.get(&Semantic::Weights(set)) else { break };
        let joints: Vec<[u32; 4]> = buffers.integers(&joints)?;
        let weights: Vec<[f32; 4]> = buffers.floats(&weights)?;
        ensure!(
            joints.len() == vertex_count && weights.len() == vertex_count,
            "its joints and weights do not match its vertices"
        );
        ensure!(
            weights.as_flattened().iter().all(|weight| weight.is_finite()),
            "a skin weight is not a number"
        );
        for (vertex, terms) in vertex_terms.iter_mut().enumerate() {
            for (joint, weight) in joints[vertex].into_iter().zip(weights[vertex]) {
                if weight > 0.0 {
                    terms.push(JointTerm::plain(joint, weight));
                }
            }
        }
    }
    Ok(vertex_terms)
}

fn add_scaled(values: &mut [Vec3], displacements: &[Vec3], weight: f32) {
    for (value, &displacement) in values.iter_mut().zip(displacements) {
        *value += displacement * weight;
    }
}

/// The factor that brings a normal to unit length, which is zero for a zero normal.
fn normalizing_factor(normal: &Vec3) -> f32 {
    normal.normalize_or_zero().length() / normal.length().max(MIN_NORMAL_LENGTH)
}

/// Reads a mesh as one node uses it.
pub struct MeshReader<'a> {
    /// The weights at which the morph targets rest, which are baked into the mesh.
    pub rest_weights: &'a [f32],
    /// The indices of the morph targets to keep, in rising order.
    pub animated_targets: &'a [usize],
    /// What each material needs, with the default material last.
    pub vertex_needs: &'a [VertexNeeds],
    pub buffers: &'a Buffers<'a>,
}

impl MeshReader<'_> {
    pub fn read(&self, mesh: &gltf::Mesh, ignored: &mut Ignored) -> Result<Source, String> {
        let targets = vec![Target::new(); self.animated_targets.len()];
        let mut whole = Source { targets, ..Source::default() };
        for primitive in mesh.primitives() {
            if matches!(primitive.mode(), Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan) {
                self.append_primitive(&primitive, &mut whole, ignored)?;
            } else {
                ignored.leave_out("points and lines");
            }
        }
        Ok(whole)
    }

    fn append_primitive(
        &self,
        primitive: &Primitive,
        whole: &mut Source,
        ignored: &mut Ignored,
    ) -> Result<(), String> {
        let default_material = self.vertex_needs.len() - 1;
        let material = primitive.material().index().unwrap_or(default_material);
        let needs = self.vertex_needs[material];
        if needs.uv_sets().any(|set| primitive.get(&Semantic::TexCoords(set)).is_none()) {
            ignored.approximate(TEXTURE_WITHOUT_UVS);
        }
        let mut mesh = self.read_vertices(primitive, needs)?;
        if !mesh.normals.iter().all(|normal| normal.is_finite()) {
            ignored.leave_out(NORMALS_THAT_ARE_NOT_NUMBERS);
        }
        self.read_morph_targets(primitive, &mut mesh, whole)?;

        let indices = match primitive.indices() {
            Some(indices) => self.buffers.integers::<1>(&indices)?.into_flattened(),
            None => (0..mesh.positions.len() as u32).collect(),
        };
        mesh.triangles = triangles(primitive.mode(), &indices)?;
        mesh.materials = vec![material as u32; mesh.triangles.len()];
        mesh.check_geometry()?;
        ensure!(
            whole.mesh.triangles.len() + mesh.triangles.len() <= MAX_TRIANGLES,
            "it has over {MAX_TRIANGLES} triangles"
        );

        whole.weights.extend(read_skin_weights(primitive, mesh.positions.len(), self.buffers)?);
        whole.mesh.append(&mesh, DAffine3::IDENTITY);
        Ok(())
    }

    /// A primitive's vertex attributes, as a mesh with no triangles.
    fn read_vertices(&self, primitive: &Primitive, needs: VertexNeeds) -> Result<Mesh, String> {
        let buffers = self.buffers;
        let positions = primitive.get(&Semantic::Positions).ok_or("it has no positions")?;
        let mut mesh = Mesh { positions: buffers.floats(&positions)?, ..Mesh::default() };
        if let Some(normals) = primitive.get(&Semantic::Normals) {
            mesh.normals = buffers.floats(&normals)?;
        }
        if needs.tangents
            && let Some(tangents) = primitive.get(&Semantic::Tangents)
        {
            mesh.tangents = buffers.floats::<4, _>(&tangents)?;
        }
        if let Some(uvs) = primitive.get(&Semantic::TexCoords(needs.uv_set.unwrap_or(0))) {
            mesh.uvs = buffers.floats(&uvs)?;
        }
        mesh.primvars = needs.read_primvars(primitive, buffers)?;
        if let Some(colors) = primitive.get(&Semantic::Colors(0)) {
            mesh.colors = buffers.vec3s_or_vec4s(&colors)?.into_iter().map(Mesh::encode_color).collect();
        }
        Ok(mesh)
    }

    /// Bakes a primitive's morph targets into its `mesh` as they rest, and adds those that are animated to the
    /// targets of `whole`, to which that mesh is about to be appended.
    fn read_morph_targets(
        &self,
        primitive: &Primitive,
        mesh: &mut Mesh,
        whole: &mut Source,
    ) -> Result<(), String> {
        let first_vertex = whole.mesh.positions.len() as u32;
        let vertex_count = mesh.positions.len();
        for (index, target) in primitive.morph_targets().enumerate() {
            let rest_weight = self.rest_weights.get(index).copied().unwrap_or(0.0);
            let kept_index = self.animated_targets.binary_search(&index).ok();
            if rest_weight == 0.0 && kept_index.is_none() {
                continue;
            }
            let positions = self.read_displacements(target.positions(), index, vertex_count)?;
            let normals = self.read_displacements(target.normals(), index, vertex_count)?;
            add_scaled(&mut mesh.positions, &positions, rest_weight);
            add_scaled(&mut mesh.normals, &normals, rest_weight);

            let Some(kept_index) = kept_index else { continue };
            for vertex in 0..vertex_count {
                // Appending the mesh will bring its normals to unit length, so their displacements are scaled alike.
                let normal_scale = mesh.normals.get(vertex).map_or(0.0, normalizing_factor);
                let displacements = [positions[vertex], normals[vertex] * normal_scale];
                if displacements != [Vec3::ZERO; 2] {
                    whole.targets[kept_index].push((first_vertex + vertex as u32, displacements));
                }
            }
        }
        Ok(())
    }

    /// A morph target's displacements of one attribute, which are zero if it has no accessor for that attribute.
    fn read_displacements(
        &self,
        accessor: Option<Accessor>,
        target: usize,
        vertex_count: usize,
    ) -> Result<Vec<Vec3>, String> {
        let Some(accessor) = accessor else { return Ok(vec![Vec3::ZERO; vertex_count]) };
        ensure!(accessor.count() == vertex_count, "morph target {target} does not match its vertices");
        self.buffers.floats(&accessor)
    }
}
