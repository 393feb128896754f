// Intersects a ray with a piece of a curve.
//
// A tube is the union of the spheres along its centre line. The ray meets the cone that touches it at one
// parameter, and that gives the next parameter, as in Reshetov and Luebke, "Phantom Ray-Hair Intersector"
// (2018). Each piece ends in its last sphere, so pieces join with no gap however their tets bend them.
#pragma once
#include "geom/copy.h"
#include "geom/curve.h"
#include "util/bounds.h"

// The most steps that look for the parameter at which a ray meets a piece.
constexpr u32 MOST_CURVE_STEPS = 8;
// Those on a tube end once one is shorter than this share of the radius.
constexpr f32 SETTLED_RADII = 1.0f / 64.0f;
// A ray starts on a curve if it starts within this many f32 steps of it, and this share of the radius.
constexpr f32 ON_CURVE_STEPS = 96.0f;
constexpr f32 ON_CURVE_RADII = 1.0f / 32.0f;
// A ray that passes through a strand is still in it within this many radii of its surface, as around a bend.
constexpr f32 OWN_STRAND_RADII = 3.0f;

// How near to a tube a ray must start, to be in it.
struct StartMargin {
    // Whether the ray comes from this very stretch of the strand.
    bool is_own;
    f32 rounding;

    // How far that is from the centre line. A ray from the segment's thickest part may pass its thin tip.
    KERNEL_FN f32 reach(f32 radius, f32 thickest) const {
        return radius + (is_own ? OWN_STRAND_RADII * thickest : ON_CURVE_RADII * radius) + rounding;
    }
};

// Whether a ray with these options passes through this segment, or through one next to it.
KERNEL_FN bool comes_from_near(u32 options, u32 source) {
    const u32 steps = (source + 1 - (options >> TRACE_SEGMENT_SHIFT)) & (NONE >> TRACE_SEGMENT_SHIFT);
    return (options & TRACE_FROM_CURVE) && steps <= 2;
}

// An item of a BVH that is a piece of a curve. src/compile/curves/piece.rs packs it into a `Fragment`.
struct CurvePiece {
    u32 first_vertex;
    // The parameters at its ends.
    f32 from, to;
    // No part of it is thicker.
    f32 radius;
    u32 kind;
    u32 source;

    KERNEL_FN explicit CurvePiece(const u32 (&words)[4])
        : first_vertex(words[0]), from(f32(words[1] & 0xffffu) / f32(ARC_STEPS)),
          to(f32(words[1] >> 16) / f32(ARC_STEPS)), radius(uint_as_float(words[2])),
          kind(words[2] & SEGMENT_KIND_BITS), source(words[3]) {}

    KERNEL_FN explicit CurvePiece(const Fragment& item)
        : CurvePiece({item.corners[0], item.corners[1], item.corners[2], item.source}) {}
};

// The box around a piece, whose vertices are at these positions and whose width is multiplied by `scale`.
KERNEL_FN Bounds piece_bounds(const Vec3* vertices, const CurvePiece& piece, f32 scale) {
    const Cubic<Vec3> curve = curve_through(vertices, piece.first_vertex, piece.kind);
    const f32 third = (piece.to - piece.from) / 3.0f;
    const Vec3 start = curve.at(piece.from);
    const Vec3 end = curve.at(piece.to);
    const Vec3 after_start = start + curve.derivative(piece.from) * third;
    const Vec3 before_end = end - curve.derivative(piece.to) * third;
    if (!is_finite(abs(after_start) + abs(before_end))) {
        return empty_bounds();
    }
    const Vec3 radius = make_vec3(piece.radius * scale);
    return {min(min(start, end), min(after_start, before_end)) - radius,
            max(max(start, end), max(after_start, before_end)) + radius};
}

// The space in which a ray starts at zero and runs along z, and in which curves have their own widths.
struct CurveRay {
    // The map to it from the space of the vertices.
    Affine to_ray;
    // The distance along the ray of one unit of z.
    f32 t_per_z;

    // The space of a ray among vertices whose curves are `scale` times as wide as they are stored.
    KERNEL_FN static CurveRay along(Vec3 origin, Vec3 direction, f32 scale) {
        const f32 inverse_length = 1.0f / length(direction);
        const Basis basis(direction * inverse_length);
        const Vec3 x = basis.x / scale;
        const Vec3 y = basis.y / scale;
        const Vec3 z = basis.z / scale;
        const Vec3 shift = {dot(x, origin), dot(y, origin), dot(z, origin)};
        return {{{x.x, y.x, z.x}, {x.y, y.y, z.y}, {x.z, y.z, z.z}, -shift}, scale * inverse_length};
    }

    // A triangle's corner, with its distance along the ray for its z. Every triangle gets the same bits.
    KERNEL_FN Vec3 project(Vec3 p) const {
        const auto row = [&](f32 x, f32 y, f32 z, f32 shift) {
            return exact_mad(z, p.z, exact_mad(y, p.y, exact_mad(x, p.x, shift)));
        };
        const Affine& m = to_ray;
        return {row(m.x.x, m.y.x, m.z.x, m.origin.x), row(m.x.y, m.y.y, m.z.y, m.origin.y),
                exact_mul(row(m.x.z, m.y.z, m.z.z, m.origin.z), t_per_z)};
    }
};

KERNEL_FN f32 dot_across(Vec3 a, Vec3 b) {
    return a.x * b.x + a.y * b.y;
}

KERNEL_FN f32 cross_across(Vec3 a, Vec3 b) {
    return a.x * b.y - a.y * b.x;
}

// Whether the ray may touch a piece of a curve in its space. If so, `u` is about where it comes nearest.
KERNEL_FN bool passes_near(const Cubic<Vec3>& curve, const CurvePiece& piece, f32& u) {
    const f32 half = 0.5f * (piece.to - piece.from);
    const f32 middle = piece.from + half;
    const Vec3 point = curve.at(middle);
    const Vec3 heading = curve.derivative(middle);
    const f32 step =
        clamp(-dot_across(point, heading) / max(dot_across(heading, heading), 1e-30f), -half, half);
    const Vec3 nearest = point + heading * step;
    u = middle + step;

    // The piece leaves its tangent by no more than its higher terms.
    const Vec3 stray = (abs(curve.bend(middle)) + abs(curve.k3) * half) * square(half);
    // A ribbon's width is stretched with its tet.
    constexpr f32 MOST_STRETCH = 3.0f;
    const f32 radius = piece.kind & SEGMENT_RIBBON ? MOST_STRETCH * piece.radius : piece.radius;
    return dot_across(nearest, nearest) <= square(radius + stray.x + stray.y);
}

// How far a sphere must move along a line, growing as it goes, to be the first that the ray meets. If the ray
// meets none, that is the one that it misses least.
KERNEL_FN f32 step_to_first_sphere(Vec3 centre, Vec3 heading, f32 radius, f32 growth) {
    // The square of the half chord that the ray cuts from a sphere is c + 2 b s - a s².
    const f32 least_a = 1e-7f * length_squared(heading) + 1e-30f;
    const f32 a = max(dot_across(heading, heading) - square(growth), least_a);
    const f32 b = radius * growth - dot_across(centre, heading);
    const f32 c = square(radius) - dot_across(centre, centre);
    const f32 d = a + square(heading.z);
    const f32 discriminant = square(b) + a * c;
    const f32 shift = heading.z * safe_sqrt(discriminant / d);

    // Both forms are the same root, and each loses its precision where the other keeps it.
    return b * shift > 0.0f ? (square(b) - square(heading.z) * c) / d / (b + shift) : (b - shift) / a;
}

// Where a ray meets a curve, in the ray's space.
struct CurveCrossing {
    f32 z;
    f32 u;
    // From the centre line to the hit, on a tube or a sphere.
    Vec3 outward;
};

// Whether the ray starts on or in a tube, which it then never meets. So a strand counts once, however many
// pieces it has there.
KERNEL_FN bool starts_in_tube(Vec3 centre, Vec3 heading, const Cubic<f32>& radius, f32 u, bool at_end,
                              StartMargin margin) {
    const f32 speed_squared = max(length_squared(heading), 1e-30f);
    const f32 back = at_end ? 0.0f : -dot(centre, heading) / speed_squared;
    const f32 thickest = max(max(radius.at(0.0f), radius.at(1.0f)), radius.at(u));
    const f32 reach = margin.reach(min(radius.at(u) + radius.derivative(u) * back, thickest), thickest);
    const f32 across =
        at_end ? length_squared(centre) : length_squared(cross(centre, heading)) / speed_squared;
    return reach > 0.0f && across < square(reach);
}

// `crossing.u` is the first guess.
KERNEL_FN bool intersect_tube(const Cubic<Vec3>& curve, const Cubic<f32>& radius, const CurvePiece& piece,
                              StartMargin margin, CurveCrossing& crossing) {
    const bool is_flat = is_widened(piece.source);
    f32 u = crossing.u;
    Vec3 centre = curve.at(u);
    Vec3 heading = {};
    f32 r = radius.at(u);
    for (u32 count = 0; count < MOST_CURVE_STEPS; ++count) {
        heading = curve_heading(curve, u);
        const f32 step = step_to_first_sphere(centre, heading, r, radius.derivative(u));
        const f32 next = clamp(u + step, piece.from, piece.to);
        const bool is_settled = square(next - u) * length_squared(heading) <= square(SETTLED_RADII * r);
        u = next;
        centre = curve.at(u);
        r = radius.at(u);
        if (is_settled || is_flat) {
            break;
        }
    }

    // A strand that has shrunk to a point is hidden.
    const f32 depth_squared = square(r) - dot_across(centre, centre);
    if (!(depth_squared > 0.0f && length_squared(heading) > 0.0f)) {
        return false;
    }
    const f32 depth = sqrt(depth_squared);
    crossing = {centre.z - (is_flat ? WIDENED_DEPTH * depth : depth), u, {-centre.x, -centre.y, -depth}};

    const bool at_end =
        (u == 0.0f && (piece.kind & SEGMENT_AT_ROOT)) || (u == 1.0f && (piece.kind & SEGMENT_AT_TIP));

    // A widened strand has no caps, which would grow with the square of its width.
    if (is_flat && (at_end || !margin.is_own)) {
        return !at_end;
    }
    return !starts_in_tube(centre, heading, radius, u, at_end, margin);
}

// A point's sphere is a solid, which a ray may meet from inside.
KERNEL_FN bool intersect_sphere(Vec3 centre, f32 radius, f32 z_min, CurveCrossing& crossing) {
    const f32 depth_squared = square(radius) - dot_across(centre, centre);
    const f32 depth = safe_sqrt(depth_squared);
    const f32 offset = centre.z - depth > z_min ? -depth : depth;
    crossing = {centre.z + offset, 0.0f, {-centre.x, -centre.y, offset}};
    return depth_squared > 0.0f;
}

// Intersects a ribbon by Newton's method, for the parameter at which the line across it meets the ray.
// Returns the hit's z, its parameter and its place across the ribbon, or a z of `FAR`. `u` is the first
// guess.
NOINLINE_FN Vec3 intersect_ribbon(const Vec3* vertices, const Vec3* normals, Affine to_ray, f32 scale,
                                  Cubic<f32> radius, CurvePiece piece, f32 u) {
    constexpr f32 SETTLED_STEP = 1e-5f;
    const Cubic<Vec3> stored = curve_through(vertices, piece.first_vertex, piece.kind);
    const Cubic<Vec3> normal = curve_through(normals, piece.first_vertex, piece.kind);
    const Cubic<Vec3> curve = transform_curve(to_ray, stored);
    const auto side_at = [&](f32 at) {
        return transform_vector(to_ray, ribbon_side(stored, normal, at) * scale);
    };
    const f32 span = piece.to - piece.from;
    const Vec3 turning = (side_at(piece.to) - side_at(piece.from)) / span;

    Vec3 centre = curve.at(u);
    Vec3 side = side_at(u);
    f32 step = FAR;
    for (u32 count = 0; count < MOST_CURVE_STEPS && abs(step) > SETTLED_STEP; ++count) {
        const f32 slope = cross_across(curve_heading(curve, u), side) + cross_across(centre, turning);
        step = -cross_across(centre, side) / safe_divisor(slope);
        u = clamp(u + step, piece.from, piece.to);
        centre = curve.at(u);
        side = side_at(u);
    }

    // Neighbouring pieces share a sliver, which rounding cannot open.
    constexpr f32 SHARED_SPAN = 1.0f / 1024.0f;
    const f32 offset = -dot_across(centre, side) / max(dot_across(side, side), 1e-30f);
    const f32 r = radius.at(u);
    const bool is_hit = abs(step) <= max(SHARED_SPAN * span, SETTLED_STEP) && abs(offset) < r &&
                        dot_across(side, side) > 0.0f;
    return {is_hit ? centre.z + side.z * offset : FAR, u, offset / max(r, 1e-30f)};
}

// A piece of one copy's curve, as a tracer has come to it.
struct PieceOfCopy {
    const Shape& shape;
    u32 copy;
    u32 tet;
    const Vec3* vertices;
    CurvePiece piece;
    // The positions of its `ControlVertices`.
    const Vec3 (&control)[4];
};

// Intersects a ray in the world, whose space is `space`, with a piece.
KERNEL_FN bool intersect_curve(const KernelScene& scene, const RayQuery& query, const CurveRay& space,
                               const PieceOfCopy& met, Hit& hit) {
    const Ray& ray = query.ray;
    const CurvePiece& piece = met.piece;
    const Vec3* control = met.control;
    const Cubic<Vec3> stored = Cubic<Vec3>::of(piece.kind, control[0], control[1], control[2], control[3]);
    const Cubic<Vec3> curve = transform_curve(space.to_ray, stored);
    CurveCrossing crossing;
    if (!passes_near(curve, piece, crossing.u)) {
        return false;
    }

    const Cubic<f32> radius = segment_radius(named_segment(met.shape, piece.source), piece.source);
    const f32 reach =
        max(max_abs_component(ray.origin) / space.t_per_z, max_abs_component(space.to_ray.origin));
    const f32 rounding = ON_CURVE_STEPS * F32_STEP * reach;
    if (piece.kind & SEGMENT_RIBBON) {
        // An exact copy's vertices have its scale, and all others are as the mesh stores them.
        const bool is_exact = met.tet == NONE && is_deforming(scene, met.copy);
        const f32 scale = is_exact ? width_scale(scene.deforming[met.copy]) : 1.0f;
        const Vec3* normals = ribbon_normals(scene, met.shape, met.copy, met.tet);
        const Vec3 found =
            intersect_ribbon(met.vertices, normals, space.to_ray, scale, radius, piece, crossing.u);
        hit = {found.x * space.t_per_z, found.y, found.z, met.copy, met.tet, piece.source};
        const bool starts_on_it = abs(found.x) < ON_CURVE_RADII * piece.radius + rounding;
        return found.x < FAR && !starts_on_it && hit.t > ray.t_min && hit.t < ray.t_max;
    }

    const StartMargin margin = {comes_from_near(query.options, piece.source), rounding};
    const bool is_met = (piece.kind & SEGMENT_BASIS_BITS) == SEGMENT_POINT
                            ? intersect_sphere(curve.k0, radius.k0, ray.t_min / space.t_per_z, crossing)
                            : intersect_tube(curve, radius, piece, margin, crossing);
    const f32 t = crossing.z * space.t_per_z;
    if (!(is_met && t > ray.t_min && t < ray.t_max)) {
        return false;
    }

    // The normal is in the world for a tet, and otherwise in the space of the vertices.
    const Vec3 normal = met.tet != NONE ? Basis(normalize(ray.direction)).to_world(crossing.outward)
                                        : transpose_transform_vector(space.to_ray, crossing.outward);
    hit = {t, crossing.u, pack_normal(normal), met.copy, met.tet, piece.source};
    return true;
}
