//! Fits the joint weights and offsets of a cage's vertices.
//!
//! Skinning is linear in the joints' matrices, and so is the least-squares solution. Solving once
//! for each joint's term therefore gives the best cage in every pose, seen or not. Each joint then
//! has some faint term in every vertex, and those that hardly matter are merged into stronger ones.
//!
//! Dual quaternions are not linear. A cage vertex then adds what they change in a blend with its own fitted weights,
//! which tends to what they change in the surface as tets shrink.

use super::least_squares::LeastSquares;
use super::topology::CagedPiece;
use crate::asset::{Binding, DualBlend, JointTerm, RigPose};
use crate::cook::lanes::{LANE_COUNT, Lanes};
use crate::cook::motion::{Motion, spread};
use glam::{DVec3, DVec4};
use rayon::prelude::*;
use std::cmp::Ordering;

/// The number of joints in one solve. A joint takes four lanes, for a homogeneous point.
const JOINTS_PER_SOLVE: usize = LANE_COUNT / 4;
/// The number of poses in which a term is shown not to matter.
const TEST_POSES: usize = 64;
/// In other poses, a term is taken to matter by at least this share of its strength.
const UNSEEN_SHARE: f64 = 0.02;
/// A term may be merged into one of this many of its vertex's strongest.
const MERGE_CANDIDATES: usize = 3;
/// A term is not even listed unless its strength is over the slack divided by this.
const FAINT_DIVISOR: f64 = 100.0;

/// A [`JointTerm`] of a cage vertex, in double precision.
#[derive(Clone, Copy)]
struct Term {
    joint: u32,
    /// The offset in X, Y and Z, and the weight in W.
    coefficients: DVec4,
}

impl Term {
    fn offset(&self) -> DVec3 {
        self.coefficients.truncate()
    }

    fn weight(&self) -> f64 {
        self.coefficients.w
    }

    /// The most that it could move its vertex, if its joint strayed by a tenth of the diagonal.
    fn strength(&self, motion: &Motion) -> f64 {
        self.offset().length() + self.weight().abs() * motion.diagonal / 10.0
    }

    fn is_morph(&self, motion: &Motion) -> bool {
        motion.rig.joints[self.joint as usize].morph.is_some()
    }

    /// What it would add to a vertex that rests at `rest`, if it followed `joint`.
    fn evaluate(&self, joint: u32, rest: DVec3, rig_pose: &RigPose) -> DVec3 {
        let transform = &rig_pose.joints[joint as usize];
        transform.matrix3 * (rest * self.weight() + self.offset()) + transform.translation * self.weight()
    }

    fn rounded(&self) -> JointTerm {
        JointTerm { offset: self.offset().as_vec3(), ..JointTerm::plain(self.joint, self.weight() as f32) }
    }
}

/// The binding of a cage whose mesh has joints. `slack` is how far a vertex may stray from the best fit,
/// for the sake of having fewer terms.
pub fn bind_to_joints(problem: &LeastSquares, slack: f64) -> Binding {
    let motion = problem.motion;
    let vertices = &problem.topology.vertices;
    let first_joints = (0..motion.rig.joints.len()).into_par_iter().step_by(JOINTS_PER_SOLVE);
    let solved: Vec<(usize, Term)> =
        first_joints.flat_map_iter(|first| solve_terms(problem, first, slack / FAINT_DIVISOR)).collect();
    let mut terms_of_vertices = vec![Vec::new(); vertices.len()];
    for (vertex, term) in solved {
        terms_of_vertices[vertex].push(term);
    }

    let test_poses =
        spread(&motion.times, TEST_POSES).into_iter().map(|time| motion.rig_pose(time)).collect();
    let pruner = Pruner { motion, test_poses, slack };
    let pruned: Vec<Vec<JointTerm>> = terms_of_vertices
        .into_par_iter()
        .zip(vertices)
        .map(|(terms, &rest)| pruner.prune(terms, rest))
        .collect();
    Binding { dual_blends: fit_dual_blends(problem), ..Binding::of_terms(pruned) }
}

/// The pivots and the shares of dual quaternions that best stand for the surface's, if that has any.
fn fit_dual_blends(problem: &LeastSquares) -> Vec<DualBlend> {
    let blends = &problem.motion.mesh.binding.dual_blends;
    if blends.is_empty() {
        return Vec::new();
    }
    let mut vectors: Vec<Lanes<f64>> = vec![[0.0; LANE_COUNT]; problem.topology.vertices.len()];
    for (CagedPiece { piece, tet, .. }, weights) in problem.topology.pieces.iter().zip(&problem.weights) {
        for &(source_vertex, load) in &piece.loads {
            let DualBlend { pivot, share } = blends[source_vertex as usize];
            for (&vertex, load) in tet.iter().zip(load.to_array()) {
                for (sum, value) in vectors[vertex as usize].iter_mut().zip(pivot.extend(share).to_array()) {
                    *sum += weights.surface * load * f64::from(value);
                }
            }
        }
    }
    problem.matrix.solve(&mut vectors);
    let blend = |solution: &Lanes<f64>| {
        let fitted = DVec4::from_slice(solution).as_vec4();
        DualBlend { pivot: fitted.truncate(), share: fitted.w }
    };
    vectors.iter().map(blend).collect()
}

/// Solves for the joints from `first_joint` on. Returns the terms that are stronger than `min_strength`,
/// each with its cage vertex.
fn solve_terms(problem: &LeastSquares, first_joint: usize, min_strength: f64) -> Vec<(usize, Term)> {
    let mut vectors = right_hand_sides(problem, first_joint);
    problem.matrix.solve(&mut vectors);

    let mut terms = Vec::new();
    for (vertex, (solution, rest)) in vectors.iter().zip(&problem.topology.vertices).enumerate() {
        let (points, _) = solution.as_chunks();
        for (joint, &point) in (first_joint as u32..).zip(points) {
            // The solution is the point that the joint transforms: the weight times `rest`, plus the offset.
            let point = DVec4::from_array(point);
            let term = Term { joint, coefficients: point - rest.extend(0.0) * point.w };
            if term.strength(problem.motion) > min_strength {
                terms.push((vertex, term));
            }
        }
    }
    terms
}

/// For each cage vertex and each joint of one solve, the homogeneous point that the joint's matrix
/// multiplies in the right-hand side.
fn right_hand_sides(problem: &LeastSquares, first_joint: usize) -> Vec<Lanes<f64>> {
    let mesh = problem.motion.mesh;
    let slot_of =
        |joint: u32| (joint as usize).checked_sub(first_joint).filter(|&slot| slot < JOINTS_PER_SOLVE);
    let mut vectors = vec![[0.0; LANE_COUNT]; problem.topology.vertices.len()];
    let mut add = |vertex: u32, slot: usize, point: DVec4| {
        for (sum, value) in vectors[vertex as usize][4 * slot..][..4].iter_mut().zip(point.to_array()) {
            *sum += value;
        }
    };

    for (CagedPiece { clipped, piece, tet, .. }, weights) in
        problem.topology.pieces.iter().zip(&problem.weights)
    {
        // Its guides are all the joints that it has a weight on, and only a morph target has a term with none.
        if mesh.binding.offsets.is_empty() && piece.guides.iter().all(|&(joint, _)| slot_of(joint).is_none())
        {
            continue;
        }
        // The surface's part comes from the terms of the source vertices.
        for &(source_vertex, load) in &piece.loads {
            for term in mesh.binding.terms(source_vertex as usize) {
                let Some(slot) = slot_of(term.joint) else { continue };
                let rest = mesh.positions[source_vertex as usize].as_dvec3();
                let point = rest.extend(1.0) * f64::from(term.weight) + term.offset.as_dvec3().extend(0.0);
                for (&vertex, load) in tet.iter().zip(load.to_array()) {
                    add(vertex, slot, point * (weights.surface * load));
                }
            }
        }
        // The edges' part comes from the joints that guide the piece.
        for &(joint, guide_weight) in &piece.guides {
            let Some(slot) = slot_of(joint) else { continue };
            for (&vertex, offset) in tet.iter().zip(clipped.corner_offsets()) {
                add(vertex, slot, offset.extend(0.0) * (weights.corner_offset() * guide_weight));
            }
        }
    }
    vectors
}

/// Removes the terms of a vertex that hardly move it.
struct Pruner<'a> {
    motion: &'a Motion<'a>,
    test_poses: Vec<RigPose>,
    slack: f64,
}

/// One way to remove a term, with its cost.
struct Removal {
    /// The index of the term that it is merged into. A morph target's term is just dropped.
    merged_into: Option<usize>,
    /// How far the vertex would then be from the best fit, in each test pose.
    drift: Vec<DVec3>,
    max_drift_squared: f64,
}

impl Pruner<'_> {
    /// Removes the weakest terms for as long as the vertex stays within the slack of where they would take it.
    fn prune(&self, mut terms: Vec<Term>, rest: DVec3) -> Vec<JointTerm> {
        terms.sort_by(|a, b| self.by_importance(a, b));
        // What was too faint to list goes to the strongest, so that the vertex rests where it should.
        let skin_terms = terms.iter().filter(|term| !term.is_morph(self.motion));
        let listed: DVec4 = skin_terms.map(|term| term.coefficients).sum();
        terms[0].coefficients += DVec4::W - listed;

        let mut drift = vec![DVec3::ZERO; self.test_poses.len()];
        for index in (1..terms.len()).rev() {
            if let Some(removal) = self.best_removal(&terms, index, rest, &drift)
                && removal.max_drift_squared <= self.slack * self.slack
            {
                let removed = terms.remove(index);
                if let Some(stronger) = removal.merged_into {
                    terms[stronger].coefficients += removed.coefficients;
                }
                drift = removal.drift;
            }
        }
        terms.iter().map(Term::rounded).collect()
    }

    /// Orders the skin's terms before those of morph targets, and each kind from the strongest down.
    fn by_importance(&self, a: &Term, b: &Term) -> Ordering {
        let by_kind = a.is_morph(self.motion).cmp(&b.is_morph(self.motion));
        by_kind.then(b.strength(self.motion).total_cmp(&a.strength(self.motion)))
    }

    /// The way to remove `terms[index]` that leaves the least drift, or `None` if the term is too strong to go.
    fn best_removal(&self, terms: &[Term], index: usize, rest: DVec3, drift: &[DVec3]) -> Option<Removal> {
        let term = terms[index];
        let is_weak = UNSEEN_SHARE * term.strength(self.motion) <= self.slack;
        if !is_weak {
            return None;
        }
        let removal = |merged_into: Option<usize>| {
            let drift_in_pose = |(earlier_drift, rig_pose): (&DVec3, &RigPose)| {
                let before = term.evaluate(term.joint, rest, rig_pose);
                let after = merged_into
                    .map_or(DVec3::ZERO, |stronger| term.evaluate(terms[stronger].joint, rest, rig_pose));
                earlier_drift + (after - before)
            };
            let drift: Vec<DVec3> = drift.iter().zip(&self.test_poses).map(drift_in_pose).collect();
            let max_drift_squared = drift.iter().map(|drift| drift.length_squared()).fold(0.0, f64::max);
            Removal { merged_into, drift, max_drift_squared }
        };
        if term.is_morph(self.motion) {
            return Some(removal(None));
        }
        let merges = (0..index.min(MERGE_CANDIDATES)).map(|stronger| removal(Some(stronger)));
        merges.min_by(|a, b| a.max_drift_squared.total_cmp(&b.max_drift_squared))
    }
}
