//! A stage's lights and domes at one moment, as kernels see them.

use super::CompiledScene;
use super::light_shape::WorldShape;
use crate::asset::Moment;
use crate::import::stage::{LuxEmitter, LuxInputs, LuxLight};
use crate::layout::{self, FAR, LightControls, LightShaping};
use crate::scene::unit_axes;
use bytemuck::Zeroable;
use glam::{DAffine3, DMat3, DVec3, Mat3, Vec3};
use std::f64::consts::PI;

/// The least exponent of a shadow's falloff, whose reciprocal the kernels take.
const LEAST_SHADOW_GAMMA: f64 = 1e-3;

/// The controls of a light that has none.
pub const NO_CONTROLS: LightControls = LightControls {
    flags: 0,
    diffuse: 1.0,
    specular: 1.0,
    shadow_color: Vec3::ZERO,
    shadow_distance: FAR,
    shadow_falloff: 0.0,
    shadow_gamma: 1.0,
    light_link: layout::NO_LINK,
    shadow_link: layout::NO_LINK,
    group: layout::GROUP_OTHER,
    unused: 0,
};

fn controls(inputs: &LuxInputs, meters_per_unit: f64, to_film: Mat3) -> LightControls {
    let mut controls = NO_CONTROLS;
    if inputs.has_multipliers() {
        controls.flags |= layout::CONTROL_MULTIPLIERS;
        controls.diffuse = inputs.diffuse.max(0.0) as f32;
        controls.specular = inputs.specular.max(0.0) as f32;
    }
    if inputs.has_shadow_controls() {
        let color = if inputs.shadow_enable { to_film * inputs.shadow_color.as_vec3() } else { Vec3::ONE };
        controls.flags |= layout::CONTROL_SHADOWS;
        controls.shadow_color = color.clamp(Vec3::ZERO, Vec3::ONE);
    }
    if inputs.shadow_distance >= 0.0 {
        let falloff = inputs.shadow_falloff.clamp(0.0, inputs.shadow_distance);
        controls.shadow_distance = (inputs.shadow_distance * meters_per_unit) as f32;
        controls.shadow_falloff = (falloff * meters_per_unit) as f32;
        controls.shadow_gamma = inputs.shadow_falloff_gamma.max(LEAST_SHADOW_GAMMA) as f32;
    }
    controls
}

/// The formulas are ShapingAPI's. The caller adds any profile.
fn shaping(inputs: &LuxInputs, axes: DMat3, to_film: Mat3) -> LightShaping {
    let cone_end = inputs.cone_angle.max(0.0).to_radians();
    // A positive scale is about the axis, and a negative one about its opposite.
    let angle_scale = if inputs.ies_angle_scale == 0.0 { 1.0 } else { inputs.ies_angle_scale.abs().recip() };
    let angle_offset = if inputs.ies_angle_scale < 0.0 { PI * (1.0 - angle_scale) } else { 0.0 };
    LightShaping {
        axes: bytemuck::cast(axes.as_mat3()),
        cone_start: (cone_end * (1.0 - inputs.cone_softness.clamp(0.0, 1.0))) as f32,
        cone_end: cone_end as f32,
        focus: inputs.focus as f32,
        focus_tint: to_film * inputs.focus_tint.max(DVec3::ZERO).as_vec3(),
        profile: Zeroable::zeroed(),
        angle_scale: angle_scale as f32,
        angle_offset: angle_offset as f32,
    }
}

impl CompiledScene {
    /// `to_world` is relative to the camera, and is `None` while the light is invisible. `to_film` converts colours.
    pub(super) fn lux_light(
        &self,
        emitter: &LuxEmitter,
        time: f64,
        to_world: Option<DAffine3>,
        to_film: Mat3,
    ) -> layout::Light {
        let inputs = emitter.inputs_at(time);
        let transform = to_world.unwrap_or_default();
        let axes = unit_axes(transform.matrix3);
        let WorldShape { light, power_per_radiance } =
            WorldShape::new(emitter, &inputs, transform.matrix3, axes);
        let mut light = layout::Light {
            position: transform.translation.as_vec3(),
            cone_offset: 1.0,
            is_shaped: inputs.has_cone_or_focus().into(),
            controls: controls(&inputs, emitter.meters_per_unit, to_film),
            shaping: shaping(&inputs, axes, to_film),
            ..light
        };

        let mut scale = power_per_radiance;
        if let Some(texture) = self.light_tables.texture_of(emitter) {
            light.texture = texture.grid;
            scale *= texture.scale;
        }
        if let Some(profile) = self.light_tables.profile_of(emitter) {
            light.is_shaped = true.into();
            light.shaping.profile = profile.grid;
            scale *= if inputs.ies_normalize { profile.scale / profile.mean } else { profile.scale };
        }

        // A transform that has collapsed, or a profile that is dark, leaves no power.
        let power = to_film * (inputs.radiance() * scale).as_vec3();
        if to_world.is_some() && power.is_finite() {
            light.power = power;
        }
        light
    }

    /// The domes at a moment. Their environments lack all but a colour, since a device adds their images.
    pub(super) fn domes(&self, moment: Moment) -> Vec<layout::Dome> {
        let to_film = self.scene.settings.space.matrix_from_rec709();
        let has_catcher = self.copy_flags & layout::COPY_CATCHER != 0;
        let weighted_dome = |dome: &LuxLight| {
            let inputs = dome.emitter.inputs_at(moment.time);
            let axes = dome.environment_axes(moment);
            let color = if axes.is_some() { to_film * inputs.radiance().as_vec3() } else { Vec3::ZERO };
            // Only a catcher samples a dome that has no image.
            let image_weight = dome.emitter.image().map_or(has_catcher.into(), |image| image.mean as f32);
            layout::Dome {
                environment: layout::Environment { color, ..Zeroable::zeroed() },
                axes: bytemuck::cast(axes.unwrap_or_default().as_mat3()),
                probability: color.element_sum() * image_weight,
                visible: dome.emitter.visible.into(),
                controls: self.tagged(
                    controls(&inputs, dome.emitter.meters_per_unit, to_film),
                    &dome.tags,
                    layout::GROUP_SKY,
                ),
            }
        };
        let mut domes: Vec<layout::Dome> = self.scene.environment.domes.iter().map(weighted_dome).collect();
        let total: f32 = domes.iter().map(|dome| dome.probability).sum();
        for dome in &mut domes {
            dome.probability = if total.is_normal() { dome.probability / total } else { 0.0 };
        }
        domes
    }
}
