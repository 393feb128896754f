// The entries of a traversal stack, and the traversal of a single BVH.
#pragma once
#include "bvh/box_test.h"

// A child of a node: another node, or a row of items with a bit for each. With no bits it is nothing.
struct Child {
    u32 index;
    u32 bits;

    KERNEL_FN static Child root() {
        return {0, CHILD_NODE};
    }

    KERNEL_FN bool is_empty() const {
        return bits == 0;
    }

    KERNEL_FN bool is_node() const {
        return bits == CHILD_NODE;
    }

    KERNEL_FN bool has_items() const {
        return bits & CHILD_ITEMS;
    }

    // Removes the first item, and returns its index.
    KERNEL_FN u32 take_item() {
        bits &= bits - 1;
        return index++;
    }
};

// The children of one node that a ray has yet to visit.
//
// The nearest two come first, and the rest in any order. Leaves overlap too much for an order fixed by the
// ray's octant.
struct alignas(16) ChildGroup {
    static constexpr u32 FIRST_SLOT_SHIFT = BVH_WIDTH;
    static constexpr u32 DISTANCE_BITS = ~(ALL_CHILDREN | (KEY_SLOT << FIRST_SLOT_SHIFT));

    // These three are the node's.
    u32 first_child, first_item, valid;
    // From the lowest bit up: a bit for each child to visit, the slot of the one to visit first, and the top
    // of an f32 distance that none is nearer than.
    u32 pending;

    KERNEL_FN bool is_empty() const {
        return (pending & ALL_CHILDREN) == 0;
    }

    KERNEL_FN bool is_beyond(f32 far) const {
        return uint_as_float(pending & DISTANCE_BITS) > far;
    }

    KERNEL_FN Child child(u32 slot) const {
        const u32 bits = child_bits(valid, slot);
        const u32 earlier = valid & ~(~0u << (CHILD_BITS * slot));
        const u32 first = bits == CHILD_NODE ? first_child : first_item;
        return {first + popcount(earlier & (bits == CHILD_NODE ? NODE_BITS : ~NODE_BITS)), bits};
    }

    // Removes the next child to visit, and returns it.
    KERNEL_FN Child take() {
        const u32 first = (pending >> FIRST_SLOT_SHIFT) & KEY_SLOT;
        const u32 slot = (pending >> first) & 1u ? first : highest_bit(pending & ALL_CHILDREN);
        pending ^= 1u << slot;
        return child(slot);
    }

    // Tests a node's boxes. Returns the nearest child that the ray touches, and becomes the group of the
    // others.
    KERNEL_FN Child open(const BvhNode& node, const BoxRay& ray) {
        const ChildHits hits = intersect_children(node, ray);
        const u32 others = hits.mask & ~(1u << (hits.nearest & KEY_SLOT));
        first_child = node.first_child;
        first_item = node.first_item;
        valid = node.valid;
        pending = (hits.second & DISTANCE_BITS) | ((hits.second & KEY_SLOT) << FIRST_SLOT_SHIFT) | others;
        const Child nearest = child(hits.nearest & KEY_SLOT);
        return {nearest.index, hits.mask ? nearest.bits : 0u};
    }
};

// Traverses one BVH. Calls `visit(item)`, which may lower `ray.far`, until it returns true.
template <class Visit>
KERNEL_FN void traverse_bvh(const BvhNode* nodes, BoxRay& ray, Visit visit) {
    ChildGroup stack[BVH_DEPTH];
    u32 stack_size = 0;
    Child child = Child::root();
    // A turn of the loop takes a step of each kind that it can, so that a warp's threads seldom sit one out.
    // Other shapes of this loop cost OptiX up to a third more, some only with NVRTC 12.2 or only with 13:
    // time both.
    while (!child.is_empty() || stack_size > 0) {
        if (child.is_empty()) {
            ChildGroup& top = stack[stack_size - 1];
            const bool is_beyond = top.is_beyond(ray.far);
            if (!is_beyond) {
                child = top.take();
            }
            stack_size -= is_beyond || top.is_empty();
        }
        if (child.is_node()) {
            ChildGroup others;
            child = others.open(fetch(nodes + child.index), ray);
            if (!others.is_empty()) {
                stack[stack_size++] = others;
            }
        }
        if (child.has_items() && visit(child.take_item())) {
            stack_size = 0;
            child.bits = 0;
        }
    }
}
