// Affine maps of points, vectors and normals.
#pragma once
#include "layout.h"

KERNEL_FN Vec3 transform_vector(const Affine& m, Vec3 v) {
    return m.x * v.x + m.y * v.y + m.z * v.z;
}

KERNEL_FN Vec3 transform_point(const Affine& m, Vec3 p) {
    return transform_vector(m, p) + m.origin;
}

KERNEL_FN f32 determinant(const Affine& m) {
    return dot(m.x, cross(m.y, m.z));
}

// Transforms a normal by the cofactor matrix, which is defined for flat maps too. The result is not of unit
// length.
KERNEL_FN Vec3 transform_normal(const Affine& m, Vec3 n) {
    return cross(m.y, m.z) * n.x + cross(m.z, m.x) * n.y + cross(m.x, m.y) * n.z;
}

KERNEL_FN Vec3 inverse_transform_vector(const Affine& m, Vec3 v) {
    return Vec3{dot(cross(m.y, m.z), v), dot(cross(m.z, m.x), v), dot(cross(m.x, m.y), v)} / determinant(m);
}

// Transforms by the transposed matrix. For a rotation, that is the inverse.
KERNEL_FN Vec3 transpose_transform_vector(const Affine& m, Vec3 v) {
    return {dot(m.x, v), dot(m.y, v), dot(m.z, v)};
}

// Multiplies by a 3 × 3 matrix that is given by its columns.
KERNEL_FN Vec3 transform_by_columns(const Vec3* columns, Vec3 v) {
    return columns[0] * v.x + columns[1] * v.y + columns[2] * v.z;
}

// Multiplies by a 3 × 3 matrix that is given by its rows.
KERNEL_FN Vec3 transform_by_rows(const Vec3 (&rows)[3], Vec3 v) {
    return {dot(rows[0], v), dot(rows[1], v), dot(rows[2], v)};
}

// Returns `sum + m * s`, for blending maps.
KERNEL_FN Affine add_scaled(const Affine& sum, const Affine& m, f32 s) {
    return {sum.x + m.x * s, sum.y + m.y * s, sum.z + m.z * s, sum.origin + m.origin * s};
}

// The map that applies `first` and then `second`.
KERNEL_FN Affine compose(const Affine& second, const Affine& first) {
    return {transform_vector(second, first.x), transform_vector(second, first.y),
            transform_vector(second, first.z), transform_point(second, first.origin)};
}
