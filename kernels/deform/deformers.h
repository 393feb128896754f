// Takes a vertex through a copy's list of deformers.
//
// A deformer works in one of two spaces, and is one case of the function for that space. Keys, joints and a
// plant's branches work in the asset's space. Then the copy's rotation and scale apply, and a simple wind
// works on the result, which is an offset from the copy's origin along the world's axes.
//
// Shading normals do not come from the posed cage. deform/normal.h must know of each kind that turns them.
#pragma once
#include "deform/joints.h"
#include "deform/keys.h"
#include "deform/plant/skeleton.h"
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

// Applies one deformer to a vertex that is at `position`, if it is of a kind that works in the asset's space.
template <bool MAY_BE_DUAL>
KERNEL_FN Vec3 deform_in_asset_space(const KernelScene& scene, const DeformingCopy& copy, u32 kind,
                                     const Binding& binding, u32 vertex, Vec3 position) {
    switch (kind) {
        case DEFORMER_KEYS:
            return RICH ? keyed_position(scene, copy, binding, vertex) : position;
        case DEFORMER_JOINTS:
            return skinned_position<MAY_BE_DUAL>(scene.joints + copy.first_joint, binding, vertex, position);
        default:
            return position;
    }
}

// Applies one deformer to a vertex's `offset` from the copy's origin, if it is of a kind that works in the
// world. `position` is where the vertex is in the asset's space.
KERNEL_FN Vec3 deform_in_world(const KernelScene& scene, u32 copy_index, u32 kind, const Shape& shape,
                               Vec3 position, Vec3 offset) {
    switch (kind) {
        case DEFORMER_WIND:
            return apply_wind(scene.deforming[copy_index].wind, scene.wind_phases[copy_index], shape,
                              position, offset, shape.ripple);
        default:
            return offset;
    }
}

// Writes one of `KernelScene::posed_vertices`: a vertex of the copy's cage or, in exact mode, of its mesh.
// `bones` are the copy's, if it is a plant.
template <bool MAY_BE_DUAL>
KERNEL_FN void pose_vertex(const KernelScene& scene, u32 copy_index, const Affine* bones, u32 vertex) {
    const DeformingCopy& copy = scene.deforming[copy_index];
    const Shape& shape = scene.shapes[copy.shape];
    const DeformerList deformers = {copy.cage_deformers};

    Vec3 position = shape.cage_vertices[vertex];
    for (DeformerList list = deformers; !list.is_empty(); list = list.rest()) {
        position =
            list.first() == DEFORMER_BRANCHES
                ? follow_branches(posed_plant(scene, copy, shape), bones, !shape.tets, vertex, position)
                : deform_in_asset_space<MAY_BE_DUAL>(scene, copy, list.first(), shape.cage_binding, vertex,
                                                     position);
    }

    Vec3 offset = transform_vector(copy.linear, position);
    for (DeformerList list = deformers; !list.is_empty(); list = list.rest()) {
        offset = deform_in_world(scene, copy_index, list.first(), shape, position, offset);
    }

    // A cage is stored in the world, and an exact mesh in the copy's frame.
    const Vec3 posed =
        shape.tets ? copy_origin(scene, copy) + offset : transpose_transform_vector(copy.rotation, offset);
    scene.posed_vertices[copy.first_vertex + vertex] = posed;
}
