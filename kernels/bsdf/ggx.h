// The GGX microfacet distribution. Directions are local, with the normal along z.
#pragma once
#include "util/random.h"

KERNEL_FN Vec3 reflect(Vec3 out, Vec3 h) { return h * (2.0f * dot(out, h)) - out; }
KERNEL_FN Vec3 flipped(Vec3 w) { return {w.x, w.y, -w.z}; }

// A BSDF times the cosine, and the density of drawing that direction.
struct Lobe {
    f32 value, pdf;
};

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
    KERNEL_FN Vec3 sample_normal(Vec3 out, Vec2 u) const {
        const Vec3 view = unit({alpha * out.x, alpha * out.y, out.z});
        const Vec3 half = sample_cone(1.0f + view.z, u) + view;
        return unit_or({alpha * half.x, alpha * half.y, half.z}, {0.0f, 0.0f, 1.0f});
    }

    KERNEL_FN Vec3 sample(Vec3 out, Vec2 u) const { return reflect(out, sample_normal(out, u)); }

    // Of the reflection about h.
    KERNEL_FN f32 pdf(Vec3 out, Vec3 h) const { return 0.5f * density(h) / (out.z + stretched(out)); }

    // Reflection with no Fresnel term. Both directions are above the surface.
    KERNEL_FN Lobe mirror(Vec3 out, Vec3 in, Vec3 h) const { return {density(h) * visibility(out, in) * in.z, pdf(out, h)}; }
};

KERNEL_FN f32 schlick_weight(f32 cosine) {
    const f32 m = saturate01(1.0f - cosine);
    return square(square(m)) * m;
}
