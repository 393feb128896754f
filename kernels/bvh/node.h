// Decodes a `BvhNode`: what its children are, and their quantised boxes.
#pragma once
#include "util/bounds.h"

// The `CHILD_BITS` bits of one child, and those of them that stand for items.
constexpr u32 CHILD_MASK = (1u << CHILD_BITS) - 1;
constexpr u32 CHILD_ITEMS = CHILD_NODE - 1;

// In a cage's BVH a child holds one tet, and the bit that it uses tells how that tet is traced.
constexpr u32 CHILD_INSTANCED_TET = 1;
constexpr u32 CHILD_WORLD_TET = 2;
constexpr u32 CHILD_CURVE_TET = 4;

// A box's planes are bytes, so this is the last.
constexpr f32 LAST_PLANE = 255.0f;

// `BvhNode::planes` has four words for each axis: two of low planes, and then two of high planes.
constexpr u32 AXIS_WORDS = 4;
constexpr u32 LOW_PLANES = 0;
constexpr u32 HIGH_PLANES = 2;

// The bits of one child in `BvhNode::valid`.
KERNEL_FN u32 child_bits(u32 valid, u32 slot) {
    return (valid >> (CHILD_BITS * slot)) & CHILD_MASK;
}

// The word that holds a child's low or high plane on one axis. The plane is its byte `slot % 4`.
KERNEL_FN u32 plane_word(const BvhNode& node, int axis, u32 side, u32 slot) {
    return node.planes[AXIS_WORDS * axis + side + slot / 4];
}

// The distance between neighbouring planes on one axis.
KERNEL_FN f32 node_scale(const BvhNode& node, int axis) {
    return uint_as_float(u32(node.scale[axis]) << 16);
}

// A box around all of a refitted node's children.
KERNEL_FN Bounds node_bounds(const BvhNode& node) {
    if (node.origin.x == FAR) {
        return empty_bounds();
    }
    const Vec3 scale = {node_scale(node, 0), node_scale(node, 1), node_scale(node, 2)};
    return {node.origin, node.origin + scale * LAST_PLANE};
}

KERNEL_FN Bounds child_bounds(const BvhNode& node, u32 slot) {
    const auto offset = [&](int axis, u32 side) {
        return f32(byte_of(plane_word(node, axis, side, slot), slot % 4)) * node_scale(node, axis);
    };
    const auto corner = [&](u32 side) {
        return node.origin + Vec3{offset(0, side), offset(1, side), offset(2, side)};
    };
    return {corner(LOW_PLANES), corner(HIGH_PLANES)};
}
