// The watertight ray-triangle test of Woop, Benthin and Wald (JCGT 2013).
#pragma once
#include "layout.h"

// Ray space: the ray starts at zero and runs along z, which measures t.
struct RaySpace {
    Vec3 origin;
    Vec3 shear;
    int axis;

    KERNEL_FN Vec3 rotate(Vec3 v) const {
        return axis == 0 ? Vec3{v.y, v.z, v.x} : axis == 1 ? Vec3{v.z, v.x, v.y} : v;
    }

    KERNEL_FN static RaySpace along(Vec3 from, Vec3 direction) {
        const Vec3 size = absolute(direction);
        RaySpace space = {from, {}, size.x > size.y && size.x > size.z ? 0 : size.y > size.z ? 1 : 2};
        const Vec3 d = space.rotate(direction);
        const f32 scale = 1.0f / d.z;
        space.shear = {-d.x * scale, -d.y * scale, scale};
        return space;
    }

    KERNEL_FN Vec3 of(Vec3 point) const {
        const Vec3 p = rotate({exact_sub(point.x, origin.x), exact_sub(point.y, origin.y), exact_sub(point.z, origin.z)});
        return {exact_mad(shear.x, p.z, p.x), exact_mad(shear.y, p.z, p.y), exact_mul(shear.z, p.z)};
    }
};

KERNEL_FN f32 precise_edge_function(Vec3 a, Vec3 b) { return f32(f64(a.x) * f64(b.y) - f64(a.y) * f64(b.x)); }

// Exactly antisymmetric, and never of the wrong sign: rounding can only turn it to zero.
KERNEL_FN f32 edge_function(Vec3 a, Vec3 b) { return exact_sub(exact_mul(a.x, b.y), exact_mul(a.y, b.x)); }

KERNEL_FN bool signs_differ(f32 a, f32 b, f32 c) { return lesser(a, lesser(b, c)) < 0.0f && greater(a, greater(b, c)) > 0.0f; }

struct Crossing {
    f32 t;
    Vec2 at;
    // The triangle's winding as seen in ray space.
    bool clockwise;
};

// The corners are in ray space. A ray through an edge or a vertex hits every triangle there.
KERNEL_FN bool cross_triangle(Vec3 a, Vec3 b, Vec3 c, f32 t_min, f32 t_max, Crossing& crossing) {
    f32 wa = edge_function(b, c), wb = edge_function(c, a), wc = edge_function(a, b);
    if (signs_differ(wa, wb, wc)) return false;
    // f64 settles a zero. A sliver's weights are lost in rounding too, which would put its hit anywhere along it.
    const Vec3 reach = greater(absolute(a), greater(absolute(b), absolute(c)));
    if (wa == 0.0f || wb == 0.0f || wc == 0.0f || absolute(wa + wb + wc) * 32.0f < reach.x * reach.y) {
        wa = precise_edge_function(b, c), wb = precise_edge_function(c, a), wc = precise_edge_function(a, b);
        if (signs_differ(wa, wb, wc)) return false;
    }
    const f32 sum = wa + wb + wc;
    if (sum == 0.0f) return false;
    const Vec2 at = {wb / sum, wc / sum};
    crossing = {a.z + (b.z - a.z) * at.x + (c.z - a.z) * at.y, at, sum < 0.0f};
    return crossing.t > t_min && crossing.t < t_max;
}
