// The children of one node that a ray has yet to visit.
//
// The nearest two come first, and the rest in any order. Leaves overlap too much for an order fixed by
// the ray's octant.
#pragma once
#include "bvh/probe.h"

// A node, or a row of items with a bit for each. With no bits it is nothing.
struct Child {
    u32 index, bits;

    KERNEL_FN static Child root() { return {0, CHILD_NODE}; }
    KERNEL_FN u32 take_item() { return bits &= bits - 1, index++; }
};

struct alignas(16) Group {
    u32 first_child, first_item, valid;
    // A bit for each child to visit; three for the one to visit first; then a distance that none is nearer than.
    u32 rest;

    KERNEL_FN bool is_empty() const { return (rest & 255u) == 0; }
    KERNEL_FN bool is_beyond(f32 far) const { return from_bits(rest & ~2047u) > far; }

    KERNEL_FN Child child(u32 slot) const {
        const u32 bits = valid >> 4 * slot & 15u, before = valid & ~(~0u << 4 * slot);
        return {(bits == CHILD_NODE ? first_child : first_item) + count_bits(before & (bits == CHILD_NODE ? NODE_BITS : ~NODE_BITS)), bits};
    }

    KERNEL_FN Child take() {
        const u32 first = rest >> 8 & 7u, slot = rest >> first & 1u ? first : highest_bit(rest & 255u);
        rest ^= 1u << slot;
        return child(slot);
    }

    // Returns the nearest child that the probe touches, and becomes the others.
    KERNEL_FN Child open(const BvhNode* from, const BoxProbe& probe) {
        const BvhNode& node = fetch(from);
        const Touched touched = touched_children(node, probe);
        const u32 others = touched.children & ~(1u << (touched.nearest & 7u));
        *this = {node.first_child, node.first_item, node.valid, (touched.second & ~2047u) | (touched.second & 7u) << 8 | others};
        const Child nearest = child(touched.nearest & 7u);
        return {nearest.index, touched.children ? nearest.bits : 0u};
    }
};

// Walks one tree. Calls `visit(item)`, which may lower `probe.far`, until it returns true.
template <class Visit> KERNEL_FN void walk(const BvhNode* nodes, BoxProbe& probe, Visit visit) {
    Group stack[BVH_DEPTH];
    Child child = Child::root();
    // A turn takes a step of each kind that it can, so that a warp's threads seldom sit one out.
    // Other shapes of this loop cost OptiX up to a third more, some only with NVRTC 12.2 or only with 13: time both.
    for (u32 size = 0; child.bits || size > 0;) {
        if (!child.bits) {
            Group& top = stack[size - 1];
            const bool beyond = top.is_beyond(probe.far);
            if (!beyond) child = top.take();
            size -= beyond || top.is_empty();
        }
        if (child.bits == CHILD_NODE) {
            Group later;
            child = later.open(nodes + child.index, probe);
            if (!later.is_empty()) stack[size++] = later;
        }
        if (child.bits & 7u && visit(child.take_item())) child.bits = size = 0;
    }
}
