// The event of a ray that crosses a light with an area. The light adds to the path, and does not stop it.
//
// A scattered ray also finds here the suns and the domes that have controls, since their light may pass what
// the ray has hit.
#pragma once
#include "integrator/flight.h"
#include "integrator/interior.h"
#include "integrator/light_controls.h"
#include "integrator/medium.h"
#include "integrator/mis.h"
#include "light/domes.h"
#include "light/lights.h"

// `t_occluder` is where something blocks the ray, or `FAR`.
KERNEL_FN void shade_controlled_distant_lights(const KernelScene& scene, const SampleJob& job, Path& path,
                                               f32 t_occluder) {
    const u32 wanted = t_occluder < FAR ? CONTROL_SHADOWS : ~0u;
    const auto add = [&](const LightControls& controls, Vec3 radiance, f32 pdf) {
        const Vec3 light = path.throughput * radiance * mis_weight_of_bsdf_sample(job, path, pdf);
        const Vec3 through_media = transmittance_along_path(scene, path, FAR, controls.shadow_link);
        add_controlled_light(scene, job, path, controls, light * through_media, t_occluder);
    };
    for_each_sun_towards(scene, path.direction, [&](const Light& sun, Vec3 radiance, f32 pdf) {
        if (sun.controls.flags & wanted) {
            add(sun.controls, radiance, pdf);
        }
    });
    for (u32 i = 0; i < scene.dome_count; ++i) {
        const Dome& dome = scene.domes[i];
        if (dome.controls.flags & wanted) {
            const EnvironmentEval eval = evaluate_dome(dome, path.direction);
            add(dome.controls, eval.radiance, eval.pdf);
        }
    }
}

// Shades every light that the path's ray crosses before `t_max`, and those beyond whose shadows let light by.
KERNEL_FN void shade_lights(const KernelScene& scene, const SampleJob& job, Path& path, f32 t_max) {
    // A catcher's shadow rays have counted all of this light.
    if (!RICH || path.is_under_surface() || path.is_on_catcher()) {
        return;
    }
    const u32 controls = LUX && !path.is_camera_ray() ? scene.light_controls : 0u;
    const f32 reach = controls & CONTROL_SHADOWS ? FAR : t_max;
    for_each_light_along(
        scene, path.receiver(), path.direction, reach, [&](const Light& light, f32 t, f32 pdf) {
            if (path.is_camera_ray() && !light.visible) {
                return;
            }
            const Vec3 emitted = shaped_and_textured(light, scene.light_tables, path.origin, path.direction,
                                                     t, area_light_radiance(light));
            const Vec3 radiance =
                emitted * medium_transmittance(scene, path.medium(), t) / reach_probability(path, t);
            Vec3 found = path.throughput * radiance * mis_weight_of_bsdf_sample(job, path, pdf);
            if (has_media(scene)) {
                found = found * transmittance_along_path(scene, path, t,
                                                         controls ? light.controls.shadow_link : NO_LINK);
            }
            if (controls) {
                add_controlled_light(scene, job, path, light.controls, found, t < t_max ? FAR : t_max);
            } else {
                see_at(scene, path, t);
                add_light(job, path, found, {SUM_SPLITS, SPLIT_EMISSION}, light.controls.group);
            }
        });
    if (controls) {
        shade_controlled_distant_lights(scene, job, path, t_max);
    }
}
