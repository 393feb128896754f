// The environment: a constant colour, or a latitude-longitude map with +Y at its top and, until it is turned,
// -Z at its centre.
#pragma once
#include "light/sample.h"
#include "util/sampling.h"
#include "util/texture.h"

// The sine of a direction's angle from +Y.
KERNEL_FN f32 polar_sine(Vec3 direction) {
    return safe_sqrt(direction.x * direction.x + direction.z * direction.z);
}

KERNEL_FN Vec2 environment_uv(const Environment& environment, Vec3 direction) {
    const f32 turns = 0.5f + environment.rotation + atan2(direction.x, -direction.z) / (2.0f * PI);
    const f32 u = wrap_coordinate(turns, WRAP_REPEAT);
    const f32 v = clamp01(atan2(polar_sine(direction), direction.y) / PI);
    return {u, v};
}

KERNEL_FN Vec3 environment_radiance(const Environment& environment, Vec2 uv) {
    const auto texel = [&](int x, int y) {
        const u64 row = wrap_index(y, environment.height, WRAP_CLAMP);
        return environment.texels[row * environment.width + wrap_index(x, environment.width, WRAP_REPEAT)];
    };
    return environment.color * bilinear(uv.x * f32(environment.width), uv.y * f32(environment.height), texel);
}

// The cumulative probabilities of the texels within one row.
KERNEL_FN const f32* column_cdf(const Environment& environment, u32 row) {
    return environment.column_cdf + u64(row) * (environment.width + 1);
}

// The density, per solid angle, of a direction in this texel and with this `polar_sine`.
KERNEL_FN f32 environment_pdf(const Environment& environment, u32 column, u32 row, f32 sine) {
    const f32* columns = column_cdf(environment, row);
    const f32 row_probability = environment.row_cdf[row + 1] - environment.row_cdf[row];
    const f32 probability = row_probability * (columns[column + 1] - columns[column]);
    return probability * f32(environment.width) * f32(environment.height) /
           (2.0f * PI * PI * max(sine, 1e-8f));
}

// The environment's light from one direction, and the density with which `sample_environment` draws it.
struct EnvironmentEval {
    Vec3 radiance;
    f32 pdf;
};

KERNEL_FN EnvironmentEval evaluate_environment(const Environment& environment, Vec3 direction) {
    // A constant colour is never sampled: scattered rays already find it as well as any could.
    if (!environment.texels) {
        return {environment.color, 0.0f};
    }
    const Vec2 uv = environment_uv(environment, direction);
    const u32 column = wrap_index(int(uv.x * f32(environment.width)), environment.width, WRAP_CLAMP);
    const u32 row = wrap_index(int(uv.y * f32(environment.height)), environment.height, WRAP_CLAMP);
    return {environment_radiance(environment, uv),
            environment_pdf(environment, column, row, polar_sine(direction))};
}

// Returns the cell that `u` falls in, and leaves in `u` the position along all the cells, in [0, 1].
KERNEL_FN u32 invert_cdf(const f32* cdf, u32 cells, f32& u) {
    const u32 low = find_interval(cdf, cells, u);
    u = (f32(low) + clamp01((u - cdf[low]) / (cdf[low + 1] - cdf[low]))) / f32(cells);
    return low;
}

// Draws a direction from the map, which the environment must have.
KERNEL_FN LightSample sample_environment(const Environment& environment, Vec2 u) {
    Vec2 uv = u;
    const u32 row = invert_cdf(environment.row_cdf, environment.height, uv.y);
    const u32 column = invert_cdf(column_cdf(environment, row), environment.width, uv.x);

    // Both angles are in turns.
    const f32 polar = 0.5f * uv.y;
    const f32 sine = sin_turns(polar);
    const f32 pdf = environment_pdf(environment, column, row, sine);
    const f32 azimuth = uv.x - 0.5f - environment.rotation;
    const Vec3 direction = {sine * sin_turns(azimuth), cos_turns(polar), -sine * cos_turns(azimuth)};
    return {direction, FAR, environment_radiance(environment, uv) / pdf, pdf};
}

// Draws a constant environment by the cosine, for a catcher, whose scattered ray does not find it.
KERNEL_FN LightSample sample_constant_environment(const Environment& environment, const Basis& basis,
                                                  Vec2 u) {
    const Vec3 direction = basis.to_world(sample_cosine_hemisphere(u));
    const f32 cosine = safe_sqrt(1.0f - u.x);
    return {direction, FAR, environment.color * (PI / cosine), 0.0f};
}
