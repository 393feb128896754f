// Follows a hit back to its place on the source mesh, where all attributes are stored.
#pragma once
#include "geom/curve_point.h"
#include "geom/variety.h"
#include "util/texture.h"

// New rays start this many f32 steps of their distance from the camera above a surface.
constexpr f32 RAY_OFFSET_STEPS = 32.0f;

// The weights of b and c for the point of the triangle's plane that is nearest to p, kept in the triangle.
KERNEL_FN Vec2 barycentrics_in_triangle(Vec3 a, Vec3 b, Vec3 c, Vec3 p) {
    const Vec3 area_normal = cross(b - a, c - a);
    const Vec3 normal = normalize_or(area_normal, make_vec3(0.0f));
    const f32 twice_area = dot(area_normal, normal);
    if (!(twice_area > 0.0f)) {
        return {0.0f, 0.0f};
    }
    const f32 u = clamp01(dot(cross(p - a, c - a), normal) / twice_area);
    const f32 v = clamp(dot(cross(b - a, p - a), normal) / twice_area, 0.0f, 1.0f - u);
    return {u, v};
}

// The geometry at a point of a copy's surface: where it is on its source triangle, and in the world.
struct SurfacePoint {
    const Shape& shape;
    // The source triangle, with the material that this copy gives it.
    Triangle triangle;
    u32 copy;
    // The map from the μMesh's space, in which the point is at `local`.
    Affine to_world;
    Vec3 local;
    // The point's place within the source triangle.
    Vec2 barycentrics;
    // The source triangle's edges as they are mapped here, since a fragment can be too thin to have reliable
    // ones.
    Vec3 edges[2];
    // The cross product of those edges.
    Vec3 area_normal;
    // On a curve, the edges are as long as it is wide, along it and across it.
    bool on_curve;
    CurvePoint curve = {};

    KERNEL_FN SurfacePoint(const KernelScene& scene, const Hit& hit, const HitFragment& fragment)
        : shape(*fragment.shape), triangle(fragment.source_triangle()), copy(hit.copy),
          barycentrics{hit.u, hit.v}, on_curve(names_curve(hit.fragment)) {
        triangle.material = varied_material(scene, copy, triangle.material);
        if (is_curve()) {
            stand_on(PlacedCurvePoint(scene, hit, fragment));
            return;
        }
        local = interpolate(fragment.corner(0), fragment.corner(1), fragment.corner(2), barycentrics);
        Vec3 first_edge = fragment.corner(1) - fragment.corner(0);
        Vec3 second_edge = fragment.corner(2) - fragment.corner(0);
        if (hit.tet != NONE) {
            // In a tet the fragment may be only a part of its source triangle, which is found at rest.
            const PosedTet posed = posed_tet(scene, hit.copy, hit.tet);
            const Affine to_rest = posed.rest_map();
            to_world = tet_map(posed.corners(scene));
            barycentrics = barycentrics_in_triangle(rest_corner(0), rest_corner(1), rest_corner(2),
                                                    transform_point(to_rest, local));
            first_edge = inverse_transform_vector(to_rest, rest_edge(1));
            second_edge = inverse_transform_vector(to_rest, rest_edge(2));
        } else if (is_deforming(scene, hit.copy)) {
            to_world = copy_frame(scene, scene.deforming[hit.copy]);
        } else {
            to_world = rigid_to_world(scene, rigid_copy(scene, hit.copy));
        }
        edges[0] = transform_vector(to_world, first_edge);
        edges[1] = transform_vector(to_world, second_edge);
        area_normal = cross(edges[0], edges[1]);
    }

    KERNEL_FN bool is_curve() const {
        return CURVES && on_curve;
    }

    KERNEL_FN Vec3 position() const {
        return transform_point(to_world, local);
    }

    // A corner of the source triangle, as the mesh stores it.
    KERNEL_FN Vec3 rest_corner(int i) const {
        return fetch(shape.positions + triangle.corners[i]);
    }

    // The edge from the first corner to another, as the mesh stores it.
    KERNEL_FN Vec3 rest_edge(int to) const {
        return rest_corner(to) - rest_corner(0);
    }

    // The same edge in texture coordinates.
    KERNEL_FN Vec2 uv_edge(int to) const {
        return shape.uvs[triangle.corners[to]] - shape.uvs[triangle.corners[0]];
    }

    // Turns a value that is interpolated over the three corners into a curve's, which has a fourth vertex.
    template <class T, class ValueAt>
    KERNEL_FN T with_last_vertex(T of_corners, ValueAt value_at) const {
        if (!is_curve()) {
            return of_corners;
        }
        return of_corners +
               (value_at(curve.last_vertex) + value_at(triangle.corners[0]) * -1.0f) * curve.last_weight;
    }

    // Interpolates one of the mesh's vertex attributes.
    template <class T>
    KERNEL_FN T attribute(const T* values) const {
        const T of_corners = interpolate(values[triangle.corners[0]], values[triangle.corners[1]],
                                         values[triangle.corners[2]], barycentrics);
        return with_last_vertex(of_corners, [&](u32 vertex) { return values[vertex]; });
    }

    // The footprint of a ray that is `width` across. Only the narrow axis of a slanting ray is filtered, and
    // samples cover the other.
    KERNEL_FN Footprint footprint(f32 width = 0.0f, f32 dither = 0.0f) const {
        if (!shape.uvs) {
            return {};
        }
        if (!(width > 0.0f)) {
            return {attribute(shape.uvs), 0.0f, 0.0f};
        }
        const Vec2 a = uv_edge(1);
        const Vec2 b = uv_edge(2);
        const Vec2 uv = attribute(shape.uvs);
        const f32 uv_area_ratio = abs(a.x * b.y - a.y * b.x) / max(length(area_normal), 1e-30f);
        return {uv, width * safe_sqrt(uv_area_ratio), dither};
    }

    // A height above the surface that clears its rounding, and a ray's.
    KERNEL_FN f32 ray_offset(const Hit& hit, const HitFragment& fragment) const {
        const Vec3 reach =
            max(abs(fragment.corner(0)), max(abs(fragment.corner(1)), abs(fragment.corner(2))));
        const Vec3 extent = hit.tet != NONE && !is_curve() ? max(reach, make_vec3(2.0f)) : reach;
        const Affine& map = to_world;
        const Vec3 farthest =
            abs(map.origin) + abs(map.x) * extent.x + abs(map.y) * extent.y + abs(map.z) * extent.z;
        return RAY_OFFSET_STEPS * F32_STEP *
               (is_curve() ? max_component(farthest) + curve.radius : max_component(farthest));
    }

    // Near a seam, a neighbouring tet's overlap repeats the surface at most this far off it. Elsewhere it is
    // zero.
    KERNEL_FN f32 seam_gap(const Hit& hit) const {
        if (is_curve()) {
            return hit.tet != NONE && curve.is_ribbon ? 0.5f * curve.radius : 0.0f;
        }
        const f32 depth = least_corner_weight(local);
        return hit.tet != NONE && depth < 4.0f * shape.epsilon ? shape.epsilon * tet_size(to_world) : 0.0f;
    }

private:
    KERNEL_FN void stand_on(const PlacedCurvePoint& placed) {
        curve = placed.curve;
        to_world = placed.to_world;
        to_world.origin += placed.offset;
        local = placed.centre;
        barycentrics = placed.weights;
        const Vec3 across = normalize_or(cross(curve.normal, curve.tangent), Basis(curve.normal).y);
        edges[0] = cross(across, curve.normal) * (2.0f * curve.radius);
        edges[1] = across * (2.0f * curve.radius);
        area_normal = cross(edges[0], edges[1]);
    }
};

// How far a ray at this cosine to the normal must go to leave a seam's gap. A slanting ray leaves by its
// side.
KERNEL_FN f32 distance_across_gap(f32 gap, f32 cosine) {
    return gap / max(abs(cosine), 1.0f / 16.0f);
}
