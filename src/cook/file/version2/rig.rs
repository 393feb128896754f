//! The stored types of the chunks `RIG`, `CLIPS` and `names`.

use super::packed::Packed;
use crate::asset;
use crate::cook::file::convert_all;
use crate::error::ensure;
use glam::{DAffine3, DQuat, DVec3};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The whole chunk `RIG`: a rig without its clips.
#[derive(Serialize, Deserialize)]
pub struct Rig {
    nodes: Vec<Node>,
    joints: Vec<Joint>,
    morphs: Vec<f32>,
}

/// A node's parent, and its transform at rest.
#[derive(Serialize, Deserialize)]
struct Node {
    parent: Option<u32>,
    translation: [f64; 3],
    rotation: [f64; 4],
    scale: [f64; 3],
    matrix: Option<[f64; 12]>,
}

/// A node or a morph that vertices can be bound to.
#[derive(Serialize, Deserialize)]
struct Joint {
    node: u32,
    inverse_bind: [f64; 12],
    morph: Option<u32>,
}

/// The whole chunk `names`. Each of the first two lists is empty, or has a name for each node or morph target.
#[derive(Serialize, Deserialize)]
pub struct Names {
    nodes: Vec<String>,
    morphs: Vec<String>,
    /// Those of the deforming mesh.
    named_triangles: Vec<(String, Range<usize>)>,
}

/// The chunk `CLIPS` is a list of these.
#[derive(Serialize, Deserialize)]
pub struct Clip<'a> {
    name: &'a str,
    duration: f64,
    channels: Vec<Channel<'a>>,
}

/// The keys of one property of one node.
#[derive(Serialize, Deserialize)]
struct Channel<'a> {
    node: u32,
    property: Property,
    interpolation: Interpolation,
    #[serde(borrow)]
    times: Packed<'a, f32, 1>,
    values: Packed<'a, f32, 4>,
}

/// What a channel animates.
#[derive(Serialize, Deserialize)]
enum Property {
    Translation,
    Rotation,
    Scale,
    Morph(u32),
}

/// How a channel goes from one key to the next.
#[derive(Serialize, Deserialize)]
enum Interpolation {
    Step,
    Linear,
    CubicSpline,
}

impl Rig {
    pub fn store(rig: &asset::Rig) -> Self {
        let node = |node: &asset::Node| Node {
            parent: node.parent,
            translation: node.translation.to_array(),
            rotation: node.rotation.to_array(),
            scale: node.scale.to_array(),
            matrix: node.matrix.as_ref().map(DAffine3::to_cols_array),
        };
        let joint = |joint: &asset::Joint| Joint {
            node: joint.node,
            inverse_bind: joint.inverse_bind.to_cols_array(),
            morph: joint.morph,
        };
        Self {
            nodes: rig.nodes.iter().map(node).collect(),
            joints: rig.joints.iter().map(joint).collect(),
            morphs: rig.morphs.clone(),
        }
    }

    pub fn load_into(self, rig: &mut asset::Rig) {
        rig.nodes = convert_all(self.nodes, |node| asset::Node {
            parent: node.parent,
            translation: DVec3::from_array(node.translation),
            rotation: DQuat::from_array(node.rotation),
            scale: DVec3::from_array(node.scale),
            matrix: node.matrix.as_ref().map(DAffine3::from_cols_array),
        });
        rig.joints = convert_all(self.joints, |joint| asset::Joint {
            node: joint.node,
            inverse_bind: DAffine3::from_cols_array(&joint.inverse_bind),
            morph: joint.morph,
        });
        rig.morphs = self.morphs;
    }
}

impl Names {
    /// Returns `None` if nothing in the asset has a name.
    pub fn store(asset: &asset::Asset) -> Option<Self> {
        let rig = &asset.rig;
        let named_triangles = asset.deforming.as_ref().map_or(vec![], |mesh| mesh.named_triangles.clone());
        let has_names = rig.node_names.iter().chain(&rig.morph_names).any(|name| !name.is_empty());
        (has_names || !named_triangles.is_empty()).then(|| Self {
            nodes: rig.node_names.clone(),
            morphs: rig.morph_names.clone(),
            named_triangles,
        })
    }

    pub fn load_into(self, asset: &mut asset::Asset) -> Result<(), String> {
        if let Some(mesh) = &mut asset.deforming {
            ensure!(
                self.named_triangles.iter().all(|(_, range)| mesh.triangles.get(range.clone()).is_some()),
                "it names triangles that it does not have; cook it again"
            );
            mesh.named_triangles = self.named_triangles;
        }
        let rig = &mut asset.rig;
        let lists = [(&self.nodes, rig.nodes.len()), (&self.morphs, rig.morphs.len())];
        ensure!(
            lists.iter().all(|(names, count)| names.is_empty() || names.len() == *count),
            "its names do not match its nodes and morph targets; cook it again"
        );
        rig.node_names = self.nodes;
        rig.morph_names = self.morphs;
        Ok(())
    }
}

impl<'a> Clip<'a> {
    pub fn store(clip: &'a asset::Clip) -> Self {
        let channels = clip.channels.iter().map(Channel::store).collect();
        Self { name: &clip.name, duration: clip.duration, channels }
    }

    pub fn load(self) -> asset::Clip {
        let channels = convert_all(self.channels, Channel::load);
        asset::Clip { name: self.name.into(), duration: self.duration, channels }
    }
}

impl<'a> Channel<'a> {
    fn store(channel: &'a asset::Channel) -> Self {
        Self {
            node: channel.node,
            property: match channel.property {
                asset::Property::Translation => Property::Translation,
                asset::Property::Rotation => Property::Rotation,
                asset::Property::Scale => Property::Scale,
                asset::Property::Morph(morph) => Property::Morph(morph),
            },
            interpolation: match channel.interpolation {
                asset::Interpolation::Step => Interpolation::Step,
                asset::Interpolation::Linear => Interpolation::Linear,
                asset::Interpolation::CubicSpline => Interpolation::CubicSpline,
            },
            times: Packed::store(&channel.times),
            values: Packed::store(&channel.values),
        }
    }

    fn load(self) -> asset::Channel {
        asset::Channel {
            node: self.node,
            property: match self.property {
                Property::Translation => asset::Property::Translation,
                Property::Rotation => asset::Property::Rotation,
                Property::Scale => asset::Property::Scale,
                Property::Morph(morph) => asset::Property::Morph(morph),
            },
            interpolation: match self.interpolation {
                Interpolation::Step => asset::Interpolation::Step,
                Interpolation::Linear => asset::Interpolation::Linear,
                Interpolation::CubicSpline => asset::Interpolation::CubicSpline,
            },
            times: self.times.load(),
            values: self.values.load(),
        }
    }
}
