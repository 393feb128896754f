// Affine maps of points, vectors, normals and boxes.
#pragma once
#include "util/features.h"

KERNEL_FN Vec3 map_vector(const Affine& m, Vec3 v) { return m.x * v.x + m.y * v.y + m.z * v.z; }
KERNEL_FN Vec3 map_point(const Affine& m, Vec3 p) { return map_vector(m, p) + m.origin; }
KERNEL_FN f32 determinant(const Affine& m) { return dot(m.x, cross(m.y, m.z)); }

// By the cofactor matrix, which is defined for flat maps too. The result is not of unit length.
KERNEL_FN Vec3 map_normal(const Affine& m, Vec3 n) {
    return cross(m.y, m.z) * n.x + cross(m.z, m.x) * n.y + cross(m.x, m.y) * n.z;
}

KERNEL_FN Vec3 unmap_vector(const Affine& m, Vec3 v) {
    return Vec3{dot(cross(m.y, m.z), v), dot(cross(m.z, m.x), v), dot(cross(m.x, m.y), v)} / determinant(m);
}

// The inverse of a rotation.
KERNEL_FN Vec3 turn_back(const Affine& m, Vec3 v) { return {dot(m.x, v), dot(m.y, v), dot(m.z, v)}; }

KERNEL_FN Affine add_scaled(const Affine& sum, const Affine& m, f32 s) {
    return {sum.x + m.x * s, sum.y + m.y * s, sum.z + m.z * s, sum.origin + m.origin * s};
}

KERNEL_FN Bounds map_bounds(const Affine& m, const Bounds& box) {
    const Vec3 centre = map_point(m, (box.low + box.high) * 0.5f);
    const Vec3 half = (box.high - box.low) * 0.5f;
    const Vec3 reach = absolute(m.x) * half.x + absolute(m.y) * half.y + absolute(m.z) * half.z;
    return {centre - reach, centre + reach};
}

// Grown so that a ray which hits the contents, as rounded by any ray query, also enters the box.
// `reach` is how far from the camera they are, if the box is in a frame of its own.
KERNEL_FN Bounds padded(const Bounds& box, f32 size, f32 reach = 0.0f) {
    const Vec3 pad = splat(16.0f * STEP * (greater(magnitude(box.low), magnitude(box.high)) + reach) + size / 256.0f + 1e-12f);
    return {box.low - pad, box.high + pad};
}

KERNEL_FN Bounds empty_bounds() { return {splat(FAR), splat(-FAR)}; }
KERNEL_FN bool is_empty(const Bounds& box) { return !(box.low.x <= box.high.x); }
KERNEL_FN Bounds merged(const Bounds& a, const Bounds& b) { return {lesser(a.low, b.low), greater(a.high, b.high)}; }
