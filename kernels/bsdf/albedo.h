// Tables of how much light each lobe scatters. Columns step the square root of the cosine, and rows the roughness.
#pragma once
#include "bsdf/glass.h"
#include "bsdf/sheen.h"
#include "util/texture.h"

// Glass's tables step the fourth root of its reflectance, up to this: an index of 4.6.
constexpr f32 DENSEST_GLASS = 0.8f;
constexpr f32 LEAST_ETA = 1.001f;

// GGX reflects f0 * x + y. Sheen reflects x. Glass scatters x from outside, and y from inside.
KERNEL_FN Vec2 integrate_albedo(u32 table, u32 column, u32 row) {
    const f32 cosine = greater(square(f32(column) / f32(ALBEDO_SIZE - 1)), 1e-4f), roughness = f32(row) / f32(ALBEDO_SIZE - 1);
    const Ggx ggx(roughness);
    const Vec3 out = {root(1.0f - square(cosine)), 0.0f, cosine};
    const auto unmasked = [&](Vec3 in) { return in.z > 0.0f ? 2.0f * ggx.visibility(out, in) * in.z * (out.z + ggx.stretched(out)) : 0.0f; };
    const u32 samples = table == TABLE_GGX ? 512 : 1024;
    Vec2 sum = {0.0f, 0.0f};
    for (u32 i = 0; i < samples; ++i) {
        const Vec2 u = {(f32(i) + 0.5f) / f32(samples), 0.5f * (to_unit(reverse_bits(i)) + 0.5f / f32(samples))};
        if (table == TABLE_SHEEN) {
            sum.x += sheen_lobe(out, sample_cone(1.0f, {1.0f - square(u.x), u.y}), roughness) * 4.0f * PI * u.x;
            continue;
        }
        const Vec3 h = ggx.sample_normal(out, u);
        const f32 facing = dot(out, h), reflected = unmasked(reflect(out, h));
        if (table == TABLE_GGX) {
            sum = sum + Vec2{1.0f - schlick_weight(facing), schlick_weight(facing)} * reflected;
            continue;
        }
        const f32 amplitude = square(DENSEST_GLASS * f32(table - TABLE_GLASS) / f32(GLASS_TABLES - 1));
        const f32 index = greater((1.0f + amplitude) / (1.0f - amplitude), LEAST_ETA);
        const auto scattered = [&](f32 eta) { return mix(unmasked(flipped(refract(out, h, eta))), reflected, fresnel(facing, eta)); };
        sum = sum + Vec2{scattered(index), scattered(1.0f / index)};
    }
    return sum * (1.0f / f32(samples));
}

KERNEL_FN Vec2 read_albedo(const Vec2* tables, u32 table, f32 cosine, f32 roughness) {
    constexpr f32 LAST = f32(ALBEDO_SIZE - 1);
    return bilinear(root(saturate01(cosine)) * LAST + 0.5f, saturate01(roughness) * LAST + 0.5f, [&](int x, int y) {
        return tables[(table * ALBEDO_SIZE + wrap_index(y, ALBEDO_SIZE, WRAP_CLAMP)) * ALBEDO_SIZE + wrap_index(x, ALBEDO_SIZE, WRAP_CLAMP)];
    });
}

KERNEL_FN f32 glass_albedo(const Vec2* tables, f32 cosine, f32 roughness, f32 eta) {
    const f32 place = lesser(root(absolute(eta - 1.0f) / (eta + 1.0f)) / DENSEST_GLASS, 0.9999f) * f32(GLASS_TABLES - 1);
    const u32 table = TABLE_GLASS + u32(place);
    const Vec2 both = mix(read_albedo(tables, table, cosine, roughness), read_albedo(tables, table + 1, cosine, roughness), place - f32(u32(place)));
    return eta > 1.0f ? both.x : both.y;
}
