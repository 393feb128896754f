// What every ray query shares: the alpha test, and the search for the nearest hit.
//
// A query offers `bool trace(Ray, u32 options, u32 seed, Hit&)`, and `int winding(Ray)`,
// which sums the reference surface's signed crossings.
#pragma once
#include "util/random.h"
#include "geom/site.h"
#include "geom/triangle.h"

// A blended surface stops a ray by chance. The draw is a hash of the ray's seed and the layer: the
// copy, the source triangle and the side that the ray meets. Both halves of a seam's overlap
// therefore draw the same number and act as one layer, in whatever order they are found.
KERNEL_FN bool stops_ray(const KernelScene& scene, const Hit& hit, Vec3 direction, u32 seed) {
    const HitFragment found(scene, hit);
    const Material& material = scene.materials[found.source().material];
    if (material.alpha_mode == ALPHA_OPAQUE) return true;
    const Site site(scene, hit, found);
    const f32 alpha = SPLATS && site.shape.splats.windows ? site.splat_alpha(found.fragment.source) : site.coverage(scene, material);
    if (seed == SEED_BY_HALF) return alpha >= 0.5f;
    const u32 side = dot(site.world_face_normal, direction) > 0.0f;
    return to_unit(hash(hash(seed, hit.copy), found.fragment.source * 2u + side)) < alpha;
}

// `flags` are a copy's.
KERNEL_FN bool hides_from(u32 flags, u32 options) { return RICH && flags & options >> TRACE_KIND_SHIFT & RAY_KINDS; }

KERNEL_FN Hit no_hit() { return {0.0f, 0.0f, 0.0f, NONE, NONE, 0}; }

// Keeps the nearest crossing that stops the ray.
struct Collector {
    Ray ray;
    u32 options, seed;
    Hit hit;
    int winding;

    KERNEL_FN static Collector of(const RayQuery& probe) { return {probe.ray, probe.options, probe.seed, no_hit(), 0}; }

    // Returns true if the crossing is now the hit.
    KERNEL_FN bool offer(const KernelScene& scene, const Hit& candidate, bool clockwise, bool has_alpha) {
        if (options & TRACE_WINDING) {
            winding += clockwise ? 1 : -1;
            return false;
        }
        if (ALPHA_TESTS && has_alpha && !(options & TRACE_SOLID) && !stops_ray(scene, candidate, ray.direction, seed)) return false;
        hit = candidate;
        ray.t_max = candidate.t;
        return true;
    }
};
