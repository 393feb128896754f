//! Walks each strand through a cage, and cuts it into arcs.
//!
//! Two tets that share three vertices move that plane alike. A strand changes its tet only on such a plane, so it has
//! no gap in any pose. Where the cage has no tet for it, a bridge between the cage's vertices takes it on to the next.
//! If there is none, its last tet carries the rest.

use super::strand::{Strand, height_over};
use super::tets::{Face, Tet, Tets};
use crate::asset::{CurveSegment, Mesh};
use crate::cook::motion::{Motion, spread};
use crate::cook::{Cage, CurveArc, MicroMesh};
use crate::layout::ARC_STEPS;
use glam::DVec3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// The poses in which tets are compared with a strand's true motion.
const POSES: usize = 6;
/// The nearest tets that may carry a root which none holds well.
const NEAR_TETS: usize = 24;
/// A strand that has changed its tet this often without getting on is caught at an edge, and stays where it is.
const MOST_IDLE_CHANGES: u32 = 16;
/// How many tets beyond a gap a bridge is tried to.
const MOST_BRIDGE_TRIES: usize = 8;
/// No bridge is built for a strand whose last tet moves its tip well, and has no weight there below minus this.
const MOST_OVERHANG: f64 = 1.0;
/// The least error, as a share of the diagonal, that tells one tet from another.
const LEAST_ERROR: f64 = 1e-4;
/// The strands that one task walks.
const STRANDS_PER_TASK: usize = 4096;

/// What carries a stretch of a strand.
#[derive(Clone, Copy)]
enum Carrier {
    Own(u32),
    Bridge([u32; 4]),
}

/// A strand's carriers in turn, each with the place where it takes over.
type Route = Vec<(Carrier, f64)>;

/// One pose of the cage, and of the mesh.
struct Pose<'a> {
    cage_vertices: Vec<DVec3>,
    pose_vertex: Box<dyn Fn(usize, DVec3) -> DVec3 + Sync + 'a>,
}

struct Walker<'a> {
    cage: &'a Cage,
    mesh: &'a Mesh,
    tets: Tets,
    /// There are none if the mesh has no motion of its own.
    poses: Vec<Pose<'a>>,
    /// Tets that stray by less than this are all as good as each other.
    allowed_error: f64,
}

impl Walker<'_> {
    /// The farthest that a tet takes one place of a strand from where it should be, but no less than is allowed.
    fn error(&self, tet: u32, strand: &Strand, place: f64) -> f64 {
        let tet = self.tets.get(tet);
        let weights = tet.weights_at(strand.at(place));
        let (segment, u) = strand.locate(place);
        let in_pose = |pose: &Pose| {
            let caged: DVec3 = (0..4).map(|k| pose.cage_vertices[tet.corners[k] as usize] * weights[k]).sum();
            let posed = |vertex| (pose.pose_vertex)(vertex, self.mesh.positions[vertex].as_dvec3());
            caged.distance(strand.segments[segment].curve(posed).at(u))
        };
        self.poses.iter().map(in_pose).fold(self.allowed_error, f64::max)
    }

    /// Where a strand first leaves a tet on its way from one place to another, and the corner opposite that face.
    fn exit(&self, tet: u32, strand: &Strand, from: f64, to: f64) -> Option<(f64, usize)> {
        let mut found: Option<(f64, usize)> = None;
        for (corner, &weight) in self.tets.get(tet).weights.iter().enumerate() {
            let limit = found.map_or(to, |(place, _)| place);
            found = strand.first_under(weight, from, limit).map(|place| (place, corner)).or(found);
        }
        found
    }

    /// Of some tets that hold a place, the one that strays least where the strand leaves it, with that error.
    fn best(&self, tets: impl Iterator<Item = u32>, strand: &Strand, place: f64) -> Option<(u32, f64)> {
        let with_error = |tet: u32| {
            if self.poses.is_empty() {
                return (tet, self.allowed_error);
            }
            let exit = self.exit(tet, strand, place, strand.end());
            (tet, self.error(tet, strand, exit.map_or(strand.end(), |(place, _)| place)))
        };
        tets.map(with_error).min_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)))
    }

    /// The tet that carries a strand's root.
    fn first_tet(&self, strand: &Strand) -> u32 {
        let root = strand.at(0.0);
        let holder = self.best(self.tets.containing(root), strand, 0.0);
        if let Some((tet, _)) = holder.filter(|&(_, error)| error <= self.allowed_error) {
            return tet;
        }
        let ranked = |tet: u32| (self.error(tet, strand, 0.0), self.tets.get(tet).overhang(root), tet);
        let near = self.tets.nearest(root).take(NEAR_TETS).map(ranked);
        let (error, _, nearby) =
            near.min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))).expect("a cage has tets");
        holder.filter(|&(tet, _)| self.error(tet, strand, 0.0) <= 2.0 * error).map_or(nearby, |(tet, _)| tet)
    }

    /// The tets that a strand comes to after a place where `carrier` has lost it, and that move it no worse than that
    /// would. Each comes with a place that it holds.
    fn later_tets(&self, carrier: u32, strand: &Strand, lost_at: f64) -> impl Iterator<Item = (u32, f64)> {
        let places = strand.places_after(lost_at, self.tets.get(carrier).height() / 2.0);
        places.filter_map(move |place| {
            let (tet, _) = self.best(self.tets.containing(strand.at(place)), strand, place)?;
            (self.error(tet, strand, place) <= self.error(carrier, strand, place)).then_some((tet, place))
        })
    }

    /// Adds tets that take a strand from one face, which it crosses at a place, to another. Each replaces one vertex.
    fn bridge(&self, strand: &Strand, start: (Face, f64), goal: (Face, f64), route: &mut Route) -> bool {
        let (face, place) = start;
        if face == goal.0 {
            return true;
        }
        for &apex in goal.0.iter().filter(|vertex| !face.contains(vertex)) {
            let Some(tet) = Tet::over(&self.cage.vertices, face, apex) else { continue };
            for corner in (0..4).filter(|&corner| !goal.0.contains(&tet.corners[corner])) {
                let weight = tet.weights[corner];
                let towards_plane = weight * height_over(weight, strand.at(place)).signum();
                let crossing = match tet.face(corner) == goal.0 {
                    true => Some(goal.1),
                    false => strand.first_under(towards_plane, place, goal.1),
                };
                route.push((Carrier::Bridge(tet.corners), place));
                if crossing
                    .is_some_and(|crossing| self.bridge(strand, (tet.face(corner), crossing), goal, route))
                {
                    return true;
                }
                route.pop();
            }
        }
        false
    }

    /// Takes a strand on from a face with no tet beyond it. Returns the tet that it comes to, and a place in that.
    fn cross_gap(
        &self,
        tet: u32,
        strand: &Strand,
        exit: (Face, f64),
        route: &mut Route,
    ) -> Option<(u32, f64)> {
        self.later_tets(tet, strand, exit.1).take(MOST_BRIDGE_TRIES).find(|&(later, inside)| {
            if later == tet {
                return true;
            }
            let Some((entry, corner)) = self.exit(later, strand, inside, exit.1) else { return false };
            let is_bridged = self.bridge(strand, exit, (self.tets.get(later).face(corner), entry), route);
            route.extend(is_bridged.then_some((Carrier::Own(later), entry)));
            is_bridged
        })
    }

    /// Whether a strand can do without bridges, each of which is one more tet for rays to enter.
    fn can_carry_the_rest(&self, tet: u32, strand: &Strand) -> bool {
        !self.poses.is_empty()
            && self.tets.get(tet).overhang(strand.at(strand.end())) < MOST_OVERHANG
            && self.error(tet, strand, strand.end()) <= self.allowed_error
    }

    fn route(&self, strand: &Strand) -> Route {
        let mut tet = self.first_tet(strand);
        let mut place = 0.0;
        if self.tets.get(tet).overhang(strand.at(0.0)) > 0.0 {
            // A root outside the cage goes with the first tet that its strand comes to.
            let suits_root =
                |&(later, _): &(u32, f64)| self.error(later, strand, 0.0) <= self.error(tet, strand, 0.0);
            let entered = self.later_tets(tet, strand, 0.0).take(MOST_BRIDGE_TRIES).find(suits_root);
            let Some(entered) = entered else { return vec![(Carrier::Own(tet), 0.0)] };
            (tet, place) = entered;
        }

        let mut route = vec![(Carrier::Own(tet), 0.0)];
        let mut idle_changes = 0;
        while let Some((exit, corner)) = self.exit(tet, strand, place, strand.end()) {
            idle_changes = if exit > place { 0 } else { idle_changes + 1 };
            let neighbours =
                self.tets.across(tet, corner).iter().copied().filter(|_| idle_changes < MOST_IDLE_CHANGES);

            // A neighbour may move with something else, as the flank does beside a leg.
            let is_apt = |&(_, error): &(u32, f64)| {
                error <= self.allowed_error || error <= self.error(tet, strand, strand.end())
            };
            if let Some((next, _)) = self.best(neighbours, strand, exit).filter(is_apt) {
                route.push((Carrier::Own(next), exit));
                (tet, place) = (next, exit);
                continue;
            }
            if self.can_carry_the_rest(tet, strand) {
                break;
            }
            let face = self.tets.get(tet).face(corner);
            let Some(next) = self.cross_gap(tet, strand, (face, exit), &mut route) else { break };
            (tet, place) = next;
        }
        route
    }

    /// Adds a strand's arcs. Their tets are not filled in, but given beside them.
    fn add_arcs(&self, segments: &[CurveSegment], arcs: &mut Vec<(Carrier, CurveArc)>) {
        let strand = Strand::new(self.mesh, segments);
        let route = self.route(&strand);
        let steps = u64::from(ARC_STEPS);
        let in_steps = |place: f64| (place * steps as f64).round() as u64;
        for (index, &(carrier, start)) in route.iter().enumerate() {
            let end = in_steps(route.get(index + 1).map_or(strand.end(), |&(_, place)| place));
            let mut from = in_steps(start);
            while from < end {
                let segment = from / steps;
                let to = end.min((segment + 1) * steps);
                let range = [from, to].map(|step| (step - segment * steps) as u16);
                arcs.push((
                    carrier,
                    CurveArc { segment: segments[0].strand + segment as u32, tet: 0, range },
                ));
                from = to;
            }
        }
    }
}

/// Every strand's arcs, and the corners of the bridges that they need, which are numbered on from the cage's tets.
fn walk_strands(cage: &Cage, mesh: &Mesh, motion: &Motion) -> (Vec<CurveArc>, Vec<[u32; 4]>) {
    let count = if mesh.binding.is_empty() { 0 } else { POSES };
    let rig_poses =
        Vec::from_iter(spread(&motion.times, count).into_iter().map(|time| motion.rig_pose(time)));
    let pose = |rig_pose| Pose {
        cage_vertices: cage.posed(rig_pose),
        pose_vertex: Box::new(mesh.binding.deformer(rig_pose)),
    };
    let walker = Walker {
        cage,
        mesh,
        tets: Tets::of(cage),
        poses: rig_poses.iter().map(pose).collect(),
        allowed_error: cage.error.map_or(0.0, |error| error.max / 2.0).max(LEAST_ERROR) * motion.diagonal,
    };
    let walk = |strands: &[&[CurveSegment]]| {
        let mut arcs = Vec::new();
        strands.iter().for_each(|segments| walker.add_arcs(segments, &mut arcs));
        arcs
    };
    let walked: Vec<_> = Vec::from_iter(mesh.strands()).par_chunks(STRANDS_PER_TASK).map(walk).collect();

    let mut bridges = Vec::new();
    let mut bridge_numbers = FxHashMap::default();
    let mut number_of = |carrier: Carrier| match carrier {
        Carrier::Own(tet) => tet,
        Carrier::Bridge(corners) => *bridge_numbers.entry(corners).or_insert_with(|| {
            bridges.push(corners);
            (cage.tets.len() + bridges.len() - 1) as u32
        }),
    };
    let arcs = walked.into_iter().flatten().map(|(carrier, arc)| CurveArc { tet: number_of(carrier), ..arc });
    (arcs.collect(), bridges)
}

/// A μMesh without the fragments of any triangles from this one on.
fn without_guides(micro_mesh: MicroMesh, first_guide: u32) -> MicroMesh {
    let MicroMesh { vertices, mut fragments } = micro_mesh;
    fragments.retain(|fragment| fragment.source < first_guide);
    // The guides were clipped last, so the vertices that only they use come last too.
    let used =
        fragments.iter().flat_map(|fragment| fragment.corners).max().map_or(0, |last| last as usize + 1);
    MicroMesh { vertices: vertices[..used].to_vec(), fragments }
}

/// Gives a cage the arcs of a mesh's curves, in place of any guides that it was cut with. `motion` has its poses.
pub fn add_curves(mut cage: Cage, mesh: &Mesh, motion: &Motion) -> Cage {
    let (mut arcs, bridges) = walk_strands(&cage, mesh, motion);
    let first_guide = mesh.triangles.len() as u32;
    let mut meshes =
        Vec::from_iter(cage.meshes.drain(..).map(|micro_mesh| without_guides(micro_mesh, first_guide)));
    cage.tets.extend(bridges);
    meshes.resize(cage.tets.len(), MicroMesh::default());

    // Sort the tets: those with triangles alone, with both, with curves alone, and with nothing.
    let mut has_arcs = vec![false; cage.tets.len()];
    arcs.iter().for_each(|arc| has_arcs[arc.tet as usize] = true);
    let rank = |tet: usize| match (meshes[tet].fragments.is_empty(), has_arcs[tet]) {
        (false, false) => 0,
        (false, true) => 1,
        (true, true) => 2,
        (true, false) => 3,
    };
    let mut order = Vec::from_iter(0..cage.tets.len());
    order.sort_by_key(|&tet| rank(tet));
    let curve_tets = order.partition_point(|&tet| rank(tet) < 1)..order.partition_point(|&tet| rank(tet) < 3);
    let mut new_numbers = vec![0; order.len()];
    order.iter().zip(0..).for_each(|(&tet, number)| new_numbers[tet] = number);
    arcs.iter_mut().for_each(|arc| arc.tet = new_numbers[arc.tet as usize]);
    Cage {
        tets: order.iter().map(|&tet| cage.tets[tet]).collect(),
        meshes: order.iter().map(|&tet| std::mem::take(&mut meshes[tet])).collect(),
        arcs,
        curve_tets,
        ..cage
    }
}
