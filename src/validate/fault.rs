//! One fault, as a report lists it and as `--replay` reads it back.

use crate::error::{Error, Result};
use crate::files;
use crate::layout::{self, Ray, RayQuery};
use glam::{DVec3, Vec3};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// What is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FaultKind {
    /// A ray has passed through a seam.
    Leak,
    /// A ray has met one surface twice, where fragments overlap.
    DoubleHit,
    /// A source triangle's fragments do not add up to it.
    Area,
    /// A fragment's edge has no partner, and is not on an open edge of the source.
    UnpairedEdge,
    /// A vertex lies outside its tet, or off the lattice that makes seams exact.
    StrayVertex,
    /// A nearly closed piece of the source mesh itself has a hole.
    SourceHole,
    /// Such a piece has open edges that lie along each other.
    SourceCrack,
    /// A strand's arcs leave out a part of it, repeat one, or change their tet off a face that both share.
    BrokenStrand,
    /// A ray has passed through a strand at a seam.
    StrandLeak,
    /// A ray has met one strand twice at a seam.
    StrandDoubleHit,
}

impl FaultKind {
    pub fn is_of_strand(self) -> bool {
        matches!(self, Self::BrokenStrand | Self::StrandLeak | Self::StrandDoubleHit)
    }
}

impl std::fmt::Display for FaultKind {
    fn fmt(&self, text: &mut std::fmt::Formatter) -> std::fmt::Result {
        text.write_str(match self {
            Self::Leak => "leak",
            Self::DoubleHit => "double hit",
            Self::Area => "area lost or gained",
            Self::UnpairedEdge => "unpaired seam edge",
            Self::StrayVertex => "stray vertex",
            Self::SourceHole => "hole in the source mesh",
            Self::SourceCrack => "crack in the source mesh",
            Self::BrokenStrand => "broken strand",
            Self::StrandLeak => "gap in a strand",
            Self::StrandDoubleHit => "double hit on a strand",
        })
    }
}

/// The ray that found a fault. It is relative to the camera, and has the very bits that were traced.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct FaultRay {
    pub origin: Vec3,
    pub direction: Vec3,
    pub t_min: f32,
    pub t_max: f32,
    pub alpha_seed: u32,
    /// The options that a ray at a strand was traced with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub strand_options: Option<u32>,
}

/// A fault's entry in a report. One of the structure has no copy, frame or ray, and its position is its rest position.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub asset: String,
    pub level: u8,
    pub copy: Option<String>,
    pub frame: Option<i32>,
    pub tet: Option<u32>,
    pub position: DVec3,
    pub rest_position: DVec3,
    pub ray: Option<FaultRay>,
}

/// The faults that an earlier report lists.
pub fn read_faults(report: &Path) -> Result<Vec<Fault>> {
    /// The part of a report that a replay needs.
    #[derive(Deserialize)]
    struct Report {
        faults: Vec<Fault>,
    }
    let bytes = files::read(report).map_err(|cause| Error::input(report, cause))?;
    let parsed: Result<Report, _> = serde_json::from_str(&files::text(&bytes));
    Ok(parsed.map_err(|cause| Error::input(report, format!("not a validation report: {cause}")))?.faults)
}

impl Fault {
    /// A fault that no ray has found, and that has no asset yet.
    pub fn at_rest(kind: FaultKind, tet: Option<u32>, position: DVec3) -> Self {
        Self {
            kind,
            asset: String::new(),
            level: 0,
            copy: None,
            frame: None,
            tet,
            position,
            rest_position: position,
            ray: None,
        }
    }
}

impl From<RayQuery> for FaultRay {
    fn from(RayQuery { ray, seed, .. }: RayQuery) -> Self {
        Self {
            origin: ray.origin,
            direction: ray.direction,
            t_min: ray.t_min,
            t_max: ray.t_max,
            alpha_seed: seed,
            strand_options: None,
        }
    }
}

impl FaultRay {
    /// The ray as the mode under test sees it, then as the reference does.
    pub fn queries(&self, kind: FaultKind) -> [RayQuery; 2] {
        let ray =
            Ray { origin: self.origin, t_min: self.t_min, direction: self.direction, t_max: self.t_max };
        let options =
            self.strand_options.unwrap_or(if kind == FaultKind::Leak { layout::TRACE_SOLID } else { 0 });
        [options, options | layout::TRACE_REFERENCE].map(|options| RayQuery {
            ray,
            options,
            seed: self.alpha_seed,
        })
    }
}

/// The frames that these faults happened in, in order, each once.
pub fn frames_of(faults: &[Fault]) -> Vec<i32> {
    let frames: std::collections::BTreeSet<i32> = faults.iter().filter_map(|fault| fault.frame).collect();
    frames.into_iter().collect()
}
