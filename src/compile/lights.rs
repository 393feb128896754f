//! A pose's analytic lights, and the light tree over them and the emissive copies.

use super::CompiledScene;
use super::light_lux::NO_CONTROLS;
use super::light_tree::{self, LightTree};
use super::pose::PoseTables;
use crate::asset::{Emitter, LightKind, Moment};
use crate::import::stage::{LuxEmitter, LuxInputs, LuxKind};
use crate::layout::{self, Affine, Bounds, LightNode};
use crate::scene::{Emission, Light, Mount};
use bytemuck::Zeroable;
use glam::{DAffine3, DVec3, Mat3, Vec3};
use std::f32::consts::PI;

/// A copy that hides from any of these rays cannot be sampled as a light, since one shadow ray serves them all.
const SCATTERED_RAYS: u32 = layout::RAY_DIFFUSE | layout::RAY_SPECULAR | layout::RAY_TRANSMISSION;
/// A sun with a smaller angular radius has no disc.
const LEAST_SUN_RADIUS: f32 = 1e-4;
/// The least difference between the cosines of a spot's two angles, as KHR_lights_punctual has it.
const SHARPEST_CONE: f32 = 0.001;
/// A flat light's cone bounds it in the tree if the cosine between its axis and the light's normal is above this.
const ALIGNED_COSINE: f32 = 1.0 - 1e-6;
/// The radians by which a shaping cone is widened in the tree, to cover that much misalignment.
const CONE_MARGIN: f32 = 2e-3;

/// One minus the cosine of a sun's angular radius, or zero if it is too small to have a disc.
pub(super) fn sun_spread(radius: f32) -> f32 {
    if radius < LEAST_SUN_RADIUS { 0.0 } else { 2.0 * (radius / 2.0).sin().powi(2) }
}

/// `transform` is rigid, and is relative to the camera.
fn steady_light(emitter: &Emitter, transform: DAffine3, to_film: Mat3) -> layout::Light {
    let axes = transform.matrix3.as_mat3();
    let power = to_film * emitter.power;
    let point = layout::Light {
        kind: layout::LIGHT_POINT,
        position: transform.translation.as_vec3(),
        direction: -axes.z_axis,
        power,
        cone_offset: 1.0,
        range: emitter.range.unwrap_or(0.0),
        controls: NO_CONTROLS,
        ..Zeroable::zeroed()
    };
    match emitter.kind {
        LightKind::Point => point,
        LightKind::Sun { radius } => {
            let spread = sun_spread(radius);
            // The disc's rim lights a facing surface a little less than its centre does.
            let power = power / (1.0 - spread / 2.0);
            layout::Light { kind: layout::LIGHT_SUN, spread, power, ..point }
        }
        LightKind::Spot { inner, outer } => {
            let cone_scale = (inner.cos() - outer.cos()).max(SHARPEST_CONE).recip();
            layout::Light { cone_scale, cone_offset: -outer.cos() * cone_scale, ..point }
        }
        LightKind::Sphere { radius } => {
            layout::Light { kind: layout::LIGHT_SPHERE, radius, area: PI * (radius * radius), ..point }
        }
        LightKind::Rectangle { width, height } => {
            let axes = [axes.x_axis * width / 2.0, axes.y_axis * height / 2.0, Vec3::ZERO];
            let area = 4.0 * axes[0].length() * axes[1].length();
            layout::Light { kind: layout::LIGHT_RECTANGLE, axes, area, ..point }
        }
    }
}

/// Half of the size of the box around a light.
fn half_size(light: &layout::Light) -> Vec3 {
    let [x, y, z] = light.axes;
    let around = |squares: Vec3| squares.map(f32::sqrt);
    match light.kind {
        layout::LIGHT_DISC | layout::LIGHT_ELLIPSOID => around(x * x + y * y + z * z),
        layout::LIGHT_CYLINDER => x.abs() + around(y * y + z * z),
        _ => x.abs() + y.abs() + light.radius,
    }
}

/// An analytic light's leaf, or `None` for a sun.
fn analytic_leaf(light: &layout::Light, item: u32) -> Option<LightNode> {
    let is_flat = matches!(light.kind, layout::LIGHT_RECTANGLE | layout::LIGHT_DISC);
    let mut spread = match light.kind {
        layout::LIGHT_SUN => return None,
        _ if is_flat => 0.0,
        _ if light.cone_scale > 0.0 => -light.cone_offset / light.cone_scale,
        _ => light_tree::EVERY_WAY,
    };
    if light.is_shaped != 0 && -light.shaping.axes[2].dot(light.direction) > ALIGNED_COSINE {
        spread = spread.max((light.shaping.cone_end + CONE_MARGIN).min(PI).cos());
    }
    Some(LightNode {
        half: half_size(light),
        axis: light.direction,
        spread,
        has_area: (light.kind != layout::LIGHT_POINT).into(),
        tilt: f32::from(!is_flat),
        ..light_tree::leaf(Bounds::of(light.position), light.power.element_sum() / 3.0, item)
    })
}

impl CompiledScene {
    /// The scene's lights at a moment, with the suns first.
    pub(super) fn analytic_lights(&self, moment: Moment, origin: DVec3) -> Vec<layout::Light> {
        let locate = self.scene.locator(moment);
        let to_film = self.scene.settings.space.matrix_from_rec709();
        let from_camera =
            |transform: DAffine3| DAffine3 { translation: transform.translation - origin, ..transform };
        let compile = |light: &Light| {
            let mount = &light.mount;
            let compiled = match &light.emission {
                Emission::Steady(emitter) => steady_light(emitter, from_camera(locate(mount)), to_film),
                Emission::Lux(emitter) => {
                    let to_world = match mount {
                        Mount::Animated(transform) => transform.at(moment),
                        _ => Some(locate(mount)),
                    };
                    self.lux_light(emitter, moment.time, to_world.map(from_camera), to_film)
                }
            };
            let controls = self.tagged(compiled.controls, &light.tags, layout::GROUP_OTHER);
            layout::Light { visible: light.visible.into(), controls, ..compiled }
        };
        let mut lights: Vec<layout::Light> = self.scene.lights.iter().map(compile).collect();
        lights.sort_by_key(|light| light.kind != layout::LIGHT_SUN);
        lights
    }

    /// Whether any frame has a dome beside the environment, a link, or a stage's light that is more than a plain sun.
    pub(super) fn has_lux_lights(&self) -> bool {
        let is_plain = |inputs: &LuxInputs| {
            !(inputs.has_cone_or_focus() || inputs.has_multipliers() || inputs.has_shadow_controls())
        };
        let is_plain_sun = |emitter: &LuxEmitter| {
            emitter.kind == LuxKind::Distant
                && emitter.profile.is_none()
                && emitter.frames.iter().all(is_plain)
        };
        !self.scene.environment.domes.is_empty()
            || self.scene.light_tags().any(|tags| tags.has_links())
            || !self.scene.lights.iter().filter_map(Light::lux).all(is_plain_sun)
    }

    /// The leaf of the copy with this number, or `None` if no pose samples it as a light.
    fn copy_leaf(&self, pose: &PoseTables, copy: usize, item: u32) -> Option<LightNode> {
        let records = &*self.deforming.records;
        let (shape, flags, to_world, sway) = match copy.checked_sub(records.len()) {
            None => {
                let record = pose.deforming.get(records, copy);
                let origin = (DVec3::from(record.position) - pose.origin).as_vec3();
                (record.shape, record.flags, Affine { origin, ..record.linear }, record.wind.reach.length())
            }
            Some(index) => {
                let instance = pose.rigid.get(self.rigid_records(), index);
                (instance.shape, instance.flags, instance.relative_to(pose.origin), 0.0)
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
        let only_suns = self.scene.lights.iter().all(Light::is_sun);
        if only_suns && self.mesh_lights.iter().all(|mesh_light| mesh_light.nodes.is_empty()) {
            return LightTree::default();
        }
        let pose = self.first_pose();
        let items = pose.lights.len()
            + self.deforming.records.len()
            + self.arrangement.counts.rigid_instances as usize;
        let leaves = (0..items as u32).filter_map(|item| self.light_leaf(&pose, item));
        LightTree::new(leaves.collect(), items)
    }

    pub(super) fn refitted_light_nodes(&self, pose: &PoseTables) -> Vec<LightNode> {
        self.light_tree
            .refitted(|item| self.light_leaf(pose, item).expect("it had one when the tree was built"))
    }
}
