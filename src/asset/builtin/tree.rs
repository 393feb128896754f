//! A broad-leaved tree about ten metres tall: five orders of branches, with leaves on the last.
//! The branching is the same at every size; a smaller budget buys fewer, larger leaves.

use crate::asset::{Asset, Material, Mesh};
use crate::random::Random;
use glam::{FloatExt, Quat, Vec3};
use std::f32::consts::TAU;

const BARK: u32 = 0;
const LEAF: u32 = 1;
const TRIANGLES_PER_LEAF: usize = 8;
/// The golden angle, by which real shoots space their buds.
const BUD_TURN: f32 = 2.399_963;

/// One order of branching.
struct Order {
    segments: usize,
    sides: u32,
    children: usize,
    /// Where along a branch its children start, and their length beside its own.
    bare: f32,
    child_length: f32,
}

const ORDERS: [Order; 5] = [
    Order { segments: 20, sides: 16, children: 17, bare: 0.33, child_length: 0.52 },
    Order { segments: 10, sides: 8, children: 8, bare: 0.3, child_length: 0.48 },
    Order { segments: 6, sides: 5, children: 6, bare: 0.25, child_length: 0.5 },
    Order { segments: 4, sides: 4, children: 5, bare: 0.2, child_length: 0.6 },
    Order { segments: 3, sides: 3, children: 0, bare: 0.0, child_length: 0.0 },
];

struct Branch {
    points: Vec<Vec3>,
    length: f32,
    radius: f32,
}

impl Branch {
    fn grow(
        random: &mut Random,
        start: Vec3,
        mut heading: Vec3,
        length: f32,
        radius: f32,
        order: usize,
    ) -> Self {
        let (segments, wander) = (ORDERS[order].segments, if order == 0 { 0.06 } else { 0.24 });
        let mut points = vec![start];
        for step in 0..segments {
            points.push(points[step] + heading * (length / segments as f32));
            heading = (heading + random.direction() * wander + Vec3::Y * 0.075).normalize();
        }
        Self { points, length, radius }
    }

    /// The position and heading at a fraction of the length.
    fn at(&self, along: f32) -> (Vec3, Vec3) {
        let place = along * (self.points.len() - 1) as f32;
        let step = (place as usize).min(self.points.len() - 2);
        let (from, to) = (self.points[step], self.points[step + 1]);
        (from.lerp(to, place - step as f32), (to - from).normalize())
    }

    fn radius_at(&self, along: f32) -> f32 {
        self.radius * (1.0 - 0.88 * along)
    }

    fn children(&self, random: &mut Random, order: usize) -> Vec<Self> {
        let (rule, twist) = (&ORDERS[order], random.range(0.0, TAU));
        let child = |bud: usize| {
            let rank = (bud + 1) as f32 / rule.children as f32;
            let along = rule.bare.lerp(1.0, rank);
            let (start, heading) = self.at(along);
            let outward = Quat::from_axis_angle(heading, twist + BUD_TURN * bud as f32)
                * heading.any_orthonormal_vector();
            // The last bud carries the branch on; lower ones spread wider and grow longer.
            let (out, on) = (1.35.lerp(0.35, rank * rank) * random.range(0.75, 1.1)).sin_cos();
            let length = self.length * rule.child_length * 1.15.lerp(0.55, rank) * random.range(0.85, 1.15);
            Self::grow(
                random,
                start,
                heading * on + outward * out,
                length,
                self.radius_at(along) * 0.55 + 0.002,
                order + 1,
            )
        };
        (0..rule.children).map(child).collect()
    }

    fn add_wood(&self, mesh: &mut Mesh, random: &mut Random, order: usize) {
        let (rule, mut side) = (&ORDERS[order], Vec3::X);
        let ridges: Vec<f32> = (0..rule.sides).map(|_| random.range(0.0, 1.0)).collect();
        for ring in 0..=rule.segments {
            let along = ring as f32 / rule.segments as f32;
            let (centre, heading) = self.at(along);
            side = side.reject_from_normalized(heading).normalize_or(heading.any_orthonormal_vector());
            let flare = if order == 0 { 1.0 + 0.7 * (-25.0 * along).exp() } else { 1.0 };
            let first = mesh.positions.len() as u32;
            for (step, ridge) in (0..).zip(&ridges) {
                let normal = Quat::from_axis_angle(heading, TAU * step as f32 / rule.sides as f32) * side;
                let color = Vec3::new(0.19, 0.135, 0.09) * (0.5 + 0.5 * ridge + random.range(0.0, 0.3));
                mesh.add_vertex(
                    centre + normal * (self.radius_at(along) * flare * (0.9 + 0.2 * ridge)),
                    normal,
                    color,
                );
                if ring > 0 {
                    let (here, next) = (first + step, first + (step + 1) % rule.sides);
                    mesh.add_face(&[here - rule.sides, next - rule.sides, next, here], BARK);
                }
            }
        }
    }
}

/// A pointed oval, folded along its midrib and curled towards its tip.
fn add_leaf(mesh: &mut Mesh, stalk: Vec3, along: Vec3, up: Vec3, color: Vec3) {
    const OUTLINE: [(f32, f32); 8] = [
        (0.0, 0.0),
        (0.18, 0.23),
        (0.45, 0.31),
        (0.75, 0.21),
        (1.0, 0.0),
        (0.75, -0.21),
        (0.45, -0.31),
        (0.18, -0.23),
    ];
    let (length, across) = (along.length(), up.cross(along));
    let mut vertex = |(x, y): (f32, f32)| {
        let lift = 0.35 * y.abs() - 0.25 * x * x;
        mesh.add_vertex(
            stalk + along * x + across * y + up * (lift * length),
            up + (along * (0.5 * x) - across * y) / length,
            color,
        )
    };
    let (centre, rim) = (vertex((0.45, 0.0)), OUTLINE.map(vertex));
    for i in 0..rim.len() {
        mesh.add_face(&[centre, rim[(i + 1) % rim.len()], rim[i]], LEAF);
    }
}

pub fn make(triangles: usize) -> Asset {
    let (mut shape, mut detail, mut mesh) = (Random::new(1, 0), Random::new(1, 1), Mesh::default());
    let mut branches = vec![Branch::grow(&mut shape, Vec3::ZERO, Vec3::Y, 7.0, 0.3, 0)];
    for (order, rule) in ORDERS.iter().enumerate() {
        if order == 0 || branches.len() * rule.segments * rule.sides as usize * 2 < triangles / 5 {
            branches.iter().for_each(|branch| branch.add_wood(&mut mesh, &mut detail, order));
        }
        if rule.children > 0 {
            branches = branches.iter().flat_map(|branch| branch.children(&mut shape, order)).collect();
        }
    }

    let leaves = triangles.saturating_sub(mesh.triangles.len()).div_ceil(TRIANGLES_PER_LEAF);
    let size = (32.0 / (leaves as f32).sqrt()).min(0.9);
    for leaf in 0..leaves {
        let shoot = leaf * branches.len() / leaves;
        let (stalk, heading) = branches[shoot].at(detail.range(0.1, 1.0));
        let outward = (detail.direction() + heading * 0.5).normalize_or(heading);
        // Leaves turn towards the sky, and away from the crown's centre.
        let light = Vec3::Y + (stalk - Vec3::Y * 5.0).normalize_or_zero() * 0.6 + detail.direction() * 0.7;
        let up = light.reject_from_normalized(outward).normalize_or(outward.any_orthonormal_vector());
        let youth = 0.6 * Random::new(1, 2 + shoot as u64 / 5).range(0.0, 1.0) + detail.range(0.0, 0.4);
        let color = Vec3::new(0.06, 0.17, 0.025).lerp(Vec3::new(0.26, 0.37, 0.05), youth);
        add_leaf(
            &mut mesh,
            stalk + outward * detail.range(0.01, 0.14),
            outward * (size * detail.range(0.75, 1.2)),
            up,
            color,
        );
    }
    let materials =
        vec![Material::dielectric("bark", Vec3::ONE, 0.9), Material::dielectric("leaf", Vec3::ONE, 0.5)];
    Asset::of_mesh(mesh, materials)
}
