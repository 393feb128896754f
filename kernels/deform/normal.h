// The shading normal of a copy that deforms.
//
// A tet's own map jumps at its faces, and would show them. So normals follow the motion that the cage
// stands in for: the source mesh's own skin, morphs or keys, a plant's branches and leaves, and a simple
// wind's true derivative.
#pragma once
#include "deform/deformers.h"
#include "geom/surface_point.h"

// The wind's derivative is taken over the mesh's height divided by this.
constexpr f32 WIND_STEPS_PER_HEIGHT = 64.0f;

// A posed point of the surface and its normal, in the asset's space.
struct OrientedPoint {
    Vec3 position;
    Vec3 normal;
};

// Poses a point of a simulated mesh, whose cage is all the truth there is. Each of the cage's vertices has
// the mean map of the tets around it.
KERNEL_FN OrientedPoint pose_by_simulated_cage(const KernelScene& scene, const Hit& hit,
                                               const SurfacePoint& point, Vec3 rest_normal) {
    const PosedTet posed = posed_tet(scene, hit.copy, hit.tet);
    const KeyPair keys(scene, posed.copy, posed.shape.cage_binding);
    const Tet tet = posed.tet();
    Affine map = {};
    const auto add_corner = [&](u32 vertex, f32 weight) {
        map = add_scaled(map, posed.shape.key_maps[keys.from + vertex], weight * (1.0f - keys.blend));
        map = add_scaled(map, posed.shape.key_maps[keys.to + vertex], weight * keys.blend);
    };
    const Vec3 local = point.local;
    add_corner(tet.corners[0], 1.0f - local.x);
    add_corner(tet.corners[1], local.x - local.y);
    add_corner(tet.corners[2], local.y - local.z);
    add_corner(tet.corners[3], local.z);
    return {map.origin, normalize_or(transform_normal(map, rest_normal), rest_normal)};
}

// Poses a point by the mesh's own keys or joints. Only wind needs the position, so it may be left at zero.
KERNEL_FN OrientedPoint pose_by_mesh_deformers(const KernelScene& scene, const DeformingCopy& copy,
                                               const SurfacePoint& point, Vec3 rest_normal) {
    const Shape& shape = point.shape;
    const Binding& binding = shape.mesh_binding;
    // A mesh has keys or joints but never both, and they come first, so shading need not loop over the list.
    const u32 kind = DeformerList{copy.mesh_deformers}.first();
    // The loops below never index an array by their counter, which would take it out of a GPU's registers.
    const u32(&corners)[3] = point.triangle.corners;
    const auto vertex = [&](int k) { return k == 0 ? corners[0] : k == 1 ? corners[1] : corners[2]; };
    const auto weight = [&](int k) { return component(corner_weights(point.barycentrics), k); };

    // Interpolate the corners' posed normals.
    OrientedPoint posed = {make_vec3(0.0f), make_vec3(0.0f)};
    for (int k = 0; k < 3; ++k) {
        if (RICH && kind == DEFORMER_KEYS && binding.key_normals) {
            posed.normal += keyed_normal(scene, copy, binding, vertex(k)) * weight(k);
        } else if (kind == DEFORMER_JOINTS && shape.normals) {
            posed.normal +=
                skinned_normal(scene, copy, binding, vertex(k), shape.normals[vertex(k)]) * weight(k);
        }
    }

    // A mesh without normals takes that of the posed triangle.
    const bool is_flat = !(length_squared(posed.normal) > 1e-12f);
    if (is_flat || is_blowing(copy.wind)) {
        Vec3 a = {};
        Vec3 b = {};
        Vec3 c = {};
        for (int k = 0; k < 3; ++k) {
            a = b;
            b = c;
            c = deform_in_asset_space<DUAL_QUATERNIONS>(scene, copy, kind, binding, vertex(k),
                                                        shape.positions[vertex(k)]);
        }
        posed.position = interpolate(a, b, c, point.barycentrics);
        if (is_flat) {
            posed.normal = cross(b - a, c - a);
        }
    }
    return {posed.position, normalize_or(posed.normal, rest_normal)};
}

// Takes a posed normal to the world through the wind, by finite differences. The true mesh follows all of the
// wind's ripple.
KERNEL_FN Vec3 normal_in_wind(const KernelScene& scene, u32 copy_index, const DeformingCopy& copy,
                              const Shape& shape, const OrientedPoint& posed) {
    const auto bend = [&](Vec3 position) {
        return apply_wind(copy.wind, scene.wind_phases[copy_index], shape, position,
                          transform_vector(copy.linear, position), 1.0f);
    };
    const Basis basis(posed.normal);
    const f32 step = shape.height / WIND_STEPS_PER_HEIGHT;
    const Vec3 centre = bend(posed.position);
    const Vec3 tangent = bend(posed.position + basis.x * step) - centre;
    const Vec3 bitangent = bend(posed.position + basis.y * step) - centre;
    return cross(tangent, bitangent);
}

// Where a point of a plant's surface is: on the branch of its triangle's nearest corner, at a slope between
// those of the corners on that branch.
KERNEL_FN PlantVertex place_in_plant(const SurfacePoint& point) {
    const PlantVertex a = point.shape.plant.vertices[point.triangle.corners[0]];
    const PlantVertex b = point.shape.plant.vertices[point.triangle.corners[1]];
    const PlantVertex c = point.shape.plant.vertices[point.triangle.corners[2]];
    const Vec3 weights = corner_weights(point.barycentrics);
    PlantVertex place = weights.x >= max(weights.y, weights.z) ? a : weights.y >= weights.z ? b : c;
    const auto slope = [&](const PlantVertex& corner) {
        return corner.branch == place.branch ? corner.slope : place.slope;
    };
    place.slope = interpolate(slope(a), slope(b), slope(c), point.barycentrics);
    return place;
}

// The normal in the world, given that of the mesh as it is stored. The result is not of unit length.
KERNEL_FN Vec3 deformed_normal(const KernelScene& scene, const Hit& hit, const SurfacePoint& point,
                               Vec3 rest_normal) {
    const DeformingCopy& copy = scene.deforming[hit.copy];
    const Shape& shape = point.shape;
    OrientedPoint posed;
    if (copy.clip == NONE && copy.first_joint == NONE) {
        posed = {point.attribute(shape.positions), rest_normal};
    } else if (RICH && shape.key_maps) {
        posed = pose_by_simulated_cage(scene, hit, point, rest_normal);
    } else {
        posed = pose_by_mesh_deformers(scene, copy, point, rest_normal);
    }
    if (shape.plant.branches) {
        posed.normal = posed_plant(scene, copy, shape).turned_normal(place_in_plant(point), posed.normal);
    }
    // The reach is zero unless wind is in the copy's list, so the list need not be read for it.
    if (!is_blowing(copy.wind)) {
        return transform_normal(copy.linear, posed.normal);
    }
    return normal_in_wind(scene, hit.copy, copy, shape, posed);
}
