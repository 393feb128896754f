// The joints deformer: linear blend skinning, in which a morph target is a joint whose offsets are its
// shifts. `Binding` in src/asset is its twin on the host.
#pragma once
#include "deform/dual_quaternion.h"
#include "util/affine.h"
#include "util/features.h"

// A vertex under its morph targets alone. Their terms have no weight.
KERNEL_FN Vec3 morphed_position(const Affine* joints, const Binding& binding, u32 vertex, Vec3 position) {
    for (u32 slot = binding.starts[vertex]; binding.offsets && slot < binding.starts[vertex + 1]; ++slot) {
        const Influence influence = binding.influences[slot];
        if (influence.weight == 0.0f) {
            position += binding.offsets[slot] * joints[influence.joint].origin.x;
        }
    }
    return position;
}

// `MAY_BE_DUAL` says whether the binding may have dual quaternions, whose code takes many registers.
template <bool MAY_BE_DUAL>
KERNEL_FN Vec3 skinned_position(const Affine* joints, const Binding& binding, u32 vertex, Vec3 position) {
    Vec3 sum = make_vec3(0.0f);
    for (u32 slot = binding.starts[vertex]; slot < binding.starts[vertex + 1]; ++slot) {
        const Influence influence = binding.influences[slot];
        const Affine joint = fetch(joints + influence.joint);
        const Vec3 weighted = position * influence.weight;
        const Vec3 offset = RICH && binding.offsets ? binding.offsets[slot] : make_vec3(0.0f);
        sum += transform_vector(joint, weighted + offset) + joint.origin * influence.weight;
    }
    if (MAY_BE_DUAL && binding.dual_blends) {
        sum += transform_point(dual_correction(joints, binding, vertex),
                               morphed_position(joints, binding, vertex, position));
    }
    return sum;
}

// A vertex's normal under its morphs and its skinning. It is of unit length, or zero if the vertex has none.
KERNEL_FN Vec3 skinned_normal(const KernelScene& scene, const DeformingCopy& copy, const Binding& binding,
                              u32 vertex, Vec3 normal) {
    Affine skin = {};
    for (u32 slot = binding.starts[vertex]; slot < binding.starts[vertex + 1]; ++slot) {
        const Influence influence = binding.influences[slot];
        const Affine& joint = scene.joints[copy.first_joint + influence.joint];
        skin = add_scaled(skin, joint, influence.weight);
        if (RICH && binding.normal_offsets) {
            // A morph target's joint holds its weight in place of a translation.
            normal += binding.normal_offsets[slot] * joint.origin.x;
        }
    }
    if (DUAL_QUATERNIONS && binding.dual_blends) {
        skin = add_scaled(skin, dual_correction(scene.joints + copy.first_joint, binding, vertex), 1.0f);
    }
    return normalize_or(transform_normal(skin, normal), make_vec3(0.0f));
}
