// Poses a copy's joints from its rig and its clip. `Rig::rig_pose` in src/asset is its twin on the host.
//
// Transforms are chained in f64, since a node's and its inverse bind's large translations must cancel.
#pragma once
#include "deform/clip.h"

KERNEL_FN PreciseAffine operator*(const PreciseAffine& a, const PreciseAffine& b) {
    PreciseAffine product;
    for (int column = 0; column < 4; ++column) {
        const f64* along = b.values + 3 * column;
        for (int row = 0; row < 3; ++row) {
            const f64 turned =
                a.values[row] * along[0] + a.values[3 + row] * along[1] + a.values[6 + row] * along[2];
            product.values[3 * column + row] = column == 3 ? turned + a.values[9 + row] : turned;
        }
    }
    return product;
}

// The map that scales, then turns by a unit quaternion, and then translates.
KERNEL_FN PreciseAffine compose(KeyValue scale, KeyValue q, KeyValue translation) {
    return {{
        scale.x * (1.0 - 2.0 * (q.y * q.y + q.z * q.z)),
        scale.x * 2.0 * (q.x * q.y + q.w * q.z),
        scale.x * 2.0 * (q.x * q.z - q.w * q.y),
        scale.y * 2.0 * (q.x * q.y - q.w * q.z),
        scale.y * (1.0 - 2.0 * (q.x * q.x + q.z * q.z)),
        scale.y * 2.0 * (q.y * q.z + q.w * q.x),
        scale.z * 2.0 * (q.x * q.z + q.w * q.y),
        scale.z * 2.0 * (q.y * q.z - q.w * q.x),
        scale.z * (1.0 - 2.0 * (q.x * q.x + q.y * q.y)),
        translation.x,
        translation.y,
        translation.z,
    }};
}

// One copy's clip at one time, read in the order of the rig's nodes.
struct ClipReader {
    const Rig& rig;
    // With no clip, this has no channels.
    RigClip clip;
    f64 time;

    KERNEL_FN ClipReader(const KernelScene& scene, const DeformingCopy& copy, const Rig& of_rig)
        : rig(of_rig), clip(copy.clip < of_rig.clip_count ? of_rig.clips[copy.clip] : RigClip{}),
          time(time_in_clip(scene, copy, clip.duration)) {}

    // The transform to its parent's space of the node with this index, which must be the next.
    KERNEL_FN PreciseAffine local_transform(u32 index) {
        const RigNode& node = rig.nodes[index];
        KeyValue translation = {node.translation[0], node.translation[1], node.translation[2], 0.0};
        KeyValue rotation = {node.rotation[0], node.rotation[1], node.rotation[2], node.rotation[3]};
        KeyValue scale = {node.scale[0], node.scale[1], node.scale[2], 0.0};
        for (; has_channel_of(index); ++clip.first_channel) {
            const RigChannel& channel = rig.channels[clip.first_channel];
            const KeyValue value = sample_channel(rig, channel, time);
            if (channel.property == PROPERTY_TRANSLATION) {
                translation = value;
            } else if (channel.property == PROPERTY_ROTATION) {
                rotation = value.as_rotation();
            } else {
                scale = value;
            }
        }
        const PreciseAffine animated = compose(scale, rotation, translation);
        return node.has_matrix ? animated * node.matrix : animated;
    }

    KERNEL_FN f64 morph_weight(u32 morph) const {
        // Of several channels for one target, the last counts.
        u32 after = clip.first_morph_channel;
        for (u32 end = clip.end_channel; after < end;) {
            const u32 middle = after + (end - after) / 2;
            if (rig.channels[middle].target <= morph) {
                after = middle + 1;
            } else {
                end = middle;
            }
        }
        const bool is_animated = after > clip.first_morph_channel && rig.channels[after - 1].target == morph;
        return is_animated ? sample_channel(rig, rig.channels[after - 1], time).x : f64(rig.morphs[morph]);
    }

private:
    KERNEL_FN bool has_channel_of(u32 node) const {
        return clip.first_channel < clip.first_morph_channel &&
               rig.channels[clip.first_channel].target == node;
    }
};

// One column of a map, times a factor. NVRTC 13.0 crashes if this is a lambda in `skinning_matrix`.
KERNEL_FN Vec3 column(const PreciseAffine& map, int index, f64 factor) {
    const f64* values = map.values + 3 * index;
    return {f32(values[0] * factor), f32(values[1] * factor), f32(values[2] * factor)};
}

// The skinning matrix of a joint whose node has this transform. A morph target's joint moves no points, so
// its translation holds its weight in X.
KERNEL_FN Affine skinning_matrix(const ClipReader& reader, const RigJoint& joint, const PreciseAffine& node) {
    const PreciseAffine matrix = node * joint.inverse_bind;
    if (joint.morph == NONE) {
        return {column(matrix, 0, 1.0), column(matrix, 1, 1.0), column(matrix, 2, 1.0),
                column(matrix, 3, 1.0)};
    }
    const f64 weight = reader.morph_weight(joint.morph);
    const Vec3 translation = {f32(weight), 0.0f, 0.0f};
    return {column(matrix, 0, weight), column(matrix, 1, weight), column(matrix, 2, weight), translation};
}

// Writes all of one copy's `KernelScene::joints`, if it has any. Its rig must need no more slots than these.
template <u32 SLOTS>
KERNEL_FN void pose_joints(const KernelScene& scene, const DeformingCopy& copy) {
    if (copy.first_joint == NONE) {
        return;
    }
    const Rig& rig = scene.shapes[copy.shape].rig;
    ClipReader reader(scene, copy, rig);
    PreciseAffine slots[SLOTS];
    const RigJoint* joint = rig.joints;
    for (u32 index = 0; index < rig.node_count; ++index) {
        const RigNode& node = rig.nodes[index];
        const PreciseAffine local = reader.local_transform(index);
        const PreciseAffine transform = node.parent_slot == NONE ? local : slots[node.parent_slot] * local;
        slots[node.slot] = transform;
        for (const RigJoint* end = joint + node.joint_count; joint != end; ++joint) {
            scene.joints[copy.first_joint + joint->index] = skinning_matrix(reader, *joint, transform);
        }
    }
}
