// Fits a node's quantised boxes around its children. The tree's shape never changes.
#pragma once
#include "util/affine.h"
#include "bvh/group.h"

// Around all of a fitted node's boxes.
KERNEL_FN Bounds node_bounds(const BvhNode& node) {
    if (node.origin.x == FAR) return empty_bounds();
    return {node.origin, node.origin + Vec3{node_scale(node, 0), node_scale(node, 1), node_scale(node, 2)} * 255.0f};
}

KERNEL_FN Bounds child_bounds(const BvhNode& node, int child) {
    const auto corner = [&](int first) {
        const auto plane = [&](int axis) { return f32(node.planes[4 * axis + first + child / 4] >> 8 * (child % 4) & 255u) * node_scale(node, axis); };
        return node.origin + Vec3{plane(0), plane(1), plane(2)};
    };
    return {corner(0), corner(2)};
}

// Returns the box around them all. Each is grown by the rounding of any test against it.
KERNEL_FN Bounds store_boxes(BvhNode& node, const Bounds (&boxes)[8]) {
    Bounds hull = empty_bounds();
    for (const Bounds& box : boxes) hull = merged(hull, box);
    const Vec3 pad = greater(absolute(hull.low), absolute(hull.high)) * (8.0f * STEP) + (hull.high - hull.low) / 4096.0f;
    node.origin = is_empty(hull) ? splat(FAR) : hull.low - pad;
    for (int axis = 0; axis < 3; ++axis) {
        const f32 origin = component(node.origin, axis), margin = component(pad, axis);
        const f32 step = greater((component(hull.high, axis) + margin - origin) * (1.0f / 254.99f), 1e-30f);
        node.scale[axis] = u16((bits_of(step) + 0xffffu) >> 16);
        const f32 per_unit = 1.0f / node_scale(node, axis);
        u32 words[4] = {};
        for (int child = 0; child < 8; ++child) {
            const f32 low = (component(boxes[child].low, axis) - margin - origin) * per_unit;
            const f32 high = (component(boxes[child].high, axis) + margin - origin) * per_unit;
            const bool empty = is_empty(boxes[child]);
            words[child / 4] |= (empty ? 255u : u32(clamp(low, 0.0f, 255.0f))) << 8 * (child % 4);
            words[2 + child / 4] |= (empty ? 0u : 255u - u32(clamp(255.0f - high, 0.0f, 255.0f))) << 8 * (child % 4);
        }
        for (int i = 0; i < 4; ++i) node.planes[4 * axis + i] = words[i];
    }
    return hull;
}

// `of_node(index)` and `of_item(index, child)` give the children's boxes.
template <class OfNode, class OfItem> KERNEL_FN Bounds fit_node(BvhNode& node, OfNode of_node, OfItem of_item) {
    Bounds boxes[8];
    const u32 valid = node.valid;
    u32 next_node = node.first_child, next_item = node.first_item;
    for (int child = 0; child < 8; ++child) {
        const u32 bits = valid >> 4 * child & 15u;
        Bounds box = empty_bounds();
        if (bits == CHILD_NODE) box = of_node(next_node++);
        for (u32 i = count_bits(bits & 7u); i > 0; --i) box = merged(box, of_item(next_item++, child));
        boxes[child] = box;
    }
    return store_boxes(node, boxes);
}

KERNEL_FN Bounds fragment_bounds(const Vec3* vertices, const Fragment* fragment) {
    const Fragment ids = fetch(fragment);
    const Vec3 a = fetch(vertices + ids.corners[0]), b = fetch(vertices + ids.corners[1]), c = fetch(vertices + ids.corners[2]);
    if (!is_finite(absolute(a) + absolute(b) + absolute(c))) return empty_bounds();
    return {lesser(a, lesser(b, c)), greater(a, greater(b, c))};
}
