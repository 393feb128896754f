// Suns, points and spots, as KHR_lights_punctual defines them. A sun may also have a disc.
#pragma once
#include "layout.h"
#include "light/sample.h"
#include "random.h"

// The irradiance on a surface at `position` that faces the lamp.
KERNEL_FN Vec3 lamp_irradiance(const Lamp& lamp, Vec3 position) {
    if (lamp.kind == LAMP_SUN) return lamp.power;
    const Vec3 away = position - lamp.position;
    const f32 distance2 = greater(dot(away, away), 1e-20f);
    const f32 cone = square(saturate01(dot(away, lamp.direction) / root(distance2) * lamp.cone_scale + lamp.cone_offset));
    const f32 window = lamp.range > 0.0f ? saturate01(1.0f - square(distance2 / square(lamp.range))) : 1.0f;
    return lamp.power * (cone * window / distance2);
}

KERNEL_FN f32 total_irradiance(const Scene& scene, Vec3 position) {
    f32 total = 0.0f;
    for (u32 i = 0; i < scene.lamp_count; ++i) total += mean(lamp_irradiance(scene.lamps[i], position));
    return total;
}

KERNEL_FN f32 sun_disc_pdf(const Lamp& sun) { return 1.0f / (2.0f * PI * sun.spread); }

// Picks one lamp, in proportion to its share of `total`, the irradiance of them all.
KERNEL_FN LightSample sample_lamps(const Scene& scene, Vec3 position, f32 total, f32 pick, Vec2 u) {
    u32 chosen = 0;
    f32 remaining = pick * total;
    for (u32 i = 0; i < scene.lamp_count && remaining >= 0.0f; ++i) {
        const f32 share = mean(lamp_irradiance(scene.lamps[i], position));
        if (share > 0.0f) chosen = i;
        remaining -= share;
    }
    const Lamp& lamp = scene.lamps[chosen];
    const Vec3 irradiance = lamp_irradiance(lamp, position);
    const f32 chance = mean(irradiance) / total;
    if (lamp.kind == LAMP_SUN) {
        const Vec3 direction = Basis(-lamp.direction).to_world(sample_cone(lamp.spread, u));
        return {direction, FAR, irradiance / chance, lamp.spread > 0.0f ? chance * sun_disc_pdf(lamp) : 0.0f};
    }
    const Vec3 towards = lamp.position - position;
    return {unit_or(towards, lamp.direction), length(towards), irradiance / chance, 0.0f};
}

// The light of the suns' discs along a ray that was scattered with density `pdf`, weighted by MIS.
KERNEL_FN Vec3 suns_towards(const Scene& scene, Vec3 direction, f32 total, f32 pdf) {
    Vec3 sum = splat(0.0f);
    for (u32 i = 0; i < scene.lamp_count; ++i) {
        const Lamp& lamp = scene.lamps[i];
        const Vec3 chord = direction + lamp.direction;
        if (lamp.kind != LAMP_SUN || !(0.5f * dot(chord, chord) < lamp.spread) || !(total > 0.0f)) continue;
        sum += lamp.power * (sun_disc_pdf(lamp) * mis_weight(pdf, mean(lamp.power) / total * sun_disc_pdf(lamp)));
    }
    return sum;
}
