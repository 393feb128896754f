// Henyey and Greenstein's phase function (1941). Its z is the direction in which the path arrives.
#pragma once
#include "util/sampling.h"

// The phase function is a line at a mean cosine of one.
constexpr f32 GREATEST_ANISOTROPY = 0.99f;

// Its value for a direction with this z, which is also the density that directions are drawn with.
KERNEL_FN f32 henyey_greenstein(f32 anisotropy, f32 cosine) {
    const f32 denominator = square(1.0f - anisotropy) + 2.0f * anisotropy * (1.0f - cosine);
    return (1.0f - square(anisotropy)) / (4.0f * PI * denominator * safe_sqrt(denominator));
}

KERNEL_FN Vec3 sample_henyey_greenstein(f32 anisotropy, Vec2 u) {
    // This form of the inverted distribution has no trouble at an anisotropy of zero.
    const f32 g = anisotropy;
    const f32 even = 2.0f * u.x - 1.0f;
    const f32 cosine =
        (even + 0.5f * g * (3.0f + square(even) + g * (2.0f * even + g * (square(even) - 1.0f)))) /
        square(1.0f + g * even);
    return sample_cone(2.0f, {clamp01(0.5f - 0.5f * cosine), u.y});
}
