// The sky: constant, or a latitude-longitude image with +Y at its top and, until it is turned, -Z at its centre.
#pragma once
#include "light/sample.h"
#include "util/texture.h"

KERNEL_FN Vec2 sky_position(const Environment& sky, Vec3 d) {
    return {wrap_coordinate(0.5f + sky.rotation + MATH(atan2f)(d.x, -d.z) / (2.0f * PI), WRAP_REPEAT), saturate01(MATH(atan2f)(root(d.x * d.x + d.z * d.z), d.y) / PI)};
}

KERNEL_FN Vec3 sky_texel(const Environment& sky, Vec2 at) {
    return sky.color * bilinear(at.x * f32(sky.width), at.y * f32(sky.height), [&](int x, int y) {
        return sky.texels[u64(wrap_index(y, sky.height, WRAP_CLAMP)) * sky.width + wrap_index(x, sky.width, WRAP_REPEAT)];
    });
}

KERNEL_FN f32 sky_cell_pdf(const Environment& sky, u32 column, u32 row, f32 sine) {
    const f32* columns = sky.column_cdf + u64(row) * (sky.width + 1);
    const f32 chance = (sky.row_cdf[row + 1] - sky.row_cdf[row]) * (columns[column + 1] - columns[column]);
    return chance * f32(sky.width) * f32(sky.height) / (2.0f * PI * PI * greater(sine, 1e-8f));
}

struct SkyLight {
    Vec3 radiance;
    f32 pdf;
};

// A constant sky is never sampled: scattered rays already find it as well as any could.
KERNEL_FN SkyLight sky_towards(const Environment& sky, Vec3 d) {
    if (!sky.texels) return {sky.color, 0.0f};
    const Vec2 at = sky_position(sky, d);
    const u32 column = wrap_index(int(at.x * f32(sky.width)), sky.width, WRAP_CLAMP);
    const u32 row = wrap_index(int(at.y * f32(sky.height)), sky.height, WRAP_CLAMP);
    return {sky_texel(sky, at), sky_cell_pdf(sky, column, row, root(d.x * d.x + d.z * d.z))};
}

// Returns the cell that `u` falls in, and leaves in `u` the position along the whole range.
KERNEL_FN u32 invert_cdf(const f32* cdf, u32 cells, f32& u) {
    u32 low = 0, high = cells;
    while (high - low > 1) {
        const u32 middle = (low + high) / 2;
        if (cdf[middle] <= u) low = middle;
        else high = middle;
    }
    u = (f32(low) + saturate01((u - cdf[low]) / (cdf[low + 1] - cdf[low]))) / f32(cells);
    return low;
}

KERNEL_FN LightSample sample_sky(const Environment& sky, Vec2 u) {
    const u32 row = invert_cdf(sky.row_cdf, sky.height, u.y);
    const u32 column = invert_cdf(sky.column_cdf + u64(row) * (sky.width + 1), sky.width, u.x);
    const f32 sine = sin_turns(0.5f * u.y);
    const f32 pdf = sky_cell_pdf(sky, column, row, sine);
    const Vec3 direction = {sine * sin_turns(u.x - 0.5f - sky.rotation), cos_turns(0.5f * u.y), -sine * cos_turns(u.x - 0.5f - sky.rotation)};
    return {direction, FAR, sky_texel(sky, u) / pdf, pdf};
}
