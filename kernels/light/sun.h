// Suns: lights that are infinitely far away, with or without a disc.
#pragma once
#include "light/shaping.h"
#include "util/sampling.h"

// The probability that a light sample goes to the suns. They share one shadow ray with the nearer lights, and
// evenly, since a roof can hide the brightest sun.
KERNEL_FN f32 probability_of_suns(const KernelScene& scene) {
    if (!(scene.sun_total > 0.0f)) {
        return 0.0f;
    }
    return RICH && scene.light_nodes ? 0.5f : 1.0f;
}

KERNEL_FN f32 probability_of_sun(const KernelScene& scene, const Light& sun) {
    return probability_of_suns(scene) * average(sun.power) / scene.sun_total;
}

// Chooses a sun in proportion to its power, and draws a direction to its disc.
KERNEL_FN LightSample sample_suns(const KernelScene& scene, f32 u_sun, Vec2 u) {
    u32 chosen = 0;
    f32 remaining = u_sun * scene.sun_total;
    for (u32 i = 0; i < scene.sun_count && remaining >= 0.0f; ++i) {
        const f32 power = average(scene.lights[i].power);
        if (power > 0.0f) {
            chosen = i;
        }
        remaining -= power;
    }

    const Light& sun = scene.lights[chosen];
    const f32 probability = probability_of_sun(scene, sun);
    const Vec3 direction = Basis(-sun.direction).to_world(sample_cone(sun.spread, u));
    return {direction,
            FAR,
            shaped(sun, scene.light_tables, direction, sun.power) / probability,
            sun.spread > 0.0f ? probability * cone_pdf(sun.spread) : 0.0f,
            active_controls(sun.controls),
            sun.controls.group};
}

// Calls `visit(sun, radiance, pdf)` for each sun whose disc is in this direction.
template <class Visit>
KERNEL_FN void for_each_sun_towards(const KernelScene& scene, Vec3 direction, Visit visit) {
    for (u32 i = 0; i < scene.sun_count; ++i) {
        const Light& sun = scene.lights[i];
        // Half of the squared chord is one minus the cosine, without the rounding of a small angle's cosine.
        const Vec3 chord = direction + sun.direction;
        if (0.5f * length_squared(chord) < sun.spread && average(sun.power) > 0.0f) {
            const f32 disc_pdf = cone_pdf(sun.spread);
            const Vec3 radiance = shaped(sun, scene.light_tables, direction, sun.power * disc_pdf);
            visit(sun, radiance, probability_of_sun(scene, sun) * disc_pdf);
        }
    }
}
