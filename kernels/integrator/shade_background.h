// The event of a ray that leaves the scene, and sees the environment or the domes, and the suns.
#pragma once
#include "integrator/mis.h"
#include "integrator/radiance.h"
#include "light/domes.h"
#include "light/sun.h"

// The light from infinitely far along the path's ray, with its MIS weights. A scattered ray has already
// found the lights that have controls, in `shade_lights`.
KERNEL_FN Vec3 background_radiance(const KernelScene& scene, const SampleJob& job, const Path& path) {
    const EnvironmentEval environment = evaluate_environment(scene.environment, path.direction);
    Vec3 sum = environment.radiance * mis_weight_of_bsdf_sample(job, path, environment.pdf);
    const auto is_seen = [&](u32 visible, const LightControls& controls) {
        return path.is_camera_ray() ? visible != 0 : !active_controls(controls);
    };
    for (u32 i = 0; LUX && i < scene.dome_count; ++i) {
        const Dome& dome = scene.domes[i];
        if (is_seen(dome.visible, dome.controls)) {
            const EnvironmentEval eval = evaluate_dome(dome, path.direction);
            sum += eval.radiance * mis_weight_of_bsdf_sample(job, path, eval.pdf);
        }
    }
    for_each_sun_towards(scene, path.direction, [&](const Light& sun, Vec3 radiance, f32 pdf) {
        if (is_seen(sun.visible, sun.controls)) {
            sum += radiance * mis_weight_of_bsdf_sample(job, path, pdf);
        }
    });
    return sum;
}

KERNEL_FN void shade_background(const KernelScene& scene, const SampleJob& job, Path& path) {
    if (path.is_camera_ray() && job.transparent) {
        path.alpha = 0.0f;
    } else {
        add_light(job, path, path.throughput * background_radiance(scene, job, path), SPLIT_BACKGROUND);
    }
}
