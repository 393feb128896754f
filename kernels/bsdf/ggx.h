// The GGX microfacet distribution. Directions are local, with the normal along z.
#pragma once
#include "random.h"
#include "texture.h"

struct Ggx {
    f32 alpha;

    // Mirrors keep a sliver of roughness, so that every lobe has a density.
    KERNEL_FN explicit Ggx(f32 roughness) : alpha(greater(square(roughness), 1e-3f)) {}

    KERNEL_FN f32 density(Vec3 h) const {
        return square(alpha) / (PI * square(square(h.x) + square(h.y) + square(alpha * h.z)));
    }

    KERNEL_FN f32 stretched(Vec3 w) const { return root(square(alpha) * (square(w.x) + square(w.y)) + square(w.z)); }

    // Height-correlated Smith masking, over 4 cos(in) cos(out).
    KERNEL_FN f32 visibility(Vec3 out, Vec3 in) const { return 0.5f / (in.z * stretched(out) + out.z * stretched(in)); }

    // Dupuy and Benyoub, "Sampling Visible GGX Normals with Spherical Caps" (2023).
    KERNEL_FN Vec3 sample(Vec3 out, Vec2 u) const {
        const Vec3 view = unit({alpha * out.x, alpha * out.y, out.z});
        const Vec3 half = sample_cone(1.0f + view.z, u) + view;
        const Vec3 h = unit_or({alpha * half.x, alpha * half.y, half.z}, {0.0f, 0.0f, 1.0f});
        return h * (2.0f * dot(out, h)) - out;
    }

    KERNEL_FN f32 pdf(Vec3 out, Vec3 h) const { return 0.5f * density(h) / (out.z + stretched(out)); }
};

KERNEL_FN f32 schlick_weight(f32 cosine) {
    const f32 m = saturate01(1.0f - cosine);
    return square(square(m)) * m;
}

// The lobe reflects f0 * x + y of the light from one direction. Columns step the square root of
// the cosine, and rows the roughness.
KERNEL_FN Vec2 integrate_ggx_albedo(u32 column, u32 row) {
    const f32 cosine = greater(square(f32(column) / f32(ALBEDO_SIZE - 1)), 1e-4f);
    const Ggx ggx(f32(row) / f32(ALBEDO_SIZE - 1));
    const Vec3 out = {root(1.0f - square(cosine)), 0.0f, cosine};
    constexpr u32 SAMPLES = 512;
    Vec2 sum = {0.0f, 0.0f};
    for (u32 i = 0; i < SAMPLES; ++i) {
        const Vec3 in = ggx.sample(out, {(f32(i) + 0.5f) / SAMPLES, 0.5f * (to_unit(reverse_bits(i)) + 0.5f / SAMPLES)});
        if (in.z <= 0.0f) continue;
        const f32 weight = 2.0f * ggx.visibility(out, in) * in.z * (out.z + ggx.stretched(out));
        const f32 edge = schlick_weight(dot(out, unit(out + in)));
        sum = sum + Vec2{1.0f - edge, edge} * weight;
    }
    return sum * (1.0f / SAMPLES);
}

KERNEL_FN Vec2 ggx_albedo(const Vec2* table, f32 cosine, f32 roughness) {
    constexpr f32 LAST = f32(ALBEDO_SIZE - 1);
    return bilinear(root(saturate01(cosine)) * LAST + 0.5f, saturate01(roughness) * LAST + 0.5f, [&](int x, int y) {
        return table[wrap_index(y, ALBEDO_SIZE, WRAP_CLAMP) * ALBEDO_SIZE + wrap_index(x, ALBEDO_SIZE, WRAP_CLAMP)];
    });
}
