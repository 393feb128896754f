// A point on the surface that validation tests, and the rounding there.
#pragma once
#include "geom/hit.h"
#include "geom/micro_mesh.h"

// The rounding margin, in f32 steps of the distance from the camera.
constexpr f32 MARGIN_STEPS = 6.0f;

// A scene for validation holds one caged copy, of one shape.
constexpr u32 TESTED_COPY = 0;

KERNEL_FN const Shape& tested_shape(const KernelScene& scene) {
    return scene.shapes[0];
}

// A point of one source triangle in one tet.
struct TestPoint {
    u32 tet;
    u32 source;
    // The point in the tet's own space, and the maps from there.
    Vec3 local;
    Affine to_rest;
    Affine to_world;
    Vec3 position;
    // The tet's size in the world.
    f32 size;
    // How far rounding may move the surface or a ray here.
    f32 margin;

    KERNEL_FN TestPoint(const KernelScene& scene, u32 in_tet, u32 on_source, Vec3 at_local)
        : tet(in_tet), source(on_source), local(at_local) {
        const PosedTet posed = posed_tet(scene, TESTED_COPY, tet);
        to_rest = posed.rest_map();
        to_world = tet_map(posed.corners(scene));
        position = transform_point(to_world, local);
        size = tet_size(to_world);
        margin = MARGIN_STEPS * F32_STEP * (max_abs_component(position) + size);
    }

    KERNEL_FN static TestPoint at_hit(const KernelScene& scene, const Hit& hit) {
        const HitFragment fragment(scene, hit);
        const Vec3 at_local =
            interpolate(fragment.corner(0), fragment.corner(1), fragment.corner(2), Vec2{hit.u, hit.v});
        return {scene, hit.tet, fragment.fragment.source, at_local};
    }

    // The vector from here to another point of the tet's own space.
    KERNEL_FN Vec3 to_local_point(Vec3 other) const {
        return transform_vector(to_world, other - local);
    }

    // The vector from here to a corner of the source triangle, as this tet moves it.
    KERNEL_FN Vec3 to_corner(const KernelScene& scene, int corner) const {
        const Shape& shape = tested_shape(scene);
        const Vec3 rest = shape.positions[shape.triangles[source].corners[corner]];
        return to_local_point(inverse_transform_vector(to_rest, rest - to_rest.origin));
    }

    KERNEL_FN Vec3 normal(const KernelScene& scene) const {
        const Vec3 first = to_corner(scene, 0);
        return normalize_or(cross(to_corner(scene, 1) - first, to_corner(scene, 2) - first),
                            {0.0f, 1.0f, 0.0f});
    }

    // How far outside its tet this lies, as ε measures it.
    KERNEL_FN f32 overhang() const {
        return -least_corner_weight(local);
    }

    // Whether rays are taken into this tet's space, so that only the overlap closes its seams.
    KERNEL_FN bool is_instanced(const KernelScene& scene) const {
        const Shape& shape = tested_shape(scene);
        return !shape.strict && can_instance(to_world, shape.derived_epsilon);
    }

    // How far a ray from here goes, forwards or back, before the overlap of this instanced tet ends. An
    // overlap that is narrower than the derived one counts as that, so that its leaks are not excused.
    KERNEL_FN f32 overlap_along(const KernelScene& scene, Vec3 direction) const {
        const Shape& shape = tested_shape(scene);
        f32 back = -FAR;
        f32 forwards = FAR;
        clip_to_tet(local, inverse_transform_vector(to_world, direction),
                    max(shape.epsilon, shape.derived_epsilon), back, forwards);
        return max(min(-back, forwards), 0.0f);
    }

    // Whether a ray through here passes within `distance` of an open edge of the source triangle. `borders`
    // is the triangle's entry in `SeamJob::borders`.
    KERNEL_FN bool is_near_border(const KernelScene& scene, u32 borders, Vec3 direction, f32 distance) const {
        // The cross product puts a corner in the plane across the ray, with the ray at the origin.
        const auto projected = [&](int corner) { return cross(to_corner(scene, corner % 3), direction); };
        for (int k = 0; k < 3; ++k) {
            const bool is_open_corner = (borders >> (BORDER_CORNER_SHIFT + k)) & 1u;
            if (is_open_corner && length(projected(k)) < distance) {
                return true;
            }
            const Vec3 start = projected(k + 1);
            const Vec3 edge = projected(k + 2) - start;
            const bool is_open_edge = (borders >> k) & 1u;
            if (is_open_edge && length(cross(start, edge)) <= distance * length(edge)) {
                return true;
            }
        }
        return false;
    }
};
