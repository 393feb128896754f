// The arithmetic that intersects a tet's fragments with a ray that stays in world space.
//
// The four corners go to ray space, and each vertex is their weighted sum in corner order. Corners
// are listed by rising id and a vertex on a shared face has an exact zero for the other corner, so
// both neighbours compute the same bits, whatever their shape. The triangle test does the rest.
#pragma once
#include "geom/cage.h"
#include "geom/triangle.h"

// The differences are exact, because the coordinates are multiples of 2^-24 in [0, 1].
KERNEL_FN Vec3 weighted_corners(const Corners& c, Vec3 local) {
    const f32 w0 = exact_sub(1.0f, local.x), w1 = exact_sub(local.x, local.y), w2 = exact_sub(local.y, local.z), w3 = local.z;
    const auto sum = [&](f32 a, f32 b, f32 d, f32 e) {
        return exact_mad(w3, e, exact_mad(w2, d, exact_mad(w1, b, exact_mul(w0, a))));
    };
    return {sum(c.at[0].x, c.at[1].x, c.at[2].x, c.at[3].x), sum(c.at[0].y, c.at[1].y, c.at[2].y, c.at[3].y),
            sum(c.at[0].z, c.at[1].z, c.at[2].z, c.at[3].z)};
}

// The points of the tet's own space that land on the ray. They form a line even if the tet is flat,
// since only the x and y of ray space constrain them, so the μBVH can be walked with no inverse.
// `pad` bounds the line's error. It grows to cover the whole tet as the tet's outline, seen along
// the ray, shrinks to a line; then every fragment is tested.
struct Preimage {
    Vec3 origin = splat(0.5f);
    Vec3 direction = {1.0f, 0.0f, 0.0f};
    f32 pad = 2.0f;
    f32 t_origin, t_slope, t_slack;

    KERNEL_FN Preimage(const Corners& seen, f32 outline, f32 slack) {
        const Affine map = tet_map(seen);
        const Vec3 nx = Vec3{map.x.x, map.y.x, map.z.x} / outline, ny = Vec3{map.x.y, map.y.y, map.z.y} / outline;
        const Vec3 nt = {map.x.z, map.y.z, map.z.z};
        const Vec3 along = cross(nx, ny);
        const f32 area = dot(along, along);
        const f32 steepness = dot(nx, nx) + dot(ny, ny);
        const f32 error = 64.0f * STEP * (1.0f + steepness) + slack / outline * root(steepness * area);
        if (error < 0.25f * area) {
            pad = error / area + 48.0f * STEP;
            origin = (cross(along, ny) * (map.origin.x / outline) + cross(nx, along) * (map.origin.y / outline)) / area;
            direction = along / root(area);
        }
        if (dot(nt, direction) < 0.0f) direction = -direction;
        // The tet lies within two units of that point, and so between 0 and 4 along the line from this one.
        origin = origin - direction * 2.0f;
        const f32 depth = absolute(nt.x) + absolute(nt.y) + absolute(nt.z);
        t_origin = map.origin.z + dot(nt, origin);
        t_slope = greater(dot(nt, direction), 1e-30f);
        t_slack = 2.0f * pad * depth + 16.0f * STEP * (absolute(map.origin.z) + 3.0f * depth);
    }

    KERNEL_FN f32 from(f32 t) const { return clamp((t - t_origin - t_slack) / t_slope, 0.0f, 4.0f); }
    KERNEL_FN f32 to(f32 t) const { return clamp((t - t_origin + t_slack) / t_slope, 0.0f, 4.0f); }
};

// A bit for each face of the tet that a point lies in.
KERNEL_FN u32 faces(Vec3 p) { return u32(p.x == 1.0f) | u32(p.x == p.y) << 1 | u32(p.y == p.z) << 2 | u32(p.z == 0.0f) << 3; }

// Whether the ray passes within `slack` of one of a fragment's edges that lie on the tet's boundary.
KERNEL_FN bool brush_seam(const Vec3 (&local)[3], const Vec3 (&seen)[3], f32 t_min, f32 t_max, f32 slack, Crossing& crossing) {
    for (int from = 0; from < 3; ++from) {
        const int to = (from + 1) % 3;
        if (!(faces(local[from]) & faces(local[to]))) continue;
        const Vec3 a = seen[from], edge = seen[to] - a;
        const f32 along = saturate01(-(a.x * edge.x + a.y * edge.y) / greater(square(edge.x) + square(edge.y), 1e-30f));
        const Vec3 nearest = a + edge * along;
        if (!(square(nearest.x) + square(nearest.y) <= square(slack) && nearest.z > t_min && nearest.z < t_max)) continue;
        const auto weight = [&](int corner) { return corner == to ? along : corner == from ? 1.0f - along : 0.0f; };
        crossing = {nearest.z, {weight(1), weight(2)}, false};
        return true;
    }
    return false;
}
