// Vectors, quaternions and affine maps in f64.
//
// Products of vectors are never fused, so that every device rounds them as the host does. A walker on the
// edge between two triangles then leans with the same one everywhere.
#pragma once
#include "layout.h"

// Two rotations whose dot product is above this are mixed by a series, which is then good to 1e-12.
constexpr f64 NEAR_ROTATIONS = 0.95;
constexpr int SLERP_TERMS = 6;
// A quaternion's squared length is this near to one if it was normalised in f32.
constexpr f64 NEARLY_UNIT = 5e-7;

struct PreciseVec3 {
    f64 x, y, z;

    KERNEL_FN PreciseVec3 operator+(PreciseVec3 other) const {
        return {x + other.x, y + other.y, z + other.z};
    }

    KERNEL_FN PreciseVec3 operator-(PreciseVec3 other) const {
        return {x - other.x, y - other.y, z - other.z};
    }

    KERNEL_FN PreciseVec3 operator*(f64 s) const {
        return {exact_mul(x, s), exact_mul(y, s), exact_mul(z, s)};
    }

    KERNEL_FN f64 dot(PreciseVec3 other) const {
        return exact_mul(x, other.x) + exact_mul(y, other.y) + exact_mul(z, other.z);
    }

    KERNEL_FN PreciseVec3 cross(PreciseVec3 other) const {
        return {exact_mul(y, other.z) - exact_mul(z, other.y), exact_mul(z, other.x) - exact_mul(x, other.z),
                exact_mul(x, other.y) - exact_mul(y, other.x)};
    }

    KERNEL_FN f64 length() const {
        return sqrt(dot(*this));
    }

    // Whether its length is finite and not zero.
    KERNEL_FN bool has_direction() const {
        const f64 squared = dot(*this);
        return squared > 0.0 && squared - squared == 0.0;
    }

    KERNEL_FN PreciseVec3 normalized_or(PreciseVec3 fallback) const {
        return has_direction() ? *this * (1.0 / length()) : fallback;
    }

    KERNEL_FN Vec3 rounded() const {
        return {f32(x), f32(y), f32(z)};
    }
};

KERNEL_FN PreciseVec3 precise(Vec3 v) {
    return {v.x, v.y, v.z};
}

// The vector of the three numbers that start here.
KERNEL_FN PreciseVec3 vector_at(const f64* numbers) {
    return {numbers[0], numbers[1], numbers[2]};
}

// A quaternion, or a channel's value: a vector, a quaternion, or a weight in `x`.
struct PreciseVec4 {
    f64 x, y, z, w;

    KERNEL_FN PreciseVec4 operator+(PreciseVec4 other) const {
        return {x + other.x, y + other.y, z + other.z, w + other.w};
    }

    KERNEL_FN PreciseVec4 operator*(f64 s) const {
        return {x * s, y * s, z * s, w * s};
    }

    KERNEL_FN f64 dot(PreciseVec4 other) const {
        return x * other.x + y * other.y + z * other.z + w * other.w;
    }

    KERNEL_FN PreciseVec3 xyz() const {
        return {x, y, z};
    }

    // The rotation that it stands for. A value of no length gives the identity.
    KERNEL_FN PreciseVec4 as_rotation() const {
        // Nearly all are within f32's rounding of unit length, where one of Newton's steps is enough.
        const f64 squared = dot(*this);
        if (squared > 1.0 - NEARLY_UNIT && squared < 1.0 + NEARLY_UNIT) {
            return *this * (1.5 - 0.5 * squared);
        }
        return squared > 0.0 ? *this * (1.0 / sqrt(squared)) : PreciseVec4{0.0, 0.0, 0.0, 1.0};
    }
};

KERNEL_FN PreciseVec4 precise(Float4 v) {
    return {v.xyz.x, v.xyz.y, v.xyz.z, v.w};
}

KERNEL_FN PreciseVec4 no_rotation() {
    return {0.0, 0.0, 0.0, 1.0};
}

// The quaternion that turns by these radians about an axis of any length. With no axis, it does not turn.
KERNEL_FN PreciseVec4 rotation_about(PreciseVec3 axis, f64 angle) {
    if (!axis.has_direction()) {
        return no_rotation();
    }
    const PreciseVec3 v = axis * (sin(0.5 * angle) / axis.length());
    return {v.x, v.y, v.z, cos(0.5 * angle)};
}

// The product of two quaternions, which turns by `b` first.
KERNEL_FN PreciseVec4 quaternion_product(PreciseVec4 a, PreciseVec4 b) {
    const PreciseVec3 v = b.xyz() * a.w + a.xyz() * b.w + a.xyz().cross(b.xyz());
    return {v.x, v.y, v.z, a.w * b.w - a.xyz().dot(b.xyz())};
}

// sin(t θ) / sin(θ), as a series in cos(θ) - 1. After Eberly, "A Fast and Accurate Algorithm for Computing
// SLERP".
KERNEL_FN f64 slerp_weight(f64 cosine, f64 t) {
    f64 sum = 1.0;
    for (int i = SLERP_TERMS; i > 0; --i) {
        sum = 1.0 + sum * (cosine - 1.0) * (t * t - f64(i * i)) * (1.0 / f64(i * (2 * i + 1)));
    }
    return t * sum;
}

// Spherical linear interpolation of unit quaternions, the short way round.
KERNEL_FN PreciseVec4 slerp(PreciseVec4 from, PreciseVec4 to, f64 t) {
    const f64 side = from.dot(to) < 0.0 ? -1.0 : 1.0;
    const f64 cosine = side * from.dot(to);
    if (cosine > NEAR_ROTATIONS) {
        return from * slerp_weight(cosine, 1.0 - t) + to * (side * slerp_weight(cosine, t));
    }
    const f64 angle = acos(cosine);
    return (from * sin(angle * (1.0 - t)) + to * (side * sin(angle * t))) *
           (1.0 / sqrt(1.0 - cosine * cosine));
}

// One of a map's three axes or, with an index of 3, its origin.
KERNEL_FN PreciseVec3 column(const PreciseAffine& map, int index) {
    return vector_at(map.values + 3 * index);
}

KERNEL_FN PreciseAffine from_columns(PreciseVec3 x, PreciseVec3 y, PreciseVec3 z, PreciseVec3 origin) {
    return {{x.x, x.y, x.z, y.x, y.y, y.z, z.x, z.y, z.z, origin.x, origin.y, origin.z}};
}

KERNEL_FN PreciseAffine with_origin(const PreciseAffine& map, PreciseVec3 origin) {
    return from_columns(column(map, 0), column(map, 1), column(map, 2), origin);
}

KERNEL_FN PreciseAffine scaling_map(PreciseVec3 scale) {
    return from_columns({scale.x, 0.0, 0.0}, {0.0, scale.y, 0.0}, {0.0, 0.0, scale.z}, {});
}

KERNEL_FN PreciseAffine identity_map() {
    return scaling_map({1.0, 1.0, 1.0});
}

// The map that scales, then turns by a unit quaternion, and then translates.
KERNEL_FN PreciseAffine compose(PreciseVec3 scale, PreciseVec4 q, PreciseVec3 translation) {
    return {{
        scale.x * (1.0 - 2.0 * (q.y * q.y + q.z * q.z)),
        scale.x * 2.0 * (q.x * q.y + q.w * q.z),
        scale.x * 2.0 * (q.x * q.z - q.w * q.y),
        scale.y * 2.0 * (q.x * q.y - q.w * q.z),
        scale.y * (1.0 - 2.0 * (q.x * q.x + q.z * q.z)),
        scale.y * 2.0 * (q.y * q.z + q.w * q.x),
        scale.z * 2.0 * (q.x * q.z + q.w * q.y),
        scale.z * 2.0 * (q.y * q.z - q.w * q.x),
        scale.z * (1.0 - 2.0 * (q.x * q.x + q.y * q.y)),
        translation.x,
        translation.y,
        translation.z,
    }};
}

KERNEL_FN PreciseAffine rotation_map(PreciseVec4 q) {
    return compose({1.0, 1.0, 1.0}, q, {});
}

KERNEL_FN PreciseVec3 transform_vector(const PreciseAffine& map, PreciseVec3 v) {
    return column(map, 0) * v.x + column(map, 1) * v.y + column(map, 2) * v.z;
}

KERNEL_FN PreciseVec3 transform_point(const PreciseAffine& map, PreciseVec3 p) {
    return transform_vector(map, p) + column(map, 3);
}

KERNEL_FN PreciseAffine operator*(const PreciseAffine& a, const PreciseAffine& b) {
    PreciseAffine product;
    for (int index = 0; index < 4; ++index) {
        const f64* along = b.values + 3 * index;
        for (int row = 0; row < 3; ++row) {
            const f64 turned =
                a.values[row] * along[0] + a.values[3 + row] * along[1] + a.values[6 + row] * along[2];
            product.values[3 * index + row] = index == 3 ? turned + a.values[9 + row] : turned;
        }
    }
    return product;
}

KERNEL_FN f64 determinant(const PreciseAffine& map) {
    return column(map, 2).dot(column(map, 0).cross(column(map, 1)));
}

// The cofactor matrix of a map's linear part.
KERNEL_FN PreciseAffine cofactors(const PreciseAffine& map) {
    const PreciseVec3 x = column(map, 0);
    const PreciseVec3 y = column(map, 1);
    const PreciseVec3 z = column(map, 2);
    return from_columns(y.cross(z), z.cross(x), x.cross(y), {});
}

KERNEL_FN PreciseAffine inverse(const PreciseAffine& map) {
    const PreciseAffine rows = cofactors(map);
    const f64 factor = 1.0 / determinant(map);
    PreciseAffine linear = {};
    for (int index = 0; index < 9; ++index) {
        linear.values[index] = rows.values[3 * (index % 3) + index / 3] * factor;
    }
    return with_origin(linear, transform_vector(linear, column(map, 3)) * -1.0);
}
