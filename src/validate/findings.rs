//! The counts of what validation has tried and found.

use super::Fault;
use crate::cook::{Cage, tet_map};
use crate::layout::{
    BUNDLE_RAYS, EXCUSE_BORDER, EXCUSE_GRAZING, EXCUSE_OUTLINE, FAULT_DOUBLE_HIT, FAULT_LEAK, SeamCounts,
};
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
    pub refitted_poses: u64,
    pub rays: u64,
    pub aimed_rays: u64,
    pub inside_rays: u64,
    pub strand_rays: u64,
    pub overlap_rays: u64,
    pub sampled_rays: u64,
    pub decisive_rays: u64,
    pub leaks: u64,
    pub double_hits: u64,
    pub excused_grazing: u64,
    pub excused_outline: u64,
    pub excused_border: u64,
    pub grazing_escapes: u64,
    pub passed_by: u64,
    /// These two are summed over the poses.
    pub inverted_tets: u64,
    pub flat_tets: u64,
    pub structure_faults: u64,
    pub source_holes: u64,
    pub source_cracks: u64,
    #[serde(skip)]
    pub faults: Vec<Fault>,
}

fn edge_lengths(edges: DMat3) -> DVec3 {
    DVec3::new(edges.x_axis.length(), edges.y_axis.length(), edges.z_axis.length())
}

impl Findings {
    /// The rays that got through the mode under test and not the reference, and that rounding explains.
    pub fn excused(&self) -> u64 {
        self.excused_grazing + self.excused_outline + self.excused_border
    }

    pub fn add(&mut self, other: &Self) {
        self.poses += other.poses;
        self.refitted_poses += other.refitted_poses;
        self.rays += other.rays;
        self.aimed_rays += other.aimed_rays;
        self.inside_rays += other.inside_rays;
        self.strand_rays += other.strand_rays;
        self.overlap_rays += other.overlap_rays;
        self.sampled_rays += other.sampled_rays;
        self.decisive_rays += other.decisive_rays;
        self.leaks += other.leaks;
        self.double_hits += other.double_hits;
        self.excused_grazing += other.excused_grazing;
        self.excused_outline += other.excused_outline;
        self.excused_border += other.excused_border;
        self.grazing_escapes += other.grazing_escapes;
        self.passed_by += other.passed_by;
        self.inverted_tets += other.inverted_tets;
        self.flat_tets += other.flat_tets;
        self.structure_faults += other.structure_faults;
        self.source_holes += other.source_holes;
        self.source_cracks += other.source_cracks;
        self.faults.extend_from_slice(&other.faults);
    }

    /// Adds what the kernels have counted in this many bundles of rays.
    pub(super) fn add_counts(&mut self, counts: &SeamCounts, bundles: u64) {
        self.rays += bundles * u64::from(BUNDLE_RAYS);
        self.aimed_rays += counts.aimed;
        self.inside_rays += counts.inside;
        self.leaks += counts.faults[FAULT_LEAK as usize];
        self.double_hits += counts.faults[FAULT_DOUBLE_HIT as usize];
        self.overlap_rays += counts.at_overlap;
        self.sampled_rays += counts.sampled;
        self.decisive_rays += counts.decisive;
        self.excused_grazing += counts.excused[EXCUSE_GRAZING as usize];
        self.excused_outline += counts.excused[EXCUSE_OUTLINE as usize];
        self.excused_border += counts.excused[EXCUSE_BORDER as usize];
        self.grazing_escapes += counts.grazing_escapes;
        self.passed_by += counts.passed_by;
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
