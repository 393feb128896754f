// Rays that pass through a surface near a seam, where the next tet's overlap repeats that surface.
//
// The repeat and a real layer close behind can be equally far away in the world. They differ at rest, where
// the repeat is a part of the same surface again.
#pragma once
#include "integrator/path_state.h"

// Two layers lie one behind the other if a step between them leaves each at more than this slope.
constexpr f32 LEAST_LAYER_SLOPE = 1.0f / 16.0f;
// Points within this many f32 steps of a triangle's plane are in it, since its corners were rounded too.
constexpr f32 PLANE_STEPS = 4.0f;

// Where a point lies at rest, as seen from another source triangle of its mesh.
enum class Layer {
    // In that triangle's plane, as its neighbours on a flat surface are, or the back of a two-sided card.
    COPLANAR,
    // Around a bend from it.
    ADJOINING,
    // Over or under it.
    SEPARATE
};

KERNEL_FN Layer layer_at_rest(const SurfacePoint& point, u32 other_source) {
    // Work relative to the other triangle's first corner.
    const Triangle other = fetch(point.shape.triangles + other_source);
    const Vec3 corner = fetch(point.shape.positions + other.corners[0]);
    const Vec3 first_edge = fetch(point.shape.positions + other.corners[1]) - corner;
    const Vec3 second_edge = fetch(point.shape.positions + other.corners[2]) - corner;
    const Vec3 position = point.rest_corner(0) - corner + point.rest_edge(1) * point.barycentrics.x +
                          point.rest_edge(2) * point.barycentrics.y;

    const Vec3 other_normal = normalize_or(cross(first_edge, second_edge), make_vec3(0.0f));
    const f32 height = dot(position, other_normal);
    const f32 reach = max_component(abs(corner) + abs(first_edge) + abs(second_edge));
    if (abs(height) <= PLANE_STEPS * F32_STEP * reach) {
        return Layer::COPLANAR;
    }

    const Vec2 foot = barycentrics_in_triangle(make_vec3(0.0f), first_edge, second_edge, position);
    if (foot.x > 0.0f && foot.y > 0.0f && foot.y < 1.0f - foot.x) {
        return Layer::SEPARATE;
    }

    // A step around a bend goes under one plane and arrives from under the other. A step to another layer
    // crosses both planes the same way.
    const Vec3 step = position - first_edge * foot.x - second_edge * foot.y;
    const Vec3 normal = normalize_or(cross(point.rest_edge(1), point.rest_edge(2)), other_normal);
    const f32 own_height = height > 0.0f ? dot(step, normal) : -dot(step, normal);
    const bool crosses_both = min(abs(height), own_height) > LEAST_LAYER_SLOPE * length(step);
    return crosses_both ? Layer::SEPARATE : Layer::ADJOINING;
}

// Whether a point that lies within the overlap of the path's last surface is a part of that surface.
KERNEL_FN bool repeats_last_surface(const KernelScene& scene, const Path& path, const SurfacePoint& point,
                                    Vec3 direction) {
    if (point.is_curve() || names_curve(path.last.source)) {
        return point.is_curve() && names_curve(path.last.source) &&
               named_segment(point.shape, path.last.source).strand == point.curve.strand;
    }

    // A repeat faces the same way as the surface, whereas the next face of a solid faces the other.
    const Layer layer = layer_at_rest(point, path.last.source);
    const bool from_behind = dot(point.area_normal, direction) > 0.0f;
    const bool faces_alike = is_front_facing(scene, point.copy, from_behind) == path.last.front_facing;
    return layer == Layer::COPLANAR || (layer == Layer::ADJOINING && faces_alike);
}

// If the path's ray in this direction has only hit a repeat of the surface that it passed through, makes that
// ray start beyond the hit when it is traced again, and returns true.
KERNEL_FN bool skip_repeated_surface(const KernelScene& scene, Path& path, const Hit& hit, Vec3 direction) {
    if (!(hit.t < path.overlap_distance(direction)) || hit.copy != path.last.copy || hit.tet == NONE) {
        return false;
    }
    const HitFragment fragment(scene, hit);
    const SurfacePoint point(scene, hit, fragment);
    if (!repeats_last_surface(scene, path, point, direction)) {
        return false;
    }
    path.last.t_min = hit.t * (1.0f + 4.0f * F32_STEP) + point.ray_offset(hit, fragment);
    return true;
}
