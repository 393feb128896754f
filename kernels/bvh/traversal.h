// Tetrace's own traversal of three levels: the top BVH over copies, each copy's BVH over its tets, and the
// μBVHs.
//
// A traversal advances in small steps of four kinds, so that a GPU can let the threads that need the same
// kind take it together. The order of a ray's own steps is fixed, and so is its result.
#pragma once
#include "bvh/child_group.h"
#include "bvh/trace_state.h"
#include "geom/micro_mesh.h"

// The kinds of step. The first three are taken on items, and are also the levels that hold those items.
enum Step : u32 {
    STEP_COPY,
    STEP_TET,
    STEP_TRIANGLE,
    STEP_NODE,
    STEP_NONE
};

// All three levels share one stack. A GPU keeps only its usual depth close at hand, and spills the rest.
constexpr u32 STACK_DEPTH = 3 * BVH_DEPTH;
#ifdef __CUDACC_RTC__
constexpr u32 FAST_STACK_DEPTH = 7;
#else
constexpr u32 FAST_STACK_DEPTH = STACK_DEPTH;
#endif
// It has one entry to spare, since an array cannot be empty.
using SpillStack = ChildGroup[STACK_DEPTH + 1 - FAST_STACK_DEPTH];

// The state that a traversal seldom touches. It stays in memory, so that the rest fits in registers.
struct TraversalMemory {
    ChildGroup stack[FAST_STACK_DEPTH];
    // The ray at the levels `STEP_COPY` and `STEP_TET`, for coming back to them.
    ThickLine outer_rays[2];
    TraceState trace;
    // The first of the stack's entries that belongs to the current copy.
    u32 copy_stack_base = 0;

    // The μMesh that the ray is in.
    u32 copy = 0;
    u32 tet = 0;
    u32 has_alpha = 0;
    u32 first_cutout = 0;
    BoxRayUnits units = {};

    // The cage that the ray is in. `shape` is also that of any other copy.
    const BvhNode* cage_nodes = nullptr;
    const Vec3* cage_vertices = nullptr;
    const CageLeaf* cage_leaves = nullptr;
    const Shape* shape = nullptr;
};

// A tet or a fragment that has been read from memory. A fragment has only its index and three corners.
struct LeafItem {
    u32 index;
    bool in_world;
    TetCorners corners;
    MicroMesh mesh;
};

// One ray's traversal. A driver calls `start`, and then takes the step that `next_step` names and calls
// `refill`, until `is_done`.
struct Traversal {
    TraversalMemory& memory;
    SpillStack& spill_stack;
    // The ray in the current BVH's space.
    BoxRay box_ray = {};
    // What the next step is taken on.
    Child child = {};
    MicroMeshRay mesh_ray = {};
    // The current BVH, and its vertices and fragments if it is a μBVH.
    const BvhNode* nodes = nullptr;
    const Vec3* vertices = nullptr;
    const Fragment* fragments = nullptr;
    u32 stack_size = 0;
    // The first of the stack's entries that belongs to the current BVH.
    u32 stack_base = 0;
    // The step that the current BVH's items need, or `STEP_NONE` once the traversal is done.
    Step level = STEP_NONE;

    KERNEL_FN void start(const KernelScene& scene, const RayQuery& query) {
        const Ray& ray = query.ray;
        memory.trace = TraceState::start(query);
        box_ray = BoxRay::along(ray.origin, ray.direction, 0.0f, ray.t_min, ray.t_max);
        memory.outer_rays[STEP_COPY] = box_ray;
        stack_size = 0;
        enter_bvh(top_nodes(scene), STEP_COPY);
        if (!is_finite(abs(ray.origin) + abs(ray.direction))) {
            stop();
        }
    }

    KERNEL_FN bool is_done() const {
        return level == STEP_NONE;
    }

    // The next step. It may be `STEP_NONE` for now, until `refill` finds one.
    KERNEL_FN Step next_step() const {
        return child.is_empty() ? STEP_NONE : child.is_node() ? STEP_NODE : level;
    }

    // If there is no step to take, looks for one on top of the stack. That may take several calls, or end the
    // traversal.
    KERNEL_FN void refill(const KernelScene& scene) {
        if (!child.is_empty()) {
            return;
        }
        if (stack_size == 0 || is_done()) {
            stop();
            return;
        }
        if (stack_size == stack_base) {
            leave_bvh(scene);
        }

        // Pop a group, and take its next child.
        ChildGroup top;
        --stack_size;
        if (stack_size < FAST_STACK_DEPTH) {
            top = memory.stack[stack_size];
        } else {
            top = spill_stack[stack_size - FAST_STACK_DEPTH];
        }
        if (top.is_beyond(box_ray.far)) {
            return;
        }
        child = top.take();
        if (top.is_empty()) {
            return;
        }

        // Push the rest of the group back. Only one of its words has changed.
        if (stack_size < FAST_STACK_DEPTH) {
            memory.stack[stack_size].pending = top.pending;
        } else {
            spill_stack[stack_size - FAST_STACK_DEPTH].pending = top.pending;
        }
        ++stack_size;
    }

    // Takes a `STEP_NODE`.
    KERNEL_FN void open_node() {
        ChildGroup others;
        child = others.open(nodes + child.index, box_ray);
        if (others.is_empty()) {
            return;
        }
        if (stack_size < FAST_STACK_DEPTH) {
            memory.stack[stack_size] = others;
        } else {
            spill_stack[stack_size - FAST_STACK_DEPTH] = others;
        }
        ++stack_size;
        prefetch_child(others.take());
    }

    // Takes a `STEP_COPY`.
    KERNEL_FN void enter_copy(const KernelScene& scene) {
        const TopLeaf& leaf = fetch(scene.top_leaves + child.take_item());
        if (is_hidden_from(leaf.contents, memory.trace.options)) {
            return;
        }
        const Ray& ray = memory.trace.ray;
        const Vec3 origin = transform_by_rows(leaf.rows, ray.origin - leaf.origin);
        const Vec3 direction = transform_by_rows(leaf.rows, ray.direction);

        if (leaf.contents & TOP_LEAF_TETS) {
            box_ray = BoxRay::along(origin, direction, 2.0f * box_ray.pad, box_ray.near, box_ray.far);
            memory.outer_rays[STEP_TET] = box_ray;
            enter_bvh(leaf.nodes, STEP_TET);
            memory.cage_nodes = nodes;
            memory.cage_vertices = leaf.vertices;
            memory.cage_leaves = reinterpret_cast<const CageLeaf*>(leaf.items);
        } else if (leaf.contents & TOP_LEAF_TRIANGLES) {
            vertices = leaf.vertices;
            fragments = reinterpret_cast<const Fragment*>(leaf.items);
            mesh_ray.enter_instance(origin, direction, box_ray.near, box_ray.far, box_ray);
            enter_bvh(leaf.nodes, STEP_TRIANGLE);
            memory.units = BoxRayUnits::identity();
            memory.has_alpha = leaf.contents & TOP_LEAF_ALPHA;
            memory.first_cutout = 0;
            memory.tet = NONE;
        }
        memory.shape = scene.shapes + (leaf.contents >> TOP_LEAF_SHAPE_SHIFT);
        memory.copy = leaf.copy;
        memory.copy_stack_base = stack_base;
    }

    // Reads the item for a `STEP_TET` or a `STEP_TRIANGLE`. Both records start with their corners' ids, so
    // the threads of a GPU wait for their reads together.
    KERNEL_FN LeafItem take_item() {
        const bool is_tet = level == STEP_TET;
        LeafItem item;
        item.in_world =
            WORLD_TETS && (child.bits == CHILD_WORLD_TET || wants_reference(memory.trace.options));
        item.index = child.take_item();
        const void* record =
            is_tet ? static_cast<const void*>(memory.cage_leaves + item.index) : fragments + item.index;
        const MicroMesh* meshes = nullptr;
        if (is_tet) {
            item.index = fetch(&memory.cage_leaves[item.index].tet);
            meshes = fetch(&mesh_set(item).meshes);
        }

        const Tet ids = fetch(static_cast<const Tet*>(record));
        const Vec3* positions = is_tet ? memory.cage_vertices : vertices;
        for (int i = 0; i < 3; ++i) {
            item.corners.at[i] = fetch(positions + ids.corners[i]);
        }
        if (is_tet) {
            item.corners.at[3] = fetch(positions + ids.corners[3]);
            item.mesh = fetch(meshes + item.index);
        }
        return item;
    }

    // Takes a `STEP_TET`.
    KERNEL_FN void enter_tet(const LeafItem& tet) {
        const Ray& ray = memory.trace.ray;
        const f32 epsilon = wants_reference(memory.trace.options) ? 0.0f : fetch(&memory.shape->epsilon);
        BoxRayUnits units = BoxRayUnits::identity();
        prefetch(mesh_set(tet).nodes + tet.mesh.first_node);
        prefetch(mesh_set(tet).nodes + tet.mesh.first_node + 1);
        const bool entered = tet.in_world
                                 ? mesh_ray.enter_world_tet(tet.corners, epsilon, ray, box_ray, units)
                                 : mesh_ray.enter_instanced_tet(tet.corners, epsilon, ray, box_ray);
        if (!entered) {
            return;
        }

        const MicroMeshSet& set = mesh_set(tet);
        vertices = fetch(&set.vertices) + tet.mesh.first_vertex;
        fragments = fetch(&set.fragments) + tet.mesh.first_fragment;
        enter_bvh(fetch(&set.nodes) + tet.mesh.first_node, STEP_TRIANGLE);
        memory.units = units;
        memory.tet = tet.index;
        if (ALPHA_TESTS) {
            memory.has_alpha = tet.mesh.has_alpha;
            memory.first_cutout = tet.mesh.first_cutout;
        }
    }

    // Takes a `STEP_TRIANGLE`. Calls `on_hit(traversal, hit, clockwise)` if the ray crosses the triangle.
    template <class OnHit>
    KERNEL_FN void test_triangle(const LeafItem& triangle, OnHit on_hit) {
        const Vec3* corners = triangle.corners.at;
        TriangleHit crossing;
        if (!mesh_ray.intersect({corners[0], corners[1], corners[2]}, memory.trace.ray, crossing)) {
            return;
        }
        const Hit hit = {crossing.t,
                         crossing.barycentrics.x,
                         crossing.barycentrics.y,
                         memory.copy,
                         memory.tet,
                         triangle.index | (mesh_ray.in_world() ? FRAGMENT_WORLD : 0u)};
        on_hit(*this, hit, crossing.clockwise);
    }

    // Makes a crossing the nearest hit, if it stops the ray.
    KERNEL_FN void report(const KernelScene& scene, const Hit& hit, bool clockwise) {
        const auto find_cell = [&] { return cutout_cell(scene, *memory.shape, memory.first_cutout, hit); };
        if (!memory.trace.report(scene, hit, clockwise, memory.has_alpha, find_cell)) {
            return;
        }
        memory.units.shorten(box_ray, hit.t);
        if (memory.trace.options & TRACE_ANY) {
            stop();
        }
    }

    // Ends the ray at t, with no hit there.
    KERNEL_FN void shorten(f32 t) {
        if (t < memory.trace.ray.t_max) {
            memory.trace.ray.t_max = t;
            memory.units.shorten(box_ray, t);
        }
    }

private:
    KERNEL_FN static const BvhNode* top_nodes(const KernelScene& scene) {
        return reinterpret_cast<const BvhNode*>(scene.top);
    }

    KERNEL_FN const MicroMeshSet& mesh_set(const LeafItem& tet) const {
        return tet.in_world ? memory.shape->world : memory.shape->instanced;
    }

    KERNEL_FN void stop() {
        level = STEP_NONE;
        child.bits = 0;
    }

    KERNEL_FN void enter_bvh(const BvhNode* bvh, Step bvh_level) {
        nodes = bvh;
        level = bvh_level;
        stack_base = stack_size;
        child = Child::root();
    }

    // Goes back to the level that the top of the stack belongs to.
    KERNEL_FN void leave_bvh(const KernelScene& scene) {
        const bool to_cage = stack_size > memory.copy_stack_base;
        level = to_cage ? STEP_TET : STEP_COPY;
        stack_base = to_cage ? memory.copy_stack_base : 0;
        nodes = to_cage ? memory.cage_nodes : top_nodes(scene);
        box_ray = {memory.outer_rays[level], memory.trace.ray.t_min, memory.trace.ray.t_max};
    }

    // A CPU spends much of a traversal waiting for memory, and has no other ray to turn to.
    KERNEL_FN void prefetch_child(Child later) const {
        const bool is_fragment = !later.is_node() && level == STEP_TRIANGLE;
        const void* address =
            is_fragment ? static_cast<const void*>(fragments + later.index) : nodes + later.index;
        prefetch(address);
        prefetch(static_cast<const char*>(address) + sizeof(BvhNode) - 1);
    }
};

// The usual `on_hit` of `Traversal::test_triangle`, which treats every triangle as an ordinary surface.
struct ReportHit {
    const KernelScene& scene;

    KERNEL_FN void operator()(Traversal& traversal, const Hit& hit, bool clockwise) const {
        traversal.report(scene, hit, clockwise);
    }
};
