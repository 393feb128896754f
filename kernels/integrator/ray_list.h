// Traces the rays of a `RayJob`, with which the host asks what lies along rays of its own.
#pragma once
#include "integrator/intersector.h"

// Makes a hit name its source triangle, and its weights within that. One on a curve names its segment
// already.
KERNEL_FN Hit to_source_triangle(const KernelScene& scene, const Hit& hit) {
    const HitFragment fragment(scene, hit);
    const Vec2 barycentrics = SurfacePoint(scene, hit, fragment).barycentrics;
    return {hit.t, barycentrics.x, barycentrics.y, hit.copy, hit.tet, fragment.fragment.source};
}

template <class Intersector, class Tracer>
KERNEL_FN void trace_listed_ray(const KernelScene& scene, const RayJob& job, const Tracer& tracer,
                                u64 index) {
    const RayQuery& query = job.queries[index];
    Hit hit = Intersector::first_hit(scene, tracer, query);
    if ((query.options & TRACE_SOURCE) && is_hit(hit) && !names_curve(hit.fragment)) {
        hit = to_source_triangle(scene, hit);
    }
    job.hits[index] = hit;
}
