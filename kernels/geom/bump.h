// The frame that a normal map's texels are in.
#pragma once
#include "geom/site.h"

struct BumpFrame {
    Vec3 tangent, bitangent, normal;

    // `rest_normal` is the mesh's own, and `shading` its image in the world, turned to the viewer's side.
    // A mesh without tangents takes them from its texture coordinates, whose second runs down the image.
    KERNEL_FN BumpFrame(const Site& site, Vec3 rest_normal, Vec3 shading, bool front) : normal(shading) {
        const Tangent* given = site.shape.tangents;
        const u32* ids = site.triangle.corners;
        if (given && given[ids[0]].sign != 0.0f) {
            const Vec3 a = site.corner(1) - site.corner(0), b = site.corner(2) - site.corner(0), up = unit_or(cross(a, b), rest_normal);
            const auto carried = [&](Vec3 v) { return site.edges[0] * dot(cross(v, b), up) + site.edges[1] * dot(cross(a, v), up); };
            const Vec3 along = blend(given[ids[0]].direction, given[ids[1]].direction, given[ids[2]].direction, site.at);
            tangent = carried(along), bitangent = carried(cross(rest_normal, along) * given[ids[0]].sign);
        } else {
            const Vec2 a = site.uv_edge(1), b = site.uv_edge(2);
            const f32 sign = a.x * b.y < a.y * b.x ? -1.0f : 1.0f;
            tangent = (site.edges[0] * b.y - site.edges[1] * a.y) * sign, bitangent = (site.edges[0] * b.x - site.edges[1] * a.x) * sign;
        }
        // From behind, a bump is a dent.
        tangent = unit_or(tangent - normal * dot(tangent, normal), splat(0.0f)) * (front ? 1.0f : -1.0f);
        const Vec3 across = cross(normal, tangent);
        bitangent = (dot(across, bitangent) < 0.0f) == front ? -across : across;
    }

    KERNEL_FN Vec3 bumped(const KernelScene& scene, const Material& material, u32 map, const Footprint& where) const {
        if (material.maps[map] == NONE) return normal;
        const Vec3 texel = read_map(scene, material, map, where).rgb * 2.0f - splat(1.0f);
        return unit_or((tangent * texel.x + bitangent * texel.y) * scene.textures[material.maps[map]].strength + normal * texel.z, normal);
    }
};
