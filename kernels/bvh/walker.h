// Tetrace's own traversal: the top tree over copies, each copy's tree over its tets, and the μBVHs.
//
// A walk advances in small steps of four kinds, so that a GPU can let the threads that need the same
// kind take it together. The order of a ray's own steps is fixed, and so is its result.
#pragma once
#include "bvh/group.h"
#include "geom/micro.h"
#include "bvh/query.h"
#include "deform/update.h"

enum Need : u32 { NEED_COPY, NEED_TET, NEED_TRIANGLE, NEED_NODE, NEED_NOTHING };

// A GPU keeps only the stack's usual depth close at hand.
#ifdef __CUDACC_RTC__
constexpr u32 NEAR_STACK = 7;
#else
constexpr u32 NEAR_STACK = 3 * BVH_DEPTH;
#endif
using FarStack = Group[3 * BVH_DEPTH + 1 - NEAR_STACK];

// What a walk seldom touches. It stays in memory, so that the rest fits in registers.
struct WalkMemory {
    Group stack[NEAR_STACK];
    // For coming back to the top tree, and to the cage's.
    ThickLine outer[2];
    Collector collector;
    u32 cage_floor = 0, copy = 0, tet = 0, has_alpha = 0;
    ProbeUnits units = {};
    const BvhNode* cage_nodes = nullptr;
    const Vec3* cage_vertices = nullptr;
    const CageLeaf* leaves = nullptr;
    const Shape* shape = nullptr;
};

// A fragment or a tet, with its corners.
struct WalkItem {
    u32 index;
    bool in_world;
    Corners corners;
    MicroMesh mesh;
};

struct Walker {
    WalkMemory& memory;
    FarStack& far_stack;
    BoxProbe probe = {};
    // What the next step is taken on.
    Child child = {};
    MicroView view = {};
    const BvhNode* nodes = nullptr;
    // In a μMesh.
    const Vec3* vertices = nullptr;
    const Fragment* fragments = nullptr;
    // The stack's entries from `floor` up belong to this tree.
    u32 size = 0, floor = 0;
    // What this tree's items are, or nothing once the walk is over.
    Need items = NEED_NOTHING;

    KERNEL_FN void start(const KernelScene& scene, const RayQuery& asked) {
        const Ray& ray = asked.ray;
        memory.collector = Collector::of(asked);
        memory.outer[NEED_COPY] = probe = BoxProbe::along(ray.origin, ray.direction, 0.0f, ray.t_min, ray.t_max);
        size = 0;
        descend(reinterpret_cast<const BvhNode*>(scene.top), NEED_COPY);
        if (!is_finite(absolute(ray.origin) + absolute(ray.direction))) stop();
    }

    KERNEL_FN void stop() { items = NEED_NOTHING, child.bits = 0; }

    // It may be nothing for now, until `settle` finds a step.
    KERNEL_FN Need need() const { return !child.bits ? NEED_NOTHING : child.bits == CHILD_NODE ? NEED_NODE : items; }

    KERNEL_FN void descend(const BvhNode* tree, Need holding) { nodes = tree, items = holding, floor = size, child = Child::root(); }

    // If there is no step to take, looks for one on top of the stack. It may take several calls, or end the walk.
    KERNEL_FN void settle(const KernelScene& scene) {
        if (child.bits) return;
        if (size == 0 || items == NEED_NOTHING) return stop();
        if (size == floor) {
            const bool to_cage = size > memory.cage_floor;
            items = to_cage ? NEED_TET : NEED_COPY, floor = to_cage ? memory.cage_floor : 0;
            nodes = to_cage ? memory.cage_nodes : reinterpret_cast<const BvhNode*>(scene.top);
            probe = {memory.outer[items], memory.collector.ray.t_min, memory.collector.ray.t_max};
        }
        Group top;
        if (--size < NEAR_STACK) top = memory.stack[size];
        else top = far_stack[size - NEAR_STACK];
        if (top.is_beyond(probe.far)) return;
        child = top.take();
        if (top.is_empty()) return;
        if (size < NEAR_STACK) memory.stack[size].rest = top.rest;
        else far_stack[size - NEAR_STACK].rest = top.rest;
        ++size;
    }

    KERNEL_FN void open_node() {
        Group later;
        child = later.open(nodes + child.index, probe);
        if (later.is_empty()) return;
        if (size < NEAR_STACK) memory.stack[size] = later;
        else far_stack[size - NEAR_STACK] = later;
        ++size;
#ifndef __CUDACC_RTC__
        // A CPU spends much of a walk waiting for memory, and has no other ray to turn to.
        const Child second = later.take();
        const void* soon = second.bits != CHILD_NODE && items == NEED_TRIANGLE ? static_cast<const void*>(fragments + second.index) : nodes + second.index;
        __builtin_prefetch(soon), __builtin_prefetch(static_cast<const char*>(soon) + sizeof(BvhNode) - 1);
#endif
    }

    KERNEL_FN void enter_copy(const KernelScene& scene) {
        const TopLeaf& placed = fetch(scene.top_leaves + child.take_item());
        if (hides_from(placed.contents, memory.collector.options)) return;
        const Ray& ray = memory.collector.ray;
        const auto into_frame = [&](Vec3 v) { return Vec3{dot(placed.rows[0], v), dot(placed.rows[1], v), dot(placed.rows[2], v)}; };
        const Vec3 origin = into_frame(ray.origin - placed.origin), direction = into_frame(ray.direction);
        if (placed.contents & TOP_LEAF_TETS) {
            memory.outer[NEED_TET] = probe = BoxProbe::along(origin, direction, 2.0f * probe.pad, probe.near, probe.far);
            descend(placed.nodes, NEED_TET);
            memory.cage_nodes = nodes, memory.cage_vertices = placed.vertices, memory.leaves = reinterpret_cast<const CageLeaf*>(placed.items);
            memory.shape = scene.shapes + (placed.contents >> 9);
        } else if (placed.contents & TOP_LEAF_TRIANGLES) {
            vertices = placed.vertices, fragments = reinterpret_cast<const Fragment*>(placed.items);
            view.look_along(origin, direction, probe.near, probe.far, probe);
            descend(placed.nodes, NEED_TRIANGLE);
            memory.units = {0.0f, 1.0f}, memory.has_alpha = placed.contents & TOP_LEAF_ALPHA, memory.tet = NONE;
        }
        memory.copy = placed.copy, memory.cage_floor = floor;
    }

    // Both kinds start with their corners' ids, so the threads of a GPU wait for their reads together.
    KERNEL_FN WalkItem take_item() {
        const bool is_tet = items == NEED_TET;
        WalkItem item;
        item.in_world = WORLD_TETS && (child.bits == CHILD_WORLD_TET || memory.collector.options & TRACE_REFERENCE);
        item.index = child.take_item();
        const void* record = is_tet ? static_cast<const void*>(memory.leaves + item.index) : fragments + item.index;
        const MicroMesh* meshes = nullptr;
        if (is_tet) item.index = fetch(&memory.leaves[item.index].tet), meshes = fetch(&set_of(item).meshes);
        const Tet ids = fetch(static_cast<const Tet*>(record));
        const Vec3* from = is_tet ? memory.cage_vertices : vertices;
        for (int i = 0; i < 3; ++i) item.corners.at[i] = fetch(from + ids.corners[i]);
        if (is_tet) item.corners.at[3] = fetch(from + ids.corners[3]), item.mesh = fetch(meshes + item.index);
        return item;
    }

    KERNEL_FN const MicroMeshSet& set_of(const WalkItem& tet) const { return tet.in_world ? memory.shape->world : memory.shape->instanced; }

    KERNEL_FN void enter_tet(const WalkItem& tet) {
        const Ray& ray = memory.collector.ray;
        const f32 epsilon = WORLD_TETS && memory.collector.options & TRACE_REFERENCE ? 0.0f : fetch(&memory.shape->epsilon);
        ProbeUnits units = {0.0f, 1.0f};
#ifndef __CUDACC_RTC__
        for (u32 i = 0; i < 2; ++i) __builtin_prefetch(set_of(tet).nodes + tet.mesh.first_node + i);
#endif
        if (!(tet.in_world ? view.enter_world_tet(tet.corners, epsilon, ray, probe, units) : view.enter_instanced_tet(tet.corners, epsilon, ray, probe))) return;
        const MicroMeshSet& set = set_of(tet);
        vertices = fetch(&set.vertices) + tet.mesh.first_vertex, fragments = fetch(&set.fragments) + tet.mesh.first_fragment;
        descend(fetch(&set.nodes) + tet.mesh.first_node, NEED_TRIANGLE);
        memory.units = units, memory.tet = tet.index, memory.has_alpha = tet.mesh.has_alpha;
    }

    // Calls `found(walker, hit, clockwise)` if the ray crosses it.
    template <class Found> KERNEL_FN void cross(const WalkItem& triangle, Found found) {
        Crossing crossing;
        if (!view.cross({triangle.corners.at[0], triangle.corners.at[1], triangle.corners.at[2]}, memory.collector.ray, crossing)) return;
        const Hit hit = {crossing.t, crossing.at.x, crossing.at.y, memory.copy, memory.tet, triangle.index | (view.in_world() ? FRAGMENT_WORLD : 0u)};
        found(*this, hit, crossing.clockwise);
    }

    KERNEL_FN void offer(const KernelScene& scene, const Hit& hit, bool clockwise) {
        if (!memory.collector.offer(scene, hit, clockwise, memory.has_alpha)) return;
        memory.units.shorten(probe, hit.t);
        if (memory.collector.options & TRACE_ANY) stop();
    }

    KERNEL_FN void shorten(f32 t) {
        if (t < memory.collector.ray.t_max) memory.collector.ray.t_max = t, memory.units.shorten(probe, t);
    }

    KERNEL_FN void test_triangle(const KernelScene& scene, const WalkItem& triangle) {
        cross(triangle, [&](Walker& walker, const Hit& hit, bool clockwise) { walker.offer(scene, hit, clockwise); });
    }
};

// The ray query of a thread that walks alone.
struct OwnQuery {
    const KernelScene& scene;

    template <class Found> KERNEL_FN Collector walk_all(const RayQuery& probe, Found found) const {
        WalkMemory memory;
        FarStack far_stack;
        Walker walker = {memory, far_stack};
        for (walker.start(scene, probe); walker.items != NEED_NOTHING; walker.settle(scene)) {
            if (!walker.child.bits) continue;
            if (walker.child.bits == CHILD_NODE) walker.open_node();
            else if (walker.items == NEED_TRIANGLE) walker.cross(walker.take_item(), found);
            else if (walker.items == NEED_TET) walker.enter_tet(walker.take_item());
            else walker.enter_copy(scene);
        }
        return memory.collector;
    }

    APART_FN Collector collect(const RayQuery& probe) const {
        return walk_all(probe, [&](Walker& walker, const Hit& hit, bool clockwise) { walker.offer(scene, hit, clockwise); });
    }

    KERNEL_FN bool trace(const Ray& ray, u32 options, u32 seed, Hit& hit) const {
        hit = collect({ray, options, seed}).hit;
        return hit.copy != NONE;
    }

    KERNEL_FN int winding(const Ray& ray) const { return collect({ray, TRACE_REFERENCE | TRACE_WINDING, 0}).winding; }
};
