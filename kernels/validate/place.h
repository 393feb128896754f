// A place on the surface of the one caged copy that validation tests, and the rounding there.
#pragma once
#include "bvh/query.h"

// The rounding margin, in f32 steps of the distance from the camera.
constexpr f32 MARGIN_STEPS = 12.0f;

struct Place {
    u32 tet, source;
    Vec3 local;
    Affine to_rest, to_world;
    Vec3 position;
    f32 size, margin;

    KERNEL_FN Place(const KernelScene& scene, u32 in_tet, u32 of_source, Vec3 at) : tet(in_tet), source(of_source), local(at) {
        const PosedTet posed = posed_tet(scene, 0, tet);
        to_rest = posed.rest_map();
        to_world = tet_map(posed.corners(scene));
        position = map_point(to_world, local);
        size = tet_size(to_world);
        margin = MARGIN_STEPS * STEP * (magnitude(position) + size);
    }

    KERNEL_FN static Place of_hit(const KernelScene& scene, const Hit& hit) {
        const HitFragment found(scene, hit);
        return {scene, hit.tet, found.fragment.source, blend(found.corner(0), found.corner(1), found.corner(2), Vec2{hit.u, hit.v})};
    }

    // From here to a corner of the source triangle, as this tet moves it.
    KERNEL_FN Vec3 to_corner(const KernelScene& scene, int k) const {
        const Shape& shape = scene.shapes[0];
        const Vec3 rest = shape.positions[shape.triangles[source].corners[k]];
        return map_vector(to_world, unmap_vector(to_rest, rest - to_rest.origin) - local);
    }

    KERNEL_FN Vec3 normal(const KernelScene& scene) const {
        const Vec3 first = to_corner(scene, 0);
        return unit_or(cross(to_corner(scene, 1) - first, to_corner(scene, 2) - first), {0.0f, 1.0f, 0.0f});
    }

    // How far outside its tet this lies, as ε measures it.
    KERNEL_FN f32 overhang() const {
        return -lesser(lesser(1.0f - local.x, local.x - local.y), lesser(local.y - local.z, local.z));
    }

    // Whether a ray along `direction` passes within `reach` of an open edge of the source triangle.
    KERNEL_FN bool at_border(const KernelScene& scene, u32 open, Vec3 direction, f32 reach) const {
        const auto seen = [&](int k) { return cross(to_corner(scene, k % 3), direction); };
        for (int k = 0; k < 3; ++k) {
            if (open >> (3 + k) & 1u && length(seen(k)) < reach) return true;
            const Vec3 from = seen(k + 1), along = seen(k + 2) - from;
            if (open >> k & 1u && length(cross(from, along)) <= reach * length(along)) return true;
        }
        return false;
    }
};
