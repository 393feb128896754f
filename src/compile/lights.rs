//! A pose's analytic lights, and the light tree over them and the emissive copies.

use super::CompiledScene;
use super::light_tree::{self, LightTree};
use super::pose::PoseTables;
use crate::asset::{LightKind, Moment};
use crate::layout::{self, Affine, Bounds, LightNode};
use crate::scene::Light;
use bytemuck::Zeroable;
use glam::{DAffine3, DVec3, Mat3, Vec3};

/// A copy that hides from any of these rays cannot be sampled as a light, since one shadow ray serves them all.
const SCATTERED_RAYS: u32 = layout::RAY_DIFFUSE | layout::RAY_SPECULAR | layout::RAY_TRANSMISSION;
/// A sun with a smaller angular radius has no disc.
const LEAST_SUN_RADIUS: f32 = 1e-4;
/// The least difference between the cosines of a spot's two angles, as KHR_lights_punctual has it.
const SHARPEST_CONE: f32 = 0.001;

fn analytic_light(light: &Light, transform: DAffine3, origin: DVec3, power: Vec3) -> layout::Light {
    let axes = transform.matrix3.as_mat3();
    let point = layout::Light {
        kind: layout::LIGHT_POINT,
        position: (transform.translation - origin).as_vec3(),
        direction: -axes.z_axis,
        power,
        cone_offset: 1.0,
        range: light.emitter.range.unwrap_or(0.0),
        visible: light.visible.into(),
        ..Zeroable::zeroed()
    };
    match light.emitter.kind {
        LightKind::Point => point,
        LightKind::Sun { radius } => {
            let spread = if radius < LEAST_SUN_RADIUS { 0.0 } else { 2.0 * (radius / 2.0).sin().powi(2) };
            // The disc's rim lights a facing surface a little less than its centre does.
            let power = power / (1.0 - spread / 2.0);
            layout::Light { kind: layout::LIGHT_SUN, spread, power, ..point }
        }
        LightKind::Spot { inner, outer } => {
            let cone_scale = (inner.cos() - outer.cos()).max(SHARPEST_CONE).recip();
            layout::Light { cone_scale, cone_offset: -outer.cos() * cone_scale, ..point }
        }
        LightKind::Sphere { radius } => layout::Light { kind: layout::LIGHT_SPHERE, radius, ..point },
        LightKind::Rectangle { width, height } => layout::Light {
            kind: layout::LIGHT_RECTANGLE,
            sides: [axes.x_axis * width / 2.0, axes.y_axis * height / 2.0],
            ..point
        },
    }
}

/// An analytic light's leaf, or `None` for a sun.
fn analytic_leaf(light: &layout::Light, item: u32) -> Option<LightNode> {
    let spread = match light.kind {
        layout::LIGHT_SUN => return None,
        layout::LIGHT_RECTANGLE => 0.0,
        _ if light.cone_scale > 0.0 => -light.cone_offset / light.cone_scale,
        _ => light_tree::EVERY_WAY,
    };
    Some(LightNode {
        half: light.sides[0].abs() + light.sides[1].abs() + light.radius,
        axis: light.direction,
        spread,
        has_area: (light.kind != layout::LIGHT_POINT).into(),
        tilt: f32::from(light.kind != layout::LIGHT_RECTANGLE),
        ..light_tree::leaf(Bounds::of(light.position), light.power.element_sum() / 3.0, item)
    })
}

impl CompiledScene {
    /// The scene's lights at a moment, with the suns first.
    pub(super) fn analytic_lights(&self, moment: Moment, origin: DVec3) -> Vec<layout::Light> {
        let locate = self.scene.locator(moment);
        let to_film = self.scene.settings.space.matrix_from_rec709();
        let compile = |light: &Light| {
            analytic_light(light, locate(&light.mount), origin, to_film * light.power(moment))
        };
        let mut lights: Vec<layout::Light> = self.scene.lights.iter().map(compile).collect();
        lights.sort_by_key(|light| light.kind != layout::LIGHT_SUN);
        lights
    }

    /// The leaf of the copy with this number, or `None` if no pose samples it as a light.
    fn copy_leaf(&self, pose: &PoseTables, copy: usize, item: u32) -> Option<LightNode> {
        let records = &*self.deforming.records;
        let (shape, flags, to_world, sway) = match pose.deforming.get(copy).or(records.get(copy)) {
            Some(record) => {
                let origin = (DVec3::from(record.position) - pose.origin).as_vec3();
                (record.shape, record.flags, Affine { origin, ..record.linear }, record.wind.reach.length())
            }
            None => {
                let instance = &pose.rigid[copy - records.len()];
                (instance.shape, instance.flags, instance.to_world, 0.0)
            }
        };
        let mesh_light = &self.mesh_lights[shape as usize];
        let root = mesh_light.nodes.first().filter(|_| flags & SCATTERED_RAYS == 0)?;

        let Affine { x, y, z, origin } = to_world;
        let linear = Mat3::from_cols(x, y, z);
        let area_scale = (x.cross(y).length() + y.cross(z).length() + z.cross(x).length()) / 3.0;
        Some(LightNode {
            half: linear.abs() * (root.half + mesh_light.slack) + sway,
            ..light_tree::leaf(Bounds::of(linear * root.centre + origin), root.power * area_scale, item)
        })
    }

    /// The tree's items are the analytic lights, and then the copies.
    fn light_leaf(&self, pose: &PoseTables, item: u32) -> Option<LightNode> {
        match (item as usize).checked_sub(pose.lights.len()) {
            Some(copy) => self.copy_leaf(pose, copy, item),
            None => analytic_leaf(&pose.lights[item as usize], item),
        }
    }

    /// The tree's topology is that of the scene's first frame, so no frame depends on which others are rendered.
    pub(super) fn build_light_tree(&self) -> LightTree {
        let only_suns =
            self.scene.lights.iter().all(|light| matches!(light.emitter.kind, LightKind::Sun { .. }));
        if only_suns && self.mesh_lights.iter().all(|mesh_light| mesh_light.nodes.is_empty()) {
            return LightTree::default();
        }
        let pose = self.first_pose();
        let items = pose.lights.len() + self.deforming.records.len() + pose.rigid.len();
        let leaves = (0..items as u32).filter_map(|item| self.light_leaf(&pose, item));
        LightTree::new(leaves.collect(), items)
    }

    pub(super) fn refitted_light_nodes(&self, pose: &PoseTables) -> Vec<LightNode> {
        self.light_tree
            .refitted(|item| self.light_leaf(pose, item).expect("it had one when the tree was built"))
    }
}
