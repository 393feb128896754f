//! Where a camera or a light is over time.

use super::Track;
use crate::asset::{AnimatedTransform, Moment, Rig};
use crate::scene::Scene;
use glam::{DAffine3, DMat3, DVec3};
use std::sync::Arc;

/// Where a camera or a light is.
#[derive(Clone, Debug)]
pub enum Mount {
    Fixed(DAffine3),
    Keyed(Arc<Track>),
    Routed(AnimatedTransform),
    /// On a node of the shot's first copy.
    Node(u32),
    /// On a node of a rig of its own, whose clip plays once.
    Rigged {
        rig: Arc<Rig>,
        clip: Option<usize>,
        node: u32,
    },
}

/// Leaves only a rotation and a position.
fn upright(m: DAffine3) -> DAffine3 {
    Mount::facing(m.translation, -m.matrix3.z_axis, m.matrix3.y_axis)
}

impl Mount {
    pub fn on(route: AnimatedTransform) -> Self {
        match route {
            AnimatedTransform::Fixed(place) => Self::Fixed(upright(place)),
            moving => Self::Routed(moving),
        }
    }

    /// Facing along -Z, with +Y as near to `up` as it can be.
    pub fn facing(position: DVec3, forward: DVec3, up: DVec3) -> DAffine3 {
        let back = -forward.normalize_or(DVec3::NEG_Z);
        // Looking straight down leaves north at the top of the picture.
        let right =
            up.cross(back).try_normalize().or(DVec3::NEG_Z.cross(back).try_normalize()).unwrap_or(DVec3::X);
        DAffine3::from_mat3_translation(DMat3::from_cols(right, back.cross(right), back), position)
    }
}

impl Scene {
    /// Gives any mount its rotation and position; a node's scale does not reach what is mounted on it.
    pub fn locator(&self, moment: Moment) -> impl Fn(&Mount) -> DAffine3 {
        let nodes = std::cell::LazyCell::new(move || self.nodes_of(&self.copies[0], moment));
        move |mount| match mount {
            Mount::Fixed(transform) => *transform,
            Mount::Keyed(track) => track.at(moment.time),
            Mount::Routed(route) => upright(route.at(moment).unwrap_or_default()),
            Mount::Node(node) => upright(self.copies[0].transform * nodes[*node as usize]),
            Mount::Rigged { rig, clip, node } => {
                let time = clip.map_or(0.0, |clip| rig.clips[clip].held(moment.time, 0.0));
                upright(rig.pose(*clip, time)[*node as usize])
            }
        }
    }

    pub fn locate(&self, mount: &Mount, moment: impl Into<Moment>) -> DAffine3 {
        self.locator(moment.into())(mount)
    }
}
