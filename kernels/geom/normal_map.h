// The normals that maps and patterns give.
#pragma once
#include "pattern/evaluate.h"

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

// The normal that one of the material's maps gives, or the frame's own if it lacks that map.
KERNEL_FN Vec3 mapped_normal(const KernelScene& scene, const Material& material, u32 map,
                             const Footprint& footprint, const TangentFrame& frame) {
    if (material.maps[map] == NONE) {
        return frame.normal;
    }
    const Vec3 texel = read_map(scene, material, map, footprint).rgb * 2.0f - make_vec3(1.0f);
    const Vec3 slope =
        (frame.tangent * texel.x + frame.bitangent * texel.y) * scene.textures[material.maps[map]].strength;
    return normalize_or(slope + frame.normal * texel.z, frame.normal);
}

// The normal that a pattern gives one of the inputs for normals.
KERNEL_FN Vec3 pattern_normal(const PatternReader& patterns, u32 input, const TangentFrame& frame) {
    const Vec3 world = frame.to_world(patterns.vector(input, {0.0f, 0.0f, 1.0f}));
    return is_finite(world) ? normalize_or(world, frame.normal) : frame.normal;
}
