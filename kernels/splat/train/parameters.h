// The numbers of a splat that training changes, and what they stand for.
#pragma once
#include "layout.h"

// `SplatParameters` is also read as an array of f32. This is its length, and where each field starts in it.
constexpr u32 SPLAT_NUMBERS = sizeof(SplatParameters) / sizeof(f32);
constexpr u32 NUMBER_OPACITY = 9;
constexpr u32 NUMBER_SIGMA = 10;
constexpr u32 NUMBER_HARMONICS = 11;
// The harmonics after the first, which vary with direction.
constexpr u32 NUMBER_HIGHER_HARMONICS = NUMBER_HARMONICS + 3;

constexpr f32 LEAST_SIGMA = 0.01f;

// The count of a splat's numbers that are being trained so far. They come first.
KERNEL_FN u32 numbers_in_training(const TrainingJob& job) {
    return NUMBER_HARMONICS + 3 * job.terms;
}

KERNEL_FN f32 splat_opacity(const SplatParameters& splat) {
    return 1.0f / (1.0f + exp(-splat.opacity));
}

KERNEL_FN f32 splat_sigma(const SplatParameters& splat) {
    return LEAST_SIGMA + exp(splat.sigma);
}
