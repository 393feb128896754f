// Poses a copy's joints from its rig and its clip. `Rig::rig_pose` in src/asset is its twin on the host.
//
// Transforms are chained in f64, since a node's and its inverse bind's large translations must cancel.
#pragma once
#include "deform/clip.h"
#include "geom/variety.h"

// One copy's clip at one time, read in the order of the rig's nodes.
struct ClipReader {
    const Rig& rig;
    // With no clip, this has no channels.
    RigClip clip;
    f64 time;

    template <class Copy>
    KERNEL_FN ClipReader(const KernelScene& scene, const Copy& copy, const Rig& of_rig)
        : rig(of_rig), clip(copy.clip < of_rig.clip_count ? of_rig.clips[copy.clip] : RigClip{}),
          time(time_in_clip(scene, copy, clip.duration)) {}

    // The transform to its parent's space of the node with this index, which must be the next.
    KERNEL_FN PreciseAffine local_transform(u32 index) {
        const RigNode& node = rig.nodes[index];
        PreciseVec3 translation = vector_at(node.translation);
        PreciseVec4 rotation = {node.rotation[0], node.rotation[1], node.rotation[2], node.rotation[3]};
        PreciseVec3 scale = vector_at(node.scale);
        for (; has_channel_of(index); ++clip.first_channel) {
            const RigChannel& channel = rig.channels[clip.first_channel];
            const PreciseVec4 value = sample_channel(rig, channel, time);
            if (channel.property == PROPERTY_TRANSLATION) {
                translation = value.xyz();
            } else if (channel.property == PROPERTY_ROTATION) {
                rotation = value.as_rotation();
            } else {
                scale = value.xyz();
            }
        }
        const PreciseAffine animated = compose(scale, rotation, translation);
        return node.has_matrix ? animated * node.matrix : animated;
    }

    KERNEL_FN f64 morph_weight(u32 morph) const {
        // Of several channels for one target, the last counts.
        const auto is_not_later = [&](u32 channel) { return rig.channels[channel].target <= morph; };
        const u32 after = partition_point(clip.first_morph_channel, clip.end_channel, is_not_later);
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
    return (column(map, index) * factor).rounded();
}

// The skinning matrix of a joint whose node has this transform. A morph target's joint moves no points, so
// its translation holds its weight in X: the clip's, and what the copy's body adds.
KERNEL_FN Affine skinning_matrix(const ClipReader& reader, const RigJoint& joint, const PreciseAffine& node,
                                 f32 added_weight) {
    const PreciseAffine matrix = node * joint.inverse_bind;
    if (joint.morph == NONE) {
        return {column(matrix, 0, 1.0), column(matrix, 1, 1.0), column(matrix, 2, 1.0),
                column(matrix, 3, 1.0)};
    }
    const f64 weight = reader.morph_weight(joint.morph) + added_weight;
    const Vec3 translation = {f32(weight), 0.0f, 0.0f};
    return {column(matrix, 0, weight), column(matrix, 1, weight), column(matrix, 2, weight), translation};
}

// Gives `visit` each joint of the reader's rig, with its node's transform. The rig must need no more slots
// than these.
template <u32 SLOTS, class Visitor>
KERNEL_FN void walk_rig(ClipReader& reader, Visitor visit) {
    const Rig& rig = reader.rig;
    PreciseAffine slots[SLOTS];
    const RigJoint* joint = rig.joints;
    for (u32 index = 0; index < rig.node_count; ++index) {
        const RigNode& node = rig.nodes[index];
        const PreciseAffine local = reader.local_transform(index);
        const PreciseAffine transform = node.parent_slot == NONE ? local : slots[node.parent_slot] * local;
        slots[node.slot] = transform;
        for (const RigJoint* end = joint + node.joint_count; joint != end; ++joint) {
            visit(*joint, transform);
        }
    }
}

// Writes all of one copy's `KernelScene::joints`, if it has any.
template <u32 SLOTS>
KERNEL_FN void pose_joints(const KernelScene& scene, const DeformingCopy& copy) {
    if (copy.first_joint == NONE) {
        return;
    }
    ClipReader reader(scene, copy, scene.shapes[copy.shape].rig);
    walk_rig<SLOTS>(reader, [&](const RigJoint& joint, const PreciseAffine& node) {
        const f32 added_weight = body_weight(scene, u32(&copy - scene.deforming), joint);
        scene.joints[copy.first_joint + joint.index] = skinning_matrix(reader, joint, node, added_weight);
    });
}
