//! EXT_mesh_gpu_instancing: a node of its own for each instance, under the node that has the mesh.

use super::data::Data;
use crate::asset::Node;
use crate::error::ensure;
use glam::{DQuat, Vec3, Vec4};

/// `None` if the node is not instanced. `parent` is its number in the rig.
pub fn nodes(
    source: &gltf::Node,
    parent: u32,
    document: &gltf::Document,
    data: &Data,
) -> Result<Option<Vec<Node>>, String> {
    let Some(extension) = source.extension_value("EXT_mesh_gpu_instancing") else { return Ok(None) };
    let read = |name: &str| -> Result<Vec<Vec4>, String> {
        let Some(index) = extension["attributes"].get(name) else { return Ok(vec![]) };
        let accessor = index.as_u64().and_then(|index| document.accessors().nth(index as usize));
        data.quads(&accessor.ok_or(format!("its instances' {name} names no accessor"))?)
    };
    let lists @ [translations, rotations, scales] =
        &[read("TRANSLATION")?, read("ROTATION")?, read("SCALE")?];
    let count = lists.iter().map(Vec::len).max().unwrap_or_default();
    ensure!(
        lists.iter().all(|list| list.is_empty() || list.len() == count),
        "its instances' attributes differ in length"
    );
    let node = |i: usize| Node {
        parent: Some(parent),
        translation: translations.get(i).map_or(Vec3::ZERO, |own| own.truncate()).as_dvec3(),
        rotation: rotations
            .get(i)
            .and_then(|own| own.as_dvec4().try_normalize())
            .map_or(DQuat::IDENTITY, DQuat::from_vec4),
        scale: scales.get(i).map_or(Vec3::ONE, |own| own.truncate()).as_dvec3(),
        matrix: None,
    };
    Ok((count > 0).then(|| (0..count).map(node).collect()))
}
