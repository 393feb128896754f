//! One caged shape under test, and the verdict on it.

use super::borders::Borders;
use super::findings::LISTED_FAULTS;
use super::openings::SourceFaults;
use super::rays::Until;
use super::strands::Strands;
use super::structure::Structure;
use super::{Fault, FaultKind, Findings, RayPlan};
use crate::compile::CompiledScene;
use crate::cook::{Cage, Motion};
use crate::device::Device;
use crate::error::Result;
use crate::prepare::{MAX_EPSILON, Shape};
use crate::scene::Mode;
use serde::Serialize;

/// The finest overlap that clipping can express is two to this power.
const LEAST_EPSILON_EXPONENT: i32 = -24;
/// Most rays could show a leak, so it is no accident if none of this many could.
const FAIR_SAMPLE: u64 = 16;

/// One caged shape of a scene, with its structure examined.
pub struct CagedShape<'a> {
    pub(super) compiled: &'a CompiledScene,
    /// Its index among the scene's shapes.
    pub(super) index: usize,
    pub(super) shape: &'a Shape,
    pub(super) cage: &'a Cage,
    pub(super) borders: Borders,
    pub(super) structure: Structure,
    pub(super) strands: Strands,
}

/// One shape's entry in a validation's report.
#[derive(Serialize)]
pub struct ShapeVerdict {
    pub asset: String,
    pub level: u8,
    pub mode: Mode,
    pub epsilon: f64,
    pub closed: bool,
    pub source_open_edges: usize,
    pub seam_edges: usize,
    /// For a shape with curves: the level of its strands, and the places where those pass from tet to tet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strand_level: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strand_seams: Option<usize>,
    #[serde(flatten)]
    pub findings: Findings,
    /// If it was searched for: the smallest overlap that holds, or `None` if none does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub smallest_epsilon: Option<Option<f64>>,
}

impl ShapeVerdict {
    /// Whether its rays prove nothing, since none of a fair sample of them could have shown a leak.
    pub fn is_untested(&self) -> bool {
        self.findings.sampled_rays >= FAIR_SAMPLE && self.findings.decisive_rays == 0
    }
}

impl<'a> CagedShape<'a> {
    /// Every caged shape, examined as it is reached.
    pub fn all(compiled: &'a CompiledScene) -> impl Iterator<Item = Self> {
        let scene = compiled.scene();
        compiled.arrangement().shapes.iter().enumerate().filter_map(move |(index, shape)| {
            let cage = shape.cage.as_deref()?;
            let mesh = shape.mesh(scene);
            let borders = Borders::of(&Motion::new(mesh, &scene.models[shape.model].asset.rig));
            let structure = Structure::of(cage, mesh, &borders);
            let strands =
                shape.curves.map(|curves| Strands::of(cage, mesh, curves.thinning)).unwrap_or_default();
            Some(Self { compiled, index, shape, cage, borders, structure, strands })
        })
    }

    /// Its asset's name.
    pub fn name(&self) -> &'a str {
        &self.compiled.scene().models[self.shape.model].name
    }

    /// The first of the faults that need no rays to be found.
    fn faults_at_rest(&self) -> Vec<Fault> {
        let mut faults: Vec<Fault> =
            self.structure.faults.iter().chain(&self.strands.faults).take(LISTED_FAULTS).cloned().collect();
        let SourceFaults { holes, cracks } = &self.borders.faults;
        for (kind, positions) in [(FaultKind::SourceHole, holes), (FaultKind::SourceCrack, cracks)] {
            faults.extend(
                positions.iter().take(LISTED_FAULTS).map(|&position| Fault::at_rest(kind, None, position)),
            );
        }
        faults
    }

    /// Tests it with its own overlap. `progress` is told of each batch of rays.
    pub fn validate(&self, device: &Device, plan: &RayPlan, progress: &dyn Fn(u64)) -> Result<ShapeVerdict> {
        let Shape { level, mode, epsilon, .. } = *self.shape;
        let mut findings = self.trace(device, plan, epsilon, Until::AllRays, progress)?;
        findings.add(&self.trace_strands(device, plan, progress)?);
        findings.structure_faults = (self.structure.faults.len() + self.strands.faults.len()) as u64;
        findings.source_holes = self.borders.faults.holes.len() as u64;
        findings.source_cracks = self.borders.faults.cracks.len() as u64;
        findings.faults.splice(..0, self.faults_at_rest());
        for fault in &mut findings.faults {
            fault.asset = self.name().into();
            fault.level = level;
        }
        let verdict = ShapeVerdict {
            asset: self.name().into(),
            level,
            mode: mode.unwrap_or_default(),
            epsilon,
            closed: self.borders.closed,
            source_open_edges: self.borders.open_edges,
            seam_edges: self.structure.seams.len(),
            strand_level: self.shape.curves.map(|curves| curves.thinning),
            strand_seams: self.shape.curves.map(|_| self.strands.seams.len()),
            findings,
            smallest_epsilon: None,
        };
        if verdict.is_untested() {
            self.compiled.context().warn(format!(
                "the seams of `{}` are untested at level {level}, since no ray could have shown a leak in them; its \
                 copies may be collapsed, or too small for their distance from the camera",
                self.name()
            ));
        }
        Ok(verdict)
    }

    /// The least overlap, a power of two or zero, with which none of the plan's rays leaks. It is found by bisection.
    pub fn smallest_epsilon(&self, device: &Device, plan: &RayPlan) -> Result<Option<f64>> {
        let powers = (LEAST_EPSILON_EXPONENT..0).map(|exponent| 2.0_f64.powi(exponent));
        let candidates: Vec<f64> =
            std::iter::once(0.0).chain(powers.filter(|&power| power <= MAX_EPSILON)).collect();
        let mut undecided = 0..candidates.len();
        while !undecided.is_empty() {
            let middle = (undecided.start + undecided.end) / 2;
            if self.trace(device, plan, candidates[middle], Until::FirstLeak, &|_| ())?.leaks == 0 {
                undecided.end = middle;
            } else {
                undecided.start = middle + 1;
            }
        }
        Ok(candidates.get(undecided.start).copied())
    }
}

/// Lets a test keep the rays from what the structure knows.
#[cfg(test)]
impl CagedShape<'_> {
    pub fn seams(&self) -> &[crate::layout::Seam] {
        &self.structure.seams
    }

    /// The shape with these seams to aim at, in place of its own.
    pub fn with_seams(mut self, seams: Vec<crate::layout::Seam>) -> Self {
        self.structure.seams = seams;
        self
    }

    /// The shape with what another's arcs show, in place of its own.
    pub fn with_strands_of(mut self, other: CagedShape) -> Self {
        self.strands = other.strands;
        self
    }

    pub fn has_structure_faults(&self) -> bool {
        !self.structure.faults.is_empty()
    }

    pub fn leaks(&self, device: &Device, plan: &RayPlan) -> Result<bool> {
        Ok(self.trace(device, plan, self.shape.epsilon, Until::FirstLeak, &|_| ())?.leaks > 0)
    }
}
