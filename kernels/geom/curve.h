// A segment of a curve as a polynomial, whatever its basis. `CurveSegment` in src/asset is its twin on the
// host.
#pragma once
#include "util/affine.h"
#include "util/features.h"

// The vertices that are a segment's four control points. One with fewer repeats its first or its last.
struct ControlVertices {
    u32 ids[4];

    KERNEL_FN ControlVertices(u32 first, u32 kind) {
        const u32 basis = kind & SEGMENT_BASIS_BITS;
        const u32 skipped = (kind & SEGMENT_PINNED_START) != 0;
        const u32 unpinned_steps = basis < SEGMENT_BEZIER ? basis : 3;
        const u32 last = first + unpinned_steps - skipped - ((kind & SEGMENT_PINNED_END) != 0);
        ids[0] = first;
        ids[1] = min(first + 1 - skipped, last);
        ids[2] = min(first + 2 - skipped, last);
        ids[3] = last;
    }
};

// A cubic polynomial, by its coefficients from the constant one up.
template <class T>
struct Cubic {
    T k0, k1, k2, k3;

    // The curve of a segment of this kind, from the values at its `ControlVertices`.
    KERNEL_FN static Cubic of(u32 kind, T a, T b, T c, T d) {
        if (kind & SEGMENT_PINNED_START) {
            a = b + (b - c);
        }
        if (kind & SEGMENT_PINNED_END) {
            d = c + (c - b);
        }
        const T bend = (a - b) + (c - b);
        const T twist = (d - a) + (b - c) * 3.0f;
        switch (kind & SEGMENT_BASIS_BITS) {
            case SEGMENT_BEZIER:
                return {a, (b - a) * 3.0f, bend * 3.0f, twist};
            case SEGMENT_BSPLINE:
                return {b + bend * (1.0f / 6.0f), (c - a) * 0.5f, bend * 0.5f, twist * (1.0f / 6.0f)};
            case SEGMENT_CATMULL_ROM:
                return {b, (c - a) * 0.5f, (bend - twist) * 0.5f, twist * 0.5f};
            default:
                return {a, b - a, T{}, T{}};
        }
    }

    KERNEL_FN T at(f32 u) const {
        return k0 + (k1 + (k2 + k3 * u) * u) * u;
    }

    KERNEL_FN T derivative(f32 u) const {
        return k1 + (k2 * 2.0f + k3 * (3.0f * u)) * u;
    }

    // Half of the second derivative.
    KERNEL_FN T bend(f32 u) const {
        return k2 + k3 * (3.0f * u);
    }
};

KERNEL_FN Cubic<Vec3> curve_through(const Vec3* values, u32 first_vertex, u32 kind) {
    const ControlVertices vertices(first_vertex, kind);
    const u32* ids = vertices.ids;
    return Cubic<Vec3>::of(kind, fetch(values + ids[0]), fetch(values + ids[1]), fetch(values + ids[2]),
                           fetch(values + ids[3]));
}

KERNEL_FN Cubic<Vec3> transform_curve(const Affine& map, const Cubic<Vec3>& curve) {
    return {transform_point(map, curve.k0), transform_vector(map, curve.k1), transform_vector(map, curve.k2),
            transform_vector(map, curve.k3)};
}

// A direction along a curve, even where control points coincide and its derivative vanishes.
KERNEL_FN Vec3 curve_heading(const Cubic<Vec3>& curve, f32 u) {
    constexpr f32 INSET = 1.0f / 1024.0f;
    return curve.derivative(clamp(u, INSET, 1.0f - INSET));
}

// The direction across a ribbon, of unit length.
KERNEL_FN Vec3 ribbon_side(const Cubic<Vec3>& centre, const Cubic<Vec3>& normal, f32 u) {
    return normalize_or(cross(normal.at(u), curve_heading(centre, u)), make_vec3(0.0f));
}

// Whether a `Fragment::source` or a `Hit::fragment` names a segment of a curve.
KERNEL_FN bool names_curve(u32 source) {
    return CURVES && (source & SOURCE_CURVE);
}

KERNEL_FN CurveSegment named_segment(const Shape& shape, u32 source) {
    return fetch(shape.curves.segments + (source & SOURCE_SEGMENT_BITS));
}

// How many times as wide as it is stored the level of detail in a `source` makes its strand.
KERNEL_FN f32 widening_of(u32 source) {
    return f32(1u << (source >> SOURCE_WIDENING_SHIFT & MOST_WIDENING));
}

// A widened strand stands for many thin ones, and is flattened to this share of its depth. Light among round
// tubes would be too bright, since they clear a space around each hit, and among flat ones too dark.
constexpr f32 WIDENED_DEPTH = 0.5f;

KERNEL_FN bool is_widened(u32 source) {
    return source & MOST_WIDENING << SOURCE_WIDENING_SHIFT;
}

// The radius along a segment, as wide as the level of detail in its `source` makes it.
KERNEL_FN Cubic<f32> segment_radius(const CurveSegment& segment, u32 source) {
    const f32 scale = widening_of(source);
    const f32* radii = segment.radii;
    return Cubic<f32>::of(SEGMENT_BEZIER, radii[0] * scale, radii[1] * scale, radii[2] * scale,
                          radii[3] * scale);
}

// What a deforming copy multiplies its curves' widths by. They stay round, however it stretches.
KERNEL_FN f32 width_scale(const DeformingCopy& copy) {
    const Affine& map = copy.linear;
    return sqrt((length_squared(map.x) + length_squared(map.y) + length_squared(map.z)) * (1.0f / 3.0f));
}

// The normals of a copy's ribbons. An exact copy has them after its posed vertices.
KERNEL_FN const Vec3* ribbon_normals(const KernelScene& scene, const Shape& shape, u32 copy, u32 tet) {
    if (tet != NONE || copy >= scene.deforming_count) {
        return shape.normals;
    }
    return scene.posed_vertices + scene.deforming[copy].first_vertex + shape.cage_vertex_count;
}

// The bits of each of the two coordinates of a packed normal. Together they never make an f32 that is not
// finite.
constexpr u32 PACKED_NORMAL_BITS = 15;
constexpr f32 PACKED_NORMAL_ZERO = f32((1u << (PACKED_NORMAL_BITS - 1)) - 1);

// Folds the lower half of an octahedron over the corners of its upper half's square, or back.
KERNEL_FN Vec2 fold_octahedron(Vec2 p) {
    return {(1.0f - abs(p.y)) * (p.x < 0.0f ? -1.0f : 1.0f), (1.0f - abs(p.x)) * (p.y < 0.0f ? -1.0f : 1.0f)};
}

// A direction as the `Hit::v` of a tube or a sphere, by the octahedral map of Cigolle and others (2014).
KERNEL_FN f32 pack_normal(Vec3 normal) {
    const f32 size = max(abs(normal.x) + abs(normal.y) + abs(normal.z), 1e-30f);
    const Vec2 upper = {normal.x / size, normal.y / size};
    const Vec2 p = normal.z < 0.0f ? fold_octahedron(upper) : upper;
    const auto quantise = [](f32 x) { return u32((x + 1.0f) * PACKED_NORMAL_ZERO + 0.5f); };
    return uint_as_float(quantise(p.x) | quantise(p.y) << PACKED_NORMAL_BITS);
}

KERNEL_FN Vec3 unpack_normal(f32 packed) {
    const u32 bits = float_as_uint(packed);
    const auto restore = [](u32 x) {
        return f32(x % (1u << PACKED_NORMAL_BITS)) / PACKED_NORMAL_ZERO - 1.0f;
    };
    const Vec2 stored = {restore(bits), restore(bits >> PACKED_NORMAL_BITS)};
    const f32 z = 1.0f - abs(stored.x) - abs(stored.y);
    const Vec2 p = z < 0.0f ? fold_octahedron(stored) : stored;
    return normalize({p.x, p.y, z});
}
