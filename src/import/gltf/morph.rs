//! The morph targets that animations move, and the curves of their weights.
//!
//! Exporters often key weights that never change. Those targets are simply baked into the mesh.

use super::animation::interpolation;
use super::buffers::Buffers;
use crate::asset::{BodyMorph, BodyShape, Channel, Interpolation, Property, Rig};
use crate::error::ensure;
use crate::import::blend_shape::{self, RigMorph};
use crate::import::deforming::Source;
use glam::Vec4;
use std::collections::BTreeMap;

/// A cubic spline has three outputs for each key: an in-tangent, the value and an out-tangent.
const SPLINE_OUTPUTS_PER_KEY: usize = 3;

/// A morph target whose weight some animation changes, or that is a body shape.
struct AnimatedTarget {
    /// The least and the greatest weight that it rests or is keyed at.
    low: f32,
    high: f32,
    /// It is `None` until its node's mesh is read, which never happens outside the default scene.
    in_rig: Option<RigMorph>,
    /// The index and the range of the body shape that it is.
    body_shape: Option<(u32, [f32; 2])>,
}

/// A document's animated morph targets.
#[derive(Default)]
pub struct Morphs {
    /// The targets by their node's index in the file, and then by their own.
    by_node: BTreeMap<usize, BTreeMap<usize, AnimatedTarget>>,
    /// The names of each mesh's targets, as far as the file gives them.
    names: Vec<Vec<String>>,
}

/// The name of one of a node's targets among `names`, or else its index.
fn target_name(names: &[Vec<String>], node: &gltf::Node, target: usize) -> String {
    let name = node.mesh().and_then(|mesh| names.get(mesh.index())?.get(target));
    super::name_or_index(name.map(String::as_str).filter(|name| !name.is_empty()), target)
}

/// The weights of a node's morph targets when no animation plays: its own, or else its mesh's.
pub fn rest_weights<'a>(node: &gltf::Node<'a>) -> &'a [f32] {
    node.weights().or_else(|| node.mesh()?.weights()).unwrap_or_default()
}

fn rest_weight(node: &gltf::Node, target: usize) -> f32 {
    rest_weights(node).get(target).copied().unwrap_or_default()
}

fn target_count(node: &gltf::Node) -> usize {
    let Some(mesh) = node.mesh() else { return 0 };
    mesh.primitives().map(|primitive| primitive.morph_targets().len()).max().unwrap_or(0)
}

/// Splits a `weights` channel's outputs into a curve for each target. The file has every target's first output,
/// then every target's second, and so on.
fn read_curves(channel: &gltf::animation::Channel, buffers: &Buffers) -> Result<Vec<Vec<f32>>, String> {
    let sampler = channel.sampler();
    let targets = target_count(&channel.target().node());
    let outputs = buffers.scalars(&sampler.output())?;

    let is_spline = interpolation(&sampler) == Interpolation::CubicSpline;
    let outputs_per_target = sampler.input().count() * if is_spline { SPLINE_OUTPUTS_PER_KEY } else { 1 };
    ensure!(
        targets == 0 || outputs.len() == outputs_per_target * targets,
        "a clip has {} morph weights where its keys and {targets} targets need {}",
        outputs.len(),
        outputs_per_target * targets
    );
    ensure!(outputs.iter().all(|output| output.is_finite()), "a morph weight is not a number");

    let curve_of = |target| outputs.iter().copied().skip(target).step_by(targets).collect();
    Ok((0..targets).map(curve_of).collect())
}

/// Whether a curve's output at this index is a tangent, and not a weight.
fn is_tangent(interpolation: Interpolation, index: usize) -> bool {
    interpolation == Interpolation::CubicSpline && index % SPLINE_OUTPUTS_PER_KEY != 1
}

impl Morphs {
    /// Finds the targets that any animation moves from their rest.
    pub fn find(
        document: &gltf::Document,
        buffers: &Buffers,
        names: Vec<Vec<String>>,
    ) -> Result<Self, String> {
        let mut morphs = Self { names, ..Self::default() };
        for channel in document.animations().flat_map(|animation| animation.channels()) {
            if channel.target().property() != gltf::animation::Property::MorphTargetWeights {
                continue;
            }
            let node = channel.target().node();
            let interpolation = interpolation(&channel.sampler());
            for (target, curve) in read_curves(&channel, buffers)?.iter().enumerate() {
                morphs.note_curve(&node, target, curve, interpolation);
            }
        }
        Ok(morphs)
    }

    /// Notes a target as animated if this curve moves it, and widens its range of weights.
    fn note_curve(&mut self, node: &gltf::Node, target: usize, curve: &[f32], interpolation: Interpolation) {
        let rest = rest_weight(node, target);
        for (index, &output) in curve.iter().enumerate() {
            // A tangent that is not zero moves the target, but only weights count towards its range.
            let is_tangent = is_tangent(interpolation, index);
            let output_at_rest = if is_tangent { 0.0 } else { rest };
            if output == output_at_rest {
                continue;
            }
            let weight = if is_tangent { rest } else { output };
            let animated = self.animated_target(node, target);
            animated.low = animated.low.min(weight);
            animated.high = animated.high.max(weight);
        }
    }

    /// A node's target, which counts as animated from now on.
    fn animated_target(&mut self, node: &gltf::Node, target: usize) -> &mut AnimatedTarget {
        let rest = rest_weight(node, target);
        let targets = self.by_node.entry(node.index()).or_default();
        targets.entry(target).or_insert(AnimatedTarget {
            low: rest,
            high: rest,
            in_rig: None,
            body_shape: None,
        })
    }

    /// Notes the targets of these shapes as animated, and widens their ranges by what a copy may add.
    pub fn keep_body_shapes(&mut self, document: &gltf::Document, shapes: &[BodyShape]) {
        for node in document.nodes().filter(|_| !shapes.is_empty()) {
            for target in 0..target_count(&node) {
                let body_shape = BodyShape::find(shapes, &target_name(&self.names, &node, target));
                let Some((_, [least, most])) = body_shape else { continue };
                let animated = self.animated_target(&node, target);
                animated.low += least;
                animated.high += most;
                animated.body_shape = body_shape;
            }
        }
    }

    /// The indices of a node's animated targets, in rising order.
    pub fn animated_targets(&self, node: &gltf::Node) -> Vec<usize> {
        self.by_node.get(&node.index()).map_or(vec![], |targets| targets.keys().copied().collect())
    }

    /// Appends a node's animated targets to the rig's morphs. `source` is the node's mesh.
    pub fn add_to_rig(&mut self, rig: &mut Rig, node: &gltf::Node, source: &mut Source) {
        let Some(targets) = self.by_node.get_mut(&node.index()) else { return };
        for ((&index, animated), target) in targets.iter_mut().zip(&source.targets) {
            let rest = rest_weight(node, index);
            let range = [animated.low, animated.high];
            if let Some((shape, added_range)) = animated.body_shape {
                let keys = added_range.map(|added| (added, added)).into();
                rig.body_morphs.push(BodyMorph { morph: rig.morphs.len() as u32, shape, keys });
            }
            let name = target_name(&self.names, node, index);
            animated.in_rig = Some(blend_shape::add_morph(rig, name, &mut source.mesh, target, rest, range));
        }
    }

    fn in_rig(&self, node: &gltf::Node, target: usize) -> Option<RigMorph> {
        self.by_node.get(&node.index())?.get(&target)?.in_rig
    }

    /// Turns a `weights` channel into one of ours for each of its targets that the rig has. `rig_node` is the
    /// channel's node.
    pub fn read_channels(
        &self,
        channel: &gltf::animation::Channel,
        rig_node: u32,
        times: &[f32],
        buffers: &Buffers,
    ) -> Result<Vec<Channel>, String> {
        let interpolation = interpolation(&channel.sampler());
        let mut channels = Vec::new();
        for (target, curve) in read_curves(channel, buffers)?.into_iter().enumerate() {
            let Some(morph) = self.in_rig(&channel.target().node(), target) else { continue };
            let from_stored_weight = |(index, output): (usize, f32)| {
                if is_tangent(interpolation, index) { output } else { output - morph.stored_weight }
            };
            let outputs = curve.into_iter().enumerate().map(from_stored_weight);
            channels.push(Channel {
                node: rig_node,
                property: Property::Morph(morph.index),
                interpolation,
                times: times.to_vec(),
                values: outputs.map(|output| Vec4::X * output).collect(),
            });
        }
        Ok(channels)
    }
}
