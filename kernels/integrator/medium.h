// What the insides of solids take out of a ray. A medium is a material's index, or `NONE`.
#pragma once
#include "util/features.h"

// The share of light that is left after a distance, by the Beer-Lambert law.
KERNEL_FN Vec3 medium_transmittance(const KernelScene& scene, u32 medium, f32 distance) {
    if (!RICH || medium == NONE || !(distance < FAR)) {
        return make_vec3(1.0f);
    }
    return exp(scene.materials[medium].absorption * -distance);
}
