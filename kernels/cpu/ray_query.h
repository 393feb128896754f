// The CPU's ray query: a BVH over posed tets and rigid copies, then a μBVH in each.
#pragma once
#include "query.h"

struct CpuQuery {
    const Scene& scene;

    // Takes the ray into the μMesh's own space, as an OptiX instance does.
    static bool visit_instance(Collector& collector, u32 piece, const Affine& map, const MicroSet& set, u32 index) {
        const MicroMesh& mesh = set.meshes[index];
        const Vec3* vertices = set.vertices + mesh.first_vertex;
        const Fragment* fragments = set.fragments + mesh.first_fragment;
        const Ray& ray = collector.ray;
        const Vec3 origin = unmap_vector(map, ray.origin - map.origin), direction = unmap_vector(map, ray.direction);
        const RaySpace space(origin, direction);
        BoxProbe probe(origin, direction, 0.0f, ray.t_min, ray.t_max);
        return walk<BVH_DEPTH>(set.nodes + mesh.first_node, probe, [&](u32 first, u32 count) {
            for (u32 i = first; i < first + count; ++i) {
                const u32* corners = fragments[i].corners;
                Crossing crossing;
                if (!cross_triangle(space.of(vertices[corners[0]]), space.of(vertices[corners[1]]), space.of(vertices[corners[2]]),
                                    ray.t_min, ray.t_max, crossing))
                    continue;
                if (collector.offer(piece, mesh.has_alpha, i, crossing)) return true;
                probe.far = ray.t_max;
            }
            return false;
        });
    }

    bool visit(Collector& collector, u32 piece) const {
        if (piece >= scene.tet_count) {
            const RigidCopy& copy = scene.rigid[piece - scene.tet_count];
            return visit_instance(collector, piece, copy.to_world, scene.shapes[copy.shape].instanced, 0);
        }
        if (scene.tet_owners[piece] & TET_WORLD || collector.options & TRACE_REFERENCE) return collector.visit_world_tet(piece);
        const PosedTet posed = posed_tet(scene, piece);
        return visit_instance(collector, piece, tet_map(posed.corners(scene)), posed.shape.instanced, posed.index);
    }

    void collect(Collector& collector) const {
        const Ray& ray = collector.ray;
        BoxProbe probe(ray.origin, ray.direction, 0.0f, ray.t_min, ray.t_max);
        // A tree over the copies leads straight into each copy's tree over its tets.
        walk<2 * BVH_DEPTH>(reinterpret_cast<const BvhNode*>(scene.top), probe, [&](u32 piece, u32) {
            const bool done = visit(collector, piece);
            probe.far = ray.t_max;
            return done;
        });
    }

    bool trace(const Ray& ray, u32 options, u32 seed, Hit& hit) const {
        Collector collector = {scene, ray, options, seed};
        collect(collector);
        hit = collector.hit;
        return hit.piece != NONE;
    }

    int winding(const Ray& ray) const {
        Collector collector = {scene, ray, TRACE_REFERENCE | TRACE_WINDING, 0};
        collect(collector);
        return collector.winding;
    }
};
