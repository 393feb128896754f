// The children of one node that a ray has yet to visit.
//
// A child's slot tells which corner of the node it is nearest to, so the signs of the ray's direction
// give an order from near to far with no sorting.
#pragma once
#include "bvh/probe.h"

// Moves the four bits at position p to `p ^ order`.
KERNEL_FN u32 in_order(u32 bits, u32 order) {
    if (order & 4u) bits = (bits & 0x0f0f0f0fu) << 4 | (bits >> 4 & 0x0f0f0f0fu);
#ifdef __CUDACC_RTC__
    return __byte_perm(bits, 0, 0x3210u ^ 0x1111u * (order >> 3));
#else
    const u32 swapped = (bits ^ bits >> 8) & (order & 8u ? 0x00ff00ffu : 0u);
    bits ^= swapped | swapped << 8;
    return bits << (order & 16u) | bits >> (order & 16u);
#endif
}

struct alignas(16) Group {
    u32 first_child, first_item, valid;
    // Bits of `valid`, moved so that the highest is the nearest.
    u32 pending;

    // Holds only a tree's first node.
    KERNEL_FN static Group root(u32 order) { return {0, 0, 8u, 8u << order}; }

    KERNEL_FN static Group of(const BvhNode* from, const BoxProbe& probe) {
        const BvhNode& node = fetch(from);
        return {node.first_child, node.first_item, node.valid, in_order(touched_children(node, probe) & node.valid, probe.order)};
    }

    // Which of its child's four bits comes next: 3 for a node.
    KERNEL_FN u32 next_kind() const { return highest_bit(pending) & 3u; }

    // Returns the bits of `valid` below the one that it takes.
    KERNEL_FN u32 take(u32 order) {
        const u32 bit = highest_bit(pending);
        pending ^= 1u << bit;
        return valid & ~(~0u << (bit ^ order));
    }
    KERNEL_FN u32 take_node(u32 order) { return first_child + count_bits(take(order) & NODE_BITS); }
    KERNEL_FN u32 take_item(u32 order) { return first_item + count_bits(take(order) & ~NODE_BITS); }
};

// Walks one tree. Calls `visit(item)`, which may lower `probe.far`, until it returns true.
template <class Visit> KERNEL_FN void walk(const BvhNode* nodes, BoxProbe& probe, Visit visit) {
    Group stack[BVH_DEPTH], group = Group::root(probe.order);
    for (u32 size = 0; group.pending || size > 0;) {
        if (!group.pending) group = stack[--size];
        if (group.next_kind() == 3) {
            const u32 node = group.take_node(probe.order);
            if (group.pending) stack[size++] = group;
            group = Group::of(nodes + node, probe);
        } else if (visit(group.take_item(probe.order))) {
            return;
        }
    }
}
