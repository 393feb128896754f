// Refits a node of a deforming copy's BVH with a thread to each child. The threads of a warp then do like
// work and read the same few lines, which they do not if each has a whole node.
#pragma once
#include "bvh/refit_copies.h"
#include "util/warp.h"

// Combines a value over the threads of one node, which must all call it.
template <class T, class Combine>
KERNEL_FN T over_children(T value, Combine combine) {
    const u32 first_lane = threadIdx.x % WARP_THREADS / BVH_WIDTH * BVH_WIDTH;
    const u32 lanes = ((1u << BVH_WIDTH) - 1) << first_lane;
    for (u32 distance = 1; distance < BVH_WIDTH; distance *= 2) {
        value = combine(value, __shfl_xor_sync(lanes, value, distance));
    }
    return value;
}

KERNEL_FN Bounds hull_of_children(const Bounds& box) {
    const auto least = [](f32 own) { return over_children(own, [](f32 a, f32 b) { return min(a, b); }); };
    const auto most = [](f32 own) { return over_children(own, [](f32 a, f32 b) { return max(a, b); }); };
    return {{least(box.low.x), least(box.low.y), least(box.low.z)},
            {most(box.high.x), most(box.high.y), most(box.high.z)}};
}

// Does the share of `refit_copy_node` that falls to the child in `slot`.
KERNEL_FN void refit_copy_child(const KernelScene& scene, const UpdateJob& job, u32 copy_index,
                                BvhNode* nodes, u32 index, u32 slot) {
    BvhNode& stored = nodes[index];
    const u32 valid = stored.valid;
    const u32 earlier = valid & ((1u << (CHILD_BITS * slot)) - 1);
    u32 bits = child_bits(valid, slot);

    Bounds box = empty_bounds();
    if (bits == CHILD_NODE) {
        box = node_bounds(fetch(nodes + stored.first_child + popcount(earlier & NODE_BITS)));
    }
    const u32 first_item = stored.first_item + popcount(earlier & ~NODE_BITS);
    const u32 end_item = first_item + popcount(bits & CHILD_ITEMS);
    for (u32 item = first_item; item < end_item; ++item) {
        box = merge(box, copy_item_bounds(scene, job, copy_index, item, bits));
    }

    // All the threads work out the same grid, and each writes the bytes of its own planes.
    BvhNode header;
    const NodeGrid grid(header, hull_of_children(box));
    header.valid = over_children(bits << (CHILD_BITS * slot), [](u32 a, u32 b) { return a | b; });
    for (int axis = 0; axis < 3; ++axis) {
        u32* words = stored.planes + AXIS_WORDS * axis;
        reinterpret_cast<unsigned char*>(words + LOW_PLANES)[slot] = grid.low_plane(box, axis);
        reinterpret_cast<unsigned char*>(words + HIGH_PLANES)[slot] = grid.high_plane(box, axis);
    }
    if (slot == 0) {
        stored.origin = header.origin;
        stored.valid = header.valid;
        for (int axis = 0; axis < 3; ++axis) {
            stored.scale[axis] = header.scale[axis];
        }
    }
}
