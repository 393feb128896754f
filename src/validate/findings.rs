//! The counts of what validation has tried and found.

use super::Fault;
use crate::cook::{Cage, tet_map};
use crate::layout::{BUNDLE_RAYS, FAULT_DOUBLE_HIT, FAULT_LEAK, SeamCounts};
use glam::{DMat3, DVec3};
use serde::Serialize;

/// How many faults of each source are listed for each shape. The counts are always whole.
pub const LISTED_FAULTS: usize = 100;
/// A tet counts as flat once it is sheared or squashed by this much.
const FLAT_RATIO: f64 = 16.0;

/// What was found in one shape, or in all. docs/validation.md describes each count.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Findings {
    pub poses: u64,
    pub rays: u64,
    pub aimed_rays: u64,
    pub inside_rays: u64,
    pub leaks: u64,
    pub double_hits: u64,
    pub grazing_escapes: u64,
    /// These two are summed over the poses.
    pub inverted_tets: u64,
    pub flat_tets: u64,
    pub structure_faults: u64,
    pub source_holes: u64,
    #[serde(skip)]
    pub faults: Vec<Fault>,
}

fn edge_lengths(edges: DMat3) -> DVec3 {
    DVec3::new(edges.x_axis.length(), edges.y_axis.length(), edges.z_axis.length())
}

impl Findings {
    pub fn add(&mut self, other: &Self) {
        self.poses += other.poses;
        self.rays += other.rays;
        self.aimed_rays += other.aimed_rays;
        self.inside_rays += other.inside_rays;
        self.leaks += other.leaks;
        self.double_hits += other.double_hits;
        self.grazing_escapes += other.grazing_escapes;
        self.inverted_tets += other.inverted_tets;
        self.flat_tets += other.flat_tets;
        self.structure_faults += other.structure_faults;
        self.source_holes += other.source_holes;
        self.faults.extend_from_slice(&other.faults);
    }

    /// Adds what the kernels have counted in this many bundles of rays.
    pub(super) fn add_counts(&mut self, counts: &SeamCounts, bundles: u64) {
        self.rays += bundles * u64::from(BUNDLE_RAYS);
        self.aimed_rays += counts.aimed;
        self.inside_rays += counts.inside;
        self.leaks += counts.faults[FAULT_LEAK as usize];
        self.double_hits += counts.faults[FAULT_DOUBLE_HIT as usize];
        self.grazing_escapes += counts.grazing_escapes;
    }

    /// Counts a pose, with its flat and its inverted tets.
    ///
    /// `handedness` is negative for a copy that is mirrored as a whole, which does not count as inverted.
    pub(super) fn add_pose(&mut self, cage: &Cage, posed_vertices: &[DVec3], handedness: f64) {
        self.poses += 1;
        for (tet, &corners) in cage.tets.iter().enumerate() {
            let rest = cage.rest_map(tet).matrix3;
            let posed = tet_map(posed_vertices, corners).matrix3;
            let lengths = edge_lengths(posed);
            let stretch = lengths / edge_lengths(rest);
            let is_sheared = posed.determinant().abs() * FLAT_RATIO <= lengths.element_product();
            let is_squashed = stretch.min_element() * FLAT_RATIO <= stretch.max_element();
            self.flat_tets += u64::from(is_sheared || is_squashed);
            self.inverted_tets += u64::from(posed.determinant() * rest.determinant() * handedness < 0.0);
        }
    }
}
