// Refits a node's quantised boxes around its children. A BVH's topology never changes.
#pragma once
#include "bvh/node.h"
#include "geom/curve_ray.h"

// The planes that a node's boxes are rounded to.
struct NodeGrid {
    // What each box is grown by, for the rounding of any test against it.
    Vec3 pad;
    Vec3 origin;
    Vec3 planes_per_unit;

    // Gives the node a grid around the box of all its children.
    KERNEL_FN NodeGrid(BvhNode& node, const Bounds& hull)
        : pad(max(abs(hull.low), abs(hull.high)) * (8.0f * F32_STEP) + (hull.high - hull.low) / 4096.0f),
          origin(is_empty(hull) ? make_vec3(FAR) : hull.low - pad) {
        // Choose a scale at which the last plane is just past the hull. It is rounded up to the top half of
        // an f32.
        const Vec3 scale = max((hull.high + pad - origin) * (1.0f / 254.99f), make_vec3(1e-30f));
        for (int axis = 0; axis < 3; ++axis) {
            node.scale[axis] = u16((float_as_uint(component(scale, axis)) + 0xffffu) >> 16);
        }
        node.origin = origin;
        planes_per_unit = {1.0f / node_scale(node, 0), 1.0f / node_scale(node, 1),
                           1.0f / node_scale(node, 2)};
    }

    // Low planes are rounded down and high planes up. An empty box is turned inside out.
    KERNEL_FN u32 low_plane(const Bounds& box, int axis) const {
        const f32 low = component((box.low - pad - origin) * planes_per_unit, axis);
        return u32(is_empty(box) ? LAST_PLANE : clamp(low, 0.0f, LAST_PLANE));
    }

    KERNEL_FN u32 high_plane(const Bounds& box, int axis) const {
        const f32 high = component((box.high + pad - origin) * planes_per_unit, axis);
        return is_empty(box) ? 0u : u32(LAST_PLANE) - u32(clamp(LAST_PLANE - high, 0.0f, LAST_PLANE));
    }
};

// Quantises the children's boxes into the node, and returns the box around them all.
KERNEL_FN Bounds quantise_boxes(BvhNode& node, const Bounds (&boxes)[BVH_WIDTH]) {
    Bounds hull = empty_bounds();
    for (const Bounds& box : boxes) {
        hull = merge(hull, box);
    }
    const NodeGrid grid(node, hull);
    for (int axis = 0; axis < 3; ++axis) {
        u32 words[AXIS_WORDS] = {};
        for (u32 slot = 0; slot < BVH_WIDTH; ++slot) {
            const u32 shift = 8 * (slot % 4);
            words[LOW_PLANES + slot / 4] |= grid.low_plane(boxes[slot], axis) << shift;
            words[HIGH_PLANES + slot / 4] |= grid.high_plane(boxes[slot], axis) << shift;
        }
        for (u32 i = 0; i < AXIS_WORDS; ++i) {
            node.planes[AXIS_WORDS * axis + i] = words[i];
        }
    }
    return hull;
}

// Refits a node, and returns its box. `node_box(index)` and `item_box(index, slot)` give its children's
// boxes.
template <class NodeBox, class ItemBox>
KERNEL_FN Bounds refit_node(BvhNode& node, NodeBox node_box, ItemBox item_box) {
    Bounds boxes[BVH_WIDTH];
    const u32 valid = node.valid;
    u32 next_node = node.first_child;
    u32 next_item = node.first_item;
    for (u32 slot = 0; slot < BVH_WIDTH; ++slot) {
        const u32 bits = child_bits(valid, slot);
        Bounds box = empty_bounds();
        if (bits == CHILD_NODE) {
            box = node_box(next_node++);
        }
        for (u32 items = popcount(bits & CHILD_ITEMS); items > 0; --items) {
            box = merge(box, item_box(next_item++, slot));
        }
        boxes[slot] = box;
    }
    return quantise_boxes(node, boxes);
}

// A fragment's box, which is empty if a corner is not finite.
KERNEL_FN Bounds fragment_bounds(const Vec3* vertices, const Fragment* address) {
    const Fragment fragment = fetch(address);
    const Vec3 a = fetch(vertices + fragment.corners[0]);
    const Vec3 b = fetch(vertices + fragment.corners[1]);
    const Vec3 c = fetch(vertices + fragment.corners[2]);
    if (!is_finite(abs(a) + abs(b) + abs(c))) {
        return empty_bounds();
    }
    return triangle_bounds(a, b, c);
}

// The box of an item of a mesh with curves, which are `scale` times as wide as they are stored.
NOINLINE_FN Bounds item_bounds_with_curves(const Vec3* vertices, const Fragment* address, f32 scale) {
    const Fragment item = fetch(address);
    return names_curve(item.source) ? piece_bounds(vertices, CurvePiece(item), scale)
                                    : fragment_bounds(vertices, address);
}
