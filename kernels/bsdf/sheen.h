// Cloth's sheen: the distribution of Estevez and Kulla (2017) with Ashikhmin's visibility, as
// KHR_materials_sheen gives them.
#pragma once
#include "util/vector.h"

// A smoother lobe would be a line along the horizon.
constexpr f32 LEAST_SHEEN_ROUGHNESS = 0.1f;

// The lobe times the cosine. Both directions are above the surface.
KERNEL_FN f32 evaluate_sheen(Vec3 wo, Vec3 wi, f32 roughness) {
    const f32 exponent = 1.0f / square(max(roughness, LEAST_SHEEN_ROUGHNESS));
    const Vec3 h = normalize(wo + wi);
    const f32 sine2 = square(h.x) + square(h.y);
    const f32 distribution = (2.0f + exponent) * pow(sine2, 0.5f * exponent) / (2.0f * PI);
    return distribution * wi.z / (4.0f * (wi.z + wo.z - wi.z * wo.z));
}
