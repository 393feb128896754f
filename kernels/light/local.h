// The analytic lights that have a position: points and spots as KHR_lights_punctual defines them, one-sided
// rectangles and discs, spheres, and the shapes of round.h. None of them casts a shadow.
//
// `to_light` is the vector from a point to the light's centre.
#pragma once
#include "light/round.h"
#include "light/shaping.h"

KERNEL_FN bool is_disc(const Light& light) {
    return LUX && light.kind == LIGHT_DISC;
}

KERNEL_FN bool is_flat(const Light& light) {
    return light.kind == LIGHT_RECTANGLE || is_disc(light);
}

KERNEL_FN bool is_round(const Light& light) {
    return LUX && (light.kind == LIGHT_CYLINDER || light.kind == LIGHT_ELLIPSOID);
}

// The radiance of a light that has an area, before any shaping or texture.
KERNEL_FN Vec3 area_light_radiance(const Light& light) {
    return light.power / light.area;
}

KERNEL_FN LightSample sample_sphere_light(const Light& light, Vec3 to_light, Vec2 u) {
    const f32 spread = sphere_spread(light.radius, to_light);
    if (!(spread > 0.0f)) {
        return {};
    }
    const Vec3 direction = Basis(normalize(to_light)).to_world(sample_cone(spread, u));
    const f32 distance = distance_to_sphere(light.radius, to_light, direction);
    return {direction, distance, area_light_radiance(light) * cone_solid_angle(spread), cone_pdf(spread)};
}

// A uniform point of a flat light, counted from its centre.
KERNEL_FN Vec3 sample_flat_light(const Light& light, Vec2 u) {
    Vec2 point = {2.0f * u.x - 1.0f, 2.0f * u.y - 1.0f};
    if (is_disc(light)) {
        point = Vec2{cos_turns(u.y), sin_turns(u.y)} * safe_sqrt(u.x);
    }
    return light.axes[0] * point.x + light.axes[1] * point.y;
}

// Draws a direction to a light, and leaves out any shaping or texture.
KERNEL_FN LightSample sample_light_shape(const Light& light, Vec3 to_light, Vec2 u) {
    if (light.kind == LIGHT_SPHERE) {
        return sample_sphere_light(light, to_light, u);
    }
    if (is_round(light)) {
        const SeenPoint point = sample_round_light(light, to_light, u);
        if (!(point.pdf > 0.0f)) {
            return {};
        }
        return {point.direction, point.distance, area_light_radiance(light) / point.pdf, point.pdf};
    }

    // A flat light is sampled by area, and from then on is much like a point.
    if (is_flat(light)) {
        to_light += sample_flat_light(light, u);
    }
    const Vec3 direction = normalize_or(to_light, light.direction);
    const f32 distance2 = max(length_squared(to_light), LEAST_DIVISOR);
    const f32 cosine = -dot(direction, light.direction);
    if (is_flat(light)) {
        if (!(cosine > 0.0f)) {
            return {};
        }
        return {direction, safe_sqrt(distance2), light.power * (cosine / distance2),
                distance2 / (cosine * light.area)};
    }

    // A point fades to the edge of its cone, and to the end of its range.
    const f32 cone_falloff = square(clamp01(cosine * light.cone_scale + light.cone_offset));
    const f32 range_falloff =
        light.range > 0.0f ? clamp01(1.0f - square(distance2 / square(light.range))) : 1.0f;
    return {direction, safe_sqrt(distance2), light.power * (cone_falloff * range_falloff / distance2), 0.0f};
}

KERNEL_FN LightSample sample_local_light(const Light& light, const f32* tables, Vec3 position, Vec2 u) {
    LightSample sample = sample_light_shape(light, light.position - position, u);
    sample.weight =
        shaped_and_textured(light, tables, position, sample.direction, sample.distance, sample.weight);
    sample.controls = active_controls(light.controls);
    sample.group = light.controls.group;
    return sample;
}

// Where a ray crosses a light that has an area.
struct LightHit {
    f32 t;
    // The density with which `sample_local_light` draws this direction, or zero if the ray misses.
    f32 pdf;
};

KERNEL_FN LightHit intersect_sphere_light(const Light& light, Vec3 to_light, Vec3 direction) {
    const f32 spread = sphere_spread(light.radius, to_light);
    if (!(spread > 0.0f && meets_sphere(light.radius, to_light, direction))) {
        return {};
    }
    return {distance_to_sphere(light.radius, to_light, direction), cone_pdf(spread)};
}

KERNEL_FN LightHit intersect_flat_light(const Light& light, Vec3 to_light, Vec3 direction) {
    const f32 cosine = -dot(direction, light.direction);
    const f32 t = -dot(to_light, light.direction) / cosine;
    if (!(cosine > 0.0f && t > 0.0f)) {
        return {};
    }
    const Vec2 point = flat_coordinates(light, direction * t - to_light);
    const bool is_inside = is_disc(light) ? square(point.x) + square(point.y) < 1.0f
                                          : abs(point.x) < 1.0f && abs(point.y) < 1.0f;
    return is_inside ? LightHit{t, square(t) / (cosine * light.area)} : LightHit{};
}

KERNEL_FN LightHit intersect_area_light(const Light& light, Vec3 origin, Vec3 direction) {
    const Vec3 to_light = light.position - origin;
    if (light.kind == LIGHT_SPHERE) {
        return intersect_sphere_light(light, to_light, direction);
    }
    if (is_round(light)) {
        const SeenPoint point = intersect_round_light(light, to_light, direction);
        return {point.distance, point.pdf};
    }
    return intersect_flat_light(light, to_light, direction);
}
