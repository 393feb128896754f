//! Opacity micromaps, with which OptiX passes what is clear and stops at what is opaque without calling a program.
//!
//! A fragment is quartered some times over, and each micro-triangle has a `CELL_` kind in two bits. Those kinds have the
//! numbers of OptiX's states, in which a mixed one is "unknown" and runs the any-hit program.

use super::Table;
use super::cutout::CellMap;
use super::trim::MeshAlpha;
use crate::layout::{CELL_BITS, CELL_MIXED, FragmentCutout};
use bytemuck::{Pod, Zeroable};
use glam::Vec2;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use std::ops::Range;

/// A fragment is quartered at most this many times, so it takes 256 bytes at most, however noisy its alpha is.
pub const MOST_LEVELS: usize = 5;
/// It is quartered until its edges span no more than this many of its map's blocks.
const EDGE_BLOCKS: f32 = 4.0;
const KINDS_PER_BYTE: usize = (u8::BITS / CELL_BITS) as usize;
/// OptiX's number for a micromap of four states.
pub const FOUR_STATES: u16 = 2;

/// Where one micromap lies among the others, as OptiX reads it.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct MicromapPlace {
    pub first_byte: u32,
    pub level: u16,
    format: u16,
}

/// The micromaps of a set of μMeshes. Fragments that lie alike in their alpha maps share one.
#[derive(Clone, Default)]
pub struct Micromaps {
    /// For each `FragmentCutout`: its micromap or, if it is all of one kind, minus one less that kind.
    pub indices: Table<i32>,
    pub places: Table<MicromapPlace>,
    pub bytes: Table<u8>,
}

/// A triangle's four quarters, in the order of the curve that a micromap follows. Each one's corners are in the
/// order that its own quarters need.
fn quarters([a, b, c]: [Vec2; 3]) -> [[Vec2; 3]; 4] {
    let [ab, bc, ca] = [a.midpoint(b), b.midpoint(c), c.midpoint(a)];
    [[a, ab, ca], [ca, bc, ab], [ab, b, bc], [bc, ca, c]]
}

/// Gives the micro-triangles of a triangle their kinds. Its corners are in cells.
fn classify(map: &CellMap, corners: [Vec2; 3], kinds: &mut [u8]) {
    let kind = map.kind_around(corners);
    if kind != CELL_MIXED || kinds.len() == 1 {
        return kinds.fill(kind as u8);
    }
    for (quarter, kinds) in quarters(corners).into_iter().zip(kinds.chunks_mut(kinds.len() / 4)) {
        classify(map, quarter, kinds);
    }
}

/// What one fragment needs.
#[derive(PartialEq, Eq, Hash)]
enum Micromap {
    /// All of it is of this kind.
    Uniform(u32),
    Packed {
        level: u16,
        bytes: Vec<u8>,
    },
}

impl Micromap {
    fn new(map: &CellMap, corners: [Vec2; 3]) -> Self {
        let [a, b, c] = corners;
        let longest_edge = a.distance(b).max(b.distance(c)).max(c.distance(a)) / map.block_side as f32;
        let level = ((longest_edge / EDGE_BLOCKS).log2().ceil() as usize).min(MOST_LEVELS);
        let mut kinds = vec![0; 1 << (2 * level)];
        classify(map, corners, &mut kinds);
        if kinds.iter().all(|&kind| kind == kinds[0]) {
            return Self::Uniform(kinds[0].into());
        }
        let pack = |kinds: &[u8]| kinds.iter().rev().fold(0, |later, kind| later << CELL_BITS | kind);
        Self::Packed { level: level as u16, bytes: kinds.chunks(KINDS_PER_BYTE).map(pack).collect() }
    }
}

impl Micromaps {
    /// Those of some fragments, each with its record.
    pub(super) fn new(fragments: &[(u32, FragmentCutout)], alpha: &MeshAlpha) -> Self {
        let of_fragment = |(source, record): &(u32, FragmentCutout)| match alpha.cells(*source, record) {
            Some(map) => Micromap::new(map, record.corners()),
            None => Micromap::Uniform(record.cell),
        };
        let all: Vec<Micromap> = fragments.par_iter().map(of_fragment).collect();

        let mut places = Vec::new();
        let mut all_bytes: Vec<u8> = Vec::new();
        let mut known = FxHashMap::default();
        let mut indices = Vec::with_capacity(all.len());
        for micromap in &all {
            indices.push(match micromap {
                Micromap::Uniform(kind) => -1 - *kind as i32,
                Micromap::Packed { level, bytes } => *known.entry(micromap).or_insert_with(|| {
                    places.push(MicromapPlace {
                        first_byte: all_bytes.len() as u32,
                        level: *level,
                        format: FOUR_STATES,
                    });
                    all_bytes.extend(bytes);
                    places.len() as i32 - 1
                }),
            });
        }
        Self { indices: indices.into(), places: places.into(), bytes: all_bytes.into() }
    }

    /// How many of the micromaps that a range of `indices` names have each level.
    pub fn uses_by_level(&self, range: Range<usize>) -> [u32; MOST_LEVELS + 1] {
        let named = self.indices[range].iter().filter_map(|&index| usize::try_from(index).ok());
        count_levels(named.map(|index| &self.places[index]))
    }

    /// How many of all the micromaps have each level.
    pub fn counts_by_level(&self) -> [u32; MOST_LEVELS + 1] {
        count_levels(self.places.iter())
    }
}

fn count_levels<'a>(places: impl Iterator<Item = &'a MicromapPlace>) -> [u32; MOST_LEVELS + 1] {
    let mut counts = [0; MOST_LEVELS + 1];
    places.for_each(|place| counts[usize::from(place.level)] += 1);
    counts
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The micro-triangles of the unit triangle, in order.
    fn micro_triangles(level: u32) -> Vec<[Vec2; 3]> {
        let whole = vec![[Vec2::ZERO, Vec2::X, Vec2::Y]];
        (0..level).fold(whole, |triangles, _| triangles.into_iter().flat_map(quarters).collect())
    }

    /// The `gpu_optix` tests of cutouts hold the order itself against OptiX.
    #[test]
    fn the_curve_visits_each_micro_triangle_once_and_never_jumps() {
        let triangles = micro_triangles(MOST_LEVELS as u32);
        let centres = triangles.iter().map(|corners| (corners.iter().sum::<Vec2>() * 32.0).as_uvec2());
        assert_eq!(rustc_hash::FxHashSet::from_iter(centres).len(), 1024);
        assert!(triangles.windows(2).all(|pair| pair[0].iter().any(|corner| pair[1].contains(corner))));
    }
}
