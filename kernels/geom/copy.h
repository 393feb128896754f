// Looks up a copy by its number, which counts the deforming copies and then the rigid ones.
#pragma once
#include "layout.h"

KERNEL_FN bool is_deforming(const KernelScene& scene, u32 copy) {
    return copy < scene.deforming_count;
}

KERNEL_FN const RigidCopy& rigid_copy(const KernelScene& scene, u32 copy) {
    return scene.rigid[copy - scene.deforming_count];
}

KERNEL_FN const Shape& copy_shape(const KernelScene& scene, u32 copy) {
    return scene
        .shapes[is_deforming(scene, copy) ? scene.deforming[copy].shape : rigid_copy(scene, copy).shape];
}

KERNEL_FN u32 copy_flags(const KernelScene& scene, u32 copy) {
    return is_deforming(scene, copy) ? scene.deforming[copy].flags : rigid_copy(scene, copy).flags;
}

KERNEL_FN Vec3 copy_tint(const KernelScene& scene, u32 copy) {
    return is_deforming(scene, copy) ? scene.deforming[copy].tint : rigid_copy(scene, copy).tint;
}

// A position in the world, relative to the camera. The difference is taken in f64.
KERNEL_FN Vec3 from_camera(const KernelScene& scene, const f64 (&position)[3]) {
    return {f32(position[0] - scene.origin[0]), f32(position[1] - scene.origin[1]),
            f32(position[2] - scene.origin[2])};
}

KERNEL_FN Vec3 copy_origin(const KernelScene& scene, const DeformingCopy& copy) {
    return from_camera(scene, copy.position);
}

KERNEL_FN Affine rigid_to_world(const KernelScene& scene, const RigidCopy& copy) {
    return {copy.linear[0], copy.linear[1], copy.linear[2], from_camera(scene, copy.position)};
}

// The map from the copy's frame to the world.
KERNEL_FN Affine copy_frame(const KernelScene& scene, const DeformingCopy& copy) {
    return {copy.rotation.x, copy.rotation.y, copy.rotation.z, copy_origin(scene, copy)};
}
