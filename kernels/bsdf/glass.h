// A rough boundary between two dielectrics, after Walter et al., "Microfacet Models for Refraction" (2007).
#pragma once
#include "bsdf/ggx.h"

KERNEL_FN f32 fresnel(f32 cosine, f32 eta) {
    const f32 beyond2 = 1.0f - (1.0f - square(cosine)) / square(eta);
    if (!(beyond2 > 0.0f)) return 1.0f;
    const f32 beyond = root(beyond2);
    return 0.5f * (square((cosine - eta * beyond) / (cosine + eta * beyond)) + square((eta * cosine - beyond) / (eta * cosine + beyond)));
}

KERNEL_FN Vec3 refract(Vec3 out, Vec3 h, f32 eta) {
    const f32 cosine = dot(out, h);
    return h * (cosine / eta - root(1.0f - (1.0f - square(cosine)) / square(eta))) - out / eta;
}

struct Glass {
    Ggx ggx;
    f32 eta;

    // As a share of the energy. Radiance changes by a further 1 / eta² where it crosses.
    KERNEL_FN Lobe evaluate(Vec3 out, Vec3 in) const {
        if (in.z > 0.0f) {
            const Vec3 h = unit(out + in);
            const Lobe lobe = ggx.mirror(out, in, h);
            const f32 reflected = fresnel(dot(out, h), eta);
            return {lobe.value * reflected, lobe.pdf * reflected};
        }
        const Vec3 sum = out + in * eta;
        const Vec3 h = unit(sum.z < 0.0f ? -sum : sum);
        if (!(dot(out, h) > 0.0f && dot(in, h) < 0.0f && in.z < 0.0f)) return {0.0f, 0.0f};
        const Lobe lobe = ggx.mirror(out, flipped(in), h);
        const f32 scale = (1.0f - fresnel(dot(out, h), eta)) * 4.0f * dot(out, h) * square(eta) * -dot(in, h) / dot(sum, sum);
        return {lobe.value * scale, lobe.pdf * scale};
    }

    // Returns false if the direction is on the wrong side of the surface.
    KERNEL_FN bool sample(Vec3 out, f32 pick, Vec2 u, Vec3& in) const {
        const Vec3 h = ggx.sample_normal(out, u);
        const bool reflects = pick < fresnel(dot(out, h), eta);
        in = reflects ? reflect(out, h) : refract(out, h, eta);
        return reflects == (in.z > 0.0f);
    }
};
