// Poses a copy's joints from its rig and its clip. `Rig::rig_pose` in src/asset is its twin on the host.
//
// Transforms are chained in f64, since a node's and its inverse bind's large translations must cancel.
#pragma once
#include "deform/clip.h"
#include "geom/variety.h"

// A node's transform to its parent's space, but for its matrix.
struct NodePose {
    PreciseVec3 translation;
    PreciseVec4 rotation;
    PreciseVec3 scale;
};

// One clip at one time, read in the order of the rig's nodes. A walk may have any *reader* with these three
// functions.
struct ClipReader {
    const Rig& rig;
    // With no clip, this has no channels.
    RigClip clip;
    f64 time;
    // That of the last channel with more than one key.
    KeyPlace last_place = {~u64(0), 0, 0.0, 0.0};

    KERNEL_FN ClipReader(const Rig& of_rig, u32 index, f64 at)
        : rig(of_rig), clip(index < of_rig.clip_count ? of_rig.clips[index] : RigClip{}), time(at) {}

    template <class Copy>
    KERNEL_FN ClipReader(const KernelScene& scene, const Copy& copy, const Rig& of_rig)
        : ClipReader(of_rig, copy.clip, 0.0) {
        time = time_in_clip(scene, copy, clip.duration);
    }

    // The pose of the node with this index, which must be the next.
    KERNEL_FN NodePose node_pose(u32 index) {
        const RigNode& node = rig.nodes[index];
        const PreciseVec4 rest = {node.rotation[0], node.rotation[1], node.rotation[2], node.rotation[3]};
        NodePose pose = {vector_at(node.translation), rest, vector_at(node.scale)};
        for (; clip.first_channel < clip.first_morph_channel; ++clip.first_channel) {
            const RigChannel channel = fetch(rig.channels + clip.first_channel);
            if (channel.target != index) {
                break;
            }
            const PreciseVec4 value = sample_channel(rig, channel, place_in(channel));
            if (channel.property == PROPERTY_TRANSLATION) {
                pose.translation = value.xyz();
            } else if (channel.property == PROPERTY_ROTATION) {
                pose.rotation = value;
            } else {
                pose.scale = value.xyz();
            }
        }
        return pose;
    }

    KERNEL_FN f64 morph_weight(u32 morph) const {
        // Of several channels for one target, the last counts.
        const auto is_not_later = [&](u32 channel) { return rig.channels[channel].target <= morph; };
        const u32 after = partition_point(clip.first_morph_channel, clip.end_channel, is_not_later);
        if (after == clip.first_morph_channel || rig.channels[after - 1].target != morph) {
            return rig.morphs[morph];
        }
        const RigChannel& channel = rig.channels[after - 1];
        return sample_channel(rig, channel, find_key(rig, channel, time)).x;
    }

    // May change a node's transform to the asset's space, before its children take it up.
    KERNEL_FN void adjust(const RigNode&, PreciseAffine&) const {}

private:
    KERNEL_FN KeyPlace place_in(const RigChannel& channel) {
        if (channel.key_count == 1) {
            return {};
        }
        if (channel.first_time != last_place.first_time) {
            last_place = find_key(rig, channel, time);
        }
        return last_place;
    }
};

// One column of a map, times a factor. NVRTC 13.0 crashes if this is a lambda in `skinning_matrix`.
KERNEL_FN Vec3 column(const PreciseAffine& map, int index, f64 factor) {
    return (column(map, index) * factor).rounded();
}

// The skinning matrix of a joint whose node has this transform. A morph target's joint moves no points, so
// its translation holds its weight in X: the clip's, and what the copy's body adds.
template <class Reader>
KERNEL_FN Affine skinning_matrix(const Reader& reader, const RigJoint& joint, const PreciseAffine& node,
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
template <u32 SLOTS, class Reader, class Visitor>
KERNEL_FN void walk_rig(Reader& reader, Visitor visit) {
    const Rig& rig = reader.rig;
    PreciseAffine slots[SLOTS];
    const RigJoint* joint = rig.joints;

    // The last node's transform. It stays out of the slots, which are in memory, unless a later node needs
    // it.
    PreciseAffine transform = {};
    u32 own_slot = NONE;
    for (u32 index = 0; index < rig.node_count; ++index) {
        const RigNode& node = rig.nodes[index];
        const NodePose pose = reader.node_pose(index);
        reconverge();
        PreciseAffine local = compose(pose.scale, pose.rotation, pose.translation);
        if (node.has_matrix) {
            local = local * node.matrix;
        }

        if (node.parent_slot == NONE) {
            transform = local;
        } else {
            if (node.parent_slot != own_slot) {
                transform = slots[node.parent_slot];
            } else if (node.slot != own_slot) {
                slots[own_slot] = transform;
            }
            transform = transform * local;
        }
        own_slot = node.slot;
        reader.adjust(node, transform);

        for (const RigJoint* end = joint + node.joint_count; joint != end; ++joint) {
            visit(*joint, transform);
        }
    }
}

// Writes all of one copy's `KernelScene::joints`.
template <u32 SLOTS, class Reader>
KERNEL_FN void write_joints(const KernelScene& scene, const DeformingCopy& copy, Reader& reader) {
    Affine* joints = scene.joints + copy.first_joint;
    walk_rig<SLOTS>(reader, [&](const RigJoint& joint, const PreciseAffine& node) {
        const f32 added_weight = body_weight(scene, u32(&copy - scene.deforming), joint);
        store(joints + joint.index, skinning_matrix(reader, joint, node, added_weight));
    });
}

// Poses the joints of a copy that plays one clip, if it has any.
template <u32 SLOTS>
KERNEL_FN void pose_joints(const KernelScene& scene, const DeformingCopy& copy) {
    if (copy.first_joint == NONE || (copy.flags & COPY_AGENT)) {
        return;
    }
    ClipReader reader(scene, copy, scene.shapes[copy.shape].rig);
    write_joints<SLOTS>(scene, copy, reader);
}
