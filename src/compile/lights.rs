//! A pose's lamps, and the tree over them and the copies that glow.

use super::light_tree::{self, LightTree};
use super::{Packed, Pose};
use crate::asset::{LightKind, Moment};
use crate::layout::{self, Affine, Bounds, Light as Lamp, LightNode};
use crate::scene::Light;
use bytemuck::Zeroable;
use glam::{DAffine3, DVec3, Mat3, Vec3};

/// A copy that hides from any of these cannot be sampled as a light, since one shadow ray serves them all.
const SCATTERED: u32 = layout::RAY_DIFFUSE | layout::RAY_SPECULAR | layout::RAY_TRANSMISSION;

fn lamp(light: &Light, place: DAffine3, origin: DVec3, power: Vec3) -> Lamp {
    let axes = place.matrix3.as_mat3();
    let point = Lamp {
        kind: layout::LIGHT_POINT,
        position: (place.translation - origin).as_vec3(),
        direction: -axes.z_axis,
        power,
        cone_offset: 1.0,
        range: light.emitter.range.unwrap_or(0.0),
        visible: light.visible.into(),
        ..Lamp::zeroed()
    };
    match light.emitter.kind {
        LightKind::Point => point,
        LightKind::Sun { radius } => {
            // The disc's rim lights a facing surface a little less than its centre does.
            let spread = if radius < 1e-4 { 0.0 } else { 2.0 * (radius / 2.0).sin().powi(2) };
            Lamp { kind: layout::LIGHT_SUN, spread, power: point.power / (1.0 - spread / 2.0), ..point }
        }
        LightKind::Spot { inner, outer } => {
            let cone_scale = (inner.cos() - outer.cos()).max(0.001).recip();
            Lamp { cone_scale, cone_offset: -outer.cos() * cone_scale, ..point }
        }
        LightKind::Sphere { radius } => Lamp { kind: layout::LIGHT_SPHERE, radius, ..point },
        LightKind::Rectangle { width, height } => Lamp {
            kind: layout::LIGHT_RECTANGLE,
            sides: [axes.x_axis * width / 2.0, axes.y_axis * height / 2.0],
            ..point
        },
    }
}

fn lamp_leaf(lamp: &Lamp, item: u32) -> LightNode {
    let half = lamp.sides[0].abs() + lamp.sides[1].abs() + lamp.radius;
    let spread = match lamp.kind {
        layout::LIGHT_RECTANGLE => 0.0,
        _ if lamp.cone_scale > 0.0 => -lamp.cone_offset / lamp.cone_scale,
        _ => -1.0,
    };
    let tilt = f32::from(lamp.kind != layout::LIGHT_RECTANGLE);
    let has_area = (lamp.kind != layout::LIGHT_POINT).into();
    LightNode {
        half,
        axis: lamp.direction,
        spread,
        has_area,
        tilt,
        ..light_tree::leaf(Bounds::of(lamp.position), lamp.power.element_sum() / 3.0, item)
    }
}

impl Packed<'_> {
    /// The suns come first.
    pub(super) fn lamps(&self, moment: Moment, origin: DVec3) -> Vec<Lamp> {
        let (locate, to_film) = (self.scene.locator(moment), self.scene.settings.space.matrix());
        let mut lamps: Vec<Lamp> = self
            .scene
            .lights
            .iter()
            .map(|light| lamp(light, locate(&light.mount), origin, to_film * light.power(moment)))
            .collect();
        lamps.sort_by_key(|lamp| lamp.kind != layout::LIGHT_SUN);
        lamps
    }

    /// `None` for an item that is not sampled through the tree, in any pose.
    fn light_leaf(&self, pose: &Pose, item: u32) -> Option<LightNode> {
        let Some(copy) = (item as usize).checked_sub(pose.lamps.len()) else {
            return Some(&pose.lamps[item as usize])
                .filter(|lamp| lamp.kind != layout::LIGHT_SUN)
                .map(|lamp| lamp_leaf(lamp, item));
        };
        let (shape, flags, map, sway) = match pose.caged.get(copy).or(self.caged.get(copy)) {
            Some(caged) => {
                let origin = (DVec3::from(caged.position) - pose.origin).as_vec3();
                (caged.shape, caged.flags, Affine { origin, ..caged.linear }, caged.wind.reach.length())
            }
            None => {
                let rigid = &pose.rigid[copy - self.caged.len()];
                (rigid.shape, rigid.flags, rigid.to_world, 0.0)
            }
        };
        let glow = &self.glows[shape as usize];
        let (root, linear) = (
            glow.tree.nodes.first().filter(|_| flags & SCATTERED == 0)?,
            Mat3::from_cols(map.x, map.y, map.z),
        );
        let area =
            (map.x.cross(map.y).length() + map.y.cross(map.z).length() + map.z.cross(map.x).length()) / 3.0;
        let half = linear.abs() * (root.half + glow.slack) + sway;
        Some(LightNode {
            half,
            ..light_tree::leaf(Bounds::of(linear * root.centre + map.origin), root.power * area, item)
        })
    }

    /// Its shape is that of the shot's first frame, so no frame depends on which others are rendered.
    pub(super) fn build_light_tree(&self) -> LightTree {
        let near = |light: &Light| !matches!(light.emitter.kind, LightKind::Sun { .. });
        if !self.scene.lights.iter().any(near) && self.glows.iter().all(|glow| glow.tree.nodes.is_empty()) {
            return LightTree::default();
        }
        let pose = self.pose(self.scene.time_of(self.scene.frames[0]));
        let items = pose.lamps.len() + self.caged.len() + pose.rigid.len();
        LightTree::new((0..items as u32).filter_map(|item| self.light_leaf(&pose, item)).collect(), items)
    }

    pub(super) fn light_nodes(&self, pose: &Pose) -> Vec<LightNode> {
        self.light_tree
            .refitted(|item| self.light_leaf(pose, item).expect("it had one when the tree was built"))
    }
}
