// Multiple importance sampling of direct light, which both light sampling and BSDF sampling can find.
#pragma once
#include "integrator/path_state.h"

// Veach's power heuristic: the weight of a sample that was drawn with the density `pdf`.
KERNEL_FN f32 power_heuristic(f32 pdf, f32 other_pdf) {
    return 1.0f / (1.0f + square(other_pdf / pdf));
}

// The weight of light that the path's own ray has found, and that light sampling finds with `light_pdf`.
KERNEL_FN f32 mis_weight_of_bsdf_sample(const SampleJob& job, const Path& path, f32 light_pdf) {
    if (path.is_camera_ray() || !(light_pdf > 0.0f)) {
        return 1.0f;
    }
    if (RICH && job.strategy != STRATEGY_MIS) {
        return f32(job.strategy == STRATEGY_BSDF);
    }
    return power_heuristic(path.bsdf_pdf, light_pdf);
}

// The weight of a light sample. A catcher's scattered ray finds no lights, so its light samples count in
// full.
KERNEL_FN f32 mis_weight_of_light_sample(const SampleJob& job, const Path& path, f32 light_pdf,
                                         f32 bsdf_pdf) {
    if (!(light_pdf > 0.0f) || path.is_on_catcher()) {
        return 1.0f;
    }
    if (RICH && job.strategy != STRATEGY_MIS) {
        return f32(job.strategy == STRATEGY_LIGHTS);
    }
    return power_heuristic(light_pdf, bsdf_pdf);
}
