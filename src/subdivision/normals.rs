//! The normals of a limit surface. A point has one for each *sector*: a fan of its faces between two hard edges.
//!
//! The tangents are left eigenvectors of the subdivision matrix, after Halstead, Kass and DeRose (1993) and, along
//! creases, Biermann, Levin and Zorin (2000).

use super::topology::Topology;
use crate::asset::Scheme;
use glam::{DVec3, Vec3};
use rayon::prelude::*;
use std::f64::consts::{PI, TAU};

/// A crease with this much sharpness left is rounded within a quarter of a face, so it is shaded as a sharp one.
const HARD_SHARPNESS: f32 = 2.0;

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// It goes all the way around a smooth point.
    Disc,
    /// It is one side of a crease.
    HalfDisc,
    Corner,
}

#[derive(Clone, Copy)]
struct Sector {
    /// Its faces follow this corner's, anticlockwise.
    first_corner: u32,
    face_count: u32,
    shape: Shape,
}

/// The sectors of a level that is not the first.
pub struct Sectors {
    sectors: Vec<Sector>,
    /// Each corner's sector.
    pub of_corners: Vec<u32>,
}

impl Sectors {
    pub fn new(topology: &Topology) -> Self {
        const UNSET: u32 = u32::MAX;
        let mut sectors = Vec::with_capacity(topology.point_count());
        let mut of_corners = vec![UNSET; topology.corners.len()];
        for point in 0..topology.point_count() {
            let hard_count =
                topology.spokes(point).filter(|(edge, _)| edge.sharpness >= HARD_SHARPNESS).count();
            let shape = match hard_count {
                _ if topology.point_sharpness[point] >= HARD_SHARPNESS => Shape::Corner,
                0 | 1 => Shape::Disc,
                2 => Shape::HalfDisc,
                _ => Shape::Corner,
            };
            let starts_sector =
                |&corner: &usize| shape != Shape::Disc && topology.edge(corner).sharpness >= HARD_SHARPNESS;

            // The corners that are left after those which start at a hard edge are in closed fans.
            let corners = topology.corners_at(point);
            for first in corners.clone().filter(starts_sector).chain(corners) {
                let mut face_count = 0;
                let mut next = Some(first);
                while let Some(corner) = next.filter(|&corner| of_corners[corner] == UNSET) {
                    of_corners[corner] = sectors.len() as u32;
                    face_count += 1;
                    next = topology.turn(corner).filter(|next| !starts_sector(next));
                }
                if face_count > 0 {
                    sectors.push(Sector { first_corner: first as u32, face_count, shape });
                }
            }
        }
        Self { sectors, of_corners }
    }

    /// Each sector's unit normal, given the level's own positions and not those on the limit surface.
    pub fn normals(&self, topology: &Topology, scheme: Scheme, positions: &[DVec3]) -> Vec<Vec3> {
        let normal = |sector: &Sector| sector.normal(topology, scheme == Scheme::Loop, positions).as_vec3();
        self.sectors.par_iter().map(normal).collect()
    }
}

/// One face of a sector, as offsets from the sector's point.
#[derive(Clone, Copy)]
struct Wedge {
    /// Its two edges there, anticlockwise.
    spokes: [DVec3; 2],
    /// The far corner of a quad.
    diagonal: DVec3,
}

impl Sector {
    fn normal(&self, topology: &Topology, is_loop: bool, positions: &[DVec3]) -> DVec3 {
        let first = self.first_corner as usize;
        let offset = |corner: usize| positions[topology.point(corner)] - positions[topology.point(first)];
        let corners = std::iter::successors(Some(first), |&corner| topology.turn(corner));
        let wedges = corners.take(self.face_count as usize).map(|corner| {
            let next = topology.next(corner);
            let diagonal = if is_loop { DVec3::ZERO } else { offset(topology.next(next)) };
            Wedge { spokes: [offset(next), offset(topology.previous(corner))], diagonal }
        });

        let count = f64::from(self.face_count);
        let [along, across] = match self.shape {
            Shape::Disc if self.face_count > 2 => disc_tangents(wedges.clone(), count, is_loop),
            Shape::HalfDisc if self.face_count > 1 => half_disc_tangents(wedges.clone(), count, is_loop),
            _ => [DVec3::ZERO; 2],
        };
        // Where the surface has no tangent plane, its faces give the normal.
        let of_faces = || wedges.map(|wedge| wedge.spokes[0].cross(wedge.spokes[1])).sum::<DVec3>();
        along.cross(across).try_normalize().unwrap_or_else(|| of_faces().normalize_or_zero())
    }
}

fn disc_tangents(wedges: impl Iterator<Item = Wedge>, valence: f64, is_loop: bool) -> [DVec3; 2] {
    let step = TAU / valence;
    let spoke_weight =
        if is_loop { 1.0 } else { 1.0 + step.cos() + (step / 2.0).cos() * (18.0 + 2.0 * step.cos()).sqrt() };
    let mut tangents = [DVec3::ZERO; 2];
    for (Wedge { spokes, diagonal }, index) in wedges.zip(0..) {
        let (sine, cosine) = (step * f64::from(index)).sin_cos();
        let (next_sine, next_cosine) = (step * f64::from(index + 1)).sin_cos();
        tangents[0] += spokes[0] * (spoke_weight * cosine) + diagonal * (cosine + next_cosine);
        tangents[1] += spokes[0] * (spoke_weight * sine) + diagonal * (sine + next_sine);
    }
    tangents
}

fn half_disc_tangents(wedges: impl Iterator<Item = Wedge>, face_count: f64, is_loop: bool) -> [DVec3; 2] {
    let step = PI / face_count;
    let (sine, cosine) = step.sin_cos();
    let sum_of_sines = (1.0 + cosine) / sine;
    let [spoke_weight, crease_weight] = match is_loop {
        true => [1.0, (sine - sum_of_sines) / (1.0 + 2.0 * cosine)],
        false => [4.0, -sum_of_sines * (1.0 + 2.0 * cosine)],
    };
    let mut across = DVec3::ZERO;
    let mut ends = [DVec3::ZERO; 2];
    for (Wedge { spokes, diagonal }, index) in wedges.zip(0..) {
        let [sine, next_sine] = [index, index + 1].map(|index| (step * f64::from(index)).sin());
        across += spokes[0] * (spoke_weight * sine) + diagonal * (sine + next_sine);
        ends = [if index == 0 { spokes[0] } else { ends[0] }, spokes[1]];
    }
    [ends[0] - ends[1], across + (ends[0] + ends[1]) * crease_weight]
}
