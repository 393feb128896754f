// How a light varies with the direction that it leaves in, as UsdLux's ShapingAPI defines that, and over the
// face of a rectangle. `tables` is `KernelScene::light_tables`.
#pragma once
#include "light/sample.h"
#include "util/affine.h"
#include "util/texture.h"

// The share that passes a cone, at an angle from its axis. The soft edge is a smoothstep in that angle.
KERNEL_FN f32 cone_factor(const LightShaping& shaping, f32 off_axis) {
    if (off_axis <= shaping.cone_start) {
        return 1.0f;
    }
    const f32 t =
        clamp01((shaping.cone_end - off_axis) / safe_divisor(shaping.cone_end - shaping.cone_start));
    return t * t * (3.0f - 2.0f * t);
}

// Where an angle lies among at least two rising angles.
struct AngleInterval {
    u32 lower;
    // The weight of the angle after that one.
    f32 weight;
};

KERNEL_FN AngleInterval find_angle(const f32* angles, u32 count, f32 angle) {
    const u32 lower = find_interval(angles, count - 1, angle);
    return {lower, clamp01((angle - angles[lower]) / safe_divisor(angles[lower + 1] - angles[lower]))};
}

// Interpolates an IES profile. It is dark outside its vertical angles.
KERNEL_FN f32 profile_factor(const LightGrid& profile, const f32* tables, f32 vertical, f32 horizontal) {
    const f32* verticals = tables + profile.start;
    const f32* horizontals = verticals + profile.columns;
    if (!(vertical >= verticals[0] && vertical <= verticals[profile.columns - 1])) {
        return 0.0f;
    }
    const AngleInterval column = find_angle(verticals, profile.columns, vertical);
    const AngleInterval row = find_angle(horizontals, profile.rows, horizontal);
    const f32* first = horizontals + profile.rows + row.lower * profile.columns + column.lower;
    const f32* second = first + profile.columns;
    return lerp(lerp(first[0], first[1], column.weight), lerp(second[0], second[1], column.weight),
                row.weight);
}

// What multiplies the light that is found by looking in this direction.
NOINLINE_FN Vec3 shaping_factor(const LightShaping& shaping, const f32* tables, Vec3 direction) {
    // The light shines along its -Z, so a point on its axis looks along its +Z.
    const Vec3 local = transform_by_rows(shaping.axes, direction);
    const f32 off_axis = min(atan2(safe_sqrt(square(local.x) + square(local.y)), local.z), PI);
    Vec3 factor = make_vec3(cone_factor(shaping, off_axis));
    if (shaping.focus > 0.0f) {
        const f32 focused = pow(min(abs(local.z), 1.0f), shaping.focus);
        factor = factor * lerp(shaping.focus_tint, make_vec3(1.0f), focused);
    }
    if (shaping.profile.columns) {
        const f32 vertical = off_axis * shaping.angle_scale + shaping.angle_offset;
        const f32 azimuth = atan2(local.y, local.x);
        const f32 horizontal = azimuth < 0.0f ? azimuth + 2.0f * PI : azimuth;
        factor = factor * profile_factor(shaping.profile, tables, vertical, horizontal);
    }
    return factor;
}

// A point of a flat light's plane, in multiples of the light's two axes.
KERNEL_FN Vec2 flat_coordinates(const Light& light, Vec3 from_centre) {
    const Vec3 across_y = cross(light.axes[1], light.direction);
    const Vec3 across_x = cross(light.axes[0], light.direction);
    return {dot(from_centre, across_y) / dot(light.axes[0], across_y),
            dot(from_centre, across_x) / dot(light.axes[1], across_x)};
}

// A rectangle's texture, whose top left corner is at the light's +X and +Y.
NOINLINE_FN Vec3 texture_factor(const Light& light, const f32* tables, Vec3 from_centre) {
    const LightGrid texture = light.texture;
    const auto texel = [&](int x, int y) {
        const u64 row = wrap_index(y, texture.rows, WRAP_CLAMP);
        const u64 index = row * texture.columns + wrap_index(x, texture.columns, WRAP_CLAMP);
        const f32* rgb = tables + texture.start + 3 * index;
        return Vec3{rgb[0], rgb[1], rgb[2]};
    };
    const Vec2 point = flat_coordinates(light, from_centre);
    const f32 u = clamp01(0.5f - 0.5f * point.x);
    const f32 v = clamp01(0.5f - 0.5f * point.y);
    return bilinear(u * f32(texture.columns), v * f32(texture.rows), texel);
}

// Applies a light's shaping, if it has any, to what is found by looking in this direction.
KERNEL_FN Vec3 shaped(const Light& light, const f32* tables, Vec3 direction, Vec3 unshaped) {
    return LUX && light.is_shaped ? unshaped * shaping_factor(light.shaping, tables, direction) : unshaped;
}

// Applies a local light's shaping and its texture to what a ray from `origin` finds at the distance `t`.
KERNEL_FN Vec3 shaped_and_textured(const Light& light, const f32* tables, Vec3 origin, Vec3 direction, f32 t,
                                   Vec3 plain) {
    if (LUX && light.texture.columns) {
        plain = plain * texture_factor(light, tables, direction * t - (light.position - origin));
    }
    return shaped(light, tables, direction, plain);
}
