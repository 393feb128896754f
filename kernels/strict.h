// Intersects a tet's fragments with a ray that stays in world space.
//
// The four corners go to ray space, and each vertex is their weighted sum in corner order. Corners
// are listed by rising id and a vertex on a shared face has an exact zero for the other corner, so
// both neighbours compute the same bits, whatever their shape. The triangle test does the rest.
#pragma once
#include "cage.h"
#include "traversal.h"
#include "triangle.h"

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
            pad = error / area + 32.0f * STEP;
            origin = (cross(along, ny) * (map.origin.x / outline) + cross(nx, along) * (map.origin.y / outline)) / area;
            direction = along / root(area);
        }
        if (dot(nt, direction) < 0.0f) direction = -direction;
        const f32 depth = absolute(nt.x) + absolute(nt.y) + absolute(nt.z);
        t_origin = map.origin.z + dot(nt, origin);
        t_slope = greater(dot(nt, direction), 1e-30f);
        t_slack = 2.0f * pad * depth + 16.0f * STEP * (absolute(map.origin.z) + depth);
    }

    // The tet lies within two units of the line's origin.
    KERNEL_FN f32 from(f32 t) const { return clamp((t - t_origin - t_slack) / t_slope, -8.0f, 8.0f); }
    KERNEL_FN f32 to(f32 t) const { return clamp((t - t_origin + t_slack) / t_slope, -8.0f, 8.0f); }
};

// A bit for each face of the tet that a point lies in.
KERNEL_FN u32 faces(Vec3 p) { return u32(p.x == 1.0f) | u32(p.x == p.y) << 1 | u32(p.y == p.z) << 2 | u32(p.z == 0.0f) << 3; }

// Whether the ray passes within `slack` of one of a fragment's edges that lie on the tet's boundary.
KERNEL_FN bool brush_seam(const Vec3 (&local)[3], const Vec3 (&seen)[3], const Ray& ray, f32 slack, Crossing& crossing) {
    for (int from = 0; from < 3; ++from) {
        const int to = (from + 1) % 3;
        if (!(faces(local[from]) & faces(local[to]))) continue;
        const Vec3 a = seen[from], edge = seen[to] - a;
        const f32 along = saturate01(-(a.x * edge.x + a.y * edge.y) / greater(square(edge.x) + square(edge.y), 1e-30f));
        const Vec3 nearest = a + edge * along;
        if (!(square(nearest.x) + square(nearest.y) <= square(slack) && nearest.z > ray.t_min && nearest.z < ray.t_max)) continue;
        const auto weight = [&](int corner) { return corner == to ? along : corner == from ? 1.0f - along : 0.0f; };
        crossing = {nearest.z, {weight(1), weight(2)}, false};
        return true;
    }
    return false;
}

// Calls `found(fragment, crossing)`, which may lower `ray.t_max`, until it returns true.
// Strict mode has no `slack`. In fast mode a neighbour may be an instance, which rounds in its own
// way, and the slack stands in for this side's half of the overlap.
template <class Found>
KERNEL_FN bool cross_world_tet(const Corners& corners, const MicroSet& set, u32 index, const Ray& ray, f32 slack, Found found) {
    const RaySpace space(ray.origin, ray.direction);
    const Corners seen = {{space.of(corners.at[0]), space.of(corners.at[1]), space.of(corners.at[2]), space.of(corners.at[3])}};
    const Vec3 low = lesser(lesser(seen.at[0], seen.at[1]), lesser(seen.at[2], seen.at[3]));
    const Vec3 high = greater(greater(seen.at[0], seen.at[1]), greater(seen.at[2], seen.at[3]));
    // Weights are not negative, so a sum of corners on one side of the ray stays on that side.
    if (low.x > slack || low.y > slack || high.x < -slack || high.y < -slack) return false;
    const f32 outline = greater(high.x - low.x, high.y - low.y);
    if (!(outline > 1e-30f)) return false;

    const MicroMesh& mesh = set.meshes[index];
    const Vec3* vertices = set.vertices + mesh.first_vertex;
    const Fragment* fragments = set.fragments + mesh.first_fragment;
    const Preimage line(seen, outline, slack);
    BoxProbe probe(line.origin, line.direction, line.pad, line.from(ray.t_min), line.to(ray.t_max));
    return walk<BVH_DEPTH>(set.nodes + mesh.first_node, probe, [&](u32 first, u32 count) {
        for (u32 i = first; i < first + count; ++i) {
            const Fragment fragment = fragments[i];
            const Vec3 local[3] = {vertices[fragment.corners[0]], vertices[fragment.corners[1]], vertices[fragment.corners[2]]};
            const Vec3 at[3] = {weighted_corners(seen, local[0]), weighted_corners(seen, local[1]), weighted_corners(seen, local[2])};
            Crossing crossing;
            if (!cross_triangle(at[0], at[1], at[2], ray.t_min, ray.t_max, crossing) && !(slack > 0.0f && brush_seam(local, at, ray, slack, crossing)))
                continue;
            if (found(i | FRAGMENT_WORLD, crossing)) return true;
            probe.far = line.to(ray.t_max);
        }
        return false;
    });
}
