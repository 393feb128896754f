// The shading normal of a copy that deforms.
//
// A tet's own map jumps at its faces, and would show them. So normals follow the motion that the cage
// stands in for: the source mesh's own skin, morphs or keys, and the wind's true derivative.
#pragma once
#include "geom/site.h"

// In the asset's space.
struct Facing {
    Vec3 point, normal;
};

// A simulated cage is all the truth there is. Each of its vertices has the mean map of the tets around it.
KERNEL_FN Facing simulated_facing(const KernelScene& scene, const Hit& hit, const Site& site, Vec3 normal) {
    const PosedTet posed = posed_tet(scene, hit.copy, hit.tet);
    const KeyPair keys(scene, posed.copy, posed.shape.cage_binding);
    const Tet tet = posed.tet();
    Affine sum = {};
    const auto pull = [&](u32 vertex, f32 weight) {
        sum = add_scaled(sum, posed.shape.key_maps[keys.from + vertex], weight * (1.0f - keys.share));
        sum = add_scaled(sum, posed.shape.key_maps[keys.to + vertex], weight * keys.share);
    };
    const Vec3 at = site.local;
    pull(tet.corners[0], 1.0f - at.x), pull(tet.corners[1], at.x - at.y), pull(tet.corners[2], at.y - at.z), pull(tet.corners[3], at.z);
    return {sum.origin, unit_or(map_normal(sum, normal), normal)};
}

KERNEL_FN Facing true_facing(const KernelScene& scene, const DeformingCopy& copy, const Site& site, Vec3 at_rest) {
    const Shape& shape = site.shape;
    const Binding& binding = shape.mesh_binding;
    const auto share = [&](int k) { return k == 0 ? 1.0f - site.at.x - site.at.y : k == 1 ? site.at.x : site.at.y; };
    const auto vertex = [&](int k) { return k == 0 ? site.triangle.corners[0] : k == 1 ? site.triangle.corners[1] : site.triangle.corners[2]; };
    Facing facing = {splat(0.0f), splat(0.0f)};
    for (int k = 0; k < 3; ++k) {
        if (RICH && binding.key_normals) facing.normal += KeyPair(scene, copy, binding).of(binding.key_normals, vertex(k)) * share(k);
        else if (binding.starts && shape.normals) facing.normal += skinned_normal(scene, copy, binding, vertex(k), shape.normals[vertex(k)]) * share(k);
    }
    const bool flat = !(dot(facing.normal, facing.normal) > 1e-12f);
    if (flat || is_windy(copy.wind)) {
        Vec3 first = {}, second = {}, third = {};
        for (int k = 0; k < 3; ++k) first = second, second = third, third = moved_point(scene, copy, binding, vertex(k), shape.positions[vertex(k)]);
        facing.point = blend(first, second, third, site.at);
        if (flat) facing.normal = cross(second - first, third - first);
    }
    return {facing.point, unit_or(facing.normal, at_rest)};
}

// `at_rest` is the normal of the mesh as it is stored. The result is not of unit length.
KERNEL_FN Vec3 deformed_normal(const KernelScene& scene, const Hit& hit, const Site& site, Vec3 at_rest) {
    const DeformingCopy& copy = scene.deforming[hit.copy];
    const Shape& shape = site.shape;
    Facing facing;
    if (copy.clip == NONE && copy.first_joint == NONE) facing = {site.attribute(shape.positions), at_rest};
    else if (RICH && shape.key_maps) facing = simulated_facing(scene, hit, site, at_rest);
    else facing = true_facing(scene, copy, site, at_rest);
    if (!is_windy(copy.wind)) return map_normal(copy.linear, facing.normal);
    const auto sway = [&](Vec3 point) { return place_and_sway(copy, shape, scene.wind_phases[hit.copy], point, 1.0f); };
    const Basis basis(facing.normal);
    const f32 step = shape.height / 64.0f;
    const Vec3 centre = sway(facing.point);
    return cross(sway(facing.point + basis.x * step) - centre, sway(facing.point + basis.y * step) - centre);
}
