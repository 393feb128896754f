//! Decides which pieces share each cage vertex.
//!
//! Pieces that touch share the corners of the face, edge or vertex where they do, which keeps seams
//! closed. Others at the same site share it only if they would take it along the same path.

use super::piece::{Cut, Piece};
use super::refine::Leaf;
use super::sets::Sets;
use crate::cook::cell::Site;
use crate::cook::motion::{BATCH, Batch, Motion, lane};
use crate::cook::{Fragment, MicroMesh, corner_weights};
use glam::{DVec3, DVec4};
use rayon::prelude::*;

/// A piece, with the cage vertices that carry it.
#[derive(Clone, Copy)]
pub struct Carried<'a> {
    pub leaf: usize,
    pub cut: &'a Cut,
    pub piece: &'a Piece,
    pub corners: [u32; 4],
}

pub struct Layout<'a> {
    /// In the order of their sites, so that twins rank alike among their neighbours.
    pub vertices: Vec<DVec3>,
    /// Leaf by leaf.
    pub pieces: Vec<Carried<'a>>,
}

/// Joins the corners that pieces need in common. Corner k of piece p is member 4p + k.
fn join_touching(pieces: &[Carried], motion: &Motion, sets: &mut Sets) {
    let on_boundary = |(carried, piece): (&Carried, u32)| {
        let probes = carried.piece.probes.iter().map(|probe| (probe, corner_weights(probe.local)));
        let identified = probes.filter(|probe| probe.1.contains(&0.0)).map(|(probe, weights)| {
            let mut identity = [(u32::MAX, 0); 4];
            let spanning = (0..4).filter(|&k| weights[k] != 0.0);
            identity
                .iter_mut()
                .zip(spanning)
                .for_each(|(part, k)| *part = (carried.corners[k], weights[k].to_bits()));
            (
                identity,
                piece,
                weights.map(|weight| weight != 0.0),
                motion.print(probe.vertices, probe.shares.as_dvec3()),
            )
        });
        identified.collect::<Vec<_>>()
    };
    let mut points: Vec<_> =
        pieces.par_iter().zip(0..pieces.len() as u32).flat_map_iter(on_boundary).collect();
    points.par_sort_unstable_by_key(|point| (point.0, point.1));
    let members =
        |piece: u32, spans: [bool; 4]| (0..4).filter(move |&k| spans[k as usize]).map(move |k| 4 * piece + k);
    for same in points.chunk_by(|a, b| a.0 == b.0) {
        for (count, &(_, piece, spans, print)) in same.iter().enumerate() {
            // Wider than within a piece, whose probe stands for every point that is together with it.
            for other in same[..count].iter().filter(|other| motion.together(other.3, print, 6.0)) {
                members(piece, spans).zip(members(other.1, other.2)).for_each(|(a, b)| sets.join(a, b));
            }
        }
    }
}

/// Where these members' pieces would take their common corner, in every pose.
fn path(
    members: impl Iterator<Item = u32>,
    pieces: &[Carried],
    motion: &Motion,
    batches: &[Batch],
) -> Vec<DVec3> {
    let (mut sums, mut total) = (vec![DVec3::ZERO; BATCH * batches.len()], 0.0);
    for member in members {
        let Carried { cut, piece, .. } = pieces[member as usize / 4];
        let weights = piece.mass * DVec4::ONE;
        let reach: DVec3 = (0..4).map(|k| (cut.rest[member as usize % 4] - cut.rest[k]) * weights[k]).sum();
        for (batch, sums) in batches.iter().zip(sums.chunks_mut(BATCH)) {
            let moments = piece.moments(batch);
            for (pose, sum) in sums.iter_mut().enumerate() {
                *sum += moments.iter().map(|moment| lane(moment, pose)).sum::<DVec3>()
                    + piece.gradient(motion, &batch.stances[pose]) * reach;
            }
        }
        total += piece.total;
    }
    sums.into_iter().map(|sum| sum / total).collect()
}

impl<'a> Layout<'a> {
    /// With one vertex at each site.
    pub fn whole(leaves: &'a [Leaf]) -> Self {
        let mut sites: Vec<(Site, DVec3)> = leaves
            .iter()
            .filter(|leaf| !leaf.cut.pieces.is_empty())
            .flat_map(|leaf| leaf.cut.sites.into_iter().zip(leaf.cut.rest))
            .collect();
        sites.par_sort_unstable_by_key(|site| site.0);
        sites.dedup_by_key(|site| site.0);
        let pieces = leaves.iter().enumerate().flat_map(|(leaf, Leaf { cut, .. })| {
            let corners = cut.sites.map(|site| sites.partition_point(|other| other.0 < site) as u32);
            cut.pieces.iter().map(move |piece| Carried { leaf, cut, piece, corners })
        });
        Self { pieces: pieces.collect(), vertices: sites.iter().map(|site| site.1).collect() }
    }

    /// Gives twins to the vertices whose pieces would part by more than `apart`.
    pub fn split(mut self, motion: &Motion, batches: &[Batch], apart: f64) -> Self {
        let mut sets = Sets::new(4 * self.pieces.len());
        join_touching(&self.pieces, motion, &mut sets);
        let sites = self.pieces.iter().flat_map(|carried| carried.corners);
        let mut members: Vec<[u32; 3]> =
            sites.zip(0..).map(|(site, member)| [site, sets.find(member), member]).collect();
        members.par_sort_unstable();
        let twins_of = |site: &[[u32; 3]]| {
            let (mut leaders, mut twins) = (Vec::<Vec<DVec3>>::new(), Vec::with_capacity(site.len()));
            for group in site.chunk_by(|a, b| a[1] == b[1]) {
                let alone = group.len() == site.len();
                let path = path(
                    group.iter().map(|member| member[2]),
                    &self.pieces,
                    motion,
                    if alone { &[] } else { batches },
                );
                let follows = |leader: &Vec<DVec3>| {
                    leader.iter().zip(&path).all(|(a, b)| a.distance_squared(*b) <= apart * apart)
                };
                let twin = leaders.iter().position(follows).unwrap_or(leaders.len());
                leaders.extend((twin == leaders.len()).then_some(path));
                twins.extend(group.iter().map(|member| (member[2], twin as u32)));
            }
            (leaders.len(), twins)
        };
        let sites: Vec<_> = members.par_chunk_by(|a, b| a[0] == b[0]).map(twins_of).collect();
        let mut vertices = Vec::new();
        for (rest, (count, twins)) in self.vertices.iter().zip(sites) {
            for (member, twin) in twins {
                self.pieces[member as usize / 4].corners[member as usize % 4] = vertices.len() as u32 + twin;
            }
            vertices.resize(vertices.len() + count, *rest);
        }
        Self { vertices, pieces: self.pieces }
    }

    /// Each leaf's pieces, with the distinct tets that they are in.
    fn by_leaf(&self) -> impl Iterator<Item = (&[Carried<'a>], Vec<[u32; 4]>)> {
        self.pieces.chunk_by(|a, b| a.leaf == b.leaf).map(|pieces| {
            let mut tets: Vec<[u32; 4]> = pieces.iter().map(|carried| carried.corners).collect();
            tets.sort_unstable();
            tets.dedup();
            (pieces, tets)
        })
    }

    pub fn tet_count(&self) -> usize {
        self.by_leaf().map(|leaf| leaf.1.len()).sum()
    }

    /// By rising corners.
    pub fn tets(&self) -> (Vec<[u32; 4]>, Vec<MicroMesh>) {
        let mut all = Vec::new();
        for (pieces, tets) in self.by_leaf() {
            let (cut, mut meshes) = (pieces[0].cut, vec![MicroMesh::default(); tets.len()]);
            let mut numbers = rustc_hash::FxHashMap::default();
            for (fragment, &label) in cut.micro.fragments.iter().zip(&cut.labels) {
                let tet = tets.partition_point(|tet| *tet < pieces[label as usize].corners);
                let mesh = &mut meshes[tet];
                let corners = fragment.corners.map(|corner| {
                    *numbers.entry((tet, corner)).or_insert_with(|| {
                        mesh.vertices.push(cut.micro.vertices[corner as usize]);
                        mesh.vertices.len() as u32 - 1
                    })
                });
                mesh.fragments.push(Fragment { corners, ..*fragment });
            }
            all.extend(tets.into_iter().zip(meshes));
        }
        all.sort_unstable_by_key(|tet| tet.0);
        all.into_iter().unzip()
    }
}
