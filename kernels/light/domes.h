// A stage's domes, which take the environment's place if there are several, or if one tilts, changes or has
// controls. Each is a light of its own, with its own MIS weight.
#pragma once
#include "light/environment.h"
#include "util/affine.h"

NOINLINE_FN EnvironmentEval evaluate_dome(const Dome& dome, Vec3 direction) {
    const EnvironmentEval eval =
        evaluate_environment(dome.environment, transform_by_rows(dome.axes, direction));
    return {eval.radiance, eval.pdf * dome.probability};
}

// Chooses one of at least one dome, and draws a direction from it. One of a constant colour is drawn only for
// a catcher, which has this normal.
NOINLINE_FN LightSample sample_domes(const Dome* domes, u32 count, Vec2 u, bool for_catcher, Vec3 normal) {
    // What the choice leaves of the first number draws the direction.
    u32 chosen = 0;
    while (chosen + 1 < count && u.x >= domes[chosen].probability) {
        u.x -= domes[chosen].probability;
        ++chosen;
    }
    const Dome& dome = domes[chosen];
    if (!(dome.probability > 0.0f)) {
        return {};
    }
    u.x = min(u.x / dome.probability, 1.0f - F32_STEP);

    LightSample sample = {};
    if (dome.environment.texels) {
        sample = sample_environment(dome.environment, u);
        sample.direction = transform_by_columns(dome.axes, sample.direction);
    } else if (for_catcher) {
        sample = sample_constant_environment(dome.environment, Basis(normal), u);
    }
    return {sample.direction,
            sample.distance,
            sample.weight / dome.probability,
            sample.pdf * dome.probability,
            active_controls(dome.controls),
            dome.controls.group};
}
