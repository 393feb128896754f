//! Cooks a skinned mesh as groups of triangles that do not touch, each in a cage of its own.
//!
//! A group's cage starts as one tet around it all, so a group that moves rigidly costs one tet and is never cut.

use super::fit::{Goal, fit, fit_by_sample};
use super::grid::Grid;
use super::motion::Motion;
use super::{Cage, Fragment};
use crate::asset::{Binding, Channel, Clip, Joint, JointTerm, Mesh, Node, Rig};
use crate::cancel::Interruption;
use crate::error::ensure;
use glam::DVec3;
use rayon::prelude::*;
use std::collections::BTreeSet;

/// A group with many more triangles than this is refined for a sample of them.
const SAMPLED_TRIANGLES: usize = 20_000;

/// Some triangles of a mesh as a mesh of their own, with only as much of the rig as moves them.
struct Group<'a> {
    mesh: Mesh,
    rig: Rig,
    /// What each of its triangles and joints is in the whole.
    triangles: &'a [u32],
    joints: Vec<u32>,
}

/// The distinct values, in order.
fn distinct(values: impl Iterator<Item = u32>) -> Vec<u32> {
    let mut values = Vec::from_iter(values);
    values.sort_unstable();
    values.dedup();
    values
}

/// The place of a value in such a list.
fn place_in(list: &[u32], value: u32) -> u32 {
    list.partition_point(|&other| other < value) as u32
}

/// A rig with only these joints, and the nodes that they hang from.
fn part_of_rig(rig: &Rig, joints: &[u32]) -> Rig {
    let mut nodes = BTreeSet::new();
    for &joint in joints {
        let mut next = Some(rig.joints[joint as usize].node);
        while let Some(node) = next.filter(|&node| nodes.insert(node)) {
            next = rig.nodes[node as usize].parent;
        }
    }
    let nodes = Vec::from_iter(nodes);
    let node = |&node: &u32| {
        let node = rig.nodes[node as usize];
        Node { parent: node.parent.map(|parent| place_in(&nodes, parent)), ..node }
    };
    let joint = |&joint: &u32| {
        let joint = rig.joints[joint as usize];
        Joint { node: place_in(&nodes, joint.node), ..joint }
    };
    let channel = |channel: &Channel| {
        let node = nodes.binary_search(&channel.node).ok()? as u32;
        Some(Channel { node, ..channel.clone() })
    };
    let clip = |clip: &Clip| Clip {
        name: clip.name.clone(),
        duration: clip.duration,
        channels: clip.channels.iter().filter_map(channel).collect(),
    };
    Rig {
        nodes: nodes.iter().map(node).collect(),
        joints: joints.iter().map(joint).collect(),
        morphs: rig.morphs.clone(),
        body_morphs: rig.body_morphs.clone(),
        clips: rig.clips.iter().map(clip).collect(),
        cooked_times: rig.cooked_times.clone(),
        ..Rig::default()
    }
}

impl<'a> Group<'a> {
    fn new(whole: &Mesh, rig: &Rig, triangles: &'a [u32]) -> Self {
        let corners = || triangles.iter().map(|&triangle| whole.triangles[triangle as usize]);
        let vertices = distinct(corners().flatten());
        let terms_of = |&vertex: &u32| whole.binding.terms(vertex as usize);
        let joints = distinct(vertices.iter().flat_map(terms_of).map(|term| term.joint));
        let renumbered = |term: JointTerm| JointTerm { joint: place_in(&joints, term.joint), ..term };
        let mesh = Mesh {
            positions: vertices.iter().map(|&vertex| whole.positions[vertex as usize]).collect(),
            binding: Binding::of_terms(vertices.iter().map(|vertex| terms_of(vertex).map(renumbered))),
            triangles: corners().map(|corners| corners.map(|vertex| place_in(&vertices, vertex))).collect(),
            materials: vec![0; triangles.len()],
            ..Mesh::default()
        };
        Self { mesh, rig: part_of_rig(rig, &joints), triangles, joints }
    }

    /// Its cage, with the whole mesh's numbers for triangles and joints. Returns `None` if it has no area.
    fn cook(
        &self,
        tolerance: f64,
        max_tets: usize,
        interruption: &Interruption,
    ) -> Result<Option<Cage>, String> {
        let Self { mesh, rig, .. } = self;
        let diagonal = mesh.extent().size().length();
        if mesh.area() <= f64::from(f32::EPSILON) * diagonal * diagonal {
            return Ok(None);
        }
        let grid = Grid::with_one_tet_around(mesh.extent());
        let goal = Goal {
            tolerance: tolerance / diagonal,
            stops_at_tolerance: true,
            max_tets: Some(max_tets),
            may_give_up: false,
            interruption,
        };
        let mut cage = match mesh.triangles.len() > 2 * SAMPLED_TRIANGLES {
            true => fit_by_sample(&grid, mesh, rig, SAMPLED_TRIANGLES, goal)?,
            false => fit(&grid, &grid.round(mesh), &Motion::new(mesh, rig), goal)?,
        };
        for Fragment { source, .. } in cage.meshes.iter_mut().flat_map(|micro_mesh| &mut micro_mesh.fragments)
        {
            *source = self.triangles[*source as usize];
        }
        for influence in &mut cage.binding.influences {
            influence.joint = self.joints[influence.joint as usize];
        }
        Ok(Some(cage))
    }
}

/// One cage of several, with no error.
fn joined(cages: Vec<Cage>) -> Cage {
    let mut whole = Cage {
        grid: [1; 3],
        voxel: DVec3::ZERO,
        vertices: vec![],
        tets: vec![],
        meshes: vec![],
        binding: Binding::default(),
        error: None,
        arcs: vec![],
        curve_tets: 0..0,
    };
    for cage in cages {
        let first_vertex = whole.vertices.len() as u32;
        whole.voxel = whole.voxel.max(cage.voxel);
        whole.tets.extend(cage.tets.iter().map(|tet| tet.map(|corner| first_vertex + corner)));
        (0..cage.vertices.len()).for_each(|vertex| whole.binding.push(cage.binding.terms(vertex)));
        whole.vertices.extend(cage.vertices);
        whole.meshes.extend(cage.meshes);
    }
    whole
}

/// Fits each group, which lists its triangles in order, to a tolerance in the mesh's units or else with `max_tets`.
pub fn fit_groups(
    mesh: &Mesh,
    rig: &Rig,
    groups: &[Vec<u32>],
    tolerance: f64,
    max_tets: usize,
    interruption: &Interruption,
) -> Result<Cage, String> {
    // A thread that waits within one fit takes up another, so batches bound the stack.
    const GROUPS_AT_ONCE: usize = 64;
    let mut cages = Vec::new();
    for groups in groups.chunks(GROUPS_AT_ONCE) {
        let cook =
            |triangles: &Vec<u32>| Group::new(mesh, rig, triangles).cook(tolerance, max_tets, interruption);
        for outcome in groups.par_iter().map(cook).collect::<Vec<_>>() {
            cages.extend(outcome?);
        }
    }
    ensure!(!cages.is_empty(), "the mesh has no area");
    Ok(joined(cages))
}
