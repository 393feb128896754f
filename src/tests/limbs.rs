//! Small assets that move by joints, morph targets and keys, and an independent measure of their cages.

use super::fixtures::{card, matte, mesh};
use crate::asset::{
    Asset, Binding, Channel, Clip, Interpolation, Joint, JointTerm, KeySpan, Mesh, Node, Property, Rig,
    RigPose,
};
use crate::cook::{Cage, tet_map};
use glam::{DAffine3, DMat3, DVec3, Quat, Vec3, Vec4};
use std::f32::consts::TAU;

/// A channel that goes from `from` to `to` over one second, and holds for another.
fn ramp(node: u32, property: Property, from: Vec4, to: Vec4) -> Channel {
    Channel {
        node,
        property,
        interpolation: Interpolation::Linear,
        times: vec![0.0, 1.0],
        values: vec![from, to],
    }
}

fn rig(joints: Vec<Joint>, channels: Vec<Channel>) -> Rig {
    let nodes = vec![Node::default(); joints.len()];
    let clip = Clip { name: "move".into(), duration: 2.0, channels };
    Rig { nodes, joints, clips: vec![clip], ..Rig::default() }
}

/// Closed, smooth tubes from y = -1 to 1, each at its own X. A tube's upper half turns about X by its angle.
pub fn tubes(radius: f32, tubes: &[(f32, f32)]) -> Asset {
    const SIDES: u32 = 24;
    const RINGS: u32 = 25;
    let mut whole = mesh(vec![], vec![]);
    let mut channels = vec![];
    for (&(x, angle), joint) in tubes.iter().zip(1..) {
        let first = whole.positions.len() as u32;
        for (ring, side) in (0..RINGS).flat_map(|ring| (0..SIDES).map(move |side| (ring, side))) {
            let y = ring as f32 / 12.0 - 1.0;
            let normal = Quat::from_rotation_y(TAU * side as f32 / SIDES as f32) * Vec3::Z;
            let weight = (0.5 + y).clamp(0.0, 1.0);
            whole.positions.push(Vec3::new(x, y, 0.0) + radius * normal);
            whole.normals.push(normal);
            whole.binding.push([JointTerm::plain(0, 1.0 - weight), JointTerm::plain(joint, weight)]);
            let at = |ring: u32, side: u32| first + ring * SIDES + side % SIDES;
            if ring + 1 < RINGS {
                let [a, b, c, d] =
                    [at(ring, side), at(ring, side + 1), at(ring + 1, side + 1), at(ring + 1, side)];
                whole.triangles.extend([[a, b, c], [a, c, d]]);
            } else if side > 1 {
                // The last ring closes both ends with fans.
                whole.triangles.extend([
                    [0, side, side - 1].map(|side| at(0, side)),
                    [0, side - 1, side].map(|side| at(ring, side)),
                ]);
            }
        }
        channels.push(ramp(
            joint,
            Property::Rotation,
            Quat::IDENTITY.into(),
            Quat::from_rotation_x(angle).into(),
        ));
    }
    whole.materials = vec![0; whole.triangles.len()];
    let joints =
        (0..=tubes.len() as u32).map(|node| Joint { node, inverse_bind: DAffine3::IDENTITY, morph: None });
    Asset {
        deforming: Some(whole),
        rig: rig(joints.collect(), channels),
        materials: vec![matte(0.5)],
        ..Asset::default()
    }
}

/// Two legs, a fiftieth of their length apart, that swing opposite ways.
pub fn legs() -> Asset {
    tubes(0.1, &[(-0.12, 0.9), (0.12, -0.9)])
}

/// A square sheet with a morph target that raises one vertex, a fortieth of its side from the next.
pub fn pimple() -> Asset {
    const CELLS: u32 = 40;
    const ROW: u32 = CELLS + 1;
    const RAISED_VERTEX: u32 = ROW * 27 + 13;
    let mut sheet = card(Vec3::ZERO, Vec3::X, Vec3::Y, matte(0.5));

    let position =
        |vertex: u32| Vec3::new((vertex % ROW) as f32 / 20.0 - 1.0, (vertex / ROW) as f32 / 20.0 - 1.0, 0.0);
    let mut triangles = Vec::new();
    for cell in 0..CELLS * CELLS {
        let corner = cell / CELLS * ROW + cell % CELLS;
        let above = corner + ROW;
        triangles.extend([[corner, corner + 1, above + 1], [corner, above + 1, above]]);
    }
    let mut whole = mesh((0..ROW * ROW).map(position).collect(), triangles);

    let raised = JointTerm { joint: 1, offset: Vec3::Z * 0.1, ..JointTerm::default() };
    let terms = |vertex: u32| {
        [JointTerm::plain(0, 1.0)].into_iter().chain((vertex == RAISED_VERTEX).then_some(raised))
    };
    whole.binding = Binding::of_terms((0..ROW * ROW).map(terms));
    let joints = [None, Some(0)].map(|morph| Joint { node: 0, inverse_bind: DAffine3::IDENTITY, morph });
    sheet.rig = Rig {
        morphs: vec![0.0],
        ..rig(joints.into(), vec![ramp(0, Property::Morph(0), Vec4::ZERO, Vec4::X)])
    };
    Asset { meshes: vec![], parts: vec![], deforming: Some(whole), ..sheet }
}

/// The same motion as eight keys.
pub fn baked(asset: &Asset) -> Asset {
    let mut mesh = asset.deforming.clone().unwrap();
    let mut keys = Vec::new();
    for key in 0..8 {
        let rig_pose = asset.rig.rig_pose(Some(0), f64::from(key) / 4.0);
        keys.extend(mesh.posed(&rig_pose).map(|position| position.as_vec3()));
    }
    let spans = vec![KeySpan { first: 0, count: 8, steps: 8 }];
    mesh.binding = Binding { keys, spans, ..Binding::default() };
    mesh.normals = vec![];
    Asset { deforming: Some(mesh), rig: rig(vec![], vec![]), ..asset.clone() }
}

/// The same as `max_deviation_in`, at a time in one of an asset's clips.
pub fn max_deviation(asset: &Asset, cage: &Cage, clip: usize, time: f64, truth: &[DVec3]) -> f64 {
    max_deviation_in(&asset.deformable(), cage, &asset.rig.rig_pose(Some(clip), time), truth)
}

/// The farthest that a fragment's corner is from its place between these positions of the mesh's vertices.
/// It shares no code with the cooker's own measure.
pub fn max_deviation_in(mesh: &Mesh, cage: &Cage, pose: &RigPose, truth: &[DVec3]) -> f64 {
    let posed = cage.posed(pose);
    let mut worst = 0.0_f64;
    for (tet, micro_mesh) in cage.meshes.iter().enumerate() {
        for fragment in &micro_mesh.fragments {
            let [a, b, c] = mesh.corners(fragment.source as usize);
            let [p, q, r] = mesh.triangles[fragment.source as usize].map(|vertex| truth[vertex as usize]);
            let to_shares = DMat3::from_cols(b - a, c - a, (b - a).cross(c - a).normalize()).inverse();
            let shown = micro_mesh.corners(fragment, &tet_map(&posed, cage.tets[tet]));
            for (rest, shown) in micro_mesh.corners(fragment, &cage.rest_map(tet)).into_iter().zip(shown) {
                let shares = (to_shares * (rest - a)).clamp(DVec3::ZERO, DVec3::ONE);
                let expected = p + (q - p) * shares.x + (r - p) * shares.y;
                worst = worst.max(shown.distance(expected));
            }
        }
    }
    worst
}
