// Next-event estimation: aims a surface's shadow rays, and adds the light of those that get through.
#pragma once
#include "integrator/medium.h"
#include "integrator/mis.h"
#include "integrator/radiance.h"
#include "light/environment.h"
#include "light/lights.h"

// Draws a constant environment by the cosine, for a catcher, which scatters no ray that would find it.
KERNEL_FN LightSample sample_constant_environment(const Environment& environment, const Basis& basis,
                                                  Vec2 u) {
    const Vec3 direction = basis.to_world(sample_cosine_hemisphere(u));
    const f32 cosine = safe_sqrt(1.0f - u.x);
    return {direction, FAR, environment.color * (PI / cosine), 0.0f};
}

// Makes a light sample into the path's shadow ray `index`, unless it would add nothing.
KERNEL_FN void aim_shadow_ray(const KernelScene& scene, const SampleJob& job, Path& path,
                              const SurfaceInteraction& surface, const Basis& basis, const Bsdf& bsdf,
                              u32 index, LightSample light, u32 alpha_seed) {
    const bool transmitted = !(dot(light.direction, surface.geometric_normal) > 0.0f);
    const BsdfEval eval = bsdf.evaluate(basis.to_local(light.direction), transmitted);
    const Vec3 arriving =
        RICH ? light.weight * medium_transmittance(scene, path.last.medium(transmitted), light.distance)
             : light.weight;
    const Vec3 contribution =
        path.throughput * eval.value * arriving * mis_weight_of_light_sample(job, path, light.pdf, eval.pdf);
    if (!(max_component(contribution) > 0.0f && is_finite(contribution))) {
        return;
    }
    if (path.is_on_catcher()) {
        catcher_unshadowed_light(path.film_pixel(job)) += average(contribution);
    }
    const Vec3 diffuse = diffuse_share(eval);

    // From the far side, the ray must end where it would have from the near side: just short of an emitter.
    if (RICH && transmitted && light.distance < FAR) {
        const Vec3 to_end = light.direction * light.distance - (surface.far_origin - path.origin);
        light.direction = normalize(to_end);
        light.distance = length(to_end);
    }

    // Constant indices keep the path in registers.
    const ShadowRay shadow = {light.direction, light.distance, contribution, alpha_seed};
    if (index == SHADOW_TO_LIGHT) {
        path.shadows[SHADOW_TO_LIGHT] = shadow;
        path.splits.shadow_diffuse[SHADOW_TO_LIGHT] = diffuse;
    } else {
        path.shadows[SHADOW_TO_ENVIRONMENT] = shadow;
        path.splits.shadow_diffuse[SHADOW_TO_ENVIRONMENT] = diffuse;
    }
}

// Samples one of the lights, which `u_light` chooses, and the environment.
KERNEL_FN void sample_direct_light(const KernelScene& scene, const SampleJob& job, Path& path,
                                   const SurfaceInteraction& surface, const Basis& basis, const Bsdf& bsdf,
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
        } else if (!to_light && scene.environment.texels) {
            light = sample_environment(scene.environment, u);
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
    if (path.is_on_catcher()) {
        catcher_shadowed_light(path.film_pixel(job)) += average(shadow.contribution);
    } else if (PASSES && path.bounce == 1) {
        const bool transmitted = path.passes_through(shadow.direction);
        add_scattered_light(job, path, shadow.contribution, {path.splits.shadow_diffuse[index], transmitted});
    } else {
        add_scattered_light(job, path, shadow.contribution, first_scattering(path));
    }
}
