// The event of a ray that leaves the scene, and sees the environment or the domes, and the suns.
#pragma once
#include "integrator/mis.h"
#include "integrator/radiance.h"
#include "light/domes.h"
#include "light/sun.h"

// Calls `visit(radiance, group)` for each light that is infinitely far along the path's ray, with its MIS
// weight. A scattered ray has already found the lights that have controls, in `shade_lights`.
template <class Visit>
KERNEL_FN void for_each_background_light(const KernelScene& scene, const SampleJob& job, const Path& path,
                                         Visit visit) {
    const EnvironmentEval environment = evaluate_environment(scene.environment, path.direction);
    visit(environment.radiance * mis_weight_of_bsdf_sample(job, path, environment.pdf), scene.sky_group);
    const auto is_seen = [&](u32 visible, const LightControls& controls) {
        return path.is_camera_ray() ? visible != 0 : !active_controls(controls);
    };
    for (u32 i = 0; LUX && i < scene.dome_count; ++i) {
        const Dome& dome = scene.domes[i];
        if (is_seen(dome.visible, dome.controls)) {
            const EnvironmentEval eval = evaluate_dome(dome, path.direction);
            visit(eval.radiance * mis_weight_of_bsdf_sample(job, path, eval.pdf), dome.controls.group);
        }
    }
    for_each_sun_towards(scene, path.direction, [&](const Light& sun, Vec3 radiance, f32 pdf) {
        if (is_seen(sun.visible, sun.controls)) {
            visit(radiance * mis_weight_of_bsdf_sample(job, path, pdf), sun.controls.group);
        }
    });
}

KERNEL_FN Vec3 background_radiance(const KernelScene& scene, const SampleJob& job, const Path& path) {
    Vec3 sum = make_vec3(0.0f);
    for_each_background_light(scene, job, path, [&](Vec3 radiance, u32) { sum += radiance; });
    return sum;
}

KERNEL_FN void shade_background(const KernelScene& scene, const SampleJob& job, Path& path) {
    if (path.is_camera_ray() && job.transparent) {
        path.alpha = 0.0f;
        return;
    }
    // A catcher's shadow rays have counted all of this light.
    if (path.is_on_catcher()) {
        return;
    }

    // The lights are clamped as one, and only then shared among their groups.
    const Vec3 light = path.throughput * background_radiance(scene, job, path);
    const f32 share = add_light(job, path, light, {SUM_SPLITS, SPLIT_BACKGROUND}, NONE);
    const FilmPixel pixel = path.film_pixel(job);
    if (pixel.has(SUM_GROUPS) && share > 0.0f) {
        for_each_background_light(scene, job, path, [&](Vec3 radiance, u32 group) {
            pixel.add(SUM_GROUPS, group, path.throughput * radiance * share);
        });
    }
}
