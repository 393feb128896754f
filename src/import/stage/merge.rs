//! Merges copies of models into one asset, whose one clip plays all their motion.

use super::Timeline;
use super::bake::bake;
use super::builder::digest;
use crate::asset::{
    AnimatedTransform, Asset, BodyMorph, Channel, Clip, Interpolation, Joint, JointTerm, MAX_COPIES,
    MAX_TRIANGLES, Mesh, Node, Part, Property, bind_transform,
};
use crate::error::ensure;
use crate::import::deforming::placed_offsets;
use glam::{DAffine3, DMat3, DVec3, Vec4};
use std::collections::HashMap;
use std::sync::Arc;

/// The most nodes that a merged asset may have. A copy of a plain mesh takes two or three.
const MAX_NODES: usize = 4 * MAX_COPIES;

const ROOT_NODE: u32 = 0;

/// One of the copies that are to be merged.
pub struct PlacedModel {
    /// Its model's index among those that are merged.
    pub model: usize,
    pub clip: Option<usize>,
    /// The path that its node is named after, if any.
    pub path: Option<Arc<str>>,
    pub transform: AnimatedTransform,
}

impl PlacedModel {
    /// Its transform at the first frame that shows it, or the identity if none does.
    pub fn first_visible_transform(&self, timeline: Timeline) -> DAffine3 {
        timeline.times().find_map(|time| self.transform.at(time)).unwrap_or_default()
    }
}

/// Merges the copies into one rig. If a copy is keyed or shears as it moves, which a rig's channels cannot express,
/// everything is baked into keys instead.
pub fn merge(models: &[&Asset], copies: &[PlacedModel], timeline: Timeline) -> Result<Asset, String> {
    let deforming_meshes = || copies.iter().flat_map(|copy| &models[copy.model].deforming);
    let deforming_triangles: usize = deforming_meshes().map(|mesh| mesh.triangles.len()).sum();
    ensure!(
        deforming_triangles <= MAX_TRIANGLES,
        "as one asset, the meshes that deform have over {MAX_TRIANGLES} triangles"
    );
    if deforming_meshes().any(|mesh| mesh.binding.has_keys()) {
        return bake(models, copies, timeline);
    }

    let mut merger = Merger::new(timeline);
    for copy in copies {
        let Some(keys) = transform_keys(&copy.transform, timeline) else {
            return bake(models, copies, timeline);
        };
        merger.add_copy(models[copy.model], copy, &keys)?;
    }
    Ok(merger.finish())
}

/// Decomposes a transform into a translation, a rotation and a scale at each frame, or just once if it is fixed.
/// A frame at which it is hidden has no key. Returns `None` if it shears as it moves.
pub fn transform_keys(transform: &AnimatedTransform, timeline: Timeline) -> Option<Vec<Option<Node>>> {
    if let AnimatedTransform::Fixed(matrix) = transform {
        return Some(vec![Some(Node::of(None, *matrix))]);
    }
    let matrices: Vec<Option<DAffine3>> = timeline.times().map(|time| transform.at(time)).collect();
    let first_visible = matrices.iter().flatten().next();
    let moves = matrices.iter().flatten().any(|matrix| Some(matrix) != first_visible);

    let mut keys = Vec::with_capacity(matrices.len());
    for matrix in matrices {
        let key = matrix.map(decompose);
        let shears = key.is_some_and(|node| node.matrix.is_some());
        if shears && moves {
            return None;
        }
        keys.push(key);
    }
    Some(keys)
}

/// A matrix that shrinks everything to a point has no rotation to find, but a zero scale expresses it.
fn decompose(matrix: DAffine3) -> Node {
    if matrix.matrix3 == DMat3::ZERO {
        Node { translation: matrix.translation, scale: DVec3::ZERO, ..Node::default() }
    } else {
        Node::of(None, matrix)
    }
}

/// The index of each material of a merged asset, by its digest.
#[derive(Default)]
pub struct MaterialIndices(HashMap<u128, u32>);

impl MaterialIndices {
    /// Adds those of a model's materials that `merged` lacks, and returns the index that each of them has there.
    pub fn adopt(&mut self, merged: &mut Asset, model: &Asset) -> Vec<u32> {
        let mut adopt = |material| {
            let material = merged.adopt_images(material, &model.images);
            *self.0.entry(digest(&material)).or_insert_with(|| {
                merged.materials.push(material);
                merged.materials.len() as u32 - 1
            })
        };
        model.materials.iter().map(&mut adopt).collect()
    }
}

/// A clone of a mesh, with its materials renumbered as `MaterialIndices::adopt` said.
pub fn remap_materials(mesh: &Mesh, material_indices: &[u32]) -> Mesh {
    let mut remapped = mesh.clone();
    remapped.materials_mut().for_each(|material| *material = material_indices[*material as usize]);
    remapped
}

/// Where a model's materials and rigid meshes, which all its copies share, are in the merged asset.
struct SharedIndices {
    materials: Vec<u32>,
    first_mesh: u32,
}

impl SharedIndices {
    fn add(merged: &mut Asset, model: &Asset, material_indices: &mut MaterialIndices) -> Self {
        let materials = material_indices.adopt(merged, model);
        let first_mesh = merged.meshes.len() as u32;
        merged.meshes.extend(model.meshes.iter().map(|mesh| remap_materials(mesh, &materials)));
        Self { materials, first_mesh }
    }
}

/// Where one copy's nodes, joints and morph targets start in the merged rig.
#[derive(Clone, Copy)]
struct RigOffsets {
    node: u32,
    joint: u32,
    morph: u32,
}

impl RigOffsets {
    fn shift_channel(self, channel: &Channel) -> Channel {
        let property = match channel.property {
            Property::Morph(morph) => Property::Morph(morph + self.morph),
            other => other,
        };
        Channel { node: channel.node + self.node, property, ..channel.clone() }
    }
}

/// The merged asset so far.
struct Merger {
    asset: Asset,
    /// The channels of its one clip.
    channels: Vec<Channel>,
    timeline: Timeline,
    /// The models that have been added, by their indices.
    shared: HashMap<usize, SharedIndices>,
    material_indices: MaterialIndices,
}

impl Merger {
    fn new(timeline: Timeline) -> Self {
        let mut asset = Asset::default();
        asset.rig.nodes.push(Node::default());
        Self {
            asset,
            channels: Vec::new(),
            timeline,
            shared: HashMap::new(),
            material_indices: MaterialIndices::default(),
        }
    }

    /// Adds a copy, unless it is never visible. `keys` are those of its transform.
    fn add_copy(&mut self, model: &Asset, copy: &PlacedModel, keys: &[Option<Node>]) -> Result<(), String> {
        let Some(parent) = self.add_transform(keys) else { return Ok(()) };
        if let Some(path) = &copy.path {
            append_names(&mut self.asset.rig.node_names, parent, &[path.to_string()]);
        }
        let offsets = self.add_rig(model, copy.clip, parent)?;

        let asset = &mut self.asset;
        let shared = self
            .shared
            .entry(copy.model)
            .or_insert_with(|| SharedIndices::add(asset, model, &mut self.material_indices));
        for part in &model.parts {
            asset.parts.push(Part { mesh: part.mesh + shared.first_mesh, node: part.node + offsets.node });
        }
        if let Some(mesh) = &model.deforming {
            let placement = bind_transform(copy.first_visible_transform(self.timeline));
            add_joints(asset, &model.rig.joints, placement, offsets);
            add_deforming_mesh(asset, mesh, &shared.materials, placement, offsets);
        }
        Ok(())
    }

    /// Adds and returns a node that plays a transform's keys, and shrinks to a point while it is hidden.
    /// Returns `None` if it is never visible.
    fn add_transform(&mut self, keys: &[Option<Node>]) -> Option<u32> {
        let first_visible = keys.iter().flatten().next()?;
        let node = self.add_node(Node { parent: Some(ROOT_NODE), ..*first_visible });
        let values = |value_of: fn(&Node) -> Vec4| keys.iter().map(move |key| key.as_ref().map(value_of));
        let translations = values(|key| key.translation.as_vec3().extend(0.0));
        let rotations = values(|key| key.rotation.as_quat().into());
        let scales = values(|key| key.scale.as_vec3().extend(0.0));
        self.add_channel(node, Property::Translation, Interpolation::Linear, translations);
        self.add_channel(node, Property::Rotation, Interpolation::Linear, rotations);
        self.add_channel(node, Property::Scale, Interpolation::Linear, scales);
        if keys.iter().all(Option::is_some) {
            return Some(node);
        }

        let visibility_node = self.add_node(Node { parent: Some(node), ..Node::default() });
        let scales = keys.iter().map(|key| Some(if key.is_some() { Vec4::ONE } else { Vec4::ZERO }));
        self.add_channel(visibility_node, Property::Scale, Interpolation::Step, scales);
        Some(visibility_node)
    }

    fn add_node(&mut self, node: Node) -> u32 {
        self.asset.rig.nodes.push(node);
        self.asset.rig.nodes.len() as u32 - 1
    }

    /// Adds a channel with a key at each frame that has a value, unless all those values are equal.
    fn add_channel(
        &mut self,
        node: u32,
        property: Property,
        interpolation: Interpolation,
        frame_values: impl Iterator<Item = Option<Vec4>>,
    ) {
        let mut times = Vec::new();
        let mut values = Vec::new();
        for (time, value) in self.timeline.times().zip(frame_values) {
            if let Some(value) = value {
                times.push(time as f32);
                values.push(value);
            }
        }
        if values.iter().any(|value| *value != values[0]) {
            self.channels.push(Channel { node, property, interpolation, times, values });
        }
    }

    /// Adds a model's nodes under `parent`, with its morph targets and the channels of one of its clips.
    fn add_rig(&mut self, model: &Asset, clip: Option<usize>, parent: u32) -> Result<RigOffsets, String> {
        let rig = &mut self.asset.rig;
        ensure!(rig.nodes.len() <= MAX_NODES, "as one asset, it has over {MAX_NODES} nodes");
        let offsets = RigOffsets {
            node: rig.nodes.len() as u32,
            joint: rig.joints.len() as u32,
            morph: rig.morphs.len() as u32,
        };
        for node in &model.rig.nodes {
            let new_parent = node.parent.map_or(parent, |old_parent| old_parent + offsets.node);
            rig.nodes.push(Node { parent: Some(new_parent), ..*node });
        }
        rig.morphs.extend(&model.rig.morphs);
        let shifted = |body: &BodyMorph| BodyMorph { morph: body.morph + offsets.morph, ..body.clone() };
        rig.body_morphs.extend(model.rig.body_morphs.iter().map(shifted));
        append_names(&mut rig.node_names, offsets.node, &model.rig.node_names);
        append_names(&mut rig.morph_names, offsets.morph, &model.rig.morph_names);
        if let Some(clip) = clip {
            let channels = &model.rig.clips[clip].channels;
            self.channels.extend(channels.iter().map(|channel| offsets.shift_channel(channel)));
        }
        Ok(offsets)
    }

    fn finish(self) -> Asset {
        let Self { mut asset, channels, timeline, .. } = self;
        let rig = &mut asset.rig;
        for (names, count) in
            [(&mut rig.node_names, rig.nodes.len()), (&mut rig.morph_names, rig.morphs.len())]
        {
            if !names.is_empty() {
                names.resize(count, String::new());
            }
        }
        if !channels.is_empty() {
            asset.rig.clips.push(Clip { name: "stage".into(), duration: timeline.duration(), channels });
        }
        asset
    }
}

/// Adds the names of a model's nodes or morph targets, if it has any. They start at `first` in the merged rig.
fn append_names(merged: &mut Vec<String>, first: u32, names: &[String]) {
    if !names.is_empty() {
        merged.resize(first as usize, String::new());
        merged.extend_from_slice(names);
    }
}

/// Adds a copy's joints. Their inverse binds undo the `placement` of its mesh in the merged bind pose.
fn add_joints(merged: &mut Asset, joints: &[Joint], placement: DAffine3, offsets: RigOffsets) {
    merged.rig.joints.extend(joints.iter().map(|joint| Joint {
        node: joint.node + offsets.node,
        inverse_bind: joint.inverse_bind * placement.inverse(),
        morph: joint.morph.map(|morph| morph + offsets.morph),
    }));
}

/// Appends a copy's deforming mesh to the merged one, at `placement` in the bind pose.
fn add_deforming_mesh(
    merged: &mut Asset,
    mesh: &Mesh,
    material_indices: &[u32],
    placement: DAffine3,
    offsets: RigOffsets,
) {
    let merged_mesh = merged.deforming.get_or_insert_default();
    merged_mesh.append(&remap_materials(mesh, material_indices), placement);
    for vertex in 0..mesh.positions.len() {
        let normal = mesh.normals.get(vertex);
        let terms = mesh.binding.terms(vertex).map(|term| {
            let [offset, normal_offset] =
                placed_offsets([term.offset, term.normal_offset], normal, placement);
            JointTerm { joint: term.joint + offsets.joint, weight: term.weight, offset, normal_offset }
        });
        merged_mesh.binding.push_blended(terms, mesh.binding.dual_blend(vertex).placed(placement));
    }
}
