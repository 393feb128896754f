// Normal maps, and the tangent frame that their texels are in.
#pragma once
#include "geom/pattern.h"

// Whether a map or a pattern gives the base or the coat its normals. `NONE` has every bit set.
KERNEL_FN bool has_normal_map(const KernelScene& scene, const Material& material) {
    if (has_patterns(material)) {
        const u32* first_nodes = scene.patterns.sets[material.patterns].first_nodes;
        if ((first_nodes[INPUT_NORMAL] & first_nodes[INPUT_COAT_NORMAL]) != NONE) {
            return true;
        }
    }
    return (material.maps[MAP_NORMAL] & material.maps[MAP_COAT_NORMAL]) != NONE;
}

KERNEL_FN u32 tangent_primvar(const KernelScene& scene, const Material& material) {
    return has_patterns(material) ? scene.patterns.sets[material.patterns].tangent_primvar : NONE;
}

// An orthonormal frame in the world, around the shading normal.
struct TangentFrame {
    Vec3 tangent, bitangent, normal;

    // `rest_normal` is the mesh's own, and `shading_normal` its image in the world, turned to the viewer's
    // side. Without tangents, the frame follows `uv_primvar` or, if that is `NONE`, the first coordinates.
    KERNEL_FN TangentFrame(const SurfacePoint& point, Vec3 rest_normal, Vec3 shading_normal,
                           bool front_facing, u32 uv_primvar)
        : normal(shading_normal) {
        const Tangent* tangents = point.shape.tangents;
        if (tangents && tangents[point.triangle.corners[0]].sign != 0.0f) {
            use_mesh_tangents(point, rest_normal);
        } else {
            use_texture_coordinates(point, uv_primvar);
        }

        // Make the frame orthonormal. From behind, a bump is a dent.
        tangent = normalize_or(tangent - normal * dot(tangent, normal), make_vec3(0.0f)) *
                  (front_facing ? 1.0f : -1.0f);
        const Vec3 across = cross(normal, tangent);
        bitangent = (dot(across, bitangent) < 0.0f) == front_facing ? -across : across;
    }

    // The normal that one of the material's maps gives, or the frame's own if it lacks that map.
    KERNEL_FN Vec3 mapped_normal(const KernelScene& scene, const Material& material, u32 map,
                                 const Footprint& footprint) const {
        if (material.maps[map] == NONE) {
            return normal;
        }
        const Vec3 texel = read_map(scene, material, map, footprint).rgb * 2.0f - make_vec3(1.0f);
        const Vec3 slope =
            (tangent * texel.x + bitangent * texel.y) * scene.textures[material.maps[map]].strength;
        return normalize_or(slope + normal * texel.z, normal);
    }

    // The normal that a pattern gives one of the inputs for normals.
    KERNEL_FN Vec3 pattern_normal(const PatternReader& patterns, u32 input) const {
        const Vec3 local = patterns.vector(input, {0.0f, 0.0f, 1.0f});
        const Vec3 world = tangent * local.x + bitangent * local.y + normal * local.z;
        return is_finite(world) ? normalize_or(world, normal) : normal;
    }

private:
    // Carries the mesh's tangents to the world, by the map that takes the triangle's edges there.
    KERNEL_FN void use_mesh_tangents(const SurfacePoint& point, Vec3 rest_normal) {
        const Vec3 a = point.rest_edge(1);
        const Vec3 b = point.rest_edge(2);
        const Vec3 face_normal = normalize_or(cross(a, b), rest_normal);
        const auto to_world = [&](Vec3 v) {
            return point.edges[0] * dot(cross(v, b), face_normal) +
                   point.edges[1] * dot(cross(a, v), face_normal);
        };
        const Tangent* tangents = point.shape.tangents;
        const u32* ids = point.triangle.corners;
        const Vec3 rest_tangent = interpolate(tangents[ids[0]].direction, tangents[ids[1]].direction,
                                              tangents[ids[2]].direction, point.barycentrics);
        tangent = to_world(rest_tangent);
        bitangent = to_world(cross(rest_normal, rest_tangent) * tangents[ids[0]].sign);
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
