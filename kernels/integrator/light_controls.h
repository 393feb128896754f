// UsdLux's non-physical controls of a light: its links, its multipliers of diffuse and of specular
// scattering, and the colour and the reach of its shadows. Light samples and scattered rays both obey them,
// so MIS still holds.
#pragma once
#include "integrator/radiance.h"
#include "light/links.h"

// The share of each channel of a BSDF's value that the diffuse multiplier acts on, which includes
// translucency.
KERNEL_FN Vec3 diffuse_lobes_share(const Bsdf& bsdf, BsdfEval eval, Vec3 wi, bool transmitted) {
    if (transmitted) {
        eval.diffuse = bsdf.translucent_weight * (max(-wi.z, 0.0f) / PI);
    }
    return diffuse_share(eval);
}

KERNEL_FN Vec3 diffuse_lobes_share(const HairBsdf&, BsdfEval, Vec3, bool) {
    return make_vec3(0.0f);
}

// A light's two multipliers, mixed for one direction.
struct Multiplier {
    Vec3 factor;
    // The share of the multiplied light that is diffuse.
    Vec3 diffuse_share;
};

KERNEL_FN Multiplier mix_multipliers(const LightControls& controls, Vec3 share) {
    const Vec3 diffuse = share * controls.diffuse;
    const Vec3 factor = diffuse + max(make_vec3(1.0f) - share, make_vec3(0.0f)) * controls.specular;
    return {factor, diffuse_share({factor, diffuse, 0.0f})};
}

// How fully an occluder at this distance casts its shadow, from 0 to 1.
KERNEL_FN f32 shadow_strength(const LightControls& controls, f32 distance) {
    const f32 before_end = controls.shadow_distance - distance;
    if (!(before_end > 0.0f)) {
        return 0.0f;
    }
    return before_end < controls.shadow_falloff
               ? pow(before_end / controls.shadow_falloff, controls.shadow_gamma)
               : 1.0f;
}

// Draws the length of a shadow ray, which then reaches an occluder with the probability `shadow_strength`.
KERNEL_FN f32 sample_shadow_reach(const LightControls& controls, f32 u) {
    return controls.shadow_distance - controls.shadow_falloff * pow(u, 1.0f / controls.shadow_gamma);
}

// Whether a light shines on the path's last vertex.
KERNEL_FN bool shines_on_last(const KernelScene& scene, const Path& path, const LightControls& controls) {
    if (controls.light_link == NO_LINK) {
        return true;
    }
    return path.last.copy == NONE ? is_in_link(scene, controls.light_link, path.last.source)
                                  : is_copy_in_link(scene, controls.light_link, path.last.copy);
}

// If the path's shadow ray `index` has hit a copy that its shadow link leaves out, makes that ray start
// beyond the hit when it is traced again, and returns true.
KERNEL_FN bool skip_unlinked_occluder(const KernelScene& scene, Path& path, u32 index, const Hit& hit) {
    constexpr f32 STEPS_BEYOND = 16.0f;
    ShadowLight& light = path.shadow_lights[index];
    if (light.link() == NO_LINK || is_copy_in_link(scene, light.link(), hit.copy)) {
        return false;
    }
    // That copy keeps scattered rays from this light, so the light sample counts in full.
    light = ShadowLight::of(light.group(), light.link(), 1.0f);
    path.last.t_min = max(hit.t, path.last.t_min) * (1.0f + STEPS_BEYOND * F32_STEP) + LEAST_DIVISOR;
    return true;
}

// Adds light that a scattered ray has found, from a light with controls. `t_occluder` is where something
// blocks the way to that light, or `FAR`.
KERNEL_FN void add_controlled_light(const KernelScene& scene, const SampleJob& job, Path& path,
                                    const LightControls& controls, Vec3 light, f32 t_occluder) {
    if (!shines_on_last(scene, path, controls)) {
        return;
    }
    if (t_occluder < FAR) {
        light = light * lerp(make_vec3(1.0f), controls.shadow_color, shadow_strength(controls, t_occluder));
    }
    FirstScattering scattering = first_scattering(path);
    if (controls.flags & CONTROL_MULTIPLIERS) {
        const Multiplier multiplier = mix_multipliers(controls, path.last.diffuse_share());
        light = light * multiplier.factor;
        if (path.bounce == 1) {
            scattering.diffuse_share = multiplier.diffuse_share;
        }
    }
    add_scattered_light(job, path, light, scattering, controls.group);
}
