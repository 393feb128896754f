// Vectors of two and three f32, and an orthonormal basis.
#pragma once
#include "util/math.h"

// A pair of numbers, such as texture coordinates or a 2D sample.
struct Vec2 {
    f32 x, y;
};

KERNEL_FN Vec2 operator+(Vec2 a, Vec2 b) {
    return {a.x + b.x, a.y + b.y};
}

KERNEL_FN Vec2 operator-(Vec2 a, Vec2 b) {
    return {a.x - b.x, a.y - b.y};
}

KERNEL_FN Vec2 operator*(Vec2 a, f32 s) {
    return {a.x * s, a.y * s};
}

// A point, a vector or an RGB colour.
struct Vec3 {
    f32 x, y, z;
};

KERNEL_FN Vec3 make_vec3(f32 s) {
    return {s, s, s};
}

KERNEL_FN f32 component(Vec3 a, int axis) {
    return axis == 0 ? a.x : axis == 1 ? a.y : a.z;
}

KERNEL_FN Vec3 operator+(Vec3 a, Vec3 b) {
    return {a.x + b.x, a.y + b.y, a.z + b.z};
}

KERNEL_FN Vec3 operator-(Vec3 a, Vec3 b) {
    return {a.x - b.x, a.y - b.y, a.z - b.z};
}

KERNEL_FN Vec3 operator-(Vec3 a) {
    return {-a.x, -a.y, -a.z};
}

KERNEL_FN Vec3 operator*(Vec3 a, Vec3 b) {
    return {a.x * b.x, a.y * b.y, a.z * b.z};
}

KERNEL_FN Vec3 operator*(Vec3 a, f32 s) {
    return {a.x * s, a.y * s, a.z * s};
}

KERNEL_FN Vec3 operator/(Vec3 a, Vec3 b) {
    return {a.x / b.x, a.y / b.y, a.z / b.z};
}

KERNEL_FN Vec3 operator/(Vec3 a, f32 s) {
    return a * (1.0f / s);
}

KERNEL_FN void operator+=(Vec3& a, Vec3 b) {
    a = a + b;
}

KERNEL_FN f32 dot(Vec3 a, Vec3 b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

KERNEL_FN Vec3 cross(Vec3 a, Vec3 b) {
    return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

KERNEL_FN f32 length_squared(Vec3 a) {
    return dot(a, a);
}

KERNEL_FN f32 length(Vec3 a) {
    return safe_sqrt(length_squared(a));
}

KERNEL_FN Vec3 abs(Vec3 a) {
    return {abs(a.x), abs(a.y), abs(a.z)};
}

KERNEL_FN Vec3 min(Vec3 a, Vec3 b) {
    return {min(a.x, b.x), min(a.y, b.y), min(a.z, b.z)};
}

KERNEL_FN Vec3 max(Vec3 a, Vec3 b) {
    return {max(a.x, b.x), max(a.y, b.y), max(a.z, b.z)};
}

KERNEL_FN Vec3 clamp01(Vec3 a) {
    return {clamp01(a.x), clamp01(a.y), clamp01(a.z)};
}

KERNEL_FN Vec3 exp(Vec3 a) {
    return {exp(a.x), exp(a.y), exp(a.z)};
}

KERNEL_FN Vec3 safe_sqrt(Vec3 a) {
    return {safe_sqrt(a.x), safe_sqrt(a.y), safe_sqrt(a.z)};
}

KERNEL_FN Vec3 safe_reciprocal(Vec3 a) {
    return {1.0f / safe_divisor(a.x), 1.0f / safe_divisor(a.y), 1.0f / safe_divisor(a.z)};
}

KERNEL_FN f32 max_component(Vec3 a) {
    return max(a.x, max(a.y, a.z));
}

KERNEL_FN f32 max_abs_component(Vec3 a) {
    return max_component(abs(a));
}

KERNEL_FN f32 average(Vec3 a) {
    return (a.x + a.y + a.z) * (1.0f / 3.0f);
}

// Whether the vector is well short of `FAR`. That is false for infinities and NaNs too.
KERNEL_FN bool is_finite(Vec3 a) {
    return average(abs(a)) < FAR;
}

KERNEL_FN Vec3 normalize(Vec3 a) {
    return a / length(a);
}

// The unit vector along `a`, or `fallback` if it has no usable direction.
KERNEL_FN Vec3 normalize_or(Vec3 a, Vec3 fallback) {
    const f32 size = max_abs_component(a);
    if (!(size > 1e-35f && size < 1e35f)) {
        return fallback;
    }
    // Scaling first keeps the squares of very short and very long vectors in range.
    return normalize(a / size);
}

// Interpolates over a triangle. `barycentrics` holds the weights of b and c.
template <class T>
KERNEL_FN T interpolate(T a, T b, T c, Vec2 barycentrics) {
    return a * (1.0f - barycentrics.x - barycentrics.y) + b * barycentrics.x + c * barycentrics.y;
}

// The weights of all three corners, given those of the second and the third.
KERNEL_FN Vec3 corner_weights(Vec2 barycentrics) {
    return {1.0f - barycentrics.x - barycentrics.y, barycentrics.x, barycentrics.y};
}

// An orthonormal basis around z (Duff et al., "Building an Orthonormal Basis, Revisited").
struct Basis {
    Vec3 x, y, z;

    KERNEL_FN explicit Basis(Vec3 n) : z(n) {
        const f32 sign = n.z < 0.0f ? -1.0f : 1.0f;
        const f32 a = -1.0f / (sign + n.z);
        const f32 b = n.x * n.y * a;
        x = {1.0f + sign * n.x * n.x * a, sign * b, -sign * n.x};
        y = {b, sign + n.y * n.y * a, -n.y};
    }

    // Turns it about z, so that x leans as far as it can towards a direction.
    KERNEL_FN void align_with(Vec3 tangent) {
        x = normalize_or(tangent - z * dot(tangent, z), x);
        y = cross(z, x);
    }

    KERNEL_FN Vec3 to_local(Vec3 v) const {
        return {dot(v, x), dot(v, y), dot(v, z)};
    }

    KERNEL_FN Vec3 to_world(Vec3 v) const {
        return x * v.x + y * v.y + z * v.z;
    }
};
