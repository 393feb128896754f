// The GGX microfacet distribution.
//
// As in all of bsdf/, directions are local, with the normal along z. `wo` points to the viewer, `wi` to the
// light, and `h` is a microfacet's normal.
#pragma once
#include "util/features.h"
#include "util/sampling.h"

KERNEL_FN Vec3 reflect(Vec3 wo, Vec3 h) {
    return h * (2.0f * dot(wo, h)) - wo;
}

// Mirrors a direction to the other side of the surface.
KERNEL_FN Vec3 flip_side(Vec3 w) {
    return {w.x, w.y, -w.z};
}

// The weight of grazing incidence in Schlick's approximation of the Fresnel term.
KERNEL_FN f32 schlick_weight(f32 cosine) {
    const f32 m = clamp01(1.0f - cosine);
    return square(square(m)) * m;
}

// One lobe's value times the cosine, and the density with which it draws that direction.
struct LobeEval {
    f32 value;
    f32 pdf;
};

// A GGX distribution, with its masking and its sampling. Only `OPEN_PBR` has anisotropic ones.
struct Ggx {
    // Mirrors keep a sliver of roughness, so that every lobe has a density.
    static constexpr f32 LEAST_ALPHA = 1e-3f;

    // The spread of the slopes along x.
    f32 alpha;
    // That along y, over that along x.
    f32 aspect = 1.0f;

    KERNEL_FN explicit Ggx(f32 roughness) : alpha(max(square(roughness), LEAST_ALPHA)) {}

    // OpenPBR's anisotropy keeps the mean square of the slopes.
    KERNEL_FN Ggx(f32 roughness, f32 anisotropy) {
        const f32 ratio = 1.0f - anisotropy;
        alpha = max(square(roughness) * safe_sqrt(2.0f / (1.0f + square(ratio))), LEAST_ALPHA);
        aspect = ratio < 1.0f ? max(ratio, LEAST_ALPHA / alpha) : 1.0f;
    }

    KERNEL_FN bool is_anisotropic() const {
        return OPEN_PBR && aspect != 1.0f;
    }

    // The distribution of normals, D.
    KERNEL_FN f32 distribution(Vec3 h) const {
        const f32 y = is_anisotropic() ? h.y / aspect : h.y;
        return square(alpha) / (squeeze(PI) * square(square(h.x) + square(y) + square(alpha * h.z)));
    }

    // Multiplies a number by the aspect.
    KERNEL_FN f32 squeeze(f32 y) const {
        return OPEN_PBR ? y * aspect : y;
    }

    // The length of a direction once it is stretched to where alpha is one.
    KERNEL_FN f32 stretched_length(Vec3 w) const {
        return safe_sqrt(square(alpha) * (square(w.x) + square(squeeze(w.y))) + square(w.z));
    }

    // Height-correlated Smith masking, over 4 cos(wi) cos(wo).
    KERNEL_FN f32 visibility(Vec3 wo, Vec3 wi) const {
        return 0.5f / (wi.z * stretched_length(wo) + wo.z * stretched_length(wi));
    }

    // Draws a visible normal (Dupuy and Benyoub, "Sampling Visible GGX Normals with Spherical Caps", 2023).
    KERNEL_FN Vec3 sample_normal(Vec3 wo, Vec2 u) const {
        const Vec3 stretched_wo = normalize({alpha * wo.x, alpha * squeeze(wo.y), wo.z});
        const Vec3 stretched_h = sample_cone(1.0f + stretched_wo.z, u) + stretched_wo;
        return normalize_or({alpha * stretched_h.x, alpha * squeeze(stretched_h.y), stretched_h.z},
                            {0.0f, 0.0f, 1.0f});
    }

    KERNEL_FN Vec3 sample_reflection(Vec3 wo, Vec2 u) const {
        return reflect(wo, sample_normal(wo, u));
    }

    // The density with which `sample_reflection` draws the reflection about h.
    KERNEL_FN f32 reflection_pdf(Vec3 wo, Vec3 h) const {
        return 0.5f * distribution(h) / (wo.z + stretched_length(wo));
    }

    // Evaluates reflection with no Fresnel term. Both directions are above the surface.
    KERNEL_FN LobeEval evaluate_reflection(Vec3 wo, Vec3 wi, Vec3 h) const {
        return {distribution(h) * visibility(wo, wi) * wi.z, reflection_pdf(wo, h)};
    }

    // The value of that reflection over its density, or zero if `wi` is below the surface.
    KERNEL_FN f32 sample_weight(Vec3 wo, Vec3 wi) const {
        return wi.z > 0.0f ? 2.0f * visibility(wo, wi) * wi.z * (wo.z + stretched_length(wo)) : 0.0f;
    }
};
