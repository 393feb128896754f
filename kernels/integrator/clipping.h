// The camera's clipping, which only its own rays heed. A ray starts where it enters the volume that the
// camera sees, and what it finds after leaving that is dropped, so a path has nothing more to carry.
// `ClippingVolume` in src/scene/camera is the host's twin.
#pragma once
#include "integrator/path_state.h"

// The distances along a ray between which it sees.
struct VisibleSpan {
    f32 start;
    f32 end;

    KERNEL_FN bool is_empty() const {
        return !(start < end);
    }
};

// The part of a span that is inside the camera's further clipping planes.
KERNEL_FN VisibleSpan within_planes(const Camera& camera, Vec3 origin, Vec3 direction, VisibleSpan span) {
    // The planes past the count are all zero, and cut nothing off. A fixed count lets the loop be unrolled.
    for (u32 i = 0; i < MAX_CLIPPING_PLANES; ++i) {
        const f32 height = dot(camera.plane_normals[i], origin) + camera.plane_constants[i];
        const f32 climb = dot(camera.plane_normals[i], direction);
        if (climb > 0.0f) {
            span.start = max(span.start, -height / climb);
        } else if (climb < 0.0f) {
            span.end = min(span.end, -height / climb);
        } else if (height < 0.0f) {
            span.end = -FAR;
        }
    }
    return span;
}

// The part of one of a clipped camera's rays that is inside all of its planes.
KERNEL_FN VisibleSpan visible_span(const Camera& camera, Vec3 origin, Vec3 direction) {
    const f32 depth = dot(origin, camera.forward);
    const f32 distance_per_depth = 1.0f / dot(direction, camera.forward);
    const VisibleSpan span = {(camera.near - depth) * distance_per_depth,
                              min((camera.far - depth) * distance_per_depth, FAR)};
    return RICH && camera.plane_count ? within_planes(camera, origin, direction, span) : span;
}

// Moves a new path along its ray, past what the camera cuts off in front.
KERNEL_FN void skip_clipped_start(const Camera& camera, Path& path) {
    if (!camera.is_clipped) {
        return;
    }
    const VisibleSpan span = visible_span(camera, path.origin, path.direction);
    if (!span.is_empty()) {
        path.origin += path.direction * span.start;
        path.distance_travelled = max(span.start, 0.0f);
    }
}

// How far the path's next ray sees.
KERNEL_FN f32 visible_distance(const Camera& camera, const Path& path) {
    if (!camera.is_clipped || !path.is_camera_ray()) {
        return FAR;
    }
    const VisibleSpan span = visible_span(camera, path.origin, path.direction);
    return span.is_empty() ? 0.0f : max(span.end, 0.0f);
}
