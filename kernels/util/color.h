// Colours, and the spaces that they are in.
//
// Models' colours are linear Rec.709. They are taken to the film's space after textures have multiplied them.
#pragma once
#include "util/affine.h"
#include "util/features.h"

// A colour with an alpha.
struct Rgba {
    Vec3 rgb;
    f32 alpha;
};

KERNEL_FN Rgba operator+(Rgba a, Rgba b) {
    return {a.rgb + b.rgb, a.alpha + b.alpha};
}

KERNEL_FN Rgba operator*(Rgba a, f32 s) {
    return {a.rgb * s, a.alpha * s};
}

KERNEL_FN Rgba operator*(Rgba a, Rgba b) {
    return {a.rgb * b.rgb, a.alpha * b.alpha};
}

KERNEL_FN Vec3 to_film_space(const KernelScene& scene, Vec3 color) {
    return RICH ? transform_by_columns(scene.to_film, color) : color;
}

// Does the same for a share of light that a surface scatters, which cannot exceed one.
KERNEL_FN Vec3 albedo_to_film_space(const KernelScene& scene, Vec3 color) {
    return to_film_space(scene, min(color, make_vec3(1.0f)));
}

// The same, for a colour that may lie outside Rec.709's gamut and inside the film's.
KERNEL_FN Vec3 wide_albedo_to_film_space(const KernelScene& scene, Vec3 color) {
    return clamp01(to_film_space(scene, color));
}

// Undoes sRGB's transfer function.
KERNEL_FN f32 decode_srgb(f32 x) {
    return x <= 0.04045f ? x / 12.92f : pow((x + 0.055f) / 1.055f, 2.4f);
}
