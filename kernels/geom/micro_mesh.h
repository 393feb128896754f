// A ray within one μMesh: an instance, a tet that is traced in world space, or anything with curves.
#pragma once
#include "geom/curve_tet.h"
#include "geom/world_tet.h"
#include "util/features.h"

// What takes the vertices of the μMesh that a ray has entered to ray space.
struct MicroMeshRay {
    union {
        // An instance has the ray in its own space.
        RaySpace space;
        // A world-space tet has its corners in ray space.
        TetCorners projected_corners;
        // A mesh or a tet with curves has their space, for its triangles too.
        CurveRay curve_space;
    };

    // How far a ray may pass from a seam and still hit it. This is negative for an instance, and zero in
    // strict mode. In fast mode a world-space tet's neighbour may be an instance, which rounds in its own
    // way, and the slack stands in for this side's half of the overlap.
    f32 slack;

    // The slack that stands for curves.
    static constexpr f32 WITH_CURVES = -2.0f;

    KERNEL_FN bool has_curves() const {
        return CURVES && slack == WITH_CURVES;
    }

    KERNEL_FN bool in_world() const {
        return WORLD_TETS && slack >= 0.0f;
    }

    // Enters a mesh with a ray that is already in the mesh's own space.
    KERNEL_FN void enter_instance(Vec3 origin, Vec3 direction, f32 near, f32 far, BoxRay& box_ray) {
        space = RaySpace::along(origin, direction);
        slack = -1.0f;
        box_ray = BoxRay::along(origin, direction, 0.0f, near, far);
    }

    // The same for a mesh with curves, which are `scale` times as wide as they are stored.
    KERNEL_FN void enter_curves(Vec3 origin, Vec3 direction, f32 scale, f32 near, f32 far, BoxRay& box_ray) {
        curve_space = CurveRay::along(origin, direction, scale);
        slack = WITH_CURVES;
        box_ray = BoxRay::along(origin, direction, 0.0f, near, far);
    }

    // Returns false, and leaves the box ray alone, if the ray misses the tet.
    KERNEL_FN bool enter_instanced_tet(const TetCorners& corners, f32 epsilon, const Ray& ray,
                                       BoxRay& box_ray) {
        const Affine map = tet_map(corners);
        const Vec3 origin = inverse_transform_vector(map, ray.origin - map.origin);
        const Vec3 direction = inverse_transform_vector(map, ray.direction);
        f32 near = ray.t_min;
        f32 far = ray.t_max;
        // This cut is the overlap's edge, since the triangles may be unclipped.
        if (!clip_to_tet(origin, direction, epsilon, near, far)) {
            return false;
        }
        enter_instance(origin, direction, near, far, box_ray);
        return true;
    }

    // Returns false, and leaves the box ray alone, if the ray misses the tet.
    KERNEL_FN bool enter_world_tet(const TetCorners& corners, f32 epsilon, const Ray& ray, BoxRay& box_ray,
                                   BoxRayUnits& units) {
        // The slack is half of what new rays start above a surface, so that they cannot brush it.
        const f32 rounding =
            16.0f * F32_STEP * max(max_abs_component(corners.at[0]), max_abs_component(ray.origin));
        slack = min(rounding, epsilon * tet_size(tet_map(corners)));

        // Weights are not negative, so a sum of corners on one side of the ray stays on that side.
        const RaySpace world = RaySpace::along(ray.origin, ray.direction);
        projected_corners = {{world.transform(corners.at[0]), world.transform(corners.at[1]),
                              world.transform(corners.at[2]), world.transform(corners.at[3])}};
        const Bounds box = corner_bounds(projected_corners);
        if (!(box.low.x <= slack && box.low.y <= slack && box.high.x >= -slack && box.high.y >= -slack)) {
            return false;
        }
        const f32 outline = max(box.high.x - box.low.x, box.high.y - box.low.y);
        if (!(outline > 1e-30f)) {
            return false;
        }

        // The μBVH is in the tet's own space, so it is traversed along the ray's preimage.
        const RayPreimage line(projected_corners, outline, slack);
        f32 near = line.first_at(ray.t_min);
        f32 far = line.last_at(ray.t_max);
        if (!clip_to_tet(line.origin, line.direction, 2.0f * line.pad, near, far)) {
            return false;
        }
        box_ray = BoxRay::along(line.origin, line.direction, line.pad, near, far);
        units = {line.t_origin - line.t_slack, 1.0f / line.t_slope};
        return true;
    }

    // Intersects a fragment whose corners are in the μMesh's space.
    KERNEL_FN bool intersect(const Vec3 (&local)[3], const Ray& ray, TriangleHit& hit) const {
        Vec3 projected[3];
        if (in_world()) {
            projected[0] = weigh_corners(projected_corners, local[0]);
            projected[1] = weigh_corners(projected_corners, local[1]);
            projected[2] = weigh_corners(projected_corners, local[2]);
        } else if (has_curves()) {
            projected[0] = curve_space.project(local[0]);
            projected[1] = curve_space.project(local[1]);
            projected[2] = curve_space.project(local[2]);
        } else {
            projected[0] = space.transform(local[0]);
            projected[1] = space.transform(local[1]);
            projected[2] = space.transform(local[2]);
        }
        return intersect_triangle(projected[0], projected[1], projected[2], ray.t_min, ray.t_max, hit) ||
               (WORLD_TETS && slack > 0.0f &&
                intersect_seam_edges(local, projected, ray.t_min, ray.t_max, slack, hit));
    }
};
