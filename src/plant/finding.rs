//! The steps from a mesh to a plant.

use super::armature::Armature;
use super::axis::{Axis, Form, Place, Wood};
use super::budget::Load;
use super::canopy::Canopy;
use super::frame::Frame;
use super::leaves::{self, AttachedLeaf};
use super::pieces::Parts;
use super::skeleton::Skeleton;
use super::surface::{Island, Surface};
use super::weights::Weights;
use super::{Leaf, Plant, Source};
use crate::asset::{Binding, JointTerm, Mesh, Rig};
use crate::layout::NONE;
use glam::Vec3;
use rayon::prelude::*;

/// Finds the branches and leaves of a mesh at rest. Every mesh has at least one branch.
pub fn find(mesh: &Mesh, rig: &Rig) -> Plant {
    let surface = Surface::new(mesh);
    let is_leaf = |&island: &Island| leaves::is_leaf(island, surface.height);
    let above_ground =
        surface.islands().into_par_iter().filter(|island| !surface.is_in_ground(island.bounds()[1]));
    let (leaves, others): (Vec<Island>, Vec<Island>) = above_ground.partition(is_leaf);
    let mut plant = match Skeleton::of(mesh, rig, &surface) {
        Some(skeleton) => from_skeleton(&surface, &skeleton, &leaves),
        None => from_geometry(&surface, &others, &leaves),
    };
    if mesh.has_curves() {
        super::curves::attach(&mut plant, mesh);
    }
    plant
}

fn from_geometry(surface: &Surface, islands: &[Island], leaves: &[Island]) -> Plant {
    let Parts { pieces, canopies, fruit } = Parts::new(islands, surface.height);
    let woody: Vec<Island> = pieces.iter().map(|piece| piece.graph.island).collect();
    let Frame { mut axes, places } = Frame::new(surface, pieces);
    if axes.is_empty() {
        axes.push(Axis::through([(Vec3::ZERO, 0.0), (Vec3::Y * surface.height, 0.0)], Form::Stout));
    }

    // A stout body may be hollow, as a vase is, so what is in it belongs to the nearest axis.
    for section in axes.iter_mut().filter(|axis| axis.form == Form::Stout).flat_map(|axis| &mut axis.sections)
    {
        section.radius = 0.0;
    }
    let wood = Wood::new(axes.iter().enumerate());
    let canopies: Vec<Canopy> = canopies.iter().map(|graph| Canopy::new(graph, &wood, &mut axes)).collect();
    let mut leaves = leaves::attach(&[leaves, &fruit].concat(), &wood);
    let mut loads = loads(&axes, &leaves);
    for canopy in &canopies {
        loads[canopy.bearer].has_canopy = true;
    }
    let armature = Armature::new(&axes, &loads, surface.height);

    let mut weights = vec![Weights::GROUND; surface.points.len()];
    for point in woody.iter().flat_map(Island::point_range) {
        weights[point] = armature.weights_at(places[point]);
    }
    for canopy in &canopies {
        weights[canopy.island.point_range()].copy_from_slice(&canopy.weights(&wood, &armature));
    }
    for leaf in &leaves {
        weights[leaf.island.point_range()].fill(armature.weights_at(leaf.place));
    }

    // A bare blade that shares its branch flutters too, so that it does not move just as the others do.
    for (island, axis) in whole_axes(&woody, &places, axes.len()) {
        if armature.is_shared(axis) && loads[axis] == Load::default() {
            let place = Place { axis, along: 0.0 };
            leaves.push(AttachedLeaf { island, pivot: axes[axis].base().centre, place });
        }
    }
    assemble(surface, armature, axes.len(), &weights, &leaves, Source::Geometry)
}

/// The islands that are all of one axis and nothing else, each with that axis.
fn whole_axes<'a>(islands: &[Island<'a>], places: &[Place], axis_count: usize) -> Vec<(Island<'a>, usize)> {
    let mut point_counts = vec![0; axis_count];
    for point in islands.iter().flat_map(Island::point_range) {
        point_counts[places[point].axis] += 1;
    }
    let is_whole = |&(island, axis): &(Island, usize)| {
        point_counts[axis] == island.points.len()
            && places[island.point_range()].iter().all(|place| place.axis == axis)
    };
    islands.iter().map(|&island| (island, places[island.first_point].axis)).filter(is_whole).collect()
}

fn from_skeleton(surface: &Surface, skeleton: &Skeleton, leaves: &[Island]) -> Plant {
    let wood = Wood::new(skeleton.axes.iter().enumerate());
    let mut leaves = leaves::attach(leaves, &wood);
    let bearers: Vec<usize> = leaves.iter_mut().map(|leaf| skeleton.reattach(leaf)).collect();
    let armature = Armature::new(&skeleton.axes, &loads(&skeleton.axes, &leaves), surface.height);

    let mut weights = skeleton.weights(surface, &wood, &armature);
    for (leaf, bearer) in leaves.iter().zip(bearers) {
        let attached = weights[bearer];
        weights[leaf.island.point_range()].fill(attached);
    }
    assemble(surface, armature, skeleton.axes.len(), &weights, &leaves, Source::Skeleton)
}

fn loads(axes: &[Axis], leaves: &[AttachedLeaf]) -> Vec<Load> {
    let mut loads = vec![Load::default(); axes.len()];
    for fork in axes.iter().filter_map(|axis| axis.parent) {
        loads[fork.axis].children += 1;
    }
    for leaf in leaves {
        loads[leaf.place.axis].leaves += 1;
    }
    loads
}

/// Takes what was found from unit space to the mesh's, and from points to vertices.
fn assemble(
    surface: &Surface,
    armature: Armature,
    axis_count: usize,
    weights: &[Weights],
    attached: &[AttachedLeaf],
    source: Source,
) -> Plant {
    let space = surface.space;
    let to_leaf = |leaf: &AttachedLeaf| Leaf {
        pivot: space.point_to_mesh(leaf.pivot),
        midrib: space.vector_to_mesh(leaves::midrib(leaf.island, leaf.pivot)),
        normal: leaf.island.mean_normal(),
        branch: armature.branch_at(leaf.place),
    };
    let leaves = attached.par_iter().map(to_leaf).collect();
    let mut leaf_of_point = vec![NONE; surface.points.len()];
    for (leaf, number) in attached.iter().zip(0..) {
        leaf_of_point[leaf.island.point_range()].fill(number);
    }

    // A vertex that no triangle uses has no point.
    let points = surface.point_of_vertex.iter().map(|&point| point as usize);
    let leaf_of_vertex =
        points.clone().map(|point| leaf_of_point.get(point).copied().unwrap_or(NONE)).collect();
    let skin = Binding::of_terms(points.map(|point| {
        let influences = weights.get(point).unwrap_or(&Weights::GROUND).influences();
        influences.map(|influence| JointTerm::plain(influence.joint, influence.weight))
    }));

    let Armature { mut branches, mut bones, .. } = armature;
    for branch in &mut branches {
        branch.base = space.point_to_mesh(branch.base);
        branch.tip = space.point_to_mesh(branch.tip);
        branch.length = space.length_to_mesh(branch.length);
    }
    for bone in &mut bones {
        bone.pivot = space.point_to_mesh(bone.pivot);
    }
    let merged_branches = axis_count - branches.len();
    Plant { branches, bones, skin, leaves, leaf_of_vertex, merged_branches, source }
}
