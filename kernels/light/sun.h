// Suns: lights that are infinitely far away, with or without a disc.
#pragma once
#include "light/sample.h"
#include "util/random.h"
#include "util/features.h"

// Suns share one shadow ray with the nearer lights, and evenly, since a roof can hide the brightest sun.
KERNEL_FN f32 chance_of_suns(const KernelScene& scene) { return !(scene.sun_total > 0.0f) ? 0.0f : RICH && scene.light_nodes ? 0.5f : 1.0f; }

KERNEL_FN f32 chance_of_sun(const KernelScene& scene, const Light& sun) { return chance_of_suns(scene) * mean(sun.power) / scene.sun_total; }
KERNEL_FN f32 sun_disc_pdf(const Light& sun) { return 1.0f / (2.0f * PI * sun.spread); }

// Picks one in proportion to its power.
KERNEL_FN LightSample sample_suns(const KernelScene& scene, f32 pick, Vec2 u) {
    u32 chosen = 0;
    f32 remaining = pick * scene.sun_total;
    for (u32 i = 0; i < scene.sun_count && remaining >= 0.0f; ++i) {
        const f32 share = mean(scene.lights[i].power);
        if (share > 0.0f) chosen = i;
        remaining -= share;
    }
    const Light& sun = scene.lights[chosen];
    const f32 chance = chance_of_sun(scene, sun);
    return {Basis(-sun.direction).to_world(sample_cone(sun.spread, u)), FAR, sun.power / chance, sun.spread > 0.0f ? chance * sun_disc_pdf(sun) : 0.0f};
}

// Calls `found(sun, radiance, pdf)` for each disc in this direction.
template <class Found> KERNEL_FN void suns_towards(const KernelScene& scene, Vec3 direction, Found found) {
    for (u32 i = 0; i < scene.sun_count; ++i) {
        const Light& sun = scene.lights[i];
        const Vec3 chord = direction + sun.direction;
        if (0.5f * dot(chord, chord) < sun.spread && mean(sun.power) > 0.0f) found(sun, sun.power * sun_disc_pdf(sun), chance_of_sun(scene, sun) * sun_disc_pdf(sun));
    }
}
