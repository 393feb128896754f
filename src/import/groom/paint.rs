//! Gives strands what their skin has at their roots: its UVs if they have none, and its colour if they have no look at all.

use super::skin::{Root, Skin, piece_of};
use super::vertices_of;
use crate::asset::hair::Hair;
use crate::asset::{Asset, Input, Map, Material, Mesh};
use crate::import::{Ignored, TEXTURE_WITHOUT_UVS};
use glam::{DAffine3, U16Vec4, Vec2, Vec3, Vec4};
use rustc_hash::{FxHashMap, FxHashSet};

/// Whether a material is just what curves get that have no material, no display colour and no opacity.
fn is_bare(material: &Material) -> bool {
    let plain = Material::plain(false);
    let mut unset = material.clone();
    unset.replace_primvars(&mut |_, fallback| Some(fallback.clone()));
    unset.name == plain.name && unset.base_color == plain.base_color && unset.patterns.is_empty()
}

/// Hair that has a skin's base colour.
fn hair_of(skin: &Material) -> Material {
    let mut hair =
        Material::hair(&format!("{}_hair", skin.name), skin.base_color.truncate(), Hair::default());
    hair.textures.extend(skin.textures.iter().filter(|(map, _)| *map == Map::BaseColor));
    hair.patterns.extend(skin.pattern(Input::BaseColor).map(|pattern| (Input::BaseColor, pattern.clone())));
    hair
}

/// Whether any material of a mesh's curves passes a test.
fn any_material(mesh: &Mesh, materials: &[Material], test: impl Fn(&Material) -> bool) -> bool {
    let used: FxHashSet<u32> =
        mesh.segments.chunk_by(|a, b| a.material == b.material).map(|run| run[0].material).collect();
    used.into_iter().any(|index| test(&materials[index as usize]))
}

/// Whether a groom would look different with a skin under it. Its segments index `materials`.
pub fn needs_paint(groom: &Mesh, materials: &[Material]) -> bool {
    any_material(groom, materials, |material| {
        is_bare(material) || groom.uvs.is_empty() && material.reads_uvs()
    })
}

/// Notes curves that have a texture, and have got no UVs from their file or from a skin.
pub fn note_missing_uvs(mesh: &Mesh, materials: &Asset, ignored: &mut Ignored) {
    if mesh.uvs.is_empty() && any_material(mesh, &materials.materials, Material::reads_uvs) {
        ignored.approximate(TEXTURE_WITHOUT_UVS);
    }
}

/// Paints a groom whose segments index the materials of `materials`. `transform` takes it to the skin, a pose of `asset`.
pub fn paint(groom: &mut Mesh, materials: &mut Asset, transform: DAffine3, skin: &Skin, asset: &Asset) {
    let roots = skin.roots(groom, transform);
    at_roots(groom, materials, asset, &roots);
}

pub(super) fn at_roots(groom: &mut Mesh, materials: &mut Asset, asset: &Asset, roots: &[Root]) {
    let are_bare = Vec::from_iter(materials.materials.iter().map(is_bare));
    let mut hairs = FxHashMap::default();
    let vertex_count = groom.positions.len();
    let Mesh { segments, uvs, colors, primvars, .. } = groom;
    for (strand, root) in segments.chunk_by_mut(|a, b| a.strand == b.strand).zip(roots) {
        let skin = piece_of(asset, root.piece as usize);
        let vertices = vertices_of(strand);
        let is_bare = are_bare[strand[0].material as usize];

        // Where a mesh with UVs has been merged with one without, the latter's are zero.
        let lacks_uvs = uvs.get(vertices.clone()).is_none_or(|own| own.iter().all(|uv| *uv == Vec2::ZERO));
        if (is_bare || lacks_uvs) && !skin.uvs.is_empty() {
            uvs.resize(vertex_count, Vec2::ZERO);
            uvs[vertices.clone()].fill(root.interpolate(skin, &skin.uvs));
        }
        if !is_bare {
            continue;
        }

        if !skin.colors.is_empty() {
            let weighted =
                |(vertex, weight): (usize, f32)| U16Vec4::from(skin.colors[vertex]).as_vec4() * weight;
            let color: Vec3 = root.vertices(skin).map(weighted).into_iter().sum::<Vec4>().truncate();
            colors.resize(vertex_count, [u16::MAX; 4]);
            colors[vertices.clone()].fill(Mesh::encode_color((color / f32::from(u16::MAX)).extend(1.0)));
        }
        primvars.resize(primvars.len().max(skin.primvars.len()), Vec::new());
        for (own, of_skin) in
            primvars.iter_mut().zip(&skin.primvars).filter(|(_, of_skin)| !of_skin.is_empty())
        {
            own.resize(vertex_count, Vec4::ZERO);
            own[vertices.clone()].fill(root.interpolate(skin, of_skin));
        }
        let under = skin.materials[root.triangle as usize];
        let hair = *hairs.entry(under).or_insert_with(|| {
            materials.add_material(&hair_of(&asset.materials[under as usize]), &asset.images)
        });
        strand.iter_mut().for_each(|segment| segment.material = hair);
    }
}
