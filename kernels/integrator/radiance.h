// Adds the light that a path finds to its radiance, and to the film's splits. Light that is not finite is
// dropped.
#pragma once
#include "bsdf/layered.h"
#include "film/light_passes.h"
#include "integrator/path_state.h"

// The share of each channel of a BSDF's value that is diffuse.
KERNEL_FN Vec3 diffuse_share(const BsdfEval& eval) {
    const auto share = [](f32 part, f32 whole) { return whole > 0.0f ? part / whole : 0.0f; };
    return {share(eval.diffuse.x, eval.value.x), share(eval.diffuse.y, eval.value.y),
            share(eval.diffuse.z, eval.value.z)};
}

// How the path's first surface scatters the light that comes back along the path's own rays.
KERNEL_FN FirstScattering first_scattering(const Path& path) {
    return {PASSES ? path.splits.diffuse : make_vec3(0.0f), PASSES && path.splits.transmitted};
}

// Adds light that has been scattered at least once, within the job's clamps.
KERNEL_FN void add_scattered_light(const SampleJob& job, Path& path, Vec3 light, FirstScattering scattering) {
    if (!is_finite(light)) {
        return;
    }
    const u32 indirect = path.bounce > 1;
    if (RICH && max_component(light) > job.clamps[indirect]) {
        light = light * (job.clamps[indirect] / max_component(light));
    }
    path.radiance += light;
    add_to_splits(path.film_pixel(job), light, scattering, indirect);
}

// Adds light that comes back along the path. If the camera sees it directly, it goes to the plane
// `camera_split`.
KERNEL_FN void add_light(const SampleJob& job, Path& path, Vec3 light, u32 camera_split) {
    if (!path.is_camera_ray()) {
        add_scattered_light(job, path, light, first_scattering(path));
    } else if (is_finite(light)) {
        path.radiance += light;
        path.film_pixel(job).add(SUM_SPLITS, camera_split, light);
    }
}
