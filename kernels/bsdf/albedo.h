// Tables of how much light each lobe scatters. Columns step the square root of the cosine, and rows the
// roughness.
//
// Each cell is a pair (x, y). GGX reflects `f0 * x + y`. Sheen reflects x. Glass scatters x from outside, and
// y from inside. A dielectric's gloss reflects x.
#pragma once
#include "bsdf/glass.h"
#include "bsdf/sheen.h"
#include "util/texture.h"

// Glass's tables step the fourth root of its reflectance, up to this: an index of 4.6.
constexpr f32 DENSEST_GLASS = 0.8f;
// The first of those tables has this index, since the lobe is degenerate at exactly one.
constexpr f32 LEAST_ETA = 1.001f;

// The index of refraction that one of a run of tables stands for, by its number among them.
KERNEL_FN f32 table_eta(u32 number) {
    const f32 amplitude = square(DENSEST_GLASS * f32(number) / f32(GLASS_TABLES - 1));
    return max((1.0f + amplitude) / (1.0f - amplitude), LEAST_ETA);
}

// One sample's estimate of a cell.
KERNEL_FN Vec2 estimate_albedo(u32 table, Vec3 wo, f32 roughness, Vec2 u) {
    if (table == TABLE_SHEEN) {
        // Squaring the number draws more directions near the horizon.
        const Vec3 wi = sample_uniform_hemisphere({1.0f - square(u.x), u.y});
        return {evaluate_sheen(wo, wi, roughness) * 4.0f * PI * u.x, 0.0f};
    }

    const Ggx ggx(roughness);
    const Vec3 h = ggx.sample_normal(wo, u);
    const f32 cosine = dot(wo, h);
    const f32 reflected = ggx.sample_weight(wo, reflect(wo, h));
    if (table == TABLE_GGX) {
        return Vec2{1.0f - schlick_weight(cosine), schlick_weight(cosine)} * reflected;
    }

    if (table >= TABLE_GLOSS) {
        return {fresnel_dielectric(cosine, table_eta(table - TABLE_GLOSS)) * reflected, 0.0f};
    }

    const auto scattered = [&](f32 eta) {
        const f32 refracted = ggx.sample_weight(wo, flip_side(refract(wo, h, eta)));
        return lerp(refracted, reflected, fresnel_dielectric(cosine, eta));
    };
    const f32 eta = table_eta(table - TABLE_GLASS);
    return {scattered(eta), scattered(1.0f / eta)};
}

// Computes one cell of a table, for the host.
KERNEL_FN Vec2 integrate_albedo(u32 table, u32 column, u32 row) {
    const f32 cosine = max(square(f32(column) / f32(ALBEDO_SIZE - 1)), 1e-4f);
    const f32 roughness = f32(row) / f32(ALBEDO_SIZE - 1);
    const Vec3 wo = {safe_sqrt(1.0f - square(cosine)), 0.0f, cosine};
    const u32 samples = table == TABLE_GGX ? 512 : table >= TABLE_GLOSS ? 256 : 1024;
    Vec2 sum = {0.0f, 0.0f};
    for (u32 i = 0; i < samples; ++i) {
        // These are Hammersley points. The lobes are symmetric, so they cover half of the turn.
        const Vec2 u = {(f32(i) + 0.5f) / f32(samples),
                        0.5f * (to_unit_float(reverse_bits(i)) + 0.5f / f32(samples))};
        sum = sum + estimate_albedo(table, wo, roughness, u);
    }
    return sum * (1.0f / f32(samples));
}

KERNEL_FN Vec2 read_albedo(const Vec2* tables, u32 table, f32 cosine, f32 roughness) {
    constexpr f32 LAST = f32(ALBEDO_SIZE - 1);
    const auto cell = [&](int x, int y) {
        const u32 row = table * ALBEDO_SIZE + wrap_index(y, ALBEDO_SIZE, WRAP_CLAMP);
        return tables[row * ALBEDO_SIZE + wrap_index(x, ALBEDO_SIZE, WRAP_CLAMP)];
    };
    return bilinear(safe_sqrt(clamp01(cosine)) * LAST + 0.5f, clamp01(roughness) * LAST + 0.5f, cell);
}

// Blends the two tables that lie around `eta`, of the run that starts at `first_table`.
KERNEL_FN Vec2 read_albedo_by_eta(const Vec2* tables, u32 first_table, f32 cosine, f32 roughness, f32 eta) {
    const f32 amplitude = abs(eta - 1.0f) / (eta + 1.0f);
    const f32 position = min(safe_sqrt(amplitude) / DENSEST_GLASS, 0.9999f) * f32(GLASS_TABLES - 1);
    const u32 table = first_table + u32(position);
    const Vec2 below = read_albedo(tables, table, cosine, roughness);
    const Vec2 above = read_albedo(tables, table + 1, cosine, roughness);
    return lerp(below, above, position - f32(u32(position)));
}

KERNEL_FN f32 read_glass_albedo(const Vec2* tables, f32 cosine, f32 roughness, f32 eta) {
    const Vec2 albedo = read_albedo_by_eta(tables, TABLE_GLASS, cosine, roughness, eta);
    return eta > 1.0f ? albedo.x : albedo.y;
}
