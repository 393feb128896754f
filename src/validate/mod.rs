//! Checks that cages leak no light: first their cooked structure, then rays aimed at their seams.
//!
//! Each copy is tested alone, where it stands in the shot, so that nothing else can hide a leak.

mod borders;
mod fault;
mod heat;
mod motion;
mod picture;
mod pixels;
mod rays;
mod structure;

pub use fault::{Fault, FaultKind};
pub use heat::heat_map;
pub use motion::give_motion;
pub use picture::draw;
pub use pixels::{PixelError, look};
pub use rays::{Findings, Plan};

use crate::compile::{MAX_EPSILON, Packed};
use crate::cook::Motion;
use crate::device::Device;
use crate::error::Result;
use crate::scene::Mode;
use borders::Borders;
use serde::Serialize;
use structure::Structure;

/// The finest overlap that clipping can express.
const LEAST_EPSILON_EXPONENT: i32 = -24;

/// One caged shape of a shot, with its structure examined.
pub struct Subject<'a> {
    packed: &'a Packed<'a>,
    shape: usize,
    borders: Borders,
    structure: Structure,
}

#[derive(Serialize)]
pub struct Verdict {
    pub asset: String,
    pub level: u8,
    pub mode: Mode,
    pub epsilon: f64,
    pub closed: bool,
    pub source_open_edges: usize,
    pub seam_edges: usize,
    #[serde(flatten)]
    pub findings: Findings,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub smallest_epsilon: Option<Option<f64>>,
}

impl<'a> Subject<'a> {
    /// Every caged shape, examined as it is reached.
    pub fn all(packed: &'a Packed<'a>) -> impl Iterator<Item = Self> {
        packed.shapes.iter().enumerate().filter_map(move |(shape, source)| {
            let (cage, rig) = (source.cage?, &packed.scene.models[source.model].asset.rig);
            let borders = Borders::of(&Motion::new(&source.mesh, rig));
            Some(Self { packed, shape, structure: Structure::of(cage, &source.mesh, &borders), borders })
        })
    }

    pub fn name(&self) -> &str {
        &self.packed.scene.models[self.packed.shapes[self.shape].model].name
    }

    fn level(&self) -> u8 {
        self.packed.shapes[self.shape].level
    }

    /// `progress` is told of each batch of rays.
    pub fn validate(&self, device: &Device, plan: &Plan, progress: &dyn Fn(u64)) -> Result<Verdict> {
        let epsilon = self.packed.shapes[self.shape].epsilon;
        let mut findings = self.trace(device, plan, epsilon, false, progress)?;
        findings.structure_faults = self.structure.faults.len() as u64;
        findings.source_holes = self.borders.pinholes.len() as u64;
        let holes = self
            .borders
            .pinholes
            .iter()
            .map(|&position| Fault::at_rest(FaultKind::SourceHole, None, position));
        let at_rest = [self.structure.faults.clone(), holes.collect()]
            .into_iter()
            .flat_map(|faults| faults.into_iter().take(rays::LISTED_FAULTS));
        findings.faults.splice(..0, at_rest);
        findings
            .faults
            .iter_mut()
            .for_each(|fault| (fault.asset, fault.level) = (self.name().into(), self.level()));
        Ok(Verdict {
            asset: self.name().into(),
            level: self.level(),
            mode: self.packed.shapes[self.shape].mode.unwrap_or_default(),
            epsilon,
            closed: self.borders.closed,
            source_open_edges: self.borders.open_edges,
            seam_edges: self.structure.seams.len(),
            findings,
            smallest_epsilon: None,
        })
    }

    /// The least power of two, or zero, with which none of the plan's rays leaks.
    pub fn smallest_epsilon(&self, device: &Device, plan: &Plan) -> Result<Option<f64>> {
        let powers = (LEAST_EPSILON_EXPONENT..0)
            .map(|exponent| 2.0_f64.powi(exponent))
            .filter(|&epsilon| epsilon <= MAX_EPSILON);
        let candidates: Vec<f64> = std::iter::once(0.0).chain(powers).collect();
        let (mut low, mut high) = (0, candidates.len());
        while low < high {
            let middle = (low + high) / 2;
            if self.trace(device, plan, candidates[middle], true, &|_| ())?.leaks == 0 {
                high = middle;
            } else {
                low = middle + 1;
            }
        }
        Ok(candidates.get(low).copied())
    }
}
