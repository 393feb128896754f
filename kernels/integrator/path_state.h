// What a path carries between its rays, and the rays that it asks for.
#pragma once
#include "light/tree.h"
#include "geom/surface.h"

// Light that reaches the path's last surface unless something is in the way.
struct alignas(16) Shadow {
    Vec3 direction;
    // Zero if there is no such light.
    f32 distance;
    Vec3 gain;
    u32 seed;
};

// All that a plain shot needs.
struct PathCore {
    // From a light, and from the sky.
    Shadow shadows[2];
    Vec3 origin;
    u32 seed;
    Vec3 direction;
    // Whether it wants the next hit along `direction`, after its shadows.
    u32 alive;
    Vec3 radiance, throughput;
    f32 alpha;
    // The density of the ray that left the last surface.
    f32 scatter_pdf;
    f32 travelled;
    // How often the light that it finds next will have been scattered.
    u32 bounce, pixel;
    Sampler sampler;
    // NVRTC 12.2 copies a base that ends in padding a byte at a time.
    u32 unused[2];
};

// For rich shots: the last surface, which rays may pass through.
struct alignas(16) Passage {
    Vec3 face;
    f32 seam_gap;
    Vec3 beyond;
    f32 t_min;
    u32 copy, tet;
    // The materials that fill space on its near side and on its far one, or `NONE`.
    u32 media[2];
    // Of the next ray.
    u32 kind;
    u16 diffuse, specular, transmitted;
    // A limit on one kind of bounce has been reached.
    bool spent;
    bool front, transmits;

    KERNEL_FN u32 medium(bool far_side) const { return far_side ? media[1] : media[0]; }
    KERNEL_FN Vec3 lit_side() const { return transmits ? splat(0.0f) : face; }

    KERNEL_FN void count(const SampleJob& job, u32 next) {
        kind = next;
        diffuse += kind == RAY_DIFFUSE, specular += kind == RAY_SPECULAR, transmitted += kind == RAY_TRANSMISSION;
        spent = diffuse >= job.bounce_limits[0] || specular >= job.bounce_limits[1] || transmitted >= job.bounce_limits[2];
    }
};

// For light splits: the diffuse share of what the first surface scatters, along the path and along its shadows.
struct alignas(16) Split {
    Vec3 diffuse, shadows[2];
    u32 crossed;
};

struct PathState : PathCore {
    Passage passage;
    Split split;

    // Whole reads and writes are much quicker than piecemeal ones, and unused parts are never touched.
    KERNEL_FN void copy_from(const PathState& other) {
        static_cast<PathCore&>(*this) = other;
        if (RICH) passage = other.passage;
        if (PASSES) split = other.split;
    }

    KERNEL_FN bool catching() const { return RICH && PASSES && passage.kind == RAY_CATCHER; }
    KERNEL_FN bool crosses(Vec3 way) const { return RICH && dot(way, passage.face) < 0.0f; }
    KERNEL_FN Vec3 start_of(Vec3 way) const { return crosses(way) ? passage.beyond : origin; }
    KERNEL_FN Receiver receiver() const { return {origin, passage.lit_side(), 0.0f}; }

    KERNEL_FN void leave(const Hit& hit, const Surface& surface, bool transmits) {
        passage.face = surface.face_normal, passage.seam_gap = surface.seam_gap, passage.beyond = surface.beyond, passage.t_min = 0.0f;
        passage.copy = hit.copy, passage.tet = hit.tet, passage.front = surface.front, passage.transmits = transmits;
    }

    // How far a ray that has passed through the last surface could meet that surface's overlap.
    KERNEL_FN f32 overlap_reach(Vec3 way) const { return crosses(way) ? across_gap(passage.seam_gap, dot(way, passage.face)) : 0.0f; }

    // An overlap faces the same way as the surface that it repeats, where the back of thin glass faces the other.
    KERNEL_FN bool repeats_last_surface(const Hit& hit, const Surface& surface) const {
        return hit.t < overlap_reach(direction) && hit.copy == passage.copy && hit.tet != passage.tet && surface.front == passage.front;
    }

    KERNEL_FN RayQuery probe() const {
        return {{start_of(direction), RICH ? passage.t_min : 0.0f, direction, FAR}, RICH ? passage.kind << TRACE_KIND_SHIFT : 0u, seed};
    }

    KERNEL_FN RayQuery shadow_probe(u32 i) const {
        const Shadow& shadow = shadows[i];
        const u32 kind = !RICH ? 0u : catching() ? RAY_CATCHER : RAY_SHADOW;
        const f32 t_min = lesser(overlap_reach(shadow.direction), 0.5f * shadow.distance);
        return {{start_of(shadow.direction), t_min, shadow.direction, shadow.distance}, TRACE_ANY | kind << TRACE_KIND_SHIFT, shadow.seed};
    }
};
