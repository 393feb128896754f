// The camera's rays. They are drawn in proportion to the pixel filter, so every sample has the same weight
// and belongs to one pixel. `View` in src/scene/camera.rs is the twin of the pinhole.
#pragma once
#include "random.h"
#include "variant.h"

KERNEL_FN f32 filter_offset(const Scene& scene, f32 u) {
    const f32 place = u * f32(FILTER_STEPS);
    return mix(scene.filter[u32(place)], scene.filter[u32(place) + 1], place - f32(u32(place)));
}

// Through a pixel of the whole picture, or of its overscan.
KERNEL_FN Ray camera_ray(const Scene& scene, const SampleJob& job, int column, int row, Sampler& sampler) {
    const Camera& camera = scene.camera;
    const Vec2 u = sampler.next_pair();
    const f32 x = f32(column) + 0.5f + filter_offset(scene, u.x), y = f32(row) + 0.5f + filter_offset(scene, u.y);
    const Vec3 across = camera.right * (2.0f * x / job.picture.x - 1.0f) + camera.up * (1.0f - 2.0f * y / job.picture.y);
    Vec3 origin = splat(0.0f), aim = camera.forward + across;
    if (RICH && camera.orthographic) origin = across, aim = camera.forward;
    if (RICH && camera.lens_radius > 0.0f) {
        const Vec2 v = sampler.next_pair();
        const Vec3 on_lens = (unit(camera.right) * cos_turns(v.y) + unit(camera.up) * sin_turns(v.y)) * (camera.lens_radius * root(v.x));
        origin += on_lens, aim = aim - on_lens / camera.focus;
    }
    return {origin, 0.0f, unit(aim), FAR};
}

// What a texture is filtered over, this far along a path. The pixel filter does the other half.
KERNEL_FN f32 ray_width(const Camera& camera, f32 travelled) { return 0.5f * camera.pixel_size * (RICH && camera.orthographic ? 1.0f : travelled); }
