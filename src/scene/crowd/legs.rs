//! Finds the two bones above each foot that planting it may bend.

use super::feet::{Foot, Standing};
use crate::asset::{Joint, Rig};
use crate::layout::{self, LEG_POINTS, MAX_LEGS};
use glam::{DAffine3, DVec3};

/// A foot's node is an ankle if it is below this share of its hip's height. A higher one is the knee of a leg that
/// has no joint for its foot.
const HIGHEST_ANKLE: f64 = 0.35;
/// A hip is at least this share of the model's height above its sole. A lower one only holds a foot that hangs from the root.
const LOWEST_HIP: f64 = 0.1;
/// The shorter bone of a leg is at least this share of the longer.
const LEAST_BONE_RATIO: f64 = 0.2;

/// One leg, by its nodes.
pub struct LegNodes {
    hip: u32,
    knee: u32,
    ankle: Option<u32>,
    /// Its tip in the knee's space, if it has no ankle.
    sole: DVec3,
    /// A point in front of its knee, in the hip's space.
    front: DVec3,
    /// The two ends of its sole, in the space of its lowest node.
    sole_ends: [DVec3; 2],
}

impl LegNodes {
    /// The nodes that its three turns apply to.
    pub fn turned_nodes(&self) -> [Option<u32>; 3] {
        [Some(self.hip), Some(self.knee), self.ankle]
    }

    /// Joints whose origins are its `LEG_POINTS`.
    pub fn points(&self) -> [Joint; LEG_POINTS as usize] {
        let tip = self.ankle.map_or((self.knee, self.sole), |ankle| (ankle, DVec3::ZERO));
        let [heel, toe] = self.sole_ends.map(|end| (tip.0, end));
        let points =
            [(self.hip, DVec3::ZERO), (self.knee, DVec3::ZERO), tip, (self.hip, self.front), heel, toe];
        points.map(|(node, point)| Joint {
            node,
            inverse_bind: DAffine3::from_translation(point),
            morph: None,
        })
    }

    /// Those points in a pose.
    pub fn posed(&self, nodes: &[DAffine3]) -> [DVec3; LEG_POINTS as usize] {
        self.points().map(|joint| nodes[joint.node as usize].transform_point3(joint.inverse_bind.translation))
    }

    /// The mean direction from the line between its hip and its tip to its knee, in the hip's space. It is short
    /// if that changes from pose to pose.
    fn mean_bend(&self, poses: &[Vec<DAffine3>]) -> DVec3 {
        let bend_in = |nodes: &Vec<DAffine3>| {
            let [hip, knee, tip, ..] = self.posed(nodes);
            let bend = (knee - hip).reject_from_normalized((tip - hip).normalize_or_zero());
            nodes[self.hip as usize].inverse().transform_vector3(bend).normalize_or_zero()
        };
        poses.iter().map(bend_in).sum::<DVec3>() / poses.len() as f64
    }

    /// The leg above a foot, among the nodes that carry no other foot.
    fn find(rig: &Rig, foot: &Foot, standing: &Standing, poses: &[Vec<DAffine3>]) -> Option<Self> {
        let others = || standing.feet.iter().filter(|other| other.node != foot.node);
        let is_shared = |node: u32| others().any(|other| rig.lineage(other.node).any(|above| above == node));
        let above = Vec::from_iter(rig.lineage(foot.node).skip(1).take_while(|&node| !is_shared(node)));

        let sole = standing.sole_centre(foot);
        let nodes = &standing.nodes;
        let to_foot = nodes[foot.node as usize].inverse();
        let sole_ends = standing.sole_ends(foot).map(|end| to_foot.transform_point3(end));
        let origin = |node: u32| nodes[node as usize].translation;
        let hip_height = above.iter().map(|&node| origin(node).y - sole.y).reduce(f64::max)?;
        let is_ankle = origin(foot.node).y - sole.y < HIGHEST_ANKLE * hip_height;

        // Of all the hips and knees that it could have, it takes those with long bones that bend steadily one way.
        let candidates: Vec<Self> = if is_ankle {
            let pairs = (0..above.len()).flat_map(|knee| (knee + 1..above.len()).map(move |hip| (hip, knee)));
            let ankle = Some(foot.node);
            pairs
                .map(|(hip, knee)| Self {
                    hip: above[hip],
                    knee: above[knee],
                    ankle,
                    sole: DVec3::ZERO,
                    front: DVec3::ZERO,
                    sole_ends,
                })
                .collect()
        } else {
            let sole = to_foot.transform_point3(sole);
            above
                .iter()
                .map(|&hip| Self { hip, knee: foot.node, ankle: None, sole, front: DVec3::ZERO, sole_ends })
                .collect()
        };
        let bones = |leg: &Self| {
            let [hip, knee, tip, ..] = leg.posed(nodes);
            (hip.distance(knee), knee.distance(tip))
        };
        let size = |leg: &Self| bones(leg).0 * bones(leg).1 * leg.mean_bend(poses).length_squared();
        let is_balanced = |leg: &Self| {
            let (upper, lower) = bones(leg);
            upper.is_finite() && lower.is_finite() && upper.min(lower) > LEAST_BONE_RATIO * upper.max(lower)
        };
        let is_high = |leg: &Self| origin(leg.hip).y - sole.y >= LOWEST_HIP * standing.height();
        let leg = candidates
            .into_iter()
            .filter(is_balanced)
            .filter(is_high)
            .max_by(|a, b| size(a).total_cmp(&size(b)))?;

        // A leg that never bends is given a knee that points along Z.
        let to_hip = nodes[leg.hip as usize].inverse();
        let thigh = to_hip.transform_point3(origin(leg.knee));
        let bend = leg.mean_bend(poses).reject_from(thigh).try_normalize();
        let front = thigh + bend.unwrap_or(to_hip.transform_vector3(DVec3::Z).normalize()) * thigh.length();
        front.is_finite().then_some(Self { front, ..leg })
    }
}

/// A leg for each foot, or `None` if any foot has none. `poses` show how its joints bend.
pub fn find_legs(rig: &Rig, standing: &Standing, poses: &[Vec<DAffine3>]) -> Option<Vec<LegNodes>> {
    let can_walk = (2..=MAX_LEGS as usize).contains(&standing.feet.len());
    can_walk.then(|| standing.feet.iter().map(|foot| LegNodes::find(rig, foot, standing, poses)).collect())?
}

/// The legs as kernels have them, from a pose that faces `forward`.
pub fn leg_records(legs: &[LegNodes], nodes: &[DAffine3], forward: DVec3) -> Vec<layout::Leg> {
    let hips = Vec::from_iter(legs.iter().map(|leg| leg.posed(nodes)[0]));
    let sideways = forward.cross(DVec3::Y);
    let centre = hips.iter().sum::<DVec3>() / hips.len() as f64;

    let record = |(leg, own_hip): (&LegNodes, &DVec3)| {
        let [hip, knee, tip, ..] = leg.posed(nodes);

        // The legs of each side step by turns, and the two sides start with different ones.
        let is_right = |hip: &DVec3| (hip - centre).dot(sideways) > 0.0;
        let is_ahead =
            |hip: &&DVec3| is_right(hip) == is_right(own_hip) && (*hip - own_hip).dot(forward) > 0.0;
        let place = hips.iter().filter(is_ahead).count() + usize::from(is_right(own_hip));
        layout::Leg {
            length: (hip.distance(knee) + knee.distance(tip)) as f32,
            has_ankle: leg.ankle.is_some().into(),
            steps_last: place as u32 % 2,
        }
    };
    legs.iter().zip(&hips).map(record).collect()
}
