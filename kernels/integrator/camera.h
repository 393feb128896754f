// The camera's rays. They are drawn in proportion to the pixel filter, so every sample has the same weight
// and belongs to one pixel. The host's camera in src/scene is their twin, but for the aperture.
#pragma once
#include "util/features.h"
#include "util/sampler.h"

// Draws an offset from a pixel's centre, on one axis.
KERNEL_FN f32 sample_pixel_filter(const KernelScene& scene, f32 u) {
    const f32 position = u * f32(FILTER_STEPS);
    const u32 step = u32(position);
    return lerp(scene.filter[step], scene.filter[step + 1], position - f32(step));
}

// Turns a unit vector by an angle towards another, which is perpendicular to it.
KERNEL_FN Vec3 turn_towards(Vec3 from, Vec3 to, f32 angle) {
    return from * cos(angle) + to * sin(angle);
}

// The ray of a fisheye or a panorama, whose picture's sides are angles. `screen` runs from -1 to 1 on each
// axis. Outside a fisheye's circle, the ray has no length.
KERNEL_FN Ray wide_angle_ray(const Camera& camera, Vec2 screen) {
    const Vec2 half_angles = {length(camera.right), length(camera.up)};
    const Vec2 angles = {screen.x * half_angles.x, screen.y * half_angles.y};
    const Vec3 right = camera.right / half_angles.x;
    const Vec3 up = camera.up / half_angles.y;
    if (camera.lens == LENS_PANORAMA) {
        const Vec3 level = turn_towards(camera.forward, right, angles.x);
        return {make_vec3(0.0f), 0.0f, normalize(turn_towards(level, up, angles.y)), FAR};
    }

    const Vec3 across = right * angles.x + up * angles.y;
    const f32 angle = length(across);
    const f32 t_min = angle > half_angles.y ? FAR : 0.0f;
    return {make_vec3(0.0f), t_min, normalize(turn_towards(camera.forward, normalize_or(across, up), angle)),
            FAR};
}

// Draws a ray through a pixel of the whole picture, or of its overscan.
KERNEL_FN Ray sample_camera_ray(const KernelScene& scene, const SampleJob& job, int column, int row,
                                Sampler& sampler) {
    const Camera& camera = scene.camera;
    const Vec2 u_filter = sampler.next_2d();
    const f32 x = f32(column) + 0.5f + sample_pixel_filter(scene, u_filter.x);
    const f32 y = f32(row) + 0.5f + sample_pixel_filter(scene, u_filter.y);
    const Vec2 screen = {2.0f * x / job.picture.x - 1.0f, 1.0f - 2.0f * y / job.picture.y};
    if (RICH && camera.lens >= LENS_FISHEYE) {
        return wide_angle_ray(camera, screen);
    }

    const Vec2 from_axis = screen + camera.shift;
    const Vec3 across = camera.right * from_axis.x + camera.up * from_axis.y;
    Vec3 origin = make_vec3(0.0f);
    Vec3 direction = camera.forward + across;
    if (RICH && camera.lens == LENS_ORTHOGRAPHIC) {
        origin = across;
        direction = camera.forward;
    }

    // A thin lens moves the origin, and keeps the point where the ray meets the plane of focus.
    if (RICH && camera.lens_radius > 0.0f) {
        const Vec2 u_lens = sampler.next_2d();
        const Vec3 outwards =
            normalize(camera.right) * cos_turns(u_lens.y) + normalize(camera.up) * sin_turns(u_lens.y);
        const Vec3 on_lens = outwards * (camera.lens_radius * safe_sqrt(u_lens.x));
        origin += on_lens;
        direction = direction - on_lens / camera.focus;
    }
    return {origin, 0.0f, normalize(direction), FAR};
}

// The width that a texture is filtered over, this far along a path. It is half of a pixel, and the pixel
// filter does the other half.
KERNEL_FN f32 ray_width(const Camera& camera, f32 distance) {
    return 0.5f * camera.pixel_size * (RICH && camera.lens == LENS_ORTHOGRAPHIC ? 1.0f : distance);
}
