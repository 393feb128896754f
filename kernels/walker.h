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

RARE_FN bool stops_ray_apart(const Scene& scene, const Hit& hit, Vec3 direction, u32 seed) { return stops_ray(scene, hit, direction, seed); }

// What a walk seldom touches. It stays in memory, so that the rest fits in registers.
struct WalkMemory {
    Group stack[3 * BVH_DEPTH];
    // For coming back to the top tree, and to the cage's.
    struct {
        BoxProbe probe;
        const BvhNode* nodes;
        u32 floor;
    } outer[2];
    Collector collector;
    const Vec3* cage_vertices;
    const CageLeaf* leaves;
    const Shape* shape;
    ProbeUnits units;
    u32 copy, tet, has_alpha;
};

struct Walker {
    WalkMemory& memory;
    BoxProbe probe = {};
    Group group = {};
    MicroView view = {};
    const BvhNode* nodes = nullptr;
    // The stack's entries from `floor` up belong to this tree.
    u32 size = 0, floor = 0;
    // What this tree's items are, or nothing once the walk is over.
    Need items = NEED_NOTHING;

    KERNEL_FN void start(const Scene& scene, const Probe& asked) {
        const Ray& ray = asked.ray;
        memory.collector = Collector::of(asked);
        probe = BoxProbe::along(ray.origin, ray.direction, 0.0f, ray.t_min, ray.t_max);
        size = 0, group.pending = 0;
        descend(reinterpret_cast<const BvhNode*>(scene.top), NEED_COPY);
        memory.outer[NEED_COPY] = {probe, nodes, floor};
        if (!is_finite(absolute(ray.origin) + absolute(ray.direction))) stop();
    }

    KERNEL_FN void stop() { items = NEED_NOTHING, group.pending = 0; }

    // After a step this may be nothing for now, until `settle` is called.
    KERNEL_FN Need need() const { return !group.pending ? NEED_NOTHING : group.next_kind() == 3 ? NEED_NODE : items; }

    KERNEL_FN void descend(const BvhNode* tree, Need holding) {
        if (group.pending) memory.stack[size++] = group;
        nodes = tree, items = holding, floor = size, group = Group::root(probe.order);
    }

    // Climbs until something is pending, or the walk is over.
    KERNEL_FN void settle() {
        if (group.pending || items == NEED_NOTHING) return;
        if (size == 0) return stop();
        if (size == floor) {
            items = items == NEED_TRIANGLE && memory.tet != NONE && size > memory.outer[NEED_TET].floor ? NEED_TET : NEED_COPY;
            const auto& outer = memory.outer[items];
            probe = outer.probe, nodes = outer.nodes, floor = outer.floor;
            probe.far = memory.collector.ray.t_max;
        }
        group = memory.stack[--size];
    }

    KERNEL_FN void open_node() {
        const u32 node = group.take_node(probe.order);
        if (group.pending) memory.stack[size++] = group;
        group = Group::of(nodes + node, probe);
    }

    KERNEL_FN void enter_copy(const Scene& scene) {
        const Placed& placed = fetch(scene.placed + group.take_item(probe.order));
        const Ray& ray = memory.collector.ray;
        const auto into_frame = [&](Vec3 v) { return Vec3{dot(placed.rows[0], v), dot(placed.rows[1], v), dot(placed.rows[2], v)}; };
        const Vec3 origin = into_frame(ray.origin - placed.origin), direction = into_frame(ray.direction);
        memory.copy = placed.copy, memory.tet = NONE;
        if (placed.contents & PLACED_TETS) {
            probe = BoxProbe::along(origin, direction, 2.0f * probe.pad, probe.near, probe.far);
            descend(placed.nodes, NEED_TET);
            memory.outer[NEED_TET] = {probe, nodes, floor};
            memory.cage_vertices = placed.vertices, memory.leaves = reinterpret_cast<const CageLeaf*>(placed.items);
            memory.shape = scene.shapes + (placed.contents >> 8);
        } else if (placed.contents & PLACED_TRIANGLES) {
            view.vertices = placed.vertices, view.fragments = reinterpret_cast<const Fragment*>(placed.items);
            view.look_along(origin, direction, probe.near, probe.far, probe);
            descend(placed.nodes, NEED_TRIANGLE);
            memory.units = {0.0f, 1.0f}, memory.has_alpha = placed.contents & PLACED_ALPHA;
        }
    }

    KERNEL_FN void enter_tet() {
        const bool reference = memory.collector.options & TRACE_REFERENCE, world = reference || group.next_kind() == KIND_WORLD_TET;
        const CageLeaf& leaf = fetch(memory.leaves + group.take_item(probe.order));
        const Shape& shape = *memory.shape;
        const MicroSet& set = world ? shape.world : shape.instanced;
        const Corners corners = gather(memory.cage_vertices, leaf.corners);
        const MicroMesh& mesh = fetch(set.meshes + leaf.tet);
        const Ray& ray = memory.collector.ray;
        ProbeUnits units = {0.0f, 1.0f};
        if (!(world ? view.enter_world_tet(corners, reference ? 0.0f : shape.epsilon, ray, probe, units)
                    : view.enter_instanced_tet(corners, shape.epsilon, ray, probe)))
            return;
        view.vertices = set.vertices + mesh.first_vertex, view.fragments = set.fragments + mesh.first_fragment;
        descend(set.nodes + mesh.first_node, NEED_TRIANGLE);
        memory.units = units, memory.tet = leaf.tet, memory.has_alpha = mesh.has_alpha;
    }

    KERNEL_FN void test_triangle(const Scene& scene) {
        const u32 index = group.take_item(probe.order);
        Collector& collector = memory.collector;
        Crossing crossing;
        if (!view.cross(index, collector.ray, crossing)) return;
        const Hit hit = {crossing.t, crossing.at.x, crossing.at.y, memory.copy, memory.tet, index | (view.in_world() ? FRAGMENT_WORLD : 0u)};
        const auto stops = [&](Hit at, Vec3 direction, u32 seed) { return stops_ray_apart(scene, at, direction, seed); };
        if (!collector.offer(hit, crossing.clockwise, memory.has_alpha, stops)) return;
        memory.units.shorten(probe, crossing.t);
        if (collector.options & TRACE_ANY) stop();
    }
};

// The ray query of a thread that walks alone.
struct OwnQuery {
    const Scene& scene;

    RARE_FN Collector collect(const Probe& probe) const {
        WalkMemory memory;
        Walker walker = {memory};
        for (walker.start(scene, probe); walker.items != NEED_NOTHING; walker.settle()) {
            if (walker.group.next_kind() == 3) walker.open_node();
            else if (walker.items == NEED_TRIANGLE) walker.test_triangle(scene);
            else if (walker.items == NEED_TET) walker.enter_tet();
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
