// Takes a vertex through a copy's list of deformers.
//
// A deformer works in one of two spaces, and is one case of the function for that space. Keys and joints work
// in the asset's space. Then the copy's rotation and scale apply, and wind works on the result, which is an
// offset from the copy's origin along the world's axes.
#pragma once
#include "deform/joints.h"
#include "deform/keys.h"
#include "deform/wind.h"
#include "geom/copy.h"

// A list of `DEFORMER_` kinds, as `DeformingCopy` packs them.
struct DeformerList {
    u32 bits;

    KERNEL_FN bool is_empty() const {
        return bits == 0;
    }

    KERNEL_FN u32 first() const {
        return bits & ((1u << DEFORMER_BITS) - 1);
    }

    KERNEL_FN DeformerList rest() const {
        return {bits >> DEFORMER_BITS};
    }
};

// Moves a vertex that rests at `position` by the deformers that work in the asset's space.
KERNEL_FN Vec3 deform_in_asset_space(const KernelScene& scene, const DeformingCopy& copy,
                                     DeformerList deformers, const Binding& binding, u32 vertex,
                                     Vec3 position) {
    for (; !deformers.is_empty(); deformers = deformers.rest()) {
        switch (deformers.first()) {
            case DEFORMER_KEYS:
                if (RICH) {
                    position = keyed_position(scene, copy, binding, vertex);
                }
                break;
            case DEFORMER_JOINTS:
                position = skinned_position(scene, copy, binding, vertex, position);
                break;
        }
    }
    return position;
}

// Takes a posed point of the asset to its offset from the copy's origin, and moves that by the deformers that
// work in the world.
KERNEL_FN Vec3 deform_in_world(const KernelScene& scene, u32 copy_index, DeformerList deformers,
                               const Shape& shape, Vec3 position) {
    const DeformingCopy& copy = scene.deforming[copy_index];
    Vec3 offset = transform_vector(copy.linear, position);
    for (; !deformers.is_empty(); deformers = deformers.rest()) {
        switch (deformers.first()) {
            case DEFORMER_WIND:
                offset = apply_wind(copy.wind, scene.wind_phases[copy_index], shape, position, offset,
                                    shape.ripple);
                break;
        }
    }
    return offset;
}

// Writes one of `KernelScene::posed_vertices`: a vertex of the copy's cage or, in exact mode, of its mesh.
KERNEL_FN void pose_vertex(const KernelScene& scene, u32 copy_index, u32 vertex) {
    const DeformingCopy& copy = scene.deforming[copy_index];
    const Shape& shape = scene.shapes[copy.shape];
    const DeformerList deformers = {copy.cage_deformers};
    const Vec3 position = deform_in_asset_space(scene, copy, deformers, shape.cage_binding, vertex,
                                                shape.cage_vertices[vertex]);
    const Vec3 offset = deform_in_world(scene, copy_index, deformers, shape, position);

    // A cage is stored in the world, and an exact mesh in the copy's frame.
    const Vec3 posed =
        shape.tets ? copy_origin(scene, copy) + offset : transpose_transform_vector(copy.rotation, offset);
    scene.posed_vertices[copy.first_vertex + vertex] = posed;
}
