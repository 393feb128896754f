//! Compiles a rig for a device, which poses each copy's joints in one walk over its nodes.
//!
//! The walk keeps a node's transform in a slot until its children are done. The largest child comes last and takes
//! its parent's slot, so each further slot in use halves the nodes that are left below.

use super::Table;
use crate::asset::{Channel, Interpolation, Joint, Property, Rig};
use crate::error::{Error, Result};
use crate::layout::{self, Float4, NONE, RIG_SLOTS, RigChannel, RigClip, RigJoint, RigNode};
use rustc_hash::FxHashMap;

/// The arrays of a `layout::Rig`.
#[derive(Clone, Default)]
pub struct RigTables {
    pub nodes: Table<RigNode>,
    pub joints: Table<RigJoint>,
    pub clips: Table<RigClip>,
    pub channels: Table<RigChannel>,
    pub times: Table<f32>,
    pub values: Table<Float4>,
    pub morphs: Table<f32>,
    /// How many slots its walk needs.
    pub slots: u32,
}

/// One node's turn in the walk.
#[derive(Clone, Copy)]
struct Visit {
    node: usize,
    parent_slot: u32,
    slot: u32,
}

/// The nodes that have a joint on them or below them, depth first.
fn walk(rig: &Rig, joints: &[Joint]) -> Vec<Visit> {
    // Children come after their parents, so one pass from the end sums the subtrees.
    let mut sizes = vec![0_usize; rig.nodes.len()];
    for joint in joints {
        sizes[joint.node as usize] = 1;
    }
    let mut children = vec![Vec::new(); rig.nodes.len()];
    let mut pending = Vec::new();
    for node in (0..rig.nodes.len()).rev() {
        match rig.nodes[node].parent {
            _ if sizes[node] == 0 => {}
            Some(parent) => {
                sizes[parent as usize] += sizes[node];
                children[parent as usize].push(node);
            }
            None => pending.push(Visit { node, parent_slot: NONE, slot: 0 }),
        }
    }

    let mut visits = Vec::new();
    while let Some(visit) = pending.pop() {
        visits.push(visit);
        let children = &mut children[visit.node];
        children.sort_by_key(|&child| std::cmp::Reverse(sizes[child]));
        for (rank, &node) in children.iter().enumerate() {
            pending.push(Visit { node, parent_slot: visit.slot, slot: visit.slot + u32::from(rank > 0) });
        }
    }
    visits
}

/// The channels of a rig's clips, end to end, with their keys.
#[derive(Default)]
struct Channels<'a> {
    /// Where each list of times starts, by its bytes.
    first_times: FxHashMap<&'a [u8], u64>,
    channels: Vec<RigChannel>,
    times: Vec<f32>,
    values: Vec<Float4>,
}

impl<'a> Channels<'a> {
    /// Adds channels, each with its target, in the order of those. Returns how many it now has.
    fn add(&mut self, channels: impl Iterator<Item = (u32, &'a Channel)>) -> u32 {
        let mut sorted: Vec<_> = channels.collect();
        sorted.sort_by_key(|&(target, _)| target);
        for (target, channel) in sorted {
            // A channel that never changes needs one key.
            let is_cubic = channel.interpolation == Interpolation::CubicSpline;
            let is_constant = !is_cubic && channel.values.iter().all(|&value| value == channel.values[0]);
            let times = if is_constant { &channel.times[..1] } else { &channel.times };
            let values = if is_constant { &channel.values[..1] } else { &channel.values };
            let first_time = *self.first_times.entry(bytemuck::cast_slice(times)).or_insert_with(|| {
                self.times.extend(times);
                (self.times.len() - times.len()) as u64
            });
            self.channels.push(RigChannel {
                target,
                property: match channel.property {
                    Property::Translation | Property::Morph(_) => layout::PROPERTY_TRANSLATION,
                    Property::Rotation => layout::PROPERTY_ROTATION,
                    Property::Scale => layout::PROPERTY_SCALE,
                },
                interpolation: match channel.interpolation {
                    Interpolation::Step => layout::INTERPOLATION_STEP,
                    Interpolation::Linear => layout::INTERPOLATION_LINEAR,
                    Interpolation::CubicSpline => layout::INTERPOLATION_CUBIC,
                },
                key_count: times.len() as u32,
                first_time,
                first_value: self.values.len() as u64,
            });
            self.values.extend(bytemuck::cast_slice::<_, Float4>(values));
        }
        self.channels.len() as u32
    }
}

/// The morph target that a channel animates, if it is of one.
fn morph_of(channel: &Channel) -> Option<u32> {
    if let Property::Morph(morph) = channel.property { Some(morph) } else { None }
}

impl RigTables {
    pub fn new(rig: &Rig) -> Result<Self> {
        Self::with_joints(rig, &rig.joints)
    }

    /// The tables of a rig's nodes and clips, with these joints in place of its own.
    pub fn with_joints(rig: &Rig, source_joints: &[Joint]) -> Result<Self> {
        let visits = walk(rig, source_joints);
        let slots = visits.iter().map(|visit| visit.slot + 1).max().unwrap_or(0);
        if slots > RIG_SLOTS {
            return Err(Error::Input(format!("a skeleton has more than 2^{} joints", RIG_SLOTS - 1)));
        }
        let mut places = vec![None; rig.nodes.len()];
        for (visit, place) in visits.iter().zip(0_u32..) {
            places[visit.node] = Some(place);
        }

        let mut joint_counts = vec![0; rig.nodes.len()];
        let mut joints = Vec::new();
        for (joint, index) in source_joints.iter().zip(0..) {
            joint_counts[joint.node as usize] += 1;
            let morph = joint.morph.unwrap_or(NONE);
            let body_morph = rig.body_morph_of(morph).map_or(NONE, |place| place as u32);
            joints.push(RigJoint {
                inverse_bind: joint.inverse_bind.into(),
                index,
                morph,
                body_morph,
                unused: 0,
            });
        }
        joints.sort_by_key(|joint| places[source_joints[joint.index as usize].node as usize]);

        let nodes = visits.iter().map(|&Visit { node: index, parent_slot, slot }| {
            let node = &rig.nodes[index];
            RigNode {
                translation: node.translation.to_array(),
                rotation: node.rotation.to_array(),
                scale: node.scale.to_array(),
                matrix: node.matrix.unwrap_or_default().into(),
                has_matrix: node.matrix.is_some().into(),
                parent_slot,
                slot,
                joint_count: joint_counts[index],
                source: index as u32,
                unused: 0,
            }
        });

        let mut all = Channels::default();
        let mut clips = Vec::new();
        for clip in &rig.clips {
            let of_nodes = clip.channels.iter().filter(|channel| morph_of(channel).is_none());
            let of_nodes = of_nodes.filter_map(|channel| Some((places[channel.node as usize]?, channel)));
            let of_morphs = clip.channels.iter().filter_map(|channel| Some((morph_of(channel)?, channel)));
            let first_channel = all.channels.len() as u32;
            let first_morph_channel = all.add(of_nodes);
            let end_channel = all.add(of_morphs);
            clips.push(RigClip {
                duration: clip.duration,
                first_channel,
                first_morph_channel,
                end_channel,
                unused: 0,
            });
        }

        Ok(Self {
            nodes: nodes.collect(),
            joints: joints.into(),
            clips: clips.into(),
            channels: all.channels.into(),
            times: all.times.into(),
            values: all.values.into(),
            morphs: rig.morphs.clone().into(),
            slots,
        })
    }

    pub fn bytes(&self) -> usize {
        size_of_val(&*self.nodes)
            + size_of_val(&*self.joints)
            + size_of_val(&*self.clips)
            + size_of_val(&*self.channels)
            + size_of_val(&*self.times)
            + size_of_val(&*self.values)
            + size_of_val(&*self.morphs)
    }

    /// About the bytes of a rig's tables.
    pub fn bytes_for(rig: &Rig) -> usize {
        let channels = rig.clips.iter().flat_map(|clip| &clip.channels);
        let keys = channels.map(|channel| size_of_val(&channel.times[..]) + size_of_val(&channel.values[..]));
        rig.nodes.len() * size_of::<RigNode>()
            + rig.joints.len() * size_of::<RigJoint>()
            + keys.sum::<usize>()
    }
}
