//! A broad-leaved tree about ten metres tall: five orders of branches, with leaves on the last.
//! The branching is the same at every size; a smaller budget buys fewer, larger leaves.

use crate::asset::{Asset, Material, Mesh};
use crate::random::Random;
use glam::{FloatExt, Quat, Vec3};
use std::f32::consts::TAU;

const SEED: u64 = 1;
/// The random streams. The branching has its own, so that it does not depend on the budget.
const BRANCHING_STREAM: u64 = 0;
const DETAIL_STREAM: u64 = 1;
const FIRST_LEAF_COLOR_STREAM: u64 = 2;

const BARK_MATERIAL: u32 = 0;
const LEAF_MATERIAL: u32 = 1;
const BARK_COLOR: Vec3 = Vec3::new(0.19, 0.135, 0.09);
const OLD_LEAF_COLOR: Vec3 = Vec3::new(0.06, 0.17, 0.025);
const YOUNG_LEAF_COLOR: Vec3 = Vec3::new(0.26, 0.37, 0.05);

const TRUNK_LENGTH: f32 = 7.0;
const TRUNK_RADIUS: f32 = 0.3;
const CROWN_CENTRE: Vec3 = Vec3::new(0.0, 5.0, 0.0);
/// The angle by which real shoots space their buds.
const GOLDEN_ANGLE: f32 = 2.399_963;
/// This many neighbouring twigs have leaves of a like colour.
const TWIGS_PER_COLOR: u64 = 5;

/// The rim of a leaf of length 1, as distances along its midrib and across it. A triangle joins each
/// edge of the rim to the centre.
const LEAF_OUTLINE: [(f32, f32); 8] = [
    (0.0, 0.0),
    (0.18, 0.23),
    (0.45, 0.31),
    (0.75, 0.21),
    (1.0, 0.0),
    (0.75, -0.21),
    (0.45, -0.31),
    (0.18, -0.23),
];
const LEAF_CENTRE: (f32, f32) = (0.45, 0.0);

/// The rule for one order of branching. The trunk is order 0.
struct Order {
    /// A branch is a tube with this many segments and sides.
    segments: usize,
    sides: u32,
    children: usize,
    /// The fraction of a branch that lies below its children.
    bare: f32,
    /// Its children's length, as a fraction of its own.
    child_length: f32,
}

const ORDERS: [Order; 5] = [
    Order { segments: 20, sides: 16, children: 17, bare: 0.33, child_length: 0.52 },
    Order { segments: 10, sides: 8, children: 8, bare: 0.3, child_length: 0.48 },
    Order { segments: 6, sides: 5, children: 6, bare: 0.25, child_length: 0.5 },
    Order { segments: 4, sides: 4, children: 5, bare: 0.2, child_length: 0.6 },
    Order { segments: 3, sides: 3, children: 0, bare: 0.0, child_length: 0.0 },
];

/// The centre line of a branch, with its length and its radius at its base.
struct Branch {
    points: Vec<Vec3>,
    length: f32,
    radius: f32,
}

impl Branch {
    /// Grows a branch by a random walk that bends upwards.
    fn grow(
        random: &mut Random,
        start: Vec3,
        mut heading: Vec3,
        length: f32,
        radius: f32,
        order: usize,
    ) -> Self {
        let segments = ORDERS[order].segments;
        let wander = if order == 0 { 0.06 } else { 0.24 };
        let mut points = vec![start];
        for segment in 0..segments {
            points.push(points[segment] + heading * (length / segments as f32));
            heading = (heading + random.direction() * wander + Vec3::Y * 0.075).normalize();
        }
        Self { points, length, radius }
    }

    /// The position and heading at a fraction of the length.
    fn at(&self, along: f32) -> (Vec3, Vec3) {
        let in_segments = along * (self.points.len() - 1) as f32;
        let segment = (in_segments as usize).min(self.points.len() - 2);
        let from = self.points[segment];
        let to = self.points[segment + 1];
        (from.lerp(to, in_segments - segment as f32), (to - from).normalize())
    }

    fn radius_at(&self, along: f32) -> f32 {
        self.radius * (1.0 - 0.88 * along)
    }

    fn children(&self, random: &mut Random, order: usize) -> Vec<Self> {
        let rule = &ORDERS[order];
        let first_bud_angle = random.range(0.0, TAU);
        let grow_child = |bud: usize| {
            let rank = (bud + 1) as f32 / rule.children as f32;
            let along = rule.bare.lerp(1.0, rank);
            let (start, heading) = self.at(along);
            let bud_angle = first_bud_angle + GOLDEN_ANGLE * bud as f32;
            let outward = Quat::from_axis_angle(heading, bud_angle) * heading.any_orthonormal_vector();

            // The last bud carries the branch on; lower ones spread wider and grow longer.
            let spread = 1.35.lerp(0.35, rank * rank) * random.range(0.75, 1.1);
            let (sin, cos) = spread.sin_cos();
            let length = self.length * rule.child_length * 1.15.lerp(0.55, rank) * random.range(0.85, 1.15);
            let radius = self.radius_at(along) * 0.55 + 0.002;
            Self::grow(random, start, heading * cos + outward * sin, length, radius, order + 1)
        };
        (0..rule.children).map(grow_child).collect()
    }

    /// Adds the branch as a ridged tube. The trunk flares at its foot.
    fn add_wood(&self, mesh: &mut Mesh, random: &mut Random, order: usize) {
        let Order { segments, sides, .. } = ORDERS[order];
        let ridges: Vec<f32> = (0..sides).map(|_| random.range(0.0, 1.0)).collect();
        // Each ring starts as near as it can to where the last one did, so the tube does not twist.
        let mut first_normal = Vec3::X;
        for ring in 0..=segments {
            let along = ring as f32 / segments as f32;
            let (centre, heading) = self.at(along);
            first_normal =
                first_normal.reject_from_normalized(heading).normalize_or(heading.any_orthonormal_vector());
            let flare = if order == 0 { 1.0 + 0.7 * (-25.0 * along).exp() } else { 1.0 };
            let first_vertex = mesh.positions.len() as u32;
            for (side, ridge) in (0..).zip(&ridges) {
                let normal = Quat::from_axis_angle(heading, TAU * side as f32 / sides as f32) * first_normal;
                let radius = self.radius_at(along) * flare * (0.9 + 0.2 * ridge);
                let color = BARK_COLOR * (0.5 + 0.5 * ridge + random.range(0.0, 0.3));
                let vertex = mesh.add_vertex(centre + normal * radius, normal, color);
                if ring > 0 {
                    let next = first_vertex + (side + 1) % sides;
                    mesh.add_face(&[vertex - sides, next - sides, next, vertex], BARK_MATERIAL);
                }
            }
        }
    }
}

/// Adds a pointed oval, folded along its midrib and curled towards its tip.
fn add_leaf(mesh: &mut Mesh, base: Vec3, midrib: Vec3, up: Vec3, color: Vec3) {
    let length = midrib.length();
    let across = up.cross(midrib);
    let mut add_vertex = |(x, y): (f32, f32)| {
        let lift = 0.35 * y.abs() - 0.25 * x * x;
        let position = base + midrib * x + across * y + up * (lift * length);
        let normal = up + (midrib * (0.5 * x) - across * y) / length;
        mesh.add_vertex(position, normal, color)
    };
    let centre = add_vertex(LEAF_CENTRE);
    let rim = LEAF_OUTLINE.map(add_vertex);
    for i in 0..rim.len() {
        mesh.add_face(&[centre, rim[(i + 1) % rim.len()], rim[i]], LEAF_MATERIAL);
    }
}

/// Spreads leaves evenly over the twigs. Fewer leaves are larger, so the crown stays as dense.
fn add_leaves(mesh: &mut Mesh, random: &mut Random, twigs: &[Branch], count: usize) {
    let size = (32.0 / (count as f32).sqrt()).min(0.9);
    for leaf in 0..count {
        let twig = leaf * twigs.len() / count;
        let (bud, heading) = twigs[twig].at(random.range(0.1, 1.0));
        let outward = (random.direction() + heading * 0.5).normalize_or(heading);

        // Leaves turn towards the sky, and away from the crown's centre.
        let to_light = Vec3::Y + (bud - CROWN_CENTRE).normalize_or_zero() * 0.6 + random.direction() * 0.7;
        let up = to_light.reject_from_normalized(outward).normalize_or(outward.any_orthonormal_vector());

        let mut twig_random = Random::new(SEED, FIRST_LEAF_COLOR_STREAM + twig as u64 / TWIGS_PER_COLOR);
        let youth = 0.6 * twig_random.range(0.0, 1.0) + random.range(0.0, 0.4);
        let color = OLD_LEAF_COLOR.lerp(YOUNG_LEAF_COLOR, youth);

        let base = bud + outward * random.range(0.01, 0.14);
        let midrib = outward * (size * random.range(0.75, 1.2));
        add_leaf(mesh, base, midrib, up, color);
    }
}

pub fn make(triangles: usize) -> Asset {
    let mut branching = Random::new(SEED, BRANCHING_STREAM);
    let mut detail = Random::new(SEED, DETAIL_STREAM);
    let mut mesh = Mesh::default();

    let trunk = Branch::grow(&mut branching, Vec3::ZERO, Vec3::Y, TRUNK_LENGTH, TRUNK_RADIUS, 0);
    let mut branches = vec![trunk];
    for (order, rule) in ORDERS.iter().enumerate() {
        // An order above the trunk has no wood if that would take a fifth of the budget.
        let wood_triangles = branches.len() * rule.segments * rule.sides as usize * 2;
        if order == 0 || wood_triangles < triangles / 5 {
            for branch in &branches {
                branch.add_wood(&mut mesh, &mut detail, order);
            }
        }
        if rule.children > 0 {
            branches = branches.iter().flat_map(|branch| branch.children(&mut branching, order)).collect();
        }
    }

    let leaves = triangles.saturating_sub(mesh.triangles.len()).div_ceil(LEAF_OUTLINE.len());
    add_leaves(&mut mesh, &mut detail, &branches, leaves);
    let bark = Material::dielectric("bark", Vec3::ONE, 0.9);
    let leaf = Material::dielectric("leaf", Vec3::ONE, 0.5);
    Asset::of_mesh(mesh, vec![bark, leaf])
}
