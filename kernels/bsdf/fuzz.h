// OpenPBR's fuzz: a layer of fibres, as a linearly transformed cosine (Zeltner, Burley and Chiang, "Practical
// Multiple-Scattering Sheen Using Linearly Transformed Cosines", 2022). The numbers are the coefficients of
// MaterialX's fit to that paper's table.
#pragma once
#include "util/sampling.h"

// The lobe as it is seen from one direction.
struct Fuzz {
    // The share of the light that it scatters.
    f32 albedo;
    // The unit vector in the surface that points towards the viewer.
    Vec2 forward;
    // The map to a cosine lobe scales the surface's plane by this, and shears it forwards by that.
    f32 scale;
    f32 shear;

    // Its density, which is also its value times the cosine, over its albedo. `wi` is above the surface.
    KERNEL_FN f32 pdf(Vec3 wi) const {
        const Vec3 mapped = {scale * wi.x + shear * wi.z * forward.x, scale * wi.y + shear * wi.z * forward.y,
                             wi.z};
        return wi.z / PI * square(scale / length_squared(mapped));
    }

    KERNEL_FN Vec3 sample(Vec2 u) const {
        const Vec3 w = sample_cosine_hemisphere(u);
        return normalize({w.x - shear * w.z * forward.x, w.y - shear * w.z * forward.y, scale * w.z});
    }
};

KERNEL_FN Fuzz make_fuzz(Vec3 wo, f32 roughness) {
    const f32 c = clamp01(wo.z);
    const f32 r = clamp(roughness, 0.01f, 1.0f);

    // The albedo is a Gaussian of the cosine, over a floor.
    const f32 deviation = r * (0.0206607f + 1.58491f * r) / (0.0379424f + r * (1.32227f + r));
    const f32 peak = r * (-0.193854f + r * (-1.14885f + r * (1.7932f - 0.95943f * r * r))) / (0.046391f + r);
    const f32 least = r * (0.000654023f + r * (0.119681f * r - 0.0207818f)) / (1.26264f + r * (r - 1.92021f));
    const f32 gaussian = exp(-0.5f * square((c - peak) / deviation)) / (deviation * sqrt(2.0f * PI));

    const Vec3 forward = normalize_or({wo.x, wo.y, 0.0f}, {1.0f, 0.0f, 0.0f});
    const f32 scale = r * (2.58126f * c + 0.813703f * r) / (1.0f + c * (0.310327f * c + 2.60994f * r));
    const f32 shear = safe_sqrt(1.0f - c) * (r - 1.0f) * r * r * r /
                      (0.0000254053f + c * (1.71228f - 1.71506f * r) + 1.34174f * r * r);
    return {clamp01(gaussian + least), {forward.x, forward.y}, scale, shear};
}
