// Dispersion. A path that meets it goes on with one wavelength, and with that wavelength's colour.
#pragma once
#include "util/vector.h"

// The part of the spectrum that paths take their wavelengths from, in micrometres.
constexpr f32 SHORTEST_WAVELENGTH = 0.42f;
constexpr f32 LONGEST_WAVELENGTH = 0.68f;

// The colour at a place from 0 to 1 in that range. Its mean is white, and its channels add up to three.
KERNEL_FN Vec3 spectrum_color(f32 place) {
    const f32 blue = clamp01(1.5f - 3.0f * place);
    const f32 red = clamp01(3.0f * place - 1.5f);
    return Vec3{red, 1.0f - red - blue, blue} * 3.0f;
}

// The index there, by Cauchy's formula. `ior` is that at Fraunhofer's d line, and `dispersion` is the inverse
// of the Abbe number, which is measured between his F and C lines.
KERNEL_FN f32 dispersed_ior(f32 ior, f32 dispersion, f32 place) {
    constexpr f32 LINE_C = 0.6563f;
    constexpr f32 LINE_D = 0.5876f;
    constexpr f32 LINE_F = 0.4861f;
    const f32 wavelength = lerp(SHORTEST_WAVELENGTH, LONGEST_WAVELENGTH, place);
    const f32 slope = (ior - 1.0f) * dispersion / (1.0f / square(LINE_F) - 1.0f / square(LINE_C));
    return ior + slope * (1.0f / square(wavelength) - 1.0f / square(LINE_D));
}
