//! The morph targets that clips move. Exporters often key weights that never change, and those
//! targets are simply added to the mesh.

use super::{data::Data, rig::interpolation};
use crate::asset::{Channel, Interpolation, Property};
use crate::error::ensure;
use crate::import::{blend, deforming::Source};
use glam::Vec4;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
struct Moving {
    /// The least and the greatest weight.
    range: [f32; 2],
    /// Its number in the rig, and its weight in the stored mesh.
    adopted: Option<(u32, f32)>,
}

#[derive(Default)]
pub struct Morphs {
    /// By the file's numbers of the node and the target.
    moving: BTreeMap<(usize, usize), Moving>,
    /// As `Rig::morphs`.
    pub rests: Vec<f32>,
}

pub fn resting<'a>(node: &gltf::Node<'a>) -> &'a [f32] {
    node.weights().or_else(|| node.mesh()?.weights()).unwrap_or_default()
}

fn rest_of(node: &gltf::Node, target: usize) -> f32 {
    resting(node).get(target).copied().unwrap_or_default()
}

/// Each target's values. A cubic spline's key has all the in-tangents, all the values, then all the out-tangents.
fn curves(source: &gltf::animation::Channel, data: &Data) -> Result<Vec<Vec<f32>>, String> {
    let (sampler, mesh) = (source.sampler(), source.target().node().mesh());
    let targets = mesh.iter().flat_map(gltf::Mesh::primitives).map(|part| part.morph_targets().len()).max();
    let (targets, values) = (targets.unwrap_or(0), data.scalars(&sampler.output())?);
    let rows =
        sampler.input().count() * if interpolation(&sampler) == Interpolation::CubicSpline { 3 } else { 1 };
    ensure!(
        targets == 0 || values.len() == rows * targets,
        "a clip has {} morph weights where its keys and {targets} targets need {}",
        values.len(),
        rows * targets
    );
    ensure!(values.iter().all(|value| value.is_finite()), "a morph weight is not a number");
    Ok((0..targets).map(|target| values.iter().copied().skip(target).step_by(targets).collect()).collect())
}

fn is_tangent(interpolation: Interpolation, row: usize) -> bool {
    interpolation == Interpolation::CubicSpline && row % 3 != 1
}

impl Morphs {
    pub fn of(document: &gltf::Document, data: &Data) -> Result<Self, String> {
        let mut morphs = Self::default();
        for source in document.animations().flat_map(|animation| animation.channels()) {
            if source.target().property() != gltf::animation::Property::MorphTargetWeights {
                continue;
            }
            let (node, interpolation) = (source.target().node(), interpolation(&source.sampler()));
            for (target, curve) in curves(&source, data)?.into_iter().enumerate() {
                let rest = rest_of(&node, target);
                for (row, value) in curve.into_iter().enumerate() {
                    let weight = if is_tangent(interpolation, row) { rest } else { value };
                    if value != if is_tangent(interpolation, row) { 0.0 } else { rest } {
                        let found = Moving { range: [rest; 2], adopted: None };
                        let range = &mut morphs.moving.entry((node.index(), target)).or_insert(found).range;
                        *range = [range[0].min(weight), range[1].max(weight)];
                    }
                }
            }
        }
        Ok(morphs)
    }

    /// In rising order.
    pub fn moving(&self, node: &gltf::Node) -> Vec<usize> {
        self.moving.range((node.index(), 0)..(node.index() + 1, 0)).map(|entry| entry.0.1).collect()
    }

    /// Gives the node's moving targets numbers in a row, and returns the first.
    pub fn adopt(&mut self, node: &gltf::Node, source: &mut Source) -> u32 {
        let (first, mesh) = (self.rests.len() as u32, &mut source.mesh);
        let entries = self.moving.range_mut((node.index(), 0)..(node.index() + 1, 0));
        for ((&(_, number), moving), target) in entries.zip(&source.targets) {
            let rest = rest_of(node, number);
            let stored = blend::store(mesh, target, rest, moving.range);
            moving.adopted = Some((self.rests.len() as u32, stored));
            self.rests.push(rest - stored);
        }
        first
    }

    /// One for each adopted target of the channel's node, which is `node` in the rig.
    pub fn channels(
        &self,
        source: &gltf::animation::Channel,
        node: u32,
        data: &Data,
    ) -> Result<Vec<Channel>, String> {
        let (times, interpolation) =
            (data.scalars(&source.sampler().input())?, interpolation(&source.sampler()));
        let channel = |(target, curve): (usize, Vec<f32>)| {
            let (morph, stored) = self.moving.get(&(source.target().node().index(), target))?.adopted?;
            let value = |(row, value): (usize, f32)| {
                Vec4::X * if is_tangent(interpolation, row) { value } else { value - stored }
            };
            let values = curve.into_iter().enumerate().map(value).collect();
            Some(Channel {
                node,
                property: Property::Morph(morph),
                interpolation,
                times: times.clone(),
                values,
            })
        };
        Ok(curves(source, data)?.into_iter().enumerate().filter_map(channel).collect())
    }
}
