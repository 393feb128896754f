//! The stored types of the chunk `MESHES`.

use super::packed::Packed;
use crate::asset;
use crate::cook::file::convert_all;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// The whole chunk: the rigid meshes, the parts that place them, and the deforming mesh.
#[derive(Serialize, Deserialize)]
pub struct Meshes<'a> {
    #[serde(borrow)]
    rigid: Vec<Mesh<'a>>,
    parts: Vec<Part>,
    deforming: Option<Mesh<'a>>,
}

/// A rigid mesh, and the node that it moves with.
#[derive(Serialize, Deserialize)]
struct Part {
    mesh: u32,
    node: u32,
}

/// A triangle mesh, with its vertices' attributes and its binding.
#[derive(Serialize, Deserialize)]
struct Mesh<'a> {
    #[serde(borrow)]
    positions: Packed<'a, f32, 3>,
    normals: Packed<'a, f32, 3>,
    tangents: Packed<'a, f32, 4>,
    uvs: Packed<'a, f32, 2>,
    colors: Packed<'a, u16, 4>,
    binding: Binding<'a>,
    triangles: Cow<'a, [[u32; 3]]>,
    materials: Cow<'a, [u32]>,
}

/// The binding of a mesh. The chunk `CAGE` holds one too.
#[derive(Serialize, Deserialize)]
pub struct Binding<'a> {
    starts: Cow<'a, [u32]>,
    influences: Vec<Influence>,
    #[serde(borrow)]
    offsets: Packed<'a, f32, 3>,
    normal_offsets: Packed<'a, f32, 3>,
    spans: Vec<KeySpan>,
    keys: Packed<'a, f32, 3>,
    key_normals: Packed<'a, f32, 3>,
}

/// One joint's weight on a vertex.
#[derive(Serialize, Deserialize)]
struct Influence {
    joint: u32,
    weight: f32,
}

/// Where one clip's keys lie among a binding's.
#[derive(Serialize, Deserialize)]
struct KeySpan {
    first: u32,
    count: u32,
    steps: u32,
}

impl<'a> Meshes<'a> {
    pub fn store(asset: &'a asset::Asset) -> Self {
        Self {
            rigid: asset.meshes.iter().map(Mesh::store).collect(),
            parts: asset.parts.iter().map(|&asset::Part { mesh, node }| Part { mesh, node }).collect(),
            deforming: asset.deforming.as_ref().map(Mesh::store),
        }
    }

    pub fn load_into(self, asset: &mut asset::Asset) {
        asset.meshes = convert_all(self.rigid, Mesh::load);
        asset.parts = convert_all(self.parts, |Part { mesh, node }| asset::Part { mesh, node });
        asset.deforming = self.deforming.map(Mesh::load);
    }
}

impl<'a> Mesh<'a> {
    fn store(mesh: &'a asset::Mesh) -> Self {
        Self {
            positions: Packed::store(&mesh.positions),
            normals: Packed::store(&mesh.normals),
            tangents: Packed::store(&mesh.tangents),
            uvs: Packed::store(&mesh.uvs),
            colors: Packed::store(&mesh.colors),
            binding: Binding::store(&mesh.binding),
            triangles: Cow::Borrowed(&mesh.triangles),
            materials: Cow::Borrowed(&mesh.materials),
        }
    }

    fn load(self) -> asset::Mesh {
        asset::Mesh {
            positions: self.positions.load(),
            normals: self.normals.load(),
            tangents: self.tangents.load(),
            uvs: self.uvs.load(),
            colors: self.colors.load(),
            primvars: Vec::new(),
            binding: self.binding.load(),
            triangles: self.triangles.into_owned(),
            materials: self.materials.into_owned(),
            ..asset::Mesh::default()
        }
    }
}

impl<'a> Binding<'a> {
    pub fn store(binding: &'a asset::Binding) -> Self {
        let influence = |&asset::Influence { joint, weight }| Influence { joint, weight };
        let span = |&asset::KeySpan { first, count, steps }| KeySpan { first, count, steps };
        Self {
            starts: Cow::Borrowed(&binding.starts),
            influences: binding.influences.iter().map(influence).collect(),
            offsets: Packed::store(&binding.offsets),
            normal_offsets: Packed::store(&binding.normal_offsets),
            spans: binding.spans.iter().map(span).collect(),
            keys: Packed::store(&binding.keys),
            key_normals: Packed::store(&binding.key_normals),
        }
    }

    pub fn load(self) -> asset::Binding {
        let influence = |Influence { joint, weight }| asset::Influence { joint, weight };
        let span = |KeySpan { first, count, steps }| asset::KeySpan { first, count, steps };
        asset::Binding {
            starts: self.starts.into_owned(),
            influences: convert_all(self.influences, influence),
            offsets: self.offsets.load(),
            normal_offsets: self.normal_offsets.load(),
            dual_blends: Vec::new(),
            spans: convert_all(self.spans, span),
            keys: self.keys.load(),
            key_normals: self.key_normals.load(),
        }
    }
}
