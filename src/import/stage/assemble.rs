//! Joins models on their routes into one asset, whose one clip plays all their motion.

use super::Timeline;
use crate::asset::{
    AnimatedTransform, Asset, Channel, Clip, Interpolation, Joint, JointTerm, MAX_COPIES, MAX_TRIANGLES,
    Mesh, Node, Part, Property, standing,
};
use crate::error::ensure;
use crate::import::deforming::placed_shifts;
use crate::import::keyed::{check_size, keyed};
use glam::{DAffine3, DMat3, DVec3, Vec4};
use std::collections::HashMap;

pub struct Piece {
    pub model: usize,
    pub clip: Option<usize>,
    pub route: AnimatedTransform,
}

/// A node for each frame at which a route is shown, or just one. `None` if it shears as it moves.
pub fn keys_of(route: &AnimatedTransform, timeline: Timeline) -> Option<Vec<Option<Node>>> {
    if let AnimatedTransform::Fixed(place) = route {
        return Some(vec![Some(Node::of(None, *place))]);
    }
    let places: Vec<Option<DAffine3>> = timeline.times().map(|time| route.at(time)).collect();
    let first = places.iter().flatten().next().copied();
    let is_still = places.iter().flatten().all(|place| Some(*place) == first);
    let key = |place: Option<DAffine3>| match place.map(|place| (place, Node::of(None, place))) {
        Some((place, _)) if place.matrix3 == DMat3::ZERO => {
            Some(Some(Node { translation: place.translation, scale: DVec3::ZERO, ..Node::default() }))
        }
        Some((_, node)) if node.matrix.is_some() && !is_still => None,
        found => Some(found.map(|own| own.1)),
    };
    places.into_iter().map(key).collect()
}

struct Whole {
    asset: Asset,
    channels: Vec<Channel>,
    timeline: Timeline,
    /// For each model so far: its materials' numbers here, and its first mesh's.
    adopted: HashMap<usize, (Vec<u32>, u32)>,
}

fn repainted(mesh: &Mesh, materials: &[u32]) -> Mesh {
    Mesh { materials: mesh.materials.iter().map(|&own| materials[own as usize]).collect(), ..mesh.clone() }
}

fn adopt_all(asset: &mut Asset, model: &Asset) -> Vec<u32> {
    model.materials.iter().map(|material| asset.adopt(material, &model.images)).collect()
}

impl Whole {
    fn add_node(&mut self, node: Node) -> u32 {
        self.asset.rig.nodes.push(node);
        self.asset.rig.nodes.len() as u32 - 1
    }

    /// The frames that have no value are left out, and so is a channel that never changes.
    fn add_channel(
        &mut self,
        node: u32,
        property: Property,
        interpolation: Interpolation,
        values: impl Iterator<Item = Option<Vec4>>,
    ) {
        let keys = self.timeline.times().zip(values).filter_map(|(time, value)| Some((time as f32, value?)));
        let (times, values): (Vec<f32>, Vec<Vec4>) = keys.unzip();
        if values.iter().any(|value| *value != values[0]) {
            self.channels.push(Channel { node, property, interpolation, times, values });
        }
    }

    /// Returns the node that follows the route, unless it is never shown. It shrinks to a point while hidden.
    fn add_route(&mut self, keys: &[Option<Node>]) -> Option<u32> {
        let mover = self.add_node(Node { parent: Some(0), ..*keys.iter().flatten().next()? });
        let of = |part: fn(&Node) -> Vec4| keys.iter().map(move |key| key.as_ref().map(part));
        self.add_channel(
            mover,
            Property::Translation,
            Interpolation::Linear,
            of(|node| node.translation.as_vec3().extend(0.0)),
        );
        self.add_channel(
            mover,
            Property::Rotation,
            Interpolation::Linear,
            of(|node| node.rotation.as_quat().into()),
        );
        self.add_channel(
            mover,
            Property::Scale,
            Interpolation::Linear,
            of(|node| node.scale.as_vec3().extend(0.0)),
        );
        if keys.iter().all(Option::is_some) {
            return Some(mover);
        }
        let blinker = self.add_node(Node { parent: Some(mover), ..Node::default() });
        let shown = keys.iter().map(|key| Some(Vec4::splat(key.is_some().into())));
        self.add_channel(blinker, Property::Scale, Interpolation::Step, shown);
        Some(blinker)
    }

    fn add(&mut self, model: &Asset, piece: &Piece, keys: &[Option<Node>]) -> Result<(), String> {
        let Some(parent) = self.add_route(keys) else { return Ok(()) };
        let asset = &mut self.asset;
        let (materials, first_mesh) = self.adopted.entry(piece.model).or_insert_with(|| {
            let (materials, first_mesh) = (adopt_all(asset, model), asset.meshes.len() as u32);
            asset.meshes.extend(model.meshes.iter().map(|mesh| repainted(mesh, &materials)));
            (materials, first_mesh)
        });
        let rig = &mut asset.rig;
        let [first_node, first_joint, first_morph] =
            [rig.nodes.len(), rig.joints.len(), rig.morphs.len()].map(|count| count as u32);
        ensure!(rig.nodes.len() <= 4 * MAX_COPIES, "as one asset, it has over {} nodes", 4 * MAX_COPIES);
        rig.nodes.extend(
            model.rig.nodes.iter().map(|node| Node {
                parent: Some(node.parent.map_or(parent, |own| own + first_node)),
                ..*node
            }),
        );
        rig.morphs.extend(&model.rig.morphs);
        asset.parts.extend(
            model
                .parts
                .iter()
                .map(|part| Part { mesh: part.mesh + *first_mesh, node: part.node + first_node }),
        );
        self.channels.extend(piece.clip.iter().flat_map(|&clip| &model.rig.clips[clip].channels).map(
            |channel| Channel {
                node: channel.node + first_node,
                property: match channel.property {
                    Property::Morph(morph) => Property::Morph(morph + first_morph),
                    other => other,
                },
                ..channel.clone()
            },
        ));
        let Some(mesh) = &model.deforming else { return Ok(()) };
        let placement =
            standing(self.timeline.times().find_map(|time| piece.route.at(time)).unwrap_or_default());
        rig.joints.extend(model.rig.joints.iter().map(|joint| Joint {
            node: joint.node + first_node,
            inverse_bind: joint.inverse_bind * placement.inverse(),
            morph: joint.morph.map(|morph| morph + first_morph),
        }));
        let whole = asset.deforming.get_or_insert_default();
        whole.append(&repainted(mesh, materials), placement);
        for vertex in 0..mesh.positions.len() {
            whole.binding.push(mesh.binding.pulls(vertex).map(|pull| {
                let [lead, normal_lead] =
                    placed_shifts([pull.lead, pull.normal_lead], mesh.normals.get(vertex), placement);
                JointTerm { joint: pull.joint + first_joint, weight: pull.weight, lead, normal_lead }
            }));
        }
        Ok(())
    }
}

/// A key of everything for each frame.
fn baked(models: &[&Asset], pieces: &[Piece], timeline: Timeline) -> Result<Asset, String> {
    let mut asset = Asset::default();
    let materials: Vec<Vec<u32>> = models.iter().map(|model| adopt_all(&mut asset, model)).collect();
    let sizes: Vec<usize> = models.iter().map(|model| model.frozen(None, 0.0).positions.len()).collect();
    check_size(timeline.frames, pieces.iter().map(|piece| sizes[piece.model]).sum())?;
    let first = |piece: &Piece| timeline.times().find_map(|time| piece.route.at(time)).unwrap_or_default();
    let hidden: Vec<DAffine3> =
        pieces.iter().map(|piece| DAffine3 { matrix3: DMat3::ZERO, ..first(piece) }).collect();
    let frame = |time: f64| {
        let mut whole = Mesh::default();
        for (Piece { model, clip, route }, &hidden) in pieces.iter().zip(&hidden) {
            let place = route.at(time).unwrap_or(hidden);
            whole.append(&repainted(&models[*model].frozen(*clip, time), &materials[*model]), place);
        }
        whole
    };
    let (mut keys, mut key_normals) = (Vec::new(), Vec::new());
    for whole in timeline.times().map(frame) {
        keys.extend(whole.positions);
        key_normals.extend(whole.normals);
    }
    let (mesh, rig) = keyed(frame(0.0), keys, key_normals, timeline.duration());
    Ok(Asset { deforming: Some(mesh), rig, ..asset })
}

pub fn assemble(models: &[&Asset], pieces: &[Piece], timeline: Timeline) -> Result<Asset, String> {
    let deforming = || pieces.iter().flat_map(|piece| &models[piece.model].deforming);
    ensure!(
        deforming().map(|mesh| mesh.triangles.len()).sum::<usize>() <= MAX_TRIANGLES,
        "as one asset, the meshes that deform have over {MAX_TRIANGLES} triangles"
    );
    if deforming().any(|mesh| mesh.binding.has_keys()) {
        return baked(models, pieces, timeline);
    }
    let mut whole = Whole { asset: Asset::default(), channels: vec![], timeline, adopted: HashMap::new() };
    whole.add_node(Node::default());
    for piece in pieces {
        let Some(keys) = keys_of(&piece.route, timeline) else { return baked(models, pieces, timeline) };
        whole.add(models[piece.model], piece, &keys)?;
    }
    let Whole { mut asset, channels, .. } = whole;
    if !channels.is_empty() {
        asset.rig.clips.push(Clip { name: "stage".into(), duration: timeline.duration(), channels });
    }
    Ok(asset)
}
