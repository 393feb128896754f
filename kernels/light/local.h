// The analytic lights that have a position: points and spots as KHR_lights_punctual defines them, spheres,
// and one-sided rectangles. None of them casts a shadow.
//
// `to_light` is the vector from a point to the light's centre.
#pragma once
#include "layout.h"
#include "light/sample.h"
#include "util/sampling.h"

// One minus the cosine of a sphere's angular radius, or zero from inside it.
KERNEL_FN f32 sphere_spread(const Light& light, Vec3 to_light) {
    const f32 sine2 = square(light.radius) / length_squared(to_light);
    return sine2 < 1.0f ? sine2 / (1.0f + safe_sqrt(1.0f - sine2)) : 0.0f;
}

// The distance along a direction that is known to meet the sphere.
KERNEL_FN f32 distance_to_sphere(const Light& light, Vec3 to_light, Vec3 direction) {
    const Vec3 off_axis = cross(to_light, direction);
    return dot(to_light, direction) - safe_sqrt(square(light.radius) - length_squared(off_axis));
}

KERNEL_FN f32 rectangle_area(const Light& light) {
    return 4.0f * length(light.sides[0]) * length(light.sides[1]);
}

// The radiance of a sphere or a rectangle.
KERNEL_FN Vec3 area_light_radiance(const Light& light) {
    return light.power / (light.kind == LIGHT_SPHERE ? PI * square(light.radius) : rectangle_area(light));
}

KERNEL_FN LightSample sample_sphere_light(const Light& light, Vec3 to_light, Vec2 u) {
    const f32 spread = sphere_spread(light, to_light);
    if (!(spread > 0.0f)) {
        return {};
    }
    const Vec3 direction = Basis(normalize(to_light)).to_world(sample_cone(spread, u));
    const f32 distance = distance_to_sphere(light, to_light, direction);
    return {direction, distance, area_light_radiance(light) * cone_solid_angle(spread), cone_pdf(spread)};
}

KERNEL_FN LightSample sample_local_light(const Light& light, Vec3 position, Vec2 u) {
    Vec3 to_light = light.position - position;
    if (light.kind == LIGHT_SPHERE) {
        return sample_sphere_light(light, to_light, u);
    }

    // A rectangle is sampled by area, and from then on is much like a point.
    if (light.kind == LIGHT_RECTANGLE) {
        to_light += light.sides[0] * (2.0f * u.x - 1.0f) + light.sides[1] * (2.0f * u.y - 1.0f);
    }
    const Vec3 direction = normalize_or(to_light, light.direction);
    const f32 distance2 = max(length_squared(to_light), LEAST_DIVISOR);
    const f32 cosine = -dot(direction, light.direction);
    if (light.kind == LIGHT_RECTANGLE) {
        if (!(cosine > 0.0f)) {
            return {};
        }
        return {direction, safe_sqrt(distance2), light.power * (cosine / distance2),
                distance2 / (cosine * rectangle_area(light))};
    }

    // A point fades to the edge of its cone, and to the end of its range.
    const f32 cone_falloff = square(clamp01(cosine * light.cone_scale + light.cone_offset));
    const f32 range_falloff =
        light.range > 0.0f ? clamp01(1.0f - square(distance2 / square(light.range))) : 1.0f;
    return {direction, safe_sqrt(distance2), light.power * (cone_falloff * range_falloff / distance2), 0.0f};
}

// Where a ray crosses a sphere or a rectangle.
struct LightHit {
    f32 t;
    // The density with which `sample_local_light` draws this direction, or zero if the ray misses.
    f32 pdf;
};

KERNEL_FN LightHit intersect_sphere_light(const Light& light, Vec3 to_light, Vec3 direction) {
    const Vec3 off_axis = cross(to_light, direction);
    const f32 spread = sphere_spread(light, to_light);
    if (!(spread > 0.0f && dot(to_light, direction) > 0.0f &&
          length_squared(off_axis) < square(light.radius))) {
        return {};
    }
    return {distance_to_sphere(light, to_light, direction), cone_pdf(spread)};
}

KERNEL_FN LightHit intersect_rectangle_light(const Light& light, Vec3 to_light, Vec3 direction) {
    const f32 cosine = -dot(direction, light.direction);
    const f32 t = -dot(to_light, light.direction) / cosine;
    if (!(cosine > 0.0f && t > 0.0f)) {
        return {};
    }
    for (const Vec3& side : light.sides) {
        if (!(abs(dot(direction * t - to_light, side)) < length_squared(side))) {
            return {};
        }
    }
    return {t, square(t) / (cosine * rectangle_area(light))};
}

KERNEL_FN LightHit intersect_area_light(const Light& light, Vec3 origin, Vec3 direction) {
    const Vec3 to_light = light.position - origin;
    if (light.kind == LIGHT_SPHERE) {
        return intersect_sphere_light(light, to_light, direction);
    }
    return intersect_rectangle_light(light, to_light, direction);
}
