// The event of a ray that leaves the scene, and sees the environment and the suns.
#pragma once
#include "integrator/mis.h"
#include "integrator/radiance.h"
#include "light/environment.h"
#include "light/sun.h"

// The light from infinitely far along the path's ray, with its MIS weights.
KERNEL_FN Vec3 background_radiance(const KernelScene& scene, const SampleJob& job, const Path& path) {
    const EnvironmentEval environment = evaluate_environment(scene.environment, path.direction);
    Vec3 sum = environment.radiance * mis_weight_of_bsdf_sample(job, path, environment.pdf);
    for_each_sun_towards(scene, path.direction, [&](const Light& sun, Vec3 radiance, f32 pdf) {
        if (!path.is_camera_ray() || sun.visible) {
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
