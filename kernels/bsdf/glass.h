// A rough boundary between two dielectrics, after Walter et al., "Microfacet Models for Refraction" (2007).
//
// `eta` is the index of refraction beyond the surface, over that on the viewer's side.
#pragma once
#include "bsdf/ggx.h"

// The squared cosine of the refracted ray, by Snell's law. It is negative under total internal reflection.
KERNEL_FN f32 refracted_cosine2(f32 cos_i, f32 eta) {
    return 1.0f - (1.0f - square(cos_i)) / square(eta);
}

// The share of unpolarised light that is reflected.
KERNEL_FN f32 fresnel_dielectric(f32 cos_i, f32 eta) {
    const f32 cos2_t = refracted_cosine2(cos_i, eta);
    if (!(cos2_t > 0.0f)) {
        return 1.0f;
    }
    const f32 cos_t = safe_sqrt(cos2_t);
    const f32 perpendicular = (cos_i - eta * cos_t) / (cos_i + eta * cos_t);
    const f32 parallel = (eta * cos_i - cos_t) / (eta * cos_i + cos_t);
    return 0.5f * (square(perpendicular) + square(parallel));
}

// The same at normal incidence.
KERNEL_FN f32 normal_reflectance(f32 ior) {
    return square((ior - 1.0f) / (ior + 1.0f));
}

// The index of refraction above one that has this reflectance at normal incidence.
KERNEL_FN f32 ior_of_reflectance(f32 reflectance) {
    const f32 amplitude = min(safe_sqrt(reflectance), 0.9999f);
    return (1.0f + amplitude) / (1.0f - amplitude);
}

KERNEL_FN Vec3 refract(Vec3 wo, Vec3 h, f32 eta) {
    const f32 cos_i = dot(wo, h);
    return h * (cos_i / eta - safe_sqrt(refracted_cosine2(cos_i, eta))) - wo / eta;
}

// The glass lobe for one pair of directions, with no Fresnel term.
struct GlassEval {
    // The value is a share of the energy. Radiance changes by a further 1 / eta² where it crosses.
    LobeEval lobe;
    // The cosine between `wo` and the microfacet that joins the two.
    f32 cosine;
};

KERNEL_FN GlassEval evaluate_glass(Ggx ggx, f32 eta, Vec3 wo, Vec3 wi) {
    if (wi.z > 0.0f) {
        const Vec3 h = normalize(wo + wi);
        return {ggx.evaluate_reflection(wo, wi, h), dot(wo, h)};
    }

    // Refraction has the distribution and the masking of a reflection, with a Jacobian of its own.
    const Vec3 sum = wo + wi * eta;
    const Vec3 h = normalize(sum.z < 0.0f ? -sum : sum);
    if (!(dot(wo, h) > 0.0f && dot(wi, h) < 0.0f && wi.z < 0.0f)) {
        return {{0.0f, 0.0f}, 1.0f};
    }
    const LobeEval reflection = ggx.evaluate_reflection(wo, flip_side(wi), h);
    const f32 scale = 4.0f * dot(wo, h) * square(eta) * -dot(wi, h) / length_squared(sum);
    return {{reflection.value * scale, reflection.pdf * scale}, dot(wo, h)};
}
