// What every tracer shares: visibility and the alpha test.
//
// A *tracer* is a back end's way to trace one ray. `BvhTracer` and `OptixTracer` both offer:
//
//     Hit trace(RayQuery)                        The nearest hit or, with `TRACE_ANY`, whether there is one.
//     Hit gather_splats(RayQuery, SplatBuffer&)  The nearest ordinary hit that the splats leave in reach.
//     int winding(Ray)                           The sum of the reference surface's signed crossings.
#pragma once
#include "geom/cutout.h"
#include "geom/material.h"
#include "splat/window.h"
#include "util/hash.h"

// The alpha of a splat. It is found in the whole triangle at rest, so neither clipping nor a cage's stretch
// can change it.
KERNEL_FN f32 splat_alpha_at(const SurfacePoint& point, u32 splat) {
    const Vec2 opacity_and_sigma = fetch(point.shape.splats.windows + splat);
    const SplatWindow window(point.rest_corner(0), point.rest_corner(1), point.rest_corner(2),
                             point.barycentrics);
    return window.alpha(opacity_and_sigma.x, opacity_and_sigma.y);
}

// Whether a surface that may be partly clear stops the ray.
//
// A blended surface does so by chance. The draw is a hash of the ray's seed and the layer: the copy, the
// source triangle and the side that the ray meets. Both halves of a seam's overlap therefore draw the same
// number and act as one layer, in whatever order they are found. All the pieces of a strand are one layer
// too.
KERNEL_FN bool passes_alpha_test(const KernelScene& scene, const Hit& hit, Vec3 direction, u32 seed) {
    const HitFragment fragment(scene, hit);
    const Material& material =
        scene.materials[varied_material(scene, hit.copy, fragment.source_triangle().material)];
    if (material.alpha_mode == ALPHA_OPAQUE) {
        return true;
    }

    const SurfacePoint point(scene, hit, fragment);
    const u32 source = fragment.fragment.source;
    const f32 alpha = SPLATS && point.shape.splats.windows ? splat_alpha_at(point, source)
                                                           : coverage_at(scene, point, material, direction);
    if (seed == SEED_BY_HALF) {
        return alpha >= 0.5f;
    }
    const u32 side = dot(point.area_normal, direction) > 0.0f;
    const bool is_strand = point.is_curve() && !point.curve.is_sphere;
    const u32 layer = is_strand ? ~point.curve.strand : source * 2u + side;
    return to_unit_float(hash(hash(seed, hit.copy), layer)) < alpha;
}

// The one copy of that test. It is seldom needed, and would take registers from every step of a traversal.
NOINLINE_FN bool passes_rare_alpha_test(const KernelScene& scene, Hit hit, Vec3 direction, u32 seed) {
    return passes_alpha_test(scene, hit, direction, seed);
}

// The same, for a hit in a cell of this kind.
KERNEL_FN bool cell_stops_ray(const KernelScene& scene, u32 cell, const Hit& hit, Vec3 direction, u32 seed) {
    return cell == CELL_MIXED ? passes_rare_alpha_test(scene, hit, direction, seed) : cell == CELL_OPAQUE;
}

// The `RAY_` kind in a query's options, or zero.
KERNEL_FN u32 ray_kind(u32 options) {
    return options >> TRACE_KIND_SHIFT & RAY_KINDS;
}

// Whether a copy with these flags is hidden from a query with these options.
KERNEL_FN bool is_hidden_from(u32 flags, u32 options) {
    return RICH && (flags & ray_kind(options) & RAY_KINDS);
}

// Whether a query traces the reference surface, in which all tets are in world space and none overlap.
KERNEL_FN bool wants_reference(u32 options) {
    return WORLD_TETS && (options & TRACE_REFERENCE);
}

// Whether a fragment that a query's ray crosses stops it. `first_cutout` is that of its μMesh, or `NONE` if
// that has no alpha.
KERNEL_FN bool stops_ray(const KernelScene& scene, const RayQuery& query, const Shape& shape,
                         u32 first_cutout, const Hit& hit) {
    if (!ALPHA_TESTS || first_cutout == NONE || (query.options & TRACE_SOLID)) {
        return true;
    }
    const u32 cell = cutout_cell(scene, shape, first_cutout, hit);
    return cell_stops_ray(scene, cell, hit, query.ray.direction, query.seed);
}
