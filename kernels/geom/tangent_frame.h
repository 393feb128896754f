// The frame around a surface's normal, which normal maps and anisotropy are given in.
#pragma once
#include "geom/surface_point.h"

KERNEL_FN Rgba to_rgba(const Float4& value) {
    return {value.xyz, value.w};
}

// One of the mesh's primvars at a vertex, or zero if the mesh lacks it.
KERNEL_FN Rgba primvar_at_vertex(const Shape& shape, u32 primvar, u32 vertex) {
    if (primvar >= shape.primvar_count) {
        return {make_vec3(0.0f), 0.0f};
    }
    return to_rgba(shape.primvars[u64(vertex) * shape.primvar_count + primvar]);
}

KERNEL_FN Vec3 rest_face_normal(const SurfacePoint& point, Vec3 fallback) {
    return normalize_or(cross(point.rest_edge(1), point.rest_edge(2)), fallback);
}

// The smooth normal of the mesh as it is stored, or its triangle's if it has none.
KERNEL_FN Vec3 rest_normal_at(const SurfacePoint& point, Vec3 fallback) {
    const Vec3 flat = rest_face_normal(point, fallback);
    return point.shape.normals ? normalize_or(point.attribute(point.shape.normals), flat) : flat;
}

// Carries the part of a stored direction that lies in the triangle to the world, by the map that takes the
// edges there. Its length means nothing.
KERNEL_FN Vec3 from_rest_plane(const SurfacePoint& point, Vec3 direction, Vec3 rest_normal) {
    const Vec3 face_normal = rest_face_normal(point, rest_normal);
    return point.edges[0] * dot(cross(direction, point.rest_edge(2)), face_normal) +
           point.edges[1] * dot(cross(point.rest_edge(1), direction), face_normal);
}

// An orthonormal frame in the world, around the shading normal.
struct TangentFrame {
    Vec3 tangent, bitangent, normal;

    // `rest_normal` is the mesh's own, and `shading_normal` its image in the world, turned to the viewer's
    // side. Without tangents, the frame follows `uv_primvar` or, if that is `NONE`, the first coordinates.
    // Without those, the tangent circles the mesh's Y axis. On a curve, it runs to the tip.
    KERNEL_FN TangentFrame(const SurfacePoint& point, Vec3 rest_normal, Vec3 shading_normal,
                           bool front_facing, u32 uv_primvar)
        : normal(shading_normal) {
        const Tangent* tangents = point.shape.tangents;
        const u32* ids = point.triangle.corners;
        if (point.is_curve()) {
            tangent = point.edges[0];
            bitangent = point.edges[1];
        } else if (tangents && tangents[ids[0]].sign != 0.0f) {
            const Vec3 rest_tangent = interpolate(tangents[ids[0]].direction, tangents[ids[1]].direction,
                                                  tangents[ids[2]].direction, point.barycentrics);
            use_rest_tangent(point, rest_normal, rest_tangent, tangents[ids[0]].sign);
        } else if (PATTERNS && !point.shape.uvs) {
            const Vec3 around = normalize_or({rest_normal.z, 0.0f, -rest_normal.x}, {1.0f, 0.0f, 0.0f});
            use_rest_tangent(point, rest_normal, around, 1.0f);
        } else {
            use_texture_coordinates(point, uv_primvar);
        }

        // Make the frame orthonormal. From behind, a bump is a dent.
        tangent = normalize_or(tangent - normal * dot(tangent, normal), make_vec3(0.0f)) *
                  (front_facing ? 1.0f : -1.0f);
        const Vec3 across = cross(normal, tangent);
        bitangent = (dot(across, bitangent) < 0.0f) == front_facing ? -across : across;
    }

    KERNEL_FN Vec3 to_world(Vec3 local) const {
        return tangent * local.x + bitangent * local.y + normal * local.z;
    }

private:
    KERNEL_FN void use_rest_tangent(const SurfacePoint& point, Vec3 rest_normal, Vec3 rest_tangent,
                                    f32 sign) {
        tangent = from_rest_plane(point, rest_tangent, rest_normal);
        bitangent = from_rest_plane(point, cross(rest_normal, rest_tangent) * sign, rest_normal);
    }

    // A mesh without tangents takes them from its texture coordinates, whose second runs down the image.
    KERNEL_FN void use_texture_coordinates(const SurfacePoint& point, u32 uv_primvar) {
        const auto edge = [&](int to) {
            if (!PATTERNS || uv_primvar == NONE) {
                return point.uv_edge(to);
            }
            const Vec3 start = primvar_at_vertex(point.shape, uv_primvar, point.triangle.corners[0]).rgb;
            const Vec3 end = primvar_at_vertex(point.shape, uv_primvar, point.triangle.corners[to]).rgb;
            return Vec2{end.x - start.x, start.y - end.y};
        };
        const Vec2 a = edge(1);
        const Vec2 b = edge(2);
        const f32 sign = a.x * b.y < a.y * b.x ? -1.0f : 1.0f;
        tangent = (point.edges[0] * b.y - point.edges[1] * a.y) * sign;
        bitangent = (point.edges[0] * b.x - point.edges[1] * a.x) * sign;
    }
};
