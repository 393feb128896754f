// The camera's rays. They are drawn in proportion to the pixel filter, so every sample has the same weight
// and belongs to one pixel. `View` in src/scene/camera.rs is their twin, but for the aperture.
#pragma once
#include "util/random.h"
#include "util/features.h"

KERNEL_FN f32 filter_offset(const KernelScene& scene, f32 u) {
    const f32 place = u * f32(FILTER_STEPS);
    return mix(scene.filter[u32(place)], scene.filter[u32(place) + 1], place - f32(u32(place)));
}

// The picture's sides are angles. Outside a fisheye's circle, the ray has no length.
KERNEL_FN Ray wide_ray(const Camera& camera, Vec2 place) {
    const Vec2 half = {length(camera.right), length(camera.up)}, angles = {place.x * half.x, place.y * half.y};
    const Vec3 right = camera.right / half.x, up = camera.up / half.y;
    const auto towards = [](Vec3 from, Vec3 to, f32 angle) { return from * MATH(cosf)(angle) + to * MATH(sinf)(angle); };
    if (camera.lens == LENS_PANORAMA) return {splat(0.0f), 0.0f, unit(towards(towards(camera.forward, right, angles.x), up, angles.y)), FAR};
    const Vec3 across = right * angles.x + up * angles.y;
    const f32 angle = length(across);
    return {splat(0.0f), angle > half.y ? FAR : 0.0f, unit(towards(camera.forward, unit_or(across, up), angle)), FAR};
}

// Through a pixel of the whole picture, or of its overscan.
KERNEL_FN Ray camera_ray(const KernelScene& scene, const SampleJob& job, int column, int row, Sampler& sampler) {
    const Camera& camera = scene.camera;
    const Vec2 u = sampler.next_pair();
    const f32 x = f32(column) + 0.5f + filter_offset(scene, u.x), y = f32(row) + 0.5f + filter_offset(scene, u.y);
    const Vec2 place = {2.0f * x / job.picture.x - 1.0f, 1.0f - 2.0f * y / job.picture.y};
    if (RICH && camera.lens >= LENS_FISHEYE) return wide_ray(camera, place);
    const Vec3 across = camera.right * place.x + camera.up * place.y;
    Vec3 origin = splat(0.0f), aim = camera.forward + across;
    if (RICH && camera.lens == LENS_ORTHOGRAPHIC) origin = across, aim = camera.forward;
    if (RICH && camera.lens_radius > 0.0f) {
        const Vec2 v = sampler.next_pair();
        const Vec3 on_lens = (unit(camera.right) * cos_turns(v.y) + unit(camera.up) * sin_turns(v.y)) * (camera.lens_radius * root(v.x));
        origin += on_lens, aim = aim - on_lens / camera.focus;
    }
    return {origin, 0.0f, unit(aim), FAR};
}

// What a texture is filtered over, this far along a path. The pixel filter does the other half.
KERNEL_FN f32 ray_width(const Camera& camera, f32 travelled) { return 0.5f * camera.pixel_size * (RICH && camera.lens == LENS_ORTHOGRAPHIC ? 1.0f : travelled); }
