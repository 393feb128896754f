// Points and spots as KHR_lights_punctual defines them, spheres, and one-sided rectangles. None casts a shadow.
#pragma once
#include "layout.h"
#include "light/sample.h"
#include "util/random.h"

// One minus the cosine of a sphere's angular radius; zero from inside it.
KERNEL_FN f32 sphere_spread(const Light& lamp, Vec3 towards) {
    const f32 sine2 = square(lamp.radius) / dot(towards, towards);
    return sine2 < 1.0f ? sine2 / (1.0f + root(1.0f - sine2)) : 0.0f;
}

KERNEL_FN f32 rectangle_area(const Light& lamp) { return 4.0f * length(lamp.sides[0]) * length(lamp.sides[1]); }

KERNEL_FN Vec3 lamp_radiance(const Light& lamp) { return lamp.power / (lamp.kind == LIGHT_SPHERE ? PI * square(lamp.radius) : rectangle_area(lamp)); }

KERNEL_FN f32 to_sphere(const Light& lamp, Vec3 towards, Vec3 direction) {
    const Vec3 aside = cross(towards, direction);
    return dot(towards, direction) - root(square(lamp.radius) - dot(aside, aside));
}

KERNEL_FN LightSample sample_lamp(const Light& lamp, Vec3 position, Vec2 u) {
    Vec3 towards = lamp.position - position;
    if (lamp.kind == LIGHT_SPHERE) {
        const f32 spread = sphere_spread(lamp, towards);
        if (!(spread > 0.0f)) return {};
        const Vec3 direction = Basis(unit(towards)).to_world(sample_cone(spread, u));
        return {direction, to_sphere(lamp, towards, direction), lamp_radiance(lamp) * (2.0f * PI * spread), 1.0f / (2.0f * PI * spread)};
    }
    if (lamp.kind == LIGHT_RECTANGLE) towards += lamp.sides[0] * (2.0f * u.x - 1.0f) + lamp.sides[1] * (2.0f * u.y - 1.0f);
    const Vec3 direction = unit_or(towards, lamp.direction);
    const f32 distance2 = greater(dot(towards, towards), 1e-20f), cosine = -dot(direction, lamp.direction);
    if (lamp.kind == LIGHT_RECTANGLE) {
        if (!(cosine > 0.0f)) return {};
        return {direction, root(distance2), lamp.power * (cosine / distance2), distance2 / (cosine * rectangle_area(lamp))};
    }
    const f32 cone = square(saturate01(cosine * lamp.cone_scale + lamp.cone_offset));
    const f32 window = lamp.range > 0.0f ? saturate01(1.0f - square(distance2 / square(lamp.range))) : 1.0f;
    return {direction, root(distance2), lamp.power * (cone * window / distance2), 0.0f};
}

struct LampCrossing {
    f32 t;
    // With which `sample_lamp` draws this direction; zero if the ray misses.
    f32 pdf;
};

KERNEL_FN LampCrossing cross_lamp(const Light& lamp, Vec3 origin, Vec3 direction) {
    const Vec3 towards = lamp.position - origin;
    if (lamp.kind == LIGHT_SPHERE) {
        const Vec3 aside = cross(towards, direction);
        const f32 spread = sphere_spread(lamp, towards);
        if (!(spread > 0.0f && dot(towards, direction) > 0.0f && dot(aside, aside) < square(lamp.radius))) return {};
        return {to_sphere(lamp, towards, direction), 1.0f / (2.0f * PI * spread)};
    }
    const f32 cosine = -dot(direction, lamp.direction), t = -dot(towards, lamp.direction) / cosine;
    if (!(cosine > 0.0f && t > 0.0f)) return {};
    for (const Vec3& side : lamp.sides)
        if (!(absolute(dot(direction * t - towards, side)) < dot(side, side))) return {};
    return {t, square(t) / (cosine * rectangle_area(lamp))};
}
