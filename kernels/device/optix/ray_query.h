// OptiX's ray query, and the programs that it runs during traversal.
// The including file defines `Job`, the second half of the launch parameters.
#pragma once
#include "bvh/group.h"
#include "geom/micro.h"
#include "device/optix/calls.h"
#include "splat/veil.h"

struct Launch {
    KernelScene scene;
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
// Two words: where a ray gathers its splats, or null.
constexpr u32 PAYLOAD_LAYERS = 2;

KERNEL_FN Layers* gathering() {
    if constexpr (SPLATS) return reinterpret_cast<Layers*>(u64(optix::payload(PAYLOAD_LAYERS + 1)) << 32 | optix::payload(PAYLOAD_LAYERS));
    else return nullptr;
}

// Instances are numbered over the shot's tets, and then over its copies.
KERNEL_FN Hit hit_on(u32 piece, f32 t, Vec2 at, u32 fragment) {
    const KernelScene& scene = launch.scene;
    if (piece >= scene.tet_count) return {t, at.x, at.y, piece - scene.tet_count, NONE, fragment};
    const u32 copy = scene.tet_owners[piece];
    return {t, at.x, at.y, copy, piece - scene.deforming[copy].first_tet, fragment};
}

struct OptixQuery {
    KERNEL_FN bool trace(const Ray& ray, u32 options, u32 seed, Hit& hit, Layers* layers = nullptr) const {
        const u32 flags = (options & TRACE_ANY ? optix::RAY_FIRST_HIT : 0u) | (options & TRACE_SOLID ? optix::RAY_NO_ANY_HIT : 0u);
        const u32 kind = options >> TRACE_KIND_SHIFT;
        optix::traverse(launch.scene.top, ray, options & TRACE_REFERENCE ? MASK_REFERENCE : kind ? kind : MASK_RENDERED, flags, options, seed, reinterpret_cast<u64>(layers));
        hit = no_hit();
        if (!optix::found_hit()) return false;
        hit.copy = 0;
        if (options & TRACE_ANY) return true;
        u32 piece = optix::found_instance_id(), fragment = optix::found_primitive();
        if (optix::found_kind() == optix::CUSTOM_KIND) piece += fragment, fragment = optix::found_attribute(2);
        hit = hit_on(piece, optix::found_t(), {from_bits(optix::found_attribute(0)), from_bits(optix::found_attribute(1))}, fragment);
        return true;
    }

    // The hit may be a splat's, but only one that is beyond all the layers.
    KERNEL_FN Hit gather(const RayQuery& probe, Layers& layers) const {
        Hit hit;
        trace(probe.ray, probe.options, probe.seed, hit, &layers);
        return hit;
    }

    KERNEL_FN int winding(const Ray& ray) const {
        return int(optix::traverse(launch.scene.top, ray, MASK_REFERENCE, optix::RAY_NO_ANY_HIT, TRACE_REFERENCE | TRACE_WINDING, 0));
    }
};

extern "C" __global__ void __anyhit__alpha() {
    const Ray ray = optix::world_ray();
    const Hit hit = hit_on(optix::instance_id(), ray.t_max, optix::triangle_weights(), optix::primitive());
    Layers* layers = gathering();
    // Only a hit that is accepted can shorten the ray.
    const bool stops = layers && layers->take(launch.scene, hit) ? hit.t > layers->reach() : stops_ray(launch.scene, hit, ray.direction, optix::payload(PAYLOAD_SEED));
    if (!stops) optix::ignore_hit();
}

// A world-space tet is either an instance of one box, or a primitive of the instance numbered zero.
extern "C" __global__ void __intersection__tet() {
    const KernelScene& scene = launch.scene;
    Collector collector = Collector::of({optix::world_ray(), optix::payload(PAYLOAD_OPTIONS), optix::payload(PAYLOAD_SEED)});
    const Hit named = hit_on(optix::instance_id() + optix::primitive(), 0.0f, {}, 0);
    const PosedTet posed = posed_tet(scene, named.copy, named.tet);
    if (hides_from(posed.copy.flags, collector.options)) return;
    MicroView view;
    BoxProbe probe;
    ProbeUnits units;
    if (!view.enter_world_tet(posed.corners(scene), collector.options & TRACE_REFERENCE ? 0.0f : posed.shape.epsilon, collector.ray, probe, units)) return;
    const MicroMeshSet& set = posed.shape.world;
    const MicroMesh mesh = fetch(set.meshes + named.tet);
    const Vec3* vertices = set.vertices + mesh.first_vertex;
    Layers* layers = gathering();
    walk(set.nodes + mesh.first_node, probe, [&](u32 index) {
        Crossing crossing;
        const Fragment ids = fetch(set.fragments + mesh.first_fragment + index);
        if (!view.cross({fetch(vertices + ids.corners[0]), fetch(vertices + ids.corners[1]), fetch(vertices + ids.corners[2])}, collector.ray, crossing)) return false;
        const Hit hit = {crossing.t, crossing.at.x, crossing.at.y, named.copy, named.tet, index | FRAGMENT_WORLD};
        if (layers && layers->take(scene, hit)) {
            if (!(hit.t > layers->reach())) return false;
            collector.hit = hit, collector.ray.t_max = hit.t;
        } else if (!collector.offer(scene, hit, crossing.clockwise, mesh.has_alpha)) {
            return false;
        }
        units.shorten(probe, crossing.t);
        return bool(collector.options & TRACE_ANY);
    });
    if (collector.winding != 0) optix::set_payload(PAYLOAD_WINDING, collector.seed + u32(collector.winding));
    const Hit& hit = collector.hit;
    if (hit.copy != NONE) optix::report(hit.t, __float_as_uint(hit.u), __float_as_uint(hit.v), hit.fragment);
}
