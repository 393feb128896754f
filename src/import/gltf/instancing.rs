//! EXT_mesh_gpu_instancing. Each instance becomes a node of the rig, under the node that has the mesh.

use super::buffers::Buffers;
use super::nodes::NodeTree;
use crate::asset::{MAX_COPIES, Node, Rig};
use crate::error::ensure;
use glam::{DQuat, Vec3, Vec4};
use std::collections::HashMap;
use std::ops::Range;

/// Appends every instance to the rig's nodes. For each node that has instances, by its index in the file, it
/// returns their range in the rig. The instances of a skinned mesh are left out, since only its joints move it.
pub fn add_instances(
    rig: &mut Rig,
    tree: &NodeTree,
    document: &gltf::Document,
    buffers: &Buffers,
) -> Result<HashMap<usize, Range<u32>>, String> {
    let mut ranges = HashMap::new();
    for node in tree.scene_nodes().filter(|node| node.skin().is_none()) {
        let instances = read_instances(node, tree.rig_index(node), document, buffers)
            .map_err(|cause| format!("node {}: {cause}", node.index()))?;
        if instances.is_empty() {
            continue;
        }
        let start = rig.nodes.len();
        let end = start + instances.len();
        ensure!(end <= MAX_COPIES, "it has over {MAX_COPIES} instances");
        ranges.insert(node.index(), start as u32..end as u32);
        rig.nodes.extend(instances);
    }
    Ok(ranges)
}

/// The instances of a node, if it has any. `rig_node` is its own index in the rig.
fn read_instances(
    node: &gltf::Node,
    rig_node: u32,
    document: &gltf::Document,
    buffers: &Buffers,
) -> Result<Vec<Node>, String> {
    let Some(extension) = node.extension_value("EXT_mesh_gpu_instancing") else { return Ok(vec![]) };
    let read_attribute = |name: &str| -> Result<Vec<Vec4>, String> {
        let Some(index) = extension["attributes"].get(name) else { return Ok(vec![]) };
        let accessor = index.as_u64().and_then(|index| document.accessors().nth(index as usize));
        let accessor = accessor.ok_or_else(|| format!("its instances' {name} names no accessor"))?;
        buffers.vec3s_or_vec4s(&accessor)
    };
    let translations = read_attribute("TRANSLATION")?;
    let rotations = read_attribute("ROTATION")?;
    let scales = read_attribute("SCALE")?;

    let lengths = [translations.len(), rotations.len(), scales.len()];
    let count = lengths.into_iter().max().unwrap_or_default();
    ensure!(
        lengths.iter().all(|&length| length == 0 || length == count),
        "its instances' attributes differ in length"
    );

    let instance = |index: usize| {
        let translation = translations.get(index).map_or(Vec3::ZERO, |translation| translation.truncate());
        let rotation = rotations.get(index).and_then(|rotation| rotation.as_dvec4().try_normalize());
        let scale = scales.get(index).map_or(Vec3::ONE, |scale| scale.truncate());
        Node {
            parent: Some(rig_node),
            translation: translation.as_dvec3(),
            rotation: rotation.map_or(DQuat::IDENTITY, DQuat::from_vec4),
            scale: scale.as_dvec3(),
            matrix: None,
        }
    };
    Ok((0..count).map(instance).collect())
}
