// A ray within one μMesh, which is either an instance or a tet traced in world space.
#pragma once
#include "bvh/probe.h"
#include "geom/strict.h"
#include "util/features.h"

// Cuts the line to where no corner's weight is below `-margin`. Returns false if nothing is left.
// A tet fills a sixth of its voxel, so this spares about half of the μBVHs that boxes alone would enter.
KERNEL_FN bool cut_to_tet(Vec3 origin, Vec3 direction, f32 margin, f32& near, f32& far) {
    const auto keep = [&](f32 weight, f32 rate) {
        const f32 t = -(weight + margin) / (absolute(rate) > 1e-20f ? rate : 1e-20f);
        const bool leaving = rate < -1e-20f;
        near = greater(near, leaving ? near : t), far = lesser(far, leaving ? t : far);
    };
    keep(1.0f - origin.x, -direction.x), keep(origin.x - origin.y, direction.x - direction.y);
    keep(origin.y - origin.z, direction.y - direction.z), keep(origin.z, direction.z);
    return near <= far;
}

// A hit at t lets the probe stop at `(t - origin) * scale`.
struct ProbeUnits {
    f32 origin, scale;
    KERNEL_FN void shorten(BoxProbe& probe, f32 t) const { probe.far = lesser(probe.far, (t - origin) * scale); }
};

struct MicroView {
    union {
        RaySpace space;
        // The tet's corners in ray space.
        Corners seen;
    };
    // Negative for an instance. Strict mode has none. In fast mode a world-space tet's neighbour may be
    // an instance, which rounds in its own way, and the slack stands in for this side's half of the overlap.
    f32 slack;

    KERNEL_FN bool in_world() const { return WORLD_TETS && slack >= 0.0f; }

    // The origin and direction are in the mesh's own space.
    KERNEL_FN void look_along(Vec3 origin, Vec3 direction, f32 near, f32 far, BoxProbe& probe) {
        space = RaySpace::along(origin, direction), slack = -1.0f;
        probe = BoxProbe::along(origin, direction, 0.0f, near, far);
    }

    // Each of these two returns false, and leaves the probe alone, if the ray misses the tet.
    KERNEL_FN bool enter_instanced_tet(const Corners& corners, f32 epsilon, const Ray& ray, BoxProbe& probe) {
        const Affine map = tet_map(corners);
        const Vec3 origin = unmap_vector(map, ray.origin - map.origin), direction = unmap_vector(map, ray.direction);
        f32 near = ray.t_min, far = ray.t_max;
        if (!cut_to_tet(origin, direction, epsilon + 32.0f * STEP * (magnitude(origin) + 2.0f), near, far)) return false;
        look_along(origin, direction, near, far, probe);
        return true;
    }

    KERNEL_FN bool enter_world_tet(const Corners& corners, f32 epsilon, const Ray& ray, BoxProbe& probe, ProbeUnits& units) {
        // Half of what new rays start above a surface, so that they cannot brush it.
        slack = lesser(16.0f * STEP * greater(magnitude(corners.at[0]), magnitude(ray.origin)), epsilon * tet_size(tet_map(corners)));
        const RaySpace world = RaySpace::along(ray.origin, ray.direction);
        seen = {{world.of(corners.at[0]), world.of(corners.at[1]), world.of(corners.at[2]), world.of(corners.at[3])}};
        const Vec3 low = lesser(lesser(seen.at[0], seen.at[1]), lesser(seen.at[2], seen.at[3]));
        const Vec3 high = greater(greater(seen.at[0], seen.at[1]), greater(seen.at[2], seen.at[3]));
        // Weights are not negative, so a sum of corners on one side of the ray stays on that side.
        if (!(low.x <= slack && low.y <= slack && high.x >= -slack && high.y >= -slack)) return false;
        const f32 outline = greater(high.x - low.x, high.y - low.y);
        if (!(outline > 1e-30f)) return false;
        const Preimage line(seen, outline, slack);
        f32 near = line.from(ray.t_min), far = line.to(ray.t_max);
        if (!cut_to_tet(line.origin, line.direction, 2.0f * line.pad, near, far)) return false;
        probe = BoxProbe::along(line.origin, line.direction, line.pad, near, far);
        units = {line.t_origin - line.t_slack, 1.0f / line.t_slope};
        return true;
    }

    KERNEL_FN bool cross(const Vec3 (&local)[3], const Ray& ray, Crossing& crossing) const {
        Vec3 at[3];
        if (in_world()) at[0] = weighted_corners(seen, local[0]), at[1] = weighted_corners(seen, local[1]), at[2] = weighted_corners(seen, local[2]);
        else at[0] = space.of(local[0]), at[1] = space.of(local[1]), at[2] = space.of(local[2]);
        return cross_triangle(at[0], at[1], at[2], ray.t_min, ray.t_max, crossing) ||
               (WORLD_TETS && slack > 0.0f && brush_seam(local, at, ray.t_min, ray.t_max, slack, crossing));
    }
};
