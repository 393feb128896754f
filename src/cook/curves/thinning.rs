//! Levels of detail for curves: a distant copy has fewer strands, which are wider by as much.
//!
//! A strand's width is doubled some number of times, and it is kept with the probability that leaves the area which
//! it covers as it was. So the groom keeps its coverage and its colour.

use crate::asset::{Asset, CurveSegment, Mesh};
use crate::cook::spread;
use crate::layout::MOST_WIDENING;
use crate::random::Random;

/// Each level doubles widths this many more times.
const DOUBLINGS_PER_LEVEL: u32 = 2;
/// No strand is widened to more than this share of its length.
const WIDEST: f64 = 0.25;
/// A mesh keeps about this many strands at least.
const FEWEST_STRANDS: usize = 1000;

/// The strands that a mesh's usual one is taken from.
const SAMPLED_STRANDS: usize = 255;

/// A strand's length, and its mean width along that.
fn size_of_strand(mesh: &Mesh, strand: &[CurveSegment]) -> (f64, f64) {
    let mut length = 0.0;
    let mut area = 0.0;
    for segment in strand {
        let own_length = segment.centre_line(&mesh.positions).length();
        length += own_length;
        area += own_length * segment.radius().0.iter().sum::<f64>() / 2.0;
    }
    (length, area / length.max(f64::MIN_POSITIVE))
}

/// How often a width can be doubled and stay within a limit.
fn doublings_within(width: f64, limit: f64) -> u32 {
    (limit / width).log2().floor().max(0.0) as u32
}

/// What a mesh's strands are like. Points are never thinned.
#[derive(Clone, Copy)]
pub struct UsualStrand {
    width: f64,
    /// The most times that any strand's width is doubled.
    most_doublings: u32,
}

impl UsualStrand {
    /// Returns `None` if the mesh has no strands to thin.
    pub fn of(mesh: &Mesh) -> Option<Self> {
        let strands = Vec::from_iter(mesh.strands().filter(|strand| !strand[0].is_point()));
        let sample = spread(&strands, SAMPLED_STRANDS).into_iter().map(|strand| size_of_strand(mesh, strand));
        let mut sizes = Vec::from_iter(sample.filter(|&(_, width)| width > 0.0));
        sizes.sort_by(|a, b| a.1.total_cmp(&b.1));
        let &(_, width) = sizes.get(sizes.len() / 2)?;
        let by_length =
            sizes.iter().map(|&(length, width)| doublings_within(width, WIDEST * length)).max()?;
        let by_count = (strands.len() / FEWEST_STRANDS).checked_ilog2()?;
        Some(Self { width, most_doublings: by_length.min(by_count).min(MOST_WIDENING) })
    }

    /// The same for all of an asset's meshes together, in the asset's units.
    pub fn of_asset(asset: &Asset) -> Option<Self> {
        let of_meshes = Vec::from_iter(asset.meshes.iter().map(Self::of));
        let nodes = asset.rig.node_transforms(None, 0.0);
        let of_parts = asset.parts.iter().filter_map(|part| {
            let usual = of_meshes[part.mesh as usize]?;
            let scale = nodes[part.node as usize].matrix3.determinant().abs().cbrt();
            Some(Self { width: usual.width * scale, ..usual })
        });
        of_parts.chain(asset.deforming.as_ref().and_then(Self::of)).reduce(|a, b| Self {
            width: a.width.max(b.width),
            most_doublings: a.most_doublings.max(b.most_doublings),
        })
    }

    /// The coarsest level at which strands are no wider than this. Zero keeps them all.
    pub fn level_within(&self, width: f64) -> u8 {
        let level = doublings_within(self.width, width) / DOUBLINGS_PER_LEVEL;
        level.min(self.most_doublings.div_ceil(DOUBLINGS_PER_LEVEL)) as u8
    }
}

/// One level of one mesh's strands.
pub struct Thinning<'a> {
    mesh: &'a Mesh,
    most_doublings: u32,
    /// A strand that is wider than usual is doubled only up to this.
    greatest_width: f64,
}

impl<'a> Thinning<'a> {
    pub fn new(mesh: &'a Mesh, level: u8) -> Self {
        let doublings = u32::from(level) * DOUBLINGS_PER_LEVEL;
        let usual = (level > 0).then(|| UsualStrand::of(mesh)).flatten();
        Self {
            mesh,
            most_doublings: usual.map_or(0, |usual| usual.most_doublings.min(doublings)),
            greatest_width: usual.map_or(0.0, |usual| usual.width * f64::from(2 << doublings)),
        }
    }

    /// How often a strand's width is doubled, or `None` if it is left out.
    pub fn widening(&self, strand: &[CurveSegment]) -> Option<u32> {
        if self.most_doublings == 0 {
            return Some(0);
        }
        let (length, width) = size_of_strand(self.mesh, strand);
        let doublings =
            doublings_within(width, self.greatest_width.min(WIDEST * length)).min(self.most_doublings);
        let probability = 1.0 / f64::from(1 << doublings);
        (Random::new(0, strand[0].strand.into()).uniform() < probability).then_some(doublings)
    }
}
