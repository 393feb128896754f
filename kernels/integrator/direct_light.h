// Next-event estimation: aims the shadow rays of a surface or of a point in a medium, and adds the light of
// those that get through.
#pragma once
#include "integrator/light_controls.h"
#include "integrator/medium.h"
#include "integrator/mis.h"
#include "integrator/overlap.h"
#include "light/domes.h"
#include "light/lights.h"
#include "volume/media.h"

// Adds light that has reached the path's last surface from this direction, and of which this share is
// diffuse.
KERNEL_FN void add_direct_light(const SampleJob& job, Path& path, Vec3 light, Vec3 direction, Vec3 diffuse,
                                u32 group) {
    if (path.is_on_catcher()) {
        add_catcher_light(catcher_shadowed_light(path.film_pixel(job)), light);
        path.film_pixel(job).add(SUM_SHADOW, SHADOW_ARRIVED, light);
        return;
    }
    FirstScattering scattering = first_scattering(path);
    if (PASSES && path.bounce == 1 && !path.has_left_subsurface() && scattering.kind != FIRST_IN_MEDIUM) {
        scattering = {diffuse, path.passes_through(direction) ? FIRST_TRANSMITTED : FIRST_REFLECTED};
    }
    add_scattered_light(job, path, light, scattering, group);
}

// A shadow ray for indirect light plays Russian roulette if it could add less than this share of what its
// path has gathered already.
constexpr f32 FAINT_SHARE = 0.25f;

// The probability that a shadow ray with this contribution is traced.
KERNEL_FN f32 shadow_ray_probability(const Path& path, Vec3 contribution) {
    const f32 faint = path.bounce > 1 ? FAINT_SHARE * max_component(path.radiance) : 0.0f;
    return max_component(contribution) < faint ? max_component(contribution) / faint : 1.0f;
}

// Makes a light sample into the path's shadow ray `index`, unless it would add nothing.
template <class AnyBsdf>
KERNEL_FN void aim_shadow_ray(const KernelScene& scene, const SampleJob& job, Path& path,
                              const SurfaceInteraction& surface, const Basis& basis, const AnyBsdf& bsdf,
                              u32 index, LightSample light, u32 alpha_seed) {
    const bool transmitted = !(dot(light.direction, surface.geometric_normal) > 0.0f);
    const Vec3 wi = basis.to_local(light.direction);
    const BsdfEval eval = bsdf.evaluate(wi, transmitted);
    const Vec3 arriving =
        RICH ? light.weight * medium_transmittance(scene, path.last.medium(transmitted), light.distance)
             : light.weight;
    const u32 controls = LUX && light.controls ? light.controls->flags : 0u;
    if ((controls & CONTROL_LINKS) && !shines_on_last(scene, path, *light.controls)) {
        return;
    }

    // With a shadow link, the MIS weight holds only if the ray passes through no copy.
    const u32 link = controls & CONTROL_LINKS ? light.controls->shadow_link : NO_LINK;
    const f32 weight = mis_weight_of_light_sample(job, path, light.pdf, eval.pdf);
    Vec3 contribution = path.throughput * eval.value * arriving * (link == NO_LINK ? weight : 1.0f);
    Vec3 diffuse = diffuse_share(eval);
    if (controls & CONTROL_MULTIPLIERS) {
        const Multiplier multiplier =
            mix_multipliers(*light.controls, diffuse_lobes_share(bsdf, eval, wi, transmitted));
        contribution = contribution * multiplier.factor;
        diffuse = multiplier.diffuse_share;
    }
    if (!(max_component(contribution) > 0.0f && is_finite(contribution))) {
        return;
    }
    const bool is_in_media = has_media(scene) && path.last.medium(transmitted) == NONE;
    const Ray to_light = {path.origin, 0.0f, light.direction, light.distance};
    if (is_in_media) {
        contribution = contribution * air_transmittance(scene, to_light, alpha_seed);
    }
    const f32 probability = shadow_ray_probability(path, contribution);
    if (probability < 1.0f) {
        if (!(to_unit_float(hash(~alpha_seed)) < probability)) {
            return;
        }
        contribution = contribution / probability;
    }
    if (path.is_on_catcher()) {
        add_catcher_light(catcher_unshadowed_light(path.film_pixel(job)), contribution);
        path.film_pixel(job).add(SUM_SHADOW, SHADOW_POSSIBLE, contribution);
    }

    // A volume casts a shadow on a catcher, whereas the air is in its plate already.
    if (is_in_media) {
        contribution = contribution * volume_transmittance(scene, to_light, link, alpha_seed);
        if (!(max_component(contribution) > 0.0f)) {
            return;
        }
    }

    // A shadow's colour arrives whatever is in the way, and the shadow ray carries the rest.
    if (controls & CONTROL_SHADOWS) {
        const Vec3 color = light.controls->shadow_color;
        const Vec3 unshadowed = contribution * color * (link == NO_LINK ? 1.0f : weight);
        add_direct_light(job, path, unshadowed, light.direction, diffuse, light.group);
        contribution = contribution * (make_vec3(1.0f) - color);
        if (!(max_component(contribution) > 0.0f)) {
            return;
        }
    }

    // From the far side, the ray must end where it would have from the near side: just short of an emitter.
    if (RICH && transmitted && light.distance < FAR) {
        const Vec3 to_end = light.direction * light.distance - (surface.far_origin - path.origin);
        light.direction = normalize(to_end);
        light.distance = length(to_end);
    }

    if (controls & CONTROL_SHADOWS) {
        const f32 reach = sample_shadow_reach(*light.controls, to_unit_float(hash(alpha_seed)));
        light.distance = min(light.distance, max(reach, LEAST_DIVISOR));
    }

    // Constant indices keep the path in registers.
    const ShadowRay shadow = {light.direction, light.distance, contribution, alpha_seed};
    const ShadowLight of_light = PASSES || LUX ? ShadowLight::of(light.group, link, weight) : ShadowLight{};
    if (index == SHADOW_TO_LIGHT) {
        path.shadows[SHADOW_TO_LIGHT] = shadow;
        path.shadow_lights[SHADOW_TO_LIGHT] = of_light;
        path.splits.shadow_diffuse[SHADOW_TO_LIGHT] = diffuse;
    } else {
        path.shadows[SHADOW_TO_ENVIRONMENT] = shadow;
        path.shadow_lights[SHADOW_TO_ENVIRONMENT] = of_light;
        path.splits.shadow_diffuse[SHADOW_TO_ENVIRONMENT] = diffuse;
    }
}

// Samples one of the lights, which `u_light` chooses, and the environment.
template <class AnyBsdf>
KERNEL_FN void sample_direct_light(const KernelScene& scene, const SampleJob& job, Path& path,
                                   const SurfaceInteraction& surface, const Basis& basis, const AnyBsdf& bsdf,
                                   f32 u_light) {
    for (u32 index = 0; index < SHADOW_RAYS; ++index) {
        const Vec2 u = path.sampler.next_2d();
        const u32 seed = path.sampler.next_bits();
        const bool to_light = index == SHADOW_TO_LIGHT;
        LightSample light;
        if (to_light && has_lights(scene)) {
            // Emissive meshes do not light a catcher: the plate lacks their light, and they would shadow
            // themselves.
            light = sample_lights(scene, path.receiver(), {u_light, seed}, u, !path.is_on_catcher());
        } else if (!to_light && LUX && scene.dome_count) {
            light = sample_domes(scene.domes, scene.dome_count, u, path.is_on_catcher(), basis.z);
        } else if (!to_light && scene.environment.texels) {
            light = sample_environment(scene.environment, u);
            light.group = scene.sky_group;
        } else if (!to_light && path.is_on_catcher()) {
            light = sample_constant_environment(scene.environment, basis, u);
        } else {
            continue;
        }
        aim_shadow_ray(scene, job, path, surface, basis, bsdf, index, light, seed);
    }
}

// Adds the light of the path's shadow ray `index`, which has hit nothing.
KERNEL_FN void add_unoccluded_light(const SampleJob& job, Path& path, u32 index) {
    // A GPU reads a copy of the whole ray in wide loads, and the fields of a reference one by one.
    const ShadowRay shadow = path.shadows[index];
    const Vec3 diffuse = PASSES ? path.splits.shadow_diffuse[index] : make_vec3(0.0f);
    const ShadowLight light = path.shadow_lights[index];
    const Vec3 contribution =
        light.link() == NO_LINK ? shadow.contribution : shadow.contribution * light.weight();
    add_direct_light(job, path, contribution, shadow.direction, diffuse, light.group());
}

// Takes what the path's shadow ray `index` has found. Returns false if it must be traced again.
KERNEL_FN bool finish_shadow_ray(const KernelScene& scene, const SampleJob& job, Path& path, u32 index,
                                 const Hit& hit) {
    const ShadowRay& shadow = path.shadows[index];
    const bool is_skipped = RICH && is_hit(hit) &&
                            (skip_repeated_surface(scene, path, hit, shadow.direction) ||
                             skip_unlinked_occluder(scene, path, index, hit));
    if (is_skipped && path.last.t_min < shadow.distance) {
        return false;
    }
    if (is_miss(hit) || is_skipped) {
        add_unoccluded_light(job, path, index);
    }
    if (RICH) {
        path.last.t_min = 0.0f;
    }
    return true;
}
