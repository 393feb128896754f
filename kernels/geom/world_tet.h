// The arithmetic that intersects a tet's fragments with a ray that stays in world space.
//
// The four corners go to ray space, and each vertex is their weighted sum in corner order. Corners
// are listed by rising id and a vertex on a shared face has an exact zero for the other corner, so
// both neighbours compute the same bits, whatever their shape. The triangle test does the rest.
#pragma once
#include "geom/tet.h"
#include "geom/triangle.h"

// Takes a point of the tet's own space to the space of its corners.
KERNEL_FN Vec3 weigh_corners(const TetCorners& corners, Vec3 local) {
    // The differences are exact, because the coordinates are multiples of 2^-24 in [0, 1].
    const f32 w0 = exact_sub(1.0f, local.x);
    const f32 w1 = exact_sub(local.x, local.y);
    const f32 w2 = exact_sub(local.y, local.z);
    const f32 w3 = local.z;
    const auto sum = [&](f32 a, f32 b, f32 c, f32 d) {
        return exact_mad(w3, d, exact_mad(w2, c, exact_mad(w1, b, exact_mul(w0, a))));
    };
    const Vec3* at = corners.at;
    return {sum(at[0].x, at[1].x, at[2].x, at[3].x), sum(at[0].y, at[1].y, at[2].y, at[3].y),
            sum(at[0].z, at[1].z, at[2].z, at[3].z)};
}

// The points of the tet's own space that land on the ray. They form a line even if the tet is flat, since
// only the x and y of ray space constrain them, so the μBVH can be traversed with no inverse.
struct RayPreimage {
    // The tet lies between zero and this along the line.
    static constexpr f32 SPAN = 4.0f;

    Vec3 origin = make_vec3(0.5f);
    Vec3 direction = {1.0f, 0.0f, 0.0f};
    // A bound on the line's error. It grows to cover the whole tet as the tet's outline, seen along the ray,
    // shrinks to a line; then every fragment is tested.
    f32 pad = 2.0f;
    // A distance s along the line is at `t_origin + s * t_slope` along the ray, to within `t_slack`.
    f32 t_origin, t_slope, t_slack;

    // The corners are in ray space, where `outline` is the tet's size across the ray.
    KERNEL_FN RayPreimage(const TetCorners& corners, f32 outline, f32 slack) {
        // Ray space's x, y and t are linear functions over the tet's own space, with these gradients.
        const Affine map = tet_map(corners);
        const Vec3 grad_x = Vec3{map.x.x, map.y.x, map.z.x} / outline;
        const Vec3 grad_y = Vec3{map.x.y, map.y.y, map.z.y} / outline;
        const Vec3 grad_t = {map.x.z, map.y.z, map.z.z};

        // The line is where the planes x = 0 and y = 0 meet, unless they are too nearly parallel to tell.
        const Vec3 along = cross(grad_x, grad_y);
        const f32 area2 = length_squared(along);
        const f32 steepness = length_squared(grad_x) + length_squared(grad_y);
        const f32 error =
            64.0f * F32_STEP * (1.0f + steepness) + slack / outline * safe_sqrt(steepness * area2);
        if (error < 0.25f * area2) {
            pad = error / area2 + 48.0f * F32_STEP;
            origin = (cross(along, grad_y) * (map.origin.x / outline) +
                      cross(grad_x, along) * (map.origin.y / outline)) /
                     area2;
            direction = along / safe_sqrt(area2);
        }
        if (dot(grad_t, direction) < 0.0f) {
            direction = -direction;
        }

        // The tet lies within two units of that point, so the line starts that far before it.
        origin = origin - direction * (0.5f * SPAN);
        const f32 depth = abs(grad_t.x) + abs(grad_t.y) + abs(grad_t.z);
        t_origin = map.origin.z + dot(grad_t, origin);
        t_slope = max(dot(grad_t, direction), 1e-30f);
        t_slack = 2.0f * pad * depth + 16.0f * F32_STEP * (abs(map.origin.z) + 3.0f * depth);
    }

    // The least and the greatest distance along the line that can land at t on the ray.
    KERNEL_FN f32 first_at(f32 t) const {
        return clamp((t - t_origin - t_slack) / t_slope, 0.0f, SPAN);
    }

    KERNEL_FN f32 last_at(f32 t) const {
        return clamp((t - t_origin + t_slack) / t_slope, 0.0f, SPAN);
    }
};

// Returns a bit for each face of the tet that a point of its own space lies in.
KERNEL_FN u32 faces_through(Vec3 p) {
    return u32(p.x == 1.0f) | (u32(p.x == p.y) << 1) | (u32(p.y == p.z) << 2) | (u32(p.z == 0.0f) << 3);
}

// Whether the ray passes within `slack` of one of a fragment's edges that lie on the tet's boundary. The
// fragment's corners are given both in the tet's own space and in ray space.
KERNEL_FN bool intersect_seam_edges(const Vec3 (&local)[3], const Vec3 (&projected)[3], f32 t_min, f32 t_max,
                                    f32 slack, TriangleHit& hit) {
    for (int from = 0; from < 3; ++from) {
        const int to = (from + 1) % 3;
        if (!(faces_through(local[from]) & faces_through(local[to]))) {
            continue;
        }

        // Find the edge's point that is nearest to the ray.
        const Vec3 start = projected[from];
        const Vec3 edge = projected[to] - start;
        const f32 along =
            clamp01(-(start.x * edge.x + start.y * edge.y) / max(square(edge.x) + square(edge.y), 1e-30f));
        const Vec3 nearest = start + edge * along;
        if (!(square(nearest.x) + square(nearest.y) <= square(slack) && nearest.z > t_min &&
              nearest.z < t_max)) {
            continue;
        }

        const auto weight = [&](int corner) {
            return corner == to ? along : corner == from ? 1.0f - along : 0.0f;
        };
        hit = {nearest.z, {weight(1), weight(2)}, false};
        return true;
    }
    return false;
}
