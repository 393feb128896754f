// Adds the light that a path finds to its radiance, and to the film's passes of light. Light that is not
// finite is dropped.
#pragma once
#include "bsdf/layered.h"
#include "film/deep.h"
#include "film/light_passes.h"
#include "integrator/path_state.h"

// The share of each channel of a BSDF's value that is diffuse.
KERNEL_FN Vec3 diffuse_share(const BsdfEval& eval) {
    const auto share = [](f32 part, f32 whole) { return whole > 0.0f ? part / whole : 0.0f; };
    return {share(eval.diffuse.x, eval.value.x), share(eval.diffuse.y, eval.value.y),
            share(eval.diffuse.z, eval.value.z)};
}

// How the path's first vertex scatters the light that comes back along the path's own rays.
KERNEL_FN FirstScattering first_scattering(const Path& path) {
    return {PASSES ? path.splits.diffuse : make_vec3(0.0f), PASSES ? path.splits.first : FIRST_REFLECTED};
}

// The depth of a point on one of the camera's rays, as the `depth` pass has it.
KERNEL_FN f32 camera_depth(const Camera& camera, const Ray& ray, f32 t) {
    if (!(t < BACKGROUND_DEPTH)) {
        return BACKGROUND_DEPTH;
    }
    const Vec3 point = ray.origin + ray.direction * t;
    return camera.lens >= LENS_FISHEYE ? length(point) : dot(point, camera.forward);
}

// If the path's ray is the camera's, puts all light from now on this far along it in a deep frame.
KERNEL_FN void see_at(const KernelScene& scene, Path& path, f32 t) {
    if (DEEP && path.is_camera_ray()) {
        path.splits.depth = camera_depth(scene.camera, {path.origin, 0.0f, path.direction, FAR}, t);
    }
}

// Adds light to the beauty, and so to a deep frame and to a group, which may be `NONE`.
KERNEL_FN void add_to_beauty(const SampleJob& job, Path& path, Vec3 light, u32 group) {
    const FilmPixel pixel = path.film_pixel(job);
    path.radiance += light;
    if (group != NONE) {
        pixel.add(SUM_GROUPS, group, light);
    }
    if (DEEP) {
        add_deep(pixel, path.splits.depth, {light, 0.0f});
    }
}

// Adds light that has been scattered at least once, within the job's clamps. Returns the share of it that
// the beauty gets.
KERNEL_FN f32 add_scattered_light(const SampleJob& job, Path& path, Vec3 light, FirstScattering scattering,
                                  u32 group) {
    if (!is_finite(light)) {
        return 0.0f;
    }
    const u32 indirect = path.bounce > 1;
    f32 share = 1.0f;
    if (RICH && max_component(light) > job.clamps[indirect]) {
        share = job.clamps[indirect] / max_component(light);
        light = light * share;
    }
    if (RICH && scattering.kind == FIRST_ON_CATCHER) {
        path.film_pixel(job).add(SUM_SHADOW, SHADOW_ARRIVED, light);
        return 0.0f;
    }
    add_to_beauty(job, path, light, group);
    add_to_splits(path.film_pixel(job), light, scattering, indirect);
    return share;
}

// The same for light that comes back along the path. If the camera sees it directly, it goes to `split`.
KERNEL_FN f32 add_light(const SampleJob& job, Path& path, Vec3 light, SumPlane split, u32 group) {
    if (!path.is_camera_ray()) {
        return add_scattered_light(job, path, light, first_scattering(path), group);
    }
    if (!is_finite(light)) {
        return 0.0f;
    }
    add_to_beauty(job, path, light, group);
    path.film_pixel(job).add(split.sum, split.plane, light);
    return 1.0f;
}
