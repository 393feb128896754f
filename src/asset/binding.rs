//! What moves a set of vertices, be they a mesh's or a cage's: joints, or a list of keys.

use super::RigPose;
use glam::{DVec3, Vec3};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The most positions in all of a binding's keys.
pub const MAX_KEYED_VERTICES: usize = 1 << 28;

#[repr(C)]
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable,
)]
pub struct Influence {
    pub joint: u32,
    pub weight: f32,
}

/// One joint's part in a vertex: it moves `weight` times the vertex, plus `lead`.
/// A morph target's pull has no weight, and its leads are the target's shifts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct JointTerm {
    pub joint: u32,
    pub weight: f32,
    pub lead: Vec3,
    pub normal_lead: Vec3,
}

impl JointTerm {
    pub fn plain(joint: u32, weight: f32) -> Self {
        Self { joint, weight, ..Self::default() }
    }
}

/// The keys of one clip. They stand a `steps`th of the clip apart, and the last one holds.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct KeySpan {
    pub first: u32,
    pub count: u32,
    pub steps: u32,
}

/// It has joints, or keys, or neither.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Binding {
    /// Where each vertex's influences start, and then their count. A vertex's weights sum to one.
    pub starts: Vec<u32>,
    pub influences: Vec<Influence>,
    /// Each is empty, or beside `influences`.
    pub offsets: Vec<Vec3>,
    pub normal_offsets: Vec<Vec3>,
    /// One for each clip.
    pub spans: Vec<KeySpan>,
    /// Every vertex, key after key.
    pub keys: Vec<Vec3>,
    /// Empty, or beside `keys`.
    pub key_normals: Vec<Vec3>,
}

impl Binding {
    pub fn of_terms<List: IntoIterator<Item = JointTerm>>(vertices: impl IntoIterator<Item = List>) -> Self {
        let mut binding = Self::default();
        vertices.into_iter().for_each(|pulls| binding.push(pulls));
        binding
    }

    /// Binds one more vertex.
    pub fn push(&mut self, pulls: impl IntoIterator<Item = JointTerm>) {
        if self.starts.is_empty() {
            self.starts.push(0);
        }
        for JointTerm { joint, weight, lead, normal_lead } in pulls {
            for (list, value) in [(&mut self.offsets, lead), (&mut self.normal_offsets, normal_lead)] {
                if value != Vec3::ZERO || !list.is_empty() {
                    list.resize(self.influences.len(), Vec3::ZERO);
                    list.push(value);
                }
            }
            self.influences.push(Influence { joint, weight });
        }
        self.starts.push(self.influences.len() as u32);
    }

    pub fn has_joints(&self) -> bool {
        !self.starts.is_empty()
    }

    pub fn has_keys(&self) -> bool {
        !self.spans.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        !self.has_joints() && !self.has_keys()
    }

    pub fn key_count(&self) -> usize {
        self.spans.iter().map(|span| span.count as usize).sum()
    }

    /// Every vertex of one key.
    pub fn key(&self, key: usize) -> &[Vec3] {
        let vertices = self.keys.len() / self.key_count();
        &self.keys[key * vertices..][..vertices]
    }

    fn slots(&self, vertex: usize) -> Range<usize> {
        self.starts.get(vertex..vertex + 2).map_or(0..0, |ends| ends[0] as usize..ends[1] as usize)
    }

    pub fn pulls(&self, vertex: usize) -> impl Iterator<Item = JointTerm> + Clone {
        self.slots(vertex).map(|slot| {
            let Influence { joint, weight } = self.influences[slot];
            let [lead, normal_lead] =
                [&self.offsets, &self.normal_offsets].map(|list| list.get(slot).copied().unwrap_or_default());
            JointTerm { joint, weight, lead, normal_lead }
        })
    }

    /// The keys on either side of a stance, and the share of the second.
    pub fn keys_around(&self, rig_pose: &RigPose) -> Option<([usize; 2], f64)> {
        let span = self.spans.get(rig_pose.clip?)?;
        let place = rig_pose.phase * f64::from(span.steps);
        let key = |step: u32| (span.first + step.min(span.count - 1)) as usize;
        Some(([key(place as u32), key(place as u32 + 1)], place.fract()))
    }

    /// Moves vertices, given each one's number and where it rests. `kernels/motion.h` is its twin.
    pub fn mover<'a>(&'a self, rig_pose: &'a RigPose) -> impl Fn(usize, DVec3) -> DVec3 + 'a {
        let keys = self.keys_around(rig_pose).map(|(keys, share)| (keys.map(|key| self.key(key)), share));
        move |vertex, rest| match keys {
            Some(([from, to], share)) => from[vertex].as_dvec3().lerp(to[vertex].as_dvec3(), share),
            None if self.has_joints() => {
                let moved = |pull: JointTerm| {
                    let (joint, weight) = (&rig_pose.joints[pull.joint as usize], f64::from(pull.weight));
                    joint.matrix3 * (rest * weight + pull.lead.as_dvec3()) + joint.translation * weight
                };
                self.pulls(vertex).map(moved).sum()
            }
            None => rest,
        }
    }

    pub fn bytes(&self) -> usize {
        let vectors =
            self.offsets.len() + self.normal_offsets.len() + self.keys.len() + self.key_normals.len();
        size_of_val(&self.starts[..]) + size_of_val(&self.influences[..]) + vectors * size_of::<Vec3>()
    }
}
