// Tetrace's own traversal: the top tree over copies, each copy's tree over its tets, and the μBVHs.
//
// A walk advances in small steps of four kinds, so that a GPU can let the threads that need the same
// kind take it together. The order of a ray's own steps is fixed, and so is its result.
#pragma once
#include "bvh/group.h"
#include "micro.h"
#include "query.h"
#include "update.h"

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
    u32 cage_floor, copy, tet;
    const BvhNode* cage_nodes;
    const Vec3* cage_vertices;
    const CageLeaf* leaves;
    const Shape* shape;
    ProbeUnits units;
    u32 has_alpha;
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
    Group group = {};
    MicroView view = {};
    const BvhNode* nodes = nullptr;
    // In a μMesh.
    const Vec3* vertices = nullptr;
    const Fragment* fragments = nullptr;
    // The stack's entries from `floor` up belong to this tree.
    u32 size = 0, floor = 0;
    // What this tree's items are, or nothing once the walk is over.
    Need items = NEED_NOTHING;

    KERNEL_FN void start(const Scene& scene, const Probe& asked) {
        const Ray& ray = asked.ray;
        memory.collector = Collector::of(asked);
        memory.outer[NEED_COPY] = probe = BoxProbe::along(ray.origin, ray.direction, 0.0f, ray.t_min, ray.t_max);
        size = 0, group.pending = 0;
        descend(reinterpret_cast<const BvhNode*>(scene.top), NEED_COPY);
        if (!is_finite(absolute(ray.origin) + absolute(ray.direction))) stop();
    }

    KERNEL_FN void stop() { items = NEED_NOTHING, group.pending = 0; }

    // After a step this may be nothing for now, until `settle` is called.
    KERNEL_FN Need need() const { return !group.pending ? NEED_NOTHING : group.next_kind() == 3 ? NEED_NODE : items; }

    KERNEL_FN void put_off() {
        if (!group.pending) return;
        if (size < NEAR_STACK) memory.stack[size] = group;
        else far_stack[size - NEAR_STACK] = group;
        ++size;
    }

    KERNEL_FN void descend(const BvhNode* tree, Need holding) {
        put_off();
        nodes = tree, items = holding, floor = size, group = Group::root(probe.order);
    }

    // Climbs until something is pending, or the walk is over.
    KERNEL_FN void settle(const Scene& scene) {
        if (group.pending || items == NEED_NOTHING) return;
        if (size == 0) return stop();
        if (size == floor) {
            const bool to_cage = size > memory.cage_floor;
            items = to_cage ? NEED_TET : NEED_COPY, floor = to_cage ? memory.cage_floor : 0;
            nodes = to_cage ? memory.cage_nodes : reinterpret_cast<const BvhNode*>(scene.top);
            probe = {memory.outer[items], memory.collector.ray.t_min, memory.collector.ray.t_max};
        }
        if (--size < NEAR_STACK) group = memory.stack[size];
        else group = far_stack[size - NEAR_STACK];
    }

    KERNEL_FN void open_node() {
        const u32 node = group.take_node(probe.order);
        put_off();
        group = Group::of(nodes + node, probe);
#ifndef __CUDACC_RTC__
        // A CPU spends much of a walk waiting for memory, and has no other ray to turn to.
        const u32 touched = in_order(group.pending, probe.order);
        for (u32 left = touched & NODE_BITS; left; left &= left - 1) {
            const BvhNode* child = nodes + group.first_child + count_bits(group.valid & NODE_BITS & ~left & (left - 1));
            __builtin_prefetch(child), __builtin_prefetch(&child->planes[11]);
        }
        if (items == NEED_TRIANGLE && touched & ~NODE_BITS)
            for (u32 i = 0; i < 12; i += 4) __builtin_prefetch(fragments + group.first_item + i);
#endif
}

    KERNEL_FN void enter_copy(const Scene& scene) {
        const Placed& placed = fetch(scene.placed + group.take_item(probe.order));
        const Ray& ray = memory.collector.ray;
        const auto into_frame = [&](Vec3 v) { return Vec3{dot(placed.rows[0], v), dot(placed.rows[1], v), dot(placed.rows[2], v)}; };
        const Vec3 origin = into_frame(ray.origin - placed.origin), direction = into_frame(ray.direction);
        if (placed.contents & PLACED_TETS) {
            memory.outer[NEED_TET] = probe = BoxProbe::along(origin, direction, 2.0f * probe.pad, probe.near, probe.far);
            descend(placed.nodes, NEED_TET);
            memory.cage_nodes = nodes, memory.cage_vertices = placed.vertices, memory.leaves = reinterpret_cast<const CageLeaf*>(placed.items);
            memory.shape = scene.shapes + (placed.contents >> 8);
        } else if (placed.contents & PLACED_TRIANGLES) {
            vertices = placed.vertices, fragments = reinterpret_cast<const Fragment*>(placed.items);
            view.look_along(origin, direction, probe.near, probe.far, probe);
            descend(placed.nodes, NEED_TRIANGLE);
            memory.units = {0.0f, 1.0f}, memory.has_alpha = placed.contents & PLACED_ALPHA, memory.tet = NONE;
        }
        memory.copy = placed.copy, memory.cage_floor = floor;
    }

    // Both kinds start with their corners' ids, so the threads of a GPU wait for their reads together.
    KERNEL_FN WalkItem take_item() {
        const bool is_tet = items == NEED_TET;
        WalkItem item;
        item.in_world = WORLD_TETS && (group.next_kind() == KIND_WORLD_TET || memory.collector.options & TRACE_REFERENCE);
        item.index = group.take_item(probe.order);
        const void* record = is_tet ? static_cast<const void*>(memory.leaves + item.index) : fragments + item.index;
        const MicroMesh* meshes = nullptr;
        if (is_tet) item.index = fetch(&memory.leaves[item.index].tet), meshes = fetch(&set_of(item).meshes);
        const Tet ids = fetch(static_cast<const Tet*>(record));
        const Vec3* from = is_tet ? memory.cage_vertices : vertices;
        for (int i = 0; i < 3; ++i) item.corners.at[i] = fetch(from + ids.corners[i]);
        if (is_tet) item.corners.at[3] = fetch(from + ids.corners[3]), item.mesh = fetch(meshes + item.index);
        return item;
    }

    KERNEL_FN const MicroSet& set_of(const WalkItem& tet) const { return tet.in_world ? memory.shape->world : memory.shape->instanced; }

    KERNEL_FN void enter_tet(const WalkItem& tet) {
        const Ray& ray = memory.collector.ray;
        const f32 epsilon = WORLD_TETS && memory.collector.options & TRACE_REFERENCE ? 0.0f : fetch(&memory.shape->epsilon);
        ProbeUnits units = {0.0f, 1.0f};
#ifndef __CUDACC_RTC__
        for (u32 i = 0; i < 2; ++i) __builtin_prefetch(set_of(tet).nodes + tet.mesh.first_node + i);
#endif
        if (!(tet.in_world ? view.enter_world_tet(tet.corners, epsilon, ray, probe, units) : view.enter_instanced_tet(tet.corners, epsilon, ray, probe))) return;
        const MicroSet& set = set_of(tet);
        vertices = fetch(&set.vertices) + tet.mesh.first_vertex, fragments = fetch(&set.fragments) + tet.mesh.first_fragment;
        descend(fetch(&set.nodes) + tet.mesh.first_node, NEED_TRIANGLE);
        memory.units = units, memory.tet = tet.index, memory.has_alpha = tet.mesh.has_alpha;
    }

    KERNEL_FN void test_triangle(const Scene& scene, const WalkItem& triangle) {
        Collector& collector = memory.collector;
        Crossing crossing;
        if (!view.cross({triangle.corners.at[0], triangle.corners.at[1], triangle.corners.at[2]}, collector.ray, crossing)) return;
        const Hit hit = {crossing.t, crossing.at.x, crossing.at.y, memory.copy, memory.tet, triangle.index | (view.in_world() ? FRAGMENT_WORLD : 0u)};
        if (!collector.offer(scene, hit, crossing.clockwise, memory.has_alpha)) return;
        memory.units.shorten(probe, crossing.t);
        if (collector.options & TRACE_ANY) stop();
    }
};

// The ray query of a thread that walks alone.
struct OwnQuery {
    const Scene& scene;

    APART_FN Collector collect(const Probe& probe) const {
        WalkMemory memory;
        FarStack far_stack;
        Walker walker = {memory, far_stack};
        for (walker.start(scene, probe); walker.items != NEED_NOTHING; walker.settle(scene)) {
            if (walker.group.next_kind() == 3) walker.open_node();
            else if (walker.items == NEED_TRIANGLE) walker.test_triangle(scene, walker.take_item());
            else if (walker.items == NEED_TET) walker.enter_tet(walker.take_item());
            else walker.enter_copy(scene);
        }
        return memory.collector;
    }

    KERNEL_FN bool trace(const Ray& ray, u32 options, u32 seed, Hit& hit) const {
        hit = collect({ray, options, seed}).hit;
        return hit.copy != NONE;
    }

    KERNEL_FN int winding(const Ray& ray) const { return collect({ray, TRACE_REFERENCE | TRACE_WINDING, 0}).winding; }
};
