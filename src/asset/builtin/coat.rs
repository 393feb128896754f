//! The creature's coat: strands that grow from its triangles, lie as its `Pile` is combed, and gather in tufts.
//!
//! Each strand draws from a random stream of its own, so the coat is the same on any number of threads.

use super::creature::{self, Capsule};
use super::gait::{BODY, FIRST_LEG, HEAD, JOINT_COUNT, NECK, TAIL};
use crate::asset::hair::Hair;
use crate::asset::{Asset, Bezier, CurveSegment, JointTerm, Material, Mesh};
use crate::layout::{SEGMENT_AT_ROOT, SEGMENT_AT_TIP, SEGMENT_BEZIER};
use crate::random::Random;
use glam::{FloatExt, IVec3, U16Vec4, Vec3, vec3};
use rayon::prelude::*;

const STRAND_SEED: u64 = 21;
const TUFT_SEED: u64 = 22;

/// Fur scatters more widely than human hair does. Its colour comes from its vertices.
const FIBRE: Hair =
    Hair { melanin: 0.0, redness: 0.0, roughness: 0.4, azimuthal_roughness: 0.6, cuticle_angle: 2.0 };

/// The width of a deer's hair at its root.
const FIBRE_WIDTH: f32 = 0.000_2;
/// A strand's width along it, as a Bézier curve of shares of its width at the root.
const TAPER: [f32; 4] = [1.0, 1.0, 0.7, 0.08];
/// Strands are widened until, laid flat, they would cover the skin this many times.
const LAYERS: f32 = 2.0;
/// But none is wider than this much of its length.
const MOST_WIDTH_OVER_LENGTH: f32 = 1.0 / 3.0;
/// A strand that is longer than this has two segments.
const LONGEST_SEGMENT: f32 = 0.06;

/// A capsule's pile counts at a point unless another capsule is nearer to it by this much.
const PILE_FALLOFF: f32 = 0.06;
/// No strand grows this near to horn, an eye or the nose, and strands are shorter until this far from them.
const BARE_MARGIN: f32 = 0.002;
const SHORTENED_MARGIN: f32 = 0.025;

/// The spacing of the tufts.
const TUFT_SIZE: f32 = 0.013;
/// How far a strand's tip is drawn to its tuft's, at most.
const CLUMPING: f32 = 0.75;
/// How far a tuft and a strand each stray from the comb, in radians.
const TUFT_SWAY: f32 = 0.22;
const FRIZZ: f32 = 0.16;
/// The angles between a strand and the skin at its root and at its tip, in radians.
const ROOT_LIFT: f32 = 0.7;
const TIP_LIFT: f32 = 0.05;
/// This share of the strands are guard hairs, which are longer and keep out of the tufts.
const GUARD_SHARE: f64 = 0.03;
const GUARD_LENGTH: f32 = 1.3;

/// Strands are made this many at a time, so that only the mesh ever holds all of them.
const BATCH_STRANDS: usize = 1 << 16;

/// How the coat grows at one place.
#[derive(Clone, Copy, Default)]
struct Pile {
    length: f32,
    /// The way that it is combed, which need not lie in the skin.
    comb: Vec3,
}

impl Pile {
    /// That of one capsule, at a point on or near it.
    fn of(capsule: &Capsule, point: Vec3, normal: Vec3) -> Self {
        let ramp = |value: f32, from: f32, to: f32| f32::inverse_lerp(from, to, value).clamp(0.0, 1.0);
        let (length, comb) = match capsule.joint {
            BODY => {
                let chest = ramp(point.z, 0.25, 0.45) * ramp(point.y, 1.1, 0.95);
                let belly = ramp(-normal.y, 0.3, 0.9);
                let rump = ramp(point.z, -0.4, -0.55);
                (0.034 + 0.04 * chest + 0.012 * belly, vec3(0.0, -0.4 - chest - 2.0 * rump, -1.0))
            }
            NECK => {
                let throat = ramp(normal.z - normal.y, -0.3, 1.0);
                (0.05.lerp(0.095, throat) * 0.45.lerp(1.0, ramp(point.y, 1.42, 1.25)), vec3(0.0, -1.0, -0.5))
            }
            HEAD => {
                let ear = ramp(point.x.abs(), 0.07, 0.1);
                let length = 0.016.lerp(0.005, ramp(point.z, 0.62, 0.82)).lerp(0.008, ear);
                (length, vec3(0.0, -0.1, -1.0).lerp(vec3(point.x.signum(), 0.8, -0.35), ear))
            }
            TAIL => (0.075, vec3(0.0, -1.0, -0.6)),
            joint if (joint - FIRST_LEG).is_multiple_of(2) => {
                let height = ramp(point.y, 0.45, 0.9);
                (0.01.lerp(0.032, height), vec3(0.0, -1.0, -0.15 - 0.6 * height))
            }
            _ => (0.008, Vec3::NEG_Y),
        };
        Self { length, comb: comb.normalize() }
    }

    /// A blend of those of the nearest capsules that are not bare.
    fn at(capsules: &[Capsule], point: Vec3, normal: Vec3) -> Self {
        let furred = || capsules.iter().filter(|capsule| !capsule.is_bare());
        let nearest = furred().map(|capsule| capsule.signed_distance(point)).fold(f32::MAX, f32::min);
        let weighted = furred().filter_map(|capsule| {
            let closeness = 1.0 - (capsule.signed_distance(point) - nearest) / PILE_FALLOFF;
            (closeness > 0.0).then(|| (Self::of(capsule, point, normal), closeness.powi(2)))
        });
        Self::mean(weighted)
    }

    fn mean(weighted: impl Iterator<Item = (Self, f32)>) -> Self {
        let mut sum = Self::default();
        let mut total_weight = 0.0;
        for (pile, weight) in weighted {
            sum.length += pile.length * weight;
            sum.comb += pile.comb * weight;
            total_weight += weight;
        }
        Self { length: sum.length / total_weight, comb: sum.comb / total_weight }
    }

    /// Short hair grows more densely. This is in proportion to the strands on a unit of area.
    fn density(self) -> f32 {
        self.length.sqrt().recip()
    }
}

/// How much further a point is from the nearest bare capsule than from the nearest furred one.
fn clearance(capsules: &[Capsule], point: Vec3) -> f32 {
    let mut nearest = [f32::MAX; 2];
    for capsule in capsules {
        let of_kind = &mut nearest[usize::from(capsule.is_bare())];
        *of_kind = of_kind.min(capsule.signed_distance(point));
    }
    let [furred, bare] = nearest;
    bare - furred
}

/// A cell of a jittered grid. The strands whose roots are nearest to its centre lean alike.
struct Tuft {
    centre: Vec3,
    random: Random,
}

impl Tuft {
    fn of_cell(cell: IVec3) -> Self {
        let stream = cell.to_array().into_iter().fold(0, |bits, axis| bits << 16 | u64::from(axis as u16));
        let mut random = Random::new(TUFT_SEED, stream);
        let jitter = Vec3::from_array([(); 3].map(|()| random.range(-0.5, 0.5)));
        Self { centre: (cell.as_vec3() + jitter) * TUFT_SIZE, random }
    }

    fn nearest(point: Vec3) -> Self {
        let low = (point / TUFT_SIZE).floor().as_ivec3();
        let tufts =
            (0..8).map(|corner| Self::of_cell(low + IVec3::new(corner & 1, corner >> 1 & 1, corner >> 2)));
        let distance = |tuft: &Self| tuft.centre.distance_squared(point);
        tufts.min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("a cell has corners")
    }
}

/// A point of the skin: the vertices of a triangle, each with its weight.
type Root = [(usize, f32); 3];

/// One strand, before it is added to the mesh.
struct Strand {
    root: Root,
    /// Its Bézier points. One of a single segment has only the first four.
    points: [Vec3; 7],
    segment_count: usize,
    radius: f32,
    color: Vec3,
}

/// The skin, with all that its strands are made from.
struct Hide<'a> {
    skin: &'a Mesh,
    capsules: Vec<Capsule>,
    /// One for each vertex.
    piles: Vec<Pile>,
    /// The triangles that have fur, each with the sum of the areas times the densities up to its own.
    furred_triangles: Vec<(usize, f64)>,
    strand_count: usize,
}

impl<'a> Hide<'a> {
    fn new(skin: &'a Mesh, strand_count: usize) -> Self {
        let capsules = creature::body();
        let vertices = || skin.positions.par_iter().zip(&skin.normals);
        let piles: Vec<Pile> =
            vertices().map(|(&point, &normal)| Pile::at(&capsules, point, normal)).collect();
        let is_furred: Vec<bool> =
            vertices().map(|(&point, _)| clearance(&capsules, point) > BARE_MARGIN).collect();

        let mut furred_triangles = Vec::new();
        let mut sum = 0.0;
        for (triangle, corners) in skin.triangles.iter().enumerate() {
            if corners.iter().any(|&vertex| is_furred[vertex as usize]) {
                let density =
                    corners.iter().map(|&vertex| piles[vertex as usize].density()).sum::<f32>() / 3.0;
                sum += skin.triangle_area(triangle) * f64::from(density);
                furred_triangles.push((triangle, sum));
            }
        }
        Self { skin, capsules, piles, furred_triangles, strand_count }
    }

    fn total_density(&self) -> f64 {
        self.furred_triangles.last().map_or(0.0, |&(_, sum)| sum)
    }

    /// A root that is clear of the bare parts, with its clearance. Each strand first tries a stratum of its own.
    fn root(&self, index: usize, random: &mut Random) -> (Root, f32) {
        let mut share = (index as f64 + random.uniform()) / self.strand_count as f64;
        loop {
            let chosen =
                self.furred_triangles.partition_point(|&(_, sum)| sum < share * self.total_density());
            let [a, b, c] =
                self.skin.triangles[self.furred_triangles[chosen].0].map(|vertex| vertex as usize);
            let from_a = random.range(0.0, 1.0).sqrt();
            let across = random.range(0.0, 1.0);
            let root = [(a, 1.0 - from_a), (b, from_a * (1.0 - across)), (c, from_a * across)];
            let clearance =
                clearance(&self.capsules, interpolate(root, |vertex| self.skin.positions[vertex]));
            if clearance > BARE_MARGIN {
                return (root, clearance);
            }
            share = random.uniform();
        }
    }

    /// The radius at the root with which the strands of a pile cover their skin.
    fn radius(&self, pile: Pile) -> f32 {
        let strands_per_area = pile.density() * (self.strand_count as f64 / self.total_density()) as f32;
        let mean_taper = TAPER.iter().sum::<f32>() / 4.0;
        let covering_width = LAYERS / (strands_per_area * pile.length * mean_taper);
        covering_width.min(MOST_WIDTH_OVER_LENGTH * pile.length).max(FIBRE_WIDTH) / 2.0
    }

    fn strand(&self, index: usize) -> Strand {
        let random = &mut Random::new(STRAND_SEED, index as u64);
        let (root, clearance) = self.root(index, random);
        let position = interpolate(root, |vertex| self.skin.positions[vertex]);
        let normal = interpolate(root, |vertex| self.skin.normals[vertex]).normalize_or(Vec3::Y);
        let pile = Pile::mean(root.into_iter().map(|(vertex, weight)| (self.piles[vertex], weight)));

        // A tuft's strands share a part of their length, their lean and their shade.
        let Tuft { centre, random: mut of_tuft } = Tuft::nearest(position);
        let is_guard = random.uniform() < GUARD_SHARE;
        let own_length = if is_guard { GUARD_LENGTH } else { random.range(0.7, 1.1) };
        let shortening = (clearance / SHORTENED_MARGIN).clamp(0.25, 1.0);
        let length = pile.length * of_tuft.range(0.85, 1.2) * own_length * shortening;
        let sway = of_tuft.direction() * TUFT_SWAY;
        let shade = of_tuft.range(0.88, 1.12) * random.range(0.75, 1.25);
        let clumping = if is_guard { 0.0 } else { CLUMPING * of_tuft.range(0.4, 1.0) };
        let to_tuft =
            (centre - position).reject_from_normalized(normal).clamp_length_max(length / 4.0) * clumping;

        // Each leg of the control polygon turns further from the normal towards the comb.
        let comb = pile.comb.reject_from_normalized(normal).normalize_or(normal.any_orthonormal_vector());
        let segment_count = if length > LONGEST_SEGMENT { 2 } else { 1 };
        let legs = 3 * segment_count;
        let mut points = [position; 7];
        for leg in 0..legs {
            let along = leg as f32 / (legs - 1) as f32;
            let (sin_lift, cos_lift) = ROOT_LIFT.lerp(TIP_LIFT, along).sin_cos();
            let frizz = random.direction() * FRIZZ * (0.5 + along);
            let direction = (comb * cos_lift + normal * sin_lift + sway + frizz).normalize();
            points[leg + 1] = points[leg] + (direction * length + to_tuft * 2.0 * along) / legs as f32;
        }
        if segment_count == 2 {
            // The two segments meet smoothly.
            points[3] = points[2].midpoint(points[4]);
        }

        let color_of = |vertex: usize| U16Vec4::from(self.skin.colors[vertex]).as_vec4().truncate();
        let color = (interpolate(root, color_of) / f32::from(u16::MAX) * shade).min(Vec3::ONE);
        Strand { root, points, segment_count, radius: self.radius(pile), color }
    }

    fn joint_terms(&self, root: Root) -> impl Iterator<Item = JointTerm> + Clone + use<> {
        let mut weights = [0.0; JOINT_COUNT as usize];
        for (vertex, share) in root {
            self.skin
                .binding
                .terms(vertex)
                .for_each(|term| weights[term.joint as usize] += term.weight * share);
        }
        (0..)
            .zip(weights)
            .filter(|&(_, weight)| weight > 0.0)
            .map(|(joint, weight)| JointTerm::plain(joint, weight))
    }
}

fn interpolate<T>(root: Root, value_at: impl Fn(usize) -> T) -> T
where
    T: std::ops::Mul<f32, Output = T> + std::iter::Sum,
{
    root.into_iter().map(|(vertex, weight)| value_at(vertex) * weight).sum()
}

impl Strand {
    fn add_to(&self, mesh: &mut Mesh, terms: impl Iterator<Item = JointTerm> + Clone, material: u32) {
        let strand = mesh.segments.len() as u32;
        let taper = Bezier(TAPER.map(f64::from));
        for index in 0..self.segment_count {
            let [from, to] = [index, index + 1].map(|end| end as f64 / self.segment_count as f64);
            let at_root = if index == 0 { SEGMENT_AT_ROOT } else { 0 };
            let at_tip = if index + 1 == self.segment_count { SEGMENT_AT_TIP } else { 0 };
            mesh.segments.push(CurveSegment {
                radii: taper.part(from, to).0.map(|share| share as f32 * self.radius),
                first_vertex: (mesh.positions.len() + 3 * index) as u32,
                kind: SEGMENT_BEZIER | at_root | at_tip,
                material,
                strand,
            });
        }
        for &point in &self.points[..=3 * self.segment_count] {
            mesh.add_vertex(point, Vec3::ZERO, self.color);
            mesh.binding.push(terms.clone());
        }
    }
}

/// Gives the creature a coat of so many strands.
pub fn add_to(creature: &mut Asset, strand_count: usize) {
    let Some(mesh) = creature.deforming.as_mut().filter(|_| strand_count > 0) else { return };
    let material = creature.materials.len() as u32;
    creature.materials.push(Material::hair("fur", Vec3::ONE, FIBRE));

    let skin = mesh.clone();
    let hide = Hide::new(&skin, strand_count);
    for first in (0..strand_count).step_by(BATCH_STRANDS) {
        let batch = first..strand_count.min(first + BATCH_STRANDS);
        let strands: Vec<Strand> = batch.into_par_iter().map(|index| hide.strand(index)).collect();
        for strand in strands {
            strand.add_to(mesh, hide.joint_terms(strand.root), material);
        }
    }
}
