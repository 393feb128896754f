//! Finds where the source mesh is open, once vertices that rest and move together are welded. Light that
//! passes there is not the cage's fault.

use super::openings::{OpenSide, SourceFaults};
use crate::cook::Motion;
use crate::disjoint_sets::DisjointSets;
use glam::{DVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// A triangle's flags have a bit for each side, and then one for each corner.
const FIRST_CORNER_BIT: usize = 3;

/// Where a mesh is open.
pub struct Borders {
    /// The flags of each triangle, which `SeamJob::borders` describes.
    pub flags: Vec<u32>,
    /// How many edges have an odd number of faces.
    pub open_edges: usize,
    /// No edge is open and all faces are wound alike, so the winding number tells inside from out.
    pub closed: bool,
    pub faults: SourceFaults,
}

/// One face's use of an edge. Sorting brings all the uses of an edge together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct HalfEdge<End, Owner> {
    /// Its ends, in rising order.
    pub ends: [End; 2],
    /// Whether it runs from the lesser end to the greater.
    pub is_rising: bool,
    pub owner: Owner,
}

impl<End: Ord, Owner> HalfEdge<End, Owner> {
    pub fn new(from: End, to: End, owner: Owner) -> Self {
        let is_rising = from < to;
        Self { ends: if is_rising { [from, to] } else { [to, from] }, is_rising, owner }
    }

    /// The uses of each edge, in a list that is sorted.
    pub fn by_edge(sorted: &[Self]) -> impl Iterator<Item = &[Self]> {
        sorted.chunk_by(|a, b| a.ends == b.ends)
    }

    /// Whether as many of an edge's uses run one way as the other.
    pub fn are_balanced(uses: &[Self]) -> bool {
        2 * uses.iter().filter(|half_edge| half_edge.is_rising).count() == uses.len()
    }
}

/// For each vertex, the first one that is always where it is.
fn weld(motion: &Motion) -> Vec<u32> {
    // The vertices at one position that part from each other form a chain, from the latest back.
    let mut latest_at = FxHashMap::default();
    let mut previous = vec![None; motion.mesh.positions.len()];
    let signature = |vertex: u32| motion.signature([vertex; 3], DVec3::X);
    let weld_vertex = |(position, vertex): (&Vec3, u32)| {
        // Adding zero turns -0 into +0.
        let latest = latest_at.entry((position + 0.0).to_array().map(f32::to_bits)).or_insert(None);
        let mut chain = std::iter::successors(*latest, |&other: &u32| previous[other as usize]);
        let twin = chain.find(|&other| motion.stay_together(signature(other), signature(vertex), 1.0));
        twin.unwrap_or_else(|| {
            previous[vertex as usize] = latest.replace(vertex);
            vertex
        })
    };
    motion.mesh.positions.iter().zip(0..).map(weld_vertex).collect()
}

impl Borders {
    pub fn of(motion: &Motion) -> Self {
        let mesh = motion.mesh;
        let welded = weld(motion);
        let corners_of = |triangle: usize| mesh.triangles[triangle].map(|vertex| welded[vertex as usize]);
        // Each side has the number of the corner that it faces.
        let sides_of = |triangle: usize| {
            let corners = corners_of(triangle);
            let side = move |side: usize| {
                HalfEdge::new(corners[(side + 1) % 3], corners[(side + 2) % 3], (triangle as u32, side as u8))
            };
            (0..3).map(side).filter(|side| side.ends[0] != side.ends[1])
        };
        let mut half_edges: Vec<_> =
            (0..mesh.triangles.len()).into_par_iter().flat_map_iter(sides_of).collect();
        half_edges.par_sort_unstable();

        let mut flags = vec![0; mesh.triangles.len()];
        let mut is_on_border = vec![false; welded.len()];
        let mut open_sides = Vec::new();
        let mut open_edges = 0;
        let mut closed = true;
        for uses in HalfEdge::by_edge(&half_edges).filter(|uses| !HalfEdge::are_balanced(uses)) {
            closed = false;
            open_edges += uses.len() % 2;
            if let &[HalfEdge { owner: (triangle, side), .. }] = uses {
                let corners = corners_of(triangle as usize);
                let vertices = [1, 2, 0].map(|step| corners[(usize::from(side) + step) % 3]);
                open_sides.push(OpenSide { vertices, triangle });
            }
            for end in uses[0].ends {
                is_on_border[end as usize] = true;
            }
            for &HalfEdge { owner: (triangle, side), .. } in uses {
                flags[triangle as usize] |= 1 << side;
            }
        }
        for (triangle, flags) in flags.iter_mut().enumerate() {
            for (corner, vertex) in corners_of(triangle).into_iter().enumerate() {
                *flags |= u32::from(is_on_border[vertex as usize]) << (FIRST_CORNER_BIT + corner);
            }
        }

        let mut pieces = DisjointSets::new(mesh.triangles.len());
        for pair in half_edges.windows(2).filter(|pair| pair[0].ends == pair[1].ends) {
            pieces.union(pair[0].owner.0, pair[1].owner.0);
        }
        Self { flags, open_edges, closed, faults: SourceFaults::find(mesh, &open_sides, pieces) }
    }
}
