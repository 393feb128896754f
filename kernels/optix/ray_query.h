// OptiX's ray query, and the programs that it runs during traversal.
// The including file defines `Job`, the second half of the launch parameters.
#pragma once
#include "optix/calls.h"
#include "query.h"

struct Launch {
    Scene scene;
    Job job;
};
extern "C" {
__constant__ Launch launch;
}

// The payload's words.
constexpr u32 PAYLOAD_OPTIONS = 0;
constexpr u32 PAYLOAD_SEED = 1;
// A ray that counts crossings needs no seed.
constexpr u32 PAYLOAD_WINDING = 1;

struct OptixQuery {
    KERNEL_FN bool trace(const Ray& ray, u32 options, u32 seed, Hit& hit) const {
        const u32 flags = (options & TRACE_ANY ? optix::RAY_FIRST_HIT : 0u) | (options & TRACE_SOLID ? optix::RAY_NO_ANY_HIT : 0u);
        optix::traverse(launch.scene.top, ray, options & TRACE_REFERENCE ? MASK_REFERENCE : MASK_RENDERED, flags, options, seed);
        hit = {0.0f, 0.0f, 0.0f, NONE, 0};
        if (!optix::found_hit()) return false;
        hit.piece = 0;
        if (options & TRACE_ANY) return true;
        hit = {optix::found_t(), __uint_as_float(optix::found_attribute(0)), __uint_as_float(optix::found_attribute(1)),
               optix::found_instance_id(), optix::found_primitive()};
        if (optix::found_kind() == optix::CUSTOM_KIND) {
            hit.piece += hit.fragment;
            hit.fragment = optix::found_attribute(2);
        }
        return true;
    }

    KERNEL_FN int winding(const Ray& ray) const {
        return int(optix::traverse(launch.scene.top, ray, MASK_REFERENCE, optix::RAY_NO_ANY_HIT, TRACE_REFERENCE | TRACE_WINDING, 0));
    }
};

extern "C" __global__ void __anyhit__alpha() {
    const Ray ray = optix::world_ray();
    const Vec2 at = optix::triangle_weights();
    const Hit hit = {ray.t_max, at.x, at.y, optix::instance_id(), optix::primitive()};
    if (!stops_ray(launch.scene, hit, ray.direction, 0, optix::payload(PAYLOAD_SEED))) optix::ignore_hit();
}

// A world-space tet is either an instance of one box, or a primitive of the instance numbered zero.
extern "C" __global__ void __intersection__tet() {
    Collector collector = {launch.scene, optix::world_ray(), optix::payload(PAYLOAD_OPTIONS), optix::payload(PAYLOAD_SEED)};
    collector.visit_world_tet(optix::instance_id() + optix::primitive());
    if (collector.winding != 0) optix::set_payload(PAYLOAD_WINDING, collector.seed + u32(collector.winding));
    const Hit& hit = collector.hit;
    if (hit.piece != NONE) optix::report(hit.t, __float_as_uint(hit.u), __float_as_uint(hit.v), hit.fragment);
}
