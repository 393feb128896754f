//! A cell's fragments, sorted into connected pieces, each with the sums that a fit needs.

use super::sets::Sets;
use crate::asset::RigPose;
use crate::cook::cell::{Cell, Rounded, Site};
use crate::cook::grid::Grid;
use crate::cook::motion::{BATCH, Batch, Lanes, Motion};
use crate::cook::probe::{Patch, Probe};
use crate::cook::{MicroMesh, corner_weights, tet_map};
use glam::{DMat3, DMat4, DVec3, DVec4};

/// Triangles that stand for a piece when keys move it.
const GUIDES: usize = 4;
/// The weight that a cell's probes share, as a fraction of its cross-section.
const POINT_MASS: f64 = 0.05;

/// The sums are integrals over its area, with a little more at each probe so that tips count too.
pub struct Piece {
    pub probes: Vec<Probe>,
    /// Of the products of the corners' weights.
    pub mass: DMat4,
    /// For each source vertex: of its share times the corners' weights.
    pub loads: Vec<(u32, DVec4)>,
    /// Of one.
    pub total: f64,
    /// Its joints with their mean weights or, if it has none, its largest triangles with their shares.
    pub guides: Vec<(u32, f64)>,
}

/// A cell that holds some of the mesh. One whose slivers all round away has no pieces, but is still
/// halved with its neighbours: on their finer lattice, the slivers may open.
pub struct Cut {
    pub cell: Cell,
    pub sites: [Site; 4],
    pub rest: [DVec3; 4],
    pub micro: MicroMesh,
    /// Each fragment's piece.
    pub labels: Vec<u32>,
    pub pieces: Vec<Piece>,
}

/// Adds up the values of each key.
fn summed<T: Copy + std::ops::AddAssign>(mut entries: Vec<(u32, T)>) -> Vec<(u32, T)> {
    entries.sort_by_key(|entry| entry.0);
    entries.dedup_by(|later, earlier| {
        if later.0 == earlier.0 {
            earlier.1 += later.1;
        }
        later.0 == earlier.0
    });
    entries.shrink_to_fit();
    entries
}

fn weights(probe: &Probe) -> DVec4 {
    glam::Vec4::from_array(corner_weights(probe.local)).as_dvec4()
}

impl Piece {
    /// `factor` is the integral of the corners' weights times this probe's part in the surface.
    fn add(&mut self, probe: &Probe, factor: DVec4) {
        let own = weights(probe);
        self.mass += DMat4::from_cols(factor * own.x, factor * own.y, factor * own.z, factor * own.w);
        // Shares are rounded, and must still sum to one for a rigid motion to be fitted exactly.
        let shares = probe.shares.as_dvec3() / probe.shares.as_dvec3().element_sum();
        self.loads
            .extend((0..3).filter(|&k| shares[k] > 0.0).map(|k| (probe.vertices[k], factor * shares[k])));
        self.total += factor.element_sum();
    }

    fn finish(&mut self, motion: &Motion) {
        self.loads = summed(std::mem::take(&mut self.loads));
        let binding = &motion.mesh.binding;
        if binding.has_joints() {
            let pulls = self.loads.iter().flat_map(|&(vertex, load)| {
                let pulls = binding.pulls(vertex as usize).filter(|pull| pull.weight != 0.0);
                pulls.map(move |pull| (pull.joint, f64::from(pull.weight) * load.element_sum()))
            });
            self.guides = summed(pulls.collect());
        } else {
            self.guides = summed(std::mem::take(&mut self.guides));
            self.guides.retain(|guide| guide.1 > 0.0 && motion.mesh.triangle_area(guide.0 as usize) > 0.0);
            self.guides.sort_by(|a, b| b.1.total_cmp(&a.1));
            self.guides.truncate(GUIDES);
        }
        let total: f64 = self.guides.iter().map(|guide| guide.1).sum();
        self.guides.iter_mut().for_each(|guide| guide.1 /= total);
    }

    /// How the space around it turns and stretches. For a triangle, this is after Sumner and
    /// Popović, "Deformation Transfer for Triangle Meshes" (2004).
    pub fn gradient(&self, motion: &Motion, rig_pose: &RigPose) -> DMat3 {
        let mesh = motion.mesh;
        if mesh.binding.has_joints() {
            return self
                .guides
                .iter()
                .map(|&(joint, weight)| rig_pose.joints[joint as usize].matrix3 * weight)
                .sum();
        }
        let moved = mesh.binding.mover(rig_pose);
        let frame =
            |[a, b, c]: [DVec3; 3]| DMat3::from_cols(b - a, c - a, (b - a).cross(c - a).normalize_or_zero());
        let of_triangle = |&(triangle, share): &(u32, f64)| {
            let (rest, vertices) = (mesh.corners(triangle as usize), mesh.triangles[triangle as usize]);
            frame(std::array::from_fn(|k| moved(vertices[k] as usize, rest[k])))
                * frame(rest).inverse()
                * share
        };
        self.guides.iter().map(of_triangle).reduce(|a, b| a + b).unwrap_or(DMat3::IDENTITY)
    }

    /// For each corner: the integral of its weight times the true surface.
    pub fn moments(&self, batch: &Batch) -> [Lanes<f64>; 4] {
        let mut sums = [[0.0; 3 * BATCH]; 4];
        for &(vertex, load) in &self.loads {
            let truth = batch.truth[vertex as usize].map(f64::from);
            for (sum, load) in sums.iter_mut().zip(load.to_array()) {
                sum.iter_mut().zip(truth).for_each(|(sum, truth)| *sum += load * truth);
            }
        }
        sums
    }
}

impl Cut {
    /// `None` if nothing is in the cell.
    pub fn of(mut cell: Cell, grid: &Grid, rounded: &Rounded, motion: &Motion) -> Option<Self> {
        let (micro, sites) = (cell.clip(rounded), cell.sites());
        cell.sources.first()?;
        let rest = sites.map(|site| grid.position(site));
        let map = tet_map(&rest, [0, 1, 2, 3]);
        let patch = Patch::of(&micro, &map, motion);
        let mut sets = Sets::new(patch.probes.len());
        for &([a, b, c], _) in &patch.fragments {
            sets.join(a, b);
            sets.join(a, c);
        }
        let (owners, count) = sets.numbered();
        let empty =
            |_| Piece { probes: vec![], mass: DMat4::ZERO, loads: vec![], total: 0.0, guides: vec![] };
        let mut pieces: Vec<Piece> = (0..count).map(empty).collect();
        let point_mass =
            POINT_MASS * map.matrix3.determinant().abs().cbrt().powi(2) / patch.probes.len() as f64;
        let mut factors: Vec<DVec4> = patch.probes.iter().map(|probe| weights(probe) * point_mass).collect();
        let labels: Vec<u32> =
            patch.fragments.iter().map(|fragment| owners[fragment.0[0] as usize]).collect();
        for ((&(probes, area), fragment), &label) in patch.fragments.iter().zip(&micro.fragments).zip(&labels)
        {
            let corners = probes.map(|probe| weights(&patch.probes[probe as usize]));
            for (probe, corner) in probes.into_iter().zip(corners) {
                factors[probe as usize] +=
                    (corner + corners[0] + corners[1] + corners[2]) * (f64::from(area) / 12.0);
            }
            if motion.mesh.binding.has_keys() {
                pieces[label as usize].guides.push((fragment.source, area.into()));
            }
        }
        for ((probe, factor), owner) in patch.probes.iter().zip(factors).zip(owners) {
            pieces[owner as usize].probes.push(*probe);
            pieces[owner as usize].add(probe, factor);
        }
        pieces.iter_mut().for_each(|piece| piece.finish(motion));
        Some(Self { cell, sites, rest, micro, labels, pieces })
    }

    /// From the cell's centre to each corner.
    pub fn spokes(&self) -> [DVec3; 4] {
        let centre = self.rest.iter().sum::<DVec3>() / 4.0;
        self.rest.map(|corner| corner - centre)
    }
}
