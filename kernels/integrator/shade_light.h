// The event of a ray that crosses a sphere or a rectangle light. The light adds to the path, and does not
// stop it.
#pragma once
#include "integrator/medium.h"
#include "integrator/mis.h"
#include "integrator/radiance.h"
#include "light/lights.h"

// Shades every light that the path's ray crosses before `t_max`.
KERNEL_FN void shade_lights(const KernelScene& scene, const SampleJob& job, Path& path, f32 t_max) {
    if (!RICH) {
        return;
    }
    for_each_light_along(
        scene, path.receiver(), path.direction, t_max, [&](const Light& light, f32 t, f32 pdf) {
            if (path.is_camera_ray() && !light.visible) {
                return;
            }
            const Vec3 radiance = area_light_radiance(light) * medium_transmittance(scene, path.medium(), t);
            add_light(job, path, path.throughput * radiance * mis_weight_of_bsdf_sample(job, path, pdf),
                      SPLIT_EMISSION);
        });
}
