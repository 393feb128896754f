//! Finds where the source mesh is open, once vertices that rest and move together are welded. Light that
//! passes there is not the cage's fault.

use crate::asset::Mesh;
use crate::cook::Motion;
use glam::{DVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// In a smaller mesh, an open loop of three edges is a part of its shape and no pinhole.
const LEAST_TRIANGLES_FOR_PINHOLES: usize = 7;
/// A mesh with more than one hole for this many triangles is open by design.
const TRIANGLES_PER_PINHOLE: usize = 100;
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
    /// The centres of the missing triangles of a mesh that lacks only a few to be closed.
    pub pinholes: Vec<DVec3>,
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

/// The centres of the holes, if the open edges are all separate loops of three, and few beside the mesh's size.
fn pinholes(mesh: &Mesh, open_edges: &[[u32; 2]]) -> Option<Vec<DVec3>> {
    let triangles = mesh.triangles.len();
    if triangles < LEAST_TRIANGLES_FOR_PINHOLES
        || open_edges.len() / 3 > (triangles / TRIANGLES_PER_PINHOLE).max(1)
    {
        return None;
    }
    let mut neighbours: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
    for &[a, b] in open_edges {
        neighbours.entry(a).or_default().push(b);
        neighbours.entry(b).or_default().push(a);
    }
    let mut holes = Vec::new();
    for &[a, b] in open_edges {
        let &c = neighbours[&a].iter().find(|c| neighbours[&b].contains(c))?;
        // Each loop is met three times, and counted at the edge between its two lowest vertices.
        if c > b {
            let corners = [a, b, c].map(|vertex| mesh.positions[vertex as usize].as_dvec3());
            holes.push(corners.iter().sum::<DVec3>() / 3.0);
        }
    }
    Some(holes)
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
        let mut unshared_sides = vec![0_u8; mesh.triangles.len()];
        let mut open_edges = Vec::new();
        let mut closed = true;
        for uses in HalfEdge::by_edge(&half_edges).filter(|uses| !HalfEdge::are_balanced(uses)) {
            closed = false;
            if uses.len() % 2 == 1 {
                open_edges.push(uses[0].ends);
            }
            for end in uses[0].ends {
                is_on_border[end as usize] = true;
            }
            for &HalfEdge { owner: (triangle, side), .. } in uses {
                flags[triangle as usize] |= 1 << side;
                unshared_sides[triangle as usize] += u8::from(uses.len() == 1);
            }
        }
        for (triangle, flags) in flags.iter_mut().enumerate() {
            for (corner, vertex) in corners_of(triangle).into_iter().enumerate() {
                *flags |= u32::from(is_on_border[vertex as usize]) << (FIRST_CORNER_BIT + corner);
            }
        }

        // A triangle on its own has the outline of a missing one.
        let has_lone_triangle = unshared_sides.contains(&3);
        let pinholes = if has_lone_triangle { None } else { pinholes(mesh, &open_edges) };
        Self { flags, open_edges: open_edges.len(), closed, pinholes: pinholes.unwrap_or_default() }
    }
}
