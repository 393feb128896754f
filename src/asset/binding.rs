//! Bindings, which tie the vertices of a mesh or of a cage to what moves them: joints, or a list of keys.

use super::dual_quaternion::DualPose;
use super::{DualBlend, RigPose};
use glam::{DAffine3, DMat3, DVec3, Vec3};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// The most positions in all of a binding's keys.
pub const MAX_KEYED_VERTICES: usize = 1 << 28;

/// One joint's weight in a vertex, laid out as kernels read it.
#[repr(C)]
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, bytemuck::Pod, bytemuck::Zeroable,
)]
pub struct Influence {
    pub joint: u32,
    pub weight: f32,
}

/// One joint's term in the sum that skins a vertex: the joint transforms `weight` times the vertex, plus `offset`.
/// A morph target's term has no weight, and its offsets are the target's. A term with a weight may have an offset too,
/// in a cage or on a subdivided surface.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct JointTerm {
    pub joint: u32,
    pub weight: f32,
    /// The offset of the position.
    pub offset: Vec3,
    /// The offset of the normal.
    pub normal_offset: Vec3,
}

impl JointTerm {
    /// A term of ordinary skinning, with no offsets.
    pub fn plain(joint: u32, weight: f32) -> Self {
        Self { joint, weight, ..Self::default() }
    }
}

/// The keys of one clip. They divide the clip into `steps` equal steps, and the last key holds until its end.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct KeySpan {
    pub first: u32,
    pub count: u32,
    pub steps: u32,
}

/// The two keys on either side of a time.
#[derive(Clone, Copy)]
pub(super) struct KeyBlend {
    pub keys: [usize; 2],
    /// The weight of the second key.
    pub fraction: f64,
}

/// What moves a set of vertices. It has joints, or keys, or neither.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Binding {
    /// Where each vertex's influences start, and lastly how many there are in all.
    pub starts: Vec<u32>,
    /// The influences, vertex after vertex. A vertex's weights sum to one.
    pub influences: Vec<Influence>,
    /// Each influence's [`JointTerm::offset`]. The list is empty if all are zero.
    pub offsets: Vec<Vec3>,
    /// Each influence's [`JointTerm::normal_offset`]. The list is empty if all are zero.
    pub normal_offsets: Vec<Vec3>,
    /// How each vertex is skinned by dual quaternions. The list is empty if none is.
    pub dual_blends: Vec<DualBlend>,
    /// Which keys each clip has.
    pub spans: Vec<KeySpan>,
    /// The position of every vertex, key after key.
    pub keys: Vec<Vec3>,
    /// A normal for each position in `keys`, or none at all.
    pub key_normals: Vec<Vec3>,
}

impl Binding {
    /// A binding to joints, from the terms of each vertex.
    pub fn of_terms<List: IntoIterator<Item = JointTerm>>(vertices: impl IntoIterator<Item = List>) -> Self {
        let mut binding = Self::default();
        for terms in vertices {
            binding.push(terms);
        }
        binding
    }

    /// Binds one more vertex, which is skinned linearly.
    pub fn push(&mut self, terms: impl IntoIterator<Item = JointTerm>) {
        self.push_blended(terms, DualBlend::default());
    }

    /// Binds one more vertex, which may have a share of dual quaternions.
    pub fn push_blended(&mut self, terms: impl IntoIterator<Item = JointTerm>, blend: DualBlend) {
        if self.starts.is_empty() {
            self.starts.push(0);
        }
        if blend.share != 0.0 || self.has_dual_quaternions() {
            self.dual_blends.resize(self.starts.len() - 1, DualBlend::default());
            self.dual_blends.push(blend);
        }
        for term in terms {
            let index = self.influences.len();
            push_offset(&mut self.offsets, index, term.offset);
            push_offset(&mut self.normal_offsets, index, term.normal_offset);
            self.influences.push(Influence { joint: term.joint, weight: term.weight });
        }
        self.starts.push(self.influences.len() as u32);
    }

    pub fn has_joints(&self) -> bool {
        !self.starts.is_empty()
    }

    pub fn has_dual_quaternions(&self) -> bool {
        !self.dual_blends.is_empty()
    }

    pub fn dual_blend(&self, vertex: usize) -> DualBlend {
        self.dual_blends.get(vertex).copied().unwrap_or_default()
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

    /// The position of every vertex in one key.
    pub fn key(&self, key: usize) -> &[Vec3] {
        let vertex_count = self.keys.len() / self.key_count();
        &self.keys[key * vertex_count..][..vertex_count]
    }

    /// The normal of every vertex in one key, if its keys have normals.
    pub fn normals_of_key(&self, key: usize) -> Option<&[Vec3]> {
        let vertex_count = self.keys.len() / self.key_count();
        self.key_normals.get(key * vertex_count..(key + 1) * vertex_count)
    }

    fn influence_range(&self, vertex: usize) -> Range<usize> {
        match self.starts.get(vertex..vertex + 2) {
            Some(&[start, end]) => start as usize..end as usize,
            _ => 0..0,
        }
    }

    /// The terms of one vertex. There are none if the binding has no joints.
    pub fn terms(&self, vertex: usize) -> impl Iterator<Item = JointTerm> + Clone {
        self.influence_range(vertex).map(|index| JointTerm {
            joint: self.influences[index].joint,
            weight: self.influences[index].weight,
            offset: self.offsets.get(index).copied().unwrap_or_default(),
            normal_offset: self.normal_offsets.get(index).copied().unwrap_or_default(),
        })
    }

    /// The keys to blend for a pose, or `None` if there are no keys or no clip is playing.
    pub(super) fn key_blend(&self, rig_pose: &RigPose) -> Option<KeyBlend> {
        let span = self.spans.get(rig_pose.clip?)?;
        let time_in_steps = rig_pose.phase * f64::from(span.steps);
        let step = time_in_steps as u32;
        let keys = [step, step + 1].map(|step| (span.first + step.min(span.count - 1)) as usize);
        Some(KeyBlend { keys, fraction: time_in_steps.fract() })
    }

    /// A function that poses a vertex, given its index and its rest position.
    /// `kernels/deform` does the same on a device.
    pub fn deformer<'a>(&'a self, rig_pose: &'a RigPose) -> impl Fn(usize, DVec3) -> DVec3 + 'a {
        let blend = self.key_blend(rig_pose);
        let keys = blend.map(|blend| (blend.keys.map(|key| self.key(key)), blend.fraction));
        let dual_pose = self.has_dual_quaternions().then(|| DualPose::new(rig_pose));
        move |vertex, rest| match keys {
            Some(([from, to], fraction)) => from[vertex].as_dvec3().lerp(to[vertex].as_dvec3(), fraction),
            None if !self.has_joints() => rest,
            None => {
                let linear = self.skin(vertex, rest, rig_pose);
                let Some(dual_pose) = &dual_pose else { return linear };
                let correction = dual_pose.correction(self.terms(vertex), self.dual_blends[vertex]);
                linear + correction.transform_point3(self.morphed(vertex, rest, rig_pose))
            }
        }
    }

    /// A function that gives the matrix by which a vertex's joints turn and stretch the space around it.
    pub(super) fn skinning_matrices<'a>(&'a self, rig_pose: &'a RigPose) -> impl Fn(usize) -> DMat3 + 'a {
        let dual_pose = self.has_dual_quaternions().then(|| DualPose::new(rig_pose));
        move |vertex| {
            let weighted =
                |term: JointTerm| rig_pose.joints[term.joint as usize].matrix3 * f64::from(term.weight);
            let correction = dual_pose
                .as_ref()
                .map_or(DAffine3::ZERO, |pose| pose.correction(self.terms(vertex), self.dual_blends[vertex]));
            self.terms(vertex).map(weighted).sum::<DMat3>() + correction.matrix3
        }
    }

    /// A vertex under its morph targets alone. Their terms have no weight, and their joints hold the targets' weights.
    fn morphed(&self, vertex: usize, rest: DVec3, rig_pose: &RigPose) -> DVec3 {
        let shift =
            |term: JointTerm| term.offset.as_dvec3() * rig_pose.joints[term.joint as usize].translation.x;
        rest + self.terms(vertex).filter(|term| term.weight == 0.0).map(shift).sum::<DVec3>()
    }

    #[inline]
    fn skin(&self, vertex: usize, rest: DVec3, rig_pose: &RigPose) -> DVec3 {
        let evaluate = |term: JointTerm| {
            let joint = &rig_pose.joints[term.joint as usize];
            let weight = f64::from(term.weight);
            joint.matrix3 * (rest * weight + term.offset.as_dvec3()) + joint.translation * weight
        };
        self.terms(vertex).map(evaluate).sum()
    }

    /// The memory that its arrays take on a device.
    pub fn bytes(&self) -> usize {
        let vectors =
            self.offsets.len() + self.normal_offsets.len() + self.keys.len() + self.key_normals.len();
        size_of_val(&self.starts[..])
            + size_of_val(&self.influences[..])
            + size_of_val(&self.dual_blends[..])
            + vectors * size_of::<Vec3>()
    }
}

/// Appends the offset of influence `index`. The list stays empty until an offset is not zero.
fn push_offset(offsets: &mut Vec<Vec3>, index: usize, offset: Vec3) {
    if offset != Vec3::ZERO || !offsets.is_empty() {
        offsets.resize(index, Vec3::ZERO);
        offsets.push(offset);
    }
}
