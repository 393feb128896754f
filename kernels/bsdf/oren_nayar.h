// Rough diffuse reflection that loses no energy (Portsmouth, Kutz and Hill, "EON: A Practical
// Energy-Preserving Rough Diffuse BRDF", 2024). With no roughness it is Lambert's.
#pragma once
#include "util/vector.h"

// The lobe for one colour and one roughness.
struct OrenNayar {
    Vec3 color;
    f32 roughness;

    // The lobe times the cosine. Both directions are above the surface.
    KERNEL_FN Vec3 evaluate(Vec3 wo, Vec3 wi) const {
        if (!(roughness > 0.0f)) {
            return color * (wi.z / PI);
        }
        // Fujii's form of single scattering.
        const f32 along = wo.x * wi.x + wo.y * wi.y;
        const f32 retroreflection = along > 0.0f ? along / max(wo.z, wi.z) : along;
        const Vec3 single = color * (scale() * (1.0f + roughness * retroreflection));

        // What that loses comes back as a lobe of its own, tinted by each further bounce.
        const f32 mean_loss =
            max(1.0f - scale() * (1.0f + roughness * (2.0f / 3.0f - 28.0f / (15.0f * PI))), 1e-7f);
        const Vec3 tint = color * color * (1.0f - mean_loss) / (make_vec3(1.0f) - color * mean_loss);
        const Vec3 multiple = tint * (loss(wo.z) * loss(wi.z) / mean_loss);
        return (single + multiple) * (wi.z / PI);
    }

private:
    KERNEL_FN f32 scale() const {
        return 1.0f / (1.0f + roughness * (0.5f - 2.0f / (3.0f * PI)));
    }

    // The share of light from one direction that a white surface does not scatter at once.
    KERNEL_FN f32 loss(f32 cosine) const {
        const f32 sine = safe_sqrt(1.0f - square(cosine));
        const f32 forward = sine * (atan2(sine, cosine) - sine * cosine);
        const f32 backward = sine * (cosine * (1.0f + sine + square(sine)) / (1.0f + sine) - 1.0f);
        return max(1.0f - scale() * (1.0f + roughness / PI * (forward + 2.0f / 3.0f * backward)), 0.0f);
    }
};
