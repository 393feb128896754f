// The watertight ray-triangle test of Woop, Benthin and Wald (JCGT 2013).
#pragma once
#include "layout.h"

// The map to ray space, where the ray starts at zero and runs along z, which measures t.
struct RaySpace {
    Vec3 origin;
    Vec3 shear;
    // The axis along which the ray runs fastest.
    int axis;

    KERNEL_FN static RaySpace along(Vec3 ray_origin, Vec3 direction) {
        const Vec3 size = abs(direction);
        RaySpace space = {ray_origin, {}, size.x > size.y && size.x > size.z ? 0 : size.y > size.z ? 1 : 2};
        const Vec3 d = space.permute(direction);
        const f32 scale = 1.0f / d.z;
        space.shear = {-d.x * scale, -d.y * scale, scale};
        return space;
    }

    // Rotates the components so that `axis` comes last.
    KERNEL_FN Vec3 permute(Vec3 v) const {
        return axis == 0 ? Vec3{v.y, v.z, v.x} : axis == 1 ? Vec3{v.z, v.x, v.y} : v;
    }

    KERNEL_FN Vec3 transform(Vec3 point) const {
        const Vec3 p = permute(
            {exact_sub(point.x, origin.x), exact_sub(point.y, origin.y), exact_sub(point.z, origin.z)});
        return {exact_mad(shear.x, p.z, p.x), exact_mad(shear.y, p.z, p.y), exact_mul(shear.z, p.z)};
    }
};

// Twice the signed area that an edge spans around the ray. It is exactly antisymmetric, and never of the
// wrong sign: rounding can only turn it to zero.
KERNEL_FN f32 edge_function(Vec3 a, Vec3 b) {
    return exact_sub(exact_mul(a.x, b.y), exact_mul(a.y, b.x));
}

KERNEL_FN f32 edge_function_f64(Vec3 a, Vec3 b) {
    return f32(f64(a.x) * f64(b.y) - f64(a.y) * f64(b.x));
}

KERNEL_FN bool signs_differ(f32 a, f32 b, f32 c) {
    return min(a, min(b, c)) < 0.0f && max(a, max(b, c)) > 0.0f;
}

// Where a ray crosses a triangle.
struct TriangleHit {
    f32 t;
    // The weights of the second and third corners.
    Vec2 barycentrics;
    // The triangle's winding as seen in ray space.
    bool clockwise;
};

// A triangle is a sliver if the products in its edge functions can be this many times their sum.
constexpr f32 SLIVER_RATIO = 32.0f;

// Intersects a triangle whose corners are in ray space. A ray through an edge or a vertex hits every triangle
// there.
KERNEL_FN bool intersect_triangle(Vec3 a, Vec3 b, Vec3 c, f32 t_min, f32 t_max, TriangleHit& hit) {
    f32 wa = edge_function(b, c);
    f32 wb = edge_function(c, a);
    f32 wc = edge_function(a, b);
    if (signs_differ(wa, wb, wc)) {
        return false;
    }

    // f64 settles a zero. A sliver's weights are lost in rounding too, which would put its hit anywhere along
    // it.
    const Vec3 extent = max(abs(a), max(abs(b), abs(c)));
    if (wa == 0.0f || wb == 0.0f || wc == 0.0f || abs(wa + wb + wc) * SLIVER_RATIO < extent.x * extent.y) {
        wa = edge_function_f64(b, c);
        wb = edge_function_f64(c, a);
        wc = edge_function_f64(a, b);
        if (signs_differ(wa, wb, wc)) {
            return false;
        }
    }

    const f32 sum = wa + wb + wc;
    if (sum == 0.0f) {
        return false;
    }
    const Vec2 barycentrics = {wb / sum, wc / sum};
    const f32 t = a.z + (b.z - a.z) * barycentrics.x + (c.z - a.z) * barycentrics.y;
    hit = {t, barycentrics, sum < 0.0f};
    return t > t_min && t < t_max;
}
