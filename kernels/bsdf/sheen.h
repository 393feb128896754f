// Cloth's sheen: the distribution of Estevez and Kulla (2017) with Ashikhmin's visibility, as KHR_materials_sheen gives them.
#pragma once
#include "util/vector.h"

// Any smoother, and the lobe is a line along the horizon.
constexpr f32 LEAST_SHEEN_ROUGHNESS = 0.1f;

// Times the cosine. Both directions are above the surface.
KERNEL_FN f32 sheen_lobe(Vec3 out, Vec3 in, f32 roughness) {
    const f32 power = 1.0f / square(greater(roughness, LEAST_SHEEN_ROUGHNESS));
    const Vec3 h = unit(out + in);
    const f32 density = (2.0f + power) * MATH(powf)(square(h.x) + square(h.y), 0.5f * power) / (2.0f * PI);
    return density * in.z / (4.0f * (in.z + out.z - in.z * out.z));
}
