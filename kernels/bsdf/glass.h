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

KERNEL_FN Vec3 refract(Vec3 wo, Vec3 h, f32 eta) {
    const f32 cos_i = dot(wo, h);
    return h * (cos_i / eta - safe_sqrt(refracted_cosine2(cos_i, eta))) - wo / eta;
}

// The lobe that both reflects and refracts.
struct GlassLobe {
    Ggx ggx;
    f32 eta;

    // The value is a share of the energy. Radiance changes by a further 1 / eta² where it crosses.
    KERNEL_FN LobeEval evaluate(Vec3 wo, Vec3 wi) const {
        if (wi.z > 0.0f) {
            const Vec3 h = normalize(wo + wi);
            const LobeEval reflection = ggx.evaluate_reflection(wo, wi, h);
            const f32 fresnel = fresnel_dielectric(dot(wo, h), eta);
            return {reflection.value * fresnel, reflection.pdf * fresnel};
        }

        // Refraction has the distribution and the masking of a reflection, with a Jacobian of its own.
        const Vec3 sum = wo + wi * eta;
        const Vec3 h = normalize(sum.z < 0.0f ? -sum : sum);
        if (!(dot(wo, h) > 0.0f && dot(wi, h) < 0.0f && wi.z < 0.0f)) {
            return {0.0f, 0.0f};
        }
        const LobeEval reflection = ggx.evaluate_reflection(wo, flip_side(wi), h);
        const f32 transmitted = 1.0f - fresnel_dielectric(dot(wo, h), eta);
        const f32 scale = transmitted * 4.0f * dot(wo, h) * square(eta) * -dot(wi, h) / length_squared(sum);
        return {reflection.value * scale, reflection.pdf * scale};
    }

    // `u_side` chooses between reflection and refraction. Returns false if the direction is on the wrong side
    // of the surface.
    KERNEL_FN bool sample(Vec3 wo, f32 u_side, Vec2 u, Vec3& wi) const {
        const Vec3 h = ggx.sample_normal(wo, u);
        const bool reflects = u_side < fresnel_dielectric(dot(wo, h), eta);
        wi = reflects ? reflect(wo, h) : refract(wo, h, eta);
        return reflects == (wi.z > 0.0f);
    }
};
