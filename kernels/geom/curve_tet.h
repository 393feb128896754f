// A tet that carries curves. Their vertices go from the rest pose straight to the ray's space, so they keep
// their widths and need no inverse, and fast and strict mode trace them alike.
#pragma once
#include "bvh/box_test.h"
#include "geom/curve_ray.h"
#include "geom/tet.h"

// The line of a tet's frame whose points land on a ray, and what a box test needs to walk along it.
struct FrameLine {
    Vec3 origin = make_vec3(0.0f);
    Vec3 direction = {1.0f, 0.0f, 0.0f};
    // A curve that the ray meets has its centre within this distance of the line.
    f32 reach;

    // `to_ray` starts in the frame. `size` is the distance from the frame's origin to its farthest curve.
    KERNEL_FN FrameLine(const Affine& to_ray, f32 radius, f32 size) : reach(size) {
        const Vec3 grad_x = {to_ray.x.x, to_ray.y.x, to_ray.z.x};
        const Vec3 grad_y = {to_ray.x.y, to_ray.y.y, to_ray.z.y};
        const Vec3 along = cross(grad_x, grad_y);
        const f32 area2 = length_squared(along);

        // The map's two singular values across the ray give its greatest stretch, and then its least.
        const f32 mean = 0.5f * (length_squared(grad_x) + length_squared(grad_y));
        const f32 greatest2 = mean + safe_sqrt(square(mean) - area2);
        constexpr f32 FLATTEST = 1e-8f;
        if (!(area2 > FLATTEST * square(greatest2) && area2 > 1e-30f)) {
            return;
        }
        const f32 shortening = sqrt(greatest2 / area2);
        const f32 rounding = 64.0f * F32_STEP * size * sqrt(greatest2);
        if ((radius + rounding) * shortening < size) {
            origin =
                (cross(along, grad_y) * to_ray.origin.x + cross(grad_x, along) * to_ray.origin.y) / area2;
            direction = along / sqrt(area2);
            reach = (radius + rounding) * shortening;
        }
    }
};

// Takes a ray into a tet, whose corners are in the world. Returns false, and leaves the box ray alone, if the
// ray misses all its curves.
KERNEL_FN bool enter_curve_tet(const CurveTet& tet, const TetCorners& corners, f32 scale, const Ray& ray,
                               CurveRay& space, BoxRay& box_ray, BoxRayUnits& units) {
    const CurveRay world = CurveRay::along(make_vec3(0.0f), ray.direction, scale);
    Affine from_tet = tet_map(corners);
    from_tet.origin = from_tet.origin - ray.origin;
    from_tet = compose(world.to_ray, from_tet);

    // Follow the line in the frame away from the ray's origin, from before the first curve to after the last.
    const Affine from_frame = compose(from_tet, tet.frame_to_tet);
    const f32 size = length(tet.half_size);
    FrameLine line(from_frame, tet.greatest_radius, size);
    const Vec3 grad_z = {from_frame.x.z, from_frame.y.z, from_frame.z.z};
    if (dot(grad_z, line.direction) < 0.0f) {
        line.direction = -line.direction;
    }
    const Vec3 start = line.origin - line.direction * size;
    const f32 z_start = from_frame.origin.z + dot(grad_z, start);
    const f32 z_slope = max(dot(grad_z, line.direction), LEAST_DIVISOR);
    const f32 z_slack =
        tet.greatest_radius + length(grad_z) * line.reach + 16.0f * F32_STEP * abs(from_frame.origin.z);
    f32 near = max((ray.t_min / world.t_per_z - z_start - z_slack) / z_slope, 0.0f);
    f32 far = min((ray.t_max / world.t_per_z - z_start + z_slack) / z_slope, 2.0f * size);
    if (!clip_to_tet(transform_point(tet.frame_to_tet, start),
                     transform_vector(tet.frame_to_tet, line.direction),
                     tet.overhang + tet.steepness * line.reach, near, far)) {
        return false;
    }

    // The boxes hold each piece's own radius already.
    box_ray = BoxRay::along(start, line.direction, max(line.reach - tet.greatest_radius, 0.0f), near, far);
    units = {(z_start - z_slack) * world.t_per_z, 1.0f / (z_slope * world.t_per_z)};
    space = {compose(from_tet, tet.to_tet), world.t_per_z};
    return true;
}
