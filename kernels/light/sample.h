// What sampling any light gives.
#pragma once
#include "util/vector.h"

struct LightSample {
    Vec3 direction;
    f32 distance;
    // The arriving light, already divided by the chance of this sample.
    Vec3 weight;
    // Per solid angle; zero for a light that no scattered ray can find.
    f32 pdf;
};

// Veach's power heuristic: the weight of a sample drawn with density `own`.
KERNEL_FN f32 mis_weight(f32 own, f32 other) { return 1.0f / (1.0f + square(other / own)); }
