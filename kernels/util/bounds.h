// Axis-aligned boxes.
#pragma once
#include "util/affine.h"

KERNEL_FN Bounds empty_bounds() {
    return {make_vec3(FAR), make_vec3(-FAR)};
}

KERNEL_FN bool is_empty(const Bounds& box) {
    return !(box.low.x <= box.high.x);
}

KERNEL_FN Bounds merge(const Bounds& a, const Bounds& b) {
    return {min(a.low, b.low), max(a.high, b.high)};
}

KERNEL_FN Bounds triangle_bounds(Vec3 a, Vec3 b, Vec3 c) {
    return {min(a, min(b, c)), max(a, max(b, c))};
}

KERNEL_FN Bounds transform_bounds(const Affine& m, const Bounds& box) {
    const Vec3 centre = transform_point(m, (box.low + box.high) * 0.5f);
    const Vec3 half = (box.high - box.low) * 0.5f;
    const Vec3 extent = abs(m.x) * half.x + abs(m.y) * half.y + abs(m.z) * half.z;
    return {centre - extent, centre + extent};
}

// Grows a box so that a ray which hits its contents, as rounded by any tracer, also enters the box. `size` is
// that of the contents. If the box is in a frame of its own, `camera_distance` is how far away they are.
KERNEL_FN Bounds pad_bounds(const Bounds& box, f32 size, f32 camera_distance = 0.0f) {
    const f32 farthest = max(max_abs_component(box.low), max_abs_component(box.high)) + camera_distance;
    const Vec3 pad = make_vec3(16.0f * F32_STEP * farthest + size / 256.0f + 1e-12f);
    return {box.low - pad, box.high + pad};
}
