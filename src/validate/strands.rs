//! Checks that strands are whole where they pass from tet to tet: first their arcs, then rays aimed at those seams.

use super::fault::{Fault, FaultKind};
use crate::asset::Mesh;
use crate::cook::{Cage, CurveArc, Thinning, corner_weights, tet_map};
use crate::layout::{self, ARC_STEPS, Hit, NONE, Ray, RayQuery, SOURCE_CURVE, SOURCE_SEGMENT_BITS};
use crate::random::Random;
use glam::{DAffine3, DVec3};

/// A seam is on its face if no weight off that is greater than this, beside what the steps of a parameter explain.
const ON_FACE: f64 = 1e-4;
/// Rays are aimed within this share of a strand's radius, and start this many of its greatest away.
const AIMED_RADII: f64 = 0.7;
const START_RADII: f64 = 8.0;
/// A ray that has met a strand is followed for this many radii more.
const FOLLOWED_RADII: f32 = 2.5;
/// No ray is aimed at a strand that is thinner than this many f32 steps of its distance, since none could be.
const THINNEST_STEPS: f64 = 128.0;
/// A ribbon's overlap closes a seam while its tets take its edge less than this share of its radius apart.
const MOST_RIBBON_PARTING: f64 = 0.2;

/// A place where a strand passes from one tet to another.
#[derive(Clone, Copy)]
pub struct StrandSeam {
    /// The arc that ends there, and the tet that takes over.
    before: CurveArc,
    next_tet: u32,
    /// The strand's radius there, and where it is thickest.
    radius: f64,
    greatest_radius: f64,
}

/// What a cage's arcs show of themselves.
#[derive(Default)]
pub struct Strands {
    pub seams: Vec<StrandSeam>,
    pub faults: Vec<Fault>,
}

/// Whether both tets move an arc's end alike in every pose: it has weight only on the vertices that they share.
fn ends_on_shared_face(cage: &Cage, mesh: &Mesh, arc: &CurveArc, next_tet: u32) -> bool {
    let line = mesh.segments[arc.segment as usize].centre_line(&mesh.positions);
    let [_, u] = arc.parameters();
    let to_local = cage.rest_map(arc.tet as usize).inverse();
    let weights = corner_weights(to_local.transform_point3(line.at(u)).as_vec3());
    let per_step = to_local.transform_vector3(line.derivative(u)).length() / f64::from(ARC_STEPS);
    let is_shared = |corner: &u32| cage.tets[next_tet as usize].contains(corner);
    let mut corners = cage.tets[arc.tet as usize].iter().zip(weights);
    corners.all(|(corner, weight)| is_shared(corner) || f64::from(weight.abs()) <= ON_FACE + 4.0 * per_step)
}

impl Strands {
    /// `level` is that of the strands.
    pub fn of(cage: &Cage, mesh: &Mesh, level: u8) -> Self {
        let thinning = Thinning::new(mesh, level);
        let mut found = Self::default();
        let mut unused = &cage.arcs[..];
        for strand in mesh.strands() {
            let first = strand[0].strand;
            let count =
                unused.iter().take_while(|arc| mesh.segments[arc.segment as usize].strand == first).count();
            let arcs = unused.split_off(..count).unwrap_or_default();
            let place = |arc: &CurveArc, end: usize| {
                u64::from(arc.segment - first) * u64::from(ARC_STEPS) + u64::from(arc.range[end])
            };
            let starts =
                arcs.iter().map(|arc| place(arc, 0)).chain([strand.len() as u64 * u64::from(ARC_STEPS)]);
            let mut is_whole = starts.eq(std::iter::once(0).chain(arcs.iter().map(|arc| place(arc, 1))));

            // A widened strand has no caps, so a ray near its ends may rightly miss it.
            let is_aimed_at = thinning.widening(strand) == Some(0);
            let greatest_radius =
                strand.iter().map(|segment| f64::from(segment.greatest_radius())).fold(0.0, f64::max);
            for pair in arcs.windows(2).filter(|pair| pair[0].tet != pair[1].tet) {
                let before = pair[0];
                is_whole &= ends_on_shared_face(cage, mesh, &before, pair[1].tet);
                let radius = mesh.segments[before.segment as usize].radius().at(before.parameters()[1]);
                found.seams.extend(is_aimed_at.then_some(StrandSeam {
                    before,
                    next_tet: pair[1].tet,
                    radius,
                    greatest_radius,
                }));
            }
            if !is_whole {
                let root = strand[0].centre_line(&mesh.positions).0[0];
                found.faults.push(Fault::at_rest(
                    FaultKind::BrokenStrand,
                    arcs.first().map(|arc| arc.tet),
                    root,
                ));
            }
        }
        found
    }
}

/// One copy's curves in one pose, relative to the camera.
pub struct PosedStrands<'a> {
    pub cage: &'a Cage,
    pub mesh: &'a Mesh,
    /// The vertices that carry them.
    pub vertices: &'a [DVec3],
    /// What the copy multiplies their widths by.
    pub scale: f64,
}

/// A ray that must meet a strand at a seam.
pub struct AimedRay {
    pub query: RayQuery,
    pub tet: u32,
    pub rest_position: DVec3,
    pub position: DVec3,
    strand: u32,
    segment: u32,
    radius: f32,
    is_ribbon: bool,
}

impl PosedStrands<'_> {
    fn map_of(&self, tet: u32) -> DAffine3 {
        tet_map(self.vertices, self.cage.tets[tet as usize]) * self.cage.rest_map(tet as usize).inverse()
    }

    /// A ray through a seam, anywhere across the strand. Returns `None` where nothing says that it must be met.
    pub fn aim(&self, seam: &StrandSeam, random: &mut Random) -> Option<AimedRay> {
        let segment = &self.mesh.segments[seam.before.segment as usize];
        let line = segment.centre_line(&self.mesh.positions);
        let [_, u] = seam.before.parameters();
        let [map, next_map] = [seam.before.tet, seam.next_tet].map(|tet| self.map_of(tet));
        let position = map.transform_point3(line.at(u));
        let tangent = map.transform_vector3(line.derivative(u)).try_normalize()?;
        let mut between = |limit: f64| limit * (2.0 * random.uniform() - 1.0);

        // A ribbon is stretched with its tet, and a tube keeps its radius.
        let (to_edge, ahead) = if segment.is_ribbon() {
            let normal = segment.centre_line(&self.mesh.normals).at(u);
            let side = normal.cross(line.derivative(u)).try_normalize()? * seam.radius;
            let heading = line.derivative(u).normalize() * seam.radius;
            let narrowest = [map, next_map]
                .map(|map| map.transform_vector3(heading).cross(map.transform_vector3(side)).length());
            let parting = map.transform_vector3(side).distance(next_map.transform_vector3(side));
            let to_edge = map.transform_vector3(side);
            (parting * to_edge.length() < MOST_RIBBON_PARTING * narrowest[0].min(narrowest[1]))
                .then_some((to_edge, map.transform_vector3(heading)))?
        } else {
            let (x, y) = tangent.any_orthonormal_pair();
            let (sine, cosine) = between(std::f64::consts::PI).sin_cos();
            let radius = seam.radius * self.scale;
            ((x * cosine + y * sine) * radius, tangent * radius)
        };
        let radius = to_edge.length();
        if radius
            < THINNEST_STEPS
                * f64::from(f32::EPSILON)
                * position.length().max(self.scale * line.at(u).length())
        {
            return None;
        }

        let facing = to_edge.cross(tangent).try_normalize()?;
        let direction = (facing + tangent * between(0.5)).normalize();
        let target = position + to_edge * between(AIMED_RADII) + ahead * between(0.2);
        let distance = START_RADII * radius * seam.greatest_radius / seam.radius;
        let ray = Ray {
            origin: (target - direction * distance).as_vec3(),
            t_min: 0.0,
            direction: direction.as_vec3(),
            t_max: (distance + radius) as f32,
        };
        Some(AimedRay {
            query: RayQuery { ray, options: layout::TRACE_SOLID, seed: 0 },
            tet: seam.before.tet,
            rest_position: line.at(u),
            position,
            strand: segment.strand,
            segment: seam.before.segment,
            radius: radius as f32,
            is_ribbon: segment.is_ribbon(),
        })
    }
}

impl AimedRay {
    /// Whether a hit is on the segment that it was aimed at, or on the next. A strand may curl back from farther on.
    pub fn meets_seam(&self, mesh: &Mesh, hit: &Hit) -> bool {
        let segment = hit.fragment & SOURCE_SEGMENT_BITS;
        hit.copy != NONE
            && hit.fragment & SOURCE_CURVE != 0
            && (self.segment..=self.segment + 1).contains(&segment)
            && mesh.segments[segment as usize].strand == self.strand
    }

    /// The ray that goes on through a tube from its hit, as light does through hair.
    pub fn onward(&self, mesh: &Mesh, hit: &Hit) -> Option<RayQuery> {
        let Ray { origin, direction, .. } = self.query.ray;
        let ray = Ray {
            origin: origin + direction * hit.t,
            t_min: 0.0,
            direction,
            t_max: FOLLOWED_RADII * self.radius,
        };
        let options =
            layout::TRACE_SOLID | layout::TRACE_FROM_CURVE | hit.fragment << layout::TRACE_SEGMENT_SHIFT;
        (self.meets_seam(mesh, hit) && !self.is_ribbon).then_some(RayQuery { ray, options, seed: 0 })
    }
}
