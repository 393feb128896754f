//! Finds how far each morph target turns a surface, so that its normals and its displacement turn along.

use crate::asset::{Mesh, Rig};
use glam::{DQuat, DVec3, Vec3};

/// A vector for each of some morph targets.
#[derive(Clone, Default)]
struct ByMorph(Vec<(u32, DVec3)>);

impl ByMorph {
    fn add(&mut self, morph: u32, vector: DVec3) {
        match self.0.iter_mut().find(|(own, _)| *own == morph) {
            Some((_, sum)) => *sum += vector,
            None => self.0.push((morph, vector)),
        }
    }

    fn get(&self, morph: u32) -> DVec3 {
        self.0.iter().find(|(own, _)| *own == morph).map_or(DVec3::ZERO, |&(_, vector)| vector)
    }
}

pub fn area_normal([a, b, c]: [DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a)
}

/// The least turn from one direction to another. There is none if either is zero.
pub fn turn_between(from: DVec3, to: DVec3) -> DQuat {
    from.try_normalize()
        .zip(to.try_normalize())
        .map_or(DQuat::IDENTITY, |(from, to)| DQuat::from_rotation_arc(from, to))
}

/// For each group of vertices, the sum of the area normals of their triangles, and what each morph target adds to that.
struct Turns(Vec<(DVec3, ByMorph)>);

impl Turns {
    /// `None` if the mesh has no morph targets.
    fn new(mesh: &Mesh, rig: &Rig, groups: &[u32]) -> Option<Self> {
        let morph_of = |joint: u32| rig.joints[joint as usize].morph;
        mesh.binding.influences.iter().find_map(|influence| morph_of(influence.joint))?;
        let mut shifts = vec![ByMorph::default(); mesh.positions.len()];
        for (vertex, shift) in shifts.iter_mut().enumerate() {
            for term in mesh.binding.terms(vertex) {
                morph_of(term.joint).into_iter().for_each(|morph| shift.add(morph, term.offset.as_dvec3()));
            }
        }

        let group_count = groups.iter().max().map_or(0, |&last| last as usize + 1);
        let mut sums = vec![(DVec3::ZERO, ByMorph::default()); group_count];
        let mut morphs = Vec::new();
        for (index, triangle) in mesh.triangles.iter().enumerate() {
            let rest = mesh.corners(index);
            let own_shifts = triangle.map(|vertex| &shifts[vertex as usize]);
            let own_groups = triangle.map(|vertex| groups[vertex as usize] as usize);
            own_groups.into_iter().for_each(|group| sums[group].0 += area_normal(rest));

            morphs.clear();
            morphs.extend(own_shifts.iter().flat_map(|shift| &shift.0).map(|&(morph, _)| morph));
            morphs.sort_unstable();
            morphs.dedup();
            for &morph in &morphs {
                let morphed = [0, 1, 2].map(|corner| rest[corner] + own_shifts[corner].get(morph));
                let change = area_normal(morphed) - area_normal(rest);
                own_groups.into_iter().for_each(|group| sums[group].1.add(morph, change));
            }
        }
        Some(Self(sums))
    }

    /// What a morph target at full weight adds to a vector that turns with a group.
    fn change(&self, group: u32, morph: u32, vector: Vec3) -> Vec3 {
        let (rest, changes) = &self.0[group as usize];
        turn_between(*rest, *rest + changes.get(morph)).as_quat() * vector - vector
    }
}

/// Calls `visit` with each term of a morph target: its vertex, its index, its target, and its share of that target.
fn visit_morph_terms(mesh: &Mesh, rig: &Rig, mut visit: impl FnMut(usize, usize, u32, f32)) {
    let binding = &mesh.binding;
    for (vertex, range) in binding.starts.windows(2).enumerate() {
        let start = range[0] as usize;
        let influences = &binding.influences[start..range[1] as usize];
        let joint_at = |slot: usize| &rig.joints[influences[slot].joint as usize];
        // A target's joint stands for the skin's joint on the same node.
        let skin_weight = |slot: usize| {
            let on_node = (0..influences.len()).filter(|&other| joint_at(other).node == joint_at(slot).node);
            on_node.map(|other| influences[other].weight).sum::<f32>()
        };
        let weights = Vec::from_iter((0..influences.len()).map(skin_weight));
        for slot in 0..influences.len() {
            let Some(morph) = joint_at(slot).morph else { continue };
            let of_target = (0..influences.len()).filter(|&other| joint_at(other).morph == Some(morph));
            let total: f32 = of_target.map(|other| weights[other]).sum();
            visit(vertex, start + slot, morph, weights[slot] / total.max(f32::MIN_POSITIVE));
        }
    }
}

/// Gives a mesh's morph targets their offsets of its normals. Vertices with one normal share a smoothing group.
pub fn turn_normals(mesh: &mut Mesh, rig: &Rig, smoothing_groups: &[u32]) {
    let Some(turns) = Turns::new(mesh, rig, smoothing_groups) else { return };
    let mut offsets = vec![Vec3::ZERO; mesh.binding.influences.len()];
    visit_morph_terms(mesh, rig, |vertex, term, morph, share| {
        offsets[term] = turns.change(smoothing_groups[vertex], morph, mesh.normals[vertex]) * share;
    });
    mesh.binding.normal_offsets = offsets;
}

/// Has a mesh's morph targets turn the offsets by which its points are about to be displaced.
pub fn turn_offsets(mesh: &mut Mesh, rig: &Rig, points: &[u32], point_offsets: &[DVec3]) {
    let Some(turns) = Turns::new(mesh, rig, points) else { return };
    let mut offsets = mesh.binding.offsets.clone();
    offsets.resize(mesh.binding.influences.len(), Vec3::ZERO);
    visit_morph_terms(mesh, rig, |vertex, term, morph, share| {
        let point = points[vertex];
        offsets[term] += turns.change(point, morph, point_offsets[point as usize].as_vec3()) * share;
    });
    mesh.binding.offsets = offsets;
}
