//! Finds where the source mesh is open, once vertices that rest and move together are welded. Light that
//! passes there is not the cage's fault.

use crate::asset::Mesh;
use crate::cook::Motion;
use glam::DVec3;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub struct Borders {
    /// As `SeamJob::borders` describes.
    pub flags: Vec<u32>,
    /// Edges with an odd number of faces.
    pub open_edges: usize,
    /// No edge is open and all faces are wound alike, so the winding number tells inside from out.
    pub closed: bool,
    /// The centres of the missing triangles of a mesh that lacks only a few to be closed.
    pub pinholes: Vec<DVec3>,
}

/// An edge's ends in rising order, +1 or -1 for its direction, and what it belongs to.
pub type Edge<End, Owner> = ([End; 2], i8, Owner);

pub fn edge<End: Ord, Owner>(from: End, to: End, owner: Owner) -> Edge<End, Owner> {
    if from < to { ([from, to], 1, owner) } else { ([to, from], -1, owner) }
}

/// Whether as many of these run one way as the other.
pub fn balanced<End, Owner>(edges: &[Edge<End, Owner>]) -> bool {
    edges.iter().map(|edge| i64::from(edge.1)).sum::<i64>() == 0
}

/// For each vertex, the first one that is always where it is.
fn weld(motion: &Motion) -> Vec<u32> {
    // The vertices at one position that part from each other are a chain, from the latest back.
    let (mut latest, mut chain) = (FxHashMap::default(), vec![None; motion.mesh.positions.len()]);
    let print = |vertex: u32| motion.print([vertex; 3], DVec3::X);
    let first = |(position, vertex): (&glam::Vec3, u32)| {
        // Adding zero turns -0 into +0.
        let latest = latest.entry((position + 0.0).to_array().map(f32::to_bits)).or_insert(None);
        let mut known = std::iter::successors(*latest, |&other: &u32| chain[other as usize]);
        known.find(|&other| motion.together(print(other), print(vertex), 1.0)).unwrap_or_else(|| {
            chain[vertex as usize] = latest.replace(vertex);
            vertex
        })
    };
    motion.mesh.positions.iter().zip(0..).map(first).collect()
}

/// Empty unless the open edges are all separate loops of three, and few beside the mesh's size.
fn pinholes(mesh: &Mesh, open: &[[u32; 2]]) -> Vec<DVec3> {
    if mesh.triangles.len() < 7 || open.len() / 3 > (mesh.triangles.len() / 100).max(1) {
        return Vec::new();
    }
    let mut neighbours: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
    for &[a, b] in open {
        neighbours.entry(a).or_default().push(b);
        neighbours.entry(b).or_default().push(a);
    }
    let mut holes = Vec::new();
    for &[a, b] in open {
        let Some(&c) = neighbours[&a].iter().find(|c| neighbours[&b].contains(c)) else { return Vec::new() };
        if c > b {
            holes.push(
                [a, b, c].map(|vertex| mesh.positions[vertex as usize].as_dvec3()).iter().sum::<DVec3>()
                    / 3.0,
            );
        }
    }
    holes
}

impl Borders {
    pub fn of(motion: &Motion) -> Self {
        let (mesh, welded) = (motion.mesh, weld(motion));
        let corners = |triangle: usize| mesh.triangles[triangle].map(|vertex| welded[vertex as usize]);
        let sides = |triangle: usize| {
            let corners = corners(triangle);
            (0..3)
                .map(move |k| edge(corners[(k + 1) % 3], corners[(k + 2) % 3], (triangle as u32, k as u8)))
                .filter(|edge| edge.0[0] != edge.0[1])
        };
        let mut edges: Vec<_> = (0..mesh.triangles.len()).into_par_iter().flat_map_iter(sides).collect();
        edges.par_sort_unstable();

        let (mut flags, mut on_border) = (vec![0; mesh.triangles.len()], vec![false; welded.len()]);
        let (mut open, mut closed, mut lone_sides) = (Vec::new(), true, vec![0_u8; mesh.triangles.len()]);
        for group in edges.chunk_by(|a, b| a.0 == b.0).filter(|group| !balanced(group)) {
            closed = false;
            open.extend((group.len() % 2 == 1).then_some(group[0].0));
            group[0].0.iter().for_each(|&end| on_border[end as usize] = true);
            for &(_, _, (triangle, k)) in group {
                flags[triangle as usize] |= 1 << k;
                lone_sides[triangle as usize] += u8::from(group.len() == 1);
            }
        }
        for (triangle, flags) in flags.iter_mut().enumerate() {
            *flags |= (3..)
                .zip(corners(triangle))
                .map(|(bit, corner)| u32::from(on_border[corner as usize]) << bit)
                .sum::<u32>();
        }
        // A triangle on its own has the outline of a missing one.
        let pinholes = if lone_sides.contains(&3) { Vec::new() } else { pinholes(mesh, &open) };
        Self { flags, open_edges: open.len(), closed, pinholes }
    }
}
